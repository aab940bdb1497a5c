"""Revenue, and actions that were shown only once or twice."""

import numpy as np
import pytest

from ssplib import SetSelect
from ssplib.forecast import ItemMeans

from .logs import later_forecast, make, shown_only


def test_one_large_order_does_not_make_an_action_the_best():
    rng, chances = np.random.default_rng(0), np.r_[np.full(3, 0.1), np.full(297, 0.02)]
    shown = np.where(rng.random(6000) < 0.5, rng.integers(3, size=6000), rng.integers(3, 300, 6000))
    revenue = (rng.random(6000) < chances[shown]) * rng.lognormal(3, 1, 6000)
    selector = SetSelect(3).fit(X := rng.normal(size=(6000, 2)), revenue, shown)
    assert (selector.predict(X) < 3).mean() > 0.95
    assert selector.predict_scores(X).mean() == pytest.approx(0.1 * np.exp(3.5), rel=0.25)


def test_revenue_is_the_chance_times_the_price():
    rng, prices = np.random.default_rng(0), np.array([5, 10, 40, 80])
    X = rng.normal(size=(9000, 2))
    chances = 0.3 / (1 + np.exp(X[:, :1] * [2, -2, 1, -1]))
    guess = later_forecast(make(X, shown_only(rng, (rng.random(chances.shape) < chances) * prices, 2)), 8000)
    assert np.abs(guess / prices - chances[8000:]).mean() < 0.025


@pytest.mark.parametrize("sales", [[0, 1], [0, 50, 99]])
def test_a_log_with_a_few_sales(sales):
    values = np.zeros((100, 3))
    values[sales, 1] = 10 + np.arange(len(sales))
    guess = later_forecast(make(np.ones((101, 1)), np.vstack([values, values[:1]])), 100)
    assert guess.argmax() == 1 and guess.mean() == pytest.approx(values.mean(), rel=0.5)


@pytest.mark.parametrize(
    ("draw", "lucky"),
    [
        (lambda rng, z: 1.0 * (rng.random(len(z)) < 1 / (1 + np.exp(2.5 - z))), [1]),
        (lambda rng, z: np.clip(np.round(rng.normal(3 + z / 2)), 1, 5), [5]),
        (lambda rng, z: np.clip(np.round(rng.normal(3 + z / 2)), 1, 5), [5, 4, 5]),
        (lambda rng, z: rng.normal(z / 2), [3]),
    ],
    ids=["a click", "five stars", "three good ratings", "a profit"],
)
def test_a_new_action_is_not_the_best_for_one_lucky_showing(draw, lucky):
    rng = np.random.default_rng(1)
    X, shown = rng.normal(size=(3000, 3)), rng.integers(8, size=3000)
    rewards = draw(rng, np.sum(X * rng.normal(0, 0.4, (8, 3))[shown], axis=1))
    rows = rng.choice(3000, len(lucky))
    shown[rows], rewards[rows] = 8, lucky
    selector = SetSelect(1).fit(X, rewards, shown)
    assert (selector.predict(X) == 8).mean() < 0.4
    assert selector.predict_scores(X, np.arange(9) == 8).mean() < rewards.mean() + rewards.std() / 2


def test_single_readings_are_not_taken_for_exact():
    readings = np.random.default_rng(0).normal(size=200)
    levels = ItemMeans().fit(make(np.empty((200, 0)), np.where(np.eye(200), readings, np.nan))).levels
    assert levels.std() < 0.5


def test_the_currency_changes_nothing():
    rng = np.random.default_rng(0)
    X, prices = rng.normal(size=(1500, 2)), rng.lognormal(2, 0.5, (1500, 5)) * np.arange(1, 6)
    revenue = shown_only(rng, (rng.random(prices.shape) < 0.2 + 0.1 * np.tanh(X[:, :1])) * prices)
    dollars, cents = (later_forecast(make(X, revenue * unit), 1400) for unit in (1, 100))
    assert cents == pytest.approx(100 * dollars, rel=1e-3)
