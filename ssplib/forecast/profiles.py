"""Profiles: the few smooth functions of the context that edges' costs rise and fall with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Log, Requests
from ..data.columns import dense
from ..data.encoding import SECONDS_A_DAY
from ..data.pairs import row_chunks
from ..storage.saved import saved
from .edge_effects import knots_of
from .edge_regression import Step

MAX_FEATURES, MAX_CURVES = 64, 6
PROFILES = 3
FIRST_GUESS = 0.001  # of the variance of an effect along a profile


@saved("context-basis", "columns low high curves clocks")
@dataclass(frozen=True, eq=False)
class ContextBasis:
    """A constant, some features, splines of the numbers, and of the time of day on all days and weekdays."""

    columns: Ints
    low: Floats
    high: Floats
    curves: dict[int, Floats]
    clocks: dict[str, Floats]

    @classmethod
    def learn(cls, log: Log) -> ContextBasis:
        filled = np.ravel((log.features != 0).sum(axis=0))
        columns = np.sort(np.argsort(-filled, kind="stable")[:MAX_FEATURES])
        X = dense(log.features[:, columns])
        numbers = np.flatnonzero(columns < len(log.context.number_names))[:MAX_CURVES]
        curves = {int(column): knots_of(X[:, column], 25 if len(numbers) < 4 else 13) for column in numbers}
        clocks = {name: knots_of(each % SECONDS_A_DAY, 25) for name, each in log.context.dates.items()}
        return cls(columns, X.min(axis=0), X.max(axis=0), curves, clocks)

    def times(self, requests: Requests, weights: Floats) -> Floats:
        """The product with a matrix, a chunk of rows at a time."""
        chunks = row_chunks(len(requests), len(weights))
        return np.concatenate([self.expand(requests[chunk]) @ weights for chunk in chunks] or [weights[:0]])

    def expand(self, requests: Requests) -> Floats:
        X = dense(requests.features[:, self.columns]).clip(self.low, self.high)
        blocks = [
            np.ones((len(X), 1)),
            X,
            *(_ramps(X[:, column], knots) for column, knots in self.curves.items()),
        ]
        for name, knots in self.clocks.items():
            days, seconds = np.divmod(requests.context.date(name), SECONDS_A_DAY)
            steps = _ramps(seconds, knots)
            blocks += [steps, steps * ((days + 3) % 7 < 5)[:, None]]
        return np.hstack(blocks)


def refit_shift(X: Floats, step: Step) -> Floats:
    """Refit the effect of the context that all edges share, by ridge with the likeliest penalty."""
    model, seen = step.model, step.model.seen
    sums = seen.pairs.sums(seen.precisions[0]) / step.noise[0]
    means = seen.pairs.sums(seen.precisions[0] * step.residuals[0]) / step.noise[0] / np.maximum(sums, 1e-9)
    # The delays within a row go together, so a long row tells little more than a short one.
    shared = max(sums @ (sums * means**2 - 1), 0) / max(sums @ sums, 1e-9)
    weights = seen.row_weights * sums / (1 + shared * sums) + seen.weights[1] / step.noise[1] + 1e-12
    targets = model.shift + means + step.residuals[1]
    centre, level = weights @ X / weights.sum(), weights @ targets / weights.sum()
    scaled, targets = (X - centre) * np.sqrt(weights)[:, None], (targets - level) * np.sqrt(weights)
    sizes, axes = np.linalg.eigh(scaled.T @ scaled)
    along, penalties = targets @ scaled @ axes, np.logspace(0, 7, 29)[:, None]
    unexplained = np.maximum(targets @ targets - (along**2 / (sizes + penalties)).sum(axis=1), 1e-12)
    best = np.argmin(len(X) * np.log(unexplained) + np.log1p(sizes / penalties).sum(axis=1))
    slopes = axes @ (along / (sizes + penalties[best]))
    slopes[0] = level - centre @ slopes
    model.shift = X @ slopes
    return slopes


def learn_profiles(X: Floats, general: Floats, step: Step) -> Floats:
    """Basis x profiles: a constant, the general effect, and those along which places differ most."""
    centre = X.mean(axis=0)
    sizes, axes = np.linalg.eigh((X - centre).T @ (X - centre) / len(X))
    whiten = axes / np.sqrt(sizes + 0.3)  # only in part, which favours smooth profiles
    by_edge = step.scores(step.residuals).T @ ((X - centre) @ whiten).astype(np.float32)
    by_effect = step.model.effects.T @ by_edge
    by_effect /= np.sqrt(step.information + 1 / FIRST_GUESS)
    leading = np.linalg.eigh(by_effect.T @ by_effect)[1][:, ::-1][:, :PROFILES]
    profiles = np.column_stack([general, whiten @ leading])
    profiles[0] -= centre @ profiles
    spreads = (X @ profiles).std(axis=0)
    return np.column_stack(
        [np.arange(len(centre)) == 0, profiles[:, spreads > 1e-6] / spreads[spreads > 1e-6]]
    )


def _ramps(values: Floats, knots: Floats) -> Floats:
    """A column a gap, rising across it from 0 to 1. A ridge penalty on these keeps the function smooth."""
    return np.nan_to_num(((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1), nan=0.5)
