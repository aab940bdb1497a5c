"""The oracle protocol as a test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Ints
from oracles.feedback import ShownCosts
from oracles.problem import Problem, cheapest
from oracles.protocol import Oracle, choose, follows_hints, learn, seeded


class OracleError(AssertionError):
    """An oracle breaks a rule of the protocol, which `rule` names."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(rule, message)
        self.rule = rule

    def __str__(self) -> str:
        return str(self.args[1])


def check_oracle(oracle: Any) -> None:
    """Raise an `OracleError` that names the first rule of the protocol that an oracle breaks.

    The oracle itself is left as it is: copies of it are fitted, to small seeded problems.
    """
    name = getattr(oracle, "__name__", type(oracle).__name__)
    try:
        oracle = seeded(oracle, 0)
    except Exception as error:
        raise OracleError("interface", f"{name} breaks the rule 'interface': {error}") from error
    for rule, check in RULES.items():
        for situation, problem in _problems():
            try:
                if check(oracle, problem):
                    continue
                cause, detail = None, ""
            except Exception as error:  # a user's oracle may raise anything
                cause, detail = error, f" {type(error).__name__}: {error}"
            raise OracleError(
                rule, f"{name} breaks the rule {rule!r} on {situation}. {check.__doc__}{detail}"
            ) from cause


def _allowed_choices(oracle: Oracle, problem: Problem) -> bool:
    """It must fit, and then choose an allowed class for each row, or -1 where there is none."""
    learn(oracle, problem)
    fitted = learn(oracle, problem, held_out=False)[0]
    return len(choose(fitted, replace(problem.ask(), allowed=~problem.allowed))) == len(problem.allowed)


def _unchanged_inputs(oracle: Oracle, problem: Problem) -> bool:
    """It must leave the problem's arrays as they were, because other cells share them."""
    original = deepcopy(problem)
    choose(learn(oracle, problem)[0], problem.ask())
    arrays = (
        (getattr(problem, name), getattr(original, name))
        for name in ("context", "allowed", "hints", "costs", "weights")
    )
    return all(np.array_equal(*(a.toarray() if sparse.issparse(a) else a for a in pair)) for pair in arrays)


def _repeatable(oracle: Oracle, problem: Problem) -> bool:
    """Equal problems must give equal choices: take any randomness from a `random_state`."""
    return np.array_equal(_choices(oracle, problem), _choices(oracle, problem))


def _independent_rows(oracle: Oracle, problem: Problem) -> bool:
    """A row's choice must not depend on the other rows of the query."""
    fitted, choices = learn(oracle, problem, held_out=False)
    parts = np.arange(len(choices))[::-2], np.array([len(choices) - 1])
    return all(np.array_equal(choose(fitted, problem.ask(rows)), choices[rows]) for rows in parts)


def _masked_costs(oracle: Oracle, problem: Problem) -> bool:
    """The costs of classes that are not allowed mean nothing, and must not change a choice."""
    junk = np.random.default_rng(1).normal(0, 1000, problem.costs.shape)
    altered = replace(problem, costs=np.where(problem.allowed, problem.costs, junk))
    return np.array_equal(_choices(oracle, problem), _choices(oracle, altered))


def _least_cost(oracle: Oracle, problem: Problem) -> bool:
    """When every row has the same costs, it must choose the cheapest class."""
    costs = np.resize([1, 0.4, 0, 0.5][: problem.costs.shape[1]], problem.costs.shape)
    hints = None if problem.hints is None else costs.copy()
    constant = replace(problem, costs=costs, hints=hints, allowed=np.ones(costs.shape, bool), feedback=None)
    return np.array_equal(_choices(oracle, constant), costs.argmin(axis=1))


def _hint_promise(oracle: Oracle, problem: Problem) -> bool:
    """It may set `follows_hints_` only if it then always chooses the allowed class of least hint."""
    fitted = learn(oracle, problem)[0]
    if not follows_hints(fitted):
        return True
    if problem.hints is None:
        return False
    query = replace(problem.ask(), hints=-problem.hints)
    return np.array_equal(choose(fitted, query), cheapest(-problem.hints, query.allowed))


RULES: dict[str, Callable[[Oracle, Problem], bool]] = {
    "allowed choices": _allowed_choices,
    "unchanged inputs": _unchanged_inputs,
    "repeatable": _repeatable,
    "independent rows": _independent_rows,
    "masked costs": _masked_costs,
    "least cost": _least_cost,
    "hint promise": _hint_promise,
}


def _choices(oracle: Oracle, problem: Problem) -> Ints:
    return learn(oracle, problem, held_out=False)[1]


def _problems() -> Iterator[tuple[str, Problem]]:
    """The kinds of problem that the reductions produce. Contexts repeat, for exact oracles."""
    random, n_rows, n_classes = np.random.default_rng(0), 96, 4
    context = np.resize(random.normal(size=(6, 3)), (n_rows, 3))
    means = context @ random.normal(size=(3, n_classes))
    costs, allowed = means + random.normal(size=means.shape), random.random(means.shape) < 0.7
    allowed[0], allowed[1] = True, False
    plain = Problem(context=context, allowed=allowed, costs=costs, weights=np.ones(n_rows))
    yield "a problem with no hints", plain
    yield "a problem with hints", replace(plain, hints=means, weights=random.integers(1, 4, n_rows) / 2)
    yield (
        "a sparse context",
        replace(plain, context=sparse.csr_array(np.maximum(context, 0) + (context < -1))),
    )
    yield "a class that is never allowed", replace(plain, allowed=allowed & (np.arange(n_classes) != 1))
    yield "two classes", plain.among([0, 1])
    shown = random.integers(n_classes, size=(n_rows, 1))
    seen = np.take_along_axis(costs, shown, axis=1)
    feedback = ShownCosts(
        n_classes=n_classes, shown=shown, costs=seen, weights=np.full(shown.shape, 4.0), offset=0
    )
    yield "partial feedback", replace(plain, costs=feedback.estimate(0), feedback=feedback)
