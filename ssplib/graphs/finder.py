"""Finding an edge by its id, by its ends, or as `u->v` or `u->v#key`."""

from __future__ import annotations

from functools import cached_property
from typing import Any
from weakref import proxy

from ..errors import InputError, listing, within
from ..names import Names, label, loosely
from .network import Edge, Network, edge_name
from .once import per_network

EDGE_IDS = ("edge", "edge_id", "link", "link_id", "segment", "segment_id")
SHORTEST = object()  # in place of a key: whichever parallel edge is


def split_edge(text: str) -> Edge:
    """The parts of `u->v` or `u->v#key`."""
    ends = [end.strip() for end in text.split("->")]
    if len(ends) != 2 or not all(ends):
        raise InputError(f"{text!r} is not an edge, which is written tail->head")
    head, mark, key = ends[1].rpartition("#")
    # "Gate #2" is a node's name.
    parts = (ends[0], head, key) if mark and key and head == head.rstrip() != "" else ends
    return tuple(map(label, parts))


class EdgeFinder:
    """Finds a network's edges from their names. `finder` keeps one a network."""

    def __init__(self, network: Network) -> None:
        self.network, self.nodes = proxy(network), network.node_names

    def number(self, name: Any) -> int:
        """The edge of an id, of `u->v` or of a tuple of ends; -1 if there is none."""
        return self.only(name, self.matching(name))

    def matching(self, name: Any) -> list[int]:
        """Every edge that a name could stand for."""
        if not isinstance(name, tuple):
            ids, edges = self.ids
            if (found := ids.number(name)) >= 0:
                return edges[found]
            if self.is_written(name):
                return [self._written[name]]
            if str(name).count("->") != 1:
                return []
            name = split_edge(name)
        if len(name) not in (2, 3):
            return []
        tail, head, key = self.nodes.number(name[0]), self.nodes.number(name[1]), name[2:]
        parallel = self.between(tail, head)
        if key == (SHORTEST,):
            lengths = {edge: _length(self.network, edge) for edge in parallel} if parallel[1:] else {}
            parallel = [edge for edge in parallel if not lengths or lengths[edge] == min(lengths.values())]
        elif key:
            parallel = [
                edge for edge in parallel if [*map(str, self.network.edges[edge][2:])] == [str(key[0])]
            ]
            if not parallel and key == (0,) and not self.network.graph.is_multigraph():
                parallel = self.between(tail, head)
            parallel = parallel or self.between(tail, self.nodes.number(f"{name[1]}#{key[0]}"))
        return parallel

    def only(self, name: Any, edges: list[int]) -> int:
        """The one of some edges, or -1. Several are an error."""
        if len(edges) > 1:
            choices = listing(self.network.edges[edge] for edge in edges)
            raise InputError(
                f"{_text(name)!r} could be any of the edges {choices}; name them with their keys, as u->v#key"
            )
        return edges[0] if edges else -1

    def between(self, tail: int, head: int) -> list[int]:
        """The edges from one vertex to another."""
        return self._between.get((tail, head), [])

    def require(self, name: Any, place: str) -> int:
        """`number`, for an edge that must be there. `place` starts the error."""
        with within(place):
            if (number := self.number(name)) >= 0:
                return number
        if isinstance(name, tuple) or "->" in str(name):
            known = listing(map(edge_name, self.network.edges[:5]), 4).replace("1 more", "more")
            raise InputError(f"{place}: the graph has no edge {_text(name)!r}; its edges are {known}")
        if not self.ids[0]:
            raise InputError(
                f"{place}: {name!r} is not an edge, which is written tail->head unless --graph has an "
                "`edge` column of ids"
            )
        raise InputError(f"{place}: the graph has no edge {name!r}; its ids are {listing(self.ids[0], 4)}")

    def is_written(self, text: Any) -> bool:
        """Whether this is just how one edge of the graph is written, which settles what it means."""
        return "->" in str(text) and self._written.get(text, -1) >= 0

    def is_name(self, text: Any) -> bool:
        """Whether some text is one node, or one edge by its ends or id."""
        ends = str(text).split("->")
        by_ends = len(ends) <= 2 and all(self.nodes.number(end) >= 0 for end in ends)
        return by_ends or self.ids[0].number(text) >= 0

    @cached_property
    def ids(self) -> tuple[Names, list[list[int]]]:
        """The ids that the graph gives its edges, and the edges of each."""
        rows = [data for *_, data in self.network.graph.edges(data=True)]
        keys = {loosely(key): key for key in {key for data in rows for key in data}}
        key = next((keys[each] for each in map(loosely, (*EDGE_IDS, "id")) if each in keys), None)
        edges: dict[Any, list[int]] = {}
        for number, data in enumerate(rows):
            if key in data:
                name = data[key] if type(data[key]) is int else label(str(data[key]))
                edges.setdefault(name, []).append(number)
        return Names(edges), list(edges.values())

    @cached_property
    def _between(self) -> dict[tuple[int, int], list[int]]:
        network, between = self.network, dict[tuple[int, int], list[int]]()
        arcs = zip(network.tails.tolist(), network.heads.tolist(), network.arc_edges.tolist(), strict=True)
        for tail, head, edge in arcs:
            between.setdefault((tail, head), []).append(edge)
        return between

    @cached_property
    def _written(self) -> dict[str, int]:
        written: dict[str, int] = {}
        for number, name in enumerate(map(edge_name, self.network.edges)):
            written[name] = -1 if name in written else number
        return written


finder = per_network(EdgeFinder)


def _text(name: Any) -> Any:
    return edge_name(name[:2] if SHORTEST in name else name) if isinstance(name, tuple) and name[1:] else name


def _length(network: Network, edge: int) -> float:
    try:
        return float(network.graph.edges[network.edges[edge]]["length"])
    except (KeyError, TypeError, ValueError):
        return float("inf")
