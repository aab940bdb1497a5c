"""Where the correction pays: logs whose forecast is wrong in a way that only the propensities reveal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeRegressor

from oracles import Guided
from oracles.arrays import Floats, Ints
from ssplib import SetSelect

from .measure import Table

SEEDS, N_ACTIONS, ROWS = range(8), 5, 30_000


@dataclass(frozen=True)
class Shop:
    """Keen visitors click more. The context does not say who is keen, but the logger may know.

    Attributes:
        tastes: how much the context changes each action's appeal.
        insight: how much keenness changes the logger's choice.
    """

    tastes: float
    insight: float
    forecaster: Any = "auto"

    def draw(
        self, seed: int, n_rows: int = ROWS
    ) -> tuple[tuple[Floats, Floats, Ints, Floats], Floats, Floats]:
        """A log, later contexts, and their true click rates."""
        random = np.random.default_rng(seed)
        levels = random.permutation(np.linspace(-0.3, 0.3, N_ACTIONS))
        slopes, habits = random.normal(size=(2, 4, N_ACTIONS)) / 2
        X, keen = random.normal(size=(n_rows + 2000, 4)), random.random((n_rows, 1)) < 0.3
        appeal = 1 / (1 + np.exp(1 - levels - self.tastes * X @ slopes))
        odds = np.exp(X[:n_rows] @ habits / 2 + self.insight * (keen - 0.5) * random.normal(size=N_ACTIONS))
        chances = 0.8 * odds / odds.sum(axis=1, keepdims=True) + 0.2 / N_ACTIONS
        shown = (chances.cumsum(axis=1) > random.random((n_rows, 1))).argmax(axis=1)
        rates = (appeal[:n_rows] * np.where(keen, 0.8, 0.1))[np.arange(n_rows), shown]
        log = X[:n_rows], 1.0 * (random.random(n_rows) < rates), shown, chances[np.arange(n_rows), shown]
        return log, X[n_rows:], appeal[n_rows:] * (0.3 * 0.8 + 0.7 * 0.1)


SHOPS = {
    "the logger knows more; one action is best for all": Shop(0, 3),
    "the logger knows more; the best depends on the context": Shop(0.5, 3),
    "the forecaster is a constant an action": Shop(0.5, 0, DummyRegressor()),
    "the forecaster is a tree of depth 1": Shop(0.5, 0, DecisionTreeRegressor(max_depth=1)),
    "the forecast is right; one action is best for all": Shop(0, 0),
    "the forecast is right; the best depends on the context": Shop(0.5, 0),
}


def hidden_context(data: object = None) -> Iterator[Table]:
    table = Table(f"Corrections: percent of clicks lost against the best action, {ROWS:,} impressions")
    for name, shop in SHOPS.items():
        losses = defaultdict(list)
        for seed in SEEDS:
            log, X, rates = shop.draw(seed)
            _, clicks, shown, propensities = log
            picks: dict[str, Any] = {
                label: SetSelect(1, oracle=oracle, forecaster=shop.forecaster).fit(*log).predict(X)[:, 0]
                for label, oracle in (("default", None), ("forecaster alone", Guided(evidence=np.inf)))
            }
            picks["inverse propensity, no context"] = np.bincount(shown, clicks / propensities).argmax()
            for label, picked in picks.items():
                losses[label].append(
                    100 * (1 - rates[np.arange(len(X)), picked].sum() / rates.max(axis=1).sum())
                )
        table.rows.append({"log": name, **losses})
    yield table
