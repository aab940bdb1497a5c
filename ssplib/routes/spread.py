"""How a trip's range depends on its context: wider where errors were, and where no trip has been."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints, Matrix, contiguous_folds

from ..data.matrices import dense, densest
from ..storage.saved import saved

MAX_FEATURES, FOLDS = 40, 5
PENALTIES = 3.0, 30.0, 300.0
# The slopes must cut the held-out squared error to this share.
PAYS = 0.97
SWAYS = 0.1, 0.5


@saved("spread by context", "columns centre slopes bounds precision familiar sway")
@dataclass(frozen=True)
class ContextSpread:
    """A ridge regression of the log of an error's size on some `columns` of the context.

    Attributes:
        bounds: the least and the greatest fitted value.
        precision, familiar: these give a context's leverage, and the most that training had.
        sway: the relative error in a context unlike any of training.
    """

    columns: Ints
    centre: Floats
    slopes: Floats
    bounds: tuple[float, float]
    precision: Floats
    familiar: float
    sway: float

    @classmethod
    def learn(cls, features: Matrix, errors: Floats, swings: Floats) -> ContextSpread:
        """From trips in time order. `swings` are the shares by which the context moved their forecasts."""
        columns = densest(features, MAX_FEATURES)
        X, sizes = dense(features[:, columns]), np.log(np.abs(errors) + np.abs(errors).mean() / 200 + 1e-300)
        X, sizes = X - (centre := X.mean(axis=0)), sizes - sizes.mean()
        gram, moments, ridge = X.T @ X, sizes @ X, np.eye(len(columns))
        misses = np.zeros(len(PENALTIES))
        for fold in contiguous_folds(len(X), FOLDS):
            grams = gram - X[fold].T @ X[fold] + np.multiply.outer(PENALTIES, ridge)
            slopes = np.linalg.solve(grams, moments - sizes[fold] @ X[fold])
            misses += ((slopes @ X[fold].T - sizes[fold]) ** 2).sum(axis=1)
        slopes = np.linalg.solve(gram + PENALTIES[misses.argmin()] * ridge, moments)
        slopes *= misses.min() < PAYS * (sizes @ sizes)
        precision, fitted = np.linalg.inv(gram + ridge), X @ slopes
        leverage = float(np.quantile(((X @ precision) * X).sum(axis=1), 0.99))
        bounds = float(fitted.min()), float(fitted.max())
        sway = float(np.clip(swings.std(), *SWAYS))
        return cls(columns, centre, slopes, bounds, precision, leverage / (1 - leverage), sway)

    def of(self, features: Matrix) -> tuple[Floats, Floats]:
        """By row: a factor on the range's width, and the relative error that an unfamiliar context adds."""
        X = dense(features[:, self.columns]) - self.centre
        novelty = np.sqrt(((X @ self.precision) * X).sum(axis=1)) - np.sqrt(self.familiar)
        return np.exp((X @ self.slopes).clip(*self.bounds)), self.sway * novelty.clip(0, 1)
