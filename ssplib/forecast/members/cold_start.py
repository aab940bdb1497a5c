"""The forecast of an item that no log showed: the pooled linear model, mixed with trees on features alone.

The trees are stopped and weighed on held-out items. On held-out rows they would win by learning each item by
heart, since its features tell it from the others.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.matrices import dense, densest, side_by_side
from ...data.pairs import row_chunks, spaced_rows
from ...storage.saved import saved
from ..blend import Blend
from ..boosting.ensemble import MAX_LEAVES, MAX_TREES, Splits, boost, leaf_sums
from ..boosting.features import MAX_ATTRIBUTES, MAX_CONTEXT
from ..protocol import Forecast
from .pooled_linear import PooledLinear

MIN_ITEMS = 100  # with fewer, the held-out fifth cannot judge trees
MAX_PAIRS, MAX_CELLS = 100_000, 6_000_000
SETTINGS: dict[str, Any] = {
    "max_leaf_nodes": MAX_LEAVES,
    "min_samples_leaf": 50,
    "max_features": 0.3,
    "l2_regularization": 50.0,
}
MOST_SHARE = 0.8  # the items that stopped the trees flatter them


@saved("feature-trees", "context attributes by_row by_pair leaves")
@dataclass(frozen=True, eq=False)
class FeatureTrees:
    """Trees on some columns of the context and of the pair's features, which know no item by number."""

    context: Ints
    attributes: Ints
    by_row: Splits
    by_pair: Splits
    leaves: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        of_rows, values = self.by_row.reach(dense(requests.features[:, self.context])), np.empty(len(rows))
        for chunk in row_chunks(len(rows), len(self.leaves)):
            features = dense(requests.pair_features(rows[chunk], items[chunk])[:, self.attributes])
            values[chunk] = leaf_sums(self.leaves, of_rows[rows[chunk]] & self.by_pair.reach(features))
        return values


@saved("cold start forecaster", "seed")
@dataclass
class ColdStart:
    """A stack asks this member, and no other, about the items that its log never showed."""

    seed: int | None = None
    cold_start: ClassVar = "only"

    def suits(self, log: Log) -> bool:
        return log.schema.network is None and bool(log.encoding and log.encoding.usual.names)

    def fit(self, log: Log) -> Forecast:
        pooled = PooledLinear().tuned(log)
        linear = pooled.fit(log)
        if np.count_nonzero(log.counts) < MIN_ITEMS or np.isnan(log.values).any():
            return linear
        is_held = (np.random.default_rng(self.seed).random(log.n_items) < 0.2)[log.items]
        some = spaced_rows(len(is_held), 2000)
        context = densest(log.features, MAX_CONTEXT)
        attributes = densest(log.pair_features(log.rows[some], log.items[some]), MAX_ATTRIBUTES)
        pairs = spaced_rows(len(is_held), min(MAX_PAIRS, MAX_CELLS // (1 + len(context) + len(attributes))))
        held = pairs[is_held[pairs]]
        if not (len(attributes) and 0 < len(held) < len(pairs)):
            return linear
        pairs, weights = np.r_[pairs[~is_held[pairs]], held], log.relative_weights
        rows, items = log.rows[pairs], log.items[pairs]
        blocks = log.features[:, context][rows], log.pair_features(rows, items)[:, attributes]
        table = side_by_side(*map(dense, blocks))

        def grow(n_held_out: int, n_trees: int) -> FeatureTrees:
            settings = SETTINGS | {"max_iter": n_trees, "random_state": self.seed}
            splits, leaves = boost(table, log.appeals[pairs], weights[pairs], n_held_out, **settings)
            by_row, by_pair = splits.on(0, len(context)), splits.on(len(context), table.shape[1])
            return FeatureTrees(context, attributes, by_row, by_pair, leaves)

        trees, rival = grow(len(held), MAX_TREES), pooled.fit(log.keeping("observed", ~is_held))
        plain, grown = (each.forecast(log, log.rows[held], log.items[held]) for each in (rival, trees))
        shift = weights[held] * (grown - plain)
        best = float(shift @ (log.appeals[held] - plain) / (shift @ (grown - plain) + 1e-300))
        share = min(best, MOST_SHARE)
        if share < 1 - MOST_SHARE:
            return linear
        return Blend((linear, grow(0, len(trees.leaves))), (1 - share, share))
