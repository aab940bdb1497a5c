"""Feature matrices, which are dense or sparse."""

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix


def dense(block: Matrix) -> Floats:
    """A matrix as a NumPy array."""
    return block.toarray() if sparse.issparse(block) else block


def side_by_side(*blocks: Matrix) -> Matrix:
    """The columns of several blocks, sparse if the first is."""
    if sparse.issparse(blocks[0]):
        return sparse.hstack([sparse.csr_array(block, dtype=float) for block in blocks], format="csr")
    return np.hstack([dense(block) for block in blocks], dtype=float)


def indicators(numbers: Ints, count: int, dtype: type = np.float32) -> Matrix:
    """A sparse row for each number, with a 1 in its column, or nothing for a negative one."""
    known = numbers >= 0
    starts = np.r_[0, np.cumsum(known)].astype(np.int32)
    return sparse.csr_array((np.ones(starts[-1], dtype), numbers[known], starts), (len(numbers), count))


def densest(X: Matrix, most: int) -> Ints:
    """The columns with the fewest zeros."""
    return np.sort(np.argsort(-np.ravel((X != 0).sum(axis=0)), kind="stable")[:most])


def some_columns(X: Matrix, columns: Ints) -> Matrix:
    """Some ascending columns, with no copy if they are all."""
    if not len(columns):
        return np.empty((X.shape[0], 0))
    return X if len(columns) == X.shape[1] else X[:, columns]


def principal_axes(X: Matrix, count: int, seed: int | None = 0) -> tuple[Floats, Floats]:
    """Features x at most `count` leading right singular vectors, and their singular values."""
    from sklearn.utils.extmath import randomized_svd

    if not (count := min(count, *X.shape)):
        return np.empty((X.shape[1], 0), np.float32), np.empty(0)
    _, strengths, axes = randomized_svd(X.astype(np.float32), count, n_iter=5, random_state=seed)
    return np.ascontiguousarray(axes.T), strengths
