"""The numbers that belong to one item, such as an edge's last reading."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.matrices import dense
from ...storage.saved import saved

PERIODS, DAMPING = 8, 8


@saved("own-features", "names centre spread columns")
@dataclass(frozen=True, eq=False)
class OwnFeatures:
    """Standardises the attributes `names`. Arrays have a row an item; only saved models have `columns`."""

    names: tuple[str, ...]
    centre: Floats
    spread: Floats
    columns: Ints | None = None

    @staticmethod
    def are_named(log: Log) -> bool:
        """Whether pairs have numbers of their own, in a table that is small or mostly filled."""
        if log.offers is None or sparse.issparse(numbers := log.offers.numbers):
            return False
        return 0 < len(log) * log.n_items * numbers.shape[1] <= max(2 * numbers.size, 1e6)

    @classmethod
    def named(cls, log: Log, is_ordered: bool = False) -> OwnFeatures | None:
        if log.encoding is None or not cls.are_named(log) or (table := log.varying_numbers()) is None:
            return None
        centre, spread = np.nan_to_num([table.mean(axis=0), table.std(axis=0)])
        spread = np.where(spread <= 1e-14 * np.abs(centre), 1 + np.abs(centre), spread)
        if is_ordered:
            spread /= damping(slowness(np.nan_to_num(table).reshape(len(log), -1))).reshape(spread.shape)
        return cls(
            tuple(name for name in log.encoding.varying if name in log.encoding.usual.number_names),
            centre,
            spread,
        )

    def of_rows(self, requests: Requests) -> Floats:
        """Rows x items x numbers."""
        numbers: Any = (
            requests.varying_numbers() if self.columns is None else requests.features[:, self.columns]
        )
        table = np.subtract(numbers, self.centre, order="C")
        table /= self.spread
        table[np.isnan(table)] = 0
        return table

    def of_pairs(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        """Pairs x named numbers."""
        numbers = dense(requests.attributes(rows, items).select(self.names))
        known = items.clip(max=len(self.centre) - 1)
        return np.nan_to_num((numbers - self.centre[known]) / self.spread[known])


def slowness(table: Floats) -> Floats:
    """For each column of rows in time order, the share of its variance that lies between long periods."""
    periods = np.array([part.mean(axis=0) for part in np.array_split(table, min(PERIODS, len(table)))])
    return np.minimum(periods.var(axis=0) / (table.var(axis=0) + 1e-300), 1)


def damping(shares: Floats) -> Floats:
    """From their `slowness`, a weight for each column: small if it is one of many that move slowly.

    Many such columns tell the date between them. A model would learn each past period by heart, and go
    anywhere once they drift on, which held-out rows of the same log may not yet show.
    """
    weights = (1 + DAMPING * max(float(shares @ shares) - 2, 0) * shares**2) ** -0.5
    return weights / weights.max(initial=1e-300)
