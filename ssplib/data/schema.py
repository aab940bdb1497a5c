"""How a table was read. A model keeps it, so that every later table, file or frame is read the same way."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..graphs.network import Network
from ..names import Names
from ..storage.saved import saved

CONTEXT_KINDS = ("number", "category", "date", "time of day")


@saved("schema", "columns attributes reasons by_name date_styles decimal_mark timezone times actions network")
@dataclass(eq=False)
class Schema:
    """Each column's role, kind and spelling, the clock, and the names of the items.

    Attributes:
        columns: each column's part: one of `CONTEXT_KINDS`, "ignored", or a role such as "cost".
        attributes: the kind of each column that describes an item, rather than a row.
        reasons: why a column was ignored.
        by_name: False if the context was an array, whose columns go by position.
        date_styles: the order of day and month in each date column.
        decimal_mark: the table's, if it showed one.
        timezone: the local clock, if it is known.
        times: the columns that make up a row's time.
        actions: the items of a set job.
        network: the graph of a route job, whose edges are the items.
    """

    columns: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    by_name: bool = True
    date_styles: dict[str, Any] = field(default_factory=dict)
    decimal_mark: str | None = None
    timezone: str | None = None
    times: list[str] = field(default_factory=list)
    actions: Names = field(default_factory=Names)
    network: Network | None = None

    @property
    def n_items(self) -> int:
        return len(self.actions if self.network is None else self.network.edges)

    def named(self, *parts: str) -> list[str]:
        """The columns that have any of these parts."""
        return [name for name, part in self.columns.items() if part in parts]
