import numpy as np
import pytest
from sklearn.linear_model import Ridge

from ssplib.forecast import ItemMeans
from ssplib.forecast.item_means import ItemLevels
from verification.forecaster_check import ForecasterError, check_forecaster


@pytest.mark.parametrize("forecaster", ["auto", ItemMeans(), Ridge()])
def test_sound_forecasters_pass(forecaster):
    check_forecaster(forecaster)


class Sound:
    def fit(self, log):
        self.levels = ItemMeans().fit(log).levels
        return self

    def forecast(self, requests, rows, items):
        return self.levels[items]


class KnowsNoNewItems(Sound):
    def forecast(self, requests, rows, items):
        return self.levels[:-1][items]


class Centres(Sound):
    def fit(self, log):
        log.features[:] -= 1
        return super().fit(log)


class Unseeded(Sound):
    def fit(self, log):
        return ItemLevels(super().fit(log).levels + np.random.default_rng().random() / 100)


class CountsItsBatch(Sound):
    def forecast(self, requests, rows, items):
        return self.levels[items] + 0.1 / len(rows)


class CreditsTheWholeTotal(Sound):
    def fit(self, log):
        return ItemLevels(super().fit(log).levels * (1 if log.totals is None else 2))


class Leaks(Sound):
    def cross_fit(self, log, folds):
        return [*(Memory(log.values[log.observed.take(fold)[1]]) for fold in folds), self.fit(log)]


class Memory:
    def __init__(self, values):
        self.values = values

    def forecast(self, requests, rows, items):
        return self.values


class SuitsNothing(Sound):
    def suits(self, log):
        return False


@pytest.mark.parametrize(
    ("forecaster", "rule"),
    [
        (Sound, "interface"),
        (KnowsNoNewItems(), "finite"),
        (Centres(), "unchanged inputs"),
        (Unseeded(), "repeatable"),
        (CountsItsBatch(), "independent pairs"),
        (CreditsTheWholeTotal(), "means"),
        (Leaks(), "held out"),
        (SuitsNothing(), "suits"),
    ],
)
def test_each_fault_is_named(forecaster, rule):
    with pytest.raises(ForecasterError) as caught:
        check_forecaster(forecaster)
    assert caught.value.rule == rule
