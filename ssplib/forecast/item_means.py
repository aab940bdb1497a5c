"""Each item's mean, whatever the context: the static choice."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Ints

from ..data import Log, Requests
from ..data.indexing import by_item
from ..storage.saved import saved


@saved("item-levels", "levels")
@dataclass(frozen=True, eq=False)
class ItemLevels:
    """A value for each item, and one more for new ones."""

    levels: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        return by_item(self.levels, items)

    def forecast_rows(self, requests: Requests) -> Floats:
        return np.tile(by_item(self.levels, np.arange(requests.n_items)), (len(requests), 1))


@saved("item means forecaster")
@dataclass
class ItemMeans:
    """Weighted means, or least squares on totals. Rewards are shrunk together by empirical Bayes."""

    def fit(self, log: Log) -> ItemLevels:
        values = log.shares if log.exposures is None else log.shares / log.exposures
        weights = log.pair_weights
        mass = np.bincount(log.items, weights, log.n_items + 1)
        sums = np.bincount(log.items, values if weights is None else weights * values, len(mass))
        seen = mass > 0
        centre = sums.sum() / (mass.sum() or 1)
        means = np.where(seen, sums / np.where(seen, mass, 1), centre)
        if log.totals is not None:
            return ItemLevels(_from_totals(log, centre))
        if log.schema.network is None and seen.any():
            squares = (values - means[log.items]) ** 2 * (1 if weights is None else weights)
            noise = (squares.sum() + values.var()) / (1 + len(values) - int(seen.sum()))
            centre, penalty = empirical_bayes(means[seen], mass[seen], noise)
            means = centre + (means - centre) * mass / (mass + penalty)
        return ItemLevels(means)


def empirical_bayes(means: Array, mass: Array, noise: Any, least: float = 0.002) -> tuple[float, float]:
    """The centre of some groups' true means, and noise over their variance, by the method of moments."""
    if not noise > 1e-18 * np.mean(means**2):
        return float(means.mean()), 1e-12
    variance = noise
    for _ in range(5):
        trust = variance / (variance + noise / mass)
        centre = trust @ means / trust.sum()
        variance = max(trust**2 @ ((means - centre) ** 2 - noise / mass) / (trust @ trust), least * noise)
    return float(centre), float(noise / variance)


def sums_design(log: Log) -> tuple[sparse.csr_array, Floats]:
    """Equations x pairs, and their right sides: one for each known value, and one for each total."""
    is_known = ~np.isnan(log.values)
    is_first = is_known | (np.diff(log.rows, prepend=-1) > 0) | np.roll(is_known, 1)
    rows = log.rows[is_first]
    root = np.ones(len(rows)) if log.weights is None else np.sqrt(log.weights[rows])
    starts = np.r_[np.flatnonzero(is_first), len(is_first)]
    entries = np.repeat(root, np.diff(starts)) * (1 if log.exposures is None else log.exposures)
    sides = np.where(is_known[is_first], log.values[is_first], log.row_totals[rows])
    return sparse.csr_array((entries, np.arange(len(is_first)), starts)), root * sides


def _from_totals(log: Log, centre: float) -> Floats:
    from scipy.sparse.linalg import lsqr

    sums, sides = sums_design(log)
    design = sparse.csr_array((sums.data, log.items, sums.indptr), (len(sides), log.n_items + 1))
    return centre + lsqr(design, sides - centre * sums.sum(axis=1), damp=1, atol=1e-4, iter_lim=30)[0]
