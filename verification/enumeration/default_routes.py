"""Fitted routers, asked as users ask them, against the plain reduction on the same classifiers."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations, pairwise, permutations, product
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask
from oracles.guided import MAX_FEATURES_FOR_PRODUCTS, Correction, Guided
from ssplib import PathGrid
from ssplib.errors import NoRouteError
from ssplib.graphs.network import Network
from ssplib.graphs.routes import Routes
from ssplib.graphs.shortest import flatten_cycles
from ssplib.routes.batches import MIN_EDGES_TO_SHARE
from ssplib.routes.grid import STAY, Cell, Grid
from ssplib.routes.model import SEARCH_BATCH
from ssplib.routes.path_grid import decode, remove_cycles, sweep
from ssplib.routes.policy import CellClassifier, RoutePolicy

from .. import fitted
from ..study import Ledger
from .complete import make_grid

CLAIM = "default-policy"
# Each layout's edges, and its number of features. A correction takes products only of a few.
# On a graph of many edges, equal rows share their forecast.
LAYOUTS = {
    "acyclic": (fitted.FORWARD, 2),
    "cyclic": (fitted.FORWARD + fitted.BACKWARD, 2),
    "padded": (fitted.FORWARD + list(pairwise(range(5, 5 + MIN_EDGES_TO_SHARE))), 2),
    "wide": (fitted.FORWARD, MAX_FEATURES_FOR_PRODUCTS + 1),
}
N_CONTEXTS = 5
Arcs = list[list[int] | None]


def check_corrected(ledger: Ledger, layout: str) -> None:
    """Every question, in shuffled rows that fill three batches. Two targets have corrections."""
    edges, n_features = LAYOUTS[layout]
    router = fitted.corrected_router(edges, n_features)
    model, network = router.fitted, router.network_
    closures = [np.isin(range(len(edges)), pair) for pair in combinations(range(-2, len(edges[:13])), 2)]
    situations = list(product(fitted.contexts(N_CONTEXTS, 3, n_features), closures))
    X, closed = map(np.array, zip(*situations, strict=True))
    forecast, features = pair_forecast(router, X), router.requests(X).features
    prices = np.where(closed, np.inf, forecast)
    prices[:, model.unobserved] += 1e4  # a last resort

    ends, walks, routes, plain = list(product(range(5), repeat=2)), Arcs(), Arcs(), Arcs()
    for source, target in ends:
        uncorrected = RoutePolicy(Grid(network, target), {}, True, 0, 0)
        walks += (own := _walks(model.policies.get(target, uncorrected), features, prices, source))
        routes += _simple(network, own, source)
        plain += _simple(network, _walks(uncorrected, features, prices, source), source)
    rows, (sources, targets) = np.tile(np.arange(len(X)), len(ends)), np.repeat(ends, len(X), axis=0).T
    corrected = {target for target, one, other in zip(targets, routes, plain, strict=True) if one != other}
    ledger.check(CLAIM, corrected == set(fitted.TARGETS), f"{layout}: only {corrected} kept corrections")

    def compare(how: str, asked: Ints, found: Routes, expected: Arcs = routes) -> None:
        ledger.check(
            CLAIM,
            _equal(found, Routes.from_lists(network, sources, expected).take(asked)),
            lambda at: (
                f"{layout}, {how}: row {at} from {sources[asked[at]]} to {targets[asked[at]]}, "
                f"context {X[rows[asked[at]]]}, closed {np.flatnonzero(closed[rows[asked[at]]])}"
            ),
        )

    def ask(asked: Ints, contexts: Ints, **options: Any) -> Any:
        requests = router.requests(X[contexts], closed[contexts])
        return model.search(requests, sources[asked], targets[asked], **options)

    every = np.random.default_rng(0).permutation(len(rows))
    many = np.resize(every, 2 * SEARCH_BATCH // len(edges) + 100)
    found, costs = ask(many, rows[many])
    compare("in batches", many, found)
    priced = np.allclose(costs, forecast[rows[many][found.arc_rows], found.arc_edges], atol=fitted.ROUNDING)
    ledger.check(CLAIM, priced, f"{layout}: the routes' arcs do not have their own row's forecast")
    compare("in small groups", every[:1500], ask(every[:1500], rows[every[:1500]])[0])
    compare("as walks", every, ask(every, rows[every], walks=True)[0], walks)
    for row in range(0, len(X), 37):
        asked = every[rows[every] == row]
        compare("under one row", asked, ask(asked, rows[asked[:1]])[0])
        banned = replace(router.requests(X[[row]]), banned=np.flatnonzero(closed[row]))
        compare("closed for all rows", asked, model.routes(banned, sources[asked], targets[asked]))
        table = router.matrix(X[[row]], list(range(5)), closed=closed[[row]])
        cheapest = Routes.from_lists(network, sources, plain).take(rows == row).costs(forecast[[row]])
        agrees = np.isclose(
            table.ravel(), np.where(np.isnan(cheapest), np.inf, cheapest), atol=fitted.ROUNDING
        )
        ledger.check(CLAIM, agrees, f"{layout}: the matrix under context {X[row]}, closed {closed[row]}")
    none, costs = model.search(router.requests(X)[:0], 0, 4)
    ledger.check(CLAIM, len(none) == len(costs) == 0, f"{layout}: no rows got an answer")
    for source, target in ends:
        try:
            is_found = router.routes(X[:2], np.ones((2, len(edges)), bool), source, target) is not None
        except NoRouteError:
            is_found = False
        holds = is_found == nx.has_path(network.graph, source, target)
        ledger.check(
            CLAIM, holds, f"{layout}: only a pair that no route joins is an error: {source}, {target}"
        )
    for target in fitted.TARGETS:
        asked = np.flatnonzero((sources == 0) & (targets == target) & ~closed[rows].any(axis=1))
        compare("with nothing closed", asked, router.routes(X[rows[asked]], target=target))


def check_scripted(ledger: Ledger, n: int, layout: str, seed: int) -> None:
    """Fitted corrections are mild. These are wild, so that walks loop, and are whole, so that offers tie."""
    random, n_rows = np.random.default_rng(seed), 600
    pairs = combinations(range(n), 2) if layout == "acyclic" else permutations(range(n), 2)
    grid = make_grid(n, [pair for pair in pairs if random.random() < 0.8], published=layout == "published")
    width, network, classifiers = MAX_FEATURES_FOR_PRODUCTS + 1, grid.network, {}
    for stage, vertex in random.permutation(list(product(range(1, n), range(n - 1))))[n:].tolist():
        n_classes, oracle = len(grid.classes[vertex][0]), Guided()
        slopes = 1.0 * random.integers(-2, 3, (1 + width, n_classes))
        oracle.guide_, oracle.correction_ = (
            None,
            Correction(None, np.ones(width), np.full(width, 0.5), slopes),
        )
        classifiers[stage, vertex] = CellClassifier(oracle, random.random(n_classes) < 0.95)
    policy = RoutePolicy(grid, classifiers, True, 0, 0)
    X, sources = 1 + random.integers(-1, 2, (n_rows, width)) / 2, random.integers(n, size=n_rows)
    prices = random.choice([0, 1, 2, 3, np.inf], (n_rows, len(network.edges)))
    prices[:20] -= prices[:20] == 0  # negative cycles, which are flattened first
    walks = _walks(policy, X, flatten_cycles(network, prices, grid.target), sources)
    expected = Routes.from_lists(network, sources, _simple(network, walks, sources))
    agrees = _equal(policy.routes(X, prices, sources), expected)
    agrees &= _equal(policy.walk_routes(X, prices, sources), Routes.from_lists(network, sources, walks))
    is_compiled = policy.shifts is not None
    ledger.check(
        CLAIM,
        agrees & (is_compiled != grid.published),
        lambda row: f"n = {n}, {layout}, seed {seed}, row {row}",
    )


def pair_forecast(router: PathGrid, X: Floats) -> Floats:
    """Asked for pair by pair, whereas routing asks for whole rows."""
    rows, edges = np.indices((len(X), len(router.network_.edges))).reshape(2, -1)
    return router.fitted.expected(router.requests(X), rows, edges).reshape(len(X), -1)


def _walks(policy: RoutePolicy, X: Floats, prices: Floats, source: Any) -> Arcs:
    """The reduction's sweep and decoding, with each cell's choice worked out here from its coefficients."""
    is_open = np.isfinite(prices)

    def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
        hints = offers[0]
        if classifier := policy.classifiers.get((cell.stage, cell.vertex)):
            familiar = (classifier.known | ~allowed).all(axis=1, keepdims=True)
            hints = hints + familiar * fitted.shifts(vars(classifier.oracle)["correction_"], X)
        return fitted.least_allowed(hints, allowed)

    stages = list(sweep(policy.grid, np.where(is_open, prices, 0).T[:, None], is_open.T, decide))
    walks, ends = decode(stages, source, len(X))
    return [
        [arc for arc in walk if arc != STAY] if end == policy.grid.target else None
        for walk, end in zip(walks.tolist(), ends, strict=True)
    ]


def _simple(network: Network, walks: Arcs, source: Any) -> Arcs:
    heads, sources = network.heads.tolist(), np.full(len(walks), source).tolist()
    return [walk and remove_cycles(walk, at, heads) for walk, at in zip(walks, sources, strict=True)]


def _equal(routes: Routes, others: Routes) -> Mask:
    same = (routes.lengths == others.lengths) & (routes.found == others.found)
    same &= routes.sources == others.sources
    rows = np.flatnonzero(same)
    routes, others = routes.take(rows), others.take(rows)
    same[rows[routes.arc_rows[routes.arcs != others.arcs]]] = False
    return same
