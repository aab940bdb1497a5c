"""Requests and what came of them, as long arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from oracles.arrays import Floats, Ints, Mask, Matrix, Rows

from ..errors import InputError
from ..limits import MAX_DENSE_CELLS, check_limit
from ..names import Names
from .columns import Columns, Labels
from .encoding import Encoding
from .indexing import group_means
from .pairs import Pairs
from .requests import Requests
from .schema import Schema


@dataclass(frozen=True, eq=False, kw_only=True)
class Log(Requests):
    """What was seen in each row: the costs of some edges, or the rewards of some actions.

    Attributes:
        observed: the pairs that were timed or shown, in driving or slot order. An edge may repeat.
        values: by pair, the cost or reward; NaN where only the row's total is known.
        totals: by row, the sum over its pairs if only that was seen, and otherwise NaN.
        trips: by row, whether its pairs are one vehicle's route.
        weights: by row, how much it counts.
        positions: by pair, the slot that it was shown in, from 0.
        exposures: by pair, the attention that its slot gets: the mean value is that times the item's appeal.
        propensities: by pair, the chance that the action was anywhere in the shown set.
        slot_probabilities: by pair, instead: the chance of the action given the earlier slots.
        pair_propensities: the chance that two actions are both shown; actions x actions, or that by row.
        catalogue: a row of attributes an item: the graph's own, or a table of action features.
        origins, lines: by row, the file that it came from, and by pair its line there.
    """

    BY_ROW: ClassVar[tuple[str, ...]] = (*Requests.BY_ROW, "totals", "trips", "weights", "origins")
    BY_PAIR: ClassVar[dict[str, tuple[str, ...]]] = Requests.BY_PAIR | {
        "observed": ("values", "positions", "exposures", "propensities", "slot_probabilities", "lines")
    }

    observed: Pairs
    values: Floats
    totals: Floats | None = None
    trips: Mask | None = None
    weights: Floats | None = None
    positions: Ints | None = None
    exposures: Floats | None = None
    propensities: Floats | None = None
    slot_probabilities: Floats | None = None
    pair_propensities: Floats | None = None
    catalogue: Columns | None = None
    origins: Labels | None = None
    lines: Ints | None = None

    @classmethod
    def of_matrix(cls, X: Matrix, values: Floats) -> Log:
        """From rows x features, and rows x items of values with NaN for one that was not seen."""
        context, seen = Columns.of(X), ~np.isnan(values)
        kinds = dict.fromkeys(context.number_names, "number")
        schema = Schema(kinds, by_name=False, actions=Names(range(values.shape[1])))
        return cls(schema=schema, context=context, observed=Pairs.of_mask(seen), values=values[seen])

    def __getitem__(self, rows: Rows) -> Self:
        part, pairs = super().__getitem__(rows), self.pair_propensities
        return part if pairs is None or pairs.ndim == 2 else replace(part, pair_propensities=pairs[rows])

    @property
    def rows(self) -> Ints:
        """By pair, the row."""
        return self.observed.rows

    @property
    def items(self) -> Ints:
        """By pair, the edge or action."""
        return self.observed.items

    @property
    def appeals(self) -> Floats:
        """By pair, what a forecaster learns: the value, had its slot been the most seen."""
        return self.values if self.exposures is None else self.values / self.exposures

    @property
    def pair_weights(self) -> Floats | None:
        """By pair, how much its appeal counts; None if all count alike."""
        if self.weights is None:
            return self.exposures
        return self.weights[self.rows] * (1 if self.exposures is None else self.exposures)

    @cached_property
    def row_weights(self) -> Floats:
        """By row, how much it counts beside an average one."""
        return np.ones(len(self)) if self.weights is None else self.weights / (self.weights.mean() or 1)

    @property
    def relative_weights(self) -> Floats:
        """By pair, its weight, where that of an average row in the best slot is 1."""
        return self.row_weights[self.rows] * (1 if self.exposures is None else self.exposures)

    @cached_property
    def counts(self) -> Ints:
        """How often each item was observed, alone or in a total."""
        return np.bincount(self.items, minlength=self.n_items)

    @cached_property
    def row_totals(self) -> Floats:
        """Each row's sum, whether that or its parts were seen; NaN if a part is unknown."""
        sums = self.observed.sums(self.values)
        return sums if self.totals is None else np.where(np.isnan(self.totals), sums, self.totals)

    @cached_property
    def shares(self) -> Floats:
        """By pair, the value, or an equal share of the row's total: a first guess for simple methods."""
        if self.totals is None:
            return self.values
        equal = (self.totals / np.maximum(self.observed.sizes, 1))[self.rows]
        return np.where(np.isnan(self.values), equal, self.values)

    def matrix(self) -> Floats:
        """Rows x items: the mean value seen, or NaN. Take some rows first if that is large."""
        shape = len(self), self.n_items
        if self.observed.is_complete(self.n_items):
            return self.values.reshape(shape)
        check_limit("cells in a table of rows x items", shape[0] * shape[1], MAX_DENSE_CELLS)
        seen = ~np.isnan(self.values)
        cells = self.rows[seen].astype(np.intp) * shape[1] + self.items[seen]
        return group_means(cells, self.values[seen], shape[0] * shape[1], empty=np.nan).reshape(shape)

    @property
    def costs(self) -> Floats:
        """Rows x edges, as `PathGrid.fit` takes them beside `X`: NaN is not observed, and inf closed."""
        return np.where(self.allowed(), self.matrix(), np.inf)

    def feedback(self) -> dict[str, Any]:
        """The arrays that `SetSelect.fit` takes beside `X`, for scikit-learn's pipelines and searches."""
        chances = {"propensities": self.propensities, "slot_probabilities": self.slot_probabilities}
        restricted = not (self.candidates is None and self.excluded is None and self.banned is None)
        return {
            "rewards": self.observed.slots(self.values, np.nan) if self.totals is None else self.totals,
            "shown": self.observed.slots(),
            **{name: self.observed.slots(each, np.nan) for name, each in chances.items() if each is not None},
            "allowed": self.allowed() if restricted else None,
        }

    def time_order(self) -> Rows:
        """The rows by their time. Held-out blocks and intervals count on that.

        Without times, each user's rows are spread over the whole log. Files are often sorted by user and
        item, and a held-out block would then hold only strangers, or only new items.
        """
        times = self.times
        if times is None and self.users is not None:
            users = self.users.codes + 1
            counts, ranks = np.bincount(users), np.empty(len(users))
            scrambled = np.sin(self.observed.sums(self.items) + users * 0.618) * 1e4 % 1
            ranks[np.lexsort((scrambled, users))] = Pairs.of_sizes(counts, users).ranks
            times = (ranks + np.random.default_rng(0).random(len(counts))[users]) / counts[users]
        in_order = times is None or (times[1:] >= times[:-1]).all()
        return slice(None) if in_order else np.argsort(np.asarray(times), kind="stable")

    def in_time_order(self) -> Self:
        """The rows in `time_order`."""
        return self[self.time_order()]

    def self_encoded(self) -> Self:
        """The log with the features that its own rows suggest."""
        if not len(self.observed):
            raise InputError("nothing was observed, so there is nothing to learn from")
        catalogue = Columns.empty(self.n_items) if self.catalogue is None else self.catalogue
        items = self.items if self.offered is None else self.offered.items
        return self.encoded(Encoding.learn(self.context, catalogue, items, self.offers))

    def with_relative_weights(self) -> Self:
        """Weights of mean 1, so that their unit cannot act as a penalty. Rows of weight 0 are left out."""
        if self.weights is None:
            return self
        if not (counted := self.weights > 0).any():
            raise InputError("every row has a weight of 0")
        log = replace(self, weights=self.weights / self.weights[counted].mean())
        return log if counted.all() else log[np.flatnonzero(counted)]

    def prepared(self) -> Self:
        """The log as a forecaster learns from it."""
        return self.with_relative_weights().in_time_order().self_encoded()

    def place(self, pair: int) -> str:
        """Where the user finds an observation."""
        row = int(self.rows[pair])
        if self.lines is None or self.origins is None:
            return f"row {row if self.lines is None else self.lines[pair]}"
        return f"{self.origins.names[self.origins.codes[row]]} {self.lines[pair]}"
