"""Finishing a link from held-out scores: how it bends, and the gain that removes its bias."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oracles.arrays import Floats

from ..folds import Folds
from .cells import Block, over_cells
from .links import Link, bent

BEND_PENALTIES = (1e-6, 100, 100, 300)


def calibrate(
    link: Link, blocks: list[Block], scores: Sequence[Floats], all_folds: Folds
) -> tuple[list[Link], Floats]:
    """From each block's held-out scores, the link for each fit and the held-out forecast over the cells."""
    gains, forecasts = np.tile(link.gain, (len(all_folds) + 1, 1)), []
    bends = np.zeros((len(gains), 5, len(link.gain)), np.float32) if link.name == "bent" else None
    for block, block_scores in zip(blocks, scores, strict=True):
        if link.name in ("identity", "logit"):
            forecasts.append(
                link.origin[block.items] + link.gain[block.items] * link.curve(block_scores, block.items)
            )
            continue
        folds, weights = all_folds.among(block.rows), 1 if block.weights is None else block.weights[:, None]
        if bends is not None:
            bends[..., block.items] = _bends(
                block_scores, link.targets(block.values, block.items), weights, folds
            )
            for bend, fold in zip(bends, folds.slices, strict=False):
                bent(block_scores[fold], bend[:, block.items])
        shape = link.curve(block_scores, block.items)
        # A mean of ratios is steady, but a few forecasts near zero could sway it, so they count for less.
        trust = weights * np.minimum(shape / shape.mean(axis=0), 0.25)
        sums, mass = (
            folds.combine(np.array([part[fold].sum(axis=0) for fold in folds.slices]))
            for part in (trust * block.values / shape, trust)
        )
        gains[:, block.items] = (sums + 1e-6 * link.gain[block.items]) / (mass + 1e-6)
        for gain, fold in zip(gains, folds.slices, strict=False):
            shape[fold] *= gain[block.items]
        forecasts.append(shape)
    links = [
        replace(link, gain=gain, bend=None if bends is None else bends[fit]) for fit, gain in enumerate(gains)
    ]
    return links, over_cells(forecasts)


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
