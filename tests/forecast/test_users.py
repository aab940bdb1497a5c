"""The members that learn from who a row is for."""

from dataclasses import replace

import numpy as np
import pytest

from ssplib import SetSelect, load
from ssplib.data import Columns, Labels, Log, Pairs, Requests, Schema
from ssplib.forecast.members.factors import Factors
from ssplib.forecast.members.history import History
from ssplib.forecast.members.pooled_linear import PooledLinear
from ssplib.forecast.members.self_selection import SelfSelection
from ssplib.forecast.protocol import forecast_pairs, forecast_rows
from ssplib.names import Names


def ratings(table, seen, column=None):
    users, items = np.nonzero(seen)
    labels, context = Labels(users, Names(range(len(table)))), Columns.empty(len(users))
    return Log(
        schema=Schema(actions=Names(range(table.shape[1]))),
        context=replace(context, labels={column: labels}) if column else context,
        users=None if column else labels,
        observed=Pairs.of_slots(items[:, None]),
        values=table[seen] * 1.0,
    ).prepared()


def requests_of(log, users, column=None, **parts):
    labels, context = Labels.of(list(users)), Columns.empty(len(users))
    context = replace(context, labels={column: labels}) if column else context
    requests = Requests(schema=log.schema, context=context, users=None if column else labels, **parts)
    return requests.encoded(log.encoding)


def refined(member, log, users):
    """Users x items: what a refiner adds to the mean."""
    mean = np.full(len(log), log.values.mean())
    refinement = member.correct(log) if hasattr(member, "correct") else member.refine(log, mean)
    rows, items = np.indices((len(users), log.n_items)).reshape(2, -1)
    return refinement.forecast(requests_of(log, users), rows, items, 0 * rows).reshape(len(users), -1)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize("column", [None, "customer"])
def test_factors_find_tastes_and_pool_strangers(column):
    rng = np.random.default_rng(0)
    quality = rng.normal(size=60)
    truth = 50 + quality + rng.normal(size=(400, 2)) @ rng.normal(size=(2, 60))
    seen = rng.random(truth.shape) < 0.3
    log = ratings(truth + rng.normal(size=truth.shape), seen, column)
    assert Factors().suits(log)
    forecast = Factors().fit(log)
    requests = requests_of(log, [*range(400), "stranger", None], column, new_items=Names(["new"]))
    table = forecast_rows(forecast, requests)
    assert np.sqrt(np.mean((table[:400, :60] - truth)[~seen] ** 2)) < 0.5
    assert table[400:] == pytest.approx(forecast_rows(PooledLinear().fit(log), requests)[400:])
    assert table[:400, 60] == pytest.approx(truth.mean(axis=1), abs=0.6)
    rows, items = np.array([3, 400, 7]), np.array([5, 2, 60])
    assert forecast_pairs(forecast, requests, rows, items) == pytest.approx(table[rows, items], abs=1e-4)


def test_the_default_picks_each_users_favourite_from_ratings_given_at_random():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 2)) @ rng.normal(size=(2, 60))
    users, items = np.nonzero(rng.random(truth.shape) < 0.3)
    log = {"user_id": users, "action": items, "reward": rng.normal(truth[users, items])}
    picks = SetSelect(1).fit(log).decide({"user_id": np.arange(400)}).sets
    assert np.mean(truth.max(axis=1) - truth[np.arange(400), np.ravel(picks)]) < 0.3


def test_factors_make_no_tastes_out_of_noise():
    rng = np.random.default_rng(0)
    log = ratings(rng.normal(size=(400, 60)), rng.random((400, 60)) < 0.3)
    assert forecast_rows(Factors().fit(log), requests_of(log, range(400))).std() < 0.15


def test_factors_of_clicks_are_chances_in_the_best_slot():
    rng = np.random.default_rng(0)
    truth = 1 / (1 + np.exp(1.5 - 1.5 * rng.normal(size=(500, 1)) * rng.choice([-1, 1], 100)))
    exposures, seen = rng.choice([1, 0.5], truth.shape), rng.random(truth.shape) < 0.6
    log = replace(ratings(rng.random(truth.shape) < truth * exposures, seen), exposures=exposures[seen])
    table = forecast_rows(Factors().fit(log), requests_of(log, range(500)))
    assert correlation(table, truth) > 0.9 and table.min() > 0 and table.max() < 1
    assert table.mean() == pytest.approx(truth.mean(), abs=0.02)


def fans(rng, n_users=1500):
    """Each user mostly rates the items of one genre."""
    is_fan = rng.integers(8, size=(n_users, 1)) == np.arange(160) % 8
    return is_fan, rng.random(is_fan.shape) < np.where(is_fan, 0.3, 0.02)


def test_history_reads_taste_from_what_was_rated():
    rng = np.random.default_rng(0)
    is_fan, seen = fans(rng)
    added = refined(
        History(), ratings(is_fan + rng.normal(size=seen.shape), seen), [*range(1500), "stranger"]
    )
    assert correlation(added[:-1][~seen], is_fan[~seen]) > 0.8
    assert added[:-1][is_fan & ~seen].mean() - added[:-1][~is_fan & ~seen].mean() == pytest.approx(
        1, abs=0.35
    )
    assert not added[-1].any()


def test_history_does_not_read_a_rating_from_itself():
    rng = np.random.default_rng(0)
    seen = rng.random((1500, 60)) < 0.2
    assert refined(History(), ratings(rng.normal(size=seen.shape), seen), range(1500))[~seen].std() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (1, 3), (12, 2), (30, 30)])
@pytest.mark.parametrize("value", [0, 1, 4.5])
def test_tiny_and_constant_logs(shape, value):
    log = ratings(np.full(shape, value), np.ones(shape, bool))
    for part in (log, replace(log, users=Labels(np.full(len(log), -1), log.users.names))):
        assert forecast_rows(Factors().fit(part), requests_of(log, [0])) == pytest.approx(value, abs=0.35)
        assert refined(History(), part, [0]) == pytest.approx(0)
    assert refined(SelfSelection(), log, [0]) == pytest.approx(0)


def test_a_log_of_likes_alone_is_ranked_by_the_choices():
    is_fan, seen = fans(np.random.default_rng(0))
    assert not SelfSelection().suits(ratings(np.random.default_rng(1).normal(size=seen.shape), seen))
    users, items = np.nonzero(seen)
    model = SetSelect(1).fit({"user_id": users, "action": items, "reward": 1})
    forbidden = [";".join(map(str, np.flatnonzero(row))) for row in seen]
    best = np.ravel(model.decide({"user_id": np.arange(1500), "forbidden": forbidden}).sets)
    assert is_fan[np.arange(1500), best].mean() > 0.9


def test_a_saved_default_model_serves_each_user_from_a_file_sorted_by_user(tmp_path):
    rng = np.random.default_rng(0)
    is_fan, seen = fans(rng, 600)
    users, items = np.nonzero(seen)
    rewards = is_fan[seen] + rng.normal(size=len(users))
    model = SetSelect(2).fit({"user_id": users, "action": items, "reward": rewards})
    assert "History" in model.forecast_.names
    model.save(tmp_path / "model.ssp")
    sets = load(tmp_path / "model.ssp").decide({"user_id": np.arange(600)}).sets
    assert np.take_along_axis(is_fan, np.array(sets), axis=1).mean() > 0.9
