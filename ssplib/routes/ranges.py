"""A trip's median time and its range, calibrated on whole held-out trips.

This is split conformal prediction with scaled residuals (Lei and others, 2018). Delays on one trip go
together, so the scale is fitted to whole trips and not added up from the edges' variances.
"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np

from oracles.arrays import Floats, Matrix

from ..data import Pairs
from ..errors import InputError
from ..storage.saved import saved
from .spread import ContextSpread

LEVELS = np.linspace(0, 1, 401)
# The relative error of a forecast from no reading, where no held-out trip was as thinly seen.
GUESS_ERROR = 0.4


@saved("ranges", "noise doubt weights quantiles centre familiar_doubt logarithmic spread")
@dataclass(frozen=True)
class Ranges:
    """The distribution of a trip's cost around its forecast.

    Attributes:
        noise: by edge, the relative variance of one reading.
        doubt: by edge, 1 / (1 + its readings), and more where the forecast has nothing to go by.
        weights: what each of `trip_terms` adds to the square of a trip's scale.
        quantiles: of the held-out trips' errors, over their scales, at `LEVELS`.
        centre: the median of the later half of those, shrunk towards zero if the trips were few.
        familiar_doubt: the most doubt that held-out trips had.
        logarithmic: whether an error is log(cost / forecast), as it is where costs are positive.
        spread: what the context does to the width.
    """

    noise: Floats
    doubt: Floats
    weights: Floats
    quantiles: Floats
    centre: float
    familiar_doubt: float
    logarithmic: bool
    spread: ContextSpread | None = None

    def of(
        self, trips: Pairs, forecasts: Floats, features: Matrix, confidence: float
    ) -> tuple[Floats, Floats, Floats]:
        """Each trip's median, low and high, from its context and the forecast of each of its edges."""
        tail = (1 - checked_confidence(confidence)) / 2
        total, size, terms = trip_terms(trips, forecasts, self.noise[trips.items], self.doubt[trips.items])
        unfamiliar = np.maximum(np.sqrt(terms[:, 2]) - self.familiar_doubt, 0)
        scale = np.sqrt(np.minimum(terms, (1, np.inf, self.familiar_doubt**2)) @ self.weights)
        factor, novelty = (1, 0) if self.spread is None else self.spread.of(features)
        low, high = np.interp([tail, 1 - tail], LEVELS, self.quantiles) - self.centre
        wider = NormalDist().inv_cdf(1 - tail) * np.hypot(GUESS_ERROR * unfamiliar, novelty)
        below, above = np.hypot(np.outer([min(low, 0), max(high, 0)], scale * factor), wider)
        errors = self.centre * scale + np.array([0 * scale, -below, above])
        eta, low, high = total * np.exp(errors) if self.logarithmic else total + size * errors
        return eta, low, high


def checked_confidence(confidence: float) -> float:
    """The share of trips that a range is to hold, if it can be one."""
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise InputError(f"confidence must lie between 0 and 1, such as 0.9; got {confidence!r}")
    return confidence


def trip_terms(
    trips: Pairs, forecasts: Floats, noise: Floats, doubt: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each trip's forecast, its absolute size, and the three terms of its relative variance.

    Those are the delay that its edges share, their own noise, which averages out over a long trip, and the
    square of the share that rests on few readings.
    """
    sizes = np.abs(forecasts)
    total, size = trips.sums(forecasts), trips.sums(sizes)
    unit = np.maximum(size, 1e-150)
    own, thin = trips.sums(sizes * sizes * noise) / unit**2, trips.sums(sizes * doubt) / unit
    return total, size, np.column_stack([np.ones(len(total)), own, thin**2])
