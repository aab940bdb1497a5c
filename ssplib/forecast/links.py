"""The scales on which a column can be linear in the features, and the way back from each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from oracles.arrays import Floats, Ints

from ..storage.saved import saved
from .cells import Cells

# "log" is least squares on logarithms; "gamma" goes on from there to fit the mean itself.
# "bent" learns how each column's curve departs from the exponential.
# "reciprocal" is a speed, when the cost is a time.
LinkName = Literal["identity", "log", "gamma", "bent", "reciprocal", "logit"]

MIN_ROWS_FOR_RATIOS = 30
LOG_MARGIN = 1.0
STRAY_SHARE = 0.005


def suitable_links(cells: Cells) -> list[LinkName]:
    """The links that the values allow, the safest first."""
    low, high, mean, spread = cells.statistics[:, cells.counts > 0]
    counts, ends = cells.counts[cells.counts > 0], (low.min(), high.max())
    if ends[0] < ends[1] and all(np.isin(block.values, ends).all() for block in cells.blocks):
        return ["logit"]
    varying = (spread > 0.01 * mean) & (mean > 0)
    if (mean < 0).any() or not varying.any() or np.median(counts) < MIN_ROWS_FOR_RATIOS:
        return ["identity"]
    # A few stray values at or below zero should not rule out the ratio scales.
    strays = STRAY_SHARE * counts.sum()
    if ends[0] < 0 and sum((block.values < 0).sum() for block in cells.blocks) > strays:
        return ["identity"]
    zeros = sum((block.values <= 0).sum() for block in cells.blocks) - counts[high <= 0].sum()
    return ["identity", "gamma"] if zeros > strays else ["identity", "gamma", "log", "bent", "reciprocal"]


@saved("link", "name origin gain bounds bend")
@dataclass(frozen=True)
class Link:
    """A column's value is `origin + gain * curve(score)`, with the score kept within `bounds`."""

    name: LinkName
    origin: Floats
    gain: Floats
    bounds: Floats
    bend: Floats | None = None

    @classmethod
    def learn(cls, name: LinkName, cells: Cells) -> Link:
        low, high, mean, spread = cells.statistics
        ones, unbounded = np.ones(cells.n_columns), np.full((2, cells.n_columns), [[-np.inf], [np.inf]])
        if name == "logit":
            return cls(name, np.nanmin(low) * ones, (np.nanmax(high) - np.nanmin(low)) * ones, unbounded)
        # Thin columns are measured from one origin, so that they can be compared and pooled.
        origin = np.where(np.isnan(mean) | cells.is_thin, np.nanmean(mean), mean)
        if name == "identity":
            return cls(name, origin, (np.nanmax(spread + np.abs(mean - origin)) or 1) * ones, unbounded)
        link = cls(name, np.zeros(cells.n_columns), np.where(origin > 0, origin, 1), unbounded)
        ends = np.sort(link.targets(np.array([low, high]), np.arange(cells.n_columns)), axis=0)
        # These curves blow up outside the range that was seen.
        margins = [[0], [0]] if name == "reciprocal" else [[-3 * LOG_MARGIN], [LOG_MARGIN]]
        return cls(name, link.origin, link.gain, np.nan_to_num(ends + margins).astype(np.float32))

    def relative(self, values: Floats, columns: Ints) -> Floats:
        """Values on the scale of `curve`."""
        return (values - self.origin[columns]) / self.gain[columns]

    def targets(self, values: Floats, columns: Ints) -> Floats:
        """Values on the scale of the scores. For the logit, which has none, they are 0 and 1."""
        relative = self.relative(values, columns)
        if self.name in ("identity", "logit"):
            return relative
        relative[relative <= 0] = 0.1
        return 1 / relative - 1 if self.name == "reciprocal" else np.log(relative)

    def curve(self, scores: Floats, columns: Ints | slice = slice(None)) -> Floats:
        """Turn scores into relative values, in place."""
        if self.name == "identity":
            return scores
        if self.name == "logit":
            return logistic(scores)
        if self.bend is not None:
            bent(scores, self.bend[:, columns])
        low, high = self.bounds[:, columns]
        np.minimum(np.maximum(scores, low, out=scores), high, out=scores)
        if self.name == "reciprocal":
            return np.reciprocal(np.maximum(scores + 1, 1e-6, out=scores), out=scores)
        return np.exp(scores, out=scores)


def bent(scores: Floats, bend: Floats) -> Floats:
    """Add each column's cubic to its scores, in place. Beyond the range that was seen it stays level."""
    least, most, linear, square, cube = bend
    inner = np.minimum(np.maximum(scores, least), most)
    scores += ((cube * inner + square) * inner + linear) * inner
    return scores


def logistic(scores: Floats) -> Floats:
    """The logistic function, in place. Several times quicker than SciPy's in single precision."""
    np.exp(np.minimum(-scores, 50, out=scores), out=scores)
    scores += 1
    return np.reciprocal(scores, out=scores)
