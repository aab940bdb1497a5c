"""The edges that each line of a long table is about: one, by its id or its ends, or all those of a trip."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Ints, Mask

from ...data import Labels, Pairs
from ...data.spellings import renamed
from ...errors import InputError
from ...graphs.finder import EDGE_IDS, SHORTEST, finder, split_edge
from ...graphs.network import Network
from ...names import Names
from ..edge_names import HEADS, TAILS, graph_of, node_places, refuse_case_twins
from ..groups import Groups
from ..lists import read_lists
from ..reader import Reader

LISTS = {"edges": ("edge_ids", "links", "link_ids", "segments"), "route": ("nodes", "node_ids", "path")}
ROUTE_COLUMNS = (*LISTS, *chain(*LISTS.values()))
TRIPS = ("trip_id", "journey_id", "ride_id")
UNNAMED = -2  # and -1 is an edge that the graph lacks


@dataclass(frozen=True)
class LineEdges:
    """By line: its one edge, or else `UNNAMED` and its `lists` of edges."""

    network: Network
    single: Ints
    lists: Pairs | None = None

    @cached_property
    def is_list(self) -> Mask:
        return self.single == UNNAMED

    def of_lines(self, lines: Ints) -> tuple[Ints, Ints]:
        """The line and the edge of each traversal in some lines."""
        if self.lists is None:
            return lines, self.single[lines]
        singles = Pairs.of_sizes(np.ones(len(self.single), int), self.single)
        pairs = _first_filled(self.lists, singles).take(lines)[0]
        return lines[pairs.rows], pairs.items


def names_edges(reader: Reader) -> bool:
    """Whether a table has the columns of a long one."""
    has_ends = reader.holding("tail", TAILS) and reader.holding("head", HEADS)
    return bool(has_ends or any(reader.holding(*each) for each in [("edge", EDGE_IDS), *LISTS.items()]))


def line_edges(
    reader: Reader, network: Network | None, tail: str | None, head: str | None, strict: bool
) -> LineEdges:
    """A line's list comes before its id, and that before its ends. `strict`: all must be in the graph."""
    ends, places = _ends(reader, tail, head, network is None)
    id_column = reader.claim("edge", EDGE_IDS)
    ids = reader.spellings(id_column) if id_column else None
    lists = [each for role in LISTS if (each := _lists(reader, role, network, ends or ids))]
    if network is None:
        network = _network_of(reader, ends, ids, lists)
        nx.set_node_attributes(network.graph, places)

    trips = None
    for name, pairs, names in lists:
        numbers = _numbers(reader, network, Labels(pairs.items, names), name, strict, pairs)
        found = Pairs(pairs.starts, numbers)
        trips = found if trips is None else _first_filled(trips, found)
    single = np.full(len(reader), UNNAMED, np.int32)
    open_lines = np.ones(len(reader), bool) if trips is None else trips.sizes == 0
    if ids is not None and ends is not None:
        # An id may stand for both directions of a road, or mean nothing to the graph.
        known, edges = finder(network).ids
        ids = renamed(
            ids, [n if (at := known.number(n)) >= 0 and not edges[at][1:] else None for n in ids.names]
        )
    for labels, column in ((ids, id_column), (ends, None)):
        if labels is not None:
            codes = np.where(open_lines, labels.codes, -1)
            single = np.where(
                codes >= 0, _numbers(reader, network, Labels(codes, labels.names), column, strict), single
            )
            open_lines &= codes < 0
    if id_column and ends is None and (single == UNNAMED).all() and not finder(network).ids[0]:
        del reader.schema.columns[id_column]  # a `segment` of customers, say
    roles = reader.schema.named("tail", "head") or reader.schema.named("edge", *LISTS)
    for name in roles if open_lines.any() else ():
        reader.refuse(name, open_lines & (reader.spellings(name).codes < 0), "is no node or edge")
    reader.refuse(roles[0], open_lines, "has no edge")
    return LineEdges(network, single, trips)


def _first_filled(first: Pairs, second: Pairs) -> Pairs:
    """Each row of `first`, or that of `second` where it is empty."""
    return Pairs.join([first, second]).take(np.arange(first.n_rows) + first.n_rows * (first.sizes == 0))[0]


def _ends(reader: Reader, tail: str | None, head: str | None, learning: bool) -> tuple[Labels | None, Any]:
    """Each line's ends as a tuple, and the places that the table gives the nodes."""
    if not (tail or head or (reader.holding("tail", TAILS) and reader.holding("head", HEADS))):
        return None, {}
    names = [reader.require("tail", TAILS, tail), reader.require("head", HEADS, head), reader.claim("key")]
    parts = [reader.spellings(name) for name in names if name]
    groups = Groups.by(*(part.codes for part in parts))
    rows = zip(*(part[groups.first].tolist() for part in parts), strict=True)
    edges = [None if None in row[:2] else row[:2] if row[-1] is None else row for row in rows]
    places = node_places(reader, [(part.codes, list(part.names)) for part in parts])
    return renamed(Labels(groups.of_line, Names()), edges), places if learning else {}


def _lists(
    reader: Reader, role: str, network: Network | None, own: Labels | None
) -> tuple[str, Pairs, Names] | None:
    """A column's lists of edges, and their names. Beside other edges, `route` may be a bus line."""
    if not (found := reader.holding(role, LISTS[role])):
        return None
    cells = reader.levels(found[0])
    is_name = finder(network).is_name if network else lambda _: False
    pairs, names = read_lists(cells, is_name, role == "route")
    if (
        own is not None
        and pairs.sizes.max(initial=0) < 2
        and found[0] not in reader.known.parts.get(role, ())
    ):
        return None
    name = reader.require(role, LISTS[role])
    if own is not None and _are_legs(reader, network, cells, names, own):
        kept = Labels.of(Labels(np.where(own.codes < 0, cells.codes, -1), cells.names).tolist())
        pairs, names = read_lists(kept, is_name, role == "route")
    if role == "edges":
        return name, pairs, names
    follows = np.flatnonzero(pairs.ranks > 0)
    tails, heads = pairs.items[follows - 1], pairs.items[follows]
    groups = Groups.by(tails, heads)
    nodes = network.node_names if network else Names()
    stops = [(each,) if nodes.number(each) >= 0 else split_edge(f"0->{each}")[1:] for each in names]
    # Our own outputs write arrows, and leave out a key of 0.
    has_arrows = any("->" in str(cell) for cell in cells.names.known[:10])
    key = 0 if has_arrows and network and network.graph.is_multigraph() else SHORTEST
    steps = zip(tails[groups.first].tolist(), heads[groups.first].tolist(), strict=True)
    edges = [(stops[tail][0], *(*stops[head], key)[:2]) for tail, head in steps]
    return name, Pairs.of_sizes(np.maximum(pairs.sizes - 1, 0), groups.of_line), Names(edges)


def _are_legs(reader: Reader, network: Network | None, lists: Labels, listed: Names, own: Labels) -> bool:
    """Whether one list comes with several edges, as when a trip's route is joined to its legs."""
    both = np.flatnonzero((lists.codes >= 0) & (own.codes >= 0))
    trips = [reader.levels(name).codes[both] for name in reader.holding("trip", TRIPS)]
    differs = Groups.by(lists.codes[both], *trips).shared(own[both])[1]
    if differs is None or differs.mean() <= 1 / 3:
        return False
    names = own[both[:100]].tolist()
    if network is not None:
        return bool(np.mean([bool(finder(network).matching(name)) for name in names]) > 0.9)
    return bool(trips) or all(isinstance(n, tuple) and min(listed.numbers(n[:2])) >= 0 for n in names)


def _numbers(
    reader: Reader,
    network: Network,
    labels: Labels,
    column: str | None,
    strict: bool,
    pairs: Pairs | None = None,
) -> Ints:
    edges, numbers = finder(network), np.full(len(labels.names) + 1, UNNAMED, np.int32)
    used = np.flatnonzero(np.bincount(labels.codes + 1)[1:]).tolist()
    for code in used:
        with suppress(InputError):
            numbers[code] = edges.number(labels.names[code])
    must_all_exist = strict or not (numbers >= 0).any()
    for code in (code for code in used if numbers[code] < (0 if must_all_exist else -1)):
        first = int((labels.codes == code).argmax())
        place = reader.place(first if pairs is None else pairs.rows[first])
        edges.require(labels.names[code], f"{place}, column {column!r}" if column else place)
    return numbers[labels.codes]


def _network_of(reader: Reader, ends: Labels | None, ids: Labels | None, lists: Sequence[Any]) -> Network:
    """The directed graph of the edges that a table names by their ends."""
    names = [name for _, _, each in lists for name in each] + [*(ids.names if ids and not ends else ())]
    is_listed = np.any([pairs.sizes > 0 for _, pairs, _ in lists] or [np.zeros(len(reader), bool)], axis=0)
    if ends is not None:
        names += [
            ends.names[code] for code in np.flatnonzero(np.bincount(ends.codes[~is_listed] + 1)[1:]).tolist()
        ]
    texts = (split_edge(name) if type(name) is str and "->" in name else name for name in names)
    edges = [
        edge[:2] if edge[-1] is SHORTEST else edge for edge in texts if isinstance(edge, tuple) and edge[1:]
    ]
    if not edges:
        raise reader.lacks("does not give its edges' ends, so it needs --graph with an `edge` column of ids")
    graph = graph_of(edges)
    refuse_case_twins(graph, reader.source)
    if ids is not None and ends is not None:
        both = Groups.by(ids.codes, ends.codes).first
        for name, edge in zip(ids[both].tolist(), ends[both].tolist(), strict=True):
            if name is not None and len(edge or ()) == 2 + graph.is_multigraph() and graph.has_edge(*edge):
                graph.edges[edge]["edge"] = name
    return Network.from_graph(graph)
