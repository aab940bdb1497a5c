"""Cells to dates and times, in the spellings that people and spreadsheets use."""

import re

import polars as pl

from ..clocks import Stamps
from ..frames import frame_cells
from .numbers import MISSING_NUMBER, filled_text
from .table import Table

DATE = re.compile(
    r"(?P<weekday>[A-Za-z]{3,9},? )??"
    r"(?P<first>\d{1,4}|[A-Za-z]{3,9})(?P<gap>[-/. ] ?)(?P<second>\d\d?|[A-Za-z]{3,9})(?P<gap2>[-/.,] ?| )"
    r"(?P<third>\d{1,4})"
    r"(?:(?P<joint>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<noon> ?[AaPp][Mm])?)?",
    re.ASCII,
)
ZONE = r"(:[0-9]{2}(?:\.[0-9]+)?(?: ?[AaPp][Mm])?) ?(Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)$"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MAX_SPELLINGS = 8
YEAR_1000 = -970 * 365 * 86_400 * 10**6  # in microseconds since 1970


def looks_like_dates(cells: pl.Series) -> bool:
    """Whether most of a column's first cells are spelled as dates."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    sample = filled_text(cells.drop_nulls().head(50), MISSING_NUMBER).drop_nulls()
    dated = sum(_format(cell, day_first=True) is not None for cell in sample.str.replace(ZONE, "${1}"))
    return dated > 0 and 2 * dated >= len(sample)


def read_dates(table: Table, name: str, day_first: bool | None) -> tuple[Stamps, bool | None]:
    """A column of times, and whether the day came first. `day_first` settles what the cells leave open."""
    text = table.columns[name]
    if text.dtype in (pl.Date, pl.Datetime):
        return frame_cells(text.to_frame("dates"))["dates"], day_first
    # Most columns need no tidying, which would copy them.
    dates, formats = _parse(text, True) if text.dtype == pl.String else (None, [])
    offsets = None
    if dates is None or dates.null_count() > text.null_count():
        text = filled_text(text, MISSING_NUMBER)
        if (offsets := _utc_offsets(text)) is not None:
            text = text.str.replace(ZONE, "${1}")
        dates, formats = _parse(text, True)
    if (
        any(re.search("%d[-/ ]+%m", spelling) for spelling in formats)
        or dates.null_count() > text.null_count()
    ):
        other, _ = _parse(text, False)
        if dates.null_count() != other.null_count():
            day_first = dates.null_count() < other.null_count()
        elif day_first is None:
            problem = "could have the day or the month first; pass --day-first or --month-first"
            table.refuse(name, (dates != other).fill_null(False), problem)
        dates = other if day_first is False else dates
    table.refuse(name, dates.is_null() & text.is_not_null(), "is not a date")
    seconds = dates.to_physical().to_numpy() / 1e6
    return Stamps(seconds, None if offsets is None else offsets.to_numpy() * 60.0), day_first


def _utc_offsets(text: pl.Series) -> pl.Series | None:
    """The minutes by which each time is ahead of UTC, or None if the times have no zone."""
    zones = text.str.extract(ZONE, 2)
    if not zones.count():
        return None
    digits = {zone: re.sub(r"\D", "", zone).ljust(4, "0") for zone in zones.drop_nulls().unique()}
    minutes = {
        zone: (-1 if "-" in zone else 1) * (60 * int(hhmm[:2]) + int(hhmm[2:]))
        for zone, hhmm in digits.items()
    }
    return zones.replace_strict(minutes, return_dtype=pl.Int64)


def clock_hours(cells: pl.Series) -> pl.Series:
    """Hours since midnight for cells such as `08:30` and `8:30 PM`, and null for any other."""
    pattern = r"^([0-2]?[0-9]):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([ap]m)?$"
    hour, minute, second, noon = (
        filled_text(cells, []).str.to_lowercase().str.extract_groups(pattern).struct.unnest()
    )
    hours = hour.cast(pl.Float64)
    hours = hours.zip_with(noon.is_null(), hours % 12 + 12 * (noon == "pm").cast(pl.Float64))
    return hours + minute.cast(pl.Float64) / 60 + second.cast(pl.Float64).fill_null(0) / 3600


def _parse(text: pl.Series, day_first: bool) -> tuple[pl.Series, list[str]]:
    """Dates and the formats that read them. Each format is that of the first cell still unread."""
    dates = pl.Series(dtype=pl.Datetime("us")).extend_constant(None, len(text))
    formats: list[str] = []
    while dates.null_count() > text.null_count() and len(formats) < MAX_SPELLINGS:
        unread = text[(dates.is_null() & text.is_not_null()).arg_max() or 0]
        spelling = _format(unread, day_first)
        if spelling is None or spelling in formats:
            break
        formats.append(spelling)
        read = text.str.to_datetime(spelling, time_unit="us", strict=False)
        # %Y also reads "24", as the year 24.
        if (ancient := read.to_physical() < YEAR_1000).any():
            read = read.set(ancient.fill_null(False), None)
        dates = dates.zip_with(dates.is_not_null(), read) if formats[1:] else read
    return dates, formats


def _format(cell: str, day_first: bool) -> str | None:
    """The strptime format of a cell that is spelled as a date."""
    if not (part := DATE.fullmatch(cell)):
        return None
    first, second, year = part["first"], part["second"], {2: "%y", 4: "%Y"}.get(len(part["third"]))
    if any(word.isalpha() and word[:3].lower() not in MONTHS for word in (first, second)):
        return None
    month, dotted = "%B" if second.isalpha() else "%m", "." in part["gap"]
    if first.isdigit() and len(first) == 4 and len(part["third"]) <= 2:
        fields = ("%Y", month, "%d")
    elif year is None or (first.isdigit() and len(first) > 2):
        return None
    elif first.isalpha():
        fields = ("%B", "%d", year)
    elif second.isalpha() or day_first or dotted:
        fields = ("%d", month, year)
    else:
        fields = ("%m", "%d", year)
    # Short numbers such as 1.2.10 and 3-4-12 are more often versions and codes.
    if year == "%y" and len(cell) < 8 and "/" not in cell:
        return None
    date = re.sub("[A-Za-z]+", "%A", part["weekday"] or "") + f"{part['gap']}".join(fields[:2])
    date += part["gap2"] + fields[2]
    if not part["joint"]:
        return date
    clock = ("%I" if part["noon"] else "%H") + ":%M" + (":%S%.f" if part["seconds"] else "")
    return date + part["joint"] + clock + re.sub(r"\S+", "%p", part["noon"] or "")
