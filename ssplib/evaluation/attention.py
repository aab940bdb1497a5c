"""How much attention each slot gets, told apart from the appeal of what the logger put there.

Under the position-based model a reward is attention times appeal, so reward / attention cannot depend on the
slot once the action and the context are known. That condition is linear in 1 / attention. It is solved on
residuals (Robinson, 1988), so that a rough model of the appeal or of the logger's layout does little harm.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from oracles.arrays import Floats, Ints, Matrix

from ..data import Log
from ..data.matrices import dense, indicators, principal_axes
from ..data.pairs import spaced_rows
from ..errors import InputError
from ..storage.saved import saved
from .training_rows import context_hashes

MOST_SLOTS, MOST_CELLS, MOST_FEATURES = 50, 3_000_000, 16
FALSE_ALARM, FEWEST_CLUSTERS = 0.01, 50

# The appeal of some (rows, items) of a log.
PairForecast = Callable[[Ints, Ints], Floats]


@saved("attention", "weights estimate covariance is_identified")
@dataclass(frozen=True)
class Attention:
    """Each slot's attention. Later slots are taken to be like the last.

    Attributes:
        weights: what a policy acts on, the greatest being 1. They are flat unless the log shows otherwise.
        estimate, covariance: the curve as fitted, which evaluation uses, and the covariance of its logarithm.
        is_identified: False if the log cannot tell appeal from position.
    """

    weights: Floats
    estimate: Floats
    covariance: Floats
    is_identified: bool = True

    @classmethod
    def given(cls, curve: Any) -> Attention:
        """A curve that the user knows, on any scale."""
        weights = np.asarray(curve)
        if weights.dtype.kind not in "iuf" or weights.ndim != 1 or not len(weights):
            raise InputError(f"attention must be a number for each slot; got {curve!r}")
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(f"attention must be above 0 in every slot; got {curve!r}")
        return cls(weights / weights.max(), weights / weights.max(), np.zeros((len(weights),) * 2))

    def of_slots(self, size: int) -> Floats:
        """The weights of the first slots."""
        return self.weights[self.slots(np.arange(size))]

    def slots(self, positions: Ints) -> Ints:
        """The entry of the curve that stands for each position."""
        return np.minimum(positions, len(self.weights) - 1)


def fit_attention(log: Log, forecast: PairForecast | None = None) -> Attention:
    """The curve of an encoded log that has positions. A forecast from other rows lessens its bias."""
    assert log.positions is not None
    n_slots, n_rows = min(int(log.positions.max()) + 1, MOST_SLOTS), len(log)
    rows = spaced_rows(n_rows, MOST_CELLS * n_rows // (n_slots * len(log.observed)))
    log, flat = log if len(rows) == n_rows else log[rows], np.ones(n_slots)
    slots = np.minimum(np.asarray(log.positions), n_slots - 1)
    if not _slots_are_linked(log.items, slots):
        return Attention(flat, flat, np.zeros((n_slots, n_slots)), is_identified=False)

    values = log.values / (np.abs(log.values).max() or 1)
    in_slot = 1.0 * (slots[:, None] == np.arange(n_slots))
    appeal = None if forecast is None else forecast(rows[log.rows], log.items)
    roots = np.sqrt(log.row_weights)[log.rows, None]
    layout, earned = np.hsplit(
        _residuals(log, np.hstack([in_slot, in_slot * values[:, None]]), appeal, roots), 2
    )
    if values.min() < 0:  # more attention makes a bad action worse
        layout *= np.where(roots[:, 0] * values < earned.sum(axis=1), -1, 1)[:, None]
    # Half a reward's worth of belief that neighbours are alike keeps a slot with no clicks finite.
    steps = np.diff(np.eye(n_slots), axis=0)
    typical = (values @ values + 1e-9) / (np.abs(values).sum() + 1e-9)
    moments = layout.T @ earned
    links = np.maximum(np.diag(np.diag(moments)) - moments, 0)
    moments = np.diag(links.sum(axis=0)) - links + typical / 2 * steps.T @ steps
    inverse = np.r_[1, np.linalg.solve(moments[1:, 1:], -moments[1:, 0])]

    clusters = _clusters(log)[log.rows]
    scores = (indicators(clusters, clusters.max() + 1).T @ (layout * (earned @ inverse)[:, None]))[:, 1:]
    scores -= scores.mean(axis=0)
    sensitivity, covariance = np.linalg.inv((moments * inverse)[1:, 1:]), np.zeros((n_slots, n_slots))
    spread = scores.T @ scores + np.diag(typical * inverse[1:]) ** 2
    covariance[1:, 1:] = sensitivity @ spread @ sensitivity.T
    logs = -np.log(inverse)
    wald = logs[1:] @ np.linalg.solve(covariance[1:, 1:], logs[1:])
    # James and Stein's shrinkage, after a test that spares a log with no position effect any noise.
    trust = 1 - (n_slots - 1) / wald if special.chdtrc(n_slots - 1, wald) < FALSE_ALARM else 0
    estimate = np.exp(logs - logs.max())
    return Attention(estimate**trust, estimate, covariance)


def _clusters(log: Log) -> Ints:
    """A visitor who returns meets the same layout with the same tastes, which is no fresh evidence."""
    visitors = context_hashes(log) if log.users is None else log.users.codes
    distinct, numbers = np.unique(visitors, return_inverse=True)
    return numbers if len(distinct) >= FEWEST_CLUSTERS else np.arange(len(log))


def _slots_are_linked(items: Ints, slots: Ints) -> bool:
    """Whether actions that changed slot connect all the slots that hold much of the log."""
    from scipy.sparse.csgraph import connected_components

    shown = sparse.csr_array((np.ones(len(items)), (items, slots)))
    _, component = connected_components(shown.T @ shown, directed=False)
    return bool(np.bincount(component[slots]).max() > 0.95 * len(slots))


def _residuals(log: Log, targets: Floats, appeal: Floats | None, roots: Floats) -> Floats:
    """What each action's own level and slopes, and slopes that all actions share, leave unexplained.

    Each pair's residual is scaled by the root of its weight.
    """
    _, items, counts = np.unique(log.items, return_inverse=True, return_counts=True)
    members = indicators(items, len(counts)).T.tocsr()

    def within(table: Floats) -> Floats:
        return roots * (table - (members @ (roots**2 * table) / (members @ roots**2 + 1e-300))[items])

    features = _leading(log.features)[log.rows]
    if log.offers is not None:
        features = np.hstack([features, _leading(log.pair_features(log.rows, log.items))])
    if log.propensities is not None:  # they tell what the logger thought of the action
        features = np.column_stack([features, np.log(log.propensities)])
    if appeal is not None and appeal.std() > 0:
        features = np.column_stack([features, appeal / appeal.std()])
    features, targets = within(features), within(targets)
    if not (width := features.shape[1]):
        return targets
    targets -= features @ np.linalg.solve(features.T @ features + np.eye(width), features.T @ targets)
    for item in np.flatnonzero(counts > 5 * width).tolist():
        pairs = members.indices[members.indptr[item] : members.indptr[item + 1]]
        own = features[pairs]
        targets[pairs] -= own @ np.linalg.solve(own.T @ own + np.eye(width), own.T @ targets[pairs])
    return targets


def _leading(features: Matrix) -> Floats:
    """The features, or their leading components if they are many."""
    if features.shape[1] <= MOST_FEATURES or features.shape[0] <= MOST_FEATURES:
        return dense(features[:, :MOST_FEATURES])
    return features @ principal_axes(features[spaced_rows(features.shape[0], 5_000)], MOST_FEATURES)[0]
