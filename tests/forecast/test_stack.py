"""How the stack chooses and weighs its members, and what it promises of any forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from joblib import parallel_config
from scipy.signal import lfilter
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import GammaRegressor, LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from ssplib import InputError
from ssplib.data import Columns, Log, Pairs, Schema
from ssplib.forecast import Stack, members
from ssplib.forecast.fitting import fit_forecast
from ssplib.forecast.item_means import ItemLevels
from ssplib.forecast.protocol import forecast_pairs, forecast_rows
from ssplib.names import Names

from .logs import clicks, later_forecast, make, shown_only, unexplained


def world(seed=0, n_rows=1600, n_items=12):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 3))
    means = rng.uniform(1, 1.3, n_items) * np.exp(0.15 * X @ rng.standard_normal((3, n_items)))
    return rng, X, means, rng.gamma(16, 1 / 16, means.shape)


def excess(guess, means):
    """What the cheapest-looking item of each row costs above the cheapest."""
    return (np.take_along_axis(means, guess.argmin(axis=1)[:, None], axis=1)[:, 0] - means.min(axis=1)).mean()


class Spy:
    """Forecasts nonsense, and tells the first and the last time of each log that it is fitted to."""

    def __init__(self, tell):
        self.tell = tell

    def fit(self, log):
        self.tell(log.times)
        return ItemLevels(np.arange(log.n_items + 1) * 100.0)


def test_a_member_that_does_not_help_is_dropped_after_one_fit_to_earlier_rows():
    (_, X, means, noise), fits = world(), []
    stack = Stack([members.Ridge(), Spy(lambda times: fits.append((times.min(), times.max())))])
    assert "Spy" not in stack.fit(make(X, means * noise, route=True, timed=True).prepared()).names
    assert fits == [(0, 1279)]


@dataclass
class Interpolation:
    """The training row that is nearest in the first feature."""

    def fit(self, log):
        self.places, self.table = log.features[:, 0], log.matrix()
        return self

    def forecast(self, requests, rows, items):
        return self.table[
            np.searchsorted(self.places, requests.features[rows, 0]).clip(max=len(self.table) - 1), items
        ]


def test_what_only_works_between_known_rows_is_judged_on_later_ones():
    rng, time = np.random.default_rng(0), np.arange(500.0)[:, None]
    values = rng.normal(5, 1, (500, 2))
    values[:101] = [9, 1]  # the first fold is just like the row after it
    log = make(time, values)
    weights = [
        Stack([Interpolation()]).fit(each.prepared()).mixture.weights[1:]
        for each in (log, replace(log, times=time[:, 0]))
    ]
    assert sum(weights[0]) > 0.6 > sum(weights[1])


@pytest.mark.parametrize("trouble", ["noise features", "slow features", "heavy tails", "regimes"])
def test_trouble_does_not_make_it_worse_than_the_static_choice(trouble):
    rng, X, means, noise = world()
    if trouble == "noise features":
        X = np.hstack([X, rng.standard_normal((len(X), 200))])
    elif trouble == "slow features":
        means *= np.exp(0.1 * lfilter([0.14], [1, -0.99], rng.standard_normal(means.shape), axis=0))
        X = np.hstack([X, rng.standard_normal((len(X), 60)).cumsum(axis=0)])
    elif trouble == "heavy tails":
        noise = 1 + rng.pareto(1.5, means.shape)
    else:
        means *= 1 + 2 * ((rng.random(means.shape) < 0.01).cumsum(axis=0) % 2)
        X = np.hstack([X, np.roll(means * noise, 1, axis=0), rng.standard_normal((len(X), 20))])
    costs = means * noise
    guess = later_forecast(make(X, costs, route=True), 800)
    assert excess(guess, means[800:]) < 0.6 * excess(np.tile(costs[:800].mean(axis=0), (800, 1)), means[800:])


def test_a_few_slow_features_are_left_out_unless_they_earn_their_place():
    rng, X, means, noise = world()
    walks, season = rng.standard_normal((len(X), 3)).cumsum(axis=0), np.sin(np.arange(len(X))[:, None] / 100)
    drifting = means * np.exp(0.1 * lfilter([0.14], [1, -0.99], rng.standard_normal(means.shape), axis=0))
    plain, slow = (
        later_forecast(make(each, drifting * noise, route=True, timed=True), 800)
        for each in (X, np.hstack([X, walks]))
    )
    assert slow == pytest.approx(plain, rel=0.01)
    seasonal = means * np.exp(0.3 * season * rng.standard_normal(12))
    guess = later_forecast(make(np.hstack([X, season]), seasonal * noise, route=True, timed=True), 800)
    assert unexplained(guess, seasonal[800:]) < 0.05


@pytest.mark.parametrize("share", [0.06, 0.25])
def test_roadworks_change_one_edge_and_leave_the_others(share):
    _, X, means, noise = world()
    means[int(1200 * (1 - share)) :, 0] *= 2
    guess = later_forecast(make(X, means * noise, route=True, timed=True), 1200)
    assert guess.mean(axis=0) == pytest.approx(means[1200:].mean(axis=0), rel=0.1)


def test_one_late_incident_is_not_taken_for_roadworks():
    _, X, means, noise = world()
    noise[1195, 0] = 60
    guess = later_forecast(make(X, means * noise, route=True, timed=True), 1200)
    assert guess[:, 0].mean() == pytest.approx(means[1200:, 0].mean(), rel=0.1)


def test_old_rows_are_discounted_when_the_effects_reverse():
    _, X, means, noise = world()
    means[:700] = 1.3 / means[:700]
    assert (
        unexplained(later_forecast(make(X, means * noise, route=True, timed=True), 1200), means[1200:]) < 0.1
    )


@pytest.mark.parametrize(
    ("x", "costs", "expected"),
    [
        (np.repeat([0, 1, 1], 50), np.repeat([4, 4, 40], 50), [4, 22]),
        (np.arange(40) % 2, 1 + np.arange(40) % 2 * 5, [1, 6]),
    ],
)
def test_small_tidy_tables_without_times_get_their_means(x, costs, expected):
    log = make(np.r_[x, 0, 1][:, None] * 1.0, np.c_[np.r_[costs, 1, 1], np.ones(len(x) + 2)], route=True)
    guess = later_forecast(log, len(x))
    assert guess[:, 0] == pytest.approx(expected, rel=0.01) and guess[:, 1] == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("n_readings", [1, 2, 30, 200])
def test_a_newly_timed_edge_is_forecast_near_its_readings(n_readings):
    rng, X, means, noise = world(n_items=3)
    costs = means * noise
    costs[:, 0], costs[1200 - n_readings :, 0] = np.nan, 20 + rng.random(400 + n_readings)
    guess = later_forecast(make(X, costs, route=True, timed=True), 1200)[:, 0]
    assert guess.min() > 17 and guess.max() < 24


def test_forecasts_stay_within_what_is_possible():
    rng, X, _, _ = world()
    values = np.clip(3 + 2 * X @ rng.standard_normal((3, 6)), 0.5, 5)
    X[1200:] *= 3
    assert later_forecast(make(X, values, route=True), 1200, Stack([Ridge()])).min() >= 0.25
    ratings, free = (later_forecast(make(X, values), 1200, each) for each in (Stack([Ridge()]), Ridge()))
    assert ratings.min() > 0.499 and ratings.max() < 5.001 and free.max() > 8
    assert (ratings.argmax(axis=1) == free.argmax(axis=1)).mean() > 0.95


@pytest.mark.parametrize("forecaster", ["auto", Ridge()])
@pytest.mark.parametrize("weight", [0, 1e-4])
def test_rows_count_by_their_weights(forecaster, weight):
    rng, X, means, noise = world()
    is_wrong = rng.random(len(X)) < 0.4
    log = make(
        X,
        np.where(is_wrong[:, None], 3 / means, means * noise),
        route=True,
        weights=np.where(is_wrong, weight, 1),
    )
    assert unexplained(later_forecast(log, 1200, forecaster), means[1200:]) < 0.1


def test_clicks_in_an_overlooked_slot_count_for_more():
    rng, X, means, _ = world(n_rows=8000, n_items=4)
    appeals, attention = means / 3, np.array([1, 1, 0.25, 0.25])
    log = make(X, clicks(rng, appeals * attention))
    guess = later_forecast(replace(log, exposures=attention[log.items]), 7000)
    assert guess.mean(axis=0) == pytest.approx(appeals.mean(axis=0), rel=0.1)


def test_few_pairs_get_the_forecast_of_whole_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 3))
    log = make(X, shown_only(rng, np.sin(X @ rng.standard_normal((3, 120))), 2)).prepared()
    forecast, rows = fit_forecast("auto", log).whole, np.arange(0, 3000, 3)[::-1]
    assert "KernelRidge" in forecast.names
    assert forecast_pairs(forecast, log, rows, rows % 120) == pytest.approx(
        forecast_rows(forecast, log)[rows, rows % 120], abs=1e-4
    )


def test_a_million_items_are_answered_by_pairs():
    rng = np.random.default_rng(0)
    shown = Pairs.of_slots(rng.integers(1_000_000, size=(5000, 3)))
    schema, context = (
        Schema(by_name=False, actions=Names(range(1_000_000))),
        Columns.of(rng.standard_normal((5000, 3))),
    )
    log = Log(schema=schema, context=context, observed=shown, values=rng.random(len(shown))).prepared()
    assert not members.Ridge().suits(log)
    assert fit_forecast("auto", log).held_out_pairs(log.rows, log.items) == pytest.approx(0.5, abs=0.1)


def test_spreading_the_fits_changes_nothing():
    _, X, means, noise = world(n_rows=400)
    log = make(X, means * noise, route=True, timed=True)
    stack = Stack([members.KernelRidge(), DecisionTreeRegressor(max_depth=2)])
    with parallel_config("threading", n_jobs=2):
        spread = later_forecast(log, 300, stack)
    assert (spread == later_forecast(log, 300, stack)).all()


@pytest.mark.parametrize(
    ("regressor", "is_linear"), [(Ridge(), True), (DummyRegressor(), True), (GammaRegressor(), False)]
)
def test_a_regressor_is_fitted_to_each_item_and_linear_ones_are_kept_as_a_matrix(regressor, is_linear):
    _, X, means, _ = world(n_rows=100, n_items=3)
    log = make(X, means).prepared()
    forecast = fit_forecast(regressor, log).whole
    expected = np.column_stack(
        [regressor.fit(log.features, column).predict(log.features) for column in means.T]
    )
    assert forecast_rows(forecast, log) == pytest.approx(expected) and is_linear == (not forecast.models)


@pytest.mark.parametrize("forecaster", ["ridge", Ridge, LogisticRegression(), Stack([3])])
def test_what_is_not_a_forecaster_is_refused(forecaster):
    with pytest.raises(InputError, match=r"'auto', None or a scikit-learn regressor|must be forecasters"):
        fit_forecast(forecaster, make(np.zeros((9, 1)), np.ones((9, 2))).prepared())


@pytest.mark.parametrize("seed", range(3))
def test_good_days_for_all_actions_alike_are_no_change_of_tastes(seed):
    rng = np.random.default_rng(seed)
    appeal, level = np.linspace(0.1, 0.3, 40), np.where(np.arange(6000) > 5000, 1.5, 1)
    log = make(np.zeros((6000, 1)), clicks(rng, level[:, None] * appeal, 8), timed=True).prepared()
    assert fit_forecast(Stack([]), log).whole.shifts is None
