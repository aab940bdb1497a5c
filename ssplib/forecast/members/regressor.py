"""A user's own scikit-learn regressor, with a copy for each item."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ...data import Log, Requests
from ...data.indexing import by_item
from ...data.matrices import side_by_side
from ...storage.saved import saved
from ..per_item.cells import Cells
from ..per_item.own_features import OwnFeatures
from ..per_item.projection import Projection
from ..per_item.totals import credits


@saved("item-regressors", "models intercepts own slopes")
@dataclass(frozen=True, eq=False)
class ItemRegressors:
    """A fitted regressor for some items. The others are linear, which is far quicker and needs no trust.

    The `intercepts` and the items x features `slopes` have one more entry, for new items.
    """

    models: dict[int, Any]
    intercepts: Floats
    own: OwnFeatures | None
    slopes: Floats | None = None

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        values, order = by_item(self.intercepts, items), np.argsort(items, kind="stable")
        own = self.own.of_pairs(requests, rows, items) if self.own else None
        for places in np.split(order, np.flatnonzero(np.diff(items[order])) + 1):
            item = min(int(items[places[0]]), len(self.intercepts) - 1)
            design = _design(requests.features[rows[places]], None if own is None else own[places])
            if item in self.models:
                values[places] = _output(self.models[item], design)
            elif self.slopes is not None:
                values[places] += design @ self.slopes[item]
        return values

    def forecast_rows(self, requests: Requests) -> Floats:
        table = np.tile(by_item(self.intercepts, np.arange(requests.n_items)), (len(requests), 1))
        own, width = self.own.of_rows(requests) if self.own else None, requests.features.shape[1]
        if self.slopes is not None:
            known = table[:, : len(self.slopes) - 1]
            known += requests.features @ self.slopes[:-1, :width].T
            known += 0 if own is None else np.einsum("rik,ik->ri", own, self.slopes[:-1, width:])
        for item, model in self.models.items():
            table[:, item] = _output(model, _design(requests.features, None if own is None else own[:, item]))
        return table


@saved("each item forecaster", "regressor seed")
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
        regressor, table = with_seed(self.regressor, self.seed), own.of_rows(log) if own else None
        intercepts, slopes = np.full(log.n_items + 1, values.mean()), None
        for block in cells.blocks:
            context = block.of(log.features)
            weights = np.ones(len(block.rows)) if block.weights is None else block.weights
            for item, targets in zip(block.items.tolist(), block.values.T, strict=True):
                design = _design(context, None if table is None else table[block.rows, item])
                model = fit_model(regressor, design, targets, weights)
                if (line := _as_line(model, design[:100])) is None:
                    models[item] = model
                else:
                    slopes = np.zeros((len(intercepts), design.shape[1])) if slopes is None else slopes
                    slopes[item], intercepts[item] = line
        return ItemRegressors(models, intercepts, own, slopes)


def _as_line(model: Any, design: Matrix) -> tuple[Floats, float] | None:
    """The slopes and the intercept of one of scikit-learn's linear or constant regressors."""
    if type(model).__name__ in ("Constant", "DummyRegressor"):
        return np.zeros(design.shape[1]), float(_output(model, design)[0])
    if not type(model).__module__.startswith("sklearn.linear_model") or not hasattr(model, "coef_"):
        return None
    slopes, intercept = np.ravel(model.coef_), float(np.ravel(model.intercept_)[0])
    # A generalised linear model has the same attributes.
    return (
        (slopes, intercept)
        if np.allclose(design @ slopes + intercept, _output(model, design), atol=0)
        else None
    )


def _output(model: Any, design: Matrix) -> Floats:
    from oracles.learners import model_output

    return model_output(model, design)


def _design(context: Matrix, own: Floats | None) -> Matrix:
    return context if own is None else side_by_side(context, own)
