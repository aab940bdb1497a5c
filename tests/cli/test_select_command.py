"""`ssplib select`, from files to results."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

FIT = "select fit train.csv --size 2 -o model.ssp"
ITEMS = np.array(["007", "7", "=hat", "cap"])


def make_log(seed, n_rows=400):
    """Two of four items at random. Phones earn 3, 2, 1, 0 on them, and desks the reverse."""
    random = np.random.default_rng(seed)
    shown = random.random((n_rows, 4)).argsort()[:, :2].ravel()
    phone = (random.random(n_rows) < 0.5).repeat(2)
    columns = {"impression": np.arange(2 * n_rows) // 2, "thing": ITEMS[shown], "propensity": 0.5}
    reward = np.where(phone, 3 - shown, shown) + random.normal(0, 0.1, 2 * n_rows)
    return pl.DataFrame(columns | {"reward": reward, "device": np.where(phone, "phone", "desk")})


@pytest.fixture(autouse=True)
def logs(ssplib):
    make_log(0).write_csv("train.csv")
    make_log(1).write_csv("test.csv")
    Path("users.csv").write_text("DEVICE,forbidden\nphone,\ndesk,\nphone,007;7;cap\n")


def test_fit_predict_evaluate(ssplib):
    assert "action      'thing'" in ssplib(FIT, "--action", "thing").out
    assert ssplib("select predict model.ssp users.csv --json").json == {
        "sets": [["007", 7], ["cap", "=hat"], ["=hat"]]
    }
    picks = ssplib("select predict model.ssp users.csv --json --size 1 --forbid 007 --scores").json
    assert picks["sets"] == [[7], ["cap"], ["=hat"]]
    assert np.ravel(picks["scores"]) == pytest.approx([2, 3, 1], abs=0.2)
    ssplib("select predict model.ssp users.csv -o sets.csv")
    assert Path("sets.csv").read_text() == "row,action_1,action_2\n0,007,7\n1,cap,'=hat\n2,'=hat,\n"
    assert ssplib("select predict model.ssp test.csv --json").json["impressions"] == list(range(400))
    result = ssplib("select evaluate model.ssp test.csv --json").json
    assert result["interval"][0] < result["value"] == pytest.approx(5, abs=0.1)
    assert "beats the logging policy" in ssplib("select evaluate model.ssp test.csv").out
    assert "trained on" in ssplib("select evaluate model.ssp train.csv", status=2).err
    assert "no action 'cup'" in ssplib("select predict model.ssp users.csv --forbid cup", status=2).err
    assert "use `ssplib select`" in ssplib("route predict model.ssp users.csv", status=2).err


def test_totals_without_propensities_and_with_action_features(ssplib):
    totals = pl.col("reward").sum().over("impression")
    make_log(0).with_columns(totals).drop("propensity").write_csv("train.csv")
    pl.DataFrame({"thing": ITEMS, "price": [1, 2, 3, 4]}).write_csv("items.csv")
    summary = ssplib(FIT, "--action", "thing", "--action-features", "items.csv", "--json").json
    assert (summary["feedback"], summary["propensities"]) == ("totals", "estimated")
    assert ssplib("select predict model.ssp users.csv --json").json["sets"][1] == ["cap", "=hat"]


def test_an_action_that_is_new_in_the_later_log(ssplib):
    ssplib(FIT, "--action", "thing")
    make_log(1).with_columns(pl.col("thing").replace("cap", "beret")).write_csv("test.csv")
    assert ssplib("select evaluate model.ssp test.csv --json").json["unjudged_share"] > 0.2


def test_vowpal_wabbit_picks_are_action_lines(ssplib):
    examples = []
    for thing, reward, device in make_log(0).select("thing", "reward", "device").rows()[::2]:
        lines = [f"{f'0:{-reward}:0.25' if item == thing else ''} | id{item}" for item in ITEMS]
        examples.append("\n".join([f"shared | {device}", *lines]))
    Path("log.vw").write_text("\n\n".join(examples))
    Path("asked.vw").write_text("shared | desk\n| id7\n| new\n| idcap\n")
    ssplib("select fit log.vw --size 2 -o model.ssp")
    assert ssplib("select predict model.ssp asked.vw --json").json["sets"] == [[2, 0]]


def test_public_logs(ssplib, public_data):
    folder = public_data / "sets" / "obd"
    fit = "select fit --size 3 -o model.ssp --json"
    columns = ssplib(fit, folder / "bts_men.csv.gz", "--action-features", folder / "item_context.csv").json[
        "columns"
    ]
    assert [*columns.values()][:6] == ["ignored", "date", "action", "position", "reward", "propensity"]
    result = ssplib("select evaluate --json model.ssp", folder / "random_men.csv.gz").json
    assert 0 <= result["interval"][0] <= result["value"] <= result["interval"][1] < 0.1
    for log in (public_data / "sets" / "vw").glob("c*"):
        ssplib("select fit --size 1 -o model.ssp", log)
        assert all(len(picks) <= 1 for picks in ssplib("select predict --json model.ssp", log).json["sets"])


def test_a_week_of_exploring_is_fitted_and_compared(ssplib):
    pl.DataFrame({"thing": ITEMS, "brand": list("xxyy")}).write_csv("items.csv")
    ssplib(FIT, "--action", "thing", "--action-features", "items.csv")
    now = {"device": ["phone", "desk"] * 300, "forbidden": ["", "", "7"] * 200}
    pl.DataFrame(now).write_csv("now.csv")
    assert ssplib("select predict model.ssp now.csv --at-most brand=1 --json").json["sets"][0] == [
        "007",
        "=hat",
    ]
    ssplib("select predict model.ssp now.csv --explore 0.5 --seed 1 -o served.csv")
    served = pl.read_csv("served.csv", schema_overrides={"action": pl.String})
    assert served.columns == ["impression", "action", "position", "propensity", "forbidden", "device"]
    worth = pl.col("action").replace_strict({"007": 0, "7": 1, "'=hat": 2, "cap": 3})
    reward = pl.when(pl.col("device") == "phone").then(3 - worth).otherwise(worth)
    served.with_columns(reward=reward).write_csv("week.csv")
    assert ssplib("select evaluate model.ssp week.csv --json").json["value"] == pytest.approx(
        5 - 1 / 6, abs=0.1
    )

    fitted = ssplib("select fit week.csv --size 2 --attention 1,1 -o next.ssp").out
    assert "Attention by slot: 1.00, 1.00." in fitted
    result = ssplib("select evaluate model.ssp test.csv --against next.ssp --action thing --json").json
    assert result["difference"] == pytest.approx(0, abs=0.05)
    capped = ssplib("select evaluate model.ssp test.csv --at-most brand=1 --json").json
    assert capped["value"] == pytest.approx(4, abs=0.1)
    assert "FEATURE=N" in ssplib("select predict model.ssp now.csv --at-most brand", status=2).err


def test_several_logs_and_slots_that_never_change(ssplib):
    both = ssplib("select fit train.csv test.csv --size 2 --action thing -o model.ssp --json").json
    assert both["rows"] == 800
    log = {"impression": np.arange(200) // 2, "action": ["a", "b", "c", "d"] * 50, "position": [1, 2] * 100}
    pl.DataFrame(log | {"reward": [1, 0] * 100}).write_csv("train.csv")
    assert "cannot tell appeal from position" in ssplib(FIT).out
