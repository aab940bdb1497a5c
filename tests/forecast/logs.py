"""Small logs from matrices, and a measure of a forecast against the known means."""

from dataclasses import replace

import networkx as nx
import numpy as np

from ssplib.data import Columns, Log
from ssplib.forecast.fitting import fit_forecast
from ssplib.forecast.protocol import forecast_rows
from ssplib.graphs.network import Network


def make(X, values, *, route=False, timed=False, **fields):
    """`X` is a matrix or `Columns`, and `values` is rows x items with NaN for one not seen."""
    context = X if isinstance(X, Columns) else Columns.of(X)
    log = replace(Log.of_matrix(context.numbers, values), context=context, **fields)
    if route:
        log.schema.network = Network.from_graph(nx.path_graph(values.shape[1] + 1, nx.DiGraph))
    return replace(log, times=np.arange(len(log), dtype=float)) if timed else log


def later_forecast(log, n_rows, forecaster="auto"):
    """Fit the first rows, and forecast the others."""
    early = log[:n_rows].self_encoded()
    return forecast_rows(fit_forecast(forecaster, early).whole, log[n_rows:].encoded(early.encoding))


def shown_only(rng, values, size=3):
    return np.where(rng.random(values.shape).argsort(axis=1) < size, values, np.nan)


def clicks(rng, chances, size=3):
    return shown_only(rng, 1.0 * (rng.random(chances.shape) < chances), size)


def unexplained(guess, truth):
    return ((guess - truth) ** 2).mean() / truth.var(axis=0).mean()
