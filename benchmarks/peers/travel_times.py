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


def ridge_on_totals(log: Log, by_period: bool = False) -> Predict:
    """A pace for each hour, and a correction for each edge, or also for each edge in each rush hour."""
    lengths, cut = log.catalogue.numbers[:, 0], len(log) * 4 // 5
    scale = np.sqrt(lengths / lengths.mean())

    def design(times: Floats, edges: Ints) -> Any:
        hours, is_weekend = _clock(times)
        blocks = [
            _one_hot(np.zeros(len(edges), int), 1, 3 * scale[edges] ** 2),
            _one_hot(hours.astype(int) + 24 * is_weekend, 48, scale[edges] ** 2),
            _one_hot(edges, len(lengths), scale[edges]),
        ]
        if by_period:
            blocks += [
                _one_hot(edges, len(lengths), scale[edges] * ((hours >= a) & (hours < b) & ~is_weekend))
                for a, b in ((6.5, 9.5), (15, 18.5))
            ]
        return sparse.hstack(blocks, format="csr")

    by_trip = _one_hot(log.rows, len(log), np.ones(len(log.rows))).T
    X, totals = (by_trip @ design(log.times[log.rows], log.items)).tocsr(), log.row_totals

    def error(penalty: float) -> float:
        model = Ridge(penalty, fit_intercept=False, tol=1e-6).fit(X[:cut], totals[:cut])
        return float(np.abs(model.predict(X[cut:]) - totals[cut:]).mean())

    model = Ridge(min(np.logspace(0, 3, 4), key=error), fit_intercept=False, tol=1e-6).fit(X, totals)
    least = 0.2 * totals.sum() / lengths[log.items].sum() * lengths
    return lambda times, edges: np.maximum(model.predict(design(times, edges)), least[edges])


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


def _one_hot(codes: Ints, width: int, values: Floats) -> Any:
    places = codes.astype(np.int32), np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array((values, *places), (len(codes), width))
