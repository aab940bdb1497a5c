"""Putting number columns on one scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Mask, Matrix

from ..storage.saved import saved
from .matrices import dense

MIN_COUNT_COLUMNS = 100
ROWS_TO_JUDGE_BY = 20_000


@saved("standardiser", "centre spread flagged")
@dataclass(frozen=True)
class Standardiser:
    """Mean 0 and variance 1. A missing value becomes the mean, flagged if training had any."""

    centre: Floats
    spread: Floats
    flagged: Ints

    @classmethod
    def learn(cls, block: Matrix) -> Standardiser:
        values = dense(block)
        seen = ~np.isnan(values)
        counts = np.maximum(seen.sum(axis=0), 1)
        centre = values.sum(axis=0, where=seen, dtype=float) / counts
        deviations = values - centre
        spread = np.sqrt(np.square(deviations, out=deviations).sum(axis=0, where=seen) / counts)
        constant = spread <= 1e-14 * np.abs(centre)
        return cls(centre, np.where(constant, 1 + np.abs(centre), spread), np.flatnonzero(~seen.all(axis=0)))

    def scale(self, block: Matrix) -> tuple[Floats, Mask]:
        """The standardised values, and the flags of the missing ones."""
        values = np.subtract(dense(block), self.centre, order="C")
        values /= self.spread
        missing = np.isnan(values)
        values[missing] = 0
        return values, missing[:, self.flagged]


def count_columns(block: Matrix) -> Mask:
    """The columns to keep sparse: if many are mostly zero, as words or tags are, those and other 0/1 ones.

    Standardising them would blow up the rarest. Content decides, so a dense copy gives the same model.
    """
    sample = block[:: max(1, block.shape[0] // ROWS_TO_JUDGE_BY)]
    filled = np.ravel((sample != 0).sum(axis=0))
    rare = filled < 0.5 * sample.shape[0]
    if rare.sum() < MIN_COUNT_COLUMNS:
        return np.zeros(len(rare), bool)
    return rare | (np.ravel((sample == 1).sum(axis=0)) == filled)


def count_scale(block: Matrix) -> Floats:
    """The typical size of each column's non-zero values."""
    counts = scaled_counts(block, np.ones(block.shape[1]))
    totals = np.bincount(counts.indices, np.abs(counts.data), block.shape[1])
    return np.where(totals > 0, totals / np.maximum(np.bincount(counts.indices, None, block.shape[1]), 1), 1)


def scaled_counts(block: Matrix, scale: Floats) -> Matrix:
    """Count columns as a sparse matrix, divided by their scale. A missing count is zero."""
    if sparse.issparse(block):
        block = block.tocsr(copy=True)
        block.sum_duplicates()
        block.eliminate_zeros()
        values, columns, starts = block.data, block.indices, block.indptr
    else:
        # Several times quicker than SciPy's conversion, which goes through coordinates.
        positions = np.flatnonzero(block != 0)
        values, columns = block.ravel()[positions], positions % block.shape[1]
        starts = np.searchsorted(positions, np.arange(block.shape[0] + 1) * block.shape[1])
    values = values / scale[columns]
    values[np.isnan(values)] = 0
    return sparse.csr_array((values, columns.astype(np.int32), starts.astype(np.int32)), shape=block.shape)
