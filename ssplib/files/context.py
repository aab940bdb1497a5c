"""The `X` of `fit` and `predict`: an array, a sparse matrix or a frame, typed by the same rule as a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..data import Columns, Requests, Schema
from ..data.schema import CONTEXT_KINDS
from ..errors import InputError
from ..graphs.network import Network
from ..limits import MAX_COLUMNS, MAX_ROWS, check_limit
from .conforming import conformed
from .costs.endpoints import read_endpoints, set_aside_endpoints
from .costs.line_costs import CLOSED
from .costs.wide import costs_and_closures, edge_cost_columns, read_offers
from .frames import array_cells, frame_cells, is_frame
from .header import Settings
from .reader import Reader
from .records import RecordReader, open_reader
from .rows import finished_schema, single_rows
from .unused import check_unused


def read_context(
    X: Any,
    schema: Schema | None = None,
    *,
    network: Network | None = None,
    kinds: Mapping[str, str] | None = None,
    timezone: str | None = None,
) -> Requests:
    """A request for each row of `X`, read as under `schema`, or under one that is inferred for `network`.

    Columns go by name if `X` and the training rows both have names, and otherwise by position.
    """
    if isinstance(X, Requests):
        return X if schema is None else conformed(X, schema)
    settings = Settings(schema, kinds=kinds, timezone=timezone)
    is_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if isinstance(X, Mapping) or is_records or (is_frame(X) and not hasattr(X, "iloc")):
        return _read(open_reader(X, settings, CLOSED), network)
    if is_frame(X) and any(isinstance(name, str) for name in X.columns):
        return _read(RecordReader(frame_cells(X, with_index=False), len(X), settings, "X"), network)

    matrix = _matrix(X)
    names = _names_by_position(matrix.shape[1], schema)
    if matrix.dtype.kind in "biuf" and not kinds and (schema is None or names is schema.plain_numbers):
        numbers = matrix.astype(float, copy=False)
        if np.isinf(numbers.data if sparse.issparse(numbers) else numbers).any():
            rows, columns = (abs(numbers) == np.inf).nonzero()
            raise InputError(
                f"X, row {rows[0]}, column {columns[0]}: inf is not a finite number; a missing one is NaN"
            )
        schema = schema or Schema(dict.fromkeys(names, "number"), by_name=False, network=network)
        return Requests(schema=schema, context=Columns(numbers, names))
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    columns = frame_cells(X, with_index=False).values() if is_frame(X) else map(array_cells, matrix.T)
    requests = _read(
        RecordReader(dict(zip(names, columns, strict=True)), len(matrix), settings, "X"), network
    )
    return requests if schema else replace(requests, schema=replace(requests.schema, by_name=False))


def read_rows(reader: Reader, network: Network | None) -> dict[str, Any]:
    """The fields of requests with a line each. Those put to a route model may have ends and closures."""
    fields = {}
    if network is not None:
        reader.schema.columns |= dict.fromkeys(edge_cost_columns(reader), "cost")
        fields = read_offers(reader, network)
        if reader.fitted is None:
            set_aside_endpoints(reader, network)
        else:
            fields |= read_endpoints(reader, network) | {"excluded": costs_and_closures(reader, network)[2]}
    return fields | single_rows(reader)


def _read(reader: Reader, network: Network | None) -> Requests:
    network = reader.fitted.network if reader.fitted else network
    fields = read_rows(reader, network)
    check_unused(reader)
    return Requests(schema=finished_schema(reader, network=network), **fields)


def _matrix(X: Any) -> Any:
    try:
        matrix = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    except ValueError as error:
        raise InputError("X must have the same number of values in every row") from error
    if matrix.ndim != 2:
        raise InputError(f"X must be rows x features, but its shape is {matrix.shape}; one row is [[...]]")
    if matrix.dtype.kind == "c":
        raise InputError("X must not hold complex numbers")
    check_limit("rows in X", matrix.shape[0], MAX_ROWS)
    check_limit("columns in X", matrix.shape[1], MAX_COLUMNS)
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(float), np.nan)
    return np.array(X, object) if matrix.dtype.kind == "U" else matrix


def _names_by_position(width: int, schema: Schema | None) -> tuple[str, ...]:
    if schema is None:
        return tuple(map(str, range(width)))
    if schema.plain_numbers is not None and width == len(schema.plain_numbers):
        return schema.plain_numbers
    used = schema.named(*CONTEXT_KINDS, "edge feature", "feature")
    if width not in (len(used), len(schema.columns)):
        raise InputError(f"X has {width} columns, and the model was fitted on {len(used)}")
    return tuple(schema.columns if width == len(schema.columns) else used)
