"""The few raw features that stand out for one column, as a tag's own word does among thousands."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from oracles.arrays import Floats, Ints, Matrix

from ..storage.saved import saved
from .core import Inputs
from .ridge import leave_out

MOST_A_FIT = 12
# A priori one feature in all matters, and the evidence for it is discounted this much for its unknown size.
DISCOUNT = 3.0


@saved("keywords", "")
@dataclass(frozen=True)
class Keywords:
    """The context as it stands, from which each column takes what `stand_out` finds."""

    def expand(self, inputs: Inputs) -> Matrix:
        return inputs.features.matrix.astype(np.float32)


def stand_out(design: Matrix, values: Floats, folds: list[slice]) -> tuple[Ints, Floats]:
    """Some features, and for each fit the chance that each really matters, from that fit's rows alone."""
    errors = (values - values.mean()) / (values.std() or 1)
    by_fold = np.zeros((len(folds), len(values)))
    for member, fold in zip(by_fold, folds, strict=True):
        member[fold] = 1
    squares = design.power(2) if sparse.issparse(design) else design**2
    products = leave_out((by_fold * errors) @ design)
    # Half of the variance is read off the errors, so that one click on a rare word proves little.
    variances = leave_out((by_fold * (1 + errors**2) / 2) @ squares)
    chances = expit(products**2 / (2 * variances + 1e-9) - np.log(DISCOUNT * design.shape[1]))
    leaders = np.argsort(-chances, axis=1)[:, :MOST_A_FIT]
    kept = np.full(chances.shape, 1e-9)
    np.put_along_axis(kept, leaders, np.take_along_axis(chances, leaders, axis=1), axis=1)
    features = np.unique(leaders)
    return features, kept[:, features]
