"""The forecaster protocol as a test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Floats, contiguous_folds
from ssplib.data import Log, Requests
from ssplib.forecast.fitting import as_forecaster
from ssplib.forecast.protocol import CrossFit, Forecaster, every_pair, forecast_pairs, forecast_rows
from ssplib.graphs.network import Network
from ssplib.names import Names

N_ROWS, MEANS = 120, np.array([4.0, 1, 8, 2])


class ForecasterError(AssertionError):
    """A forecaster breaks a rule of the protocol, which `rule` names."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(rule, message)
        self.rule = rule

    def __str__(self) -> str:
        return str(self.args[1])


def check_forecaster(forecaster: Any) -> None:
    """Raise a `ForecasterError` that names the first rule of the protocol that a forecaster breaks.

    Copies of it are fitted to small seeded logs, but for those that its `suits` refuses.
    """
    name, tried = getattr(forecaster, "__name__", type(forecaster).__name__), False
    try:
        forecaster = as_forecaster(forecaster)
    except Exception as error:
        raise ForecasterError("interface", f"{name} breaks the rule 'interface': {error}") from error
    for rule, check in RULES.items():
        for situation, log in _logs():
            try:
                if hasattr(forecaster, "suits") and not forecaster.suits(log):
                    continue
                if tried := check(forecaster, log):
                    continue
                cause, detail = None, ""
            except Exception as error:  # a user's forecaster may raise anything
                cause, detail = error, f" {type(error).__name__}: {error}"
            message = f"{name} breaks the rule {rule!r} on {situation}. {check.__doc__}{detail}"
            raise ForecasterError(rule, message) from cause
    if not tried:
        raise ForecasterError("suits", f"{name} suits none of the check's logs, so nothing was checked")


def _finite(forecaster: Forecaster, log: Log) -> bool:
    """It must fit, and forecast one finite number for any pair, also of an item that is unseen or new."""
    requests = Requests(
        schema=log.schema, context=log.context, new_items=Names(["new"] * (log.graph is None))
    )
    assert log.encoding is not None
    return bool(every_pair(deepcopy(forecaster).fit(log), requests.encoded(log.encoding)).size)


def _unchanged_inputs(forecaster: Forecaster, log: Log) -> bool:
    """It must leave the log's arrays as they were, because other fits share them."""
    before = [array.copy() for array in (log.values, log.features, log.items)]
    _table(forecaster, log)
    after = log.values, log.features, log.items
    return all(np.array_equal(*pair, equal_nan=True) for pair in zip(before, after, strict=True))


def _repeatable(forecaster: Forecaster, log: Log) -> bool:
    """Equal logs must give equal forecasts: take any randomness from a seed."""
    return np.array_equal(_table(forecaster, log), _table(forecaster, log))


def _independent_pairs(forecaster: Forecaster, log: Log) -> bool:
    """A pair's forecast must be the same alone, among others, and in `forecast_rows`."""
    forecast, rows = deepcopy(forecaster).fit(log), np.arange(len(log))[::-7]
    table, items = forecast_rows(forecast, log), rows % log.n_items
    alone = [
        forecast_pairs(forecast, log[row : row + 1], np.zeros(1, int), np.array([row % log.n_items]))[0]
        for row in rows
    ]
    return all(
        np.allclose(each, table[rows, items], 1e-4)
        for each in (alone, forecast_pairs(forecast, log, rows, items))
    )


def _means(forecaster: Forecaster, log: Log) -> bool:
    """Where each item always has one value, it must forecast about that, also from totals."""
    steady = replace(log, values=np.where(np.isnan(log.values), np.nan, MEANS[log.items]))
    if log.totals is not None:
        steady = replace(steady, totals=log.observed.sums(MEANS[log.items]))
    seen = log.counts > 0
    return bool(np.abs(_table(forecaster, steady).mean(axis=0)[seen] - MEANS[seen]).max() < 1)


def _held_out(forecaster: Forecaster, log: Log) -> bool:
    """If it has `cross_fit`, the fit without a fold must not learn that fold's noise by heart."""
    if not hasattr(forecaster, "cross_fit") or log.totals is not None:
        return True
    noise = replace(log, values=np.random.default_rng(1).uniform(1, 2, len(log.values)))
    held_out = CrossFit.of(forecaster, noise, contiguous_folds(len(log), 3)).held_out_pairs(
        log.rows, log.items
    )
    return bool(np.mean((held_out - noise.values) ** 2) > 0.8 * noise.values.var())


RULES: dict[str, Callable[[Forecaster, Log], bool]] = {
    "finite": _finite,
    "unchanged inputs": _unchanged_inputs,
    "repeatable": _repeatable,
    "independent pairs": _independent_pairs,
    "means": _means,
    "held out": _held_out,
}


def _table(forecaster: Forecaster, log: Log) -> Floats:
    return forecast_rows(deepcopy(forecaster).fit(log), log)


def _logs() -> Iterator[tuple[str, Log]]:
    random = np.random.default_rng(0)
    X = random.normal(size=(N_ROWS, 3))
    values = (
        MEANS
        * np.exp(X @ random.normal(size=(3, len(MEANS))) / 4)
        * random.uniform(0.9, 1.1, (N_ROWS, len(MEANS)))
    )
    costs = Log.of_matrix(X, values)
    network = Network.from_graph(nx.path_graph(1 + len(MEANS), nx.DiGraph))
    yield "a table of costs", replace(costs, schema=replace(costs.schema, network=network)).prepared()
    shown = np.where(random.random(values.shape).argsort(axis=1) < 2, values, np.nan)
    log = Log.of_matrix(X, shown).prepared()
    yield "a log of two actions a row", log
    yield "weighted rows", replace(log, weights=random.integers(1, 4, N_ROWS) / 2)
    yield "an action that was never shown", Log.of_matrix(X, shown * [1, 1, 1, np.nan]).prepared()
    yield "no context", Log.of_matrix(X[:, :0], shown).prepared()
    yield "totals", replace(log, totals=log.row_totals, values=log.values * np.nan)
