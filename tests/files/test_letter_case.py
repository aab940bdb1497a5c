"""A name that one table spells in several letter cases."""

import string

import numpy as np
import polars as pl
import pytest

from ssplib import SetSelect, evaluate_sets, read_log, read_observations
from ssplib.errors import Note

ITEMS = np.array(["hat", "cap", "boots", "shoes"])
SPELLINGS = {
    "a second export in capitals": lambda cells: np.where(
        np.arange(len(cells)) > 700, np.char.upper(cells), cells
    ),
    "typed by hand": lambda cells: np.where(np.arange(len(cells)) % 7 == 0, np.char.title(cells), cells),
}


def shop(spell=np.asarray, seed=0):
    rng = np.random.default_rng(seed)
    shown = rng.random((600, 4)).argsort()[:, :2]
    return pl.DataFrame(
        {
            "impression": np.arange(600).repeat(2),
            "user_id": spell(np.char.add("user", rng.integers(30, size=600).astype(str)).repeat(2)),
            "device": spell(rng.choice(["phone", "desktop"], 600).repeat(2)),
            "age": rng.normal(size=600).repeat(2),
            "action": spell(ITEMS[shown].ravel()),
            "propensity": 0.5,
            "reward": (rng.random(shown.shape) < np.array([0.6, 0.3, 0.1, 0.1])[shown]).ravel(),
        }
    )


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_log_reads_as_the_clean_one(spell, tmp_path):
    shop(spell).write_csv(tmp_path / "log.csv")
    clean = read_log(shop())
    for source in shop(spell), tmp_path / "log.csv":
        with pytest.warns(Note, match="letter case"):
            log = read_log(source)
        assert log.schema.actions == clean.schema.actions and (log.items == clean.items).all()
        assert log.X["device"].to_list() == clean.X["device"].to_list()
        assert len(log.users.names) == 30


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_later_log_is_judged_as_the_clean_one(spell):
    selector = SetSelect(2).fit(shop())
    assert evaluate_sets(selector, shop(spell, 1)).value == evaluate_sets(selector, shop(seed=1)).value


def test_a_trip_log_keeps_its_context():
    weather = ["wet", "Wet", "dry", "dry", "wet", "wet"]
    table = {"time": [1, 1, 2, 2, 3, 3], "tail": "a", "head": ["b", "c"] * 3, "weather": weather}
    with pytest.warns(Note, match="'Wet'"):
        log = read_observations(table | {"cost": [3, 4, 5, 6, 7, 8]})
    assert log.X["weather"].to_list() == ["wet", "dry", "wet"]


def test_twins_that_are_shown_together_or_described_apart_are_two_actions():
    log = {"action": ["a", "A", "b", "a"], "reward": [1, 0, 0, 1]}
    assert len(read_log(log | {"impression": [1, 1, 2, 2]}).schema.actions) == 3
    features = {"action": ["a", "A", "b"], "price": [1.5, 2.5, 3.5]}
    assert len(read_log(log, action_features=features).schema.actions) == 3


def test_case_tells_codes_apart():
    codes = [first + second for first in "abAB" for second in string.ascii_letters]
    log = read_log({"action": codes, "user_id": codes, "reward": np.arange(len(codes)) % 2})
    assert len(log.schema.actions) == len(log.users.names) == len(codes)


def test_a_cap_counts_a_brand_however_it_is_spelled():
    request = {"device": "phone", "age": 0, "user_id": "user1", "action": ["hat", "cap", "boots"]}
    decisions = (
        SetSelect(2).fit(shop()).decide(request | {"brand": ["Ada", "ADA", "Bo"]}, at_most={"brand": 1})
    )
    assert decisions.sets == [["hat", "boots"]]
