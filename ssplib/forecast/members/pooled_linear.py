"""One ridge or logistic regression for all items: features, their products, and user and item effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from oracles.arrays import Floats, Ints, Matrix

from ...data import Log, Requests
from ...data.indexing import take_or
from ...data.matrices import dense, indicators, principal_axes
from ...data.pairs import row_chunks, spaced_rows
from ...storage.saved import saved
from ..pooled.ids import Users
from ..pooled.mixed_model import MixedModel, Side

PRODUCT_COMPONENTS = 32
MAX_ROTATED_FEATURES = 500
MAX_DENSIFIED_CELLS = 20_000_000
PAIRS_TO_TUNE_ON = 200_000
ROWS_FOR_COMPONENTS = 10_000


@saved("pooled linear", "users user_effects item_effects row_map item_map row_shift item_shift unit logistic")
@dataclass(frozen=True)
class PooledLinearForecast:
    """Each side's `features @ map + shift` is its own score, followed by its factors for the products."""

    users: Users
    user_effects: Floats
    item_effects: Floats
    row_map: Floats
    item_map: Floats
    row_shift: Floats
    item_shift: Floats
    unit: float
    is_logistic: bool

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        return self.means(self.scores(requests, rows, items))

    def forecast_rows(self, requests: Requests) -> Floats:
        return self.means(self.row_scores(requests))

    def scores(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        left, right = self._of_rows(requests)[rows], self._of_pairs(requests, rows, items)
        return left[:, 0] + right[:, 0] + np.einsum("ij,ij->i", left[:, 1:], right[:, 1:])

    def row_scores(self, requests: Requests) -> Floats:
        items = np.arange(requests.n_items)
        if requests.offered is not None:
            rows = np.arange(len(requests)).repeat(len(items))
            return self.scores(requests, rows, np.tile(items, len(requests))).reshape(-1, len(items))
        left, right = self._of_rows(requests), self._of_pairs(requests, np.zeros_like(items), items)
        return left[:, :1] + right[:, 0] + left[:, 1:] @ right[:, 1:].T

    def _of_rows(self, requests: Requests) -> Floats:
        scores = requests.features @ self.row_map + self.row_shift
        if self.users:
            scores[:, 0] += take_or(self.user_effects, self.users.numbers(requests))
        return scores

    def _of_pairs(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        scores = requests.pair_features(rows, items) @ self.item_map + self.item_shift
        scores[:, 0] += take_or(self.item_effects, items)
        return scores

    def means(self, scores: Floats) -> Floats:
        return self.unit * (expit(scores) if self.is_logistic else scores)


@saved("pooled linear forecaster", "penalties")
@dataclass(frozen=True)
class PooledLinear:
    """Scores a pair from its own features, so a new item or a new price needs no refit."""

    penalties: tuple[float, ...] | None = None

    def suits(self, log: Log) -> bool:
        has_attributes = log.encoding is not None and log.encoding.usual.names
        return log.schema.network is None and bool(has_attributes or Users.of(log))

    def tuned(self, log: Log) -> PooledLinear:
        if self.penalties is not None:
            return self
        problem = _Problem(log[spaced_rows(len(log), len(log) * PAIRS_TO_TUNE_ON // len(log.observed))])
        return PooledLinear(tuple(problem.model.tuned_penalties().tolist()))

    def fit(self, log: Log) -> PooledLinearForecast:
        penalties, problem = np.array(self.tuned(log).penalties), _Problem(log)
        return problem.forecast(problem.model.solve(penalties))


class _Components:
    """Features turned to their principal axes: the same ridge fit, in far fewer solver steps.

    Wide features stay as they are, and only their leading components are taken, for the products.
    """

    def __init__(self, features: Matrix, has_products: bool) -> None:
        count, width = features.shape
        sample = features[spaced_rows(count, ROWS_FOR_COMPONENTS)]
        fits = not sparse.issparse(features) or count * width <= MAX_DENSIFIED_CELLS
        self.is_rotated = fits and width <= MAX_ROTATED_FEATURES
        self.centre = np.ravel(sample.mean(axis=0))
        if self.is_rotated:
            # Every axis is kept: a feature that is constant in the sample may vary elsewhere.
            centred = dense(sample) - self.centre
            self.axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        else:
            self.axes = principal_axes(sample, PRODUCT_COMPONENTS * has_products)[0]
        self.n_leading = min(self.axes.shape[1], PRODUCT_COMPONENTS * has_products)
        self.scores = np.empty((count, self.axes.shape[1]), np.float32)
        for chunk in row_chunks(*self.scores.shape):
            self.scores[chunk] = features[chunk] @ self.axes - self.centre @ self.axes
        self.features = self.scores if self.is_rotated else features.astype(np.float32)

    def side(self, units: Ints, ids: Matrix) -> Side:
        return Side(units, self.features, ids, self.scores[units, : self.n_leading])

    def affine(self, slopes: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """The map and shift that give the score and the factors from the features as they came."""
        own = self.axes @ slopes if self.is_rotated else slopes
        table = np.column_stack([own, self.axes[:, : self.n_leading] @ factors])
        shift = -self.centre @ table
        shift[0] *= self.is_rotated
        return table, shift


class _Problem:
    """A log as a mixed model, and the way back from its coefficients to a forecast."""

    def __init__(self, log: Log) -> None:
        self.users, self.n_items = Users.of(log), log.n_items
        self.items, places = np.unique(log.items, return_inverse=True)
        if log.offered is None:
            units, ids = places, np.arange(len(self.items))
            features = log.pair_features(np.zeros_like(self.items), self.items)
        else:
            units, ids, features = np.arange(len(places)), places, _pair_features(log)
        has_products = bool(features.shape[1] and log.features.shape[1])
        self.of_rows, self.of_items = (_Components(each, has_products) for each in (log.features, features))
        row_side = self.of_rows.side(log.rows, indicators(self.users.numbers(log), len(self.users)))
        item_side = self.of_items.side(units, indicators(ids, len(self.items)))

        values, weights, sums = _observations(log)
        top = float(log.values.max())
        is_logistic = sums is None and top > 0 and bool(((log.values == 0) | (log.values == top)).all())
        sizes = np.ones(len(values)) if sums is None else sums.sum(axis=1)
        self.centre = 0.0 if is_logistic else float(weights @ values / (weights @ sizes))
        values = values - self.centre * sizes
        self.unit = top if is_logistic else float(np.sqrt(np.average(values**2, weights=weights))) or 1.0
        self.model = MixedModel(row_side, item_side, values / self.unit, weights, sums, is_logistic)

    def forecast(self, coefficients: list[Floats]) -> PooledLinearForecast:
        intercept, row_slopes, user_effects, item_slopes, effects, products = coefficients
        table = products.reshape(self.of_rows.n_leading, self.of_items.n_leading)
        left, strengths, right = np.linalg.svd(table, full_matrices=False)
        row_map, row_shift = self.of_rows.affine(row_slopes, left * strengths)
        item_map, item_shift = self.of_items.affine(item_slopes, right.T)
        row_shift[0] += intercept[0] + self.centre / self.unit
        item_effects = np.zeros(self.n_items, np.float32)
        item_effects[self.items] = effects
        parts = user_effects.astype(np.float32), item_effects, row_map, item_map, row_shift, item_shift
        return PooledLinearForecast(self.users, *parts, self.unit, self.model.is_logistic)


def _pair_features(log: Log) -> Matrix:
    """In blocks, since looking attributes up takes several copies of them."""
    chunks = row_chunks(len(log.observed), 16)
    blocks = [log.pair_features(log.rows[chunk], log.items[chunk]).astype(np.float32) for chunk in chunks]
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)


def _observations(log: Log) -> tuple[Floats, Floats, Matrix]:
    """The value and weight of each pair or total, and what sums the pairs to them if any is a total."""
    weights = log.relative_weights
    if not (hidden := np.isnan(log.values)).any():
        return log.appeals, weights, None
    seen, rows = np.flatnonzero(~hidden), np.unique(log.rows[hidden])
    rows = rows[~np.isnan(log.row_totals[rows])]
    shares = np.ones(len(hidden)) if log.exposures is None else log.exposures
    members = sparse.csr_array((shares, np.arange(len(hidden)), log.observed.starts))[rows]
    sums = sparse.vstack([indicators(seen, len(hidden)), members], format="csr")
    # A total of n pairs is n times as noisy as one.
    of_totals = log.row_weights[rows] / members.sum(axis=1)
    values = np.r_[log.appeals[seen], log.row_totals[rows]]
    return values, np.r_[weights[seen], of_totals], sums
