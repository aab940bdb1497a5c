"""The default oracle: follow the hints, and correct them only where held-out rows show a gain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .arrays import Floats, Ints, Mask, Matrix, contiguous_folds
from .problem import Problem, Query, cheapest

EVIDENCE = 2.5
FOLDS = 4
ROUNDS = 3
MIN_ROWS = 40
MAX_FEATURES = 48
MAX_FEATURES_FOR_PRODUCTS = 8
STRENGTHS = (0.5, 1.0)


class Guided:
    """Pick the least hint, after a learned correction if the evidence supports one.

    Without hints, ridge regression on the costs supplies them.

    Args:
        evidence: how many standard errors the correction must gain out of fold.
    """

    def __init__(self, evidence: float = EVIDENCE) -> None:
        self.evidence = evidence

    # Not inherited from scikit-learn, so that a saved model predicts without the time that its import takes.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"evidence": self.evidence}

    def set_params(self, **parameters: Any) -> Self:
        vars(self).update(vars(type(self)(**self.get_params() | parameters)))
        return self

    def __repr__(self) -> str:
        return "Guided()" if self.evidence == EVIDENCE else f"Guided(evidence={self.evidence})"

    def fit(self, problem: Problem) -> Self:
        """Learn a correction, and keep it if it passes the test."""
        self.fit_predict(problem)
        return self

    def fit_predict(self, problem: Problem) -> Ints:
        """Fit, and return the training rows' choices, corrected out of fold."""
        from .regression import Regression

        self.guide_ = Regression().fit(problem) if problem.hints is None else None
        self.correction_: Correction | None = None
        hints = self._hints(problem)
        choices = cheapest(hints, problem.allowed)
        rows = np.flatnonzero(problem.contested & (problem.weights > 0))
        # A gain of z standard errors needs well over z² rows in which the hint chose wrongly.
        if (
            len(rows) >= MIN_ROWS
            and (cheapest(problem.costs, problem.allowed) != choices).sum() > 2 * self.evidence**2
        ):
            contest = replace(problem, hints=hints, feedback=None).take(rows)
            self.correction_, choices[rows] = _correct(contest, choices[rows], self.evidence)
        self.follows_hints_ = self.guide_ is None and self.correction_ is None
        return choices

    def predict(self, query: Query) -> Ints:
        """The allowed class with the least corrected hint in each row."""
        hints = self._hints(query)
        if self.correction_ is not None:
            hints = hints + self.correction_.shifts(query.context)
        return cheapest(hints, query.allowed)

    @staticmethod
    def joint_shifts(oracles: Sequence[Guided]) -> Callable[[Matrix], Floats] | None:
        """From the context to what several fitted oracles add to their hints, side by side and at once."""
        corrections = [each.correction_ for each in oracles if each.guide_ is None and each.correction_]
        if len(corrections) < len(oracles):
            return None
        first, slopes = corrections[0], np.hstack([each.raw_slopes() for each in corrections])
        return Correction(
            first.sketch, np.zeros_like(first.centre), np.ones_like(first.spread), slopes
        ).shifts

    def _hints(self, query: Query) -> Floats:
        return np.asarray(query.hints if self.guide_ is None else self.guide_.estimate_costs(query), float)


@dataclass(frozen=True)
class Correction:
    """A shift of each class's hint, linear in the context and, if that is narrow, in its products."""

    sketch: Floats | None
    centre: Floats
    spread: Floats
    slopes: Floats

    @classmethod
    def blank(cls, context: Matrix) -> Correction:
        """One that is scaled to a context, and has no slopes yet."""
        sketch = _sketch(context.shape[1])
        features = _narrow(context, sketch)
        spread = features.std(axis=0)
        return cls(sketch, features.mean(axis=0), np.where(spread < 1e-9, 1, spread), np.empty((0, 0)))

    def design(self, context: Matrix) -> Floats:
        """Rows x terms: a 1, each standardised feature, and then any products."""
        features = (_narrow(context, self.sketch) - self.centre) / self.spread
        columns = [np.ones((len(features), 1)), features]
        if features.shape[1] <= MAX_FEATURES_FOR_PRODUCTS:
            first, second = np.triu_indices(features.shape[1])
            columns.append(0.5 * features[:, first] * features[:, second])
        return np.hstack(columns)

    def shifts(self, context: Matrix) -> Floats:
        return self.design(context) @ self.slopes

    def raw_slopes(self) -> Floats:
        """The slopes that give the same shifts from features that were not centred and scaled."""
        width = len(self.centre)
        scale = np.diag(np.r_[1, 1 / self.spread])
        scale[0, 1:] = -self.centre / self.spread
        linear = scale @ self.slopes[: width + 1]
        if len(self.slopes) == width + 1:
            return linear
        first, second = (side + 1 for side in np.triu_indices(width))
        form = (scale[:, None, first] * scale[None, :, second]) @ self.slopes[width + 1 :] / 2
        linear += form[0] + form[:, 0]
        linear[0] -= form[0, 0]
        return np.vstack([linear, 2 * form[first, second]])


def _correct(problem: Problem, hinted: Ints, evidence: float) -> tuple[Correction | None, Ints]:
    """A cost-sensitive least-squares classifier on what the hints miss, and its held-out choices.

    Each row's costs are scaled to unit size, and the size becomes its weight. The best class in
    expectation stays the same, and the model has only to rank the classes, not to predict their costs.
    """
    hints, costs = _gaps(problem.hints, problem.allowed), _gaps(problem.costs, problem.allowed)
    sizes = np.sqrt(np.einsum("rc,rc->r", costs, costs))
    if not sizes.any():
        return None, hinted
    weights = problem.weights.astype(float) * sizes
    weights /= weights.mean()
    labels = costs / np.where(sizes > 0, sizes, 1)[:, None]
    # The labels go back to the scale of the hints, by how well the hints already agree with them.
    agreement, power = (np.einsum("r,rc,rc", weights, side, hints) for side in (labels, hints))
    unit = power / agreement if agreement > 0 else sizes.mean() + 100 * np.sqrt(power / len(sizes))

    blank = Correction.blank(problem.context)
    design, rows, focus = blank.design(problem.context), np.arange(len(hinted)), weights
    best_gain, correction, choices = 0.0, None, hinted
    for _ in range(ROUNDS):
        slopes, shifts = _cross_fit(design, unit * labels - hints, focus)
        rivals = [cheapest(hints + strength * shifts, problem.allowed) for strength in STRENGTHS]
        gains = [problem.weights * (costs[rows, hinted] - costs[rows, rival]) for rival in rivals]
        best = int(np.argmax([gain.sum() for gain in gains]))
        if gains[best].sum() <= best_gain:
            break
        best_gain = gains[best].sum()
        if _significant(gains[best].astype(float), evidence):
            correction, choices = replace(blank, slopes=STRENGTHS[best] * slopes), rivals[best]
        # Least squares wastes effort on rows that are already clear, so the next round looks at close calls.
        scores = _gaps(hints + shifts, problem.allowed) / unit
        focus = weights / (1 + 4 * np.einsum("rc,rc->r", scores, scores)) ** 2
    return correction, choices


def _gaps(costs: Any, allowed: Mask) -> Floats:
    """Allowed costs less their row's mean, which cannot change a choice; zero for the other classes."""
    mask = allowed.astype(float)
    gaps = np.where(allowed, costs, 0).astype(float, copy=False)
    ones = np.ones(mask.shape[1])
    gaps -= mask * ((gaps @ ones) / (mask @ ones))[:, None]
    return gaps


def _sketch(n_features: int) -> Floats | None:
    """A fixed random projection, which keeps the main directions of a wide context."""
    if n_features <= MAX_FEATURES:
        return None
    return np.random.default_rng(0).random((n_features, MAX_FEATURES), dtype=np.float32) - 0.5


def _narrow(context: Matrix, sketch: Floats | None) -> Floats:
    if sketch is not None:
        return context @ sketch
    return context.toarray() if sparse.issparse(context) else context


def _cross_fit(design: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Ridge slopes from all rows, and each row's prediction from the folds that it is not in."""
    folds, weighted = contiguous_folds(len(design), FOLDS), design * weights[:, None]
    grams = np.array([weighted[fold].T @ design[fold] for fold in folds])
    moments = np.array([weighted[fold].T @ targets[fold] for fold in folds])
    gram, moment = grams.sum(axis=0) + design.shape[1] * np.eye(design.shape[1]), moments.sum(axis=0)
    partial = np.linalg.solve(gram - grams, moment - moments)
    held_out = np.vstack([design[fold] @ slopes for fold, slopes in zip(folds, partial, strict=True)])
    return np.linalg.solve(gram, moment), held_out


def _significant(gains: Floats, evidence: float) -> bool:
    """Whether the gains' sum is clearly positive, both row by row and in blocks of neighbouring rows."""
    blocks = np.add.reduceat(gains, np.arange(MIN_ROWS) * len(gains) // MIN_ROWS)
    variance = max(len(gains) * gains.var(), len(blocks) * blocks.var())
    return bool(gains.sum() > evidence * np.sqrt(variance))
