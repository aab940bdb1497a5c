"""What training knows about each edge's cost, including edges that it never saw."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Log
from ..data.matrices import dense
from ..data.pairs import row_chunks, spaced_rows
from ..errors import InputError
from ..forecast.protocol import Forecast, forecast_pairs
from ..storage.saved import saved

# Among many guesses a search finds the lowest, so an edge that nobody drove is marked up.
CAUTION = 1.1
# No edge is forecast below this share of its least reading.
FLOOR_SHARE = 0.25
# A static cost that only the forecaster knows is its mean over this many rows.
STATIC_ROWS = 12


@saved("edge costs", "means floors unobserved undriven markups")
@dataclass(frozen=True)
class EdgeCosts:
    """Each edge's mean cost and the least that may be forecast for it.

    Attributes:
        unobserved: the edges with no reading and no attribute to go by. They are a last resort.
        undriven, markups: the edges that are forecast from their attributes alone, and a factor for each.
    """

    means: Floats
    floors: Floats
    unobserved: Ints
    undriven: Ints = field(default_factory=lambda: np.empty(0, int))
    markups: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, log: Log) -> EdgeCosts:
        """From the readings alone. An edge that has none counts as a typical one."""
        (weights, sums), least = np.zeros((2, log.n_items)), np.full(log.n_items, np.inf)
        for chunk in row_chunks(len(log), len(log.observed) // len(log)):
            part = log[chunk]
            seen = ~np.isnan(part.shares)
            edges, values, each = part.items[seen], part.shares[seen], part.pair_weights
            # A share of a total only stands in for an edge that was never timed alone.
            guessed = np.isnan(part.values[seen])
            each = np.where(guessed, 1e-12, 1) * (1 if each is None else each[seen])
            weights += np.bincount(edges, each, log.n_items)
            sums += np.bincount(edges, each * values, log.n_items)
            np.minimum.at(least, edges, np.where(guessed, values / 1000, values))
        if not (seen := weights > 0).any():
            raise InputError("costs has no observed value: every one is NaN or infinite")
        means = sums / np.where(seen, weights, 1)
        floors = np.where(least < 0, -np.inf, FLOOR_SHARE * least)
        means[~seen] = floors[~seen] = np.median(np.abs(means[seen]))
        return cls(means, floors, np.flatnonzero(~seen))

    def informed(self, log: Log, forecast: Forecast) -> EdgeCosts:
        """The same, with the forecaster's word on each edge that was never timed alone."""
        timed = np.zeros(log.n_items, bool)
        timed[log.items if log.totals is None else log.items[~np.isnan(log.values)]] = True
        edges, sample = np.flatnonzero(~timed), log[spaced_rows(len(log), STATIC_ROWS)]
        rows = np.arange(len(sample)).repeat(len(edges))
        guesses = forecast_pairs(forecast, sample, rows, np.tile(edges, len(sample)))
        means, floors = self.means.copy(), self.floors.copy()
        means[edges] = guesses.reshape(len(sample), len(edges)).mean(axis=0)
        never = self.unobserved
        known = _described(log, never) & (means[never] > 0)
        undriven = never[known]
        sensible = _held_to_attributes(log, means, undriven)
        floors[undriven] = FLOOR_SHARE * sensible
        costs = EdgeCosts(means, floors, never[~known], undriven, CAUTION * sensible / means[undriven])
        return replace(costs, means=costs.plausible(means))

    @cached_property
    def signed(self) -> bool:
        """Whether any cost was negative."""
        return bool((self.floors < 0).any())

    def plausible(self, forecast: Floats, edges: Ints | slice = slice(None)) -> Floats:
        """A forecast of some edges, in its last axis, kept from making bargains of its errors."""
        marked_up = forecast * self._factors[edges] if len(self.undriven) else forecast
        return np.maximum(marked_up, self.floors[edges])

    def without_caution(self, costs: Floats, edges: Ints) -> Floats:
        """Plausible costs less the markup, which is for choosing a route and not for timing it."""
        return costs / self._cautions[edges] if len(self.undriven) else costs

    def penalties(self, costs: Floats) -> Floats:
        """Rows x 1: what a search adds for a last resort. It is well over the cost of any route."""
        return 4 * np.abs(costs).sum(axis=1, keepdims=True) + np.finfo(float).tiny

    def for_search(self, costs: Floats) -> Floats:
        """Rows x edges under which a route takes as few last resorts as it can."""
        if not len(self.unobserved):
            return costs
        dearer = costs.copy()
        dearer[:, self.unobserved] += self.penalties(costs)
        return dearer

    @cached_property
    def _factors(self) -> Floats:
        markups = np.ones(len(self.means))
        markups[self.undriven] = self.markups
        return markups

    @cached_property
    def _cautions(self) -> Floats:
        return np.where(np.isin(np.arange(len(self.means)), self.undriven), CAUTION, 1)


def _described(log: Log, edges: Ints) -> Mask:
    """Whether each edge has an attribute that some driven edge has too: a number, or the same level."""
    if log.encoding is None or not len(edges):
        return np.zeros(len(edges), bool)
    usual, driven = log.encoding.usual, log.counts > 0
    known = ~np.isnan(dense(usual.numbers))
    described = (known[edges] & known[driven].any(axis=0)).any(axis=1)
    for labels in usual.labels.values():
        described |= (labels.codes[edges] >= 0) & np.isin(labels.codes[edges], labels.codes[driven])
    return np.asarray(described)


def _held_to_attributes(log: Log, means: Floats, edges: Ints) -> Floats:
    """Some edges' means, kept as near to a power law in the attributes as every driven edge's is.

    A forecaster need not read attributes. One that does not would price a motorway as an average street.
    """
    if log.encoding is None or not len(edges):
        return means[edges]
    numbers, driven = dense(log.encoding.usual.numbers), (log.counts > 0) & (means > 0)
    usable = (numbers[driven] > 0).mean(axis=0) > 0.5 if driven.any() else np.zeros(numbers.shape[1], bool)
    logs = np.log(np.where(numbers[:, usable] > 0, numbers[:, usable], np.nan))
    design = np.c_[np.ones(len(means)), np.nan_to_num(logs - np.nanmean(logs[driven], axis=0))]
    if driven.sum() <= design.shape[1] or not usable.any():
        return means[edges]
    fitted = design @ np.linalg.lstsq(design[driven], np.log(means[driven]), rcond=1e-6)[0]
    extremes = np.quantile(np.log(means[driven]) - fitted[driven], [[0], [1]])
    low, high = np.exp(np.clip(fitted[edges] + extremes, -200, 200))
    return np.where(np.isnan(logs[edges]).any(axis=1), means[edges], np.clip(means[edges], low, high))
