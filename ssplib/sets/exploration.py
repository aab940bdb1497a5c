"""Serving sets that the next model can learn from, with their exact inclusion probabilities.

A request that explores swaps one challenger into the best set, for the last pick that makes room for it, and
shuffles the slots. One swap keeps the probabilities in closed form under any nested caps, and costs little.
"""

from collections.abc import Sequence

import numpy as np

from oracles.arrays import Floats, Ints, Mask
from oracles.feedback import membership

from .set_select import Caps

# This much of the exploration is spread evenly, which is the floor under every allowed action.
EVEN_SHARE = 0.3


def displaced(picks: Ints, allowed: Mask, caps: Sequence[Caps]) -> Ints:
    """For each column, the position that it would take: the last pick in all its full groups, or -1."""
    is_room = np.repeat((picks >= 0).T[:, :, None], allowed.shape[1], axis=2)
    for grouping in caps:
        groups = np.broadcast_to(grouping.groups, allowed.shape)
        picked = np.where(picks >= 0, np.take_along_axis(groups, picks, axis=1), -1)
        shares = (picked.T[:, :, None] == groups) & (groups >= 0)
        most = grouping.most if np.ndim(grouping.most) == 0 else np.append(grouping.most, 0)[groups]
        is_room &= shares | (shares.sum(axis=0) < most) | (groups < 0)
    last = picks.shape[1] - 1 - is_room[::-1].argmax(axis=0)
    return np.where(allowed & ~membership(picks, allowed.shape[1]) & is_room.any(axis=0), last, -1)


def challenge_chances(picks: Ints, places: Ints, rewards: Floats, errors: Floats) -> Floats:
    """Each challenger's chance in a request that explores. A row's add up to 1, unless it has none.

    Ruling out an action takes a number of trials of the order of (its error / its gap) squared.
    """
    rivals = np.take_along_axis(np.take_along_axis(rewards, picks, axis=1), places, axis=1)
    is_challenger = places >= 0
    promise = is_challenger / (1 + (np.maximum(rivals - rewards, 0) / errors) ** 2)
    even, keen = (
        part / np.maximum(part.sum(axis=1, keepdims=True), 1e-300) for part in (is_challenger, promise)
    )
    return EVEN_SHARE * even + (1 - EVEN_SHARE) * keen


def explored(
    picks: Ints, places: Ints, chances: Floats, share: float, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """The sets to serve, and the chance that each of their actions is served, both rows x slots."""
    inclusion, served = share * chances, picks.copy()
    ousted = [inclusion.sum(axis=1, where=places == position) for position in range(picks.shape[1])]
    propensities = np.maximum(1 - np.column_stack(ousted), 0)
    rows = np.flatnonzero(random.random(len(picks)) < share)
    swapping = rows[chances[rows].any(axis=1)]
    totals = chances[swapping].cumsum(axis=1)
    drawn = (totals > random.random((len(swapping), 1)) * totals[:, -1:]).argmax(axis=1)
    served[swapping, places[swapping, drawn]] = drawn
    propensities[swapping, places[swapping, drawn]] = inclusion[swapping, drawn]
    order = (random.random((len(rows), picks.shape[1])) + (served[rows] < 0)).argsort(axis=1)
    for table in served, propensities:
        table[rows] = np.take_along_axis(table[rows], order, axis=1)
    return served, propensities
