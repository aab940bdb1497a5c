"""Finishing a link from held-out scores: how it bends, and the gain that removes its bias."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oracles.arrays import Floats

from ..folds import Folds
from ..item_means import empirical_bayes
from .cells import Block, over_cells
from .links import MIN_ROWS_FOR_RATIOS, Link, bent
from .problem import Problem

BEND_PENALTIES = (1e-6, 100, 100, 300)


def calibrate(
    link: Link, blocks: list[Block], scores: Sequence[Floats], problem: Problem
) -> tuple[list[Link], Floats]:
    """From each block's held-out scores, the link for each fit and the held-out forecast over the cells."""
    all_folds, n_fits, shapes = problem.folds, problem.n_fits, []
    if link.name in ("identity", "logit"):
        curves = (
            (block.items, link.curve(each, block.items)) for block, each in zip(blocks, scores, strict=True)
        )
        return [link] * n_fits, over_cells(
            [link.origin[items] + link.gain[items] * shape for items, shape in curves]
        )
    moments = np.zeros((3, n_fits, len(link.gain)))
    bends = np.zeros((n_fits, 5, len(link.gain)), np.float32) if link.name == "bent" else None
    for block, block_scores in zip(blocks, scores, strict=True):
        folds, weights = all_folds.among(block.rows), 1 if block.weights is None else block.weights[:, None]
        # A few scores span almost nothing, and a cubic across them would be wild.
        if bends is not None and len(block.rows) >= MIN_ROWS_FOR_RATIOS:
            bends[..., block.items] = _bends(
                block_scores, link.targets(block.values, block.items), weights, folds
            )
            for bend, fold in zip(bends, folds.slices, strict=False):
                bent(block_scores[fold], bend[:, block.items])
        shapes.append(shape := link.curve(block_scores, block.items))
        # A mean of ratios is steady, but a few forecasts near zero could sway it, so they count for less.
        term = weights * np.minimum(4 * shape / shape.mean(axis=0), 1)
        ratios = block.values / (shape * link.gain[block.items])
        for moment in moments:
            moment[:, block.items] = folds.combine(
                np.array([term[fold].sum(axis=0) for fold in folds.slices])
            )
            term *= ratios
    gains = link.gain * np.array([_shrunk(moments[:, fit], problem.prior_readings) for fit in range(n_fits)])
    for block, shape in zip(blocks, shapes, strict=True):
        for gain, fold in zip(gains, all_folds.among(block.rows).slices, strict=False):
            shape[fold] *= gain[block.items]
    links = [
        replace(link, gain=gain, bend=None if bends is None else bends[fit]) for fit, gain in enumerate(gains)
    ]
    return links, over_cells(shapes)


def _shrunk(moments: Floats, least_penalty: float) -> Floats:
    """Each item's mean ratio, drawn to the others', so that one incident does not mark an item for good."""
    mass, sums, squares = moments
    seen, means = sums > 0, sums / np.maximum(mass, 1e-300)
    if not seen.any():
        return 1.0 * (mass == 0)
    centre, penalty = empirical_bayes(
        means[seen], mass[seen], (squares - sums * means).sum() / mass[seen].sum(), 1e-5
    )
    penalties = penalty * ((squares - sums * means > 1e-9 * squares) | (mass == 0))  # a constant stays exact
    penalties = np.maximum(penalties, least_penalty)
    return np.where(seen | (mass == 0), (sums + penalties * centre) / (mass + penalties), 0)


def _bends(scores: Floats, targets: Floats, weights: Floats | float, folds: Folds) -> Floats:
    """For each fit and item, the range of the scores and the cubic in them that explains the misses."""
    centre, spread = scores.mean(axis=0), scores.std(axis=0) + 1e-3
    unit = np.ascontiguousarray(((scores - centre) / spread).T)
    table = np.stack(
        [np.ones_like(unit), unit, unit * unit, unit * unit * unit, (targets - scores).T], axis=1
    )
    table *= np.sqrt(np.ravel(weights))
    sums = folds.combine(
        np.array([table[:, :4, fold] @ table[..., fold].transpose(0, 2, 1) for fold in folds.slices])
    )
    slopes = np.linalg.solve(sums[..., :4] + np.diag(BEND_PENALTIES), sums[..., 4:])[..., 0]
    a, b, c = (slopes[..., power] / spread**power for power in (1, 2, 3))
    ends = np.broadcast_arrays(scores.min(axis=0), scores.max(axis=0), a)[:2]
    return np.stack([*ends, a - 2 * b * centre + 3 * c * centre**2, b - 3 * c * centre, c], axis=1)
