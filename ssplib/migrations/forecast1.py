"""The forecasts of model format 1, as today's types, and the basis that only such files hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Matrix

from ..forecast.item_means import ItemLevels
from ..forecast.members.kernel_ridge import Nystroem
from ..forecast.members.quadratic import Products
from ..forecast.members.regressor import ItemRegressors
from ..forecast.members.screening import RawFeatures
from ..forecast.per_item.levels import RowLevel
from ..forecast.per_item.links import Link
from ..forecast.per_item.model import ItemModel, ItemRegressions
from ..forecast.per_item.own_features import OwnFeatures
from ..forecast.per_item.projection import Inputs, LatentSemantics, Projection, tf_idf
from ..forecast.per_item.terms import Terms
from ..forecast.protocol import Forecast
from ..storage.saved import saved


@saved("weighted-words", "weights measures")
@dataclass(frozen=True, eq=False)
class WeightedWords:
    """Sparse counts by tf-idf."""

    weights: Floats
    measures: Ints

    def expand(self, inputs: Inputs) -> Matrix:
        return tf_idf(inputs.features, self.weights)


def _blend(compressor: Projection, members: list[ItemModel], weights: Floats) -> Forecast:
    levels, varying = np.zeros(len(members[0].intercepts)), []
    for model, weight in zip(members, weights.tolist(), strict=True):
        if model.slopes is None and model.basis is None:
            link = model.link
            levels += weight * (link.origin + link.gain * link.curve(model.intercepts.astype(float)))
        else:
            varying.append((model, weight))
    if not varying:
        return ItemLevels(np.r_[levels, np.median(levels)])
    models, shares = zip(*varying, strict=True)
    return ItemRegressions(compressor, models, shares, levels)


# From each old class's name, a function of its fields by keyword, which are themselves migrated.
FORECAST_TYPES: dict[str, Callable[..., Any]] = {
    "Blend": _blend,
    "ColumnRegressors": lambda models: ItemRegressors(
        dict(enumerate(models)), np.zeros(len(models) + 1), None
    ),
    "Compressor": lambda topics, axes, local_axes, **sizes: Projection(
        None, topics, axes, None, local_axes, **sizes
    ),
    "Keywords": RawFeatures,
    "Landmarks": Nystroem,
    "LevelledCompressor": lambda compressor, level, **sizes: replace(
        compressor, level=RowLevel(level, **sizes)
    ),
    "Link": Link,
    "Member": lambda core_slopes, **fields: ItemModel(slopes=core_slopes, **fields),
    "Products": Products,
    "Terms": Terms,
    "Topics": lambda words, axes, centre: LatentSemantics(words.weights, words.measures, axes, centre),
    "Words": WeightedWords,
}


def with_edge_features(
    forecast: Forecast, names: tuple[str, ...], centre: Floats, spread: Floats
) -> Forecast:
    """Finish the forecast of a model that had `name@u->v` columns.

    `centre` and `spread` are edges x `names`, in the order of the encoding's `varying`. Where an edge had no
    such column, its centre is NaN.
    """
    own = OwnFeatures(names, centre, spread)
    if isinstance(forecast, ItemRegressions):
        return replace(forecast, projection=replace(forecast.projection, own=own))
    return replace(forecast, own=own) if isinstance(forecast, ItemRegressors) else forecast
