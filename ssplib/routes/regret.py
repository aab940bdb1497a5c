"""A route policy's regret under known mean costs, each cell's own regret, and the bounds between them.

The results have the type of the costs, so with fractions they are exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Array, Ints, Mask
from oracles.problem import cheapest

from ..errors import InputError
from ..graphs.routes import Routes
from ..graphs.shortest import flatten_cycles
from .estimator import PathGrid
from .grid import STAY, Cell, Grid
from .path_grid import Choices, decode, sweep
from .policy import RoutePolicy


@dataclass(frozen=True)
class RouteRegret:
    """Means over the contexts. With no negative cycle, regret <= walk_regret <= path_bound <= bound.

    Attributes:
        best_cost: the cost of the best possible policy.
        regret: how much more the routes of `predict` cost.
        walk_regret: the same for the raw walks, with any cycles left in.
        cells: q, the regret on its own problem, of each (stage, vertex) that had a choice to make.
            Stage 1 is the last step.
        path_bound: the sum of q over the cells along each context's best walk.
    """

    best_cost: Any
    regret: Any
    walk_regret: Any
    cells: dict[tuple[int, int], Any]
    path_bound: Any

    @property
    def bound(self) -> Any:
        """The regret theorem's M q: the sum of q over the cells that were not skipped."""
        return sum(self.cells.values())


def route_regret(
    router: PathGrid,
    X: Any,
    means: Array,
    probabilities: Array | None = None,
    *,
    closed: Any = None,
    source: Any = None,
    target: Any = None,
) -> RouteRegret:
    """Measure a fitted `PathGrid` against the truth.

    Args:
        router: the fitted model.
        X: the contexts, a row each.
        means: rows x edges, each context's mean costs. Those of closed edges must be finite, and are unused.
        probabilities: each context's probability; equal by default.
        closed, source, target: as for `predict`.
    """
    model, requests, means = router.fitted, router.requests(X, closed), np.asarray(means)
    _, sources, targets = model.endpoints(requests, source, target)
    start, end = int(sources[0]), int(targets[0])
    if (sources != start).any() or (targets != end).any():
        raise InputError("regret is measured between one source and one target")
    policy = model.policies.get(end) or RoutePolicy(Grid(model.network, end), {}, True, 0, 0)
    context, forecast = model.oracle_context(requests), model.for_search(requests, model.costs(requests))
    forecast = flatten_cycles(model.network, forecast, end)
    if means.shape != forecast.shape:
        raise InputError(f"means must be rows x edges, {forecast.shape}; its shape is {means.shape}")
    stages, routes = policy.choices(context, forecast), policy.routes(context, forecast, start)
    return choice_regret(policy.grid, stages, routes, means, probabilities, np.isfinite(forecast))


def choice_regret(
    grid: Grid,
    stages: list[Choices],
    routes: Routes,
    means: Array,
    probabilities: Array | None = None,
    is_open: Mask | None = None,
) -> RouteRegret:
    """The same for any choices on a grid, and the routes made of them. `is_open` is rows x edges."""
    n_rows, source, network = len(means), int(routes.sources[0]), grid.network
    if not routes.found.all():
        raise InputError(f"no route is open in row {np.argmin(routes.found)}, so it has no regret")
    measures, open_edges = means.T[:, None], None if is_open is None else is_open.T

    def mean(values: Array) -> Any:
        return values.sum() / n_rows if probabilities is None else (values * probabilities).sum()

    def mean_cost(rows: Ints, arcs: Ints) -> Any:
        totals = np.zeros(n_rows, means.dtype)
        np.add.at(totals, rows, means[rows, network.arc_edges[arcs]])
        return mean(totals)

    best_stages = list(sweep(grid, measures, open_edges, lambda _, offers, ok: cheapest(offers[0], ok)))
    best_walks, walks = decode(best_stages, source, n_rows)[0], decode(stages, source, n_rows)[0]
    on_best_walk = _visits(grid, best_walks, source)
    chosen = {(cell.stage, cell.vertex): choice for choices in stages for cell, choice in choices}
    cells, along_best_walk, rows = {}, np.zeros(n_rows, means.dtype), np.arange(n_rows)

    def replay(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        choice, costs = chosen[cell.stage, cell.vertex], offers[0]
        unreachable = cell.stage == grid.n_stages and cell.vertex != source
        if (allowed.sum(axis=1) > 1).any() and not unreachable:
            regrets = costs[rows, choice] - costs[rows, cheapest(costs, allowed)]
            cells[cell.stage, cell.vertex] = mean(regrets)
            visited = on_best_walk[cell.stage if grid.published else 0, cell.vertex]
            along_best_walk[visited] += regrets[visited]
        return choice

    list(sweep(grid, measures, open_edges, replay))
    best_cost, walk_cost = (mean_cost(np.nonzero(w != STAY)[0], w[w != STAY]) for w in (best_walks, walks))
    route_cost = mean_cost(np.repeat(rows, np.diff(routes.starts)), routes.arcs)
    return RouteRegret(best_cost, route_cost - best_cost, walk_cost - best_cost, cells, mean(along_best_walk))


def _visits(grid: Grid, walks: Ints, source: int) -> Mask:
    """Stages x vertices x rows: where the walks are. A sparse grid counts a vertex in all stages."""
    n_rows, n_stages = walks.shape
    visits = np.zeros((n_stages + 1 if grid.published else 1, len(grid.network.nodes), n_rows), bool)
    position = np.full(n_rows, source)
    for step, arcs in enumerate(walks.T):
        visits[n_stages - step if grid.published else 0, position, np.arange(n_rows)] = True
        position[arcs != STAY] = grid.network.heads[arcs[arcs != STAY]]
    return visits
