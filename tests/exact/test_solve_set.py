import math
from fractions import Fraction
from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssplib import Context, InputError, Scenario, SetInstance, read_instance, solve_set
from ssplib.sets.set_select import Caps

REWARDS = st.sampled_from([0, 1, -1, -2, 0.1, 0.2, 1e-12, 1e25, 2e25, "1/3", 1 + 1e-15])


@given(st.lists(st.tuples(REWARDS, st.booleans()), min_size=3, max_size=8), st.integers(1, 3))
def test_agrees_with_brute_force(actions, size):
    rewards, allowed = zip(*actions, strict=True)
    solution = solve_set(rewards, size, allowed)
    exact = {action: Fraction(str(reward)) for action, reward in enumerate(rewards) if allowed[action]}
    picked = [exact[action] for action in solution.actions]
    assert solution.exact_reward == sum(picked) == max(map(sum, combinations(exact.values(), len(picked))))
    assert len(set(solution.actions)) == min(size, len(exact))
    assert picked == sorted(picked, reverse=True)
    for action, reward in exact.items():
        margin = reward - solution.certificate.threshold
        assert margin >= 0 if action in solution.actions else margin <= 0


@pytest.mark.parametrize("best", range(3))
def test_differences_too_small_for_floats(best):
    assert solve_set([10**30 + (action == best) for action in range(3)], 1).actions == [best]


def test_rewards_are_the_decimals_that_were_written():
    solution = solve_set([0.1, -5, 0.2, math.nan], 2, allowed=[True, True, True, False])
    assert (solution.actions, solution.reward) == ([2, 0], 0.3)
    assert solution.to_json()["exact_reward"] == "3/10"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, math.nan], 1), r"rewards\[1\]"),
        (([1, 2], 3), "size"),
        (([1, 2], 1.5), "size"),
        (([1, 2, 3], 1, [0, 2]), "allowed"),
        (({"a": 1}, 1), "rewards must be a list"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        solve_set(*arguments)


@given(
    st.lists(st.tuples(REWARDS, st.booleans(), st.sampled_from([None, 0, 1, 2])), min_size=3, max_size=6),
    st.lists(st.integers(0, 3), min_size=1, max_size=3),
    st.lists(st.integers(0, 2), min_size=4, max_size=4),
)
def test_attention_and_nested_caps_agree_with_brute_force(actions, attention, most):
    rewards, allowed, brands = zip(*actions, strict=True)
    attention, departments = (
        sorted(attention, reverse=True),
        ["food" if b in (0, 1) else None for b in brands],
    )
    caps = [Caps(brands, most[:3]), Caps(departments, {"food": most[3]})]
    solution = solve_set(rewards, len(attention), allowed, attention=attention, caps=caps)
    exact = {action: Fraction(str(reward)) for action, reward in enumerate(rewards) if allowed[action]}
    limits = [
        ({a for a, b in enumerate(brands) if b in kind}, n)
        for kind, n in zip([[0], [1], [2], [0, 1]], most, strict=True)
    ]
    fitting = [
        picks
        for size in range(len(attention) + 1)
        for picks in permutations(exact, size)
        if all(len(group & set(picks)) <= n for group, n in limits)
    ]
    totals = {
        p: sum(w * exact[a] for w, a in zip(attention, p, strict=False))
        for p in fitting
        if len(p) == len(fitting[-1])
    }
    assert solution.exact_reward == totals[tuple(solution.actions)] == max(totals.values())

    proof = solution.certificate
    for group in proof.full_groups:
        chosen = [exact[action] for action in solution.actions if action in group.actions]
        assert (set(group.actions), len(chosen)) in limits and group.threshold == min(chosen, default=None)
    for action in exact.keys() - solution.actions:
        bars = [group.threshold for group in proof.full_groups if action in group.actions]
        bars += [proof.threshold] * (len(solution.actions) == len(attention))
        assert any(bar is None or exact[action] <= bar for bar in bars)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attention": [1, 2]}, "rises from 1.0 in slot 1"),
        ({"attention": [1, -1]}, "none negative"),
        ({"attention": [1]}, "must be 2 numbers"),
        ({"caps": {"brand": 1}}, "caps must be a list"),
        ({"caps": Caps([0, 0], 1)}, "each of the 3 actions"),
        ({"caps": Caps(["a", "a", "b"], {"a": 1})}, "for the groups 'b'"),
        ({"caps": Caps([0, 0, 1], 1.5)}, "whole number"),
        ({"caps": [Caps([0, 0, 1], 1), Caps([0, 1, 1], 1)]}, "cross"),
    ],
)
def test_bad_attention_and_caps_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        solve_set([1, 2, 3], 2, **options)


def test_an_instance_keeps_its_attention_and_caps(tmp_path):
    contexts, brands = [Context([0], [Scenario([4, 3, 2, 1])])], Caps(["a", "a", "b", "b"], 1)
    SetInstance(3, 4, contexts, attention=[1, "1/3", 0], caps=brands).save(tmp_path / "shelf.json")
    instance = read_instance(tmp_path / "shelf.json")
    assert instance.solve().policy == [[0, 2]] and instance.regret([[2, 0, -1]]) == Fraction(4, 3)
    assert instance.solve().to_json()["contexts"][0]["certificate"]["full_groups"][1] == {
        "actions": [2, 3],
        "threshold": "2",
    }
    for decision, message in [
        ([0, 1], "action 1 is one more than the cap"),
        ([0], "2 different actions"),
        ([0, -1, 2], "empty slots must come last"),
        ({0, 2}, "slot order"),
    ]:
        with pytest.raises(InputError, match=message):
            instance.value([decision])
