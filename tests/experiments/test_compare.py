import base64
import csv
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import ssplib
from oracles import Regression
from ssplib import InputError
from ssplib.experiments import generators
from ssplib.experiments.baselines import (
    PopularSet,
    PredictThenPick,
    PredictThenRoute,
    RidgeThenRoute,
    StaticRoute,
)
from ssplib.experiments.problems import RouteProblem, SetProblem

GRID = generators.standard_grid(240, side=3)
SHOP = generators.recommendations(1600, 6, 3, size=2)
NASTY = '=<script>alert("$\\frac$")</script>\x1b'


def quick(problem, oracles=(), **settings):
    return ssplib.compare(problem, oracles, forecaster=LinearRegression(), **{"splits": 1} | settings)


class Broken:
    def fit(self, problem):
        raise RuntimeError(NASTY)

    def predict(self, query): ...


def test_route_figures_match_a_fit_by_hand():
    observed = replace(GRID, means=None)
    result = quick(observed, ["regression"])
    router = ssplib.PathGrid(GRID.graph, 0, 8, Regression(), None).fit(GRID.X[:120], GRID.costs[:120])
    expected, row = ssplib.evaluate_routes(router, GRID.X[120:], GRID.costs[120:]), result.row
    assert row("static route")["mean"] == pytest.approx(expected.static_cost)
    assert row("hindsight")["mean"] == pytest.approx(expected.hindsight_cost)
    figures = [row("regression, no forecaster")[name] for name in ("gain", "gain_low", "gain_high")]
    assert figures == pytest.approx([expected.saving, *expected.interval])
    assert result.verdict.startswith("Learning pays")


@pytest.mark.parametrize("problem", [GRID, SHOP], ids=["routes", "sets"])
def test_every_built_in_oracle_is_within_its_bound(problem):
    result = quick(problem, None)
    learned = result.table.filter(role="oracle", status="ok")
    assert len(learned) == (8 if problem is GRID else 10)
    assert ("Left out: filter-offset-tree" in result.setting) == (problem is GRID)
    assert ((learned["regret"] > 0) & (learned["regret"] <= learned["bound"] + 1e-12)).all()
    assert result.curves.filter(candidate="guided")["train_rows"].to_list() == [
        len(problem) // share for share in (16, 4, 2)
    ]


def test_an_estimate_from_the_log_covers_the_true_gain():
    true, estimated = quick(SHOP), quick(replace(SHOP, truth=None))
    row = estimated.row("ridge, then solve")
    assert row["gain_low"] < true.row("ridge, then solve")["gain"] < row["gain_high"]
    assert estimated.row("logging policy")["mean"] == pytest.approx(SHOP.rewards[800:].sum(axis=1).mean())
    assert estimated.row("popular set")["gain_high"] == 0


def test_full_feedback_is_compared_with_hindsight():
    rewards = SHOP.truth.table()
    result = quick(SetProblem(2, SHOP.X, rewards, forbidden=[0]))
    assert result.row("hindsight")["mean"] == pytest.approx(np.sort(rewards[800:, 1:])[:, -2:].sum() / 800)


def test_useless_context_does_not_pay():
    noise = np.random.default_rng(1).standard_normal(GRID.X.shape)
    assert not quick(replace(GRID, X=noise, means=None), ["regression"]).verdict.startswith("Learning pays")


def test_no_model_sees_its_test_rows():
    class Spy(Regression):
        def fit(self, problem):
            self.latest = problem.context.max()
            return super().fit(problem)

        def predict(self, query):
            assert len(query.context) != 30 or query.context.min() > self.latest
            asked.append(len(query.context))
            return super().predict(query)

    asked = []
    result = quick(
        replace(generators.standard_grid(240, side=2), X=np.arange(240.0)[:, None]), [Spy()], splits=4
    )
    assert result.row("Spy, no forecaster")["status"] == "ok"
    assert 30 in asked


def test_repeats_give_an_interval_over_problems():
    problems = [generators.standard_grid(80, side=2, seed=seed) for seed in range(2)]
    a, b = (quick(problem).row("best possible")["gain"] for problem in problems)
    row = quick(problems).row("best possible")
    assert [row["gain"], row["gain_high"]] == pytest.approx([(a + b) / 2, (a + b + 12.7062 * abs(a - b)) / 2])


def test_closed_and_untimed_edges():
    graph = nx.DiGraph([("s", "t"), ("s", "a"), ("a", "t")])
    X = np.arange(200.0)[:, None] % 2
    costs = np.column_stack([np.full(200, 10.0), 1 + 40 * X[:, 0], np.ones(200)])
    costs[150], costs[152, 0] = np.inf, np.inf
    row = quick(RouteProblem(graph, "s", "t", X, costs)).row("ridge, then solve")
    assert row["gain"] == pytest.approx(8 * 48 / 99)
    costs[100:, 1] = np.nan
    result = quick(RouteProblem(graph, "s", "t", X, costs))
    assert result.row("ridge, then solve")["gain"] is None
    assert result.verdict.startswith("These rows cannot judge")


@pytest.mark.parametrize("job", ["routes", "sets"])
def test_a_failure_is_reported_and_names_stay_text(job, tmp_path):
    routes = replace(GRID, graph=nx.relabel_nodes(GRID.graph, {0: NASTY}), source=NASTY)
    problem = routes if job == "routes" else replace(SHOP, actions=[NASTY, "値段", *"abcd"])
    result = quick(problem, {"broken": Broken(), NASTY: Regression()})
    assert result.row("broken")["error"] == f"RuntimeError: {NASTY}"
    assert result.row(NASTY)["status"] == "ok"
    assert result.verdict.endswith("2 of the candidates failed.")
    for suffix in ("html", "csv", "json"):
        result.save(tmp_path / f"report.{suffix}")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "http" not in re.sub('base64,[^"]*', "", page).replace("http-equiv", "")
    images = [ElementTree.fromstring(base64.b64decode(text)) for text in re.findall('base64,([^"]*)', page)]
    assert len(images) == 5
    assert sum("=<script>" in "".join(image.itertext()) for image in images) >= 4
    with (tmp_path / "report.csv").open(encoding="utf-8") as file:
        assert "'" + NASTY in [row["candidate"] for row in csv.DictReader(file)]
    assert json.loads((tmp_path / "report.json").read_text()) == result.to_json()


def test_runs_are_reused_only_for_the_same_data_and_settings(tmp_path):
    def times(problem, **settings):
        return quick(problem, cache=tmp_path, **settings).row("Searn")["fit_seconds"]

    small, costs = GRID[:40], GRID.costs[:40].copy()
    costs[0, 0] += 1e-9
    first = times(small)
    assert times(generators.standard_grid(240, side=3)[:40]) == first
    assert first not in (times(replace(small, costs=costs)), times(small, seed=1))


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        (GRID[:5], {}, "at least 20 rows"),
        (replace(GRID, source=8, target=0), {}, "no route from 8 to 0"),
        (replace(SHOP, size=7), {}, "only 6 actions"),
        (GRID, {"oracles": ["guide"]}, "no oracle 'guide'"),
        (GRID, {"oracles": [Regression(), Regression()]}, "two candidates"),
        (GRID, {"size": 3}, "a problem has its own"),
        ([GRID, SHOP], {}, "one job"),
    ],
)
def test_bad_input_is_named(problem, settings, message):
    with pytest.raises(InputError, match=message):
        ssplib.compare(problem, **settings)


def test_a_frame_is_read_as_a_file_is():
    columns = {f"{u}->{v}": costs for (u, v), costs in zip(GRID.graph.edges, GRID.costs.T, strict=True)}
    result = quick(pd.DataFrame(columns), source=0, target=8)
    assert result.row("hindsight")["mean"] == quick(replace(GRID, means=None)).row("hindsight")["mean"]
    assert (result.table["status"] == "ok").all()


def test_baselines_are_estimators():
    graph, X = nx.DiGraph([(0, 2), (0, 1), (1, 2)]), np.arange(40.0)[:, None] % 2
    costs = np.column_stack([1 + 5 * X, np.ones((40, 2))])
    assert clone(StaticRoute(graph, 0, 2)).fit(X, costs).predict(X[:2]) == [[0, 1, 2]] * 2
    for kind in (PredictThenRoute, RidgeThenRoute):
        assert clone(kind(graph, 0, 2)).fit(X, costs).predict(X[:2]) == [[0, 2], [0, 1, 2]]
    rewards = np.column_stack([3 * X, np.ones(40)])
    assert clone(PopularSet(1)).fit(X, rewards).predict(X[:2]).tolist() == [[0], [0]]
    assert clone(PredictThenPick(1)).fit(X, rewards).predict(X[:2]).tolist() == [[1], [0]]


def test_rows_with_a_time_are_compared_in_time_order():
    columns = {f"{u}->{v}": costs for (u, v), costs in zip(GRID.graph.edges, GRID.costs.T, strict=True)}
    table = pd.DataFrame(columns).assign(
        x=GRID.X[:, 0], time=pd.date_range("2025-01-01", periods=240, freq="h")
    )
    first, second = (
        quick(rows, source=0, target=8) for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert first.table["gain"].to_list() == second.table["gain"].to_list()


def test_trips_are_compared_by_their_travel_times(tmp_path):
    rng = np.random.default_rng(0)
    rain, routes = rng.random(400), rng.choice(["a;b", "a;b;c", "b;c"], 400)
    seconds = np.strings.count(routes, ";") * (60 + 60 * rain) * rng.uniform(0.9, 1.1, 400)
    result = ssplib.compare(pd.DataFrame({"route": routes, "rain": rain, "seconds": seconds}), splits=1)
    assert result.row("forecaster, then solve")["eta_error"] < 0.5 * result.row("static route")["eta_error"]
    assert "travel times of" in result.verdict and not len(result.table.filter(role="oracle"))
    result.save(tmp_path / "report.html")
    assert "time error" in (tmp_path / "report.html").read_text("utf-8")


def test_the_report_draws_the_attention_of_a_log_with_positions(tmp_path):
    log = ssplib.make_log(**SHOP.log | {"rewards": SHOP.rewards * [1, 0.5]}, positions=[1, 2])
    quick(log, size=2).save(tmp_path / "report.html")
    assert "Attention by slot" in (tmp_path / "report.html").read_text("utf-8")


def test_oracles_that_would_take_minutes_are_left_out_by_default():
    result = quick(generators.recommendations(100, 300, 2), None)
    assert "filter-offset-tree, all-pairs (too slow for 300 actions)" in result.setting
    assert result.table.filter(role="oracle")["candidate"].sort().to_list() == [
        "guided",
        "guided, no forecaster",
    ]
