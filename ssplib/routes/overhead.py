"""The part of a trip's total that no edge causes, such as loading, parking, or a time for each stop.

Spread over the edges, it would make short trips too quick and long ones too slow.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ..data import Log
from ..data.indexing import group_means
from ..data.matrices import dense, densest
from ..data.pairs import spaced_rows
from ..forecast.protocol import CrossFit
from ..storage.saved import saved

MIN_TRIPS, MAX_TRIPS, MAX_FEATURES = 100, 4_000, 40
# An overhead, and then its terms in the context, must each cut the held-out error to this share.
PAYS = 0.95
ROUNDS = 3


@saved("overhead", "columns slopes")
@dataclass(frozen=True)
class Overhead:
    """A constant, and then a slope for each of some `columns` of the context."""

    columns: Ints
    slopes: Floats

    def of(self, features: Matrix) -> Floats:
        """By row."""
        return np.maximum(self.slopes[0] + dense(features[:, self.columns]) @ self.slopes[1:], 0)

    def taken_from(self, log: Log) -> Log:
        """The log with only what its edges cost."""
        assert log.totals is not None
        return replace(log, totals=np.maximum(log.totals - self.of(log.features), log.totals / 20))


def with_overhead(fit: CrossFit, refit: Callable[[Log], CrossFit]) -> tuple[CrossFit, Overhead | None]:
    """The forecast of the edges alone and the overhead, or the same forecast if trips show none."""
    log, overhead = fit.log, None
    if (
        log.totals is None
        or len(rows := np.flatnonzero((log.totals > 0) & (log.observed.sizes > 0))) < MIN_TRIPS
    ):
        return fit, None
    rows = rows[spaced_rows(len(rows), MAX_TRIPS)]
    trips, totals, features = log.observed.take(rows)[0], log.totals[rows], log.features[rows]

    def driving(fit: CrossFit) -> Floats:
        """Trips x 2: the held-out forecast, and its edges' usual costs, which the context has not moved."""
        costs = fit.held_out_pairs(rows[trips.rows], trips.items)
        return np.c_[trips.sums(costs), trips.sums(group_means(trips.items, costs)[trips.items])]

    forecasts = driving(fit)
    error = _held_out_fit(forecasts[:, :1], totals)[1]
    for _ in range(ROUNDS):  # each forecast still holds some of the overhead, and so hides it
        rival, least = None, _held_out_fit(forecasts, totals)[1] if overhead is None else error
        for columns in np.arange(0), densest(features, MAX_FEATURES):
            terms = np.c_[np.ones(len(rows)), dense(features[:, columns])]
            slopes, own = _held_out_fit(np.c_[forecasts, terms], totals)
            # A slow day stretches a trip, and must not pass for a time that is added to it.
            stretched = _held_out_fit(np.c_[forecasts[:, :1], forecasts[:, 1:] * terms], totals)[1]
            if own < PAYS * min(least, stretched):
                rival, least = Overhead(columns, slopes[2:]), own
        if rival is None or not (rival.of(features) > 0).any():
            break
        forecasts = driving(refitted := refit(rival.taken_from(log)))
        if (own := _held_out_fit(forecasts[:, :1], totals - rival.of(features))[1]) > PAYS * error:
            break
        fit, overhead, error = refitted, rival, own
    return fit, overhead


def _held_out_fit(X: Floats, targets: Floats) -> tuple[Floats, float]:
    """Least absolute deviations by reweighting, and the mean error of each row were it left out."""
    weights = np.ones(len(X))
    for _ in range(8):
        gram = X.T * weights @ X
        inverse = np.linalg.inv(gram + np.diag(1e-6 * gram.diagonal() + 1e-12))
        errors = np.abs(targets - X @ (slopes := inverse @ (weights * targets @ X)))
        leverages = weights * ((X @ inverse) * X).sum(axis=1)
        weights = 1 / np.maximum(errors, np.median(errors) + 1e-12 * targets.max())
    return slopes, float(np.mean(errors / np.maximum(1 - leverages, 0.01)))
