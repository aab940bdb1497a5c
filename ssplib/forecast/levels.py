"""One more core feature for logs: how much a row earns whatever it is shown.

A logger may favour an action in the rows that earn most. A model that is too smooth to follow those rows
gives the action the credit, so the rows' own level has to be learned closely, from all actions together.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..storage.saved import saved
from .blend import Member
from .cells import Block, Cells
from .core import Compressor, Inputs
from .features import Features
from .linear import LinearRecipe
from .pilot import Pilot
from .stepwise import StepwiseRecipe
from .terms import Terms
from .training import Training

MIN_ROWS, MAX_ROWS = 200, 100_000
FOLDS = 3


@saved("levelledcompressor", "compressor level centre spread")
@dataclass(frozen=True)
class LevelledCompressor:
    """A compressor whose core ends in the row's standardised level."""

    compressor: Compressor
    level: Member
    centre: float
    spread: float

    def compress(self, features: Features) -> Inputs:
        inputs = self.compressor.compress(features)
        level = (self.level.shape(inputs, {}) - self.centre) / self.spread
        return Inputs(features, np.hstack([inputs.core, level]))


def with_level(compressor: Compressor, inputs: Inputs, cells: Cells) -> LevelledCompressor | None:
    """Fit the rows' mean values. None if a linear fit is as good: the pooled model has that."""
    rows, _, values = cells.flat()
    sizes = np.bincount(rows, None, cells.n_rows)
    seen = np.flatnonzero(sizes)
    seen = seen[:: 1 + len(seen) // MAX_ROWS]
    if len(seen) < MIN_ROWS or not inputs.core.any():
        return None
    means = np.bincount(rows, values, cells.n_rows)[seen] / sizes[seen]
    column = Cells(len(seen), 1, [Block(np.arange(len(seen)), np.zeros(1, int), means[:, None])])
    training = Training(inputs[seen], column, np.arange(FOLDS + 1) * len(seen) // FOLDS, None, None)
    pilot, simple = Pilot(training, "identity"), Terms.simple(training.inputs)
    pilot.attempt(LinearRecipe("identity"))
    pilot.tune(partial(LinearRecipe, "identity"), 4.0)
    smooth = min(trial.error for trial in pilot.trials)
    if (
        min(pilot.attempt(StepwiseRecipe("identity", simple, size)).error for size in (1, 3))
        >= (1 - 1e-6) * smooth
    ):
        return None
    # Rare clicks suggest rules that are mere luck, so held-out error decides how many terms to keep.
    for size in (1, 3, 8):
        pilot.attempt(StepwiseRecipe("identity", simple, size, interactions=True, n_rules=size))
    level = min(pilot.trials, key=lambda trial: trial.error).fit.member(-1)
    shape = level.shape(training.inputs, {})
    if np.ptp(shape) == 0:
        return None
    return LevelledCompressor(compressor, level, float(shape.mean()), 2 * float(shape.std()))
