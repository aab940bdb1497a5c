"""What a set log says of each action: the kind of feedback, its weights, and each slot's attention."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Floats, Mask, Rows
from oracles.feedback import (
    ShownCosts,
    TotalCosts,
    pair_weights,
    pseudoinverse,
    slot_weights,
    uniform_weights,
)

from ..data import Log
from ..data.pairs import row_chunks
from ..limits import MAX_DENSE_CELLS, check_limit
from .attention import Attention, PairForecast, fit_attention
from .propensity_check import checked_propensities
from .unknown_logger import estimate_pairs, estimate_propensities, looks_uniform


@dataclass(frozen=True, eq=False)
class Feedback:
    """An encoded set log, checked. Training and evaluation weigh it by the same rules.

    Attributes:
        log: with `exposures`, if slots differ in attention.
        kind: "full" if every allowed action was shown, "totals" if only those were seen, or "shown".
        source: of the propensities: "given", "slot probabilities", "uniform", "estimated" or "none".
        attention: None without positions.
    """

    log: Log
    kind: str
    source: str
    attention: Attention | None = None

    @classmethod
    def of(cls, log: Log, attention: Any = None, forecast: PairForecast | None = None) -> Feedback:
        """`attention` is a known curve. Otherwise it is fitted, with the help of any `forecast`."""
        if log.propensities is not None and log.pair_propensities is None:
            log = replace(log, propensities=checked_propensities(log, log.propensities))
        if attention is not None and not isinstance(attention, Attention):
            attention = Attention.given(attention)
        if log.totals is not None:
            source = "given" if log.pair_propensities is not None else "uniform" if looks_uniform(log) else ""
            return cls(log, "totals", source or "estimated", attention)
        if attention is None and log.positions is not None and np.ptp(log.positions) > 0:
            attention = fit_attention(log, forecast)
        if attention is not None and log.positions is not None and attention.weights.min() < 1:
            log = replace(log, exposures=attention.weights[attention.slots(log.positions)])
        if log.propensities is not None or log.slot_probabilities is not None:
            kind, source = "shown", "given" if log.propensities is not None else "slot probabilities"
        else:
            kind, source = (
                ("full", "none") if (log.observed.sizes == log.n_allowed()).all() else ("shown", "estimated")
            )
        return cls(log, kind, source, attention)

    @cached_property
    def weights(self) -> Floats:
        """By pair, the inverse propensity. Where the log has none, the first use estimates them."""
        log = self.log
        if log.propensities is not None:
            return 1 / log.propensities
        if log.slot_probabilities is not None:
            shown = log.observed.slots()
            return slot_weights(shown, log.observed.slots(log.slot_probabilities, 1))[shown >= 0]
        return np.ones(len(log.observed)) if self.kind == "full" else 1 / estimate_propensities(log)

    @cached_property
    def mean_reward(self) -> float:
        """The mean appeal of a shown action."""
        exposures = self.log.exposures
        return float(
            self.log.shares.sum() / (len(self.log.observed) if exposures is None else exposures.sum())
        )

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """The least and the greatest reward of one action."""
        return float(self.log.shares.min()), float(self.log.shares.max())

    @cached_property
    def uniform_weight(self) -> float:
        """The weight of a shown action, had the logger been uniform."""
        return float(self.log.n_allowed().sum() / len(self.log.observed))

    @property
    def weight_cap(self) -> float:
        """A bound that stops single rows from steering a fit, and whose bias fades as the log grows."""
        return self.uniform_weight * len(self.log) ** 0.25

    def summary(self) -> dict[str, Any]:
        """The log in plain values."""
        return {
            "rows": len(self.log),
            "actions": self.log.n_items,
            "feedback": self.kind,
            "propensities": self.source,
            "mean_reward": self.mean_reward,
            "never_shown": self.log.action_names(np.flatnonzero(self.log.counts == 0).tolist()),
        }

    def seen(self, rows: Rows, cap: float = np.inf) -> Floats | ShownCosts | TotalCosts:
        """What the reduction learns from in some rows: the costs themselves, if all were seen."""
        if self.kind == "full" and self.log.exposures is None:
            return -np.nan_to_num(self.log[rows].matrix())
        return self.partial(rows, cap)

    def partial(self, rows: Rows, cap: float = np.inf) -> ShownCosts | TotalCosts:
        """What some rows saw of the costs, with no weight above `cap`."""
        if self.kind == "totals":
            return self.totals(rows, cap)
        shown, places = self.log.observed.take(rows)
        return ShownCosts(
            n_classes=self.log.n_items,
            shown=shown.slots(),
            costs=shown.slots(-self.log.appeals[places], 0),
            weights=shown.slots(np.minimum(self.weights[places], cap), 1),
            offset=-sum(self.reward_range) / 2,
        )

    def totals(self, rows: Rows, cap: float = np.inf) -> TotalCosts:
        """`partial`, for a log of totals."""
        log = self.log[rows]
        members = log.observed.mask(log.n_items)
        if self.source == "uniform":
            weights = uniform_weights(
                members, log.allowed(), log.observed.sizes / np.maximum(log.n_allowed(), 1)
            )
        else:
            weights = pair_weights(log.observed.slots(), _of_rows(self._gamma_inverse, rows))
        # Scaling a whole row, unlike clipping its entries, keeps the differences in proportion.
        weights /= np.maximum(np.abs(weights).max(axis=1, keepdims=True) / cap, 1)
        offset = -sum(self.reward_range) / 2
        return TotalCosts(members=members, totals=-log.row_totals, weights=weights, offset=offset)

    def tangled(self, rows: Rows, picked: Mask) -> Mask:
        """The picks (rows x actions) whose rewards the totals cannot tell from their companions'."""
        if self.source == "uniform":
            n_allowed = self.log[rows].n_allowed()
            return (
                picked
                & ((self.log.observed.sizes[rows] == n_allowed) & (picked.sum(axis=1) < n_allowed))[:, None]
            )
        projected = picked[:, None, :] @ _of_rows(self._gamma, rows) @ _of_rows(self._gamma_inverse, rows)
        return picked & (np.abs(projected[:, 0] - picked) > 1e-4)

    def action_means(self) -> Floats:
        """A rough estimate of each action's mean appeal, over the rows that allow it."""
        gains, times_allowed = np.zeros((2, self.log.n_items))
        for rows in row_chunks(len(self.log), self.log.n_items):
            rewards = -self.partial(rows, self.weight_cap).estimate(-self.mean_reward)
            allowed = self.log[rows].allowed()
            gains += (rewards - self.mean_reward).sum(axis=0, where=allowed)
            times_allowed += allowed.sum(axis=0)
        return self.mean_reward + gains / np.maximum(times_allowed, 1)

    @cached_property
    def _gamma(self) -> Floats:
        if self.log.pair_propensities is not None:
            return self.log.pair_propensities
        check_limit("pairs of actions to estimate", self.log.n_items**2, MAX_DENSE_CELLS // 10)
        return estimate_pairs(self.log)

    @cached_property
    def _gamma_inverse(self) -> Floats:
        return pseudoinverse(self._gamma)


def _of_rows(matrices: Floats, rows: Rows) -> Floats:
    return matrices if matrices.ndim == 2 else matrices[rows]
