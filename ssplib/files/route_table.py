"""What the readers of edge costs return, and the parts that wide and long tables share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import networkx as nx
import numpy as np
import polars as pl

from oracles.arrays import Floats, Mask

from ..errors import InputError, listing
from ..limits import MAX_DENSE_CELLS, check_limit
from ..names import Names
from .layout import Layout
from .tables.columns import ColumnReader, context_frame

CLOSED = ("closed_edges", "closed_roads", "closures", "is_closed")


@dataclass(frozen=True)
class RouteTable:
    """What `PathGrid` takes.

    Attributes:
        graph: the one given, or else the one that the table's edges make.
        X: the context. A `name@u->v` column is a feature of one edge.
        costs: rows x edges, in `list(graph.edges)` order. NaN: not observed; inf: closed.
        layout: how each column was read.
        times: each row's time as written, if the table was long.
    """

    graph: nx.Graph
    X: pl.DataFrame
    costs: Floats
    layout: Layout
    times: list[str] | None = None

    @property
    def closed(self) -> Mask:
        """Rows x edges: whether the edge is closed."""
        return np.isposinf(self.costs)


def route_context(
    reader: ColumnReader, context: dict[str, pl.Series], features: dict[str, pl.Series], n_rows: int
) -> pl.DataFrame:
    """The context and the edge features, which keep the names that they had in training."""
    if reader.fitted:
        names, wanted = Names(features), reader.fitted.edge_features
        found = {known: names.find(known) for known in wanted}
        if missing := [known for known, name in found.items() if name is None]:
            raise reader.lacks(f"lacks columns that the model was fitted on: {listing(missing)}")
        features = {known: features[name] for known, name in found.items() if name}
    reader.layout.edge_features = list(features)
    return context_frame(context | features, n_rows)


def unobserved(n_rows: int, graph: nx.Graph) -> Floats:
    """Rows x edges of NaN."""
    n_edges = graph.number_of_edges()
    check_limit(f"costs ({n_rows:,} times x {n_edges:,} edges)", n_rows * n_edges, MAX_DENSE_CELLS)
    return np.full((n_rows, n_edges), np.nan)


def read_costs(reader: ColumnReader, name: str) -> Floats:
    """A column of costs, with NaN for unobserved and inf for closed."""
    costs = reader.numbers(name)
    reader.table.refuse(name, np.isneginf(costs), "is not a cost")
    return costs


def read_flags(reader: ColumnReader, name: str) -> Mask:
    """A column of true and false, in which an empty cell is false."""
    flags = np.nan_to_num(reader.numbers(name))
    reader.table.refuse(name, (flags != 0) & (flags != 1), "is neither true nor false")
    return flags == 1


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put a place in front of the errors raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
