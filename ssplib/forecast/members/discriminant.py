"""How reward falls with the distance from the contexts that an action was shown in.

A logger that targets shows each action in a small region, across which its reward looks flat. Over all
actions the fall shows, and it carries on to where none of them was tried. The distances are those of
Fisher's linear discriminant analysis.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.indexing import take_or
from ...data.matrices import dense, densest, indicators
from ...data.pairs import spaced_rows
from ...storage.saved import saved
from ..pooled.vectors import products
from ..rescaling import log_factor

MAX_FEATURES, MAX_PAIRS, PAIRS_AN_ACTION = 48, 200_000, 3
# A logger targets if, along some axis, its actions' centres have this share of one action's variance.
TARGETED = 0.25
# Of the slopes. An action gains nothing by being rare, and the earlier forecast keeps its order.
BOUNDS = (-np.inf, -np.inf, 0, -0.5), (0, np.inf, np.inf, 0.5)


@saved("discriminant", "columns centre axes curvatures places loadings offsets power least floor most")
@dataclass(frozen=True, eq=False)
class DiscriminantRefinement:
    """Scales the reward above the `least`. An action's loadings and offset are at its place; 0 if unseen.

    The log of the scale, at `most`, is quadratic along the axes, plus a `power` of the earlier forecast.
    """

    columns: Ints
    centre: Floats
    axes: Floats
    curvatures: Floats
    places: Ints
    loadings: Floats
    offsets: Floats
    power: float
    least: float
    floor: float
    most: float

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        points, places = self._points(requests), take_or(self.places, items)
        logs = products(points, self.loadings, rows, places) + (points**2 @ self.curvatures)[rows]
        return self._scaled(logs + self.offsets[places], earlier)

    def forecast_rows(self, requests: Requests, earlier: Floats) -> Floats:
        points, places = self._points(requests), take_or(self.places, np.arange(requests.n_items))
        logs = points @ self.loadings.T + (points**2 @ self.curvatures)[:, None] + self.offsets
        return self._scaled(logs.take(places, axis=1), earlier)

    def _points(self, requests: Requests) -> Floats:
        return (dense(requests.features[:, self.columns]) - self.centre) @ self.axes

    def _scaled(self, logs: Floats, earlier: Floats) -> Floats:
        logs += self.power * np.log(np.maximum(excess := earlier - self.least, self.floor))
        return self.least + excess * np.exp(np.minimum(logs, self.most))


@saved("discriminant forecaster")
@dataclass
class Discriminant:
    """One Poisson regression for all actions, on top of the earlier forecast."""

    # Held-out rows are the logger's picks too, so they hardly show the error that this removes.
    needs_trial: ClassVar[bool] = False

    def suits(self, log: Log) -> bool:
        if log.schema.network is not None or log.totals is not None or not log.features.shape[1]:
            return False
        log = log[_sample(log)]
        is_thick = np.mean(log.counts[log.items] >= PAIRS_AN_ACTION) > 0.5
        return bool(is_thick and np.ptp(log.values) and _Analysis(log).between.max() > TARGETED)

    def refine(self, log: Log, earlier: Floats) -> DiscriminantRefinement:
        earlier, log = earlier[log.observed.take(rows := _sample(log))[1]], log[rows]
        fit, least = _Analysis(log), float(log.appeals.min())
        floor, own = float(log.appeals.mean() - least) / 1000 or 1.0, fit.places[log.items]
        expected = np.maximum(earlier - least, floor)
        # A pair must not count as its own neighbour.
        others = (fit.sums[own] - fit.points) / (fit.counts[own, None] - 1 + 1 / fit.between)
        distances = np.square(fit.points - others).sum(axis=1), fit.points**2 @ (1 / (1 + fit.between))
        terms = np.column_stack([*distances, np.log(fit.counts[own]), np.log(expected)])
        level, slopes = log_factor(terms, log.appeals - least, expected, log.relative_weights, *BOUNDS)
        if slopes[0] == 0:  # reward does not fall with distance
            level, slopes = 0, 0 * slopes
        to_own, to_all, by_count, power = slopes.tolist()
        centres = fit.sums / (fit.counts[:, None] + 1 / fit.between)
        return DiscriminantRefinement(
            fit.columns,
            fit.centre,
            fit.axes,
            curvatures=to_own + to_all / (1 + fit.between),
            places=fit.places,
            loadings=(-2 * to_own * centres).astype(np.float32),
            offsets=level + to_own * np.square(centres).sum(axis=1) + by_count * np.log1p(fit.counts),
            power=power,
            least=least,
            floor=floor,
            most=float(level + (terms @ slopes).max()),
        )


class _Analysis:
    """The axes along which one action's rows have variance 1, and the actions' centres that of `between`."""

    def __init__(self, log: Log) -> None:
        from scipy.linalg import eigh

        self.columns = densest(log.features, MAX_FEATURES)
        self.places = np.cumsum(log.counts > 0, dtype=np.int32) * (log.counts > 0)
        self.counts = np.bincount(self.places[log.items])
        X = dense(log.features[:, self.columns])[log.rows]
        self.centre = X.mean(axis=0)
        X -= self.centre
        sums, total = indicators(self.places[log.items], len(self.counts), float).T @ X, X.T @ X
        within = total - sums.T @ (sums / np.maximum(self.counts, 1)[:, None])
        freedom, ridge = max(len(X) - np.count_nonzero(self.counts), 1), 0.01 * np.eye(len(total))
        ratios, self.axes = eigh(total / len(X) + ridge, within / freedom + ridge)
        self.between, self.points, self.sums = np.maximum(ratios - 1, 1e-6), X @ self.axes, sums @ self.axes


def _sample(log: Log) -> Ints:
    return spaced_rows(len(log), len(log) * MAX_PAIRS // len(log.items))
