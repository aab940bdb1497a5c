"""The Searn-style baseline: one classifier a step, trained from the first step to the last.

Each class is priced as if the rest of the route were chosen in hindsight. No policy can choose so, which
makes the reduction inconsistent: perfect classifiers can still have regret. Path Grid mends that.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask, Matrix
from oracles.problem import Problem, cheapest
from oracles.protocol import Oracle, learn

from ..errors import InputError
from ..routes.estimator import PathGrid
from ..routes.grid import Cell, Grid
from ..routes.history import History
from ..routes.path_grid import follow, sweep
from ..routes.policy import CellClassifier, RoutePolicy
from ..storage.atomic import FilePath

# step(cell, rows, allowed) gives a class for each of the rows that are at the cell. No class stays put.
Step = Callable[[Cell, Ints, Mask], Ints]


@dataclass(frozen=True)
class SearnPolicy(RoutePolicy):
    """Classifiers for the cells that training reached. Any other cell takes the least forecast."""

    @classmethod
    def train_from(cls, grid: Grid, oracle: Oracle, history: History, source: int) -> SearnPolicy:
        """Train each step on the vertices that the steps before it lead to."""
        if source < 0:
            raise InputError("Searn trains from the source onwards, so it needs one")
        measures, hinted = history.measures, history.hinted
        is_open = np.ones(measures[:, 0].shape, bool) if history.is_open is None else history.is_open
        realised, forecast = (_offers(grid, measures[:, measure], is_open) for measure in (0, 1))
        classifiers = {}

        def step(cell: Cell, rows: Ints, allowed: Mask) -> Ints:
            hints = forecast(cell, rows)
            problem = Problem(
                context=history.context[rows],
                allowed=allowed,
                hints=hints if hinted else None,
                costs=realised(cell, rows),
                weights=history.weights[rows],
            )
            if not problem.contested.any():
                return cheapest(hints, allowed)
            fitted, choice = learn(oracle, problem, held_out=hinted)
            classifiers[cell.stage, cell.vertex] = CellClassifier(fitted, np.asarray(allowed.any(axis=0)))
            return choice

        longest = max(len(arcs or ()) for arcs in _walk(grid, source, is_open, step))
        return cls(grid, classifiers, hinted, len(classifiers), longest)

    def walks(self, context: Matrix, forecast: Floats, source: Any) -> list[list[int] | None]:
        """Each row's arcs with any cycles left in, or None if no route is open."""
        is_open = np.isfinite(forecast.T)
        offers = _offers(self.grid, np.where(is_open, forecast.T, 0), is_open)

        def step(cell: Cell, rows: Ints, allowed: Mask) -> Ints:
            return self.decide(cell, context[rows], offers(cell, rows), allowed)

        return _walk(self.grid, source, is_open, step)

    @property
    def shifts(self) -> None:
        """The compiled sweep runs from the target backwards, so it cannot stand in for these walks."""


class Searn(PathGrid):
    """The first-to-last reduction, with the arguments and methods of `PathGrid`. It needs a source."""

    _train = staticmethod(SearnPolicy.train_from)

    def save(self, path: FilePath) -> None:
        raise InputError("Searn is a baseline for comparisons, and a model file cannot hold it")


def _walk(grid: Grid, source: Any, is_open: Mask, step: Step) -> list[list[int] | None]:
    """Move every row from the source to the target. An arc is allowed if the steps left then suffice."""
    network, useful = grid.network, grid.network.useful_arcs(grid.target)
    hops = _distances(grid, np.ones(is_open.shape), is_open)
    reachable = np.isfinite(hops[source, np.arange(hops.shape[1])])
    position = np.where(reachable, source, grid.target)
    walks: list[list[int]] = [[] for _ in position]
    for stage in range(grid.n_stages, 0, -1):
        before = position.copy()
        for vertex in np.unique(before[before != grid.target]).tolist():
            rows, arcs = np.flatnonzero(before == vertex), np.flatnonzero(useful & (network.tails == vertex))
            cell = Cell(stage, vertex, *map(tuple, (arcs, network.arc_edges[arcs], network.heads[arcs])))
            allowed = _block(is_open, cell.edges, rows) & (_block(hops, cell.heads, rows) < stage)
            taken = arcs[step(cell, rows, allowed)]
            position[rows] = network.heads[taken]
            for row, arc in zip(rows.tolist(), taken.tolist(), strict=True):
                walks[row].append(arc)
    return [walk if found else None for walk, found in zip(walks, reachable, strict=True)]


def _offers(grid: Grid, costs: Floats, is_open: Mask) -> Callable[[Cell, Ints], Floats]:
    """The function that prices a cell's classes: an arc's cost plus the shortest distance from its head."""
    remaining = np.nan_to_num(_distances(grid, costs, is_open), posinf=0)
    return lambda cell, rows: _block(costs, cell.edges, rows) + _block(remaining, cell.heads, rows)


def _block(table: Array, lines: tuple[int, ...], rows: Ints) -> Array:
    """Rows x lines, from a table that has its rows last."""
    return table[np.array(lines), rows[:, None]]


def _distances(grid: Grid, costs: Floats, is_open: Mask) -> Floats:
    """Vertices x rows: the shortest distance to the target under each row's costs (edges x rows)."""
    distances = np.full((len(grid.network.nodes), costs.shape[1]), np.inf)

    def relax(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        choice = cheapest(offers[0], allowed)
        distances[cell.vertex] = np.where(choice >= 0, follow(cell, offers, choice).totals[0], np.inf)
        return choice

    for _ in sweep(Grid(grid.network, grid.target), costs[:, None], is_open, relax):
        pass
    distances[grid.target] = 0
    return distances
