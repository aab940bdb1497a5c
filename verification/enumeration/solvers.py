"""The exact solvers against a brute force, with each certificate checked from its definition."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise, product
from typing import Any

import networkx as nx
import numpy as np

from ssplib.errors import NegativeCycleError, NoRouteError
from ssplib.exact.path import PathSolution, solve_paths
from ssplib.exact.set import Rewards, SetSolution, solve_sets
from ssplib.exact.slots import Slots
from ssplib.graphs.network import Network
from ssplib.sets.set_select import Caps

from ..study import Ledger
from .brute import SOURCE, ordered_sets

CLAIM, TARGET = "exact-optimal", 3
EDGES = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 1), (2, 3)]
# The LP solver cannot tell the first two apart, so the fractions have to finish its work.
CLOSE = Fraction(1), 1 + Fraction(1, 10**20), Fraction(-1)
Costs = dict[tuple[int, int], Fraction]


def check_paths(ledger: Ledger, values: Sequence[Any]) -> None:
    """Every table of costs. None is a closed edge. Vertex 4 leads nowhere, and nothing leads to 5."""
    graph = nx.empty_graph(6, nx.DiGraph)
    graph.add_edges_from([*EDGES, (3, 4), (5, 2)])
    graph.nodes[TARGET]["through"] = False
    network, solvable, refused = Network.from_graph(graph), {}, list[tuple[Any, Any, str]]()
    for table in product(values, repeat=len(EDGES)):
        row = [None if cost is None else Fraction(cost) for cost in (*table, -1, -1)]
        costs = {edge: cost for edge, cost in zip(graph.edges, row, strict=True) if cost is not None}
        paths = [path for path in nx.all_simple_paths(graph, SOURCE, TARGET) if {*pairwise(path)} <= {*costs}]
        if not paths:
            refused.append((row, NoRouteError, "from 0 to 3"))
        elif {(1, 2), (2, 1)} <= {*costs} and _cost(costs, [1, 2, 1]) < 0:
            refused.append((row, NegativeCycleError, "cycle 1 -> 2 -> 1 "))
        else:
            solvable[tuple(row)] = costs, min(paths, key=lambda path: _cost(costs, path))
    for (costs, best), solution in zip(
        solvable.values(), solve_paths(network, list(solvable), SOURCE, TARGET), strict=True
    ):
        ledger.check(CLAIM, _is_shortest(solution, costs, _cost(costs, best)), f"costs {costs}")
    for row, kind, words in refused[::7]:
        try:
            answer: object = solve_paths(network, [row], SOURCE, TARGET)
        except kind as error:
            answer = error
        ledger.check(CLAIM, isinstance(answer, kind) and words in str(answer), f"costs {row}")


def check_sets(ledger: Ledger, values: Sequence[Any]) -> None:
    """Every table of rewards. None is a forbidden action."""
    tables = product(values, repeat=4)
    rows = [{a: Fraction(reward) for a, reward in enumerate(table) if reward is not None} for table in tables]
    rows = list(filter(None, rows))
    brands = Caps(np.array([0, 0, 1, -1]), np.array([1, 1]))
    shelves = Caps(np.array([0, 0, 0, 1]), np.array([2, 0]))
    for size, caps in product((1, 2, 3), [[], [brands], [brands, shelves], [shelves, brands]]):
        attention = [Fraction(1, n) for n in (1, 2, 7)[:size]]
        for rewards, solution in zip(rows, solve_sets(rows, Slots(size, 4, attention, caps)), strict=True):
            sets = ordered_sets(list(rewards), size, caps)
            totals = {
                picks: sum(w * rewards[a] for w, a in zip(attention, picks, strict=False)) for picks in sets
            }
            holds = totals.get(tuple(solution.actions)) == max(totals.values()) == solution.exact_reward
            holds &= solution.reward == float(solution.exact_reward)
            case = f"rewards {rewards}, l = {size}, {caps}"
            ledger.check(CLAIM, holds and _is_certified(solution, rewards, size, caps), case)


def _cost(costs: Costs, path: Sequence[Any]) -> Fraction:
    return sum((costs[edge] for edge in pairwise(path)), Fraction(0))


def _is_shortest(solution: PathSolution, costs: Costs, least: Fraction) -> bool:
    path, potentials = solution.path, solution.certificate.potentials
    return (
        (path[0], path[-1], len(set(path))) == (SOURCE, TARGET, len(path))
        and solution.edges == list(pairwise(path))
        and _cost(costs, path) == least == solution.exact_cost == potentials[SOURCE] - potentials[TARGET]
        and solution.cost == float(least)
        and all(potentials[tail] <= cost + potentials[head] for (tail, head), cost in costs.items())
    )


def _is_certified(solution: SetSolution, rewards: Rewards, size: int, caps: list[Caps]) -> bool:
    chosen, certificate = set(solution.actions), solution.certificate
    groups = [
        (np.flatnonzero(each.groups == group).tolist(), most)
        for each in caps
        for group, most in enumerate(np.array(each.most))
    ]
    full = [
        (members, min((rewards[a] for a in chosen & {*members}), default=None))
        for members, most in groups
        if len(chosen & {*members}) == most
    ]
    return (
        [(group.actions, group.threshold) for group in certificate.full_groups] == full
        and certificate.threshold == min((rewards[action] for action in chosen), default=0)
        and all(
            (len(chosen) == size and rewards[other] <= certificate.threshold)
            or any(other in members and (least is None or rewards[other] <= least) for members, least in full)
            for other in rewards.keys() - chosen
        )
    )
