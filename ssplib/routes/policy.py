"""Path Grid with an oracle in its cells: training, and the policy that results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask, Matrix
from oracles.problem import Problem, Query, cheapest
from oracles.protocol import Oracle, choose, follows_hints, learn

from ..graphs.routes import Routes
from ..graphs.shortest import flatten_cycles, shortest_routes
from ..progress import report
from ..storage.saved import saved
from .grid import STAY, Cell, Grid
from .history import History
from .path_grid import Choices, decode, remove_cycles, sweep


@saved("cell classifier", "oracle known")
@dataclass(frozen=True)
class CellClassifier:
    """A fitted oracle, and the classes that it met in training."""

    oracle: Oracle
    known: Mask


@saved("route policy", "grid classifiers hinted cells stages")
@dataclass(frozen=True)
class RoutePolicy:
    """The classifiers for one target, by stage and vertex. Any other cell takes the least forecast.

    `hinted` says whether the oracles see the forecast. Without a forecaster it is the mean costs.
    """

    grid: Grid
    classifiers: dict[tuple[int, int], CellClassifier]
    hinted: bool
    n_cells: int
    n_stages: int

    @classmethod
    def train(
        cls,
        grid: Grid,
        oracle: Oracle,
        history: History,
        route_costs: dict[int, Array] | None = None,
    ) -> RoutePolicy:
        """Path Grid Train. Each vertex that is a key of `route_costs` gets its route's cost in each row."""
        classifiers, weights = {}, history.weights

        def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
            costs, forecast = offers
            hints = forecast if history.hinted else None
            problem = Problem(
                context=history.context, allowed=allowed, hints=hints, costs=costs, weights=weights
            )
            if problem.contested.any():
                fitted, choice = learn(oracle, problem, held_out=not grid.published)
                if not follows_hints(fitted):
                    known = np.asarray(allowed.any(axis=0))
                    classifiers[cell.stage, cell.vertex] = CellClassifier(fitted, known)
            else:
                choice = cheapest(forecast, allowed)
            if route_costs and cell.vertex in route_costs:
                route_costs[cell.vertex] = costs[np.arange(len(choice)), choice]
            return choice

        sizes, expected = [], max(grid.hops.values())
        for choices in sweep(grid, history.measures, history.is_open, decide):
            sizes.append(len(choices))
            report("Training stages", len(sizes), max(expected, len(sizes) + 1))
        report("Training stages", len(sizes), len(sizes))
        return cls(grid, classifiers, history.hinted, sum(sizes), len(sizes))

    def decide(self, cell: Cell, context: Matrix, forecast: Array, allowed: Mask) -> Ints:
        """One cell's choice in each row. A class that its classifier never met is left to the forecast."""
        choice = cheapest(forecast, allowed)
        if classifier := self.classifiers.get((cell.stage, cell.vertex)):
            query = Query(context=context, allowed=allowed, hints=forecast if self.hinted else None)
            familiar = ~allowed[:, ~classifier.known].any(axis=1)
            choice[familiar] = choose(classifier.oracle, query)[familiar]
        return choice

    def choices(self, context: Matrix, forecast: Floats) -> list[Choices]:
        """Every cell's choices, by stage. `forecast` is rows x edges, and infinite where one is closed."""
        is_open = np.isfinite(forecast.T, order="C")
        measures = np.ascontiguousarray(np.where(is_open, forecast.T, 0))[:, None]

        def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
            return self.decide(cell, context, offers[0], allowed).astype(np.int32)

        return list(sweep(self.grid, measures, None if is_open.all() else is_open, decide))

    def walks(self, context: Matrix, forecast: Floats, source: Any) -> list[list[int] | None]:
        """Path Grid Test: each row's arcs with any cycles left in, or None if no route is open.

        `source` is one vertex, or one a row.
        """
        walks, ends = decode(self.choices(context, forecast), source, len(forecast))
        return [
            [arc for arc in walk if arc != STAY] if end == self.grid.target else None
            for walk, end in zip(walks.tolist(), ends.tolist(), strict=True)
        ]

    def walk_routes(self, context: Matrix, forecast: Floats, source: Any) -> Routes:
        """The walks, for a forecast that may have negative cycles."""
        forecast = flatten_cycles(self.grid.network, forecast, self.grid.target)
        return Routes.from_lists(self.grid.network, source, self.walks(context, forecast, source))

    def routes(self, context: Matrix, forecast: Floats, source: Any) -> Routes:
        """Each row's simple route, by the quickest means that gives what `walks` would."""
        network, sources = self.grid.network, np.full(len(forecast), source)
        if not self.classifiers:
            # When every cell takes the least forecast, the sweep is Bellman-Ford on the forecast.
            return shortest_routes(network, forecast, source, self.grid.target)
        forecast = flatten_cycles(network, forecast, self.grid.target)
        if self.shifts is not None:
            from .compiled_sweep import corrected_routes

            return corrected_routes(self.grid, self._cells, forecast, self.shifts(context), sources)
        heads, walks = network.heads.tolist(), self.walks(context, forecast, source)
        starts = zip(walks, sources.tolist(), strict=True)
        return Routes.from_lists(
            network, source, [walk and remove_cycles(walk, at, heads) for walk, at in starts]
        )

    @cached_property
    def shifts(self) -> Callable[[Matrix], Floats] | None:
        """From the context to what each classifier adds to its hints, if that is all that they do."""
        oracles = [classifier.oracle for classifier in self.classifiers.values()]
        # A subclass may choose in a way of its own.
        join = vars(type(oracles[0])).get("joint_shifts") if oracles else None
        return join(oracles) if join and self.hinted and not self.grid.published else None

    @cached_property
    def _cells(self) -> Any:
        from .compiled_sweep import Classifiers

        return Classifiers.of(self.grid, {cell: each.known for cell, each in self.classifiers.items()})
