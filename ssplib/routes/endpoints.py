"""Where routes start and end: nodes, or points that are snapped to the nearest node."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ..errors import InputError, listing
from ..graphs.network import Network
from ..graphs.once import per_network
from ..names import Names


def is_by_row(ends: Any) -> bool:
    """Whether an argument has an end for each row. A tuple is one node or one point."""
    return isinstance(ends, list | range) or (hasattr(ends, "__array__") and np.ndim(ends) > 0)


def vertices(network: Network, ends: Any, role: str) -> Ints:
    """The vertex of each of some nodes or (latitude, longitude) points, and -1 for None."""
    ends = [ends] if not is_by_row(ends) else ends if isinstance(ends, list) else np.asarray(ends).tolist()
    ends = [tuple(end) if isinstance(end, list | np.ndarray) else end for end in ends]
    try:
        found = np.array(_names(network).numbers(ends), np.int64)
    except TypeError:
        raise InputError(f"a {role} is a node or (latitude, longitude); got {listing(ends)}") from None
    points = {}
    for row in np.flatnonzero(found < 0).tolist():
        if ends[row] is not None:
            if (point := _point(ends[row])) is None:
                raise InputError(f"{role} {ends[row]!r} is not in the graph; it has {listing(network.nodes)}")
            points[row] = point
    if points:
        from ..graphs.places import snap

        found[list(points)] = snap(network, *np.array(list(points.values())).T)
    return found


def _point(end: Any) -> tuple[float, ...] | None:
    """Two numbers, or text such as `46.81,-71.21`. Two integers are more likely a node that is not there."""
    if isinstance(end, str) and "." in end:
        try:
            end = tuple(map(float, end.split(",")))
        except ValueError:
            return None
    is_pair = isinstance(end, tuple) and len(end) == 2 and all(isinstance(part, Real) for part in end)
    return end if is_pair and not all(isinstance(part, Integral) for part in end) else None


@per_network
def _names(network: Network) -> Names:
    return Names(network.nodes)
