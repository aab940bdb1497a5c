"""Fitting and judging route policies in a comparison."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from oracles.arrays import Floats

from ..data import Log, Pairs
from ..errors import InputError
from ..evaluation.route_pricer import RoutePricer, hindsight_routes, with_trip_ends
from ..graphs.network import Network
from ..graphs.routes import Routes
from ..oracle_names import ORACLES
from ..routes.endpoints import vertices
from ..routes.estimator import PathGrid
from ..routes.evaluation import travel_time_figures
from ..routes.model import require_route
from ..routes.regret import route_regret
from .baselines import PredictThenRoute, RidgeThenRoute, StaticRoute
from .searn import Searn
from .trials import BEST_POSSIBLE, HINDSIGHT, Candidate, Judgement


@dataclass(frozen=True, eq=False)
class RouteJob:
    """A `Job` whose decisions are each row's arcs. They are priced by the true `means`, if those are known.

    Without `ends`, each trip is routed between its own.
    """

    measure: ClassVar[str] = "cost"
    baseline: ClassVar[str] = "static route"
    estimator: ClassVar[type] = PathGrid

    log: Log
    ends: tuple[Any, Any]
    means: Floats | None = None

    @classmethod
    def of(cls, log: Log, source: Any, target: Any, means: Floats | None = None) -> RouteJob:
        network, order = log.schema.network, log.time_order()
        assert network is not None
        if source is None and target is None and log.trips is not None:
            return cls(with_trip_ends(log)[order][np.flatnonzero(log.trips[order])], (None, None))
        if source is None or target is None:
            raise InputError("give a source and a target for a table of edge costs, or else a size for a log")
        start, end = int(vertices(network, source, "source")[0]), int(vertices(network, target, "target")[0])
        require_route(network, start, end)
        log = replace(log, sources=np.full(len(log), start), targets=np.full(len(log), end))
        return cls(
            log[order], (network.nodes[start], network.nodes[end]), None if means is None else means[order]
        )

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, rows: slice) -> RouteJob:
        return replace(self, log=self.log[rows], means=None if self.means is None else self.means[rows])

    @property
    def network(self) -> Network:
        assert self.log.schema.network is not None
        return self.log.schema.network

    def baselines(self, forecaster: Any) -> dict[str, Candidate]:
        return {
            self.baseline: Candidate(StaticRoute),
            "ridge, then solve": Candidate(RidgeThenRoute),
            "forecaster, then solve": Candidate(PredictThenRoute, {"forecaster": forecaster}),
            **({} if self.ends[1] is None else {"Searn": Candidate(Searn, {"forecaster": None})}),
        }

    def needless_oracles(self) -> dict[str, str]:
        if self.ends[1] is None:
            return dict.fromkeys(ORACLES, "oracles learn for one target, and none was named")
        return {"filter-offset-tree": "for routes it is the filter tree"}

    def fit(self, candidate: Candidate, seed: int) -> PathGrid:
        router = candidate.estimator(self.network.graph, *self.ends, **candidate.settings, random_state=seed)
        return router.fit(self.log)

    def decide(self, model: PathGrid) -> list[Any]:
        routes = model.fitted.routes(model.fitted.encode(self.log))
        by_row = np.split(routes.arcs, routes.starts[1:-1])
        return [arcs if found else None for arcs, found in zip(by_row, routes.found, strict=True)]

    def figures(self, model: PathGrid) -> dict[str, float | None]:
        figures = travel_time_figures(model.fitted, model.fitted.encode(self.log))
        if self.means is not None and type(model) is PathGrid and self.log.excluded is None:
            figures["bound"] = float(route_regret(model, self.log, self.means).bound)
        return figures

    def judge(self, decisions: Mapping[Hashable, Sequence[Any]]) -> Judgement:
        policies = {name: self._routes(arcs) for name, arcs in decisions.items()}
        log = self.log
        if self.means is not None:
            is_open = log.allowed()
            log = replace(log, observed=Pairs.of_mask(is_open), values=self.means[is_open], lines=None)
        if (best := hindsight_routes(log)) is not None:
            policies[HINDSIGHT if self.means is None else BEST_POSSIBLE] = best
        pricer = RoutePricer.of(log, list(policies.values()))
        numbers = {name: number for number, name in enumerate(policies)}
        return Judgement(
            {name: pricer.cost(number) for name, number in numbers.items()},
            lambda first, second: pricer.saving(numbers[first], numbers[second]),
            self._description(float(1 - pricer.timed.mean())),
        )

    def draw(self, decisions: Sequence[Any], baseline: Sequence[Any]) -> dict[str, Any]:
        from ..graphs.plot import plot_routes

        static = () if self.ends[1] is None else self._routes(baseline)
        figure = plot_routes(self.network.graph, self._routes(decisions), static)
        figure.set_size_inches(5.6, 5)
        return {"decisions": figure}

    def _routes(self, decisions: Sequence[Any]) -> Routes:
        return Routes.from_lists(self.network, np.asarray(self.log.sources), decisions)

    def _description(self, unseen: float) -> str:
        ends = "between each trip's ends" if self.ends[1] is None else "from {} to {}".format(*self.ends)
        text = f"Routes {ends}, on {len(self.network.nodes):,} nodes and {len(self.network.edges):,} edges."
        if self.means is not None:
            return f"{text} They are priced by the true mean costs."
        if unseen:
            text += (
                f" {100 * unseen:.3g}% of their costs were not observed. The estimates assume that the "
                "context holds whatever decided which roads were timed."
            )
        return text
