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
from numpy.typing import ArrayLike

from oracles.arrays import Floats

from ..errors import InputError, brief
from .layout import invent_layout
from .lines import Lines
from .network import Edge
from .places import Places
from .routes import Routes

NodeLists: TypeAlias = Sequence[Sequence[Hashable] | None]
Trip: TypeAlias = tuple[Hashable, Hashable, tuple[Edge, ...]]  # source, target and edges
Times: TypeAlias = dict[tuple[Hashable, Hashable], list[list[float]]]  # by ends: each with any low and high

ROUTE_COLOUR, STATIC_COLOUR, ROAD_COLOUR, INK = "#1f6aa8", "#ffa01e", "#c4c8cc", "#202428"
PAIR_COLOURS = (ROUTE_COLOUR, "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#8c6d1f", "#6a3d9a", "#5f6368")
MOST_LABELLED_NODES, MOST_DOTTED_NODES, LONGEST_LABEL = 60, 300, 24
INCHES, MARGIN = np.array([9, 6.4]), 0.13


def plot_routes(
    graph: nx.Graph,
    routes: Routes | NodeLists,
    static_routes: Routes | NodeLists = (),
    title: str | None = None,
    eta: ArrayLike | None = None,
) -> Figure:
    """Draw routes along their streets, with each road as wide as the share of the routes that take it.

    A few different pairs of ends get a colour and a line of the legend each.

    Args:
        graph: nodes are placed by `lon` and `lat`, or `x` and `y`, and otherwise by an invented layout.
            A large graph is shown only around the routes.
        routes: what `PathGrid.predict` returns, or the `routes` of an evaluation.
        static_routes: routes to compare with. If they share their ends, the commonest is drawn dashed.
        title: shown as plain text.
        eta: each route's travel time, or rows of that with its low and high. It is written with the target.
    """
    rows = _trips(graph, routes)
    taken, times = Counter(filter(None, rows)), _times(rows, eta)
    others = Counter(filter(None, _trips(graph, static_routes)))
    static = [trip for trip, _ in others.most_common(len({trip[:2] for trip in others}) == 1)]
    visited = {node for trip in [*taken, *static] for edge in (trip, *trip[2]) for node in edge[:2]}
    lines, notes = _lines(graph, visited)
    counts = Counter[Edge]()
    for (*_, edges), count in taken.items():
        counts.update(dict.fromkeys(edges, count))
    roads, dashed = [lines.of_edge(edge) for edge in counts], [lines.of_route(s, e) for s, _, e in static]

    figure = Figure(figsize=(9, 7), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    axes.set_axis_off()
    axes.set_title(title or "", parse_math=False, usetex=False)
    is_small = len(graph) <= MOST_LABELLED_NODES
    shown = [lines.points[node] for node in (graph if is_small or not visited else visited)]
    _draw_map(axes, lines, np.vstack([np.empty((0, 2)), *shown, *roads, *dashed]))
    pairs = list(dict.fromkeys(trip[:2] for trip in taken))
    if by_pair := 1 < len(pairs) <= len(PAIR_COLOURS):
        key = _draw_pairs(axes, lines, list(taken), pairs, times)
    else:
        key = _draw_shares(axes, roads, [count / taken.total() for count in counts.values()], len(taken) > 1)
        for role, marker in enumerate("os"):
            points = [lines.points[pair[role]] for pair in pairs]
            _mark(axes, points, marker, INK, 9 if len(pairs) == 1 else 4)
        if times and len(pairs) > 1:
            notes.append(_eta_text([time for values in times.values() for time in values]))
    for line in dashed:
        key += axes.plot(*line.T, color=STATIC_COLOUR, linewidth=1.8, dashes=(3, 2), label="static route")
    _name_nodes(axes, lines, next(iter(taken)) if len(pairs) == 1 else None, times, is_small)
    columns = 1 if by_pair else len(key)
    legend = figure.legend(
        handles=key, loc="outside lower center", ncols=columns, frameon=False, title="\n".join(notes)
    )
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)
    return figure


def _trips(graph: nx.Graph, routes: Routes | NodeLists) -> list[Trip | None]:
    """Each row's route, or None."""
    paths = routes.nodes() if isinstance(routes, Routes) else routes
    for node in {node for path in paths for node in path or ()}:
        if node not in graph:
            raise InputError(f"routes must be lists of the graph's nodes, and {node!r} is not one")
    steps = routes.edges() if isinstance(routes, Routes) else [pairwise(path or ()) for path in paths]
    return [
        (path[0], path[-1], tuple(edges or ())) if path else None
        for path, edges in zip(paths, steps, strict=True)
    ]


def _times(rows: list[Trip | None], eta: ArrayLike | None) -> Times:
    times: Times = {}
    if eta is not None:
        if len(values := np.column_stack([np.asarray(eta, float)])) != len(rows):
            raise InputError(f"eta must have a time for each of the {len(rows)} routes; got {len(values)}")
        for trip, time in zip(rows, values.tolist(), strict=True):
            if trip and np.isfinite(time[0]):
                times.setdefault(trip[:2], []).append(time)
    return times


def _eta_text(times: list[list[float]]) -> str:
    table = np.array(times)
    ranges = table[:, 1:][np.isfinite(table[:, 1:])]
    return f"eta {_span(table[:, 0])}" + (f" ({_span(ranges)})" if ranges.size else "")


def _span(times: Floats) -> str:
    return " to ".join(dict.fromkeys([brief(times.min()), brief(times.max())]))


def _width(share: float) -> float:
    return 1.1 + 4 * share


def _lines(graph: nx.Graph, visited: set[Hashable]) -> tuple[Lines, list[str]]:
    """The map to draw on, and a note if it is invented."""
    lines = Lines(graph, Places.of(graph), seamless=True)
    needed = [lines.points[node] for node in visited or graph]
    if np.isfinite(needed).all():
        return lines, []
    invented = Places(invent_layout(graph), "they are invented", geometry_fits=False)
    return Lines(graph, invented), ["Not a map: nodes lack coordinates, so the layout is invented"]


def _draw_map(axes: Axes, lines: Lines, shown: Floats) -> None:
    """Frame some points, and draw the roads that reach into the frame."""
    shown = shown[np.isfinite(shown[:, 0])] if len(shown) else np.zeros((1, 2))
    low, high = shown.min(axis=0), shown.max(axis=0)
    centre, is_flat = (low + high) / 2, lines.places.not_degrees is not None
    aspect = 1.0 if is_flat else 1 / max(np.cos(np.radians(centre[1])), 0.01)
    shape = INCHES / (1, aspect)
    half = shape * (np.max((high - low) / shape) * (0.5 + MARGIN) or (0.1 if is_flat else 0.001))
    axes.set(
        aspect=aspect,
        xlim=centre[0] + half[0] * np.array([-1, 1]),
        ylim=centre[1] + half[1] * np.array([-1, 1]),
    )
    points = np.reshape(list(lines.points.values()), (-1, 2))
    # Which side of the frame each node is on, by axis. An edge with both ends past one side is out of sight.
    sides = dict(
        zip(lines.points, np.trunc((points - centre) / (1.5 * half)).clip(-1, 1).tolist(), strict=True)
    )
    near = [
        e for e in lines.graph.edges if all(a * b <= 0 for a, b in zip(sides[e[0]], sides[e[1]], strict=True))
    ]
    width = 1 if len(near) <= 3_000 else 0.5
    axes.add_collection(LineCollection([*map(lines.of_edge, near)], color=ROAD_COLOUR, linewidth=width))
    if len(points) <= MOST_DOTTED_NODES:
        axes.plot(*points.T, ".", markersize=6, color="#80868c", zorder=3)


def _draw_shares(axes: Axes, roads: list[Floats], shares: list[float], differ: bool) -> list[Line2D]:
    """Roads as wide as their shares of the routes. Returns the legend's entries."""
    widths = [*map(_width, shares)]
    axes.add_collection(LineCollection(roads, color=ROUTE_COLOUR, linewidth=widths, capstyle="round"))
    key = ((1, "every route"), (0.25, "a quarter"), (0, "a few")) if differ else ((1, "route"),)
    return [Line2D([], [], color=ROUTE_COLOUR, linewidth=_width(share), label=name) for share, name in key]


def _draw_pairs(
    axes: Axes, lines: Lines, trips: list[Trip], pairs: list[tuple[Hashable, Hashable]], times: Times
) -> list[Line2D]:
    """The routes of each pair of ends in a colour. Later ones are thinner, so a shared road shows all."""
    key = []
    for pair, colour, width in zip(pairs, PAIR_COLOURS, np.linspace(6, 1.5, len(pairs)), strict=False):
        roads = [lines.of_route(trip[0], trip[2]) for trip in trips if trip[:2] == pair]
        axes.add_collection(LineCollection(roads, color=colour, linewidth=width, capstyle="round"))
        for node, marker in zip(pair, "os", strict=True):
            _mark(axes, [lines.points[node]], marker, colour, 11)
        label = f"● {_name(pair[0])} to ■ {_name(pair[1])}"
        label += f": {_eta_text(times[pair])}" if pair in times else ""
        key.append(Line2D([], [], color=colour, linewidth=width, label=label))
    return key


def _mark(axes: Axes, points: list[Any], marker: str, colour: str, size: int) -> None:
    x, y = np.reshape(points, (-1, 2)).T
    axes.plot(x, y, marker, markersize=size, color=colour, markeredgecolor="white", zorder=5.5)


def _name(node: Hashable) -> str:
    return name if len(name := str(node)) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…"


def _name_nodes(axes: Axes, lines: Lines, trip: Trip | None, times: Times, name_all: bool) -> None:
    """Name the ends of the trip, with its time, and perhaps every other node."""
    ends, beside = dict[Hashable, str](), {}
    if trip:
        source, target, edges = trip
        eta = f"\n{_eta_text(times[source, target])}" if times else ""
        ends = {source: f"from {_name(source)}", target: f"to {_name(target)}{eta}"}
        if edges:  # A label goes on the side that its route does not leave by.
            beside = {source: edges[len(edges) // 4][1], target: edges[-1 - len(edges) // 4][0]}
    for node in lines.points if name_all else ends:
        below, is_end = lines.points[beside.get(node, node)][1] > lines.points[node][1], node in ends
        style: dict[str, Any] = (
            {"fontsize": 10, "fontweight": "bold", "zorder": 6} if is_end else {"fontsize": 7.5, "zorder": 6}
        )
        axes.annotate(
            ends.get(node, _name(node)),
            tuple(lines.points[node]),
            xytext=(0, -8 if below else 8 if is_end else 5),
            textcoords="offset points",
            horizontalalignment="center",
            verticalalignment="top" if below else "bottom",
            color=INK,
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
            parse_math=False,
            usetex=False,
            **style,
        )
