"""Many routes and a matrix on Sydney under one context, against routingkit-cch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl
import routingkit_cch as routingkit

from ssplib import PathGrid, read_graph, read_observations
from ssplib.graphs.hierarchy import Hierarchy
from ssplib.graphs.network import Network
from ssplib.graphs.shortest import cost_matrix, shortest_routes

from .measure import Table, side_by_side, timed

N_ROUTES, N_STOPS, N_TRAVERSALS, REPEATS = 1_000, 500, 300_000, 21
PEER_UNITS = 1_000  # the peer takes whole numbers, so it gets milliseconds


def sydney(data: Path) -> Iterator[Table]:
    graph, rng = _roads(data), np.random.default_rng(0)
    network = Network.from_graph(graph)
    router = PathGrid(graph).fit(read_observations(_traversals(network, rng), graph))
    now = pl.DataFrame({"rain": [0.3], "hour": [8.0]})
    costs = np.asarray(router.predict_costs(now), float)
    sources, targets = rng.integers(len(graph), size=(2, N_ROUTES))
    source_nodes, target_nodes = ([network.nodes[vertex] for vertex in ends] for ends in (sources, targets))
    stops, stop_nodes = sources[:N_STOPS], source_nodes[:N_STOPS]
    peer, peer_seconds = timed(_Peer, network, costs[0])
    Hierarchy.of(network)  # compiles
    jobs = {
        "ssplib, forecast included": (
            partial(router.predict, now, source=source_nodes, target=target_nodes),
            partial(router.matrix, now, stop_nodes),
        ),
        "ssplib, given the costs": (
            lambda: shortest_routes(network, costs, sources, targets).nodes(),
            partial(cost_matrix, network, costs[0], stops, stops),
        ),
        "routingkit-cch, given the costs": (
            partial(peer.routes, sources.tolist(), targets.tolist()),
            partial(peer.matrix, stops.tolist()),
        ),
    }
    agreed = np.divide(peer.matrix(stops.tolist()), PEER_UNITS)
    np.testing.assert_allclose(router.matrix(now, stop_nodes), agreed, atol=0.2)
    prepare = [*[timed(Hierarchy.of, network)[1]] * 2, peer_seconds]
    routes, matrices = (side_by_side(column, REPEATS) for column in zip(*jobs.values(), strict=True))
    rows = [
        {
            "method": name,
            "prepare once, s": once,
            "1,000 routes, ms": 1e3 * some,
            "500 x 500 matrix, ms": 1e3 * every,
        }
        for name, once, some, every in zip(jobs, prepare, routes, matrices, strict=True)
    ]
    yield Table(f"Sydney under new costs: {len(graph):,} nodes, {len(network.edges):,} links", rows)


def _roads(data: Path) -> nx.DiGraph:
    """The largest strongly connected part. Routes may cross zones, since the peer cannot close them."""
    graph = read_graph(data / "graphs" / "Sydney_net.tntp")
    graph.remove_nodes_from(set(graph) - max(nx.strongly_connected_components(graph), key=len))
    nx.set_node_attributes(graph, True, "through")
    return graph


def _traversals(network: Network, rng: np.random.Generator) -> pl.DataFrame:
    """Trips of 20 links each, slowed by rain and by the morning peak."""
    minutes = np.array([time for *_, time in network.graph.edges(data="free_flow_time")])
    edges, trips = rng.integers(len(minutes), size=N_TRAVERSALS), np.arange(N_TRAVERSALS) // 20
    rain, hour = rng.random(trips[-1] + 1)[trips], rng.uniform(0, 24, trips[-1] + 1)[trips]
    peak = rng.random(len(minutes))[edges] * np.exp(-(((hour - 8) / 2) ** 2))
    seconds = (1 + 60 * minutes[edges]) * (1 + 0.3 * rain + peak) * rng.lognormal(0, 0.2, N_TRAVERSALS)
    tails, heads = np.array(network.edges)[edges].T
    return pl.DataFrame(
        {"trip": trips, "tail": tails, "head": heads, "rain": rain, "hour": hour, "seconds": seconds}
    )


class _Peer:
    """Each call customises, then answers. Rounding the costs to integers is not charged to it."""

    def __init__(self, network: Network, costs: np.ndarray) -> None:
        tails, heads = network.tails.tolist(), network.heads.tolist()
        north, east = ([value for _, value in network.graph.nodes(data=axis)] for axis in "yx")
        order = routingkit.compute_order_inertial(len(network.nodes), tails, heads, north, east)
        self.weights = np.rint(PEER_UNITS * costs[network.arc_edges]).astype(int).tolist()
        self.hierarchy = routingkit.CCH(order, tails, heads, False)

    def routes(self, sources: list[int], targets: list[int]) -> list[Any]:
        query = routingkit.CCHQuery(routingkit.CCHMetric(self.hierarchy, self.weights))
        return [query.run(source, target).node_path for source, target in zip(sources, targets, strict=True)]

    def matrix(self, stops: list[int]) -> list[Any]:
        query = routingkit.CCHOneToMany(routingkit.CCHMetric(self.hierarchy, self.weights), stops)
        return [query.distances_from(stop) for stop in stops]
