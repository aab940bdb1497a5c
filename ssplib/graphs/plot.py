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

from ..errors import InputError
from .layout import invent_layout
from .lines import Lines
from .network import Edge
from .places import Places
from .routes import Routes

NodeLists: TypeAlias = Sequence[Sequence[Hashable] | None]
Trip: TypeAlias = tuple[Hashable, Hashable, tuple[Edge, ...]]  # source, target and edges

ROUTE_COLOUR, STATIC_COLOUR, ROAD_COLOUR, INK = "#1f6aa8", "#ffa01e", "#c4c8cc", "#202428"
MOST_LABELLED_NODES, MOST_LABELLED_ENDS, MOST_DOTTED_NODES, LONGEST_LABEL = 60, 10, 300, 24
INCHES, MARGIN = np.array([9, 6.4]), 0.13


def plot_routes(
    graph: nx.Graph,
    routes: Routes | NodeLists,
    static_routes: Routes | NodeLists = (),
    title: str | None = None,
    eta: ArrayLike | None = None,
) -> Figure:
    """Draw routes along their streets, with each road as wide as the share of the routes that take it.

    Args:
        graph: nodes are placed by `lon` and `lat`, or `x` and `y`, and otherwise by an invented layout.
            A large graph is shown only around the routes.
        routes: what `PathGrid.predict` returns, or the `routes` of an evaluation.
        static_routes: routes to compare with. The commonest is drawn dashed.
        title: shown as plain text.
        eta: each route's travel time, or rows of that with its low and high. It is written at the target.
    """
    rows = _trips(graph, routes)
    taken, times = Counter(filter(None, rows)), _times(rows, eta)
    static = [trip for trip, _ in Counter(filter(None, _trips(graph, static_routes))).most_common(1)]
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
    widths = [_width(count / taken.total()) for count in counts.values()]
    axes.add_collection(LineCollection(roads, color=ROUTE_COLOUR, linewidth=widths, capstyle="round"))
    shares = ((1, "every route"), (0.25, "a quarter"), (0, "a few")) if len(taken) > 1 else ((1, "route"),)
    key = [Line2D([], [], color=ROUTE_COLOUR, linewidth=_width(share), label=name) for share, name in shares]
    for line in dashed:
        key += axes.plot(*line.T, color=STATIC_COLOUR, linewidth=1.8, dashes=(3, 2), label="static route")
    if not _draw_ends(axes, lines, list(taken), times, is_small) and times:
        notes.append(_eta_text([time for values in times.values() for time in values]))
    figure.legend(
        handles=key, loc="outside lower center", ncols=len(key), frameon=False, title="\n".join(notes)
    )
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


def _times(rows: list[Trip | None], eta: ArrayLike | None) -> dict[Hashable, list[list[float]]]:
    """The travel times to each target, each with any low and high."""
    times: dict[Hashable, list[list[float]]] = {}
    if eta is not None:
        if len(values := np.column_stack([np.asarray(eta, float)])) != len(rows):
            raise InputError(f"eta must have a time for each of the {len(rows)} routes; got {len(values)}")
        for trip, time in zip(rows, values.tolist(), strict=True):
            if trip and np.isfinite(time[0]):
                times.setdefault(trip[1], []).append(time)
    return times


def _eta_text(times: list[list[float]]) -> str:
    table = np.array(times)
    ranges = table[:, 1:][np.isfinite(table[:, 1:])]
    return f"eta {_span(table[:, 0])}" + (f" ({_span(ranges)})" if ranges.size else "")


def _span(times: Floats) -> str:
    ends = (f"{time:,.0f}" if abs(time) >= 100 else f"{time:.3g}" for time in (times.min(), times.max()))
    return " to ".join(dict.fromkeys(ends))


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


def _draw_ends(
    axes: Axes, lines: Lines, trips: list[Trip], times: dict[Hashable, list[list[float]]], name_all: bool
) -> bool:
    """Mark where routes start and end. Returns whether there was room for their names and times."""
    roles = {trip[0]: "from " for trip in trips} | {trip[1]: "to " for trip in trips}
    has_room = len(roles) <= MOST_LABELLED_ENDS
    for role, marker in (("from ", "o"), ("to ", "s")):
        points = np.reshape([lines.points[node] for node in roles if roles[node] == role], (-1, 2))
        axes.plot(
            *points.T, marker, markersize=9 if has_room else 4, color=INK, markeredgecolor="white", zorder=5.5
        )
    # A label goes on the side that its route does not leave by.
    beside = {t[0]: t[2][len(t[2]) // 4][1] for t in trips if t[2]} | {
        t[1]: t[2][-1 - len(t[2]) // 4][0] for t in trips if t[2]
    }
    for node in lines.points if name_all else roles if has_room else ():
        name, role = str(node), roles.get(node, "") * has_room
        text = role + (name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…")
        below = bool(role) and lines.points[beside.get(node, node)][1] > lines.points[node][1]
        style: dict[str, Any] = (
            {"fontsize": 10, "fontweight": "bold", "zorder": 6} if role else {"fontsize": 7.5, "zorder": 5}
        )
        axes.annotate(
            text + (f"\n{_eta_text(times[node])}" if role and node in times else ""),
            tuple(lines.points[node]),
            xytext=(0, -8 if below else 8 if role else 4),
            textcoords="offset points",
            horizontalalignment="center",
            verticalalignment="top" if below else "bottom",
            color=INK,
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
            parse_math=False,
            usetex=False,
            **style,
        )
    return has_room
