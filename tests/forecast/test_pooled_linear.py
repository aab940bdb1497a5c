from dataclasses import replace

import numpy as np
import pytest

from ssplib.data import Log, Requests
from ssplib.data.columns import Columns, Labels
from ssplib.data.pairs import Pairs
from ssplib.data.schema import Schema
from ssplib.forecast.fitting import fit_forecast
from ssplib.forecast.members.pooled_linear import PooledLinear
from ssplib.forecast.protocol import forecast_rows
from ssplib.names import Names


def slates(shown, values, n_items, X=None, **parts):
    context = Columns.empty(len(shown)) if X is None else Columns.of(X)
    schema, pairs = Schema(actions=Names(range(n_items))), Pairs.of_slots(shown)
    offered = {"offered": pairs} if "offers" in parts else {}
    return Log(
        schema=schema, context=context, observed=pairs, values=values.ravel() * 1.0, **offered, **parts
    )


def first_row(log):
    log = log.prepared()
    return forecast_rows(PooledLinear().fit(log), log[:1])[0]


def test_a_new_item_is_scored_from_its_own_price_and_the_context():
    rng = np.random.default_rng(0)
    shown, X, price = rng.integers(20, size=(8000, 3)), rng.normal(size=(8000, 2)), rng.normal(size=(8000, 3))

    def rate(X, price):
        return 1 / (1 + np.exp(2 + price * (0.5 + X[:, :1])))

    log = slates(
        shown, rng.random(shown.shape) < rate(X, price), 20, X, offers=Columns.of(price.reshape(-1, 1))
    )
    log = log.prepared()
    now, prices, pairs = np.array([[1.0, 0], [-1, 0]]), np.array([[-1.0, 1]] * 2), np.array([[20, 21]] * 2)
    requests = Requests(
        schema=log.schema,
        context=Columns.of(now),
        offered=(pairs := Pairs.of_slots(pairs)),
        offers=Columns.of(prices.reshape(-1, 1)),
        new_items=Names(["a", "b"]),
    ).encoded(log.encoding)
    forecast = PooledLinear().fit(log).forecast(requests, pairs.rows, pairs.items)
    assert forecast == pytest.approx(rate(now, prices).ravel(), abs=0.03)


@pytest.mark.parametrize("n_features", [60, 600])
def test_features_that_only_tell_items_apart_say_nothing_of_unseen_ones(n_features):
    rng = np.random.default_rng(0)
    worth, shown = rng.normal(size=200), rng.integers(100, size=(2000, 3))
    catalogue = Columns.of(rng.normal(size=(200, n_features)))
    forecast = first_row(slates(shown, worth[shown] + rng.normal(size=shown.shape), 200, catalogue=catalogue))
    assert np.std(forecast[:100] - worth[:100]) < 0.2
    assert np.std(forecast[100:]) < 0.35


def test_the_default_matches_the_context_with_the_features_of_thinly_seen_items():
    rng = np.random.default_rng(0)
    features, X, shown = rng.normal(size=(1000, 4)), rng.normal(size=(2000, 4)), rng.integers(1000, size=2000)
    means = X @ features.T
    log = slates(
        shown[:, None], rng.normal(means[np.arange(2000), shown]), 1000, X, catalogue=Columns.of(features)
    )
    log = log.prepared()
    errors = forecast_rows(fit_forecast("auto", log).whole, log[:50]) - means[:50]
    assert errors[:, shown].std() < 0.4


def test_an_item_gets_no_credit_for_its_generous_users():
    rng = np.random.default_rng(0)
    users = rng.integers(100, size=4000)
    shown = (rng.random(4000) < np.where(users < 50, 0.9, 0.1))[:, None] * 1
    values = 3.0 * (users < 50) - 0.5 * shown[:, 0] + rng.normal(size=4000)
    forecast = first_row(slates(shown, values, 2, users=Labels.of(users.tolist())))
    assert forecast[1] - forecast[0] == pytest.approx(-0.5, abs=0.15)


def test_exposures_weights_and_totals():
    rng = np.random.default_rng(0)
    appeal, shown = np.linspace(0.1, 0.4, 6), np.sort(rng.random((40_000, 6)).argsort()[:, :2])
    exposures = np.tile([1, 0.4], (40_000, 1))
    clicks = rng.random(shown.shape) < appeal[shown] * exposures
    log = slates(shown, clicks, 6, exposures=exposures.ravel())
    assert first_row(log) == pytest.approx(appeal, abs=0.04)
    ignored = np.arange(40_000) % 4 == 0
    spoiled = replace(log, values=np.maximum(log.values, ignored[log.rows]), weights=1.0 * ~ignored)
    assert first_row(spoiled) == pytest.approx(appeal, abs=0.04)
    totals = replace(log, values=np.full(80_000, np.nan), totals=clicks.sum(axis=1) * 1.0)
    assert first_row(totals) == pytest.approx(appeal, abs=0.05)


@pytest.mark.parametrize("value", [0, 1, -2.5])
def test_constant_values(value):
    shown = np.arange(20).reshape(10, 2) % 3
    assert first_row(slates(shown, np.full(20, value), 4)) == pytest.approx(value, abs=0.03)


@pytest.mark.parametrize("is_learnable", [True, False])
def test_the_default_finds_curves_for_unseen_items_but_learns_none_by_heart(is_learnable):
    rng = np.random.default_rng(0)
    features, shown = rng.normal(size=(600, 4)), rng.integers(400, size=(2000, 3))
    worth = 2 * np.abs(features[:, 0]) if is_learnable else rng.normal(size=600)
    log = slates(shown, worth[shown] + rng.normal(size=shown.shape), 600, catalogue=Columns.of(features))
    log = log.prepared()
    unseen = forecast_rows(fit_forecast("auto", log).whole, log[:1])[0, 400:]
    assert np.std(unseen - is_learnable * worth[400:]) < (0.45 if is_learnable else 0.2)
