"""Open any source of columns. Values that are typed already are read without polars, in microseconds."""

from __future__ import annotations

import os
import re
import struct
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..data import Labels
from ..data.spellings import renamed
from ..errors import InputError
from ..limits import MAX_COLUMNS, MAX_ROWS, check_limit
from ..names import label
from .clocks import EPOCH, Stamps, numbered_dates
from .contents import is_path
from .frames import Cells, dict_cells, frame_cells, is_frame, record_cells
from .groups import labels_of_numbers
from .header import Settings, loose
from .kinds import kind_of_numbers
from .reader import Reader

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)?)?", re.ASCII)
FEW_ROWS = 10_000  # past this, polars reads text faster than Python does
FORKED: list[bool] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: FORKED.append("polars" in sys.modules))


def open_reader(source: Any, settings: Settings, lists: Sequence[str] = ()) -> Reader:
    """The reader of a file, a frame, a dict or a list of dicts. `lists` names the columns that hold lists."""
    if isinstance(source, Mapping):
        return RecordReader(*dict_cells(source, lambda key: loose(key) in map(loose, lists)), settings)
    if isinstance(source, list):
        return RecordReader(record_cells(source), len(source), settings)
    if is_frame(source) and not (hasattr(source, "lazy") and len(source) > FEW_ROWS and not any(FORKED)):
        return RecordReader(frame_cells(source), len(source), settings)
    if not (is_path(source) or is_frame(source)):
        raise InputError(
            f"expected a file's path, a frame, a dict or a list of dicts; got {type(source).__name__}"
        )
    names = settings.fitted.kinds if settings.fitted and settings.fitted.by_name else ()
    return _parser(source, settings, [*lists, *names])


class RecordReader(Reader):
    """Columns in memory. One that holds text in place of its kind is parsed as a file's would be."""

    def __init__(
        self, cells: dict[str, Cells], n_rows: int, settings: Settings, source: str = "the frame"
    ) -> None:
        check_limit(f"rows in {source}", n_rows, MAX_ROWS)
        check_limit(f"columns in {source}", len(cells), MAX_COLUMNS)
        if not n_rows and settings.fitted is None:
            raise InputError(f"{source} has no rows of data")
        self.cells = cells
        super().__init__(source, cells, np.arange(n_rows), "row", settings)

    def cell(self, name: str, line: int) -> Any:
        cells = self.cells[name]
        if isinstance(cells, Stamps):
            return None if np.isnan(wall := cells.wall[line]) else EPOCH + timedelta(seconds=wall)
        return cells[line : line + 1].tolist()[0] if isinstance(cells, Labels) else cells[line]

    def infer_kind(self, name: str) -> str:
        cells = self.cells[name]
        if isinstance(cells, Labels | Stamps):
            return "category" if isinstance(cells, Labels) else "date"
        if (values := _floats(cells)) is not None:
            return kind_of_numbers(name, values)
        return "date" if _holds(cells, date) else self._parsed.infer_kind(name)

    def numbers(self, name: str) -> Floats:
        values = _floats(self.cells[name])
        return self._parsed.numbers(name) if values is None else values

    def matrix(self, names: Sequence[str]) -> Floats:
        columns = [self.cells[name] for name in names]
        if len(self) <= FEW_ROWS and set(map(type, columns)) <= {tuple, list}:
            with suppress(struct.error):  # unlike NumPy, it takes numbers alone
                packed = struct.pack(f"{len(names) * len(self)}d", *chain.from_iterable(columns))
                return np.frombuffer(packed).reshape(len(names), len(self)).T.copy()
        return super().matrix(names)

    def spellings(self, name: str) -> Labels:
        cells = self.cells[name]
        if isinstance(cells, Stamps):
            return self._parsed.spellings(name)
        if isinstance(cells, np.ndarray):
            is_whole, cells = cells.dtype.kind in "iu", labels_of_numbers(cells)
            if is_whole:
                return cells
        elif not isinstance(cells, Labels):
            cells = Labels.of(cells if set(map(type, cells)) <= {str, int} else [*map(_label, cells)])
        names = tuple(each if type(each) is int else _label(each) for each in cells.names)
        is_tidy = names == cells.names.known and float not in map(type, cells.names)
        return cells if is_tidy else renamed(cells, names)

    def stamps(self, name: str, day_first: bool | None) -> tuple[Stamps, bool | None]:
        cells = self.cells[name]
        if isinstance(cells, Stamps):
            return cells, day_first
        if (values := _floats(cells)) is not None:
            if dates := Stamps(values) if np.isnan(values).all() else numbered_dates("date", values):
                return dates, day_first
        elif not isinstance(cells, Labels) and (len(cells) <= FEW_ROWS or any(FORKED) or _holds(cells, date)):
            with suppress(ValueError):
                iso = [
                    datetime.fromisoformat(c) if type(c) is str and ISO_DATE.fullmatch(c) else c
                    for c in cells
                ]
                if _holds(iso, date):
                    return Stamps.of([each if each == each else None for each in iso]), day_first
        return self._parsed.stamps(name, day_first) if len(self) else (Stamps(np.empty(0)), day_first)

    def hours(self, name: str) -> Floats:
        values = _floats(self.cells[name])
        return self._parsed.hours(name) if values is None else values

    @cached_property
    def _parsed(self) -> Reader:
        return _parser(self.cells, self.settings)


def _parser(source: Any, settings: Settings, expected: Iterable[str] = ()) -> Reader:
    if any(FORKED):
        raise InputError(
            "reading a file or parsing text needs polars, which hangs in a forked process; pass numbers and "
            "dates as such, or use the start method 'spawn' or 'forkserver' in place of 'fork'"
        )
    from .tables.columns import ColumnReader
    from .tables.opening import read_table

    return ColumnReader(read_table(source, expected), settings)


def _holds(cells: Cells, *types: Any) -> bool:
    return all(issubclass(kind, (*types, type(None))) for kind in set(map(type, cells)))


def _floats(cells: Cells) -> Floats | None:
    """A column that holds only numbers, or only durations."""
    if isinstance(cells, Labels | Stamps):
        return None
    if not isinstance(cells, np.ndarray) and _holds(cells, timedelta, np.timedelta64):
        return np.array(cells, "m8[us]") / np.timedelta64(1, "s")
    with suppress(OverflowError, TypeError):
        if isinstance(cells, np.ndarray) or _holds(cells, Real, Decimal, np.bool_):
            return np.asarray(cells, float)
    return None


@lru_cache(maxsize=2**16)
def _text_label(text: str) -> int | str | None:
    return None if (name := label(text)) == "" else name


def _label(cell: Any) -> Any:
    if type(cell) is str:
        return _text_label(cell)
    if isinstance(cell, list | tuple | set | np.ndarray):
        return tuple(map(_label, cell))
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    return None if cell is None or (isinstance(cell, Real) and cell != cell) else label(str(cell))
