"""The cells of a table as numbers, names and dates."""

from __future__ import annotations

from typing import Any

import polars as pl

from oracles.arrays import Floats, Ints

from ...data import Labels
from ...data.spellings import renamed
from ...names import Names, label
from ..clocks import Stamps, numbered_dates
from ..groups import labels_of_numbers
from ..header import Settings
from ..reader import Reader
from .dates import clock_hours, looks_like_dates, read_dates
from .kinds import infer_kind
from .numbers import MISSING_NUMBER, NumberReader, as_text, filled_text
from .table import Table


class ColumnReader(Reader):
    """Reads a table whose cells may be text, in the spellings that people and spreadsheets use."""

    def __init__(self, table: Table, settings: Settings = Settings()) -> None:  # noqa: B008
        super().__init__(table.source, table.columns, table.lines, table.unit, settings)
        self.table, self.number_reader = table, NumberReader(table, self.known.decimal_mark)
        if self.fitted is None:
            self.schema.decimal_mark = self.number_reader.shown_mark

    def cell(self, name: str, line: int) -> Any:
        return self.table.columns[name][line]

    def infer_kind(self, name: str) -> str:
        return infer_kind(self.number_reader, name)

    def numbers(self, name: str) -> Floats:
        return self.number_reader.read(name).to_numpy()

    def spellings(self, name: str) -> Labels:
        cells = self.table.written(name)
        if isinstance(cells.dtype, pl.List | pl.Array):
            rows = cells.to_list()
            return Labels.of([tuple(label(str(item)) for item in row) if row else None for row in rows])
        if (whole := _whole_numbers(cells)) is not None:
            return labels_of_numbers(whole)
        if cells.dtype != pl.String:
            cells = as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells)
        distinct = cells.unique(maintain_order=True).drop_nulls()
        codes = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        # A CSV output has an apostrophe before text that would start a formula.
        names = map(label, distinct.str.replace(r"^'([-=+@])", "${1}").to_list())
        return renamed(Labels(codes, Names()), [None if each == "" else each for each in names])

    def stamps(self, name: str, day_first: bool | None) -> tuple[Stamps, bool | None]:
        if not looks_like_dates(self.table.columns[name]):
            values, strays = self.number_reader.attempt(name)
            if strays is None and (dates := numbered_dates("date", values.to_numpy())) is not None:
                return dates, day_first
        return read_dates(self.table, name, day_first)

    def hours(self, name: str) -> Floats:
        cells = self.table.columns[name]
        if not (hours := clock_hours(cells)).count() and self.number_reader.attempt(name)[1] is None:
            return self.numbers(name)
        filled = filled_text(cells, MISSING_NUMBER).is_not_null()
        self.table.refuse(name, hours.is_null() & filled, "is not a time of day")
        return hours.to_numpy()

    def refuse_empty_rows(self) -> None:
        self.table.refuse_empty_rows()


def _whole_numbers(cells: pl.Series) -> Ints | None:
    """A column that holds nothing but plain whole numbers, as most ids do."""
    # Text that sorts before "1" has a sign or a leading zero.
    if not (
        ((cells >= "1") | (cells == "0")).all() if cells.dtype == pl.String else cells.dtype.is_integer()
    ):
        return None
    whole = cells.cast(pl.Int64, strict=False)
    return None if whole.has_nulls() or (whole >= 10**18).any() else whole.to_numpy()
