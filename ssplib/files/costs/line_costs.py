"""What each line of a long table cost: a column of costs, or else the time from its start to its end."""

from __future__ import annotations

import re

import numpy as np

from oracles.arrays import Floats, Mask

from ...errors import InputError
from ..clocks import NAMED_AS_A_TIME
from ..header import loose, words_of
from ..outcomes import KNOWN_BEFORE
from ..reader import Reader
from ..times import LATER_TIME
from .line_edges import TRIPS

TIME_NAMES = NAMED_AS_A_TIME, LATER_TIME, re.compile("start|begin|depart|enter")
CLOSED = ("closed", "closed_edges", "closed_roads", "closures", "is_closed")
COSTS = ("cost", "travel_time", "duration", "seconds", "minutes")
TIME_UNIT = re.compile(r"(?i)(?:^|[\s_(\[]+)(?:(ms)|(s|secs?|seconds)|(mins?|minutes)|(h|hours))[)\]]?$")


def cost_columns(reader: Reader) -> list[str]:
    """The columns that are named as a cost, perhaps with a unit."""
    return [name for name in reader.header if loose(TIME_UNIT.sub("", name) or name) in map(loose, COSTS)]


def line_costs(reader: Reader, given: str | None, is_total: Mask, purpose: str) -> tuple[Floats, Mask]:
    """By line, the cost and whether the edge is closed. Only a log needs costs."""
    costs = np.full(len(reader), np.nan)
    name = reader.claim("cost", cost_columns(reader), given)
    is_of_trips = is_total.any() or reader.holding("trip", TRIPS)
    if not name and purpose == "log" and not is_of_trips and not _start_and_end(reader):
        name = reader.claim("cost", ["weight"])  # as in a graph; on a trip it is the load's
    if name:
        if purpose != "plans":
            _check_unit(reader, name)
            costs = reader.numbers(name)
            reader.refuse(name, np.isinf(costs) & ((costs < 0) | is_total), "is not a cost")
    elif purpose == "log":
        costs = _elapsed(reader)
    closed = reader.claim("closed", CLOSED)
    return costs, (costs == np.inf) | (reader.flags(closed) if closed else False)


def _start_and_end(reader: Reader) -> list[str]:
    """Two columns such as `start_time` and `end_time`, if the table has just those."""
    names = [name for name in reader.free() if any(each.search(name.lower()) for each in TIME_NAMES)]
    names = [name for name in names if not KNOWN_BEFORE.search(words_of(name))]
    names = [name for name in names if reader.infer_kind(name) == "date"]
    ends = [name for name in names if LATER_TIME.search(name)]
    return sorted(names, key=ends.count) if len(names) == 2 and len(ends) == 1 else []


def _elapsed(reader: Reader) -> Floats:
    if not (names := _start_and_end(reader)):
        raise reader.lacks("has no cost column, nor one start and one end time; name the cost with --cost")
    _check_unit(reader, "seconds")
    start, end = names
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
