"""Penalised least squares for a block of items, on all rows and without each fold, in one pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats

from ..folds import Folds
from .links import logistic

MAX_NEWTON_STEPS = 12
MAX_SCORE_STEP = 2.0


@dataclass(frozen=True)
class Solution:
    """Fit i leaves fold i out, and the last fit uses every row.

    Attributes:
        slopes: fits x features x items.
        local_slopes: fits x items x k, for the items' own features.
    """

    slopes: Floats
    local_slopes: Floats | None


@dataclass(frozen=True)
class RidgeSystem:
    """A design with its prior: slopes are drawn towards `prior` (fits x features x items, or 0)."""

    design: Floats
    local: Floats | None
    penalties: Floats
    prior: Floats
    folds: Folds
    weights: Floats | None = None
    local_penalty: float = 1.0

    def solve(self, targets: Floats, weights: Floats | None = None, *, every_fold: bool = True) -> Solution:
        """Fit targets (rows x items). Each fold's fit comes from subtracting that fold's sums."""
        design, local, folds = self.design, self.local, self.folds if every_fold else None
        if self.weights is not None:
            weights = self.weights[:, None] * (1 if weights is None else weights)
        if weights is not None:
            root = np.sqrt(weights).astype(design.dtype)
            design = design * root
            targets = targets * root
            local = None if local is None else local * root[..., None]
        n_rows, n_items = targets.shape
        sides = targets if local is None else np.hstack([targets, local.reshape(n_rows, -1)])
        grams, moments = sums(design, design, folds), sums(design, sides.astype(design.dtype), folds)
        penalties = np.atleast_2d(self.penalties)[-len(grams) :, :, None]
        grams += penalties * np.eye(design.shape[1])
        moments[..., :n_items] += penalties * self.prior[-len(grams) :]
        slopes = np.array([solve_positive(gram, moment) for gram, moment in zip(grams, moments, strict=True)])
        if local is None:
            return Solution(slopes, None)
        return _with_local(slopes, moments, local, targets, folds, self.local_penalty)

    def scores(self, solution: Solution, fit: int = -1, rows: slice = slice(None)) -> Floats:
        """What one of the fits predicts."""
        scores = self.design[rows] @ solution.slopes[fit].astype(self.design.dtype)
        if self.local is not None and solution.local_slopes is not None:
            scores += np.einsum("rck,ck->rc", self.local[rows], solution.local_slopes[fit])
        return scores.astype(float)

    def held_out(self, solution: Solution) -> Floats:
        """Each row's score from the fit that left it out."""
        return np.vstack([self.scores(solution, fit, rows) for fit, rows in enumerate(self.folds.slices)])

    def solve_gamma(self, logs: Floats, values: Floats) -> Solution:
        """One capped step of Fisher scoring from the fit to the logarithms. More steps can diverge."""
        scores = np.clip(self.scores(self.solve(logs, every_fold=False)), logs.min(axis=0), logs.max(axis=0))
        ratios = values * np.exp(-scores)
        return self.solve(scores + np.minimum(ratios / (ratios.mean(axis=0) + 1e-12), 12) - 1)

    def solve_logistic(self, labels: Floats) -> Solution:
        """Damped Newton steps for one item. Each fold's fit is one more step, without that fold."""
        scores = self.design @ self.prior[-1]
        # Starting near the item's own rate saves steps.
        weights = np.ones(len(labels)) if self.weights is None else self.weights
        rate = min((weights @ labels[:, 0] + logistic(scores.copy()).mean()) / (weights.sum() + 1), 0.999)
        scores += np.log(rate / (1 - rate)) - scores.mean()
        for _ in range(MAX_NEWTON_STEPS):
            step = self.scores(self.solve(*_linearise(scores, labels), every_fold=False)) - scores
            largest = np.abs(step).max()
            scores += step * min(1, MAX_SCORE_STEP / (largest + 1e-12))
            if largest < 0.6:
                break
        return self.solve(*_linearise(scores, labels))


def sums(left: Floats, right: Floats, folds: Folds | None) -> Floats:
    """`left.T @ right` without each fold in turn, and then with every row."""
    if not folds:
        return (left.T @ right)[None].astype(float)
    return folds.combine(np.array([left[fold].T @ right[fold] for fold in folds.slices], float))


def solve_positive(matrix: Floats, sides: Floats) -> Floats:
    """Solve a symmetric system that is positive definite but for rounding."""
    from scipy.linalg import lapack

    _, solution, failed = lapack.dposv(matrix.T, sides)
    return np.linalg.lstsq(matrix, sides, rcond=1e-7)[0] if failed else solution


def _linearise(scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
    chances = logistic(scores.copy())
    weights = np.maximum(chances * (1 - chances), 1e-5)
    return scores + (labels - chances) / weights, weights


def _with_local(
    slopes: Floats, moments: Floats, local: Floats, targets: Floats, folds: Folds | None, penalty: float
) -> Solution:
    """Add each item's own features to the shared fit, by block elimination."""
    _, n_items, k = local.shape
    shape = (*slopes.shape[:2], n_items, k)
    both = np.concatenate([local, targets[..., None]], axis=2).transpose(1, 0, 2)
    own = np.array(
        [
            both[:, fold, :k].transpose(0, 2, 1) @ both[:, fold]
            for fold in (folds.slices if folds else [slice(None)])
        ]
    )
    explained = np.concatenate([slopes[..., n_items:].reshape(shape), slopes[..., :n_items, None]], axis=3)
    rest = folds.combine(own) if folds else own
    rest = rest - np.einsum("fpck,fpcl->fckl", moments[..., n_items:].reshape(shape), explained)
    local_slopes = np.linalg.solve(rest[..., :k] + penalty * np.eye(k), rest[..., k:])[..., 0]
    return Solution(
        explained[..., k] - np.einsum("fpck,fck->fpc", explained[..., :k], local_slopes), local_slopes
    )
