"""What training hands to each oracle and keeps of it, and what the built-in oracles make of that."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations, permutations, product
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from oracles import AllPairs, ExactLP, FilterOffsetTree, FilterTree, Guided, Problem, Query, Regression
from oracles.arrays import Array, Ints, Mask
from ssplib.routes.grid import Cell, is_complete
from ssplib.routes.history import History
from ssplib.routes.path_grid import sweep
from ssplib.routes.policy import RoutePolicy
from ssplib.sets.set_select import induced_problem, train

from ..fitted import least_allowed
from ..study import Ledger
from .brute import assignments
from .complete import make_grid


class Recorder:
    """Keeps its problem, and takes the dearest hint, or the last class. Out of fold it takes the first."""

    def fit(self, problem: Problem) -> None:
        self.problem = problem
        self.follows_hints_ = problem.allowed.any(axis=0).sum() == 2

    def fit_predict(self, problem: Problem) -> Ints:
        self.fit(problem)
        return least_allowed(np.zeros(problem.allowed.shape), problem.allowed)

    def predict(self, query: Query) -> Ints:
        order = np.arange(query.allowed.shape[1]) if query.hints is None else query.hints
        return least_allowed(-order, query.allowed)


def check_route_training(ledger: Ledger, layout: str) -> None:
    """`RoutePolicy` against the bare sweep, under every set of closed edges, with and without hints."""
    edges = list(combinations(range(4), 2) if layout == "acyclic" else permutations(range(4), 2))
    grid, random = make_grid(4, edges, published=layout == "published"), np.random.default_rng(0)
    is_open = assignments((0, 1), len(edges)).astype(bool)
    n_rows = is_open.shape[1]
    measures = 1.0 * random.integers(1, 9, (len(edges), 2, n_rows))
    context, weights = random.random((n_rows, 1)), 1 + np.arange(n_rows) % 3 / 2
    ledger.check("grid-reduction", is_complete(grid.network) == (layout != "acyclic"), "is_complete is wrong")
    for hinted in False, True:
        history, paid = History(context, measures, is_open, weights, hinted), {0: np.zeros(n_rows)}
        policy = RoutePolicy.train(grid, Recorder(), history, paid)
        holds = _is_trained(policy, history, paid[0]) and policy.hinted == hinted
        ledger.check("grid-reduction", holds, f"training on the {layout} layout, hints {hinted}")


def _is_trained(policy: RoutePolicy, history: History, paid: Array) -> bool:
    checks, kept, from_source = list[bool](), set(), []

    def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        costs, forecast = offers
        hints, choice = forecast if history.hinted else None, least_allowed(forecast, allowed)
        problem = Problem(
            context=history.context, allowed=allowed, hints=hints, costs=costs, weights=history.weights
        )
        asked = choice
        if allowed.sum(axis=1).max() > 1:
            held_out = (oracle := Recorder()).fit_predict(problem)
            choice = oracle.predict(problem) if policy.grid.published else held_out
            if not oracle.follows_hints_:
                kept.add((cell.stage, cell.vertex))
                classifier: Any = policy.classifiers[cell.stage, cell.vertex]
                given, asked = vars(classifier.oracle.problem), oracle.predict(problem)
                checks.extend(np.array_equal(given[name], value) for name, value in vars(problem).items())
                checks.append(np.array_equal(classifier.known, allowed.any(axis=0)))
        checks.append(np.array_equal(policy.decide(cell, history.context, forecast, allowed), asked))
        if cell.vertex == 0:
            from_source.append(costs[np.arange(len(choice)), choice])
        return choice

    stages = list(sweep(policy.grid, history.measures, history.is_open, decide))
    return (
        all(checks)
        and bool(kept)
        and kept == policy.classifiers.keys()
        and np.array_equal(paid, from_source[-1])
        and (policy.n_cells, policy.n_stages) == (sum(map(len, stages)), len(stages))
    )


def check_set_training(ledger: Ledger, n_actions: int) -> None:
    """Each position is forbidden the earlier picks: by default, those that were made out of fold."""
    allowed = assignments((0, 1), n_actions).T.astype(bool)
    weights = 1.0 + np.arange(len(allowed))
    problem = induced_problem(allowed, allowed, 1.0 * allowed, weights=weights)
    for options, ranks in (
        ({}, allowed.cumsum(axis=1)),
        ({"held_out": False}, allowed[:, ::-1].cumsum(axis=1)[:, ::-1]),
    ):
        policies: Any = train(Recorder(), problem, n_actions, **dict[str, Any](options))
        for position, policy in enumerate(policies):
            holds = (policy.problem.allowed == allowed & (ranks > position)).all(axis=1)
            holds &= policy.problem.weights == weights
            ledger.check("select-reduction", holds, f"position {position}, {options}")


def check_hints_and_weights(ledger: Ledger, n_classes: int) -> None:
    """Oracles that can memorise, where the best class shows only in the hints, or only under the weights."""
    tables = np.array(list(permutations(range(n_classes))), float)
    masks = assignments((0, 1), n_classes)[:, 1:].T.astype(bool)
    means, allowed = map(np.array, zip(*product(tables, masks), strict=True))
    best, classifier = least_allowed(means, allowed), DecisionTreeClassifier(random_state=0)
    trees: list[Any] = [FilterTree(classifier), FilterOffsetTree(classifier), AllPairs(classifier)]
    regression = Regression(DecisionTreeRegressor(random_state=0))

    def check(case: str, oracles: list[Any], problem: Problem, query: Query, right: Ints = best) -> None:
        for oracle in oracles:
            agrees = oracle.fit(problem).predict(query) == right
            ledger.check("oracle-consistency", agrees, f"{oracle}, K = {n_classes}, {case}")

    rows = np.tile(np.arange(len(means)), 6)
    blind = Query(context=np.ones((len(means), 1)), allowed=allowed, hints=means)
    problem = Problem(**vars(blind.ask(rows)), costs=means[rows], weights=np.ones(len(rows)))
    check("hints alone", [*trees, regression, Guided()], problem, blind)
    untaught = replace(problem, weights=0 * problem.weights)
    check("no row counts", [*trees, regression, Guided()], untaught, blind)
    wrong = replace(blind, hints=means + np.arange(n_classes) * 5)
    check("hints that are off by a constant", [regression], replace(problem, **vars(wrong.ask(rows))), wrong)

    seeing, light = Query(context=means, allowed=allowed), np.arange(len(rows)) // len(means) % 2 == 1
    problem = Problem(
        **vars(seeing.ask(rows)), costs=means[rows] * (1 - 3 * light)[:, None], weights=1 - 0.875 * light
    )
    check("light rows that mislead", [*trees, regression, ExactLP(), Guided()], problem, seeing)
    opened = replace(problem, allowed=np.ones(problem.allowed.shape, bool))
    check("masks that training never saw", [regression, ExactLP()], opened, seeing)
    # A class that training never allowed is taken only for lack of another.
    known = np.arange(n_classes) > 0
    last_resort = least_allowed(means + n_classes * ~known, allowed)
    check(
        "a new class",
        [regression, ExactLP()],
        replace(opened, allowed=opened.allowed & known),
        seeing,
        last_resort,
    )
    close = replace(opened, costs=np.where(means[rows] == n_classes - 1, 1e12, 1 + means[rows] * 2.0**-40))
    check(
        "costs that the solver cannot tell apart", [ExactLP()], replace(close, allowed=allowed[rows]), seeing
    )
