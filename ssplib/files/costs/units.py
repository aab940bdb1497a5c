"""Noticing that two logs count time in different units, whatever their columns are called."""

import numpy as np

from oracles.arrays import Floats

from ...data import Log
from ...data.indexing import group_means
from ...errors import InputError

# The nearest units differ 60 times, and no traffic slows a typical edge this much.
MOST_RATIO = 25


def edge_means(log: Log) -> Floats:
    """Each edge's mean cost or share of a total; 0 if it has none."""
    timed = ~np.isnan(log.shares)
    return group_means(log.items[timed], log.shares[timed], log.n_items)


def refuse_other_unit(log: Log, usual: Floats, name: str, other: str) -> None:
    """Raise if a typical edge costs many times more, or less, than its `usual` mean."""
    means = edge_means(log)
    both = (means > 0) & (usual > 0)
    if both.any() and not 1 / MOST_RATIO < (ratio := np.median(means[both] / usual[both])) < MOST_RATIO:
        raise InputError(f"the costs in {name} are about {ratio:.3g} times those in {other}; use one unit")
