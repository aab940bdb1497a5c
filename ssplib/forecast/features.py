"""The context of some rows, beside each item's own numbers."""

from __future__ import annotations

from dataclasses import dataclass

from oracles.arrays import Floats, Matrix, Rows


@dataclass(frozen=True)
class Features:
    matrix: Matrix
    local: Floats | None = None

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Rows) -> Features:
        return Features(self.matrix[rows], None if self.local is None else self.local[rows])
