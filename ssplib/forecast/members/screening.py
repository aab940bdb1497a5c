"""Sure independence screening (Fan and Lv, 2008): the few raw features that stand out for each item."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oracles.arrays import Matrix

from ...storage.saved import saved
from ..per_item.cells import Block
from ..per_item.extras import Extras
from ..per_item.linear import Linear
from ..per_item.links import logistic
from ..per_item.member import ItemSearch, PerItem
from ..per_item.problem import Problem
from ..per_item.projection import Inputs

MOST_A_FIT = 12
# A priori one feature in all matters, and the evidence for it is discounted this much for its unknown size.
DISCOUNT = 3.0
MAX_SLOPES = 20_000_000


@saved("raw-features")
@dataclass(frozen=True)
class RawFeatures:
    """The context as it stands."""

    def expand(self, inputs: Inputs) -> Matrix:
        return inputs.features.astype(np.float32)


@saved("screening forecaster")
@dataclass
class Screening(PerItem):
    """Finds an action that answers to one word or feature among thousands."""

    def explore(self, search: ItemSearch) -> None:
        (link, *_), penalty = search.linear_models()
        cells, basis = search.problem.cells, RawFeatures()
        if (cells.is_thin or link == "logit") and 0 < search.problem.inputs.features.shape[
            1
        ] * cells.n_items <= MAX_SLOPES:
            for factor in (1, 16):
                search.attempt(self, Linear(link, factor * penalty, basis, search.first_penalty, _screened))


def _screened(fit: Linear, problem: Problem, block: Block) -> Extras:
    """Some features, and for each fit the chance that each really matters, from that fit's rows alone."""
    design = problem.expansion(fit.basis, block)
    values = block.values[:, 0]
    folds = problem.folds.among(block.rows)
    errors = (values - np.average(values, weights=block.weights)) / (values.std() or 1)
    by_fold = np.zeros((len(folds), len(values)))
    for member, fold in zip(by_fold, folds.slices, strict=True):
        member[fold] = 1 if block.weights is None else block.weights[fold]
    squares = design.power(2) if sparse.issparse(design) else design**2
    products = folds.combine((by_fold * errors) @ design)
    # Half of the variance is read off the errors, so that one click on a rare word proves little.
    variances = folds.combine((by_fold**2 * (1 + errors**2) / 2) @ squares)
    chances = logistic(products**2 / (2 * variances + 1e-9) - np.log(DISCOUNT * design.shape[1]))
    leaders = np.argsort(-chances, axis=1)[:, :MOST_A_FIT]
    kept = np.full(chances.shape, 1e-9)
    np.put_along_axis(kept, leaders, np.take_along_axis(chances, leaders, axis=1), axis=1)
    features = np.unique(leaders)
    return Extras.subset(design, features, kept[:, features])
