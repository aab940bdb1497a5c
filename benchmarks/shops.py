"""Logs of a shop that already has a good ranker, and logs of revenue, against pooled LightGBM."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from oracles.arrays import Floats, Ints
from ssplib import SetSelect

from .measure import Table, timed

SEEDS, SIZE, TRAIN, TEST = range(3), 3, 20_000, 500


@dataclass(frozen=True)
class Shop:
    """Visitors with 6 numbers and 4 tastes. The ranker sees the true odds, with an error for each action."""

    X: Floats
    features: Floats
    means: Floats
    shown: Ints
    propensities: Floats
    rewards: Floats

    @classmethod
    def draw(cls, n_actions: int, epsilon: float, seed: int, is_revenue: bool = False) -> Shop:
        rng, n_rows = np.random.default_rng(seed), TRAIN + TEST
        X, traits = rng.standard_normal((n_rows, 6)), rng.standard_normal((n_actions, 4))
        tastes, prices = np.tanh(X @ rng.standard_normal((6, 4)) / 2), rng.lognormal(3.5, 0.8, n_actions)
        odds = tastes @ traits.T / 2 - np.log(prices) / 2 + rng.normal(-2, 0.4, n_actions)
        ranked = np.argsort(rng.normal(0, 0.5, n_actions) - odds)[:, :SIZE]
        at_random = rng.random(odds.shape).argpartition(SIZE)[:, :SIZE]
        shown = np.where(rng.random((n_rows, 1)) < epsilon, at_random, ranked)
        chances = epsilon * SIZE / n_actions + (1 - epsilon) * (shown[..., None] == ranked[:, None]).any(
            axis=2
        )
        rewards = 1.0 * (rng.random(shown.shape) < expit(np.take_along_axis(odds, shown, axis=1)))
        if is_revenue:  # an order has one unit, and on average half of one more
            rewards *= prices[shown] * rng.geometric(2 / 3, shown.shape)
        features = np.column_stack([prices, traits[:, :2] + rng.normal(0, 0.5, (n_actions, 2))])
        means = expit(odds[TRAIN:]) * (1.5 * prices if is_revenue else 1)
        return cls(X, features, means, shown, chances, rewards)

    def worth(self, sets: Ints) -> float:
        return float(np.take_along_axis(self.means, sets, axis=1).sum(axis=1).mean())

    def fitted(self, forecaster: Any = "auto") -> SetSelect:
        past = (each[:TRAIN] for each in (self.X, self.rewards, self.shown, self.propensities))
        return SetSelect(SIZE, forecaster=forecaster).fit(*past, action_features=self.features)

    def lightgbm_worth(self) -> float:
        """At its best size and weighting by the truth; Tweedie's loss for revenue."""
        from lightgbm import LGBMRegressor

        def table(rows: Ints, items: Ints) -> Floats:
            return np.column_stack([items, self.X[rows], self.features[items]])

        seen = table(np.arange(TRAIN).repeat(SIZE), self.shown[:TRAIN].ravel())
        rows, items = np.indices(self.means.shape).reshape(2, -1)
        asked, rewards, worth = table(TRAIN + rows, items), self.rewards[:TRAIN].ravel(), []
        loss = "tweedie" if rewards.max() > 1 else "cross_entropy"
        for (leaves, n_trees), power, ids in product(((8, 60), (8, 250), (31, 60)), (0, 0.5), ([0], [])):
            trees = LGBMRegressor(
                objective=loss, num_leaves=leaves, n_estimators=n_trees, learning_rate=0.05, verbose=-1
            )
            weights, first = self.propensities[:TRAIN].ravel() ** -power, 0 if ids else 1
            trees.fit(
                seen[:, first:], rewards, sample_weight=weights / weights.mean(), categorical_feature=ids
            )
            worth.append(self.worth(np.argsort(-trees.predict(asked[:, first:]).reshape(TEST, -1))[:, :SIZE]))
        return max(worth)


def against_lightgbm(_: Path | None) -> Iterator[Table]:
    table = Table("What a set of 3 earns, after a ranker's log")
    for reward, n_actions, epsilon in (
        *product(["clicks"], (100, 1_500), (0, 0.1)),
        *product(["revenue"], (100, 1_500), (0.1, 1)),
    ):
        runs = []
        for seed in SEEDS:
            shop = Shop.draw(n_actions, epsilon, seed, reward == "revenue")
            selector, seconds = timed(shop.fitted)
            ours, score = (
                shop.worth(selector.predict(later := shop.X[TRAIN:])),
                selector.predict_scores(later),
            )
            runs.append(
                {
                    "logger": shop.worth(shop.shown[TRAIN:]),
                    "pooled LightGBM": (peer := shop.lightgbm_worth()),
                    "ssplib": ours,
                    "ratio to LightGBM": ours / peer,
                    "scores over the truth": float(score.sum(axis=1).mean()) / ours,
                    "fit, s": seconds,
                }
            )
        figures: dict[str, Any] = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
        figures["ratio to LightGBM"] = [run["ratio to LightGBM"] for run in runs]
        table.rows.append({"log": f"{reward}, {n_actions:,} actions, {epsilon:.0%} at random", **figures})
    yield table
