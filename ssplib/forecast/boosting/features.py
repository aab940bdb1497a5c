"""What trees that are pooled over items see of a (row, item) pair."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Mask

from ...data import Encoding, Log, Requests
from ...data.indexing import group_means
from ...data.matrices import dense, densest, some_columns
from ...data.pairs import row_chunks, spaced_rows
from ...storage.saved import saved
from .signals import Signals

MAX_CONTEXT, MAX_ATTRIBUTES = 48, 320
FOLDS = 5


@saved("tree-features", "encoding context attributes statistics floor signals")
@dataclass(frozen=True, eq=False)
class TreeFeatures:
    """Four blocks: the row's context, the item's statistics, the pair's attributes, and `of_pairs`.

    Attributes:
        context, attributes: the columns that are used of the row's features, and of the pair's.
        statistics: by item, and then for a new one: its mean, its spread and its count.
        floor: for positive costs, which go on the log scale, the least; otherwise None.
    """

    encoding: Encoding
    context: Ints
    attributes: Ints
    statistics: Floats
    floor: float | None
    signals: Signals | None = None

    @classmethod
    def learn(cls, log: Log) -> TreeFeatures:
        assert log.encoding is not None
        seen, some = ~np.isnan(log.values), spaced_rows(len(log.items), 2_000)
        values, floor = log.appeals[seen], None
        if log.schema.network is not None and values.min() >= 0 and (values > 0).mean() > 0.5:
            floor = float(values[values > 0].min())
        attributes = densest(log.pair_features(log.rows[some], log.items[some]), MAX_ATTRIBUTES)
        features = cls(log.encoding, np.arange(0), attributes, _statistics(log, seen), floor)
        scaled, swings = features.scaled(values), np.zeros(len(seen))
        swings[seen] = scaled - group_means(log.items[seen], scaled)[log.items[seen]]
        return replace(features, context=_telling_context(log, swings), signals=Signals.learn(log, swings))

    def scaled(self, values: Floats) -> Floats:
        return values if self.floor is None else np.log(np.maximum(values, self.floor))

    def of_pairs(self, requests: Requests, rows: Ints, items: Ints, start: Floats, means: Floats) -> Floats:
        """The forecast that the trees start from, its departure from the item's mean, and the signals."""
        columns = [self.scaled(start)[:, None], (self.scaled(start) - self.scaled(means))[:, None]]
        if self.signals is not None:
            # Trees cannot subtract, so they are given the differences that show a trend or a surprise.
            signals, n_own = self.signals.of(requests, rows, items), len(self.signals.picks)
            columns += [signals, signals[:, 1:] - signals[:, :1], signals[:, :n_own] - columns[1]]
        return np.hstack(columns)

    def to_train_on(self, log: Log, pairs: Ints, start: Floats | None) -> list[Floats]:
        """The four blocks for some of a log's pairs, with out-of-fold statistics. None starts from means."""
        rows, items, statistics = log.rows[pairs], log.items[pairs], np.empty((len(pairs), 3))
        seen, folds = ~np.isnan(log.values), (np.arange(len(log)) % FOLDS).astype(np.int8)[log.rows]
        for fold in range(FOLDS):
            inside = folds[pairs] == fold
            statistics[inside] = _statistics(log, seen & (folds != fold))[items[inside]]
        means = statistics[:, 0]
        start = means if start is None else start[pairs]
        of_pairs = [
            self.of_pairs(*only_rows(log, rows[chunk]), items[chunk], start[chunk], means[chunk])
            for chunk in row_chunks(len(pairs), 100)
        ]
        attributes = dense(some_columns(log.pair_features(rows, items), self.attributes))
        return [dense(log.features[:, self.context][rows]), statistics, attributes, np.vstack(of_pairs)]


def only_rows(requests: Requests, rows: Ints) -> tuple[Requests, Ints]:
    """The rows that some pairs are in, and each pair's row among those."""
    if len(requests) == 1:
        return requests, rows
    some, places = np.unique(rows, return_inverse=True)
    return requests[some], places


def _telling_context(log: Log, swings: Floats) -> Ints:
    """All of a narrow context; of a wide one, the features that go most with items' swings."""
    if log.features.shape[1] <= MAX_CONTEXT:
        return np.arange(log.features.shape[1])
    some, n_groups = spaced_rows(len(swings), 20_000), 500
    by_row = sparse.csr_array(
        (swings[some], (log.items[some] % n_groups, log.rows[some])), (n_groups, len(log))
    )
    noise = (by_row**2).sum(axis=0) @ log.features**2
    scores = np.ravel(((by_row @ log.features) ** 2).sum(axis=0)) / (noise + noise.mean() / 10 + 1e-30)
    return np.sort(np.argsort(-scores, kind="stable")[: MAX_CONTEXT // 3])


def _statistics(log: Log, kept: Mask) -> Floats:
    """By item, and then for a new one: the mean and spread of some pairs, and the count of all."""
    items, values = log.items[kept], log.appeals[kept]
    counts, mean = np.bincount(items, minlength=log.n_items + 1), values.sum() / max(len(values), 1)
    # Rewards share a scale, so a thin mean is shrunk. Edges' costs do not.
    prior_count = 3 if log.schema.network is None else 1e-6
    means = mean + np.bincount(items, values - mean, len(counts)) / (counts + prior_count)
    spreads = group_means(items, np.abs(values - means[items]), len(counts))
    return np.column_stack([means, spreads / (np.abs(means) + 1e-9), np.r_[log.counts, 0]])
