"""Open any table: a file by its extension, or a data frame."""

import os
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl

from ...errors import InputError
from ...storage.atomic import FilePath
from ..contents import check_unpacked, extension, read_bytes
from .delimited import read_delimited
from .table import Table, check_size

BINARY_EXTENSIONS = (".parquet", ".pq", ".xlsx", ".xlsm")
LEAST_BYTES_A_CELL = 2  # as in CSV
TOTALS_WORDS = ("total", "totals", "grand total", "sum")


def is_path(source: Any) -> bool:
    """Whether a source is a file's name rather than a frame."""
    return isinstance(source, str | os.PathLike)


def read_table(source: Any, expected: Iterable[str] = ()) -> Table:
    """The cells of a CSV, TSV, Parquet or xlsx file, or of a pandas or polars frame.

    `expected` names the columns that may be alone in the table.
    """
    if not is_path(source):
        return _from_frame("the frame", source if isinstance(source, pl.DataFrame) else _from_pandas(source))
    if extension(source) in (".parquet", ".pq"):
        return _from_frame(str(source), _read_parquet(source))
    if extension(source) in (".xlsx", ".xlsm"):
        from .workbooks import read_workbook

        table = read_workbook(source)
    elif extension(source) in (".xls", ".ods", ".numbers", ".zip", ".json", ".ssp"):
        raise InputError(f"{source} is not in a table format that can be read: CSV, TSV, Parquet or xlsx")
    else:
        table = read_delimited(source, expected)
    _refuse_totals_row(table)
    return table


def _from_frame(source: str, frame: pl.DataFrame) -> Table:
    check_size(source, *frame.shape)
    return Table.from_cells(source, frame.columns, frame, np.arange(frame.height), "frame row")


def _read_parquet(path: FilePath) -> pl.DataFrame:
    data = read_bytes(path)
    try:
        scan = pl.scan_parquet(BytesIO(data))
        n_rows, n_columns = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        check_size(path, n_rows, n_columns)
        check_unpacked(path, len(data), LEAST_BYTES_A_CELL * n_rows * n_columns)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{path} is not a readable Parquet file: {str(error).partition(chr(10))[0]}"
        ) from None
    # Repeated text is still shared here, and would be copied for each cell later.
    text = [column for column in frame if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    lengths = ((column.str if column.dtype == pl.String else column.cat).len_bytes() for column in text)
    check_unpacked(path, len(data), sum(int(length.cast(pl.Int64).sum()) for length in lengths))
    return frame


def _from_pandas(frame: Any) -> pl.DataFrame:
    """`polars.from_pandas` needs pyarrow, and fails on a column of mixed types."""
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"expected a file's path, or a pandas or polars frame; got {type(frame).__name__}")
    if frame.index.dtype.kind == "M" or set(frame.index.names) - {None, *frame.columns}:
        frame = frame.reset_index()
    columns = []
    for name, column in frame.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns.append(pl.Series(str(name), column.to_numpy()))
            continue
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
            columns.append(pl.Series(str(name), column.to_numpy(f"{column.dtype.kind}8[us]")))
            continue
        cells = [None if gap else _cell_text(cell) for cell, gap in zip(column, column.isna(), strict=True)]
        columns.append(
            pl.Series(str(name), cells, pl.Categorical if column.dtype == "category" else pl.String)
        )
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"the frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}")
    return pl.DataFrame(columns)


def _cell_text(cell: Any) -> str:
    return ";".join(map(str, cell)) if isinstance(cell, list | set | np.ndarray) else str(cell)


def _refuse_totals_row(table: Table) -> None:
    """A last row that sums the others would pass for data."""
    name, cells = next((name, cells) for name, cells in table.columns.items() if cells[-1] is not None)
    if str(cells[-1]).strip(" :").lower() in TOTALS_WORDS and len(cells) > 1 and cells[-1] not in cells[:-1]:
        raise table.error(-1, name, "starts a row of totals, which is not data; delete that row")
