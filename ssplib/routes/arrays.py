"""The arrays and frames that `PathGrid` takes, as a `Log` or as `Requests`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix

from ..data import Log, Pairs, Requests, Schema
from ..errors import InputError, listing
from ..files.arguments import numbers, refuse
from ..files.catalogue import edge_catalogue
from ..files.context import read_context
from ..files.observations import read_observations
from ..files.outcomes import without_outcomes
from ..files.requests import read_requests
from ..graphs.finder import finder
from ..graphs.network import Network, edge_name

LARGEST_COST = 1e100


def route_log(
    X: Any, costs: Any = None, *, network: Network | nx.Graph | None = None, schema: Schema | None = None
) -> Log:
    """A log from `X` and `costs` (NaN: not observed; inf: closed), or from logs or tables that hold both.

    Give the graph when fitting, and a model's `schema` afterwards.
    """
    network = network if schema is None else schema.network
    if costs is None:
        if is_matrix(X):
            raise InputError("costs are missing: give rows x edges beside X, or a log that holds both")
        return read_observations(X, network, schema=schema)
    if not isinstance(network, Network):
        network = Network.from_graph(network)
    requests = read_context(X, schema, network=network)
    matrix = _cost_matrix(network, costs, len(requests))
    seen, closed = np.isfinite(matrix), np.isinf(matrix)
    parts = _closing(requests, Pairs.of_mask(closed) if closed.any() else None).parts()
    values = matrix.ravel() if seen.all() else matrix[seen]
    log = Log(**parts, observed=Pairs.of_mask(seen), values=values)
    return log if schema else without_outcomes(replace(log, catalogue=edge_catalogue(network)))


def is_matrix(X: Any) -> bool:
    """Whether the columns have no names: an array, nested lists, or a frame of numbered columns."""
    if isinstance(X, list | tuple):
        return not X or isinstance(X[0], list | tuple | np.ndarray | Real)
    unnamed = hasattr(X, "iloc") and not any(isinstance(name, str) for name in getattr(X, "columns", ()))
    return unnamed or isinstance(X, np.ndarray) or sparse.issparse(X)


def route_requests(X: Any, closed: Any, schema: Schema) -> Requests:
    """The `X` and `closed` of a prediction. A frame of closures may leave out the edges that are open."""
    requests = read_context(X, schema) if is_matrix(X) else read_requests(X, schema)
    if len(requests) == 0:
        raise InputError("X has no rows")
    if closed is None or schema.network is None:
        return requests
    flags, edges = _by_edge(schema.network, closed, "closed", len(requests))
    marked = Pairs.of_mask(flags != 0)
    pairs = Pairs.of_sizes(marked.sizes, edges[marked.items])
    values = np.ravel(flags[marked.rows, marked.items]) if len(marked) else np.empty(0)
    for place in np.flatnonzero(values != 1):
        name, row = edge_name(schema.network.edges[pairs.items[place]]), pairs.rows[place]
        raise InputError(f"closed must be true or false, but has {values[place]} for {name} in row {row}")
    return _closing(requests, pairs)


def with_closed(requests: Requests, names: list[str] | None) -> Requests:
    """The requests with some more edges, given by name, closed in every row."""
    if not names or (network := requests.schema.network) is None:
        return requests
    edges = [finder(network).require(name, "--closed") for name in names]
    return replace(requests, banned=np.union1d(edges, edges if requests.banned is None else requests.banned))


def _closing(requests: Requests, closed: Pairs | None) -> Requests:
    if closed is not None and (before := requests.excluded) is not None:
        rows, edges = np.r_[before.rows, closed.rows], np.r_[before.items, closed.items]
        order = np.argsort(rows, kind="stable")
        closed = Pairs.of_rows(rows[order], edges[order], len(requests))
    return requests if closed is None else replace(requests, excluded=closed)


def _cost_matrix(network: Network, costs: Any, n_rows: int) -> Floats:
    if sparse.issparse(costs):
        raise InputError("costs must be dense, with NaN where an edge was not observed")
    matrix, edges = _by_edge(network, costs, "costs", n_rows)
    if len(missing := np.setdiff1d(np.arange(len(network.edges)), edges)):
        names = listing(edge_name(network.edges[edge]) for edge in missing)
        raise InputError(f"costs lacks the columns {names}; it has {listing(_column_names(costs) or ())}")
    matrix = matrix if (np.diff(edges) > 0).all() else matrix[:, np.argsort(edges)]
    too_large = (matrix < -LARGEST_COST) | ((matrix > LARGEST_COST) & (matrix < np.inf))
    expected = f"a cost lies within ±{LARGEST_COST}, or is inf for closed, or NaN for not observed"
    refuse("costs", matrix, too_large, expected, lambda edge: edge_name(network.edges[edge]))
    return matrix


def _by_edge(network: Network, table: Any, argument: str, n_rows: int) -> tuple[Matrix, Ints]:
    """A table's numbers, and each column's edge: by its name, or else by its place."""
    if (names := _column_names(table)) is None:
        edges = np.arange(len(network.edges))
        is_mask = argument == "closed" and isinstance(table, np.ndarray) and table.dtype == bool
        matrix = (
            sparse.csr_array(table)
            if sparse.issparse(table)
            else table
            if is_mask
            else numbers(argument, table)
        )
    else:
        found: dict[int, Any] = {}
        for name in names:
            if "->" not in str(name) and argument == "closed":
                raise InputError(f"closed has a column {name!r}, which is not an edge, written tail->head")
            is_edge = "->" in str(name) and ("@" not in name or finder(network).number(name) >= 0)
            if is_edge and (other := found.setdefault(finder(network).require(name, argument), name)) != name:
                raise InputError(f"{argument} has {other!r} and {name!r} for one edge")
        columns = [numbers(f"{argument}[{name!r}]", table[name], n_rows) for name in found.values()]
        edges, matrix = np.array(list(found), np.int32), np.column_stack([np.empty((n_rows, 0)), *columns])
    if matrix.shape != (n_rows, len(edges)):
        raise InputError(
            f"{argument} must be {n_rows} rows x {len(edges)} edges; its shape is {matrix.shape}"
        )
    return matrix, edges


def _column_names(table: Any) -> list[Any] | None:
    if isinstance(table, Mapping):
        return list(table)
    names = getattr(table, "column_names", None) or getattr(table, "columns", None)
    return None if names is None else list(names)
