"""Partial feedback: the exact expectation of every estimate that training and evaluation use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from oracles.arrays import Array, Ints
from oracles.feedback import (
    ShownCosts,
    TotalCosts,
    membership,
    pair_weights,
    pseudoinverse,
    slot_weights,
    uniform_weights,
)
from oracles.problem import Feedback
from ssplib.evaluation.feedback import Feedback as LogFeedback
from ssplib.sets import propensities
from ssplib.sets.inputs import make_log
from ssplib.sets.set_select import forbid, induced_problem

from ..study import Ledger
from . import loggers
from .brute import subsets
from .loggers import Logger, Shown, every_logger, pair_chances, slot_chances, slots

OFFSET: Any = Fraction(1, 2)
ROUNDING = 1e-12
as_fractions = np.frompyfunc(lambda number: Fraction(number).limit_denominator(10**6), 1, 1)


def check_shown(ledger: Ledger, n_actions: int, denominator: int) -> None:
    """Any logger over sets of any size, with the chance that an action is in the set as its propensity."""
    for logger in every_logger(list(filter(None, subsets(n_actions))), denominator):
        chances, shown = pair_chances(logger, n_actions).diagonal(), slots(logger)
        weights = 1 / np.where(shown >= 0, chances[shown], 1)
        errors = _errors(logger, n_actions, partial(_shown_costs, shown, weights))
        _record(ledger, "shown-unbiased", logger, errors[:, chances > 0] == 0)


def check_slots(ledger: Ledger, n_actions: int, values: Sequence[int]) -> None:
    """Loggers that fill a slot at a time, with weights that depend on what the earlier slots hold."""
    for first, size in product(product(values, repeat=n_actions), range(1, n_actions + 1)):
        weights = partial(_rotated, first)
        logger = loggers.sequential(weights, size)
        recorded = np.array([slot_chances(weights, order) for order in logger])
        shown = slots(logger)
        errors = _errors(logger, n_actions, partial(_shown_costs, shown, slot_weights(shown, recorded)))
        _record(ledger, "slots-unbiased", logger, errors == 0)


def check_totals(ledger: Ledger, n_actions: int, sizes: Sequence[int], denominator: int) -> None:
    """A difference must be unbiased for all costs if it lies in the range of Gamma, and only then."""
    sets = [shown for shown in subsets(n_actions) if len(shown) in sizes]
    for logger in every_logger(sets, denominator):
        gamma, shown = pair_chances(logger, n_actions), slots(logger)
        rounded = gamma.astype(float) + 1e-13 * np.eye(n_actions)  # as if it had been through a file
        inverse = as_fractions(pseudoinverse(rounded))
        projection = gamma @ inverse
        # Penrose's conditions show that rounding to fractions found the exact pseudoinverse.
        exact = (
            (projection @ gamma == gamma) & (inverse @ projection == inverse) & (projection == projection.T)
        )
        errors = _errors(logger, n_actions, partial(_total_costs, shown, pair_weights(shown, inverse)))
        outside = projection - np.eye(n_actions, dtype=int)
        agrees = [
            (errors[:, a] == errors[:, b]).all() == (outside[a] == outside[b]).all()
            for a, b in combinations(range(n_actions), 2)
        ]
        _record(ledger, "totals-unbiased", logger, np.array(agrees) & exact.all())


def check_uniform_totals(ledger: Ledger, n_actions: int) -> None:
    for actions in subsets(n_actions):
        for size in range(1, len(actions)):
            logger = loggers.uniform(actions, size)
            members = membership(shown := slots(logger), n_actions)
            allowed = np.tile(np.isin(range(n_actions), actions), (len(shown), 1))
            weights = uniform_weights(members, allowed, np.full(len(shown), Fraction(size, len(actions))))
            errors = _errors(logger, n_actions, partial(_total_costs, shown, weights))
            _record(ledger, "totals-unbiased", logger, errors[:, actions] == 0)


def check_propensities(ledger: Ledger, n_actions: int, values: Sequence[int]) -> None:
    """The helpers, and the checked log that is built on them, work in floats: they may differ by rounding."""
    rewards = np.arange(n_actions) ** 2 - 1.0
    for logger, singles, pairs in _common_loggers(n_actions, values):
        gamma, shown = pair_chances(logger, n_actions).astype(float), slots(logger)
        errors = [singles[0] - gamma.diagonal(), (pairs[0] - gamma).ravel()]
        log = make_log(
            np.zeros((len(shown), 1)), rewards[shown], shown, singles[0][shown], n_actions=n_actions
        )
        seen = LogFeedback.of(log.prepared()).partial(slice(None))
        expected = np.array(list(logger.values()), float) @ seen.estimate(0.25)
        errors.append((expected + rewards)[gamma.diagonal() > 0])
        _record(ledger, "propensities", logger, abs(np.concatenate(errors)).max() < ROUNDING)


def _common_loggers(n_actions: int, values: Sequence[int]) -> Iterator[tuple[Logger, Array, Array]]:
    """Each logger, with what the product says of its actions and of its pairs."""
    for size in range(1, n_actions + 1):
        for actions in filter(None, subsets(n_actions)):
            given: tuple[Any, ...] = np.isin(range(n_actions), actions), size
            yield (
                loggers.uniform(actions, size),
                propensities.uniform_propensities(*given),
                propensities.uniform_pairs(*given),
            )
            for greedy in combinations(actions, size):
                logger, given = (
                    loggers.epsilon_greedy(actions, greedy, Fraction(1, 4)),
                    (given[0], [greedy], 0.25),
                )
                yield (
                    logger,
                    propensities.epsilon_greedy_propensities(*given),
                    propensities.epsilon_greedy_pairs(*given),
                )
        for weights in filter(any, product(values, repeat=n_actions)):
            logger, given = loggers.sequential(partial(loggers.fixed, weights), size), (weights, size)
            yield logger, propensities.softmax_propensities(*given), propensities.softmax_pairs(*given)


def _errors(logger: Logger, n_actions: int, observe: Callable[[Array], Feedback]) -> Array:
    """The bias of each action's cost, in many settings (settings x actions).

    The settings are each unit vector of costs with the classical offset, a mixed one with hints, and that
    again at the second position, after each first pick.
    """
    chances, everything = np.array(list(logger.values())), np.ones((len(logger), n_actions), bool)
    errors = [
        chances @ induced_problem(everything, everything, observe(costs)).costs - costs
        for costs in np.eye(n_actions, dtype=object)
    ]
    costs = np.array([Fraction((-2) ** action, 3) for action in range(n_actions)])
    first = induced_problem(everything, everything, observe(costs), hints=everything * (1 - costs[::-1]))
    for problem in [first, *(forbid(first, np.full(len(logger), pick)) for pick in range(n_actions))]:
        errors.append(chances @ problem.costs - costs)
    return np.array(errors)


def _shown_costs(shown: Ints, weights: Array, costs: Array) -> ShownCosts:
    return ShownCosts(n_classes=len(costs), shown=shown, costs=costs[shown], weights=weights, offset=OFFSET)


def _total_costs(shown: Ints, weights: Array, costs: Array) -> TotalCosts:
    totals = np.where(shown >= 0, costs[shown], 0).sum(axis=1)
    return TotalCosts(members=membership(shown, len(costs)), totals=totals, weights=weights, offset=OFFSET)


def _rotated(weights: Sequence[int], earlier: Shown) -> Sequence[int]:
    return np.roll(weights, sum(earlier) + len(earlier)).tolist()


def _record(ledger: Ledger, claim: str, logger: Logger, holds: Any) -> None:
    ledger.check(
        claim, holds, "the logger " + ", ".join(f"{shown}: {chance}" for shown, chance in logger.items())
    )
