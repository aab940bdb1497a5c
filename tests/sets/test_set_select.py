from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from oracles import ExactLP, Query, cheapest
from oracles.feedback import ShownCosts
from ssplib import SetSelect
from ssplib.errors import InputError
from ssplib.sets.set_select import (
    Caps,
    check_nested,
    decode,
    first_allowed,
    forbid,
    induced_problem,
    top_actions,
)


class HintFollower:
    def predict(self, query):
        return cheapest(query.hints, query.allowed)


@st.composite
def instances(draw):
    shape = draw(st.integers(1, 6)), draw(st.integers(1, 5))
    rewards = draw(arrays(int, shape, elements=st.integers(-3, 3), fill=st.nothing()))
    return rewards, draw(arrays(bool, shape, fill=st.nothing())), draw(st.integers(1, shape[1]))


@given(instances())
def test_the_shortcut_agrees_with_decoding_on_ties(instance):
    rewards, allowed, size = instance
    query = Query(context=rewards, allowed=allowed, hints=-rewards)
    assert (top_actions(rewards, allowed, size) == decode([HintFollower()] * size, query)).all()


@given(instances(), st.data())
def test_the_exact_oracle_has_no_regret_at_any_size(instance, data):
    rewards, allowed, size = instance
    allowed[0, 0] = True
    contexts = np.arange(len(rewards))[:, None]
    # Each context comes twice with opposite noise, so that the best set of a row is not the best on average.
    noise = data.draw(arrays(int, rewards.shape, elements=st.integers(-5, 5)))
    selector = SetSelect(size, oracle=ExactLP(), forecaster=None).fit(
        np.vstack([contexts] * 2),
        np.vstack([rewards + noise, rewards - noise]),
        allowed=np.vstack([allowed] * 2),
    )
    for length in range(1, size + 1):
        for means, mask, picks in zip(
            rewards, allowed, selector.predict(contexts, allowed, length), strict=True
        ):
            subsets = list(combinations(np.flatnonzero(mask), min(length, mask.sum())))
            assert tuple(sorted(picks[picks >= 0])) in subsets
            assert means[picks[picks >= 0]].sum() == max(means[list(subset)].sum() for subset in subsets)


def test_later_positions_keep_exact_costs_and_the_original_propensities():
    feedback = ShownCosts(
        n_classes=3,
        shown=np.array([[1], [2]]),
        costs=np.array([[Fraction(-1)], [Fraction(0)]]),
        weights=np.array([[Fraction(3)], [Fraction(5, 3)]]),
        offset=Fraction(-1, 2),
    )
    first = induced_problem(np.zeros((2, 1)), np.ones((2, 3), bool), feedback)
    second = forbid(first, np.array([0, -1]))
    assert (second.costs * 6).tolist() == [[-3, -12, -3], [-3, -3, 2]]
    assert second.allowed.tolist() == [[False, True, True], [True, True, True]]
    assert first.allowed.all()


def test_first_allowed_follows_the_ranking():
    allowed = np.array([[True, True, False], [False, True, False], [False, False, False]])
    assert first_allowed(np.array([[2, 0, 1]] * 3), allowed).tolist() == [0, 1, -1]


@given(instances(), st.data())
def test_caps_skip_exactly_the_actions_of_full_groups(instance, data):
    rewards, allowed, size = instance
    shapes = st.sampled_from([rewards.shape, rewards.shape[1:]])
    groups = arrays(int, shapes, elements=st.integers(-1, 2), fill=st.nothing())
    most = st.integers(0, 2) | arrays(int, 3, elements=st.integers(0, 2))
    caps = data.draw(st.lists(st.builds(Caps, groups, most), min_size=1, max_size=2))
    picks = top_actions(rewards, allowed, size, caps)
    query = Query(context=rewards, allowed=allowed, hints=-rewards)
    assert (picks == decode([HintFollower()] * size, query, caps)).all()
    for row in range(len(rewards)):
        limits = [(np.broadcast_to(c.groups, rewards.shape)[row], np.broadcast_to(c.most, 3)) for c in caps]
        taken = []
        for a in np.argsort(-rewards[row], kind="stable"):
            if allowed[row, a] and all(g[a] < 0 or (g[taken] == g[a]).sum() < n[g[a]] for g, n in limits):
                taken.append(a)
        assert picks[row].tolist() == (taken + [-1] * size)[:size]


@given(arrays(int, (2, 2, 4), elements=st.integers(-1, 1), fill=st.nothing()))
def test_groupings_are_refused_exactly_when_they_cross(groups):
    crossing = any(
        a & b and a - b and b - a
        for first, second in zip(*groups, strict=True)
        for a in ({*np.flatnonzero(first == group)} for group in (0, 1))
        for b in ({*np.flatnonzero(second == group)} for group in (0, 1))
    )
    caps = {"brand": Caps(groups[0], 1), "colour": Caps(groups[1], 1)}
    if crossing:
        with pytest.raises(InputError, match="'brand' and 'colour' cross"):
            check_nested(caps)
    else:
        check_nested(caps)
