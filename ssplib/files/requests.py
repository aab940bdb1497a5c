"""Tables that ask a model something: requests, routes to price, and the stops of a matrix."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ..data import Log, Requests, Schema
from ..errors import InputError, listing
from ..graphs.network import Network
from .edge_names import AXES, EDGE_IDS, HEADS, TAILS, finder
from .impressions import LIST_COLUMNS, read_impressions
from .joining import conformed
from .line_edges import LISTS, names_edges
from .long_costs import TRIPS, Roles, cost_columns, read_long
from .reader import Reader, Settings
from .records import open_reader
from .rows import origins, report_unused, single_rows
from .vowpal_wabbit import is_vowpal_wabbit, read_vowpal_wabbit
from .wide_costs import CLOSED, edge_columns, read_costs, read_offers

ENDS = {
    "source": ("source", "origin", "from", "start", "pickup"),
    "target": ("target", "destination", "to", "end", "dropoff"),
}
PLACES = {
    role: [[f"{prefix}_{word}" for prefix in prefixes for word in AXES[axis]] for axis in "yx"]
    for role, prefixes in ENDS.items()
}
STOPS = ("node", "node_id", "stop", "stop_id", "nodes")
ASKED = [field.name for field in fields(Requests)]


def read_requests(source: Any, schema: Schema, *, day_first: bool | None = None) -> Requests:
    """Read rows to decide on, as a model's `schema` says.

    `source` is a file, a frame, a dict of one row or of columns, a list of dicts, `Requests` or a `Log`.
    """
    if isinstance(source, Requests):
        return conformed(source, schema)
    if schema.network is None and is_vowpal_wabbit(source, schema):
        return read_vowpal_wabbit(source, schema, outcomes=False)
    lists = LIST_COLUMNS if schema.network is None else CLOSED
    reader = open_reader(source, Settings(schema, day_first=day_first), lists)
    parts = read_impressions(reader) if schema.network is None else _route_requests(reader, schema.network)
    report_unused(reader)
    return Requests(schema=schema, **{name: part for name, part in parts.items() if name in ASKED})


def read_plans(source: Any, schema: Schema, *, day_first: bool | None = None) -> Log:
    """Read routes to price: a line a trip with its `edges` or `route`, or a line an edge with its `trip`."""
    if isinstance(source, Log):
        return conformed(source, schema)
    lists = [name for role, others in LISTS.items() for name in (role, *others)]
    reader = open_reader(source, Settings(schema, day_first=day_first), lists)
    if not names_edges(reader):
        raise reader.lacks("has no routes: it needs `edges` (ids) or `route` (nodes)")
    reader.refuse_empty_rows()
    parts = read_long(reader, schema.network, Roles(), "plans")[1]
    report_unused(reader)
    return Log(schema=schema, origins=origins(reader, len(parts["context"])), **parts)


def read_stops(source: Any, network: Network) -> Ints:
    """The vertices of a table with a line a stop: a node, or a latitude and a longitude."""
    reader = open_reader(source, Settings(), STOPS[:-1] if not isinstance(source, dict | list) else ())
    stops = _vertices(reader, network, "node", STOPS, [AXES["y"], AXES["x"]])
    if stops is None:
        raise reader.lacks("has no stops: it needs a column `node`, or `lat` and `lon`")
    reader.refuse(next(iter(reader.schema.columns)), stops < 0, "is no stop")
    return stops


def _route_requests(reader: Reader, network: Network) -> dict[str, Any]:
    if not edge_columns(reader) and _is_long(reader):
        return read_long(reader, network, Roles(), "requests")[1]
    reader.refuse_empty_rows()
    parts = {f"{role}s": _vertices(reader, network, role, ENDS[role], PLACES[role]) for role in ENDS}
    if name := reader.claim("trip", (*TRIPS, "request_id")):
        parts["ids"] = np.array(reader.spellings(name).tolist(), object)
    return {
        "excluded": read_costs(reader, network)[2],
        **parts,
        **read_offers(reader, network),
        **single_rows(reader),
    }


def _is_long(reader: Reader) -> bool:
    """Whether a line is about an edge. `source` and `target` are the ends of a route unless more says so."""
    if reader.holding("edge", EDGE_IDS):
        return True
    ends = reader.holding("tail", TAILS), reader.holding("head", HEADS)
    if not all(ends) or any(reader.holding(*each) for each in LISTS.items()):
        return False
    costs = reader.holding("cost", cost_columns(reader))
    return bool(costs or reader.named(reader.known.attributes) or ends[0] != reader.spelled(ENDS["source"]))


def _vertices(reader: Reader, network: Network, role: str, spellings: Any, axes: Any) -> Ints | None:
    """Each line's vertex, by its node or else by its latitude and longitude; -1 where it has neither."""
    vertices = None
    if name := reader.claim(role, spellings):
        nodes = reader.spellings(name)
        vertices = nodes.numbers_in(finder(network).nodes)
        if (unknown := (vertices < 0) & (nodes.codes >= 0)).any():
            reader.refuse(name, unknown, f"is not in the graph, which has {listing(network.nodes)}")
    names = [
        reader.claim(f"{role}'s {axis}", each)
        for axis, each in zip(("latitude", "longitude"), axes, strict=True)
    ]
    if not any(names):
        return vertices
    from ..graphs.places import snap

    if not (names[0] and names[1]):
        raise reader.lacks(f"needs both a latitude and a longitude for the {role}")
    north, east = reader.finite_numbers(names[0]), reader.finite_numbers(names[1])
    reader.refuse(names[0], np.isnan(north) != np.isnan(east), "is half of a place")
    vertices = np.full(len(reader), -1) if vertices is None else vertices.copy()
    if (placed := (vertices < 0) & ~np.isnan(north)).any():
        try:
            vertices[placed] = snap(network, north[placed], east[placed])
        except InputError as error:
            raise InputError(f"{reader.source}, {role}: {error}") from None
    return vertices
