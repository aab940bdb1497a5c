"""Following change: weights for recent rows, and exponential smoothing of each item's errors."""

from __future__ import annotations

import numpy as np

from oracles.arrays import Array, Floats

from ..data import Log
from .blend import Stacked
from .protocol import forecast_pairs

PERIODS, HORIZON = 48, 12
HALF_LIVES = (0.7, 2, 6)  # in periods
MOST_PAIRS = 2_000_000
# Standard errors by which an item's recent errors must stand out.
STANDS_OUT = 4.0
# What following them must have gained earlier in the log, for each unit that it lost.
PAYS = 3.0


def recency_weights(log: Log, half_life: float) -> Floats:
    """The rows' weights, halved with each `half_life` of the log that follows them."""
    decay = 2 ** (np.linspace(-1, 0, len(log)) / half_life)
    return decay / decay.mean() * (1 if log.weights is None else log.weights)


def recent_shifts(forecast: Stacked, log: Log) -> Floats | None:
    """Each item's smoothed recent error. None if such errors proved a poor guide earlier in the log."""
    log = log[int(log.rows[max(len(log.items) - MOST_PAIRS, 0)]) :]
    # An item needs several readings in a period or two to stand out.
    kept = log.counts[log.items] >= PERIODS
    if len(log) < 2 * PERIODS or not kept.any():
        return None
    errors, (items, places) = _errors(forecast, log)[kept], np.unique(log.items[kept], return_inverse=True)
    weights = log.relative_weights[kept]
    cells = log.rows[kept].astype(np.intp) * PERIODS // len(log) * len(items) + places
    size = PERIODS * len(items)
    weights = weights / (weights.mean() or 1)
    moments = np.array([np.bincount(cells, weights * errors**power, size) for power in range(3)])
    counts, sums, squares = moments = moments.reshape(3, PERIODS, -1)
    variances = squares.sum(axis=0) / (counts.sum(axis=0) + 1e-9) + 1e-300
    later_counts, later_sums = (
        np.array([part[now + 1 : now + 1 + HORIZON].sum(axis=0) for now in range(PERIODS)])
        for part in (counts, sums)
    )
    # A change biases the errors before it too, so each period is measured from the mean error until then.
    usual = sums.cumsum(axis=0) / (counts.cumsum(axis=0) + 1e-9)
    usual[-1] = 0
    later_sums -= usual * later_counts
    best, shifts = -1.0, None
    for half_life in HALF_LIVES:
        smoothed = _smoothed(moments, usual, variances, half_life)
        gains = (smoothed * (2 * later_sums - smoothed * later_counts) / variances).ravel()
        if (
            gains.sum() > best
            and gains[gains > 0].sum() >= -PAYS * gains[gains < 0].sum()
            and smoothed[-1].any()
        ):
            best, shifts = gains.sum(), np.zeros(log.n_items + 1)
            shifts[items] = smoothed[-1]
    return shifts


def _errors(forecast: Stacked, log: Log) -> Floats:
    """By pair. A total's error is shared among its parts."""
    fitted = forecast_pairs(forecast, log, log.rows, log.items)
    units = np.where(forecast.is_relative(log.items), fitted, 1)
    errors = (log.appeals - fitted) / units
    if log.totals is None:
        return errors
    seen = 1 if log.exposures is None else log.exposures
    shared = (log.totals - log.observed.sums(seen * fitted))[log.rows] / log.observed.sums(seen * units)[
        log.rows
    ]
    return np.where(np.isnan(errors), shared, errors)


def _smoothed(moments: Array, usual: Floats, variances: Floats, half_life: float) -> Floats:
    """Periods x items: how far the recent mean error is from the usual one, or zero unless it stands out."""
    ages = np.subtract.outer(np.arange(PERIODS), np.arange(PERIODS))
    counts, sums, squares = np.tril(0.5 ** (np.abs(ages) / half_life)) @ moments
    means = sums / (counts + 1e-9)
    # The recent spread is part of the yardstick, so that one incident is not taken for a lasting change.
    squared_errors = (np.maximum(squares - sums * means, 0) + 2 * variances) / (counts + 1e-9) ** 2
    return (means - usual) * ((means - usual) ** 2 > STANDS_OUT**2 * squared_errors)
