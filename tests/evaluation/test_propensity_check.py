import numpy as np
import pytest

from ssplib import InputError, evaluate_picks, make_log
from ssplib.errors import Note
from ssplib.evaluation.feedback import Feedback
from ssplib.sets.propensities import softmax_propensities

RANDOM = np.random.default_rng(0)
UNIFORM = RANDOM.random((3000, 10)).argsort()[:, :3]
ODDS = np.linspace(1, 4, 10)
SKEWED = np.argsort(-np.log(ODDS) - RANDOM.gumbel(size=(3000, 10)))[:, :3]
DRAWN = (ODDS / ODDS.sum())[SKEWED]
BY_SLOT = DRAWN / (1 - DRAWN.cumsum(axis=1) + DRAWN)


def log(shown, chances):
    return make_log(np.zeros((len(shown), 0)), shown / 20, shown, np.broadcast_to(chances, shown.shape))


@pytest.mark.parametrize("chances", [1 / 720, 1 / 120, 0.1, [1 / 10, 1 / 9, 1 / 8]])
def test_a_uniform_loggers_slate_or_slot_chances_are_converted(chances):
    with pytest.warns(Note, match="converted"):
        result = evaluate_picks(np.tile([9, 8, 7], (3000, 1)), log(UNIFORM, chances))
    assert result.inverse_propensity == pytest.approx(1.2, abs=0.1)


@pytest.mark.parametrize(
    ("chances", "cause"),
    [(BY_SLOT, "slot_probability"), (BY_SLOT.prod(axis=1, keepdims=True), "whole set's chance")],
)
def test_another_loggers_are_refused_with_the_cause(chances, cause):
    with pytest.raises(InputError, match=cause):
        Feedback.of(log(SKEWED, chances).prepared())


def test_right_propensities_pass_even_if_most_actions_were_never_shown():
    chances = softmax_propensities(ODDS, 3)[0][SKEWED]
    assert (Feedback.of(log(SKEWED, chances).prepared()).weights == 1 / chances.ravel()).all()
    for seed in range(20):
        shown = np.unique(np.random.default_rng(seed).integers(5000, size=(200, 1)), return_inverse=True)[1]
        assert Feedback.of(log(shown.reshape(-1, 1), 1 / 5000).prepared()).weights[0] == 5000
