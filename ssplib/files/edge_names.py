"""Edges named in text, as `u->v` or `u->v#key`."""

from collections.abc import Iterable
from functools import cached_property

import networkx as nx

from ..errors import InputError, listing
from ..graphs.network import Network, edge_name
from ..names import Names, label

EdgeText = tuple[str, ...]  # tail, head and perhaps a key


def split_edge(text: str) -> EdgeText:
    """The parts of `u->v` or `u->v#key`."""
    ends = [end.strip() for end in text.split("->")]
    if len(ends) != 2 or not all(ends):
        raise InputError(f"{text!r} is not an edge, which is written tail->head")
    head, mark, key = ends[1].rpartition("#")
    # "Gate #2" is a node's name.
    return (ends[0], head, key) if mark and key and head == head.rstrip() != "" else (ends[0], ends[1])


def graph_of(edges: Iterable[EdgeText]) -> nx.DiGraph:
    """The directed graph of some edges, in an order that does not depend on theirs."""
    labelled = sorted({tuple(map(label, edge)) for edge in edges}, key=lambda edge: [*map(str, edge)])
    graph = nx.MultiDiGraph() if any(len(edge) > 2 for edge in labelled) else nx.DiGraph()
    graph.add_edges_from(sorted(labelled, key=len, reverse=True))
    return graph


class EdgeFinder:
    """Finds a graph's edges from their text."""

    def __init__(self, graph: nx.Graph) -> None:
        self.network = Network.from_graph(graph)

    def number(self, edge: EdgeText) -> int:
        """An edge's place in `list(graph.edges)`."""
        tail, head, *key = edge
        readings = [(self._nodes.find(head), *map(label, key))]
        if key:
            readings.append((self._nodes.find(f"{head}#{key[0]}"),))
        start = self._nodes.find(tail)
        for end in readings:
            if (
                None not in (start, *end)
                and (found := self.network.edge_number(edge_name((start, *end)))) is not None
            ):
                return found
        known = listing(map(edge_name, self.network.edges), 4)
        raise InputError(f"the graph has no edge {edge_name(edge)!r}; its edges are {known}")

    def name(self, number: int) -> str:
        """The column name of an edge."""
        return edge_name(self.network.edges[number])

    @cached_property
    def _nodes(self) -> Names:
        return Names(self.network.nodes)
