"""Serving sets that the next model can learn from, with their exact inclusion probabilities.

Each candidate's chance is settled first, and systematic sampling (Madow, 1949) then draws a set with exactly
those chances. It takes no more from a run of neighbours than their chances add up to, rounded up, so laying
each group out as one run keeps every cap.
"""

from collections.abc import Sequence

import numpy as np

from oracles.arrays import Floats, Ints, Mask
from oracles.feedback import membership

from .set_select import Caps

# This much of the exploration is spread evenly, which is the floor under every allowed action.
EVEN_SHARE = 0.25
FULL = 1e-9


def promise(picks: Ints, rewards: Floats, errors: Floats, allowed: Mask) -> Floats:
    """Odds of belonging in the best set, from the lead over the weakest pick in standard errors."""
    picked = np.where(picks >= 0, np.take_along_axis(rewards, picks, axis=1), np.inf)
    leads = np.where(allowed & (picks[:, :1] >= 0), rewards - picked.min(axis=1, keepdims=True), 0)
    counts = np.maximum(allowed.sum(axis=1, keepdims=True), 1)
    variances = (leads**2).sum(axis=1, keepdims=True) / counts - (
        leads.sum(axis=1, keepdims=True) / counts
    ) ** 2
    # A forecast that tells the candidates apart knows something even of those that were never shown.
    scaled = leads**2 / np.maximum(np.minimum(errors**2, variances / 2), 1e-300)
    return allowed * np.minimum(1 + scaled, 1e4) ** (2 * np.sign(leads))


def inclusion(odds: Floats | Mask, size: int, caps: Sequence[Caps]) -> Floats:
    """Chances that grow with the odds until the set is full, each stopping at 1 or when its group is full."""
    limits = [_cells(grouping, odds.shape) for grouping in caps]
    chances, growing = np.zeros(odds.shape), 1.0 * odds
    while growing.any():
        rooms = [
            (size - chances.sum(axis=1, keepdims=True), growing.sum(axis=1, keepdims=True)),
            (1 - chances, growing),
        ]
        rooms += [(most - _sums(groups, chances), _sums(groups, growing)) for groups, most in limits]
        steps = np.full(odds.shape, np.inf)
        for room, speed in rooms:
            np.minimum(steps, np.maximum(room, 0) / np.maximum(speed, 1e-200), out=steps, where=growing > 0)
        step = steps.min(axis=1, keepdims=True)
        chances += np.where(np.isfinite(step), step, 0) * growing
        growing[steps <= step * (1 + FULL)] = 0
    return chances


def explored(
    picks: Ints, odds: Floats, caps: Sequence[Caps], share: float, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """The sets to serve, and the chance that each of their actions is served, both rows x slots."""
    size, served = picks.shape[1], picks.copy()
    chances = EVEN_SHARE * inclusion(odds > 0, size, caps) + (1 - EVEN_SHARE) * inclusion(odds, size, caps)
    if len(rows := np.flatnonzero(random.random(len(picks)) < share)):
        order = _group_by_group(caps, odds.shape)[rows]
        ends = np.take_along_axis(chances[rows], order, axis=1).cumsum(axis=1)
        points = random.random((len(rows), 1)) + np.arange(size)
        places = np.column_stack([(ends <= point[:, None]).sum(axis=1) for point in points.T])
        drawn = np.where(
            points < ends[:, -1:], np.take_along_axis(order, places % order.shape[1], axis=1), -1
        )
        # Shuffled slots let the next fit tell appeal from position.
        served[rows] = np.take_along_axis(
            drawn, (random.random(drawn.shape) + (drawn < 0)).argsort(axis=1), axis=1
        )
    chances = share * chances + (1 - share) * membership(picks, odds.shape[1])
    return served, np.minimum(np.take_along_axis(chances, served, axis=1), 1)


def _cells(grouping: Caps, shape: tuple[int, ...]) -> tuple[Ints, Floats]:
    """Each cell's group, numbered apart from every other row's, and its cap."""
    groups = np.broadcast_to(grouping.groups, shape)
    most = grouping.most if np.ndim(grouping.most) == 0 else np.append(grouping.most, 0)[groups]
    keys = np.arange(shape[0])[:, None] * (groups.max() + 2) + groups + 1
    return np.unique(keys, return_inverse=True)[1].reshape(shape), np.where(groups < 0, 1e30, most)


def _sums(groups: Ints, values: Floats) -> Floats:
    return np.bincount(groups.ravel(), values.ravel()).astype(float)[groups]


def _group_by_group(caps: Sequence[Caps], shape: tuple[int, ...]) -> Ints:
    """Each row's columns sorted by their largest group, then by their next largest, and so on."""
    if not caps:
        return np.broadcast_to(np.arange(shape[1]), shape)
    groups = np.array([_cells(grouping, shape)[0] for grouping in caps])
    sizes = np.array(
        [_sums(own, np.ones(shape)) * (each.groups >= 0) for own, each in zip(groups, caps, strict=True)]
    )
    keys = np.where(sizes > 0, groups * len(caps) + np.arange(len(caps))[:, None, None], -1)
    return np.lexsort(np.take_along_axis(keys, sizes.argsort(axis=0, kind="stable"), axis=0))
