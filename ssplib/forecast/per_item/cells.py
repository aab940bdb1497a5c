"""Observations arranged for fitting: blocks of items that were seen in the same rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ...data import Log
from ...data.indexing import pair_keys

BLOCK_CELLS = 1_500_000


@dataclass(frozen=True)
class Block:
    """`values[i, j]` was seen in row `rows[i]`, for item `items[j]`. Rows ascend, and may repeat."""

    rows: Ints
    items: Ints
    values: Floats
    weights: Floats | None = None
    has_every_row: bool = False

    def of(self, matrix: Matrix) -> Matrix:
        """The block's rows of a matrix."""
        return matrix if self.has_every_row else matrix[self.rows]


@dataclass(frozen=True)
class Cells:
    """Every observed cell. A vector "over the cells" lists each block's values in turn."""

    n_rows: int
    n_items: int
    blocks: list[Block]

    @classmethod
    def of(cls, log: Log, values: Floats, places: Ints | slice = slice(None)) -> Cells:
        """From a value by pair, for all of a log's pairs or those at some places."""
        weights = log.pair_weights
        if weights is not None and not weights.all():
            places = np.arange(len(weights))[places][weights[places] > 0]
        rows, items, values, blocks = log.rows[places], log.items[places], values[places], []
        weights = None if weights is None else weights[places]
        for table in _tables(rows, items, len(log), can_share=log.exposures is None):
            first = table[:, 0].copy()
            has_every_row = np.array_equal(rows[first], np.arange(len(log)))
            for part in np.array_split(table, min(1 + table.size // BLOCK_CELLS, table.shape[1]), axis=1):
                own = None if weights is None else weights[first]
                blocks.append(Block(rows[first], items[part[0]], values[part], own, has_every_row))
        return cls(len(log), log.n_items, blocks)

    def singly(self) -> Cells:
        """The same cells, one item a block."""
        blocks = [
            block
            if len(block.items) == 1
            else replace(block, items=block.items[[j]], values=block.values[:, [j]])
            for block in self.blocks
            for j in range(len(block.items))
        ]
        return replace(self, blocks=blocks)

    def flat(self) -> tuple[Ints, Ints]:
        """The row and the item of every cell."""
        rows = [np.repeat(block.rows, len(block.items)) for block in self.blocks]
        return over_cells(rows), over_cells([np.tile(block.items, len(block.rows)) for block in self.blocks])

    def find(self, rows: Ints, items: Ints) -> Ints:
        """Where some pairs are among the cells. One of zero weight is absent, and gets a neighbour."""
        order = np.argsort(keys := pair_keys(*self.flat()), kind="stable")
        return order.take(np.searchsorted(keys[order], pair_keys(rows, items)), mode="clip")

    @cached_property
    def counts(self) -> Ints:
        """How often each item was seen."""
        counts = np.zeros(self.n_items, int)
        for block in self.blocks:
            counts[block.items] = len(block.rows)
        return counts

    @cached_property
    def statistics(self) -> Floats:
        """Each item's least value, greatest value, mean and standard deviation; NaN if never seen."""
        table = np.full((4, self.n_items), np.nan)
        for block in self.blocks:
            table[:, block.items] = [
                reduce(block.values, axis=0) for reduce in (np.min, np.max, np.mean, np.std)
            ]
        return table

    @cached_property
    def scale(self) -> float:
        """An item's typical standard deviation."""
        return float(np.sqrt(np.nanmean(self.statistics[3] ** 2))) or 1.0

    @property
    def is_thin(self) -> bool:
        """Whether many cells are unseen, so that items need to borrow from each other."""
        return bool(self.counts.sum() < 0.8 * self.n_rows * self.n_items)


def _tables(rows: Ints, items: Ints, n_rows: int, can_share: bool) -> list[Ints]:
    """The pairs' places as tables, a column an item. Items that are in every row share the first."""
    counts, width = np.bincount(items), np.searchsorted(rows, 1)
    if can_share and 0 < len(rows) == n_rows * width and (counts[items[:width]] == n_rows).all():
        table = np.arange(len(rows)).reshape(n_rows, width)  # a full table needs no sorting
        if (items.reshape(table.shape) == items[:width]).all() and (
            rows[table[:, 0]] == rows[table[:, -1]]
        ).all():
            return [table]
    order = np.argsort(items.astype(np.min_scalar_type(len(counts))), kind="stable")
    every, shared, single = np.arange(n_rows), list[Ints](), list[Ints]()
    for group in np.split(order, counts[counts > 0].cumsum())[:-1]:
        (shared if can_share and np.array_equal(rows[group], every) else single).append(group[:, None])
    return [np.hstack(shared), *single] if shared else single


def over_cells(parts: Sequence[Any]) -> Any:
    """One array a block, as a vector over the cells."""
    return np.concatenate([part.ravel() for part in parts] or [np.empty(0, int)])
