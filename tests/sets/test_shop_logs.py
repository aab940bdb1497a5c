"""Click logs as shops keep them. The best two earn 0.7 in slots of attention 1 and 0.5, and three 0.79."""

import numpy as np
import pandas as pd
import pytest

from ssplib import InputError, Note, SetSelect, evaluate_sets, read_log

ITEMS = np.array(["cap", "hat", "shoes", "boots", "scarf", "belt"])
RATES = np.array([[0.5, 0.4, 0.3, 0.2, 0.1, 0.05], [0.05, 0.1, 0.2, 0.3, 0.4, 0.5]])
ATTENTION = np.array([1, 0.5, 0.3])


def visits(seed, n_rows=6000, size=2):
    rng = np.random.default_rng(seed)
    shown, device = rng.random((n_rows, 6)).argsort()[:, :size], rng.integers(2, size=(n_rows, 1))
    return pd.DataFrame(
        {
            "impression": np.arange(n_rows).repeat(size),
            "device": np.array(["phone", "desktop"])[device].repeat(size),
            "action": ITEMS[shown.ravel()],
            "position": np.tile(np.arange(size), n_rows),
            "propensity": size / 6,
            "reward": 1 * (rng.random(shown.shape) < RATES[device, shown] * ATTENTION[:size]).ravel(),
        }
    )


def thinned(log):
    """A fifth of the impressions without a click, at five times the weight."""
    clicked = log.groupby("impression").reward.transform("max") > 0
    return log.assign(w=np.where(clicked, 1, 5))[clicked | (log.impression % 5 == 0)]


@pytest.fixture(scope="module")
def selector():
    return SetSelect(3).fit(visits(0, size=3))


def test_a_thinned_log_is_fitted_and_judged_by_its_weights():
    selector = SetSelect(2).fit(read_log(thinned(visits(0, 20_000)), weight="w"))
    assert selector.attention_ == pytest.approx([1, 0.5], abs=0.04)
    results = [evaluate_sets(selector, thinned(visits(seed))) for seed in range(1, 21)]
    assert np.mean([each.value for each in results]) == pytest.approx(0.7, abs=0.015)
    assert np.mean([each.logger_value for each in results]) == pytest.approx(0.3875, abs=0.005)
    assert sum(each.interval[0] < 0.7 < each.interval[1] for each in results) >= 18


def test_weights_that_differ_within_an_impression_are_refused():
    log = visits(0, 50)
    with pytest.raises(InputError, match=r"column 'w'.*whole impressions"):
        read_log(log.assign(w=10 - 9 * log.reward), weight="w")


@pytest.mark.parametrize("size", [1, 2])
def test_a_slot_that_the_log_lacks_is_judged_only_by_a_known_curve(selector, size):
    later = visits(1, size=size)
    assert evaluate_sets(SetSelect(3).fit(visits(2, size=size)), later).value is None
    low, high = evaluate_sets(selector, later).interval
    assert 0.7 < low < 0.79 < high < 0.88


def test_a_price_that_only_shown_items_have_does_not_lead_the_policy_to_them():
    def log(seed):
        rng = np.random.default_rng(seed)
        shown, price = rng.random((3000, 10)).argsort()[:, :2].ravel(), rng.choice([5, 10], 6000)
        clicks = rng.random(6000) < np.where(price == 5, 0.6, 0.1) + 0.01 * shown
        return {"impression": np.arange(6000) // 2, "action": shown, "price": price, "click": clicks}

    selector = SetSelect(1).fit(log(0) | {"propensity": 0.2})
    with pytest.warns(Note, match="'price' only for the shown"):
        assert evaluate_sets(selector, log(1) | {"propensity": 0.2}).interval[1] < 0.55


def test_nor_does_a_badge():
    def log(seed):
        table = visits(seed).drop(columns="position")
        on_sale = np.random.default_rng(seed).random(len(table)) < 0.3
        return table.assign(
            badge=np.where(on_sale, "sale", "plain"), reward=np.maximum(table.reward, on_sale)
        )

    with pytest.warns(Note, match="'badge' only for the shown"):
        assert evaluate_sets(SetSelect(1).fit(log(0)), log(1)).interval[1] < 0.65


def dated(shown, rates, propensities, rng):
    days = np.datetime64("2024-01-01") + np.arange(len(shown)) * 60 // len(shown)
    clicks = rng.random(len(shown)) < rates
    return {"date": days, "action": shown, "propensity": propensities, "click": clicks}


def test_a_ranking_that_reverses_is_followed_at_low_click_rates():
    rng, rates = np.random.default_rng(0), np.linspace(0.1, 0.02, 10)
    shown = rng.integers(10, size=40_000)
    log = dated(shown, np.where(np.arange(40_000) < 30_000, rates[shown], rates[::-1][shown]), 0.1, rng)
    assert SetSelect(1).fit(log).decide({"date": "2024-03-01"}).sets[0][0] >= 5


def test_an_item_gets_no_credit_for_the_sale_that_it_was_launched_in():
    rng, rates = np.random.default_rng(0), np.r_[np.linspace(0.06, 0.04, 10), np.full(5, 0.03)]
    n_items = np.where(in_sale := np.arange(40_000) > 34_000, 15, 10)
    log = dated(shown := rng.integers(n_items), rates[shown] * (1 + 5 * in_sale), 1 / n_items, rng)
    assert max(SetSelect(2).fit(log).decide({"date": "2024-03-01"}).sets[0]) < 10


def test_a_ranker_that_never_explores_is_recognised_in_a_large_catalogue():
    rng = np.random.default_rng(0)
    sets, pages = rng.permutation(1800).reshape(600, 3), rng.integers(600, size=5000)
    X, clicks = pd.DataFrame({"page": [f"p{page}" for page in pages]}), rng.random((5000, 3)) < 0.2
    selector = SetSelect(3).fit(X, clicks, sets[pages], np.ones((5000, 3)))
    assert (np.sort(selector.predict(X)) == np.sort(sets[pages])).mean() > 0.8


@pytest.mark.parametrize("stock", [True, np.arange(600) % 7 + 1])
def test_stock_rules_candidates_out_even_if_training_had_it(stock):
    selector = SetSelect(2).fit(visits(0, 300).assign(in_stock=stock))
    request = {"device": "phone", "action": ITEMS[:3], "in_stock": [0, 1, 1]}
    assert sorted(selector.decide(request).sets[0]) == ["hat", "shoes"]


def test_two_models_are_compared_on_the_same_rows_whatever_their_weights(selector):
    log, later = (visits(seed, size=3).assign(w=lambda log: log.impression % 5 > 0) for seed in (2, 3))
    weighted = SetSelect(3).fit(read_log(log, weight="w"))
    with pytest.warns(Note, match="'w'"):
        assert evaluate_sets(weighted, later, against=selector).difference == pytest.approx(0, abs=0.02)


def test_an_id_that_came_with_the_orders_is_an_outcome():
    log = visits(0)
    bought = log.groupby("impression").reward.transform("max") > 0
    with pytest.warns(Note, match="Left out the user ids"):
        assert read_log(log.assign(customer_id=(log.impression % 500).where(bought))).users is None


def test_features_are_not_matched_to_named_actions_by_their_order():
    with pytest.raises(InputError, match="no column of actions"):
        read_log(visits(0, 50), action_features=pd.DataFrame({"name": ITEMS, "brand": list("aabbcc")}))


def test_clicks_and_revenue_are_not_one_reward():
    clicks, revenue, more = (
        visits(0, 50).rename(columns={"reward": n}) for n in ("click", "revenue", "clicked")
    )
    assert len(read_log([clicks, more])) == len(read_log([revenue, visits(1, 50)])) == 100
    with pytest.raises(InputError, match="'revenue' where 'click' was the reward"):
        read_log([clicks, revenue])


@pytest.mark.parametrize("stock", [list("fftttt"), list("NNYYYY"), [0, 0, 3, 1, 9, 12]])
def test_stock_in_any_spelling_rules_candidates_out(selector, stock):
    assert selector.decide({"device": "phone", "action": ITEMS, "in_stock": stock}, 1).sets == [["shoes"]]


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ({"action": ITEMS[:2], "in_stock": ["soon", "plenty"]}, "'soon' is neither true nor false"),
        ({"action": ITEMS[:2], "user_id": [1, 2]}, "give each request its own `impression`"),
        ([{"action": ["cap", "hat"]}], "give each candidate a row"),
    ],
)
def test_unclear_requests_are_refused(selector, requests, message):
    phone = {"device": "phone"}
    with pytest.raises(InputError, match=message):
        selector.decide([phone | requests[0]] if isinstance(requests, list) else phone | requests)


def test_another_requests_list_does_not_empty_a_set(selector):
    requests = [
        {"device": "phone"},
        {"device": "phone", "allowed": ["hat"]},
        {"device": "phone", "allowed": []},
    ]
    assert selector.decide(requests, 1).sets == [["cap"], ["hat"], []]


def test_a_missing_user_column_is_named():
    log = visits(0).assign(user_id=lambda log: log.impression % 100 * 2 + (log.pop("device") == "phone"))
    with pytest.warns(Note, match="no user id"):
        SetSelect(2).fit(log).decide({"impression": 1})


def test_new_sessions_are_not_training_rows():
    first, later = (
        visits(seed, 9000, 1).assign(session=lambda log, s=seed: f"{s}-" + (log.impression // 3).astype(str))
        for seed in (0, 1)
    )
    assert evaluate_sets(SetSelect(1, forecaster=None).fit(first), later).rows == 9000


def test_a_served_log_keeps_its_clocks():
    log = visits(0, 300)
    stamps = pd.Timestamp("2024-03-20", tz="Europe/Paris") + pd.to_timedelta(log.impression, "h")
    log = log.assign(ts=stamps, opens=[f"{row % 24:02}:30" for row in log.impression])
    requests = log[["device", "ts", "opens"]][::2]
    served = SetSelect(2).fit(log).decide(requests, explore=0.5).to_frame().with_columns(reward=1)
    again, first = read_log(served), read_log(log)
    assert again.schema.context == first.schema.context
    assert again.times.tolist() == first.times.tolist()
    assert again.context.numbers.tolist() == first.context.numbers.tolist()
