"""What routes would have cost on a log: the one pricer of `evaluate`, `score` and `compare`.

A cost that was not observed cannot be filled in with its edge's mean, which would erase the very effect
that is being measured. So each cost is `forecast + timed * (cost - forecast) / chance of being timed`. That
is unbiased if either the forecast or the chance is right (Robins, Rotnitzky and Zhao, 1994).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints, Mask, Matrix

from ..data import Log, Pairs, Schema
from ..data.indexing import group_means
from ..data.pairs import row_chunks
from ..forecast.fitting import fit_forecast
from ..graphs.network import Network
from ..graphs.routes import Routes
from ..graphs.shortest import shortest_routes
from ..names import Names
from .intervals import Estimate, linearised, mean_interval
from .unknown_logger import fit_chances

# Past this share of the costs that matter, those that the log does not reach leave a figure unknown.
MOST_UNJUDGED = 0.05
# So do weights that add up to less than this share of what they should.
LEAST_WEIGHT = 0.6
FEWEST_ROWS_TO_FORECAST = 20

# From a log, its parts and their observed costs: each part's forecast, and its chance of being timed.
Nuisances = Callable[[Log, Pairs, Floats], tuple[Floats, Floats]]


def doubly_robust(costs: Array, timed: Mask, forecast: Array, chances: Array) -> Array:
    """An estimate of each cost. It keeps the type of its numbers, so it is exact in fractions."""
    return forecast + timed * (np.where(timed, costs, forecast) - forecast) / chances


@dataclass(frozen=True, eq=False)
class RoutePricer:
    """Prices some policies' routes on the same rows.

    A route is made of parts: its edges or, where the log has only trips' totals, the route as a whole.

    Attributes:
        parts: those of any of the policies. `uses` is policies x parts, 1 where one takes it.
        costs, timed, weights: by part, its estimate, whether it was observed, and its inverse chance.
        reached: by part, whether that chance is large enough for the log to say anything.
        found: policies x rows, whether there is an open route.
        row_weights: how much each row counts.
    """

    parts: Pairs
    uses: Array
    costs: Floats
    timed: Mask
    weights: Floats
    reached: Mask
    found: Mask
    row_weights: Floats

    @classmethod
    def of(cls, log: Log, policies: Sequence[Routes], nuisances: Nuisances | None = None) -> RoutePricer:
        """From a log in time order, and each policy's routes. Unless given, `nuisances` are fitted to it."""
        edges, row_weights = [Pairs(routes.starts, routes.arc_edges) for routes in policies], log.row_weights
        if log.totals is not None and np.isnan(log.values).mean() > 0.5:
            log, edges = _whole_routes(log, edges)
        tables = [_table(pairs, np.ones(len(pairs)), log.n_items) for pairs in edges]
        parts = Pairs.of_mask(sum(tables[1:], tables[0]))
        uses = np.array([pairs.find(parts.rows, parts.items) >= 0 for pairs in edges], np.int8)
        costs, found = _observed(log, parts), np.array([routes.found for routes in policies])
        if (timed := ~np.isnan(costs)).all():
            return cls(parts, uses, costs, timed, np.ones(len(parts)), timed, found, row_weights)
        forecast, chances = (nuisances or _forecast_and_chances)(log, parts, costs)
        # A chance this small is mostly guesswork, and its inverse would swamp the rest.
        floor = 0.5 / np.sqrt(len(log))
        reached, chances = chances >= floor, np.clip(chances, floor, 1)
        return cls(
            parts,
            uses,
            doubly_robust(costs, timed, forecast, chances),
            timed,
            1 / chances,
            reached,
            found,
            row_weights,
        )

    def row_costs(self, policy: int) -> Floats:
        """Each row's estimate; NaN where any policy has no open route."""
        return np.where(self.found.all(axis=0), self.parts.sums(self.uses[policy] * self.costs), np.nan)

    def cost(self, policy: int) -> Estimate:
        """The mean cost of a policy's routes."""
        return self._estimate(self.uses[policy])

    def saving(self, policy: int, rival: int) -> Estimate:
        """How much less a policy's routes cost than a rival's. Parts that both take do not matter."""
        costs = [self.row_costs(each) for each in (policy, rival)]
        return self._estimate(self.uses[rival] - self.uses[policy], costs)

    def _estimate(self, signs: Array, setting: Sequence[Floats] = ()) -> Estimate:
        priced = np.asarray(self.found.all(axis=0))
        signs = signs * priced[self.parts.rows]
        # Each policy's parts must be reached, however many the other has.
        sides = [side for side in (signs > 0, signs < 0) if side.any()]
        unjudged = max(
            [self._rows_with(side & ~self.reached) / self._rows_with(side) for side in sides], default=0
        )
        weight = min([(self.timed * self.weights)[side].mean() for side in sides], default=1)
        if unjudged > MOST_UNJUDGED or weight < LEAST_WEIGHT or not priced.any():
            return Estimate(None, (-np.inf, np.inf), float(max(unjudged, 1 - weight)))
        values = linearised(self.parts.sums(signs * self.costs)[priced], self.row_weights[priced])
        low, high = mean_interval(values, [series[priced] for series in setting])
        guessed = self.parts.sums(np.abs(signs * self.costs) * ~self.reached)[priced].mean() / 2
        return Estimate(float(values.mean()), (low - guessed, high + guessed), float(unjudged))

    def _rows_with(self, kept: Mask) -> int:
        return len(np.unique(self.parts.rows[kept]))


def hindsight_routes(log: Log) -> Routes | None:
    """Each row's cheapest route under its own costs, if every row times every open edge that any row does."""
    assert log.schema.network is not None and log.sources is not None and log.targets is not None
    closed = 0 if log.excluded is None else len(log.excluded)
    if np.count_nonzero(~np.isnan(log.values)) + closed < len(log) * np.count_nonzero(log.counts):
        return None
    parts = []
    for rows in row_chunks(len(log), log.n_items):
        costs = np.nan_to_num(log[rows].costs, nan=np.inf, posinf=np.inf)
        parts.append(shortest_routes(log.schema.network, costs, log.sources[rows], log.targets[rows]))
    return best if (best := Routes.join(parts)).found.any() else None


def with_trip_ends(log: Log) -> Log:
    """The log with each trip's own source and target, unless its rows name theirs."""
    if log.trips is None or log.sources is not None or log.schema.network is None:
        return log
    sources, targets = (np.where(log.trips, end, -1) for end in _ends(log.schema.network, log.observed))
    return replace(log, sources=sources, targets=targets)


def _ends(network: Network, trips: Pairs) -> tuple[Ints, Ints]:
    """The vertices at which trips start and end. A two-way edge is driven towards its neighbour."""
    ends, first = network.edge_ends(), np.minimum(trips.starts[:-1], len(trips) - 1)
    last, step = np.maximum(trips.starts[1:] - 1, first), trips.sizes > 1

    def outer(edge: Ints, neighbour: Ints, side: int) -> Ints:
        own, other = ends[trips.items[edge]], ends[trips.items[neighbour]]
        turned = step & (own[:, [side]] == other).any(axis=1) & (not network.directed)
        return np.where(turned, own[:, 1 - side], own[:, side])

    return outer(first, first + step, 0), outer(last, last - step, 1)


def _table(pairs: Pairs, values: Floats, n_items: int) -> Matrix:
    return sparse.csr_array((values, (pairs.rows, pairs.items)), (pairs.n_rows, n_items))


def _observed(log: Log, parts: Pairs) -> Floats:
    """By part, the mean of its observations, or NaN."""
    seen = ~np.isnan(log.values) & (np.bincount(parts.items, minlength=log.n_items) > 0)[log.items]
    places = parts.find(log.rows[seen], log.items[seen])
    return group_means(places + 1, log.values[seen], len(parts) + 1, empty=np.nan)[1:]


def _forecast_and_chances(log: Log, parts: Pairs, costs: Floats) -> tuple[Floats, Floats]:
    """By part, each cross-fitted on this log alone, so that no policy marks its own work."""
    timed = ~np.isnan(costs)
    rates = group_means(parts.items, timed)[parts.items]
    if len(log) < FEWEST_ROWS_TO_FORECAST or (rates > 0).mean() < 0.5:
        return group_means(parts.items[timed], costs[timed], log.n_items)[parts.items], rates
    # Numbered afresh, the few edges that matter make a small problem of a city.
    items, numbers = np.unique(parts.items, return_inverse=True)
    seen = ~np.isnan(log.values) & np.isin(log.items, items)
    observed = Pairs.of_rows(log.rows[seen], np.searchsorted(items, log.items[seen]), len(log))
    schema = Schema(actions=Names(range(len(items))))
    small = Log(schema=schema, context=log.context, observed=observed, values=log.values[seen]).prepared()
    forecast = fit_forecast("auto", small).held_out_pairs(parts.rows, numbers)
    chances = fit_chances(small, Pairs(parts.starts, numbers), 1.0 * timed).held_out_pairs(
        parts.rows, numbers
    )
    return forecast, np.where(rates % 1 == 0, rates, chances)


def _whole_routes(log: Log, policies: list[Pairs]) -> tuple[Log, list[Pairs]]:
    """The log and the policies with each distinct route as one item, whose value is the trip's total."""
    numbers: dict[bytes, int] = {}

    def numbered(routes: Pairs) -> Pairs:
        keys = (
            part.tobytes()
            for part in np.split(routes.items.astype(np.int32), routes.starts[1:-1])
            if len(part)
        )
        items: Ints = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
        return Pairs.of_sizes(np.minimum(routes.sizes, 1), items)

    driven, policies = numbered(log.observed), [numbered(routes) for routes in policies]
    schema = replace(log.schema, network=None, actions=Names(range(len(numbers))))
    return Log(
        schema=schema, context=log.context, observed=driven, values=log.row_totals[driven.rows]
    ), policies
