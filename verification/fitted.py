"""Default models, fitted to logs on which each of their optional parts is really kept.

A forecaster sees one cost at a time, so noise that all the options share hides the signal from it. The oracle
sees their differences, in which that noise cancels, and so it has something to correct.
"""

from __future__ import annotations

from collections.abc import Sequence

import networkx as nx
import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask
from oracles.guided import Correction
from ssplib import PathGrid, SetSelect

FORWARD = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)]
BACKWARD = [(2, 1), (3, 1), (3, 2), (4, 2)]
TARGETS = [4, 3]
BRANDS = [0, 0, 1, 1, -1, 2]
N_ROWS, N_FEATURES = 400, 2
ROUNDING = 1e-4  # forecasters work in single precision. Decisions are compared exactly
ATTENTION = [0.5, 0.25, 1]  # no slot is in its own place, and the order is not its own inverse


def contexts(n_rows: int, seed: int = 0, n_features: int = N_FEATURES) -> Floats:
    return np.random.default_rng(seed).uniform(-1, 1, (n_rows, n_features))


def corrected_router(edges: Sequence[tuple[int, int]], n_features: int = N_FEATURES) -> PathGrid:
    """Routes to `TARGETS`. The edge 1 -> 4 was closed throughout training, so no classifier has met it."""
    graph, random = nx.empty_graph(5, nx.DiGraph), np.random.default_rng(1)
    graph.add_edges_from(edges)
    tails, heads = np.array(graph.edges).T
    X, tolls = contexts(N_ROWS, 0, n_features), random.normal(0, 4, (N_ROWS, len(graph)))
    costs = 1 + 2 * abs(heads - tails) + _signal(X, len(tails)) + tolls[:, tails] - tolls[:, heads]
    costs[:, list(graph.edges).index((1, 4))] = np.inf
    return PathGrid(graph, 0, [*TARGETS]).fit(X, costs)


def corrected_selector(n_actions: int) -> SetSelect:
    """Every reward was seen, and most actions have a brand."""
    X, random = contexts(N_ROWS), np.random.default_rng(1)
    rewards = _signal(X, n_actions) + random.normal(0, 30, (N_ROWS, 1))
    brands = np.array([[np.nan if brand < 0 else brand] for brand in BRANDS[:n_actions]])
    return SetSelect(3).fit(X, rewards, action_features=brands)


def debiased_selector(n_actions: int) -> SetSelect:
    """The logger knew who was keen, and the context does not say."""
    X, random = contexts(n_rows := 400 * n_actions), np.random.default_rng(1)
    keen = random.random((n_rows, 1)) < 0.5
    odds = np.where(keen == (np.arange(n_actions) % 2 == (X[:, :1] > 0)), 4, 1)
    chances = odds / odds.sum(axis=1, keepdims=True)
    shown, rows = (chances.cumsum(axis=1) > random.random((n_rows, 1))).argmax(axis=1), np.arange(n_rows)
    rewards = _signal(X, n_actions) + 4 * keen
    return SetSelect(3).fit(X, rewards[rows, shown], shown, chances[rows, shown])


def pessimistic_selector(n_actions: int) -> SetSelect:
    """The logger never explored, and never showed the last action. Its slots differ in attention."""
    X = contexts(N_ROWS)
    shown = (np.digitize(X[:, :1], [0]) * 2 + np.arange(3)) % (n_actions - 1)
    rewards = np.take_along_axis(3 + _signal(X, n_actions), shown, axis=1) * ATTENTION
    selector = SetSelect(3, n_actions, attention=ATTENTION)
    return selector.fit(X, rewards, shown, np.ones(shown.shape), positions=range(3))


def shifts(correction: Correction, context: Floats) -> Floats:
    """What a correction adds to each class, term by term from its definition."""
    features = context if correction.sketch is None else context @ correction.sketch
    z = list(((features - correction.centre) / correction.spread).T)
    terms = [np.ones(len(context)), *z, *(a * b / 2 for i, a in enumerate(z) for b in z[i:])]
    return np.asarray(sum(map(np.outer, terms, correction.slopes)))


def least_allowed(costs: Array, allowed: Mask) -> Ints:
    return np.where(allowed.any(axis=1), np.where(allowed, costs, np.inf).argmin(axis=1), -1)


def _signal(X: Floats, n_items: int) -> Floats:
    first, second = np.random.default_rng(2).uniform(-1, 1, (2, n_items))
    return np.outer(2 * X[:, 0], first) + np.outer(X[:, 0] * X[:, 1], second)
