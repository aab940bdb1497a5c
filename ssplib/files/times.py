"""When each line of a table happened. A time may be spread over columns, such as a date and an hour."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from oracles.arrays import Array, Floats

from ..data import Labels
from .clocks import NAMED_AS_A_TIME
from .groups import cells_of
from .header import loose
from .reader import Reader

TIMES = ("time", "timestamp", "datetime", "date", "day", "hour", "minute", "period", "t")
FEED_TIMES = ("measurement_tstamp",)  # NPMRDS
SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60}
LATER_TIME = re.compile(r"(?i)(^|[^a-z])(end|arriv|exit|finish|done|drop|complet|click)")


def time_columns(reader: Reader, given: str | None) -> list[str]:
    """The columns that are named as a time. If none is a date, also the date that best tells a start."""
    if given is not None:
        return [reader.column(given, "time column")]
    names = reader.named(reader.known.times) or reader.named(TIMES + FEED_TIMES)
    names = sorted(names, key=reader.names.number)
    dates = [name for name in reader.clocked if not LATER_TIME.search(name)]
    dates = [name for name in dates if name not in reader.schema.attributes]
    if dates and reader.clocked.keys().isdisjoint(names):
        names.append(min(dates, key=lambda name: not NAMED_AS_A_TIME.search(name.lower())))
    return names


def read_times(reader: Reader, names: Sequence[str]) -> tuple[list[Array], Floats | None]:
    """By line, keys that are equal at one time, and the instant or another number that orders the times."""
    reader.schema.times = [reader.known_as.get(name, name) for name in names]
    keys, parts, kinds = [], {}, reader.schema.columns
    for name in names:
        if name not in reader.clocked:
            values = reader.levels(name) if kinds[name] == "ignored" else reader.values(name)
        values = reader.clocked[name][1] if name in reader.clocked else values
        keys.append(cells_of(values))
        if not isinstance(values, Labels):
            parts[name] = values
    dates = [name for name in parts if name in reader.clocked]
    for name in dates:
        if len(parts) == 1 or np.nansum(reader.clocked[name][0][:100_000] % 86_400):
            return keys, parts[name]
    if not dates and (len(parts) < len(keys) or not parts):
        return keys, None
    times = parts[dates[0]] if dates else 0
    for name in parts.keys() - dates:
        unit = 3_600 if kinds[name] == "time of day" else SECONDS.get(loose(name), 1)
        times = times if dates and unit == 86_400 else times + unit * parts[name]
    return keys, np.asarray(times)


def row_times(reader: Reader, given: str | None = None) -> Floats | None:
    """By line, the instant, if the context has a date. A bare hour comes round again, so it is no order."""
    if not (reader.clocked or given):
        return None
    names = time_columns(reader, given)
    names = [name for name in names if reader.schema.columns.get(name) in ("date", "time of day", "number")]
    return without_gaps(read_times(reader, names)[1]) if given or reader.clocked.keys() & names else None


def without_gaps(times: Floats | None) -> Floats | None:
    """A row without a time takes that of the row before."""
    if times is None or (filled := ~np.isnan(times)).all():
        return times
    before = np.maximum.accumulate(np.where(filled, np.arange(len(times)), filled.argmax()))
    return times[before] if filled.any() else None
