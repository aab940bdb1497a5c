"""What a user's past items say: an item-to-item regression, as EASE is, but of low rank.

Low rank bounds the memory, and reaches the long tail. Bands of axes are weighed on held-out pairs, which
plays the part of EASE's penalty and turns its scores into rewards.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ...data import Log, Requests
from ...data.indexing import group_means
from ...storage.saved import saved
from ..pooled.ids import Users
from ..pooled.vectors import Meetings, Vectors, products

BANDS = (0, 4, 8, 16, 32, 64)
PENALTY = 300  # in pairs


@saved("history", "vectors")
@dataclass(frozen=True)
class HistoryRefinement:
    vectors: Vectors

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        return earlier + self.vectors.products(requests, rows, items)


@saved("history forecaster", "weights")
@dataclass(frozen=True)
class History:
    """Adds how close an item is to those that the user met, and to those that the user liked.

    Args:
        weights: of each band of axes, for the items met and then for those liked. None learns them.
    """

    weights: tuple[float, ...] | None = None

    def suits(self, log: Log) -> bool:
        return Users.of(log).return_in(log)

    def tuned(self, log: Log, earlier: Floats) -> History:
        from scipy.optimize import nnls

        if self.weights is not None:
            return self
        met = Meetings.of(log)
        held = met.held_out()
        users, pairs = met.users[held], met.pairs[held]
        columns = [products(*band, users, met.items[held]) for band in _bands(met, ~held)]
        table = np.column_stack([*columns, (log.appeals - earlier)[pairs]])
        # Only differences within a user change a pick.
        table -= np.column_stack([group_means(users, column)[users] for column in table.T])
        table *= np.sqrt(log.relative_weights[pairs, None])
        scales = np.sqrt((table[:, :-1] ** 2).sum(axis=0) / max(len(table), 1)) + 1e-6
        design = np.vstack([table[:, :-1] / scales, np.sqrt(PENALTY) * np.eye(len(scales))])
        return History(tuple((nnls(design, np.r_[table[:, -1], 0 * scales])[0] / scales).tolist()))

    def refine(self, log: Log, earlier: Floats) -> HistoryRefinement:
        met, weights = Meetings.of(log), self.tuned(log, earlier).weights or ()
        bands = zip(_bands(met, np.ones(len(met), bool)), weights, strict=True)
        kept = [(left * weight, right) for (left, right), weight in bands if weight]
        left, right = (np.hstack([np.empty((met.shape[n], 0)), *(band[n] for band in kept)]) for n in (0, 1))
        return HistoryRefinement(met.vectors(left, right))


def _bands(met: Meetings, known: Mask) -> list[tuple[Floats, Floats]]:
    """The users' and the items' vectors in each band, from some of the pairs alone."""
    values = met.log.values[met.pairs]
    liked = known & (values > values[known].sum() / max(known.sum(), 1))
    return [
        (left[:, first:last], right[:, first:last])
        for left, right in (met.lifts(marked, BANDS[-1]) for marked in (known, liked))
        for first, last in pairwise(BANDS)
    ]
