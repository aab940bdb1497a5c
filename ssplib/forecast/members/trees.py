"""Boosted trees over (row, item) pairs, pooled over the items."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oracles.arrays import Array, Floats, Ints, Matrix

from ...data import Encoding, Log, Requests
from ...data.columns import dense
from ...data.pairs import row_chunks
from ...storage.saved import saved
from ..tree_ensemble import MAX_LEAVES, Splits, boost, leaf_sums

MAX_PAIRS = 100_000
MAX_CELLS = 5_000_000
MAX_CONTEXT, MAX_ATTRIBUTES = 48, 320
MAX_TREES = 250


@saved("boosted-trees", "levels is_ratio context attributes encoding splits leaves bounds")
@dataclass(frozen=True, eq=False)
class TreeForecast:
    """Each item's level, times or plus what the trees say."""

    levels: Floats
    is_ratio: bool
    context: Ints
    attributes: Ints
    encoding: Encoding
    splits: tuple[Splits, ...]
    leaves: Floats
    bounds: tuple[float, float]

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        values = np.empty(len(rows))
        for chunk in row_chunks(len(rows), len(self.leaves)):
            some, places = np.unique(rows[chunk], return_inverse=True)
            known = np.minimum(items[chunk], len(self.levels) - 1)
            masks = self._item_masks[known]
            masks &= self.splits[0].reach(_some(requests.features[some], self.context))[places]
            masks &= self.splits[2].reach(
                _some(requests.pair_features(rows[chunk], items[chunk]), self.attributes)
            )
            sums, level = leaf_sums(self.leaves, masks), self.levels[known, 0]
            values[chunk] = level * np.exp(sums) if self.is_ratio else level + sums
        return values.clip(*self.bounds)

    @cached_property
    def _item_masks(self) -> Array:
        return self.splits[1].reach(self.levels)


@dataclass
class BoostedTrees:
    """One ensemble for all items."""

    seed: int = 0

    def fit(self, log: Log) -> TreeForecast:
        values, weights, rng = log.shares, log.pair_weights, np.random.default_rng(self.seed)
        values = values if log.exposures is None else values / log.exposures
        context = _densest(log.features, MAX_CONTEXT)
        attributes = _densest(log.pair_features(log.rows[:2000], log.items[:2000]), MAX_ATTRIBUTES)
        ends = np.cumsum([0, len(context), 2, len(attributes)])
        size = min(len(values), MAX_PAIRS, MAX_CELLS // ends[-1])
        sample = np.sort(rng.choice(len(values), size, replace=False))
        rows, items = log.rows[sample], log.items[sample]
        is_ratio = bool(log.schema.network is not None and values.min() > 0)
        levels = _levels(log, values, np.ones(len(values), bool))
        held_out = levels[items]
        for fold in range(5):
            inside = rows % 5 == fold
            held_out[inside, 0] = _levels(log, values, log.rows % 5 != fold)[items[inside], 0]
        X = np.hstack(
            [_some(log.features, context)[rows], held_out, _some(log.pair_features(rows, items), attributes)]
        )
        level = held_out[:, 0]
        targets = np.maximum(values[sample] / level, 0.02) if is_ratio else values[sample] - level
        weights = None if weights is None else weights[sample] / weights.mean()
        settings = {
            "loss": "gamma" if is_ratio else "squared_error",
            "max_leaf_nodes": MAX_LEAVES if size > 20_000 else 8,
            "l2_regularization": 20.0,
            "learning_rate": 0.1,
            "max_features": 0.4,
            "random_state": self.seed,
        }
        count = len(boost(X, targets, weights, size // 5, max_iter=MAX_TREES, **settings)[1])
        splits, leaves = boost(X, targets, weights, max_iter=count, **settings)
        blocks = tuple(splits.on(*ends[block : block + 2]) for block in range(3))
        bounds = float(values.min()), float(values.max())
        return TreeForecast(levels, is_ratio, context, attributes, log.encoding, blocks, leaves, bounds)


def _levels(log: Log, values: Floats, kept: Array) -> Floats:
    kept = kept if kept.any() else ~kept
    sums, counts = (np.bincount(log.items[kept], part, log.n_items + 1) for part in (values[kept], None))
    return np.column_stack([(sums + 3 * values[kept].mean()) / (counts + 3), np.r_[log.counts, 0]])


def _densest(X: Matrix, most: int) -> Ints:
    return np.sort(np.argsort(-np.ravel((X != 0).sum(axis=0)), kind="stable")[:most])


def _some(X: Matrix, columns: Ints) -> Floats:
    return dense(X if len(columns) == X.shape[1] else X[:, columns])
