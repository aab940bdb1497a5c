"""Blocks of neighbouring rows, and the blocks that each fit may learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from oracles.arrays import Floats, Ints, outside


@dataclass(frozen=True)
class Folds:
    """Fit i holds fold i out, and one more fit uses every row.

    If `forward` is positive, only that many of the last folds are scored, each from the rows before it.
    """

    slices: Sequence[slice]
    forward: int = 0

    def __len__(self) -> int:
        return len(self.slices)

    @property
    def scored(self) -> range:
        return range(len(self) - self.forward if self.forward else 0, len(self))

    @cached_property
    def uses(self) -> Floats:
        """Fits x folds: 1 where the fit learns from the fold."""
        uses = 1 - np.eye(len(self) + 1, len(self))
        for fit in self.scored if self.forward else ():
            uses[fit, fit:] = 0
        return uses

    def training(self, fit: int) -> slice | Ints:
        """The rows that a fit learns from."""
        n_rows = self.slices[-1].stop
        if fit == len(self):
            return slice(0, n_rows)
        if not self.uses[fit, fit:].any():
            return slice(0, self.slices[fit].start)
        return outside(self.slices[fit], n_rows)

    def combine(self, parts: Floats) -> Floats:
        """From a sum over each fold, the sum over each fit's rows."""
        return (self.uses @ parts.reshape(len(parts), -1)).reshape(len(parts) + 1, *parts.shape[1:])

    def among(self, rows: Ints) -> Folds:
        """The same folds, as places in some ascending rows."""
        bounds = np.searchsorted(rows, [0, *(fold.stop for fold in self.slices)]).tolist()
        return Folds([slice(*ends) for ends in pairwise(bounds)], self.forward)
