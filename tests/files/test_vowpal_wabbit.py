"""Vowpal Wabbit's text, as Vowpal Wabbit reads it."""

import numpy as np
import pytest

from ssplib import InputError, read_log
from ssplib.errors import Note
from ssplib.files.actions.vowpal_text import read_examples
from ssplib.files.requests import read_requests

CCB = """\
ccb shared |User age:2 city:rome |Scaled:0.5 x:4
ccb action |Item a kind:1
ccb action |Item b kind:2
ccb action |Item c
ccb slot 2:-1:0.2,0:0.4,1:0.4 |Slot top
ccb slot 0:0.5:0.5 |Slot side

ccb shared |User age:3
ccb action |Item c
ccb action |Item a kind:3
ccb slot 0:0:0.5 |Slot top

ccb shared |User age:4
ccb action |Item d kind:5
ccb action |Item c
ccb slot 0 |Slot top
"""
# What stands before a slot's bar: its cost, if it has one, and the actions that it allows.
SLOTS = {
    "1:2:0.5 0,1 ": (2, {0, 1}),
    "0,1 1:2:0.5 ": (2, {0, 1}),
    "1:2:0.5 1": (2, None),
    "1:2:0.5 '1 ": (2, None),
    "1:2:0.5 12:30": (2, None),
    "1:2:0.5": (None, None),
    "1 ": (None, {1}),
}


def test_slots_are_positions_and_action_lines_candidates(write):
    with pytest.warns(Note, match="1 of 3"):
        log = read_log(path := write(CCB, "log.txt"))
    assert (log.observed.slots().tolist(), log.positions.tolist()) == ([[2, 0], [2, -1]], [0, 1, 0])
    assert (log.values.tolist(), log.slot_probabilities.tolist()) == ([1, -0.5, 0], [0.2, 0.5, 0.5])
    assert log.propensities is None and log.place(1) == f"{path}, line 6"
    shared = dict(zip(log.context.names, log.X.toarray()[0], strict=True))
    assert shared == {"Scaled^x": 2, "User^age": 2, "User^city:rome": 1}
    assert (log.offers.names, log.offers.numbers.toarray().ravel().tolist()) == (
        ["Item^kind"],
        [1, 2, 0, 0, 3],
    )
    last = read_requests(path, log.schema)[2:]
    assert log.schema.by_line and last.candidates.items.tolist() == [3, 2]
    assert last.offers.numbers.toarray().tolist() == [[5], [0]] and np.flatnonzero(
        last.allowed()
    ).tolist() == [3]


@pytest.mark.parametrize("first", ["shared |s", "shared 4711|s", "shared 'a |s", "shared a:b|s"])
def test_cb_adf_takes_the_action_from_the_line_of_the_label(write, first):
    log = read_log(write(f"{first} :3 :4\n12:30:45| a\n0:2:0.25 'x | b\n", "log.ldf"))
    assert (log.items.tolist(), log.values.tolist(), log.propensities.tolist()) == ([1], [-2], [0.25])
    assert log.X.toarray().tolist() == [[3, 4]]


@pytest.mark.parametrize("words", SLOTS)
def test_tags_and_labels_in_any_order(write, words):
    [example] = read_examples(write(f"ccb action |a\nccb action |b\nccb slot {words}|s\n"))
    assert (example.picks[0][1] if example.picks else None, example.included[0]) == SLOTS[words]


def test_vowpal_wabbit_agrees():
    workspace = pytest.importorskip("vowpalwabbit").Workspace("--ccb_explore_adf --quiet")
    for words, expected in SLOTS.items():
        label = workspace.parse([f"ccb slot {words}|s"])[0].get_label()
        assert (
            label.outcome and label.outcome.cost,
            set(label.explicit_included_actions) or None,
        ) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0:0.5:0.5", "2:0.5:0.5", "line 6.*picked before"),
        ("0:0.5:0.5", "3:0.5:0.5", "line 6.*not on offer"),
        ("0:0.5:0.5", "0:0.5:0", "line 6.*probability"),
        ("0:0.5:0.5", "0:0.5:0.5 0,1", "line 6.*same actions"),
        ("side\n\n", "side\n", "line 7.*blank line"),
        ("age:3", "age:nan", "line 8.*finite"),
        ("ccb shared |User age:3", "shared|User", "line 8.*is a tag"),
    ],
)
def test_faults_name_their_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        read_log(write(CCB.replace(old, new), "log.txt"))
