"""What a fitted stack is made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Log, Requests
from ..data.indexing import by_item
from ..storage.saved import saved
from .item_means import ItemLevels
from .per_item.model import ItemRegressions
from .protocol import Forecast, checked, every_pair, forecast_pairs, forecast_rows

# What is left of a reward's excess over the possible range: enough to keep the order of the items.
LEAK = 1e-6


@saved("blend", "members weights cold seen")
@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of forecasts. Items that were not `seen` get the `cold` forecast, if there is one."""

    members: tuple[Forecast, ...]
    weights: tuple[float, ...]
    cold: Forecast | None = None
    seen: Mask | None = None

    @classmethod
    def of(cls, members: Sequence[Forecast], weights: Sequence[float]) -> Blend:
        """The regressions for each item become one, so that they share their features."""
        parts = list(zip(members, weights, strict=True))
        if any(isinstance(member, ItemRegressions) for member in members):
            alike = [(m, w) for m, w in parts if isinstance(m, ItemRegressions | ItemLevels)]
            others = [(m, w) for m, w in parts if not isinstance(m, ItemRegressions | ItemLevels)]
            parts = [(ItemRegressions.mean(alike), 1 - sum(w for _, w in others)), *others]
        return cls(tuple(member for member, _ in parts), tuple(weight for _, weight in parts))

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        parts = [forecast_pairs(member, requests, rows, items) for member in self.members]
        values = self._sum(parts)
        if self.cold is not None and (is_cold := self._is_cold(items)).any():
            made = [
                part[is_cold] for part, member in zip(parts, self.members, strict=True) if member is self.cold
            ]
            values[is_cold] = (
                made[0] if made else forecast_pairs(self.cold, requests, rows[is_cold], items[is_cold])
            )
        return values

    def forecast_rows(self, requests: Requests) -> Floats:
        parts = [forecast_rows(member, requests) for member in self.members]
        table = self._sum(parts)
        if self.cold is not None and (is_cold := self._is_cold(np.arange(requests.n_items))).any():
            made = [part for part, member in zip(parts, self.members, strict=True) if member is self.cold]
            np.copyto(table, made[0] if made else forecast_rows(self.cold, requests), where=is_cold)
        return table

    def _sum(self, parts: list[Floats]) -> Any:
        return (
            parts[0]
            if len(parts) == 1
            else sum(w * part for w, part in zip(self.weights, parts, strict=True))
        )

    def _is_cold(self, items: Ints) -> Mask:
        if self.seen is None:
            return np.zeros(len(items), bool)
        return (items >= len(self.seen)) | ~self.seen.take(items, mode="clip")


@saved("refined", "earlier refinement weight")
@dataclass(frozen=True, eq=False)
class Refined:
    """A forecast, moved by `weight` of the way to what a member makes of it."""

    earlier: Forecast
    refinement: Any
    weight: float

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        earlier = forecast_pairs(self.earlier, requests, rows, items)
        return (1 - self.weight) * earlier + self.weight * checked(
            self.refinement, requests, rows, items, earlier
        )

    def forecast_rows(self, requests: Requests) -> Floats:
        table = forecast_rows(self.earlier, requests)
        if hasattr(self.refinement, "forecast_rows"):
            return (1 - self.weight) * table + self.weight * self.refinement.forecast_rows(requests, table)
        return (1 - self.weight) * table + self.weight * every_pair(self.refinement, requests, table)


@saved("stacked", "mixture names floors reward_range shifts")
@dataclass(frozen=True, eq=False)
class Stacked:
    """A fitted stack. An array by item has one more entry, for new items.

    Attributes:
        names: the members that were kept.
        floors: on routes, each edge's least forecast: above zero if all its costs were.
        reward_range: on sets, the least and the greatest reward.
        shifts: each item's recent change of level: a share if it has a positive floor, or else an amount.
    """

    mixture: Forecast
    names: tuple[str, ...]
    floors: Floats | None = None
    reward_range: tuple[float, float] | None = None
    shifts: Floats | None = None

    @classmethod
    def each(cls, mixtures: Sequence[Forecast], names: tuple[str, ...], log: Log) -> list[Stacked]:
        floors, reward_range, values = None, None, log.shares
        if log.schema.network is not None:
            floors = np.full(log.n_items + 1, values.min(where=values > 0, initial=max(values.max(), 0)) / 2)
            floors[log.items[values == 0]], floors[log.items[values < 0]] = 0, -np.inf
        elif log.totals is None:
            reward_range = float(values.min()), float(values.max())
        return [cls(mixture, names, floors, reward_range) for mixture in mixtures]

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        return self._finish(forecast_pairs(self.mixture, requests, rows, items), items)

    def forecast_rows(self, requests: Requests) -> Floats:
        return self._finish(forecast_rows(self.mixture, requests), np.arange(requests.n_items))

    def is_relative(self, items: Ints) -> Mask:
        """Whether each item's shift is a share of its forecast."""
        return np.zeros(len(items), bool) if self.floors is None else by_item(self.floors, items) > 0

    def _finish(self, values: Floats, items: Ints) -> Floats:
        if self.shifts is not None:
            values += by_item(self.shifts, items) * np.where(self.is_relative(items), values, 1)
        if self.floors is not None:
            np.maximum(values, by_item(self.floors, items), out=values)
        if self.reward_range is not None and values.size:
            low, high = self.reward_range
            if values.min() < low or values.max() > high:
                inside = values.clip(low, high)
                values = inside + LEAK * (values - inside)
        return values
