"""The independent side of every comparison: listing walks and subsets. It uses no code of the product."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import combinations, pairwise, permutations, product
from typing import Any

import numpy as np

from oracles.arrays import Array, Mask

Walk = tuple[int, ...]
SOURCE = 0


def assignments(values: Sequence[float], length: int, part: int = 0, n_parts: int = 1) -> Array:
    """Every list of `length` of the values, as the columns of an array; or one part of them.

    Integers come as single bytes, for speed. That leaves room for sums of up to 127.
    """
    total = len(values) ** length
    numbers = np.arange(total * part // n_parts, total * (part + 1) // n_parts)
    table = np.array(values, np.int8 if all(isinstance(value, int) for value in values) else None)
    return np.array([table[numbers // len(values) ** place % len(values)] for place in range(length)])


def subsets(n_items: int) -> Iterator[tuple[int, ...]]:
    """Every subset of range(n_items), smallest first."""
    return (subset for size in range(n_items + 1) for subset in combinations(range(n_items), size))


def least(arrays: Iterable[Array]) -> Array:
    """The least of some arrays, entry by entry."""
    return reduce(np.minimum, arrays)


def best_total(rewards: Array, actions: Sequence[int], size: int) -> Array:
    """The most that any `size` of the actions earn, or all if they are fewer. Rewards are actions x cases."""
    sets = combinations(actions, min(size, len(actions)))
    return reduce(np.maximum, (rewards[list(chosen)].sum(axis=0) for chosen in sets))


def fits(picks: Sequence[int], caps: Sequence[Any]) -> bool:
    """Whether no group has more picks than its cap. Each of `caps` has `groups` and `most`."""
    return all(
        sum(grouping.groups[pick] == group for pick in picks) <= most
        for grouping in caps
        for group, most in enumerate(
            grouping.most if np.ndim(grouping.most) else [grouping.most] * len(grouping.groups)
        )
    )


def ordered_sets(actions: Sequence[int], size: int, caps: Sequence[Any] = ()) -> list[tuple[int, ...]]:
    """Every order of every set of `size` actions within the caps, or of as many as fit."""
    sets = [chosen for chosen in combinations(actions, size) if fits(chosen, caps)]
    return [order for chosen in sets for order in permutations(chosen)] or ordered_sets(
        actions, size - 1, caps
    )


def squared_errors(guesses: Array, truths: Array) -> Array:
    """The sum of squared differences for every pair of a column of guesses and a column of truths."""
    total = np.zeros((guesses.shape[1], truths.shape[1]), np.int16)
    for guess, truth in zip(guesses, truths, strict=True):
        total += np.subtract.outer(guess, truth) ** 2
    return total


class WalkBook:
    """The cost of every walk on vertices 0 (the source) to n - 1 (the target). Staying put is free.

    `costs` gives each edge's cost in many cases at once.
    """

    def __init__(self, n_vertices: int, costs: Mapping[tuple[int, int], Array]) -> None:
        self.vertices, self.target, self.costs = range(n_vertices), n_vertices - 1, costs
        self._zero = np.zeros_like(next(iter(costs.values())))
        self._totals: dict[Walk, Array] = {}
        self._best: dict[tuple[int, int], tuple[Array, list[Mask]]] = {}

    def cost(self, walk: Walk) -> Array:
        if walk not in self._totals:
            self._totals[walk] = sum((self.costs[u, v] for u, v in pairwise(walk) if u != v), self._zero)
        return self._totals[walk]

    def best(self, steps: int, vertex: int) -> tuple[Array, list[Mask]]:
        """In a complete graph: a best walk's cost, and for each vertex whether it is next on a best walk."""
        if (steps, vertex) not in self._best:
            walks = [(vertex, *middle, self.target) for middle in product(self.vertices, repeat=steps - 1)]
            cost = least(map(self.cost, walks))
            is_next = [np.zeros(cost.shape, bool) for _ in self.vertices]
            for walk in walks:
                is_next[walk[1]] |= self.cost(walk) == cost
            self._best[steps, vertex] = cost, is_next
        return self._best[steps, vertex]

    @cached_property
    def simple_paths(self) -> list[Walk]:
        inner = self.vertices[1:-1]
        middles = (middle for length in range(len(inner) + 1) for middle in permutations(inner, length))
        return [path for middle in middles if self.exists(path := (SOURCE, *middle, self.target))]

    @cached_property
    def shortest(self) -> Array:
        """The cost of a best simple path."""
        return least(map(self.cost, self.simple_paths))

    @cached_property
    def no_negative_cycle(self) -> Mask:
        loops = (order for length in self.vertices[1:] for order in permutations(self.vertices, length + 1))
        cycles = [(*loop, loop[0]) for loop in loops if loop[0] == min(loop)]
        return least([self._zero, *map(self.cost, filter(self.exists, cycles))]) >= 0

    def exists(self, walk: Walk) -> bool:
        return all(u == v or (u, v) in self.costs for u, v in pairwise(walk))

    def describe(self, case: int) -> str:
        return "costs " + ", ".join(f"{u}->{v} {cost[case]}" for (u, v), cost in self.costs.items())
