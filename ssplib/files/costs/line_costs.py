"""What each line of a long table cost: a column of costs, or else the time from its start to its end."""

from __future__ import annotations

import re

import numpy as np

from oracles.arrays import Floats, Mask

from ...errors import InputError, note
from ..clocks import NAMED_AS_A_TIME
from ..header import loose, words_of
from ..outcomes import KNOWN_BEFORE
from ..reader import Reader
from ..times import LATER_TIME
from .wide import CLOSED

TIME_NAMES = NAMED_AS_A_TIME, LATER_TIME, re.compile("start|begin|depart|enter")
DURATIONS = ("travel_time", "duration", "seconds", "minutes")
COSTS = ("cost", *DURATIONS, "weight")
TIME_UNIT = re.compile(r"(?i)(?:^|[\s_(\[]+)(?:(ms)|(s|secs?|seconds)|(mins?|minutes)|(h|hours))[)\]]?$")


def cost_columns(reader: Reader, names: tuple[str, ...] = COSTS) -> list[str]:
    """The columns that are named as a cost, perhaps with a unit."""
    return [name for name in reader.header if loose(TIME_UNIT.sub("", name) or name) in map(loose, names)]


def line_costs(reader: Reader, given: str | None, is_total: Mask, purpose: str) -> tuple[Floats, Mask]:
    """By line, the cost and whether the edge is closed. Only a log needs costs."""
    costs = np.full(len(reader), np.nan)
    if name := reader.claim("cost", cost_columns(reader), given):
        if purpose != "plans":
            _check_unit(reader, name)
            costs = reader.numbers(name)
            reader.refuse(name, np.isinf(costs) & ((costs < 0) | is_total), "is not a cost")
    elif purpose == "log":
        costs = _elapsed(reader)
    closed = reader.claim("closed", CLOSED)
    return costs, (costs == np.inf) | (reader.flags(closed) if closed else False)


def without_impossible_times(reader: Reader, costs: Floats, is_total: Mask) -> Floats:
    """A time below 0, or a whole trip in none, marks a cancelled trip or a faulty clock: it was not timed."""
    named = reader.schema.named("cost")
    if named and named[0] not in cost_columns(reader, DURATIONS):
        return costs
    if not (impossible := (costs < 0) | (is_total & (costs == 0))).any():
        return costs
    note(
        f"Left out {impossible.sum():,} times that are negative, or 0 for a whole trip; the first is in "
        f"{reader.place(int(impossible.argmax()))}."
    )
    return np.where(impossible, np.nan, costs)


def _elapsed(reader: Reader) -> Floats:
    """The seconds between two columns such as `start_time` and `end_time`."""
    names = [name for name in reader.free() if any(each.search(name.lower()) for each in TIME_NAMES)]
    names = [name for name in names if not KNOWN_BEFORE.search(words_of(name))]
    names = [name for name in names if reader.infer_kind(name) == "date"]
    ends = [name for name in names if LATER_TIME.search(name)]
    if len(names) != 2 or len(ends) != 1:
        raise reader.lacks("has no cost column, nor one start and one end time; name the cost with --cost")
    _check_unit(reader, "seconds")
    start, end = sorted(names, key=ends.count)
    reader.schema.columns[end] = "end time"
    for name in names:
        reader.dates(name)
    seconds = reader.clocked.pop(end)[1] - reader.clocked[start][1]
    reader.refuse(end, seconds < 0, f"is before its {start!r}; if the clocks went back, give offsets")
    return seconds


def _check_unit(reader: Reader, name: str) -> None:
    parts = reader.known.parts
    other = parts["cost"][0] if "cost" in parts else "seconds" if "end time" in parts else ""
    own, unit = TIME_UNIT.search(name), TIME_UNIT.search(other)
    if own and unit and own.lastindex != unit.lastindex:
        raise InputError(f"{reader.source} has {name!r} where {other!r} was read before; use one unit")
