"""Shortest routes under many cost vectors, and negative cycles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from oracles.arrays import Floats, Ints

from .network import Network
from .routes import Routes

MAX_CYCLE_REPAIRS = 30


def shortest_routes(network: Network, costs: Floats, sources: ArrayLike, targets: ArrayLike) -> Routes:
    """The cheapest simple route of each row. One row of `costs`, one source or one target may serve all.

    `costs` is rows x edges, and infinity is closed. In a row with a negative cycle the problem is NP-hard,
    so the row goes through `flatten_cycles`.
    """
    if np.ndim(sources) == np.ndim(targets) == 0:
        return _between(network, costs, sources, targets)
    rows = np.broadcast_arrays(np.arange(len(costs)), sources, targets)
    parts = [
        _between(network, costs[[row]], source, target) for row, source, target in zip(*rows, strict=True)
    ]
    return Routes.join(parts) if parts else Routes.from_lists(network, 0, [])


def cost_matrix(network: Network, costs: Floats, sources: Ints, targets: Ints) -> Floats:
    """The cost from each source to each target under one cost vector, and infinity where there is no route."""
    costs = np.reshape(costs, (1, -1))
    routes = shortest_routes(network, costs, np.repeat(sources, len(targets)), np.tile(targets, len(sources)))
    return np.where(routes.found, routes.costs(costs), np.inf).reshape(len(sources), len(targets))


def _between(network: Network, costs: Floats, source: Any, target: Any) -> Routes:
    arcs = _incoming(network, target)
    steps, lengths = arcs.search(costs, source)
    if len(cyclic := np.flatnonzero(lengths < -1)):
        steps[cyclic], lengths[cyclic] = arcs.search(flatten_cycles(network, costs[cyclic], target), source)
    starts = np.zeros(len(lengths) + 1, int)
    np.cumsum(np.maximum(lengths, 0), out=starts[1:])
    longest = lengths.max(initial=0)
    taken = steps[:, :longest][np.arange(longest) < lengths[:, None]]
    return Routes(network, np.full(len(costs), source), arcs.numbers[taken], starts, lengths >= 0)


def flatten_cycles(network: Network, costs: Floats, target: int) -> Floats:
    """Costs in which the negative edges of each negative cycle are shrunk until it is no longer negative."""
    rows = np.flatnonzero((costs < 0).any(axis=1))
    if len(rows) == 0:
        return costs
    arcs, costs = _incoming(network, target), costs.copy()
    for _ in range(MAX_CYCLE_REPAIRS):
        steps, lengths = arcs.search(costs[rows], target)
        rows, cycles = rows[lengths < -1], steps[lengths < -1]
        for row, cycle in zip(rows, cycles, strict=True):
            edges = arcs.edges[cycle[: np.argmax(cycle < 0)]]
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


@dataclass(frozen=True)
class _Incoming:
    """The arcs that lead towards one target, sorted by head. `numbers` are their numbers in the network."""

    target: int
    numbers: Ints
    first_in: Ints
    tails: Ints
    heads: Ints
    edges: Ints

    def search(self, costs: Floats, source: int) -> tuple[Ints, Ints]:
        from .search import search

        costs = np.require(costs, float, ["C", "W"])
        return search(self.first_in, self.tails, self.heads, self.edges, costs, int(source), self.target)


@lru_cache(maxsize=64)
def _incoming(network: Network, target: int) -> _Incoming:
    numbers = np.flatnonzero(network.useful_arcs(target))
    numbers = numbers[np.argsort(network.heads[numbers], kind="stable")]
    tails, heads, edges = (
        a[numbers].astype(np.uint32) for a in (network.tails, network.heads, network.arc_edges)
    )
    first_in = np.searchsorted(heads, np.arange(len(network.nodes) + 1)).astype(np.uint32)
    return _Incoming(int(target), numbers, first_in, tails, heads, edges)
