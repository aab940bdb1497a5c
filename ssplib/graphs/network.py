"""A NetworkX graph, compiled once to arrays."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Ints, Mask

from ..errors import InputError, NegativeCycleError, NoRouteError, listing
from ..limits import MAX_EDGES, MAX_NODES, check_limit
from ..names import Names
from ..storage.saved import saved

Edge = tuple[Any, ...]


def edge_name(edge: Edge) -> str:
    """An edge's column name: `u->v`, or `u->v#key` for an edge with a key."""
    return f"{edge[0]}->{edge[1]}" + (f"#{edge[2]}" if len(edge) > 2 else "")


@saved("network", "nodes edges tails heads arc_edges through directed graph")
@dataclass(frozen=True, eq=False)
class Network:
    """Vertices and arcs as integers. An undirected edge is two arcs that share one cost.

    Attributes:
        nodes: the label of each vertex.
        edges: the label of each edge, in `list(graph.edges)` order, with keys in a multigraph.
        tails, heads, arc_edges: for each arc, sorted by tail, its two vertices and its edge.
        through: for each vertex, whether a route may pass through it (node attribute `through`).
        graph: the graph itself, for its attributes.
    """

    nodes: tuple[Hashable, ...]
    edges: tuple[Edge, ...]
    tails: Ints
    heads: Ints
    arc_edges: Ints
    through: Mask
    directed: bool
    graph: nx.Graph

    @classmethod
    def from_graph(cls, graph: nx.Graph) -> Network:
        """Compile a directed, undirected or multigraph."""
        if not isinstance(graph, nx.Graph):
            raise InputError(f"graph must be a NetworkX graph; got {type(graph).__name__}")
        check_limit("nodes", len(graph), MAX_NODES)
        check_limit("edges", graph.number_of_edges(), MAX_EDGES)
        nodes, edges = tuple(graph), tuple(graph.edges)
        index = {node: vertex for vertex, node in enumerate(nodes)}
        arcs = [(index[edge[0]], index[edge[1]], number) for number, edge in enumerate(edges)]
        if not graph.is_directed():
            arcs += [(head, tail, number) for tail, head, number in arcs if tail != head]
        tails, heads, arc_edges = np.array(sorted(arcs), dtype=np.int64).reshape(-1, 3).T.copy()
        through = np.array([flag for _, flag in graph.nodes(data="through", default=True)], dtype=bool)
        return cls(nodes, edges, tails, heads, arc_edges, through, graph.is_directed(), graph)

    def vertex(self, node: Hashable, role: str = "node") -> int:
        """The number of a node, however it was typed. `role` names the argument in the error."""
        if not isinstance(node, Hashable) or (vertex := self.node_names.number(node)) < 0:
            raise InputError(f"{role} {node!r} is not in the graph; it has {listing(self.nodes)}")
        return vertex

    def usable_arcs(self, target: int) -> Mask:
        """The arcs that a route to `target` may take: none that enters another no-through vertex."""
        return self.through[self.heads] | (self.heads == target)

    def useful_arcs(self, target: int) -> Mask:
        """The usable arcs that a simple route to `target` can hold: no loop, none that leaves the target."""
        return self.usable_arcs(target) & (self.tails != self.heads) & (self.tails != target)

    def edge_ends(self) -> Ints:
        """Edges x (tail, head). A two-way edge has those of one direction."""
        ends = np.empty((len(self.edges), 2), int)
        ends[self.arc_edges] = np.c_[self.tails, self.heads]
        return ends

    def oriented_edge(self, arc: int) -> Edge:
        """An arc's edge label, written in the direction of travel."""
        key = self.edges[self.arc_edges[arc]][2:]
        return (self.nodes[self.tails[arc]], self.nodes[self.heads[arc]], *key)

    def no_route(self, source: int, target: int) -> NoRouteError:
        """The error for a target that cannot be reached."""
        return NoRouteError(f"there is no route from {self.nodes[source]!r} to {self.nodes[target]!r}")

    def negative_cycle(self, cycle: Sequence[int], measure: str = "cost") -> NegativeCycleError:
        """The error for a cycle, given by its vertices in order, whose `measure` is negative."""
        names = " -> ".join(repr(self.nodes[vertex]) for vertex in [*cycle, cycle[0]])
        return NegativeCycleError(f"the cycle {names} has a negative {measure}, so no route is shortest")

    @cached_property
    def node_names(self) -> Names:
        return Names(self.nodes)
