"""Rows that each ask for a decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints, Mask, Matrix, Rows

from ..errors import InputError
from ..graphs.network import edge_name
from ..names import Names
from .columns import Columns, Labels
from .encoding import Encoding
from .matrices import dense
from .pairs import Pairs
from .schema import Schema

FEW_OFFERS = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Requests:
    """A row a decision. An item is an edge or an action. `requests[rows]` is some of the rows.

    Attributes:
        schema: how the table was read, and the names of the items.
        context: each row's columns.
        ids: what to call each row in an answer: its impression, its trip, or its time as written.
        times: each row's instant in seconds, or any other number that puts the rows in time order.
        users: who each row is for.
        sources, targets: each row's vertices, or -1 for the model's default.
        candidates: the only items that each row may have. None allows all.
        excluded: each row's closed edges or forbidden actions.
        banned: the items that no row may have.
        offered, offers: the pairs that have attributes of their own, such as today's price, and those.
        new_items: the items that the schema lacks. They are numbered after its own.
        encoding, features: set by `encoded`. The features are the context as rows x numbers.
    """

    # Each field with a value a row, and each set of pairs with the fields that have a value a pair.
    BY_ROW: ClassVar[tuple[str, ...]] = "context", "ids", "times", "users", "sources", "targets", "features"
    BY_PAIR: ClassVar[dict[str, tuple[str, ...]]] = {"candidates": (), "excluded": (), "offered": ("offers",)}

    schema: Schema
    context: Columns
    ids: Array | None = None
    times: Floats | None = None
    users: Labels | None = None
    sources: Ints | None = None
    targets: Ints | None = None
    candidates: Pairs | None = None
    excluded: Pairs | None = None
    banned: Ints | None = None
    offered: Pairs | None = None
    offers: Columns | None = None
    new_items: Names = field(default_factory=Names)
    encoding: Encoding | None = field(default=None, repr=False)
    features: Matrix = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.context)

    def __getitem__(self, rows: Rows) -> Self:
        if isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1):
            return self
        parts = {name: value[rows] for name in self.BY_ROW if (value := getattr(self, name)) is not None}
        for name, followers in self.BY_PAIR.items():
            if (pairs := getattr(self, name)) is not None:
                parts[name], places = pairs.take(rows)
                parts |= {
                    each: value[places] for each in followers if (value := getattr(self, each)) is not None
                }
        return replace(self, **parts)

    def keeping(self, field: str, kept: Mask) -> Self:
        """The same rows with only some of a field's pairs, and of the values that go with them."""
        values = {
            name: each[kept] for name in self.BY_PAIR[field] if (each := getattr(self, name)) is not None
        }
        return replace(self, **{field: getattr(self, field).where(kept)}, **values)

    @property
    def n_items(self) -> int:
        return self.schema.n_items + len(self.new_items)

    @property
    def X(self) -> Any:
        """The context as scikit-learn takes it: a polars frame, or the matrix that it came as."""
        if not self.schema.by_name or sparse.issparse(self.context.numbers):
            return self.context.numbers
        import polars as pl

        frame = self.context.to_frame()
        columns = [
            frame[name].cast(pl.Datetime("us", "UTC"))
            for name in self.context.dates
            if self.schema.is_utc(name)
        ]
        if (network := self.schema.network) and self.offered is not None and self.offers is not None:
            for name, values in zip(self.offers.number_names, dense(self.offers.numbers).T, strict=True):
                table = np.full((self.n_items, len(self)), np.nan)
                table[self.offered.items, self.offered.rows] = values
                for edge in np.flatnonzero(~np.isnan(table).all(axis=1)):
                    columns.append(
                        pl.Series(f"{name}@{edge_name(network.edges[edge])}", table[edge], nan_to_null=True)
                    )
        return frame.with_columns(columns)

    @property
    def graph(self) -> Any:
        """The NetworkX graph of a route job."""
        return self.schema.network and self.schema.network.graph

    def parts(self) -> dict[str, Any]:
        """The fields by name, from which to make a `Log`."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def encoded(self, encoding: Encoding) -> Self:
        """The same rows with their features, as forecasters and oracles take them."""
        if encoding is self.encoding:
            return self
        return replace(self, encoding=encoding, features=encoding.context.encode(self.context))

    def action_names(self, items: Sequence[int]) -> list[Any]:
        """The names of some actions."""
        known, new = self.schema.actions.known, self.new_items.known
        return [known[item] if item < len(known) else new[item - len(known)] for item in items]

    def allowed(self) -> Mask:
        """Rows x items. Take some rows first if that is large."""
        shape = len(self), self.n_items
        mask = np.ones(shape, bool) if self.candidates is None else self.candidates.mask(self.n_items)
        if self.excluded is not None:
            mask[self.excluded.rows, self.excluded.items] = False
        if self.banned is not None:
            mask[:, self.banned] = False
        return mask

    def allows(self, rows: Ints, items: Ints) -> Mask:
        """Whether each of some pairs is allowed."""
        allowed = (
            np.ones(len(rows), bool) if self.candidates is None else self.candidates.find(rows, items) >= 0
        )
        if self.excluded is not None:
            allowed &= self.excluded.find(rows, items) < 0
        return allowed if self.banned is None else allowed & ~np.isin(items, self.banned)

    def n_allowed(self) -> Ints:
        """How many items each row allows."""
        if (listed := self.candidates) is not None:
            return listed.sums(self.allows(listed.rows, listed.items)).astype(int)
        banned = np.unique([] if self.banned is None else self.banned)
        others = 0 if self.excluded is None else self.excluded.sums(~np.isin(self.excluded.items, banned))
        return (np.full(len(self), self.n_items - len(banned)) - others).astype(int)

    def attributes(self, rows: Ints, items: Ints) -> Columns:
        """The columns that describe some pairs: what the request gives, or else the item's usual values."""
        usual = self._encoding.usual
        known = np.where(items < len(usual), items, -1)
        if self.offered is None or self.offers is None:
            return usual.rows_or_missing(known)
        is_all = items is self.offered.items and rows is self.offered.rows
        own = self.offers if is_all else self.offers.rows_or_missing(self.offered.find(rows, items))
        is_whole = own.number_names == tuple(usual.names) and not sparse.issparse(own.numbers)
        if is_whole and not (own.labels or own.dates or np.isnan(own.numbers).any()):
            return own
        return own.filled_from(usual.rows_or_missing(known))

    def pair_features(self, rows: Ints, items: Ints) -> Matrix:
        """Pairs x features: `attributes` as numbers."""
        if self.offered is None and not self.new_items:
            return self._encoding.item_features[items]
        if self.offered is not None and len(self.offered) <= FEW_OFFERS:
            if items is self.offered.items and rows is self.offered.rows:
                return self._offer_features
            if ((places := self.offered.find(rows, items)) >= 0).all():
                return self._offer_features[places]
        return self._encoding.attributes.encode(self.attributes(rows, items))

    @cached_property
    def _offer_features(self) -> Matrix:
        """Kept, because each member of a forecast asks for them."""
        assert self.offered is not None
        return self._encoding.attributes.encode(self.attributes(self.offered.rows, self.offered.items))

    def varying_numbers(self) -> Floats | None:
        """Rows x items x k, for dense tables: the number attributes that vary by row, NaN where unknown."""
        usual, n_items = self._encoding.usual, len(self._encoding.usual)
        if not (names := tuple(name for name in self._encoding.varying if name in usual.number_names)):
            return None
        table = np.tile(dense(usual.select(names)), (len(self), 1, 1))
        if self.offered is not None and self.offers is not None:
            given, known = dense(self.offers.select(names)), self.offered.items < n_items
            if self.offered.is_complete(n_items):
                return np.where(np.isnan(given := given.reshape(table.shape)), table, given)
            places = self.offered.rows[known], self.offered.items[known]
            table[places] = np.where(np.isnan(given[known]), table[places], given[known])
        return table

    @property
    def _encoding(self) -> Encoding:
        if self.encoding is None:
            raise InputError(
                "these rows have no features yet: a model encodes them, or `log.prepared()` does"
            )
        return self.encoding
