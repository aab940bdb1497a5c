"""Tables of edge costs: wide, with a `u->v` column an edge, or long, with a line a traversal or a trip."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import networkx as nx

from ..data import Log, Schema
from ..errors import InputError
from ..graphs.network import Network
from .catalogue import edge_catalogue
from .conforming import conformed, without_unknown_edges
from .costs.endpoints import set_aside_endpoints
from .costs.line_costs import CLOSED
from .costs.line_edges import ROUTE_COLUMNS, names_edges
from .costs.long import Roles, read_long
from .costs.wide import edge_columns, edge_cost_columns, network_of_header, read_costs, read_offers
from .header import Settings
from .joining import read_each
from .reader import Reader
from .records import open_reader
from .rows import finished_log, read_weights, single_rows
from .unused import note_unused


def read_observations(
    source: Any,
    graph: nx.Graph | Network | None = None,
    *,
    time: str | None = None,
    tail: str | None = None,
    head: str | None = None,
    cost: str | None = None,
    weight: str | None = None,
    kinds: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    schema: Schema | None = None,
) -> Log:
    """Read edge costs and their context.

    Args:
        source: a CSV, TSV, Parquet or xlsx file, a frame, a dict of columns, a `Log`, or a list of those.
        graph: the network. Without one, the table's edges make a directed graph.
        time, tail, head, cost: the columns of a long table, where their names are not common ones.
        weight: a column that says how much each row counts in fitting.
        kinds: how to read some columns: "number", "category", "date", "edge feature" or "ignored".
        day_first: how to read `03/04/2024`, where the dates themselves do not tell.
        timezone: the local clock, such as "America/New_York".
        schema: a model's, to read the table as in training. Edges that it lacks are left out.
    """
    if schema is not None and schema.network is None:
        raise InputError("a table of costs needs the schema of a route model")
    if isinstance(source, Log) and schema is None and (graph is None or graph is source.graph):
        graph = source.schema.network
    given = schema.network if schema else graph
    network = given if isinstance(given, Network | None) else Network.from_graph(given)

    def read(table: Any, settings: Settings) -> Log:
        if not isinstance(table, Log):
            return _read(open_reader(table, settings, CLOSED), network, Roles(time, tail, head, cost, weight))
        if schema is not None or network in (None, table.schema.network):
            return conformed(table, schema or table.schema)
        return conformed(replace(table, catalogue=None), replace(table.schema, network=network))

    log = read_each(source, Settings(schema, None, kinds, day_first, timezone), read, ROUTE_COLUMNS + CLOSED)
    if log.schema.network is None:
        raise InputError("this is a log of shown actions, not of edge costs")
    if schema is None and log.catalogue is None:
        return replace(log, catalogue=edge_catalogue(log.schema.network))
    return log


def _read(reader: Reader, network: Network | None, roles: Roles) -> Log:
    if not edge_columns(reader) and (roles.tail or roles.head or names_edges(reader)):
        network, fields = read_long(reader, network, roles, "log")
    elif edge_cost_columns(reader):
        network = network or network_of_header(reader)
        set_aside_endpoints(reader, network)
        fields = read_costs(reader, network) | {"weights": read_weights(reader, roles.weight)}
        fields |= read_offers(reader, network) | single_rows(reader, roles.time)
    else:
        raise reader.lacks(
            "has no costs: it needs columns named like 'a->b', or time, tail, head and cost, "
            "or a trip's `route` (nodes) or `edges` (ids) with its cost"
        )
    note_unused(reader)
    return without_unknown_edges(finished_log(reader, fields, network=network))
