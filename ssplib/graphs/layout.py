"""Places for the nodes of a graph that has no coordinates."""

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import dijkstra

from oracles.arrays import Floats

MOST_RELAXED_NODES, LANDMARKS = 300, 40


def invent_layout(graph: nx.Graph) -> Floats:
    """Points that are about as far apart as the nodes are in hops.

    NetworkX's layouts take minutes on thousands of nodes, so this scales the hops from a few landmarks
    (pivot MDS). A small graph is then relaxed by Kamada and Kawai's method.
    """
    n_nodes, small = len(graph), len(graph) <= MOST_RELAXED_NODES
    landmarks = np.arange(n_nodes) if small else np.random.default_rng(0).choice(n_nodes, LANDMARKS, False)
    links = nx.to_scipy_sparse_array(graph, weight=None)
    hops = dijkstra(links, directed=False, indices=landmarks, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() / 2 + 1
    squares = hops.T**2 - (hops.T**2).mean(axis=0)
    directions, lengths, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    # The jitter parts nodes that are equally far from every landmark.
    points = np.random.default_rng(0).normal(scale=1e-3, size=(n_nodes, 2))
    points[:, :n_nodes] += nx.rescale_layout(directions[:, :2] * np.sqrt(lengths[:2]))
    if not small:
        return points
    distances = {row: dict(enumerate(values)) for row, values in enumerate(hops.tolist())}
    start = dict(enumerate(points * hops.max() / 2))
    return np.array(list(nx.kamada_kawai_layout(nx.empty_graph(n_nodes), distances, start).values()))
