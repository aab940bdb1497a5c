"""Cells to numbers, with a decimal point or a decimal comma."""

from __future__ import annotations

from functools import cached_property, lru_cache

import polars as pl

from ..kinds import MISSING
from .table import Table

MISSING_NUMBER = [*MISSING, "NaT", "none", "-", "--", "?"]
BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}
THOUSANDS = {".": ",", ",": "."}
ACCOUNTANTS_MINUS = r"^\((\d.*)\)$|^(\d.*)-$"
DURATION = r"^(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"
SAMPLE_CELLS = 5_000


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text, without the spaces around it. A list becomes `a;b`."""
    if isinstance(cells.dtype, pl.List | pl.Array) and not cells.dtype.inner.is_nested():
        cells = cells.cast(pl.List(pl.String)).list.join(";")
    elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        cells = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return cells.cast(pl.String).str.strip_chars()


def filled_text(cells: pl.Series, missing: list[str]) -> pl.Series:
    """`as_text`, with null for each spelling of a missing value."""
    text = as_text(cells)
    gaps = text.is_in([spell(word) for word in missing for spell in (str, str.lower, str.upper, str.title)])
    return text.set(gaps.fill_null(False), None) if gaps.any() else text


class NumberReader:
    """Reads the number columns of one table, which share a decimal mark."""

    def __init__(self, table: Table, usual_mark: str | None = None) -> None:
        """`usual_mark` decides `1,234` when nothing in the table does."""
        self.table, self.usual_mark = table, usual_mark
        self.attempt = lru_cache(maxsize=1)(self._attempt)  # a column is judged, then read

    def read(self, name: str) -> pl.Series:
        """A column of floats, null where a cell is missing. Any other word is an error."""
        values, strays = self.attempt(name)
        if strays is not None:
            self.table.refuse(name, strays, "is not a number")
        return values

    def _attempt(self, name: str) -> tuple[pl.Series, pl.Series | None]:
        """The floats of a column, and a mask of the cells that are not numbers, if there are any."""
        cells = self.table.columns[name]
        if cells.dtype == pl.Duration:
            return cells.dt.total_microseconds() / 1e6, None
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            return _without_nan(cells.cast(pl.Float64)), None
        if (values := self._plain(cells)) is not None:
            return values, None
        text = filled_text(cells, MISSING_NUMBER)
        if (values := self._plain(text)) is not None:
            return values, None
        distinct = text.drop_nulls().unique()
        if len(distinct) < 20 and all(cell.lower() in BOOLEANS for cell in distinct):
            return text.str.to_lowercase().replace_strict(BOOLEANS, return_dtype=pl.Float64), None
        if distinct.str.contains(DURATION).all():
            return _seconds(text), None
        values = _without_nan(self._with_best_mark(name, text))
        strays = values.is_null() & text.is_not_null()
        return values, strays if strays.any() else None

    @cached_property
    def shown_mark(self) -> str | None:
        """The decimal mark that some of the first cells need, if none needs the other."""
        if self.table.as_text:
            return "."
        text = [cells for cells in self.table.columns.values() if cells.dtype == pl.String]
        n_rows = max(5, SAMPLE_CELLS // max(1, len(text)))
        sample = pl.concat([pl.Series(dtype=pl.String), *(cells.head(n_rows) for cells in text)])
        point, comma = (parse(sample.str.strip_chars(), mark).is_not_null() for mark in ".,")
        exponent = sample.str.contains("[eE]")
        shown = [
            mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if (only & ~exponent).any()
        ]
        return shown[0] if len(shown) == 1 else None

    def _plain(self, text: pl.Series) -> pl.Series | None:
        """The floats of a column that needs no more than a cast, as most do."""
        if text.dtype != pl.String:
            return None
        if self.table.separator != "," and self.shown_mark != ".":
            if text.str.contains(".", literal=True).any():
                return None
            if self.shown_mark == ",":
                text = text.str.replace(",", ".", literal=True)
        values = plain_numbers(text)
        return None if values is None else _without_nan(values)

    def _with_best_mark(self, name: str, text: pl.Series) -> pl.Series:
        readings = {mark: parse(text, mark) for mark in ".,"}
        point, comma = readings.values()
        if point.null_count() != comma.null_count():
            return min(point, comma, key=pl.Series.null_count)
        differs = (point != comma).fill_null(False)
        mark = self.shown_mark or self.usual_mark
        if mark is None and (self.table.separator == ";" or text.filter(differs).str.contains(",").any()):
            problem = (
                "could have a decimal mark or a thousands mark; write it with one more decimal, or no mark"
            )
            self.table.refuse(name, differs, problem)
        return readings[mark or "."]


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The floats of a text column in which every cell is a number as Python writes it, or empty."""
    for part in (cells.head(20), cells):
        if (values := part.cast(pl.Float64, strict=False)).null_count() > part.null_count():
            return None
    return values


def parse(text: pl.Series, mark: str) -> pl.Series:
    """Floats from text with the given decimal mark, null where a cell is not such a number."""
    cell = pl.col("cell")
    grouping = rf"[{THOUSANDS[mark]}\s'’]"  # noqa: RUF001
    grouped = cell.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?$")
    return (
        text.to_frame("cell")
        .select(
            cell.str.normalize("NFKC")
            .str.replace("\N{MINUS SIGN}", "-")
            .str.replace(r"\s*[$€£¥%]\s*", "")
            .str.replace(ACCOUNTANTS_MINUS, "-${1}${2}"),
            divisor=pl.when(cell.str.ends_with("%")).then(100).otherwise(1),
        )
        .with_columns(pl.when(grouped).then(cell.str.replace_all(grouping, "")).otherwise(cell))
        .select(
            cell.str.replace_many([mark, THOUSANDS[mark]], [".", "?"]).cast(pl.Float64, strict=False)
            / pl.col("divisor")
        )
        .to_series()
    )


def _seconds(text: pl.Series) -> pl.Series:
    """Durations as spreadsheets and pandas write them: `0:05:30`, or `0 days 00:05:30`."""
    days, hours, minutes, seconds = text.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64)
    return ((days.fill_null(0) * 24 + hours) * 60 + minutes) * 60 + seconds


def _without_nan(values: pl.Series) -> pl.Series:
    total = values.sum()
    return values if total == total else values.fill_nan(None)
