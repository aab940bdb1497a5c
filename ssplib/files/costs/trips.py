"""Which lines of a long table make up one trip, and whether their cost is that of the whole."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask

from ...data.indexing import group_means
from ...errors import note
from ..groups import Groups
from ..reader import Reader
from .line_edges import LineEdges

LONGEST_PAUSE = 6 * 3_600
LINES_TO_JUDGE_BY = 20_000
# Trips that each repeat a cost show that it is their total if this many differ, or most of at least a few.
MANY_TOTALS, FEW_TOTALS = 20, 3


def split_by_vehicle(
    groups: Groups, edges: LineEdges, times: Floats | None, columns: Iterable[Array]
) -> Groups:
    """Each vehicle may count its own trips. A column tells them apart if it parts edges that do not join."""
    lines = np.flatnonzero(edges.single[:LINES_TO_JUDGE_BY] >= 0)
    ends, order = edges.network.edge_ends()[edges.single[lines]], lines if times is None else times[lines]

    def joins(*keys: Array) -> Mask:
        steps = np.lexsort([order, *keys])
        goes_on = np.all([np.diff(key[steps]) == 0 for key in keys], axis=0)
        meets = ends[steps[:-1], :, None] == ends[steps[1:], None]
        return (meets[:, 1, 0] if edges.network.directed else meets.any(axis=(1, 2)))[goes_on]

    before = joins(groups.of_line[lines])
    for column in () if before.all() else columns:
        after = joins(groups.of_line[lines], column[lines])
        if after.sum() >= 0.9 * before.sum() and after.any() and 2 * (~after).sum() < (~before).sum():
            return Groups.by(groups.of_line, column)
    return groups


def split_at_pauses(groups: Groups, times: Floats) -> Groups:
    """A timetable's trip ids come round every day, so an id that returns after a long pause is a new trip."""
    if not (np.abs(times - times[groups.first][groups.of_line]) > LONGEST_PAUSE).any():
        return groups
    lines = np.arange(len(times), dtype=np.int32)[groups.in_order(times)]
    steps, goes_on = np.diff(times[lines]), np.diff(groups.of_line[lines]) == 0
    # Ships and trains may take that long over every edge.
    longest = max(LONGEST_PAUSE, 3 * np.nanquantile(steps[goes_on], 0.25))
    if not (pauses := goes_on & (steps > longest)).any():
        return groups
    note(f"Trip ids come back after a pause of hours in {pauses.sum():,} places, which start new trips.")
    runs = np.empty(len(lines), np.int32)
    runs[lines] = np.cumsum(np.r_[0, pauses | ~goes_on])
    return Groups.by(runs)


def repeats_totals(reader: Reader, groups: Groups, costs: Floats, is_leg: Mask) -> bool:
    """Whether each trip's lines have one cost between them, which is then its total."""
    if not is_leg.any():
        return False
    shared, differs = groups.shared(costs)
    several = (np.bincount(groups.of_line) > 1) & is_leg[groups.first]
    uneven = np.zeros(len(groups), bool) if differs is None else np.bincount(groups.of_line, differs) > 0
    totals = shared[several & ~uneven]
    if len(totals) <= 0.9 * several.sum() or np.isnan(totals).mean() >= 0.5:
        return False
    if len(np.unique(totals)) < np.clip(len(totals) * 0.75, FEW_TOTALS, MANY_TOTALS):
        return False
    if differs is not None:
        [name] = reader.schema.named("cost", "end time")
        reader.refuse(name, differs & is_leg, "differs within its trip, though others repeat their total")
    return True


def without_copies(
    lines: Ints, groups: Groups, edges: LineEdges, times: Floats | None, costs: Floats, is_leg: Mask
) -> Ints:
    """Some lines of trips, less those that an export wrote twice. They would make a trip twice as long.

    A round may drive an edge again, so a line is a copy only if its trip has a time for each, or all repeat.
    """
    keys = [
        groups.of_line,
        edges.single,
        np.nan_to_num(costs),
        *([] if times is None else [np.nan_to_num(times)]),
    ]
    # Equal lines have equal sums, and sorting those is far quicker than grouping every line.
    sums = np.asarray(sum(key[lines] * prime**0.5 for key, prime in zip(keys, (2, 3, 5, 7), strict=False)))
    ordered = np.sort(sums)
    suspects = groups.of_line[lines[np.isin(sums, ordered[1:][np.diff(ordered) == 0]) & is_leg[lines]]]
    if not len(some := lines[np.isin(groups.of_line[lines], suspects)]):
        return lines
    alike, trips = Groups.by(*(key[some] for key in keys)), groups.of_line[some]
    moves_on = np.zeros(len(some)) if times is None else times[some] != times[groups.first[trips]]
    all_repeat = np.bincount(trips, np.bincount(alike.of_line)[alike.of_line] == 1) == 0
    is_sure = (np.bincount(trips, moves_on) > 0) | (all_repeat & edges.network.directed)
    copies = some[is_sure[trips] & (alike.first[alike.of_line] != np.arange(len(some)))]
    if len(copies):
        note(f"Left out {len(copies):,} lines that repeat another of their trip.")
    return lines[~np.isin(lines, copies)]


def refuse_running_totals(reader: Reader, trips: Ints, edges: Ints, costs: Floats) -> None:
    """Costs that rise along every trip, though no order of the edges explains that, are the time so far."""
    trips, edges, costs = trips[:LINES_TO_JUDGE_BY], edges[:LINES_TO_JUDGE_BY], costs[:LINES_TO_JUDGE_BY]
    goes_on = np.diff(trips) == 0
    own, usual = (np.diff(each)[goes_on] > 0 for each in (costs, group_means(edges + 2, costs)[edges + 2]))
    if len(own) > 100 and own.mean() > 0.98 and usual.mean() < 0.9:
        raise reader.lacks(
            "has costs that only rise along each trip; give each edge's own, not a running total"
        )
