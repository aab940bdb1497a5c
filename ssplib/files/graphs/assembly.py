"""The NetworkX graph of a list of edges, in which no edge replaces another."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import networkx as nx

from ...graphs.network import Edge

Attributes = dict[str, Any]


def repeats(edges: Sequence[Edge], directed: bool) -> bool:
    """Whether two edges have the same ends, and the same key if they have keys."""
    return len(set(edges) if directed else {(frozenset(edge[:2]), edge[2:]) for edge in edges}) < len(edges)


def assemble(
    edges: Sequence[Edge],
    attributes: Iterable[Attributes],
    directed: bool,
    nodes: Iterable[tuple[Hashable, Attributes]] = (),
) -> nx.Graph:
    """A multigraph if the edges have keys or some are parallel, and otherwise a simple graph."""
    if (edges and len(edges[0]) > 2) or repeats(edges, directed):
        graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    else:
        graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from((*edge, data) for edge, data in zip(edges, attributes, strict=True))
    return graph
