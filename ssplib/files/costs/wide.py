"""Tables with a line a row, and a `u->v` column an edge."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Columns, Pairs
from ...errors import InputError, listing, note
from ...graphs.finder import finder, split_edge
from ...graphs.network import Network
from ..edge_names import graph_of
from ..groups import distinct_pairs
from ..header import loose
from ..lists import read_lists
from ..reader import Reader
from .codes import without_codes
from .line_costs import CLOSED

ByFeature = dict[str, tuple[list[str], Ints]]  # a feature's columns and their edges; "" is the cost


def edge_columns(reader: Reader) -> tuple[str, ...]:
    """The columns that are about one edge: its cost, a `name@u->v` feature or a `closed@u->v` flag."""
    names = (name for name in reader.header if "->" in name and name not in reader.known_as)
    return tuple(name for name in names if reader.kinds.get(name) != "ignored")


def feature_and_edge(name: str) -> tuple[str, str]:
    """The two parts of `name@u->v`. A cost has no name."""
    feature, _, edge = name.partition("@") if "@" in name.partition("->")[0] else ("", "", name)
    return feature.strip(), edge


def edge_cost_columns(reader: Reader) -> list[str]:
    """The `u->v` columns."""
    return [name for name in edge_columns(reader) if not feature_and_edge(name)[0]]


def network_of_header(reader: Reader) -> Network:
    """The directed graph of the edges that have a cost column."""
    return Network.from_graph(graph_of(map(split_edge, edge_cost_columns(reader))))


def read_offers(reader: Reader, network: Network) -> dict[str, Any]:
    """The `name@u->v` columns as attributes of pairs. Those that training had must all be there."""
    names = tuple(
        name for name in edge_columns(reader) if loose(feature_and_edge(name)[0]) not in ("", "closed")
    )
    features = _by_feature(network, names, reader.source, reader.fitted is not None)
    if reader.fitted is not None:
        trained = tuple(reader.fitted.parts.get("edge feature", ()))
        given, features = {loose(feature): each for feature, each in features.items()}, {}
        wanted = _by_feature(network, tuple(name for name in trained if "->" in name), "the model", False)
        for feature in reader.fitted.attributes:
            columns, edges = wanted.get(feature, ([], np.empty(0, int)))
            features[feature] = own = given.get(loose(feature), ([], edges[:0]))
            if not own[0] or (own[0] != columns and not np.isin(edges, own[1]).all()):
                missing = [name for name, edge in zip(columns, edges, strict=True) if edge not in own[1]]
                raise reader.lacks(
                    f"lacks columns that the model was fitted on: {listing(missing or [feature])}"
                )
    if not features:
        return {}
    edges = np.unique(np.concatenate([each for _, each in features.values()]))
    table = np.full((len(reader), len(edges), len(features)), np.nan)
    for place, (feature, (columns, found)) in enumerate(features.items()):
        table[:, np.searchsorted(edges, found), place] = reader.finite(columns, reader.matrix(columns))
        reader.schema.columns |= dict.fromkeys(columns, "edge feature")
        reader.schema.attributes[feature] = "number"
    offered = Pairs.of_sizes(np.full(len(reader), len(edges)), np.tile(edges.astype(np.int32), len(reader)))
    return {"offered": offered, "offers": Columns(table.reshape(-1, len(features)), tuple(features))}


def read_costs(reader: Reader, network: Network) -> dict[str, Any]:
    """The fields of a `Log` that hold costs and closures. Edges that the model lacks are counted."""
    observed, costs, closed = costs_and_closures(reader, network)
    if unknown := [name for name in edge_cost_columns(reader) if name not in reader.schema.columns]:
        count = np.count_nonzero(~np.isnan(reader.matrix(unknown)))
        note(f"Left out {count:,} costs of edges that the model lacks: {listing(unknown)}.")
        reader.schema.columns |= dict.fromkeys(unknown, "ignored")
    lines = np.repeat(reader.lines, observed.sizes)
    costs = without_codes(reader, costs, observed.items, np.zeros(len(costs), bool), lines)
    if not (timed := ~np.isnan(costs)).all():
        observed, costs, lines = observed.where(timed), costs[timed], lines[timed]
    return {"observed": observed, "values": costs, "excluded": closed, "lines": lines}


def costs_and_closures(reader: Reader, network: Network) -> tuple[Pairs, Floats, Pairs | None]:
    """The edges that were timed, their costs, and the closed edges: by `inf`, by a flag or in a list."""
    names = tuple(name for name in edge_columns(reader) if loose(feature_and_edge(name)[0]) in ("", "closed"))
    features = _by_feature(network, names, reader.source, reader.fitted is not None)
    columns, edges = features.get("", ([], np.empty(0, int)))
    reader.schema.columns |= dict.fromkeys(columns, "cost")
    costs = reader.matrix(columns)
    reader.finite(columns, np.minimum(costs, 0))
    rows, places = np.nonzero(costs == np.inf)
    closures = [(rows, edges[places]), _listed_closures(reader, network)]
    for flags, flagged in (each for feature, each in features.items() if feature):
        for name, edge in zip(flags, flagged, strict=True):
            reader.schema.columns[name] = "closed edge"
            rows = np.flatnonzero(reader.flags(name))
            closures.append((rows, np.full(len(rows), edge)))
    rows, items = (np.concatenate(parts) for parts in zip(*closures, strict=True))
    closed, seen = distinct_pairs(rows, items, len(reader)), np.isfinite(costs)
    if closed is not None and columns:
        places = np.minimum(np.searchsorted(edges, items), len(edges) - 1)
        seen[rows[edges[places] == items], places[edges[places] == items]] = False
    timed = np.broadcast_to(edges.astype(np.int32), seen.shape)[seen]
    return Pairs.of_sizes(seen.sum(axis=1), timed), costs[seen], closed


def _listed_closures(reader: Reader, network: Network) -> tuple[Ints, Ints]:
    """The lines and the edges of a column that lists closed edges."""
    if (name := reader.claim("closed", CLOSED)) is None:
        return np.empty(0, int), np.empty(0, int)
    edges = finder(network)
    lists, items = read_lists(reader.levels(name), edges.is_name)
    first = lists.rows[np.unique(lists.items, return_index=True)[1]]
    numbers = [
        -1 if str(item).lower() == "none" else edges.require(item, f"{reader.place(line)}, column {name!r}")
        for item, line in zip(items, first, strict=True)
    ]
    closed = np.array(numbers, int)[lists.items]
    return lists.rows[closed >= 0], closed[closed >= 0]


@lru_cache(maxsize=8)
def _by_feature(network: Network, names: tuple[str, ...], source: str, skip_unknown: bool) -> ByFeature:
    edges, features = finder(network), dict[str, dict[int, str]]()
    for name in names:
        feature, text = feature_and_edge(name)
        edge = text if edges.is_written(text) else split_edge(text)
        if skip_unknown and edges.number(edge) < 0:
            continue
        number = edges.require(edge, f"{source}, header")
        if (other := features.setdefault(feature, {}).setdefault(number, name)) != name:
            raise InputError(f"{source}: the columns {other!r} and {name!r} name the same edge")
    return {
        feature: ([columns[edge] for edge in sorted(columns)], np.array(sorted(columns)))
        for feature, columns in features.items()
    }
