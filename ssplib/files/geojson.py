"""Routes as GeoJSON (RFC 7946)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import copysign
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..errors import InputError
from ..graphs.lines import Lines
from ..graphs.places import places_of
from ..graphs.routes import Routes


def feature_collection(routes: Routes, properties: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A feature a row, along the streets' geometry. A row with no route has a null geometry."""
    network, places = routes.network, places_of(routes.network)
    unplaced = np.isnan(places.degrees("GeoJSON")[:, 0])
    visited = np.append(routes.sources[routes.found], network.heads[routes.arcs])
    for vertex in visited[unplaced[visited]]:
        raise InputError(f"GeoJSON needs coordinates, and node {network.nodes[vertex]!r} has none")
    lines = Lines(network.graph, places)
    features = [
        {
            "type": "Feature",
            "properties": dict(values),
            "geometry": None if edges is None else _geometry(lines.of_route(network.nodes[source], edges)),
        }
        for source, edges, values in zip(routes.sources, routes.edges(), properties, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _geometry(points: Floats) -> dict[str, Any]:
    if len(points) == 1:
        return {"type": "Point", "coordinates": points[0].tolist()}
    parts = _cut_at_antimeridian(points.tolist())
    if len(parts) == 1:
        return {"type": "LineString", "coordinates": parts[0]}
    return {"type": "MultiLineString", "coordinates": parts}


def _cut_at_antimeridian(points: list[list[float]]) -> list[list[list[float]]]:
    """Parts of which none crosses 180 degrees, as section 3.1.9 of the RFC asks."""
    parts = [[points[0]]]
    for (x, y), (next_x, next_y) in pairwise(points):
        if abs(next_x - x) > 180:
            before, after = 180 - abs(x), 180 - abs(next_x)
            crossing = y + (next_y - y) * before / (before + after) if before else y
            if before:
                parts[-1].append([copysign(180, x), crossing])
            parts.append([[copysign(180, next_x), crossing]] if after or not before else [])
        parts[-1].append([next_x, next_y])
    return [part for part in parts if len(part) > 1]
