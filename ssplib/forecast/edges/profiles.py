"""Profiles: the few smooth functions of the context that edges' costs rise and fall with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.encoding import SECONDS_A_DAY
from ...data.matrices import dense, densest
from ...data.pairs import row_chunks
from ...storage.saved import saved
from .effects import knots_of
from .regression import Step

MAX_FEATURES, MAX_CURVES, MAX_DAYS = 64, 6, 60
PROFILES = 3
FIRST_GUESS = 0.001  # of the variance of an effect along a profile


@saved("context-basis", "columns low high curves clocks")
@dataclass(frozen=True, eq=False)
class ContextBasis:
    """A constant, some features, splines of the numbers, and of the time of day on all days and weekdays."""

    columns: Ints
    low: Floats
    high: Floats
    curves: dict[int, Floats]
    clocks: dict[str, Floats]

    @classmethod
    def learn(cls, log: Log) -> ContextBasis:
        columns = densest(log.features, MAX_FEATURES)
        X = dense(log.features[:, columns])
        numbers = np.flatnonzero(columns < len(log.context.number_names))[:MAX_CURVES]
        curves = {int(column): knots_of(X[:, column], 25 if len(numbers) < 4 else 13) for column in numbers}
        clocks = {name: knots_of(each % SECONDS_A_DAY, 25) for name, each in log.context.dates.items()}
        return cls(columns, X.min(axis=0), X.max(axis=0), curves, clocks)

    @property
    def groups(self) -> Ints:
        """By column of the basis, its group: the constant, the features, or one of the splines."""
        splines = [*self.curves.values(), *(knots for knots in self.clocks.values() for _ in range(2))]
        sizes = [1, len(self.columns), *(max(len(knots) - 1, 0) for knots in splines)]
        return np.repeat(np.arange(len(sizes)), sizes)

    def times(self, requests: Requests, weights: Floats) -> Floats:
        """The product with a matrix, a chunk of rows at a time."""
        chunks = row_chunks(len(requests), len(weights))
        return np.concatenate([weights[:0], *(self.expand(requests[chunk]) @ weights for chunk in chunks)])

    def expand(self, requests: Requests) -> Floats:
        X = dense(requests.features[:, self.columns]).clip(self.low, self.high)
        blocks = [
            np.ones((len(X), 1)),
            X,
            *(_ramps(X[:, column], knots) for column, knots in self.curves.items()),
        ]
        for name, knots in self.clocks.items():
            days, seconds = np.divmod(requests.context.date(name), SECONDS_A_DAY)
            steps = _ramps(seconds, knots)
            blocks += [steps, steps * ((days + 3) % 7 < 5)[:, None]]
        return np.hstack(blocks)


def refit_shift(log: Log, basis: ContextBasis, step: Step) -> Floats:
    """Refit the effect of the context that all edges share, and return its slopes.

    Each day has an effect too, which is not forecast. Without it two slow Thursdays would make a rule.
    """
    model, seen = step.model, step.model.seen
    sums = seen.pairs.sums(seen.precisions[0]) / step.noise[0]
    means = seen.pairs.sums(seen.precisions[0] * step.residuals[0]) / step.noise[0] / np.maximum(sums, 1e-9)
    # The delays within a row go together, so a long row tells little more than a short one.
    shared = max(sums @ (sums * means**2 - 1), 0) / max(sums @ sums, 1e-9)
    weights = seen.row_weights * sums / (1 + shared * sums) + seen.weights[1] / step.noise[1] + 1e-12
    days = _days(log)
    X = np.hstack([basis.expand(log), days[:, None] == np.unique(days)])
    groups = np.pad(basis.groups, (0, len(np.unique(days))), constant_values=basis.groups[-1] + 1)
    slopes = _relevance_ridge(X, model.shift + means + step.residuals[1], weights, groups)
    model.shift = X @ slopes
    general, by_day = np.split(slopes, [len(basis.groups)])
    general[0] += seen.row_weights @ X[:, len(general) :] @ by_day / len(X)  # a day counts as its rows do
    return general


def learn_profiles(log: Log, basis: ContextBasis, general: Floats, step: Step) -> Floats:
    """Basis x profiles: a constant, the general effect, and those along which places differ most."""
    X = basis.expand(log)
    X -= (centre := X.mean(axis=0))
    sizes, axes = np.linalg.eigh(X.T @ X / len(X))
    whiten = axes / np.sqrt(sizes + 0.3)  # only in part, which favours smooth profiles
    by_effect = step.model.effects.T @ (step.scores(step.residuals).T @ (X @ whiten).astype(np.float32))
    by_effect /= np.sqrt(step.information + 1 / FIRST_GUESS)
    leading = np.linalg.eigh(by_effect.T @ by_effect)[1][:, ::-1][:, :PROFILES]
    profiles = np.column_stack([general, whiten @ leading])
    spreads = (X @ profiles).std(axis=0)
    profiles[0] = -centre[1:] @ profiles[1:]
    return np.column_stack(
        [np.arange(len(centre)) == 0, profiles[:, spreads > 1e-6] / spreads[spreads > 1e-6]]
    )


def _days(log: Log) -> Ints:
    """Each row's day, in a cycle that keeps them few; or its own number, if there are too few days."""
    days = np.nan_to_num(next(iter(log.context.dates.values()), np.zeros(len(log)))) // SECONDS_A_DAY
    return (days if len(np.unique(days)) >= 4 else np.arange(len(log))).astype(int) % MAX_DAYS


def _relevance_ridge(X: Floats, targets: Floats, weights: Floats, groups: Ints) -> Floats:
    """Ridge with a penalty for each group of columns but the first, by MacKay's evidence updates."""
    gram, moments = X.T @ (weights[:, None] * X), (weights * targets) @ X
    noise, variances = 1.0, np.r_[100, np.full(groups[-1], 0.01)]
    for _ in range(30):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / variances[groups]))
        slopes, freedom = covariance @ moments / noise, 1 - covariance.diagonal() / variances[groups]
        variances[1:] = (np.bincount(groups, slopes**2) / (np.bincount(groups, freedom) + 1e-6) + 1e-8)[1:]
        noise = float(weights @ (targets - X @ slopes) ** 2 + 1) / max(len(X) - freedom.sum(), 1)
    return slopes


def _ramps(values: Floats, knots: Floats) -> Floats:
    """A column a gap, rising across it from 0 to 1. A ridge penalty on these keeps the function smooth."""
    return np.nan_to_num(((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1), nan=0.5)
