"""Arguments that are numbers or arrays of them, in either job. An error names the row and the column."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Mask

from ..data import Log
from ..errors import InputError
from ..limits import MAX_DENSE_CELLS, check_limit


def positive_integer(name: str, value: Any) -> int:
    """A whole number from 1."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number from 1; got {value!r}")
    return int(value)


def refuse(
    name: str, values: Array, bad: Mask, expected: str, column_name: Callable[[int], str] = str
) -> None:
    """Raise for the first bad entry."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        column = f", column {column_name(int(place[1]))}" if bad.ndim > 1 and bad.shape[1] > 1 else ""
        cell = f"{values[place]:.10g}" if values.dtype.kind in "biuf" else repr(str(values[place]))
        raise InputError(f"{name} has {cell} in row {place[0]}{column}: {expected}")


def numbers(name: str, values: Any, n_rows: int | None = None, padding: float = np.nan) -> Floats:
    """Floats from an array, a sparse matrix, a frame, or lists of unequal length.

    A duration is its seconds, and a missing value of any type is NaN.
    """
    cells = _cells(name, values, padding)
    if cells.ndim == 0 or (n_rows is not None and len(cells) != n_rows):
        expected = "be an array" if n_rows is None else f"have a row for each of the {n_rows} rows of X"
        raise InputError(f"{name} must {expected}; got shape {cells.shape}")
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s")
    if cells.dtype.kind in "biuf":
        return cells.astype(float, copy=False)
    floats = np.frompyfunc(_number, 1, 1)(cells.astype(str) if cells.dtype.kind == "M" else cells)
    refuse(name, cells, np.equal(floats, np.array(None)), "expected a number")
    return floats.astype(float)


def weighted(log: Log, sample_weight: Any) -> Log:
    """The log with a weight a row, times any that it has."""
    if sample_weight is None:
        return log
    weights = numbers("sample_weight", sample_weight, len(log))
    refuse("sample_weight", weights, ~np.isfinite(weights) | (weights < 0), "expected 0 or more")
    if weights.ndim != 1:
        raise InputError(f"sample_weight must be one number a row; got shape {weights.shape}")
    return replace(log, weights=weights * log.row_weights).with_relative_weights()


def _cells(name: str, values: Any, padding: float) -> Array:
    if sparse.issparse(values):
        check_limit(f"cells in {name}", int(np.prod(values.shape)), MAX_DENSE_CELLS)
        return values.toarray()
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.nan, numbers(name, values.data))
    try:
        cells = np.asarray(values)
    except ValueError:
        cells = np.fromiter(values, object)
    if (
        cells.dtype != object
        or cells.ndim != 1
        or not any(isinstance(c, list | tuple | np.ndarray) for c in cells)
    ):
        return cells
    rows = [np.ravel(np.array(row, object)) for row in cells]
    lengths = np.array([len(row) for row in rows])
    check_limit(f"cells in {name}", len(rows) * int(lengths.max()), MAX_DENSE_CELLS)
    table = np.full((len(rows), lengths.max()), padding, object)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return table


def _number(cell: Any) -> float | None:
    if isinstance(cell, timedelta | np.timedelta64):
        return np.timedelta64(cell, "us") / np.timedelta64(1, "s")
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan if cell is None or str(cell) in ("<NA>", "NaT") else None
