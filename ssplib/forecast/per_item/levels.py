"""One more component for set logs: how much a row earns whatever it is shown.

A logger may favour an action in the rows that earn most. A model that is too smooth to follow those rows
gives the action the credit, so the rows' own level has to be learned closely, from all actions together.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, contiguous_folds

from ...data import Log
from ...storage.saved import saved
from ..folds import Folds
from .cells import Cells
from .linear import Linear
from .model import ItemModel
from .problem import Fits, Problem
from .projection import Inputs
from .stepwise import ForwardSelection
from .terms import Terms

MIN_ROWS, MAX_ROWS = 200, 100_000


@saved("row-level", "model centre spread")
@dataclass(frozen=True, eq=False)
class RowLevel:
    model: ItemModel
    centre: float
    spread: float

    def of(self, inputs: Inputs) -> Floats:
        """Rows x 1."""
        return (self.model.shape(inputs, {}) - self.centre) / self.spread


def with_level(inputs: Inputs, log: Log, values: Floats) -> RowLevel | None:
    """Fit the rows' mean values. None if a linear fit is as good: the pooled model has that."""
    weights = log.relative_weights
    seen = np.flatnonzero(mass := log.observed.sums(weights))
    seen = seen[:: 1 + len(seen) // MAX_ROWS]
    if len(seen) < MIN_ROWS or not inputs.components.any():
        return None
    means = log.observed.sums(weights * values)[seen] / mass[seen]
    rows, components = Log.of_matrix(np.empty((len(seen), 0)), means[:, None]), inputs.components[seen]
    cells, folds = Cells.of(rows, means), Folds(contiguous_folds(len(seen), 3))
    problem = Problem(rows, Inputs(components, components), cells, folds, None)

    def loss(fits: Fits) -> float:
        return float(np.sum((fits.held_out - means) ** 2))

    smooth = min(loss(Linear("identity", penalty).fit(problem, cells)) for penalty in (1, 16, 256, 1e9))
    simple = Terms.simple(problem.inputs)
    tried = [ForwardSelection("identity", simple, size).fit(problem, cells) for size in (1, 3)]
    if min(map(loss, tried)) >= (1 - 1e-6) * smooth:
        return None
    # Rare clicks suggest rules that are mere luck, so held-out error decides how many terms to keep.
    tried += [
        ForwardSelection("identity", simple, size, True, size).fit(problem, cells) for size in (1, 3, 8)
    ]
    model = min(tried, key=loss).model(-1)
    shape = model.shape(problem.inputs, {})
    return RowLevel(model, float(shape.mean()), 2 * float(shape.std())) if np.ptp(shape) > 0 else None
