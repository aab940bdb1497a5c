"""A table of cells that remembers where each came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np
import polars as pl

from oracles.arrays import Ints

from ...errors import InputError
from ...limits import MAX_COLUMNS, MAX_DENSE_CELLS, MAX_ROWS, check_limit
from ...names import tidy
from ..reader import cell_error

HEADER_SEARCH_ROWS = 60
Row = Sequence[str | None]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, whose cells are not yet given a kind.

    Attributes:
        source: what to call the table in a message.
        columns: the cells under each name, without blank rows. A nameless column is `column N`.
        lines: each row's place in the source, counted in `unit`s.
        separator: between the fields of a text file. It is a clue to the decimal mark.
        as_text: reads the file again as text, if columns of plain decimals were parsed on the way in.
        empty_rows: finds the places of the skipped rows that could be data with every cell missing.
    """

    source: str
    columns: dict[str, pl.Series]
    lines: Ints
    unit: str = "line"
    separator: str = ""
    as_text: Callable[[], Table] | None = None
    empty_rows: Callable[[], Iterable[int]] = tuple

    @classmethod
    def from_cells(
        cls,
        source: str,
        header: Row,
        cells: pl.DataFrame,
        lines: Ints,
        unit: str = "line",
        separator: str = "",
        keep_blank: bool = False,
    ) -> Table:
        """Name the columns of `cells`, and drop its blank rows."""
        names = [tidy(name or "") or f"column {place}" for place, name in enumerate(header, 1)]
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise InputError(
                    f"{source} has {count} columns named {name!r}; rename or remove the extra ones"
                )
        if not keep_blank and len(blank := blank_rows(cells)):
            kept = np.delete(np.arange(cells.height), blank)
            cells, lines = cells[kept], lines[kept]
        if not len(lines):
            raise InputError(f"{source} has no rows of data")
        columns = zip(names, header, cells.get_columns(), strict=True)
        used = {name: column for name, written, column in columns if written or column.count()}
        return cls(source, used, lines, unit, separator)

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, column: str, problem: str) -> InputError:
        """An error about one cell."""
        place = f"{self.source}, {self.unit} {self.lines[row]}"
        return cell_error(place, column, self.columns[column][int(row)], problem)

    def refuse(self, column: str, bad: pl.Series | np.ndarray, problem: str) -> None:
        """Raise the error for the first bad cell of a column, if there is one."""
        if bad.any():
            raise self.error(pl.Series(bad).arg_true()[0], column, problem)

    def refuse_empty_rows(self) -> None:
        """Where each row gets an answer, to skip a row or to count a spacer would shift the later ones."""
        if (line := next(iter(self.empty_rows()), self.lines[-1])) < self.lines[-1]:
            raise InputError(
                f"{self.source}, {self.unit} {line} is empty, so answers might not line up with rows; "
                "delete it, or write NA in one of its cells to get an answer for it"
            )

    def written(self, column: str) -> pl.Series:
        """A column as its source has it, where `1.10` is not `1.1`."""
        cells = self.columns[column]
        return self.as_text().columns[column] if self.as_text and cells.dtype != pl.String else cells


def check_size(source: object, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is past a limit."""
    check_limit(f"rows in {source}", n_rows, MAX_ROWS)
    check_limit(f"columns in {source}", n_columns, MAX_COLUMNS)
    check_limit(f"cells in {source}", n_rows * n_columns, MAX_DENSE_CELLS)


def find_header(rows: Sequence[Row], source: object) -> int:
    """Which of the first rows is the header: the first that is as wide and as full as the rows of data."""
    filled = {
        at: [place for place, cell in enumerate(row) if cell and cell.strip()] for at, row in enumerate(rows)
    }
    filled = {at: places for at, places in filled.items() if places}
    if not filled:
        raise InputError(f"{source} is empty")
    data = list(filled)[len(filled) // 2 :]
    count, reach = median_low(len(filled[at]) for at in data), median_low(filled[at][-1] for at in data)
    width = median_low(len(rows[at]) for at in data)
    # One name may be missing, as it is above a saved row index.
    headers = (
        at
        for at, places in filled.items()
        if len(places) >= count - 1 and places[-1] >= reach and len(rows[at]) >= width - 1
    )
    return next(headers, next(iter(filled)))


def blank_rows(cells: pl.DataFrame) -> Ints:
    """The rows that hold nothing but spaces, or a rule of dashes."""
    rows, filler = None, " \t\r\xa0" + "-" * (cells.width > 1)
    for column in reversed(cells.get_columns()):
        cut = column if rows is None else column.gather(rows)
        blank = cut.is_null().arg_true().to_numpy()
        if cut.dtype == pl.String:
            # A space or a dash sorts before ".", which spares stripping every cell.
            suspects = (cut < ".").fill_null(True).arg_true()
            blank = suspects.filter(
                cut.gather(suspects).str.strip_chars(filler).fill_null("") == ""
            ).to_numpy()
        rows = blank if rows is None else rows[blank]
        if not len(rows):
            break
    return np.arange(cells.height) if rows is None else rows
