"""Feature maps that all columns share. None of them looks at the values to be forecast."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Matrix

from ..storage.saved import saved
from .core import Inputs, spread_rows

MIN_ROWS_A_LANDMARK = 3
KERNEL_SHARPNESS = 1.25


class Basis(Protocol):
    def expand(self, inputs: Inputs) -> Matrix:
        """More features for each row, to stand beside the core."""


@saved("products", "centre scale")
@dataclass(frozen=True)
class Products:
    """The product of each pair of core features: a quadratic."""

    centre: Floats
    scale: float

    @classmethod
    def learn(cls, inputs: Inputs) -> Products:
        products = _products(spread_rows(inputs.core))
        return cls(products.mean(axis=0), float(np.sqrt(products.var(axis=0).sum())) or 1.0)

    def expand(self, inputs: Inputs) -> Floats:
        return (_products(inputs.core) - self.centre) / self.scale


@saved("landmarks", "points whitening centre")
@dataclass(frozen=True)
class Landmarks:
    """A Gaussian kernel, through its similarity to cluster centres. No single row is kept."""

    points: Floats
    whitening: Floats
    centre: Floats

    @classmethod
    def learn(cls, inputs: Inputs, count: int, seed: int | None) -> Landmarks:
        sample = spread_rows(inputs.core)
        points = _cluster_centres(sample, count, seed)
        values, vectors = np.linalg.eigh(_similarity(points.astype(float), points.astype(float)))
        keep = values > 1e-5 * values[-1]
        whitening = (vectors[:, keep] / np.sqrt(values[keep])).astype(np.float32)
        return cls(points, whitening, _similarity(sample, points).mean(axis=0))

    def expand(self, inputs: Inputs) -> Floats:
        similarity = _similarity(inputs.core, self.points)
        similarity -= self.centre
        return similarity @ self.whitening


def _products(core: Floats) -> Floats:
    limit = 5 / np.sqrt(core.shape[1], dtype=np.float32)
    tame, order = np.clip(core, -limit, limit), np.arange(core.shape[1])
    first, second = np.nonzero(order[:, None] <= order)
    return tame[:, first] * tame[:, second]


def _squared_distances(rows: Floats, points: Floats) -> Floats:
    distances = rows @ (-2 * points.T)
    distances += np.einsum("ij,ij->i", points, points)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return distances


def _similarity(rows: Floats, points: Floats) -> Floats:
    distances = _squared_distances(rows, points)
    distances *= -KERNEL_SHARPNESS
    return np.exp(np.minimum(distances, 0, out=distances), out=distances)


def _cluster_centres(rows: Floats, count: int, seed: int | None) -> Floats:
    """One round of k-means from random rows, keeping the clusters that hold several."""
    starts = rows[np.random.default_rng(seed).permutation(len(rows))[:count]]
    nearest = _squared_distances(rows, starts).argmin(axis=1)
    members = sparse.csr_array((np.ones(len(rows), np.float32), (nearest, np.arange(len(rows)))))
    sizes = members.sum(axis=1)
    keep = sizes >= min(MIN_ROWS_A_LANDMARK, sizes.max())
    return (members @ rows)[keep] / sizes[keep, None]
