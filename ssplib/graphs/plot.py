"""A picture of a network and the routes taken through it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from scipy.sparse.csgraph import dijkstra

from oracles.arrays import Floats

from ..errors import InputError
from .routes import Routes

NodeLists: TypeAlias = Sequence[Sequence[Hashable] | None]
Places: TypeAlias = dict[Hashable, Floats]

ROUTE_COLOUR, STATIC_COLOUR, ROAD_COLOUR, INK = "#1f6aa8", "#ffa01e", "#c4c8cc", "#202428"
MOST_LABELLED_NODES, LONGEST_LABEL = 60, 24
MOST_RELAXED_NODES, LANDMARKS = 300, 40


def plot_routes(
    graph: nx.Graph,
    routes: Routes | NodeLists,
    static_routes: Routes | NodeLists = (),
    title: str | None = None,
) -> Figure:
    """Draw a network, with each road as wide as the share of the routes that take it.

    Args:
        graph: nodes are placed by their attributes `x` and `y` if all have them, and otherwise by layout.
        routes: what `PathGrid.predict` returns, or the `routes` of an evaluation.
        static_routes: routes to compare with. The commonest is drawn dashed.
        title: shown as plain text.
    """
    taken, static = _tally(graph, routes), _tally(graph, static_routes)
    places, aspect = _places(graph)
    figure = Figure(figsize=(9, 7), dpi=130, layout="constrained")
    axes = figure.add_subplot(aspect=aspect)
    axes.set_axis_off()
    axes.set_title(title or "", parse_math=False, usetex=False)

    def draw(roads: Any, **style: Any) -> None:
        axes.add_collection(LineCollection([(places[u], places[v]) for u, v in roads], **style))

    draw(graph.edges(), color=ROAD_COLOUR, linewidth=1 if len(graph) <= MOST_RELAXED_NODES else 0.5)
    shares: dict[tuple[Hashable, Hashable], float] = {}
    for route, count in taken.items():
        for road in pairwise(route):
            shares[road] = shares.get(road, 0) + count / taken.total()
    draw(shares, color=ROUTE_COLOUR, linewidth=[_width(share) for share in shares.values()], capstyle="round")
    key = [
        Line2D([], [], color=ROUTE_COLOUR, linewidth=_width(share), label=label)
        for share, label in ((1, "every route"), (0.25, "a quarter"), (0, "a few"))
    ]
    for route, _ in static.most_common(1):
        line = np.transpose([places[node] for node in route])
        key += axes.plot(*line, color=STATIC_COLOUR, linewidth=1.8, dashes=(3, 2), label="static route")
    _draw_nodes(axes, places, taken)
    axes.margins(0.06)
    axes.autoscale_view()
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return figure


def _tally(graph: nx.Graph, routes: Routes | NodeLists) -> Counter[tuple[Hashable, ...]]:
    tally = Counter(
        tuple(route) for route in (routes.nodes() if isinstance(routes, Routes) else routes) if route
    )
    for node in {node for route in tally for node in route}:
        if node not in graph:
            raise InputError(f"routes must be lists of the graph's nodes, and {node!r} is not one")
    return tally


def _width(share: float) -> float:
    return 1.1 + 5 * share


def _draw_nodes(axes: Axes, places: Places, taken: Counter[tuple[Hashable, ...]]) -> None:
    if len(places) <= MOST_RELAXED_NODES:
        axes.plot(*np.transpose(list(places.values())), ".", markersize=6, color="#80868c", zorder=3)
    roles = {route[0]: "from " for route in taken} | {route[-1]: "to " for route in taken}
    for node in places if len(places) <= MOST_LABELLED_NODES else roles:
        name, role = str(node), roles.get(node, "")
        if role:
            marker = "s" if role == "to " else "o"
            axes.plot(*places[node], marker, markersize=10, color=INK, markeredgecolor="white", zorder=4)
        axes.annotate(
            role + (name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…"),
            tuple(places[node]),
            xytext=(0, 8 if role else 5),
            textcoords="offset points",
            horizontalalignment="center",
            fontsize=10 if role else 7.5,
            fontweight="bold" if role else "normal",
            color=INK,
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
            zorder=6 if role else 5,
            parse_math=False,
            usetex=False,
        )


def _places(graph: nx.Graph) -> tuple[Places, float]:
    """Each node's place, and how long a unit of y is beside a unit of x."""
    try:
        places = [
            (data.get("lon", data.get("x")), data.get("lat", data.get("y"))) for data in graph.nodes.values()
        ]
        points = np.array(places, dtype=float)
    except (TypeError, ValueError):
        points = np.full(1, np.nan)
    if not np.isfinite(points).all():
        return dict(zip(graph, _layout(graph), strict=True)), 1.0
    in_degrees = str(graph.graph.get("crs")).lower() == "epsg:4326" or bool(
        nx.get_node_attributes(graph, "lat")
    )
    aspect = 1 / abs(np.cos(np.radians(points[:, 1].mean()))) if in_degrees else 1.0
    return dict(zip(graph, points, strict=True)), aspect


def _layout(graph: nx.Graph) -> Floats:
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
