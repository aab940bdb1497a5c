"""What every model for each item is fitted from, and what fitting returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from oracles.arrays import Floats, Matrix

from ...data import Log
from ..folds import Folds
from .cells import Block, Cells
from .links import Link, LinkName
from .model import ItemModel
from .pooling import Prior, pool
from .projection import Inputs

MAX_ROWS_TO_KEEP = 150_000


@dataclass
class Problem:
    """The rows, their folds, and what several members would otherwise each compute."""

    log: Log
    inputs: Inputs
    cells: Cells
    folds: Folds
    seed: int | None
    _links: dict[str, Link] = field(default_factory=dict)
    _expansions: dict[Any, Matrix] = field(default_factory=dict)
    _priors: dict[str, Prior] = field(default_factory=dict, init=False)

    @property
    def n_fits(self) -> int:
        """One fit without each fold, and one with every row."""
        return len(self.folds) + 1

    @property
    def prior_readings(self) -> int:
        """The least that the other items count for. Edges differ in scale, so they may count for nothing."""
        return 30 if self.log.schema.network is None and self.cells.is_thin else 0

    def with_inputs(self, inputs: Inputs) -> Problem:
        return replace(self, inputs=inputs, _expansions={})

    def with_folds(self, folds: Folds) -> Problem:
        return replace(self, folds=folds)

    def link(self, name: LinkName) -> Link:
        if name not in self._links:
            self._links[name] = Link.learn(name, self.cells, self.log)
        return self._links[name]

    def prior(self, name: LinkName) -> Prior:
        if name not in self._priors:
            self._priors[name] = pool(
                self.inputs.components, self.cells, self.link(name), self.folds, self.seed
            )
        return self._priors[name]

    def expansion(self, basis: Any, block: Block) -> Matrix:
        """A basis on a block's rows. Thin blocks of a long log are expanded alone, to spare memory."""
        if len(block.rows) < self.cells.n_rows > MAX_ROWS_TO_KEEP:
            return basis.expand(self.inputs[block.rows])
        if basis not in self._expansions:
            self._expansions[basis] = basis.expand(self.inputs)
        return block.of(self._expansions[basis])


@dataclass(frozen=True)
class Fits:
    """A model for each fit, made on request, and the held-out forecast over the cells."""

    model: Callable[[int], ItemModel]
    held_out: Floats


class Method(Protocol):
    """A kind of model, with its settings."""

    def fit(self, problem: Problem, cells: Cells) -> Fits:
        """Fit the items of `cells`. Any others get their prior."""


def single(values: Floats) -> Floats:
    """A compact single-precision copy."""
    return np.array(values, np.float32, order="C")
