"""Trying any forecaster fold by fold, and spreading its fits through joblib's active configuration."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from oracles.arrays import Floats, Rows

from ..data import Log
from .folds import Folds
from .protocol import checked
from .search import Search, Trial


def try_member(member: Any, search: Search, earlier: Floats | None = None) -> Trial:
    """Score a member on the last fold. If it helps there, score the others and add it to the search.

    A member that refines the search's base is given `earlier`, the base's out-of-fold forecast of the log.
    """
    log, validation, folds = search.log, search.validation, search.validation.folds
    *others, last = folds.scored
    if hasattr(member, "tuned"):
        member = member.tuned(*_training(log, earlier, folds.training(last)))
    done: dict[int, Any] = {}
    held_out = np.zeros(len(validation.places))

    def score(fits: list[int]) -> None:
        forecasts = _run(partial(_fit, member, log, earlier, folds.training(fit)) for fit in fits)
        for fit, (forecast,) in zip(fits, forecasts, strict=True):
            fold, span = folds.slices[fit], validation.spans[fit]
            pairs: list[Any] = [validation.rows[span] - fold.start, validation.items[span]]
            pairs += [] if earlier is None else [search.trials[0].held_out[span].copy()]
            held_out[span], done[fit] = checked(forecast, log[fold], *pairs), forecast

    score([last])
    if helps := not (search.trials and getattr(member, "needs_trial", True)) or search.helps(held_out):
        score(others)
    final = Folds(folds.slices)
    jobs: list[Any] = [
        partial(list, [done[fit]])
        if fit in done and (final.uses[fit] == folds.uses[fit]).all()
        else partial(_fit, member, log, earlier, final.training(fit))
        for fit in range(len(final) + 1)
    ]
    trial = Trial(type(member).__name__, held_out, jobs)
    search.trials += [trial] if helps else []
    return trial


def finish(trials: Sequence[Trial]) -> list[list[Any]]:
    """For each trial, a forecast without each fold and then one from every row."""
    results = iter(_run(job for trial in trials for job in trial.jobs))
    return [list(chain.from_iterable(next(results) for _ in trial.jobs)) for trial in trials]


def _run(jobs: Iterable[Callable[[], Sequence[Any]]]) -> list[Sequence[Any]]:
    from joblib import Parallel, delayed

    return Parallel()(delayed(job)() for job in jobs)


def _fit(member: Any, log: Log, earlier: Floats | None, rows: Rows) -> list[Any]:
    member = deepcopy(member)
    return [(member.fit if earlier is None else member.refine)(*_training(log, earlier, rows))]


def _training(log: Log, earlier: Floats | None, rows: Rows) -> tuple[Any, ...]:
    rows = rows if log.observed.sizes[rows].any() else slice(None)
    return (log[rows],) if earlier is None else (log[rows], earlier[log.observed.take(rows)[1]])
