"""Costs with a line a traversal, as feeds and fleets keep them, or a line a trip with only its total."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask

from ...data import Columns, Labels, Pairs
from ...graphs.network import Network
from ..dependence import are_typos, depends_on_item, varies_within_trips
from ..groups import Groups, Values, cells_of, distinct_pairs, is_filled
from ..reader import Reader
from ..rows import context_names, never_repeats, read_users, read_weights
from ..times import read_times, time_columns, without_gaps
from .codes import without_codes
from .endpoints import set_aside_endpoints
from .line_costs import line_costs
from .line_edges import TRIPS, LineEdges, line_edges
from .trips import refuse_running_totals, repeats_totals, split_at_pauses, split_by_vehicle, without_copies

MIN_RAW_SHARE = 0.75  # stamps that are this often distinct were not binned


@dataclass(frozen=True)
class Roles:
    """The columns that the user named."""

    time: str | None = None
    tail: str | None = None
    head: str | None = None
    cost: str | None = None
    weight: str | None = None


def read_long(
    reader: Reader, network: Network | None, roles: Roles, purpose: Literal["log", "requests", "plans"]
) -> tuple[Network, dict[str, Any]]:
    """The network, and the fields of a `Log`. Requests and plans need no costs."""
    is_log = purpose == "log"
    weights = read_weights(reader, roles.weight) if is_log else None
    edges = line_edges(reader, network, roles.tail, roles.head, strict=reader.fitted is None or not is_log)
    costs, is_closed = line_costs(reader, roles.cost, edges.is_list, purpose)
    trip = reader.claim("trip", TRIPS)
    trips = reader.levels(trip) if trip else Columns.empty(len(reader)).label("")
    is_trip = (trips.codes >= 0) | edges.is_list
    if purpose == "plans" and not is_trip.all():
        raise reader.lacks("must give each route as `edges` or `route`, or each of its edges a `trip`")

    for name in reader.schema.named("closed") if purpose == "plans" else ():
        reader.refuse(name, is_closed, "closes a route that is to be timed; remove that route, or the column")
    is_closed &= ~(is_trip & np.isfinite(costs))  # it was driven, so `closed` is the state of its job
    if purpose != "requests":
        set_aside_endpoints(reader, edges.network)
    features, users = _edge_features(reader), read_users(reader)
    values = {name: reader.values(name) for name in context_names(reader)}
    keys, times = _times(reader, roles.time, is_trip)
    groups = _rows(edges, trips, keys)
    is_leg = is_trip & ~edges.is_list
    if trip:
        if times is not None and reader.clocked and not repeats_totals(reader, groups, costs, is_leg):
            groups = split_at_pauses(groups, times)
        others = (np.nan_to_num(cells_of(each)) for each in (users, *values.values()) if each is not None)
        groups = split_by_vehicle(groups, edges, times, others)
    are_totals = repeats_totals(reader, groups, costs, is_leg)
    if (
        is_log
        and not trip
        and 2 * len(reader) < len(groups) * len(edges.network.edges)
        and repeats_totals(reader, groups, costs, ~is_trip)
    ):
        raise reader.lacks(
            "repeats one cost on all lines of a time; if that is a trip's total, call the trips' ids `trip`"
        )
    if is_log and not is_trip.all():
        # Vehicles that share a raw stamp need not share their context.
        are_raw = len(groups) >= MIN_RAW_SHARE * len(reader)
        apart = [name for name in values if are_raw or _is_wanted(reader, name)]
        if apart := [name for name in apart if groups.shared(values[name])[1] is not None]:
            groups = Groups.by(
                groups.of_line, *(np.nan_to_num(cells_of(values[n])) * ~is_trip for n in apart)
            )
    lines: Ints = np.arange(len(reader), dtype=np.int32)[groups.in_order(times if trip else None)]
    first = lines[np.flatnonzero(np.diff(groups.of_line[lines], prepend=-1))]
    groups = Groups(groups.of_line, first)

    closed = np.flatnonzero(is_closed & (edges.single >= 0))
    fields: dict[str, Any] = {
        "context": _context(reader, values, groups, edges, is_trip),
        "times": None if times is None else without_gaps(times[first]),
        "users": None if users is None else users[first],
        "excluded": distinct_pairs(groups.of_line[closed], edges.single[closed], len(groups)),
        "trips": is_trip[first] if is_trip.any() else None,
        "weights": groups.means(weights),
    }
    if trip:
        fields["ids"] = np.array([*trips.names, None], object)[trips.codes[first]]
    elif purpose == "requests":
        clock = reader.named(reader.schema.times)
        stamps = ((str(reader.cell(name, line)).strip() for name in clock) for line in first.tolist())
        fields["ids"] = np.array([*map(" ".join, stamps)])
    if features:
        known = lines[edges.single[lines] >= 0]
        fields |= {"offered": groups.pairs(known, edges.single), "offers": reader.columns(features)[known]}
    is_total = edges.is_list | (is_trip & are_totals)
    costs = without_codes(reader, costs, edges.single, is_total, reader.lines)
    # A trip keeps an edge that was not timed, since its route is still known.
    is_kept = ~np.isnan(costs) | (is_trip if purpose == "plans" else is_leg)
    lines = lines[(is_kept & ~is_closed)[lines]]
    if is_log and is_leg.any():
        lines = without_copies(lines, groups, edges, times, costs, is_leg)
        refuse_running_totals(reader, groups.of_line[lines], edges.single[lines], costs[lines])
    lines, items = edges.of_lines(lines)
    fields |= {
        "observed": Pairs.of_rows(groups.of_line[lines], items, len(groups)),
        "lines": reader.lines[lines],
    }
    if is_log and is_total.any():
        fields["totals"] = groups.shared(np.where(is_total, costs, np.nan))[0]
        costs = np.where(is_total, np.nan, costs)
    return edges.network, fields | {"values": costs[lines]}


def _edge_features(reader: Reader) -> list[str]:
    """Only the user knows that a column which differs by edge is not measured with the cost."""
    names = [name for name, kind in reader.kinds.items() if kind == "edge feature"]
    if reader.fitted is not None:
        names = [reader.column(feature, "edge feature") for feature in reader.fitted.attributes]
    reader.schema.columns |= dict.fromkeys(names, "edge feature")
    reader.schema.attributes |= dict.fromkeys(names, "number")
    return names


def _times(reader: Reader, given: str | None, is_trip: Mask) -> tuple[list[Array], Floats | None]:
    """A line that is no part of a trip needs a time, even where that is not context."""
    parts = (None, "ignored", "date", "time of day", "number", "category")
    names = [name for name in time_columns(reader, given) if reader.schema.columns.get(name) in parts]
    for name in set(names) - reader.schema.columns.keys():
        reader.kind(name)
    names = [name for name in names if reader.schema.reasons.get(name) != "empty"]
    if not names and not is_trip.all():
        raise reader.lacks("has no time column; name it with --time")
    keys, times = read_times(reader, names)
    for name, key in zip(names, keys, strict=True):
        reader.refuse(name, (np.isnan(key) if key.dtype.kind == "f" else key < 0) & ~is_trip, "is no time")
    return keys, times


def _rows(edges: LineEdges, trips: Labels, times: list[Array]) -> Groups:
    """A row is a line with a list, or the lines of a trip, or else those of a time."""
    key: Ints = trips.codes
    if (by_time := (key < 0) & ~edges.is_list).any():
        moments = Groups.by(*times)
        if by_time.all():
            return moments
        key = np.where(by_time, -1 - moments.of_line, key)
    return Groups.by(np.where(edges.is_list, len(key) + np.arange(len(key)), key) if edges.lists else key)


def _is_wanted(reader: Reader, name: str) -> bool:
    return name in reader.known_as or name in reader.kinds or name in reader.schema.times


def _context(
    reader: Reader, values: dict[str, Values], groups: Groups, edges: LineEdges, is_trip: Mask
) -> Columns:
    """What the lines of a time share, or what a trip had at its start."""
    context = {}
    for name, column in values.items():
        shared, differs = groups.shared(column)
        in_a_time = None if differs is None else differs & ~is_trip
        # A value that several edges share at one time is context, whatever else it looks like.
        is_shared = differs is None and 2 * is_filled(shared).sum() <= is_filled(column).sum()
        if _is_wanted(reader, name):
            reader.refuse(name, in_a_time, "differs from the rest of its time")
        elif in_a_time is not None and in_a_time.any() and not are_typos(column, in_a_time):
            reader.ignore(name, "differs within one time")
        elif not is_shared and depends_on_item(column, edges.single):
            reader.ignore(name, "describes the edge")
        elif differs is not None and varies_within_trips(column, groups):
            reader.ignore(name, "differs within one trip")
        if reader.schema.columns[name] != "ignored" and not never_repeats(reader, name, shared):
            context[name] = shared
    return reader.assembled(context, len(groups))
