"""The compiled loops that answer queries on a customised hierarchy.

A cheapest route climbs from the source to a common ancestor and descends to the target. Most climbs end
through the same few vertices near the root, so those get labels: their costs to all of their ancestors.
"""

from typing import NamedTuple

import numpy as np

from oracles.arrays import Floats, Ints

from ..compiling import compiled
from .contraction import DOWN, UP, Tree


class Climb(NamedTuple):
    """One direction's weights and labels, and the last climb's results by depth.

    `via` is the link that reaches an ancestor, or `~depth` of the ancestor whose label does.
    """

    weights: Floats
    labels: Floats
    ancestor: Ints
    cost: Floats
    via: Ints


@compiled
def routes(
    tree: Tree, weights: Floats, parts: Ints, tails: Ints, heads: Ints, sources: Ints, targets: Ints
) -> tuple[Ints, Ints]:
    """The arcs of all the routes, end to end, and how many each has, or -1 where there is none."""
    n, up, down = len(tree.depth), _prepare(tree, weights[:, UP]), _prepare(tree, weights[:, DOWN])
    arcs, lengths, end = np.empty(n + 128 * len(sources), np.int64), np.full(len(sources), -1), 0
    stack, left_at = np.empty(3 * tree.height, np.int32), np.full(n, -1)
    for row in range(len(sources)):
        _climb(tree, up, sources[row])
        _climb(tree, down, targets[row])
        best, summit = np.inf, 0
        for depth in range(min(tree.depth[sources[row]], tree.depth[targets[row]]) + 1):
            if up.ancestor[depth] != down.ancestor[depth]:
                break
            if up.cost[depth] + down.cost[depth] <= best:
                best, summit = up.cost[depth] + down.cost[depth], depth
        if best == np.inf:
            continue
        # The route's first shortcut goes on top of the stack.
        top = _retrace(tree, down, summit, targets[row], DOWN, stack, 0)
        _reverse(stack, 0, top)
        top = _retrace(tree, up, summit, sources[row], UP, stack, top)
        if len(arcs) < end + n:
            arcs = np.concatenate((arcs, arcs))
        lengths[row] = _unpack(parts, tails, heads, stack, top, arcs, end, left_at) - end
        end += lengths[row]
    return arcs[:end], lengths


@compiled
def matrix(tree: Tree, weights: Floats, sources: Ints, targets: Ints) -> Floats:
    """The cost from each source to each target. Targets come in preorder, so a subtree's are a range."""
    up, down = _prepare(tree, weights[:, UP]), _prepare(tree, weights[:, DOWN])
    descents, spans = np.empty((tree.height, len(targets))), np.zeros((len(tree.depth), 2), np.uint32)
    for column in range(len(targets)):
        _climb(tree, down, targets[column])
        for depth in range(tree.depth[targets[column]] + 1):
            descents[depth, column], vertex = down.cost[depth], down.ancestor[depth]
            if spans[vertex, 1] == 0:
                spans[vertex, 0] = column
            spans[vertex, 1] = column + 1
    totals = np.full((len(sources), len(targets)), np.inf)
    for row in range(len(sources)):
        _climb(tree, up, sources[row])
        for depth in range(tree.depth[sources[row]] + 1):
            ascent, vertex = up.cost[depth], up.ancestor[depth]
            for at in range(spans[vertex, 0], spans[vertex, 1]):
                totals[row, at] = min(totals[row, at], ascent + descents[depth, at])
    return totals


@compiled
def _prepare(tree: Tree, weights: Floats) -> Climb:
    first, first_label, labels = tree.first, tree.first_label, np.full(tree.first_label[-1], np.inf)
    for vertex in range(len(tree.depth) - 1, -1, -1):
        own = first_label[vertex]
        if own < first_label[vertex + 1]:
            labels[own + tree.depth[vertex]] = 0
            for link in range(first[vertex], first[vertex + 1]):
                weight, onward = weights[link], first_label[tree.upper[link]]
                for depth in range(np.uint64(tree.upper_depth[link] + 1)):
                    labels[own + depth] = min(labels[own + depth], weight + labels[onward + depth])
    height = tree.height
    return Climb(
        weights.copy(), labels, np.empty(height, np.uint32), np.empty(height), np.empty(height, np.int32)
    )


@compiled
def _climb(tree: Tree, climb: Climb, start: int) -> None:
    """Fill in the cost from a vertex up to each of its ancestors, or down from each."""
    weights, labels, ancestor, cost, via = climb
    vertex, deepest = np.uint32(start), np.int64(tree.depth[start])
    cost[:], via[:] = np.inf, -1
    cost[deepest] = via[deepest] = 0
    for depth in range(deepest, -1, -1):
        ancestor[depth] = vertex
        if via[depth] >= 0:
            so_far, own = cost[depth], tree.first_label[vertex]
            if own < tree.first_label[vertex + 1]:
                for end in range(np.uint64(depth)):
                    offer, known, old = so_far + labels[own + end], cost[end], via[end]
                    cost[end], via[end] = min(offer, known), ~depth if offer < known else old
            else:
                for link in range(tree.first[vertex], tree.first[vertex + 1]):
                    upper, offer = tree.upper_depth[link], so_far + weights[link]
                    if offer < cost[upper]:
                        cost[upper], via[upper] = offer, link
        vertex = tree.parent[vertex]


@compiled
def _retrace(tree: Tree, climb: Climb, summit: int, start: int, way: int, stack: Ints, top: int) -> int:
    """Push the shortcuts between the ancestor at depth `summit` and the climb's start, highest first."""
    depth, bottom = summit, top
    if climb.via[summit] < 0:
        depth = ~climb.via[summit]
        vertex = climb.ancestor[depth]
        while tree.depth[vertex] > summit:
            best, chosen = np.inf, tree.first[vertex]
            for link in range(tree.first[vertex], tree.first[vertex + 1]):
                if tree.upper_depth[link] < summit:
                    break
                offer = climb.weights[link] + climb.labels[tree.first_label[tree.upper[link]] + summit]
                if offer < best:
                    best, chosen = offer, link
            stack[top], top, vertex = 2 * chosen + way, top + 1, tree.upper[chosen]
        _reverse(stack, bottom, top)
    while climb.ancestor[depth] != start:
        stack[top], top = 2 * climb.via[depth] + way, top + 1
        depth = int(tree.depth[tree.lower[climb.via[depth]]])
    return top


@compiled
def _reverse(stack: Ints, bottom: int, top: int) -> None:
    for step in range((top - bottom) // 2):
        stack[bottom + step], stack[top - 1 - step] = stack[top - 1 - step], stack[bottom + step]


@compiled
def _unpack(
    parts: Ints, tails: Ints, heads: Ints, stack: Ints, top: int, arcs: Ints, start: int, left_at: Ints
) -> int:
    """Write the arcs of the stack's shortcuts from `arcs[start]` on, and return where they end."""
    end = start
    while top:
        top -= 1
        shortcut = np.uint32(stack[top])
        while parts[shortcut, 1] >= 0:
            stack[top], top = parts[shortcut, 1], top + 1
            shortcut = np.uint32(parts[shortcut, 0])
        arc = np.uint32(parts[shortcut, 0])
        left_at[tails[arc]], arcs[end] = end, arc
        # A tie or rounding can bring in a cycle of free edges, which is cut out.
        before = left_at[heads[arc]]
        end = before if start <= before <= end and tails[arcs[before]] == heads[arc] else end + 1
    return end
