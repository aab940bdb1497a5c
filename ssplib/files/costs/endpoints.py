"""Where a route starts and ends: a node, or a latitude and a longitude near one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ...errors import listing, within
from ...graphs.network import Network
from ..edge_names import AXES
from ..reader import Reader

PREFIXES = {
    "source": ("source", "origin", "from", "start", "pickup", "src"),
    "target": ("target", "destination", "to", "end", "dropoff", "dst", "dest"),
}
ENDS = {
    role: (*(prefix + word for prefix in prefixes for word in ("", "_node", "_node_id")), f"{prefixes[2]}_id")
    for role, prefixes in PREFIXES.items()
}
POINT = re.compile(",".join([r" *([-+]?\d+\.?\d*(?:e-\d+)?) *"] * 2))
PLACES = {
    role: [tuple(f"{prefix}_{word}" for prefix in prefixes for word in AXES[axis]) for axis in "yx"]
    for role, prefixes in PREFIXES.items()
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
            nodes = reader.spellings(name)[:1_000].numbers_in(network.node_names)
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
    name = reader.claim(role, nodes)
    latitude = reader.claim(f"{role} latitude", latitudes)
    longitude = reader.claim(f"{role} longitude", longitudes)
    if bool(latitude) != bool(longitude):
        raise reader.lacks(f"needs both a latitude and a longitude for the {role}")
    if not (name or latitude):
        return None
    vertices, places = np.full(len(reader), -1), np.full((len(reader), 2), np.nan)
    if latitude and longitude:
        places = reader.finite([latitude, longitude], reader.matrix([latitude, longitude]))
        reader.refuse(latitude, np.isnan(places).sum(axis=1) == 1, "is half of a place")
    if name:
        labels = reader.spellings(name)
        vertices = labels.numbers_in(network.node_names).copy()
        if (unknown := (vertices < 0) & (labels.codes >= 0)).any():
            places[unknown] = [as_point(cell) or (np.nan, np.nan) for cell in labels[unknown].tolist()]
            problem = f"is not in the graph, which has {listing(network.nodes)}"
            reader.refuse(name, unknown & np.isnan(places[:, 0]), problem)
    if (placed := ~np.isnan(places[:, 0])).any():
        from ...graphs.places import places_of, snap  # SciPy's tree is slow to import

        if places_of(network).not_degrees and (vertices[placed] >= 0).all():
            return vertices
        with within(f"{reader.source}, {role}"):
            vertices[placed] = snap(network, places[placed, 0], places[placed, 1], vertices[placed])
    return vertices


def as_point(end: Any) -> tuple[float, float] | None:
    """The latitude and longitude in a pair, or in text such as `37.82,-122.23`. Integers may be a node."""
    text = ",".join(map(str, end)) if isinstance(end, tuple) else str(end).strip("()[] ")
    found = POINT.fullmatch(text) if "." in text else None
    return (float(found[1]), float(found[2])) if found else None
