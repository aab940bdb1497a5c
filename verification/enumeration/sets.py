"""Set Select: every policy, under every forbidden set, against every table of rewards."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from oracles.arrays import Array, Ints, Mask
from oracles.problem import NO_CLASS, Problem, Query, cheapest
from ssplib.sets.set_select import Caps, decode, first_allowed, induced_problem, top_actions, train

from ..study import Ledger
from .brute import assignments, best_total, squared_errors, subsets

CLAIMS = "select-reduction", "set-feasibility", "set-regret"


class Scripted:
    """An oracle that keeps its problem, and reads its choice from the context.

    With k classes allowed it takes the one whose rank among them is in column k - 1. The scripts thus
    cover every policy, and a class that is wrongly left allowed does get picked.
    """

    def fit(self, problem: Problem) -> None:
        self.problem = problem

    def predict(self, query: Query) -> Ints:
        ranks = query.allowed.cumsum(axis=1, dtype=np.int8)
        wanted = query.context[np.arange(len(ranks)), ranks[:, -1] - 1]
        return np.where(ranks[:, -1] > 0, (ranks > wanted[:, None]).argmax(axis=1), NO_CLASS)


class FollowsHints(Scripted):
    """The oracle that the top-k shortcut stands in for."""

    def predict(self, query: Query) -> Ints:
        assert query.hints is not None
        return cheapest(query.hints, query.allowed)


def every_script(n_allowed: int, n_actions: int) -> Array:
    """One row of context for each order in which the allowed actions can be picked."""
    ranks = (range(left if left <= n_allowed else 1) for left in range(1, n_actions + 1))
    return np.array(list(product(*ranks)), np.int8)


def run_policies(
    scripts: Array, allowed: Mask, rewards: Array, caps: Sequence[Caps] = ()
) -> tuple[Ints, list[Problem], Array]:
    """Train and decode with the product. `rewards` is actions x scenarios x tables.

    Returns the picks (rows x positions), the problems, and q (positions x rows), for a row for each
    script and table. Scenarios are equally likely, so their sum stands for their mean.
    """
    n_actions, n_scenarios, n_tables = rewards.shape
    context = scripts.repeat(n_tables, axis=0)
    mask, rows = np.tile(allowed, (len(context), 1)), np.arange(len(context))
    costs = -np.tile(rewards, len(scripts)).reshape(n_actions, -1).T
    problem = induced_problem(np.tile(context, (n_scenarios, 1)), np.tile(mask, (n_scenarios, 1)), costs)
    policies = train(Scripted(), problem, n_actions, held_out=False, caps=caps)
    picks, q = decode(policies, Query(context=context, allowed=mask), caps), []
    problems = [policy.problem for policy in policies if isinstance(policy, Scripted)]
    for stage, pick in zip(problems, picks.T, strict=True):
        means = stage.costs.reshape(n_scenarios, -1, n_actions).sum(axis=0, dtype=costs.dtype)
        best = means.min(axis=1, where=stage.allowed[: len(rows)], initial=means.max())
        q.append(np.where(pick >= 0, means[rows, pick] - best, 0))
    return picks, problems, np.array(q)


def check_policies(
    ledger: Ledger,
    n_actions: int,
    values: Sequence[int],
    n_scenarios: int = 1,
    part: int = 0,
    n_parts: int = 1,
) -> None:
    rewards = assignments(values, n_actions * n_scenarios, part, n_parts).reshape(n_actions, n_scenarios, -1)
    for actions in subsets(n_actions):
        _check_allowed(ledger, actions, rewards)


def _check_allowed(ledger: Ledger, actions: Sequence[int], rewards: Array) -> None:
    n_actions, n_scenarios, n_tables = rewards.shape
    scripts, allowed = every_script(len(actions), n_actions), np.isin(range(n_actions), actions)
    picks, problems, q = run_policies(scripts, allowed, rewards)
    rows, means = np.arange(len(picks)), rewards.sum(axis=1)
    costs = -np.tile(rewards, len(scripts)).reshape(n_actions, -1).T

    def describe(row: int) -> str:
        return f"rewards {rewards[..., row % n_tables].tolist()}, allowed {actions}, picks {picks[row]}"

    left, earned = np.tile(allowed, (len(rows), 1)), np.zeros(len(rows), int)
    for size, (problem, pick) in enumerate(zip(problems, picks.T, strict=True), 1):
        same = (problem.allowed == np.tile(left, (n_scenarios, 1))) & (problem.costs == costs)
        ledger.check("select-reduction", same.reshape(n_scenarios, -1, n_actions).all(axis=(0, 2)), describe)
        feasible = (pick >= 0) & left[rows, pick] if size <= len(actions) else pick == NO_CLASS
        ledger.check("set-feasibility", feasible, describe)
        left[rows, pick] = False
        earned += np.where(pick >= 0, means[pick, rows % n_tables], 0)
        regret = best_total(means, actions, size)[rows % n_tables] - earned
        ledger.check("set-regret", regret <= q[:size].sum(axis=0), describe)


def check_minimax(
    ledger: Ledger, n_actions: int, values: Sequence[int], part: int = 0, n_parts: int = 1
) -> None:
    rewards, scripts = assignments(values, n_actions, part, n_parts), every_script(n_actions, n_actions)
    picks, _, q = run_policies(scripts, np.ones(n_actions, bool), rewards[:, None])
    rankings, worst = picks[:: rewards.shape[1]], np.zeros((len(scripts), rewards.shape[1]), int)
    for actions in filter(None, subsets(n_actions)):
        chosen = first_allowed(rankings, np.tile(np.isin(range(n_actions), actions), (len(rankings), 1)))
        worst = np.maximum(worst, best_total(rewards, actions, 1) - rewards[chosen])
    ledger.check(
        "minimax",
        worst == q.max(axis=0).reshape(worst.shape),
        lambda ranking, table: f"rewards {rewards[:, table]}, ranking {rankings[ranking]}",
    )


def check_top_actions(ledger: Ledger, n_actions: int, values: Sequence[int]) -> None:
    rewards = assignments(values, n_actions)
    for actions in subsets(n_actions):
        allowed = np.tile(np.isin(range(n_actions), actions), (rewards.shape[1], 1))
        query = Query(context=allowed[:, :0], allowed=allowed, hints=-rewards.T)
        decoded = decode([FollowsHints()] * n_actions, query)
        for size in range(1, n_actions + 1):
            picks = top_actions(rewards.T, allowed, size)
            earned = np.take_along_axis(rewards.T, picks, axis=1).sum(axis=1, where=picks >= 0)
            agrees = (picks == decoded[:, :size]).all(axis=1) & (earned == best_total(rewards, actions, size))
            ledger.check(
                "top-k-shortcut",
                agrees,
                lambda row, among=actions: f"rewards {rewards[:, row]}, allowed {among}",
            )


def check_regression(ledger: Ledger, n_actions: int, values: Sequence[int]) -> None:
    """Every table of mean rewards against every table of predictions."""
    rewards = assignments(values, n_actions)
    errors = squared_errors(rewards, rewards)
    for actions in subsets(n_actions):
        allowed = np.tile(np.isin(range(n_actions), actions), (rewards.shape[1], 1))
        for size in range(1, len(actions) + 1):
            earned = rewards[top_actions(rewards.T, allowed, size)].sum(axis=1, dtype=np.int16)
            ledger.check(
                "set-regression",
                (best_total(rewards, actions, size) - earned) ** 2
                <= 2 * min(size, n_actions - size) * errors,
                lambda guess, table, among=actions: (
                    f"predictions {rewards[:, guess]}, rewards {rewards[:, table]}, allowed {among}"
                ),
            )
