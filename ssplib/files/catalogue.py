"""The actions of a log: their numbers, the lists that allow or forbid them, and their features."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from oracles.arrays import Floats

from ..errors import InputError
from ..limits import MAX_ACTIONS, MAX_DENSE_CELLS, check_limit
from ..names import Names
from .tables.columns import ColumnReader
from .tables.groups import Groups
from .tables.opening import read_table

ACTIONS = ("action_id", "item", "item_id", "arm", "product", "product_id", "sku", "article", "article_id")
MOST_LEVELS = 100


class Catalogue:
    """Numbers for actions: first those `known` from training, then the `new` ones in sorted order."""

    def __init__(self, known: Iterable[int | str], new: Iterable[int | str]) -> None:
        self.actions = list(known)
        trained = Names(self.actions)
        unknown = {action for action in new if trained.find(str(action)) is None}
        self.actions += sorted(unknown, key=lambda action: (isinstance(action, str), action))
        check_limit("actions", len(self.actions), MAX_ACTIONS)
        self._names, self._numbers = (
            Names(self.actions),
            {action: at for at, action in enumerate(self.actions)},
        )

    def __len__(self) -> int:
        return len(self.actions)

    def numbers(self, names: Iterable[int | str]) -> list[int]:
        """The number of each action, or -1 for an unknown one."""
        return [self._numbers.get(self._names.find(str(name)), -1) for name in names]  # type: ignore[arg-type]


def read_action_features(source: Any, action_column: str) -> tuple[list[int | str], Floats]:
    """The actions of a table with a row an action, and their features (actions x k)."""
    reader = ColumnReader(read_table(source))
    name = reader.claim("action", ACTIONS, reader.names.find(action_column)) or reader.claim("action", ["id"])
    if name is None:
        raise reader.lacks(f"has no column {action_column!r} of actions")
    numbers, actions = reader.labels(name, "action")
    reader.table.refuse(name, numbers != np.arange(len(numbers)), "is listed twice")
    blocks = [_numeric(values) for values in reader.context(Groups.singletons(len(actions))).values()]
    if not (width := sum(block.shape[1] for block in blocks)):
        raise InputError(f"{reader.table.source} has no features beside the actions' names")
    check_limit("action features", len(actions) * width, MAX_DENSE_CELLS)
    return actions, np.hstack(blocks, dtype=float)


def _numeric(values: pl.Series) -> np.ndarray:
    """A column as numbers: a gap takes the mean, and a category a flag for each level that actions share."""
    if values.dtype != pl.Categorical:
        return values.to_physical().cast(pl.Float64).fill_null(strategy="mean").to_numpy()[:, None]
    values = values.cast(pl.String)
    counts = values.alias("level").drop_nulls().value_counts().sort("count", "level", descending=True)
    levels = counts.filter(pl.col("count") > 1)["level"].head(MOST_LEVELS)
    return values.to_numpy()[:, None] == levels.to_numpy()[None, :]
