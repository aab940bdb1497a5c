"""Wild values, such as 9999 for "unknown", which would otherwise decide a policy."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..errors import note
from .log import Log

# Wild values are this few, and this many times the next largest. Incidents that recur are not.
MOST_WILD, MOST_WILD_SHARE, GAP = 2, 1e-4, 10
# On roads there may be this many, if none has more than a few: a driver parked, and the clock ran on.
MOST_SCATTERED_SHARE = 0.02
FEWEST_ORDINARY, MOST_NOTES = 10, 5


def without_wild_values(log: Log) -> Log:
    """The log with wild values named in a note, and drawn in to the range of their items' other values."""
    sizes, is_route = np.nan_to_num(np.abs(log.values)), log.schema.network is not None
    wild = _beyond_a_gap(sizes)
    if is_route:  # roads differ in length, and so in what is wild
        wild = np.union1d(wild, _beyond_a_gap(_relative(sizes, log.items)))
        many = _beyond_a_gap(sizes, MOST_SCATTERED_SHARE)
        # A storm slows several roads of one row, and a weak bridge is slow again and again.
        if len(np.unique(log.rows[many])) >= 0.9 * len(many) and not _recur(log, sizes, many).any():
            wild = np.union1d(wild, many)
    if len(wild := wild[~_recur(log, sizes, wild)]):
        groups = log.items if is_route else np.zeros(len(sizes), int)
        log = replace(log, values=_drawn_in(log.values, wild, groups, log.place))
    if log.totals is not None and len(wild := _beyond_a_gap(np.nan_to_num(np.abs(log.totals)))):
        odd, starts = log.observed.take(wild)[0], log.observed.starts
        is_shared = log.counts[odd.items] > np.bincount(odd.items)[odd.items]
        wild = wild[2 * odd.sums(is_shared) > odd.sizes]  # a long haul has roads of its own
        totals = _drawn_in(log.totals, wild, np.zeros(len(log), int), lambda row: log.place(starts[row]))
        log = replace(log, totals=totals)
    return log


def _recur(log: Log, sizes: Floats, large: Ints) -> Mask:
    """Which large values are their item's way: several of them, or two that are all it ever earned."""
    items = log.items[large]
    counts, in_all = np.bincount(items)[items], np.bincount(log.items, sizes > 0)[items]
    return (counts > MOST_WILD) | ((counts > 1) & (counts == in_all))


def _beyond_a_gap(sizes: Floats, share: float = MOST_WILD_SHARE) -> Ints:
    most = max(MOST_WILD, int(share * len(sizes)))
    if np.count_nonzero(sizes) < most + FEWEST_ORDINARY:
        return np.empty(0, int)
    top = np.argpartition(sizes, -most - 1)[-most - 1 :]
    top = top[np.argsort(-sizes[top])]
    gaps = np.flatnonzero(sizes[top[:-1]] > GAP * sizes[top[1:]])
    return top[: gaps.max(initial=-1) + 1]


def _relative(sizes: Floats, items: Ints) -> Floats:
    """Each size over the mean of its item's others; 0 if it has none."""
    others = np.bincount(items, sizes)[items] - sizes
    counts = np.bincount(items, sizes > 0)[items] - 1
    return np.divide(sizes * counts, others, out=np.zeros(len(sizes)), where=others > 0)


def _drawn_in(values: Floats, wild: Ints, groups: Ints, place: Callable[[int], str]) -> Floats:
    tame, (low, high) = values.copy(), np.full((2, int(groups.max()) + 1), np.nan)
    tame[wild] = np.nan
    np.fmin.at(low, groups, tame)
    np.fmax.at(high, groups, tame)
    tame[wild] = np.fmin(np.fmax(values[wild], low[groups[wild]]), high[groups[wild]])
    changed = wild[tame[wild] != values[wild]].tolist()
    for at in changed[:MOST_NOTES]:
        note(f"{place(at)}: {values[at]:,.10g} is far beyond the others, so it counts as {tame[at]:,.6g}.")
    if changed[MOST_NOTES:]:
        note(f"{len(changed) - MOST_NOTES:,} more such values were drawn in alike.")
    return tame
