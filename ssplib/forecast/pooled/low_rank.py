"""The truncated singular value decomposition. scikit-learn's takes longer to import than to run."""

import numpy as np

from oracles.arrays import Floats, Matrix

OVERSAMPLING = 10
POWER_ITERATIONS = 4


def right_singular(matrix: Matrix, rank: int) -> tuple[Floats, Floats]:
    """Up to `rank` leading singular values, none of them zero, and their vectors as columns x rank.

    Randomised subspace iteration, which is exact once `rank` nears the number of columns.
    """
    width = matrix.shape[1]
    if rank + OVERSAMPLING >= width:
        basis = np.eye(width, dtype=matrix.dtype)
    else:
        basis = np.random.default_rng(0).standard_normal((width, rank + OVERSAMPLING)).astype(matrix.dtype)
        for _ in range(POWER_ITERATIONS):
            basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    scores = np.asarray(matrix @ basis, float)
    squares, turn = np.linalg.eigh(scores.T @ scores)
    kept = np.flatnonzero(squares > 1e-9 * squares.max(initial=0))[::-1][:rank]
    return np.sqrt(squares[kept]), basis @ turn[:, kept]
