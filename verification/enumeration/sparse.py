"""Path Grid as it runs on other graphs: skipped cells, closed edges, and the search that replaces it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, islice, permutations

import networkx as nx
import numpy as np

from oracles.arrays import Array, Ints, Mask
from ssplib.graphs.network import Network
from ssplib.graphs.shortest import shortest_routes
from ssplib.routes.grid import STAY, Cell, Grid
from ssplib.routes.path_grid import Choices, decode, sweep
from ssplib.routes.policy import RoutePolicy

from ..study import Ledger
from .brute import SOURCE, WalkBook, assignments, least, squared_errors
from .complete import Place, make_book, make_grid, visited, without_cycles

Script = dict[Place, Ints]  # for each cell, the class that each of many classifiers picks
NOT_ALLOWED = np.int8(60)


def useful_edges(n: int) -> list[tuple[int, int]]:
    """The edges of a complete graph that do not leave the target."""
    return [edge for edge in permutations(range(n), 2) if edge[0] != n - 1]


def every_classifier(grid: Grid, is_open: Mask) -> tuple[Script, int]:
    """Every way to choose among the classes that the product allows, and how many there are.

    What a cell allows depends on the choices before it, so the script grows by a stage a sweep.
    """
    script: Script = {}
    met: dict[Place, Mask] = {}

    def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        if (place := (cell.stage, cell.vertex)) not in script:
            met[place] = allowed
        return script.get(place, allowed.argmax(axis=1))

    count = 1
    for stage in range(1, grid.n_stages + 1):
        met.clear()
        costs = np.zeros((len(is_open), 1, count), np.int8)
        list(islice(sweep(grid, costs, _rows(is_open, count), decide), stage))
        rows = np.arange(count)
        for place, allowed in met.items():
            parents, labels = np.nonzero(np.column_stack([~allowed.any(axis=1), allowed])[rows])
            script = {known: picks[parents] for known, picks in script.items()} | {place: labels - 1}
            rows = rows[parents]
        count = len(rows)
    return script, count


def check_graphs(ledger: Ledger, n: int, values: Sequence[int], n_edges: int, as_closures: bool) -> None:
    """Every graph with so many edges: laid out by itself, or as what is open of the complete graph."""
    complete = make_grid(n, useful_edges(n), published=False)
    for edges in combinations(useful_edges(n), n_edges):
        grid = complete if as_closures else make_grid(n, edges, published=False)
        is_open = np.array([edge in edges for edge in grid.network.edges])
        tables = assignments(values, n_edges)
        costs = np.zeros((len(is_open), tables.shape[1]), tables.dtype)
        costs[is_open] = tables
        _check_graph(ledger, grid, costs, is_open, WalkBook(n, dict(zip(edges, tables, strict=True))))


def _check_graph(ledger: Ledger, grid: Grid, costs: Array, is_open: Mask, book: WalkBook) -> None:
    script, count = every_classifier(grid, is_open)
    n_tables, stages = costs.shape[1], list[Choices]()
    q = np.zeros((len(book.vertices), count, n_tables), costs.dtype)

    def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        picks, by_class = script[cell.stage, cell.vertex], offers[0].T.reshape(-1, count, n_tables)
        masked = by_class + NOT_ALLOWED * (~allowed.T).view(np.int8).reshape(by_class.shape)
        rows = np.flatnonzero(picks >= 0)
        q[cell.vertex, rows] += by_class[picks[rows], rows] - least(masked)[rows]
        return picks.astype(np.int8).repeat(n_tables)

    for stage in sweep(grid, np.tile(costs, count)[:, None], _rows(is_open, count * n_tables), decide):
        stages.append([(cell, script[cell.stage, cell.vertex]) for cell, _ in stage])
    arcs, ends = decode(stages, SOURCE, count)

    def describe(classifier: int, table: int = 0) -> str:
        picks = {place: int(labels[classifier]) for place, labels in script.items()}
        return f"classes {picks}, {book.describe(table)}"

    distinct, which = np.unique(arcs, axis=0, return_inverse=True)
    walks = [visited(grid, walk) for walk in distinct.tolist()]
    paths = [without_cycles(grid, walk) for walk in distinct.tolist()]
    usable = np.array(
        [book.exists(walk) and path in book.simple_paths for walk, path in zip(walks, paths, strict=True)]
    )
    ledger.check("route-found", usable[which] if book.simple_paths else ends != grid.target, describe)
    if usable.all():
        # Taking the dearer of the walk and of its path checks the bound for both.
        cost = np.array(
            [np.maximum(book.cost(walk), book.cost(path)) for walk, path in zip(walks, paths, strict=True)]
        )
        bound = least(
            np.where(book.cost(path) == book.shortest, q[list(path)].sum(axis=0, dtype=q.dtype), NOT_ALLOWED)
            for path in book.simple_paths
        )
        among = np.broadcast_to(book.no_negative_cycle, bound.shape)
        ledger.check("skipped-cells", cost[which] - book.shortest <= bound, describe, among=among)


def _rows(is_open: Mask, n_rows: int) -> Mask | None:
    return None if is_open.all() else is_open[:, None].repeat(n_rows, axis=1)


def check_search(ledger: Ledger, n: int, values: Sequence[float], layout: str) -> None:
    """The compiled search against the sweep and brute force. Its floats hold small integers exactly."""
    edges = list(combinations(range(n), 2)) if layout == "acyclic" else useful_edges(n)
    grid, costs = make_grid(n, edges, published=layout == "published"), assignments(values, len(edges))
    costs = costs[:, make_book(grid, costs).no_negative_cycle]
    book, forecast, context = make_book(grid, costs), costs.T.copy(), np.empty((costs.shape[1], 0))
    policy = RoutePolicy(grid, classifiers={}, hinted=True, n_cells=0, n_stages=0)
    routes = policy.routes(context, forecast, SOURCE)
    searched = np.where(routes.found, routes.costs(forecast), np.inf)
    arcs, ends = decode(policy.choices(context, forecast), SOURCE, len(forecast))
    steps = np.take_along_axis(forecast, grid.network.arc_edges[arcs], axis=1)
    swept = np.where(ends == grid.target, steps.sum(axis=1, where=arcs != STAY), np.inf)
    ledger.check("search-shortcut", (searched == swept) & (swept == book.shortest), book.describe)


def check_any_costs(ledger: Ledger, seed: int) -> None:
    """Seeded multigraphs with loops and no-through vertices, and costs that may form negative cycles.

    A route is found exactly when there is one. It is simple, and with no negative cycle it is the cheapest.
    """
    random, n = np.random.default_rng(seed), 6
    graph = nx.empty_graph(n, nx.MultiDiGraph if seed % 2 else nx.MultiGraph)
    graph.add_edges_from(random.integers(n, size=(18 if seed % 2 else 9, 2)).tolist())
    graph.nodes[seed % n]["through"] = False
    network, (sources, targets) = (
        Network.from_graph(graph),
        random.permutation(np.indices((n, n)).reshape(2, -1), axis=1),
    )
    costs = random.choice([-3, 0, 1, 2, 4, 7, np.inf], (40, len(network.edges)), p=[0.07] + [0.155] * 6)
    arcs = nx.MultiDiGraph(zip(network.tails, network.heads, range(len(network.tails)), strict=True))
    arcs.add_nodes_from(range(n))
    prices, least = costs[:, network.arc_edges], np.full((len(costs), n * n), np.inf)
    paths = [
        [
            [arc for *_, arc in path]
            for path in nx.all_simple_edge_paths(arcs, source, target)
            if network.through[[tail for tail, *_ in path[1:]]].all()
        ]
        for source, target in zip(sources, targets, strict=True)
    ]
    for pair, listed in enumerate(paths):
        least[:, pair] = np.min([least[:, pair], *(prices[:, path].sum(axis=1) for path in listed)], axis=0)
    together = shortest_routes(
        network, costs.repeat(n * n, axis=0), np.tile(sources, len(costs)), np.tile(targets, len(costs))
    )
    for row, (cost, best) in enumerate(zip(costs, least, strict=True)):
        lengths = np.full((n, n), np.inf)
        np.minimum.at(lengths, (network.tails, network.heads), prices[row])
        for via in range(n):
            lengths = np.minimum(lengths, lengths[:, [via]] + lengths[via])
        is_easy, own = lengths.diagonal().min() >= 0, together.take(slice(row * n * n, (row + 1) * n * n))
        shared = shortest_routes(network, cost[None], sources, targets)
        for one, asked in ((row % n, targets), sources == row % n), ((sources, row % n), targets == row % n):
            some = shortest_routes(network, cost[None], *one).take(asked)
            ledger.check(
                "route-found", some.edges() == shared.take(asked).edges(), f"seed {seed}, one end, {cost}"
            )
        for routes in own, shared:
            taken = np.split(routes.arcs, routes.starts[1:-1])
            totals = np.where(routes.found, routes.costs(cost[None]), np.inf)
            is_listed = np.array(
                [route.tolist() in listed for route, listed in zip(taken, paths, strict=True)]
            )
            found = np.where(np.isfinite(best), is_listed & np.isfinite(totals), ~routes.found)
            ledger.check("route-found", found, f"seed {seed}, costs {cost}")
            ledger.check(
                "search-shortcut", not is_easy or (totals == best).all(), f"seed {seed}, costs {cost}"
            )


def check_regression(ledger: Ledger, n: int, means: Sequence[int], predictions: Sequence[int]) -> None:
    """Every table of mean costs against every table of predictions, clipped at 0 and solved."""
    grid = make_grid(n, useful_edges(n))
    costs, guesses = (assignments(values, len(grid.network.edges)) for values in (means, predictions))
    book = make_book(grid, costs)
    routes = shortest_routes(grid.network, np.maximum(guesses.T, 0).astype(float), SOURCE, grid.target)
    regret = np.array([book.cost(tuple(path or ())) - book.shortest for path in routes.nodes()], np.int16)
    ledger.check(
        "route-regression",
        regret**2 <= 2 * (n - 1) * squared_errors(guesses, costs),
        lambda guess, table: f"predictions {guesses[:, guess]}, {book.describe(table)}",
    )
