"""Tables of edge costs: wide, with a `u->v` column an edge, or long, with a row a time and edge."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import networkx as nx

from .graphs.edge_lists import HEADS, TAILS
from .layout import CONTEXT_KINDS, Layout
from .long_costs import read_long
from .route_table import CLOSED, RouteTable
from .tables.columns import ColumnReader
from .tables.opening import read_table
from .wide_costs import read_wide


def read_observations(
    source: Any,
    graph: nx.Graph | None = None,
    *,
    time: str | None = None,
    tail: str | None = None,
    head: str | None = None,
    cost: str | None = None,
    kinds: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    layout: Layout | dict[str, Any] | None = None,
    outcomes: bool = True,
) -> RouteTable:
    """Read edge costs and their context.

    Args:
        source: a CSV, TSV, Parquet or xlsx file, or a pandas or polars frame.
        graph: the network. Without one, the table's edges make a directed graph.
        time, tail, head, cost: the columns of a long table, where their names are not common ones.
        kinds: how to read some columns: "number", "category", "date", "edge feature" or "ignored".
        day_first: how to read `03/04/2024`, where the dates themselves do not tell.
        layout: that of the training table, to read this one the same way.
        outcomes: False for a table to predict on, which needs no costs.
    """
    layout = Layout(**layout) if isinstance(layout, dict) else layout
    expected = ["closed", *CLOSED, *layout.named(*CONTEXT_KINDS)] if layout else []
    reader = ColumnReader(read_table(source, expected), layout, kinds, day_first)
    edge_columns = [
        name for name in reader.table.columns if "->" in name and reader.kinds.get(name) != "ignored"
    ]
    has_ends = bool(tail or head or (reader.spelled(TAILS) and reader.spelled(HEADS)))
    was_long = layout is not None and bool(reader.spelled(layout.named("tail")))
    if not edge_columns and (has_ends or was_long):
        return read_long(reader, graph, time, tail, head, cost, outcomes)
    if (outcomes or graph is None) and all("@" in name.partition("->")[0] for name in edge_columns):
        raise reader.lacks("has no costs: it needs columns named like 'a->b', or time, tail, head and cost")
    if not outcomes:
        reader.table.refuse_empty_rows()
    return read_wide(reader, graph, edge_columns)
