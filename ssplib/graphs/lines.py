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
    """Lines along the edges' `geometry` (WKT, or a shapely line), and straight where there is none."""

    def __init__(self, graph: nx.Graph, places: Places) -> None:
        self.graph, self.places = graph, places
        self.points = dict(zip(graph, places.points, strict=True))

    def of_edge(self, edge: Edge) -> Floats:
        """The points from `edge[0]` to `edge[1]`, both included."""
        ends = np.array([self.points[edge[0]], self.points[edge[1]]])
        line = wkt_points(self.graph.edges[edge].get("geometry")) if self.places.geometry_fits else None
        if line is None:
            return ends
        # Undirected graphs, and many tables, keep one line for both directions.
        if np.abs(line[[-1, 0]] - ends).sum() < np.abs(line[[0, -1]] - ends).sum():
            line = line[::-1]
        if np.abs(line[[0, -1]] - ends).sum() > np.abs(np.diff(line, axis=0)).sum():
            return ends  # the line is somewhere else, as in another system of coordinates
        return np.concatenate([ends[:1], line[1:-1], ends[1:]])

    def of_route(self, source: Hashable, edges: Sequence[Edge]) -> Floats:
        """The points of a route that leaves `source` by `edges`."""
        return np.concatenate([[self.points[source]], *(self.of_edge(edge)[1:] for edge in edges)])


def wkt_points(geometry: Any) -> Floats | None:
    """The points of a line in well-known text, or None for anything else."""
    if geometry is not None and (match := WKT_LINE.fullmatch(str(geometry))):
        with suppress(ValueError):
            points = np.array([point.split()[:2] for point in match[1].split(",")], float)
            if len(points) > 1 and points.shape[1] == 2 and np.isfinite(points).all():
                return points
    return None
