"""The set pricer's expectation, and the propensities of exploration. Both work in floats, which round.

Each log holds every outcome in proportion to its chance, or is weighted by it, so its mean is an expectation.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints
from ssplib import SetSelect
from ssplib.evaluation.feedback import Feedback
from ssplib.evaluation.set_pricer import SetPricer
from ssplib.forecast.item_means import ItemLevels
from ssplib.sets.evaluation import evaluate_sets
from ssplib.sets.exploration import explored
from ssplib.sets.inputs import make_log
from ssplib.sets.set_select import Caps, top_actions

from .. import fitted
from ..study import Ledger
from . import loggers
from .brute import assignments, fits
from .default_sets import CAPS, N_ACTIONS
from .loggers import Logger

CLAIM, ROUNDING = "set-value-unbiased", 1e-9
KINDS = "positions", "no positions", "totals"
APPEALS, NOISE, ATTENTION = np.array([[5.0, -1, 2], [1, 3, 7]]), np.array([9, -12, 10]), np.array([0.25, 1])
SHARE = 0.3
# From each row's request, whether it explores, and where its draw starts: the actions and their propensities.
Draw = Callable[[Ints, bool, Floats], tuple[Ints, Floats]]


class Scripted(np.random.Generator):
    """Gives exploration the numbers that it asks for in turn: who explores, where, and the slots' order."""

    def __init__(self, explores: bool, offsets: Floats) -> None:
        super().__init__(np.random.PCG64(0))
        self.script = [np.full(len(offsets), np.nextafter(SHARE, 0) if explores else SHARE), offsets[:, None]]

    def random(self, size: Any = None, *more: Any, **options: Any) -> Any:
        return self.script.pop(0).reshape(size) if self.script else super().random(size)


def check_report(ledger: Ledger, kind: str, denominator: int) -> None:
    """`evaluate_sets`, for models that learned other rewards, so that their forecasts are wrong."""
    attention = ATTENTION if kind == "positions" else np.ones(2)
    slots: dict[str, Any] = {"positions": range(2)} if kind == "positions" else {}
    X: Ints = np.arange(2).repeat(12)[:, None]
    orders = np.tile(list(permutations(range(3), 2)), (4, 1))
    model, rival = (
        SetSelect(2, attention=attention if slots else None).fit(
            X, taught[X, orders] * attention, orders, np.full(orders.shape, 2 / 3), **slots
        )
        for taught in (np.array([[9, 4, -3], [-3, 9, 4]]), np.array([[-3, 9, 4], [4, 9, -3]]))
    )
    picks, theirs = model.predict([[0], [1]]), rival.predict([[0], [1]])
    for first in loggers.every_logger(list(permutations(range(3), 2)), denominator):
        second = {tuple((a + 1) % 3 for a in shown[::-1]): chance for shown, chance in first.items()}
        gamma = np.array([loggers.pair_chances(each, 3) for each in (first, second)], float)
        # Totals tell the actions apart only if all three pairs are shown.
        if not (gamma if kind == "totals" else gamma.diagonal(axis1=1, axis2=2)).all():
            continue
        X, shown, rewards = _log([first, second, second], denominator)
        given: dict[str, Any] = slots | {"propensities": gamma[X, shown, shown]}
        rewards = rewards * attention
        if kind == "totals":
            rewards, given = rewards.sum(axis=1), {"pair_propensities": gamma[X[:, 0]]}
        result = evaluate_sets(model, X, rewards, shown, against=rival, **given)
        value, other, logged = (
            (APPEALS[X, sets] @ attention).mean() for sets in (picks[X[:, 0]], theirs[X[:, 0]], shown)
        )
        figures = [result.value, result.inverse_propensity, result.difference, result.logger_value]
        errors = np.array(figures, float) - [value, value, value - other, logged]
        ledger.check(CLAIM, abs(errors).max() < ROUNDING, f"{kind}, the logger {first}: errors {errors}")


def check_exploration(ledger: Ledger, n_actions: int, values: Sequence[int]) -> None:
    """Every table of odds, in which 0 is a forbidden action."""
    odds, numbers = 1.0 * assignments(values, n_actions).T[:0:-1], np.arange(n_actions)
    pairs = Caps(np.where(numbers < 4, numbers % 2, -1), np.array([1, 2]))
    apart, most = Caps(np.where(numbers == 1, -1, numbers % 2), 1), Caps(np.where(numbers == 1, -1, 0), 2)
    for size, caps in product(range(1, n_actions), [[], [pairs], [apart], [apart, most], [most, apart]]):
        picks = top_actions(odds, odds > 0, size, caps)

        def draw(rows: Ints, explores: bool, offsets: Floats, given: Any = (picks, caps)) -> Any:
            return explored(given[0][rows], odds[rows], given[1], SHARE, Scripted(explores, offsets))

        _outcomes(ledger, draw, odds > 0, picks, caps, f"l = {size}, {caps}")


def check_served(ledger: Ledger) -> None:
    """A model's exploring log, priced for another policy, under a forecast that is wrong."""
    selector = fitted.pessimistic_selector(N_ACTIONS)
    allowed = np.arange(N_ACTIONS) != np.arange(N_ACTIONS + 1)[:, None]
    X, attention = fitted.contexts(len(allowed), 3), np.array(fitted.ATTENTION)
    # A fitted forecast rounds differently from batch to batch, which would move the ends of the stretches.
    model = replace(selector.fitted, forecast=ItemLevels(np.arange(N_ACTIONS + 1) % 4 + 1.0), support=None)
    requests, appeals = selector._requests(X, allowed, None), np.random.default_rng(0).random(allowed.shape)
    for at_most in CAPS[:2]:

        def draw(rows: Ints, explores: bool, offsets: Floats, at_most: Any = at_most) -> Any:
            return model.serve(requests[rows], None, at_most, SHARE, Scripted(explores, offsets))[::2]

        caps, picks = list(at_most.values()), model.picks(requests, None, at_most)
        rows, shown, recorded, chances = _outcomes(ledger, draw, allowed, picks, caps, f"served, {caps}")
        tried = draw(np.zeros(200, int), True, np.full(200, 0.5))[0]
        ledger.check(CLAIM, len(np.unique(tried, axis=0)) == 6, "an explored set is not shown in every order")
        rewards = appeals[rows[:, None], shown] * attention
        log = make_log(X[rows], rewards, shown, recorded, positions=range(3), schema=model.schema)
        # Rows are weighted here, not repeated, which the check of a log's propensities would take amiss.
        feedback = replace(Feedback.of(replace(log, propensities=None), model.attention), log=log)
        others = top_actions(appeals, allowed, 3)
        values = SetPricer(feedback, partial(model.expected, model.encode(log))).price(others[rows])
        errors = np.bincount(rows, chances * values.doubly_robust)
        errors -= np.take_along_axis(appeals, others, axis=1) @ attention
        ledger.check(CLAIM, abs(errors) < ROUNDING, f"an exploring log, {caps}: errors {errors}")


def _log(by_context: list[Logger], denominator: int) -> tuple[Ints, Ints, Floats]:
    """The contexts, sets and rewards. Each set is shown with noise of either sign."""
    rows = [
        (min(context, 1), sign, *shown)
        for (context, logger), sign in product(enumerate(by_context), (1, -1))
        for shown, chance in logger.items()
        for _ in range(int(chance * denominator))
    ]
    X, signs, shown = np.split(np.array(rows), [1, 2], axis=1)
    return X, shown, APPEALS[X, shown] + signs * NOISE[shown]


def _outcomes(
    ledger: Ledger, draw: Draw, allowed: Any, picks: Ints, caps: list[Caps], case: str
) -> tuple[Ints, Ints, Floats, Floats]:
    """Every set that a request may be served: the request, the set, its propensities, and its true chance."""
    requests = np.arange(len(allowed))
    rows, starts, stops = _pieces(draw, requests)
    tried, usual = draw(rows, True, (starts + stops) / 2), draw(requests, False, 0.0 * requests)
    rows, chances = np.r_[rows, requests], np.r_[SHARE * (stops - starts), np.full(len(requests), 1 - SHARE)]
    served, recorded = np.vstack([tried[0], usual[0]]), np.vstack([tried[1], usual[1]])
    filled, truths = served >= 0, np.zeros((len(requests), allowed.shape[1] + 1))
    np.add.at(truths, (rows[:, None], served), chances[:, None])
    holds = (~filled | (abs(recorded - truths[rows[:, None], served]) < ROUNDING)).all(axis=1)
    holds &= (filled == (picks[rows] >= 0)).all(axis=1) & ((truths[:, :-1] > 0) == allowed).all(axis=1)[rows]
    holds &= [len(set(own := row[row >= 0])) == len(own) and fits(own, caps) for row in served]
    holds &= (usual[0] == picks).all(axis=1)[rows]
    ledger.check(CLAIM, holds, lambda at: f"{case}: request {rows[at]} got {served[at]}, {recorded[at]}")
    return rows, served, recorded, chances


def _pieces(draw: Draw, requests: Ints) -> tuple[Ints, Floats, Floats]:
    """The requests, starts and stops of the stretches of offsets that give one set, found by subdivision."""
    rows, lows, width, steps = requests, np.full(len(requests), ROUNDING / 100), 1 - ROUNDING / 50, 16
    while width > ROUNDING / 100 and len(rows):
        width /= steps
        offsets = lows[:, None] + width * np.arange(steps + 1)
        sets = np.sort(draw(rows.repeat(steps + 1), True, offsets.ravel())[0]).reshape(*offsets.shape, -1)
        places, points = np.nonzero(np.diff(sets, axis=1).any(axis=2))
        rows, lows = rows[places], offsets[places, points]
    rows, cuts = np.r_[requests, rows, requests], np.r_[0.0 * requests, lows, np.ones(len(requests))]
    order = np.lexsort([cuts, rows])
    rows, cuts = rows[order], cuts[order]
    # Chances that should add up to a whole number miss it by rounding, which leaves slivers.
    kept = np.flatnonzero(np.diff(cuts) > ROUNDING / 20)
    return rows[kept], cuts[kept], cuts[kept + 1]
