"""Fitting a forecaster, and forecasting its training rows out of fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from oracles.arrays import Floats, Ints, contiguous_folds
from oracles.protocol import with_seed

from ..data import Log, Requests
from ..data.columns import dense
from ..data.pairs import row_chunks
from ..errors import InputError
from ..progress import report
from ..storage.saved import saved
from .blend import Blend
from .cells import Cells
from .core import MAX_WIDTH, Compressor
from .features import Features
from .levels import with_level
from .observations import Observations
from .protocol import CrossFit
from .regressors import ColumnRegressors
from .selection import select
from .totals import share_totals
from .training import Training

FOLDS, FOLDS_WHEN_COSTLY, COSTLY_CELLS = 5, 3, 2_000_000
MIN_WIDTH, CORE_WORK = 32, 4e10


@saved("by-item", "model centre spread")
@dataclass(frozen=True)
class ByItem:
    model: Any
    centre: Floats | None
    spread: Floats | None

    def forecast_rows(self, requests: Requests) -> Floats:
        table = self.model.predict(_features(requests, self.centre, self.spread))
        return np.hstack([table, np.repeat(table.mean(axis=1)[:, None], len(requests.new_items), axis=1)])

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        values = np.empty(len(rows))
        for chunk in row_chunks(len(requests), requests.n_items):
            if (inside := (rows >= chunk.start) & (rows < chunk.stop)).any():
                values[inside] = self.forecast_rows(requests[chunk])[
                    rows[inside] - chunk.start, items[inside]
                ]
        return values


def _features(requests: Requests, centre: Floats | None, spread: Floats | None) -> Features:
    local = None if centre is None else np.nan_to_num((requests.varying_numbers() - centre) / spread)
    return Features(requests.features, local)


def fit_forecast(forecaster: Any, log: Log, *, seed: int | None = 0) -> CrossFit:
    """Cross-fit "auto", a `Forecaster` or a scikit-learn regressor to a prepared log."""
    if hasattr(forecaster, "fit") and not hasattr(forecaster, "predict") and not isinstance(forecaster, type):
        return CrossFit.of(forecaster, log, contiguous_folds(len(log), FOLDS_WHEN_COSTLY))
    is_auto, random_state, centre, spread = _is_auto(forecaster), seed, None, None
    if len(log) * log.n_items < 2e7 and (local := log.varying_numbers()) is not None:
        centre, spread = np.nan_to_num(local).mean(axis=0), np.nan_to_num(local).std(axis=0) + 1e-9
    features, column_features = _features(log, centre, spread), log.encoding.item_features
    column_features = column_features if column_features.shape[1] and centre is None else None
    if np.isnan(log.values).any():
        observations = Observations(log.n_items, log.row_totals, log.observed.slots())
    elif log.observed.is_complete(log.n_items):
        observations = Observations(log.n_items, log.appeals.reshape(len(log), -1))
    else:
        observations = Observations(
            log.n_items, log.observed.slots(log.appeals, np.nan), log.observed.slots()
        )
    n_rows, n_cells = len(features), observations.values.size
    folds = contiguous_folds(n_rows, FOLDS if is_auto and n_cells < COSTLY_CELLS else FOLDS_WHEN_COSTLY)
    report("Forecasting", 0, 1 + len(folds))

    # Wide context keeps somewhat fewer components than a column has observations to spend on them.
    rows_a_column = (
        n_rows if observations.columns is None else observations.columns.size / observations.n_columns
    )
    width = int(np.clip(min(rows_a_column * 2 / 3, np.sqrt(CORE_WORK / n_cells)), MIN_WIDTH, MAX_WIDTH))
    compressor = Compressor.learn(features, width, random_state)
    inputs = compressor.compress(features)
    if observations.values.ndim == 1 and observations.columns is not None:
        observations = share_totals(inputs.core, observations, observations.columns)
    cells = Cells.arrange(observations)
    if not cells.blocks:
        raise InputError("nothing was observed, so there is nothing to learn from")

    if is_auto:
        levelled = with_level(compressor, inputs, cells) if observations.columns is not None else None
        inputs = levelled.compress(features) if levelled else inputs
        bounds = np.array([*(fold.start for fold in folds), n_rows])
        traits = None if column_features is None else dense(column_features)
        weights, fits = zip(*select(Training(inputs, cells, bounds, traits, random_state)), strict=True)

    def fitted_without(fold: int) -> Any:
        if is_auto:
            return Blend(levelled or compressor, [fit.member(fold) for fit in fits], np.array(weights))
        regressor = with_seed(forecaster, random_state)
        return ColumnRegressors.fit(regressor, features, cells, [*folds, slice(0, 0)][fold])

    *without, whole = (ByItem(fitted_without(fold), centre, spread) for fold in range(len(folds) + 1))
    report("Forecasting", 1 + len(folds), 1 + len(folds))
    return CrossFit(log, folds, without, whole)


def _is_auto(forecaster: Any) -> bool:
    if isinstance(forecaster, str) and forecaster == "auto":
        return True
    is_estimator = (
        hasattr(forecaster, "fit") and hasattr(forecaster, "predict") and not isinstance(forecaster, type)
    )
    if not is_estimator or (isinstance(forecaster, BaseEstimator) and is_classifier(forecaster)):
        raise InputError(f"forecaster must be 'auto', None or a scikit-learn regressor; got {forecaster!r}")
    return False
