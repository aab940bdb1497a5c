"""Correcting a positive forecast by a factor."""

import numpy as np
from numpy.typing import ArrayLike

from oracles.arrays import Floats

# The prior that a term has no effect is worth this many rewards.
PRIOR_REWARDS = 5


def log_factor(
    terms: Floats, values: Floats, expected: Floats, weights: Floats, low: ArrayLike, high: ArrayLike
) -> tuple[float, Floats]:
    """The intercept and bounded slopes of log(mean value / expected), by a penalised Poisson regression."""
    from sklearn.linear_model import PoissonRegressor

    if not (total := weights @ values) > 0:
        return 0, np.zeros(terms.shape[1])
    means, spreads = terms.mean(axis=0), np.maximum(terms.std(axis=0), 0.5)
    penalty = PRIOR_REWARDS * (weights @ values**2) / total / (weights @ expected)
    model = PoissonRegressor(alpha=penalty, solver="newton-cholesky")
    model.fit(centred := (terms - means) / spreads, values / expected, weights * expected)
    slopes = np.clip(model.coef_ / spreads, low, high)
    level = np.log(total / (weights @ (expected * np.exp(centred @ (slopes * spreads)))))
    return float(level - means @ slopes), slopes
