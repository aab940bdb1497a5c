"""The training rows of a routing job, as the reduction takes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Array, Floats, Mask, Matrix

from ..data import Log


@dataclass(frozen=True)
class History:
    """Past costs beside their held-out forecasts. It is dense, so it holds a sample of a large log.

    Attributes:
        context: rows x features.
        measures: edges x (realised cost, forecast cost) x rows. The forecast fills in for an unseen cost.
        is_open: edges x rows, or None if no edge was ever closed.
        weights: how much each row counts.
        hinted: whether the oracles see the forecast. Without a forecaster it is only the mean costs.
    """

    context: Matrix
    measures: Array
    is_open: Mask | None
    weights: Floats
    hinted: bool

    @classmethod
    def of(cls, log: Log, context: Matrix, forecast: Floats, hinted: bool) -> History:
        """From a log, and a forecast of its rows x edges."""
        measures = np.empty((log.n_items, 2, len(log)))
        measures[:, 0], measures[:, 1] = log.matrix().T, forecast.T
        np.copyto(measures[:, 0], measures[:, 1], where=np.isnan(measures[:, 0]))
        is_open = log.allowed()
        return cls(context, measures, None if is_open.all() else is_open.T.copy(), log.row_weights, hinted)

    def __len__(self) -> int:
        return self.measures.shape[2]

    def by_row(self) -> tuple[Floats, Floats]:
        """Rows x edges of the realised costs, and of the forecast, which is infinite where closed."""
        costs, forecast = self.measures.transpose(1, 2, 0)
        is_open = True if self.is_open is None else self.is_open.T
        return costs, np.ascontiguousarray(np.where(is_open, forecast, np.inf))
