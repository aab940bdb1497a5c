"""Intervals for a mean: of a series whose neighbouring rows are alike, and of rare, heavy events."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.special import gammaincinv, ndtri, stdtrit

from oracles.arrays import Floats

MOST_WAVES = 10
FEWEST_WAVES = 3
INDEPENDENT_ROWS_A_WAVE = 8


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """A 95% interval for the mean of a series in time order; unbounded for fewer than two values.

    The slowest cosine waves of a series vary as its mean does, and nearly independently of each other,
    so they give a t interval that allows for autocorrelation. A smoother series has fewer such waves.
    """
    series = np.asarray(values, dtype=float)
    n_rows = len(series)
    if n_rows < 2:
        return -np.inf, np.inf
    mean, spread = float(series.mean()), float(np.ptp(series))
    if spread == 0:
        return float(series[0]), float(series[0])
    centred = (series - mean) / spread
    correlation = max(0.0, centred[1:] @ centred[:-1] / (centred @ centred))
    waves = dct(centred, norm="ortho")[1 : MOST_WAVES + 1]
    # Noise hides a slow drift from the correlation of neighbours, but not from the waves.
    inflation = max((1 + correlation) / (1 - correlation), np.mean(waves**2) / centred.var())
    waves = waves[: max(FEWEST_WAVES, int(n_rows / inflation / INDEPENDENT_ROWS_A_WAVE))]
    # Even slow waves vary less than the mean: undo what a first-order autoregression would lose.
    frequencies = np.pi * np.arange(1, len(waves) + 1) / n_rows
    lost = 1 + 2 * correlation * (1 - np.cos(frequencies)) / (1 - correlation) ** 2
    # Slow waves can vanish by chance, and rows are seldom better than independent.
    variance = max(np.mean(waves**2 * lost), centred.var(ddof=1))
    margin = float(stdtrit(len(waves), 0.975) * spread * np.sqrt(variance / n_rows))
    return mean - margin, mean + margin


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
