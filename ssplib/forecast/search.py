"""The candidates that a stack has tried, and their weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..data import Log
from .protocol import Forecast
from .validation import Validation

MOST_MEMBERS = 4
# The share of the loss that a candidate must remove.
LEAST_GAIN = 2e-4
# A wild forecast can fit by luck at a tiny weight.
LEAST_WEIGHT = 0.02
# Draws weights towards the base, so that a tiny shift that fits by luck does not get a large one.
WEIGHT_PENALTY = 4.0
UNSTEADY = 0.5


@dataclass(eq=False)
class Trial:
    """A member at one setting.

    Attributes:
        held_out: its forecast of the validation's pairs.
        jobs: between them they give a forecast without each fold, and last one from every row.
        least_gain: what it must remove of the loss to join another member than the base.
    """

    name: str
    held_out: Floats
    jobs: Sequence[Callable[[], Sequence[Forecast]]]
    least_gain: float = LEAST_GAIN


@dataclass
class Search:
    """The first trial is the base. Members keep in `shared` what each would otherwise compute."""

    log: Log
    validation: Validation
    seed: int | None
    trials: list[Trial] = field(default_factory=list)
    shared: dict[Any, Any] = field(default_factory=dict)

    def weigh(self) -> dict[Trial, float]:
        """Convex weights by forward selection: stacked regressions (Breiman, 1996)."""
        residuals = np.array([self.validation.residuals(trial.held_out) for trial in self.trials])
        gram, count = residuals @ residuals.T, max(residuals.shape[1], 1)
        if not gram[0, 0] > 0:
            return {self.trials[0]: 1.0}
        gram /= gram[0, 0]
        prior = WEIGHT_PENALTY * gram.diagonal().min() / count + 1e-14
        gram += prior * np.diag(np.arange(len(gram)) > 0)
        chosen, (weights, loss) = [0], _on_simplex(gram, [0])
        while len(chosen) <= MOST_MEMBERS:
            fits = {j: _on_simplex(gram, [*chosen, j]) for j in range(len(gram)) if j not in chosen}
            least = {j: self.trials[j].least_gain if len(chosen) > 1 else LEAST_GAIN for j in fits}
            paying = [j for j in fits if fits[j][1] < loss * (1 - max(least[j], 2 / count))]
            paying = [j for j in paying if fits[j][0][-1] >= LEAST_WEIGHT]
            if not paying:
                break
            chosen.append(min(paying, key=lambda j: fits[j][1]))
            weights, loss = fits[chosen[-1]]
        weights = weights * (weights >= LEAST_WEIGHT)
        return {self.trials[j]: float(w) for j, w in zip(chosen, weights / weights.sum(), strict=True) if w}

    def is_unsteady(self) -> bool:
        """Whether what works best on one scored fold does far worse on another, compared with the base."""
        losses = np.array(
            [
                [self.validation.loss(t.held_out, fold) for fold in self.validation.folds.scored]
                for t in self.trials
            ]
        )
        shares = losses / (losses[0] + 1e-300)
        return bool(np.ptp(shares[shares.argmin(axis=0)], axis=1).max() > UNSTEADY)

    def helps(self, rival: Floats) -> bool:
        """Whether some share of a rival forecast lowers the mixture's loss on the last fold."""
        errors, others = (self.validation.residuals(each, fold=-1) for each in (blended(self.weigh()), rival))
        shift = others - errors
        share = np.clip(-(errors @ shift) / (shift @ shift + 1e-300), 0, 1)
        return bool(
            share >= LEAST_WEIGHT
            and np.sum((errors + share * shift) ** 2) < (1 - LEAST_GAIN) * (errors @ errors)
        )


def blended(weights: dict[Trial, float]) -> Floats:
    """The held-out forecast of a mixture."""
    return np.sum([weight * trial.held_out for trial, weight in weights.items()], axis=0)


def _on_simplex(gram: Floats, chosen: list[int]) -> tuple[Floats, float]:
    """The weights, none negative and adding up to 1, that minimise a quadratic form; and its value."""
    from scipy.optimize import nnls

    part = gram[np.ix_(chosen, chosen)]
    sizes, axes = np.linalg.eigh(part / part.diagonal().min())
    root = (axes * np.sqrt(np.maximum(sizes, 0))).T
    weights = nnls(np.vstack([root, np.ones(len(part))]), np.eye(len(part) + 1)[-1])[0]
    weights /= weights.sum()
    return weights, float(weights @ part @ weights)
