"""The `SetSelect` estimator: scikit-learn's conventions around a `SetModel`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from oracles.arrays import Floats, Ints
from oracles.guided import Guided
from oracles.protocol import Oracle, seeded

from ..data import Requests
from ..errors import InputError
from ..estimator import DecisionEstimator
from ..files.arguments import positive_integer
from ..forecast.protocol import Forecast
from ..parallel import one_blas_thread, workers
from .decisions import SetDecisions
from .evaluation import set_score
from .inputs import make_log, make_requests
from .model import SetModel
from .set_select import first_allowed
from .shortlist import AtMost
from .training import fit_model

LOG_ARGUMENTS = (
    *("shown", "propensities", "allowed", "forbidden"),
    *("slot_probabilities", "pair_propensities", "positions"),
)


class SetSelect(DecisionEstimator):
    """Learn to pick the best `size` allowed actions for a context, from a log.

    Args:
        size: the largest set to pick. The number of actions gives a full ranking.
        n_actions: the number of actions, if the arrays given to `fit` do not show it.
        oracle: the cost-sensitive learner for each position; `Guided()` by default.
        forecaster: "auto", a `Forecaster`, a scikit-learn regressor, or None for the reduction as published.
        random_state: the seed of fitting.
        attention: how much each slot is seen, such as `[1, 0.5, 0.3]`. By default it is fitted to the log.
        n_jobs: how many processes fit the forecaster. By default, as joblib is configured.

    Attributes:
        model_: the fitted `SetModel`.
    """

    model_: SetModel

    __metadata_request__fit: ClassVar = dict.fromkeys((*LOG_ARGUMENTS, "action_features"), True)
    # Pipeline.score always routes sample_weight, even as None, and fails unless a step knows the name.
    __metadata_request__score: ClassVar = dict.fromkeys(LOG_ARGUMENTS, True) | {"sample_weight": None}
    __metadata_request__predict: ClassVar = dict.fromkeys(("allowed", "size", "forbidden", "at_most"), True)

    def __init__(
        self,
        size: int,
        n_actions: int | None = None,
        oracle: Oracle | None = None,
        forecaster: Any = "auto",
        random_state: int | None = 0,
        attention: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.size = size
        self.n_actions = n_actions
        self.oracle = oracle
        self.forecaster = forecaster
        self.random_state = random_state
        self.attention = attention
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(
        self,
        X: Any,
        rewards: Any = None,
        shown: Any = None,
        propensities: Any = None,
        allowed: Any = None,
        *,
        forbidden: Any = None,
        slot_probabilities: Any = None,
        pair_propensities: Any = None,
        positions: Any = None,
        action_features: Any = None,
        sample_weight: Any = None,
    ) -> SetSelect:
        """Learn from a log.

        Args:
            X: a `Log`, a table with a row a shown action (a path or a frame), or a list of those. Beside
                `rewards` it is rows x features: an array, a sparse matrix or a frame.
            rewards: rows x actions without `shown`; otherwise shaped like `shown`, or one total a row.
            shown: rows x slots of action numbers, -1 for an empty slot; or one action a row.
            propensities: like `shown`, the chance that the action is in the shown set. Estimated if absent.
            allowed: rows x actions, boolean; or one such row for all.
            forbidden: a list of actions for each row, one list for all, or a sparse rows x actions mask.
            slot_probabilities: instead of `propensities`, each slot's chance given the earlier slots.
            pair_propensities: for totals, the chance that two actions are both shown; actions x actions,
                or one such matrix a row.
            positions: like `shown`, or one row for all: the slot that each action was shown in.
            action_features: a row an action; an array or a frame.
            sample_weight: how much each row counts.
        """
        size = positive_integer("size", self.size)
        oracle = seeded(Guided() if self.oracle is None else self.oracle, self.random_state)
        if action_features is not None and self.forecaster is None:
            raise InputError("action_features are used by the forecaster, and forecaster is None")
        log = make_log(
            X,
            rewards,
            shown,
            propensities,
            allowed,
            forbidden=forbidden,
            slot_probabilities=slot_probabilities,
            pair_propensities=pair_propensities,
            positions=positions,
            sample_weight=sample_weight,
            action_features=action_features,
            n_actions=None if self.n_actions is None else positive_integer("n_actions", self.n_actions),
        )
        with workers(self.n_jobs):
            self.model_ = fit_model(log, size, oracle, self.forecaster, self.attention, self.random_state)
        return self

    def decide(
        self,
        requests: Any,
        size: int | None = None,
        *,
        at_most: AtMost = None,
        forbid: Iterable[Any] = (),
        explore: float | None = None,
        seed: int | np.random.Generator | None = None,
        day_first: bool | None = None,
    ) -> SetDecisions:
        """A set for each request, by name.

        Args:
            requests: a path, a frame, a dict or a list of dicts, with a row a request or a row a candidate.
            size: any size up to the fitted one.
            at_most: the most picks that may share a value of an attribute, such as `{"brand": 1}`.
            forbid: the names of actions to leave out of every set.
            explore: the share of requests that try an action outside the best set.
            seed: makes the exploration repeatable. Leave it out in a server: each call must draw afresh.
            day_first: how to read 03/04/2024, if neither the dates nor the training log tell.
        """
        options: dict[str, Any] = {"at_most": at_most, "forbid": forbid, "explore": explore, "seed": seed}
        return self.fitted.decide(requests, size, day_first=day_first, **options)

    def predict(
        self,
        X: Any,
        allowed: Any = None,
        size: int | None = None,
        *,
        forbidden: Any = None,
        at_most: AtMost = None,
    ) -> Ints:
        """The numbers of the actions to show: rows x size in slot order, and -1 where too few are allowed."""
        return self.fitted.picks(self._requests(X, allowed, forbidden), size, at_most)

    def predict_scores(
        self,
        X: Any,
        allowed: Any = None,
        size: int | None = None,
        *,
        forbidden: Any = None,
        at_most: AtMost = None,
    ) -> Floats:
        """The expected reward of each pick of `predict`: rows x size, and NaN where there is no pick."""
        return self.fitted.serve(self._requests(X, allowed, forbidden), size, at_most)[1]

    def predict_minimax(self, X: Any, allowed: Any = None, *, forbidden: Any = None) -> Ints:
        """One action a row: the first allowed one in a ranking that ignores the constraints."""
        requests = self._requests(X, allowed, forbidden)
        if self.model_.size < requests.n_items:
            raise InputError(f"the minimax variant ranks every action: fit with size={requests.n_items}")
        free = replace(requests, candidates=None, excluded=None, banned=None)
        return first_allowed(replace(self.model_, attention=None).picks(free), requests.allowed())

    def score(
        self,
        X: Any,
        rewards: Any = None,
        shown: Any = None,
        propensities: Any = None,
        allowed: Any = None,
        **more: Any,
    ) -> float:
        """The doubly robust estimate of a set's mean reward, on a log given as for `fit`.

        Like any scikit-learn score, it accepts training rows. `evaluate_sets` does not.
        """
        log = make_log(X, rewards, shown, propensities, allowed, schema=self.schema_, **more)
        return set_score(self.model_, log)

    def summary(self) -> dict[str, Any]:
        """What was fitted, and on what log, as plain values."""
        return self.fitted.summary()

    @property
    def n_actions_(self) -> int:
        return self.schema_.n_items

    @property
    def actions_(self) -> list[Any]:
        """The name behind each number that `predict` gives."""
        return list(self.schema_.actions)

    @property
    def attention_(self) -> Floats | None:
        """Each slot's attention, the greatest 1; None if the log had no positions."""
        return self.fitted.attention and self.fitted.attention.weights

    @property
    def policies_(self) -> list[Oracle | None]:
        """The fitted oracle of each position, or None where it follows the forecast."""
        return list(self.fitted.policies)

    @property
    def forecast_(self) -> Forecast | None:
        return self.fitted.forecast

    @property
    def mean_rewards_(self) -> Floats | None:
        """Without a forecaster, each action's estimated mean reward."""
        return self.fitted.mean_rewards

    def _requests(self, X: Any, allowed: Any, forbidden: Any) -> Requests:
        return self.fitted.encode(make_requests(X, self.schema_, allowed, forbidden))
