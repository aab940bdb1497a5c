"""The scales on which an item can be linear in the features, and the way back from each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log
from ...storage.saved import saved
from .cells import Cells

# "log" is least squares on logarithms; "gamma" goes on from there to fit the mean itself.
# "bent" learns how each item's curve departs from the exponential.
# "reciprocal" is a speed, when the cost is a time. Only saved models have it.
LinkName = Literal["identity", "log", "gamma", "bent", "reciprocal", "logit"]

MIN_ROWS_FOR_RATIOS = 30
STRAY_SHARE = 0.005


def suitable_links(log: Log) -> list[LinkName]:
    """The links that the values allow, the safest first."""
    if log.totals is not None:
        return ["identity"]
    values, counts = log.values, log.counts
    low, high = values.min(), values.max()
    if log.schema.network is None and low < high and ((values == low) | (values == high)).all():
        return ["logit"]
    sums, strays = np.bincount(log.items, values, log.n_items), STRAY_SHARE * len(values)
    # A few stray values at or below zero should not rule out the ratio scales.
    if (sums < 0).any() or np.median(counts[counts > 0]) < MIN_ROWS_FOR_RATIOS or (values < 0).sum() > strays:
        return ["identity"]
    zeros = (values <= 0).sum() - counts[sums <= 0].sum()
    return ["identity", "gamma"] if zeros > strays else ["identity", "gamma", "log", "bent"]


@saved("link", "name origin gain bounds bend")
@dataclass(frozen=True, eq=False)
class Link:
    """An item's value is `origin + gain * curve(score)`, with the score kept within `bounds`."""

    name: LinkName
    origin: Floats
    gain: Floats
    bounds: Floats
    bend: Floats | None = None

    @classmethod
    def learn(cls, name: LinkName, cells: Cells, log: Log) -> Link:
        low, high, mean, spread = cells.statistics
        ones, bounds = np.ones(cells.n_items), np.full((2, cells.n_items), [[-np.inf], [np.inf]], np.float32)
        if name == "logit":
            return cls(name, log.values.min() * ones, np.ptp(log.values) * ones, bounds)
        # Thin items are measured from one origin, so that they can be compared and pooled.
        origin = np.where(np.isnan(mean) | cells.is_thin, np.nanmean(mean), mean)
        if name == "identity":
            link = cls(name, origin, (np.nanmax(spread + np.abs(mean - origin)) or 1) * ones, bounds)
        else:
            link = cls(name, 0 * ones, np.where(origin > 0, origin, 1), bounds)
        # A forecast stays near an edge's readings, however few, and positive if they were. Actions share a
        # range: one that was bought the only time that it was shown may well earn nothing the next.
        is_shared = np.isnan(low) | (log.schema.network is None)
        low, high = np.where(is_shared, np.nanmin(low), low), np.where(is_shared, np.nanmax(high), high)
        # A short edge varies less than a typical one, however much its few readings leave open.
        scale = np.where(low > 0, np.minimum(cells.scale, high), cells.scale)
        margin = 1.5 * (high - low) + 3 * scale / np.sqrt(np.maximum(cells.counts, 1))
        floor = np.where(low > 0, low / 2, -np.inf if name == "identity" else 0.005 * link.gain)
        ends = np.array([np.maximum(low - margin, floor), high + margin])
        bounds[:] = np.sort(link.targets(ends, np.arange(cells.n_items)), axis=0)
        return link

    def relative(self, values: Floats, items: Ints) -> Floats:
        """Values on the scale of `curve`."""
        return (values - self.origin[items]) / self.gain[items]

    def targets(self, values: Floats, items: Ints) -> Floats:
        """Values on the scale of the scores. For the logit, which has none, they are 0 and 1."""
        relative = self.relative(values, items)
        if self.name in ("identity", "logit"):
            return relative
        relative[relative <= 0] = 0.1
        return np.log(relative)

    def curve(self, scores: Floats, items: Ints | slice = slice(None)) -> Floats:
        """Turn scores into relative values, in place."""
        if self.name == "logit":
            return logistic(scores)
        if self.bend is not None:
            bent(scores, self.bend[:, items])
        low, high = self.bounds[:, items]
        np.minimum(np.maximum(scores, low, out=scores), high, out=scores)
        if self.name == "identity":
            return scores
        if self.name == "reciprocal":
            return np.reciprocal(np.maximum(scores + 1, 1e-6, out=scores), out=scores)
        return np.exp(scores, out=scores)


def bent(scores: Floats, bend: Floats) -> Floats:
    """Add each item's cubic to its scores, in place. Beyond the range that was seen it stays level."""
    least, most, linear, square, cube = bend
    inner = np.minimum(np.maximum(scores, least), most)
    scores += ((cube * inner + square) * inner + linear) * inner
    return scores


def logistic(scores: Floats) -> Floats:
    """The logistic function, in place. Several times quicker than SciPy's in single precision."""
    np.exp(np.minimum(-scores, 50, out=scores), out=scores)
    scores += 1
    return np.reciprocal(scores, out=scores)
