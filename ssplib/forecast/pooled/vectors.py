"""A vector for each user and each item, whose inner product says something about the pair."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Mask

from ...data import Log, Requests
from ...data.indexing import take_or
from ...data.matrices import principal_axes
from ...data.pairs import row_chunks
from ...storage.saved import saved
from .ids import Users

MAX_VECTOR_CELLS = 10_000_000
EXTRA_COUNT = 15.0  # keeps a user or an item with few pairs from looking extreme


@saved("vectors", "users of_users of_items places")
@dataclass(frozen=True)
class Vectors:
    """An item's vector is `of_items[places[item]]`: the first, for a new item. A new user's is zero."""

    users: Users
    of_users: Floats
    of_items: Floats
    places: Ints

    def products(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        left = take_or(self.of_users, self.users.numbers(requests))
        places = take_or(self.places, items)
        if len(left) * len(self.of_items) <= 10 * len(rows):
            return (left @ self.of_items.T)[rows, places]
        return products(left, self.of_items, rows, places)


@dataclass(frozen=True)
class Meetings:
    """The pairs of a log that have a user and a value, by user, with the users and items numbered afresh.

    Attributes:
        pairs: their places in the log.
        users, items: by pair, the fresh numbers.
        user_numbers, item_numbers: by fresh number, the log's own.
    """

    log: Log
    pairs: Ints
    user_numbers: Ints
    users: Ints
    item_numbers: Ints
    items: Ints

    @classmethod
    def of(cls, log: Log) -> Meetings:
        numbers = Users.of(log).numbers(log)[log.rows]
        counted = True if log.pair_weights is None else log.pair_weights > 0
        pairs = np.flatnonzero((numbers >= 0) & counted & ~np.isnan(log.values))
        pairs = pairs[np.argsort(numbers[pairs], kind="stable")]
        users, items = (np.unique(each[pairs], return_inverse=True) for each in (numbers, log.items))
        return cls(log, pairs, *users, *items)

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_numbers), len(self.item_numbers)

    def held_out(self) -> Mask:
        """A random fifth of the pairs."""
        return np.random.default_rng(0).random(len(self)) < 0.2

    def lifts(self, marked: Mask, rank: int) -> tuple[Floats, Floats]:
        """Vectors whose product is how much likelier a pair is to be marked than its two counts suggest.

        This is correspondence analysis. The strongest axes come first, and large logs get fewer.
        """
        pairs = self.users[marked], self.items[marked]
        left, right = (
            (np.bincount(each, minlength=count)[:, None] + EXTRA_COUNT) ** -0.5
            for each, count in zip(pairs, self.shape, strict=True)
        )
        table = sparse.csr_array((left[pairs[0], 0] * right[pairs[1], 0], pairs), self.shape, np.float32)
        axes, strengths = principal_axes(table, 1 + min(rank, MAX_VECTOR_CELLS // max(sum(self.shape), 1)))
        # The first axis only repeats the counts. The weakest shows the level of the noise.
        shrinks = len(pairs[0]) * (1 - (strengths[-1:] / (strengths[1:] + 1e-30)) ** 2)
        axes = axes[:, 1:]
        return (left * (table @ axes)).astype(np.float32), (right * axes * shrinks).astype(np.float32)

    def vectors(self, left: Floats, right: Floats, new_item: Floats | float = 0.0) -> Vectors:
        """From vectors by the fresh numbers."""
        users, places = Users.of(self.log), np.zeros(self.log.n_items, np.int32)
        of_users = np.zeros((len(users), left.shape[1]), np.float32)
        of_users[self.user_numbers], places[self.item_numbers] = left, 1 + np.arange(len(right))
        of_items = np.vstack([np.broadcast_to(new_item, right.shape[1]), right], dtype=np.float32)
        return Vectors(users, of_users, of_items, places)


def products(left: Floats, right: Floats, users: Ints, items: Ints) -> Floats:
    """The inner product of each pair's two vectors."""
    values = np.empty(len(users))
    for chunk in row_chunks(len(users), left.shape[1]):
        values[chunk] = np.einsum("ij,ij->i", left[users[chunk]], right[items[chunk]])
    return values
