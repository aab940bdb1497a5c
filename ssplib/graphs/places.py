"""Where a graph's nodes are, whether that is in degrees, and the nearest node to a point."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from oracles.arrays import Floats, Ints

from ..errors import InputError
from .network import Network
from .once import per_network

EARTH_RADIUS = 6_371_000.0
SNAP_METRES, AS_NEAR_METRES = 1_000.0, 100.0
METRES_PER_UNIT = np.array([0.3048, 1.0, 1_000.0, 1_609.3])
# EPSG gives geographic systems the codes 4000 to 4999. In WKT, a projected system wraps a geographic one.
GEOGRAPHIC_CRS = re.compile(r"(^|epsg:+)4\d{3}$|epsg:4326|longlat|latlong|crs:?84|^wgs ?84$|^geogc", re.I)


@dataclass(frozen=True)
class Places:
    """The nodes' coordinates, in the graph's order.

    Attributes:
        points: nodes x 2, east then north, and NaN for a node that has none.
        not_degrees: why these are not longitudes and latitudes, or None if they are.
        geometry_fits: whether the edges' `geometry` is in the same system. It goes with `x` and `y`.
    """

    points: Floats
    not_degrees: str | None
    geometry_fits: bool = True

    @classmethod
    def of(cls, graph: nx.Graph) -> Places:
        """From the node attributes `lon` and `lat`, or else `x` and `y`."""
        stated, plain = (
            np.array([_point(data, *axes) for data in graph.nodes.values()]).reshape(-1, 2)
            for axes in (("lon", "lat"), ("x", "y"))
        )
        lacks_stated, lacks_plain = np.isnan(stated[:, :1]), np.isnan(plain[:, :1])
        if (lacks_stated & lacks_plain).all():
            return cls(plain, "its nodes have no x and y, or lon and lat")
        doubt = None if lacks_plain.all() else _out_of_range(graph, plain) or _other_system(graph, plain)
        if lacks_stated.all():
            return cls(plain, doubt)
        points = stated if doubt else np.where(lacks_stated, plain, stated)
        return cls(points, _out_of_range(graph, points), geometry_fits=doubt is None)

    def degrees(self, purpose: str) -> Floats:
        """The longitudes and latitudes, or an error that says why `purpose` cannot have them."""
        if self.not_degrees:
            raise InputError(f"{purpose} needs a graph with longitudes and latitudes, and {self.not_degrees}")
        return self.points


@per_network
def places_of(network: Network) -> Places:
    """A network's places, worked out once."""
    if tuple(network.graph) != network.nodes:
        raise InputError("the graph has gained or lost nodes since the model was fitted; fit it again")
    return Places.of(network.graph)


def snap(network: Network, latitudes: ArrayLike, longitudes: ArrayLike, named: Ints | None = None) -> Ints:
    """The vertex nearest to each point: within a kilometre, or half of that vertex's longest edge.

    A `named` vertex is kept if it is about as near. Otherwise the name was a stop's own id, and no node's.
    """
    tree, vertices, reach = _snapping_index(network)
    points = np.column_stack([longitudes, latitudes]).astype(float)
    for longitude, latitude in points[~(np.abs(points) <= (180, 90)).all(axis=1)]:
        raise InputError(f"latitude {latitude:g} and longitude {longitude:g} are not a place on Earth")
    metres, nearest = tree.query(_in_space(points))
    for row in np.flatnonzero(metres > reach[nearest]):
        swapped = tree.query(_in_space(points[row, ::-1]))[0] < SNAP_METRES
        distance = 2 * EARTH_RADIUS * np.arcsin(min(metres[row] / (2 * EARTH_RADIUS), 1))
        raise InputError(
            f"latitude {points[row, 1]:g}, longitude {points[row, 0]:g} is too far from the graph: the "
            f"nearest node, {network.nodes[vertices[nearest[row]]]!r}, is {distance / 1000:,.1f} km away"
            + ("; are latitude and longitude swapped?" if swapped else "")
        )
    if named is None:
        return vertices[nearest]
    apart = np.linalg.norm(_in_space(places_of(network).points[named]) - _in_space(points), axis=1)
    return np.where((named < 0) | (apart > metres + AS_NEAR_METRES), vertices[nearest], named)


@per_network
def _snapping_index(network: Network) -> tuple[KDTree, Ints, Floats]:
    points = _in_space(places_of(network).degrees("finding the nearest node"))
    reach = np.full(len(points), SNAP_METRES)
    halves = np.linalg.norm(points[network.tails] - points[network.heads], axis=1) / 2
    for ends in (network.tails, network.heads):
        np.fmax.at(reach, ends, halves)
    vertices = np.flatnonzero(np.isfinite(points[:, 0]))
    return KDTree(points[vertices]), vertices, reach[vertices]


def _in_space(degrees: Floats) -> Floats:
    """Points in metres from the Earth's centre, where distance knows no poles and no 180th meridian."""
    east, north = np.radians(degrees).T
    ring = np.cos(north)
    return EARTH_RADIUS * np.stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)], axis=-1)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _point(data: Mapping[str, Any], east: str, north: str) -> tuple[float, float]:
    x, y = _number(data.get(east, np.nan)), _number(data.get(north, np.nan))
    return (x, y) if abs(x) + abs(y) < np.inf else (np.nan, np.nan)


def _out_of_range(graph: nx.Graph, points: Floats) -> str | None:
    for vertex in np.flatnonzero((np.abs(points) > (180, 90)).any(axis=1)):
        return f"node {list(graph)[vertex]!r} is at {points[vertex, 0]:g}, {points[vertex, 1]:g}"
    return None


def _other_system(graph: nx.Graph, points: Floats) -> str | None:
    """What shows that numbers in the range of degrees are local: a stated system, or the edges' lengths."""
    if crs := graph.graph.get("crs"):
        return None if GEOGRAPHIC_CRS.search(str(crs).strip()) else f"its crs is {str(crs)[:60]!r}"
    space = dict(zip(graph, _in_space(points), strict=True))
    ratios: dict[str, list[float]] = {}
    for tail, head, data in islice(graph.edges(data=True), 2_000):
        for name, value in data.items():
            is_length = str(name).lower().startswith(("length", "distance")) and _number(value) > 0
            if is_length and (straight := np.linalg.norm(space[tail] - space[head])) > 0:
                ratios.setdefault(name, []).append(float(straight) / _number(value))
    # In some usual unit, a road is about as long as the straight line or a few times longer.
    directness = np.array([np.median(values) for values in ratios.values()])[:, None] / METRES_PER_UNIT
    # PostGIS measures lengths in degrees too, so a graph of a city's extent has the benefit of the doubt.
    extent = np.max(np.nanmax(points, axis=0) - np.nanmin(points, axis=0))
    if ratios and extent > 0.5 and not ((directness > 0.25) & (directness < 2)).any():
        return f"its edges' {next(iter(ratios))!r} shows that x and y are not degrees"
    return None
