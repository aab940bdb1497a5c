"""The arrays and frames that `PathGrid` takes, as a `Log` or as `Requests`."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints

from ..data import Log, Pairs, Requests, Schema
from ..errors import InputError, listing
from ..files.catalogue import edge_catalogue
from ..files.context import read_context
from ..files.edge_names import finder
from ..files.observations import read_observations
from ..files.outcomes import without_outcomes
from ..files.requests import read_requests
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


def weighted(log: Log, sample_weight: Any) -> Log:
    """The log with a weight a row. Rows of weight zero are left out."""
    if sample_weight is None:
        return log
    weights = _numbers(np.asarray(sample_weight), "sample_weight", "")
    if weights.shape != (len(log),):
        raise InputError(f"sample_weight must have one number a row, {len(log):,}; it is {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must be finite, not negative, and not all zero")
    weights = weights / weights[weights > 0].mean() * (1 if log.weights is None else log.weights)
    log = replace(log, weights=weights)
    return log if weights.all() else log[np.flatnonzero(weights)]


def route_requests(X: Any, closed: Any, schema: Schema) -> Requests:
    """The `X` and `closed` of a prediction. A frame of closures may leave out the edges that are open."""
    requests = read_context(X, schema) if is_matrix(X) else read_requests(X, schema)
    if len(requests) == 0:
        raise InputError("X has no rows")
    if closed is None or schema.network is None:
        return requests
    flags, edges = _by_edge(schema.network, closed, "closed")
    _check_shape("closed", flags, len(requests), schema.n_items if edges is None else len(edges))
    marked = Pairs.of_mask(flags if sparse.issparse(flags) or flags.dtype == bool else flags != 0)
    pairs = marked if edges is None else Pairs(marked.starts, edges[marked.items])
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
    matrix, edges = _by_edge(network, costs, "costs")
    if edges is not None:
        if len(missing := np.setdiff1d(np.arange(len(network.edges)), edges)):
            names = listing(edge_name(network.edges[edge]) for edge in missing)
            raise InputError(f"costs lacks the columns {names}; it has {listing(_column_names(costs) or ())}")
        matrix = matrix[:, np.argsort(edges)]
    _check_shape("costs", matrix, n_rows, len(network.edges))
    matrix = matrix.astype(float, copy=False)
    for row, edge in np.argwhere((matrix < -LARGEST_COST) | ((matrix > LARGEST_COST) & (matrix < np.inf))):
        raise InputError(
            f"costs has {matrix[row, edge]} for {edge_name(network.edges[edge])} in row {row}; "
            f"a cost lies within ±{LARGEST_COST}, or is inf for closed, or NaN for not observed"
        )
    return matrix


def _check_shape(argument: str, matrix: Any, n_rows: int, n_edges: int) -> None:
    if matrix.shape != (n_rows, n_edges):
        raise InputError(f"{argument} must be {n_rows} rows x {n_edges} edges; its shape is {matrix.shape}")


def _by_edge(network: Network, table: Any, argument: str) -> tuple[Any, Ints | None]:
    """A table's numbers, and the edge of each column if they go by name."""
    if sparse.issparse(table):
        return sparse.csr_array(table), None
    if (names := _column_names(table)) is None:
        try:
            cells = (
                np.ma.filled(table.astype(float), np.nan) if np.ma.isMaskedArray(table) else np.asarray(table)
            )
        except ValueError as error:
            raise InputError(f"{argument} must be a rows x edges table of numbers: {error}") from None
        if cells.dtype.kind in "biuf" or cells.ndim != 2 or cells.shape[1] != len(network.edges):
            return cells, None
        columns = zip(cells.T, map(edge_name, network.edges), strict=True)
        return np.column_stack([_numbers(column, argument, name) for column, name in columns]), None
    found: dict[int, Any] = {}
    for name in names:
        if (edge := network.edge_number(str(name))) is None:
            if argument == "closed" or ("->" in str(name) and "@" not in str(name)):
                known = listing(map(edge_name, network.edges))
                raise InputError(f"{argument} has a column {name!r}, which is not an edge; edges are {known}")
        elif edge in found:
            raise InputError(f"{argument} has {found[edge]!r} and {name!r} for one edge")
        else:
            found[edge] = name
    numbers = [_numbers(np.asarray(table[name]), argument, name) for name in found.values()]
    return np.column_stack(numbers) if found else np.empty((len(table), 0)), np.array(list(found), np.int32)


def _column_names(table: Any) -> list[Any] | None:
    if isinstance(table, Mapping):
        return list(table)
    names = getattr(table, "column_names", None) or getattr(table, "columns", None)
    return None if names is None else list(names)


def _numbers(cells: Array, argument: str, name: str) -> Floats:
    """One column as floats. A duration is seconds, and a missing value of any type is NaN."""
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s")
    if cells.dtype.kind in "biuf":
        return cells.astype(float, copy=False)
    numbers = np.empty(cells.size)
    for row, cell in enumerate(cells.ravel() if cells.dtype.kind == "M" else cells.ravel().tolist()):
        try:
            if cell is None or str(cell) in ("<NA>", "NaT"):
                numbers[row] = np.nan
            elif isinstance(cell, dt.timedelta | np.timedelta64):
                numbers[row] = np.timedelta64(cell, "us") / np.timedelta64(1, "s")
            else:
                numbers[row] = float(str(cell) if isinstance(cell, np.datetime64) else cell)
        except (TypeError, ValueError, OverflowError):
            where = f"for {name} in row {row}" if name else f"in row {row}"
            raise InputError(f"{argument} has {cell!r} {where}, not a number") from None
    return numbers
