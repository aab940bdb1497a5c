"""Borrowing strength: one model of all items together, which each item's own model starts from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints

from ..folds import Folds
from ..item_means import empirical_bayes
from .cells import Block, Cells, over_cells
from .links import Link, logistic
from .projection import spread_rows
from .ridge import RidgeSystem

MAX_CELLS = 60_000
FLAT = 1e-6
# An item's popularity must not stand in for its own effect, or one lucky reading would decide for a new one.
POPULARITY_PENALTY, CONTEXT_PENALTY, EXPOSURE_PENALTY = 50.0, 1.0, 10.0


@dataclass(frozen=True)
class Prior:
    """Where each item's fit is drawn to.

    Attributes:
        slopes: fits x (1 + components features) x items; the first is the intercept.
        intercept_penalty: how strongly the intercept is drawn, in the units of a ridge penalty.
    """

    slopes: Floats
    intercept_penalty: float


def pool(components: Floats, cells: Cells, link: Link, folds: Folds, seed: int | None) -> Prior:
    """One regression on the context, on how often each item was seen, and on where.

    A logger that knows anything shows an action more often, and in the contexts, where it does well. So
    where it showed an action is evidence too, and the fit learns how much.
    """
    is_logit, shape = link.name == "logit", (len(folds) + 1, 1 + components.shape[1], cells.n_items)
    if not cells.is_thin:
        return Prior(np.broadcast_to(0.0, shape), 0.1 if is_logit else FLAT)
    (rows, items), values = cells.flat(), over_cells([block.values for block in cells.blocks])
    sample = np.random.default_rng(seed).permutation(len(rows))[:MAX_CELLS]
    sample = sample[np.argsort(rows[sample], kind="stable")]
    rows, items, weights = rows[sample], items[sample], None
    if cells.blocks[0].weights is not None:
        weights = over_cells([np.asarray(b.weights).repeat(len(b.items)) for b in cells.blocks])[sample]
    block = Block(rows, items, link.targets(values[sample], items)[:, None], weights)

    popularity = np.log(5 + np.maximum(cells.counts, cells.counts[cells.counts > 0].min()))
    popularity -= popularity.mean()
    directions, typicality = _where_shown(components, cells, rows, items)
    design = np.column_stack([np.ones(len(rows)), components[rows], popularity[items], typicality]).astype(
        np.float32
    )
    penalties = np.r_[FLAT, np.full(shape[1] - 1, CONTEXT_PENALTY), POPULARITY_PENALTY, EXPOSURE_PENALTY]
    if not is_logit:  # a reading tells more than a click
        penalties *= np.r_[np.full(shape[1], 2), 10, 2]
    system = RidgeSystem(
        design, None, penalties, np.zeros((1, len(penalties), 1)), folds.among(rows), weights
    )
    solution = system.solve_logistic(block.values) if is_logit else system.solve(block.values)

    shared, by_popularity, by_exposure = np.split(solution.slopes, [shape[1], shape[1] + 1], axis=1)
    slopes = np.repeat(shared, cells.n_items, axis=2)
    slopes[:, :1] += by_popularity * popularity
    slopes[:, 1:] += np.maximum(by_exposure, 0) * directions
    return Prior(slopes, _intercept_penalty(block, system.held_out(solution)[:, 0], is_logit, cells.n_items))


def _where_shown(components: Floats, cells: Cells, rows: Ints, items: Ints) -> tuple[Floats, Floats]:
    """Where each item tends to be seen, as a direction in the components (features x items).

    Also how far along its item's direction each of some cells lies, leaving out its own pull.
    """
    sample, width = spread_rows(components).astype(float), components.shape[1]
    totals, shrunk = np.zeros((width, cells.n_items)), cells.counts + width + 1
    for block in cells.blocks:
        totals[:, block.items] = block.of(components).sum(axis=0)[:, None]
    whitening = np.linalg.inv(sample.T @ sample / len(sample) + 0.5 / max(width, 1) * np.eye(width))
    others = totals.T[items] - components[rows]
    typicality = np.einsum("ij,ij->i", components[rows] @ whitening, others) / shrunk[items]
    return whitening @ totals / shrunk, typicality.astype(np.float32)


def _intercept_penalty(sample: Block, scores: Floats, is_logit: bool, n_items: int) -> float:
    """Noise variance over the variance of the items' own levels."""
    fitted = logistic(scores) if is_logit else scores
    weights = np.ones(len(scores)) if sample.weights is None else sample.weights
    errors = sample.values[:, 0] - fitted
    mass = np.bincount(sample.items, weights * fitted * (1 - fitted) if is_logit else weights, n_items)
    seen, levels = mass > 1e-9, np.bincount(sample.items, weights * errors, n_items) / np.maximum(mass, 1e-9)
    if not seen.any():
        return FLAT
    if is_logit:
        return max(empirical_bayes(levels[seen], mass[seen], 1.0, least=0.1)[1], 0.2)
    noise = weights @ (errors - levels[sample.items]) ** 2 / max(len(errors) - int(seen.sum()), 1)
    return max(empirical_bayes(levels[seen], mass[seen], noise)[1], FLAT)
