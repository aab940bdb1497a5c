"""Time stamps onto one local clock, which is the one that rush hours follow."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from oracles.arrays import Floats

from ..errors import InputError

EPOCH = datetime(1970, 1, 1)
QUARTER_HOUR = 900  # clocks change only on one
NAMED_AS_A_TIME = re.compile(
    r"((^|[^a-z])(date|datetime|timestamp|tstamp|time|ts|epoch)"
    r"|(start|end|departure|arrival|pickup|dropoff|event|unix)(time|timestamp))(_?(utc|ms|s))?$|_at$"
)
# Under such a name only Unix time is a date: a smaller number may count seconds since midnight.
NAMED_AS_AN_EVENT = re.compile(
    r"depart(ure|ed)?|arriv(al|ed)|(start|end|enter|exit|finish|creat|request)ed|when|t"
)
Readings = Sequence[Sequence[float]]  # instants, each with the offset that a clock showed then


@dataclass(frozen=True)
class Stamps:
    """A column of times as its source gives them.

    Attributes:
        wall: seconds since 1970 on each stamp's own clock, or NaN.
        offsets: the seconds by which that clock is ahead of UTC, NaN where a stamp does not say.
        zone: the clock's name, if the source has it.
    """

    wall: Floats
    offsets: Floats | None = None
    zone: str | None = None

    @classmethod
    def of(cls, moments: Sequence[date | None]) -> Stamps:
        """From Python's dates and times."""
        full = [
            m if m is None or isinstance(m, datetime) else datetime(m.year, m.month, m.day) for m in moments
        ]
        wall = [m and (m.replace(tzinfo=None) - EPOCH).total_seconds() for m in full]
        if not (zones := {m.tzinfo for m in full if m and m.tzinfo}):
            return cls(np.array(wall, float))
        shifts = [None if m is None else m.utcoffset() for m in full]
        offsets = [None if shift is None else shift.total_seconds() for shift in shifts]
        zone = getattr(zones.pop(), "key", None) if len(zones) == 1 else None
        return cls(np.array(wall, float), np.array(offsets, float), zone)

    @classmethod
    def of_instants(cls, instants: Floats, zone: str = "UTC") -> Stamps:
        """From seconds since 1970 in UTC, and the zone that shows them."""
        offsets = offsets_in(zone, instants)
        return cls(instants + offsets, offsets, None if zone in ("UTC", "Etc/UTC") else zone)

    def __len__(self) -> int:
        return len(self.wall)

    def readings(self) -> list[list[float]] | None:
        """What the stamps show of their clock: each offset's first and last instant. None without offsets."""
        if self.offsets is None:
            return None
        readings = []
        for offset in np.unique(self.offsets[np.isfinite(self.offsets + self.wall)]).tolist():
            wall = self.wall[self.offsets == offset]
            readings += [[float(np.nanmin(wall)) - offset, offset], [float(np.nanmax(wall)) - offset, offset]]
        # Stamps from several zones have no local clock in common.
        return readings if len(readings) <= 2 or _zones(*map(tuple, readings)) else [[0.0, 0.0]]

    def on_clock(self, zone: str | None, readings: Readings | None) -> tuple[Floats, Floats]:
        """The local times and the instants, on a named clock or one known by its readings.

        A local time is NaN where the stamp cannot be put on that clock.
        """
        wall = self.wall
        if self.offsets is None and zone is None and not readings:
            return wall, wall
        offsets = np.full(len(wall), np.nan) if self.offsets is None else self.offsets
        bare = np.isnan(offsets)
        if zone is not None:
            if bare.any():
                offsets = np.where(bare, offsets_in(zone, wall - offsets_in(zone, wall)), offsets)
            instants = wall - offsets
            local = wall if bare.all() else np.where(bare, wall, instants + offsets_in(zone, instants))
            return local, instants
        if not readings:
            return np.where(bare, wall, np.nan), wall
        shown = {offset for _, offset in readings}
        if shown == {0}:
            return wall - offsets, wall - offsets
        instants = wall - np.where(bare, readings[-1][1], offsets)
        if len(shown) == 1 and (bare | (offsets == readings[0][1])).all():
            return wall, instants
        # A stamp is local if some zone that fits the readings shows it. Any other needs them all to agree.
        is_local, low, high = bare, np.full(len(wall), np.inf), np.full(len(wall), -np.inf)
        for name in _zones(*map(tuple, readings)):
            own = offsets_in(name, instants)
            is_local, low, high = is_local | (own == offsets), np.minimum(low, own), np.maximum(high, own)
        return np.where(is_local, wall, np.where(low == high, instants + low, np.nan)), instants

    def near(self, offset: float | None) -> tuple[Floats, Floats]:
        """`on_clock` for model format 1, which knew one offset: a clock within an hour of it is local."""
        if self.offsets is None or offset is None:
            return self.wall, self.wall
        shifts = np.nan_to_num(offset - self.offsets)
        local = self.wall + np.where(np.abs(shifts) > 3_600, shifts, 0)
        return local, local


def numbered_dates(name: str, values: Floats) -> Stamps | None:
    """Spreadsheet serials, 20240131 or Unix times as dates, if the column's name and range say so."""
    is_time, is_event = NAMED_AS_A_TIME.search(name.lower()), NAMED_AS_AN_EVENT.fullmatch(name.lower())
    if not (is_time or is_event) or not len(known := values[~np.isnan(values)]):
        return None
    low, high = known.min(), known.max()
    for per_second in (1, 1e3, 1e6, 1e9):
        if low >= 6e8 * per_second and high <= 4e9 * per_second:
            return Stamps(values / per_second, np.zeros(len(values)))
    if not is_time:
        return None
    recent = low >= 36_526 and high <= 60_000
    if low >= 20_000 and high <= 80_000 and ("date" in name.lower() or (recent and (known % 1 > 0).any())):
        return Stamps(((values - 25_569) * 86_400).round())  # a spreadsheet's day 25,569 is 1 January 1970
    if low >= 19_000_101 and high <= 21_001_231:
        days, places = np.unique(values, return_inverse=True)
        try:
            dates = [date.fromisoformat(f"{day:.0f}") if day > 0 else None for day in days]
        except ValueError:
            return None
        return Stamps(Stamps.of(dates).wall[places])
    return None


def checked_zone(name: str) -> str:
    """A time zone's name, which must be one that the IANA database has."""
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError, TypeError):
        raise InputError(
            f"there is no time zone {name!r}; give one such as America/New_York or UTC"
        ) from None


def offsets_in(zone: str, instants: Floats) -> Floats:
    """The seconds by which a zone's clock is ahead of UTC at some instants."""
    clock, known = ZoneInfo(zone), ~np.isnan(instants)
    if not known.any():
        return np.zeros(len(instants))
    quarters = np.clip(np.where(known, instants, instants[known.argmax()]), -6e10, 2e11) // QUARTER_HOUR
    if np.ptp(quarters) < len(quarters):
        distinct = np.arange(quarters.min(), quarters.max() + 1)
        places = (quarters - distinct[0]).astype(int)
    else:
        distinct, places = np.unique(quarters, return_inverse=True)
    start = EPOCH.replace(tzinfo=UTC)
    moments = ((start + timedelta(seconds=quarter * QUARTER_HOUR)).astimezone(clock) for quarter in distinct)
    return np.array([(moment.utcoffset() or timedelta()).total_seconds() for moment in moments])[places]


@lru_cache(maxsize=16)
def _zones(*readings: tuple[float, ...]) -> list[str]:
    instants, offsets = np.array(readings).T
    return [name for name in available_timezones() if (offsets_in(name, instants) == offsets).all()]
