"""CSV and its relatives, read as text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ...errors import InputError
from ...names import loosely
from ...storage.atomic import FilePath
from ..contents import count_lines, decode, read_bytes
from .table import HEADER_SEARCH_ROWS, Table, blank_rows, check_size, find_header

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
SAMPLE_BYTES = 2**20
Record = tuple[int, list[str]]  # the line on which a row ends, and its fields


def read_delimited(path: FilePath, expected: Iterable[str] = ()) -> Table:
    """Find the separator and the header, and read the cells beneath it.

    An early line that is just one of the `expected` names heads a table of one column, and is no title.
    """
    data = read_bytes(path)
    n_lines = count_lines(data, path)
    lines = [line.decode("utf-8-sig", "replace") for line in data[:1000].splitlines() if line.strip()]
    names = {*map(loosely, expected)}
    alone = next((at for at, line in enumerate(lines[:5]) if loosely(line) in names), None)
    separator = _separator(data) if alone is None else NO_SEPARATOR
    top = list(islice(_records(data, separator, path), HEADER_SEARCH_ROWS))
    header_row = (
        find_header([fields for _, fields in top], path) if alone is None else min(alone, len(top) - 1)
    )
    header_line, header = top[header_row]
    check_size(path, n_lines - header_line, len(header))
    if len(header) == 1:
        # CSV writers quote a lone empty cell, to tell it from a blank line.
        data = re.sub(rb'(?m)^""(?=\r?$)', b"NA", data)

    def empty_rows() -> Iterator[int]:
        if len(table) < table.lines[-1] - header_line:
            for line, fields in _all_records(data, separator, path):
                if line > header_line and _is_blank(fields) and (len(fields) > 1 or len(header) == 1):
                    yield line

    def regular_table(decimals: set[int]) -> Table | None:
        schema = {str(at): pl.Float64 if at in decimals else pl.String for at in range(len(header))}
        if (cells := _regular_cells(data, separator, header_line, schema, n_lines)) is None:
            return None
        lines = np.arange(header_line + 1, header_line + 1 + cells.height, dtype=np.int32)
        return Table.from_cells(str(path), header, cells, lines, separator=separator)

    @cache
    def text_table() -> Table:
        records = (record for record in _records(data, separator, path) if record[0] > header_line)
        return regular_table(set()) or table_of_records(path, header, records, separator)

    decimals = _decimal_columns([fields for _, fields in top[header_row + 1 :]], separator)
    quick = regular_table(decimals) if decimals else None
    table = replace(quick, as_text=text_table) if quick else text_table()
    return replace(table, empty_rows=empty_rows)


def table_of_records(
    path: FilePath, header: list[str], records: Iterable[Record], separator: str = ""
) -> Table:
    """A table from rows of fields, each of which must be as long as the header."""
    named = max(place for place, name in enumerate(header, 1) if name.strip())
    lines, rows = [], []
    for line, fields in records:
        if len(fields) < named or "".join(fields[len(header) :]).strip():
            raise InputError(
                f"{path}, line {line}: {len(fields)} fields, where the table has {named} columns"
            )
        lines.append(line)
        rows.append([field or None for field in fields[: len(header)]] + [None] * (len(header) - len(fields)))
    cells = pl.DataFrame(rows, schema={str(place): pl.String for place in range(len(header))}, orient="row")
    return Table.from_cells(str(path), header, cells, np.array(lines), separator=separator)


def _separator(data: bytes) -> str:
    """The separator that splits the most of the first lines into equally many fields."""
    # Quoted text may hold any character, and every second piece is inside quotes.
    unquoted = b"".join(data[:SAMPLE_BYTES].split(b'"')[::2])
    lines = list(islice(filter(bytes.strip, BytesIO(unquoted.replace(b"\r", b"\n"))), HEADER_SEARCH_ROWS))

    def regular_lines(separator: str) -> int:
        # A mark that separates decimals or lists is missing from the header, so it scores a line less.
        counts = Counter(line.count(separator.encode()) for line in lines)
        return max((n_lines for count, n_lines in counts.items() if count), default=0)

    return max(SEPARATORS, key=regular_lines)


def _decimal_columns(rows: list[list[str]], separator: str) -> set[int]:
    """The columns that start with decimals. Parsing them with the file is much faster than afterwards."""
    # Unless commas part the fields, the point in 1.234 may mark thousands.
    decimal = re.compile(r"\.\d" if separator == "," else r"\.\d(?!\d\d$)")
    return {
        place
        for place, cells in enumerate(zip(*rows, strict=False))
        if any(map(decimal.search, cells)) and re.fullmatch(r"[-+.\deE]*", "".join(cells))
    }


def _records(data: bytes, separator: str, path: FilePath) -> Iterator[Record]:
    """The rows that are not blank."""
    return (record for record in _all_records(data, separator, path) if not _is_blank(record[1]))


def _is_blank(fields: list[str]) -> bool:
    return not "".join(fields).strip()


def _all_records(data: bytes, separator: str, path: FilePath) -> Iterator[Record]:
    text = TextIOWrapper(BytesIO(data), encoding="utf-8-sig", newline="")
    reader, line = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for fields in reader:
            line = reader.line_num
            yield line, fields
    except UnicodeDecodeError:
        decode(data, path)
    except csv.Error as error:
        raise InputError(f"{path}, line {line + 1}: the quotes do not pair up ({error})") from None


def _regular_cells(
    data: bytes, separator: str, skipped: int, schema: dict[str, Any], n_lines: int
) -> pl.DataFrame | None:
    """The cells of a file with one full row a line, read quickly. None for any other file."""
    width = len(schema)
    if n_lines * width > 2 * len(data) or (b'"' in data and f'{separator} "'.encode() in data):
        return None
    try:
        cells = pl.read_csv(data, has_header=False, separator=separator, skip_lines=skipped, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if cells.height != n_lines + (not data.endswith((b"\n", b"\r"))) - skipped:
        return None
    # polars pads a short row with empty cells, which would hide a lost field.
    if cells[:, -1].has_nulls() and cells[:, -1].null_count() > (n_blank := len(blank_rows(cells))):
        above = sum(line.count(separator.encode()) for line in islice(BytesIO(data), skipped))
        text = [column for column in cells if column.dtype == pl.String and b'"' in data]
        quoted = sum(column.str.count_matches(separator, literal=True).sum() for column in text)
        between = data.count(separator.encode()) - above - quoted
        if between != (cells.height - n_blank) * (width - 1):
            return None
    return cells
