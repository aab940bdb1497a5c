"""The features that stand beside the components in one block's fit, kept as narrow as that block allows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ...data.matrices import dense


@dataclass(frozen=True)
class Extras:
    """A dense design that stands for a wider one.

    Attributes:
        widen: turns its slopes (fits x features x items) into those of the wider design.
        trust: the share of the prior variance that each feature gets, in each fit.
    """

    design: Floats
    widen: Callable[[Floats], Floats] = np.asarray
    trust: Floats | float = 1.0

    @classmethod
    def subset(cls, design: Matrix, features: Ints, trust: Floats | float = 1.0) -> Extras:
        """Some of the features. The others get no slope."""

        def widen(slopes: Floats) -> Floats:
            wide = np.zeros((len(slopes), design.shape[1], slopes.shape[2]), np.float32)
            wide[:, features] = slopes
            return wide

        return cls(dense(design[:, features]), widen, trust)

    @classmethod
    def narrowed(cls, design: Matrix) -> Extras:
        """A dense design itself, or the span of its rows if they are few."""
        from scipy import linalg

        n_rows, width = design.shape
        if n_rows > 0.7 * width:
            return cls(design)
        kernel = (design @ design.T).astype(float)
        root = linalg.cholesky(kernel + 1e-4 * (kernel.max() + 1e-6) * np.eye(n_rows), lower=True)

        def widen(slopes: Floats) -> Floats:
            duals = linalg.solve_triangular(root, np.hstack(list(slopes)), lower=True, trans="T")
            return (design.T @ duals).reshape(width, len(slopes), -1).transpose(1, 0, 2)

        return cls(root.astype(np.float32), widen)
