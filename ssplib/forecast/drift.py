"""Following change: weights for recent rows, and exponential smoothing of each item's errors."""

from __future__ import annotations

from itertools import product

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask

from ..data import Log
from ..data.encoding import SECONDS_A_DAY
from ..data.indexing import group_means
from .blend import Stacked
from .protocol import forecast_pairs

PERIODS, HORIZON = 48, 12
HALF_LIVES = (0.7, 2, 6)  # in periods
MOST_PAIRS = 2_000_000
# Standard errors by which an item's recent errors must stand out.
STANDS_OUT = 4.0
# What following them must have gained earlier in the log, for each unit that it lost.
PAYS = 3.0
# An edge or a period shares in a change if it has this part of it.
SHARES_IN, MAJORITY, FEWEST_VOTERS, LASTING_DAYS = 0.3, 0.7, 10, 4


def recency_weights(log: Log, half_life: float) -> Floats:
    """The rows' weights, halved with each `half_life` of the log that follows them."""
    decay = 2 ** (np.linspace(-1, 0, len(log)) / half_life)
    return decay / decay.mean() * (1 if log.weights is None else log.weights)


def recent_shifts(forecast: Stacked, log: Log) -> Floats | None:
    """Each item's smoothed recent error. None if such errors proved a poor guide earlier in the log."""
    log = log[int(log.rows[max(len(log.items) - MOST_PAIRS, 0)]) :]
    if len(log) < 2 * PERIODS:
        return None
    errors, weights, shifts = _errors(forecast, log), log.relative_weights, np.zeros(log.n_items + 1)
    periods = log.rows.astype(np.intp) * PERIODS // len(log)
    if log.schema.network is not None and _moved_together(log.items, errors, periods >= PERIODS - 2):
        levels = group_means(periods, errors, PERIODS, weights)
        shifts += _city_shift(levels, log)
        errors = errors - levels[periods]
    # An item needs several readings in a period or two to stand out.
    if (kept := log.counts[log.items] >= PERIODS).any():
        items, places = np.unique(log.items[kept], return_inverse=True)
        cells, weights = periods[kept] * len(items) + places, weights[kept] / (weights[kept].mean() or 1)
        sums = [
            np.bincount(cells, weights * errors[kept] ** power, PERIODS * len(items)) for power in range(3)
        ]
        moments = np.reshape(sums, (3, PERIODS, -1))
        variances = moments[2].sum(axis=0) / (moments[0].sum(axis=0) + 1e-9)
        sizes = group_means(places, log.shares[kept]) if log.schema.network is None else None
        shifts[items] += _followed(moments, variances, sizes)
    return shifts if shifts.any() else None


def _moved_together(edges: Ints, errors: Floats, is_recent: Mask) -> bool:
    """Whether most edges share in the recent change of the mean error, each edge having one vote."""
    changes = errors[is_recent] - errors.mean()
    if len(voters := np.unique(edges[is_recent])) < FEWEST_VOTERS:
        return False
    votes = group_means(edges[is_recent], changes)[voters] / (changes.mean() or np.inf) > SHARES_IN
    return bool(votes.mean() > MAJORITY)


def _city_shift(levels: Floats, log: Log) -> float:
    """The shift in all costs, if it has outlasted a storm or a long weekend. Each period is one reading."""
    noise = np.mean(np.diff(levels) ** 2, keepdims=True) / 2
    shift, start = _followed(levels[:, None] ** np.arange(3)[:, None, None], noise)[0], PERIODS - 3
    if log.context.dates and log.times is not None:
        row = np.searchsorted(log.times, log.times[-1] - LASTING_DAYS * SECONDS_A_DAY)
        start = min(start, int(row) * PERIODS // len(log))
    has_lasted = (levels[start:] - levels[: start + 1].mean()) / (shift or np.inf) > SHARES_IN
    return float(shift) if has_lasted.all() else 0


def _followed(moments: Array, variances: Floats, sizes: Floats | None = None) -> Floats:
    """Each series' last shift under the smoothing that paid best, from its sums by period of 1, x and x².

    Given the series' `sizes`, many small changes may be followed too, where no one of them stands out.
    """
    counts, sums, _ = moments
    later_counts, later_sums = (
        np.array([part[now + 1 : now + 1 + HORIZON].sum(axis=0) for now in range(PERIODS)])
        for part in (counts, sums)
    )
    # A change biases the errors before it too, so each period is measured from the mean error until then.
    usual = sums.cumsum(axis=0) / (counts.cumsum(axis=0) + 1e-9)
    usual[-1] = 0
    later_sums -= usual * later_counts
    best, shifts, variances = -1.0, np.zeros(len(variances)), variances + 1e-300
    for half_life, given in product(HALF_LIVES, [None] if sizes is None else [None, sizes]):
        smoothed = _smoothed(moments, usual, variances, half_life, given)
        gains = (smoothed * (2 * later_sums - smoothed * later_counts) / variances).ravel()
        pays = gains[gains > 0].sum() >= -PAYS * gains[gains < 0].sum()
        if pays and gains.sum() > best and smoothed[-1].any():
            best, shifts = gains.sum(), smoothed[-1]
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


def _smoothed(
    moments: Array, usual: Floats, variances: Floats, half_life: float, sizes: Floats | None
) -> Floats:
    """Periods x items: how far the recent mean error is from the usual one, or zero unless it stands out."""
    ages = np.subtract.outer(np.arange(PERIODS), np.arange(PERIODS))
    counts, sums, squares = np.tril(0.5 ** (np.abs(ages) / half_life)) @ moments
    means = sums / (counts + 1e-9)
    # The recent spread is part of the yardstick, so that one incident is not taken for a lasting change.
    squared_errors = (np.maximum(squares - sums * means, 0) + 2 * variances) / (counts + 1e-9) ** 2
    changes = means - usual
    if sizes is None:
        return changes * (changes**2 > STANDS_OUT**2 * squared_errors)
    # A good day lifts all items in proportion, which changes no choice.
    pulls = sizes / squared_errors
    changes -= np.outer((changes * pulls).sum(axis=1) / (pulls @ sizes + 1e-300), sizes)
    # James and Stein's shrinkage, after a chi-squared test over the items.
    ratio = np.mean(changes**2 / squared_errors, axis=1, keepdims=True)
    return changes * (ratio > 1 + STANDS_OUT * np.sqrt(2 / len(sizes))) * (1 - 1 / np.maximum(ratio, 1))
