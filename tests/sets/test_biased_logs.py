"""Loggers that never explore, and loggers that know more than the context."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

from oracles import Guided
from ssplib import SetSelect


def peaked(X):
    """Each of six actions is best near its own value of the first feature."""
    return np.exp(-((X[:, :1] - np.linspace(-1.5, 1.5, 6)) ** 2)) * [1, 0.5, 1, 0.5, 1, 0.5]


LOGGERS = {
    "by score": lambda X: np.argsort(-peaked(X))[:, :2],
    "by rule": lambda X: np.where(X[:, :1] > 0, [4, 3], [0, 2]),
    "always the same": lambda X: np.tile([2, 3], (len(X), 1)),
}


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("logger", LOGGERS.values(), ids=LOGGERS)
def test_after_a_logger_that_never_explores(logger, stated):
    rng = np.random.default_rng(0)
    X, later = rng.normal(size=(2, 1500, 2))
    rewards = np.take_along_axis(peaked(X), logger(X), axis=1) + rng.normal(0, 0.1, (1500, 2))
    selector = SetSelect(2, 6).fit(X, rewards, logger(X), np.ones((1500, 2)) if stated else None)
    ours, theirs = (
        np.take_along_axis(peaked(later), sets, axis=1).mean()
        for sets in (selector.predict(later), logger(later))
    )
    assert ours > 0.98 * theirs
    assert selector.predict_scores(later).mean() < 1.05 * ours


def test_a_logger_that_explores_without_saying_so_is_improved_on():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    shown = np.where(rng.random(3000) < 0.2, rng.integers(6, size=3000), 1)
    selector = SetSelect(1).fit(X, peaked(X)[np.arange(3000), shown], shown)
    assert not selector.summary()["keeps_to_the_log"]
    assert selector.predict([[-1.5, 0], [1, 0]]).tolist() == [[0], [4]]


def test_a_logger_that_knows_who_is_keen():
    rng = np.random.default_rng(0)
    keen, X = rng.random(20_000) < 0.3, rng.normal(size=(20_000, 2))
    chances = np.where(keen[:, None], [0.8, 0.1, 0.1], [0.1, 0.45, 0.45])
    shown = (rng.random((20_000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    clicks = rng.random(20_000) < np.where(keen, 0.4, 0.04) * np.array([0.8, 1.3, 0.7])[shown]
    log = X, clicks, shown, chances[np.arange(20_000), shown]
    assert (SetSelect(1, oracle=Guided(evidence=np.inf)).fit(*log).predict(X) == 0).mean() > 0.95
    selector = SetSelect(1).fit(*log)
    assert (selector.predict(X) == 1).mean() > 0.95
    assert selector.predict_scores(X).mean() == pytest.approx(1.3 * 0.148, abs=0.025)


def test_a_fixed_forecaster_is_corrected_and_a_right_one_is_left_alone(simulate):
    log, later = simulate(1500, skew=0.5).shown, simulate(seed=1)
    corrected = SetSelect(2, forecaster=DummyRegressor()).fit(**log)
    assert later.value(corrected.predict(later.X)) > 0.97 * later.best
    assert corrected.predict_scores(later.X).sum(axis=1).mean() == pytest.approx(later.best, rel=0.1)
    assert not SetSelect(2).fit(**log).summary()["forecast_debiased"]


def test_rows_count_by_their_weight():
    X, rewards = np.zeros((60, 1)), np.tile([[1, 0], [0, 2]], (30, 1))
    assert SetSelect(1).fit(X, rewards).predict([[0]]) == 1
    assert SetSelect(1).fit(X, rewards, sample_weight=np.tile([5, 1], 30)).predict([[0]]) == 0


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_a_good_ranker_over_many_actions_is_not_undone(epsilon):
    rng = np.random.default_rng(0)
    X, places = rng.normal(size=(4000, 6)), rng.normal(size=(1100, 6))
    chances = 0.6 * np.exp(-np.square(X[:, None] - places).sum(axis=2) / 4)
    ranked, at_random = (
        np.argsort(-chances)[:, :2],
        (rng.integers(1100, size=(4000, 1)) + np.arange(2)) % 1100,
    )
    shown = np.where(rng.random((4000, 1)) < epsilon, at_random, ranked)
    propensities = epsilon * 2 / 1100 + (1 - epsilon) * (shown[..., None] == ranked[:, None]).any(axis=2)
    clicks = rng.random(shown.shape) < np.take_along_axis(chances, shown, axis=1)
    selector = SetSelect(2, 1100).fit(X[:3500], clicks[:3500], shown[:3500], propensities[:3500])
    ours = np.take_along_axis(chances[3500:], selector.predict(X[3500:]), axis=1).mean()
    assert ours > 0.75 * np.take_along_axis(chances, shown, axis=1).mean()
    assert selector.predict_scores(X[3500:]).mean() < 1.25 * ours
