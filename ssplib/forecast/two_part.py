"""Rewards that are mostly zero, as revenue is: the chance of earning, times the amount if it does.

This is the two-part model of Duan and others (1983). One regression on such rewards would take a single
large order for an item's worth. Apart, the chance gets the logistic models, and the amounts their log scale.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Log, Requests
from ..data.pairs import spaced_rows
from ..storage.saved import saved
from .folds import Folds
from .item_means import ItemMeans
from .protocol import CrossFit, Forecast, Forecaster, forecast_pairs, forecast_rows
from .rescaling import log_factor

MOST_EARNING, LEAST_CHANCE, MAX_PAIRS = 0.5, 1e-7, 500_000
# Of the powers of the chance and of the amount, less 1. Each part keeps its order of the items.
BOUNDS = (-0.5, -0.95), 0.2


@saved("two-part", "chances log_amounts powers scale")
@dataclass(frozen=True, eq=False)
class TwoPart:
    """A `scale` times the two parts, each to a power. Dear items sell seldom, which neither part knows."""

    chances: Forecast
    log_amounts: Forecast
    powers: Floats
    scale: float

    @property
    def names(self) -> tuple[str, ...]:
        """The members that either part kept."""
        parts = self.chances, self.log_amounts
        return tuple(dict.fromkeys(name for part in parts for name in getattr(part, "names", ())))

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        return self._product(
            *(forecast_pairs(p, requests, rows, items) for p in (self.chances, self.log_amounts))
        )

    def forecast_rows(self, requests: Requests) -> Floats:
        return self._product(forecast_rows(self.chances, requests), forecast_rows(self.log_amounts, requests))

    def _product(self, chances: Floats, log_amounts: Floats) -> Floats:
        return self.scale * np.exp(self.powers[0] * _logs(chances) + self.powers[1] * log_amounts)


def has_two_parts(log: Log) -> bool:
    """Whether a set log's rewards are mostly zero, and otherwise positive amounts that differ."""
    if log.schema.network is not None or log.totals is not None or log.values.min(initial=1) != 0:
        return False
    amounts = log.values[log.values > 0]
    return 0 < len(amounts) <= MOST_EARNING * len(log.values) and bool(np.ptp(amounts))


def cross_fit_parts(forecaster: Forecaster, log: Log, folds: Sequence[slice]) -> list[Any]:
    """A forecast without each fold, and then one from every row. Held-out pairs settle how the parts join."""
    chances = CrossFit.of(forecaster, replace(log, values=1.0 * (log.values > 0)), folds)
    sales = log.keeping("observed", log.values > 0)
    unit = float(np.exp(np.log(sales.values).mean()))  # so that the currency changes nothing
    sales = replace(sales, values=np.log(sales.values / unit), exposures=None)[rows := np.unique(sales.rows)]
    among = Folds(folds).among(rows).slices
    is_in_each_fold = all(fold.start < fold.stop for fold in among)
    amounts = replace(
        CrossFit.of(forecaster if is_in_each_fold else ItemMeans(), sales, among), log=log, folds=folds
    )

    pairs = spaced_rows(len(log.items), MAX_PAIRS)
    held_out = [part.held_out_pairs(log.rows[pairs], log.items[pairs]) for part in (chances, amounts)]
    terms, weights = np.column_stack([_logs(held_out[0]), held_out[1]]), log.relative_weights[pairs]
    level, slopes = log_factor(terms, log.appeals[pairs] / unit, np.exp(terms.sum(axis=1)), weights, *BOUNDS)
    parts = zip([*chances.without, chances.whole], [*amounts.without, amounts.whole], strict=True)
    return [TwoPart(*each, 1 + slopes, unit * float(np.exp(level))) for each in parts]


def _logs(chances: Floats) -> Floats:
    return np.log(np.maximum(chances, LEAST_CHANCE))
