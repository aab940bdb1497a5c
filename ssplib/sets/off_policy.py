"""Pricers for a set log, around a fitted model's forecast or a plain one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Log
from ..data.pairs import spaced_rows
from ..errors import InputError, listing, note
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


def replayable(log: Log) -> Log:
    """An encoded log in which no feature gives away what was shown.

    If only the shown actions have today's price, a policy would favour them for it, and so seem to agree
    with the logger. Every action then gets its usual values.
    """
    offers, known = log.offers, log.encoding.usual.names if log.encoding else []
    if offers is None or not len(offers) == len(log.observed) < log.n_allowed().sum():
        return log
    rest = offers.without(known)  # what is only there to be capped
    plain = replace(log, offers=rest) if rest.names else replace(log, offers=None, offered=None)
    some = spaced_rows(len(log.items), 2_000)
    own, usual = (each.pair_features(log.rows[some], log.items[some]) for each in (log, plain))
    if abs(own - usual).sum() > 1e-3:
        names = listing(name for name in offers.names if name in known)
        note(
            f"The log has {names} only for the shown actions, so the policy is judged at their usual values."
        )
    return plain


def model_pricer(model: SetModel, log: Log) -> SetPricer:
    """A curve that the user gave is exact. One from training stands in where this log's is too short."""
    known = model.attention if model.attention and model.attention.is_identified else None
    forecast = partial(model.expected, log)
    feedback = Feedback.of(log, known if known and not known.covariance.any() else None, forecast)
    own = feedback.attention
    if known and not (own and own.is_identified and len(own.weights) >= min(len(known.weights), model.size)):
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
