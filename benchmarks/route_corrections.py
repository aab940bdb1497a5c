"""Where the reduction pays on routes: a forecaster that is too small, or fixed, for the traffic."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from ssplib import PathGrid, read_graph
from ssplib.experiments.generators import city, congestion, standard_grid
from ssplib.experiments.problems import RouteProblem
from ssplib.graphs.shortest import shortest_routes

from .measure import Table, median_seconds, timed

TRAIN_ROWS, TEST_ROWS, SEEDS = 3_000, 1_000, range(5)


def small_forecasters(_: Path | None) -> Iterator[Table]:
    rows = TRAIN_ROWS + TEST_ROWS
    problems = {"standard grid, degree 6": partial(standard_grid, rows, 6), "6 x 6 city": partial(city, rows)}
    table = Table("Cost above the best possible policy, %")
    for name, generate in problems.items():
        for label, forecaster in (("each edge's mean", DummyRegressor()), ("ridge", Ridge())):
            trials = [_trial(generate(seed=seed), TRAIN_ROWS, forecaster)[1] for seed in SEEDS]
            figures = {key: [trial[key] for trial in trials] for key in trials[0]}
            table.rows.append({"problem": name, "forecaster": label, **figures})
    yield table


def corrected_chicago(data: Path) -> Iterator[Table]:
    graph = read_graph(data / "graphs" / "ChicagoSketch_net.tntp")
    source = next(iter(graph))
    target = list(nx.single_source_shortest_path_length(graph, source))[-1]
    problem = congestion(graph, source, target, 1_000 + TEST_ROWS, weight="free_flow_time")
    (router, figures), seconds = timed(_trial, problem, 1_000, DummyRegressor())
    request = problem.X.row(-1, named=True)
    figures |= {
        "classifiers": router.summary()["classifiers"],
        "fit and test, s": seconds,
        "one row, ms": 1e3 * median_seconds(lambda: router.decide(request).to_json(), 50),
        "batch, µs a row": 1e6 * median_seconds(lambda: router.predict(problem.X), 3) / len(problem),
    }
    yield Table("Chicago Sketch, 1,000 rows, each edge's mean as the forecast", [figures])


def _trial(problem: RouteProblem, n_train: int, forecaster: Any) -> tuple[PathGrid, dict[str, float]]:
    train, test = problem[:n_train], problem[n_train:]
    router = PathGrid(problem.graph, problem.source, problem.target, forecaster=forecaster)
    network = router.fit(train.X, train.costs).network_
    ends = network.vertex(problem.source), network.vertex(problem.target)
    best, alone, corrected = (
        routes.costs(test.means).sum()
        for routes in (
            shortest_routes(network, test.means, *ends),
            shortest_routes(network, router.predict_costs(test.X), *ends),
            router.routes(test.X),
        )
    )
    figures = {"forecaster alone": 100 * (alone / best - 1), "with corrections": 100 * (corrected / best - 1)}
    return router, figures | {"gain": 100 * (alone - corrected) / best}
