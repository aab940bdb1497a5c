"""Sparse (row, item) pairs: what was observed, what is on offer, or what is ruled out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints, Mask, Matrix, Rows

from .indexing import pair_keys

CHUNK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Row i has `items[starts[i]:starts[i + 1]]`, in their own order. An array "by pair" follows `items`."""

    starts: Ints
    items: Ints

    @classmethod
    def of_sizes(cls, sizes: Ints, items: Ints) -> Pairs:
        """From the number of items in each row."""
        starts = np.zeros(len(sizes) + 1, np.intp)
        np.cumsum(sizes, out=starts[1:])
        return cls(starts, np.asarray(items, np.int32))

    @classmethod
    def of_rows(cls, rows: Ints, items: Ints, n_rows: int) -> Pairs:
        """From each pair's row. The rows must ascend."""
        return cls.of_sizes(np.bincount(rows, minlength=n_rows), items)

    @classmethod
    def of_runs(cls, firsts: Ints, sizes: Ints) -> Pairs:
        """Rows of consecutive numbers, from the first of each."""
        starts = np.append(0, np.cumsum(sizes))
        return cls(starts, np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1]))

    @classmethod
    def of_slots(cls, slots: Ints) -> Pairs:
        """From rows x slots of items, with -1 for an empty slot."""
        return cls.of_sizes((slots >= 0).sum(axis=1), slots[slots >= 0])

    @classmethod
    def of_mask(cls, mask: Matrix) -> Pairs:
        """From a rows x items mask, dense or sparse."""
        if sparse.issparse(mask):
            mask = sparse.csr_array(mask != 0).sorted_indices()
            return cls.of_sizes(np.diff(mask.indptr), mask.indices)
        items = np.broadcast_to(np.arange(mask.shape[1], dtype=np.int32), mask.shape)
        return cls.of_sizes(mask.sum(axis=1), items[mask])

    @classmethod
    def join(cls, parts: Sequence[Pairs]) -> Pairs:
        """The rows of several, end to end."""
        return cls.of_sizes(
            np.concatenate([p.sizes for p in parts]), np.concatenate([p.items for p in parts])
        )

    def __len__(self) -> int:
        return len(self.items)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        """The number of pairs in each row."""
        return np.diff(self.starts)

    @cached_property
    def rows(self) -> Ints:
        """Each pair's row."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.sizes)

    @property
    def ranks(self) -> Ints:
        """Each pair's place in its row, from 0."""
        return np.arange(len(self)) - self.starts[self.rows]

    def take(self, rows: Rows) -> tuple[Pairs, Rows]:
        """The pairs of some rows, and their places in any array by pair."""
        if isinstance(rows, slice) and rows.step in (None, 1):
            first, last, _ = rows.indices(self.n_rows)
            starts = self.starts[first : max(first, last) + 1]
            span = slice(int(starts[0]), int(starts[-1]))
            return Pairs(starts - starts[0], self.items[span]), span
        runs = Pairs.of_runs(self.starts[:-1][rows], self.sizes[rows])
        return Pairs(runs.starts, self.items[runs.items].astype(np.int32, copy=False)), runs.items

    def where(self, kept: Mask) -> Pairs:
        """The same rows, with only some of the pairs."""
        return Pairs.of_rows(self.rows[kept], self.items[kept], self.n_rows)

    def find(self, rows: Ints, items: Ints) -> Ints:
        """The place of each given pair, the first if it repeats, or -1 if it is not here."""
        if not len(self):
            return np.full(len(rows), -1)
        keys, order = self._sorted_keys
        wanted = pair_keys(rows, items)
        at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[at] == wanted, order[at], -1)

    def is_complete(self, n_items: int) -> bool:
        """Whether every row lists every item in order, so that an array by pair reshapes to rows x items."""
        full = len(self) == self.n_rows * n_items and (self.sizes == n_items).all()
        return bool(full and (self.items.reshape(self.n_rows, n_items) == np.arange(n_items)).all())

    def sums(self, values: Array) -> Floats:
        """Each row's sum of an array by pair."""
        sums, filled = np.zeros(self.n_rows), self.sizes > 0
        sums[filled] = np.add.reduceat(values, self.starts[:-1][filled], dtype=float)
        return sums

    def mask(self, n_items: int) -> Mask:
        """Rows x items. Later items are left out."""
        mask, inside = np.zeros((self.n_rows, n_items), bool), self.items < n_items
        mask[self.rows[inside], self.items[inside]] = True
        return mask

    def slots(self, values: Array | None = None, empty: object = -1) -> Array:
        """Rows x slots of the items, or of an array by pair."""
        values, width = self.items if values is None else values, int(self.sizes.max(initial=0))
        if len(self) == self.n_rows * width:
            return values.reshape(self.n_rows, width)
        table = np.full((self.n_rows, width), empty, values.dtype)
        table[self.rows, self.ranks] = values
        return table

    @cached_property
    def _sorted_keys(self) -> tuple[Ints, Ints]:
        keys = pair_keys(self.rows, self.items)
        order = np.argsort(keys, kind="stable")
        return keys[order], order


def row_chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Blocks of rows small enough to hold as rows x width."""
    step = max(1, CHUNK_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def spaced_rows(n_rows: int, most: int) -> Ints:
    """Every row if there are few enough, and otherwise evenly spaced ones."""
    return np.linspace(0, n_rows - 1, min(n_rows, max(most, 2))).round().astype(np.intp)
