"""Graphs and logs of requests that are large enough for the searches' and the batches' other branches."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from oracles.arrays import Floats, Ints
from ssplib import PathGrid
from ssplib.data import Pairs, Requests
from ssplib.data.columns import Labels
from ssplib.graphs.network import Network
from ssplib.graphs.routes import Routes
from ssplib.graphs.shortest import _hierarchy_if_quicker, cost_matrix, shortest_routes
from ssplib.names import Names
from ssplib.routes.batches import CROWD, batches

from .. import fitted
from ..study import Ledger
from .default_routes import CLAIM, pair_forecast

CITY_SIDE = 24


def check_city(ledger: Ledger) -> None:
    """No cell has a classifier, so the reduction gives a cheapest route. SciPy finds that route's cost."""
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(CITY_SIDE, CITY_SIDE).to_directed())
    random, n, n_edges = np.random.default_rng(0), len(graph), len(graph.edges)
    X = fitted.contexts(30)
    router = PathGrid(graph).fit(X, random.uniform(2, 4, n_edges) + X @ random.uniform(-1, 1, (2, n_edges)))
    # Situations 0 and 1 are asked about often enough for the hierarchy. They differ in their closures alone.
    X = fitted.contexts(200, 3)[np.r_[0, :200]]
    closed = random.random((len(X), n_edges)) < 0.1
    prices, network = np.where(closed, np.inf, pair_forecast(router, X)), router.network_
    rows = np.r_[np.repeat([0, 1], n), np.repeat([2, 3], CROWD), np.tile(np.arange(4, len(X)), 2)]
    order = random.permutation(len(rows))
    rows, sources, targets = rows[order], random.integers(n, size=len(rows)), order % n
    is_used = _hierarchy_if_quicker(network, prices[0], targets[rows == 0]) is not None
    ledger.check(CLAIM, is_used, "the city is too small for the hierarchy")

    routes = router.routes(X[rows], closed[rows], sources, targets)
    for row, costs in enumerate(prices):
        asked = rows == row
        holds = _are_cheapest(routes.take(asked), costs, sources[asked], targets[asked])
        ledger.check(CLAIM, holds, f"the city, situation {row}")
    for stops in order[order < n], order[order < n][:5]:
        table = router.matrix(X[:1], sources[:40], stops, closed[:1])
        holds = np.allclose(
            table, _distances(network, prices[0], sources[:40])[:, stops], atol=fitted.ROUNDING
        )
        ledger.check(CLAIM, holds, f"the city's matrix to {len(stops)} stops")
    _check_batches(ledger, router.requests(X[1:3]))


def check_shape(ledger: Ledger, shape: str) -> None:
    """A long road has routes that outgrow their buffers, and a random graph is too dense to contract."""
    graph = nx.path_graph(800) if shape == "road" else nx.gnm_random_graph(2_500, 7_500, seed=0)
    network, random = Network.from_graph(graph), np.random.default_rng(0)
    costs = 1.0 * random.integers(1, 9, len(network.edges))
    ends = random.permutation(len(graph))[: 700 if shape == "road" else 80]
    for sources, targets in (ends, ends[::-1]), (ends[:50], ends[:50] % 3):
        routes = shortest_routes(network, costs[None], sources, targets)
        holds = _are_cheapest(routes, costs, sources, targets)
        table = cost_matrix(network, costs, sources[:9], targets)
        holds &= np.array_equal(table, _distances(network, costs, sources[:9])[:, targets])
        ledger.check(CLAIM, holds, f"{len(targets)} routes on the {shape}")


def _check_batches(ledger: Ledger, two: Requests) -> None:
    """Each question is asked once, under a request that equals its own in all that a forecaster may read."""
    context, time, user, label, date, closure = np.array(list(product(range(2), repeat=6)) * 3).T
    names, requests = Names("ab"), two[context]
    requests = replace(
        requests,
        context=replace(requests.context, labels={"day": Labels(label, names)}, dates={"at": 1.0 * date}),
        times=1.0 * time,
        users=Labels(user, names),
        excluded=Pairs.of_slots(closure[:, None]),
        ids=np.arange(len(time)) % 2**6,
    )
    for how, asked in ("shared", requests), ("apart", replace(requests, offered=requests.excluded)):
        parts = list(batches(asked, np.arange(len(asked)), 7 * asked.n_items))
        questions = np.concatenate([numbers for numbers, _, _ in parts])
        situations = np.concatenate([np.asarray(part.ids)[which] for _, part, which in parts])
        holds = sorted(questions) == list(range(len(asked))) and (situations == questions % 2**6).all()
        holds &= all(len(part) <= 7 for _, part, _ in parts)
        holds &= how == "shared" or sum(len(part) for _, part, _ in parts) == len(asked)
        ledger.check(CLAIM, holds, f"the batches of rows that are {how}")


def _distances(network: Network, costs: Floats, sources: Ints) -> Floats:
    shape = len(network.nodes), len(network.nodes)
    links = sparse.csr_array((costs[network.arc_edges], (network.tails, network.heads)), shape)
    return dijkstra(links, indices=sources)


def _are_cheapest(routes: Routes, costs: Floats, sources: Ints, targets: Ints) -> bool:
    network = routes.network
    reached = np.insert(network.heads[routes.arcs], routes.starts[:-1], sources)
    left = np.insert(network.tails[routes.arcs], routes.starts[1:], np.where(routes.found, targets, sources))
    least = _distances(network, costs, sources)[np.arange(len(sources)), targets]
    totals = np.where(routes.found, routes.costs(costs[None]), np.inf)
    return np.array_equal(reached, left) and np.allclose(totals, least, atol=fitted.ROUNDING)
