"""A generalised linear mixed model over pairs, with one ridge penalty for each group of coefficients.

Newton steps are solved by conjugate gradients, so the design is never written out. The penalties maximise the
marginal likelihood (empirical Bayes, by MacKay's updates). That weighs features against effects as a test on
held-out items would: a feature gets no credit for what an item's own effect explains as well.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from oracles.arrays import Floats, Ints, Matrix

TUNING_ROUNDS = 10
MAX_NEWTON_STEPS = 8
MAX_CG_STEPS = 25
FIRST_VARIANCE = 0.1  # of each group's part in the score, before any tuning


@dataclass(frozen=True)
class Side:
    """What describes the row or the item of each pair. A unit is a row, an item, or the pair itself.

    Attributes:
        units: by pair, its unit.
        features, ids: by unit, its features, and the indicator of its user or item.
        leading: by pair, the few components that enter products with the other side.
    """

    units: Ints
    features: Matrix
    ids: Matrix
    leading: Floats

    def scores(self, slopes: Floats, effects: Floats) -> Floats:
        return (self.features @ slopes.astype(np.float32) + self.ids @ effects)[self.units]

    def transposed(self, values: Floats) -> list[Floats]:
        sums = self._sums(values)
        return [self.features.T @ sums, self.ids.T @ sums]

    def diagonals(self, weights: Floats) -> list[Floats]:
        sums = self._sums(weights)
        return [(self.features * self.features).T @ sums, self.ids.T @ sums]

    def degrees_of_freedom(self, weights: Floats, on_slopes: float, on_effects: float) -> list[float]:
        """Of the slopes and of the effects, which compete. Exact for uncorrelated features."""
        squares, counts = self.diagonals(weights)
        totals = (self.ids.T @ sparse.diags_array(self._sums(weights))) @ self.features
        overlap, shrink = (totals * totals).T, 1 / (counts + on_effects)
        own = np.maximum(squares - overlap @ shrink, 0)
        alone = float(counts @ shrink)
        taken = on_effects * (overlap @ shrink**2) @ (1 / (own + on_slopes))
        return [(own / (own + on_slopes)).sum(), max(alone - float(taken), alone / 10)]

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self.units, values, self.ids.shape[0]).astype(np.float32)


@dataclass(frozen=True)
class MixedModel:
    """The groups are the intercept, each side's slopes and effects, and the products' slopes.

    Attributes:
        targets, weights: by observation. Targets are about standard, or chances if `is_logistic`.
        sums: observations x pairs, where some are totals. None if each pair is one.
    """

    row_side: Side
    item_side: Side
    targets: Floats
    weights: Floats
    sums: Matrix
    is_logistic: bool

    def tuned_penalties(self) -> Floats:
        """Each group's penalty."""
        weights = self.weights
        norms = np.array([part.sum() for part in self._diagonals(self._by_pair(weights))]) / weights.sum()
        penalties, solution = np.r_[1e-6, np.maximum(norms[1:], 1e-6) / FIRST_VARIANCE], self._start()
        for _ in range(TUNING_ROUNDS):
            solution = self._newton_step(solution, penalties)
            means, variances = self._moments(self._scores(solution))
            curvatures = self._by_pair(weights * variances)
            products = self._diagonals(curvatures)[-1]
            freedom = np.array(
                [
                    *self.row_side.degrees_of_freedom(curvatures, *penalties[1:3]),
                    *self.item_side.degrees_of_freedom(curvatures, *penalties[3:5]),
                    (products / (products + penalties[5])).sum(),
                ]
            )
            left = max(len(weights) - freedom.sum(), len(weights) / 10)
            noise = 1.0 if self.is_logistic else weights @ (self.targets - means) ** 2 / left
            sizes = np.array([part @ part for part in self.split(solution)[1:]])
            wanted = (max(noise, 1e-4) * freedom + 1e-12) / (sizes + 1e-12 / penalties[1:])
            change = np.clip(wanted / penalties[1:], 0.1, 10)
            penalties[1:] *= change
            if (np.abs(np.log(change)) * np.minimum(freedom, 1)).max() < 0.05:
                break
        return penalties

    def solve(self, penalties: Floats) -> list[Floats]:
        """Each group's coefficients."""
        solution = self._start()
        for _ in range(MAX_NEWTON_STEPS if self.is_logistic else 1):
            before, solution = solution, self._newton_step(solution, penalties)
            if np.linalg.norm(solution[1:] - before[1:]) <= 0.1 * np.linalg.norm(solution[1:]):
                break
        return self.split(solution)

    def split(self, solution: Floats) -> list[Floats]:
        return np.split(solution, np.cumsum(self._sizes)[:-1])

    def _newton_step(self, solution: Floats, penalties: Floats) -> Floats:
        weights = self.weights
        ridge, scores = np.repeat(penalties, self._sizes), self._scores(solution)
        means, variances = self._moments(scores)
        curvatures, shape = weights * variances, (len(solution),) * 2
        scale = (np.concatenate(self._diagonals(self._by_pair(curvatures))) + ridge) ** -0.5

        def hessian(scaled: Floats) -> Floats:
            step = scale * scaled
            return scale * (self._transposed(curvatures * self._scores(step)) + ridge * step)

        descent = scale * (self._transposed(weights * (self.targets - means)) - ridge * solution)
        tolerance = 0.03 if self.is_logistic else 0.002
        operator = LinearOperator(shape, hessian, dtype=float)
        step = scale * cg(operator, descent, rtol=tolerance, maxiter=MAX_CG_STEPS)[0]
        if not self.is_logistic:
            return solution + step
        moves = self._scores(step)

        def loss(length: float) -> float:
            at = scores + length * moves
            fit = weights @ (np.logaddexp(0, at) - self.targets * at)
            return float(fit + ridge @ (solution + length * step) ** 2 / 2)

        # Rare clicks have so little curvature that a full step can overshoot by far.
        length, current = 1.0, loss(1)
        while length > 1e-3 and (shorter := loss(length / 2)) < current:
            length, current = length / 2, shorter
        return solution + length * step

    def _start(self) -> Floats:
        solution = np.zeros(sum(self._sizes))
        if self.is_logistic:
            rate = np.clip((self.weights @ self.targets + 0.5) / (self.weights.sum() + 1), 0, 0.999)
            solution[0] = np.log(rate / (1 - rate))
        return solution

    def _moments(self, scores: Floats) -> tuple[Floats, Floats]:
        if not self.is_logistic:
            return scores, np.ones(len(scores))
        chances = expit(scores)
        return chances, chances * (1 - chances)

    def _scores(self, solution: Floats) -> Floats:
        intercept, *parts, products = self.split(solution)
        scores = intercept + self.row_side.scores(*parts[:2]) + self.item_side.scores(*parts[2:])
        if len(products):
            left, right = self.row_side.leading, self.item_side.leading
            table = products.reshape(left.shape[1], -1).astype(np.float32)
            scores += np.einsum("ij,ij->i", left, right @ table.T)
        return scores if self.sums is None else self.sums @ scores

    def _transposed(self, values: Floats) -> Floats:
        values = self._by_pair(values)
        products = (self.row_side.leading * values.astype(np.float32)[:, None]).T @ self.item_side.leading
        sides = *self.row_side.transposed(values), *self.item_side.transposed(values)
        return np.concatenate([[values.sum()], *sides, products.ravel()])

    def _diagonals(self, weights: Floats) -> list[Floats]:
        left = self.row_side.leading**2 * weights.astype(np.float32)[:, None]
        products = (left.T @ self.item_side.leading**2).ravel()
        sides = *self.row_side.diagonals(weights), *self.item_side.diagonals(weights)
        return [np.array([weights.sum()]), *sides, products]

    def _by_pair(self, values: Floats) -> Floats:
        return values if self.sums is None else self.sums.T @ values

    @cached_property
    def _sizes(self) -> list[int]:
        sides = self.row_side, self.item_side
        widths = [part.shape[1] for side in sides for part in (side.features, side.ids)]
        return [1, *widths, self.row_side.leading.shape[1] * self.item_side.leading.shape[1]]
