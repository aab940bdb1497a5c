"""Pessimism where a log says nothing: a forecast there extrapolates, and the best of many is far too high.

The policy keeps to the logger's support, as in safe policy improvement, unless it has no other choice.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Requests
from ..forecast.protocol import Forecast, forecast_pairs
from ..storage.saved import saved
from .shortlist import Shortlist


@saved("support", "least unknown describes_items logger threshold")
@dataclass(frozen=True, eq=False)
class Support:
    """Which pairs the log says nothing about.

    Attributes:
        least: the reward that such a pair is taken to earn.
        unknown: by action, those that are so in every context.
        describes_items: whether attributes speak for an item that is new.
        logger, threshold: a forecast of the logger's picks, and the chance below which it seldom shows one.
    """

    least: float
    unknown: Mask
    describes_items: bool
    logger: Forecast | None = None
    threshold: float = 0.0

    def pairs(self, requests: Requests, rows: Ints, items: Ints, rewards: Floats) -> Floats:
        """The forecast rewards of some pairs, lowered where the log says nothing."""
        chances = None if self.logger is None else forecast_pairs(self.logger, requests, rows, items)
        return self._lowered(rewards, items, chances)

    def table(self, shortlist: Shortlist, rewards: Floats) -> Floats:
        """The same for rows x columns."""
        chances = None if self.logger is None else shortlist.forecasts(self.logger)
        return self._lowered(rewards, shortlist.actions, chances)

    def _lowered(self, rewards: Floats, items: Ints, chances: Floats | None) -> Floats:
        is_new = items >= len(self.unknown)
        trust = 1.0 * np.where(is_new, self.describes_items, ~self.unknown[np.where(is_new, 0, items)])
        if chances is not None:
            trust = trust * np.where(is_new, 1, np.clip(chances / self.threshold, 0, 1) ** 2)
        if (trust == 1).all():
            return rewards
        # A trace of the forecast is left, to order such pairs among themselves.
        return np.where(trust == 1, rewards, self.least + np.maximum(trust, 1e-6) * (rewards - self.least))
