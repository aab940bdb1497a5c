"""From a log's own columns to the costs that training learns from, and to prices, in floats."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from oracles.arrays import Floats
from ssplib.evaluation.attention import Attention
from ssplib.evaluation.feedback import Feedback
from ssplib.evaluation.set_pricer import SetPricer
from ssplib.sets import propensities
from ssplib.sets.inputs import make_log
from ssplib.sets.set_select import induced_problem

from ..study import Ledger
from . import loggers
from .brute import assignments
from .loggers import Logger

ROUNDING, STEP, REWARDS = 1e-9, 1e-6, np.array([3.0, -1, 8, 4])


def check_logs(ledger: Ledger) -> None:
    """Each kind of log holds all of a logger's sets once, and the chances weigh its rows."""
    for claim, kind, logger, given in _logs():
        shown, chances = loggers.slots(logger), np.array(list(logger.values()), float)
        earned, X = np.where(shown >= 0, REWARDS[shown], 0), np.zeros((len(shown), 0))
        rewards = earned.sum(axis=1) if claim == "totals-unbiased" else earned
        feedback = Feedback.of(make_log(X, rewards, shown, n_actions=len(REWARDS), **given).prepared())
        order = np.roll(np.arange(len(shown)), 1)
        seen: Any = feedback.seen(order)
        allowed = np.ones((len(shown), len(REWARDS)), bool)
        problem = induced_problem(X, allowed, seen, weights=chances[order])
        again = problem.take(np.argsort(order))
        holds = _close(problem.weights @ problem.costs, -REWARDS) and _close(again.weights, chances)
        if kind != "full":
            assert again.feedback is not None
            hints = allowed * REWARDS[::-1]
            holds &= _close(chances @ again.feedback.estimate(hints), -REWARDS)
            holds &= _close(again.costs, again.feedback.estimate(-sum(feedback.reward_range) / 2))
            # Right hints leave nothing to correct, whatever the weights.
            holds &= _close(induced_problem(X, allowed, seen, allowed * -REWARDS).costs, -REWARDS)
            capped: Any = feedback.seen(order, cap := 0.75 * abs(seen.weights).max())
            sizes = abs(seen.weights).max(axis=1, keepdims=True) if "totals" in claim else seen.weights
            holds &= _close(capped.weights, seen.weights * cap / np.maximum(sizes, cap))
        ledger.check(claim, holds, f"a log of kind {kind}, from the logger {logger}")


def check_rows(ledger: Ledger, n_actions: int) -> None:
    """The propensity helpers give each of many rows what they give it alone."""
    masks = assignments((0, 1), n_actions).T.astype(bool)
    weights, greedy = masks * 10.0 ** (4 * np.arange(n_actions)), masks[1:].argmax(axis=1)[:, None]
    calls: list[Any] = [(propensities.uniform_pairs, [masks], 2), (propensities.softmax_pairs, [weights], 2)]
    calls.append((propensities.epsilon_greedy_pairs, [masks[1:], greedy], 0.25))
    for helper, tables, last in calls:
        alone = [helper(*(table[[row]] for table in tables), last) for row in range(len(tables[0]))]
        holds = _close(helper(*tables, last), np.vstack(alone))
        ledger.check("propensities", holds, f"{helper.__name__} on many rows")
    totals = propensities.softmax_propensities(weights, 2).sum(axis=1)
    ledger.check("propensities", _close(totals, masks.sum(axis=1).clip(max=2)), "weights that are far apart")


def check_priced(ledger: Ledger) -> None:
    """The set pricer on sets of unequal sizes: its other figures, and the picks that it must not judge."""
    sets = [(0, 1), (1, 0), (2, 0), (1, 2, 0), (2,), (1, 2)]
    shown = loggers.slots(dict.fromkeys(sets, Fraction(1)))
    gamma = loggers.pair_chances(dict.fromkeys(sets, Fraction(1, len(sets))), 4).astype(float)
    X, guesses, attention = np.zeros((len(sets), 1)), REWARDS[::-1], np.array([1, 0.25, 0.5])

    def price(picks: Any, curve: Any, rewards: Floats, **given: Any) -> Any:
        feedback = Feedback.of(make_log(X, rewards, shown, n_actions=4, **given).prepared(), curve)
        slots = np.tile([*picks, *[-1] * (3 - len(picks))], (len(sets), 1))
        return SetPricer(feedback, lambda rows, items: guesses[items]).price(slots)

    earned, given = (
        REWARDS[shown] * (shown >= 0),
        {"propensities": gamma[shown, shown], "positions": range(3)},
    )
    for picks in [*permutations(range(4), 2), *permutations(range(3))]:
        own, actions, unseen = attention[: len(picks)], list(picks), picks.count(3)
        values = price(picks, attention, earned * attention, **given)
        rates = (earned @ attention) / ((shown >= 0) @ attention)
        holds = _close(values.direct, own @ guesses[actions]) and _close(values.logger, rates * own.sum())
        holds &= values.matched.tolist() == [pick in row for row in sets for pick in picks]
        holds &= values.unjudged == unseen
        holds &= unseen > 0 or _close(values.doubly_robust.mean(), own @ REWARDS[actions])
        for slot, step in enumerate(np.eye(3) * STEP):
            curve = Attention(attention, attention * np.exp(step), np.zeros((3, 3)))
            moved = price(picks, curve, earned * attention, **given)
            changes = [
                (moved.doubly_robust - values.doubly_robust).mean(),
                (moved.logger - values.logger).mean(),
            ]
            holds &= _close(changes, STEP * np.array([values.gradient[slot], values.logger_gradient[slot]]))
        # A log that cannot tell appeal from position knows each action in one slot: here, its last.
        flat = Attention(np.ones(3), np.ones(3), np.zeros((3, 3)), is_identified=False)
        elsewhere = sum({0: 2, 1: 0, 2: 1}.get(pick) != slot for slot, pick in enumerate(picks))
        holds &= price(picks, flat, earned, **given).unjudged == elsewhere
        totals = price(picks, attention, earned.sum(axis=1), pair_propensities=gamma, positions=range(3))
        holds &= totals.unjudged == unseen
        holds &= unseen > 0 or _close(totals.doubly_robust.mean(), REWARDS[actions].sum())
        ledger.check("set-value-unbiased", holds, f"the picks {picks} on the sets {sets}")


def _logs() -> Iterator[tuple[str, str, Logger, dict[str, Any]]]:
    actions = range(len(REWARDS))
    yield "shown-unbiased", "full", loggers.uniform(actions, len(actions)), {}
    sets = [*combinations(actions, 2), (0,), (1, 2, 3)]
    uneven = {shown: Fraction(1 + number, 36) for number, shown in enumerate(sets)}
    gamma, shown = loggers.pair_chances(uneven, len(actions)).astype(float), loggers.slots(uneven)
    yield "shown-unbiased", "propensities", uneven, {"propensities": gamma[shown, shown]}
    yield "totals-unbiased", "pairs", uneven, {"pair_propensities": gamma}
    even = loggers.uniform(actions, 2)
    yield "shown-unbiased", "no propensities", even, {}
    for size in 2, 3:
        uniform = loggers.uniform(actions, size)
        chances = np.full((len(uniform), size), size / len(actions))
        yield "totals-unbiased", "uniform", uniform, {"propensities": chances}
        weights = partial(loggers.fixed, (1, 2, 5, 3))
        ordered = loggers.sequential(weights, size)
        recorded = np.array([loggers.slot_chances(weights, order) for order in ordered], float)
        yield "slots-unbiased", "slots", ordered, {"slot_probabilities": recorded}


def _close(values: Any, others: Any) -> bool:
    return bool(abs(values - others).max() < ROUNDING)
