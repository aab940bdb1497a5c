"""The context as a few dense components, which every model for each item starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix, Rows

from ...data import Log, Requests
from ...data.encoding import OneHot
from ...data.matrices import dense, principal_axes
from ...data.scaling import MIN_COUNT_COLUMNS
from ...storage.saved import saved
from .own_features import OwnFeatures, damping, slowness

ROWS_TO_LEARN_FROM = 10_000
MAX_WIDTH, MAX_TOPICS, OWN_COMPONENTS = 400, 160, 12
# No model can be trusted far beyond the rows that it saw, so a row further out than this is drawn back in.
REACH = 1.25


@dataclass(frozen=True)
class Inputs:
    """Some rows' features, their `components` of mean squared length 1, and rows x items x `own` numbers."""

    features: Matrix
    components: Floats
    own: Floats | None = None

    def __getitem__(self, rows: Rows) -> Inputs:
        return Inputs(
            self.features[rows], self.components[rows], None if self.own is None else self.own[rows]
        )

    @cached_property
    def local(self) -> Floats | None:
        """Each item's own numbers, beside a squashed copy that outliers do not sway."""
        return None if self.own is None else np.concatenate([self.own, 2 * np.arcsinh(self.own / 2)], axis=2)


@saved("latent-semantics", "weights measures axes centre")
@dataclass(frozen=True, eq=False)
class LatentSemantics:
    """Principal components of tf-idf counts, beside the dense `measures` and as large as them all."""

    weights: Floats
    measures: Ints
    axes: Floats
    centre: Floats

    @classmethod
    def learn(cls, matrix: Matrix, width: int, seed: int | None) -> LatentSemantics:
        n_rows, n_features = matrix.shape
        counts = np.bincount(matrix.indices, None, n_features)
        is_measure = (counts > n_rows / 2) & (np.bincount(matrix.indices, matrix.data < 0, n_features) > 0)
        weights = np.where(is_measure, 0, 0.5 + np.log((1 + n_rows) / (1 + counts)))
        weighted = tf_idf(spread_rows(matrix), weights)
        axes = principal_axes(weighted, width, seed)[0]
        return cls(weights, np.flatnonzero(is_measure), axes, (weighted @ axes).mean(axis=0))

    def project(self, matrix: Matrix) -> Floats:
        topics = tf_idf(matrix, self.weights) @ self.axes - self.centre
        # A short text is as sure of its topic as a long one, so only its direction is kept.
        topics /= _lengths(topics) + 1e-6
        if len(self.measures) == 0:
            return topics
        return np.hstack(
            [matrix[:, self.measures].toarray(), topics * len(self.measures) ** 0.5], dtype=np.float32
        )


@saved("projection", "columns topics axes own own_axes centre scale radius level weights")
@dataclass(frozen=True, eq=False)
class Projection:
    """Makes the components.

    They are some `columns` of the context, times their `weights` and reduced if they are many; then a digest
    of all items' own numbers; and last the row's `level`.
    """

    columns: Ints | None
    topics: LatentSemantics | None
    axes: Floats | None
    own: OwnFeatures | None
    own_axes: Floats | None
    centre: Floats | float = 0.0
    scale: float = 1.0
    radius: float = np.inf
    level: Any = None
    weights: Floats | None = None

    @classmethod
    def learn(cls, log: Log, width: int, seed: int | None, slowest: float | None = None) -> Projection:
        """For rows in time order, `slowest` is the greatest `slowness` of a feature that is kept."""
        columns, topics, axes, own_axes = _short_columns(log), None, None, None
        weights, is_slow = None, np.zeros(1, bool)
        matrix = log.features if columns is None else log.features[:, columns]
        if sparse.issparse(matrix) and matrix.shape[1] >= MIN_COUNT_COLUMNS:
            topics = LatentSemantics.learn(matrix, min(width, MAX_TOPICS), seed)
        else:
            sample = dense(spread_rows(matrix))
            if slowest is not None:
                shares = slowness(sample)
                weights, is_slow = damping(shares).astype(np.float32), shares > slowest
            if matrix.shape[1] > MAX_WIDTH:
                axes = principal_axes(
                    sample if weights is None else sample * weights * ~is_slow, width, seed
                )[0]
        if own := OwnFeatures.named(log, slowest is not None):
            flat = own.of_rows(spread_rows(log)).reshape(-1, own.centre.size)
            own_axes = principal_axes(flat, OWN_COMPONENTS, seed)[0]
            own_axes /= 0.5 * (flat @ own_axes[:, 0]).std() or 1
        weights = None if weights is None else weights * ~is_slow
        unscaled = cls(columns, topics, axes, own, own_axes, weights=weights)
        components = unscaled.inputs(log).components
        centre = components.mean(axis=0, dtype=float).astype(np.float32)
        lengths = _lengths(np.subtract(components, centre, out=components))
        scale, radius = float(np.sqrt(np.mean(lengths**2))), REACH * float(lengths.max())
        return replace(unscaled, centre=centre, scale=scale or 1.0, radius=radius or 1.0)

    def inputs(self, requests: Requests) -> Inputs:
        matrix = requests.features if self.columns is None else requests.features[:, self.columns]
        components = self.topics.project(matrix) if self.topics else dense(matrix).astype(np.float32)
        if self.weights is not None:
            components *= self.weights
        if self.axes is not None:
            components = components @ self.axes
        own = self.own.of_rows(requests) if self.own else None
        if own is not None and self.own_axes is not None:
            components = np.hstack([components, own.reshape(len(own), -1).astype(np.float32) @ self.own_axes])
        components -= self.centre
        components /= np.maximum(_lengths(components) / self.radius, 1) * self.scale
        inputs = Inputs(requests.features, components, own)
        return (
            replace(inputs, components=np.hstack([components, self.level.of(inputs)]))
            if self.level
            else inputs
        )


def long_categories(log: Log) -> dict[str, int]:
    """The categories with too many levels for a slope each, and how many they have."""
    kinds = log.encoding.context.others if log.encoding else {}
    sizes = {name: len(kind.levels) for name, kind in kinds.items() if isinstance(kind, OneHot)}
    return {name: size for name, size in sizes.items() if size >= MIN_COUNT_COLUMNS}


def tf_idf(matrix: Matrix, weights: Floats) -> Matrix:
    """Counts times their weights, each row of length 1."""
    values, sizes = matrix.data * weights[matrix.indices], np.diff(matrix.indptr)
    squares = np.bincount(np.repeat(np.arange(len(sizes)), sizes), values**2, len(sizes))
    values /= np.repeat(np.sqrt(squares) + 1e-12, sizes)
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def spread_rows(rows: Any) -> Any:
    """Evenly spaced rows, enough to learn a feature map from."""
    return rows[
        :: 1 + ((len(rows) if isinstance(rows, Requests) else rows.shape[0]) - 1) // ROWS_TO_LEARN_FROM
    ]


def _short_columns(log: Log) -> Ints | None:
    """The features that are not levels of long categories; None for all."""
    if log.encoding is None or not (long := long_categories(log)):
        return None
    kinds, first = log.encoding.context.others, log.context[:1]
    is_long = np.repeat(
        [name in long for name in kinds], [kind.encode(first, name).shape[1] for name, kind in kinds.items()]
    )
    return np.flatnonzero(np.r_[np.ones(log.features.shape[1] - len(is_long), bool), ~is_long])


def _lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
