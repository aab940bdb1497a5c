"""The held-out trips that ranges are calibrated on: the log's own, or routes through its timed rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask

from ..data import Log, Pairs
from ..data.pairs import spaced_rows
from ..graphs.network import Network
from ..graphs.shortest import shortest_routes
from .edge_costs import EdgeCosts
from .ranges import LEVELS, Ranges, trip_terms
from .spread import ContextSpread

MAX_TRIPS, MAX_READINGS = 4_000, 200_000
MIN_TRIPS = 20
N_ROUTES = 100
# An edge's noise is shrunk towards that of all edges, as if by this many readings.
PRIOR_READINGS = 20
# The doubt of an edge with no reading and no attribute, unless many held-out trips had such edges.
BLIND_DOUBT = 2.5
FIT_ROUNDS, N_PERIODS = 100, 5


def calibrate(
    log: Log,
    network: Network,
    edge_costs: EdgeCosts,
    held_out: Callable[[Ints, Ints], Floats],
    folds: Sequence[slice],
) -> Ranges:
    """Ranges from `held_out(rows, edges)`, a forecast that was fitted without each row's fold."""
    rng = np.random.default_rng(0)
    # Rows that count for little are mostly left out.
    counted = np.random.default_rng(1).random(len(log)) < log.row_weights
    # The items of these trips are places in the log's arrays by pair.
    trips, totals, whole = _trips(log, network, edge_costs, counted, rng)
    readings = rng.choice(len(log.observed), min(MAX_READINGS, len(log.observed)), replace=False)
    readings = readings[~np.isnan(log.values[readings]) & counted[log.rows[readings]]]
    places, order = np.unique(np.r_[trips.items, readings], return_inverse=True)
    rows, edges = np.searchsorted(log.observed.starts, places, "right") - 1, log.items[places]
    forecasts = edge_costs.plausible(held_out(rows, edges), edges)
    in_trips, timed = order[: len(trips)], order[len(trips) :]

    # What a trip is told of its edges comes from the other folds, as its forecast does.
    fold = np.searchsorted([part.stop for part in folds[:-1]], rows, "right")
    starts = log.observed.starts
    counts = [np.bincount(log.items[starts[f.start] : starts[f.stop]], minlength=log.n_items) for f in folds]
    values, expected, shape = log.values[places[timed]], forecasts[timed], (len(folds), log.n_items)
    if not len(timed):  # a total's miss is then put down to each of its edges
        timed, values, expected = in_trips, totals[trips.rows], trips.sums(forecasts[in_trips])[trips.rows]
    cells = fold[timed] * log.n_items + edges[timed]
    misses = ((values - expected) / np.maximum((np.abs(values) + np.abs(expected)) / 2, 1e-300)) ** 2
    sums, n_read = (np.bincount(cells, part, np.prod(shape)).reshape(shape) for part in (misses, None))
    prior = PRIOR_READINGS * (misses.mean() if len(misses) else 1)
    noise = (prior + _without_each(sums)) / (PRIOR_READINGS + _without_each(n_read))
    doubt = 1 / (1 + _without_each(np.array(counts)))
    at = fold[in_trips], edges[in_trips]
    total, size, terms = trip_terms(trips, forecasts[in_trips], noise[at], doubt[at])

    logarithmic = not edge_costs.signed and bool(np.mean((totals > 0) == (total > 0)) > 0.99)
    if logarithmic:
        errors = np.log(np.maximum(totals, 1e-3 * total) / np.where(total > 0, total, 1) + (total <= 0))
    else:
        errors = (totals - total) / np.where(size > 0, size, np.inf)
    weights = _scale_weights(terms, errors)
    scaled = (errors / np.sqrt(terms @ weights))[whole]
    n_rows = len(np.unique(rows[in_trips]))
    enough = n_rows >= MIN_TRIPS
    centre = float(np.median(scaled[len(scaled) // 2 :])) * n_rows / (n_rows + MIN_TRIPS)
    familiar = float(np.sqrt(np.quantile(terms[whole, 2], 0.99))) if enough else 0.0
    doubt[-1, edge_costs.unobserved] = 1 if familiar > 0.05 else BLIND_DOUBT
    features = log.features[rows[in_trips[trips.starts[:-1][whole]]]]
    swings = (total - trips.sums(edge_costs.means[edges[in_trips]])) / np.where(size > 0, size, np.inf)
    spread = ContextSpread.learn(features, scaled - centre, swings[whole])
    quantiles = _quantiles(centre + (scaled - centre) / spread.of(features)[0])
    return Ranges(noise[-1], doubt[-1], weights, quantiles, centre, familiar, logarithmic, spread)


def _scale_weights(terms: Floats, errors: Floats) -> Floats:
    """The terms' weights by Laplace likelihood, which a few wild trips do not sway."""
    sizes = np.maximum(np.abs(errors), 1e-9)
    weights = sizes.mean() ** 2 / np.maximum(terms.mean(axis=0), (0, 1e-18, 1e-2))
    for _ in range(FIT_ROUNDS):
        variances = terms @ weights
        weights *= (sizes / variances**1.5) @ terms / np.maximum(1 / variances @ terms, 1e-300)
        weights = np.clip(weights, 1e-18, (np.inf, np.inf, 1))
    return weights


def _quantiles(errors: Floats) -> Floats:
    """Of errors in time order. Coming weeks will differ as past ones did, so each moves out by its error."""
    periods = [np.quantile(part, LEVELS) for part in np.array_split(errors, min(N_PERIODS, len(errors)))]
    standard_errors = np.std(periods, axis=0) / np.sqrt(max(len(periods) - 1, 1))
    # Weibull's positions give a new trip the stated chance, however few the held-out ones are.
    return np.sort(np.quantile(errors, LEVELS, method="weibull") + np.sign(LEVELS - 0.5) * standard_errors)


def _without_each(by_fold: Array) -> Array:
    """The sum over the other folds, for each fold, and last the sum over all."""
    total = by_fold.sum(axis=0)
    return np.vstack([total - by_fold, total])


def _trips(
    log: Log, network: Network, edge_costs: EdgeCosts, counted: Mask, rng: np.random.Generator
) -> tuple[Pairs, Floats, Mask]:
    """Trips, what each cost, and which are whole. Stretches of whole trips show how length matters."""
    starts, sizes = log.observed.starts, log.observed.sizes
    is_trip = np.zeros(len(log), bool) if log.trips is None else log.trips & (sizes > 0)
    if log.totals is not None:
        is_trip = is_trip | (~np.isnan(log.totals) & (sizes > 0))
    rows = (
        np.flatnonzero(is_trip & counted & ~np.isnan(log.row_totals)) if is_trip.any() else np.empty(0, int)
    )
    if len(rows) < MIN_TRIPS and not np.isnan(log.values).all():
        trips = _routes_through_rows(log, network, edge_costs, counted, rng)
        return trips, trips.sums(log.values[trips.items]), np.ones(trips.n_rows, bool)
    rows = rows[spaced_rows(len(rows), MAX_TRIPS)]
    lengths = np.ceil(sizes[rows] ** rng.random(len(rows))).astype(int)
    skipped = rng.integers(sizes[rows] - lengths + 1)
    stretches = Pairs.of_runs(starts[rows] + skipped, lengths)
    costs = stretches.sums(log.values[stretches.items])
    trips = Pairs.join([Pairs.of_runs(starts[rows], sizes[rows]), stretches.take(~np.isnan(costs))[0]])
    return trips, np.r_[log.row_totals[rows], costs[~np.isnan(costs)]], np.arange(trips.n_rows) < len(rows)


def _routes_through_rows(
    log: Log, network: Network, edge_costs: EdgeCosts, counted: Mask, rng: np.random.Generator
) -> Pairs:
    """Static routes between random places, each in a random row, less the edges that were not timed there."""
    driven = np.flatnonzero(log.counts[network.arc_edges])
    first, last = rng.choice(driven, (2, N_ROUTES))
    static = edge_costs.for_search(edge_costs.means[None])
    routes = shortest_routes(network, static, network.tails[first], network.heads[last])
    pool = Pairs.join(
        [Pairs(routes.starts, routes.arc_edges), Pairs.of_slots(network.arc_edges[first[:5, None]])]
    )
    usable = np.flatnonzero(pool.sizes)
    count = int(np.clip(MAX_READINGS / pool.sizes[usable].mean(), MIN_TRIPS, MAX_TRIPS))
    wanted, rows = (
        pool.take(rng.choice(usable, count))[0],
        np.sort(rng.choice(np.flatnonzero(counted), count)),
    )
    places = _places(log, rows[wanted.rows], wanted.items)
    trips = Pairs(wanted.starts, places).where((places >= 0) & ~np.isnan(log.values[places]))
    if len(trips) < max(2 * int(np.count_nonzero(trips.sizes)), 1) and len(trips) < len(wanted) / 4:
        # A row times few edges, so readings that follow each other in time stand in for a route.
        timed = np.flatnonzero(~np.isnan(log.values))
        lengths = np.minimum(wanted.sizes, len(timed))
        runs = Pairs.of_runs((rows / len(log) * (len(timed) - lengths + 1)).astype(int), lengths)
        return Pairs(runs.starts, timed[runs.items])
    return trips.take(trips.sizes > 0)[0]


def _places(log: Log, rows: Ints, edges: Ints) -> Ints:
    """`Pairs.find`, without sorting the whole log."""
    if log.observed.is_complete(log.n_items):
        return rows * log.n_items + edges
    distinct, which = np.unique(rows, return_inverse=True)
    pairs, places = log.observed.take(distinct)
    return np.append(np.asarray(places), -1)[pairs.find(which, edges)]
