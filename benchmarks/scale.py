"""Cities and catalogues: time and memory on large generated problems."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from sklearn.linear_model import RidgeCV

from ssplib import PathGrid, SetSelect, read_graph
from ssplib.experiments.generators import congestion, recommendations
from ssplib.experiments.problems import RouteProblem

from .measure import Table, in_new_process, median_seconds, peak_gigabytes, side_by_side, timed

TEST_ROWS = 1_000


def cities(data: Path) -> Iterator[Table]:
    chicago = read_graph(data / "graphs" / "ChicagoSketch_net.tntp")
    cases = [
        ("Chicago Sketch", chicago, "free_flow_time", 5_000),
        ("30 x 30 streets", _streets(30), None, 5_000),
    ]
    cases.append(("100 x 100 streets", _streets(100), None, 1_000))
    yield Table("Cities: 20 features", [in_new_process(_city, *case) for case in cases])


def route_shapes(_: Path | None) -> Iterator[Table]:
    """Logs and graphs of awkward shapes, whose time and memory should follow their size."""
    cases = [partial(_ladder, rungs) for rungs in (60, 600, 1_800)]
    cases += [_raw_stamps, _many_edges, partial(_many_rows, 2_000_000), partial(_many_rows, 20_000_000)]
    yield Table("Routes: awkward shapes", [in_new_process(case) for case in cases])


def catalogues(_: Path | None) -> Iterator[Table]:
    cases = [(1_000_000, 100, 50), (100_000, 5_000, 50)]
    yield Table("Catalogues: sets of 3", [in_new_process(_catalogue, *case) for case in cases])


def _streets(side: int) -> nx.DiGraph:
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side).to_directed())


def _measured(name: str, work: Callable[..., object], *arguments: Any) -> dict[str, Any]:
    return {"work": name, "seconds": timed(work, *arguments)[1], "peak, GB": peak_gigabytes()}


def _ladder(rungs: int) -> dict[str, Any]:
    graph = nx.ladder_graph(rungs).to_directed()
    problem = congestion(graph, 0, 2 * rungs - 1, 300)
    name = f"fit: a ladder of {len(graph.edges):,} edges, 300 rows"
    return _measured(name, PathGrid(graph, 0, 2 * rungs - 1).fit, problem.X, problem.costs)


def _raw_stamps() -> dict[str, Any]:
    graph, rng = _streets(23), np.random.default_rng(0)
    edges = rng.integers(len(graph.edges), size=40_000)
    tails, heads = np.array(graph.edges)[edges].T
    times = np.datetime64("2025-03-01", "ms") + np.sort(rng.integers(30 * 86_400_000, size=len(edges)))
    seconds = rng.uniform(20, 90, len(graph.edges))[edges] * rng.lognormal(0, 0.2, len(edges))
    log = pl.DataFrame({"time": times, "tail": tails, "head": heads, "seconds": seconds})
    return _measured(
        "fit: 40,000 traversals of 2,024 edges, each at its own time", PathGrid(graph, 0, 528).fit, log
    )


def _many_edges() -> dict[str, Any]:
    graph, rng = _streets(113), np.random.default_rng(0)
    X, usual = rng.random((10_000, 2)), rng.uniform(20, 90, len(graph.edges))
    router = PathGrid(graph).fit(X[:40], usual * (1 + X[:40, :1] * rng.random(len(usual))))
    return _measured(f"decide: 10,000 rows on {len(usual):,} edges", router.decide, X, 0, 2_000)


def _many_rows(n_rows: int) -> dict[str, Any]:
    rng, graph = np.random.default_rng(0), nx.DiGraph([("s", "a"), ("s", "t"), ("a", "t")])
    rain, costs = rng.random((n_rows, 1)), rng.uniform(5, 7, (n_rows, 3))
    costs[:, :2] += rain * (25, 3) + (0, 15)
    return _measured(f"fit: {n_rows:,} rows x 3 edges", PathGrid(graph, "s", "t").fit, rain, costs)


def _city(name: str, graph: nx.DiGraph, weight: str | None, n_rows: int) -> dict[str, Any]:
    source = next(iter(graph))
    target = list(nx.single_source_shortest_path_length(graph, source))[-1]
    problem = congestion(graph, source, target, n_rows + TEST_ROWS, weight=weight, n_features=20)
    train, test = problem[:n_rows], problem[n_rows:]
    X, later = train.X.to_numpy(), test.X.to_numpy()
    router, fit_seconds = timed(PathGrid(graph, source, target).fit, X, train.costs)
    peak = peak_gigabytes()
    ridge, ridge_seconds = timed(RidgeCV().fit, X, train.costs)
    peer = _RidgeDijkstra(ridge, train)
    row = {
        "network": f"{name}, {n_rows:,} rows",
        "fit, s": fit_seconds,
        "peak, GB": peak,
        "RidgeCV fit, s": ridge_seconds,
    }
    for unit, rows, repeats, scale in (
        ("batch, µs a row", later, 7, 1e6 / len(later)),
        ("one route, ms", later[:1], 50, 1e3),
    ):
        ours, theirs = side_by_side([partial(method.predict, rows) for method in (router, peer)], repeats)
        row |= {f"ssplib: {unit}": scale * ours, f"ridge + Dijkstra: {unit}": scale * theirs}
    return row


class _RidgeDijkstra:
    """Predict the edges, then run SciPy's Dijkstra on each row, reusing one sparse matrix."""

    def __init__(self, ridge: RidgeCV, problem: RouteProblem) -> None:
        self.ridge, self.nodes = ridge, list(problem.graph)
        index = {node: number for number, node in enumerate(self.nodes)}
        tails, heads = np.array(
            [(index[edge[0]], index[edge[1]]) for edge in problem.graph.edges], np.int32
        ).T
        self.matrix = sparse.csr_array(
            (np.arange(len(tails)) + 1.0, (tails, heads)), (len(index), len(index))
        )
        self.order = self.matrix.data.astype(int) - 1
        self.source, self.target = index[problem.source], index[problem.target]

    def predict(self, X: np.ndarray) -> list[list[Any]]:
        routes = []
        for costs in np.maximum(self.ridge.predict(X), 1e-9):
            self.matrix.data = costs[self.order]
            before = dijkstra(self.matrix, indices=self.source, return_predecessors=True)[1]
            route = [self.target]
            while route[-1] != self.source:
                route.append(before[route[-1]])
            routes.append([self.nodes[vertex] for vertex in reversed(route)])
        return routes


def _catalogue(n_rows: int, n_actions: int, n_features: int) -> dict[str, Any]:
    problem = recommendations(n_rows + TEST_ROWS, n_actions, n_features)
    train, test = problem[:n_rows], problem[n_rows:]
    selector, seconds = timed(SetSelect(3, n_actions).fit, **train.log)
    peak, truth = peak_gigabytes(), np.where(test.forbidden.toarray(), 0, test.truth.table())
    picks = selector.predict(test.X, forbidden=test.forbidden)
    return {
        "log": f"{n_rows:,} impressions, {n_actions:,} actions, {n_features} features",
        "fit, s": seconds,
        "peak, GB": peak,
        "rows a second": TEST_ROWS / median_seconds(lambda: selector.predict(test.X), 3),
        "clicks: logger": train.rewards.sum(axis=1).mean(),
        "ssplib": np.take_along_axis(truth, picks, axis=1).sum(axis=1).mean(),
        "best possible": np.sort(truth, axis=1)[:, -3:].sum(axis=1).mean(),
    }
