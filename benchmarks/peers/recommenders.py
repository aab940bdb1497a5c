"""What a practitioner would write for ratings. Each family yields a scoring function for each setting."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from oracles.arrays import Floats, Ints

from ..rating_sets import RatingSet

Score = Callable[[Ints, Ints], Floats]
MAX_EASE_ITEMS = 3000


def item_means(data: RatingSet) -> Iterator[Score]:
    for penalty in (2, 10, 50):
        means = _means(data.train.items, _standard(data), data.shape[1], penalty)
        yield lambda users, items, means=means: means[items]


def als(data: RatingSet) -> Iterator[Score]:
    """Alternating least squares on what the item and user means leave."""
    users, items, _ = data.train
    means = _means(items, _standard(data), data.shape[1], 5)
    rest = _standard(data) - means[items]
    rest = _table(data, rest - _means(users, rest, data.shape[0], 5)[users])
    seen = _table(data, np.ones(len(users)))
    for rank, penalty in [(5, 5), (5, 15), (12, 8), (12, 20)]:
        left, right = None, np.random.default_rng(0).normal(size=(data.shape[1], rank))
        for values, counts in [(rest, seen), (rest.T, seen.T)] * 8:
            grams = counts @ (right[:, :, None] * right[:, None]).reshape(len(right), -1)
            grams = grams.reshape(-1, rank, rank) + penalty * np.eye(rank)
            left, right = right, np.linalg.solve(grams, (values @ right)[..., None])[..., 0]
        yield lambda u, i, left=left, right=right: means[i] + (left[u] * right[i]).sum(axis=1)


def ease(data: RatingSet) -> Iterator[Score]:
    """Steck's item-to-item ridge regression, on the items that each user liked."""
    means = _means(data.train.items, _standard(data), data.shape[1], 5)
    likes = _table(data, 1.0 * (_standard(data) > 0.5))
    common = np.argsort(-likes.sum(axis=0))[:MAX_EASE_ITEMS]
    likes, column = likes[:, common], np.full(data.shape[1], -1)
    column[common] = range(len(common))
    gram = (likes.T @ likes).toarray()
    for penalty in (50, 200, 800):
        inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
        scores = likes @ (np.eye(len(gram)) - inverse / np.diag(inverse))
        yield lambda u, i, scores=scores: scores[u, column[i]] * (column[i] >= 0) + 1e-9 * means[i]


def pooled_lightgbm(data: RatingSet) -> Iterator[Score]:
    """One model over the two ids, as categories, and any features."""
    design = partial(_design, data, lambda numbers, count: numbers[:, None], np.hstack)
    model = lightgbm.LGBMRegressor(n_estimators=200, n_jobs=1, verbose=-1)
    model.fit(design(*data.train[:2]), _standard(data), categorical_feature=[0, 1])
    for trees in (30, 100, 200):
        yield lambda u, i, trees=trees: model.booster_.predict(design(u, i), num_iteration=trees)


def pooled_ridge(data: RatingSet) -> Iterator[Score]:
    """One model over the two ids, as indicators, and any features."""
    design = partial(
        _design, data, lambda numbers, n: sparse.eye_array(n, format="csr")[numbers], sparse.hstack
    )
    for penalty in (3, 10, 50):
        model = Ridge(penalty).fit(design(*data.train[:2]), _standard(data))
        yield lambda u, i, model=model: model.predict(design(u, i))


FAMILIES = {
    "item means": item_means,
    "ALS": als,
    "EASE": ease,
    "pooled LightGBM": pooled_lightgbm,
    "pooled ridge": pooled_ridge,
}


def _standard(data: RatingSet) -> Floats:
    return (data.train.values - data.train.values.mean()) / data.train.values.std()


def _means(groups: Ints, values: Floats, count: int, penalty: float) -> Floats:
    return np.bincount(groups, values, count) / (np.bincount(groups, None, count) + penalty)


def _table(data: RatingSet, values: Floats) -> Any:
    return sparse.csr_array((values, data.train[:2]), data.shape)


def _design(data: RatingSet, encode: Callable, join: Callable, users: Ints, items: Ints) -> Any:
    described = [(data.user_features, users), (data.item_features, items)]
    features = [table[numbers] for table, numbers in described if table is not None]
    return join([encode(users, data.shape[0]), encode(items, data.shape[1]), *features])
