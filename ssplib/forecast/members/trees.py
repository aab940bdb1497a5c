"""Boosted trees over (row, item) pairs, pooled over the items, that correct the forecast so far."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints, Matrix

from ...data import Encoding, Log, Requests
from ...data.columns import dense
from ...data.pairs import row_chunks, spaced_rows
from ...storage.saved import saved
from ..signals import Signals
from ..tree_ensemble import MAX_LEAVES, Splits, boost, leaf_sums

MAX_PAIRS, MAX_CELLS = 100_000, 5_000_000
MIN_PAIRS = 1_000
MAX_CONTEXT, MAX_ATTRIBUTES = 48, 320
MAX_TREES = 200
TREES_A_ROUTE = 600_000  # edges x trees: a route needs every edge's forecast
MAX_CACHED_MASKS = 20_000_000
FOLDS, PRIOR_COUNT = 5, 3


@saved("tree-features", "encoding context attributes statistics floor signals")
@dataclass(frozen=True, eq=False)
class TreeFeatures:
    """What the trees see of a pair.

    Attributes:
        context, attributes: the columns of the row's features, and of the pair's.
        statistics: by item, and then for a new one: its mean, its spread and its count.
        floor: on the log scale, the least forecast that is divided by; otherwise None.
    """

    encoding: Encoding
    context: Ints
    attributes: Ints
    statistics: Floats
    floor: float | None
    signals: Signals | None

    def scaled(self, values: Floats) -> Floats:
        return values if self.floor is None else np.log(np.maximum(values, self.floor))

    def of_pairs(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats, means: Floats) -> Floats:
        """The forecast so far, its departure from the item's mean, and the signals."""
        columns = [self.scaled(earlier)[:, None], (self.scaled(earlier) - self.scaled(means))[:, None]]
        if self.signals is not None:
            # Trees cannot subtract, so they are given the differences that show a trend or a surprise.
            signals, n_own = self.signals.of(requests, rows, items), len(self.signals.picks)
            columns += [signals, signals[:, 1:] - signals[:, :1], signals[:, :n_own] - columns[1]]
        return np.hstack(columns)


@saved("boosted-trees", "features by_row by_item by_attribute by_pair leaves")
@dataclass(frozen=True, eq=False)
class TreeRefinement:
    """The trees' splits, sorted by what they look at. Their sum is added, or is the log of a factor."""

    features: TreeFeatures
    by_row: Splits
    by_item: Splits
    by_attribute: Splits
    by_pair: Splits
    leaves: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        sums = np.empty(len(rows))
        for chunk in row_chunks(len(rows), len(self.leaves)):
            sums[chunk] = leaf_sums(
                self.leaves, self._masks(*_part(requests, rows[chunk]), items[chunk], earlier[chunk])
            )
        return earlier + sums if self.features.floor is None else earlier * np.exp(sums)

    def _masks(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Array:
        features, known = self.features, np.minimum(items, len(self.features.statistics) - 1)
        masks = self.by_pair.reach(
            features.of_pairs(requests, rows, items, earlier, features.statistics[known, 0])
        )
        masks &= self.by_row.reach(_some(requests.features, features.context))[rows]
        is_usual = requests.offered is None and not requests.new_items
        if is_usual and len(features.statistics) * len(self.leaves) < MAX_CACHED_MASKS:
            masks &= self._usual_masks[items]
        else:
            masks &= self.by_item.reach(features.statistics[known])
            masks &= self.by_attribute.reach(_some(requests.pair_features(rows, items), features.attributes))
        return masks

    @cached_property
    def _usual_masks(self) -> Array:
        attributes = _some(self.features.encoding.item_features, self.features.attributes)
        return self.by_item.reach(self.features.statistics[:-1]) & self.by_attribute.reach(attributes)


@dataclass
class BoostedTrees:
    """One ensemble for all items. `tuned` finds `n_trees`, by stopping early on the last fifth of the rows."""

    n_trees: int | None = None
    seed: int | None = None

    def suits(self, log: Log) -> bool:
        """Pooling needs something that tells items apart: attributes, or columns enough to have their own."""
        assert log.encoding is not None
        if np.count_nonzero(~np.isnan(log.values[:: 1 + len(log.values) // 100_000])) < MIN_PAIRS:
            return False
        if log.schema.network is None:
            return bool(log.encoding.usual.names)
        has_own_columns = len(log.context.number_names) >= max(12, log.n_items / 4)
        return bool(log.encoding.varying) or has_own_columns

    def tuned(self, log: Log, earlier: Floats) -> BoostedTrees:
        return (
            self if self.n_trees is not None else replace(self, n_trees=len(self._grown(log, earlier).leaves))
        )

    def refine(self, log: Log, earlier: Floats) -> TreeRefinement:
        return self.tuned(log, earlier)._grown(log, earlier)

    def _grown(self, log: Log, earlier: Floats) -> TreeRefinement:
        rng, features = np.random.default_rng(self.seed or 0), _learn_features(log)
        seen = np.flatnonzero(~np.isnan(log.values))
        size = min(len(seen), MAX_PAIRS, MAX_CELLS // (len(features.context) + len(features.attributes) + 20))
        sample = seen[np.sort(rng.choice(len(seen), size, replace=False))]
        rows, items, values, earlier = (
            log.rows[sample],
            log.items[sample],
            log.appeals[sample],
            earlier[sample],
        )
        statistics = np.empty((size, 3))
        for fold in range(FOLDS):
            inside = rows % FOLDS == fold
            statistics[inside] = _statistics(log, seen[log.rows[seen] % FOLDS != fold])[items[inside]]
        blocks = [
            dense(log.features[:, features.context][rows]),
            statistics,
            _some(log.pair_features(rows, items), features.attributes),
            np.vstack(
                [
                    features.of_pairs(*_part(log, rows[c]), items[c], earlier[c], statistics[c, 0])
                    for c in row_chunks(size, 100)
                ]
            ),
        ]
        weights = None if log.pair_weights is None else log.pair_weights[sample]
        if features.floor is None:
            targets = values - earlier
        else:
            targets = (values / np.maximum(earlier, features.floor)).clip(0.05)
            targets = np.minimum(targets, max(np.quantile(targets, 0.999), 5))
        least = int(np.clip(size // 300, 20, 200))
        most = (
            MAX_TREES
            if log.schema.network is None
            else int(np.clip(TREES_A_ROUTE // log.n_items, 10, MAX_TREES))
        )
        splits, leaves = boost(
            np.hstack(blocks),
            targets,
            None if weights is None else weights / weights.mean(),
            n_held_out=size // 5 if self.n_trees is None else 0,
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
        return TreeRefinement(features, *(splits.on(*ends[at : at + 2]) for at in range(4)), leaves)


def _learn_features(log: Log) -> TreeFeatures:
    assert log.encoding is not None
    seen, some = np.flatnonzero(~np.isnan(log.values)), spaced_rows(len(log.items), 2_000)
    values, floor = log.appeals[seen], None
    if log.schema.network is not None and values.min() >= 0 and (values > 0).mean() > 0.5:
        floor = float(values[values > 0].min())
    attributes = _densest(log.pair_features(log.rows[some], log.items[some]), MAX_ATTRIBUTES)
    features = TreeFeatures(log.encoding, np.arange(0), attributes, _statistics(log, seen), floor, None)
    scaled, swings = features.scaled(values), np.zeros(len(log.items))
    sums, counts = (np.bincount(log.items[seen], part, log.n_items) for part in (scaled, None))
    swings[seen] = scaled - (sums / np.maximum(counts, 1))[log.items[seen]]
    return replace(features, context=_telling_context(log, swings), signals=Signals.learn(log, swings))


def _telling_context(log: Log, swings: Floats) -> Ints:
    """All of a narrow context; of a wide one, the features that go most with items' swings."""
    if log.features.shape[1] <= MAX_CONTEXT:
        return np.arange(log.features.shape[1])
    some = spaced_rows(len(swings), 20_000)
    groups = np.unique(log.items[some], return_inverse=True)[1] % 500
    by_row = sparse.csr_array((swings[some], (groups, log.rows[some])), (500, len(log)))
    noise = (by_row**2).sum(axis=0) @ log.features**2
    scores = np.ravel(((by_row @ log.features) ** 2).sum(axis=0)) / (noise + noise.mean() / 10 + 1e-30)
    return np.sort(np.argsort(-scores, kind="stable")[: MAX_CONTEXT // 3])


def _statistics(log: Log, pairs: Ints) -> Floats:
    """By item, and then for a new one: the mean and spread of some pairs, and the count of all."""
    items, values = log.items[pairs], log.appeals[pairs]
    counts, mean = np.bincount(items, minlength=log.n_items + 1), values.sum() / max(len(values), 1)
    means = mean + np.bincount(items, values - mean, len(counts)) / (counts + PRIOR_COUNT)
    spreads = np.bincount(items, np.abs(values - means[items]), len(counts)) / np.maximum(counts, 1)
    return np.column_stack([means, spreads / (np.abs(means) + 1e-9), np.r_[log.counts, 0]])


def _part(requests: Requests, rows: Ints) -> tuple[Requests, Ints]:
    """Only the rows that some pairs are in, and each pair's row among those."""
    if len(requests) == 1:
        return requests, rows
    some, places = np.unique(rows, return_inverse=True)
    return requests[some], places


def _densest(X: Matrix, most: int) -> Ints:
    return np.sort(np.argsort(-np.ravel((X != 0).sum(axis=0)), kind="stable")[:most])


def _some(X: Matrix, columns: Ints) -> Floats:
    return dense(X if len(columns) == X.shape[1] else X[:, columns])
