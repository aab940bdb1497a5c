"""Gradient-boosted trees: grown by scikit-learn, then kept and evaluated as plain arrays.

A set of a tree's leaves is a bit mask, as in QuickScorer. Each column rules some leaves out, and one is left
when all have. So the columns of a row, or of an item, are looked at once however many pairs share them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Array, Floats, Ints

from ...data.pairs import row_chunks, spaced_rows
from ...storage.saved import saved

MAX_LEAVES = 16  # the bits in a mask
ALL_LEAVES = np.uint16(2**MAX_LEAVES - 1)
BINS = 128
MAX_TREES, PATIENCE = 200, 12


@saved("tree-splits", "n_trees trees columns thresholds left right")
@dataclass(frozen=True, eq=False)
class Splits:
    """Some splits of an ensemble. A value up to the threshold goes to the leaves `left`."""

    n_trees: int
    trees: Ints
    columns: Ints
    thresholds: Floats
    left: Array
    right: Array

    def on(self, start: int, stop: int) -> Splits:
        """The splits on a block of the columns, numbered from its first."""
        kept = (self.columns >= start) & (self.columns < stop)
        parts: list[Array] = [self.trees, self.columns - start, self.thresholds, self.left, self.right]
        return Splits(self.n_trees, *(part[kept] for part in parts))

    @cached_property
    def used(self) -> Ints:
        """The columns that have a split."""
        return np.unique(self.columns)

    def reach(self, X: Floats) -> Array:
        """Rows x trees: the leaves that these splits leave each row."""
        cuts, places, table = self._lookup
        masks = np.empty((len(X), self.n_trees), np.uint16)
        for chunk in row_chunks(len(X), len(self.used) * self.n_trees):
            ranks = _ranks(cuts, X[chunk].T[self.used])
            ranks += np.arange(len(self.used))[:, None] * (len(cuts) + 1)
            np.bitwise_and.reduce(table.take(places.take(ranks), axis=0), axis=0, out=masks[chunk])
        return masks

    @cached_property
    def _lookup(self) -> tuple[Floats, Ints, Array]:
        """All thresholds in order; by column and rank among those, a row of the table; the table of masks."""
        cuts, places, tables, first = np.unique(self.thresholds), [], [], 0
        for column in self.used:
            own = np.flatnonzero(self.columns == column)
            edges, bins = np.unique(self.thresholds[own], return_inverse=True)
            below, above = np.full((2, len(edges) + 1, self.n_trees), ALL_LEAVES)
            np.bitwise_and.at(below, (bins, self.trees[own]), ~self.right[own])
            np.bitwise_and.at(above, (bins + 1, self.trees[own]), ~self.left[own])
            tables.append(np.bitwise_and.accumulate(below[::-1])[::-1] & np.bitwise_and.accumulate(above))
            places.append(first + edges.searchsorted(np.r_[cuts, np.inf]))
            first += len(edges) + 1
        return cuts, np.array(places, np.int32), np.vstack([*tables, np.empty((0, self.n_trees), np.uint16)])


def _ranks(cuts: Floats, values: Floats) -> Ints:
    """`searchsorted`, which is several times quicker on values that are in order."""
    order, ranks = values.ravel().argsort(), np.empty(values.shape, np.intp)
    ranks.ravel()[order] = cuts.searchsorted(values.take(order))
    return ranks


def leaf_sums(leaves: Floats, masks: Array) -> Floats:
    """Each row's sum over the trees, given trees x leaves of values, and masks that all splits have cut."""
    places = np.bitwise_count(masks ^ (masks - np.uint16(1))).astype(np.intp)  # the lowest bit, from 1
    places += np.arange(len(leaves)) * MAX_LEAVES - 1
    return leaves.take(places, mode="wrap") @ np.ones(len(leaves))


def boost(
    X: Floats, targets: Floats, weights: Floats | None, n_held_out: int = 0, **settings: Any
) -> tuple[Splits, Floats]:
    """The splits and the leaves' values. The last `n_held_out` rows only say how many trees to keep."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    # Binned here, because scikit-learn sorts a column once for each bin when rows have weights.
    edges = [_bin_edges(column) for column in X[spaced_rows(len(X), 20_000)].T]
    codes = np.array([cuts.searchsorted(column) for cuts, column in zip(edges, X.T, strict=True)], float).T
    cut = len(X) - n_held_out
    parts: dict[str, Any] = {"sample_weight": None if weights is None else weights[:cut]}
    if n_held_out:
        parts |= {"X_val": codes[cut:], "y_val": targets[cut:]}
        parts["sample_weight_val"] = None if weights is None else weights[cut:]
    model = HistGradientBoostingRegressor(
        early_stopping=n_held_out > 0, n_iter_no_change=PATIENCE, tol=0, **settings
    ).fit(codes[:cut], targets[:cut], **parts)
    count = int(np.argmax(model.validation_score_)) if n_held_out else model.n_iter_

    leaves, splits = np.zeros((max(count, 1), MAX_LEAVES)), []
    for tree, (predictor,) in enumerate(model._predictors[:count]):
        nodes = predictor.nodes
        is_leaf = nodes["is_leaf"] > 0
        leaves[tree, : is_leaf.sum()] = nodes["value"][is_leaf]
        under = (1 << np.cumsum(is_leaf) >> 1).tolist()
        inner = nodes[["feature_idx", "num_threshold", "left", "right"]].tolist()
        for node in np.flatnonzero(~is_leaf)[::-1]:  # children come after their parent
            column, threshold, left, right = inner[node]
            under[node] = under[left] | under[right]
            splits.append((tree, column, edges[column][int(threshold)], under[left], under[right]))
    leaves[0] += model._baseline_prediction.item()
    kinds = np.int32, np.int32, float, np.uint16, np.uint16
    return Splits(len(leaves), *map(np.asarray, np.reshape(splits, (-1, 5)).T, kinds)), leaves


def _bin_edges(column: Floats) -> Floats:
    """Cuts between distinct values, at quantiles that are closer together in the tails."""
    values, counts = np.unique(column, return_counts=True)
    below = np.arange(len(values) - 1)
    if len(values) > BINS:
        shares = (1 - np.cos(np.linspace(0, np.pi, BINS + 1)[1:-1])) / 2
        below = np.unique(np.minimum(np.cumsum(counts).searchsorted(shares * len(column)), len(values) - 2))
    return (values[below] + values[below + 1]) / 2
