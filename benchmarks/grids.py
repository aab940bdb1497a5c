"""Generated 5 x 5 grids, where the best possible policy is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from oracles import FilterTree, Guided
from ssplib import PathGrid
from ssplib.experiments.generators import rough_grid, standard_grid
from ssplib.experiments.problems import RouteProblem
from ssplib.graphs.network import Network
from ssplib.graphs.routes import Routes
from ssplib.graphs.shortest import shortest_routes

from .measure import Table, timed
from .peers import regressors

TRAIN, TEST, SEEDS, TUNING_SEED = 1_000, 5_000, range(10), 99
Policy = Callable[[RouteProblem], Routes]
Method = Callable[[RouteProblem], Policy]
PROBLEMS: dict[str, Callable[..., RouteProblem]] = {
    **{f"degree {degree}": partial(standard_grid, degree=degree) for degree in range(1, 9)},
    "rough": rough_grid,
}
EXCESS = "excess over the best possible policy, in points of normalised regret"


def against_regression(_: Path | None) -> Iterator[Table]:
    peers = {
        "ridge": regressors.ridge,
        "quadratic ridge": regressors.quadratic_ridge,
        "Gamma": regressors.gamma,
        "boosting": regressors.boosting,
    }
    methods = {"ssplib": _ssplib()} | {
        name: _then_solve(partial(_clipped, fit)) for name, fit in peers.items()
    }
    table = Table(f"Grids against regression: {EXCESS}")
    for name in PROBLEMS:
        excess, _seconds = _run(name, methods)
        table.rows.append({"costs": name, **excess, "ssplib less best peer": _lead(excess)})
    yield table


def against_pyepo(_: Path | None) -> Iterator[Table]:
    from .peers import decision_focused

    quality, speed = Table(f"Grids against PyEPO: {EXCESS}"), Table("Grids against PyEPO: seconds to fit")
    for name in ("degree 4", "degree 6", "degree 8"):
        methods, spare = {"ssplib": _ssplib()}, PROBLEMS[name](TRAIN + TEST, seed=TUNING_SEED)
        for loss in ("SPO+", "PFYL"):
            options = [
                _then_solve(partial(decision_focused.fit, loss, learning_rate=r)) for r in (0.003, 0.01, 0.03)
            ]
            methods[loss] = min(options, key=lambda method: _excess(method(spare[:TRAIN]), spare[TRAIN:]))
        excess, seconds = _run(name, methods)
        better = min(np.mean(excess["SPO+"]), np.mean(excess["PFYL"]))
        quality.rows.append(
            {"costs": name, **excess, "ratio to the better": np.mean(excess["ssplib"]) / better}
        )
        speed.rows.append(
            {"costs": name, **seconds, "SPO+ / ssplib": sum(seconds["SPO+"]) / sum(seconds["ssplib"])}
        )
    yield from (quality, speed)


def ablation(_: Path | None) -> Iterator[Table]:
    uncorrected = Guided(evidence=np.inf)
    methods = {
        "published, filter tree": _ssplib(oracle=FilterTree(), forecaster=None),
        "ridge forecast alone": _ssplib(oracle=uncorrected, forecaster=Ridge()),
        "ridge forecast, corrected": _ssplib(forecaster=Ridge()),
        "forecaster alone": _ssplib(oracle=uncorrected),
        "both (default)": _ssplib(),
    }
    names = ("degree 1", "degree 4", "degree 8", "rough")
    yield Table(f"Ablation on grids: {EXCESS}", [{"costs": name, **_run(name, methods)[0]} for name in names])


def excess_on_grid(name: str, forecaster: object, seed: int) -> float:
    """The excess cost of a forecaster alone, on one problem."""
    problem = PROBLEMS[name](TRAIN + TEST, seed=seed)
    method = _ssplib(forecaster=forecaster, oracle=Guided(evidence=np.inf))
    return _excess(method(problem[:TRAIN]), problem[TRAIN:])


def _run(name: str, methods: dict[str, Method]) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    excess, seconds = defaultdict(list), defaultdict(list)
    for seed in SEEDS:
        problem = PROBLEMS[name](TRAIN + TEST, seed=seed)
        for label, method in methods.items():
            policy, took = timed(method, problem[:TRAIN])
            excess[label].append(_excess(policy, problem[TRAIN:]))
            seconds[label].append(took)
    return excess, seconds


def _lead(excess: dict[str, list[float]]) -> list[float]:
    best = min((values for name, values in excess.items() if name != "ssplib"), key=sum)
    return np.subtract(excess["ssplib"], best).tolist()


def _excess(policy: Policy, test: RouteProblem) -> float:
    """Routes are priced at the true means, which leaves the test rows' noise out of the comparison."""
    best, hindsight = _solve(test, test.means).costs(test.means), _solve(test, test.costs).costs(test.costs)
    return float(100 * (policy(test).costs(test.means) - best).sum() / hindsight.sum())


def _solve(problem: RouteProblem, costs: np.ndarray) -> Routes:
    network = Network.from_graph(problem.graph)
    return shortest_routes(network, costs, network.vertex(problem.source), network.vertex(problem.target))


def _ssplib(**options: object) -> Method:
    def method(train: RouteProblem) -> Policy:
        router = PathGrid(train.graph, train.source, train.target, **options).fit(train.X, train.costs)
        return lambda test: router.routes(test.X)

    return method


def _clipped(fit: Callable[..., regressors.Predict], train: RouteProblem) -> regressors.Predict:
    """A regression's costs are better for being kept from going negative."""
    predict = fit(train.X, train.costs)
    return lambda X: np.maximum(predict(X), 0)


def _then_solve(fit: Callable[[RouteProblem], regressors.Predict]) -> Method:
    def method(train: RouteProblem) -> Policy:
        predict = fit(train)
        return lambda test: _solve(test, predict(test.X))

    return method
