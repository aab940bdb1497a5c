"""The columns of a frame, a dict or a list of dicts, as NumPy arrays and lists. None of it needs polars."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from ..data import Labels
from ..errors import InputError, listing
from ..names import Names, tidy
from .clocks import Stamps

Cells = Any  # an array of numbers, `Stamps`, `Labels`, or a sequence of Python values
SEQUENCES = (list, np.ndarray, range)


def is_frame(source: Any) -> bool:
    """Whether a source is a pandas, polars or Arrow frame."""
    return hasattr(source, "columns") and hasattr(source, "shape")


def frame_cells(frame: Any, with_index: bool = True) -> dict[str, Cells]:
    """A frame's columns. A pandas index is one of them if it has a name or holds dates."""
    if hasattr(frame, "iloc"):
        if with_index and (frame.index.dtype.kind == "M" or set(frame.index.names) - {None, *frame.columns}):
            frame = frame.reset_index(allow_duplicates=True)
        columns = [(name, _from_pandas(column)) for name, column in frame.items()]
    else:
        import polars as pl

        frame = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)
        columns = [(column.name, _from_polars(column)) for column in frame.get_columns()]
    cells = {tidy(str(name)) or f"column {at}": column for at, (name, column) in enumerate(columns, 1)}
    if len(cells) < len(columns):
        names = [tidy(str(name)) for name, _ in columns]
        raise InputError(f"the frame has two columns named {max(names, key=names.count)!r}")
    return cells


def record_cells(records: list[Any]) -> dict[str, Cells]:
    """The columns of a dict a row. A key that a row lacks is missing there."""
    try:
        keys = list(records[0])
        if len(keys) > 1 and max(map(len, records)) == len(keys):
            return dict(zip(map(str, keys), zip(*map(itemgetter(*keys), records), strict=True), strict=True))
    except (KeyError, TypeError, IndexError):
        pass
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError("a list of rows must hold a dict for each, with the columns' names as keys")
    keys = list({key: None for record in records for key in record})
    return {str(key): [record.get(key) for record in records] for key in keys}


def dict_cells(source: Mapping[Any, Any], holds_lists: Callable[[str], bool]) -> tuple[dict[str, Cells], int]:
    """The columns and the length of one row, or of a dict of columns in which a single value serves all rows.

    A list of dicts under any key, such as a request's candidates, gives columns too.
    """
    columns, single = {}, {}
    for key, value in source.items():
        if hasattr(value, "to_frame"):
            [columns[str(key)]] = frame_cells(value.to_frame(), with_index=False).values()
        elif not isinstance(value, SEQUENCES) or getattr(value, "ndim", 1) == 0 or holds_lists(str(key)):
            single[str(key)] = value
        else:
            columns[str(key)] = array_cells(value) if isinstance(value, np.ndarray) else value
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            (single if str(key) in single else columns).pop(str(key))
            columns |= record_cells(value)
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"the columns {listing(columns)} have different lengths: {listing(sorted(lengths))}")
    for key, value in single.items():
        if isinstance(value, SEQUENCES) and holds_lists(key):
            by_row = any(isinstance(cell, SEQUENCES) or cell is None or cell == "" for cell in value)
            if len(value) in lengths or (by_row and len(source) == 1):
                columns[key], lengths = list(value), {len(value)}
    n_rows = max(lengths, default=1)
    return {key: [value] * n_rows for key, value in single.items()} | columns, n_rows


def array_cells(values: np.ndarray) -> Cells:
    """A NumPy column. A duration is its seconds."""
    if values.ndim == 1 and values.dtype.kind == "M":
        return Stamps((values.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
    if values.ndim == 1 and values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values if values.ndim == 1 and values.dtype.kind in "biuf" else values.tolist()


def _from_pandas(column: Any) -> Cells:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return array_cells(column.to_numpy())
    if (zone := getattr(column.dtype, "tz", None)) is not None:
        wall, instants = (
            array_cells(each(None).to_numpy()).wall for each in (column.dt.tz_localize, column.dt.tz_convert)
        )
        return Stamps(wall, wall - instants, getattr(zone, "key", None) or getattr(zone, "zone", None))
    if column.dtype == "category":
        return Labels(column.cat.codes.to_numpy(np.int32), Names(column.cat.categories.tolist()))
    return [None if gap else cell for cell, gap in zip(column.tolist(), column.isna().tolist(), strict=True)]


def _from_polars(column: Any) -> Cells:
    """Only calls that do not wait for polars' threads, which a forked process lacks."""
    kind = column.dtype.base_type().__name__
    if kind in ("Categorical", "Enum"):
        return Labels.of(column.to_list())
    if kind in ("Date", "Datetime", "Duration"):
        cells, zone = array_cells(column.to_numpy()), getattr(column.dtype, "time_zone", None)
        return Stamps.of_instants(cells.wall, zone) if zone else cells
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
        return array_cells(column.to_numpy())
    return column.to_list()
