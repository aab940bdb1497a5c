"""The best set for known rewards, with a proof."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from oracles.lp import solve_lp

from ..errors import InputError
from ..limits import MAX_ACTIONS, check_limit
from ..storage.json_text import json_ready
from .numbers import as_list, exact, rounded, solver_scale
from .slots import Slots

Rewards = dict[int, Fraction]  # of the allowed actions

# The solver's time grows with the square of the actions, and sorting fractions does not.
MOST_LP_ACTIONS = 2_000


@dataclass(frozen=True)
class FullGroup:
    """A group that has reached its cap, and the least reward of its chosen actions; None if its cap is 0."""

    actions: list[int]
    threshold: Fraction | None


@dataclass(frozen=True)
class SetCertificate:
    """No chosen action earns less than the threshold, and no other allowed action could take a place.

    Each of those is in a full group and earns at most that group's threshold, or the slots are full and it
    earns at most `threshold`. With nested groups, that makes every prefix a best set of its size.
    """

    threshold: Fraction
    full_groups: list[FullGroup] = field(default_factory=list)


@dataclass(frozen=True)
class SetSolution:
    """A best set.

    Attributes:
        actions: its action numbers, best first; fewer than the size where no more fit.
        reward, exact_reward: its total, weighted by attention, as the nearest float and as a fraction.
        certificate: the proof that no set of its size earns more.
    """

    actions: list[int]
    reward: float
    exact_reward: Fraction
    certificate: SetCertificate

    def to_json(self) -> dict[str, Any]:
        """The solution as plain data, with exact numbers as text such as "3/10"."""
        return json_ready(asdict(self))


def solve_set(
    rewards: ArrayLike,
    size: int,
    allowed: ArrayLike | None = None,
    *,
    attention: ArrayLike | None = None,
    caps: Any = (),
) -> SetSolution:
    """The `size` allowed actions with the largest total reward, exactly.

    Args:
        rewards: one an action: a number of any sign, or text such as "1/3". A float means the decimal
            that it prints as.
        size: how many actions to pick.
        allowed: one boolean an action. The rewards of the others are not read.
        attention: a weight a slot, which multiplies the reward of the action there. It must not rise.
        caps: `Caps(groups, most)`, or a list of them whose groups nest. Groups may be names.
    """
    values = as_list(rewards, "rewards")
    check_limit("actions", len(values), MAX_ACTIONS)
    slots = Slots(size, len(values), attention, caps)
    flags = [True] * len(values) if allowed is None else as_list(allowed, "allowed")
    if len(flags) != len(values) or not all(np.isscalar(flag) and flag in (0, 1) for flag in flags):
        raise InputError(f"allowed must hold one boolean an action, {len(values)} in all")
    row = {action: exact(values[action], f"rewards[{action}]") for action, flag in enumerate(flags) if flag}
    return solve_sets([row], slots)[0]


def solve_sets(rows: Sequence[Rewards], slots: Slots) -> list[SetSolution]:
    """The exact best set for each row of rewards."""
    slots.check_solvable()
    proposed = [set[int]() for _ in rows] if slots.caps else _propose(rows, slots.size)
    return [_finish(row, picks, slots) for row, picks in zip(rows, proposed, strict=True)]


def _propose(rows: Sequence[Rewards], size: int) -> list[set[int]]:
    """The solver's picks for each row, from one LP with a block for each."""
    import cvxpy

    counts = np.array([len(row) for row in rows])
    unsolved: list[set[int]] = [set() for _ in rows]
    if counts.max() <= size or counts.sum() > MOST_LP_ACTIONS:
        return unsolved
    rewards = np.concatenate([solver_scale(list(row.values()))[1] for row in rows])
    row_sums = sparse.csr_array((np.ones(len(rewards)), np.arange(len(rewards)), np.r_[0, counts.cumsum()]))
    picked = cvxpy.Variable(len(rewards), bounds=[0, 1])
    problem = cvxpy.Problem(cvxpy.Maximize(rewards @ picked), [row_sums @ picked == counts.clip(max=size)])
    if solve_lp(problem) != "optimal":
        return unsolved
    shares = iter(np.asarray(picked.value).tolist())
    return [{action for action in row if next(shares) > 0.5} for row in rows]


def _finish(rewards: Rewards, picks: set[int], slots: Slots) -> SetSolution:
    """Keep the picks if a threshold separates them from the rest in fractions, and otherwise sort."""
    threshold = min((rewards[action] for action in picks), default=Fraction(0))
    proved = len(picks) == slots.size and all(rewards[other] <= threshold for other in rewards.keys() - picks)
    actions = slots.fill(sorted(picks if proved else rewards, key=lambda action: (-rewards[action], action)))
    earned = [rewards[action] for action in actions]
    full_groups = []
    for grouping in slots.caps:
        chosen = grouping.groups[actions]
        least = dict(zip(chosen.tolist(), earned, strict=True))
        counts = np.bincount(chosen[chosen >= 0], minlength=np.size(grouping.most))
        for group in np.flatnonzero(counts >= grouping.most).tolist():
            full_groups.append(FullGroup(np.flatnonzero(grouping.groups == group).tolist(), least.get(group)))
    total = slots.total(earned)
    return SetSolution(
        actions, rounded(total), total, SetCertificate(min(earned, default=total), full_groups)
    )
