"""Edge costs with a row a time and edge, as traffic feeds come."""

from __future__ import annotations

import re

import networkx as nx
import numpy as np
import polars as pl

from oracles.arrays import Floats

from ..names import loosely
from .edge_names import EdgeFinder, graph_of
from .graphs.edge_lists import edge_ends, node_places
from .leaks import ignore_trip_outcomes
from .route_table import CLOSED, RouteTable, naming, read_costs, read_flags, route_context, unobserved
from .tables.columns import ColumnReader
from .tables.dates import utc_offsets
from .tables.groups import Groups
from .tables.numbers import as_text

TIMES = (
    "time",
    "timestamp",
    "datetime",
    "date",
    "day",
    "hour",
    "minute",
    "period",
    "t",
    "measurement_tstamp",
)
COSTS = ("travel_time", "duration", "seconds", "minutes", "weight")
TIME_UNIT = re.compile(r"(?i)[\s_(\[]+(m?s|secs?|seconds|mins?|minutes|h|hours)[)\]]?$")


def read_long(
    reader: ColumnReader,
    graph: nx.Graph | None,
    time: str | None,
    tail: str | None,
    head: str | None,
    cost: str | None,
    outcomes: bool,
) -> RouteTable:
    """Read a long table. The arguments are those of `read_observations`."""
    table = reader.table
    ends = edge_ends(reader, tail, head)
    usual = {*map(loosely, ("cost", *COSTS))}
    spellings = [name for name in table.columns if loosely(TIME_UNIT.sub("", name)) in usual]
    cost = reader.require("cost", spellings, cost) if outcomes else reader.claim("cost", spellings, cost)
    closed = reader.claim("closed", CLOSED)
    moments = _moments(reader, time)

    by_edge = Groups.by(*(pl.Series(numbers) for numbers, _ in ends))
    texts = [tuple(str(labels[numbers[row]]) for numbers, labels in ends) for row in by_edge.first]
    coordinates = node_places(reader, ends)
    if graph is None:
        graph = graph_of(texts)
        nx.set_node_attributes(graph, coordinates)
    edges, numbers = EdgeFinder(graph), []
    for row, text in zip(by_edge.first, texts, strict=True):
        with naming(f"{table.source}, {table.place(row)}"):
            numbers.append(edges.number(text))
    places = moments.of_row, np.array(numbers)[by_edge.of_row]

    def spread(name: str, values: Floats) -> Floats:
        """Times x edges."""
        matrix = unobserved(len(moments), graph)
        seen = np.flatnonzero(~np.isnan(values))[::-1]
        matrix[places[0][seen], places[1][seen]] = values[seen]
        problem = "conflicts with an earlier row for the same time and edge; parallel edges need a key column"
        table.refuse(name, ~np.isnan(values) & (matrix[places] != values), problem)
        return matrix

    costs = spread(cost, read_costs(reader, cost)) if cost else unobserved(len(moments), graph)
    if reader.fitted is None:
        ignore_trip_outcomes(reader, moments, by_edge.of_row, costs[places])
    if closed:
        costs[spread(closed, read_flags(reader, closed).astype(float)) == 1] = np.inf
    features = {}
    for feature, name in _long_features(reader).items():
        reader.layout.columns[name] = "edge feature"
        for number, values in enumerate(spread(name, reader.finite_numbers(name).to_numpy()).T):
            features[f"{feature}@{edges.name(number)}"] = pl.Series(values, nan_to_null=True)
    context = reader.context(moments, "time")
    X = route_context(reader, context, features, len(moments))
    times = (name for name in table.columns if name in reader.layout.times)
    stamps = (as_text(table.columns[name].gather(moments.first)) for name in times)
    return RouteTable(
        graph, X, costs, reader.layout, [" ".join(parts) for parts in zip(*stamps, strict=True)]
    )


def _moments(reader: ColumnReader, given: str | None) -> Groups:
    """The rows of each time, in time order. A time may be spread over columns, such as date and hour."""
    known = reader.fitted.times if reader.fitted else []
    spelled = {loosely(name): name for name in reader.table.columns}
    names = [reader.column(name, "time column") for name in ([given] if given else known)]
    names = names or [spelled[loosely(name)] for name in TIMES if loosely(name) in spelled]
    typed = {name: reader.typed(name) for name in names if reader.layout.columns.get(name) is None}
    keys = {name: values for name, values in typed.items() if values is not None}
    if not keys:
        raise reader.lacks("has no time column; name it with --time")
    for name, values in keys.items():
        reader.table.refuse(name, values.is_null(), "is no time")
        del reader.layout.columns[name]
    reader.layout.times = list(keys)
    # The hour that repeats when the clocks go back differs only in its offset.
    offsets = [utc_offsets(as_text(reader.table.columns[name])) for name in keys]
    groups = Groups.by(*keys.values(), *(offset for offset in offsets if offset is not None))
    dates_first = sorted(keys.values(), key=lambda values: not values.dtype.is_temporal())
    ordered = [values for values in dates_first if values.dtype != pl.String]
    if not ordered or (len(ordered) < len(keys) and not ordered[0].dtype.is_temporal()):
        return groups
    return groups.sorted_by(*ordered)


def _long_features(reader: ColumnReader) -> dict[str, str]:
    """The column of each edge feature. Only the user knows that a column is not measured with the cost."""
    if reader.fitted is None:
        return {name: name for name, kind in reader.kinds.items() if kind == "edge feature"}
    features = dict.fromkeys(name.rpartition("@")[0] for name in reader.fitted.edge_features)
    return {feature: reader.column(feature, "edge feature") for feature in features}
