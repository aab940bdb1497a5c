"""Fitting and judging route policies in a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from oracles.arrays import Floats

from ..graphs.network import Network
from ..graphs.routes import Routes
from ..graphs.shortest import shortest_routes
from ..intervals import mean_interval
from ..routes.estimator import PathGrid
from ..routes.evaluation import MOST_UNTIMED_SHARE, edges_used, filling_errors
from ..routes.grid import Grid
from ..routes.inputs import cost_matrix
from ..routes.regret import route_regret
from .baselines import PredictThenRoute, RidgeThenRoute, StaticRoute
from .problems import RouteProblem
from .searn import Searn
from .trials import BEST_POSSIBLE, HINDSIGHT, Candidate, Score


class RouteJob:
    """A `Job` whose decisions are each row's arcs. They are priced by the true means, if those are known."""

    measure: ClassVar[str] = "cost"
    sign: ClassVar[int] = -1
    baseline: ClassVar[str] = "static route"
    estimator: ClassVar[type] = PathGrid

    def __init__(self, test: RouteProblem) -> None:
        self.test, self.network = test, Network.from_graph(test.graph)
        self.ends = self.network.vertex(test.source, "source"), self.network.vertex(test.target, "target")
        if self.ends[0] not in Grid(self.network, self.ends[1]).hops:
            raise self.network.no_route(*self.ends)
        self.observed = cost_matrix(self.network, test.costs, len(test))
        self.prices = self.observed if test.means is None else np.where(self.closed(test), np.inf, test.means)
        seen = np.isfinite(self.prices)
        self.untimed = ~seen.any(axis=0)
        self.means = self.prices.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
        # These rows cannot price an edge that they never time, and it must not look like a bargain.
        self.means[self.untimed] = self.means.max()

    @staticmethod
    def baselines(forecaster: Any) -> dict[str, Candidate]:
        return {
            RouteJob.baseline: Candidate(StaticRoute),
            "ridge, then solve": Candidate(RidgeThenRoute),
            "forecaster, then solve": Candidate(PredictThenRoute, {"forecaster": forecaster}),
            "Searn": Candidate(Searn, {"forecaster": None}),
        }

    @staticmethod
    def closed(problem: RouteProblem) -> Any:
        return np.isinf(cost_matrix(Network.from_graph(problem.graph), problem.costs, len(problem)))

    @staticmethod
    def fit(candidate: Candidate, train: RouteProblem, seed: int) -> PathGrid:
        ends = train.source, train.target
        router = candidate.estimator(train.graph, *ends, **candidate.settings, random_state=seed)
        return router.fit(train.X, train.costs)

    @staticmethod
    def decide(model: PathGrid, test: RouteProblem) -> list[Any]:
        routes = model.routes(test.X, closed if (closed := RouteJob.closed(test)).any() else None)
        by_row = np.split(routes.arcs, routes.starts[1:-1])
        return [arcs if found else None for arcs, found in zip(by_row, routes.found, strict=True)]

    @staticmethod
    def bound(model: PathGrid, test: RouteProblem) -> float | None:
        if test.means is None or type(model) is not PathGrid or RouteJob.closed(test).any():
            return None
        return float(route_regret(model, test.X, test.means).bound)

    def score(self, decisions: Sequence[Any]) -> Score:
        return self._priced(self._routes(decisions), self.prices)

    def references(self, baseline: Score) -> dict[str, Score]:
        known = {} if self.test.means is None else {BEST_POSSIBLE: self.prices}
        return {
            name: self._priced(shortest_routes(self.network, self._filled(costs), *self.ends), costs)
            for name, costs in (known | {HINDSIGHT: self.observed}).items()
        }

    def interval(self, differences: Floats, first: Score, second: Score) -> tuple[float, float]:
        guessed = (first.evidence != second.evidence).any(axis=1)
        if guessed.sum() > MOST_UNTIMED_SHARE * np.count_nonzero(differences):
            return -np.inf, np.inf
        return mean_interval(differences)

    def describe(self) -> str:
        text = (
            f"Routes from {self.test.source} to {self.test.target}, "
            f"on {len(self.network.nodes):,} nodes and {len(self.network.edges):,} edges."
        )
        if self.test.means is not None:
            return f"{text} They are priced by the true mean costs."
        if unseen := np.isnan(self.observed).mean():
            text += (
                f" {100 * unseen:.3g}% of the test costs were not observed, and count as their edge's mean."
            )
        return text

    def draw(self, decisions: Sequence[Any], baseline: Sequence[Any]) -> Any:
        from ..graphs.plot import plot_routes

        figure = plot_routes(self.test.graph, self._routes(decisions), self._routes(baseline))
        figure.set_size_inches(5.6, 5)
        return figure

    def _routes(self, decisions: Sequence[Any]) -> Routes:
        return Routes.from_lists(self.network, self.ends[0], decisions)

    def _filled(self, costs: Floats) -> Floats:
        return np.where(np.isnan(costs), self.means, costs)

    def _priced(self, routes: Routes, costs: Floats) -> Score:
        uses, filled = edges_used(routes), self._filled(costs)
        known = np.where(np.isinf(filled), self.means, filled)
        errors = filling_errors(known, ~np.isfinite(costs), self.means, uses)
        guesses = uses[:, self.untimed]
        return Score(routes.costs(filled) + errors, float(guesses.any(axis=1).mean()), guesses)
