"""Small loggers, each as the exact chance of every list of actions that it can show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, permutations
from math import comb, prod

import numpy as np

from oracles.arrays import Array, Ints

Shown = tuple[int, ...]
Logger = dict[Shown, Fraction]
SlotWeights = Callable[[Shown], Sequence[int]]  # each action's weight, given the earlier slots


def every_logger(sets: Sequence[Shown], denominator: int) -> Iterator[Logger]:
    """Every distribution over some sets whose chances are multiples of 1 / denominator."""
    for draws in combinations_with_replacement(sets, denominator):
        yield {shown: Fraction(count, denominator) for shown, count in Counter(draws).items()}


def uniform(actions: Sequence[int], size: int) -> Logger:
    size = min(size, len(actions))
    return dict.fromkeys(combinations(actions, size), Fraction(1, comb(len(actions), size)))


def epsilon_greedy(actions: Sequence[int], greedy: Shown, epsilon: Fraction) -> Logger:
    explored = uniform(actions, len(greedy))
    return {shown: epsilon * chance + (1 - epsilon) * (shown == greedy) for shown, chance in explored.items()}


def fixed(weights: Sequence[int], earlier: Shown) -> Sequence[int]:
    return weights


def slot_chances(weights: SlotWeights, shown: Shown) -> list[Fraction]:
    """Each slot's chance given the earlier ones, when drawing without replacement."""
    chances = []
    for slot, action in enumerate(shown):
        current = weights(shown[:slot])
        chances.append(Fraction(current[action], sum(current) - sum(current[a] for a in shown[:slot])))
    return chances


def sequential(weights: SlotWeights, size: int) -> Logger:
    actions = np.flatnonzero(weights(())).tolist()
    orders = permutations(actions, min(size, len(actions)))
    return {shown: prod(slot_chances(weights, shown), start=Fraction(1)) for shown in orders}


def pair_chances(logger: Logger, n_actions: int) -> Array:
    """The chance that two actions are both shown. The diagonal holds the propensities."""
    gamma = np.full((n_actions, n_actions), Fraction(0))
    for shown, chance in logger.items():
        gamma[np.ix_(shown, shown)] += chance
    return gamma


def slots(logger: Logger) -> Ints:
    """The logger's lists as rows x slots, with -1 in an empty slot."""
    width = max(map(len, logger))
    return np.array([[*shown, *[-1] * (width - len(shown))] for shown in logger])
