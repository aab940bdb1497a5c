"""Good and bad days. An item that was launched during a sale must not get the credit for the sale."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..data import Log

PERIODS, ROUNDS = 24, 20
# A period's level is drawn towards 1, as if by this many rewards.
PRIOR_REWARDS = 30
# Levels are taken out only if they lift some item's mean by this factor, or lower it.
MATTERS = 1.15


def with_period_levels(log: Log) -> Log:
    """The log with each period's level among its exposures, if items were shown in different periods.

    The levels are those of a multiplicative model of period and item, by iterative proportional fitting.
    """
    if log.times is None or log.totals is not None or log.values.min() < 0 or not log.values.any():
        return log
    periods, exposed = log.rows.astype(np.intp) * PERIODS // len(log), log.relative_weights
    earned = log.values * log.row_weights[log.rows] * log.values.sum() / (log.values @ log.values)
    by_period, by_item = np.bincount(periods, earned, PERIODS), np.bincount(log.items, earned) + 1
    usual, levels = earned.sum() / exposed.sum(), np.ones(PERIODS)
    cells = sparse.csr_array((exposed, (periods, log.items)), (PERIODS, len(by_item)))
    for _ in range(ROUNDS):
        appeals = by_item / (levels @ cells + 1 / usual)
        levels = (by_period + PRIOR_REWARDS) / (cells @ appeals + PRIOR_REWARDS)
    levels /= np.average(levels, weights=cells.sum(axis=1))
    luck = (levels @ cells + PERIODS) / (cells.sum(axis=0) + PERIODS)
    if np.abs(np.log(luck)).max() < np.log(MATTERS):
        return log
    return replace(log, exposures=levels[periods] * (1 if log.exposures is None else log.exposures))
