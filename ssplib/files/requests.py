"""Tables that ask a model something: requests, routes to price, and the stops of a matrix."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ..data import Log, Requests, Schema
from ..graphs.finder import EDGE_IDS, finder
from ..graphs.network import Network
from .actions.constraints import LIST_COLUMNS, allowing_all
from .actions.impressions import read_set_requests
from .actions.vowpal_wabbit import is_vowpal_wabbit, read_vowpal_wabbit
from .conforming import conformed
from .context import read_rows
from .costs.endpoints import ENDS, read_vertices
from .costs.line_costs import CLOSED, cost_columns
from .costs.line_edges import LISTS, ROUTE_COLUMNS, TRIPS, names_edges
from .costs.long import Roles, read_long
from .costs.wide import edge_columns
from .edge_names import AXES, HEADS, TAILS
from .header import Settings
from .reader import FLAGS, Reader
from .records import open_reader
from .rows import finished_log
from .unused import check_unused

STOPS = ("node", "node_id", "stop", "stop_id", "nodes")
REQUEST_IDS = ("request_id", "order_id", "job_id", "id")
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
    if isinstance(source, list) and schema.network is None:
        source = allowing_all(source)
    reader = open_reader(source, Settings(schema, day_first=day_first), lists)
    parts = read_set_requests(reader) if schema.network is None else _route_requests(reader, schema.network)
    check_unused(reader)
    return Requests(schema=schema, **{name: part for name, part in parts.items() if name in ASKED})


def read_plans(source: Any, schema: Schema, *, day_first: bool | None = None) -> Log:
    """Read routes to price: a line a trip with its `edges` or `route`, or a line an edge with its `trip`."""
    if isinstance(source, Log):
        return conformed(source, schema)
    reader = open_reader(source, Settings(schema, day_first=day_first), ROUTE_COLUMNS)
    if not names_edges(reader):
        raise reader.lacks("has no routes: it needs `edges` (ids) or `route` (nodes)")
    reader.refuse_empty_rows()
    parts = read_long(reader, schema.network, Roles(), "plans")[1]
    check_unused(reader)
    return finished_log(reader, parts)


def read_stops(source: Any, network: Network) -> Ints:
    """The vertices of a table with a line a stop: a node, or a latitude and a longitude."""
    reader = open_reader(source, Settings(), STOPS if not isinstance(source, dict | list) else ())
    stops = read_vertices(reader, network, "node", STOPS, AXES["y"], AXES["x"])
    if stops is None:
        raise reader.lacks("has no stops: it needs a column `node`, or `lat` and `lon`")
    reader.refuse(next(iter(reader.schema.columns)), stops < 0, "is no stop")
    return stops


def _route_requests(reader: Reader, network: Network) -> dict[str, Any]:
    if not edge_columns(reader) and _is_long(reader, network):
        return read_long(reader, network, Roles(), "requests")[1]
    reader.refuse_empty_rows()
    found = reader.holding("trip", TRIPS) or reader.spelled(REQUEST_IDS)
    name = reader.claim("trip", given=found[0]) if found else None
    ids = np.array(reader.spellings(name).tolist(), object) if name else None
    return read_rows(reader, network) | {"ids": ids}


def _is_long(reader: Reader, network: Network) -> bool:
    """Whether a line is about an edge. `source` and `target` are the ends of a route unless more says so."""
    if reader.holding("edge", EDGE_IDS):
        return True
    ends = reader.holding("tail", TAILS), reader.holding("head", HEADS)
    if not all(ends) or any(reader.holding(*each) for each in LISTS.items()):
        return False
    costs = reader.holding("cost", cost_columns(reader))
    if costs or reader.named(reader.known.attributes) or ends[0] != reader.spelled(ENDS["source"]):
        return True
    # `closed` then lists edges, unless it is true or false of lines that are all edges.
    flags = {str(cell).lower() for name in reader.spelled(CLOSED) for cell in reader.levels(name).names}
    if not flags or not flags <= FLAGS.keys():
        return False
    tails, heads = (reader.spellings(names[0]).numbers_in(network.node_names) for names in ends)
    return all(finder(network).between(*pair) for pair in zip(tails.tolist(), heads.tolist(), strict=True))
