"""The compiled search for shortest routes, one cost vector a row.

It is compiled because neither SciPy's Dijkstra, a row at a time, nor NumPy sweeps over all rows at
once are quick both for one row and for thousands. It is Bellman-Ford with a queue, so costs may be negative.
"""

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..compiling import compiled


@compiled
def search(
    first_in: Ints,
    tails: Ints,
    heads: Ints,
    edges: Ints,
    through: Mask,
    costs: Floats,
    sources: Ints,
    targets: Ints,
) -> tuple[Ints, Ints, Mask]:
    """Search backwards from each target, over arcs sorted by head.

    Returns the routes' arcs end to end, how many each row has (-1 for no route), and the rows that met a
    negative cycle, whose arcs are that cycle's. Under one row of `costs`, a run of one target is one search.
    """
    n_rows, n_vertices, shared = len(sources), len(through), len(costs) == 1
    arcs, end = np.empty(n_vertices + 16 * n_rows, np.int64), 0
    lengths, cyclic = np.empty(n_rows, np.int64), np.empty(n_rows, np.bool_)
    distance, queued = np.empty(n_vertices), np.empty(n_vertices, np.bool_)
    next_arc, queue, on_cycle = np.empty(n_vertices, np.int32), np.empty(n_vertices, np.uint32), -1
    for row in range(n_rows):
        source, target, cost = sources[row], targets[row], costs[0 if shared else row]
        if not (shared and row > 0 and targets[row - 1] == target):
            alone, negative = not (shared and row + 1 < n_rows and targets[row + 1] == target), False
            for edge in range(len(cost)):
                negative |= cost[edge] < 0
            for vertex in range(n_vertices):
                distance[vertex], queued[vertex], next_arc[vertex] = np.inf, False, -1
            distance[target], queue[0] = 0.0, target
            front, back, waiting, scans, on_cycle = 0, 1 % n_vertices, 1, 0, -1
            while waiting and on_cycle < 0:
                head = queue[front]
                front = front + 1 if front + 1 < n_vertices else 0
                waiting -= 1
                queued[head] = False
                onward = distance[head]
                if not negative and head != target:
                    # Nothing behind the source matters. A vertex whose next one has improved will be back.
                    ahead = np.uint32(next_arc[head])
                    behind = alone and onward >= distance[source]
                    if behind or cost[edges[ahead]] + distance[heads[ahead]] < onward:
                        continue
                for arc in range(first_in[head], first_in[head + 1]):
                    tail, offer = tails[arc], cost[edges[arc]] + onward
                    if offer < distance[tail] and tail != target:
                        distance[tail], next_arc[tail] = offer, arc
                        # A dead end, entered only from this head, has nothing to pass on.
                        dead_end = first_in[tail + 1] - first_in[tail] == 1 and tails[first_in[tail]] == head
                        if not queued[tail] and through[tail] and (negative or not dead_end):
                            queued[tail], queue[back] = True, tail
                            back = back + 1 if back + 1 < n_vertices else 0
                            waiting += 1
                scans += 1
                if negative and (scans % n_vertices == 0 or waiting == 0):
                    on_cycle = _vertex_on_cycle(next_arc, heads)

        if len(arcs) < end + n_vertices:
            arcs = np.concatenate((arcs, arcs))
        start, stop = (on_cycle, on_cycle) if on_cycle >= 0 else (source, target)
        vertex, length = start, 0
        while next_arc[vertex] >= 0 and (length == 0 or vertex != stop):
            arcs[end + length] = next_arc[vertex]
            vertex, length = heads[next_arc[vertex]], length + 1
        lengths[row], cyclic[row], end = length if vertex == stop else -1, on_cycle >= 0, end + length
    return arcs[:end], lengths, cyclic


@compiled
def _vertex_on_cycle(next_arc: Ints, heads: Ints) -> int:
    """A vertex on a cycle of best arcs, which only negative cycles produce, or -1."""
    visitor = np.zeros(len(next_arc), np.int32)
    for start in range(len(next_arc)):
        vertex = start
        while visitor[vertex] == 0 and next_arc[vertex] >= 0:
            visitor[vertex] = start + 1
            vertex = heads[next_arc[vertex]]
        if visitor[vertex] == start + 1:
            return vertex
    return -1
