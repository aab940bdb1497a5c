"""Pessimism where a log says nothing: a forecast there is an extrapolation, and the best of many is a fantasy.

The policy keeps to the logger's support, as in safe policy improvement, and leaves it only for lack of choice.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Log, Pairs, Requests
from ..data.pairs import spaced_rows
from ..forecast.protocol import Forecast, forecast_pairs, forecast_rows
from ..storage.saved import saved
from .shortlist import Shortlist

CELLS_TO_LEARN_FROM = 500_000
# A logger whose picks were less likely than this, on average, leaves no region of the contexts empty.
PREDICTABLE = 0.25
# The empty region may hold this share of the observations, or this many an action if that is fewer.
STRAY_SHARE, STRAYS_AN_ACTION = 0.02, 20


@saved("support", "least unknown describes_items logger threshold")
@dataclass(frozen=True, eq=False)
class Support:
    """Which pairs the log says nothing about.

    Attributes:
        least: the reward that such a pair is taken to earn.
        unknown: by action, those that are so in every context.
        describes_items: whether attributes speak for an item that is new.
        logger, threshold: a forecast of the logger's picks, and the chance under which it shows next to nothing.
    """

    least: float
    unknown: Mask
    describes_items: bool
    logger: Forecast | None = None
    threshold: float = 0.0

    @classmethod
    def learn(cls, log: Log, propensities: Floats | None, least: float, seed: int | None) -> Support:
        """From a prepared log, and the propensities that it gave or that were estimated."""
        described = bool(log.encoding and log.encoding.usual.names)
        plain = cls(least, (log.counts == 0) & (not described), described)
        if propensities is None or propensities.mean() < PREDICTABLE:
            return plain
        strays = min(STRAY_SHARE, STRAYS_AN_ACTION * np.count_nonzero(log.counts) / len(propensities))
        if log.propensities is not None and np.mean(log.propensities < 0.9) > strays:
            return plain
        from ..forecast.fitting import fit_forecast

        choices = _choices(log)
        cross_fit = fit_forecast("auto", choices, seed=seed or 0)
        chances, was_shown = cross_fit.held_out_pairs(choices.rows, choices.items), choices.values > 0
        threshold = min(float(np.quantile(chances[was_shown], strays)), PREDICTABLE)
        is_empty = np.mean(chances < threshold) > 10 * strays
        # Among per-request candidates an action may be unseen only because it is seldom on offer.
        unknown = plain.unknown if log.candidates is not None else log.counts == 0
        return cls(least, unknown, described, *((cross_fit.whole, threshold) if is_empty else ()))

    def pairs(self, requests: Requests, rows: Ints, items: Ints, rewards: Floats) -> Floats:
        """The forecast rewards of some pairs, lowered where the log says nothing."""
        chances = None if self.logger is None else forecast_pairs(self.logger, requests, rows, items)
        return self._lowered(rewards, items, chances)

    def table(self, shortlist: Shortlist, rewards: Floats) -> Floats:
        """The same for rows x columns."""
        requests, chances = shortlist.requests, None
        if self.logger is not None and requests.candidates is None:
            chances = forecast_rows(self.logger, requests)
        elif self.logger is not None:
            chances = shortlist.spread(forecast_pairs(self.logger, requests, *shortlist.cells()), 0)
        return self._lowered(rewards, shortlist.actions, chances)

    def _lowered(self, rewards: Floats, items: Ints, chances: Floats | None) -> Floats:
        is_new = items >= len(self.unknown)
        is_unknown = np.where(is_new, not self.describes_items, self.unknown[np.where(is_new, 0, items)])
        if chances is not None:
            is_unknown = is_unknown | ((chances < self.threshold) & ~is_new)
        # A trace of the forecast is left, to order such pairs among themselves.
        return (
            np.where(is_unknown, self.least + 1e-6 * (rewards - self.least), rewards)
            if is_unknown.any()
            else rewards
        )


def _choices(log: Log) -> Log:
    """Some rows of a log, with 1 for each action that the logger showed and 0 for each that it passed over."""
    used = np.flatnonzero(log.counts)
    width = len(used) if log.candidates is None else len(log.candidates) // len(log) + 1
    part = log[spaced_rows(len(log), CELLS_TO_LEARN_FROM // width)]
    if (listed := part.candidates) is None:
        # Attributes that only the shown pairs have would give the answer away.
        part = replace(part, offered=None, offers=None)
        listed = Pairs.of_sizes(np.full(len(part), len(used)), np.tile(used, len(part)))
    listed = listed.where(part.allows(listed.rows, listed.items))
    was_shown = part.observed.find(listed.rows, listed.items) >= 0
    rows = {name: getattr(part, name) for name in Requests.__dataclass_fields__}
    return Log(**rows, observed=listed, values=was_shown.astype(float), catalogue=log.catalogue)
