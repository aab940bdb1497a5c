"""What a model decided, by name. Python and the command share it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from .requests import Requests


@dataclass(frozen=True, eq=False, kw_only=True)
class Decisions(ABC):
    """An answer for each request, in the order in which they came. Each job adds its own fields."""

    requests: Requests = field(repr=False)

    @property
    @abstractmethod
    def names(self) -> list[Any]:
        """Each row's route as nodes, or its set as actions."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""

    @abstractmethod
    def table(self) -> dict[str, list[Any]]:
        """Columns of plain cells, as a CSV output has them."""

    def to_frame(self) -> Any:
        """`table` as a polars frame."""
        import polars as pl

        return pl.DataFrame(self.table(), strict=False)

    def __len__(self) -> int:
        return len(self.requests)
