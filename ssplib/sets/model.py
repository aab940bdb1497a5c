"""A fitted set policy: what `SetSelect` holds, and all that the command needs in order to decide."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from oracles.arrays import Array, Floats, Ints
from oracles.problem import Query, cheapest
from oracles.protocol import choose

from ..data import Requests, Schema
from ..data.indexing import take_or
from ..errors import InputError, listing
from ..evaluation.attention import Attention
from ..files.arguments import positive_integer
from ..files.requests import read_requests
from ..forecast.protocol import forecast_pairs
from ..model import Model
from ..names import Names
from ..storage.saved import saved
from .debiasing import Debiased
from .decisions import SetDecisions
from .exploration import explored, promise
from .set_select import Caps, decode, top_actions
from .shortlist import AtMost, Shortlist
from .support import Support


@saved(
    "set model",
    "schema encoding forecast training_rows policies reward_range log_summary mean_rewards attention support "
    "times_shown reward_spread",
)
@dataclass(frozen=True, eq=False, kw_only=True)
class SetModel(Model):
    """Picks sets. Every method but `decide` takes encoded requests.

    Attributes:
        policies: a fitted oracle a position, or None for one that follows the forecast.
        reward_range: the least and the greatest reward that one action earned in training.
        log_summary: the training log in plain values.
        mean_rewards: without a forecast, each action's mean.
        attention: each slot's, if the log had positions.
        support: where the log says nothing, if there are such places.
        times_shown, reward_spread: each action's count and the forecast's error, which guide exploration.
    """

    policies: tuple[Any, ...]
    reward_range: tuple[float, float]
    log_summary: dict[str, Any]
    mean_rewards: Floats | None = None
    attention: Attention | None = None
    support: Support | None = None
    times_shown: Ints | None = None
    reward_spread: float = 0.0

    @property
    def size(self) -> int:
        return len(self.policies)

    def decide(
        self,
        source: Any,
        size: int | None = None,
        *,
        at_most: AtMost = None,
        forbid: Iterable[Any] = (),
        explore: float | None = None,
        seed: int | np.random.Generator | None = None,
        day_first: bool | None = None,
    ) -> SetDecisions:
        """A set for each request, by name. `SetSelect.decide` describes the arguments."""
        if explore is not None and not (isinstance(explore, Real) and 0 <= explore <= 1):
            raise InputError(f"explore is the share of requests that explore, from 0 to 1; got {explore!r}")
        if not (
            seed is None
            or isinstance(seed, np.random.Generator)
            or (isinstance(seed, Integral) and seed >= 0)
        ):
            raise InputError(f"seed must be a whole number from 0, or a NumPy generator; got {seed!r}")
        requests = read_requests(source, self.schema_for(at_most), day_first=day_first)
        requests = _forbidding(self.encode(requests), forbid)
        picks, scores, chances = self.serve(requests, size, at_most, explore or 0, seed)
        return SetDecisions(
            requests=requests, picks=picks, rewards=scores, chances=chances, is_log=explore is not None
        )

    def schema_for(self, at_most: AtMost) -> Schema:
        """The schema that also reads the attributes to cap, which training need not have had."""
        known = Names([*self.schema.attributes, *self.encoding.usual.names])
        more = [name for name in at_most if known.number(name) < 0] if isinstance(at_most, Mapping) else []
        attributes = self.schema.attributes | dict.fromkeys(more, "category")
        return replace(self.schema, attributes=attributes) if more else self.schema

    def picks(self, requests: Requests, size: int | None = None, at_most: AtMost = None) -> Ints:
        """Rows x size in slot order, and -1 where too few are allowed."""
        return self.serve(requests, size, at_most)[0]

    def serve(
        self,
        requests: Requests,
        size: int | None = None,
        at_most: AtMost = None,
        explore: float = 0,
        seed: int | np.random.Generator | None = None,
    ) -> tuple[Ints, Floats, Floats]:
        """The picks, their appeals and their propensities, each rows x size in slot order."""
        size = self.size if size is None else positive_integer("size", size)
        if size > self.size:
            raise InputError(f"size is {size}, but the model was fitted for sets of up to {self.size}")
        shape, random = (len(requests), size), np.random.default_rng(seed) if explore else None
        picks, scores, chances = np.empty(shape, np.intp), np.empty(shape), np.ones(shape)
        has_oracle = any(policy is not None for policy in self.policies[:size])
        for rows, shortlist in Shortlist.chunks(requests, by_action=has_oracle):
            forecasts, caps = self._forecasts(shortlist), shortlist.caps(at_most)
            rewards = forecasts if self.support is None else self.support.table(shortlist, forecasts)
            if has_oracle:
                columns = self._decode(shortlist, rewards, size, caps)
            else:
                columns = top_actions(rewards, shortlist.allowed, size, caps)
            if random is not None:
                odds = promise(columns, forecasts, self._errors(shortlist), shortlist.allowed)
                columns, chances[rows] = explored(columns, odds, caps, explore, random)
            cells = np.arange(len(columns))[:, None], columns
            picks[rows] = (
                columns if shortlist.items is None else np.where(columns < 0, -1, shortlist.items[cells])
            )
            scores[rows] = self._possible(rewards[cells])
        scores[picks < 0] = chances[picks < 0] = np.nan
        slots = slice(None) if self.attention is None else _in_slot_order(picks, self.attention)
        return picks[slots], scores[slots], chances[slots]

    def expected(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        """The appeal of some pairs: the mean reward in the slot that gets the most attention."""
        if self.forecast is None:
            return self._means(items)
        rewards = forecast_pairs(self.forecast, requests, rows, items)
        return self._possible(
            rewards if self.support is None else self.support.pairs(requests, rows, items, rewards)
        )

    def summary(self) -> dict[str, Any]:
        """What was fitted, and on what log, as plain values."""
        is_debiased = isinstance(self.forecast, Debiased)
        return {
            "size": self.size,
            "forecaster": self.forecast is not None,
            "forecast_debiased": is_debiased,
            "positions_following_forecast": 0 if is_debiased else sum(each is None for each in self.policies),
            **self.log_summary,
            "attention": self.attention and self.attention.weights.tolist(),
            "attention_identified": self.attention and self.attention.is_identified,
            "keeps_to_the_log": self.support is not None and self.support.logger is not None,
        }

    def _forecasts(self, shortlist: Shortlist) -> Floats:
        if self.forecast is None:
            return np.broadcast_to(self._means(shortlist.actions), shortlist.allowed.shape)
        return shortlist.forecasts(self.forecast)

    def _means(self, items: Ints) -> Floats:
        return take_or(np.asarray(self.mean_rewards), items, self.reward_range[0])

    def _possible(self, appeals: Floats) -> Floats:
        """A mean lies within the rewards seen. Totals do not show that range."""
        if self.log_summary["feedback"] == "totals":
            return appeals
        return appeals.clip(*self.reward_range)

    def _errors(self, shortlist: Shortlist) -> Floats:
        """Roughly the standard error of each forecast, as if each action had a regression of its own."""
        trials = take_or(np.zeros(0) if self.times_shown is None else self.times_shown, shortlist.actions)
        terms = 1 + min(shortlist.requests.features.shape[1], 10)
        return (self.reward_spread or np.ptp(self.reward_range) or 1) / np.sqrt(1 + trials / terms)

    def _decode(self, shortlist: Shortlist, rewards: Floats, size: int, caps: list[Caps]) -> Ints:
        positions = [
            _Position(each, self.schema.n_items, self.forecast is not None) for each in self.policies
        ]
        query = Query(context=shortlist.requests.features, allowed=shortlist.allowed, hints=-rewards)
        return decode(positions[:size], query, caps)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Position:
    """An oracle knows only the actions of training. A new one is picked if its forecast is the better."""

    oracle: Any
    n_known: int
    takes_hints: bool

    def predict(self, query: Query) -> Ints:
        hints: Array = query.hints  # type: ignore[assignment]
        if self.oracle is None:
            return cheapest(hints, query.allowed)
        known = query.among(slice(self.n_known))
        picks = choose(self.oracle, known if self.takes_hints else replace(known, hints=None))
        if query.allowed.shape[1] == self.n_known:
            return picks
        columns = np.arange(query.allowed.shape[1])
        return cheapest(hints, query.allowed & ((columns >= self.n_known) | (columns == picks[:, None])))


def _in_slot_order(picks: Ints, attention: Attention) -> tuple[Ints, Ints]:
    """The index that puts each row's first pick where attention is greatest. A short set has no gaps."""
    order, sizes = np.tile(np.arange(picks.shape[1]), (len(picks), 1)), (picks >= 0).sum(axis=1)
    for size in set(sizes.tolist()) - {0}:
        order[sizes == size, :size] = np.argsort(-attention.of_slots(size), kind="stable").argsort()
    return np.arange(len(picks))[:, None], order


def _forbidding(requests: Requests, names: Iterable[Any]) -> Requests:
    banned = [] if requests.banned is None else requests.banned.tolist()
    for name in [names] if isinstance(names, str | int) else () if names is None else names:
        known, new = requests.schema.actions, requests.new_items
        if known.number(name) < 0 and new.number(name) < 0:
            raise InputError(f"there is no action {name!r} to forbid; the actions are {listing(known)}")
        banned.append(known.number(name) if known.number(name) >= 0 else len(known) + new.number(name))
    return replace(requests, banned=np.array(banned)) if banned else requests
