"""Fitted models for each item, and their forecasts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Matrix

from ...data import Requests
from ...data.matrices import dense
from ...storage.saved import saved
from ..item_means import ItemLevels
from .links import Link
from .projection import Inputs, Projection

BATCH_CELLS = 400_000
# One pair alone costs about as much as this many in a whole row.
PAIR_COST = 50
FEW_SLOPES = 20_000


@saved("item-model", "link intercepts slopes basis basis_slopes local_slopes")
@dataclass(frozen=True, eq=False)
class ItemModel:
    """One model of every item, linear in the components, a basis and the item's own numbers."""

    link: Link
    intercepts: Floats
    slopes: Floats | None = None
    basis: Any = None
    basis_slopes: Matrix | None = None
    local_slopes: Floats | None = None

    def shape(
        self, inputs: Inputs, expansions: dict[Any, Matrix], pairs: tuple[Ints, Ints] | None = None
    ) -> Floats:
        """Rows x items, or some pairs, before the link's origin and gain. Models share `expansions`."""
        items = slice(None) if pairs is None else pairs[1]
        terms = [] if self.slopes is None else [_product(inputs.components, self.slopes, pairs)]
        if self.basis is not None:
            if self.basis not in expansions:
                expansions[self.basis] = self.basis.expand(inputs)
            terms.append(_product(expansions[self.basis], self._basis_slopes, pairs))
        if self.local_slopes is not None and inputs.local is not None:
            terms.append(
                np.einsum("...ck,ck->...c", inputs.local[pairs or slice(None)], self.local_slopes[items])
            )
        scores, *others = terms
        for term in [*others, self.intercepts[items]]:
            scores += term
        return self.link.curve(scores, items)

    @cached_property
    def _basis_slopes(self) -> Matrix:
        """SciPy takes longer to set up a sparse product than a small dense one takes."""
        slopes: Any = self.basis_slopes
        return dense(slopes) if np.prod(slopes.shape) <= FEW_SLOPES else slopes


@saved("item-regressions", "projection models weights levels")
@dataclass(frozen=True, eq=False)
class ItemRegressions:
    """A weighted sum of models, plus a level for each item. A new item gets the typical item's forecast."""

    projection: Projection
    models: tuple[ItemModel, ...]
    weights: tuple[float, ...]
    levels: Floats | float = 0.0

    @classmethod
    def mean(cls, parts: Sequence[tuple[ItemRegressions | ItemLevels, float]]) -> ItemRegressions:
        """The weighted mean of some forecasts of one model each, on one projection."""
        total = sum(weight for _, weight in parts)
        levels = sum(
            weight / total * part.levels[:-1] for part, weight in parts if isinstance(part, ItemLevels)
        )
        kept, weights = zip(
            *((p, w / total) for p, w in parts if isinstance(p, ItemRegressions)), strict=True
        )
        return cls(kept[0].projection, tuple(part.models[0] for part in kept), weights, levels)

    def forecast_rows(self, requests: Requests) -> Floats:
        table, n_items = np.empty((len(requests), requests.n_items)), len(self._constant)
        for start in range(0, len(requests), step := max(16, min(BATCH_CELLS // n_items, 4096))):
            self._sum(requests[start : start + step], None, table[start : start + step, :n_items])
        table[:, n_items:] = self._typical
        return table

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        n_items, values = len(self._constant), np.full(len(rows), self._typical)
        known = np.flatnonzero(items < n_items)
        known = known[np.argsort(rows[known], kind="stable")]
        is_dense = PAIR_COST * len(rows) >= len(requests) * n_items
        by_row = is_dense or self.projection.own is not None
        step = (
            max(16, min(BATCH_CELLS // n_items, 4096))
            if by_row
            else max(1, 20_000 * len(requests) // len(rows))
        )
        for places in np.split(known, np.searchsorted(rows[known], np.arange(step, len(requests), step))):
            if len(places):
                first = int(rows[places[0]])
                part, pairs = requests[first : rows[places[-1]] + 1], (rows[places] - first, items[places])
                size = (len(part), n_items) if is_dense else len(places)
                answer = self._sum(part, None if is_dense else pairs, np.empty(size))
                values[places] = answer[pairs] if is_dense else answer
        return values

    def _sum(self, requests: Requests, pairs: tuple[Ints, Ints] | None, out: Floats) -> Floats:
        """What does not depend on the row is kept in double precision, and the rest is summed in single."""
        inputs, expansions = self.projection.inputs(requests), dict[Any, Matrix]()
        items, (unit, gains), total = slice(None) if pairs is None else pairs[1], self._gains, None
        for model, gain in zip(self.models, gains, strict=True):
            shape = model.shape(inputs, expansions, pairs)
            shape *= gain[items]
            total = shape if total is None else np.add(total, shape, out=total)
        np.multiply(0 if total is None else total, unit, out=out, dtype=float)
        out += self._constant[items]
        return out

    @cached_property
    def _constant(self) -> Floats:
        return np.asarray(
            self.levels
            + sum(w * model.link.origin for model, w in zip(self.models, self.weights, strict=True))
        )

    @cached_property
    def _gains(self) -> tuple[float, list[Floats]]:
        unit = max((float(np.abs(model.link.gain).max()) for model in self.models), default=0) or 1.0
        return unit, [
            (w * m.link.gain / unit).astype(np.float32)
            for m, w in zip(self.models, self.weights, strict=True)
        ]

    @cached_property
    def _typical(self) -> float:
        parts = zip(self.models, self.weights, strict=True)
        return float(
            np.median(
                self._constant
                + sum(w * m.link.gain * m.link.curve(m.intercepts.astype(float)) for m, w in parts)
            )
        )


def _product(design: Matrix, slopes: Matrix, pairs: tuple[Ints, Ints] | None) -> Matrix:
    if pairs is None:
        return design @ slopes
    rows, items = pairs
    if sparse.issparse(design):
        entries = design[rows].tocoo()
        return np.bincount(entries.row, entries.data * slopes[entries.col, items[entries.row]], len(rows))
    return np.einsum("pk,kp->p", design[rows], dense(slopes[:, items]))
