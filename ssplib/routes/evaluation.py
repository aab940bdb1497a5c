"""What a routing policy saves, and how good its travel times are, on rows that it was not fitted to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data import Log
from ..data.pairs import row_chunks
from ..errors import InputError, brief, listing
from ..evaluation.route_pricer import RoutePricer, hindsight_routes, with_trip_ends
from ..evaluation.training_rows import refuse_training_rows
from ..files.costs.units import refuse_other_unit
from ..graphs.network import edge_name
from ..graphs.routes import Routes
from ..graphs.shortest import shortest_routes
from ..storage.json_text import json_ready
from .arrays import route_log
from .model import RouteModel

POLICY, STATIC = 0, 1


@dataclass(frozen=True, kw_only=True)
class RouteEvaluation:
    """A policy beside the static route and hindsight. A figure that the log cannot support is None.

    Attributes:
        mean_cost: the mean cost of the policy's routes.
        static_cost: that of the shortest open route under the training means.
        hindsight_cost: that of the shortest route under each row's own costs, if all were observed.
        saving, interval: the static cost less the policy's, and a 95% interval for that.
        rows, skipped_rows: how many rows were priced, and how many had no open route.
        changed_rows: in how many priced rows the policy left the static route.
        unobserved_share: the share of the costs on both routes that were not observed.
        untimed_edges: the edges on which the two routes differ, and which no row timed.
        trips: how many whole trips the log has.
        eta_error, eta_coverage: on those, the mean absolute error of `eta`, and the share inside its range.
        confidence: the share that should be.
        routes, static_routes: each row's two routes.
    """

    mean_cost: float | None
    static_cost: float | None
    hindsight_cost: float | None
    saving: float | None
    interval: tuple[float, float]
    rows: int
    skipped_rows: int
    changed_rows: int
    unobserved_share: float
    untimed_edges: list[str]
    trips: int
    eta_error: float | None
    eta_coverage: float | None
    confidence: float
    routes: Routes = field(repr=False, compare=False)
    static_routes: Routes = field(repr=False, compare=False)

    @property
    def verdict(self) -> str:
        """The result in plain words, with anything that weakens it."""
        sentences = [self._finding()]
        if self.eta_error is not None:
            sentences.insert(
                0,
                f"On {self.trips:,} trips the travel times are off by {brief(self.eta_error)} on average, "
                f"and {self.eta_coverage:.1%} lie inside their {self.confidence:.0%} range.",
            )
        if self.unobserved_share and self.saving is not None and self.changed_rows:
            sentences.append(
                f"{100 * self.unobserved_share:.3g}% of the costs on these routes were not observed. The "
                "estimate assumes that the context holds whatever decided which roads were timed."
            )
        if self.skipped_rows:
            total = self.rows + self.skipped_rows
            sentences.append(f"Left out: {self.skipped_rows:,} of {total:,} rows, with no open route.")
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        """The figures and the verdict as plain data, with null for an unbounded end of the interval."""
        figures = {name: value for name, value in vars(self).items() if not isinstance(value, Routes)}
        return json_ready(figures | {"verdict": self.verdict})

    def _finding(self) -> str:
        low, high = self.interval
        if not self.changed_rows:
            return "The policy always takes the static route: its saving is not distinguishable from zero."
        if self.saving is None or np.isinf(low):
            cause = "too few rows time both routes where they differ"
            cause = f"no row times {listing(self.untimed_edges, 4)}" if self.untimed_edges else cause
            return f"The saving cannot be judged from this log: {cause}."
        percent = f"{abs(self.saving / self.static_cost):.2%}; " if self.static_cost else ""
        if low > 0:
            spread = f"{percent}95% interval {brief(low)} to {brief(high)}"
            return f"The policy saves {brief(self.saving)} a trip against the static route ({spread})."
        if high < 0:
            spread = f"{percent}95% interval {brief(-high)} to {brief(-low)}"
            return f"The policy costs {brief(-self.saving)} a trip more than the static route ({spread})."
        return (
            f"The saving against the static route, {brief(self.saving)} a trip, is not distinguishable "
            f"from zero (95% interval {brief(low)} to {brief(high)})."
        )


def evaluate_routes(
    router: Any, X: Any, costs: Any = None, source: Any = None, target: Any = None, *, confidence: float = 0.9
) -> RouteEvaluation:
    """Price a fitted `PathGrid`'s routes on a held-out log, given as for its `fit`.

    Args:
        source, target: as in `predict`. Without any, a trip is priced between its own ends.
        confidence: of the ranges whose coverage is measured.

    Raises:
        InputError: also when the log holds rows that the router was fitted on.
    """
    if not isinstance(model := getattr(router, "fitted", router), RouteModel):
        raise InputError(f"router must be a fitted PathGrid; got {type(router).__name__}")
    log = model.encode(route_log(X, costs, schema=model.schema))
    refuse_training_rows(model.training_rows, log)
    refuse_other_unit(log, model.edge_costs.means, "this log", "training")
    log = journeys(model, log, source, target)
    routes, static = model.routes(log), static_routes(model, log)
    pricer = RoutePricer.of(log, [routes, static])
    if not (priced := np.asarray(pricer.found.all(axis=0))).any():
        raise InputError("no row of the log has an open route")
    saving, differs = pricer.saving(POLICY, STATIC), pricer.uses[POLICY] != pricer.uses[STATIC]
    least, best = None, hindsight_routes(log)
    if best is not None and pricer.timed.all():
        # With a negative cycle in a row, the search may miss a route that one of the other two found.
        rivals = RoutePricer.of(log, [best]).row_costs(0), pricer.row_costs(POLICY), pricer.row_costs(STATIC)
        least = float(np.average(np.fmin.reduce(rivals)[priced], weights=log.row_weights[priced]))
    untimed = np.flatnonzero((routes.usage() != static.usage()) & (log.counts == 0))
    return RouteEvaluation(
        mean_cost=pricer.cost(POLICY).value,
        static_cost=pricer.cost(STATIC).value,
        hindsight_cost=least,
        saving=saving.value,
        interval=saving.interval,
        rows=int(priced.sum()),
        skipped_rows=int((~priced).sum()),
        changed_rows=int((pricer.parts.sums(differs) > 0)[priced].sum()),
        unobserved_share=float(pricer.uses[:, ~pricer.timed].sum() / max(pricer.uses.sum(), 1)),
        untimed_edges=[edge_name(model.network.edges[edge]) for edge in untimed],
        **travel_time_figures(model, log, confidence),
        confidence=confidence,
        routes=routes,
        static_routes=static,
    )


def route_score(model: RouteModel, log: Log, target: Any = None) -> float:
    """Minus the mean cost, for model selection. Like any scikit-learn score, it accepts training rows."""
    log = journeys(model, model.encode(log), None, target)
    if (
        cost := RoutePricer.of(log, [model.routes(log), static_routes(model, log)]).cost(POLICY).value
    ) is None:
        raise InputError("too few of the costs on the policy's routes were observed, so it has no score")
    return -cost


def journeys(model: RouteModel, log: Log, source: Any, target: Any) -> Log:
    """The rows that count, in time order, with their ends: those given, a trip's own, or the model's."""
    log = with_trip_ends(log) if source is None and target is None else log
    return model.with_endpoints(log, source, target).with_relative_weights().in_time_order()


def static_routes(model: RouteModel, log: Log) -> Routes:
    """The shortest routes under the training means, searched again only in rows that close an edge."""
    assert log.sources is not None and log.targets is not None
    if log.excluded is None and log.banned is None:
        return shortest_routes(model.network, model.mean_costs[None], log.sources, log.targets)
    return Routes.join(
        [
            shortest_routes(
                model.network,
                np.where(log[rows].allowed(), model.mean_costs, np.inf),
                log.sources[rows],
                log.targets[rows],
            )
            for rows in row_chunks(len(log), log.n_items)
        ]
    )


def travel_time_figures(model: RouteModel, log: Log, confidence: float = 0.9) -> dict[str, Any]:
    """`trips`, `eta_error` and `eta_coverage` on the whole trips of an encoded log."""
    is_timed = (log.observed.sizes > 0) & ~np.isnan(log.row_totals)
    trips = log[:0] if log.trips is None else log[np.flatnonzero(log.trips & is_timed)]
    if not len(trips):
        return {"trips": 0, "eta_error": None, "eta_coverage": None}
    (eta, low, high), taken = model.travel_times(trips, trips.observed, confidence), trips.row_totals
    inside = (low <= taken) & (taken <= high)
    return {
        "trips": len(trips),
        "eta_error": float(np.average(np.abs(eta - taken), weights=trips.weights)),
        "eta_coverage": float(np.average(inside, weights=trips.weights)),
    }
