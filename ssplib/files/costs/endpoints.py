"""Where a route starts and ends: a node, or a latitude and a longitude near one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ...errors import InputError, listing
from ...graphs.network import Network
from ..edge_names import AXES, finder
from ..reader import Reader

ENDS = {
    "source": ("source", "origin", "from", "start", "pickup"),
    "target": ("target", "destination", "to", "end", "dropoff"),
}
PLACES = {
    role: [tuple(f"{prefix}_{word}" for prefix in prefixes for word in AXES[axis]) for axis in "yx"]
    for role, prefixes in ENDS.items()
}


def read_endpoints(reader: Reader, network: Network) -> dict[str, Any]:
    """The `sources` and `targets` of requests."""
    return {f"{role}s": read_vertices(reader, network, role, ENDS[role], *PLACES[role]) for role in ENDS}


def set_aside_endpoints(reader: Reader, network: Network) -> None:
    """Keep a log's ends out of the context, where a request's would no longer choose its route."""
    for role, (latitudes, longitudes) in PLACES.items():
        if len(place := reader.spelled(latitudes + longitudes)) == 2:
            reader.schema.columns |= dict.fromkeys(place, "coordinate")
        for name in reader.spelled(ENDS[role]):
            nodes = reader.spellings(name)[:1_000].numbers_in(finder(network).nodes)
            if 2 * np.count_nonzero(nodes >= 0) > len(nodes):
                reader.schema.columns[name] = role


def read_vertices(
    reader: Reader,
    network: Network,
    role: str,
    nodes: Sequence[str],
    latitudes: Sequence[str],
    longitudes: Sequence[str],
) -> Ints | None:
    """Each line's vertex, from a column with one of these names; -1 where it has none."""
    vertices = None
    if name := reader.claim(role, nodes):
        labels = reader.spellings(name)
        vertices = labels.numbers_in(finder(network).nodes)
        if (unknown := (vertices < 0) & (labels.codes >= 0)).any():
            reader.refuse(name, unknown, f"is not in the graph, which has {listing(network.nodes)}")
    latitude = reader.claim(f"{role} latitude", latitudes)
    longitude = reader.claim(f"{role} longitude", longitudes)
    if not (latitude and longitude):
        if latitude or longitude:
            raise reader.lacks(f"needs both a latitude and a longitude for the {role}")
        return vertices
    from ...graphs.places import snap  # SciPy's tree is slow to import

    north, east = reader.finite_numbers(latitude), reader.finite_numbers(longitude)
    reader.refuse(latitude, np.isnan(north) != np.isnan(east), "is half of a place")
    vertices = np.full(len(reader), -1) if vertices is None else vertices.copy()
    if (placed := (vertices < 0) & ~np.isnan(north)).any():
        try:
            vertices[placed] = snap(network, north[placed], east[placed])
        except InputError as error:
            raise InputError(f"{reader.source}, {role}: {error}") from None
    return vertices
