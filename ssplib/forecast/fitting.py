"""Fitting whatever a user passes as the forecaster."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from oracles.arrays import contiguous_folds

from ..data import Log
from ..errors import InputError
from .default import default_members
from .members.regressor import EachItem
from .protocol import CrossFit
from .stack import Stack

FOLDS = 3


def fit_forecast(forecaster: Any, log: Log, *, seed: int | None = 0) -> CrossFit:
    """Cross-fit "auto", a `Forecaster` or a scikit-learn regressor to a prepared log."""
    forecaster = as_forecaster(forecaster, seed)
    folds = forecaster.folds(log) if isinstance(forecaster, Stack) else contiguous_folds(len(log), FOLDS)
    return CrossFit.of(forecaster, log, folds)


def as_forecaster(forecaster: Any, seed: int | None = 0) -> Any:
    """The `Forecaster` that an estimator's parameter stands for."""
    if isinstance(forecaster, str) and forecaster == "auto":
        return Stack(default_members(), seed)
    if isinstance(forecaster, Stack):
        members = [
            as_forecaster(each, seed) if hasattr(each, "predict") else each for each in forecaster.members
        ]
        return replace(forecaster, members=members)
    if isinstance(forecaster, type) or not hasattr(forecaster, "fit") or _is_classifier(forecaster):
        raise InputError(
            "forecaster must be 'auto', None or a scikit-learn regressor, or a Forecaster; "
            f"got {forecaster!r}"
        )
    is_regressor = hasattr(forecaster, "predict") and not hasattr(forecaster, "forecast")
    return EachItem(forecaster, seed) if is_regressor else forecaster


def _is_classifier(estimator: Any) -> bool:
    return (
        hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().estimator_type == "classifier"
    )
