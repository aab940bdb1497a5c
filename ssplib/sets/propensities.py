"""Inclusion probabilities of common loggers: the chance that an action, or a pair, is in the shown set.

Each function describes every action. `np.take_along_axis(chances, shown, axis=1)` then gives the
`propensities` of a log, and the `_pairs` functions give its `pair_propensities`.
"""

from typing import Any

import numpy as np

from oracles.arrays import Floats, Mask
from oracles.feedback import membership

from ..data.pairs import row_chunks
from ..errors import InputError
from ..files.arguments import numbers, positive_integer, refuse
from ..limits import MAX_DENSE_CELLS, check_limit
from .arguments import action_numbers, allowed_mask, check_actions


def uniform_propensities(allowed: Any, size: int) -> Floats:
    """Rows x actions, for `size` actions drawn uniformly from the allowed ones (rows x actions, boolean)."""
    mask = _mask(allowed)
    n_allowed = mask.sum(axis=1, keepdims=True)
    return np.where(mask, np.minimum(positive_integer("size", size) / np.maximum(n_allowed, 1), 1), 0.0)


def uniform_pairs(allowed: Any, size: int) -> Floats:
    """Rows x actions x actions, for the same logger."""
    mask, singles = _mask(allowed), uniform_propensities(allowed, size)
    others = mask * np.minimum((size - 1) / np.maximum(mask.sum(axis=1, keepdims=True) - 1, 1), 1)
    pairs = _outer(singles, others)
    np.einsum("raa->ra", pairs)[:] = singles
    return pairs


def epsilon_greedy_propensities(allowed: Any, greedy: Any, epsilon: float) -> Floats:
    """Rows x actions, for showing `greedy` (rows x slots), or with chance `epsilon` a uniform set instead."""
    members, size = _greedy_sets(allowed, greedy, epsilon)
    return (1 - epsilon) * members + epsilon * uniform_propensities(allowed, size)


def epsilon_greedy_pairs(allowed: Any, greedy: Any, epsilon: float) -> Floats:
    """Rows x actions x actions, for the same logger."""
    members, size = _greedy_sets(allowed, greedy, epsilon)
    return (1 - epsilon) * _outer(members, members) + epsilon * uniform_pairs(allowed, size)


def softmax_propensities(weights: Any, size: int) -> Floats:
    """Rows x actions, for `size` draws without replacement in proportion to `weights` (rows x actions).

    The weights are `exp(score / temperature)`, and 0 for an action that is not allowed.
    """
    rates, size = _rates(weights), positive_integer("size", size)
    return _race(rates, np.zeros((len(rates), 1)), size)


def softmax_pairs(weights: Any, size: int) -> Floats:
    """Rows x actions x actions, for the same logger."""
    rates, singles = _rates(weights), softmax_propensities(weights, size)
    pairs = _outer(singles, np.ones_like(singles))
    for action in range(rates.shape[1]):
        # P(a and b) = P(a) + P(b) - P(a or b), and the last treats a and b as one action.
        others = np.arange(rates.shape[1]) != action
        either = _race(rates[:, others], rates[:, [action]], size)
        pairs[:, action, others] += singles[:, others] - either
    return np.maximum((pairs + pairs.mT) / 2, 0)


def _race(rates: Floats, partner: Floats, size: int) -> Floats:
    """For each action, the chance that it or a further action with the rate `partner` (rows x 1) is drawn.

    Give every action an exponential clock: the set is the first `size` to ring. So integrate, over the
    time at which either of the two rings, the chance that fewer than `size` others rang before.
    """
    n_rows, n_actions = rates.shape
    slowest = min(part.min(initial=1, where=part > 0) for part in (rates, partner))
    step = min(0.2, 0.5 / np.sqrt(size))
    times = np.exp(np.arange(np.log(1e-15), np.log(40) - np.log(slowest), step))
    chances = np.empty(rates.shape)
    for rows in row_chunks(n_rows, max(n_actions, 1) * len(times) * size):
        rang = -np.expm1(-rates[rows].T[..., None] * times)
        exactly_before = _ring_counts(rang, size)
        at_most_after = _ring_counts(rang[::-1], size)[::-1].cumsum(axis=1)
        few_enough = (exactly_before * at_most_after[:, ::-1]).sum(axis=1)
        elapsed = (rates[rows] + partner[rows]).T[..., None] * times
        chances[rows] = step * (elapsed * np.exp(-elapsed) * few_enough).sum(axis=-1).T
    return np.minimum(chances, 1)


def _ring_counts(rang: Floats, size: int) -> Floats:
    """Entry [a, k] is the chance that exactly k of the actions before a have rung, for k below `size`."""
    counts = np.zeros((len(rang), size, *rang.shape[1:]))
    counts[:1, 0] = 1
    for action, chance in enumerate(rang[:-1]):
        counts[action + 1] = counts[action] * (1 - chance)
        counts[action + 1, 1:] += counts[action, :-1] * chance
    return counts


def _rates(weights: Any) -> Floats:
    rates = numbers("weights", weights)
    if rates.ndim > 2:
        raise InputError(f"weights must be rows x actions; got shape {rates.shape}")
    rates = np.atleast_2d(rates)
    refuse("weights", rates, ~np.isfinite(rates) | (rates < 0), "expected exp(score), or 0 if not allowed")
    totals = rates.sum(axis=1, keepdims=True)
    return np.where(rates > 0, np.maximum(rates / np.where(totals > 0, totals, 1), 1e-300), 0)


def _mask(allowed: Any) -> Mask:
    mask = allowed_mask(allowed)
    if mask is None or mask.ndim > 2:
        raise InputError("allowed must be a rows x actions mask")
    return np.atleast_2d(mask)


def _greedy_sets(allowed: Any, greedy: Any, epsilon: float) -> tuple[Mask, int]:
    if not 0 <= epsilon <= 1:
        raise InputError(f"epsilon must be from 0 to 1; got {epsilon!r}")
    mask, sets = _mask(allowed), action_numbers("greedy", greedy)
    if len(mask) not in (1, len(sets)):
        raise InputError(f"allowed has {len(mask)} rows and greedy has {len(sets)}")
    check_actions("greedy", sets, mask.shape[1], lambda rows, items: mask[rows % len(mask), items])
    return membership(sets, mask.shape[1]), sets.shape[1]


def _outer(left: Any, right: Any) -> Floats:
    check_limit("rows x actions x actions", left.size * left.shape[1], MAX_DENSE_CELLS)
    return left[:, :, None] * right[:, None, :]
