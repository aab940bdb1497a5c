"""Shortest routes and cost matrices, by a search or by a hierarchy, and negative cycles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from oracles.arrays import Array, Floats, Ints, Mask

from .network import Network
from .once import per_network
from .routes import Routes

if TYPE_CHECKING:
    from .hierarchy import Hierarchy

MAX_CYCLE_REPAIRS = 30
# Building a hierarchy takes as long as some 100 searches, once. Fewer or smaller searches go without.
FEWEST_SEARCHES, FEWEST_SEARCHED_ARCS = 8, 1_000_000
TRIANGLES_PER_SEARCHED_ARC = 2


def shortest_routes(network: Network, costs: Floats, sources: ArrayLike, targets: ArrayLike) -> Routes:
    """The cheapest simple route of each row. One row of `costs`, one source or one target may serve all.

    `costs` is rows x edges, and infinity is closed. In a row with a negative cycle the problem is NP-hard,
    so the row goes through `flatten_cycles`.
    """
    costs = _checked_costs(network, costs)
    n_rows = np.broadcast(np.empty(len(costs)), sources, targets).size
    sources, targets = _vertices(network, sources, n_rows), _vertices(network, targets, n_rows)
    if len(costs) != 1 or n_rows <= 1:
        return _search_simple(network, costs, sources, targets)
    if hierarchy := _hierarchy_if_quicker(network, costs[0], targets):
        return Routes.from_lengths(network, sources, *hierarchy.routes(costs[0], sources, targets))
    order = np.argsort(targets, kind="stable")
    return _search_simple(network, costs, sources[order], targets[order]).take(np.argsort(order))


def cost_matrix(network: Network, costs: Floats, sources: ArrayLike, targets: ArrayLike) -> Floats:
    """The cost from each source to each target under one cost vector. It is infinite without a route."""
    costs = _checked_costs(network, np.reshape(costs, (1, -1)))
    sources, targets = (_vertices(network, ends, np.size(ends)) for ends in (sources, targets))
    if hierarchy := _hierarchy_if_quicker(network, costs[0], targets):
        return hierarchy.matrix(costs[0], sources, targets)
    totals = np.empty((len(sources), len(targets)))
    for column, target in enumerate(targets):
        routes = _search_simple(network, costs, sources, np.full(len(sources), target))
        totals[:, column] = np.where(routes.found, routes.costs(costs), np.inf)
    return totals


def flatten_cycles(network: Network, costs: Floats, targets: ArrayLike) -> Floats:
    """Costs in which the negative edges of each negative cycle are shrunk until it is no longer negative."""
    rows = np.flatnonzero((costs < 0).any(axis=1))
    if len(rows) == 0:
        return costs
    costs, targets = _checked_costs(network, costs).copy(), _vertices(network, targets, len(costs))
    for _ in range(MAX_CYCLE_REPAIRS):
        found, cyclic = _search(network, costs[rows], targets[rows], targets[rows])
        if not cyclic.any():
            return costs
        rows, cycles = rows[cyclic], found.take(cyclic)
        for row, edges in zip(rows, np.split(cycles.arc_edges, cycles.starts[1:-1]), strict=True):
            values = costs[row, edges]
            gains = values < 0
            costs[row, edges[gains]] *= 0.999 * min(1, values[~gains].sum() / -values[gains].sum())
    costs[rows] = np.maximum(costs[rows], 0)
    return costs


def refuse_negative_cycle(network: Network, mean_costs: Floats) -> None:
    """Raise an error that names a cycle whose mean cost is negative, if there is one."""
    if (mean_costs >= 0).all():
        return
    # The slack keeps rounding from making a cycle of cost zero negative.
    costs = (mean_costs + 1e-12 * np.abs(mean_costs))[network.arc_edges]
    order = np.argsort(-costs)  # of parallel arcs, the last and cheapest stays
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        zip(*(a[order].tolist() for a in (network.tails, network.heads, costs)), strict=True)
    )
    graph.add_weighted_edges_from((-1, vertex, 0) for vertex in range(len(network.nodes)))
    if nx.negative_edge_cycle(graph):
        raise network.negative_cycle(nx.find_negative_cycle(graph, -1)[:-1], "mean cost")


def _search_simple(network: Network, costs: Floats, sources: Ints, targets: Ints) -> Routes:
    """The search, and again with flattened costs for the rows that met a negative cycle."""
    routes, cyclic = _search(network, costs, sources, targets)
    if not cyclic.any():
        return routes
    parts, rows = [routes], np.arange(len(routes))
    for target in np.unique(targets[cyclic]):
        again = np.flatnonzero(cyclic & (targets == target))
        flat = flatten_cycles(network, costs if len(costs) == 1 else costs[again], target)
        rows[again] = sum(map(len, parts)) + np.arange(len(again))
        parts.append(_search(network, flat, sources[again], targets[again])[0])
    return Routes.join(parts).take(rows)


def _search(network: Network, costs: Floats, sources: Ints, targets: Ints) -> tuple[Routes, Mask]:
    from .search import search  # numba takes a while to load

    numbers, *incoming = _incoming(network)
    arcs, lengths, cyclic = search(*incoming, costs, sources, targets)
    return Routes.from_lengths(network, sources, numbers[arcs], lengths), cyclic


@per_network
def _incoming(network: Network) -> tuple[Array, ...]:
    """The numbers of the arcs that are not loops, sorted by head, then the search's arrays for them."""
    numbers = np.flatnonzero(network.tails != network.heads)
    numbers = numbers[np.argsort(network.heads[numbers], kind="stable")]
    first_in = np.searchsorted(network.heads[numbers], np.arange(len(network.nodes) + 1))
    columns = (first_in, network.tails[numbers], network.heads[numbers], network.arc_edges[numbers])
    return numbers, *(column.astype(np.uint32) for column in columns), network.through.copy()


def _hierarchy_if_quicker(network: Network, costs: Floats, targets: Ints) -> Hierarchy | None:
    """The choice rests on this call alone, so that a tie between routes always falls the same way."""
    n_searches = len(np.unique(targets))
    searched_arcs = n_searches * len(network.tails)
    if n_searches < FEWEST_SEARCHES or searched_arcs < FEWEST_SEARCHED_ARCS or (costs < 0).any():
        return None
    hierarchy = _hierarchy(network)
    quicker = hierarchy and hierarchy.n_triangles < TRIANGLES_PER_SEARCHED_ARC * searched_arcs
    return hierarchy if quicker else None


@per_network
def _hierarchy(network: Network) -> Hierarchy | None:
    from .hierarchy import Hierarchy

    return Hierarchy.of(network)


def _checked_costs(network: Network, costs: Floats) -> Floats:
    """Compiled loops check no bounds, so shapes are checked here."""
    costs = np.require(costs, float, ["C", "W"])
    if costs.ndim != 2 or costs.shape[1] != len(network.edges):
        raise ValueError(f"costs must be rows x {len(network.edges)} edges; got the shape {costs.shape}")
    return costs


def _vertices(network: Network, vertices: ArrayLike, n_rows: int) -> Ints:
    vertices = np.full(n_rows, vertices, np.int64)
    if vertices.view(np.uint64).max(initial=0) >= len(network.nodes):
        raise ValueError(f"vertices must be numbers below {len(network.nodes)}")
    return vertices
