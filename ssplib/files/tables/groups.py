"""Rows that belong together: the shown actions of an impression, or the edges timed at one moment."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oracles.arrays import Ints

EARLY_ROWS = 10_000


@dataclass(frozen=True)
class Groups:
    """Each row's group, and each group's first row."""

    of_row: Ints
    first: Ints

    @classmethod
    def by(cls, *keys: pl.Series) -> Groups:
        """Rows with equal keys, in order of first appearance."""
        frame = pl.DataFrame({str(place): key.rechunk() for place, key in enumerate(keys)})
        changes = [key.slice(1).ne_missing(key.slice(0, len(key) - 1)).to_numpy() for key in frame]
        starts = np.concatenate([[True], np.logical_or.reduce(changes)])
        first = np.flatnonzero(starts)
        runs = cls(np.cumsum(starts) - 1, first)
        heads = frame[first]
        # Ids usually count upwards, which is quicker to check than that they are distinct.
        steps = heads.to_series().cast(pl.Int64, strict=False).diff()[1:]
        if (steps > 0).fill_null(False).all() or heads.n_unique() == heads.height:
            return runs
        leader = (
            heads.with_row_index().select(pl.col("index").min().over(frame.columns)).to_series().to_numpy()
        )
        is_leader = leader == np.arange(len(leader))
        return cls((np.cumsum(is_leader) - 1)[leader][runs.of_row], first[is_leader])

    @classmethod
    def singletons(cls, n_rows: int) -> Groups:
        """Every row on its own."""
        return cls(np.arange(n_rows), np.arange(n_rows))

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def together(self) -> bool:
        """Whether the groups come one after another, as they nearly always do in a log."""
        return bool((self.of_row[1:] >= self.of_row[:-1]).all())

    @cached_property
    def _continues(self) -> pl.Series:
        return pl.Series(self.of_row[1:] == self.of_row[:-1])

    def sorted_by(self, *keys: pl.Series) -> Groups:
        """The same groups, in the order of their keys."""
        order = np.lexsort([key.gather(self.first).to_physical().to_numpy() for key in reversed(keys)])
        return Groups(np.argsort(order)[self.of_row], self.first[order])

    def vary_early(self, values: pl.Series) -> bool:
        """Whether neighbours in one group differ among the first rows, which spares looking at them all."""
        head = values.head(EARLY_ROWS)
        return bool(((head[1:] != head[:-1]) & pl.Series(np.diff(self.of_row[:EARLY_ROWS]) == 0)).any())

    def shared(self, values: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """Each group's first value that is not missing, and a mask of the rows that differ, if any do."""
        if len(self) == len(values):
            return values if self.together else values.gather(self.first), None
        values = values.rechunk()
        if self.together and not values.has_nulls():
            changes = values.slice(1) != values.slice(0, len(values) - 1)
            if not (changes & self._continues).any():
                return values.gather(self.first), None
        first = self.first
        if values.has_nulls():
            filled, first = values.is_not_null().arg_true().to_numpy()[::-1], first.copy()
            first[self.of_row[filled]] = filled
        shared = values.gather(first)
        differs = values != shared.gather(self.of_row)
        return shared, differs if differs.any() else None

    def ranks(self, order: pl.Series | None = None) -> Ints:
        """Each row's place in its group: by `order` if given, and otherwise as the rows come."""
        if order is None and self.together:
            return np.arange(len(self.of_row)) - self.first[self.of_row]
        keys = [self.of_row] if order is None else [order.to_numpy(), self.of_row]
        sizes, ranks = np.bincount(self.of_row), np.empty(len(self.of_row), np.intp)
        ranks[np.lexsort(keys)] = np.arange(len(ranks)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return ranks
