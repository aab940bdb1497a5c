"""A user's own scikit-learn regressor, with a copy for each item."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix

from ...data import Log, Requests
from ...storage.saved import saved
from ..per_item.cells import Cells
from ..per_item.own_features import OwnFeatures
from ..per_item.projection import Projection
from ..per_item.totals import credits


@saved("item-regressors", "models fallback own")
@dataclass(frozen=True, eq=False)
class ItemRegressors:
    """A fitted regressor for each item that was seen, and the `fallback` for the others."""

    models: dict[int, Any]
    fallback: float
    own: OwnFeatures | None

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        from oracles.learners import model_output

        values, order = np.full(len(rows), self.fallback), np.argsort(items, kind="stable")
        own = self.own and self.own.of_pairs(requests, rows, items)
        for places in np.split(order, np.flatnonzero(np.diff(items[order])) + 1):
            if (model := self.models.get(int(items[places[0]]))) is not None:
                design = _design(requests.features[rows[places]], None if own is None else own[places])
                values[places] = model_output(model, design)
        return values

    def forecast_rows(self, requests: Requests) -> Floats:
        from oracles.learners import model_output

        table, own = (
            np.full((len(requests), requests.n_items), self.fallback),
            self.own and self.own.of_rows(requests),
        )
        for item, model in self.models.items():
            table[:, item] = model_output(
                model, _design(requests.features, None if own is None else own[:, item])
            )
        return table


@dataclass
class EachItem:
    """Each copy sees the rows in which its item was observed: their context, and the item's own numbers."""

    regressor: Any
    seed: int | None = None

    def fit(self, log: Log) -> ItemRegressors:
        from oracles.learners import fit_model
        from oracles.protocol import with_seed

        values = log.appeals
        if log.totals is not None:
            values = credits(log, Projection.learn(log, 32, self.seed).inputs(log).components)
        cells, own, models = Cells.of(log, values), OwnFeatures.named(log), {}
        regressor, table = with_seed(self.regressor, self.seed), own and own.of_rows(log)
        for block in cells.blocks:
            context = block.of(log.features)
            weights = np.ones(len(block.rows)) if block.weights is None else block.weights
            for item, targets in zip(block.items.tolist(), block.values.T, strict=True):
                design = _design(context, None if table is None else table[block.rows, item])
                models[item] = fit_model(regressor, design, targets, weights)
        return ItemRegressors(models, float(values.mean()), own)


def _design(context: Matrix, own: Floats | None) -> Matrix:
    if own is None:
        return context
    return (
        sparse.hstack([context, own], format="csr") if sparse.issparse(context) else np.hstack([context, own])
    )
