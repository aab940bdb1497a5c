"""The layout of Path Grid: which cells there are, in which stages, with which classes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from ..graphs.network import Network
from ..storage.saved import saved

STAY = -1


@dataclass(frozen=True)
class Cell:
    """The decision at one vertex in one stage. Stage 1 is the last step, into the target.

    Class i takes `arcs[i]`, along `edges[i]`, to `heads[i]`. Class 0 stays at the vertex, for free.
    """

    stage: int
    vertex: int
    arcs: tuple[int, ...]
    edges: tuple[int, ...]
    heads: tuple[int, ...]


@saved("grid", "network target published")
@dataclass(frozen=True, eq=False)
class Grid:
    """The cells that lead to one target. There are three layouts.

    - Published: every vertex in each of n - 1 stages.
    - Acyclic: one cell a vertex, after the cells of all its successors.
    - Otherwise: only the vertices with a successor whose route changed in the stage before.
    """

    network: Network
    target: int
    published: bool = False

    @property
    def n_stages(self) -> int:
        """The most stages that there can be: the steps of the longest simple route."""
        return len(self.network.nodes) - 1

    @property
    def skips(self) -> bool:
        """Whether a move is offered only in the stage after its head's route changed."""
        return not self.published and self.levels is None

    @cached_property
    def hops(self) -> dict[int, int]:
        """The fewest steps to the target, from each vertex that can reach it."""
        return nx.shortest_path_length(self._backwards, self.target)

    def cells(self, stage: int, changed: Collection[int]) -> list[Cell]:
        """The cells of a stage, given the vertices whose routes changed in the stage before."""
        vertices: Collection[int]
        if self.published:
            vertices = range(len(self.network.nodes))
        elif self.levels is not None:
            vertices = self.levels[stage] if stage < len(self.levels) else ()
        else:
            vertices = {tail for head in changed for tail in self._backwards[head]}
        return [Cell(stage, vertex, *self.classes[vertex]) for vertex in sorted(vertices)]

    @cached_property
    def _arcs(self) -> list[tuple[int, int, int, int]]:
        """Number, edge, tail and head of each arc. As published, a walk may leave the target and return."""
        network = self.network
        moves = network.usable_arcs(self.target) & (network.tails != network.heads)
        arcs = np.flatnonzero(moves if self.published else network.useful_arcs(self.target))
        columns = (arcs, network.arc_edges[arcs], network.tails[arcs], network.heads[arcs])
        return list(zip(*(column.tolist() for column in columns), strict=True))

    @cached_property
    def _backwards(self) -> nx.DiGraph:
        graph = nx.DiGraph()
        graph.add_node(self.target)
        graph.add_edges_from((head, tail) for _, _, tail, head in self._arcs)
        graph.remove_nodes_from(set(graph) - nx.descendants(graph, self.target) - {self.target})
        return graph

    @cached_property
    def levels(self) -> list[list[int]] | None:
        """The vertices of each stage, from the target, or None if there are cycles."""
        if not nx.is_directed_acyclic_graph(self._backwards):
            return None
        return list(nx.topological_generations(self._backwards))

    @cached_property
    def classes(self) -> list[tuple[tuple[int, ...], ...]]:
        """For each vertex, the arcs, edges and heads of its cells' classes."""
        moves = [[(STAY, STAY, vertex)] for vertex in range(len(self.network.nodes))]
        for arc, edge, tail, head in self._arcs:
            if head in self.hops:
                moves[tail].append((arc, edge, head))
        return [tuple(zip(*classes, strict=True)) for classes in moves]


def is_complete(network: Network) -> bool:
    """Whether every vertex has an arc to every other, as the published algorithm assumes."""
    n_vertices, proper = len(network.nodes), network.tails != network.heads
    pairs = np.unique(network.tails[proper] * n_vertices + network.heads[proper])
    return len(pairs) == n_vertices * (n_vertices - 1) and bool(network.through.all())
