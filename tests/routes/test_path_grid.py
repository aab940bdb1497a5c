"""The reduction against brute force and NetworkX."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from oracles import ExactLP, Regression
from ssplib import PathGrid
from ssplib.graphs.network import Network
from ssplib.graphs.shortest import shortest_routes
from ssplib.routes.path_grid import remove_cycles


@st.composite
def graphs(draw):
    n = draw(st.integers(2, 6))
    graph = draw(st.sampled_from([nx.DiGraph, nx.Graph, nx.MultiDiGraph, nx.MultiGraph]))()
    nx.add_path(graph, [0, *draw(st.permutations(range(1, n - 1))), n - 1])
    graph.add_edges_from(draw(st.lists(st.tuples(*[st.integers(0, n - 1)] * 2), max_size=14)))
    return graph


def best_cost(graph, costs, source):
    """By NetworkX and by listing every simple path, which must agree."""
    priced, target = graph.copy(), len(graph) - 1
    nx.set_edge_attributes(priced, dict(zip(graph.edges, costs, strict=True)), "cost")
    listed = min(nx.path_weight(priced, path, "cost") for path in nx.all_simple_paths(priced, source, target))
    assert listed == nx.bellman_ford_path_length(priced, source, target, "cost")
    return listed


@given(graphs(), st.integers(0, 999), st.sampled_from([None, "auto"]))
def test_exact_oracle_has_no_regret_from_any_source(graph, seed, forecaster):
    rng, X = np.random.default_rng(seed), np.repeat([[0], [1], [2]], 2, axis=0)
    costs = rng.integers(0, 6, (6, len(graph.edges))).astype(float)
    if graph.is_directed():  # prices on the nodes make edges negative, and leave cycles as they were
        price = rng.integers(-4, 5, len(graph))
        costs += [price[edge[0]] - price[edge[1]] for edge in graph.edges]
    means = costs.reshape(3, 2, -1).mean(axis=1)
    router = PathGrid(graph, 0, len(graph) - 1, ExactLP(), forecaster).fit(X, costs)
    for source in range(len(graph) - 1):
        paid = router.routes(X[::2], source=source).costs(means)
        assert paid.tolist() == [best_cost(graph, row, source) for row in means]


@given(graphs(), st.integers(0, 999), st.sampled_from([None, Regression()]))
def test_a_route_avoids_closures_and_is_found_whenever_one_exists(graph, seed, oracle):
    rng, target = np.random.default_rng(seed), len(graph) - 1
    X, closed = rng.random((12, 2)), rng.random((12, len(graph.edges))) < 0.3
    router = PathGrid(graph, 0, target, oracle).fit(X, rng.random(closed.shape))
    for edges, shut in zip(router.predict_edges(X, closed), closed, strict=True):
        remaining = graph.copy()
        remaining.remove_edges_from(edge for edge, is_shut in zip(graph.edges, shut, strict=True) if is_shut)
        assert (edges is not None) == nx.has_path(remaining, 0, target)
        if edges:
            assert all(remaining.has_edge(*edge) for edge in edges)
            assert all(before[1] == after[0] for before, after in pairwise(edges))
            assert nx.is_simple_path(remaining, [0, *(edge[1] for edge in edges)])
            assert edges[-1][1] == target


@given(graphs(), st.integers(0, 999))
def test_the_search_gives_a_simple_path_even_with_negative_cycles(graph, seed):
    network, costs = (
        Network.from_graph(graph),
        np.random.default_rng(seed).normal(size=(20, len(graph.edges))),
    )
    for path in shortest_routes(network, costs, network.vertex(0), network.vertex(len(graph) - 1)).nodes():
        assert nx.is_simple_path(graph, path)
        assert (path[0], path[-1]) == (0, len(graph) - 1)


def test_without_a_forecaster_a_complete_graph_gets_the_published_algorithm():
    rng, n, graph = np.random.default_rng(0), 5, nx.complete_graph(5, nx.DiGraph)
    X = rng.standard_normal((60, 2))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    costs = np.exp(X @ rng.standard_normal((2, 20)) + rng.standard_normal((60, 20)))
    f, rows = np.zeros((60, n, n)), np.arange(60)
    f[:, *np.array(graph.edges).T] = costs
    onward, picks = f[:, :, n - 1], []
    for _ in range(n - 2):
        classes = f + onward[:, None, :]
        guess = Ridge().fit(X, classes.reshape(60, -1)).predict(X).reshape(f.shape)
        picks.insert(0, guess.argmin(axis=2))
        onward = np.take_along_axis(classes, picks[0][..., None], axis=2)[..., 0]
    walks = [np.zeros(60, int)]
    for pick in picks:
        walks.append(pick[rows, walks[-1]])
    expected = [
        sum(f[row, u, v] for u, v in pairwise([*walk, n - 1])) for row, walk in enumerate(np.transpose(walks))
    ]

    router = PathGrid(graph, 0, n - 1, Regression(Ridge()), forecaster=None).fit(X, costs)
    paid = [sum(f[row, u, v] for u, v in pairwise(walk)) for row, walk in enumerate(router.predict_walks(X))]
    assert paid == pytest.approx(expected)


def test_cycles_are_cut_as_they_close():
    heads = [1, 2, 1, 3, 0, 4]
    assert remove_cycles([0, 1, 2, -1, 3], 0, heads) == [0, 3]
    assert remove_cycles([0, 4, 5], 0, heads) == [5]


def test_cells_follow_the_edges_not_the_cube_of_the_nodes():
    rng = np.random.default_rng(0)
    streets = nx.grid_2d_graph(8, 8)
    one_way = nx.DiGraph(list(streets.edges))
    cells = [
        PathGrid(graph, (0, 0), (7, 7)).fit(rng.random((30, 1)), 1 + rng.random((30, 112))).summary()["cells"]
        for graph in (one_way, streets)
    ]
    assert cells[0] == 63
    assert cells[1] < 4 * 64


@pytest.mark.parametrize(
    ("name", "ends", "most"),
    [("metr_la", ("767750", "765164"), 468.1), ("la_uber", ("1221", "1256"), 1122.5)],
)
def test_real_roads(public_data, name, ends, most):
    import pandas as pd

    train, test = (
        pd.read_csv(public_data / "routing" / name / f"{part}.csv.gz") for part in ("train", "test")
    )
    edges = [column for column in train if "->" in column and "@" not in column]
    router = PathGrid(nx.DiGraph([edge.split("->") for edge in edges]), *ends).fit(
        train.drop(columns=edges), train[edges]
    )
    assert -router.score(test, test[edges]) <= most
