"""From typed columns to the numbers that forecasters and oracles see.

scikit-learn's transformers would do the same, but importing them takes longer than a whole command should.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints, Matrix

from ..errors import listing, note
from ..names import Names
from ..storage.saved import saved
from .columns import Columns, Labels
from .matrices import dense, indicators, side_by_side, some_columns
from .scaling import MIN_COUNT_COLUMNS, Standardiser, count_columns, count_scale, scaled_counts

MAX_LEVELS = 2_000
SECONDS_A_DAY = 86_400
DAYS_A_YEAR = 365.25


@saved("one-hot", "levels")
@dataclass(frozen=True)
class OneHot:
    """An indicator for each common level. Other levels and missing values get none."""

    levels: Names

    @classmethod
    def learn(cls, labels: Labels) -> OneHot:
        counts = np.bincount(labels.codes + 1, minlength=len(labels.names) + 1)[1:]
        common = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, np.count_nonzero(counts))]
        return cls(Names(sorted((labels.names[code] for code in common.tolist()), key=str)))

    def encode(self, columns: Columns, name: str) -> Matrix:
        codes = columns.label(name).numbers_in(self.levels)
        if len(self.levels) < MIN_COUNT_COLUMNS:
            return codes[:, None] == np.arange(len(self.levels))
        return indicators(codes, len(self.levels), float)


@saved("calendar", "daily weekly yearly")
@dataclass(frozen=True)
class Calendar:
    """The cycles of a date: time of day, day of the week and season. A trend would not extrapolate."""

    daily: bool
    weekly: bool
    yearly: bool

    @classmethod
    def learn(cls, seconds: Floats) -> Calendar:
        days = np.floor(seconds[np.isfinite(seconds)]) / SECONDS_A_DAY
        if not len(days):
            return cls(False, False, False)
        return cls(bool(np.ptp(days % 1) > 0), bool(np.ptp(days // 1) > 0), bool(np.ptp(days) > 350))

    def encode(self, columns: Columns, name: str) -> Matrix:
        days = np.floor(columns.date(name))[:, None] / SECONDS_A_DAY
        blocks: list[Array] = [np.empty((len(days), 0))]
        if self.daily:
            blocks += [_waves(days, harmonics=4), (days % 1 - 0.5) * np.sqrt(12)]
        if self.weekly:
            weekday = (days // 1 + 3) % 7
            blocks += [weekday == np.arange(7), weekday >= 5]
        if self.yearly:
            blocks.append(_waves(days / DAYS_A_YEAR, harmonics=1))
        return np.nan_to_num(np.hstack(blocks))


@saved("encoder", "numbers measures standardiser counts count_scale others")
@dataclass(frozen=True)
class Encoder:
    """Turns columns into a finite matrix: a CSR array when it is wide and mostly zero.

    Of the columns `numbers`, the `measures` are standardised and the `counts` stay sparse.
    """

    numbers: tuple[str, ...]
    measures: Ints
    standardiser: Standardiser
    counts: Ints
    count_scale: Floats
    others: dict[str, OneHot | Calendar]

    @classmethod
    def learn(cls, columns: Columns) -> Encoder:
        is_count = count_columns(columns.numbers)
        measures, counts = np.flatnonzero(~is_count), np.flatnonzero(is_count)
        others: dict[str, OneHot | Calendar] = {
            name: OneHot.learn(each) for name, each in columns.labels.items()
        }
        others |= {name: Calendar.learn(seconds) for name, seconds in columns.dates.items()}
        standardiser = Standardiser.learn(some_columns(columns.numbers, measures))
        scale = count_scale(some_columns(columns.numbers, counts))
        return cls(columns.number_names, measures, standardiser, counts, scale, others)

    def encode(self, columns: Columns) -> Matrix:
        numbers = columns.select(self.numbers)
        blocks = [*self.standardiser.scale(some_columns(numbers, self.measures))]
        if len(self.counts):
            blocks.append(scaled_counts(some_columns(numbers, self.counts), self.count_scale))
        blocks += [kind.encode(columns, name) for name, kind in self.others.items()]
        blocks = [block for block in blocks if block.shape[1]] or blocks[:1]
        if not self._is_sparse:
            return (
                dense(blocks[0]).astype(float, copy=False)
                if len(blocks) == 1
                else side_by_side(*map(dense, blocks))
            )
        parts = [
            part if sparse.issparse(part) else scaled_counts(part, np.ones(part.shape[1])) for part in blocks
        ]
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def note_unseen_levels(self, columns: Columns) -> None:
        """Count the rows whose level training never saw. A rare level of a long list is not news."""
        for name, kind in self.others.items():
            if isinstance(kind, OneHot) and len(kind.levels) < MAX_LEVELS:
                labels = columns.label(name)
                if len(unseen := labels[(labels.numbers_in(kind.levels) < 0) & (labels.codes >= 0)]):
                    note(
                        f"{len(unseen):,} of {len(labels):,} rows have a {name!r} that training never saw, "
                        f"which counts as missing: {listing(dict.fromkeys(unseen.tolist()))}."
                    )

    @cached_property
    def _is_sparse(self) -> bool:
        levels = sum(len(kind.levels) for kind in self.others.values() if isinstance(kind, OneHot))
        return len(self.counts) + levels >= MIN_COUNT_COLUMNS


@saved("encoding", "context usual varying attributes")
@dataclass(frozen=True)
class Encoding:
    """What fitting learned about the context and the items' attributes.

    Attributes:
        context: the encoder of a row's columns.
        usual: each item's attributes, for wherever a request does not give them.
        varying: the attributes that the training rows gave pair by pair.
        attributes: the encoder of those of an item, or of a pair.
    """

    context: Encoder
    usual: Columns
    varying: tuple[str, ...]
    attributes: Encoder

    @classmethod
    def learn(cls, context: Columns, catalogue: Columns, items: Ints, offers: Columns | None) -> Encoding:
        """From the rows, a row an item, and the attributes of some pairs with the item of each."""
        if offers is None:
            return cls(Encoder.learn(context), catalogue, (), Encoder.learn(catalogue))
        typical = _typical(offers, items, len(catalogue))
        usual = catalogue.filled_from(Columns.join([typical, catalogue[:0]]))
        sample = slice(None, None, 1 + len(items) // 200_000)
        pairs = offers[sample].filled_from(usual[items[sample]])
        return cls(Encoder.learn(context), usual, tuple(offers.names), Encoder.learn(pairs))

    @cached_property
    def item_features(self) -> Matrix:
        """Items x features: the usual attributes, encoded."""
        return self.attributes.encode(self.usual)


def _typical(offers: Columns, items: Ints, n_items: int) -> Columns:
    """Each item's mean of each number, and its latest level or date."""
    members = indicators(items, n_items, float).T
    if sparse.issparse(offers.numbers):
        means = sparse.csr_array(
            sparse.diags_array(1 / np.maximum(members.sum(axis=1), 1)) @ members @ offers.numbers
        )
    else:
        seen = ~np.isnan(offers.numbers)
        counts = members @ seen
        means = members @ np.where(seen, offers.numbers, 0) / np.where(counts > 0, counts, np.nan)

    def latest(values: Array, filled: Array, empty: float) -> Array:
        column = np.full(n_items, empty, values.dtype)
        column[items[filled]] = values[filled]
        return column

    labels = {name: Labels(latest(c.codes, c.codes >= 0, -1), c.names) for name, c in offers.labels.items()}
    dates = {name: latest(days, ~np.isnan(days), np.nan) for name, days in offers.dates.items()}
    return Columns(means, offers.number_names, labels, dates)


def _waves(cycles: Floats, harmonics: int) -> Floats:
    angles = 2 * np.pi * (cycles % 1) * np.arange(1, harmonics + 1)
    return np.hstack([np.sin(angles), np.cos(angles)])
