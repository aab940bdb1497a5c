"""Searches for the smallest counterexample to each false claim. One counts only if its file replays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import permutations, product

import networkx as nx
import numpy as np

from oracles.arrays import Mask
from ssplib.exact.instance import Context, Scenario
from ssplib.exact.route_instance import RouteInstance
from ssplib.exact.set_instance import SetInstance
from ssplib.sets.set_select import Caps

from .counterexamples import Counterexample, counterexample_from_json
from .enumeration.brute import SOURCE, assignments, best_total, ordered_sets
from .enumeration.complete import Trial, every_trial, make_grid, sampled_q, without_cycles
from .enumeration.sets import every_script, run_policies
from .study import Ledger


def search_grid(ledger: Ledger, claim: str, n: int, values: Sequence[int]) -> None:
    """Every classifier and table of costs. The smallest case has the least sum of absolute costs."""
    costs, grid, n_cells = assignments(values, n * (n - 1)), make_grid(n), 1 + n * (n - 3)
    costs = costs[:, abs(costs).sum(axis=0).argsort(kind="stable")]
    statements: dict[str, Callable[[Trial], Mask]] = {
        "published-sampler": lambda trial: n * (n - 2) * trial.regret <= n_cells * sampled_q(trial),
        "smaller-grid-constant": lambda trial: (trial.regret < trial.total_q) | (trial.regret == 0),
        "negative-cycle-removal": lambda trial: (
            trial.book.cost(without_cycles(grid, trial.arcs)) - trial.book.shortest <= trial.total_q
        ),
    }
    found = []
    for trial in every_trial(n, costs):
        ledger.check(claim, holds := statements[claim](trial), trial.describe)
        if not holds.all():
            found.append((holds.argmin(), trial.classifier))
    if found:
        case, picks = min(found, key=lambda entry: entry[0])
        context = Context([0], [Scenario(costs[:, case].tolist())])
        instance = RouteInstance(nx.DiGraph(permutations(range(n), 2)), SOURCE, n - 1, [context])
        policy = [
            [picks.get((stage, vertex), vertex) for vertex in range(n)] for stage in range(n - 1, 1, -1)
        ]
        _keep(ledger, Counterexample(claim, instance, policy))


def search_sets(ledger: Ledger, n_actions: int, size: int) -> None:
    rewards = assignments((0, 1), n_actions)
    picks, _, q = run_policies(every_script(n_actions, n_actions), np.ones(n_actions, bool), rewards[:, None])
    picks, tables = picks[:, :size], np.resize(rewards.T, picks.shape)
    regret = best_total(tables.T, range(n_actions), size) - np.take_along_axis(tables, picks, axis=1).sum(
        axis=1
    )
    holds = (regret < q[:size].sum(axis=0)) | (regret == 0)
    ledger.check("smaller-set-constant", holds, lambda row: f"rewards {tables[row]}, picks {picks[row]}")
    if not holds.all():
        row = min(np.flatnonzero(~holds), key=lambda row: tables[row].sum())
        instance = SetInstance(size, n_actions, [Context([0], [Scenario(tables[row].tolist())])])
        _keep(ledger, Counterexample("smaller-set-constant", instance, [picks[row].tolist()]))


def search_slots(ledger: Ledger, claim: str) -> None:
    """Every full set and table of 0/1 rewards: with rising attention, or one a row and column of a square."""
    square = [Caps(np.array(groups), np.array([1, 1])) for groups in ([0, 0, 1, 1], [0, 1, 0, 1])]
    n_actions, attention, caps = (2, (1, 2), []) if claim == "rising-attention" else (4, (1, 1), square)
    found = []
    for rewards in sorted(product((0, 1), repeat=n_actions), key=sum):
        contexts = [Context([0], [Scenario(rewards)])]
        instance = SetInstance(2, n_actions, contexts, attention=attention, caps=caps)
        for picks in ordered_sets(range(n_actions), 2, caps):
            case = Counterexample(claim, instance, [list(picks)])
            ledger.check(claim, not (refutes := case.replay().refutes), f"rewards {rewards}, picks {picks}")
            found += [case] * refutes
    if found:
        _keep(ledger, found[0])


def try_fork(ledger: Ledger) -> None:
    """Hindsight misleads only where one choice comes before another, and that takes four edges."""
    graph = nx.MultiDiGraph([("s", "t"), ("s", "fork"), ("fork", "t"), ("fork", "t")])
    scenarios = [
        Scenario({"s->t": "2/5", "s->fork": 0, "fork->t#0": cost, "fork->t#1": 1 - cost}) for cost in (0, 1)
    ]
    case = Counterexample(
        "searn-consistency", RouteInstance(graph, "s", "t", [Context([0], scenarios)]), None
    )
    ledger.check(case.claim, not case.replay().refutes, "the fork")
    _keep(ledger, case)


def _keep(ledger: Ledger, case: Counterexample) -> None:
    replay = counterexample_from_json(document := case.to_json()).replay()
    if not replay.refutes:
        raise AssertionError(f"a counterexample does not replay: {document}")
    ledger[case.claim].counterexample = document
    ledger[case.claim].witness = f"the smallest has regret {replay.regret} against a bound of {replay.bound}"
