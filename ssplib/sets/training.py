"""From a log to a `SetModel`: check the feedback, forecast, and train an oracle a position."""

from dataclasses import replace
from typing import Any

import numpy as np

from oracles.arrays import Ints
from oracles.guided import Guided
from oracles.protocol import Oracle, follows_hints

from ..data import Log
from ..data.outliers import without_wild_values
from ..data.pairs import spaced_rows
from ..errors import InputError, listing
from ..evaluation.feedback import Feedback
from ..evaluation.training_rows import TrainingRows
from ..evaluation.visitors import with_visitors_together
from ..forecast.fitting import fit_forecast
from ..forecast.protocol import CrossFit
from ..limits import MAX_DENSE_CELLS, check_limit
from .debiasing import debiased
from .model import SetModel
from .periods import with_period_levels
from .set_select import induced_problem, train
from .shortlist import Shortlist
from .support_fitting import fit_support

DENSE_CELLS = 5_000_000
# Up to this many positions each get the whole budget of cells; more than that share it.
FULL_BUDGET_POSITIONS = 3
# The default oracle corrects action by action, and with fewer observations of each it has nothing to go on.
LEAST_OBSERVATIONS_AN_ACTION = 5


def fit_model(
    log: Log, size: int, oracle: Oracle, forecaster: Any, attention: Any, seed: int | None
) -> SetModel:
    """Learn to pick sets of up to `size`. `SetSelect` describes the arguments."""
    if size > log.n_items:
        raise InputError(
            f"size is {size}, but there are only {log.n_items} actions: {listing(log.schema.actions)}"
        )
    if attention is not None and log.positions is None:
        raise InputError("attention describes the slots, but the log has no positions")
    log = log.prepared()
    training_rows = TrainingRows.of(log)
    feedback = Feedback.of(with_visitors_together(without_wild_values(log)), attention)
    feedback = replace(feedback, log=with_period_levels(feedback.log))
    model = SetModel(
        schema=log.schema,
        encoding=log.encoding,  # type: ignore[arg-type]
        forecast=None,
        training_rows=training_rows,
        policies=(None,) * size,
        reward_range=feedback.reward_range,
        log_summary={"oracle": type(oracle).__name__, **feedback.summary()},
        attention=feedback.attention,
        times_shown=log.counts,
        reward_spread=float(np.std(feedback.log.shares)),
    )
    if forecaster is None:
        return _as_published(model, oracle, feedback)
    cross_fit = fit_forecast(forecaster, feedback.log, seed=seed)
    cells = DENSE_CELLS * FULL_BUDGET_POSITIONS // max(size, FULL_BUDGET_POSITIONS)
    rows = spaced_rows(len(log), cells // log.n_items)
    has_nothing_to_add = False
    if isinstance(oracle, Guided):  # it also debiases its hints, where a logged propensity tells something
        is_estimated = (feedback.kind, feedback.source) == ("shown", "estimated")
        if feedback.kind == "shown" and not is_estimated:
            cross_fit = debiased(
                cross_fit, np.minimum(feedback.weights, feedback.weight_cap), oracle.evidence
            )
        is_thin = feedback.log.observed.sizes[rows].sum() < LEAST_OBSERVATIONS_AN_ACTION * log.n_items
        # Propensities that were estimated from the context reveal nothing that the default forecaster missed.
        has_nothing_to_add = is_thin or (is_estimated and isinstance(forecaster, str))
    model = replace(model, forecast=cross_fit.whole, support=fit_support(feedback, seed))
    return model if has_nothing_to_add else _with_hints(model, oracle, feedback, cross_fit, rows)


def _as_published(model: SetModel, oracle: Oracle, feedback: Feedback) -> SetModel:
    log = feedback.log
    check_limit("rows x actions without a forecaster", len(log) * log.n_items, MAX_DENSE_CELLS)
    problem = induced_problem(
        log.features, log.allowed(), feedback.seen(slice(None), np.inf), weights=log.weights
    )
    policies = train(oracle, problem, model.size, held_out=False)
    return replace(model, policies=tuple(policies), mean_rewards=feedback.action_means())


def _with_hints(
    model: SetModel, oracle: Oracle, feedback: Feedback, cross_fit: CrossFit, rows: Ints
) -> SetModel:
    part = feedback.log[rows]
    shortlist = Shortlist(part, None, part.allowed())
    if part.candidates is None:
        rewards = cross_fit.held_out_rows(rows)
    else:
        places, items = shortlist.cells()
        rewards = shortlist.spread(cross_fit.held_out_pairs(rows[places], items), 0)
    hints = -(rewards if model.support is None else model.support.table(shortlist, rewards))
    seen = feedback.seen(rows, feedback.weight_cap)
    policies = train(
        oracle, induced_problem(part.features, shortlist.allowed, seen, hints, part.weights), model.size
    )
    return replace(model, policies=tuple(None if follows_hints(policy) else policy for policy in policies))
