"""Any source and target, matrices, and answers by name."""

import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ssplib import InputError, PathGrid
from ssplib.errors import NoRouteError

SIDE = 9
GRAPH = nx.convert_node_labels_to_integers(nx.grid_2d_graph(SIDE, SIDE).to_directed())
GRAPH.add_node(99)
nx.set_node_attributes(GRAPH, {n: {"lat": 50 + n // SIDE / 100, "lon": 8 + n % SIDE / 100} for n in GRAPH})


class Rain:
    """A forecaster that knows the costs, and counts the rows that it is asked about."""

    asked = 0

    def fit(self, log):
        self.dry, self.wet = np.random.default_rng(0).uniform(1, 2, (2, log.n_items))
        return self

    def forecast(self, requests, rows, items):
        Rain.asked += len(requests)
        return self.dry[items] + requests.context.numbers[rows, 0] * self.wet[items]


@pytest.fixture(scope="module")
def router():
    rain = pd.DataFrame({"rain": np.linspace(0, 1, 30)})
    return PathGrid(GRAPH, forecaster=Rain()).fit(rain, np.ones((30, len(GRAPH.edges))))


def distances(router, rain, closed=()):
    graph = GRAPH.copy()
    costs = router.predict_costs(pd.DataFrame({"rain": [rain]}))[0]
    nx.set_edge_attributes(graph, dict(zip(GRAPH.edges, costs, strict=True)), "weight")
    graph.remove_edges_from(closed)
    return nx.floyd_warshall_numpy(graph)


def test_rows_that_share_a_context_are_forecast_once_and_keep_their_order(router):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rain": rng.permutation([0.0] * 40 + [1.0] * 40 + [0.3] * 3 + [0.5, 0.7])})
    (sources, targets), shut = rng.integers(SIDE**2, size=(2, len(X))), rng.random(len(X)) < 0.5
    sources[::4], Rain.asked = 0, 0
    routes = router.routes(X, pd.DataFrame({"0->1": shut}), sources, targets)
    assert Rain.asked == len(X.assign(shut=shut).drop_duplicates())
    best = {
        key: distances(router, key[0], [(0, 1)] * int(key[1])) for key in set(zip(X.rain, shut, strict=True))
    }
    expected = [
        best[rain, is_shut][s, t] for rain, is_shut, s, t in zip(X.rain, shut, sources, targets, strict=True)
    ]
    assert routes.costs(router.predict_costs(X)) == pytest.approx(expected)
    together = router.decide(X.assign(source=sources, target=targets))
    alone = [router.decide({"rain": X.rain[row]}, sources[row], targets[row]).eta[0] for row in range(len(X))]
    assert together.eta == pytest.approx(alone)


def test_one_row_serves_many_ends(router):
    assert router.predict([[0.2]], source=[0, 1, 5], target=[1, 1, 99]) == [[0, 1], [1], None]
    decisions = router.decide({"rain": 0.2}, source=0, target=[1, 99])
    assert decisions.to_frame()["route"].to_list() == ["0 -> 1", None]
    assert len(decisions) == 2 and decisions.to_json()["eta"][1] is None
    assert router.predict([[0.2]], source=[], target=0) == []


def test_a_rows_own_ends_come_before_the_default(router):
    rows = [{"rain": 0, "source": 2}, {"rain": 0, "source": None}]
    assert router.decide(rows, source=0, target=1).names == [[2, 1], [0, 1]]
    assert router.predict(pd.DataFrame({"rain": [0], "source": [2], "target": [1]})) == [[2, 1]]


def test_points_are_snapped(router):
    assert router.predict([[0]], source=(50.001, 8.001), target="50.0,8.011") == [[0, 1]]
    assert router.predict([[0]], source=np.array([[50, 8.0], [50, 8.02]]), target=1) == [[0, 1], [2, 1]]


def test_matrix(router):
    stops = [0, 40, 80, 99]
    expected = distances(router, 0.5)[np.ix_(*[[0, 40, 80, 81]] * 2)]
    assert router.matrix([[0.5]], stops) == pytest.approx(expected)
    table = pd.DataFrame({"name": [f"customer {stop}" for stop in stops], "node": stops})
    assert router.matrix([[0.5]], table) == pytest.approx(expected)
    assert router.matrix({"rain": 0.5}, 0, tuple(stops)) == pytest.approx(expected[:1])
    with pytest.raises(InputError, match="one row of context; got 2"):
        router.matrix([[0], [1]], stops)


@pytest.mark.parametrize(
    ("ends", "error", "message"),
    [
        ({"target": 1}, InputError, "row 0 has no source"),
        ({"source": 0, "target": [1, None]}, InputError, "row 1 has no target"),
        ({"source": 0, "target": [1, 2, 3]}, InputError, "lists 3 nodes, for 2 rows"),
        ({"source": 0, "target": (3, 4)}, InputError, r"target \(3, 4\) is not in the graph"),
        ({"source": 0, "target": {1}}, InputError, "a target is a node"),
        ({"source": (8.0, 50.0), "target": 1}, InputError, "too far from the graph"),
        ({"source": 0, "target": 99}, NoRouteError, "no route from 0 to 99"),
    ],
)
def test_bad_ends_name_their_cause(router, ends, error, message):
    with pytest.raises(error, match=message):
        router.predict([[0], [1]], **ends)


def test_prediction_holds_a_batch_at_a_time(router, monkeypatch):
    monkeypatch.setattr("ssplib.routes.model.SEARCH_BATCH", 10_000)
    X = np.linspace(0, 1, 4000)[:, None]
    router.routes(X[:2], source=0, target=1)
    tracemalloc.start()
    router.routes(X, source=0, target=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * len(GRAPH.edges) * 8 / 4
