"""A sparse additive regression on the log scale, for logs in which each row times a few of many edges."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Log, Requests
from ...data.pairs import row_chunks, spaced_rows
from ...errors import InputError
from ...storage.saved import saved
from ..edges.effects import edge_effects, measures
from ..edges.profiles import FIRST_GUESS, ContextBasis, learn_profiles, refit_shift
from ..edges.regression import EdgeRegression, Observations, Step, Variances, estimate_variances

PAIRS_TO_TUNE_ON, ROWS_TO_TUNE_ON = 1_500_000, 50_000
FAR = 2.5  # standard errors between an edge's forecast and its readings


@saved("additive", "basis profiles loadings")
@dataclass(frozen=True, eq=False)
class AdditiveForecast:
    """The log of the mean is an edge's `loadings` times the row's profiles, which are linear in the basis."""

    basis: ContextBasis
    profiles: Floats
    loadings: Floats

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        by_row, logs = self.basis.times(requests, self.profiles), np.empty(len(rows))
        for chunk in row_chunks(len(rows), by_row.shape[1]):
            sides = by_row.take(rows[chunk], axis=0), self.loadings.take(items[chunk], axis=1, mode="clip")
            np.einsum("pk,kp->p", *sides, out=logs[chunk])
        return np.exp(logs, out=logs)

    def forecast_rows(self, requests: Requests) -> Floats:
        logs = self.basis.times(requests, self.profiles) @ self.loadings
        return np.exp(logs, out=logs)


@dataclass(frozen=True)
class Tuning:
    """What is estimated once for all fits. The precision of a cost or a total is its size to a power."""

    offset: Floats
    powers: list[float]
    basis: ContextBasis
    general: Floats
    profiles: Floats
    variances: Variances


@saved("additive forecaster", "seed tuning")
@dataclass
class Additive:
    """Effects of an edge's attributes, place and direction, each of which may vary with the context.

    They vary along a few learned profiles of the context, such as morning against evening.
    """

    cold_start: ClassVar[bool] = True
    seed: int | None = None
    tuning: Tuning | None = None

    def suits(self, log: Log) -> bool:
        if log.schema.network is None:
            return False
        is_sparse = log.totals is not None or 2 * len(log.observed) < len(log) * log.n_items
        has_use = is_sparse or bool(
            log.catalogue is not None and log.catalogue.names and not log.counts.all()
        )
        return has_use and bool(np.nanmin(log.shares) >= 0)

    def tuned(self, log: Log) -> Additive:
        if np.nanmin(log.shares) < 0:
            raise InputError("Additive works on the log scale, so it takes no negative costs")
        rng, log = np.random.default_rng(self.seed or 0), _sample(log)
        offset, basis = _offset(log), ContextBasis.learn(log)
        blocks, constant = list(edge_effects(log, offset, rng).values()), np.ones((len(log), 1))

        def regression(powers: list[float], profiles: Floats, start: EdgeRegression | None) -> EdgeRegression:
            model = EdgeRegression(_observations(log, offset, powers), blocks, offset, profiles)
            if start is not None:
                model.coefficients[:, :1], model.shift = start.coefficients, start.shift
            return model

        variances = Variances(np.r_[1, 0.1, np.full(len(blocks) - 2, 0.01)][:, None], np.array([0.2, 0.05]))
        model = regression([0, 0], constant, None)
        model.step(variances, from_afar=True)
        refit_shift(log, basis, model.linearised(variances))
        powers = _powers(model.linearised(variances))
        model = regression(powers, constant, model)
        variances = estimate_variances(model, variances, 3, rng)
        general = refit_shift(log, basis, model.linearised(variances))
        profiles = learn_profiles(log, basis, general, model.linearised(variances))
        guesses = np.hstack(
            [variances.coefficients, np.full((len(blocks), profiles.shape[1] - 1), FIRST_GUESS)]
        )
        model = regression(powers, basis.times(log, profiles), model)
        variances = estimate_variances(model, replace(variances, coefficients=guesses), 4, rng)
        return replace(self, tuning=Tuning(offset, powers, basis, general, profiles, variances))

    def fit(self, log: Log) -> AdditiveForecast:
        if (tuning := self.tuning) is None:
            return self.tuned(log).fit(log)
        offset, basis, general, variances = tuning.offset, tuning.basis, tuning.general, tuning.variances
        blocks = list(edge_effects(log, offset, np.random.default_rng(self.seed or 0)).values())
        by_row = basis.times(log, np.column_stack([tuning.profiles, general]))
        model = EdgeRegression(_observations(log, offset, tuning.powers), blocks, offset, by_row[:, :-1])
        model.shift = by_row[:, -1]
        model.step(variances, from_afar=True)
        if len(log) <= ROWS_TO_TUNE_ON:
            general = refit_shift(log, basis, model.linearised(variances))
        for _ in range(3):
            model.step(variances)
        loadings = np.vstack([(model.effects @ model.coefficients).T, np.ones(log.n_items)])
        loadings[0] += offset + _adjustments(log, model.linearised(variances))
        return AdditiveForecast(basis, np.column_stack([tuning.profiles, general]), loadings)


def _sample(log: Log) -> Log:
    most = min(ROWS_TO_TUNE_ON, len(log) * PAIRS_TO_TUNE_ON // len(log.observed))
    return log if most >= len(log) else log[spaced_rows(len(log), most)]


def _totals(log: Log) -> Floats:
    return (
        np.full(len(log), np.nan) if log.totals is None else np.where(log.observed.sizes, log.totals, np.nan)
    )


def _offset(log: Log) -> Floats:
    """By edge, the log of a first guess: in proportion to whichever attribute fits best, or to none."""
    assert log.encoding is not None
    costs, guesses = np.r_[log.values, _totals(log)], []
    if not (positive := costs > 0).any():
        return np.full(log.n_items, -50.0)
    for column in [np.zeros(log.n_items), *measures(log.encoding.usual)]:
        sizes = np.exp(np.nan_to_num(column - np.nanmedian(column)).clip(-30, 30))
        paces = np.log(
            costs[positive] / np.r_[sizes[log.items], log.observed.sums(sizes[log.items])][positive]
        )
        guesses.append((paces.std(), np.log(sizes) + paces.mean()))
    return min(guesses, key=lambda guess: guess[0])[1]


def _observations(log: Log, offset: Floats, powers: list[float]) -> Observations:
    totals, sizes, precisions = _totals(log), np.exp(offset)[log.items], []
    timed = ~np.isnan(log.values) & np.isnan(totals)[log.rows]
    for seen, size, power in zip(
        (timed, ~np.isnan(totals)), (sizes, log.observed.sums(sizes)), powers, strict=True
    ):
        typical = size.mean(where=seen) if seen.any() else 1
        precisions.append(seen * (size / typical).clip(0.05, 20) ** power)
    return Observations(log.observed, (log.values, totals), (precisions[0], precisions[1]), log.row_weights)


def _powers(step: Step) -> list[float]:
    """The power of size in a precision: 0 if delays are in proportion to it, and 1 if they add up."""
    seen, powers = step.model.seen, []
    sizes = np.exp(step.model.offset)[seen.pairs.items]
    for size, residuals, weights in zip(
        (sizes, seen.pairs.sums(sizes)), step.residuals, seen.weights, strict=True
    ):
        logs, errors = np.log(size[weights > 0]), np.abs(residuals[weights > 0])
        if not errors.any():
            powers.append(0.0)
            continue
        logs -= logs.mean()
        powers.append(float(np.clip(-2 * (logs @ errors) / (logs @ logs + 10) / errors.mean(), 0, 1)))
    return powers


def _adjustments(log: Log, step: Step) -> Floats:
    """By edge, what to add to the log of the mean where normal effects fall short."""
    model, means = step.model, step.model.means()
    # An edge unlike any other is moved to within a few standard errors of its readings.
    weights = model.seen.weights[0] / step.noise[0]
    pulls = np.where(weights > 0, weights * log.values / means, 0)
    precision, pull, squares, evenness = (
        np.bincount(log.items, part, log.n_items) + 1e-9 for part in (weights, pulls, pulls**2, weights**2)
    )
    gap = np.log(np.maximum(pull / precision, 1e-3))
    uneven = np.where(pull > 1e-3, squares / pull**2 - evenness / precision**2, 0)
    error = np.sqrt(np.maximum(1 / precision, uneven))
    moves = gap - gap.clip(-FAR * error, FAR * error)
    # Shrinking on the log scale loses some of the sum, and a mean is larger where more is unknown.
    weights = np.where(np.isnan(log.shares), 0, model.seen.row_weights[log.rows])
    balance = np.nansum(weights * log.shares) / max(weights @ (means * np.exp(moves)[log.items]), 1e-300)
    doubt = model.effects.power(2) @ (1 / (step.information + step.penalties))[:, 0]
    return moves + np.log(np.clip(balance, 0.5, 2)) + np.minimum(doubt / 2, 0.5) * (log.counts == 0)
