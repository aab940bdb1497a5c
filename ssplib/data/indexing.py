"""Arrays that go by the number of an item, a user or another group."""

import numpy as np

from oracles.arrays import Array, Floats, Ints


def by_item(table: Array, items: Ints) -> Array:
    """The entries for some items, of a table whose last entry serves every new one."""
    return table.take(items, mode="clip")


def take_or(table: Array, numbers: Ints, missing: float = 0) -> Array:
    """Some rows of a table, and `missing` for the numbers that it lacks."""
    known = (numbers >= 0) & (numbers < len(table))
    if known.all():
        return table[numbers]
    rows = np.full((*numbers.shape, *table.shape[1:]), missing, np.result_type(table, missing))
    rows[known] = table[numbers[known]]
    return rows


def group_means(
    groups: Ints, values: Array, size: int = 0, weights: Floats | None = None, empty: float = 0
) -> Floats:
    """The mean of each group's values, for at least `size` groups."""
    sums = np.bincount(groups, values if weights is None else weights * values, size)
    mass = np.bincount(groups, weights, size)
    return np.divide(sums, mass, out=np.full(len(mass), float(empty)), where=mass > 0)


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One integer for each pair of numbers, which sorts as the pairs do."""
    return (np.asarray(first, np.int64) << 32) + second
