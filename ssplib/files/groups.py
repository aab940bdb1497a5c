"""Lines of a table that belong together: the actions of an impression, or the edges of a trip or a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask, Rows

from ..data import Labels, Pairs
from ..data.indexing import group_means, pair_keys
from ..data.spellings import one_spelling
from ..limits import MAX_DENSE_CELLS, check_limit
from ..names import Names

Values = Floats | Labels  # a typed column


@dataclass(frozen=True)
class Groups:
    """Each line's group, and each group's first line."""

    of_line: Ints
    first: Ints

    @classmethod
    def by(cls, *keys: Array) -> Groups:
        """Lines with equal keys, in order of first appearance."""
        starts = _changes(keys)
        first, runs = np.flatnonzero(starts), np.cumsum(starts, dtype=np.int32) - 1
        heads = [key[first] for key in keys]
        if (heads[0][1:] > heads[0][:-1]).all():
            return cls(runs, first)
        order = np.lexsort(heads)
        is_new = _changes([head[order] for head in heads])
        leader = np.empty(len(order), np.int32)
        leader[order] = order[is_new][np.cumsum(is_new, dtype=np.int32) - 1]
        leads = leader == np.arange(len(leader), dtype=np.int32)
        return cls((np.cumsum(leads, dtype=np.int32) - 1)[leader][runs], first[leads])

    @classmethod
    def singletons(cls, n_lines: int) -> Groups:
        """Every line on its own."""
        return cls(np.arange(n_lines), np.arange(n_lines))

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def are_single(self) -> bool:
        return len(self.first) == len(self.of_line)

    def in_order(self, within: Array | None = None) -> Rows:
        """The lines group by group: by `within` if it is given, and otherwise as they come."""
        steps = self.of_line[1:] - self.of_line[:-1]
        if (steps >= 0).all() and (within is None or not ((within[1:] < within[:-1]) & (steps == 0)).any()):
            return slice(None)
        return np.lexsort([self.of_line] if within is None else [within, self.of_line])

    def pairs(self, lines: Rows, items: Ints) -> Pairs:
        """The items of some lines, which come group by group."""
        return Pairs.of_rows(self.of_line[lines], items[lines], len(self))

    def means(self, values: Floats | None) -> Floats | None:
        """Each group's mean."""
        return None if values is None else group_means(self.of_line, values)

    def shared(self, values: Any) -> tuple[Any, Mask | None]:
        """Each group's first value that is not missing, and a mask of the lines that differ, if any do."""
        if self.are_single:
            return values, None
        cells, filled, first = cells_of(values), is_filled(values), self.first
        if not filled[first].all():
            lines, fallback = np.flatnonzero(filled)[::-1], first.copy()
            fallback[self.of_line[lines]] = lines
            first = np.where(filled[first], first, fallback)
        differs = filled & (cells != cells[first][self.of_line])
        if isinstance(values, Labels) and differs.any():
            cells = one_spelling(values).codes
            differs &= cells != cells[first][self.of_line]
        return values[first], differs if differs.any() else None


def cells_of(values: Values) -> Array:
    """A typed column as an array, whose entries are equal where its values are."""
    return values.codes if isinstance(values, Labels) else values


def is_filled(values: Values) -> Mask:
    """Where a typed column is not missing."""
    return values.codes >= 0 if isinstance(values, Labels) else ~np.isnan(values)


def labels_of_numbers(values: Array) -> Labels:
    """A column of numbers as names, in ascending order. Ids seldom need sorting for that."""
    if (
        values.dtype.kind == "i"
        and len(values)
        and int(values.max()) - int(low := values.min()) < 4 * len(values)
    ):
        places = values - np.int64(low)
        is_used = np.bincount(places) > 0
        return Labels(
            (np.cumsum(is_used, dtype=np.int32) - 1)[places], Names((np.flatnonzero(is_used) + low).tolist())
        )
    distinct, codes = np.unique(values, return_inverse=True)
    return Labels(codes.astype(np.int32), Names(distinct.tolist()))


def distinct_pairs(rows: Ints, items: Ints, n_rows: int) -> Pairs | None:
    """Pairs from entries in any order, or None if there are none."""
    if not len(rows):
        return None
    keys = np.sort(pair_keys(rows, items))
    keys = keys[_changes([keys])]
    return Pairs.of_rows(keys >> 32, keys & 0xFFFFFFFF, n_rows)


def every_item(n_rows: int, n_items: int) -> Pairs:
    """Rows that each have all items."""
    check_limit("candidates", n_rows * n_items, MAX_DENSE_CELLS)
    return Pairs.of_sizes(np.full(n_rows, n_items), np.tile(np.arange(n_items, dtype=np.int32), n_rows))


def _changes(keys: Sequence[Array]) -> Mask:
    changes = np.zeros(len(keys[0]), bool)
    changes[:1] = True
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return changes
