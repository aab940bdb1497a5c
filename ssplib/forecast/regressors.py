"""A user's own scikit-learn regressor as the forecaster."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Matrix
from oracles.learners import Constant, fit_model, model_output

from ..storage.saved import saved
from .cells import Cells
from .features import Features


@saved("columnregressors", "models")
@dataclass(frozen=True)
class ColumnRegressors:
    """One fitted copy of the regressor for each column."""

    models: list[Any]

    @classmethod
    def fit(cls, regressor: Any, features: Features, cells: Cells, without: slice) -> ColumnRegressors:
        """Fit on the rows outside a fold. A column that is not seen there gets the mean of the others."""
        models: list[Any] = [Constant(float(np.nanmean(cells.statistics[2])))] * cells.n_columns
        for block in cells.blocks:
            keep = (block.rows < without.start) | (block.rows >= without.stop)
            seen = features[block.rows[keep]]
            for column, values in zip(block.columns.tolist(), block.values[keep].T, strict=True):
                if len(values):
                    models[column] = fit_model(regressor, _design(seen, column), values, np.ones(len(values)))
        return cls(models)

    @property
    def n_columns(self) -> int:
        return len(self.models)

    def predict(self, features: Features) -> Floats:
        """The forecast, rows x columns."""
        outputs = [model_output(model, _design(features, column)) for column, model in enumerate(self.models)]
        return np.column_stack(outputs).astype(float)


def _design(features: Features, column: int) -> Matrix:
    if features.local is None:
        return features.matrix
    parts = [features.matrix, features.local[:, column]]
    return sparse.hstack(parts, format="csr") if sparse.issparse(features.matrix) else np.hstack(parts)
