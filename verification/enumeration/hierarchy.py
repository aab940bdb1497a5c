"""The contraction hierarchy, which answers many pairs under one cost vector, against the sweep."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, pairwise, permutations, product

import networkx as nx
import numpy as np

from oracles.arrays import Floats, Ints, Mask
from ssplib.graphs.hierarchy import Hierarchy
from ssplib.graphs.network import Network
from ssplib.graphs.routes import Routes
from ssplib.routes.grid import STAY, Grid
from ssplib.routes.path_grid import decode
from ssplib.routes.policy import RoutePolicy

from ..study import Ledger
from .brute import assignments, least, subsets


def check_hierarchy(ledger: Ledger, n: int, values: Sequence[float], n_roads: int, n_zones: int = 0) -> None:
    """Every graph of so many two-way roads and no-through vertices, with every cost in each direction.

    Vertices are contracted in the order of their numbers, so all graphs means all orders. An infinite cost
    closes a direction. Floats hold small integers exactly.
    """
    costs = assignments([float(value) for value in values], 2 * n_roads).T.copy()
    zone_sets = [zones for zones in subsets(n) if len(zones) == n_zones]
    for roads, zones in product(combinations(combinations(range(n), 2), n_roads), zone_sets):
        graph = nx.empty_graph(n)
        graph.add_edges_from(roads)
        nx.set_node_attributes(graph, dict.fromkeys(zones, False), "through")
        _check_graph(ledger, Network.from_graph(graph.to_directed()), costs)


def _check_graph(ledger: Ledger, network: Network, costs: Floats) -> None:
    n, zones = len(network.nodes), np.flatnonzero(~network.through).tolist()
    vertices, rank = np.arange(n), np.arange(n + len(zones))
    sources, targets = np.repeat(vertices, n), np.tile(vertices, n)
    listed = np.column_stack(
        [_cheapest_listed(network, costs, *pair) for pair in product(range(n), repeat=2)]
    )
    swept = np.stack([_swept(network, costs, target) for target in range(n)], axis=2).reshape(listed.shape)
    agrees = (swept == listed).all(axis=1)
    # No vertex has a label, the upper ones do, or all do.
    for label_worth in (0, n, n**4):
        hierarchy = Hierarchy.of(network, rank, label_worth)
        assert hierarchy is not None
        arcs, lengths = map(
            np.concatenate, zip(*(hierarchy.routes(row, sources, targets) for row in costs), strict=True)
        )
        routes = Routes.from_lengths(network, np.tile(sources, len(costs)), arcs, lengths)
        totals = np.where(routes.found, routes.costs(costs.repeat(n * n, axis=0)), np.inf)
        right = (totals == swept.ravel()) & _are_simple_paths(routes, np.tile(targets, len(costs)))
        matrices = np.array([hierarchy.matrix(row, vertices, vertices).ravel() for row in costs])
        agrees &= (right.reshape(swept.shape) & (matrices == swept)).all(axis=1)
    ledger.check(
        "hierarchy-shortcut",
        agrees,
        lambda table: (
            f"costs {dict(zip(network.edges, costs[table].tolist(), strict=True))}, no-through {zones}"
        ),
    )


def _cheapest_listed(network: Network, costs: Floats, source: int, target: int) -> Floats:
    if source == target:
        return np.zeros(len(costs))
    cost, closed = dict(zip(network.edges, costs.T, strict=True)), np.full(len(costs), np.inf)
    inner = set(np.flatnonzero(network.through).tolist()) - {source, target}
    paths = ((source, *via, target) for size in range(len(inner) + 1) for via in permutations(inner, size))
    return least(np.sum([cost.get(edge, closed) for edge in pairwise(path)], axis=0) for path in paths)


def _swept(network: Network, costs: Floats, target: int) -> Floats:
    """The cost of the sweep's walk from each source (tables x sources)."""
    policy = RoutePolicy(Grid(network, target), classifiers={}, hinted=True, n_cells=0, n_stages=0)
    choices, totals = policy.choices(np.empty((len(costs), 0)), costs), []
    for source in range(len(network.nodes)):
        arcs, ends = decode(choices, source, len(costs))
        steps = np.take_along_axis(costs, network.arc_edges[arcs], axis=1)
        totals.append(np.where(ends == target, steps.sum(axis=1, where=arcs != STAY), np.inf))
    return np.column_stack(totals)


def _are_simple_paths(routes: Routes, targets: Ints) -> Mask:
    """Whether each route that was found is unbroken, ends at its target, and repeats no vertex."""
    network, n_rows = routes.network, len(routes)
    reached = np.insert(network.heads[routes.arcs], routes.starts[:-1], routes.sources)
    left = np.insert(network.tails[routes.arcs], routes.starts[1:], targets)
    stops = np.repeat(np.arange(n_rows), routes.lengths + 1)
    visits = np.zeros((n_rows, len(network.nodes)), int)
    np.add.at(visits, (stops, reached), 1)
    unbroken = np.bincount(stops, reached != left, n_rows) == 0
    return ~routes.found | (unbroken & (visits.max(axis=1) == 1))
