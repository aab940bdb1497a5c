import io
import json

import networkx as nx
import numpy as np
import pytest
from scipy.signal import lfilter

from ssplib import InputError, PathGrid, evaluate_routes
from ssplib.graphs.plot import plot_routes
from ssplib.intervals import mean_interval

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
    assert "saves 2.5 a trip" in evaluate_routes(router, RAIN, COSTS).verdict
    assert "costs 2.5 a trip more" in evaluate_routes(router, RAIN, np.full((200, 3), 10)).verdict
    assert "always takes the static route" in evaluate_routes(router, 0 * RAIN, COSTS).verdict


def test_every_route_avoids_closed_edges_and_rows_without_one_are_counted(router):
    result = evaluate_routes(router, RAIN[:3], [[np.inf, 7, 8], [np.inf, np.inf, 1], [5, 1, 1]])
    assert result.routes.nodes() == result.static_routes.nodes() == [["s", "a", "t"], None, ["s", "t"]]
    assert (result.mean_cost, result.static_cost, result.hindsight_cost) == (10, 10, 8.5)
    assert "1 of 3 rows" in result.verdict
    with pytest.raises(InputError, match="no row"):
        evaluate_routes(router, RAIN[:1], [[np.inf] * 3])


def test_an_unobserved_cost_is_neither_free_nor_the_policys_forecast(router):
    result = evaluate_routes(router, RAIN[2:4], [[10, 50, 9], [30, np.nan, 9]])
    assert (result.mean_cost, result.unobserved_share) == ((10 + 50 + 9) / 2, 1 / 5)
    assert "20% of the costs" in result.verdict


def test_no_saving_is_claimed_on_edges_that_were_never_timed(router):
    result = evaluate_routes(router, RAIN, COSTS * [3, np.nan, np.nan])
    assert "cannot be judged" in result.verdict
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["interval"] == [None, None]


def test_the_interval_allows_for_means_of_few_observations(router):
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        costs = COSTS.copy()
        costs[:, 1] = np.where(random.random(200) < 0.1, random.normal(10, 15, 200), np.nan)
        low, high = evaluate_routes(router, RAIN, costs).interval
        covered.append(low <= 2.5 <= high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(("correlation", "noise"), [(0, 0), (0.5, 0), (0.9, 0), (0.98, 0), (0.95, 1)])
def test_intervals_cover_the_mean_of_autocorrelated_series(correlation, noise):
    shocks, errors = np.random.default_rng(0).normal(size=(2, 600, 1000))
    series = (lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks) + noise * errors)[:, 400:]
    low, high = np.transpose([mean_interval(values) for values in series])
    assert np.mean((low <= 0) & (high >= 0)) >= 0.92
    assert np.median(high - low) < 1.5 * 3.92 * series.mean(axis=1).std()


def test_intervals_of_one_value_and_of_equal_values():
    assert mean_interval([3]) == (-np.inf, np.inf)
    assert mean_interval([0.1] * 7) == (0.1, 0.1)


def test_the_plot_uses_coordinates_and_widens_busy_roads(router):
    graph = GRAPH.copy()
    graph.add_nodes_from([("s", {"x": "0", "y": "0"}), ("a", {"x": 1, "y": 1}), ("t", {"x": 2, "y": 0})])
    result = evaluate_routes(router, RAIN, COSTS)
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
