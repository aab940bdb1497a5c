"""Set Select: choose a set by choosing one action a position, with the earlier picks forbidden.

These are pure functions on arrays of any number type. Costs are minus rewards, and -1 is no pick.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeVar

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask, Matrix
from oracles.problem import NO_CLASS, Feedback, Problem, Query
from oracles.protocol import Oracle, choose, learn

from ..errors import InputError
from ..progress import report

Stage = TypeVar("Stage", bound=Query)


@dataclass(frozen=True)
class Caps:
    """At most so many picks from each group: a pick that fills its group forbids the rest of it.

    Attributes:
        groups: each class's group, or -1 for none; one row that serves for all, or rows x classes.
        most: the cap of every group, or of each. A cap of 0 forbids its group from the start.
    """

    groups: Ints
    most: int | Ints

    def filled(self, picks: Ints) -> Mask:
        """The classes that the last of the picks (rows x positions) forbids; before any, the caps of 0."""
        groups = np.atleast_2d(self.groups)
        if picks.shape[1] == 0:
            return (groups >= 0) & (self._cap(groups) <= 0)
        picked = np.where(picks >= 0, np.take_along_axis(groups, picks, axis=1), -1)
        last = picked[:, -1:]
        full = (last >= 0) & ((picked == last).sum(axis=1, keepdims=True) >= self._cap(last))
        return groups == np.where(full, last, -2)

    def _cap(self, groups: Ints) -> int | Ints:
        return self.most if np.ndim(self.most) == 0 else np.append(self.most, 0)[groups]


def check_nested(caps: Mapping[str, Caps]) -> None:
    """Refuse named groupings unless, in each row, any two groups are disjoint or one contains the other.

    Nested groups form a laminar matroid, on which picking one action at a time can reach the best set.
    """
    for (name, one), (other_name, other) in combinations(caps.items(), 2):
        first, second = np.broadcast_arrays(np.atleast_2d(one.groups), np.atleast_2d(other.groups))
        rows = np.arange(len(first))[:, None]
        smaller = np.minimum(_count_alike(rows, first), _count_alike(rows, second))
        if ((first >= 0) & (second >= 0) & (_count_alike(rows, first, second) < smaller)).any():
            raise InputError(
                f"the caps on {name!r} and {other_name!r} cross: a group of each shares only some of its "
                "actions with the other, so picking one action at a time can miss the best set. Cap one of "
                "them, or use groups that nest, such as whole brands within a department"
            )


def _count_alike(rows: Ints, *groupings: Ints) -> Ints:
    """For each class, how many classes of its row share all its groups."""
    key = rows
    for groups in groupings:
        key = key * (int(groups.max(initial=0)) + 2) + groups + 1
    _, inverse, counts = np.unique(key, return_inverse=True, return_counts=True)
    return counts[inverse].reshape(key.shape)


def induced_problem(
    context: Matrix,
    allowed: Mask,
    seen: Array | Feedback,
    hints: Array | None = None,
    weights: Floats | None = None,
) -> Problem:
    """The first position's problem.

    `seen` is every cost (rows x actions), or partial feedback. That is turned into costs around the
    hints, which is the doubly robust rule, or without hints around the classical offset.
    """
    if isinstance(seen, np.ndarray):
        costs, feedback = seen, None
    else:
        costs, feedback = seen.estimate(seen.offset if hints is None else hints), seen
    weights = np.ones(len(allowed)) if weights is None else weights
    return Problem(
        context=context, allowed=allowed, hints=hints, costs=costs, weights=weights, feedback=feedback
    )


def forbid(stage: Stage, picks: Ints) -> Stage:
    """The next position's problem or query. Only the mask changes: propensities are never renormalised."""
    return replace(stage, allowed=stage.allowed & (np.arange(stage.allowed.shape[1]) != picks[:, None]))


def apply_caps(stage: Stage, picks: Ints, caps: Sequence[Caps]) -> Stage:
    """The problem or query without the groups that the last of the picks so far has filled."""
    for grouping in caps:
        stage = replace(stage, allowed=stage.allowed & ~grouping.filled(picks))
    return stage


def train(
    oracle: Oracle, problem: Problem, size: int, *, held_out: bool = True, caps: Sequence[Caps] = ()
) -> list[Oracle]:
    """One fitted copy of the oracle a position. With `held_out`, picks are passed on out of fold."""
    policies, picks = [], np.empty((len(problem.allowed), size), np.intp)
    for position in range(size):
        problem = apply_caps(problem, picks[:, :position], caps)
        policy, picks[:, position] = learn(oracle, problem, held_out=held_out and position < size - 1)
        policies.append(policy)
        problem = forbid(problem, picks[:, position])
        report("Training positions", position + 1, size)
    return policies


def decode(policies: Sequence[Oracle], query: Query, caps: Sequence[Caps] = ()) -> Ints:
    """The picks, rows x positions. The first l policies give the set of size l."""
    picks = np.empty((len(query.allowed), len(policies)), np.intp)
    for position, policy in enumerate(policies):
        query = apply_caps(query, picks[:, :position], caps)
        picks[:, position] = choose(policy, query)
        query = forbid(query, picks[:, position])
    return picks


def top_actions(rewards: Floats, allowed: Mask, size: int, caps: Sequence[Caps] = ()) -> Ints:
    """What `decode` gives when every policy follows the hints `-rewards`, ties included, but faster."""
    remaining, rows = np.where(allowed, rewards, -np.inf), np.arange(len(rewards))
    picks = np.empty((len(rewards), size), np.intp)
    for position in range(size):
        for grouping in caps:
            np.copyto(remaining, -np.inf, where=grouping.filled(picks[:, :position]))
        best = remaining.argmax(axis=1)
        picks[:, position] = np.where(remaining[rows, best] > -np.inf, best, NO_CLASS)
        remaining[rows, best] = -np.inf
    return picks


def first_allowed(ranking: Ints, allowed: Mask) -> Ints:
    """The minimax variant: each row's first allowed action in a ranking made without the constraints."""
    usable = np.take_along_axis(allowed, ranking, axis=1)
    return np.where(usable.any(axis=1), ranking[np.arange(len(ranking)), usable.argmax(axis=1)], NO_CLASS)
