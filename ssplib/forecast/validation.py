"""The held-out pairs on which members are compared, and the loss that compares them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Log
from ..data.indexing import group_means
from ..data.pairs import spaced_rows
from .folds import Folds

PAIRS, FEWEST_PAIRS, MOST_PAIRS = 150_000, 24_000, 400_000
MANY_NUMBERS = 30
FEWEST_ITEMS, MOST_ITEMS = 6, 400
# An error that all of a row's or user's items share changes no choice, so it counts for only this much.
SHARED_ERROR = 0.25


@dataclass
class Validation:
    """A sample of a log's pairs, at `places` in it. A held-out forecast is a value for each of them."""

    log: Log
    folds: Folds
    places: Ints
    is_discounted: bool = False

    @classmethod
    def of(cls, log: Log, folds: Sequence[slice], seed: int | None) -> Validation:
        places = np.arange(len(log.items)) if has_sums(log) else _of_some_items(log, seed)
        if len(places) > MOST_PAIRS:
            kept = np.zeros(len(log), bool)
            kept[spaced_rows(len(log), len(log) * MOST_PAIRS // len(places))] = True
            places = places[kept[log.rows[places]]]
        sample = cls(log, Folds(folds), places)
        is_ordered = log.times is not None or sample._is_series()
        return cls(log, Folds(folds, (len(folds) + 1) // 2), places) if is_ordered else sample

    @cached_property
    def rows(self) -> Ints:
        return self.log.rows[self.places]

    @cached_property
    def items(self) -> Ints:
        return self.log.items[self.places]

    @cached_property
    def values(self) -> Floats:
        return self.log.shares[self.places] / self._exposures

    @cached_property
    def spans(self) -> Sequence[slice]:
        """Each fold's pairs."""
        return self.folds.among(self.rows).slices

    def residuals(self, forecast: Floats, fold: int | None = None) -> Floats:
        """Weighted errors, whose squares add up to the loss on the scored folds or on one."""
        span = slice(self.spans[self.folds.scored[0]].start, None) if fold is None else self.spans[fold]
        errors = forecast[span] - self.values[span]
        scaled, groups = errors * self._scales[span], self._groups[span]
        if has_sums(self.log):
            return np.asarray(np.bincount(groups - groups[:1], scaled), float)
        return scaled - (1 - SHARED_ERROR**0.5) * group_means(groups, scaled)[groups]

    def loss(self, forecast: Floats, fold: int | None = None) -> float:
        residuals = self.residuals(forecast, fold)
        return float(residuals @ residuals)

    def likeliest_share(self, base: Floats, rival: Floats) -> float | None:
        """The rival's share of a mixture, by Gamma deviance. None unless the values are edges' own costs.

        Squared errors of a few jams would otherwise decide it, though routes are chosen in every row.
        """
        span = slice(self.spans[self.folds.scored[0]].start, None)
        if self.log.schema.network is None or has_sums(self.log) or self.values.min() <= 0:
            return None
        shares, values = np.linspace(0.1, 1, 10), self.values[span]
        weights = None if self.log.weights is None else self.log.weights[self.rows[span]]
        means = (np.maximum(base[span] + share * (rival - base)[span], values.min()) for share in shares)
        return float(shares[np.argmin([np.average(values / m + np.log(m), weights=weights) for m in means])])

    def discount_large_values(self, forecast: Floats) -> None:
        """Noise in positive values grows with their size. Stop the largest from deciding everything."""
        if not self.is_discounted and not has_sums(self.log):
            means = self._item_means(self.values)
            self._scales[:] /= np.clip(forecast / np.where(means > 0, means, 1), 0.03, 1000) ** 0.75
        self.is_discounted = True

    @cached_property
    def _exposures(self) -> Floats:
        return np.ones(len(self.places)) if self.log.exposures is None else self.log.exposures[self.places]

    @cached_property
    def _groups(self) -> Ints:
        """Each pair's sum, or its user, or else its row, numbered from 0."""
        log, keys = self.log, self.rows
        if has_sums(log):
            is_summed = np.isnan(log.values[self.places]) | (False if log.trips is None else log.trips[keys])
            return np.cumsum(~is_summed | (np.diff(keys, prepend=-1) > 0)) - 1
        if log.users is not None:
            keys = np.where(log.users.codes[keys] >= 0, -1 - log.users.codes[keys], keys)
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def _scales(self) -> Floats:
        weights = 1.0 if self.log.weights is None else self.log.weights[self.rows]
        if has_sums(self.log):  # a total's variance grows with the number of its parts
            return np.sqrt(weights / np.bincount(self._groups)[self._groups]) * self._exposures
        # A logger's favourites fill most of a log, but the hard choices are among the other items.
        scales = np.sqrt(weights * self._exposures) / (self.log.counts[self.items] + 10) ** 0.25
        spreads = np.sqrt(self._item_means((self.values - self._item_means(self.values)) ** 2))
        typical = np.sqrt(np.mean(spreads**2)) or 1.0
        # Every edge gets a say, unless they are too thinly seen to have scales of their own.
        if (
            self.log.schema.network is not None
            and len(self.log.items) > 0.8 * len(self.log) * self.log.n_items
        ):
            return scales * self._seen_in_training() / (spreads + 0.05 * typical)
        return scales * self._seen_in_training() / typical

    def _seen_in_training(self) -> Mask:
        """Unseen items are forecast by other means, so they must not sway the weights of the rest."""
        counts = np.array(
            [np.bincount(self.items[span], None, self.log.n_items) for span in self.spans], float
        )
        trained = self.folds.combine(counts) > 0
        return np.concatenate(
            [seen[self.items[span]] for seen, span in zip(trained, self.spans, strict=False)]
        )

    def _item_means(self, values: Floats) -> Floats:
        return group_means(self.items, values)[self.items]

    def _is_series(self) -> bool:
        """Whether a table of costs with many numbers, such as past readings, seems to be in time order."""
        log = self.log
        if log.schema.network is None or (
            log.offers is None and len(log.context.number_names) < MANY_NUMBERS
        ):
            return False
        above = 1.0 * (self.values > self._item_means(self.values))
        swings = (above - self._item_means(above))[np.argsort(self.items, kind="stable")]
        return bool(abs(swings[1:] @ swings[:-1]) > max(0.1, 4 / len(self.log) ** 0.5) * (swings @ swings))


def has_sums(log: Log) -> bool:
    """Whether rows are judged by their totals."""
    return log.totals is not None or log.trips is not None


def _of_some_items(log: Log, seed: int | None) -> Ints:
    """Every pair of some items, on which a model for each item is tried quickly."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(log.counts))
    enough, few = np.searchsorted(np.cumsum(log.counts[order]), [PAIRS, FEWEST_PAIRS]) + 1
    # What is known of a user shows only among many of that user's items.
    count = enough if log.users is not None else min(enough, max(few, MOST_ITEMS))
    chosen = np.zeros(log.n_items, bool)
    chosen[order[: max(count, FEWEST_ITEMS)]] = True
    return np.flatnonzero(chosen[log.items])
