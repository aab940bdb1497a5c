"""Costs with a line a traversal, as feeds and fleets keep them, or a line a trip with only its total."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Columns, Labels, Pairs
from ..graphs.network import Network
from .groups import Groups, Values, cells_of, is_filled
from .line_edges import LineEdges, line_edges
from .outcomes import depends_on_item
from .reader import Reader, loose
from .rows import TIMES, context_names, never_repeats, read_users, read_weights, time_column, unit_seconds
from .wide_costs import CLOSED, distinct_pairs

COSTS = ("cost", "travel_time", "duration", "seconds", "minutes", "weight")
TRIPS = ("trip_id", "journey_id", "ride_id")
TIME_UNIT = re.compile(r"(?i)[\s_(\[]+(m?s|secs?|seconds|mins?|minutes|h|hours)[)\]]?$")


@dataclass(frozen=True)
class Roles:
    """The columns that the user named."""

    time: str | None = None
    tail: str | None = None
    head: str | None = None
    cost: str | None = None
    weight: str | None = None


def cost_columns(reader: Reader) -> list[str]:
    """The columns that are named as a cost, perhaps with a unit."""
    return [name for name in reader.header if loose(TIME_UNIT.sub("", name)) in map(loose, COSTS)]


def read_long(
    reader: Reader, network: Network | None, roles: Roles, purpose: str
) -> tuple[Network, dict[str, Any]]:
    """The network, and the fields of a `Log`. `purpose` is "log", or "requests" or "plans", which need no costs."""
    weights = read_weights(reader, roles.weight)
    edges = line_edges(reader, network, roles.tail, roles.head, reader.fitted is None or purpose != "log")
    cost = (reader.require if purpose == "log" else reader.claim)("cost", cost_columns(reader), roles.cost)
    costs = reader.numbers(cost) if cost and purpose != "plans" else np.full(len(reader), np.nan)
    reader.refuse(cost or "", (costs == -np.inf) | (np.isinf(costs) & edges.is_list), "is not a cost")
    closed, trip = reader.claim("closed", CLOSED), reader.claim("trip", TRIPS)
    is_closed = (costs == np.inf) | (reader.flags(closed) if closed else False)
    trips = reader.spellings(trip) if trip else Columns.empty(len(reader)).label("")
    is_trip = (trips.codes >= 0) | edges.is_list
    if purpose == "plans" and not is_trip.all():
        raise reader.lacks("must give each route as `edges` or `route`, or each of its edges a `trip`")

    features, users = _edge_features(reader), read_users(reader)
    values = {name: reader.values(name) for name in context_names(reader)}
    clock, keys, times = _times(reader, values, roles.time)
    if not clock and not is_trip.all():
        raise reader.lacks("has no time column; name it with --time")
    groups = _rows(edges, trips, keys)
    if purpose == "log" and not is_trip.all() and 2 * len(groups) > len(reader):
        # Raw stamps seldom coincide, and vehicles that share one need not share their context.
        keys += [
            np.nan_to_num(cells_of(each)) for each in values.values() if groups.shared(each)[1] is not None
        ]
        groups = _rows(edges, trips, keys)
    order = groups.in_order(times if trip else None)
    lines = np.arange(len(reader), dtype=np.int32)[order]
    groups = Groups(groups.of_line, lines[np.flatnonzero(np.diff(groups.of_line[order], prepend=-1))])
    context = _context(reader, values, groups, edges, is_trip, clock)
    del values, keys

    closures = distinct_pairs(
        *(each[is_closed & (edges.single >= 0)] for each in (groups.of_line, edges.single)), len(groups)
    )
    offers = _offers(reader, features, groups, lines[edges.single[lines] >= 0], edges.single)
    lines = lines[
        (~is_closed & (~np.isnan(costs) | (is_trip & (~edges.is_list | (purpose == "plans")))))[lines]
    ]
    items = edges.single[lines]
    if edges.lists is not None:
        single = Pairs.of_sizes(np.ones(len(lines), int), items)
        pairs = Pairs.join([single, edges.lists]).take(
            np.where(edges.is_list[lines], len(lines) + lines, np.arange(len(lines)))
        )[0]
        lines, items = lines[pairs.rows], pairs.items
    first, has_total = groups.first, edges.is_list[groups.first]
    ids = np.array([*trips.names, None], object)[trips.codes[first]] if trip else None
    if ids is None and purpose == "requests" and clock:
        texts = zip(*(reader.text(name, first) for name in clock), strict=True)
        ids = np.array([" ".join(parts) for parts in texts], object)
    return edges.network, offers | {
        "context": context,
        "ids": ids,
        "times": None if times is None else times[first],
        "users": None if users is None else users[first],
        "excluded": closures,
        "observed": Pairs.of_rows(groups.of_line[lines], items, len(groups)),
        "values": costs[lines] if edges.lists is None else np.where(edges.is_list, np.nan, costs)[lines],
        "totals": np.where(has_total, costs[first], np.nan) if has_total.any() and purpose == "log" else None,
        "trips": is_trip[first] if is_trip.any() else None,
        "weights": None
        if weights is None
        else np.bincount(groups.of_line, weights) / np.bincount(groups.of_line),
        "lines": reader.lines[lines],
    }


def _edge_features(reader: Reader) -> list[str]:
    """Only the user knows that a column which differs by edge is not measured with the cost."""
    names = [name for name, kind in reader.kinds.items() if kind == "edge feature"]
    if reader.fitted is not None:
        names = [reader.column(feature, "edge feature") for feature in reader.fitted.attributes]
    reader.schema.columns |= dict.fromkeys(names, "edge feature")
    reader.schema.attributes |= dict.fromkeys(names, "number")
    return names


def _offers(reader: Reader, features: list[str], groups: Groups, lines: Ints, edges: Ints) -> dict[str, Any]:
    return (
        {"offered": groups.pairs(lines, edges), "offers": reader.columns(features)[lines]} if features else {}
    )


def _times(
    reader: Reader, values: dict[str, Values], given: str | None
) -> tuple[list[str], list[Any], Floats | None]:
    """The columns that make up the time, such as date and hour; their keys; and a number that orders them."""
    dates = [name for name in values if reader.schema.columns[name] == "date"]
    names = (
        [reader.column(given, "time column")]
        if given
        else reader.named(reader.known.times) or reader.named(TIMES)
    )
    names = [name for name in names if name in values or reader.schema.columns.get(name) in (None, "ignored")]
    if not given and not set(names) & set(dates) and (start := time_column(dates)):
        names.append(start)
    keys, parts = {}, {}
    for name in sorted(names, key=reader.names.number):
        if name not in values and name not in reader.schema.columns:
            reader.kind(name)
        if reader.schema.reasons.get(name) == "empty":
            continue
        is_ignored = reader.schema.columns[name] == "ignored"
        column = (
            values[name] if name in values else reader.levels(name) if is_ignored else reader.values(name)
        )
        reader.refuse(name, ~is_filled(column), "is no time")
        keys[name] = reader.instants.get(name, cells_of(column))
        if not isinstance(column, Labels):
            parts[name] = keys[name]
    reader.schema.times = [reader.known_as.get(name, name) for name in keys]
    if dated := [name for name in parts if name in reader.instants]:
        finest = max(dated, key=lambda name: np.ptp(values.get(name, parts[name]) % 86_400))
        is_whole = np.ptp(values.get(finest, parts[finest]) % 86_400) > 0
        parts = {
            name: part
            for name, part in parts.items()
            if name == finest or not (is_whole or name in dated or loose(name) == "day")
        }
    elif len(parts) < len(keys) or not parts:
        return list(keys), list(keys.values()), None
    scaled = [
        part if (unit := unit_seconds(reader, name)) == 1 else part * unit for name, part in parts.items()
    ]
    return list(keys), list(keys.values()), sum(scaled[1:], scaled[0])


def _rows(edges: LineEdges, trips: Labels, times: list[Any]) -> Groups:
    """A row is a line with a list, or the lines of a trip, or else those of a time."""
    key = trips.codes
    if (loose_lines := (key < 0) & ~edges.is_list).any():
        moments = Groups.by(*times)
        if loose_lines.all():
            return moments
        key = np.where(loose_lines, -1 - moments.of_line, key)
    return Groups.by(np.where(edges.is_list, len(key) + np.arange(len(key)), key) if edges.lists else key)


def _context(
    reader: Reader,
    values: dict[str, Values],
    groups: Groups,
    edges: LineEdges,
    is_trip: Mask,
    clock: list[str],
) -> Columns:
    """What the lines of a time share, or what a trip had at its start."""
    context = {}
    for name, column in values.items():
        shared, differs = groups.shared(column)
        is_wanted = name in reader.known_as or name in reader.kinds or name in clock
        if is_wanted:
            reader.refuse(
                name, None if differs is None else differs & ~is_trip, "differs from the rest of its time"
            )
        elif differs is not None and (differs & ~is_trip).any():
            reader.ignore(name, "differs within one time")
        elif (
            groups.are_single or differs is not None or 2 * is_filled(shared).sum() > is_filled(column).sum()
        ) and depends_on_item(column, edges.single, 0):
            reader.ignore(name, "describes the edge")
        elif differs is not None and _is_restless(column, groups):
            reader.ignore(name, "differs within one trip")
        if reader.schema.columns[name] != "ignored" and not never_repeats(reader, name, shared):
            context[name] = shared
    return reader.columns(list(context), context, len(groups))


def _is_restless(column: Values, groups: Groups) -> bool:
    """Whether a column changes along a trip much as it does between trips, unlike the weather."""
    cells = np.where(is_filled(column), cells_of(column), np.nan)
    start = cells[groups.first]
    within, between = (
        cells - each[groups.of_line] for each in (start, np.random.default_rng(0).permutation(start))
    )
    within, between = (
        np.abs(np.sign(gap) if isinstance(column, Labels) else gap) for gap in (within, between)
    )
    return bool(2 * np.nansum(within) > np.nansum(between))
