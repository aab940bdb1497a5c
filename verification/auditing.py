"""Auditing a policy on an instance: its exact regret, every q, and the bounds between them."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from oracles.arrays import Array, Ints, Mask
from oracles.problem import NO_CLASS, cheapest
from ssplib.errors import InputError
from ssplib.exact.instance import Instance
from ssplib.exact.route_instance import RouteInstance
from ssplib.exact.set_instance import SetInstance
from ssplib.experiments.searn import Searn
from ssplib.graphs.routes import Routes
from ssplib.routes.estimator import PathGrid
from ssplib.routes.grid import STAY, Cell, Grid
from ssplib.routes.path_grid import Choices, decode, remove_cycles, sweep
from ssplib.routes.regret import RouteRegret, choice_regret, route_regret
from ssplib.sets.estimator import SetSelect
from ssplib.sets.regret import SetRegret, pick_regret
from ssplib.storage.json_text import json_ready

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Audit:
    """What a policy loses on an instance, and where. Every number is a fraction.

    Attributes:
        regret: the expected loss against the best policy.
        best: that policy's expected cost or reward.
        q: the regret of each cell, by (stage, node), or of each position, from 1, on its own problem.
            Stage 1 is the last step.
        bounds: "theorem" is the sum of q, each times its slot's attention. For routes, "path" sums only
            the cells along best walks.
    """

    regret: Fraction
    best: Fraction
    q: dict[Any, Fraction]
    bounds: dict[str, Fraction]

    @property
    def slack(self) -> dict[str, Fraction]:
        """How far each bound is above the regret."""
        return {name: bound - self.regret for name, bound in self.bounds.items()}

    @property
    def holds(self) -> bool:
        """Whether the regret is within every bound. That is true of bad policies too: judge by `regret`."""
        return min(self.slack.values()) >= 0

    @property
    def verdict(self) -> str:
        """How good the policy is, and what the bounds do not say, in two sentences."""
        share = f", {float(100 * self.regret / abs(self.best)):.3g}% of" if self.best else " against"
        loss = f"loses {float(self.regret):.6g}{share} the best policy's {float(self.best):.6g}"
        bounds = (
            "The bounds hold for every policy, however bad, so judge it by its regret."
            if self.holds
            else "Its regret is above a bound, which is a fault in ssplib."
        )
        return f"The policy {loss if self.regret else 'is optimal on this instance'}. {bounds}"

    def worst(self, most: int = 10) -> list[tuple[Any, Fraction]]:
        """The cells or positions that lose the most, with their q. Those that lose nothing are left out."""
        return sorted(((part, q) for part, q in self.q.items() if q > 0), key=lambda entry: -entry[1])[:most]

    def plot(self) -> Figure:
        """The regret beside its bounds, and the cells or positions that lose the most."""
        from .audit_plot import plot_audit

        parts = "cells" if "path" in self.bounds else "positions"
        return plot_audit(
            {"regret": self.regret} | {f"{name} bound": bound for name, bound in self.bounds.items()},
            [(part_name(part), q) for part, q in self.worst()],
            f"Regret against the best policy, which gets {float(self.best):.6g}",
            f"The largest q; it is above 0 in {sum(q > 0 for q in self.q.values())} of {len(self.q)} {parts}",
            self.verdict,
        )

    def to_json(self) -> dict[str, Any]:
        """Plain data, with each number as a float, and the regret and each q as exact text too."""

        def entry(part: Any, q: Fraction) -> dict[str, Any]:
            place = {"stage": part[0], "node": part[1]} if isinstance(part, tuple) else {"position": part}
            return place | {"q": float(q), "exact_q": q}

        return json_ready(
            {
                "regret": float(self.regret),
                "exact_regret": self.regret,
                "best": float(self.best),
                "bounds": {name: float(bound) for name, bound in self.bounds.items()},
                "slack": {name: float(slack) for name, slack in self.slack.items()},
                "holds": self.holds,
                "verdict": self.verdict,
                "q": [entry(*item) for item in self.q.items()],
                "worst": [entry(*item) for item in self.worst()],
            }
        )


def part_name(part: Any) -> str:
    """A key of `Audit.q` in words."""
    return f"node {part[1]}, stage {part[0]}" if isinstance(part, tuple) else f"position {part}"


def audit(policy: Any, instance: Instance, X: Any = None) -> Audit:
    """Measure a policy exactly.

    Args:
        policy: a fitted `PathGrid` or `SetSelect`, a function of the context, or a decision a context.
        instance: a `RouteInstance` or a `SetInstance`.
        X: what a fitted model sees in each context, a row each, if not the instance's own features.
    """
    if not isinstance(instance, RouteInstance | SetInstance):
        raise InputError(f"instance must be a RouteInstance or a SetInstance; got {type(instance).__name__}")
    if isinstance(policy, SetSelect if isinstance(instance, RouteInstance) else PathGrid):
        raise InputError(f"a {type(policy).__name__} cannot be audited on a {type(instance).__name__}")
    X = instance.X if X is None else X
    if isinstance(instance, SetInstance):
        instance.slots.check_solvable()
        sets = picks_regret(policy, instance, X)
        return Audit(
            sets.regret, sets.best_reward, dict(enumerate(sets.positions, 1)), {"theorem": sets.bound}
        )

    means, chances = np.array(instance.means), np.array(instance.probabilities)
    optimum = instance.solve()  # refuses a negative cycle, and a context with no open route
    if isinstance(policy, PathGrid) and not isinstance(policy, Searn):
        result, nodes = _measure_router(policy, instance, X, means, chances), policy.network_.nodes
        if result.best_cost != optimum.exact_cost:
            raise InputError("the model's graph and the instance's differ in their no-through nodes")
    else:
        result, nodes = _measure_routes(policy, instance, means, chances), instance.network.nodes
    q = {(stage, nodes[vertex]): Fraction(loss) for (stage, vertex), loss in result.cells.items()}
    bounds = {"path": Fraction(result.path_bound), "theorem": Fraction(result.bound)}
    return Audit(result.regret, result.best_cost, q, bounds)


def choices_regret(
    grid: Grid, stages: list[Choices], source: int, means: Array, chances: Array, is_open: Mask
) -> RouteRegret:
    """The regret of any choices on a grid. `means` and `is_open` are contexts x edges."""
    heads, walks = grid.network.heads.tolist(), decode(stages, source, len(means))[0].tolist()
    routes = Routes.from_lists(grid.network, source, [remove_cycles(walk, source, heads) for walk in walks])
    return choice_regret(grid, stages, routes, means, chances, is_open)


def picks_regret(policy: Any, instance: SetInstance, X: Any = None) -> SetRegret:
    """Each position's regret, and the set's against the picks that are best in turn."""
    if isinstance(policy, SetSelect):
        policy = instance.picks_of(policy, X)
    decisions = instance.decisions(policy)
    instance.values(decisions)  # refuses a set that breaks a constraint
    picks = np.full((len(decisions), instance.size), NO_CLASS)
    for row, decision, means in zip(picks, decisions, instance.means, strict=True):
        actions = [action for action in decision if action != NO_CLASS]
        row[: len(actions)] = (
            sorted(actions, key=means.__getitem__, reverse=True) if isinstance(decision, Set) else actions
        )
    table, chances = np.array(instance.means), np.array(instance.probabilities)
    return pick_regret(picks, table, instance.allowed, chances, instance.slots.attention, instance.slots.caps)


def _measure_router(
    router: PathGrid, instance: RouteInstance, X: Any, means: Array, chances: Array
) -> RouteRegret:
    router.summary()  # refuses a model that is not fitted
    columns, source, target = instance.match(router.network_)
    closed = ~instance.allowed[:, columns]
    return route_regret(router, X, means[:, columns], chances, closed=closed, source=source, target=target)


def _measure_routes(policy: Any, instance: RouteInstance, means: Array, chances: Array) -> RouteRegret:
    """Any routes are those of a Path Grid whose cells follow them, and choose best everywhere else."""
    network, decisions = instance.network, instance.decisions(policy)
    instance.values(decisions)  # refuses a route that breaks a constraint
    grid = Grid(network, network.vertex(instance.target), published=True)
    source = network.vertex(instance.source)
    routes = [instance.columns_used(*pair) for pair in zip(decisions, instance.allowed, strict=True)]
    planned: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for row, edges in enumerate(routes):
        seen = [source]
        for step, edge in enumerate(edges + [STAY] * (grid.n_stages - len(edges))):
            planned.setdefault((grid.n_stages - step, seen[-1]), []).append((row, edge))
            if edge != STAY:
                seen.append(int(network.heads[(network.arc_edges == edge) & (network.tails == seen[-1])][0]))
        if len(set(seen)) < len(seen):
            raise InputError(
                f"the route in context {row} visits a node twice; cut its cycles out to audit it"
            )

    def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        choice = cheapest(offers[0], allowed)
        for row, edge in planned.get((cell.stage, cell.vertex), ()):
            choice[row] = cell.edges.index(edge)
        return choice

    stages = list(sweep(grid, means.T[:, None], instance.allowed.T, decide))
    return choices_regret(grid, stages, source, means, chances, instance.allowed)
