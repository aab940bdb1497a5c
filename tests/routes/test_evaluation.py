import io
import json

import networkx as nx
import numpy as np
import polars as pl
import pytest

from ssplib import InputError, PathGrid, evaluate_routes
from ssplib.graphs.plot import plot_routes

GRAPH = nx.DiGraph([("s", "t"), ("s", "a"), ("a", "t")])
RAIN = np.tile([0.0, 0, 0, 1], 50)[:, None]
# The direct road is the static route, at a mean of 15 against 20, and takes 30 in the rain.
COSTS = np.column_stack([10 + 20 * RAIN[:, 0], np.full((200, 2), 10.0)])


@pytest.fixture(scope="module")
def router():
    return PathGrid(GRAPH, "s", "t").fit(RAIN, COSTS)


def test_figures_worked_out_on_paper(router):
    result = evaluate_routes(router, RAIN[:4], [[10, 9, 9], [12, 3, 3], [14, 9, 9], [30, 9, 11]])
    assert (result.mean_cost, result.static_cost, result.hindsight_cost) == (14, 16.5, 12.5)
    assert (result.saving, result.changed_rows) == (2.5, 1)
    assert "not distinguishable from zero" in result.verdict


def test_clear_gains_and_losses_are_called_so(router):
    assert "saves 5 a trip" in evaluate_routes(router, RAIN, 2 * COSTS).verdict
    assert "costs 2.5 a trip more" in evaluate_routes(router, RAIN, np.full((200, 3), 10)).verdict
    assert "always takes the static route" in evaluate_routes(router, 0 * RAIN, COSTS).verdict


def test_every_route_avoids_closed_edges_and_rows_without_one_are_counted(router):
    result = evaluate_routes(router, RAIN[:3], [[np.inf, 7, 8], [np.inf, np.inf, 1], [5, 1, 1]])
    assert result.routes.nodes() == result.static_routes.nodes() == [["s", "a", "t"], None, ["s", "t"]]
    assert (result.mean_cost, result.static_cost, result.hindsight_cost) == (10, 10, 8.5)
    assert "1 of 3 rows" in result.verdict
    with pytest.raises(InputError, match="no row"):
        evaluate_routes(router, RAIN[:1], [[np.inf] * 3])


def rainy_days(n_rows, seed):
    rng = np.random.default_rng(seed)
    rain = rng.random((n_rows, 1))
    return rain, ([20, 5, 5] + rain * [3, 25, 0]) * rng.lognormal(-0.005, 0.1, (n_rows, 3))


@pytest.fixture(scope="module")
def learned():
    return PathGrid(GRAPH, "s", "t").fit(*rainy_days(500, 0))


@pytest.mark.parametrize("timed", ["a tenth", "a random route", "mostly the quicker route", "only its total"])
def test_the_saving_is_found_from_partly_observed_costs(learned, timed):
    (rain, costs), rng = rainy_days(2000, 1), np.random.default_rng(2)
    whole = evaluate_routes(learned, rain, costs)
    bridge = rng.random(2000) < (
        0.5 if timed == "a random route" else np.where(rain[:, 0] < 0.45, 0.85, 0.15)
    )
    seen = rng.random(costs.shape) < 0.1 if timed == "a tenth" else bridge[:, None] == [False, True, True]
    if timed == "only its total":
        trips = {
            "route": np.where(bridge, "s;a;t", "s;t"),
            "cost": (costs * seen).sum(axis=1),
            "0": rain[:, 0],
        }
        result = evaluate_routes(learned, pl.DataFrame(trips))
    else:
        result = evaluate_routes(learned, rain, np.where(seen, costs, np.nan))
    assert 0 < result.interval[0] < whole.saving < result.interval[1]
    assert result.saving == pytest.approx(whole.saving, abs=0.5)
    assert result.mean_cost == pytest.approx(whole.mean_cost, rel=0.03)
    assert result.hindsight_cost is None and "assumes that the context" in result.verdict


def test_a_driver_who_never_strays_gives_no_figure(learned):
    rain, costs = rainy_days(2000, 1)
    result = evaluate_routes(learned, rain, np.where((rain < 0.45) == [False, True, True], costs, np.nan))
    assert result.saving is result.static_cost is None and "cannot be judged" in result.verdict
    assert result.mean_cost == pytest.approx(evaluate_routes(learned, rain, costs).mean_cost, rel=0.02)


def test_no_saving_is_claimed_on_edges_that_were_never_timed(router):
    result = evaluate_routes(router, RAIN, COSTS * [3, np.nan, np.nan])
    assert "no row times 's->a'" in result.verdict
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["interval"] == [None, None]
    with pytest.raises(InputError, match="no score"):
        router.score(RAIN, COSTS * [3, np.nan, np.nan])


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.Graph])
def test_trips_are_judged_between_their_own_ends_and_by_their_times(kind):
    def trips(seed):
        rng = np.random.default_rng(seed)
        routes = rng.choice(["c;b;a", "a;b", "b;c"], 600)
        return pl.DataFrame(
            {"route": routes, "seconds": np.strings.count(routes, ";") * rng.uniform(50, 70, 600)}
        )

    router = PathGrid(kind(nx.path_graph("abc"))).fit(trips(0))
    result = evaluate_routes(router, later := trips(1))
    assert [set(nodes) for nodes in result.routes.nodes()] == [set(route[::2]) for route in later["route"]]
    assert ["c", "b", "a"] in result.routes.nodes()
    assert (result.trips, result.eta_error) == (600, pytest.approx(5 * 4 / 3, rel=0.15))
    assert 0.85 < result.eta_coverage < 0.95


def test_the_plot_uses_coordinates_and_widens_busy_roads(router):
    graph = GRAPH.copy()
    graph.add_nodes_from([("s", {"x": "0", "y": "0"}), ("a", {"x": 1, "y": 1}), ("t", {"x": 2, "y": 0})])
    result = evaluate_routes(router, RAIN, 2 * COSTS)
    taken = plot_routes(graph, result.routes, result.static_routes).axes[0].collections[1]
    assert taken.get_segments()[np.argmax(taken.get_linewidths())].tolist() == [[0, 0], [2, 0]]
    assert len(taken.get_segments()) == 3


@pytest.mark.parametrize(
    "graph", [nx.empty_graph(1), nx.empty_graph(2), nx.star_graph(5), nx.path_graph(400)]
)
def test_any_graph_is_laid_out_and_names_stay_text(graph):
    name = r"$\broken{$"
    figure = plot_routes(nx.relabel_nodes(graph, {0: name}), [[name], None], title=name)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert np.isfinite([text.xy for text in figure.axes[0].texts]).all()
    assert f"to {name}" in [text.get_text() for text in figure.axes[0].texts]
