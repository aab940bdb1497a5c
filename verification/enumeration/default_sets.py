"""Fitted selectors, asked as users ask them, against the plain reduction on the same classifiers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Mask
from oracles.problem import Query
from ssplib.data import Pairs, Requests
from ssplib.data.pairs import CHUNK_CELLS
from ssplib.names import Names
from ssplib.sets.debiasing import Debiased
from ssplib.sets.model import SetModel
from ssplib.sets.set_select import Caps, decode

from .. import fitted
from ..study import Ledger
from .brute import assignments, fits

CLAIM, N_ACTIONS, N_CONTEXTS = "default-policy", 6, 5
KINDS = {
    "corrected": fitted.corrected_selector,
    "debiased": fitted.debiased_selector,
    "pessimistic": fitted.pessimistic_selector,
}
BRANDS = Caps(np.array(fitted.BRANDS), np.array([1, 1, 2]))
SHELVES = Caps(np.array([0, 0, 0, 0, 0, 1]), np.array([2, 0]))
BY_NAME: dict[str, Any] = {"0": 1}  # the first column of the action features
CAPS: list[dict[str, Any]] = [{}, {"brand": BRANDS}, {"brand": BRANDS, "shelf": SHELVES}]


@dataclass(frozen=True)
class Classifier:
    """A position's choice, worked out from its coefficients. An action that is new has only its forecast."""

    oracle: Any

    def predict(self, query: Query) -> Ints:
        hints, allowed = np.asarray(query.hints), query.allowed.copy()
        if self.oracle is not None:
            shifted = hints[:, :N_ACTIONS] + fitted.shifts(self.oracle.correction_, query.context)
            best = fitted.least_allowed(shifted, allowed[:, :N_ACTIONS])
            allowed[:, :N_ACTIONS] = best[:, None] == np.arange(N_ACTIONS)
        return fitted.least_allowed(hints, allowed)


def check_selector(ledger: Ledger, kind: str) -> None:
    """Every forbidden set in some contexts: as a mask, as candidates, beside new actions, and in batches."""
    selector = KINDS[kind](N_ACTIONS)
    model, random = selector.fitted, np.random.default_rng(0)
    for n_actions, is_described in (N_ACTIONS + 2, True), (N_ACTIONS + 2, False), (N_ACTIONS, False):
        model = replace(model, support=replace(model.support, describes_items=is_described))
        masks = assignments((0, 1), n_actions).T.astype(bool)
        masks = masks[masks[:, N_ACTIONS:].sum(axis=1) < 2]  # new actions would tie
        situations = product(fitted.contexts(N_CONTEXTS, 3), masks)
        X, allowed = map(np.array, zip(*situations, strict=True))
        requests = replace(selector._requests(X, None, None), new_items=Names(range(N_ACTIONS, n_actions)))
        forecast, rewards = _rewards(model, requests)
        # A list of candidates comes in any order, and may hold some that are ruled out afterwards.
        listed = allowed | (random.random(allowed.shape) < 0.2)
        shuffled = random.random(allowed.shape).argsort(axis=1)

        def candidates(mask: Mask, shuffled: Ints = shuffled) -> Pairs:
            return Pairs.of_slots(np.where(np.take_along_axis(mask, shuffled, axis=1), shuffled, -1))

        ways = {
            "forbidden": replace(requests, excluded=Pairs.of_mask(~allowed)),
            "candidates": replace(requests, candidates=candidates(allowed)),
            "both": replace(requests, candidates=candidates(listed), excluded=Pairs.of_mask(~allowed)),
        }
        for size, at_most in product((1, 2, 3), [BY_NAME] * (kind == "corrected") + CAPS):
            query = Query(context=requests.features, allowed=allowed, hints=-rewards)
            picks = _laid_out(model, _decoded(model.policies[:size], query, at_most))
            scores = np.where(picks >= 0, np.take_along_axis(rewards, picks, axis=1), np.nan)
            scores = scores.clip(*model.reward_range)
            for way, asked in ways.items():
                served, appeals, chances = model.serve(asked, size, at_most or None)
                agrees = (served == picks) & np.isclose(appeals, scores, atol=fitted.ROUNDING, equal_nan=True)
                agrees &= np.where(picks >= 0, chances == 1, np.isnan(chances))
                case = f"{kind}, K = {n_actions}, l = {size}, caps {list(at_most)}, as {way}"
                ledger.check(CLAIM, agrees.all(axis=1), lambda row, case=case: f"{case}, row {row}")
        rows, actions = np.nonzero(allowed)
        agrees = np.isclose(
            model.expected(requests, rows, actions),
            rewards[allowed].clip(*model.reward_range),
            atol=fitted.ROUNDING,
        )
        ledger.check(CLAIM, agrees.all(), f"{kind}: the appeals of single pairs")

    within = [fits(row[row >= 0], list(CAPS[-1].values())) for row in picks]
    ledger.check(CLAIM, np.array(within), lambda row: f"{kind}: row {row} breaks a cap")
    for banned in masks[::9]:
        served, rows = (
            model.picks(replace(requests, banned=np.flatnonzero(~banned)), None, CAPS[-1]),
            (allowed == banned).all(axis=1),
        )
        ledger.check(
            CLAIM, (served[rows] == picks[rows]).all(), f"{kind}, with only {banned} left to all rows"
        )
    many = random.integers(len(X), size=CHUNK_CELLS // N_ACTIONS + len(X))
    served = selector.predict(X[many], allowed[many], at_most=CAPS[-1])
    ledger.check(CLAIM, (served == picks[many]).all(axis=1), lambda row: f"{kind}, in batches: row {row}")
    plain = _decoded([None] * 3, replace(query, hints=-forecast), {})
    matters = (plain != _decoded(model.policies, query, {})).any()
    is_kept = {
        "corrected": any(model.policies),
        "debiased": isinstance(model.forecast, Debiased) and model.forecast.context is not None,
        "pessimistic": model.summary()["keeps_to_the_log"] and model.attention is not None,
    }
    ledger.check(CLAIM, matters and is_kept[kind], f"the model that should be {kind} is not")


def _rewards(model: SetModel, requests: Requests) -> tuple[Floats, Floats]:
    """Rows x actions: the plain forecast, and that after debiasing and pessimism, by their formulas."""
    shape = len(requests), requests.n_items
    forecast: Any = model.forecast

    def table(source: Any) -> Floats:
        return source.forecast(requests, *np.indices(shape).reshape(2, -1)).reshape(shape)

    rewards = plain = table(forecast.base if isinstance(forecast, Debiased) else forecast)
    if isinstance(forecast, Debiased):
        entries = [*range(N_ACTIONS), *[N_ACTIONS] * len(requests.new_items)]
        rewards = plain * forecast.gains[entries] + forecast.offsets[entries]
        if forecast.context is not None:
            rewards += fitted.shifts(forecast.context, requests.features)[:, entries]
    support: Any = model.support
    trust = np.ones(shape)
    if support.logger is not None:
        trust = (table(support.logger) / support.threshold).clip(0, 1) ** 2
    trust[:, np.flatnonzero(support.unknown)], trust[:, N_ACTIONS:] = 0, support.describes_items
    return plain, support.least + np.maximum(trust, 1e-6) * (rewards - support.least)


def _decoded(oracles: Any, query: Query, at_most: dict[str, Caps]) -> Ints:
    n_new = query.allowed.shape[1] - N_ACTIONS
    given = [Caps(BRANDS.groups, 1)] if at_most is BY_NAME else at_most.values()
    caps = [Caps(np.r_[each.groups, np.full(n_new, -1)], each.most) for each in given]
    classifiers: Any = [Classifier(oracle) for oracle in oracles]
    return decode(classifiers, query, caps)


def _laid_out(model: SetModel, picks: Ints) -> Ints:
    """The first pick takes the slot with most attention, among as many slots as there are picks."""
    slots = picks.copy()
    for size in range(2, picks.shape[1] + 1) if model.attention else ():
        rows = np.flatnonzero((picks >= 0).sum(axis=1) == size)
        for position, slot in enumerate(sorted(range(size), key=lambda slot: -fitted.ATTENTION[slot])):
            slots[rows, slot] = picks[rows, position]
    return slots
