"""Wild values, such as 9999 for "unknown", which would otherwise decide a policy."""

from dataclasses import replace

import numpy as np

from oracles.arrays import Floats, Ints

from ..errors import note
from .log import Log

# Wild values are this few, and this many times the next largest. Incidents that recur are not.
MOST_WILD, MOST_WILD_SHARE, GAP = 2, 1e-4, 10
FEWEST_ORDINARY = 10


def without_wild_values(log: Log) -> Log:
    """The log with each wild value named in a note, and drawn in to the range of its item's other values."""
    values, totals = log.values, log.totals
    sizes = np.nan_to_num(np.abs(values))
    wild = _beyond_a_gap(sizes)
    if is_route := log.schema.network is not None:  # roads differ in length, and so in what is wild
        wild = np.union1d(wild, _beyond_a_gap(_relative(sizes, log.items)))
    if len(wild):
        values, ordinary = values.copy(), ~np.isnan(values)
        ordinary[wild] = False
        for pair in wild.tolist():
            others = values[ordinary & (log.items == log.items[pair])]
            if len(others) or not is_route:
                values[pair] = _drawn_in(
                    values[pair], others if is_route else values[ordinary], log.place(pair)
                )
    if totals is not None and len(wild := _beyond_a_gap(np.nan_to_num(np.abs(totals)))):
        totals, others = totals.copy(), np.delete(totals, wild)
        for row in wild.tolist():
            totals[row] = _drawn_in(totals[row], others, log.place(log.observed.starts[row]))
    return (
        log if values is log.values and totals is log.totals else replace(log, values=values, totals=totals)
    )


def _beyond_a_gap(sizes: Floats) -> Ints:
    most = max(MOST_WILD, int(MOST_WILD_SHARE * len(sizes)))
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


def _drawn_in(value: float, others: Floats, place: str) -> float:
    tame = float(np.clip(value, np.nanmin(others), np.nanmax(others)))
    if tame != value:
        note(f"{place}: {value:,.10g} is far beyond every other value, so it counts as {tame:,.6g}.")
    return tame
