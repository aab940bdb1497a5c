"""The route pricer's exact expectation.

Each log holds every outcome in proportion to its chance, so a mean over its rows is an expectation. Chances
are quarters and costs are multiples of 3, which makes every float exact.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement, pairwise, product
from typing import Any

import networkx as nx
import numpy as np

from oracles import ExactLP
from oracles.arrays import Floats, Ints
from ssplib import PathGrid
from ssplib.data import Log, Pairs
from ssplib.evaluation.route_pricer import RoutePricer
from ssplib.graphs.routes import Routes
from ssplib.routes.arrays import route_log
from ssplib.routes.evaluation import evaluate_routes

from ..study import Ledger

CLAIM = "route-value-unbiased"
GRAPH = nx.DiGraph([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)])
PATHS = [(0, 1, 3), (0, 2, 3), (0, 1, 2, 3)]
EDGES = [[list(GRAPH.edges).index(edge) for edge in pairwise(path)] for path in PATHS]
MEANS = np.array([[6.0, 30, 3, 12, 15], [24, 9, 6, 27, 3]])
NOISE = np.array([3.0, -6, 3, 9, 0])
TOTALS = np.array([[means[edges].sum() for edges in EDGES] for means in MEANS])
POLICIES = list(product(range(len(PATHS)), repeat=2))
Draws = tuple[int, ...]  # the route driven in each quarter of a context's rows, or -1 for none


def check_pricer(ledger: Ledger, as_totals: bool, odds: int) -> None:
    """Drivers choose by the context, and time only what they drive. The second context has `odds` to 1."""
    for draws in _loggers():
        others = tuple(draw if draw < 0 else (draw + 1) % len(PATHS) for draw in draws)
        contexts, log = _log([draws] + [others] * odds, [0] + [1] * odds, as_totals)
        if not as_totals:  # each edge is timed twice, with an error of either sign
            twice = Pairs.of_sizes(2 * log.observed.sizes, log.items.repeat(2))
            log = replace(log, observed=twice, values=(log.values[:, None] + [3, -3]).ravel())
        routes = [_routes(log, np.take(policy, contexts)) for policy in POLICIES]
        truths = [(TOTALS[0, first] + odds * TOTALS[1, second]) / (1 + odds) for first, second in POLICIES]
        is_timed = [all(map(partial(_is_timed, as_totals), policy, (draws, others))) for policy in POLICIES]
        for wrong, (bias, stretch) in {"forecast": (21, 1), "chance": (0, 0.5), "both": (21, 0.5)}.items():
            pricer = RoutePricer.of(log, routes, partial(_nuisances, contexts, bias, stretch))
            case = f"drivers {draws}, totals {as_totals}, a wrong {wrong}"
            for policy, truth in enumerate(truths):
                rival, cost = (policy + 4) % len(POLICIES), pricer.cost(policy).value
                if wrong == "both":  # the estimate must then be off, or these cases would show nothing
                    holds = not is_timed[policy] or cost != truth
                elif is_timed[policy]:
                    saving = pricer.saving(policy, rival).value
                    holds = cost == truth == pricer.row_costs(policy).mean()
                    holds &= saving == (truths[rival] - truth if is_timed[rival] else None)
                else:
                    holds = cost is None
                ledger.check(CLAIM, holds, f"{case}, routes {POLICIES[policy]}")


def check_report(ledger: Ledger) -> None:
    """In so small a log the pricer takes each edge's rate as its chance, which these loggers make right."""
    router = PathGrid(GRAPH, 0, 3, ExactLP(), None).fit([[0], [1], [1]], MEANS[[0, 1, 1]] + 0.5)
    best, static = TOTALS.min(axis=1).mean(), TOTALS[:, (TOTALS[0] + 2 * TOTALS[1]).argmin()].mean()
    X, closed = np.array([[0], [1], [0]]).repeat([8, 8, 1], axis=0), np.full(len(NOISE), np.inf)
    complete = MEANS[X[:-1, 0]] + np.outer([1, -1] * 8, NOISE)
    partial_logs = [_log([draws] * 2, [0, 1])[1].costs for draws in _loggers() if {0, 1} <= set(draws)]
    for costs in complete, *partial_logs:
        result = evaluate_routes(router, X, costs := np.vstack([costs, closed]))
        figures = result.mean_cost, result.static_cost, result.saving, result.skipped_rows
        holds = figures == (best, static, static - best, 1) and router.score(X, costs) == -best
        ledger.check(CLAIM, holds, f"{figures} on the costs {costs.tolist()}")


def _loggers() -> Iterator[Draws]:
    return (draws for draws in combinations_with_replacement(range(-1, len(PATHS)), 4) if max(draws) >= 0)


def _is_timed(as_totals: bool, route: int, draws: Draws) -> bool:
    timed = {edge for draw in draws if draw >= 0 for edge in EDGES[draw]}
    return route in draws if as_totals else timed >= set(EDGES[route])


def _log(loggers: list[Draws], contexts: list[int], as_totals: bool = False) -> tuple[Ints, Log]:
    """Each row's context, and the log. Every trip is driven twice, with noise of either sign."""
    rows = [
        (context, EDGES[draw] if draw >= 0 else [], MEANS[context] + sign * NOISE)
        for context, draws in zip(contexts, loggers, strict=True)
        for draw, sign in product(draws, (1, -1))
    ]
    costs = np.array([np.where(np.isin(range(len(row)), edges), row, np.nan) for _, edges, row in rows])
    log = route_log(X := np.array([row[:1] for row in rows]), costs, network=GRAPH)
    if as_totals:
        log = replace(log, totals=log.row_totals, values=np.full(len(log.values), np.nan))
    return X[:, 0], log


def _routes(log: Log, choices: Ints) -> Routes:
    network: Any = log.schema.network
    return Routes.from_lists(network, 0, [EDGES[choice] for choice in choices])


def _nuisances(
    contexts: Ints, bias: float, stretch: float, log: Log, parts: Pairs, costs: Floats
) -> tuple[Floats, Floats]:
    """Each part's mean and rate in its context, which are the true ones, made wrong at will."""
    cells, timed = 2 * parts.items + contexts[parts.rows], ~np.isnan(costs)
    sums, times, rows = (np.bincount(cells, each)[cells] for each in (np.nan_to_num(costs), timed, None))
    chances = stretch * times / rows
    # A fitted chance may overshoot 1.
    return sums / np.maximum(times, 1) + bias * (1 + cells), chances + (chances == 1)
