"""Typed columns, in NumPy alone: unlike a polars frame, they are quick to slice and safe in a fork."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix, Rows

from ..names import Names
from ..storage.saved import saved
from .matrices import dense


@saved("labels", "codes names")
@dataclass(frozen=True, eq=False)
class Labels:
    """A column of names: row i has `names[codes[i]]`, or nothing where the code is -1."""

    codes: Ints
    names: Names

    @classmethod
    def of(cls, values: Sequence[Any]) -> Labels:
        """From a value a row, with None for a missing one."""
        distinct = dict.fromkeys(values)
        distinct.pop(None, None)
        numbers = dict(zip(distinct, range(len(distinct)), strict=True)) | {None: -1}
        return cls(np.fromiter(map(numbers.__getitem__, values), np.int32, len(values)), Names(distinct))

    @classmethod
    def join(cls, parts: Sequence[Labels]) -> Labels:
        """The rows of several, end to end."""
        names = parts[0].names
        for part in parts[1:]:
            names = names if part.names is names else names.extended(part.names)
        return cls(np.concatenate([part.numbers_in(names) for part in parts]), names)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Labels:
        return Labels(self.codes[rows], self.names)

    def numbers_in(self, names: Names) -> Ints:
        """Each row's number among other names; -1 where it is missing or not one of them."""
        if names is self.names:
            return self.codes
        if len(self.codes) < len(self.names):
            values = self.tolist()
            return np.array([-1 if value is None else names.number(value) for value in values], np.int32)
        return np.array([*names.numbers(self.names), -1], np.int32)[self.codes]

    def tolist(self) -> list[Any]:
        """Each row's name, or None."""
        known = self.names.known
        return [known[code] if code >= 0 else None for code in self.codes.tolist()]


@saved("columns", "numbers number_names labels dates")
@dataclass(frozen=True, eq=False)
class Columns:
    """Named columns of three kinds, each with the same rows.

    Attributes:
        numbers: rows x `number_names`, dense or CSR, with NaN for a missing value and no infinity.
        labels: the categories.
        dates: seconds since 1970 on the model's local clock, or NaN.
    """

    numbers: Matrix
    number_names: tuple[str, ...] = ()
    labels: Mapping[str, Labels] = field(default_factory=dict)
    dates: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, numbers: Matrix) -> Columns:
        """From a matrix, whose columns are named by their numbers."""
        return cls(numbers, tuple(map(str, range(numbers.shape[1]))))

    @classmethod
    def empty(cls, n_rows: int) -> Columns:
        """Rows with no columns."""
        return cls(np.empty((n_rows, 0)))

    @classmethod
    def join(cls, parts: Sequence[Columns]) -> Columns:
        """The rows of several, end to end. A column that one lacks is missing there."""
        names = tuple(dict.fromkeys(name for part in parts for name in part.number_names))
        blocks = [part.select(names) for part in parts]
        numbers = sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)
        labels = {name: Labels.join([p.label(name) for p in parts]) for each in parts for name in each.labels}
        dates = {name: np.concatenate([p.date(name) for p in parts]) for each in parts for name in each.dates}
        return cls(numbers, names, labels, dates)

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    def __getitem__(self, rows: Rows) -> Columns:
        labels = {name: column[rows] for name, column in self.labels.items()}
        dates = {name: column[rows] for name, column in self.dates.items()}
        return Columns(self.numbers[rows], self.number_names, labels, dates)

    @property
    def names(self) -> list[str]:
        return [*self.number_names, *self.labels, *self.dates]

    def select(self, names: tuple[str, ...]) -> Matrix:
        """Some number columns. One that is not here is missing, or zero in a sparse matrix."""
        if names == self.number_names:
            return self.numbers
        places = np.array([self._places.get(name, -1) for name in names], np.intp)
        if (places >= 0).all():
            return self.numbers[:, places]
        if sparse.issparse(self.numbers):
            return sparse.hstack([self.numbers, sparse.csr_array((len(self), 1))], format="csr")[:, places]
        return np.hstack([self.numbers, np.full((len(self), 1), np.nan)])[:, places]

    def without(self, names: Collection[str]) -> Columns:
        """The other columns."""
        names = set(names)
        numbers = tuple(name for name in self.number_names if name not in names)
        labels = {name: each for name, each in self.labels.items() if name not in names}
        dates = {name: each for name, each in self.dates.items() if name not in names}
        return Columns(self.select(numbers), numbers, labels, dates)

    def label(self, name: str) -> Labels:
        """A category, all missing if it is not here."""
        return self.labels[name] if name in self.labels else Labels(np.full(len(self), -1, np.int32), Names())

    def date(self, name: str) -> Floats:
        """A date, all missing if it is not here."""
        return self.dates[name] if name in self.dates else np.full(len(self), np.nan)

    def rows_or_missing(self, rows: Ints) -> Columns:
        """Some rows, where -1 stands for one with every value missing."""
        if (known := rows >= 0).all():
            return self[rows]
        return Columns.join([self[rows[known]], Columns.empty(1)])[np.where(known, known.cumsum() - 1, -1)]

    def filled_from(self, usual: Columns) -> Columns:
        """The columns of `usual`, with the values that these rows have in place of its own."""
        numbers = self.select(usual.number_names)
        if sparse.issparse(numbers):  # a sparse row that says anything says it all
            numbers = numbers + sparse.diags_array(1.0 * (np.diff(numbers.indptr) == 0)) @ usual.numbers
            numbers = sparse.csr_array(numbers)
        else:
            numbers = np.where(np.isnan(numbers), dense(usual.numbers), numbers)
        labels, places = dict(usual.labels), np.arange(len(self))
        for name in self.labels.keys() & labels.keys():
            own = self.labels[name]
            labels[name] = Labels.join([labels[name], own])[places + len(self) * (own.codes >= 0)]
        dates = {
            name: np.where(np.isnan(self.date(name)), days, self.date(name))
            for name, days in usual.dates.items()
        }
        return Columns(numbers, usual.number_names, labels, dates)

    def to_frame(self) -> Any:
        """A polars frame."""
        import polars as pl

        numbers = zip(self.number_names, dense(self.numbers).T, strict=True)
        columns = [pl.Series(name, values, nan_to_null=True) for name, values in numbers]
        for name, labels in self.labels.items():
            levels = pl.Series(name, [*map(str, labels.names), None], pl.String)
            columns.append(levels.gather(labels.codes).cast(pl.Categorical))
        for name, seconds in self.dates.items():
            columns.append(pl.Series(name, seconds * 1e6, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime))
        return pl.DataFrame(columns) if columns else pl.DataFrame(height=len(self))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.number_names)}
