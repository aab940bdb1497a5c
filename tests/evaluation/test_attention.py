"""Position is told apart from appeal, and sets are valued as they would be laid out."""

import numpy as np
import pytest

from ssplib import InputError, SetSelect, evaluate_picks, evaluate_sets, make_log
from ssplib.evaluation.attention import fit_attention

APPEAL = np.linspace(0.2, 0.5, 6)


def shop(seed, curve, n_rows=6000, appeal=APPEAL, shown=None):
    """The weaker actions always come first."""
    rng = np.random.default_rng(seed)
    shown = (
        np.sort(rng.random((n_rows, 6)).argsort()[:, :3]) if shown is None else np.tile(shown, (n_rows, 1))
    )
    seen = rng.random(shown.shape) < curve
    rewards = seen * (rng.random(shown.shape) < np.abs(appeal[shown])) * np.sign(appeal[shown])
    chances = np.full(shown.shape, 3 / (shown.max() + 1))
    return make_log(np.zeros((n_rows, 0)), rewards, shown, chances, positions=[1, 2, 3], n_actions=6)


@pytest.mark.parametrize(
    "appeal", [APPEAL, -APPEAL, APPEAL * [1, -1, 1, -1, 1, -1]], ids=["gains", "losses", "both"]
)
@pytest.mark.parametrize("curve", [[1, 0.5, 0.33], [0.4, 1, 0.6]])
def test_any_shape_is_recovered(curve, appeal):
    assert fit_attention(shop(0, curve, 30_000, appeal).prepared()).weights == pytest.approx(curve, abs=0.06)


def test_no_position_effect_gives_a_flat_curve():
    assert all((fit_attention(shop(seed, 1).prepared()).weights == 1).all() for seed in range(5))


def test_a_logger_that_ranks_by_the_context_is_not_taken_for_attention():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (8000, 2))
    appeal, shown = 0.3 + 0.12 * X @ rng.uniform(-1, 1, (2, 6)), rng.random((8000, 6)).argsort()[:, :3]
    order = np.argsort(-np.take_along_axis(appeal, shown, 1) + rng.normal(0, 0.03, shown.shape))
    shown = np.take_along_axis(shown, order, 1)
    clicks = rng.random(shown.shape) < np.take_along_axis(appeal, shown, 1)
    assert clicks[:, 0].mean() > 1.2 * clicks[:, 2].mean()
    assert (fit_attention(make_log(X, clicks, shown, positions=[0, 1, 2]).prepared()).weights == 1).all()


def test_the_interval_carries_the_curves_error():
    curve, picks = np.array([1, 0.5, 0.33]), np.tile([5, 4, 3], (3000, 1))
    low, high = np.transpose(
        [evaluate_picks(picks, shop(seed, curve, 3000), 0.3).interval for seed in range(100)]
    )
    assert np.mean((low <= APPEAL[picks[0]] @ curve) & (APPEAL[picks[0]] @ curve <= high)) >= 0.92
    assert np.median(high - low) < 0.4


def test_actions_that_never_change_slot_are_judged_only_there():
    log = shop(0, [1, 0.5, 0.33], shown=[0, 1, 2])
    kept, moved = (evaluate_picks(np.tile(picks, (len(log), 1)), log) for picks in ([0, 1, 2], [2, 1, 0]))
    assert kept.value == pytest.approx(kept.logger_value)
    assert moved.value is None and "cannot tell appeal from position" in moved.verdict


def test_a_curve_that_the_user_gave_is_the_one_that_evaluation_uses():
    selector = SetSelect(3, attention=[4, 2, 1]).fit(shop(0, [1, 0.5, 0.25]))
    result = evaluate_sets(selector, shop(1, [1, 0.5, 0.25]))
    assert result.attention == [1, 0.5, 0.25]
    assert result.interval[0] < APPEAL[[5, 4, 3]] @ result.attention < result.interval[1]
    with pytest.raises(InputError, match="above 0"):
        SetSelect(3, attention=[1, 0, 1]).fit(shop(0, 1))
