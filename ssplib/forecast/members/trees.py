"""Boosted trees over (row, item) pairs, pooled over the items."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oracles.arrays import Array, Floats, Ints

from ...data import Log, Requests
from ...data.matrices import dense, some_columns
from ...data.pairs import row_chunks
from ...storage.saved import saved
from ..boosting.ensemble import MAX_LEAVES, MAX_TREES, Splits, boost, leaf_sums
from ..boosting.features import TreeFeatures, only_rows

MIN_PAIRS, MAX_PAIRS, MAX_CELLS = 1_000, 100_000, 5_000_000
TREES_A_ROUTE = 600_000  # edges x trees: a route needs every edge's forecast
MAX_CACHED_MASKS = 20_000_000
# The trees ignore the earlier forecast if a regression on the signals has at most this much of its error.
NEARLY_AS_GOOD = 1.2


@saved("boosted-trees", "features afresh slopes by_row by_item by_attribute by_pair leaves")
@dataclass(frozen=True, eq=False)
class TreeRefinement:
    """A regression and trees, whose splits are sorted by block. Their sum is a shift, or a factor's log."""

    features: TreeFeatures
    afresh: bool
    slopes: Floats
    by_row: Splits
    by_item: Splits
    by_attribute: Splits
    by_pair: Splits
    leaves: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        values = np.empty(len(rows))
        for chunk in row_chunks(len(rows), max(len(self.leaves), 100)):
            values[chunk] = self._of(*only_rows(requests, rows[chunk]), items[chunk], earlier[chunk])
        return values

    def _of(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        features = self.features
        statistics = features.statistics.take(items, axis=0, mode="clip")
        start = statistics[:, 0] if self.afresh else earlier
        of_pairs = features.of_pairs(requests, rows, items, start, statistics[:, 0])
        masks = self.by_pair.reach(of_pairs)
        masks &= self.by_row.reach(dense(some_columns(requests.features, features.context)))[rows]
        is_usual = requests.offered is None and not requests.new_items
        if is_usual and len(features.statistics) * len(self.leaves) < MAX_CACHED_MASKS:
            masks &= self._usual_masks[items]
        else:
            masks &= self._item_masks(statistics, requests.pair_features(rows, items))
        sums = leaf_sums(self.leaves, masks) + of_pairs @ self.slopes
        values = start + sums if features.floor is None else start * np.exp(sums)
        return np.where(statistics[:, -1] > 0, values, earlier)  # the trees never met an unseen item

    def _item_masks(self, statistics: Floats, attributes: Array) -> Array:
        attributes = dense(some_columns(attributes, self.features.attributes))
        return self.by_item.reach(statistics) & self.by_attribute.reach(attributes)

    @cached_property
    def _usual_masks(self) -> Array:
        return self._item_masks(self.features.statistics[:-1], self.features.encoding.item_features)


@saved("boosted trees forecaster", "n_trees afresh seed")
@dataclass
class BoostedTrees:
    """One ensemble for all items. `tuned` settles whatever is None.

    Args:
        n_trees: found by stopping early on the last fifth of the rows.
        afresh: whether to start from each item's mean instead of the earlier forecast. Where that does
            nearly as well, it makes errors of its own, which the stack's mixture averages out.
    """

    n_trees: int | None = None
    afresh: bool | None = None
    seed: int | None = None

    def suits(self, log: Log) -> bool:
        """Pooling needs something that tells items apart: attributes, or columns enough to have their own."""
        assert log.encoding is not None
        if np.count_nonzero(~np.isnan(log.values[:: 1 + len(log.values) // MAX_PAIRS])) < MIN_PAIRS:
            return False
        if log.schema.network is None:
            return bool(log.encoding.usual.names)
        return bool(log.encoding.varying) or len(log.context.number_names) >= max(12, log.n_items / 4)

    def tuned(self, log: Log, earlier: Floats) -> BoostedTrees:
        if self.n_trees is not None and self.afresh is not None:
            return self
        trial = self._grown(log, earlier)
        # The last fit has about half as many rows again as the trial grew its trees on.
        return replace(self, n_trees=self.n_trees or len(trial.leaves) * 3 // 2, afresh=trial.afresh)

    def refine(self, log: Log, earlier: Floats) -> TreeRefinement:
        return self.tuned(log, earlier)._grown(log, earlier)

    def _grown(self, log: Log, earlier: Floats) -> TreeRefinement:
        features, seen = TreeFeatures.learn(log), np.flatnonzero(~np.isnan(log.values))
        size = min(len(seen), MAX_PAIRS, MAX_CELLS // (len(features.context) + len(features.attributes) + 20))
        pairs = np.sort(np.random.default_rng(self.seed or 0).choice(seen, size, replace=False))
        values, n_held_out = features.scaled(log.appeals[pairs]), size // 5 * (self.n_trees is None)
        weights = log.relative_weights[pairs]
        weights, kept = weights / weights.mean(), slice(size - n_held_out)

        def regression(start: Floats | None) -> tuple[list[Floats], Floats, Floats]:
            """Trees are flat beyond what they saw, so this goes first, to follow readings that drift."""
            blocks = features.to_train_on(log, pairs, start)
            targets = values - blocks[-1][:, 0]
            slopes = np.r_[0, _ridge(blocks[-1][kept, 1:], targets[kept], weights[kept])]
            return blocks, slopes, targets - blocks[-1] @ slopes

        afresh = features.signals is not None if self.afresh is None else self.afresh
        blocks, slopes, targets = regression(None if afresh else earlier)
        if self.afresh is None and afresh:
            errors = values - features.scaled(earlier[pairs])
            if targets.var() > NEARLY_AS_GOOD * errors.var():
                afresh, (blocks, slopes, targets) = False, regression(earlier)

        least = int(np.clip(size // 300, 20, 200))
        n_edges = 1 if log.schema.network is None else log.n_items
        most = int(np.clip(TREES_A_ROUTE // n_edges, 10, MAX_TREES))
        splits, leaves = boost(
            np.hstack(blocks),
            targets if features.floor is None else np.exp(targets.clip(-3, 4)),
            None if log.pair_weights is None else weights,
            n_held_out,
            loss="squared_error" if features.floor is None else "gamma",
            max_iter=self.n_trees or most,
            max_leaf_nodes=MAX_LEAVES if size > 20_000 else 8,
            min_samples_leaf=least,
            l2_regularization=least,
            learning_rate=max(0.1, 5 / most),
            max_features=0.4,
            random_state=self.seed or 0,
        )
        ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
        by_row, by_item, by_attribute, by_pair = map(splits.on, ends[:-1], ends[1:])
        return TreeRefinement(features, afresh, slopes, by_row, by_item, by_attribute, by_pair, leaves)


def _ridge(X: Floats, targets: Floats, weights: Floats) -> Floats:
    X = X - weights @ X / weights.sum()
    gram = X.T @ (weights[:, None] * X)
    return np.linalg.solve(gram + np.diag(0.02 * gram.diagonal() + 1e-9 * len(X)), weights * targets @ X)
