"""Matrix factorisation over user and item ids, on top of what the pooled linear model reads from features."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.matrices import principal_axes
from ...storage.saved import saved
from ..pooled.ids import Users
from ..pooled.variational import factorise
from ..pooled.vectors import Meetings, Vectors
from .pooled_linear import PooledLinear, PooledLinearForecast

MIN_RANK, MAX_RANK = 8, 24
MAX_MOMENT_CELLS = 30_000_000
SIDE_COMPONENTS = 24


@saved("factors", "pooled vectors")
@dataclass(frozen=True)
class FactorForecast:
    """The pooled score, plus a product of vectors where the user is known."""

    pooled: PooledLinearForecast
    vectors: Vectors

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        tastes = self.vectors.products(requests, rows, items)
        return self.pooled.means(self.pooled.scores(requests, rows, items) + tastes)

    def forecast_rows(self, requests: Requests) -> Floats:
        scores = self.pooled.row_scores(requests)
        tastes = self.vectors.products(requests, *np.indices(scores.shape).reshape(2, -1))
        return self.pooled.means(scores + tastes.reshape(scores.shape))


@saved("factors forecaster", "pooled")
@dataclass(frozen=True)
class Factors:
    """Learns each user's taste. Users who met the same items, and items alike in features, share a prior."""

    pooled: PooledLinear = field(default_factory=PooledLinear)

    def suits(self, log: Log) -> bool:
        return Users.of(log).return_in(log)

    def tuned(self, log: Log) -> Factors:
        return Factors(self.pooled.tuned(log))

    def fit(self, log: Log) -> FactorForecast | PooledLinearForecast:
        pooled, met = self.pooled.fit(log), Meetings.of(log)
        if not met:
            return pooled
        # The effects are learned again with the factors: alone, a niche item's takes credit for its fans.
        user_effects = pooled.user_effects[met.user_numbers]
        item_effects = pooled.item_effects[met.item_numbers]
        offsets = pooled.scores(log, log.rows, log.items)[met.pairs]
        offsets -= user_effects[met.users] + item_effects[met.items]
        targets, weights = log.appeals[met.pairs] / pooled.unit, log.relative_weights[met.pairs]
        count = sum(met.shape)
        rank = min(np.clip(0.8 * len(met) / count, MIN_RANK, MAX_RANK), np.sqrt(MAX_MOMENT_CELLS / count))
        left, right = factorise(met, targets, offsets, weights, _sides(met), int(rank), pooled.is_logistic)
        left[:, 1] -= user_effects
        right[:, 0] -= item_effects
        return FactorForecast(pooled, met.vectors(left, right, new_item=right.mean(axis=0)))


def _sides(met: Meetings) -> tuple[Floats, Floats]:
    """What is known of each user and item apart from the values: how often it met which, and its features."""
    left, right = met.lifts(np.ones(len(met), bool), SIDE_COMPONENTS)
    of_users, of_items = (np.log1p(np.bincount(each)) for each in (met.users, met.items))
    features = met.log.pair_features(np.zeros_like(met.item_numbers), met.item_numbers)
    described = features @ principal_axes(features, SIDE_COMPONENTS)[0]
    return _standardised(of_users, left), _standardised(of_items, right, described)


def _standardised(*blocks: Floats) -> Floats:
    columns = np.column_stack(blocks)
    columns = columns[:, columns.std(axis=0) > 1e-5 * np.abs(columns).max(axis=0)]
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)
