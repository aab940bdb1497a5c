"""Logs of shown actions."""

import numpy as np
import polars as pl
import pytest

from ssplib import InputError, read_log
from ssplib.errors import Note
from ssplib.files.requests import read_requests

LOG = """\
,Impression,item_id,slot,click,pscore,device,price,forbidden
0,r1,hat,1,1,0.5,phone,9.5,007
1,r2,007,1,0,0.25,desk,3.5,
2,r1,7,2,0,0.75,phone,1.5,007
"""


def shown(log):
    return [log.action_names(row[row >= 0]) for row in log.observed.slots()]


def test_lines_become_slots_and_their_own_columns_describe_the_action(write):
    log = read_log(write(LOG))
    assert log.schema.actions.known == (7, "007", "hat")
    assert (shown(log), log.ids.tolist(), log.positions.tolist()) == (
        [["hat", 7], ["007"]],
        ["r1", "r2"],
        [0, 1, 0],
    )
    assert (log.values.tolist(), log.propensities.tolist()) == ([1, 0, 0], [0.5, 0.75, 0.25])
    assert log.X.to_dict(as_series=False) == {"device": ["phone", "desk"]}
    assert (log.offers.names, log.offers.numbers.ravel().tolist()) == (["price"], [9.5, 1.5, 3.5])
    assert log.candidates is None and log.allowed().tolist() == [[True, False, True], [True] * 3]


@pytest.mark.parametrize("logger", ["uniform", "greedy", "greedy, without propensities"])
def test_a_discounted_price_describes_the_action_and_what_the_logger_used_does_not(logger):
    rng = np.random.default_rng(0)
    age, share = rng.uniform(0, 5, 6000), 1 if logger == "uniform" else 0.1
    action = np.where(rng.random(6000) < share, rng.integers(5, size=6000), age.astype(int))
    columns = {
        "action": action,
        "reward": 0,
        "revenue": 2.0,
        "age": age,
        "band": np.array([*"abcde"])[age.astype(int)],
    }
    columns |= {
        "price": (10 + 10 * action) * rng.choice([1, 0.9, 0.8], 6000),
        "brand": np.array([*"xxyyz"])[action],
    }
    if "without" not in logger:
        columns["propensity"] = share / 5 + (1 - share) * (action == age.astype(int))
    log = read_log(columns)
    assert (log.context.names, log.offers.names) == (["age", "band"], ["price", "brand"])
    assert read_requests({"age": 1, "band": "a"}, log.schema).offers is None


def test_a_slip_in_one_line_does_not_turn_context_into_a_feature():
    lines = np.arange(2000)
    device = np.where(lines == 7, "Web.", np.where(lines // 2 % 2, "web", "ios"))
    log = read_log(
        {"impression": lines // 2, "action": lines % 5, "reward": 0, "device": device, "ad": lines == 7}
    )
    assert (log.context.names, log.offers.names) == (["device"], ["ad"])


def test_an_impression_spelled_two_ways_is_one(write):
    assert shown(read_log(write("impression,action,reward\n1.0,a,1\n 1,b,0\n"))) == [["a", "b"]]


@pytest.mark.parametrize("places", [[1, 0], [2, 1], [20, 10]])
def test_positions_count_from_the_first_slot(places):
    log = read_log({"impression": 1, "action": ["a", "b"], "reward": [0, 1], "rank": places, "user_id": "u"})
    assert (shown(log), log.positions.tolist(), log.values.tolist()) == ([["b", "a"]], [0, 1], [1, 0])
    assert log.users.tolist() == ["u"] and not log.context.names


def test_sets_are_not_taken_for_single_rows():
    frame = pl.DataFrame({"position": [1, 2] * 50, "action": np.arange(100) % 5, "reward": 0, "prob": 0.4})
    with pytest.raises(InputError, match="'position' counts through sets; name it with --impression"):
        read_log(frame)
    assert len(read_log(frame.sample(fraction=1, shuffle=True, seed=0))) == 100
    assert len(read_log(frame, schema=read_log(frame, kinds={"position": "ignored"}).schema)) == 100


def test_candidates_that_were_not_shown(write):
    text = "impression,action,shown,position,propensity,reward,price\n"
    text += "1,a,0,,,,3\n1,'=b,1,1,0.5,1,4\n2,c,1,1,1,0,5\n"
    trained = read_log(write("request_id,sku,click,price\n1,a,1,2\n1,=b,0,3\n", "old.csv"))
    for log in (read_log(write(text)), read_log(write(text), schema=trained.schema)):
        assert (shown(log), log.values.tolist(), log.propensities.tolist()) == (
            [["=b"], ["c"]],
            [1, 0],
            [0.5, 1],
        )
        assert log.action_names(log.candidates.items) == ["a", "=b", "c"]
        assert log.offers.numbers.ravel().tolist() == [3, 4, 5]


def test_logs_join_by_name(write):
    first = write("item,click,prob,Device,forbidden\nhat,1,0.5,ios,\n", "one.csv")
    second = write(
        "impression;action;reward;propensity;device;position\n1;HAT;0;0,25;web;2\n1;cap;1;1;web;1\n"
    )
    for sources in ([first, second], [read_log(first), read_log(second)]):
        log = read_log(sources)
        assert (shown(log), log.positions.tolist()) == ([["hat"], ["cap", "hat"]], [0, 0, 1])
        assert (log.propensities.tolist(), log.X["Device"].to_list()) == ([0.5, 1, 0.25], ["ios", "web"])
    with pytest.raises(InputError, match="only some of the logs have propensities"):
        read_log([first, {"item": ["a"], "click": [1], "device": ["ios"]}])


def test_ids_that_look_like_decimals_stay_apart(write):
    log = read_log(write("action,reward\n1.10,0.5\n1.1,0.5\n3.0,1\n3,1\n"))
    assert log.schema.actions.known == (3, "1.1", "1.10")


@pytest.mark.parametrize("cell", ["a;c", "a|c", "a c", "a, c", "['a', 'c']", '["c","a"]', ["a", "c"]])
def test_lists_of_allowed_actions(cell):
    everything = ["*"] if isinstance(cell, list) else "*"
    log = read_log(pl.DataFrame({"action": ["a", "b"], "reward": [1, 0], "allowed": [cell, everything]}))
    assert log.allowed().tolist() == [[True, False, True], [True] * 3]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("impression,action,total\n1,a,3\n1,b,3\n2,a,5\n2,c,5\n", {}),
        ("impression,action,reward\n1,a,3\n1,b,\n2,a,\n2,c,5\n", {}),
        ("impression,action,reward\n1,a,3\n1,b,3\n2,a,5\n2,c,5\n", {"totals": True}),
    ],
)
def test_totals(write, text, options):
    log = read_log(write(text), **options)
    assert log.totals.tolist() == [3, 5] and np.isnan(log.values).all()
    assert log.X.width == 0


def test_a_reward_repeated_in_every_set_is_a_total():
    frame = pl.DataFrame(
        {"impression": np.arange(60) // 2, "action": np.arange(60) % 5, "reward": np.arange(60) // 2}
    )
    assert read_log(frame).totals.tolist() == list(range(30))
    assert read_log(frame, totals=False).totals is None


def test_slot_probabilities_follow_the_position(write):
    log = read_log(write("impression,action,reward,position,slot_probability\n1,a,0,2,0.5\n1,b,1,1,0.25\n"))
    assert (shown(log), log.slot_probabilities.tolist()) == ([["b", "a"]], [0.25, 0.5])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.25", "0", "line 3, column 'pscore'.*probability"),
        ("0.25", "1.5", "line 3, column 'pscore'"),
        ("r1,7,", "r1,hat,", "line 4, column 'item_id': 'hat' is twice"),
        ("3.5,", "3.5,hat;007", "line 3.*'007' is shown, but is forbidden"),
        ("1.5,007", "1.5,hat", "line 4, column 'forbidden'.*differs"),
        ("forbidden", "allowed", "line 2.*not among the allowed"),
        ("r2,007,1,0", "r2,007,1,", "line 3, column 'click'.*no reward"),
        ("r2,007", "r2,", "line 3, column 'item_id'.*no action"),
        ("r2,", ",", "line 3, column 'Impression'"),
        ("hat,1,", "hat,top,", "line 2, column 'slot': 'top'"),
        ("price", "revenue", "reward could be any of 'click', 'revenue'"),
        ("item_id", "thing", "no action column.*--action.*'thing'"),
    ],
)
def test_faults_name_their_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        read_log(write(LOG.replace(old, new)))


def test_a_whole_set_in_one_cell_is_not_an_action(write):
    with pytest.raises(InputError, match=r"line 2.*is a list"):
        read_log(write("action,reward\na;b,1\nb;c,0\n"))
    assert len(read_log(write("action,reward\nhat;red,1\ncap;red,0\n")).schema.actions) == 2


def test_a_later_log_keeps_the_numbers_and_names_of_training(write):
    trained = read_log(write("shown,gain,x\nb,1,1\nc,0,2\n"), action="shown", reward="gain")
    path = write("X,Gain,Shown\n1,1,C\n2,0,a\n")
    for source in (path, read_log(path, action="shown", reward="gain")):
        later = read_log(source, schema=trained.schema)
        assert (later.items.tolist(), later.new_items.known, later.X.columns) == ([1, 2], ("a",), ["x"])
    assert trained.schema.actions.known == ("b", "c")
    with pytest.warns(Note, match="'new'"):
        assert read_requests(write("x,forbidden\n1,c;new\n"), trained.schema).allowed().tolist() == [
            [True, False]
        ]


def test_action_features_follow_the_actions_and_add_new_ones(write):
    path, features = write("action,reward\nb,1\na,0\n"), "action,size,kind\nc,3,x\nb,2,x\na,,y\n"
    log = read_log(path, action_features=write(features, "items.csv"))
    assert log.catalogue.to_frame().rows() == [(None, "y"), (2, "x"), (3, "x")]
    assert read_requests({"action": ["d"], "kind": ["x"]}, log.schema).offers.names == ["kind"]
    with pytest.raises(InputError, match="no row for 'b'"):
        read_log(path, action_features=write(features.replace("b,", "d,"), "items.csv"))


@pytest.mark.parametrize("actions", [[2, 0, 1], [-5, 10**12, 3]])
@pytest.mark.parametrize("ids", [[9, 10, 9], ["9", "10", " 9.0"]])
def test_ids_and_actions_that_are_numbers(ids, actions):
    log = read_log(pl.DataFrame({"impression": ids, "action": actions, "reward": [1, 2, 3]}))
    assert shown(log) == [[actions[0], actions[2]], [actions[1]]]


def test_records_with_two_lists_are_rows_of_one_table():
    lists = {"impression": 1, "reward": 0, "allowed": ["hat", "cap"], "forbidden": ["tie", "belt"]}
    with pytest.warns(Note, match="does not have"):
        log = read_log([lists | {"action": "hat"}, lists | {"action": "cap"}])
    assert log.observed.sizes.tolist() == [2]


def test_a_few_actions_may_lack_features():
    shown, table = {"action": ["cap", "hat", "tie"], "reward": 0}, {"action": ["hat", "cap"], "price": [3, 2]}
    with pytest.warns(Note, match="no row for 'tie'"):
        np.testing.assert_array_equal(
            read_log(shown, action_features=table).catalogue.numbers[:, 0], [2, 3, np.nan]
        )
    with pytest.raises(InputError, match="no row for"):
        read_log(shown, action_features={"action": range(50), "price": 1})
