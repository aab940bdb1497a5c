"""The doubly robust correction of a forecast: regress its held-out residuals, weighted by inverse propensity.

A forecast learns what actions earn where the logger showed them. If the logger knew more than the context,
or the forecaster is too simple, the weighted residuals have a mean. Each block of terms is kept only if a
chi-squared test finds one, and is then shrunk by empirical Bayes, so that a right forecast is left alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from oracles.arrays import Floats, Ints
from oracles.guided import Correction

from ..data import Log, Requests
from ..data.indexing import group_means
from ..data.pairs import spaced_rows
from ..forecast.protocol import CrossFit, Forecast, forecast_pairs, forecast_rows
from ..storage.saved import saved

ROWS_FOR_SLOPES = 200_000


@saved("debiased", "base offsets gains context")
@dataclass(frozen=True, eq=False)
class Debiased:
    """A forecast times each action's gain, plus its offset and any terms in the context.

    The last gain and offset serve for the actions that are new.
    """

    base: Forecast
    offsets: Floats
    gains: Floats
    context: Correction | None = None

    def forecast(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        known = np.minimum(items, len(self.gains) - 1)
        values = forecast_pairs(self.base, requests, rows, items) * self.gains[known] + self.offsets[known]
        if self.context is not None:
            terms = zip(self.context.design(requests.features).T, self.context.slopes, strict=True)
            values += sum(term[rows] * slopes[known] for term, slopes in terms)
        return values

    def forecast_rows(self, requests: Requests) -> Floats:
        known = np.minimum(np.arange(requests.n_items), len(self.gains) - 1)
        table = forecast_rows(self.base, requests) * self.gains[known] + self.offsets[known]
        return table if self.context is None else table + self.context.shifts(requests.features)[:, known]


def debiased(cross_fit: CrossFit, weights: Floats, evidence: float) -> CrossFit:
    """The corrected forecasts, or the same ones if they are right. `weights` are inverse propensities."""
    log = cross_fit.log
    forecasts, pairs = cross_fit.held_out_pairs(log.rows, log.items), np.arange(len(log.items))
    # Only what the weights reveal is corrected. An action's plain mean error may be meant, as when the
    # forecast follows a drift, or mended already, as when the action is new in one fold.
    forecasts += group_means(log.items, log.appeals - forecasts, weights=log.relative_weights)[log.items]
    weights = weights * log.relative_weights
    level = np.average(log.appeals - forecasts, weights=weights)
    fit = _Residuals(log.items, weights, log.appeals - forecasts - level, log.n_items + 1, evidence)
    offsets, changes = fit.slopes(np.ones((len(pairs), 1)), pairs)[0], np.zeros(fit.n_actions)
    if offsets.any():  # then the way in which a forecast varies may be the logger's doing too
        # From fold to fold a held-out forecast moves against its own rows, so that part is left out.
        folds = np.searchsorted([fold.stop for fold in cross_fit.folds], log.rows, "right")
        cells = folds * fit.n_actions + log.items
        within = forecasts - group_means(cells, forecasts, weights=weights)[cells]
        changes = fit.slopes(within[:, None], pairs, bounds=(-1, 1))[0]
        offsets -= changes * group_means(log.items, forecasts, fit.n_actions, weights)
    context = _context_terms(fit, log)
    if not offsets.any() and context is None:
        return cross_fit
    *without, whole = (
        Debiased(each, level + offsets, 1 + changes, context)
        for each in (*cross_fit.without, cross_fit.whole)
    )
    return replace(cross_fit, without=without, whole=whole)


def _context_terms(fit: _Residuals, log: Log) -> Correction | None:
    """Slopes on the context, and then on its products."""
    rows = spaced_rows(len(log), ROWS_FOR_SLOPES)
    features, (observed, places) = log.features[rows], log.observed.take(rows)
    blank = Correction.blank(features)
    if fit.n_actions * (width := len(blank.centre)) >= len(observed):
        return None
    fit = replace(fit, items=observed.items, weights=fit.weights[places], residuals=fit.residuals[places])
    terms = blank.design(features)[:, 1:]
    means = terms.mean(axis=0)
    slopes = np.vstack([fit.slopes(block, observed.rows) for block in np.hsplit(terms - means, [width])])
    return replace(blank, slopes=np.vstack([-means @ slopes, slopes])) if slopes.any() else None


@dataclass
class _Residuals:
    """What is left to explain, by observation. Each block that is fitted takes its part out."""

    items: Ints
    weights: Floats
    residuals: Floats
    n_actions: int
    evidence: float

    def slopes(self, terms: Floats, rows: Ints, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Floats:
        """Terms x actions: each action's ridge regression. `rows` has each observation's row of `terms`."""

        def by_action(values: Floats, table: Floats) -> Floats:
            return sparse.coo_array((values, (self.items, rows)), (self.n_actions, len(terms))) @ table

        weights, squares = self.weights, np.square(terms)
        # An action with no click yet has residuals that all agree, so its own variance is not enough.
        errors = np.square(weights * self.residuals)
        errors = (errors + np.square(weights) * errors.sum() / np.square(weights).sum()) / 2
        moments, noise = by_action(weights * self.residuals, terms), by_action(errors, squares)
        sizes, slopes = by_action(weights, squares), np.zeros(moments.shape)
        used = (noise > 0) & (sizes > 1e-12 * sizes.max(initial=0))
        chi_squared, freedom = np.sum(moments[used] ** 2 / noise[used]), int(used.sum())
        if not freedom or chi_squared <= max(freedom, special.chdtri(freedom, special.ndtr(-self.evidence))):
            return slopes.T
        prior = (chi_squared - freedom) / np.sum(sizes[used] ** 2 / noise[used])
        penalties = noise.sum(axis=1) / np.maximum(sizes.sum(axis=1), 1e-300) / prior
        if terms.shape[1] == 1:
            slopes[used] = (moments[used] / (sizes + penalties[:, None])[used]).clip(*bounds)
            self.residuals -= terms[rows, 0] * slopes[self.items, 0]
            return slopes.T
        by_item, ends = np.argsort(self.items), np.bincount(self.items, minlength=self.n_actions).cumsum()
        for action, own in enumerate(np.split(by_item, ends[:-1])):
            if used[action].any():
                block = terms[rows[own]]
                gram = block.T * weights[own] @ block + penalties[action] * np.eye(terms.shape[1])
                slopes[action] = np.linalg.lstsq(gram, moments[action])[0]
                self.residuals[own] -= block @ slopes[action]
        return slopes.T
