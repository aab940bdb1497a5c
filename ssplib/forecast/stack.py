"""A weighted mixture of forecasters, chosen on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, contiguous_folds

from ..data import Log
from ..data.matrices import dense
from ..data.pairs import spaced_rows
from ..errors import InputError
from ..progress import report
from ..storage.saved import saved
from .blend import Blend, Refined, Stacked
from .drift import recency_weights, recent_shifts
from .folds import Folds
from .item_means import ItemMeans
from .protocol import CrossFit, Forecast
from .search import Search, Trial, blended
from .trials import finish, try_member
from .two_part import cross_fit_parts, has_two_parts
from .validation import Validation

MIN_ROWS, MIN_LATE_ROWS = 4, 10
# Old rows are discounted if seeing later rows cuts the loss to the first share, and while each shorter
# half-life, as a share of the log, cuts it to the second.
DRIFTING, RECENCY_PAYS, HALF_LIVES = 0.75, 0.95, (1 / 6, 1 / 24)


@saved("stack forecaster", "members seed")
@dataclass
class Stack:
    """Mixes the members that help on held-out rows, which are later rows where there is a time order.

    Each item's mean is always a candidate, and is the answer unless a member does better.

    Args:
        members: forecasters. The docs list their optional methods.
        seed: for samples, and for each member whose own `seed` is None.
    """

    members: Sequence[Any]
    seed: int | None = 0

    def fit(self, log: Log) -> Forecast:
        return self.cross_fit(log, self.folds(log))[-1]

    def folds(self, log: Log) -> list[slice]:
        """Five blocks of rows, or three where fits are costly."""
        count = 5 if len(log.items) < 200_000 else 3
        folds = contiguous_folds(len(log), count)
        # What only the last block has, such as a new vehicle, could never be shown to matter. So it is cut.
        if len(folds) < count or not len(late := _late_rows(log, folds[-1].start)):
            return folds
        return [*contiguous_folds(cut := int(np.median(late)), count - 1), slice(cut, len(log))]

    def cross_fit(self, log: Log, folds: Sequence[slice]) -> list[Forecast]:
        if has_two_parts(log):
            return cross_fit_parts(self, log, folds)
        members = [self._own_copy(member) for member in self.members if type(member) is not ItemMeans]
        members = [m for m in members if len(log) >= MIN_ROWS and (not hasattr(m, "suits") or m.suits(log))]
        validation = Validation.of(log, folds, self.seed)
        tried = [member for member in members if not hasattr(member, "correct")]
        best = _mix(tried, search := Search(log, validation, self.seed))
        # Late rows that the user marked down are no guide to what comes next.
        is_current = log.times is not None and log.row_weights[folds[-1]].mean() > 0.5
        if is_current and (search.is_unsteady() or best.hindsight() < DRIFTING):
            # Nothing can foresee the fold in which a change came, so only the last one judges.
            latest = Validation(log, Folds(folds, forward=1), validation.places)
            for half_life in HALF_LIVES:
                recent = replace(log, weights=recency_weights(log, half_life))
                rival = _mix(tried, Search(recent, latest, self.seed))
                if latest.loss(rival.held_out) >= RECENCY_PAYS * latest.loss(best.held_out):
                    break
                best = rival
        *without, whole = Stacked.each(best.forecasts, best.names, log)
        if is_current:
            whole = replace(whole, shifts=recent_shifts(whole, log))
        for member in members:
            if hasattr(member, "correct"):  # a bias that held-out rows share cannot be put on trial
                mixture = Refined(whole.mixture, member.correct(log), 1.0)
                whole = replace(whole, mixture=mixture, names=(*whole.names, type(member).__name__))
        return [*without, whole]

    def _own_copy(self, member: Any) -> Any:
        if isinstance(member, type) or not any(hasattr(member, way) for way in ("fit", "refine", "correct")):
            raise InputError(f"a stack's members must be forecasters, with `fit(log)`; got {member!r}")
        member = copy(member)
        if getattr(member, "seed", 0) is None:
            object.__setattr__(member, "seed", self.seed)
        return member


@dataclass(frozen=True)
class _Mixture:
    """A forecast without each fold and then the whole one, and its forecast of the validation's pairs."""

    search: Search
    forecasts: Sequence[Forecast]
    names: tuple[str, ...]
    held_out: Floats

    def hindsight(self) -> float:
        """The share of the loss that is left when the fits see the later folds too."""
        validation = self.search.validation
        loss = validation.loss(self._cross_fit().held_out_pairs(validation.rows, validation.items))
        return (loss + 1e-300) / (validation.loss(self.held_out) + 1e-300)

    def refined_by(self, member: Any) -> _Mixture:
        """With a member that builds on this mixture, if it helps."""
        search = replace(self.search, trials=[Trial("", self.held_out, ())])
        earlier = self._cross_fit().held_out_pairs(search.log.rows, search.log.items)
        trial, weight = try_member(member, search, earlier), 1.0
        if getattr(member, "needs_trial", True):
            if not (weight := search.weigh().get(trial, 0)):
                return self
            weight = search.validation.likeliest_share(self.held_out, trial.held_out) or weight
        refinements = zip(self.forecasts, finish([trial])[0], strict=True)
        forecasts = [Refined(earlier, refinement, weight) for earlier, refinement in refinements]
        held_out = (1 - weight) * self.held_out + weight * trial.held_out
        return _Mixture(search, forecasts, (*self.names, trial.name), held_out)

    def _cross_fit(self) -> CrossFit:
        *without, whole = self.forecasts
        return CrossFit(self.search.log, self.search.validation.folds.slices, without, whole)


def _mix(members: list[Any], search: Search) -> _Mixture:
    log, trials = search.log, dict[int, Trial]()
    for done, member in enumerate([ItemMeans(), *members]):
        report("Forecasting", done, 1 + len(members))
        if hasattr(member, "propose"):
            member.propose(search)
        elif not hasattr(member, "refine") and getattr(member, "cold_start", False) != "only":
            trials[id(member)] = try_member(member, search)
    weights = search.weigh()
    fits = dict(zip(weights, finish(list(weights)), strict=True))
    blends = [Blend.of(parts, list(weights.values())) for parts in zip(*fits.values(), strict=True)]
    # Validation seldom meets an item that training never saw, so it cannot tell that most members know none.
    cold = next((member for member in members if getattr(member, "cold_start", False)), None)
    if cold is not None and log.encoding is not None and log.encoding.usual.names:
        forecast = fits[trial][-1] if (trial := trials.get(id(cold))) and trial in fits else cold.fit(log)
        blends[-1] = replace(blends[-1], cold=forecast, seen=log.counts > 0)
    mixture = _Mixture(
        search, blends, tuple(dict.fromkeys(trial.name for trial in weights)), blended(weights)
    )
    for member in members:
        mixture = mixture.refined_by(member) if hasattr(member, "refine") else mixture
    report("Forecasting", 1 + len(members), 1 + len(members))
    return mixture


def _late_rows(log: Log, start: int) -> Ints:
    """The rows of the commonest value that no row before `start` has, if they are enough to learn from."""
    rows, context = start + spaced_rows(len(log) - start, 5_000), log.context
    if log.encoding is None:
        return rows[:0]
    # Dates do not count: in a week's log, every last day would be new.
    earlier, later = (
        log.encoding.context.encode(context[some].without(context.dates))
        for some in (spaced_rows(start, 20_000), rows)
    )
    low, high = (np.ravel(dense(each)) for each in (earlier.min(axis=0), earlier.max(axis=0)))
    columns = np.flatnonzero(low == high)[:200]
    is_new = dense(later[:, columns]) != low[columns]
    if is_new.sum(axis=0).max(initial=0) < max(MIN_LATE_ROWS, len(rows) / 20):
        return rows[:0]
    return rows[is_new[:, is_new.sum(axis=0).argmax()]]
