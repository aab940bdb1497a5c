"""Reduced-rank regression (Izenman, 1975): the few directions of the context that many items depend on.

A catalogue of thousands of items shows each one too rarely to learn fifty slopes for it. If the items
answer to a handful of tastes, all of them together reveal those, and each needs only a handful of slopes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from oracles.arrays import Floats

from ...storage.saved import saved
from ..per_item.cells import Block, Cells
from ..per_item.extras import Extras
from ..per_item.linear import Linear
from ..per_item.member import ItemSearch, PerItem
from ..per_item.problem import Problem
from ..per_item.projection import spread_rows

GROUPS = 8
NOISE_MARGIN = 1.5
CLEAR_WIN = 1.15


@saved("reduced rank forecaster")
@dataclass
class ReducedRank(PerItem):
    """Each item's slopes are free along the shared directions, and heavily penalised along the others."""

    def explore(self, search: ItemSearch) -> None:
        cells, trials, loss = search.problem.cells, search.search.trials, search.search.validation.loss
        if not cells.is_thin or not (
            directions := _shared_directions(search.problem.inputs.components, cells)
        ):
            return
        (link, *_), penalty = search.linear_models()
        losses, along = [loss(trial.held_out) for trial in trials], partial(_along, directions)
        best, _ = search.tune(self, lambda extra: Linear(link, 16 * penalty, None, extra, along), penalty)
        # Other items of a held-out row shaped the directions, so a narrow win may be flattery.
        constant = search.constant_loss
        if constant - best < CLEAR_WIN * (constant - min(losses)):
            del trials[len(losses) :]


def _along(directions: list[Floats], _: Linear, problem: Problem, block: Block) -> Extras:
    axes = directions[block.items[0] % GROUPS]
    return Extras(block.of(problem.inputs.components) @ axes, lambda slopes: axes @ slopes)


def _shared_directions(components: Floats, cells: Cells) -> list[Floats]:
    """For each group of items, the directions (features x few) that stand out in all the other groups.

    Directions learned from an item's own values would flatter its held-out error.
    """
    from scipy.linalg import eigh

    width = components.shape[1]
    signal = np.zeros((GROUPS, width, width))
    for block in cells.singly().blocks:
        errors = (block.values - np.average(block.values[:, 0], weights=block.weights)) / cells.scale
        errors *= 1 if block.weights is None else block.weights[:, None]
        # The squared gradient, less each row's product with itself, has no bias from noise.
        terms = block.of(components) * errors.astype(np.float32)
        gradient = terms.sum(axis=0)
        signal[block.items[0] % GROUPS] += np.outer(gradient, gradient) - terms.T @ terms
    sample = spread_rows(components).astype(float)
    covariance = sample.T @ sample / len(sample) + 0.1 / width * np.eye(width)
    directions = []
    for others in signal.sum(axis=0) - signal:
        sizes, axes = eigh(others, covariance)
        # Signal only adds to the eigenvalues, so the most negative one shows how large chance makes them.
        keep = sizes > NOISE_MARGIN * abs(sizes[0])
        directions.append((axes[:, keep] * np.sqrt(sizes[keep] / sizes[keep].sum())).astype(np.float32))
    return directions if any(axes.size for axes in directions) else []
