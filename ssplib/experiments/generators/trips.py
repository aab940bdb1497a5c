"""Generated logs of trips."""

from __future__ import annotations

from dataclasses import dataclass

import networkx as nx
import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Columns, Log, Pairs, Schema
from ...data.encoding import SECONDS_A_DAY
from ...errors import InputError
from ...graphs.network import Network
from ...graphs.routes import Routes
from ...graphs.shortest import cost_matrix, shortest_routes

MONDAY = 1_740_960_000  # 2025-03-03
DAYS, HABITS = 28, 12
EDGE_NOISE, TRIP_NOISE = 0.4, 0.1


@dataclass(frozen=True)
class TripProblem:
    """A log, and its true means: each edge's cost on empty roads, and its share more in each rush hour."""

    log: Log
    quiet: Floats
    morning: Floats
    evening: Floats

    def means(self, times: Floats, edges: Ints | slice = slice(None)) -> Floats:
        """The mean costs of edges at times, in seconds since 1970. The two broadcast together."""
        morning, evening = _rush_hours(times)
        return self.quiet[edges] * (1 + morning * self.morning[edges] + evening * self.evening[edges])


def tidal_trips(
    graph: nx.Graph, n_trips: int = 20_000, *, weight: str = "length", totals: float = 1.0, seed: int = 0
) -> TripProblem:
    """Four weeks of trips between random nodes, with jams towards the centre by morning and out by evening.

    Args:
        weight: the edge attribute that costs are roughly in proportion to. The log's catalogue holds it.
        totals: the share of the trips of which only the total is seen.
    """
    network, rng = Network.from_graph(graph), np.random.default_rng(seed)
    sizes = np.array([size for *_, size in graph.edges(data=weight)], float)
    if not (sizes >= 0).all():
        raise InputError(f"every edge needs a {weight!r} of 0 or more")
    quiet, morning, evening = _traffic(network, sizes, rng)

    # Drivers differ in the routes that they like, and know the usual jams.
    parts: list[Routes] = []
    for count in np.bincount(np.arange(n_trips) % HABITS):
        jams = 1 + rng.random() * (morning, evening)[len(parts) % 2]
        believed = quiet * jams * rng.lognormal(0, 0.4, len(sizes))
        parts.append(shortest_routes(network, believed[None], *rng.integers(len(graph), size=(2, count))))
    routes = Routes.join(parts)
    driven = rng.permutation(np.flatnonzero(routes.lengths))
    pairs = Pairs.of_sizes(routes.lengths, routes.arc_edges).take(driven)[0]
    hours = rng.normal(rng.choice([8, 13, 17], len(driven)), rng.choice([1.5, 4], len(driven))) % 24
    times = np.sort(MONDAY + rng.integers(DAYS, size=len(driven)) * SECONDS_A_DAY + (hours * 3600).round())

    early, late = (each[pairs.rows] for each in _rush_hours(times))
    costs = quiet[pairs.items] * (1 + early * morning[pairs.items] + late * evening[pairs.items])
    costs *= _noise(rng, EDGE_NOISE, len(pairs)) * _noise(rng, TRIP_NOISE, len(times))[pairs.rows]
    summed = rng.random(len(times)) < totals
    log = Log(
        schema=Schema({"time": "date"}, times=["time"], network=network),
        context=Columns(np.empty((len(times), 0)), dates={"time": times}),
        times=times,
        observed=pairs,
        values=np.where(summed[pairs.rows], np.nan, costs),
        totals=np.where(summed, pairs.sums(costs), np.nan) if summed.any() else None,
        trips=np.ones(len(times), bool),
        catalogue=Columns(sizes[:, None], (weight,)),
    )
    return TripProblem(log, quiet, morning, evening)


def _traffic(network: Network, sizes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    tails, heads = network.edge_ends().T
    vertices = np.arange(len(network.nodes))
    distances = cost_matrix(network, sizes[None], rng.choice(vertices, 30), vertices)
    distances = np.nan_to_num(distances, posinf=distances[np.isfinite(distances)].max())
    centre = distances[distances.mean(axis=1).argmin()]
    inward = ((centre[tails] - centre[heads]) / np.maximum(sizes, 1e-9)).clip(-1, 1)
    pressure = 1.5 * np.exp(-centre[heads] / np.median(centre)) * rng.lognormal(0, 0.5, len(sizes))
    districts = rng.lognormal(0, 0.15, len(distances))[distances.argmin(axis=0)[heads]]
    quiet = sizes * districts * rng.lognormal(0, 0.25, len(sizes))
    return quiet, pressure * (0.2 + np.maximum(inward, 0)), pressure * (0.2 + np.maximum(-inward, 0))


def _rush_hours(times: Floats) -> list[Floats]:
    days, hours = np.divmod((times - MONDAY) / 3600, 24)
    return [np.where(days % 7 < 5, 1, 0.2) * np.exp(-(((hours - peak) / 1.8) ** 2)) for peak in (8, 17)]


def _noise(rng: np.random.Generator, spread: float, count: int) -> Floats:
    return rng.lognormal(-(spread**2) / 2, spread, count)
