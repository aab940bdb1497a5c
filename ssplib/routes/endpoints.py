"""Where routes start and end: nodes, or points that are snapped to the nearest node."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ..data import Requests
from ..errors import InputError, listing
from ..files.contents import is_path
from ..files.costs.endpoints import as_point
from ..files.frames import is_frame
from ..files.requests import read_stops
from ..graphs.network import Network
from ..graphs.shortest import shortest_routes


def questions(
    network: Network,
    requests: Requests,
    source: Any,
    target: Any,
    fitted_source: int,
    fitted_targets: list[int],
) -> tuple[Ints, Ints, Ints]:
    """The row, source and target of each route that is asked for. One row serves lists of any length."""
    lists = [len(ends) for ends in (source, target) if is_by_row(ends)]
    rows = np.zeros(max(lists), int) if lists and len(requests) == 1 else np.arange(len(requests))

    def filled(role: str, given: Any, own: Ints | None, fitted: list[int]) -> Ints:
        if given is None and own is None and len(fitted) == 1 and fitted[0] >= 0:
            return np.full(len(rows), fitted[0])
        ends = np.full(1, -1) if given is None else vertices(network, given, role)
        if is_by_row(given) and len(ends) != len(rows):
            raise InputError(f"{role} lists {len(ends):,} nodes, for {len(rows):,} rows")
        if own is not None:
            ends = np.where(ends >= 0 if is_by_row(given) else own < 0, ends, own)
        ends = np.full(len(rows), np.where(ends < 0, fitted[0] if len(fitted) == 1 else -1, ends), np.int64)
        for row in np.flatnonzero(ends < 0):
            names = listing(network.nodes[vertex] for vertex in fitted if vertex >= 0)
            choice = f"one of the fitted targets, {names}, or any node" if fitted[1:] else "one"
            raise InputError(
                f"row {row} has no {role}: name {choice} with {role}=, --{role} or a column {role!r}"
            )
        return ends

    sources = filled("source", source, requests.sources, [fitted_source])
    return rows, sources, filled("target", target, requests.targets, fitted_targets)


def require_route(network: Network, source: int, target: int) -> None:
    """Refuse a pair that no route joins, even with every edge open."""
    if not shortest_routes(network, np.ones((1, len(network.edges))), source, target).found[0]:
        raise network.no_route(source, target)


def is_by_row(ends: Any) -> bool:
    """Whether an argument has an end for each row. A tuple is one node or one point."""
    return isinstance(ends, list | range) or (hasattr(ends, "__array__") and np.ndim(ends) > 0)


def vertices(network: Network, ends: Any, role: str) -> Ints:
    """The vertex of each of some nodes or (latitude, longitude) points, and -1 for None."""
    ends = [ends] if not is_by_row(ends) else ends if isinstance(ends, list) else np.asarray(ends).tolist()
    ends = [tuple(end) if isinstance(end, list | np.ndarray) else end for end in ends]
    try:
        found = np.array(network.node_names.numbers(ends), np.int64)
    except TypeError:
        raise InputError(f"a {role} is a node or (latitude, longitude); got {listing(ends)}") from None
    points = {}
    for row in np.flatnonzero(found < 0).tolist():
        if ends[row] is not None:
            if (point := as_point(ends[row])) is None:
                raise InputError(f"{role} {ends[row]!r} is not in the graph; it has {listing(network.nodes)}")
            points[row] = point
    if points:
        from ..graphs.places import snap

        found[list(points)] = snap(
            network, [at[0] for at in points.values()], [at[1] for at in points.values()]
        )
    return found


def stop_vertices(network: Network, stops: Any, role: str) -> Ints:
    """The same for any collection of stops, none of which may be missing, or for a table of them."""
    if is_frame(stops) or (is_path(stops) and Path(stops).is_file() and stops not in network.graph):
        return read_stops(stops, network)
    several = isinstance(stops, Iterable) and not (
        is_by_row(stops) or as_point(stops) or stops in network.graph
    )
    found = vertices(network, list(stops) if several and not isinstance(stops, str) else stops, role)
    if (found < 0).any():
        raise InputError(f"{role} {np.argmin(found)} of the matrix is missing")
    return found
