"""Sharing out a row's total among its items, when only the total was seen."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, contiguous_folds

from ...data import Log
from ..item_means import sums_design

MAX_ENTRIES = 20_000_000
FOLDS = 4
PENALTIES = (1.0, 10.0, 100.0)


def credits(log: Log, components: Floats) -> Floats:
    """By pair, the appeal, or else the total less a held-out linear forecast of the item's companions.

    Crediting it with the whole total would reward an item for the company that it keeps.
    """
    from scipy.sparse.linalg import lsqr

    sums, sides = sums_design(log)
    level = sides.sum() / sums.sum()
    excess = sides - level * sums.sum(axis=1)
    context = np.hstack([np.ones((len(log), 1)), components[:, : MAX_ENTRIES // len(log.items)]])[log.rows]
    width = context.shape[1]
    places = log.items[:, None].astype(np.intp) * width + np.arange(width)
    entries = context.ravel(), places.ravel(), np.arange(len(context) + 1) * width
    own = sparse.csr_array(entries, shape=(len(context), log.n_items * width))
    by_pair = sparse.hstack([own, sparse.csr_array(context)], format="csr")
    design = sums @ by_pair

    def held_out(penalty: float) -> Floats:
        stretch = np.tile(np.r_[1.0, np.full(width - 1, penalty**-0.5)], log.n_items + 1)
        parts = np.zeros(len(context))
        for fold in contiguous_folds(len(sides), FOLDS):
            inside = slice(sums.indptr[fold.start], sums.indptr[fold.stop])
            if len(rest := np.r_[: fold.start, fold.stop : len(sides)]):
                slopes = lsqr(
                    design[rest] * stretch, excess[rest], damp=1, atol=1e-4, btol=1e-4, iter_lim=100
                )[0]
                parts[inside] = by_pair[inside] @ (stretch * slopes)
        return parts

    parts = min(map(held_out, PENALTIES), key=lambda parts: ((excess - sums @ parts) ** 2).sum())
    misses = np.repeat(excess - sums @ parts, np.diff(sums.indptr))
    return level + parts + misses / np.where(sums.data > 0, sums.data, 1)
