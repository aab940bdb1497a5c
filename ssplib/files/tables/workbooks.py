"""The first sheet of an xlsx workbook, read as text."""

import zipfile
import zlib
from dataclasses import replace
from io import BytesIO

import fastexcel
import numpy as np
import polars as pl

from ...errors import InputError, LimitError
from ...storage.atomic import FilePath
from ..contents import check_unpacked, read_bytes
from .table import HEADER_SEARCH_ROWS, Table, blank_rows, check_size, find_header

MAX_EMPTY_CELLS = 20_000_000
CELL_PLACE = r"""\sr=["'][A-Za-z]+\d+"""
A_YEAR = 366 * 86_400
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def read_workbook(path: FilePath) -> Table:
    """Read the first visible sheet that holds a table."""
    data = read_bytes(path)
    try:
        _check_limits(data, path)
        book = fastexcel.read_excel(data)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        )
        filled = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.width]
        # A cover sheet has one column or one row.
        for sheet in [sheet for sheet in filled if sheet.width > 1 and sheet.height > 1] or filled:
            numbers, spans = (
                book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
                for kind in ("float", "duration")
            )
            cells = pl.DataFrame(map(_cells, sheet.to_polars(), numbers, spans))
            return _table(f"{path}, sheet {sheet.name!r}", cells)
    except InputError:
        raise
    except (*DAMAGE, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{path} is not a readable xlsx workbook: {str(error).partition(chr(10))[0]}"
        ) from None
    raise InputError(f"{path} is empty")


def _table(source: str, cells: pl.DataFrame) -> Table:
    filled = np.delete(np.arange(cells.height), blank_rows(cells))[:HEADER_SEARCH_ROWS]
    header = int(filled[find_header(cells[filled].rows(), source)])
    lines = np.arange(header + 2, cells.height + 1)
    table = Table.from_cells(source, cells.row(header), cells[header + 1 :], lines, "row")
    return replace(table, empty_rows=lambda: np.setdiff1d(lines, table.lines))


def _cells(text: pl.Series, numbers: pl.Series, spans: pl.Series) -> pl.Series:
    # As text, a number is rounded to nine places, which would turn a tiny propensity into 0.
    is_rounded = (numbers != text.cast(pl.Float64, strict=False)).fill_null(False)
    cells = numbers.cast(pl.String).zip_with(is_rounded, text)
    # A duration or a time of day comes as a date just after the sheet's day 0.
    seconds = spans.dt.total_milliseconds().drop_nulls() / 1000
    if not len(seconds) or not seconds.is_between(0, A_YEAR).all():
        return cells
    clocks = [f"{s // 3600:.0f}:{s % 3600 // 60:02.0f}:{s % 60:06.3f}" for s in seconds]
    return cells.scatter(spans.is_not_null().arg_true(), clocks)


def _check_limits(data: bytes, path: FilePath) -> None:
    """A sheet is held as one block, so a single far cell would claim gigabytes."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_unpacked(path, len(data), sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as part:
                xml = part.read(member.file_size)
            if b"sheetData" not in xml:
                continue
            [places] = pl.Series([xml.decode("ascii", "ignore")]).str.extract_all(CELL_PLACE)
            letters = places.str.extract(r"""["']([A-Za-z]+)""").str.to_uppercase().unique()
            n_rows = int(
                places.str.extract(r"(\d+)").cast(pl.Float64).clip(0, 1e18).to_numpy().max(initial=0)
            )
            n_columns = max(map(_column_number, letters), default=0)
            check_size(path, n_rows, n_columns)
            if n_rows * n_columns - len(places) > MAX_EMPTY_CELLS:
                raise LimitError(
                    f"{path} spans {n_rows:,} rows and {n_columns:,} columns, with more than the limit of "
                    f"{MAX_EMPTY_CELLS:,} empty cells; delete the cells far from the table, or save it as CSV"
                )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1][:8]))
