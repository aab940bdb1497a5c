"""A mixed model for the log of an edge's mean cost, fitted to traversals and to trips' totals.

    log mean(row, edge) = offset[edge] + shift[row] + (effects @ coefficients)[edge] . profiles[row]

Costs enter by the Gamma quasi-likelihood, so that the result is a mean however skewed they are, and totals
by their logs. Each Gauss-Newton step is solved by conjugate gradients.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Matrix

from ...data import Pairs
from ...data.pairs import row_chunks

MAX_RATIO = 100  # between a cost and its forecast, beyond which it pulls no harder
LEAST_NOISE = 1e-4
ITERATIONS = 20, 60

Both = tuple[Floats, Floats]  # by pair for the costs, and by row for the totals


@dataclass(frozen=True)
class Variances:
    """Of the coefficients (blocks x profiles), and of a typical cost and total relative to their means."""

    coefficients: Floats
    noise: Floats


@dataclass(frozen=True, eq=False)
class Observations:
    """Costs and totals, each with a precision relative to a typical one. It is 0 for what was not seen."""

    pairs: Pairs
    values: Both
    precisions: Both
    row_weights: Floats

    @cached_property
    def weights(self) -> Both:
        return self.precisions[0] * self.row_weights[self.pairs.rows], self.precisions[1] * self.row_weights

    def table(self, by_pair: Floats, n_edges: int) -> Matrix:
        """Rows x edges."""
        places = self.pairs.items, self.pairs.starts.astype(np.int32)
        return sparse.csr_array((by_pair.astype(np.float32), *places), (self.pairs.n_rows, n_edges))


class EdgeRegression:
    """The state of one fit. The first block of effects, and the first profile, are constant."""

    def __init__(self, seen: Observations, blocks: list[Matrix], offset: Floats, profiles: Floats) -> None:
        self.seen, self.offset, self.profiles = seen, offset, profiles.astype(np.float32)
        self.effects = sparse.hstack(blocks, format="csr", dtype=np.float32)
        self.blocks = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self.coefficients = np.zeros((len(self.blocks), profiles.shape[1]), np.float32)
        self.shift: Floats = np.zeros(len(profiles))
        # Added to a cost or total and to its forecast, so that a zero stops pulling once that is small.
        typical = np.exp(offset) @ np.bincount(seen.pairs.items, minlength=len(offset))
        self.slack = typical / len(seen.pairs) / 100, typical / len(profiles) / 30

    def by_pair(self, coefficients: Floats) -> Floats:
        """What some coefficients add to the log of each pair's mean."""
        pairs, loadings = self.seen.pairs, self.effects @ coefficients.astype(np.float32)
        values = np.empty(len(pairs))
        for chunk in row_chunks(len(pairs), 8 * loadings.shape[1]):
            sides = loadings.take(pairs.items[chunk], axis=0), self.profiles.take(pairs.rows[chunk], axis=0)
            values[chunk] = np.einsum("pk,pk->p", *sides)
        return values

    def means(self) -> Floats:
        """By pair."""
        logs = self.by_pair(self.coefficients)
        logs += self.offset[self.seen.pairs.items] + self.shift[self.seen.pairs.rows]
        return np.exp(logs.clip(-200, 200, out=logs), out=logs)

    def linearised(self, variances: Variances, from_afar: bool = False) -> Step:
        """The next step. One `from_afar` is on the log scale, where it cannot overshoot."""
        seen, pairs, means = self.seen, self.seen.pairs, self.means()
        sums = pairs.sums(means) + self.slack[1]
        costs, totals = (
            np.where(seen.precisions[kind] > 0, (seen.values[kind] + self.slack[kind]) / forecasts, 1)
            for kind, forecasts in enumerate((means + self.slack[0], sums))
        )
        costs.clip(1 / MAX_RATIO, MAX_RATIO, out=costs)
        if from_afar:
            residuals = np.log(costs)
        else:  # An edge that is far too low would overshoot, so its pull grows only as a logarithm.
            sizes, pulls = (np.bincount(pairs.items, each, len(self.offset)) for each in (None, costs))
            excess = np.maximum(pulls / np.maximum(sizes, 1) - 1, 1)
            residuals = (costs - 1) * ((1 + np.log(excess)) / excess)[pairs.items]
        return Step(self, variances, means / sums[pairs.rows], (residuals, np.log(totals)))

    def step(self, variances: Variances, from_afar: bool = False) -> None:
        step = self.linearised(variances, from_afar)
        self.coefficients = step.solve(self.coefficients, step.residuals)

    @cached_property
    def curvature(self) -> Floats:
        """Edges x profiles x profiles: what the costs tell of each edge, at unit variance."""
        table = self.seen.table(self.seen.weights[0], len(self.offset)).T
        return np.stack([table @ (self.profiles * each[:, None]) for each in self.profiles.T], axis=1)

    @cached_property
    def diagonals(self) -> Both:
        """Effects x profiles: the diagonal of the normal equations at unit variance, near enough."""
        by_cost = self.effects.power(2).T @ np.einsum("ekk->ek", self.curvature)
        if not self.seen.weights[1].any():
            return by_cost, 0 * by_cost
        pairs, sizes = self.seen.pairs, np.exp(self.offset)[self.seen.pairs.items]
        by_row = self.seen.table(sizes / pairs.sums(sizes)[pairs.rows], len(self.offset)) @ self.effects
        by_row.data **= 2
        return by_cost, by_row.T @ (self.seen.weights[1][:, None] * self.profiles**2)


class Step:
    """The model, linearised. A total moves with each of its pairs by that pair's share of it."""

    def __init__(self, model: EdgeRegression, variances: Variances, shares: Floats, residuals: Both) -> None:
        self.model, self.noise, self.shares, self.residuals = model, variances.noise, shares, residuals
        self.penalties = (1 / variances.coefficients).astype(np.float32)[model.blocks]

    @cached_property
    def information(self) -> Floats:
        """Effects x profiles: the precision that the log alone gives each, were the others known."""
        return self.model.diagonals[0] / self.noise[0] + self.model.diagonals[1] / self.noise[1]

    def scores(self, residuals: Both) -> Matrix:
        """Rows x edges: the gradient with respect to the log of each pair's mean."""
        seen = self.model.seen
        by_pair, by_row = (seen.weights[kind] * residuals[kind] / self.noise[kind] for kind in (0, 1))
        return seen.table(by_pair + self.shares * by_row[seen.pairs.rows], len(self.model.offset))

    def after(self, residuals: Both, change: Floats) -> Both:
        """What is left of some residuals once the coefficients have changed."""
        moved = self.model.by_pair(change)
        return residuals[0] - moved, residuals[1] - self.model.seen.pairs.sums(self.shares * moved)

    def solve(self, start: Floats, residuals: Both) -> Floats:
        """The coefficients after a step from `start`, where the residuals are as given."""
        model, seen, effects, spread = self.model, self.model.seen, self.model.effects, self.model.effects.T
        has_costs, has_totals = (each.any() for each in seen.weights)
        curvature = model.curvature / np.float32(self.noise[0])
        shares = seen.table(self.shares, len(model.offset))
        pulls = (seen.weights[1][:, None] / self.noise[1] * model.profiles).astype(np.float32)
        # The effects overlap, so Jacobi's scaling undervalues the penalties. This converges sooner.
        scale = ((self.information + self.penalties) ** -0.7 * self.penalties**-0.3).astype(np.float32)

        rest = spread @ (self.scores(residuals).T @ model.profiles) - self.penalties * start
        result, direction = start.copy(), scale * rest
        size = np.vdot(rest, direction)
        # More where they are cheap, in themselves or beside a pass over the pairs.
        for _ in range(int(np.clip((3e6 + 5 * len(seen.pairs)) / effects.nnz, *ITERATIONS))):
            if size < 0.01:
                break
            loadings = effects @ direction
            pull = np.einsum("ejk,ek->ej", curvature, loadings) if has_costs else 0
            if has_totals:
                pull += shares.T @ (pulls * np.einsum("rk,rk->r", shares @ loadings, model.profiles)[:, None])
            image = spread @ pull + self.penalties * direction
            length = size / np.vdot(direction, image)
            result += length * direction
            rest -= length * image
            size, before = np.vdot(rest, scaled := scale * rest), size
            direction = scaled + size / before * direction
        return result

    def squares(self, coefficients: Floats, residuals: Both) -> Both:
        """The sum of squares that goes with each variance, in units of it."""
        model = self.model
        by_block = [np.bincount(model.blocks, each) for each in (coefficients**2 * self.penalties).T]
        noise = [model.seen.weights[kind] @ residuals[kind] ** 2 for kind in (0, 1)]
        return np.transpose(by_block), noise / self.noise


def estimate_variances(
    model: EdgeRegression, variances: Variances, rounds: int, rng: np.random.Generator
) -> Variances:
    """Empirical Bayes by the method of simulated moments. It also fits the model.

    A log is drawn from the present variances and fitted alike. Each variance is then scaled by how much
    larger its fitted terms are in the real log. That is MacKay's update, with no trace to compute.
    """
    draws = rng.choice(np.array([-1, 1], np.float32), model.coefficients.shape)
    draws[0, 0] = 0
    errors = [rng.choice([-1, 1], len(each)) / np.sqrt(each + 1e-9) for each in model.seen.precisions]
    fitted = np.zeros_like(draws)
    for _ in range(rounds):
        step = model.linearised(variances)
        noise = errors[0] * np.sqrt(variances.noise[0]), errors[1] * np.sqrt(variances.noise[1])
        simulated = step.after(noise, fitted - draws / np.sqrt(step.penalties))
        solutions, squares = [], []
        for start, residuals in ((model.coefficients, step.residuals), (fitted, simulated)):
            solutions.append(step.solve(start, residuals))
            squares.append(step.squares(solutions[-1], step.after(residuals, solutions[-1] - start)))
        # What is added to each side holds still a variance that the log says little about.
        effects, noises = (((a + 0.5) / (b + 0.5)).clip(0.1, 10) for a, b in zip(*squares, strict=True))
        effects[0, 0] = 1
        model.coefficients = solutions[0]
        fitted = solutions[1] * np.sqrt(effects, dtype=np.float32)[model.blocks]
        variances = Variances(
            variances.coefficients * effects, np.maximum(variances.noise * noises, LEAST_NOISE)
        )
    return variances
