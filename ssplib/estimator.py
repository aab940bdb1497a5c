"""What the scikit-learn estimators of both jobs share."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from oracles.arrays import Array

from .data.schema import Schema
from .storage.archive import save
from .storage.atomic import FilePath


class DecisionEstimator(BaseEstimator):
    """A scikit-learn estimator around a `Model`, which `fit` leaves in `model_`."""

    model_: Any

    @property
    def fitted(self) -> Any:
        """`model_`, or a clear error. scikit-learn's own check takes longer than a one-row prediction."""
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self.model_

    @property
    def schema_(self) -> Schema:
        """How each column was read, and the names of the items."""
        return self.fitted.schema

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file, atomically. `ssplib.load` reads it."""
        save((self.fitted, self.get_params(deep=False)), path)

    @property
    def n_features_in_(self) -> int:
        """How many columns `X` had in fitting."""
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if `X` was a frame."""
        if not self.schema_.by_name:
            raise AttributeError("feature_names_in_ is known only after fitting on a frame")
        return np.array(list(self.schema_.columns), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags
