"""The record of how a table was read. A model keeps it, so that later tables are read the same way."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from .tables.dates import DateStyle

CONTEXT_KINDS = ("number", "category", "date", "time of day")


@dataclass
class Layout:
    """How each column was read.

    Attributes:
        columns: each column's part: one of `CONTEXT_KINDS`, "ignored", or a role such as "cost".
        reasons: why a column was ignored.
        date_styles: the order and the clock of each date column.
        decimal_mark: the table's, if it showed one.
        times: the columns that make up the time, in a long table of costs.
        edge_features: the `name@u->v` columns of the context.
        actions: the name of each action, by number.
    """

    columns: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    date_styles: dict[str, DateStyle] = field(default_factory=dict)
    decimal_mark: str | None = None
    times: list[str] = field(default_factory=list)
    edge_features: list[str] = field(default_factory=list)
    actions: list[int | str] = field(default_factory=list)

    def named(self, *parts: str) -> list[str]:
        """The columns that have any of these parts."""
        return [name for name, part in self.columns.items() if part in parts]

    def to_json(self) -> dict[str, Any]:
        """A JSON-able dict, from which `Layout(**it)` is the same layout."""
        return asdict(self)
