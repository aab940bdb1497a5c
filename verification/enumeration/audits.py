"""`audit` against a brute force in fractions, on two contexts of unequal chance and unequal scenarios."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise, product
from typing import Any

import networkx as nx
import numpy as np

from ssplib.exact.instance import Context, Scenario
from ssplib.exact.route_instance import RouteInstance
from ssplib.exact.set_instance import SetInstance
from ssplib.routes.regret import route_regret
from ssplib.sets.regret import set_regret
from ssplib.sets.set_select import Caps

from .. import fitted
from ..auditing import Audit, audit
from ..study import Ledger
from .brute import SOURCE, Walk, fits, ordered_sets

CHANCES = Fraction(1, 5), Fraction(4, 5)
N_VERTICES, TARGET = 4, 3
EDGES = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 1), (2, 3)]
COSTS = 1, 2, 13, 0, 7, 3, 4
REWARDS: list[list[Any]] = [[5, -1, 2, 3], [0, 4, 4, Fraction(1, 3)]]

# One context's optimum, regret and q, and the values that each bound may take.
Truth = tuple[Any, Any, dict[Any, Any], dict[str, set[Any]]]


def check_routes(ledger: Ledger, turn: int) -> None:
    """The contexts rotate the costs by `turn` and the other way, and the second closes an edge."""
    means = [dict(zip(EDGES, np.roll(COSTS, by).tolist(), strict=True)) for by in (turn, -1 - turn)]
    closed = [[], [EDGES[2 * turn]]]
    contexts = [_context(row, list(means[row].values()), closed[row]) for row in range(2)]
    graph = nx.empty_graph(N_VERTICES, nx.DiGraph)
    graph.add_edges_from(EDGES)
    instance, truths = RouteInstance(graph, SOURCE, TARGET, contexts), []
    for costs, shut in zip(means, closed, strict=True):
        usable = {edge: cost for edge, cost in costs.items() if edge not in shut}
        paths = map(tuple, nx.all_simple_paths(nx.DiGraph(list(usable)), SOURCE, TARGET))
        truths.append({path: _route_truth(usable, path) for path in paths})
    _compare(ledger, instance, truths, f"costs {means}, closed {closed}")


def check_sets(ledger: Ledger, size: int) -> None:
    brands, shelf = (
        Caps(np.array([0, 0, 1, 1]), np.array([1, 2])),
        Caps(np.array([0, 0, 0, 0]), np.array([2])),
    )
    forbidden, falling = [[], [2]], [Fraction(1, n) for n in (1, 2, 7)[:size]]
    contexts = [_context(row, REWARDS[row], forbidden[row]) for row in range(2)]
    for attention, caps in product([[Fraction(1)] * size, falling], [[], [brands], [brands, shelf]]):
        instance, truths = SetInstance(size, 4, contexts, attention=attention, caps=caps), []
        for rewards, banned in zip(REWARDS, forbidden, strict=True):
            actions = [action for action in range(4) if action not in banned]
            sets = ordered_sets(actions, size, caps)
            truths.append(
                {picks: _set_truth(rewards, actions, attention, caps, sets, picks) for picks in sets}
            )
        _compare(ledger, instance, truths, f"attention {attention}, {caps}")


def check_fitted(ledger: Ledger) -> None:
    """The instances' costs and rewards are not those of training, so the models do lose something."""
    router, selector = fitted.corrected_router(fitted.FORWARD), fitted.corrected_selector(4)
    graph, target = nx.DiGraph(sorted(fitted.FORWARD, reverse=True)), fitted.TARGETS[0]
    attention, losses = [Fraction(1, n) for n in (1, 2, 7)], []
    for turn, closed in enumerate([(0, 1), (0, 3), (1, 2), (1, 4), (2, 3), (2, 4)]):
        X, shut = fitted.contexts(2, turn).tolist(), [[(1, 4)], [closed]]
        means = [np.roll([*COSTS, 5, 9], by).tolist() for by in (turn, -1 - turn)]
        contexts = [_context(row, means[row], shut[row], X[row]) for row in range(2)]
        truths = []
        for row in range(2):
            usable = {
                edge: cost
                for edge, cost in zip(graph.edges, means[row], strict=True)
                if edge not in shut[row]
            }
            is_closed = np.array([[edge not in usable for edge in router.network_.edges]])
            paths = router.predict([X[row]], is_closed, list(range(target + 1)), target)
            truths.append(_acyclic_truth(usable, paths))
        instance = RouteInstance(graph, SOURCE, target, contexts)
        losses.append(result := audit(router, instance))
        holds = _agrees(result, *truths) and instance.regret(router) == result.regret
        ledger.check("audit-agrees", holds, f"a fitted router, costs {means}, closed {shut}")

        table = np.array(means)[:, instance.match(router.network_)[0]]
        even = route_regret(
            router, X, table, closed=~instance.allowed[:, instance.match(router.network_)[0]], target=target
        )
        holds = even.regret == even.walk_regret == (truths[0][1] + truths[1][1]) / 2
        ledger.check("audit-agrees", holds, f"route_regret, costs {means}, closed {shut}")

        caps, forbidden = [Caps(np.array([0, 0, 1, 1]), np.array([1, 2]))][: turn % 2], [[], [turn % 4]]
        contexts = [_context(row, REWARDS[row], forbidden[row], X[row]) for row in range(2)]
        picked = selector.predict(X, forbidden=forbidden, at_most=dict(zip("g", caps, strict=False)))
        truths = []
        for rewards, banned, picks in zip(REWARDS, forbidden, picked, strict=True):
            actions = [action for action in range(4) if action not in banned]
            sets = ordered_sets(actions, 3, caps)
            truths.append(_set_truth(rewards, actions, attention, caps, sets, tuple(picks[picks >= 0])))
        losses.append(result := audit(selector, SetInstance(3, 4, contexts, attention=attention, caps=caps)))
        ledger.check("audit-agrees", _agrees(result, *truths), f"a fitted selector, {caps}, {forbidden}")
        if not caps:
            mask, chances = [[a not in banned for a in range(4)] for banned in forbidden], np.array(CHANCES)
            plain = set_regret(selector, X, np.array(REWARDS), chances, allowed=mask)
            holds = plain.positions == list(result.q.values()) and plain.regret == SetInstance(
                3, 4, contexts
            ).regret(selector)
            ledger.check("audit-agrees", holds, f"set_regret, {forbidden}")
    lossy = all(any(each.regret for each in losses[job::2]) for job in range(2))
    ledger.check("audit-agrees", lossy, "a fitted model never loses anything, so its audits show little")


def _acyclic_truth(costs: Mapping[tuple[int, int], Any], paths: Sequence[Any]) -> Truth:
    """From a policy's path out of each vertex. Every vertex has one cell, and a stage by its distance."""

    def total(path: Sequence[int]) -> Any:
        return sum(costs[edge] for edge in pairwise(path))

    target = len(paths) - 1
    q = {
        vertex: total(path) - min(total([tail, *paths[head]]) for tail, head in costs if tail == vertex)
        for vertex, path in enumerate(paths[:target])
    }
    every = list(nx.all_simple_paths(nx.DiGraph(list(costs)), SOURCE, target))
    best = min(map(total, every))
    along = {sum(q[vertex] for vertex in path[:-1]) for path in every if total(path) == best}
    cells = {(target - vertex, vertex): loss for vertex, loss in q.items()}
    return best, total(paths[SOURCE]) - best, cells, {"path": along, "theorem": {sum(q.values())}}


def _context(row: int, means: Sequence[Any], forbidden: Collection[Any], features: Any = None) -> Context:
    noise = [(-1) ** column * column for column in range(len(means))]
    scenarios = [
        Scenario([mean + times * error for mean, error in zip(means, noise, strict=True)], weight)
        for times, weight in [(2, 1), (-1, 2)]
    ]
    return Context(features or [row], scenarios, CHANCES[row], forbidden)


def _compare(ledger: Ledger, instance: Any, truths: list[dict[Walk, Truth]], where: str) -> None:
    for policy in product(*truths):
        result = audit(policy, instance)
        agrees = _agrees(result, *(truth[decision] for truth, decision in zip(truths, policy, strict=True)))
        ledger.check(
            "audit-agrees", agrees and instance.regret(policy) == result.regret, f"{where}, policy {policy}"
        )


def _agrees(result: Audit, first: Truth, second: Truth) -> bool:
    def mean(one: Any, other: Any) -> Fraction:
        return CHANCES[0] * one + CHANCES[1] * other

    parts = {*result.q, *first[2], *second[2]}
    bounds = {name: {mean(*pair) for pair in product(first[3][name], second[3][name])} for name in first[3]}
    return (
        (result.best, result.regret) == (mean(first[0], second[0]), mean(first[1], second[1]))
        and all(
            result.q.get(part, 0) == mean(first[2].get(part, 0), second[2].get(part, 0)) for part in parts
        )
        and result.bounds.keys() == bounds.keys()
        and all(result.bounds[name] in values for name, values in bounds.items())
        and result.holds
    )


def _set_truth(
    rewards: Sequence[Any],
    actions: list[int],
    attention: Sequence[Any],
    caps: list[Caps],
    sets: list[Walk],
    picks: Walk,
) -> Truth:
    def total(values: Sequence[Any]) -> Fraction:
        return sum((w * value for w, value in zip(attention, values, strict=False)), Fraction(0))

    q = [
        max(rewards[a] for a in actions if a not in picks[:j] and fits([*picks[:j], a], caps)) - rewards[pick]
        for j, pick in enumerate(picks)
    ]
    best = max(total([rewards[a] for a in chosen]) for chosen in sets)
    return best, best - total([rewards[a] for a in picks]), dict(enumerate(q, 1)), {"theorem": {total(q)}}


def _route_truth(costs: Mapping[tuple[int, int], Any], path: Walk) -> Truth:
    """A path's audit is that of the grid whose cells follow it, and choose best everywhere else."""
    steps = N_VERTICES - 1
    moves = {**costs, **{(vertex, vertex): 0 for vertex in range(N_VERTICES)}}
    planned = {(steps - step, tail): head for step, (tail, head) in enumerate(pairwise(path))}

    @cache
    def offers(stage: int, vertex: int) -> dict[int, Any]:
        heads = [head for tail, head in moves if tail == vertex]
        if stage == 1:
            return {head: moves[vertex, head] for head in heads if head == TARGET}
        return {
            head: moves[vertex, head] + value(stage - 1, head) for head in heads if offers(stage - 1, head)
        }

    def value(stage: int, vertex: int) -> Any:
        offered = offers(stage, vertex)
        return offered[planned[stage, vertex]] if (stage, vertex) in planned else min(offered.values())

    q = {cell: value(*cell) - min(offers(*cell).values()) for cell in planned}
    walks = [(SOURCE, *middle, TARGET) for middle in product(range(N_VERTICES), repeat=steps - 1)]
    totals = {
        walk: sum(map(moves.__getitem__, pairwise(walk))) for walk in walks if {*pairwise(walk)} <= {*moves}
    }
    best = min(totals.values())
    along = {
        sum(q.get((steps - step, vertex), 0) for step, vertex in enumerate(walk))
        for walk, total in totals.items()
        if total == best
    }
    return (
        best,
        sum(costs[edge] for edge in pairwise(path)) - best,
        q,
        {"path": along, "theorem": {sum(q.values())}},
    )
