"""Matrix factorisation over user and item ids, on top of what the pooled linear model reads from features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix

from ...data import Log, Requests
from ...storage.saved import saved
from .ids import Users, rows_or_zero
from .low_rank import right_singular
from .pooled_linear import PooledLinear, PooledLinearForecast, relative_weights
from .variational import factorise

MIN_RANK, MAX_RANK = 8, 20
MAX_MOMENT_CELLS = 30_000_000
SIDE_COMPONENTS = 24


@saved("factors", "pooled user_vectors item_vectors item_places")
@dataclass(frozen=True)
class FactorForecast:
    """The pooled score plus a product of vectors. A new user's is zero, and a new item's the first."""

    pooled: PooledLinearForecast
    user_vectors: Floats
    item_vectors: Floats
    item_places: Ints

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        tastes = np.einsum("ij,ij->i", self._of_rows(requests)[rows], self._of_items(items))
        return self.pooled.means(self.pooled.scores(requests, rows, items) + tastes)

    def forecast_rows(self, requests: Requests) -> Floats:
        tastes = self._of_rows(requests) @ self._of_items(np.arange(requests.n_items)).T
        return self.pooled.means(self.pooled.row_scores(requests) + tastes)

    def _of_rows(self, requests: Requests) -> Floats:
        return rows_or_zero(self.user_vectors, self.pooled.users.numbers(requests))

    def _of_items(self, items: Ints) -> Floats:
        return self.item_vectors[rows_or_zero(self.item_places, items)]


@dataclass(frozen=True)
class Factors:
    """Learns each user's taste. Users who met the same items, and items alike in features, share a prior."""

    pooled: PooledLinear = PooledLinear()  # noqa: RUF009 (it is frozen)

    def suits(self, log: Log) -> bool:
        return Users.of(log).return_in(log)

    def tuned(self, log: Log) -> Factors:
        return Factors(self.pooled.tuned(log))

    def fit(self, log: Log) -> FactorForecast | PooledLinearForecast:
        pooled = self.pooled.fit(log)
        numbers, weights = pooled.users.numbers(log)[log.rows], relative_weights(log)
        pairs = np.flatnonzero((numbers >= 0) & (weights > 0) & ~np.isnan(log.values))
        if not len(pairs):
            return pooled
        pairs = pairs[np.argsort(numbers[pairs], kind="stable")]
        users, by_user = np.unique(numbers[pairs], return_inverse=True)
        items, by_item = np.unique(log.items[pairs], return_inverse=True)

        # The effects are learned again with the factors: alone, a niche item's takes credit for its fans.
        user_effects, item_effects = pooled.user_effects[users], pooled.item_effects[items]
        offsets = pooled.scores(log, log.rows, log.items)[pairs] - user_effects[by_user] - item_effects[by_item]
        sides = _sides(by_user, by_item, log.pair_features(np.zeros_like(items), items))
        count = len(users) + len(items)
        rank = min(np.clip(0.6 * len(pairs) / count, MIN_RANK, MAX_RANK), np.sqrt(MAX_MOMENT_CELLS / count))
        targets = log.appeals[pairs] / pooled.unit
        left, right = factorise(
            (by_user, by_item), targets, offsets, weights[pairs], sides, int(rank), pooled.is_logistic
        )
        left[:, 1] -= user_effects
        right[:, 0] -= item_effects

        user_vectors = np.zeros((len(pooled.users), left.shape[1]), np.float32)
        places = np.zeros(log.n_items, np.int32)
        user_vectors[users], places[items] = left, 1 + np.arange(len(items))
        return FactorForecast(pooled, user_vectors, np.vstack([right.mean(axis=0), right]), places)


def _sides(users: Ints, items: Ints, features: Matrix) -> tuple[Floats, Floats]:
    """What is known of each user and item apart from the values: how often it met which, and its features."""
    of_users, of_items = ((np.bincount(each) + 4.0)[:, None] ** -0.5 for each in (users, items))
    met = sparse.csr_array(((of_users[users] * of_items[items]).ravel().astype(np.float32), (users, items)))
    axes = right_singular(met, SIDE_COMPONENTS)[1].astype(np.float32)
    described = features @ right_singular(features, SIDE_COMPONENTS)[1]
    return (
        _standardised(np.log(of_users), of_users * (met @ axes)),
        _standardised(np.log(of_items), of_items * axes, described),
    )


def _standardised(*blocks: Floats) -> Floats:
    columns = np.hstack(blocks)
    columns = columns[:, columns.std(axis=0) > 1e-5 * np.abs(columns).max(axis=0)]
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)
