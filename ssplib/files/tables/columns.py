"""Give each column of a table its part, and read it as that."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from oracles.arrays import Floats, Ints

from ...errors import InputError, listing
from ...names import Names, label, loosely
from ..layout import CONTEXT_KINDS, Layout
from .dates import DateStyle, clock_hours, looks_like_dates, numbered_dates, read_dates
from .groups import Groups
from .kinds import USELESS, categories, judge
from .lists import codes
from .numbers import MISSING_NUMBER, NumberReader, as_text, filled_text
from .table import Table

ROWS_TO_TELL_IDS = 200
KINDS = (*CONTEXT_KINDS, "edge feature", "ignored")


class ColumnReader:
    """Reads the columns of one table, and records in `layout` how.

    Args:
        table: the cells.
        fitted: the layout of the training table. The context is then read just as it was there.
        kinds: the user's word on some columns: one of `KINDS`.
        day_first: the user's word on dates such as `03/04/2024`.
    """

    def __init__(
        self,
        table: Table,
        fitted: Layout | None = None,
        kinds: Mapping[str, str] | None = None,
        day_first: bool | None = None,
    ) -> None:
        # A model that was fitted on an array knows no columns.
        self.fitted = fitted if fitted and (fitted.columns or fitted.edge_features) else None
        self.table, self.day_first = table, day_first
        self.names = Names(table.columns)
        self.number_reader = NumberReader(table, fitted.decimal_mark if fitted else None)
        self.layout = Layout()
        self.kinds = {self.column(name, "column"): kind for name, kind in (kinds or {}).items()}
        for name, kind in self.kinds.items():
            if kind not in KINDS:
                raise InputError(
                    f"column {name!r} cannot be read as {kind!r}; the kinds are {listing(KINDS)}"
                )
        # Each context column of the training table that is here, and the name that it had there.
        self.fitted_names: dict[str, str] = {}
        for known in fitted.named(*CONTEXT_KINDS) if fitted else []:
            if (here := self.names.find(known)) is not None:
                self.fitted_names[here] = known

    def lacks(self, problem: str) -> InputError:
        """The error for something that the table does not have, with the columns that it does."""
        return InputError(f"{self.table.source} {problem}. Its columns are {listing(self.table.columns, 20)}")

    def column(self, name: str, role: str) -> str:
        """The table's spelling of a column that must be there."""
        if (found := self.names.find(name)) is None:
            raise self.lacks(f"has no {role} {name!r}")
        return found

    def spelled(self, spellings: Sequence[str]) -> list[str]:
        """The columns that have no part yet, and one of these names."""
        wanted = {loosely(spelling) for spelling in spellings}
        taken = self.layout.columns.keys() | self.kinds.keys() | self.fitted_names.keys()
        return [
            name
            for name in self.table.columns
            if name not in taken and "->" not in name and loosely(name) in wanted
        ]

    def claim(self, role: str, spellings: Sequence[str] = (), given: str | None = None) -> str | None:
        """The column with a role: as given, as in training, by the role's name, or by another spelling."""
        if given is not None:
            found = [self.column(given, f"{role} column")]
            if other := self.layout.columns.get(found[0]):
                raise InputError(f"column {found[0]!r} cannot be both the {other} and the {role}")
        else:
            trained = self.fitted.named(role) if self.fitted else []
            found = self.spelled(trained) or self.spelled([role]) or self.spelled(spellings)
        if len(found) > 1:
            raise InputError(
                f"{self.table.source}: the {role} could be any of {listing(found)}; keep or name one"
            )
        self.layout.columns.update(dict.fromkeys(found, role))
        return found[0] if found else None

    def require(self, role: str, spellings: Sequence[str] = (), given: str | None = None) -> str:
        """`claim`, for a column that must be there."""
        if (name := self.claim(role, spellings, given)) is None:
            raise self.lacks(f"has no {role} column; name it with --{role}")
        return name

    def ignore(self, name: str, reason: str) -> None:
        """Leave a column out of the context."""
        self.layout.columns[name], self.layout.reasons[name] = "ignored", reason

    def numbers(self, name: str) -> Floats:
        """A column of floats, NaN where a cell is missing."""
        return self.number_reader.read(name).to_numpy()

    def finite_numbers(self, name: str) -> pl.Series:
        """A column of floats, null where a cell is missing, and none infinite."""
        values = self.number_reader.read(name)
        if not math.isfinite(values.sum()):
            self.table.refuse(name, values.is_infinite(), "is not a finite number")
        return values

    def labels(self, name: str, what: str) -> tuple[Ints, list[int | str]]:
        """A column of nodes or actions, none missing: each row's number, and the label of each number."""
        cells = self.table.written(name)
        if cells.dtype != pl.String and not cells.dtype.is_integer():
            cells = as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells)
        spellings = cells.unique(maintain_order=True).drop_nulls()
        numbers: dict[int | str, int] = {}
        of_spelling = np.array(
            [numbers.setdefault(label(str(cell)), len(numbers)) for cell in spellings.to_list()]
        )
        self.table.refuse(name, cells.is_null(), f"is no {what}")
        of_row = of_spelling[codes(cells, spellings)]
        self.table.refuse(name, of_row == numbers.get("", -1), f"is no {what}")
        return of_row, list(numbers)

    def context(self, groups: Groups, within: str = "") -> dict[str, pl.Series]:
        """The columns that have no role, a value for each group. `within` names a group, for messages."""
        context = {}
        for name in self._context_columns():
            values = self.typed(name)
            if values is None:
                continue
            shared, differs = groups.shared(values)
            # The rows of one impression may be stamped a moment apart.
            if within == "impression" and self.layout.columns[name] in ("date", "time of day"):
                differs = None
            wanted = self.fitted is not None or name in self.kinds
            if differs is not None and wanted:
                self.table.refuse(name, differs, f"differs from the rest of its {within}")
            elif differs is not None:
                self.ignore(name, f"differs within one {within}")
            elif shared.dtype != pl.String:
                context[self.fitted_names.get(name, name)] = shared
            elif not wanted and len(shared) >= ROWS_TO_TELL_IDS and shared.head(10_000).is_unique().all():
                self.ignore(name, "never repeats")
            else:
                context[self.fitted_names.get(name, name)] = shared.cast(pl.Categorical)
        self.layout.decimal_mark = self.number_reader.shown_mark
        self.layout.columns = {name: self.layout.columns.get(name, "ignored") for name in self.table.columns}
        return context

    def typed(self, name: str) -> pl.Series | None:
        """A context column, read as its kind. None if it is of no use."""
        kind = self.layout.columns[name] = self._kind(name)
        cells = self.table.columns[name]
        if kind == "ignored":
            return None
        if kind == "category":
            return categories(self.table.written(name))
        if kind == "date":
            return self._dates(name)
        if kind == "time of day":
            hours, filled = clock_hours(cells), filled_text(cells, MISSING_NUMBER).is_not_null()
            self.table.refuse(name, hours.is_null() & filled, "is not a time of day")
            return hours
        if kind == "edge feature":
            raise InputError(f"column {name!r} can be an edge feature only in a long table of costs")
        return self.finite_numbers(name)

    def _context_columns(self) -> list[str]:
        if self.fitted is None:
            return [name for name in self.table.columns if name not in self.layout.columns]
        missing = set(self.fitted.named(*CONTEXT_KINDS)) - set(self.fitted_names.values())
        if missing:
            raise self.lacks(f"lacks columns that the model was fitted on: {listing(sorted(missing))}")
        return list(self.fitted_names)

    def _kind(self, name: str) -> str:
        if self.fitted and name in self.fitted_names:
            return self.fitted.columns[self.fitted_names[name]]
        if (kind := self.kinds.get(name) or judge(self.number_reader, name)) in USELESS:
            self.layout.reasons[name], kind = kind, "ignored"
        return kind

    def _dates(self, name: str) -> pl.Series:
        if not looks_like_dates(self.table.columns[name]):
            values, strays = self.number_reader.attempt(name)
            if strays is None and (dates := numbered_dates(name, values)) is not None:
                return dates
        style = DateStyle(day_first=None, offset=None)
        if self.fitted:
            style.update(self.fitted.date_styles.get(self.fitted_names.get(name, name), style))
        if self.day_first is not None:
            style["day_first"] = self.day_first
        dates, self.layout.date_styles[name] = read_dates(self.table, name, style)
        return dates


def context_frame(columns: Mapping[str, pl.Series], n_rows: int) -> pl.DataFrame:
    """A frame that has its rows even when it has no columns."""
    return pl.DataFrame(dict(columns)) if columns else pl.DataFrame(height=n_rows)
