"""Shortest routes and matrices, by the search and by the hierarchy, against NetworkX."""

import gc
import weakref
from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest

from ssplib.graphs import shortest
from ssplib.graphs.hierarchy import Hierarchy
from ssplib.graphs.network import Network
from ssplib.graphs.routes import Routes
from ssplib.graphs.shortest import cost_matrix, shortest_routes


@pytest.fixture(params=["search", "hierarchy", "hierarchy with few labels"])
def method(request, monkeypatch):
    if request.param != "search":
        monkeypatch.setattr(shortest, "FEWEST_SEARCHES", 0)
        monkeypatch.setattr(shortest, "FEWEST_SEARCHED_ARCS", 0)
        monkeypatch.setattr(shortest, "TRIANGLES_PER_SEARCHED_ARC", 1e9)
    if request.param.endswith("labels"):
        monkeypatch.setattr(shortest, "_hierarchy", lambda network: Hierarchy.of(network, label_worth=8))


def awkward_network(rng):
    """Parallel edges, loops, no-through nodes and several parts, directed or not."""
    n = int(rng.integers(1, 25))
    graph = nx.empty_graph(n, rng.choice([nx.MultiDiGraph, nx.MultiGraph]))
    graph.add_edges_from(rng.integers(n, size=(rng.integers(3 * n), 2)).tolist())
    nx.set_node_attributes(graph, dict(enumerate(rng.random(n) > 0.15)), "through")
    return Network.from_graph(graph)


def true_matrix(network, costs):
    n = len(network.nodes)
    totals = np.full((n, n), np.inf)
    for source in range(n):
        graph = nx.empty_graph(n, nx.MultiDiGraph)
        arcs = zip(network.tails, network.heads, costs[network.arc_edges], strict=True)
        graph.add_weighted_edges_from(
            a for a in arcs if a[2] < np.inf and (network.through[a[0]] or a[0] == source)
        )
        for target, cost in nx.single_source_bellman_ford_path_length(graph, source).items():
            totals[source, target] = cost
    return totals


def assert_simple(routes, targets):
    network = routes.network
    for nodes, edges, target in zip(routes.nodes(), routes.edges(), targets, strict=True):
        if nodes is not None:
            assert [edge[:2] for edge in edges] == list(pairwise(nodes))
            assert nodes[-1] == target and len(set(nodes)) == len(nodes)
            assert network.through[nodes[1:-1]].all()


@pytest.mark.parametrize("values", [(0, 1, 2, np.inf), (0, 0, 1e-300, 1e-17, 0.1, 0.3, 1e15), (0,)])
def test_all_pairs_under_one_cost_vector(method, values):
    rng = np.random.default_rng(0)
    for _ in range(25):
        network = awkward_network(rng)
        costs, n = rng.choice(np.array(values, float), len(network.edges)), len(network.nodes)
        truth, (sources, targets) = true_matrix(network, costs), np.array(list(product(range(n), repeat=2))).T
        routes = shortest_routes(network, costs[None], sources, targets)
        totals = np.where(routes.found, routes.costs(costs[None]), np.inf)
        np.testing.assert_allclose(totals, truth.ravel(), rtol=1e-12)
        assert_simple(routes, targets)
        rows, columns = rng.integers(n, size=7), rng.integers(n, size=30)
        np.testing.assert_allclose(cost_matrix(network, costs, rows, columns), truth[rows][:, columns], 1e-12)


def test_each_row_has_its_own_costs_and_ends():
    rng = np.random.default_rng(1)
    for _ in range(10):
        network = awkward_network(rng)
        costs, ends = rng.random((6, len(network.edges))), rng.integers(len(network.nodes), size=(2, 6))
        routes = shortest_routes(network, costs, *ends)
        truth = [
            true_matrix(network, row)[source, target]
            for row, source, target in zip(costs, *ends, strict=True)
        ]
        np.testing.assert_allclose(np.where(routes.found, routes.costs(costs), np.inf), truth)


def test_negative_costs(method):
    rng = np.random.default_rng(2)
    network = Network.from_graph(nx.gnm_random_graph(15, 50, seed=0, directed=True))
    heights, vertices = rng.integers(20, size=15), np.arange(15)
    costs = np.array([1.0 + heights[head] - heights[tail] for tail, head in network.edges])
    assert (cost_matrix(network, costs, vertices, vertices) == true_matrix(network, costs)).all()
    sources, targets = rng.integers(15, size=(2, 40))
    for cyclic in (costs[None] - 3, costs - rng.integers(4, size=(40, 1))):
        routes = shortest_routes(network, cyclic, sources, targets)
        assert (routes.found == np.isfinite(true_matrix(network, costs))[sources, targets]).all()
        assert routes.sources.tolist() == sources.tolist()
        assert_simple(routes, targets)


def test_a_city_gets_one_hierarchy_which_goes_with_it(monkeypatch):
    rng, built, build = np.random.default_rng(3), [], Hierarchy.of
    monkeypatch.setattr(Hierarchy, "of", lambda network: built.append(1) or build(network))
    network = Network.from_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 40)).to_directed())
    costs, ends = rng.lognormal(size=(1, len(network.edges))), rng.integers(1600, size=(2, 300))
    searched = shortest_routes(network, costs.repeat(300, axis=0), *ends)
    assert not built
    assert shortest_routes(network, costs, *ends).nodes() == searched.nodes()
    np.testing.assert_allclose(cost_matrix(network, costs, *ends).diagonal(), searched.costs(costs))
    assert built == [1]
    alive = weakref.ref(network)
    del network, searched
    gc.collect()
    assert alive() is None


def test_a_graph_without_separators_gets_no_hierarchy():
    assert Hierarchy.of(Network.from_graph(nx.gnm_random_graph(3000, 12000, seed=0, directed=True))) is None


def test_no_rows_and_wrong_shapes(method):
    network = Network.from_graph(nx.path_graph(3))
    assert shortest_routes(network, np.ones((0, 2)), 0, 2).nodes() == []
    assert shortest_routes(network, np.ones((1, 2)), [], []).edges() == []
    assert cost_matrix(network, np.ones(2), [0], []).shape == (1, 0)
    for costs, source in ((np.ones((1, 3)), 0), (np.ones((1, 2)), 3), (np.ones((1, 2)), -1)):
        with pytest.raises(ValueError, match="must be"):
            shortest_routes(network, costs, source, 2)


def test_taking_and_joining_rows():
    network = Network.from_graph(nx.DiGraph([((0, 0), "b"), ("b", "c")]))
    routes = Routes.from_lists(network, [0, 2, 1, 1], [[0, 1], None, [], [1]])
    assert routes.nodes() == [[(0, 0), "b", "c"], None, ["b"], ["b", "c"]]
    assert (routes.arc_rows.tolist(), routes.arc_edges.tolist()) == ([0, 0, 3], [0, 1, 1])
    assert Routes.from_edges(network, routes.sources, routes.edges()).nodes() == routes.nodes()
    joined = Routes.join([routes.take(np.array([3, 1, 3])), routes.take(slice(1))])
    assert joined.nodes() == [routes.nodes()[row] for row in (3, 1, 3, 0)]
