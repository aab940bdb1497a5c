"""A customisable contraction hierarchy: many routes under one vector of costs, none of them negative."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pymetis
from scipy import sparse

from oracles.arrays import Floats, Ints

from . import contraction, queries
from .network import Network

# Road networks need about 2 links an arc, and large square grids 10. Random graphs need thousands.
MOST_LINKS_PER_ARC = 20
# A vertex's label takes about as long as depth / 8 visits, and saves the visits of a batch of 1,000 routes.
LABEL_WORTH = 8_000


@dataclass(frozen=True)
class Hierarchy:
    """What a network's shape decides, whatever its costs.

    A no-through vertex is split into one that routes leave and one that they enter.

    Attributes:
        n_triangles: the work of taking in a cost vector.
        leaving, entering: the tree's vertex for each of the network's, as a source and as a target.
        arcs, shortcuts, edges: each arc that is not a loop, the shortcut that it starts as, and its edge.
        tails, heads: the network's.
    """

    tree: contraction.Tree
    n_triangles: int
    preorder: Ints
    leaving: Ints
    entering: Ints
    arcs: Ints
    shortcuts: Ints
    edges: Ints
    tails: Ints
    heads: Ints

    @classmethod
    def of(
        cls, network: Network, rank: Ints | None = None, label_worth: int = LABEL_WORTH
    ) -> Hierarchy | None:
        """Contract by nested dissection, or by `rank`. None for a graph that has no small separators."""
        n_nodes, arcs = len(network.nodes), np.flatnonzero(network.tails != network.heads)
        entering = np.where(network.through, np.arange(n_nodes), n_nodes - 1 + np.cumsum(~network.through))
        n = n_nodes + int((~network.through).sum())
        tails, heads = network.tails[arcs], entering[network.heads[arcs]]
        if rank is None:
            rank = _nested_dissection(_adjacency(np.append(tails, heads), np.append(heads, tails), n))
        tails, heads = rank[tails], rank[heads]
        low, high = np.minimum(tails, heads), np.maximum(tails, heads)
        later = _adjacency(low, high, n)
        first, upper = contraction.contract(
            later.indptr.astype(np.int64), later.indices.astype(np.int64), MOST_LINKS_PER_ARC * len(arcs)
        )
        if len(first) == 0:
            return None
        degrees = np.diff(first)
        lower = np.repeat(np.arange(n), degrees)
        links = np.sort(lower * n + upper)
        upper = links % n
        parent = np.where(degrees > 0, np.append(upper, n)[first[:-1]], n)
        depth, size, preorder = contraction.measure(parent)
        first_label = np.append(0, np.cumsum(np.where(size * label_worth > depth * n, depth + 1, 0)))
        below = np.argsort(upper, kind="stable")
        first_below = np.searchsorted(upper[below], np.arange(n + 1))
        shortcuts = 2 * np.searchsorted(links, low * n + high) + (tails > heads)
        columns = _unsigned(first, lower, upper, depth[upper], depth, parent, first_below, below, first_label)
        tree = contraction.Tree._make([*columns, int(depth.max()) + 1])
        order = np.argsort(shortcuts, kind="stable")
        arcs, shortcuts = arcs[order], shortcuts[order]
        by_arc = _unsigned(arcs, shortcuts, network.arc_edges[arcs], network.tails, network.heads)
        return cls(
            tree, int((degrees * (degrees - 1)).sum()) // 2, preorder, rank[:n_nodes], rank[entering], *by_arc
        )

    def routes(self, costs: Floats, sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
        """The arcs of a route for each source and its target, and how many they are, or -1 for none."""
        weights, parts = contraction.customise(self.tree, self.arcs, self.shortcuts, self.edges, costs)
        starts = self.leaving[sources]
        ends = np.where(sources == targets, starts, self.entering[targets])
        return queries.routes(self.tree, weights, parts, self.tails, self.heads, starts, ends)

    def matrix(self, costs: Floats, sources: Ints, targets: Ints) -> Floats:
        """The cost from each source to each target."""
        weights, _ = contraction.customise(self.tree, self.arcs, self.shortcuts, self.edges, costs)
        order = np.argsort(self.preorder[self.entering[targets]])
        totals = queries.matrix(self.tree, weights, self.leaving[sources], self.entering[targets[order]])
        totals = totals.take(np.argsort(order), axis=1)
        totals[sources[:, None] == targets] = 0
        return totals


def _adjacency(tails: Ints, heads: Ints, n: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(tails), bool), (tails, heads)), shape=(n, n))


def _nested_dissection(graph: sparse.csr_array) -> Ints:
    """Each vertex's place in an order that puts separators last."""
    adjacency = pymetis.CSRAdjacency(graph.indptr, graph.indices)
    return np.array(pymetis.nested_dissection(adjacency)[1], np.int64)


def _unsigned(*arrays: Ints) -> list[Ints]:
    return [array.astype(np.uint32) for array in arrays]
