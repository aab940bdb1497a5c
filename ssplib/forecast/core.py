"""The core: a compact, dense form of the context, which every member of the forecaster starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix, Rows

from ..storage.saved import saved
from .features import Features

ROWS_TO_LEARN_FROM = 10_000
MAX_WIDTH, MAX_TOPICS = 400, 160
LOCAL_COMPONENTS = 12
REACH = 1.25


@dataclass(frozen=True)
class Inputs:
    """Some rows' features, and their compact form `core`, in which a row's mean squared length is 1."""

    features: Features
    core: Floats

    def __getitem__(self, rows: Rows) -> Inputs:
        return Inputs(self.features[rows], self.core[rows])

    @cached_property
    def local(self) -> Floats | None:
        """Each column's own features, beside a squashed copy that outliers do not sway."""
        local = self.features.local
        return None if local is None else np.concatenate([local, 2 * np.arcsinh(local / 2)], axis=2)


class CoreMaker(Protocol):
    def compress(self, features: Features) -> Inputs:
        """Some rows with their core."""


@saved("words", "weights measures")
@dataclass(frozen=True)
class Words:
    """Sparse counts weighted by rarity, each row of length 1. `measures` are the other, dense columns."""

    weights: Floats
    measures: Ints

    @classmethod
    def learn(cls, matrix: Matrix) -> Words:
        n_rows, width = matrix.shape
        counts = np.bincount(matrix.indices, None, width)
        is_measure = (counts > n_rows / 2) & (np.bincount(matrix.indices, matrix.data < 0, width) > 0)
        return cls(
            np.where(is_measure, 0, 0.5 + np.log((1 + n_rows) / (1 + counts))), np.flatnonzero(is_measure)
        )

    def weigh(self, matrix: Matrix) -> Matrix:
        values, sizes = matrix.data * self.weights[matrix.indices], np.diff(matrix.indptr)
        squares = np.bincount(np.repeat(np.arange(len(sizes)), sizes), values**2, len(sizes))
        values /= np.repeat(np.sqrt(squares) + 1e-12, sizes)
        return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)

    def expand(self, inputs: Inputs) -> Matrix:
        return self.weigh(inputs.features.matrix)


@saved("topics", "words axes centre")
@dataclass(frozen=True)
class Topics:
    """Principal components of sparse counts, beside the dense columns and as large as them all."""

    words: Words
    axes: Floats
    centre: Floats

    @classmethod
    def learn(cls, matrix: Matrix, sample: Matrix, width: int, seed: int | None) -> Topics:
        words = Words.learn(matrix)
        weighted = words.weigh(sample)
        axes = _principal_axes(weighted, width, seed)
        return cls(words, axes, (weighted @ axes).mean(axis=0))

    def project(self, matrix: Matrix) -> Floats:
        topics, measures = self.words.weigh(matrix) @ self.axes - self.centre, self.words.measures
        # A short text is as sure of its topic as a long one, so only its direction is kept.
        topics /= _lengths(topics) + 1e-6
        if len(measures) == 0:
            return topics
        return np.hstack([matrix[:, measures].toarray(), topics * len(measures) ** 0.5], dtype=np.float32)


@saved("compressor", "topics axes local_axes centre scale radius")
@dataclass(frozen=True)
class Compressor:
    """Makes the core from the context, or its components if it is wide, and a digest of local features."""

    topics: Topics | None
    axes: Floats | None
    local_axes: Floats | None
    centre: Floats | float = 0.0
    scale: float = 1.0
    radius: float = np.inf

    @classmethod
    def learn(cls, features: Features, width: int, seed: int | None) -> Compressor:
        sample, topics, axes, local_axes = spread_rows(features), None, None, None
        if sparse.issparse(sample.matrix):
            topics = Topics.learn(features.matrix, sample.matrix, min(width, MAX_TOPICS), seed)
        elif sample.matrix.shape[1] > MAX_WIDTH:
            axes = _principal_axes(sample.matrix, width, seed)
        if sample.local is not None:
            flat = sample.local.reshape(len(sample), -1)
            local_axes = _principal_axes(flat, LOCAL_COMPONENTS, seed)
            local_axes /= 0.5 * (flat @ local_axes[:, 0]).std() or 1
        unscaled = cls(topics, axes, local_axes)
        core = unscaled.compress(features).core
        centre = core.mean(axis=0, dtype=float).astype(np.float32)
        lengths = _lengths(np.subtract(core, centre, out=core))
        scale, radius = float(np.sqrt(np.mean(lengths**2))), REACH * float(lengths.max())
        return replace(unscaled, centre=centre, scale=scale or 1.0, radius=radius or 1.0)

    def compress(self, features: Features) -> Inputs:
        core = self.topics.project(features.matrix) if self.topics else features.matrix.astype(np.float32)
        if self.axes is not None:
            core = core @ self.axes
        if features.local is not None and self.local_axes is not None:
            digest = features.local.reshape(len(features), -1).astype(np.float32) @ self.local_axes
            core = np.hstack([core, digest])
        core -= self.centre
        # No model can be trusted far beyond the rows that it saw, so such a row is drawn back in.
        core /= np.maximum(_lengths(core) / self.radius, 1) * self.scale
        return Inputs(features, core)


def spread_rows(rows: Matrix) -> Matrix:
    """Evenly spaced rows, enough to learn a feature map from."""
    return rows[:: 1 + (len(rows) - 1) // ROWS_TO_LEARN_FROM]


def _lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]


def _principal_axes(matrix: Matrix, count: int, seed: int | None) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    axes = randomized_svd(matrix.astype(np.float32), min(count, *matrix.shape), n_iter=5, random_state=seed)[
        2
    ]
    return np.ascontiguousarray(axes.T)
