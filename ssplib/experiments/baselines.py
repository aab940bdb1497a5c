"""What a learned policy has to beat: a forecaster, and an oracle that only follows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
from sklearn.linear_model import RidgeCV

from oracles.arrays import Floats, Ints
from oracles.problem import Problem, Query, cheapest

from ..data import Log, Requests
from ..errors import InputError
from ..routes.estimator import PathGrid
from ..sets.estimator import SetSelect

FEWEST_ROWS_FOR_SLOPES = 10


class FollowHints:
    """The oracle that learns nothing, and takes the least forecast."""

    follows_hints_ = True

    def fit(self, problem: Problem) -> FollowHints:
        return self

    def predict(self, query: Query) -> Ints:
        if query.hints is None:
            raise InputError("predicting and then picking needs a forecaster")
        return cheapest(query.hints, query.allowed)


@dataclass(frozen=True)
class Linear:
    """Each item's intercept and slopes. The last of each stands for any new item."""

    intercepts: Floats
    slopes: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        items = np.minimum(items, len(self.intercepts) - 1)
        return self.intercepts[items] + (self._features(requests)[rows] * self.slopes[items]).sum(axis=1)

    def forecast_rows(self, requests: Requests) -> Floats:
        items = np.minimum(np.arange(requests.n_items), len(self.intercepts) - 1)
        return self.intercepts[items] + self._features(requests) @ self.slopes[items].T

    def _features(self, requests: Requests) -> Any:
        return requests.features[:, : self.slopes.shape[1]]


@dataclass(frozen=True)
class ItemMeans:
    """The forecaster that ignores the context."""

    def fit(self, log: Log) -> Linear:
        sums = np.bincount(log.items, log.shares, log.n_items + 1)
        means = np.divide(
            sums, counts := np.r_[log.counts, 0], where=counts > 0, out=sums * 0 + log.shares.mean()
        )
        return Linear(means, np.empty((len(means), 0)))


@dataclass(frozen=True)
class RidgeByItem:
    """Ridge regression as most people would write it: one for each item, choosing its own penalty."""

    most_regressions: int = 2_000

    def fit(self, log: Log) -> Linear:
        intercepts = ItemMeans().fit(log).intercepts
        slopes = np.zeros((log.n_items + 1, log.features.shape[1]))
        ridge = RidgeCV(alphas=np.logspace(-1, 5, 7))
        if slopes.size and log.observed.is_complete(log.n_items) and len(log) >= FEWEST_ROWS_FOR_SLOPES:
            ridge.fit(log.features, log.shares.reshape(len(log), -1))
            intercepts[:-1], slopes[:-1] = ridge.intercept_, ridge.coef_
        elif slopes.size:
            by_item = np.split(np.argsort(log.items, kind="stable"), np.cumsum(log.counts)[:-1])
            for item in np.argsort(-log.counts)[: self.most_regressions]:
                if len(pairs := by_item[item]) >= FEWEST_ROWS_FOR_SLOPES:
                    ridge.fit(log.features[log.rows[pairs]], log.shares[pairs])
                    intercepts[item], slopes[item] = ridge.intercept_, ridge.coef_
        return Linear(intercepts, slopes)


class PredictThenRoute(PathGrid):
    """The regression reduction: forecast every edge's cost, then take the shortest route."""

    def __init__(
        self,
        graph: nx.Graph,
        source: Any = None,
        target: Any = None,
        forecaster: Any = "auto",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(graph, source, target, FollowHints(), forecaster, random_state)


class StaticRoute(PredictThenRoute):
    """The shortest open route under the mean costs, whatever the context."""

    def __init__(
        self, graph: nx.Graph, source: Any = None, target: Any = None, random_state: int | None = 0
    ) -> None:
        super().__init__(graph, source, target, ItemMeans(), random_state)


class RidgeThenRoute(PredictThenRoute):
    """Ridge regression, then the shortest route."""

    def __init__(
        self, graph: nx.Graph, source: Any = None, target: Any = None, random_state: int | None = 0
    ) -> None:
        super().__init__(graph, source, target, RidgeByItem(), random_state)


class PredictThenPick(SetSelect):
    """The regression reduction: forecast every action's reward, then take the best allowed ones."""

    def __init__(
        self, size: int, n_actions: int | None = None, forecaster: Any = "auto", random_state: int | None = 0
    ) -> None:
        super().__init__(size, n_actions, FollowHints(), forecaster, random_state)


class PopularSet(PredictThenPick):
    """The allowed actions that earned the most when they were shown, whatever the context."""

    def __init__(self, size: int, n_actions: int | None = None, random_state: int | None = 0) -> None:
        super().__init__(size, n_actions, ItemMeans(), random_state)
