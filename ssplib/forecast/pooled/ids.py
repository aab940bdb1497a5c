"""Who each row is for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Ints

from ...data import Log, Requests
from ...errors import note
from ...names import Names
from ...storage.saved import saved

MIN_LEVELS = 50  # with fewer, a category's indicators among the context serve as well


@saved("users", "column names")
@dataclass(frozen=True)
class Users:
    """The users of a log: its user column (`column` is None), or else its category with the most levels."""

    column: str | None
    names: Names

    @classmethod
    def of(cls, log: Log) -> Users:
        if log.users is not None:
            return cls(None, log.users.names)
        levels = {name: len(labels.names) for name, labels in log.context.labels.items()}
        if max(levels.values(), default=0) < MIN_LEVELS:
            return cls(None, Names())
        column = max(levels, key=levels.__getitem__)
        return cls(column, log.context.labels[column].names)

    def __len__(self) -> int:
        return len(self.names)

    def return_in(self, log: Log) -> bool:
        """Whether a set log has enough users who come back for their past to be of use."""
        return log.schema.network is None and log.totals is None and 10 <= len(self) <= 0.8 * len(log)

    def numbers(self, requests: Requests) -> Ints:
        """Each row's user, or -1 for a missing or new one."""
        labels = requests.users if self.column is None else requests.context.labels.get(self.column)
        if labels is None and self and self.column is None:
            note("The model knows its users, but these rows have no user id, so all count as new ones.")
        return np.full(len(requests), -1) if labels is None or not self else labels.numbers_in(self.names)
