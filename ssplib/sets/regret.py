"""A set policy's regret under known mean rewards, each position's own regret, and the bound between them.

The results have the type of the rewards, so with fractions they are exact.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from oracles.arrays import Array, Ints, Mask
from oracles.problem import Query, cheapest

from ..errors import InputError
from .estimator import SetSelect
from .set_select import Caps, apply_caps, forbid


@dataclass(frozen=True)
class SetRegret:
    """Means over the contexts. Entry l - 1 of each list is for position l, or for the set of size l.

    Attributes:
        best_reward: the reward of the best possible policy, at the full size.
        regrets: how much less each size earns than the best set of that size.
        positions: q, each position's regret on its own problem, in which the earlier picks are forbidden,
            and so are the groups that they fill.
        attention: w, each position's weight.
    """

    best_reward: Any
    regrets: list[Any]
    positions: list[Any]
    attention: Sequence[Any]

    @property
    def regret(self) -> Any:
        """The regret of the whole set."""
        return self.regrets[-1]

    @property
    def bounds(self) -> list[Any]:
        """For each size l, the sum of w q over the first l positions. With w = 1 it is the published l q."""
        return list(accumulate(w * q for w, q in zip(self.attention, self.positions, strict=True)))

    @property
    def bound(self) -> Any:
        """The bound for the whole set."""
        return self.bounds[-1]


def set_regret(
    selector: SetSelect, X: Any, means: Array, probabilities: Array | None = None, *, allowed: Any = None
) -> SetRegret:
    """Measure a fitted `SetSelect` against the truth.

    Args:
        selector: the fitted model.
        X: the contexts, a row each.
        means: rows x actions, each context's mean rewards.
        probabilities: each context's probability; equal by default.
        allowed: as for `predict`.
    """
    picks, means = selector.predict(X, allowed), np.asarray(means)
    if means.shape != (shape := (len(picks), selector.n_actions_)):
        raise InputError(f"means must be rows x actions, {shape}; its shape is {means.shape}")
    mask = np.broadcast_to(np.asarray(True if allowed is None else allowed, bool), shape)
    return pick_regret(picks, means, mask, probabilities)


def pick_regret(
    picks: Ints,
    means: Array,
    allowed: Mask,
    probabilities: Array | None = None,
    attention: Sequence[Any] | None = None,
    caps: Sequence[Caps] = (),
) -> SetRegret:
    """The same for any picks (rows x positions, -1 for none), with attention that falls and caps that nest.

    A row in which fewer than l actions fit is compared with the best set of as many as do.
    """
    attention = [1] * picks.shape[1] if attention is None else attention
    rows, costs = np.arange(len(picks)), -means

    def mean(values: Array) -> Any:
        return values.sum() / len(rows) if probabilities is None else (values * probabilities).sum()

    def reward(actions: Ints) -> Array:
        return np.where(actions >= 0, means[rows, actions], 0 * means[:, 0])

    stage = best_stage = Query(context=None, allowed=allowed)
    earned = best_earned = 0 * means[:, 0]
    regrets, positions, best_picks = [], [], np.empty(picks.shape, np.intp)
    for position, (pick, weight) in enumerate(zip(picks.T, attention, strict=True)):
        stage = apply_caps(stage, picks[:, :position], caps)
        best_stage = apply_caps(best_stage, best_picks[:, :position], caps)
        positions.append(mean(reward(cheapest(costs, stage.allowed)) - reward(pick)))
        best_picks[:, position] = best_pick = cheapest(costs, best_stage.allowed)
        earned, best_earned = earned + weight * reward(pick), best_earned + weight * reward(best_pick)
        regrets.append(mean(best_earned - earned))
        stage, best_stage = forbid(stage, pick), forbid(best_stage, best_pick)
    return SetRegret(mean(best_earned), regrets, positions, attention)
