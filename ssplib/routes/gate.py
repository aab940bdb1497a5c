"""The gate on corrections: they stay only if the whole policy beats the forecast on held-out rows.

Among thousands of cells a few pass their own test by luck, or gain next to nothing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from oracles.arrays import Floats
from oracles.problem import Problem, cheapest
from oracles.protocol import Oracle, learn

from ..graphs.routes import Routes
from ..graphs.shortest import shortest_routes
from .grid import Grid
from .history import History
from .policy import RoutePolicy

N_OTHER_SOURCES = 8
N_BUSY_VERTICES = 64
# The least standard error of a saving, as a share of the cost. The default oracle thus has to save 0.1%.
RESOLUTION = 4e-4


def train_gated(grid: Grid, oracle: Oracle, history: History, source: int) -> RoutePolicy:
    """`RoutePolicy.train`, through the gate. With no forecast to correct, the classifiers all stay."""
    if not history.hinted:
        return RoutePolicy.train(grid, oracle, history)
    after = {vertex: np.zeros(len(history)) for vertex in sources_to_try(grid, source)}
    policy = RoutePolicy.train(grid, oracle, history, after)
    if not policy.classifiers:
        return policy
    costs, forecast = history.by_row()
    before = np.array([routes.costs(costs) for routes in _forecast_routes(grid, forecast, source)])
    passes = _saves(before, before - np.array(list(after.values())), history.weights, _evidence(oracle))
    return policy if passes else replace(policy, classifiers={})


def may_pass(grid: Grid, oracle: Oracle, history: History, source: int) -> bool:
    """A quick trial for large problems: does one corrected step at a busy vertex save anything?"""
    from .compiled_sweep import costs_to_go

    costs, forecast = history.by_row()
    plain, network, rows = _forecast_routes(grid, forecast, source), grid.network, np.arange(len(history))
    visits = [np.bincount(network.tails[routes.arcs], minlength=len(network.nodes)) for routes in plain]
    traffic = (len(plain) * visits[0] + sum(visits[1:])) * [len(moves[0]) > 2 for moves in grid.classes]
    paid, expected = costs_to_go(grid, costs, forecast)
    savings = np.zeros((len(plain), len(history)))
    for vertex in np.argsort(-traffic, kind="stable")[: min(N_BUSY_VERTICES, np.count_nonzero(traffic))]:
        edges, heads = (list(column[1:]) for column in grid.classes[vertex][1:])
        hints, realised = forecast[:, edges] + expected[:, heads], costs[:, edges] + paid[:, heads]
        allowed = np.isfinite(hints)
        hints = np.where(allowed, hints, 0)
        problem = Problem(
            context=history.context, allowed=allowed, hints=hints, costs=realised, weights=history.weights
        )
        gains = realised[rows, cheapest(hints, allowed)] - realised[rows, learn(oracle, problem)[1]]
        for saving, routes in zip(savings, plain, strict=True):
            passing = routes.arc_rows[network.tails[routes.arcs] == vertex]
            saving[passing] += gains[passing]
    # These few rows and vertices show only a part of the gain, so half of the evidence will do.
    before = np.array([routes.costs(costs) for routes in plain])
    return _saves(before, savings, history.weights, _evidence(oracle) / 2)


def sources_to_try(grid: Grid, source: int) -> list[int]:
    """The source, if there is one, and then others at all distances from the target."""
    others = [vertex for vertex in grid.hops if vertex not in (grid.target, source)]
    return [source] * (source >= 0) + others[:: -1 - len(others) // N_OTHER_SOURCES] or [grid.target]


def _forecast_routes(grid: Grid, forecast: Floats, source: int) -> list[Routes]:
    return [shortest_routes(grid.network, forecast, at, grid.target) for at in sources_to_try(grid, source)]


def _evidence(oracle: Oracle) -> float:
    """How many standard errors an oracle asks of its corrections. One that names none must do no harm."""
    return float(getattr(oracle, "evidence", 0))


def _saves(costs: Floats, savings: Floats, weights: Floats, evidence: float) -> bool:
    """Whether the savings (sources x rows) are clear from the first source, or from all together."""
    for sources in (slice(1), slice(None)):
        by_row = weights * np.nansum(savings[sources], axis=0)
        total = np.nansum(weights * abs(costs[sources]))
        error = max(by_row.std() * np.sqrt(len(by_row)), RESOLUTION * total)
        if by_row.sum() >= evidence * error - 1e-12 * total:
            return True
    return False
