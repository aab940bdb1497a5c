import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import oracles
import ssplib
from ssplib import InputError, SetSelect
from ssplib.data import pairs
from ssplib.errors import LimitError
from ssplib.sets import training

LEARNED = ["Guided", "Regression", "FilterTree", "FilterOffsetTree", "AllPairs"]


@pytest.fixture(scope="module")
def fitted(simulate):
    return SetSelect(3).fit(**simulate().shown)


@pytest.mark.parametrize("forecaster", ["auto", None])
@pytest.mark.parametrize("feedback", ["full", "shown", "totals"])
@pytest.mark.parametrize("oracle", LEARNED)
def test_every_oracle_learns_from_every_feedback(simulate, oracle, feedback, forecaster):
    selector = SetSelect(2, oracle=getattr(oracles, oracle)(), forecaster=forecaster)
    test = simulate(seed=1)
    picks = selector.fit(**getattr(simulate(600), feedback)).predict(test.X)
    assert test.value(picks) > 0.75 * test.best  # any fixed set earns 0
    assert selector.summary()["feedback"] == feedback


@pytest.mark.parametrize("forecaster", ["auto", None])
@pytest.mark.parametrize("feedback", ["full", "shown", "totals"])
@pytest.mark.parametrize("oracle", [*LEARNED, "ExactLP"])
def test_constant_rewards_give_the_best_actions(oracle, feedback, forecaster):
    means = -np.array([0, 1, 0.4, 0.5])
    shown = np.tile([[0, 1], [2, 3], [0, 2], [1, 3], [0, 3], [1, 2]], (10, 1))
    arguments = {
        "full": [np.tile(means, (60, 1))],
        "shown": [means[shown], shown, np.full(shown.shape, 0.5)],
        "totals": [means[shown].sum(axis=1), shown, np.full(shown.shape, 0.5)],
    }
    selector = SetSelect(2, oracle=getattr(oracles, oracle)(), forecaster=forecaster)
    assert selector.fit(np.ones((60, 1)), *arguments[feedback]).predict([[1.0]]).tolist() == [[0, 2]]


def test_rows_with_too_few_allowed_actions_are_padded(fitted):
    allowed = np.array([[0, 0, 0, 0, 0], [0, 1, 0, 0, 0], [1, 1, 0, 0, 0]], bool)
    X = np.array([[2.0, 0]] * 3)  # action 1 is the worst
    assert fitted.predict(X, allowed).tolist() == [[-1, -1, -1], [1, -1, -1], [0, 1, -1]]
    assert fitted.predict_scores(X, allowed)[2] == pytest.approx([2, -2, np.nan], abs=0.3, nan_ok=True)


def test_no_rows_give_no_sets(fitted):
    assert fitted.predict(np.empty((0, 2))).shape == fitted.predict_scores(np.empty((0, 2))).shape == (0, 3)


def test_two_actions_one_row_and_plain_zero_one_rewards():
    X = np.linspace(-1, 1, 40)[:, None]
    selector = SetSelect(1).fit(X, np.hstack([X < 0, X > 0]).astype(int))
    assert [selector.predict([[x]]).tolist() for x in (-1, 1)] == [[[0]], [[1]]]


@pytest.mark.parametrize("forecaster", ["auto", None])
def test_a_log_of_one_row_fits(forecaster):
    selector = SetSelect(2, 3, forecaster=forecaster).fit([[1.0]], [[1.0, 0.0]], [[2, 0]])
    assert len(set(selector.predict([[0.0]])[0])) == 2


def test_smaller_sets_are_prefixes_and_larger_ones_are_refused(fitted, simulate):
    X = simulate(seed=1).X
    assert (fitted.predict(X, size=2) == fitted.predict(X)[:, :2]).all()
    with pytest.raises(InputError, match="up to 3"):
        fitted.predict(X, size=4)


def test_the_shortcut_and_chunks_change_nothing(fitted, simulate, monkeypatch):
    X, allowed = simulate(seed=1).X, np.random.default_rng(0).random((400, 5)) < 0.7
    assert fitted.summary()["positions_following_forecast"] == 3
    quick = fitted.predict(X, allowed)
    monkeypatch.setattr(training, "follows_hints", lambda policy: False)
    slow = clone(fitted).fit(**simulate().shown)
    monkeypatch.setattr(pairs, "CHUNK_CELLS", 150)
    assert (slow.predict(X, allowed) == quick).all()
    assert (
        fitted.predict(X, allowed & (np.arange(5) < 3)) == slow.predict(X, allowed, forbidden=[3, 4])
    ).all()


def test_forbidden_lists_equal_the_mask(fitted, simulate):
    X, allowed = simulate(seed=1).X, np.random.default_rng(0).random((400, 5)) < 0.7
    expected = fitted.predict(X, allowed)
    for forbidden in [np.flatnonzero(~row) for row in allowed], sparse.csr_matrix(~allowed):
        assert (fitted.predict(X, forbidden=forbidden) == expected).all()
    for forbidden in pd.DataFrame([[0, 3], [2, -1]]), pd.Series([{0, 3}, [2.0]]):
        assert (
            fitted.predict(X[:2], forbidden=forbidden) == fitted.predict(X[:2], forbidden=[[0, 3], [2]])
        ).all()
    assert (fitted.predict(X[:2], forbidden=[None, []]) == fitted.predict(X[:2])).all()
    assert (fitted.predict(X, forbidden=[0, 3]) == fitted.predict(X, [False, True, True, False, True])).all()


def test_full_ranking_and_minimax(simulate, fitted):
    selector, X = SetSelect(5).fit(**simulate().full), np.array([[2.0, 1.0]] * 2)
    assert selector.predict(X)[0].tolist() in ([0, 2, 4, 3, 1], [0, 4, 2, 3, 1])
    assert selector.predict_minimax(X, forbidden=[[], [0, 2, 4]]).tolist() == [0, 3]
    with pytest.raises(InputError, match="size=5"):
        fitted.predict_minimax(X)


def test_rare_clicks_and_a_logger_that_favours_a_poor_action_where_clicks_are_common():
    rng = np.random.default_rng(0)
    keen = rng.random(20_000) < 0.3
    chances = np.where(keen[:, None], [0.8, 0.1, 0.1], [0.1, 0.45, 0.45])
    shown = (rng.random((20_000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    clicks = rng.random(20_000) < np.where(keen, 0.11, 0.01) * np.array([0.8, 1.5, 0.7])[shown]
    assert clicks[shown == 0].mean() > clicks[shown == 1].mean()
    X = np.column_stack([keen, rng.normal(size=20_000)])
    picks = SetSelect(1).fit(X, clicks, shown, chances[np.arange(20_000), shown]).predict(X)
    assert (picks == 1).mean() > 0.9


@pytest.mark.parametrize("forecaster", ["auto", None])
def test_dollars_and_cents_give_the_same_sets(simulate, forecaster):
    logged = simulate().shown
    dollars = np.clip(np.exp(3 * logged["rewards"]) - 51, -50, 5000).round()
    fits = [SetSelect(2, forecaster=forecaster).fit(**logged | {"rewards": dollars * k}) for k in (1, 100)]
    assert (fits[0].predict(logged["X"]) == fits[1].predict(logged["X"])).all()


def test_tiny_propensities_do_not_wreck_the_fit(simulate):
    logged, test = simulate().shown, simulate(seed=1)
    logged["propensities"][::40] = 1e-12
    assert test.value(SetSelect(2).fit(**logged).predict(test.X)) > 0.95 * test.best


def test_ragged_lists_equal_padded_arrays(simulate):
    padded = simulate().shown
    padded["shown"][::3, 1] = -1
    filled = padded["shown"] >= 0
    ragged = {
        name: [row[mask].tolist() for row, mask in zip(padded[name], filled, strict=True)]
        for name in ("rewards", "shown", "propensities")
    }
    padded["rewards"][~filled] = np.nan
    X = padded["X"]
    assert (SetSelect(2).fit(X, **ragged).predict(X) == SetSelect(2).fit(**padded).predict(X)).all()


def test_action_features_rank_an_action_that_was_never_shown():
    rng = np.random.default_rng(0)
    quality = np.r_[rng.random(29), 1.5]
    shown, X = rng.integers(29, size=300), rng.normal(size=(300, 1))
    rewards = quality[shown] + 0.1 * rng.normal(size=300)
    features = pd.DataFrame({"quality": quality, "brand": ["a", "b"] * 15})
    selector = SetSelect(3).fit(X, rewards, shown, np.full(300, 1 / 29), action_features=features)
    assert selector.summary()["never_shown"] == [29]
    assert 29 in selector.predict(X[:1])


def test_a_large_log_gives_the_oracles_only_a_budget_of_rows(simulate, monkeypatch):
    class Counting:
        def fit(self, problem):
            self.rows = len(problem.allowed)

        def predict(self, query):
            return oracles.cheapest(query.hints, query.allowed)

    monkeypatch.setattr(training, "DENSE_CELLS", 250)
    monkeypatch.setattr(training, "MAX_DENSE_CELLS", 250)
    data = simulate()
    selector = SetSelect(2, oracle=Counting()).fit(**data.shown)
    assert [policy.rows for policy in selector.policies_] == [50, 50]
    assert data.value(selector.predict(data.X)) > 0.95 * data.best
    with pytest.raises(LimitError, match="without a forecaster"):
        SetSelect(2, forecaster=None).fit(**data.shown)


def test_sparse_context_and_read_only_inputs(simulate):
    data = simulate()
    for array in data.shown.values():
        array.flags.writeable = False
    X = sparse.csr_matrix(data.X)
    assert data.value(SetSelect(2, random_state=0).fit(**data.shown | {"X": X}).predict(X)) > 0.9 * data.best


def test_clone_pickle_and_save_give_the_same_sets(fitted, simulate, tmp_path):
    X = simulate(seed=1).X
    fitted.save(tmp_path / "model.ssp")
    refitted = clone(fitted).fit(**simulate().shown)
    for copy in refitted, pickle.loads(pickle.dumps(fitted)), ssplib.load(tmp_path / "model.ssp"):
        assert (copy.predict(X) == fitted.predict(X)).all()
        assert json.dumps(copy.summary()) == json.dumps(fitted.summary())
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)


def test_pipeline_and_grid_search(simulate):
    data = simulate(200)
    pipeline = make_pipeline(StandardScaler(), SetSelect(1))
    search = GridSearchCV(pipeline, {"setselect__size": [1, 5]}, cv=2, error_score="raise")
    assert search.fit(data.X, data.full["rewards"]).best_params_ == {"setselect__size": 1}
    X, shown, propensities, rewards = data.shown.values()
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, rewards, shown=shown, propensities=propensities)
    assert search.best_score_ == pytest.approx(data.means.max(axis=1).mean(), abs=0.15)
