"""Ridge regression on the products of pairs of features, for each of a city's many edges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats

from ...storage.saved import saved
from ..per_item.linear import Linear
from ..per_item.member import MANY_ITEMS, ItemSearch, PerItem
from ..per_item.projection import Inputs, spread_rows

MAX_FEATURES = 20


@saved("products", "centre scale")
@dataclass(frozen=True, eq=False)
class Products:
    """The product of each pair of components."""

    centre: Floats
    scale: float

    @classmethod
    def learn(cls, inputs: Inputs) -> Products:
        products = _products(spread_rows(inputs.components))
        return cls(products.mean(axis=0), float(np.sqrt(products.var(axis=0).sum())) or 1.0)

    def expand(self, inputs: Inputs) -> Floats:
        return (_products(inputs.components) - self.centre) / self.scale


@saved("quadratic forecaster")
@dataclass
class Quadratic(PerItem):
    """Finds interactions in one solve for all items. With few items, `Stepwise` can afford to do better."""

    def explore(self, search: ItemSearch) -> None:
        inputs = search.problem.inputs
        if search.sample.n_items > MANY_ITEMS and inputs.components.shape[1] <= MAX_FEATURES:
            (link, *_), penalty = search.linear_models()
            basis = Products.learn(inputs)
            search.tune(self, lambda extra: Linear(link, 2 * penalty, basis, extra), search.first_penalty)


def _products(components: Floats) -> Floats:
    width = components.shape[1]
    limit, (first, second) = 5 / np.sqrt(width, dtype=np.float32), np.triu_indices(width)
    tame = np.clip(components, -limit, limit)
    return tame[:, first] * tame[:, second]
