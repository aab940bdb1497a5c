"""The gate on corrections, and the compiled sweep that a corrected policy predicts through."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from oracles import Guided, Regression, cheapest
from oracles.guided import Correction
from ssplib import PathGrid, load
from ssplib.experiments.generators import city, standard_grid
from ssplib.graphs.network import Network
from ssplib.graphs.shortest import shortest_routes
from ssplib.routes.compiled_sweep import costs_to_go
from ssplib.routes.grid import Grid
from ssplib.routes.path_grid import remove_cycles
from ssplib.routes.policy import CellClassifier, RoutePolicy


def random_grid(rng, n, acyclic):
    ends = rng.integers(n, size=(3 * n, 2))
    graph = nx.MultiDiGraph((np.sort(ends) if acyclic else ends).tolist())
    nx.add_path(graph, range(n))
    graph.nodes[int(rng.integers(n))]["through"] = bool(rng.integers(2))
    network = Network.from_graph(graph)
    return Grid(network, network.vertex(n - 1))


def by_the_reduction(policy, context, forecast, sources):
    heads, walks = policy.grid.network.heads.tolist(), policy.walks(context, forecast, sources)
    return [walk and remove_cycles(walk, source, heads) for walk, source in zip(walks, sources, strict=True)]


def as_lists(routes):
    by_row = np.split(routes.arcs, routes.starts[1:-1])
    return [arcs.tolist() if found else None for arcs, found in zip(by_row, routes.found, strict=True)]


@given(st.integers(0, 9999), st.integers(2, 8), st.booleans())
def test_the_compiled_sweep_decides_what_the_reduction_decodes(seed, n, acyclic):
    """Small integers make ties, and large shifts make walks with cycles."""
    rng = np.random.default_rng(seed)
    grid, classifiers = random_grid(rng, n, acyclic), {}
    for stage, vertex in rng.integers((1, 0), n, (n * n, 2)).tolist():
        oracle, n_classes = Guided(), len(grid.classes[vertex][0])
        slopes = rng.integers(-4, 5, (3, n_classes)).astype(float)
        oracle.guide_, oracle.correction_ = None, Correction(None, np.ones(1), np.full(1, 0.5), slopes)
        classifiers[stage, vertex] = CellClassifier(oracle, rng.random(n_classes) < 0.9)
    policy = RoutePolicy(grid, classifiers, True, 0, 0)
    context, sources = rng.integers(3, size=(30, 1)).astype(float), rng.integers(n, size=30)
    forecast = rng.choice([0, 1, 2, 3, np.inf], (30, len(grid.network.edges)))
    assert policy.shifts is not None
    expected = by_the_reduction(policy, context, forecast, sources)
    assert as_lists(policy.routes(context, forecast, sources)) == expected
    assert as_lists(policy.routes(context[:1], forecast[:1], sources[0])) == expected[:1]


@given(st.integers(0, 9999), st.integers(2, 8), st.booleans())
def test_costs_to_go_are_those_of_the_forecasts_routes(seed, n, acyclic):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng, n, acyclic)
    costs, forecast = rng.random((2, 5, len(grid.network.edges)))
    paid, expected = costs_to_go(grid, costs, forecast)
    for vertex in grid.hops:
        routes = shortest_routes(grid.network, forecast, vertex, grid.target)
        assert paid[:, vertex] == pytest.approx(routes.costs(costs))
        assert expected[:, vertex] == pytest.approx(routes.costs(forecast))


@pytest.mark.parametrize("width", [0, 3, 20, 60])
def test_joint_shifts_are_each_corrections_own(width):
    rng, oracles = np.random.default_rng(0), [Guided(), Guided()]
    context = rng.normal(size=(9, width))
    for oracle in oracles:
        blank = Correction.blank(rng.normal(2, 3, (50, width)))
        slopes = rng.normal(size=(blank.design(context).shape[1], 3))
        oracle.guide_, oracle.correction_ = None, Correction(blank.sketch, blank.centre, blank.spread, slopes)
    own = np.hstack([oracle.correction_.shifts(context) for oracle in oracles])
    assert Guided.joint_shifts(oracles)(context) == pytest.approx(own)


def excess(router, test):
    best = shortest_routes(router.network_, test.means, test.source, test.target).costs(test.means)
    return router.routes(test.X).costs(test.means).sum() / best.sum() - 1


@pytest.mark.parametrize(
    ("forecaster", "most"), [("auto", 0.005), (Ridge(), 0.045), (DummyRegressor(), 0.12)]
)
def test_corrections_are_kept_only_where_the_forecast_is_poor(forecaster, most):
    problem = standard_grid(4000, degree=6, seed=5)
    train = problem[:3000]
    router = PathGrid(problem.graph, 0, 24, forecaster=forecaster).fit(train.X, train.costs)
    assert (router.summary()["classifiers"] > 0) == (forecaster != "auto")
    assert excess(router, problem[3000:]) < most


def test_a_corrected_model_survives_its_file_and_other_targets_follow_the_forecast(tmp_path):
    problem = city(600, side=4)
    router = PathGrid(problem.graph, 0, 15, forecaster=DummyRegressor()).fit(problem.X, problem.costs)
    router.save(tmp_path / "m.ssp")
    X, mixed = problem.X[:48], [15, 14] * 24
    corrected, static = router.predict(X), router.predict(X, target=14)
    assert len(set(map(tuple, corrected))) > 1 == len(set(map(tuple, static)))
    routes = load(tmp_path / "m.ssp", ["sklearn.dummy.DummyRegressor"]).predict(X, target=mixed)
    assert (routes[::2], routes[1::2]) == (corrected[::2], static[1::2])


def test_the_trial_passes_corrections_that_pay_and_spares_the_sweep_otherwise(monkeypatch):
    problem = standard_grid(2000, degree=8, seed=5)
    direct = PathGrid(problem.graph, 0, 24, forecaster=Ridge()).fit(problem.X, problem.costs)
    monkeypatch.setattr("ssplib.routes.fitting.TRIAL_CELLS", 40 * 1000)
    tried = PathGrid(problem.graph, 0, 24, forecaster=Ridge()).fit(problem.X, problem.costs)
    assert tried.summary()["classifiers"] > 0
    assert tried.predict(problem.X) == direct.predict(problem.X)
    rng = np.random.default_rng(0)
    linear = 10 + problem.X @ rng.normal(size=(5, 40)) + rng.normal(size=problem.costs.shape)
    assert tried.fit(problem.X, linear).summary()["cells"] == 0


class Contrary:
    def fit(self, problem):
        return self

    def predict(self, query):
        return cheapest(-query.hints, query.allowed)


class Idle(Contrary):
    follows_hints_ = True

    def fit(self, problem):
        raise AssertionError("an oracle that follows its hints needs no training")


@pytest.mark.parametrize(("oracle", "kept"), [(Regression(), True), (Contrary(), False), (Idle(), False)])
def test_one_gate_serves_every_oracle(oracle, kept):
    problem = standard_grid(500, side=3)
    router = PathGrid(problem.graph, 0, 8, oracle, DummyRegressor()).fit(problem.X, problem.costs)
    assert (router.summary()["classifiers"] > 0) == kept


def test_the_reduction_sees_a_bounded_sample(monkeypatch):
    class Counting(Regression):
        def fit(self, problem):
            self.rows_ = len(problem.weights)
            return super().fit(problem)

    monkeypatch.setattr("ssplib.routes.fitting.MAX_CELLS", 12 * 250)
    problem = standard_grid(1000, side=3)
    policy = PathGrid(problem.graph, 0, 8, Counting(), None).fit(problem.X, problem.costs).model_.policies[8]
    assert {classifier.oracle.rows_ for classifier in policy.classifiers.values()} == {250}
