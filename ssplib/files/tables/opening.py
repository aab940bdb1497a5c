"""Open any table: a file by its extension, or a data frame."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl

from ...data import Labels
from ...errors import InputError
from ...storage.atomic import FilePath
from ..clocks import Stamps
from ..contents import check_unpacked, extension, is_path, read_bytes
from ..frames import Cells, frame_cells, is_frame
from .delimited import read_delimited
from .table import Table, check_size

LEAST_BYTES_A_CELL = 2  # as in CSV
TOTALS_WORDS = ("total", "totals", "grand total", "sum")


def read_table(source: Any, expected: Iterable[str] = ()) -> Table:
    """The cells of a CSV, TSV, Parquet or xlsx file, or of a frame or a dict of its columns.

    `expected` names the columns that may be alone in the table.
    """
    if isinstance(source, pl.DataFrame):
        return _from_frame("the frame", source)
    if isinstance(source, dict) or is_frame(source):
        cells = source if isinstance(source, dict) else frame_cells(source)
        return _from_frame("the frame", pl.DataFrame({name: _series(each) for name, each in cells.items()}))
    if not is_path(source):
        raise InputError(f"expected a file's path, or a pandas or polars frame; got {type(source).__name__}")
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
    return Table.from_cells(source, frame.columns, frame, np.arange(frame.height), "row", keep_blank=True)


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


def _series(cells: Cells) -> pl.Series:
    """Values of mixed types become text, as in a file."""
    if isinstance(cells, np.ndarray):
        return pl.Series(cells)
    if isinstance(cells, Stamps):
        return pl.Series(cells.wall * 1e6, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))
    values = cells.tolist() if isinstance(cells, Labels) else cells
    types = set(map(type, values))
    if any(issubclass(kind, list | set | np.ndarray) for kind in types):
        rows = [
            [*map(str, v)] if isinstance(v, list | set | np.ndarray) else None if v is None else [str(v)]
            for v in values
        ]
        return pl.Series(rows, dtype=pl.List(pl.String))
    text = pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
    is_shape = any(issubclass(kind, bytes | dict) or hasattr(kind, "geom_type") for kind in types)
    return text.cast(pl.Binary) if is_shape else text


def _refuse_totals_row(table: Table) -> None:
    """A last row that sums the others would pass for data."""
    name, cells = next((name, cells) for name, cells in table.columns.items() if cells[-1] is not None)
    if str(cells[-1]).strip(" :").lower() in TOTALS_WORDS and len(cells) > 1 and cells[-1] not in cells[:-1]:
        raise table.error(-1, name, "starts a row of totals, which is not data; delete that row")
