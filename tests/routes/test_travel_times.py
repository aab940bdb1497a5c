"""Travel times and their ranges, on trips whose truth is known."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from ssplib import InputError, PathGrid, evaluate_routes
from ssplib.experiments.generators import city

N_LINKS = 60


def highway():
    graph, lengths = nx.DiGraph(), np.random.default_rng(0).uniform(100, 900, N_LINKS)
    graph.add_edges_from((node, node + 1, {"length": length}) for node, length in enumerate(lengths))
    return graph, lengths


def trips(count, seed):
    """A row a traversal. A trip's links share the driver's pace, and each has noise of its own."""
    rng, lengths = np.random.default_rng(seed), highway()[1]
    sizes = np.ceil(40 ** rng.random(count)).astype(int)
    tails = np.concatenate(
        [first + np.arange(n) for first, n in zip(rng.integers(N_LINKS - sizes + 1), sizes, strict=True)]
    )
    trip = np.arange(count).repeat(sizes)
    seconds = lengths[tails] / 10 * rng.lognormal(0, 0.1, count)[trip] * rng.lognormal(0, 0.4, len(trip))
    time = pd.Timestamp("2025-03-01") + pd.to_timedelta(seed * count * 600 + trip * 600, "s")
    return pd.DataFrame({"trip": trip, "time": time, "tail": tails, "head": tails + 1, "seconds": seconds})


def totals(traversals):
    by_trip = traversals.groupby("trip")
    routes = [";".join(map(str, [*rows["tail"], rows["head"].iloc[-1]])) for _, rows in by_trip]
    return pd.DataFrame({"time": by_trip.time.first(), "route": routes, "seconds": by_trip.seconds.sum()})


@pytest.mark.parametrize("layout", [lambda rows: rows, totals], ids=["traversals", "totals"])
def test_ranges_hold_their_share_of_short_and_of_long_trips(layout):
    router, later = PathGrid(highway()[0]).fit(layout(trips(2000, 0))), totals(trips(3000, 1))
    plans, short = later.drop(columns="seconds"), later.route.str.count(";").to_numpy() < 5
    times, half = router.eta(plans), router.eta(plans, confidence=0.5)
    inside, width = later.seconds.between(times.low, times.high), np.log(times.high / times.low)
    assert 0.87 < inside[short].mean() < 0.93 and 0.87 < inside[~short].mean() < 0.93
    assert width[short].mean() > 1.5 * width[~short].mean()
    assert later.seconds.between(half.low, half.high).mean() == pytest.approx(0.5, abs=0.04)
    assert (later.seconds < times.eta).mean() == pytest.approx(0.5, abs=0.04)
    assert times.low.min() > 0


@pytest.mark.parametrize(("missing", "shift"), [(0, 0), (0.7, 0), (0, -60)])
def test_ranges_from_a_table_of_edge_costs(missing, shift):
    problem, rng = city(3000, side=4), np.random.default_rng(0)
    graph = nx.DiGraph([(u, v) for u, v in problem.graph.edges if u < v])
    costs = problem.costs[:, [list(problem.graph.edges).index(edge) for edge in graph.edges]] + shift
    seen = np.where(rng.random(costs.shape) < missing, np.nan, costs)
    decisions = PathGrid(graph).fit(problem.X[:1500], seen[:1500]).decide(problem.X[1500:], 0, 15)
    paid = decisions.routes.costs(costs[1500:])
    assert 0.87 < np.mean((decisions.low <= paid) & (paid <= decisions.high)) < 0.93


@pytest.mark.parametrize("forecaster", ["auto", DummyRegressor()])
@pytest.mark.parametrize("attributes", [{"length": 3000}, {}])
def test_a_road_that_nobody_drove(attributes, forecaster):
    graph, lengths = highway()
    graph.add_edge(0, N_LINKS, **attributes)
    router = PathGrid(graph, forecaster=forecaster).fit(trips(500, 0))
    asked = {"time": "2025-03-20 10:00", "source": 0, "target": N_LINKS}
    free, forced = (router.decide([asked | {"closed": closed}]) for closed in (None, "5->6"))
    assert forced.names == [[0, N_LINKS]] and (free.names == forced.names) == bool(attributes)
    assert 280 < forced.eta[0] < 420 if attributes else lengths.min() / 10 < forced.eta[0] < lengths.max() / 5
    driven = router.decide(asked | {"target": 1})
    assert 50 > forced.high[0] / forced.low[0] > 1.2 * driven.high[0] / driven.low[0]
    costs = router.matrix({"time": asked["time"], "closed": "5->6"}, [0, 3], [N_LINKS])
    assert costs[:, 0] == pytest.approx([forced.eta[0], np.inf], rel=0.15)


def test_costs_that_never_vary_have_no_range():
    router = PathGrid(nx.path_graph(3), 0, 2).fit(np.empty((100, 0)), np.tile([2.0, 3], (100, 1)))
    times = router.decide(np.empty((1, 0)))
    assert [*times.low, *times.eta, *times.high] == pytest.approx([5] * 3, rel=1e-3)
    assert router.decide(np.empty((1, 0)), target=0).to_json() == {
        "routes": [[0]],
        "eta": [0],
        "low": [0],
        "high": [0],
    }
    with pytest.raises(InputError, match="confidence must lie between 0 and 1"):
        router.decide(np.empty((1, 0)), confidence=90)


def test_a_trip_with_an_untimed_edge_teaches_its_other_edges():
    seconds = np.tile([10.0, 20.0], 100) + np.random.default_rng(0).normal(0, 0.1, 200)
    seconds[[0, 1, 5, 8]] = np.nan
    log = {
        "trip": np.arange(200) // 2,
        "tail": ["a", "b"] * 100,
        "head": ["b", "c"] * 100,
        "seconds": seconds,
    }
    router = PathGrid().fit(log)
    assert router.eta({"route": "a;b;c"}).eta == pytest.approx([30], abs=0.2)
    result = evaluate_routes(router, {"route": ["a;b;c"] * 4, "seconds": [34, None, 26, 34]})
    assert (result.trips, result.eta_error) == (3, pytest.approx(4, abs=0.2))
