"""What a fleet's data scientist would write. Settings are chosen on the last fifth of the training rows.

Fits to a log of trips return a forecast of pairs. They take the catalogue's first column as the length.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from oracles.arrays import Floats, Ints
from ssplib.data import Log

Predict = Callable[[Floats, Ints], Floats]  # from each pair's start time and edge


def ridge_on_totals(log: Log) -> Predict:
    """A pace, a delay a junction and a correction for each edge, all times a factor for the hour."""
    lengths, cut, totals = log.catalogue.numbers[:, 0], len(log) * 4 // 5, log.row_totals
    sizes = lengths / lengths.mean()

    def period(times: Floats) -> Ints:
        hours, is_weekend = _clock(times)
        return np.where(is_weekend, 48, (2 * hours).astype(int))

    design = sparse.hstack(
        [3 * np.c_[sizes, np.ones(len(sizes))], sparse.diags_array(sizes**0.5)], format="csr"
    )
    driven = sparse.csr_array(
        (np.ones(len(log.items)), log.items, log.observed.starts.astype(np.int32)), (len(log), len(sizes))
    )
    X, periods = driven @ design, period(log.times)
    typical = X[:, :2].toarray() @ np.linalg.lstsq(X[:, :2].toarray(), totals)[0]
    sums, expected = (np.bincount(periods, each, 49) + 10 * totals.mean() for each in (totals, typical))
    factors, weights = sums / expected, typical.mean() / np.maximum(typical, typical.mean() / 10)

    def fit(penalty: float, rows: slice) -> Floats:
        model = Ridge(penalty, fit_intercept=False, tol=1e-5)
        slopes = model.fit(X[rows], (totals / factors[periods])[rows], weights[rows]).coef_
        return np.maximum(design @ slopes, 0.2 * sizes * totals.sum() / (driven @ sizes).sum())

    def error(penalty: float) -> float:
        return float(np.abs(driven @ fit(penalty, slice(cut)) * factors[periods] - totals)[cut:].mean())

    costs = fit(min(np.logspace(0.5, 2.5, 5), key=error), slice(None))
    return lambda times, edges: costs[edges] * factors[period(times)]


def pooled_lightgbm(log: Log) -> Predict:
    """One model of every traversal, on the time, the length and the edge's out-of-fold paces."""
    lengths, times = log.catalogue.numbers[:, 0], log.times[log.rows]
    paces = log.values / lengths[log.items]

    def features(known: Any, at: Floats, edges: Ints) -> Floats:
        columns = [*_clock(at), lengths[edges]]
        for groups in (1, 4):
            seen, asked = (
                items * groups + np.digitize(_clock(when)[0], [9.5, 15, 18.5]) % groups
                for when, items in ((times[known], log.items[known]), (at, edges))
            )
            counts, sums, logs = (
                np.bincount(seen, part, groups * len(lengths))[asked]
                for part in (None, paces[known], np.log(paces[known]))
            )
            divisors = np.where(counts > 0, counts, np.nan)
            columns += [counts, sums / divisors, logs / divisors]
        return np.column_stack(columns)

    X = np.empty((len(paces), 9))
    for fold in range(5):
        inside = log.rows % 5 == fold
        X[inside] = features(~inside, times[inside], log.items[inside])
    weights, cut = lengths[log.items], log.observed.starts[len(log) * 4 // 5]
    settings = {"objective": "poisson", "min_child_samples": 100, "n_jobs": 1, "verbose": -1}
    trial = lightgbm.LGBMRegressor(n_estimators=500, **settings).fit(
        X[:cut],
        paces[:cut],
        sample_weight=weights[:cut],
        eval_X=X[cut:],
        eval_y=paces[cut:],
        eval_sample_weight=[weights[cut:]],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
    model = lightgbm.LGBMRegressor(n_estimators=trial.best_iteration_, **settings).fit(X, paces, weights)
    return lambda at, edges: model.predict(features(slice(None), at, edges)) * lengths[edges]


def lightgbm_on_readings(context: Floats, readings: Floats, costs: Floats) -> Floats:
    """Later rows x edges, from one model of the first rows' costs. `readings` is all rows x edges x k."""
    (n_rows, n_edges), means = costs.shape, costs.mean(axis=0)
    rows, edges = np.indices(readings.shape[:2]).reshape(2, -1)
    relative = readings / readings[:n_rows].mean(axis=0)
    X = np.column_stack([edges, means[edges], context[rows], relative[rows, edges]]).astype(np.float32)
    ratios, cut = (costs / means).ravel(), n_rows * 4 // 5 * n_edges

    def trial(settings: dict[str, Any]) -> tuple[float, dict[str, Any]]:
        settings = settings | {"min_child_samples": 100, "n_jobs": 1, "verbose": -1, "metric": "gamma"}
        model = lightgbm.LGBMRegressor(n_estimators=300, **settings).fit(
            X[:cut],
            ratios[:cut],
            eval_X=X[cut : len(ratios)],
            eval_y=ratios[cut:],
            categorical_feature=[0],
            callbacks=[lightgbm.early_stopping(15, verbose=False)],
        )
        return model.best_score_["valid_0"]["gamma"], settings | {"n_estimators": model.best_iteration_}

    choices = [{"objective": "gamma", "num_leaves": leaves} for leaves in (7, 31)] + [{"objective": "l2"}]
    model = lightgbm.LGBMRegressor(**min(map(trial, choices), key=lambda result: result[0])[1])
    model.fit(X[: len(ratios)], ratios, categorical_feature=[0])
    return model.predict(X[len(ratios) :]).reshape(-1, n_edges) * means


def _clock(times: Floats) -> tuple[Floats, Any]:
    days, hours = np.divmod(times / 3600, 24)
    return hours, (days + 3) % 7 >= 5
