from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from ssplib import SetSelect
from ssplib.sets.propensities import softmax_propensities

SLOPES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [0.3, 0.3]])


@pytest.fixture(scope="session")
def simulate():
    """Make logs of two of five actions, whose mean rewards are linear in the context."""

    def make(n_rows=400, seed=0, skew=0.0, noise=0.3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, 2))
        means = X @ SLOPES.T
        full = means + noise * rng.normal(size=means.shape)
        shown = np.argsort(-(skew * means + rng.gumbel(size=means.shape)), axis=1)[:, :2]
        chances = softmax_propensities(np.exp(skew * means), 2) if skew else np.full(means.shape, 0.4)
        rewards, propensities = (np.take_along_axis(part, shown, axis=1) for part in (full, chances))
        logged = {"X": X, "shown": shown, "propensities": propensities}
        return SimpleNamespace(
            X=X,
            means=means,
            full={"X": X, "rewards": full},
            shown={**logged, "rewards": rewards},
            totals={**logged, "rewards": rewards.sum(axis=1)},
            value=lambda picks: np.take_along_axis(means, picks, axis=1).sum(axis=1).mean(),
            best=np.sort(means, axis=1)[:, -2:].sum(axis=1).mean(),
        )

    return make


@pytest.fixture(scope="session")
def shop():
    """Sets of two of six items. Phones earn 0 to 5 on item0 to item5, and desks the reverse."""
    rng = np.random.default_rng(0)
    shown, phone = rng.random((600, 6)).argsort()[:, :2].ravel(), (rng.random(600) < 0.5).repeat(2)
    log = {
        "impression": np.arange(1200) // 2,
        "action": [f"item{number}" for number in shown],
        "reward": np.where(phone, shown, 5 - shown) + rng.normal(0, 0.1, 1200),
        "propensity": np.full(1200, 1 / 3),
        "device": np.where(phone, "phone", "desk"),
    }
    items = {
        "action": [f"item{number}" for number in range(6)],
        "brand": list("xxyyzz"),
        "floor": [1, 1, 2, 2, 2, 2],
        "colour": ["red", "blue"] * 3,
    }
    return SetSelect(2).fit(pl.DataFrame(log), action_features=pl.DataFrame(items))
