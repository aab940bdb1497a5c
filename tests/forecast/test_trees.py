from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from oracles.arrays import contiguous_folds
from ssplib.data import Columns, Log, Pairs, Schema
from ssplib.forecast.boosting.ensemble import boost, leaf_sums
from ssplib.forecast.boosting.signals import Signals
from ssplib.forecast.fitting import fit_forecast
from ssplib.forecast.members import BoostedTrees
from ssplib.forecast.protocol import forecast_rows
from ssplib.forecast.stack import Stack
from ssplib.forecast.validation import Validation
from ssplib.graphs.network import Network

N_EDGES = 30


def ring(X, costs, readings=None):
    pairs = Pairs.of_mask(np.ones(costs.shape, bool))
    offers = (
        {} if readings is None else {"offered": pairs, "offers": Columns(readings.reshape(-1, 1), ("last",))}
    )
    schema = Schema(network=Network.from_graph(nx.cycle_graph(N_EDGES, nx.DiGraph)))
    return Log(schema=schema, context=Columns.of(X), observed=pairs, values=costs.ravel(), **offers)


def regimes(n_rows, seed=0):
    """Means, costs and last readings of heavy-tailed links that are at times three times as slow."""
    rng = np.random.default_rng(seed)
    is_slow = (rng.random((n_rows + 1, N_EDGES)) < 0.04).cumsum(axis=0) % 2
    means = rng.uniform(5, 50, N_EDGES) * (1 + 2 * is_slow)
    costs = means * (0.8 + 0.2 * 1.2 * rng.pareto(2.2, means.shape))
    return means[1:], costs[1:], costs[:-1]


def later_error(forecaster, log, means, n_train):
    train = log[:n_train].prepared()
    forecast = fit_forecast(forecaster, train).whole
    return np.abs(forecast_rows(forecast, log[n_train:].encoded(train.encoding)) / means[n_train:] - 1).mean()


def test_the_arrays_predict_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(2000, 5)).astype(float)
    y = X[:, 0] * (X[:, 3] > 9) + np.sin(X[:, 4]) * X[:, 1] + rng.normal(size=2000)
    settings = {"max_iter": 15, "max_leaf_nodes": 16}
    splits, leaves = boost(X, y, None, **settings)
    asked = rng.uniform(-5, 45, (500, 5))
    masks = splits.on(0, 2).reach(asked[:, :2]) & splits.on(2, 5).reach(asked[:, 2:])
    expected = HistGradientBoostingRegressor(**settings).fit(X, y).predict(asked)
    assert leaf_sums(leaves, masks) == pytest.approx(expected)


def test_noise_stops_the_trees_early():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 4)), rng.normal(size=3000)
    assert len(boost(X, y, None, 600, max_iter=100, max_leaf_nodes=16)[1]) < 10


@pytest.mark.parametrize("layout", ["named", "in order", "shuffled"])
def test_a_last_reading_reveals_a_regime_despite_heavy_tails(layout):
    means, costs, last = regimes(700)
    rng = np.random.default_rng(1)
    X = np.hstack([rng.normal(size=(700, 7)), last])
    log = {
        "named": ring(X[:, :1], costs, last),
        "in order": ring(X, costs),
        "shuffled": ring(rng.permutation(X, axis=1), costs),
    }[layout]
    with_trees, static = (later_error(Stack(members), log, means, 500) for members in ([BoostedTrees()], []))
    assert with_trees < 0.35 * static and with_trees < np.abs(last / means - 1)[500:].mean()


def test_useless_readings_do_no_harm():
    rng = np.random.default_rng(0)
    means = np.tile(rng.uniform(5, 50, N_EDGES), (600, 1))
    costs = means * (0.5 + 0.6 * rng.pareto(2.2, means.shape))
    log = ring(rng.lognormal(size=(600, 60)), costs)
    with_trees, static = (later_error(Stack(members), log, means, 400) for members in ([BoostedTrees()], []))
    assert with_trees < static + 0.01


@pytest.mark.parametrize("by_edge", [False, True])
def test_unnamed_runs_of_columns_are_lined_up_with_the_edges(by_edge):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2 * N_EDGES))
    columns = np.arange(2 * N_EDGES)
    runs = columns.reshape(N_EDGES, 2).T if by_edge else columns.reshape(2, N_EDGES)
    swings = 0.2 * X[:, runs[0]] + 0.01 * X[:, runs[1]] + rng.normal(size=(300, N_EDGES))
    signals = Signals.learn(ring(X, 10 + swings).prepared(), swings.ravel())
    assert signals.columns[signals.picks[:2]].tolist() == runs.tolist()


def test_a_jam_is_seen_coming_from_the_edge_ahead():
    rng = np.random.default_rng(0)
    last = np.where(rng.random((400, N_EDGES)) < 0.2, 30.0, 10.0)
    means = np.maximum(last, 0.8 * np.roll(last, -1, axis=1))
    log = ring(np.empty((400, 0)), means * rng.uniform(0.9, 1.1, means.shape), last)
    assert later_error(Stack([BoostedTrees()]), log, means, 300) < 0.06


def test_clicks_that_need_a_match_of_context_and_attribute():
    rng = np.random.default_rng(0)
    X, sizes = rng.normal(size=(1500, 2)), rng.normal(size=(40, 1))
    means = 0.1 + 0.6 * (np.abs(X[:, :1] - sizes.T) < 0.7)
    clicks = np.where(rng.random(means.shape) < 0.25, rng.random(means.shape) < means, np.nan)
    log = replace(Log.of_matrix(X, clicks), catalogue=Columns(sizes, ("size",))).prepared()
    forecast = fit_forecast(Stack([BoostedTrees()]), log).whole
    assert np.abs(forecast_rows(forecast, log) - means).mean() < 0.1


def test_row_weights_decide_between_rows_that_disagree():
    rng = np.random.default_rng(0)
    last, counts = rng.choice([10.0, 20.0], (300, N_EDGES)), np.arange(300) % 2
    log = ring(np.empty((300, 0)), np.where(counts[:, None], last, 30 - last), last)
    log = replace(log, weights=counts + 0.001).prepared()
    earlier = np.full(len(log.items), 15.0)
    trees = BoostedTrees(60, afresh=False).refine(log, earlier)
    assert trees.forecast(log, log.rows, log.items, earlier) == pytest.approx(last.ravel(), rel=0.1)


def test_plain_tables_are_left_to_the_quicker_members():
    _, costs, last = regimes(100)
    assert not BoostedTrees().suits(ring(last[:, :5], costs).prepared())


def test_an_unseen_edge_keeps_the_earlier_forecast():
    _, costs, last = regimes(100)
    log = ring(np.empty((100, 0)), costs, last)
    log = replace(
        log, observed=log.observed.where(log.items > 0), values=log.values[log.items > 0]
    ).prepared()
    trees = BoostedTrees(5, afresh=True).refine(log, log.values)
    unseen, seen = trees.forecast(log, np.zeros(2, int), np.arange(2), np.full(2, 999.0))
    assert unseen == 999 and seen < 300


def test_one_huge_jam_does_not_decide_the_trees_share():
    costs = np.tile(np.repeat([10.0, 20.0], 15), (50, 1))
    costs[-1, -1] = 3000
    validation = Validation.of(ring(np.empty((50, 0)), costs).prepared(), contiguous_folds(50, 5), 0)
    right, lucky = np.minimum(validation.values, 20), np.where(validation.values > 20, 200, 12.0)
    lucky_error, right_error = (np.sum((each - validation.values) ** 2) for each in (lucky, right))
    assert lucky_error < right_error and validation.likeliest_share(lucky, right) >= 0.5
