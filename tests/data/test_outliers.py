import warnings

import networkx as nx
import numpy as np
import polars as pl
import pytest

from ssplib import PathGrid, SetSelect, read_observations
from ssplib.data.outliers import without_wild_values
from ssplib.errors import Note

GRAPH = nx.DiGraph([("s", "a"), ("s", "t"), ("a", "t")])
RANDOM = np.random.default_rng(0)
RAIN = RANDOM.random((600, 1))
COSTS = ([5, 20, 5] + RAIN * [25, 3, 0]) * RANDOM.lognormal(0, 0.1, (600, 3))


def table(costs):
    return pl.from_numpy(costs, ["s->a", "s->t", "a->t"])


@pytest.mark.parametrize("wild", [9999, -9999, 1e12])
@pytest.mark.parametrize("edge", range(3))
def test_one_wild_cost_changes_no_route(edge, wild):
    costs = COSTS.copy()
    costs[77, edge] = wild
    with pytest.warns(Note, match="row 77"):
        router = PathGrid(GRAPH, "s", "t").fit(RAIN, costs)
    assert router.predict([[0.3], [0.6]]) == [["s", "a", "t"], ["s", "t"]]


def test_it_is_named_by_its_line_and_seen_beside_a_far_longer_road(tmp_path):
    costs = COSTS * [1, 500, 1]
    costs[3, 2] = 9999
    table(costs).write_csv(tmp_path / "costs.csv")
    with pytest.warns(Note, match=r"costs.csv, line 5: 9,999"):
        assert without_wild_values(read_observations(tmp_path / "costs.csv")).costs[:, 0].max() < 10


def test_incidents_that_recur_count_at_their_mean():
    costs = COSTS.copy()
    costs[::100, 2] += 2000
    with warnings.catch_warnings(action="error"):
        assert PathGrid(GRAPH, "s", "t").fit(RAIN, costs).predict([[0.1]]) == [["s", "t"]]


def test_a_wild_reward_is_drawn_in_and_rare_clicks_are_not():
    shown, rewards = np.arange(2000) % 4, np.zeros(2000)
    rewards[[1, 5]] = 1
    with warnings.catch_warnings(action="error"):
        assert SetSelect(1).fit(np.zeros((2000, 0)), rewards, shown).predict(np.zeros((1, 0))).tolist() == [
            [1]
        ]
    rewards[1::40], rewards[3] = 1, 9999
    with pytest.warns(Note, match="9,999"):
        assert SetSelect(1).fit(np.zeros((2000, 0)), rewards, shown).predict(np.zeros((1, 0))).tolist() == [
            [1]
        ]


def test_a_storm_on_every_road_is_not_wild():
    costs, storm = COSTS[:, [2, 2, 2]], np.arange(600)[:, None] % 300 == 7
    with warnings.catch_warnings(action="error"):
        router = PathGrid(GRAPH).fit(storm, costs * np.where(storm, 30, 1))
    assert router.mean_costs_.min() > 5.3


def test_the_few_sales_of_a_dear_item_are_its_price():
    shown, rewards = np.arange(2000) % 4, 20.0 * (np.arange(2000) % 40 == 1)
    rewards[[3, 7]] = 2500
    assert SetSelect(1).fit(np.zeros((2000, 0)), rewards, shown).predict(np.zeros((1, 0))).tolist() == [[3]]
