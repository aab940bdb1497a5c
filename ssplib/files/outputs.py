"""Results as CSV and JSON files."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, listing
from ..storage.atomic import FilePath, atomic_write, check_output
from ..storage.json_text import json_ready

TABLE_FORMATS = (".csv", ".json")


def output_format(path: FilePath, formats: Sequence[str], inputs: Iterable[FilePath | None] = ()) -> str:
    """An output's extension. Call it before the work, to refuse a wrong name or an input early."""
    check_output(path, inputs)
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise InputError(f"cannot write {path}: its name must end in one of {listing(formats, 20)}")
    return suffix


def write_result(
    path: FilePath, document: Callable[[], Any], rows: Callable[[], Iterable[Sequence[Any]]]
) -> None:
    """Write a result's document as .json, or its rows as .csv, whichever the name asks for."""
    if output_format(path, TABLE_FORMATS) == ".json":
        return write_json(path, document())
    return write_csv(path, rows())


def as_rows(table: Mapping[str, Sequence[Any]]) -> list[Sequence[Any]]:
    """The header, and then each row of some columns."""
    return [list(table), *zip(*table.values(), strict=True)]


def write_json(path: FilePath, document: Any) -> None:
    """Write strict JSON, atomically."""
    with atomic_write(path) as file:
        file.write(json.dumps(json_ready(document)).encode() + b"\n")


def write_csv(path: FilePath, rows: Iterable[Sequence[Any]]) -> None:
    """Write a table, atomically. No text cell starts a formula."""
    text = io.StringIO(newline="")
    csv.writer(text).writerows([*map(inert, row)] for row in rows)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def inert(cell: Any) -> Any:
    """A cell that a spreadsheet shows as it is: text that would start a formula gets an apostrophe."""
    if cell is None or isinstance(cell, int | float):
        return cell
    # Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one.
    return re.sub(r'(^|[;\t\r\n])(?=[\s"]*[-=+@])', r"\1'", str(cell))
