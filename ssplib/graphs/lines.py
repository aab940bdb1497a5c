"""The line that an edge or a route follows on a map."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Floats

from .network import Edge
from .places import Places

WKT_LINE = re.compile(r"(?:SRID=\d+;)?\s*(?:MULTI)?LINESTRING\s*Z?M?\s*\(+([^()]*)\)+\s*", re.I)


class Lines:
    """Lines along the edges' `geometry` (WKT, or a shapely line), and straight where there is none.

    With `seamless`, a graph across the 180th meridian has longitudes from 0 to 360.
    """

    def __init__(self, graph: nx.Graph, places: Places, seamless: bool = False) -> None:
        self.graph, self.places, east = graph, places, places.points[:, 0]
        self._shifted = seamless and not places.not_degrees and not (np.abs(east) < 90).any()
        self._shifted = self._shifted and bool((east < 0).any() and (east > 0).any())
        self.points = dict(zip(graph, self._shift(places.points), strict=True))

    def of_edge(self, edge: Edge) -> Floats:
        """The points from `edge[0]` to `edge[1]`, both included. Without a key, along the first edge."""
        ends = np.array([self.points[edge[0]], self.points[edge[1]]])
        data = self.graph.get_edge_data(*edge) or {}
        if self.graph.is_multigraph() and len(edge) == 2:
            data = next(iter(data.values()), {})
        if not self.places.geometry_fits or (line := wkt_points(data.get("geometry"))) is None:
            return ends
        line = self._shift(line)
        # Undirected graphs, and many tables, keep one line for both directions.
        if np.abs(line[[-1, 0]] - ends).sum() < np.abs(line[[0, -1]] - ends).sum():
            line = line[::-1]
        if np.abs(line[[0, -1]] - ends).sum() > np.abs(np.diff(line, axis=0)).sum():
            return ends  # the line is somewhere else, as in another system of coordinates
        return np.concatenate([ends[:1], line[1:-1], ends[1:]])

    def of_route(self, source: Hashable, edges: Sequence[Edge]) -> Floats:
        """The points of a route that leaves `source` by `edges`."""
        return np.concatenate([[self.points[source]], *(self.of_edge(edge)[1:] for edge in edges)])

    def _shift(self, points: Floats) -> Floats:
        return points + (points < 0) * (360, 0) if self._shifted else points


def wkt_points(geometry: Any) -> Floats | None:
    """The points of a line in well-known text, or None for anything else."""
    if geometry is not None and (match := WKT_LINE.fullmatch(str(geometry))):
        with suppress(ValueError):
            points = np.array([point.split()[:2] for point in match[1].split(",")], float)
            if len(points) > 1 and points.shape[1] == 2 and np.isfinite(points).all():
                return points
    return None
