"""What each level of a long category, such as a town, adds to each item, as random effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.indexing import pair_keys
from ...names import Names
from ...storage.saved import saved
from ..item_means import empirical_bayes
from ..per_item.projection import long_categories


@saved("level-effects", "name levels shared keys effects")
@dataclass(frozen=True, eq=False)
class LevelEffects:
    """One category: a `shared` effect for each level, and one for each (level, item) in sorted `keys`."""

    name: str
    levels: Names
    shared: Floats
    keys: Ints
    effects: Floats

    def of(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        levels = 1 + requests.context.label(self.name).numbers_in(self.levels)[rows]
        at = np.searchsorted(self.keys, keys := pair_keys(levels, items)).clip(max=len(self.keys) - 1)
        return self.shared[levels] + self.effects[at] * (self.keys[at] == keys)


@saved("category-effects", "categories")
@dataclass(frozen=True, eq=False)
class CategoryForecast:
    categories: tuple[LevelEffects, ...]

    def forecast(self, requests: Requests, rows: Ints, items: Ints, earlier: Floats) -> Floats:
        return sum((category.of(requests, rows, items) for category in self.categories), earlier)


@saved("category effects forecaster")
@dataclass
class CategoryEffects:
    """Shrunken means of what the earlier members leave. They leave long categories out, as too costly."""

    def suits(self, log: Log) -> bool:
        return log.totals is None and bool(long_categories(log))

    def refine(self, log: Log, earlier: Floats) -> CategoryForecast:
        errors, weights, categories = log.appeals - earlier, log.relative_weights, []
        for name in long_categories(log):
            labels = log.context.label(name)
            levels = 1 + labels.codes[log.rows]
            shared = _shrunk_means(levels, errors, weights, 1 + len(labels.names))
            shared[0] = 0  # a missing level, or one never seen
            keys, places = np.unique(pair_keys(levels, log.items), return_inverse=True)
            effects = _shrunk_means(places, errors - shared[levels], weights, len(keys)) * (keys >> 32 > 0)
            errors = errors - shared[levels] - effects[places]
            categories.append(LevelEffects(name, labels.names, shared, keys, effects))
        return CategoryForecast(tuple(categories))


def _shrunk_means(groups: Ints, errors: Floats, weights: Floats, size: int) -> Floats:
    mass, sums = np.bincount(groups, weights, size), np.bincount(groups, weights * errors, size)
    seen, means = mass > 0, sums / np.maximum(mass, 1e-300)
    # One more degree of freedom, at the errors' whole variance, serves where no group has two readings.
    squares = weights @ (errors - means[groups]) ** 2 + errors.var()
    _, penalty = empirical_bayes(
        means[seen], mass[seen], squares / (1 + np.count_nonzero(weights) - seen.sum())
    )
    return sums / (mass + penalty)
