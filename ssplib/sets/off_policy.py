"""Pricers for a set log, around a fitted model's forecast or a plain one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Log
from ..errors import InputError
from ..evaluation.feedback import Feedback
from ..evaluation.set_pricer import RowValues, SetPricer
from .arguments import action_numbers, check_actions
from .model import SetModel

Baseline = float | Floats | Callable[[slice], Floats]


def row_values(picks: Any, log: Log, forecast: Baseline = 0.0) -> RowValues:
    """Each row's estimates for any policy's picks.

    `forecast` is the reward expected of each action, and must not have been fitted on this log: a number,
    an array that broadcasts to rows x actions, or a function from a slice of rows to such an array.
    """
    return plain_pricer(log, forecast).price(checked_picks(picks, log))


def model_pricer(model: SetModel, log: Log) -> SetPricer:
    """A curve that the user gave is exact. One from training stands in only where this log has none."""
    known = model.attention if model.attention and model.attention.is_identified else None
    forecast = partial(model.expected, log)
    feedback = Feedback.of(log, known if known and not known.covariance.any() else None, forecast)
    if known and not (feedback.attention and feedback.attention.is_identified):
        feedback = replace(feedback, attention=known)
    return SetPricer(feedback, forecast, model.reward_range)


def plain_pricer(log: Log, forecast: Baseline, possible_rewards: tuple[float, ...] = ()) -> SetPricer:
    table = np.asarray(forecast(slice(0, len(log))) if callable(forecast) else forecast)
    if not np.isfinite(table).all():
        raise InputError("forecast must be finite")
    table, log = np.broadcast_to(table, (len(log), log.n_items)), log.self_encoded()
    return SetPricer(Feedback.of(log), lambda rows, items: table[rows, items], possible_rewards)


def checked_picks(picks: Any, log: Log) -> Ints:
    actions = action_numbers("picks", picks, len(log))
    check_actions("picks", actions, log.n_items, log.allows)
    return actions
