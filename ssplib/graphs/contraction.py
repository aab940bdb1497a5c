"""The compiled loops that build and customise a contraction hierarchy.

The method is from Dibbelt, Strasser and Wagner, "Customizable Contraction Hierarchies". Vertices are numbered
in the order of their contraction. A link joins a vertex to a later one, which is always among its ancestors
in the elimination tree, so the later end is known by its depth. Link k has two shortcuts: 2k up, 2k + 1 down.
Indices are unsigned, which spares numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from oracles.arrays import Floats, Ints

from ..compiling import compiled

UP, DOWN = 0, 1
ONE = np.uint32(1)


class Tree(NamedTuple):
    """Vertex v's links are `first[v]:first[v + 1]`, by rising upper end, so the first leads to its parent."""

    first: Ints
    lower: Ints
    upper: Ints
    upper_depth: Ints
    depth: Ints
    parent: Ints
    first_below: Ints  # with `below`, the links by their upper end
    below: Ints
    first_label: Ints  # a vertex near the root has room for its cost to each ancestor, and the others none
    height: int


@compiled
def contract(first: Ints, later: Ints, most_links: int) -> tuple[Ints, Ints]:
    """Each vertex's later neighbours once the earlier vertices are contracted. Empty if that is too dense."""
    n = len(first) - 1
    starts, upper = np.zeros(n + 1, np.int64), np.empty(2 * len(later) + n, np.int64)
    child, sibling, seen = np.full(n, -1), np.full(n, -1), np.full(n, -1)
    for vertex in range(n):
        start = end = starts[vertex]
        if len(upper) < end + n:
            upper = np.concatenate((upper, upper))
        seen[vertex], source, neighbours = vertex, child[vertex], later[first[vertex] : first[vertex + 1]]
        while True:
            for neighbour in neighbours:
                if seen[neighbour] != vertex:
                    seen[neighbour], upper[end] = vertex, neighbour
                    end += 1
            if source < 0:
                break
            source, neighbours = sibling[source], upper[starts[source] : starts[source + 1]]
        starts[vertex + 1] = end
        if end > most_links:
            return starts[:0], upper[:0]
        if end > start:
            parent = upper[start:end].min()
            sibling[vertex], child[parent] = child[parent], vertex
    return starts, upper[: starts[n]]


@compiled
def measure(parent: Ints) -> tuple[Ints, Ints, Ints]:
    """Each vertex's depth, subtree size and place in preorder. A root's parent is `len(parent)`."""
    n = len(parent)
    size, depth, free = np.ones(n + 1, np.int64), np.full(n + 1, -1), np.zeros(n + 1, np.int64)
    for vertex in range(n):
        size[parent[vertex]] += size[vertex]
    preorder = np.empty(n, np.int64)
    for vertex in range(n - 1, -1, -1):
        depth[vertex], preorder[vertex] = depth[parent[vertex]] + 1, free[parent[vertex]]
        free[vertex] = preorder[vertex] + 1
        free[parent[vertex]] += size[vertex]
    return depth[:n], size[:n], preorder


@compiled
def customise(tree: Tree, arcs: Ints, shortcuts: Ints, edges: Ints, costs: Floats) -> tuple[Floats, Ints]:
    """Each shortcut's cost (links x 2), and its parts: two shortcuts in order, or an arc and -1."""
    first, lower, upper_depth, below = tree.first, tree.lower, tree.upper_depth, tree.below
    weights, parts = np.full(2 * len(lower), np.inf), np.empty((2 * len(lower), 2), np.int32)
    for i in range(len(arcs)):
        if costs[edges[i]] < weights[shortcuts[i]]:
            weights[shortcuts[i]] = costs[edges[i]]
            parts[shortcuts[i], 0], parts[shortcuts[i], 1] = arcs[i], -1
    link_to = np.empty(tree.height, np.uint32)
    both, halves = weights.reshape(len(lower), 2), parts.reshape(len(lower), 2, 2)
    for vertex in range(len(first) - 1):
        for link in range(first[vertex], first[vertex + 1]):
            link_to[upper_depth[link]] = link
        # Each triangle of a lower vertex, this one and a higher one offers a way round its top side.
        for i in range(tree.first_below[vertex], tree.first_below[vertex + 1]):
            near = below[i]
            near_up, near_down = both[near, UP], both[near, DOWN]
            for far in range(near + ONE, first[lower[near] + ONE]):
                top = link_to[upper_depth[far]]
                if near_down + both[far, UP] < both[top, UP]:
                    both[top, UP] = near_down + both[far, UP]
                    halves[top, UP, 0], halves[top, UP, 1] = 2 * near + DOWN, 2 * far + UP
                if both[far, DOWN] + near_up < both[top, DOWN]:
                    both[top, DOWN] = both[far, DOWN] + near_up
                    halves[top, DOWN, 0], halves[top, DOWN, 1] = 2 * far + DOWN, 2 * near + UP
    return both, parts
