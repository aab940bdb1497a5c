"""How reward falls with the distance from the contexts that an action was shown in.

A logger that targets shows each action in a small region, across which its reward looks flat. Over all
actions the fall shows, and it carries on to where none of them was tried. The distances are those of
Fisher's linear discriminant analysis.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ...data import Log, Requests
from ...data.indexing import take_or
from ...data.matrices import dense, densest, indicators
from ...data.pairs import spaced_rows
from ...storage.saved import saved
from ..pooled.vectors import products

MAX_FEATURES, MAX_PAIRS, PAIRS_AN_ACTION = 48, 200_000, 5
# A logger targets if, along some axis, its actions' centres have this share of one action's variance.
TARGETED = 0.25


@saved("discriminant", "columns centre axes curvatures loadings offsets seen power least floor most")
@dataclass(frozen=True, eq=False)
class DiscriminantRefinement:
    """Scales the reward above the `least`, for the actions that were `seen`.

    The log of the scale, at `most`, is quadratic along the axes, plus a `power` of the earlier forecast.
    """

    columns: Ints
    centre: Floats
    axes: Floats
    curvatures: Floats
    loadings: Floats
    offsets: Floats
    seen: Mask
    power: float
    least: float
    floor: float
    most: float

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        points = self._points(requests)
        logs = products(points, self.loadings, rows, np.minimum(items, len(self.seen) - 1))
        return self._scaled(logs + (points**2 @ self.curvatures)[rows], items, earlier)

    def forecast_rows(self, requests: Requests, earlier: Floats) -> Floats:
        points, items = self._points(requests), np.arange(requests.n_items)
        logs = points @ take_or(self.loadings, items).T + (points**2 @ self.curvatures)[:, None]
        return self._scaled(logs, items, earlier)

    def _points(self, requests: Requests) -> Floats:
        return (dense(requests.features[:, self.columns]) - self.centre) @ self.axes

    def _scaled(self, logs: Floats, items: Ints, earlier: Floats) -> Floats:
        logs += take_or(self.offsets, items) + self.power * np.log(
            np.maximum(earlier - self.least, self.floor)
        )
        scaled = self.least + (earlier - self.least) * np.exp(np.minimum(logs, self.most))
        return np.where(take_or(self.seen, items, False), scaled, earlier)


@saved("discriminant forecaster")
@dataclass
class Discriminant:
    """One Poisson regression for all actions, on top of the earlier forecast."""

    def suits(self, log: Log) -> bool:
        if log.schema.network is not None or log.totals is not None or not log.features.shape[1]:
            return False
        log = log[_sample(log)]
        is_thick = len(log.items) >= PAIRS_AN_ACTION * np.count_nonzero(log.counts)
        return bool(is_thick and np.ptp(log.values) and _Analysis(log).between.max() > TARGETED)

    def refine(self, log: Log, earlier: Floats) -> DiscriminantRefinement:
        earlier, log = earlier[log.observed.take(rows := _sample(log))[1]], log[rows]
        fit, least = _Analysis(log), float(log.appeals.min())
        floor = float(log.appeals.mean() - least) / 1000 or 1.0
        expected, counts = np.maximum(earlier - least, floor), log.counts[log.items]
        # A pair must not count as its own neighbour.
        others = (fit.sums[log.items] - fit.points) / (counts[:, None] - 1 + 1 / fit.between)
        distances = np.square(fit.points - others).sum(axis=1), fit.points**2 @ (1 / (1 + fit.between))
        terms = np.column_stack([*distances, np.log(counts), np.log(expected)])
        intercept, slopes = _poisson(terms, (log.appeals - least) / expected, expected * log.relative_weights)
        to_own, to_all, by_count, power = slopes.tolist()
        centres = fit.sums / (log.counts[:, None] + 1 / fit.between)
        return DiscriminantRefinement(
            fit.columns,
            fit.centre,
            fit.axes,
            curvatures=to_own + to_all / (1 + fit.between),
            loadings=-2 * to_own * centres,
            offsets=intercept + to_own * np.square(centres).sum(axis=1) + by_count * np.log1p(log.counts),
            seen=(log.counts > 0) & (to_own < 0),  # a rise with distance would have no end
            power=power,
            least=least,
            floor=floor,
            most=float(intercept + (terms @ slopes).max()),
        )


class _Analysis:
    """The axes along which one action's rows have variance 1, and the actions' centres that of `between`."""

    def __init__(self, log: Log) -> None:
        from scipy.linalg import eigh

        self.columns = densest(log.features, MAX_FEATURES)
        X = dense(log.features[:, self.columns])[log.rows]
        self.centre = X.mean(axis=0)
        X -= self.centre
        sums, total = indicators(log.items, log.n_items, float).T @ X, X.T @ X
        within = total - sums.T @ (sums / np.maximum(log.counts, 1)[:, None])
        freedom, ridge = max(len(X) - np.count_nonzero(log.counts), 1), 0.01 * np.eye(len(total))
        ratios, self.axes = eigh(total / len(X) + ridge, within / freedom + ridge)
        self.between, self.points, self.sums = np.maximum(ratios - 1, 1e-6), X @ self.axes, sums @ self.axes


def _poisson(terms: Floats, ratios: Floats, weights: Floats) -> tuple[float, Floats]:
    from sklearn.linear_model import PoissonRegressor

    if not ratios @ weights > 0:
        return 0, np.zeros(terms.shape[1])
    means, spreads = terms.mean(axis=0), terms.std(axis=0) + 1e-9
    model = PoissonRegressor(alpha=10 / len(terms), solver="newton-cholesky")
    slopes = model.fit((terms - means) / spreads, ratios, weights).coef_ / spreads
    return model.intercept_ - means @ slopes, slopes


def _sample(log: Log) -> Ints:
    return spaced_rows(len(log), len(log) * MAX_PAIRS // len(log.items))
