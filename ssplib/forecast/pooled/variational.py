"""Bayesian matrix factorisation by variational EM, with priors that are regressions on side information.

Each user and item has a bias and some factors. Learning their prior covariance sets the penalties, and
switches off the factors that the data do not support, so there is nothing to search.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import expit

from oracles.arrays import Floats, Ints, Matrix

from ...data.matrices import principal_axes
from .vectors import Meetings, products

SWEEPS = 10
# Prior variances to start from. That of the factors' product is generous, since a factor once off stays off.
BIAS_VARIANCE, FIRST_VARIANCE = 0.1, 0.5
SIDE_PENALTY = 25.0
EVIDENCE = 2.0  # the multiple of chance that a side column's squared slopes must pass


class Posterior:
    """A Gaussian for each user, or each item. A vector is 1, the bias, and the factors."""

    def __init__(self, counts: Ints, side: Floats, factors: Floats) -> None:
        rank = factors.shape[1]
        self.means = np.column_stack([np.ones(len(counts)), np.zeros(len(counts)), factors]).astype(
            np.float32
        )
        self.moments = self.means[:, :, None] * self.means[:, None]
        self.prior_means = np.zeros_like(self.means[:, 1:])
        self.covariance = np.diag([BIAS_VARIANCE, *np.full(rank, np.sqrt(FIRST_VARIANCE / max(rank, 1)))])
        # Thinly seen ones only echo the prior, and would slow its learning.
        self.trust = counts / (counts + 10)
        self.side = np.column_stack([np.ones(len(counts)), side])
        penalties = np.diag([1e-6, *np.full(side.shape[1], SIDE_PENALTY)])
        trusted = self.side.T * self.trust
        self.regression = np.linalg.solve(trusted @ self.side + penalties, trusted)

    def update(self, other: Posterior, weights: Matrix, weighted: Matrix) -> float:
        """Refit given the other side, and return the weighted sum of squares that the fit explains."""
        size = self.means.shape[1]
        # The other's 1 meets this bias, and its bias this 1.
        order = np.r_[1, 0, 2:size]
        grams = weights @ other.moments[:, order[:, None], order].reshape(-1, size * size)
        grams, sums = grams.reshape(-1, size, size), weighted @ other.means[:, order]
        precision = np.linalg.inv(self.covariance).astype(np.float32)
        spreads = np.linalg.inv(grams[:, 1:, 1:] + precision)
        pulls = sums[:, 1:] - grams[:, 1:, 0] + self.prior_means @ precision
        self.means[:, 1:] = np.einsum("nij,nj->ni", spreads, pulls)
        np.multiply(self.means[:, :, None], self.means[:, None], out=self.moments)
        self.moments[:, 1:, 1:] += spreads

        self._learn_prior(spreads, precision)
        gains = 2 * (sums * self.means).sum(axis=1) - np.einsum("nij,nij->n", grams, self.moments)
        return float(gains.sum(dtype=float))

    def _learn_prior(self, spreads: Floats, precision: Floats) -> None:
        shares, means = self.trust / self.trust.sum(), self.means[:, 1:]
        slopes, deviations = self.regression @ means, means - self.prior_means
        # James-Stein: a column whose slopes could be chance is left out.
        chance = (self.regression**2) @ np.einsum("ni,ni->n", deviations @ precision, deviations)
        sizes = np.einsum("ci,ci->c", slopes @ precision, slopes) + 1e-30
        slopes[1:] *= np.maximum(1 - EVIDENCE * chance / sizes, 0)[1:, None]
        self.prior_means = (self.side @ slopes).astype(np.float32)
        deviations = means - self.prior_means
        self.covariance = (
            np.tensordot(shares.astype(np.float32), spreads, 1) + (deviations.T * shares) @ deviations
        )


def factorise(
    met: Meetings,
    targets: Floats,
    offsets: Floats,
    weights: Floats,
    sides: tuple[Floats, Floats],
    rank: int,
    is_logistic: bool,
) -> tuple[Floats, Floats]:
    """A vector for each user and each item, whose product adds to a pair's offset to give its score.

    Args:
        targets: by pair; about standard, or chances if `is_logistic`.
        sides: standardised columns that describe the users, and the items.
    """
    users, items, shape = met.users, met.items, met.shape
    counts = np.bincount(users), np.bincount(items)
    starts = np.r_[0, counts[0].cumsum()]

    def table(values: Floats) -> Matrix:
        return sparse.csr_array((values.astype(np.float32), items, starts), shape)

    residuals = targets - (expit(offsets) if is_logistic else offsets)
    damping = ((counts[0] + 5.0)[users] * (counts[1] + 5.0)[items]) ** -0.5
    first = principal_axes(table(weights * residuals * damping), rank)[0] / np.sqrt(counts[1] + 5)[:, None]
    first *= (FIRST_VARIANCE / rank) ** 0.25 / np.sqrt(np.average(first**2, 0, counts[1]))
    of_users = Posterior(counts[0], sides[0], np.zeros((shape[0], first.shape[1])))
    of_items = Posterior(counts[1], sides[1], first)
    order = np.r_[1, 0, 2 : first.shape[1] + 2]
    squares = float(weights @ residuals**2)
    noise = max(squares / len(users), 1e-3)

    def linearised() -> tuple[Matrix, Matrix]:
        """Each pair's precision, and that times the product that it asks for."""
        if not is_logistic:
            return table(precisions := weights / noise), table(precisions * residuals)
        scores = products(of_users.means, of_items.means[:, order], users, items)
        chances = expit(offsets + scores)
        # A surprise has next to no curvature, and Newton's step would overshoot it.
        curvatures = weights * np.maximum(chances * (1 - chances), np.abs(targets - chances) / 4)
        return table(curvatures), table(curvatures * scores + weights * (targets - chances))

    for _ in range(SWEEPS):
        explained = of_users.update(of_items, *linearised())
        noise = max((squares - noise * explained) / len(users), 1e-3)
        of_items.update(of_users, *(part.T for part in linearised()))
    return of_users.means, of_items.means[:, order]
