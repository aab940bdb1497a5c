import json

import numpy as np
import polars as pl
import pytest

from ssplib import InputError, SetSelect, evaluate_picks, evaluate_sets, make_log, read_log, row_values
from ssplib.data import pairs
from ssplib.sets.propensities import softmax_pairs, softmax_propensities


@pytest.fixture(scope="module")
def fitted(simulate):
    return SetSelect(2).fit(**simulate().shown)


def test_three_rows_worked_out_on_paper():
    log = make_log(
        np.zeros((3, 1)),
        [[1, 0], [0, 1], [1, 1]],
        [[0, 1], [1, 2], [0, 2]],
        [[0.5, 0.8], [0.8, 0.25], [0.5, 0.4]],
    )
    picks, forecast = [[0], [0], [2]], np.array([0.6, 0.1, 0.2])
    expected = [0.6 + (1 - 0.6) / 0.5, 0.6, 0.2 + (1 - 0.2) / 0.4]
    assert row_values(picks, log, forecast).doubly_robust == pytest.approx(expected)
    result = evaluate_picks(picks, log, forecast)
    assert result.value == 1  # the mean, 1.4, is more than one action can earn
    assert evaluate_picks(picks, log, forecast, possible_rewards=(2,)).value == pytest.approx(4.2 / 3)
    assert result.inverse_propensity == pytest.approx((2 + 2.5) / 3)
    assert result.self_normalised == pytest.approx(1)
    assert result.logger_value == pytest.approx((0.5 + 0.5 + 1) / 3)
    assert result.effective_sample_size == pytest.approx(4.5**2 / (2**2 + 2.5**2))


@pytest.mark.parametrize("kind", ["full", "shown", "totals", "pairs", "slots", "one a row", "estimated"])
def test_every_kind_of_log_finds_the_true_value(fitted, simulate, kind):
    data = simulate(2000, seed=1, skew=0 if kind == "totals" else -0.4)
    odds = np.exp(-0.4 * data.means)
    drawn = np.take_along_axis(odds / odds.sum(axis=1, keepdims=True), data.shown["shown"], axis=1)
    slots = drawn / (1 - drawn.cumsum(axis=1) + drawn)
    first = {name: data.shown[name][:, 0] for name in ("rewards", "shown")}
    logged = {
        "pairs": lambda: data.totals | {"pair_propensities": softmax_pairs(odds, 2)},
        "slots": lambda: data.shown | {"propensities": None, "slot_probabilities": slots},
        "one a row": lambda: data.shown | first | {"propensities": drawn[:, 0]},
        "estimated": lambda: data.shown | {"propensities": None},
    }.get(kind, lambda: getattr(data, kind))()
    result, truth = evaluate_sets(fitted, **logged), data.value(fitted.predict(data.X))
    assert result.interval[0] < truth < result.interval[1]
    assert result.value == pytest.approx(truth, abs=0.08)
    assert [result.inverse_propensity, result.self_normalised] == pytest.approx([truth] * 2, abs=0.35)
    assert result.unjudged_share == 0
    assert ("beats" in result.verdict) == (kind != "estimated")
    assert ("everything that the logger knew" in result.verdict) == (kind == "estimated")
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["interval"] == list(result.interval)


def test_chunks_change_nothing(fitted, simulate, monkeypatch):
    logged = simulate(seed=1).totals
    whole = evaluate_sets(fitted, **logged)
    monkeypatch.setattr(pairs, "CHUNK_CELLS", 150)
    assert evaluate_sets(fitted, **logged).interval == pytest.approx(whole.interval)
    assert fitted.score(**logged) == pytest.approx(whole.value)


def test_an_action_that_is_never_shown_cannot_be_judged(simulate):
    train, test = simulate().shown, simulate(seed=1).shown
    selector = SetSelect(2, n_actions=6).fit(**train)
    assert selector.summary()["never_shown"] == [5]
    result = evaluate_sets(SetSelect(6, n_actions=6).fit(**train), **test)
    assert result.unjudged_share == pytest.approx(1 / 6)
    assert result.value is None and "cannot judge 16.7%" in result.verdict
    with pytest.raises(InputError, match="no score"):
        SetSelect(6, n_actions=6).fit(**train).score(**test)


def test_a_log_may_show_actions_that_the_model_never_met(fitted, simulate):
    data = simulate(seed=1)
    data.shown["shown"][0, 0] = 7
    assert evaluate_sets(fitted, **data.shown).value == pytest.approx(data.best, abs=0.1)


def test_a_deterministic_logger_judges_only_the_picks_that_it_shares():
    shown = np.arange(1000) % 4
    log = make_log(shown[:, None], shown == 0, shown, np.ones(1000))
    result = evaluate_picks(np.zeros(1000), log)
    assert result.unjudged_share == pytest.approx(0.75)
    assert result.interval[0] < 0.25 and result.interval[1] == 1


def test_totals_cannot_judge_actions_that_always_come_together():
    shown = np.tile([[0, 1], [2, 3]], (50, 1))
    log = make_log(shown, shown[:, 0], shown)
    assert evaluate_picks([[0, 2]] * 100, log).unjudged_share == 1
    assert evaluate_picks([[2, 3]] * 100, log).value == pytest.approx(2)
    assert evaluate_picks([[2, 3]] * 100, log).unjudged_share == 0


def test_no_clicks_is_not_certainty():
    shown = np.arange(1000) % 10
    log = make_log(shown[:, None], np.zeros(1000), shown, [0.1] * 1000)
    low, high = evaluate_picks(np.zeros(1000), log).interval
    assert low == 0
    assert high == pytest.approx(1 - 0.025 ** (1 / 100), rel=0.05)  # the exact bound for 0 clicks in 100


@pytest.mark.parametrize(
    ("click_rate", "skew", "totals", "widest"),
    [
        (0.005, 0, False, 0.05),
        (0.005, -1, False, 0.5),
        (0.2, 0, False, 0.2),
        (0.2, -1.5, False, 1.2),
        (0.005, 0, True, 0.1),
    ],
)
def test_intervals_cover_the_truth(click_rate, skew, totals, widest):
    rng = np.random.default_rng(0)
    appeal = rng.normal(size=(20, 8))
    means = click_rate * 2 / (1 + np.exp(-appeal))
    policy, chances = np.argsort(-appeal, axis=1)[:, :2], softmax_propensities(np.exp(skew * appeal), 2)
    intervals = []
    for _ in range(200):
        contexts = rng.integers(20, size=(1000, 1))
        shown = np.argsort(-skew * appeal[contexts[:, 0]] - rng.gumbel(size=(1000, 8)), axis=1)[:, :2]
        clicks = rng.random(shown.shape) < means[contexts, shown]
        log = make_log(contexts, clicks.sum(axis=1) if totals else clicks, shown, chances[contexts, shown])
        intervals.append(evaluate_picks(policy[contexts[:, 0]], log, click_rate).interval)
    (low, high), truth = np.transpose(intervals), np.take_along_axis(means, policy, axis=1).sum(axis=1).mean()
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    assert np.median(high - low) < widest


def test_intervals_allow_for_returning_users():
    covered = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        user, level = rng.integers(40, size=2000), rng.uniform(0.1, 0.9, 40)
        clicks = rng.random(2000) < level[user]
        log = read_log(
            {"user_id": user, "action": rng.integers(2, size=2000), "reward": clicks, "propensity": 0.5}
        )
        low, high = evaluate_picks(np.zeros(2000), log, 0.5).interval
        covered.append(low <= 0.5 <= high < low + 0.3)
    assert np.mean(covered) >= 0.92


def test_two_models_that_know_different_actions_are_paired_by_name():
    def log(seed, worth):
        rng = np.random.default_rng(seed)
        actions = rng.choice(list(worth), 3000)
        rewards = rng.normal([worth[action] for action in actions], 0.3)
        return pl.DataFrame({"action": actions, "reward": rewards, "propensity": 1 / len(worth)})

    old, new = (SetSelect(1).fit(log(0, worth)) for worth in ({"cap": 0, "hat": 1}, {"boot": 1.5, "cap": 0}))
    later = log(1, {"boot": 1.5, "cap": 0, "hat": 1})
    result = evaluate_sets(new, later, against=old)
    assert result.difference_interval[0] < 0.5 < result.difference_interval[1] < 0.6
    assert result.difference == pytest.approx(0.5, abs=0.05) and "ahead of the other" in result.verdict
    assert evaluate_sets(old, later, against=old).difference_interval == (0, 0)
