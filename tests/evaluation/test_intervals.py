import numpy as np
import pytest
from scipy.signal import lfilter

from ssplib.evaluation.intervals import mean_interval, upper_bound


def coverage_and_width(series):
    low, high = np.transpose([mean_interval(values) for values in series])
    return np.mean((low <= 0) & (high >= 0)), np.median(high - low) / (3.92 * series.mean(axis=1).std())


@pytest.mark.parametrize(
    ("correlation", "n_rows", "noise", "widest"),
    [
        (0, 600, 0, 1.5),
        (0.5, 600, 0, 1.5),
        (0.9, 600, 0, 1.9),
        (0.95, 600, 1, 2.2),
        (0.95, 100, 0, 3.2),
        (0.98, 100, 0, 3),
    ],
)
def test_intervals_cover_the_mean_of_drifting_series(correlation, n_rows, noise, widest):
    shocks, errors = np.random.default_rng(0).normal(size=(2, 400, 400 + n_rows))
    series = (lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks) + noise * errors)[:, 400:]
    coverage, width = coverage_and_width(series)
    assert coverage >= 0.92 and width < widest


@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_cover_a_mean_that_comes_in_rare_bursts(sign):
    rng = np.random.default_rng(0)
    bursts = lfilter(np.ones(5), [1], (rng.random((500, 1005)) < 0.008) * rng.exponential(10, (500, 1005)))[
        :, 5:
    ]
    coverage, width = coverage_and_width(sign * (bursts - 0.4 + rng.normal(0, 0.3, bursts.shape)))
    assert coverage >= 0.95 and width < 2.6


def test_intervals_of_one_value_and_of_equal_values():
    assert mean_interval([3]) == (-np.inf, np.inf)
    assert mean_interval([0.1] * 7) == (0.1, 0.1)


def test_the_bound_for_no_clicks_is_clopper_and_pearsons():
    assert upper_bound(np.zeros(100), 1) == pytest.approx(1 - 0.025 ** (1 / 100), rel=0.05)
