"""Kernel ridge regression for each item, by the Nystroem method (Williams and Seeger, 2001).

scikit-learn's `Nystroem` would keep training rows in the model, and its import would double a command's time.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats

from ...data.matrices import indicators
from ...storage.saved import saved
from ..per_item.linear import Linear
from ..per_item.member import ItemSearch, PerItem
from ..per_item.projection import Inputs, spread_rows

SHARPNESS = 1.25
MIN_ROWS_A_LANDMARK = 3
# A fit costs pairs x landmarks².
MAX_LANDMARKS, MAX_WORK = 300, 4e10


@saved("nystroem", "points whitening centre")
@dataclass(frozen=True, eq=False)
class Nystroem:
    """A Gaussian kernel, through its similarity to cluster centres."""

    points: Floats
    whitening: Floats
    centre: Floats

    @classmethod
    def learn(cls, inputs: Inputs, count: int, seed: int | None) -> Nystroem:
        sample = spread_rows(inputs.components)
        points = _cluster_centres(sample, count, seed)
        values, vectors = np.linalg.eigh(_similarity(points.astype(float), points.astype(float)))
        keep = values > 1e-5 * values[-1]
        whitening = (vectors[:, keep] / np.sqrt(values[keep])).astype(np.float32)
        return cls(points, whitening, _similarity(sample, points).mean(axis=0))

    def expand(self, inputs: Inputs) -> Floats:
        similarity = _similarity(inputs.components, self.points)
        similarity -= self.centre
        return similarity @ self.whitening


@saved("kernel ridge forecaster")
@dataclass
class KernelRidge(PerItem):
    """Finds smooth curves and interactions."""

    def explore(self, search: ItemSearch) -> None:
        inputs, cells = search.problem.inputs, search.problem.cells
        work, width = sum(len(block.rows) for block in cells.blocks), inputs.components.shape[1]
        if (count := int(min(MAX_LANDMARKS, cells.n_rows / 5, 25 * width, np.sqrt(MAX_WORK / work)))) >= 4:
            (link, *_), penalty = search.linear_models()
            kernel = Nystroem.learn(inputs, count, search.problem.seed)
            # The kernel takes over some of the linear part's work.
            search.tune(self, lambda extra: Linear(link, 2 * penalty, kernel, extra), search.first_penalty)


def _squared_distances(rows: Floats, points: Floats) -> Floats:
    distances = rows @ (-2 * points.T)
    distances += np.einsum("ij,ij->i", points, points)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return distances


def _similarity(rows: Floats, points: Floats) -> Floats:
    distances = _squared_distances(rows, points)
    distances *= -SHARPNESS
    return np.exp(np.minimum(distances, 0, out=distances), out=distances)


def _cluster_centres(rows: Floats, count: int, seed: int | None) -> Floats:
    """One round of k-means from random rows, keeping the clusters that hold several."""
    starts = rows[np.random.default_rng(seed).permutation(len(rows))[:count]]
    nearest = _squared_distances(rows, starts).argmin(axis=1)
    members = indicators(nearest, len(starts)).T
    sizes = members.sum(axis=1)
    keep = sizes >= min(MIN_ROWS_A_LANDMARK, sizes.max())
    return (members @ rows)[keep] / sizes[keep, None]
