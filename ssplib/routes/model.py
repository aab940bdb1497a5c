"""`RouteModel`: everything that a fitted router knows, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ..data import Pairs, Requests
from ..data.matrices import side_by_side
from ..data.pairs import row_chunks
from ..data.scaling import Standardiser
from ..errors import InputError
from ..files.requests import read_plans, read_requests
from ..forecast.protocol import forecast_pairs, forecast_rows
from ..graphs.network import Network, edge_name
from ..graphs.routes import Routes
from ..graphs.shortest import cost_matrix, shortest_routes
from ..limits import MAX_DENSE_CELLS, check_limit
from ..model import Asked, Model
from ..storage.saved import saved
from .batches import batches
from .decisions import RouteDecisions
from .edge_costs import EdgeCosts
from .endpoints import is_by_row, questions, require_route, stop_vertices
from .overhead import Overhead
from .policy import RoutePolicy
from .ranges import Ranges, checked_confidence

# Rows x edges in a batch: a search wants to stay in cache, the NumPy sweep to spread its cost per cell.
SEARCH_BATCH, SWEEP_BATCH = 400_000, 10_000_000


@saved(
    "route model",
    "schema encoding forecast training_rows edge_costs source policies rows ranges readings overhead",
)
@dataclass(frozen=True, eq=False, kw_only=True)
class RouteModel(Model):
    """A forecast of each edge's cost, and corrections for the targets that were named in fitting.

    `decide`, `eta` and `summary` take and give names. The other methods take encoded requests.

    Attributes:
        source: the default one, or -1.
        policies: by the vertex of each named target.
        ranges: None in a file from before there were any.
        readings: without a forecaster, which `name@u->v` columns the oracles see, and their scale.
        overhead: what each trip costs beside its edges, if their totals showed that.
    """

    edge_costs: EdgeCosts
    source: int
    policies: dict[int, RoutePolicy]
    n_rows: int
    ranges: Ranges | None = None
    readings: tuple[Ints, Standardiser] | None = None
    overhead: Overhead | None = None

    @property
    def network(self) -> Network:
        assert self.schema.network is not None
        return self.schema.network

    @cached_property
    def mean_costs(self) -> Floats:
        """A static cost an edge, ready for a search: a last resort costs more than any other route."""
        return self.edge_costs.for_search(self.edge_costs.means[None])[0]

    @property
    def unobserved(self) -> Ints:
        """The edges with no reading and no attribute to go by. A route takes one only as a last resort."""
        return self.edge_costs.unobserved

    def decide(
        self, requests: Any, source: Any = None, target: Any = None, confidence: float = 0.9
    ) -> RouteDecisions:
        """A route and its travel time for each row of a file, a frame, a dict or a list of dicts."""
        checked_confidence(confidence)
        requests = self.encode(read_requests(requests, self.schema))
        routes, forecasts = self.search(requests, source, target)
        times = self._times(requests, Pairs(routes.starts, routes.arc_edges), forecasts, confidence)
        if len(routes) != len(requests):
            requests = Requests(schema=self.schema, context=requests.context[np.zeros(len(routes), int)])
        return RouteDecisions.of(requests, routes, times)

    def eta(self, plans: Any, confidence: float = 0.9, day_first: bool | None = None) -> RouteDecisions:
        """The travel times of given routes: a row a trip, with its `edges` or `route` and its context."""
        log = self.encode(read_plans(plans, self.schema, day_first=day_first))
        return RouteDecisions.of(log, None, self.travel_times(log, log.observed, confidence))

    def summary(self) -> dict[str, Any]:
        """What was learned from what, as plain data."""
        policies, edges = self.policies.values(), self.network.edges
        return {
            "rows": self.n_rows,
            "nodes": len(self.network.nodes),
            "edges": len(edges),
            "stages": max((policy.n_stages for policy in policies), default=0),
            "cells": sum(policy.n_cells for policy in policies),
            "classifiers": sum(len(policy.classifiers) for policy in policies),
            "never_observed": [edge_name(edges[edge]) for edge in self.unobserved],
            "has_overhead": self.overhead is not None,
            "priced_by_attributes": len(self.edge_costs.undriven),
        }

    def with_endpoints(self, requests: Asked, source: Any = None, target: Any = None) -> Asked:
        """The requests with every source and target filled in. One row is repeated for many of them."""
        rows, sources, targets = self.endpoints(requests, source, target)
        requests = requests if len(rows) == len(requests) else requests[rows]
        return replace(requests, sources=sources, targets=targets)

    def endpoints(self, requests: Requests, source: Any, target: Any) -> tuple[Ints, Ints, Ints]:
        """Each question's row and two vertices: from a list, else the row's own, else one for all rows."""
        return questions(self.network, requests, source, target, self.source, list(self.policies))

    def routes(self, requests: Requests, source: Any = None, target: Any = None) -> Routes:
        """Each row's simple route."""
        return self.search(requests, source, target)[0]

    def search(
        self, requests: Requests, source: Any = None, target: Any = None, walks: bool = False
    ) -> tuple[Routes, Floats]:
        """The routes, or with `walks` any cycles left in, and the forecast cost of each of their arcs."""
        rows, sources, targets = self.endpoints(requests, source, target)
        if not len(rows):
            return Routes.from_lists(self.network, 0, []), np.empty(0)
        places, parts, forecasts = zip(*self._answers(requests, rows, sources, targets, walks), strict=True)
        routes, costs = Routes.join(parts), np.concatenate(forecasts)
        if (np.diff(asked := np.concatenate(places)) < 0).any():
            order = np.argsort(asked)
            costs, routes = costs[Pairs(routes.starts, routes.arcs).take(order)[1]], routes.take(order)
        if not (
            routes.found.any() or any(map(is_by_row, (source, target, requests.sources, requests.targets)))
        ):
            require_route(self.network, int(sources[0]), int(targets[0]))
        return routes, costs

    def matrix(self, requests: Requests, sources: Any, targets: Any = None) -> Floats:
        """The forecast cost from each source to each target under one row; inf where there is no route."""
        if len(requests) != 1:
            raise InputError(f"a matrix takes one row of context; got {len(requests):,}")
        starts = stop_vertices(self.network, sources, "source")
        ends = starts if targets is None else stop_vertices(self.network, targets, "target")
        check_limit("cells in a matrix", len(starts) * len(ends), MAX_DENSE_CELLS)
        costs = self.costs(requests)
        table = cost_matrix(self.network, self.for_search(requests, costs), starts, ends)
        if len(self.unobserved):
            penalty = self.edge_costs.penalties(costs)
            table -= penalty * np.round(np.where(np.isinf(table), 0, table) / penalty)
        if self.overhead is not None:
            table += self.overhead.of(requests.features) * (starts[:, None] != ends)
        return table

    def costs(self, requests: Requests) -> Floats:
        """The forecast, rows x edges."""
        check_limit("rows x edges to forecast at once", len(requests) * requests.n_items, MAX_DENSE_CELLS)
        if self.forecast is None:
            return np.tile(self.edge_costs.means, (len(requests), 1))
        return self.edge_costs.plausible(forecast_rows(self.forecast, requests))

    def expected(self, requests: Requests, rows: Ints, edges: Ints) -> Floats:
        """The forecast of some pairs."""
        if self.forecast is None:
            return self.edge_costs.means[edges]
        costs = np.empty(len(rows))
        for chunk in row_chunks(len(rows), 1):
            costs[chunk] = forecast_pairs(self.forecast, requests, rows[chunk], edges[chunk])
        return self.edge_costs.plausible(costs, edges)

    def travel_times(self, requests: Requests, pairs: Pairs, confidence: float = 0.9) -> tuple[Floats, ...]:
        """The median, low and high cost of driving each row's edges."""
        return self._times(requests, pairs, self.expected(requests, pairs.rows, pairs.items), confidence)

    def for_search(self, requests: Requests, costs: Floats) -> Floats:
        """Some rows' forecast as a search takes it: last resorts are dear, and closed edges infinite."""
        costs = self.edge_costs.for_search(costs)
        is_open = requests.excluded is None and requests.banned is None and requests.candidates is None
        return costs if is_open else np.where(requests.allowed(), costs, np.inf)

    def oracle_context(self, requests: Requests) -> Matrix:
        """What the oracles see of each row."""
        if self.readings is None or (table := requests.varying_numbers()) is None:
            return requests.features
        columns, scaler = self.readings
        return side_by_side(requests.features, *scaler.scale(table.reshape(len(table), -1)[:, columns]))

    def _answers(
        self, requests: Requests, rows: Ints, sources: Ints, targets: Ints, walks: bool
    ) -> Iterator[tuple[Ints, Routes, Floats]]:
        """Some questions at a time: their numbers, their routes, and the forecast of each arc."""
        swept = {end: policy for end, policy in self.policies.items() if policy.classifiers or walks}
        size = SWEEP_BATCH if any(policy.shifts is None for policy in swept.values()) else SEARCH_BATCH
        for asked, part, which in batches(requests, rows, size):
            costs = self.costs(part)
            prices, starts, ends = self.for_search(part, costs), sources[asked], targets[asked]
            answers, step = [], max(1, size // max(part.n_items, 1))
            for end, policy in swept.items():
                follow, bound = policy.walk_routes if walks else policy.routes, np.flatnonzero(ends == end)
                for some in (bound[start : start + step] for start in range(0, len(bound), step)):
                    context = self.oracle_context(part)[which[some]]
                    answers.append((some, follow(context, prices[which[some]], starts[some])))
            if len(some := np.flatnonzero(~np.isin(ends, list(swept))) if swept else np.arange(len(asked))):
                if len(prices) > 1 and not np.array_equal(which[some], np.arange(len(prices))):
                    prices = prices[which[some]]
                answers.append((some, shortest_routes(self.network, prices, starts[some], ends[some])))
            for some, routes in answers:
                offsets = 0 if len(costs) == 1 else np.repeat(which[some] * part.n_items, routes.lengths)
                yield asked[some], routes, costs.take(routes.arc_edges + offsets)

    def _times(
        self, requests: Requests, trips: Pairs, forecasts: Floats, confidence: float
    ) -> tuple[Floats, ...]:
        forecasts = self.edge_costs.without_caution(forecasts, trips.items)
        if self.ranges is None:
            return trips.sums(forecasts), *np.full((2, trips.n_rows), np.nan)
        times = np.array(self.ranges.of(trips, forecasts, requests.features, confidence))
        if self.overhead is not None:
            times += self.overhead.of(requests.features) * (trips.sizes > 0)
        return tuple(times if self.edge_costs.signed else np.maximum(times, 0))
