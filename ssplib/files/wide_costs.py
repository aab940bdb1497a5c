"""Edge costs with a `u->v` column an edge."""

from __future__ import annotations

import networkx as nx
import numpy as np

from oracles.arrays import Ints, Mask

from ..errors import InputError
from ..names import loosely
from .edge_names import EdgeFinder, EdgeText, graph_of, split_edge
from .route_table import CLOSED, RouteTable, naming, read_costs, read_flags, route_context, unobserved
from .tables.columns import ColumnReader
from .tables.groups import Groups
from .tables.lists import read_lists, renumbered


def read_wide(reader: ColumnReader, graph: nx.Graph | None, edge_columns: list[str]) -> RouteTable:
    """Read a table whose `edge_columns` are costs, `name@u->v` features or `closed@u->v` flags."""
    table = reader.table
    with naming(f"{table.source}, header"):
        parts = {name: _feature_and_edge(name) for name in edge_columns}
        graph = graph_of(edge for feature, edge in parts.values() if not feature) if graph is None else graph
        edges = EdgeFinder(graph)
        slots = {name: (feature, edges.number(edge)) for name, (feature, edge) in parts.items()}
    costs, features = unobserved(len(table), graph), {}
    taken: dict[tuple[str, int], str] = {}
    closed = np.zeros(costs.shape, bool)
    for name, (feature, number) in slots.items():
        if (other := taken.setdefault((feature, number), name)) != name:
            raise InputError(f"{table.source}: the columns {other!r} and {name!r} name the same edge")
        if not feature:
            reader.layout.columns[name], costs[:, number] = "cost", read_costs(reader, name)
        elif loosely(feature) == "closed":
            reader.layout.columns[name], closed[:, number] = "closed edge", read_flags(reader, name)
        else:
            reader.layout.columns[name] = "edge feature"
            features[f"{feature}@{edges.name(number)}"] = reader.finite_numbers(name)
    if listed := reader.claim("closed", CLOSED):
        closed |= _listed_edges(reader, listed, edges)
    costs[closed] = np.inf
    context = reader.context(Groups.singletons(len(table)))
    return RouteTable(graph, route_context(reader, context, features, len(table)), costs, reader.layout)


def _feature_and_edge(name: str) -> tuple[str, EdgeText]:
    feature, _, edge = name.partition("@") if "@" in name.partition("->")[0] else ("", "", name)
    return feature.strip(), split_edge(edge)


def _listed_edges(reader: ColumnReader, name: str, edges: EdgeFinder) -> Mask:
    mask, items = read_lists(reader.table.columns[name], edges.network.nodes)
    first_rows: Ints = mask.argmax(axis=0) if items else np.empty(0, int)
    numbers = []
    for row, item in zip(first_rows, items, strict=True):
        with naming(f"{reader.table.source}, {reader.table.place(row)}, column {name!r}"):
            numbers.append(-1 if item.lower() == "none" else edges.number(split_edge(item)))
    return renumbered(mask, numbers, len(edges.network.edges)).toarray()
