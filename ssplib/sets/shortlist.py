"""Requests as small tables with a column a candidate, so that work follows the candidates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import TypeAlias

import numpy as np

from oracles.arrays import Array, Floats, Ints, Mask

from ..data import Columns, Requests
from ..data.indexing import take_or
from ..data.matrices import dense
from ..data.pairs import row_chunks
from ..data.spellings import one_spelling
from ..errors import InputError, listing
from ..forecast.protocol import Forecast, forecast_pairs, forecast_rows
from ..names import Names
from .set_select import Caps, check_nested

AtMost: TypeAlias = Mapping[str, int | Caps] | None


@dataclass(frozen=True, eq=False)
class Shortlist:
    """What some requests may be given.

    Attributes:
        requests: the rows, encoded.
        items: rows x columns, the action in each cell or -1; None where column a is action a.
        allowed: rows x columns.
    """

    requests: Requests
    items: Ints | None
    allowed: Mask

    @classmethod
    def chunks(cls, requests: Requests, *, by_action: bool = False) -> Iterator[tuple[slice, Shortlist]]:
        """Blocks of rows of a bounded size. `by_action` gives every action a column, as an oracle needs."""
        listed = None if by_action else requests.candidates
        width = requests.n_items if listed is None else int(listed.sizes.max(initial=0))
        for rows in row_chunks(len(requests), width):
            part = requests[rows]
            if listed is None or not part.candidates:
                yield rows, cls(part, None, part.allowed())
                continue
            pairs = part.candidates
            items, is_free = pairs.slots(), part.excluded is None and part.banned is None
            allowed = items >= 0 if is_free else pairs.slots(part.allows(pairs.rows, pairs.items), False)
            yield rows, cls(part, items, allowed)

    @property
    def actions(self) -> Ints:
        """The action in each cell, or -1. It broadcasts to rows x columns."""
        return np.arange(self.allowed.shape[1])[None] if self.items is None else self.items

    def cells(self) -> tuple[Ints, Ints]:
        """The row and the action of each allowed cell."""
        if (
            self.items is not None
            and (pairs := self.requests.candidates)
            and self.allowed.sum() == len(pairs)
        ):
            return pairs.rows, pairs.items
        rows, columns = np.nonzero(self.allowed)
        return rows, columns if self.items is None else self.items[rows, columns]

    def spread(self, values: Array, empty: float) -> Array:
        """Rows x columns, from a value for each of `cells`."""
        table = np.full(self.allowed.shape, empty, values.dtype)
        table[self.allowed] = values
        return table

    def forecasts(self, forecast: Forecast) -> Floats:
        """Rows x columns. Only the candidates are asked about, where there are any."""
        if self.requests.candidates is None:
            return forecast_rows(forecast, self.requests)
        return self.spread(forecast_pairs(forecast, self.requests, *self.cells()), 0)

    def caps(self, at_most: AtMost) -> list[Caps]:
        """The caps on the columns, from a count for each attribute, or from groups by action number."""
        if at_most is None:
            return []
        if not isinstance(at_most, Mapping):
            raise InputError(f"at_most must be a dict such as {{'brand': 1}}; got {at_most!r}")
        caps = {name: self._cap(name, most) for name, most in at_most.items()}
        check_nested(caps)
        return list(caps.values())

    def _cap(self, name: str, most: int | Caps) -> Caps:
        requests = self.requests
        if isinstance(most, Caps):
            if np.ndim(most.groups) != 1 or len(most.groups) < requests.schema.n_items:
                raise InputError(f"the caps on {name!r} must give one group for each action")
            return Caps(take_or(np.asarray(most.groups), self.actions, -1), most.most)
        if isinstance(most, bool) or not isinstance(most, Integral) or most < 1:
            raise InputError(
                f"at most how many of each {name!r}? Expected a whole number from 1; got {most!r}"
            )
        usual = requests.encoding.usual if requests.encoding else Columns.empty(0)
        offers = requests.offers or Columns.empty(0)
        known = Names(dict.fromkeys([*usual.names, *offers.names]))
        if (column := known.find(name)) is None:
            raise InputError(
                f"at_most names {name!r}, which neither the action features nor the candidates have; "
                f"they have {listing(known)}"
            )
        values, own = _comparable(usual, offers, column)
        if requests.offered is None or column not in offers.names:
            return Caps(_numbered(take_or(values, self.actions, np.nan)), int(most))
        rows, items = self.cells()
        own = take_or(own, requests.offered.find(rows, items), np.nan)
        groups = _numbered(np.where(np.isnan(own), take_or(values, items, np.nan), own))
        return Caps(self.spread(groups, -1), int(most))


def _comparable(usual: Columns, offers: Columns, name: str) -> tuple[Array, Array]:
    """One column of both tables, as numbers that are equal where the values are, or NaN."""
    if name in usual.labels or name in offers.labels:
        first, second = usual.label(name), one_spelling(offers.label(name))
        codes = first.codes, second.numbers_in(first.names.extended(second.names))
        return np.where(codes[0] < 0, np.nan, codes[0]), np.where(codes[1] < 0, np.nan, codes[1])
    if name in usual.dates or name in offers.dates:
        return usual.date(name), offers.date(name)
    return dense(usual.select((name,)))[:, 0], dense(offers.select((name,)))[:, 0]


def _numbered(values: Array) -> Ints:
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1].reshape(values.shape))
