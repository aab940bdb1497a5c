import numpy as np
import pytest

from ssplib import InputError, SetSelect
from ssplib.evaluation.feedback import Feedback
from ssplib.sets.inputs import make_log
from ssplib.sets.propensities import uniform_pairs

GOOD = {
    "X": np.zeros((3, 1)),
    "rewards": [[1, 0], [0, 0], [0, 1]],
    "shown": [[0, 1], [1, 2], [2, 3]],
    "propensities": np.full((3, 2), 0.5),
}
FULL = {"shown": None, "propensities": None}
PAIRS = uniform_pairs([True] * 4, 2)[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *[
            ({"propensities": [[0.5, 0.5], [0.5, 0.5], [0.5, bad]]}, f"propensities has {bad} in row 2")
            for bad in (0, 1.5, -0.2, np.nan)
        ],
        ({"shown": [[0, 1], [2, 2], [2, 3]]}, "action 2 in row 1, more than once"),
        ({"forbidden": [[], [], [3]]}, "action 3 in row 2, where it is not allowed"),
        ({"allowed": [True, True, False, True]}, "action 2 in row 1, where it is not allowed"),
        ({"allowed": np.ones((3, 3), bool)}, "action 3 in row 2, but the actions are 0 to 2"),
        ({"allowed": np.ones((2, 4), bool)}, "allowed must be rows x actions"),
        ({"allowed": [[0, 1], [1, 2], [2, 3]]}, "allowed has 2 in row 1"),
        ({"forbidden": [[], ["a"], []]}, "forbidden has 'a' in row 1"),
        ({"forbidden": [[], [9], []], "allowed": [True] * 4}, "forbidden has action 9 in row 1"),
        ({"forbidden": {0: [3]}}, "forbidden must be a list"),
        ({"forbidden": np.zeros((3, 4), bool)}, "expected an action's number"),
        ({"action_features": np.zeros(4)}, "action_features must be actions x features"),
        ({"forbidden": [[], []]}, "forbidden must have a row for each of the 3"),
        ({"shown": [[0, 1], [1, 2.5], [2, 3]]}, "shown has 2.5 in row 1"),
        ({"shown": [[0, 1], [1, 10**12], [2, 3]]}, "shown has 1e.12 in row 1"),
        ({"shown": [[0, 1], ["a", "b"], [2, 3]]}, "shown has 'a' in row 1"),
        ({"shown": np.ones((3, 2), bool)}, "not a boolean mask"),
        ({"shown": np.full((3, 2), -1)}, "holds no action"),
        ({"rewards": [[1, 0], [0, np.nan], [0, 1]]}, "rewards has nan in row 1, column 1"),
        ({"rewards": [1, np.inf, 0]}, "rewards has inf in row 1"),
        ({"rewards": np.zeros((3, 4))}, "rewards must match shown"),
        ({"rewards": np.zeros((2, 2))}, "rewards must have a row for each of the 3"),
        ({"shown": None}, "pass shown too"),
        (FULL | {"rewards": [1, 2, 3]}, "rewards must be rows x actions"),
        (FULL | {"rewards": [[1, 2], [np.nan, 0], [0, 0]]}, "rewards has nan in row 1, column 0"),
        ({"slot_probabilities": np.full((3, 2), 0.5)}, "not both"),
        ({"pair_propensities": PAIRS / 2}, "diagonal of pair_propensities disagrees"),
        ({"pair_propensities": np.triu(PAIRS)}, "must equal that of b and a"),
        ({"positions": [0.5, 1]}, "positions has 0.5 in row 0"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight has -1 in row 1"),
        ({"rewards": None}, "pass rewards beside 'shown'"),
        ({"action_features": np.zeros((3, 2))}, "the actions are 0 to 2"),
    ],
)
def test_bad_logs_are_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        SetSelect(2).fit(**GOOD | change)


@pytest.mark.parametrize("size", [0, -1, 1.5, "2", True, 5])
def test_bad_sizes_are_refused(size):
    with pytest.raises(InputError, match="size"):
        SetSelect(size).fit(**GOOD)


def feedback(*arguments, **named):
    return Feedback.of(make_log(*arguments, **named).prepared())


def test_a_forbidden_action_needs_no_reward():
    assert feedback(np.zeros((2, 1)), [[1, np.nan], [-np.inf, 3]], allowed=np.eye(2)).reward_range == (1, 3)


def test_the_classical_offset_is_the_middle_of_the_range():
    assert feedback(**GOOD | {"rewards": [[-50, 0], [0, 0], [0, 5000]]}).seen(slice(None)).offset == -2475


def test_missing_propensities_are_estimated_from_context(simulate):
    logged = simulate(3000, skew=0.7).shown
    estimated = feedback(**logged | {"propensities": None})
    assert estimated.source == "estimated"
    assert np.abs(1 / estimated.weights - logged["propensities"].ravel()).mean() < 0.05


def test_totals_take_the_closed_form_only_for_uniform_sets(simulate):
    assert feedback(**simulate().totals).source == "uniform"
    assert feedback(**simulate(skew=1).totals).source == "estimated"
    rotation = np.tile([[0, 1], [2, 3]], (50, 1))
    assert feedback(rotation, np.ones(100), rotation, np.full((100, 2), 0.5)).source == "estimated"
