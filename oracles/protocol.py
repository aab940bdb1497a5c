"""The oracle protocol, and the only two ways in which the reductions call an oracle."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .arrays import Ints, contiguous_folds, outside
from .errors import InputError
from .problem import NO_CLASS, Problem, Query

CROSS_FIT_FOLDS = 3


@runtime_checkable
class Oracle(Protocol):
    """A learner for constrained cost-sensitive classification. Each subproblem gets its own copy.

    Two members are optional. `fit_predict(problem)` fits and returns choices for the training rows
    that do not flatter the oracle; without it they are cross-fitted. `follows_hints_`, when true after
    fitting, promises that the choice is `cheapest(hints, allowed)`, which lets callers skip the oracle.
    """

    def fit(self, problem: Problem) -> Any:
        """Learn from a problem, leaving its arrays unchanged."""

    def predict(self, query: Query) -> Ints:
        """An allowed class for each row, or -1 where none is allowed."""


def learn(oracle: Oracle, problem: Problem, *, held_out: bool = True) -> tuple[Oracle, Ints]:
    """Fit a copy of an oracle. Return it, and its choices on the training rows.

    With `held_out` the choices are made out of fold, because a learner that memorises its rows would
    otherwise bias every problem that is built on them.
    """
    fitted = deepcopy(oracle)
    if held_out and hasattr(fitted, "fit_predict"):
        return fitted, _checked(fitted, fitted.fit_predict(problem), problem)
    fitted.fit(problem)
    n_rows = len(problem.allowed)
    if not held_out or n_rows < 2 * CROSS_FIT_FOLDS:
        return fitted, choose(fitted, problem.ask())
    choices = []
    for fold in contiguous_folds(n_rows, CROSS_FIT_FOLDS):
        partial = deepcopy(oracle)
        partial.fit(problem.take(outside(fold, n_rows)))
        choices.append(choose(partial, problem.ask(fold)))
    return fitted, np.concatenate(choices)


def choose(oracle: Oracle, query: Query) -> Ints:
    """Ask a fitted oracle, and refuse an answer that breaks the constraints."""
    return _checked(oracle, oracle.predict(query), query)


def follows_hints(oracle: Oracle) -> bool:
    """Whether a fitted oracle always picks the allowed class with the least hint."""
    return bool(getattr(oracle, "follows_hints_", False))


def seeded(oracle: Oracle, random_state: int | None) -> Oracle:
    """A copy of an oracle in which every `random_state` that was left unset has the given one."""
    if isinstance(oracle, type) or not isinstance(oracle, Oracle):
        raise InputError(
            f"oracle must be an object with fit(problem) and predict(query), such as Guided(); got {oracle!r}"
        )
    if hasattr(oracle, "score"):
        raise InputError(f"oracle={oracle!r} is a plain estimator: wrap it in Regression() or FilterTree()")
    return with_seed(oracle, random_state)


def with_seed(estimator: Any, random_state: int | None) -> Any:
    """A copy of any estimator, with its unset seeds and those of its parts set."""
    from sklearn.base import clone  # slow to import, and only fitting needs it

    copy = clone(estimator, safe=False)
    if hasattr(copy, "get_params"):
        unset = [name for name, value in copy.get_params().items() if value is None]
        copy.set_params(**{name: random_state for name in unset if name.endswith("random_state")})
    return copy


def _checked(oracle: Oracle, answer: Ints, query: Query) -> Ints:
    choices, (n_rows, n_classes) = np.asarray(answer), query.allowed.shape
    name = type(oracle).__name__
    if choices.shape != (n_rows,) or choices.dtype.kind not in "iu":
        raise InputError(
            f"{name} must return one integer a row, {n_rows} in all; got {choices.dtype} {choices.shape}"
        )
    in_range = (choices >= 0) & (choices < n_classes)
    doubtful = np.flatnonzero(~(in_range & query.allowed[np.arange(n_rows), choices * in_range]))
    wrong = doubtful[(choices[doubtful] != NO_CLASS) | query.allowed[doubtful].any(axis=1)]
    if len(wrong):
        raise InputError(f"{name} chose class {choices[wrong[0]]} in row {wrong[0]}, where it is not allowed")
    return choices
