"""Deciding by name: records, candidates, new items, caps and slots."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ssplib
from oracles import Regression
from ssplib import InputError, SetSelect
from ssplib.sets.set_select import Caps

BEST = [["item5", "item4"], ["item0", "item1"]]


def priced_log(seed, n_rows=1500):
    """One of 30 items a row, which earns less the more it costs that day."""
    rng = np.random.default_rng(seed)
    price = rng.uniform(1, 9, n_rows)
    columns = {
        "impression": np.arange(n_rows) // 2,
        "action": rng.random((n_rows // 2, 30)).argsort()[:, :2].ravel(),
    }
    return pl.DataFrame(
        columns | {"price": price, "reward": 10 - price + rng.normal(0, 0.2, n_rows)}
    ).with_columns(propensity=2 / 30)


@pytest.fixture(scope="module")
def priced():
    return SetSelect(2).fit(priced_log(0))


def test_a_log_of_only_the_clicked_rows_is_refused(priced):
    log = priced_log(1).with_columns(position=np.arange(1500) % 2, reward=(pl.col("price") < 4).cast(int))
    clicked = log.filter(pl.col("reward") > 0)
    for use in (SetSelect(2).fit, lambda rows: ssplib.evaluate_sets(priced, rows)):
        with pytest.raises(InputError, match="earned nothing, with a reward of 0"):
            use(clicked)


def test_every_kind_of_request_gives_the_same_answer(shop, tmp_path):
    columns = {"device": ["phone", "desk"]}
    pl.DataFrame(columns).write_csv(path := tmp_path / "now.csv")
    for source in (
        columns,
        pl.DataFrame(columns),
        pd.DataFrame(columns),
        pl.DataFrame(columns).to_dicts(),
        path,
    ):
        decisions = shop.decide(source)
        assert decisions.to_json() == {"sets": BEST}
        assert np.ravel(decisions.scores) == pytest.approx([5, 4, 5, 4], abs=0.2)
    assert shop.decide({"device": "desk"}, forbid=["item0"]).sets == [["item1", "item2"]]
    assert decisions.to_frame().rows() == [(0, *BEST[0]), (1, *BEST[1])]
    assert [[shop.actions_[number] for number in row] for row in shop.predict(pl.DataFrame(columns))] == BEST


def test_only_candidates_are_picked(shop):
    offers = [(7, "item0"), (7, "item3"), (7, "item2"), (9, "item1")]
    records = [{"impression": number, "device": "phone", "action": action} for number, action in offers]
    assert shop.decide(records).to_json() == {"sets": [["item3", "item2"], ["item1"]], "impressions": [7, 9]}


@pytest.mark.parametrize("oracle", [None, Regression()])
def test_a_candidate_is_scored_from_its_own_features_even_if_it_is_new(oracle):
    selector = SetSelect(2, oracle=oracle).fit(priced_log(0))
    request = {"impression": [1] * 4, "action": [3, "new", 4, "dear"], "price": [4.0, 2.0, 7.0, 8.0]}
    decisions = selector.decide(request)
    assert decisions.sets == [["new", 3]]
    assert decisions.scores[0] == pytest.approx([8, 6], abs=0.5)


def test_caps_come_from_the_catalogue(shop):
    phone = {"device": "phone"}
    assert shop.decide(phone, at_most={"Brand": 1}).sets == [["item5", "item3"]]
    assert shop.decide(phone, at_most={"brand": 1, "floor": 1}).sets == [["item5", "item1"]]
    groups = np.array([0, 1, 1, 1, 1, 1])
    assert shop.predict(pl.DataFrame([phone]), at_most={"any": Caps(groups, 1)}).tolist() == [[5, 0]]
    for at_most, cause in [
        ({"brand": 1, "colour": 1}, "cross"),
        ({"maker": 1}, "'maker'"),
        ({"brand": 0}, "from 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            shop.decide(phone, at_most=at_most)


def test_caps_come_from_the_request_even_if_training_had_no_such_column(priced):
    request = {"impression": [1] * 4, "action": [1, 2, 3, 4], "price": [1.0, 3.0, 5.0, 7.0]}
    assert priced.decide(request | {"seller": list("aaab")}, at_most={"seller": 1}).sets == [[1, 4]]
    assert priced.decide(request | {"seller": [None, None, "a", "b"]}, at_most={"seller": 1}).sets == [[1, 2]]


def test_the_log_of_candidates_can_judge_another_policy(priced, tmp_path):
    rng = np.random.default_rng(1)
    requests = {"impression": np.arange(5000) // 5, "action": np.tile([1, 2, 3, 4, "new"], 1000)}
    priced.decide(requests | {"price": rng.uniform(1, 9, 5000)}, explore=0.5, seed=0).save(
        tmp_path / "served.csv"
    )
    log = pl.read_csv(tmp_path / "served.csv", schema_overrides={"action": pl.String})
    assert (len(log), log["shown"].sum()) == (5000, 2000)
    log = log.with_columns(reward=pl.when(pl.col("shown") == 1).then(10 - pl.col("price")))
    truth = 20 - log.group_by("impression").agg(pl.col("price").bottom_k(2).sum())["price"].mean()
    assert ssplib.evaluate_sets(priced, log).value == pytest.approx(truth, abs=0.1)


def test_the_best_action_goes_where_attention_is_greatest():
    rng, attention = np.random.default_rng(0), np.array([0.5, 0.25, 1])
    shown = rng.random((500, 5)).argsort()[:, :3]
    log = np.zeros((500, 1)), (1 + shown) * attention + rng.normal(0, 0.05, shown.shape), shown
    for given in None, 4 * attention:
        selector = SetSelect(3, attention=given).fit(*log, np.full(shown.shape, 0.6), positions=[1, 2, 3])
        assert selector.attention_ == pytest.approx(attention, abs=0.02)
        assert selector.predict([[0]] * 2, forbidden=[[], [0, 1, 2]]).tolist() == [[3, 2, 4], [4, 3, -1]]
        assert selector.predict_scores([[0]])[0] == pytest.approx([4, 3, 5], abs=0.15)
    with pytest.raises(InputError, match="no positions"):
        SetSelect(3, attention=attention).fit(*log)


def test_the_server_example_answers_and_refuses(shop, tmp_path):
    testclient = pytest.importorskip("fastapi.testclient")
    shop.save(tmp_path / "shop.ssp")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "serve_sets.py"))
    client = testclient.TestClient(example["make_app"](tmp_path / "shop.ssp"))
    records = [{"impression": "a", "device": "phone", "action": action} for action in ("item1", "item2")]
    answer = client.post("/sets", json=records).json()
    assert (sorted(answer["sets"][0]), answer["propensities"]) == (["item1", "item2"], [[1, 1]])
    assert client.post("/sets", json=[{"screen": "wide"}]).status_code == 422
