"""Which rows of a set log come from one visitor, who brings the same tastes each time."""

from __future__ import annotations

import numpy as np

from oracles.arrays import Ints

from ..data import Log
from ..data.matrices import dense
from ..data.pairs import spaced_rows
from .training_rows import context_hashes

FEWEST_VISITORS, SAMPLE_ROWS, SAMPLE_COLUMNS = 50, 2_000, 32
BEYOND_CHANCE = 100


def visitors(log: Log) -> Ints | None:
    """By row of an encoded log, the first row of the same visitor; None if nobody is seen to return.

    Without ids, visitors are told by contexts that repeat far more often than their columns would by chance.
    """
    if log.users is not None:
        return _first_alike(np.where(log.users.codes >= 0, log.users.codes, -1 - np.arange(len(log))))
    first = _first_alike(context_hashes(log))
    counts = np.bincount(first)
    if np.count_nonzero(counts) < FEWEST_VISITORS or counts.max() == 1:
        return None
    sample = dense(log.features[spaced_rows(len(log), SAMPLE_ROWS)][:, :SAMPLE_COLUMNS])
    by_chance = np.prod([_coincidence(np.unique(column, return_counts=True)[1]) for column in sample.T])
    return first if _coincidence(counts) > BEYOND_CHANCE * by_chance else None


def with_visitors_together(log: Log) -> Log:
    """A log with no times or ids, ordered so that a held-out block holds no visitor met in training."""
    first = None if log.times is not None or log.users is not None else visitors(log)
    return log if first is None else log[np.argsort(first, kind="stable")]


def _first_alike(keys: Ints) -> Ints:
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    return first[same]


def _coincidence(counts: Ints) -> float:
    """The chance that two different rows are alike."""
    return float(counts @ (counts - 1.0) / (counts.sum() * (counts.sum() - 1.0)))
