"""Each kind of structure that the regressions for each item should find, against the known means."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from ssplib.data import Columns, Labels
from ssplib.forecast import Stack, default_members, members
from ssplib.forecast.fitting import fit_forecast
from ssplib.forecast.folds import Folds
from ssplib.forecast.per_item import pooling
from ssplib.forecast.per_item.levels import with_level
from ssplib.forecast.per_item.projection import Projection
from ssplib.forecast.per_item.ridge import RidgeSystem
from ssplib.forecast.protocol import forecast_rows

from .logs import clicks, later_forecast, make, shown_only, unexplained

RNG = np.random.default_rng(0)
X, SLOPES = RNG.standard_normal((1500, 4)), RNG.standard_normal((4, 6)) / 2
SHAPES = {
    "linear": X @ SLOPES,
    "log-linear": np.exp(X @ SLOPES / 2),
    "power": (X @ SLOPES / 2 + 4) ** 5 / 1000,
    "products": X[:, :1] * X[:, 1:2] * SLOPES[0] * 3,
    "threshold": 1 + 2.0 * (X[:, :1] > SLOPES[0]),
    "either but not both": 1 + 2.0 * ((X[:, :1] > SLOPES[0] / 4) ^ (X[:, 1:2] > 0)),
    "bump": 2 + 3 * np.exp(-((X[:, :2] ** 2).sum(axis=1, keepdims=True))) * (1 + SLOPES[0] / 4),
}


def noisy(means, rng):
    return means + 0.1 * means.std() * rng.uniform(-1, 1, means.shape) * np.minimum(np.abs(means), 1)


@pytest.mark.parametrize("hidden", [0, 0.3])
@pytest.mark.parametrize("name", SHAPES)
def test_finds_the_shape(name, hidden):
    rng, means = np.random.default_rng(1), SHAPES[name]
    log = make(
        X, np.where(rng.random(means.shape) < hidden, np.nan, noisy(means, rng)), route=True
    ).prepared()
    fit = fit_forecast("auto", log[:1000])
    assert unexplained(forecast_rows(fit.whole, log[1000:]), means[1000:]) < 0.06
    assert unexplained(fit.held_out_rows(np.arange(1000)), means[:1000]) < 0.08


def _waves(rng):
    return X, noisy(means := np.sin(1.5 * X @ SLOPES), rng), means


def _rules(rng):
    return X, noisy(means := SHAPES["either but not both"], rng), means


def _own_words(rng):
    words = (rng.random((3000, 200)) < 0.1) * 1.0
    return words, clicks(rng, chances := 0.05 + 0.6 * words[:, :10]), chances


def _few_tastes(rng):
    context = rng.standard_normal((3000, 30))
    return context, clicks(rng, chances := expit(context[:, :2] @ rng.standard_normal((2, 150)) - 1)), chances


def _towns(rng):
    towns = rng.integers(120, size=len(X))
    means = SHAPES["linear"] + rng.standard_normal((120, 6))[towns]
    return replace(Columns.of(X), labels={"town": Labels.of(towns.tolist())}), noisy(means, rng), means


@pytest.mark.parametrize(
    ("member", "problem", "most"),
    [
        ("KernelRidge", _waves, 0.15),
        ("Stepwise", _rules, 0.06),
        ("Screening", _own_words, 0.15),
        ("ReducedRank", _few_tastes, 0.35),
        ("CategoryEffects", _towns, 0.05),
    ],
)
def test_each_member_finds_what_the_others_miss(member, problem, most):
    context, values, means = problem(np.random.default_rng(0))
    log, n_rows = make(context, values, route=not np.isnan(values).any()), 2 * len(means) // 3
    others = Stack([each for each in default_members() if type(each).__name__ != member])
    errors = [unexplained(later_forecast(log, n_rows, each), means[n_rows:]) for each in ("auto", others)]
    assert errors[0] < most < errors[1]


def test_ridge_alone_finds_a_line():
    (ridge,) = (member for member in default_members() if type(member).__name__ == "Ridge")
    guess = later_forecast(make(X, SHAPES["linear"]), 1000, ridge)
    assert unexplained(guess, SHAPES["linear"][1000:]) < 0.001


def test_where_the_logger_showed_an_action_is_evidence(monkeypatch):
    rng = np.random.default_rng(0)
    context = rng.standard_normal((2000, 8))
    chances = expit((odds := context @ rng.standard_normal((8, 60)) / 2) - 3)
    shown = (rng.gumbel(size=odds.shape) + odds).argsort(axis=1).argsort(axis=1) >= 57
    log = make(context, np.where(shown, rng.random(odds.shape) < chances, np.nan))

    def earned():
        picks = later_forecast(log, 800, Stack([members.Ridge()])).argmax(axis=1)
        return chances[np.arange(800, 2000), picks].mean()

    with_it = earned()
    monkeypatch.setattr(pooling, "EXPOSURE_PENALTY", 1e9)
    assert with_it > 1.03 * earned()


def test_near_copies_of_a_row_do_not_leak_into_its_held_out_forecast():
    rng = np.random.default_rng(0)
    context, values = (np.repeat(rng.standard_normal((60, width)), 10, axis=0) for width in (30, 8))
    held_out = fit_forecast("auto", make(context, values).prepared()).held_out_rows(np.arange(600))
    assert unexplained(held_out, values) > 0.95


@pytest.mark.parametrize("width", [300, 900])
def test_an_edges_own_reading_is_found_among_hundreds(width):
    rng = np.random.default_rng(0)
    context = rng.standard_normal((600, width))
    log = make(context, context[:, :10] + 0.3 * rng.standard_normal((600, 10)), route=True)
    assert unexplained(later_forecast(log, 300), context[300:, :10]) < 0.02


def test_totals_are_shared_out_fairly_when_companions_are_not_random():
    rng, means = np.random.default_rng(0), SHAPES["linear"] + np.arange(6)
    favour = rng.gumbel(size=(1500, 6)) + np.outer(rng.choice([-2, 2], 1500), [1, 1, 1, 0, 0, 0])
    log = make(X, np.where(favour.argsort(axis=1).argsort(axis=1) < 3, means, np.nan))
    log = replace(log, totals=log.row_totals, values=log.values * np.nan)
    assert unexplained(later_forecast(log, 1200), means[1200:]) < 0.05


def test_dense_and_sparse_words_give_one_forecast():
    words = (np.random.default_rng(0).random((500, 150)) < 0.1) * 1.0
    guesses = [
        later_forecast(make(layout(words), words[:, :3]), 400) for layout in (np.asarray, sparse.csr_array)
    ]
    assert (guesses[0] == guesses[1]).all()
    assert unexplained(guesses[0], words[400:, :3]) < 0.2


@pytest.mark.parametrize("forward", [0, 2])
def test_summing_folds_equals_fitting_to_their_rows(forward):
    rng, folds = np.random.default_rng(0), Folds([slice(0, 20), slice(20, 35), slice(35, 50)], forward)
    design, local, targets, weights = (rng.random(shape) for shape in ((50, 3), (50, 2, 1), (50, 2), 50))
    system = RidgeSystem(design, local, np.full(3, 5.0), np.zeros((4, 3, 2)), folds, weights, 5.0)
    whole, rows = np.hstack([design, local[:, 1]]), np.arange(20) if forward else np.r_[:20, 35:50]
    expected = (
        Ridge(5, fit_intercept=False).fit(whole[rows], targets[rows, 1], weights[rows]).predict(whole[20:35])
    )
    assert system.held_out(system.solve(targets))[20:35, 1] == pytest.approx(expected)


def test_logistic_fit_agrees_with_scikit_learn():
    labels = (np.random.default_rng(0).random(1500) < expit(X @ SLOPES[:, 0])) * 1.0
    system = RidgeSystem(X, None, np.ones(4), np.zeros((3, 4, 1)), Folds([slice(0, 700), slice(700, 1500)]))
    expected = LogisticRegression(fit_intercept=False).fit(X, labels).coef_[0]
    assert system.solve_logistic(labels[:, None]).slopes[-1, :, 0] == pytest.approx(expected, abs=0.01)


def test_a_category_with_many_levels_neither_drowns_the_numbers_nor_widens_the_fit():
    towns = Labels.of(np.random.default_rng(0).integers(300, size=len(X)).tolist())
    log = make(replace(Columns.of(X), labels={"town": towns}), SHAPES["linear"])
    assert unexplained(later_forecast(log, 1000), SHAPES["linear"][1000:]) < 0.01
    assert Projection.learn(log.prepared(), 32, 0).inputs(log.prepared()).components.shape[1] == 4


@pytest.mark.parametrize("seed", range(3))
def test_an_action_gets_no_credit_for_being_shown_to_eager_rows(seed):
    rng, context = np.random.default_rng(seed), np.random.default_rng(9).standard_normal((22000, 3))
    eager = context[:, 0] > 0.5
    shown = np.where(rng.random(22000) < 0.85, eager, rng.integers(3, size=22000))[:, None] == np.arange(3)
    clicked = rng.random(shown.shape) < np.outer(np.where(eager, 0.12, 0.02), [1.4, 0.7, 0.7])
    guess = later_forecast(make(context, np.where(shown, clicked, np.nan)), 20000)
    assert (guess.argmax(axis=1) == 0).mean() > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_all_earn_alike_get_no_level(seed):
    rng = np.random.default_rng(seed)
    log = make(X, shown_only(rng, rng.random((len(X), 9)))).prepared()
    assert with_level(Projection.learn(log, 32, 0).inputs(log), log, log.values) is None


def test_a_city_gets_its_interactions_from_one_solve():
    rng = np.random.default_rng(0)
    context = rng.standard_normal((400, 6))
    pairs = (context[:, :, None] * context[:, None]).reshape(400, -1)
    means = 50 + pairs @ rng.standard_normal((36, 1600)) / 6
    log = make(context, means + rng.normal(0, 0.3, means.shape), route=True).prepared()
    forecast = fit_forecast("auto", log[:300]).whole
    assert forecast.names == ("Quadratic",)
    assert unexplained(forecast_rows(forecast, log[300:]), means[300:]) < 0.03


def test_a_short_edge_that_was_timed_twice_stays_near_its_readings():
    rng = np.random.default_rng(1)
    context = rng.normal(size=(600, 3))
    costs = rng.lognormal(3, 0.5, 30) * np.exp(
        context @ rng.normal(0, 0.3, (3, 30)) + rng.normal(0, 0.15, (600, 30))
    )
    costs[rng.random(costs.shape) > 0.7] = costs[:, -1] = np.nan
    costs[[100, 400], -1] = 0.19, 0.21
    assert 0.1 <= later_forecast(make(context, costs, route=True), 500)[:, -1].mean() < 0.7
