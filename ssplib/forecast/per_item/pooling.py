"""Borrowing strength: one model of all items together, which each item's own model starts from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ...data.matrices import dense, principal_axes
from ..folds import Folds
from ..item_means import empirical_bayes
from .cells import Block, Cells, over_cells
from .links import Link, logistic
from .projection import spread_rows
from .ridge import RidgeSystem

MAX_CELLS = 60_000
MAX_TRAITS = 24
MAX_FAVOURITES = 40
MAX_INTERACTIONS = 320
FLAT = 1e-6
TRAIT_PENALTY, CONTEXT_PENALTY, EXPOSURE_PENALTY, OWN_PENALTY = 0.3, 1.0, 10.0, 2.0


@dataclass(frozen=True)
class Prior:
    """Where each item's fit is drawn to.

    Attributes:
        slopes: fits x (1 + components features) x items; the first is the intercept.
        intercept_penalty: how strongly the intercept is drawn, in the units of a ridge penalty.
    """

    slopes: Floats
    intercept_penalty: float


def pool(
    components: Floats,
    cells: Cells,
    link: Link,
    folds: Folds,
    attributes: Matrix | None,
    seed: int | None,
) -> Prior:
    """Fit score = context' U traits, where an item's traits are its features and how often it was seen.

    A logger that knows anything shows an action more often, and in the contexts, where it does well. So
    where it showed an action is evidence too, and the fit learns how much.
    """
    attributes = attributes if attributes is not None and attributes.shape[1] else None
    shape = (len(folds) + 1, 1 + components.shape[1], cells.n_items)
    if not cells.is_thin and attributes is None:
        return Prior(np.broadcast_to(0.0, shape), 0.1 if link.name == "logit" else FLAT)
    (rows, items), values = cells.flat(), over_cells([block.values for block in cells.blocks])
    sample = np.random.default_rng(seed).permutation(len(rows))[:MAX_CELLS]
    sample = sample[np.argsort(rows[sample], kind="stable")]
    weights = None
    if cells.blocks[0].weights is not None:
        weights = over_cells([np.asarray(b.weights).repeat(len(b.items)) for b in cells.blocks])[sample]
    traits = _traits(cells, attributes, seed)
    # Which context feature meets which trait: all meet the constant, and the leading ones meet the features.
    meets = np.zeros((shape[1], traits.shape[1]), bool)
    meets[0] = meets[:, 0] = True
    meets[: 1 + MAX_INTERACTIONS // max(traits.shape[1] - 2, 1), 2:] = True
    feature, trait = np.nonzero(meets)

    context = np.hstack([np.ones((len(sample), 1), np.float32), components[rows[sample]]])
    design = context[:, feature] * traits.astype(np.float32)[items[sample]][:, trait]
    directions, typicality = _where_shown(components, cells, rows[sample], items[sample])
    # The most seen items get intercepts here, or their worth would be put down to their contexts.
    favourites = np.argsort(-cells.counts, kind="stable")[:MAX_FAVOURITES]
    design = np.hstack([design, typicality[:, None], items[sample, None] == favourites], dtype=np.float32)
    block = Block(rows[sample], items[sample], link.targets(values[sample], items[sample])[:, None], weights)
    penalties = np.where(feature == 0, TRAIT_PENALTY, CONTEXT_PENALTY)
    penalties = np.r_[penalties, EXPOSURE_PENALTY, np.full(len(favourites), OWN_PENALTY)]
    penalties *= 1 if link.name == "logit" else 2
    penalties[0] = FLAT
    system = RidgeSystem(
        design, None, penalties, np.zeros((1, len(penalties), 1)), folds.among(block.rows), weights
    )
    solution = system.solve_logistic(block.values) if link.name == "logit" else system.solve(block.values)
    shared, exposure, own = np.split(solution.slopes[..., 0], [len(feature), len(feature) + 1], axis=1)
    coupling = np.zeros((shape[0], *meets.shape))
    coupling[:, feature, trait] = shared
    slopes = coupling @ traits.T
    slopes[:, 1:] += np.maximum(exposure, 0)[..., None] * directions
    own[:] = 0  # a view: each item's own fit finds its intercept again, shrunk as the data call for
    scores = system.held_out(solution)[:, 0]
    return Prior(slopes, _intercept_penalty(block, scores, link.name == "logit", cells.n_items))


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


def _traits(cells: Cells, attributes: Matrix | None, seed: int | None) -> Floats:
    """A constant, the log count and the attributes' principal components, for each item."""
    popularity = np.log(5 + np.maximum(cells.counts, cells.counts[cells.counts > 0].min()))
    traits = [np.ones(cells.n_items), popularity - popularity.mean()]
    if attributes is not None:
        scores = dense(attributes @ principal_axes(attributes, MAX_TRAITS, seed)[0])
        scores -= scores.mean(axis=0)
        traits.append(scores * np.sqrt(4 * cells.n_items / ((scores**2).sum() + 1e-12)))
    return np.column_stack(traits)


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
