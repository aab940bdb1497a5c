"""Intervals for a mean: of a series whose neighbouring rows are alike, and of rare, heavy events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.special import gammaincinv, ndtri, softmax, stdtr

from oracles.arrays import Floats

N_FREQUENCIES, N_BLOCKS, SKEW_ALLOWANCE = 48, 30, 1.75
# A kind of spell that a log never showed may still come this often in as many rows, at 97.5%.
MISSED_SPELLS, CLEAR_SKEW = 3.7, 0.25
# The prior over a series: white noise, plus a share of drift that forgets itself this many times in all.
DRIFT_SHARES, DRIFT_RATES = np.array([0.9, 0.99, 1]), np.geomspace(0.6, 200, 11)


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval. The mean is None if the log says nothing of too large a share."""

    value: float | None
    interval: tuple[float, float]
    unjudged_share: float = 0.0

    def __neg__(self) -> "Estimate":
        low, high = self.interval
        return Estimate(self.value and -self.value, (0.0 - high, 0.0 - low), self.unjudged_share)


def mean_interval(values: ArrayLike, setting: Sequence[Floats] = ()) -> tuple[float, float]:
    """A 95% interval for the mean of a series in time order; unbounded for fewer than two values.

    Rare bursts skew the mean, and a log with few of them looks both low and certain. So the skewed side
    allows for one more spell at the extreme, as long as the memory of the series or of its `setting`.
    """
    series = np.asarray(values, dtype=float)
    n_rows = len(series)
    if n_rows < 2:
        return -np.inf, np.inf
    if _is_constant(series):
        return float(series[0]), float(series[0])
    mean, spread = float(series.mean()), float(np.ptp(series))
    centred = (series - mean) / spread
    margin = _margin(centred)
    blocks = np.array([block.sum() for block in np.array_split(centred, min(N_BLOCKS, n_rows))])
    skew = (blocks**3).sum() / ((blocks**2).sum() + 1e-12) ** 1.5
    skews = np.maximum([-skew, skew], 0)
    others = [(each - each.mean()) / np.ptp(each) for each in setting if not _is_constant(each)]
    # The share of the series that one independent spell takes up.
    spell = max([margin**2 / centred.var(), *(_margin(each) ** 2 / each.var() for each in others)]) / 4
    missed = np.array([-centred.min(), centred.max()]) * MISSED_SPELLS * spell / (1 + MISSED_SPELLS * spell)
    # More than Johnson's (1978) correction, since a log with few bursts also shows too little skew.
    below, above = spread * (
        margin * (1 + SKEW_ALLOWANCE * skews) + missed * np.minimum(skews / CLEAR_SKEW, 1)
    )
    return mean - float(below), mean + float(above)


def linearised(values: Floats, weights: Floats) -> Floats:
    """Values whose plain mean, and its error, are those of the weighted mean."""
    if (weights == weights[:1]).all():
        return values
    mean = np.average(values, weights=weights)
    return mean + weights / weights.mean() * (values - mean)


def _is_constant(series: Floats) -> bool:
    return bool(np.ptp(series) <= 1e-12 * abs(series.mean()))


def _margin(centred: Floats) -> float:
    """Half the width of a symmetric interval.

    The low frequencies of a series' cosine transform vary as its mean does, so they give a t interval that
    allows for autocorrelation (Mueller, 2014). Where they show drift, the mean varies more than they do, by
    an amount that is itself uncertain: the interval is a mixture over that.
    """
    powers = dct(centred, norm="ortho")[1 : N_FREQUENCIES + 1] ** 2
    spectra, of_mean = _spectra(len(powers))
    levels = (powers / spectra).mean(axis=1) + 1e-12 * centred.var()
    evidence = -(np.log(spectra).sum(axis=1) + len(powers) * np.log(levels)) / 2
    evidence[0] += np.log(len(evidence))  # half of the prior is on no drift
    # Low frequencies can vanish by chance, and rows are seldom better than independent.
    errors = np.sqrt(np.maximum(levels * of_mean, centred.var(ddof=1)) / len(centred))
    margins = np.geomspace(errors.min(), 20 * errors.max(), 200)
    return float(np.interp(0.975, stdtr(len(powers), margins[:, None] / errors) @ softmax(evidence), margins))


def _spectra(n_frequencies: int) -> tuple[Floats, Floats]:
    """For each kind of series, the variance of each low frequency and of the mean, up to one factor."""
    shares, rates = (grid.reshape(-1, 1) for grid in np.meshgrid(DRIFT_SHARES, DRIFT_RATES))
    order = np.arange(n_frequencies + 1)
    power = 1 / (rates**2 + (np.pi * order) ** 2)
    drift = power - (1 + (order > 0)) * rates * power**2 * (1 - (-1.0) ** order * np.exp(-rates))
    variances = 1 - shares + shares * drift / drift[:, 1:2]
    variances = np.vstack([np.ones(len(order)), variances])
    return variances[:, 1:], variances[:, 0]


def upper_bound(values: Floats, unseen: float, tail: float = 0.025) -> float:
    """An upper confidence bound for the mean, where a row might have had the value `unseen`.

    It is a quantile of the mean under uniformly random weights on the rows and that one extra row (Gaffke's
    bound, which for 0/1 values is Clopper and Pearson's), taken from the first three moments.
    """
    rows = np.append(values, values.max(initial=unseen))
    n, mean, scale = len(rows), rows.mean(), np.ptp(rows)
    if scale == 0:
        return float(rows[0])
    centred = (rows - mean) / scale
    variance = np.mean(centred**2) / (n + 1)
    skew = 2 * np.mean(centred**2 * centred) / ((n + 1) * (n + 2)) / variance**1.5
    return float(mean + scale * np.sqrt(variance) * _skewed_quantile(1 - tail, skew))


def _skewed_quantile(level: float, skew: float) -> float:
    """A quantile of the gamma distribution that has mean 0, variance 1 and this skewness."""
    if abs(skew) < 1e-4:
        return float(ndtri(level))
    shape = 4 / skew**2
    return float((gammaincinv(shape, level if skew > 0 else 1 - level) - shape) * skew / 2)
