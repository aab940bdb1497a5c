"""A fitted forecast: a few weighted models of every column."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oracles.arrays import Floats, Matrix

from ..storage.saved import saved
from .bases import Basis
from .core import CoreMaker, Inputs
from .features import Features
from .links import Link

BATCH_CELLS = 400_000


@saved("member", "link intercepts core_slopes basis basis_slopes local_slopes")
@dataclass(frozen=True)
class Member:
    """One model of every column, linear in the core, a basis and the column's own features."""

    link: Link
    intercepts: Floats
    core_slopes: Floats | None = None
    basis: Basis | None = None
    basis_slopes: Matrix | None = None
    local_slopes: Floats | None = None

    def shape(self, inputs: Inputs, expansions: dict[int, Matrix]) -> Floats:
        """The forecast before the link's origin and gain. Members share their bases' `expansions`."""
        terms = [] if self.core_slopes is None else [inputs.core @ self.core_slopes]
        if self.basis is not None:
            if id(self.basis) not in expansions:
                expansions[id(self.basis)] = self.basis.expand(inputs)
            terms.append(expansions[id(self.basis)] @ self.basis_slopes)
        if self.local_slopes is not None and inputs.local is not None:
            terms.append(np.einsum("rck,ck->rc", inputs.local, self.local_slopes))
        scores = terms.pop(0) if terms else np.zeros((len(inputs.core), len(self.intercepts)), np.float32)
        for term in [*terms, self.intercepts]:
            scores += term
        return self.link.curve(scores)


@saved("blend", "compressor members weights")
@dataclass(frozen=True)
class Blend:
    """The weighted sum of some members. The weights add up to 1."""

    compressor: CoreMaker
    members: list[Member]
    weights: Floats

    @property
    def n_columns(self) -> int:
        return len(self.members[0].intercepts)

    def predict(self, features: Features) -> Floats:
        """The forecast, rows x columns."""
        constant, unit, varying = self._parts
        forecast, step = (
            np.empty((len(features), self.n_columns)),
            max(16, min(BATCH_CELLS // self.n_columns, 4096)),
        )
        for start in range(0, len(features), step):
            inputs, expansions = self.compressor.compress(features[start : start + step]), dict[int, Matrix]()
            total: Floats | float = 0.0
            for member, gain in varying:
                shape = member.shape(inputs, expansions)
                shape *= gain
                total = shape if isinstance(total, float) else np.add(total, shape, out=total)
            batch = np.multiply(total, unit, out=forecast[start : start + step], dtype=float)
            batch += constant
        return forecast

    @cached_property
    def _parts(self) -> tuple[Floats, float, list[tuple[Member, Floats]]]:
        """What does not depend on the row is kept in double precision, and the rest is summed in single."""
        constant, varying = np.zeros(self.n_columns), []
        unit = max(float(np.abs(member.link.gain).max()) for member in self.members) or 1.0
        for member, weight in zip(self.members, self.weights, strict=True):
            constant += weight * member.link.origin
            if member.core_slopes is None and member.basis is None:
                constant += weight * member.link.gain * member.link.curve(member.intercepts.astype(float))
            else:
                varying.append((member, (weight * member.link.gain / unit).astype(np.float32)))
        return constant, unit, varying
