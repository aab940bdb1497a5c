"""For logs of likes alone. Every reward is the same, so what users chose is all there is to rank by."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from oracles.arrays import Floats, Ints, Mask

from ...data import Log, Requests
from ...data.indexing import take_or
from ...storage.saved import saved
from ..pooled.ids import Users
from ..pooled.vectors import Meetings, Vectors, products

SCALE = 0.08  # of the reward, for each unit of log-chance; any positive share ranks alike
RANK = 32


@saved("self-selection", "vectors slope shifts")
@dataclass(frozen=True)
class SelectionCorrection:
    """Adds a multiple of the log of the chance of choosing the item, which is 0 for a typical logged pair."""

    vectors: Vectors
    slope: float
    shifts: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        personal = self.slope * np.arcsinh(self.vectors.products(requests, rows, items))
        return earlier + personal + self.shifts[take_or(self.vectors.places, items)]


@saved("self selection forecaster")
@dataclass(frozen=True)
class SelfSelection:
    """Lowers the forecast of the items that a user would be unlikely to choose. It is not put on trial."""

    def suits(self, log: Log) -> bool:
        is_likes = np.ptp(log.values) == 0 and log.values[0] > 0
        return bool(is_likes and Users.of(log).return_in(log) and Meetings.of(log))

    def correct(self, log: Log) -> SelectionCorrection:
        met = Meetings.of(log)
        slopes, typical = _choice_model(met, met.held_out())
        scale, fame = SCALE * log.values[0], _fame(met, np.ones(len(met), bool))
        shifts = scale * (slopes[0] * np.r_[fame.mean(), fame] - typical)
        return SelectionCorrection(
            met.vectors(*met.lifts(np.ones(len(met), bool), RANK)), scale * slopes[1], shifts
        )


def _choice_model(met: Meetings, held: Mask) -> tuple[Floats, float]:
    """The slopes of the log-chance on an item's fame and on its lift, and its mean over the chosen pairs.

    A logistic regression tells held-out choices from random items. Both slopes are 0 if it cannot.
    """
    users, chosen = met.users[held], met.items[held]
    others = np.random.default_rng(0).integers(met.shape[1], size=len(users))
    # A pair in the user's own history would look likelier than it is.
    fair = ~np.isin(users * met.shape[1] + others, met.users * met.shape[1] + met.items)
    fame, vectors = _fame(met, ~held), met.lifts(~held, RANK)
    ours, theirs = (
        np.column_stack([fame[items], np.arcsinh(products(*vectors, users, items))])[fair]
        for items in (chosen, others)
    )
    gaps, slopes = ours - theirs, np.zeros(2)
    for _ in range(10):
        chances = expit(gaps @ slopes)
        hessian = (gaps.T * chances * (1 - chances)) @ gaps + 10 * np.eye(2)
        slopes += np.linalg.solve(hessian, gaps.T @ (1 - chances) - 10 * slopes)
    slopes = np.maximum(slopes, 0)
    return slopes, float((ours @ slopes).sum() / max(len(ours), 1))


def _fame(met: Meetings, known: Mask) -> Floats:
    """The log of each item's share of some pairs."""
    counts = np.bincount(met.items[known], minlength=met.shape[1]) + 1
    return np.log(counts / counts.sum())
