"""The sweep of `path_grid.py` for one row at a time, where a classifier only shifts its classes' hints.

The NumPy sweep pays some 200 microseconds a cell however few the rows, and a city has thousands of cells.
This one makes the same choices, ties included. It covers the acyclic and the cyclic layout.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..compiling import compiled
from ..graphs.routes import Routes
from .grid import Grid

ARRIVED, NO_ROUTE = -1, -2


class Layout(NamedTuple):
    """A grid as arrays. Each `first_` array says where the entries of a vertex, or a stage, begin.

    `level_vertices` is empty in the cyclic layout.
    """

    target: int
    first_class: Ints
    arcs: Ints
    edges: Ints
    heads: Ints
    first_in: Ints
    tails: Ints
    first_in_level: Ints
    level_vertices: Ints


class Classifiers(NamedTuple):
    """By vertex, the stages that have one, and where its classes begin in `known` and the shifts."""

    first_cell: Ints
    stages: Ints
    columns: Ints
    known: Mask

    @classmethod
    def of(cls, grid: Grid, known: Mapping[tuple[int, int], Mask]) -> Classifiers:
        """From the classes that each (stage, vertex) met in training, in the order of the shifts."""
        stages, vertices = np.array(list(known), np.int64).reshape(-1, 2).T
        order, columns = np.argsort(vertices), _firsts([len(each) for each in known.values()])
        counts = np.bincount(vertices, minlength=len(grid.network.nodes))
        classes = np.concatenate([np.empty(0, bool), *known.values()])
        return cls(_firsts(counts), stages[order], columns[order], classes)


def corrected_routes(
    grid: Grid, classifiers: Classifiers, forecast: Floats, shifts: Floats, sources: Ints
) -> Routes:
    """Each row's simple route. `shifts` is rows x the classes of all the classifiers."""
    forecast, shifts = (np.require(table, float, ["C", "W"]) for table in (forecast, shifts))
    sources = np.array(sources, np.int64)
    arcs, lengths = _routes(_layout(grid), classifiers, forecast, shifts, sources)
    return Routes.from_lengths(grid.network, sources, arcs, lengths)


def costs_to_go(grid: Grid, costs: Floats, forecast: Floats) -> tuple[Floats, Floats]:
    """Rows x vertices: the cost of following the forecast to the target, and its forecast (inf if none)."""
    costs, forecast = (np.require(table, float, ["C", "W"]) for table in (costs, forecast))
    return _costs_to_go(_layout(grid), Classifiers.of(grid, {}), costs, forecast)


@lru_cache(maxsize=64)
def _layout(grid: Grid) -> Layout:
    sizes = [len(moves[0]) for moves in grid.classes]
    arcs, edges, heads = (
        np.concatenate(column).astype(np.int64) for column in zip(*grid.classes, strict=True)
    )
    moves = np.flatnonzero(arcs >= 0)
    tails = grid.network.tails[arcs[moves[np.argsort(heads[moves])]]].astype(np.int64)
    first_in, levels = _firsts(np.bincount(heads[moves], minlength=len(sizes))), grid.levels or []
    by_level = np.array([vertex for level in levels for vertex in level], np.int64)
    first_in_level = _firsts([len(level) for level in levels])
    return Layout(
        int(grid.target), _firsts(sizes), arcs, edges, heads, first_in, tails, first_in_level, by_level
    )


def _firsts(sizes: Ints | list[int]) -> Ints:
    return np.append(0, np.cumsum(sizes)).astype(np.int64)


@compiled
def _sweep(grid: Layout, cells: Classifiers, cost: Floats, shifts: Floats) -> tuple[Floats, Ints, Ints]:
    """Each vertex's forecast total and first step, and the steps: (class taken, next step), oldest first."""
    n_vertices, acyclic = len(grid.first_class) - 1, len(grid.level_vertices) > 0
    total = np.full(n_vertices, np.inf)
    first = np.full(n_vertices, NO_ROUTE)
    changed_in = np.full(n_vertices, -2)
    total[grid.target], first[grid.target], changed_in[grid.target] = 0.0, ARRIVED, 0
    steps, n_steps = np.empty((4 * n_vertices, 2), np.int64), 0
    due, due_in, offers = np.empty(n_vertices, np.int64), np.zeros(n_vertices, np.int64), np.empty(n_vertices)
    changed, n_changed = np.full(n_vertices, grid.target), 1
    for stage in range(1, len(grid.first_in_level) - 1 if acyclic else n_vertices):
        n_due = 0
        if acyclic:
            for place in range(grid.first_in_level[stage], grid.first_in_level[stage + 1]):
                due[n_due], n_due = grid.level_vertices[place], n_due + 1
        elif n_changed == 0:
            break
        else:
            for head in changed[:n_changed]:
                for place in range(grid.first_in[head], grid.first_in[head + 1]):
                    tail = grid.tails[place]
                    if due_in[tail] != stage:
                        due_in[tail], due[n_due], n_due = stage, tail, n_due + 1
        if n_steps + n_due > len(steps):
            steps = np.concatenate((steps, steps))
        n_changed = 0
        for vertex in due[:n_due]:
            stay, column = grid.first_class[vertex], -1
            for cell in range(cells.first_cell[vertex], cells.first_cell[vertex + 1]):
                if cells.stages[cell] == stage:
                    column = cells.columns[cell]
            plain, least, shifted, least_shifted, familiar = stay, np.inf, stay, np.inf, column >= 0
            for option in range(stay, grid.first_class[vertex + 1]):
                if option != stay and not acyclic and changed_in[grid.heads[option]] != stage - 1:
                    continue
                offer = total[grid.heads[option]] + (0.0 if option == stay else cost[grid.edges[option]])
                if offer < least:
                    plain, least = option, offer
                if familiar and offer < np.inf:
                    familiar = cells.known[column + option - stay]
                    if offer + shifts[column + option - stay] < least_shifted:
                        shifted, least_shifted = option, offer + shifts[column + option - stay]
            choice = shifted if familiar else plain
            if choice != stay:
                head = grid.heads[choice]
                steps[n_steps + n_changed, 0], steps[n_steps + n_changed, 1] = choice, first[head]
                changed[n_changed], offers[n_changed] = vertex, cost[grid.edges[choice]] + total[head]
                n_changed += 1
        # A stage's cells all see the routes of the stage before.
        for place in range(n_changed):
            vertex = changed[place]
            total[vertex], first[vertex], changed_in[vertex] = offers[place], n_steps + place, stage
        n_steps += n_changed
    return total, first, steps[:n_steps]


@compiled
def _routes(
    grid: Layout, cells: Classifiers, forecast: Floats, shifts: Floats, sources: Ints
) -> tuple[Ints, Ints]:
    """The routes' arcs end to end, and how many each has, or -1."""
    n_vertices = len(grid.first_class) - 1
    taken, lengths, end = np.empty(len(sources) * n_vertices, np.int64), np.full(len(sources), -1), 0
    for row in range(len(sources)):
        _, first, steps = _sweep(grid, cells, forecast[row], shifts[row])
        step, start, reached_at = first[sources[row]], end, np.full(n_vertices, -1)
        reached_at[sources[row]] = end
        while step >= 0:
            option, step = steps[step, 0], steps[step, 1]
            head = grid.heads[option]
            if reached_at[head] < 0:
                taken[end], end, reached_at[head] = option, end + 1, end + 1
            while end > reached_at[head]:  # a cycle has closed
                end -= 1
                reached_at[grid.heads[taken[end]]] = -1
        if step == ARRIVED:
            lengths[row] = end - start
    return grid.arcs[taken[:end]], lengths


@compiled
def _costs_to_go(grid: Layout, cells: Classifiers, costs: Floats, forecast: Floats) -> tuple[Floats, Floats]:
    shape = len(costs), len(grid.first_class) - 1
    paid, expected = np.empty(shape), np.empty(shape)
    for row in range(len(costs)):
        total, first, steps = _sweep(grid, cells, forecast[row], forecast[row])
        onward = np.zeros(len(steps) + 2)  # the last two stand for NO_ROUTE and ARRIVED
        for step in range(len(steps)):
            onward[step] = costs[row, grid.edges[steps[step, 0]]] + onward[steps[step, 1]]
        for vertex in range(shape[1]):
            paid[row, vertex], expected[row, vertex] = onward[first[vertex]], total[vertex]
    return paid, expected
