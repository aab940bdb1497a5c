"""The forecaster protocol, and the only ways in which the rest of ssplib calls a forecaster."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from oracles.arrays import Floats, Ints, outside

from ..data import Log, Requests
from ..data.pairs import row_chunks
from ..errors import InputError


class Forecast(Protocol):
    """A fitted forecaster. It may also have `forecast_rows(requests)`, a quicker way to rows x items."""

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        """The mean cost or reward of each (row, item) pair. Items from `schema.n_items` on are new."""


class Forecaster(Protocol):
    """Learns costs or rewards from a log. Each fit gets its own copy.

    It may also have `cross_fit(log, folds)`, which gives a forecast fitted without each fold (a slice of
    rows) and then one fitted to every row, where that is quicker than fitting each afresh.
    """

    def fit(self, log: Log) -> Forecast:
        """Learn from an encoded log, leaving it unchanged, and return the forecast. That may be `self`."""


def forecast_pairs(forecast: Forecast, requests: Requests, rows: Ints, items: Ints) -> Floats:
    """Ask a forecast about some pairs, and refuse an answer that is not one finite number each."""
    return checked(forecast, requests, rows, items)


def forecast_rows(forecast: Forecast, requests: Requests) -> Floats:
    """A new rows x items array. Take some rows first if that is large."""
    if hasattr(forecast, "forecast_rows"):
        return forecast.forecast_rows(requests)
    return every_pair(forecast, requests)


def checked(forecast: Any, requests: Requests, rows: Ints, items: Ints, *earlier: Floats) -> Floats:
    """`forecast_pairs`, also for a refinement, which takes the `earlier` forecast of the pairs."""
    values = (
        np.asarray(forecast.forecast(requests, rows, items, *earlier), float) if len(rows) else np.empty(0)
    )
    if values.shape != (len(rows),) or not np.isfinite(values).all():
        raise InputError(f"{type(forecast).__name__} must forecast one finite number for each pair")
    return values


def every_pair(forecast: Any, requests: Requests, *earlier: Floats) -> Floats:
    """Rows x items, asked for pair by pair."""
    table = np.empty((len(requests), requests.n_items))
    for chunk in row_chunks(*table.shape):
        rows, items = np.indices(table[chunk].shape).reshape(2, -1)
        values = checked(forecast, requests[chunk], rows, items, *(each[chunk].ravel() for each in earlier))
        table[chunk] = values.reshape(table[chunk].shape)
    return table


@dataclass(frozen=True)
class CrossFit:
    """A forecast fitted to a whole log, beside one fitted without each fold of its rows."""

    log: Log
    folds: Sequence[slice]
    without: Sequence[Forecast]
    whole: Forecast

    @classmethod
    def of(cls, forecaster: Forecaster, log: Log, folds: Sequence[slice]) -> CrossFit:
        if hasattr(forecaster, "cross_fit"):
            *without, whole = deepcopy(forecaster).cross_fit(log, folds)
            return cls(log, folds, without, whole)
        whole, rests = deepcopy(forecaster).fit(log), (log[outside(fold, len(log))] for fold in folds)
        without = [deepcopy(forecaster).fit(rest) if len(rest.observed) else whole for rest in rests]
        return cls(log, folds, without, whole)

    def held_out_pairs(self, rows: Ints, items: Ints) -> Floats:
        """Out-of-fold forecasts of some of the log's pairs."""
        values = np.empty(len(rows))
        for fold, forecast in zip(self.folds, self.without, strict=True):
            inside = (rows >= fold.start) & (rows < fold.stop)
            values[inside] = forecast_pairs(
                forecast, self.log[fold], rows[inside] - fold.start, items[inside]
            )
        return values

    def held_out_rows(self, rows: Ints) -> Floats:
        """Out-of-fold forecasts of some of the log's rows: rows x items."""
        table = np.empty((len(rows), self.log.n_items))
        for fold, forecast in zip(self.folds, self.without, strict=True):
            if len(inside := np.flatnonzero((rows >= fold.start) & (rows < fold.stop))):
                whole_fold = np.array_equal(rows[inside], np.arange(fold.start, fold.stop))
                table[inside] = forecast_rows(forecast, self.log[fold if whole_fold else rows[inside]])
        return table
