import numpy as np
import polars as pl
import pytest

from ssplib import InputError, SetSelect
from ssplib.sets.exploration import EVEN_SHARE, explored, inclusion, promise
from ssplib.sets.set_select import Caps, top_actions

BRANDS, DEPARTMENTS = np.array([0, 1, 2, 1, 0, -1, 2]), np.array([0, 0, 1, 0, 0, 1, 1])
CAPS = {
    "none": [],
    "one grouping": [Caps(BRANDS, 1)],
    "nested": [Caps(BRANDS, 1), Caps(DEPARTMENTS, np.array([2, 1]))],
    "each within the other": [
        Caps(np.array([0, 1, 2, 0, 2, 1, 2]), 2),
        Caps(np.array([0, 0, 1, 0, 2, 0, 1]), 1),
    ],
    "too tight for a full set": [Caps(DEPARTMENTS, 1)],
    "a group with no room": [Caps(BRANDS, np.array([0, 2, 1]))],
}


def keeps(caps, actions):
    groups = [each.groups[list(actions)] for each in caps]
    counts = [
        np.bincount(own[own >= 0], minlength=each.groups.max() + 1)
        for each, own in zip(caps, groups, strict=True)
    ]
    return all((count <= each.most).all() for count, each in zip(counts, caps, strict=True))


@pytest.mark.parametrize("caps", CAPS.values(), ids=CAPS)
@pytest.mark.parametrize("seed", range(3))
def test_propensities_are_the_frequencies_and_every_possible_action_has_a_floor(caps, seed):
    random, n = np.random.default_rng(seed), 40_000
    rewards, allowed = np.tile(random.random(7), (n, 1)), np.tile(np.arange(7) != seed, (n, 1))
    picks = top_actions(rewards, allowed, 3, caps)
    served, chances = explored(picks, promise(picks, rewards, 0.2, allowed), caps, 0.6, random)
    for action in range(7):
        stated = np.unique(chances[served == action])
        if allowed[0, action] and keeps(caps, [action]):
            assert len(stated) == 1
            assert stated[0] == pytest.approx((served == action).sum() / n, abs=0.01)
            assert stated[0] >= 0.6 * EVEN_SHARE / 6
        else:
            assert not len(stated)
    assert ((served >= 0) == (picks >= 0)).all()
    for row in np.unique(served, axis=0):
        actions = row[row >= 0]
        assert keeps(caps, actions)
        assert len(set(actions)) == len(actions)


def test_close_and_untried_actions_are_explored_most():
    rewards, errors = np.array([[1, 0.95, 0.7, 0.7, 0]]), np.array([0.05, 0.05, 0.05, 1, 0.05])
    chances = inclusion(promise(np.array([[0]]), rewards, errors, np.ones((1, 5), bool)), 1, [])[0]
    assert min(chances[1], chances[3]) > 10 * chances[2] > 10 * chances[4]
    assert chances.sum() == pytest.approx(1)


def test_a_seed_repeats_the_draws_and_no_seed_does_not(shop):
    requests = {"device": ["phone"] * 200}
    seeded = [shop.decide(requests, explore=0.5, seed=1).sets for _ in range(2)]
    assert seeded[0] == seeded[1]
    assert shop.decide(requests, explore=0.5).sets != shop.decide(requests, explore=0.5).sets
    assert shop.decide(requests, explore=0).sets == shop.decide(requests).sets
    with pytest.raises(InputError, match="from 0 to 1"):
        shop.decide(requests, explore=5)


def test_the_next_fit_tells_appeal_from_position(shop):
    served = shop.decide({"device": ["phone"] * 4000}, explore=0.3, seed=0).to_frame()
    appeal = pl.col("action").replace_strict({f"item{n}": 1 + n for n in range(6)})
    log = served.with_columns(
        reward=appeal / pl.col("position") + np.random.default_rng(0).normal(0, 0.1, 8000)
    )
    assert SetSelect(2).fit(log).attention_ == pytest.approx([1, 0.5], abs=0.05)
