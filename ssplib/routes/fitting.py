"""Fitting a `RouteModel`: the forecast, its ranges, and then the corrections for each named target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from oracles.arrays import Floats, Ints, contiguous_folds
from oracles.protocol import Oracle, follows_hints

from ..data import Log
from ..data.outliers import without_wild_values
from ..data.pairs import spaced_rows
from ..data.scaling import Standardiser
from ..errors import InputError
from ..evaluation.training_rows import TrainingRows
from ..forecast.fitting import fit_forecast
from ..forecast.protocol import CrossFit
from ..graphs.shortest import flatten_cycles, refuse_negative_cycle, shortest_routes
from .calibration import calibrate
from .edge_costs import EdgeCosts
from .endpoints import require_route
from .gate import may_pass, sources_to_try, train_gated
from .grid import Grid, is_complete
from .history import History
from .model import RouteModel
from .overhead import with_overhead
from .policy import RoutePolicy

# More readings of one edge than this would only take memory.
ENOUGH_READINGS = 1_000_000
# The reduction is dense, so it sees evenly spaced rows: at most this many, and about this many rows x edges.
MAX_ROWS, MAX_CELLS = 200_000, 15_000_000
# A problem past either of the first two sizes has a quick trial first, on fewer rows.
TRIAL_CELLS, TRIAL_EDGES, MIN_ROWS = 1_500_000, 250, 200
# Where a smaller share of the costs on the way to a target were timed, there is nothing to correct by.
MIN_TIMED_SHARE = 0.05

Train = Callable[[Grid, Oracle, History, int], RoutePolicy]


def fit_routes(
    log: Log,
    source: int,
    targets: list[int],
    oracle: Oracle,
    forecaster: Any,
    seed: int | None,
    train: Train = train_gated,
) -> RouteModel:
    """Learn from a log of edge costs. `source` is a vertex, or -1 for none."""
    network = log.schema.network
    assert network is not None
    for target in targets if source >= 0 else ():
        require_route(network, source, target)
    if np.isnan(log.values).all() and (log.totals is None or np.isnan(log.totals).all()):
        raise InputError("costs has no observed value: every one is NaN or infinite")
    n_rows, log = len(log), _thinned(log).prepared()
    training_rows = TrainingRows.of(log)
    log = without_wild_values(_timed(log))
    edge_costs = EdgeCosts.of(log)
    refuse_negative_cycle(network, edge_costs.for_search(edge_costs.means[None])[0])

    if forecaster is None:
        means, folds, cross_fit, overhead = edge_costs.means, contiguous_folds(len(log), 2), None, None
        ranges = calibrate(log, network, edge_costs, lambda _, edges: means[edges], folds)
    else:
        fit = partial(fit_forecast, forecaster, seed=seed)
        cross_fit, overhead = with_overhead(fit(log), fit)
        log = cross_fit.log
        edge_costs = (edge_costs if overhead is None else EdgeCosts.of(log)).informed(log, cross_fit.whole)
        ranges = calibrate(log, network, edge_costs, cross_fit.held_out_pairs, cross_fit.folds)
    published = cross_fit is None and is_complete(network)
    grids = [Grid(network, target, published) for target in targets]
    assert log.encoding is not None
    model = RouteModel(
        schema=log.schema,
        encoding=log.encoding,
        forecast=None if cross_fit is None else cross_fit.whole,
        training_rows=training_rows,
        edge_costs=edge_costs,
        source=source,
        policies={grid.target: RoutePolicy(grid, {}, cross_fit is not None, 0, 0) for grid in grids},
        n_rows=n_rows,
        ranges=ranges,
        overhead=overhead,
    )
    if not grids or follows_hints(oracle):
        return model
    if cross_fit is None:
        model = replace(model, readings=_readings(log[_sample(log, MAX_CELLS)]))
    elif log.n_items > TRIAL_EDGES or len(log) * log.n_items > TRIAL_CELLS:
        grids = [grid for grid in grids if _timed_share(model, log, grid) >= MIN_TIMED_SHARE]
        trial = _history(model, log, cross_fit, grids, TRIAL_CELLS) if grids else None
        grids = [grid for grid in grids if trial is not None and may_pass(grid, oracle, trial, source)]
    if not grids:
        return model
    history = _history(model, log, cross_fit, grids, MAX_CELLS)
    jobs = Parallel() if len(grids) > 1 else Parallel(1, backend="sequential")
    policies = jobs(delayed(train)(grid, oracle, history, source) for grid in grids)
    # Workers send back their own copies of the grids.
    trained = {grid.target: replace(policy, grid=grid) for grid, policy in zip(grids, policies, strict=True)}
    return replace(model, policies=model.policies | trained)


def _thinned(log: Log) -> Log:
    """Of the rows that time only edges with readings to spare, evenly spaced ones; and all the other rows."""
    if len(log) <= ENOUGH_READINGS or not (plenty := log.counts > ENOUGH_READINGS).any():
        return log
    kept = np.zeros(len(log), bool)
    kept[spaced_rows(len(log), len(log) * ENOUGH_READINGS // int(log.counts[plenty].min()))] = True
    kept[np.searchsorted(log.observed.starts, np.flatnonzero(~plenty[log.items]), "right") - 1] = True
    return log[np.flatnonzero(kept)]


def _timed(log: Log) -> Log:
    """Without the edges that a trip drove, and that neither a time of their own nor a total covers."""
    return log if (kept := ~np.isnan(log.shares)).all() else log.keeping("observed", kept)


def _sample(log: Log, cells: int) -> Ints:
    return spaced_rows(len(log), int(np.clip(cells // log.n_items, MIN_ROWS, MAX_ROWS)))


def _history(
    model: RouteModel, log: Log, cross_fit: CrossFit | None, grids: list[Grid], cells: int
) -> History:
    rows = _sample(log, cells)
    sample, costs = log if len(rows) == len(log) else log[rows], model.edge_costs
    forecast: Floats = (
        model.costs(sample) if cross_fit is None else costs.plausible(cross_fit.held_out_rows(rows))
    )
    forecast = costs.for_search(forecast)
    for grid in grids if costs.signed else ():
        forecast = flatten_cycles(grid.network, forecast, grid.target)
    return History.of(sample, model.oracle_context(sample), forecast, hinted=cross_fit is not None)


def _timed_share(model: RouteModel, log: Log, grid: Grid) -> float:
    """The share of rows that time an edge of a static route to the target, on the best observed of a few."""
    routes = shortest_routes(
        grid.network, model.mean_costs[None], sources_to_try(grid, model.source), grid.target
    )
    timed = log.counts if log.totals is None else np.bincount(log.items, ~np.isnan(log.values), log.n_items)
    return float(np.nanmax(routes.costs(timed[None] / len(log)) / np.maximum(routes.lengths, 1)))


def _readings(log: Log) -> tuple[Ints, Standardiser] | None:
    """With no forecaster to use the edges' own features, the oracles get those that vary."""
    if (table := log.varying_numbers()) is None:
        return None
    table = table.reshape(len(table), -1)
    columns = np.flatnonzero(np.fmax.reduce(table) > np.fmin.reduce(table))
    return (columns, Standardiser.learn(table[:, columns])) if len(columns) else None
