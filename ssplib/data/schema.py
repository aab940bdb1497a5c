"""How a table was read. A model keeps it, so that every later table, file or frame is read the same way."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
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
        date_styles: for each date column, `day_first`, and the `readings` of a clock that has no name:
            instants, each with its offset from UTC in seconds.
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

    @property
    def by_line(self) -> bool:
        """Whether this is Vowpal Wabbit's text, where an answer is an action's place among the candidates."""
        return "feature" in self.parts

    @property
    def clock(self) -> str:
        """The clock that dates are on, in words."""
        offsets = {offset for style in self.date_styles.values() for _, offset in style.get("readings") or ()}
        if self.timezone or offsets <= {0}:
            return self.timezone or ("UTC" if offsets else "local time as written, in no known zone")
        shown = (
            f"UTC{'+-'[o < 0]}{abs(o) // 3600:02.0f}:{abs(o) % 3600 // 60:02.0f}" for o in sorted(offsets)
        )
        return "local time at " + " or ".join(shown)

    def is_utc(self, name: str) -> bool:
        """Whether a date column is in UTC for want of a local clock. Later stamps then need a zone too."""
        return {offset for _, offset in self.date_styles.get(name, {}).get("readings") or ()} == {0}

    # These are kept, so they are for a schema whose columns are settled.

    @cached_property
    def parts(self) -> dict[str, list[str]]:
        """The columns that have each part."""
        return {part: self.named(part) for part in set(self.columns.values())}

    @cached_property
    def context(self) -> dict[str, str]:
        """The kind of each context column."""
        return {name: part for name, part in self.columns.items() if part in CONTEXT_KINDS}

    @cached_property
    def plain_numbers(self) -> tuple[str, ...] | None:
        """The context's names if it is all numbers, so that an array can stand for it as it is."""
        others = self.parts.keys() & {*CONTEXT_KINDS[1:], "edge feature"}
        return None if others else tuple(self.named("number", "feature"))

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The kind of each column of the context or of an item."""
        return self.context | self.attributes
