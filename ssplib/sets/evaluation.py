"""Offline evaluation: what a set policy would earn, judged from a log that it was not fitted on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from oracles.arrays import Ints

from ..data import Log
from ..errors import InputError, within
from ..evaluation.set_pricer import RowValues, SetPricer
from ..evaluation.training_rows import refuse_training_rows
from ..storage.json_text import json_ready
from .inputs import make_log
from .model import SetModel
from .off_policy import Baseline, checked_picks, model_pricer, plain_pricer, replayable


@dataclass(frozen=True, kw_only=True)
class SetEvaluation:
    """The mean total reward of a policy's sets, as they would be laid out.

    Attributes:
        value: the doubly robust estimate; for totals the pseudoinverse one, and for full feedback the mean.
            None if the log cannot judge the policy.
        interval: a 95% interval for it, in which picks that the log cannot judge may earn anything.
        inverse_propensity: the estimate that uses no forecast.
        self_normalised: that estimate over the mean weight of a pick.
        logger_value: the logger's own reward for a set of the same size; with full feedback, a random set's.
        gain_interval: a 95% interval for `value - logger_value`.
        difference, difference_interval: how much more it earns than the model given as `against`.
        effective_sample_size: the number of equally weighted rows that the log is worth.
        unjudged_share: the share of picks that the log cannot judge.
        rows, size: the number of rows, and the size of the sets.
        feedback: "full", "shown" or "totals".
        propensities: "given", "slot probabilities", "uniform", "estimated" or "none".
        attention: the curve used; None without positions, or if they cannot be told from appeal.
        position_confounded: whether the log has positions that it cannot tell from appeal.
    """

    value: float | None
    interval: tuple[float, float]
    inverse_propensity: float | None
    self_normalised: float | None
    logger_value: float
    gain_interval: tuple[float, float]
    difference: float | None = None
    difference_interval: tuple[float, float] | None = None
    effective_sample_size: float
    unjudged_share: float
    rows: int
    size: int
    feedback: str
    propensities: str
    attention: list[float] | None
    position_confounded: bool

    @property
    def verdict(self) -> str:
        """The result in words."""
        sentences = [self._finding()]
        if self.value is not None and self.unjudged_share > 0:
            sentences.append(f"The log cannot judge {100 * self.unjudged_share:.3g}% of the picks.")
        if self.position_confounded:
            sentences.append("No action changes slot in this log, so it cannot tell appeal from position.")
        if self.difference_interval is not None:
            sentences.append(self._against(*self.difference_interval))
        if self.propensities == "estimated" and self.value is not None:
            sentences.append(
                "The propensities were estimated, so this assumes that the context holds everything that the "
                "logger knew. If it knew more, the truth can be far outside the interval."
            )
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        """The fields and the verdict as plain values."""
        return json_ready({**asdict(self), "verdict": self.verdict})

    def _finding(self) -> str:
        rival = "a random set" if self.feedback == "full" else "the logging policy"
        if self.value is None:
            return (
                f"This log cannot judge {100 * self.unjudged_share:.3g}% of the picks, so it gives the "
                f"policy no value. {rival.capitalize()} earns {self.logger_value:.4g}. "
                "To find out, judge it on rows that explored."
            )
        (low, high), assumed = self.interval, self.propensities == "estimated"
        if self.gain_interval[0] > 0:
            comparison = "Under the assumption below, that is above" if assumed else "That beats"
        elif self.gain_interval[1] < 0:
            comparison = "Under the assumption below, that is less than" if assumed else "That is worse than"
        else:
            comparison = "This log cannot tell that apart from"
        return (
            f"A set of {self.size} earns about {self.value:.4g} (95% interval {low:.4g} to {high:.4g}). "
            f"{comparison} {rival}, at {self.logger_value:.4g}."
        )

    def _against(self, low: float, high: float) -> str:
        if self.difference is None:
            return "It cannot judge the difference from the other model."
        finding = "is ahead of" if low > 0 else "is behind" if high < 0 else "cannot be told apart from"
        return f"It {finding} the other model: {self.difference:+.4g} (95% interval {low:.4g} to {high:.4g})."


def evaluate_sets(
    selector: Any,
    X: Any,
    rewards: Any = None,
    shown: Any = None,
    propensities: Any = None,
    allowed: Any = None,
    *,
    size: int | None = None,
    at_most: Mapping[str, int] | None = None,
    against: Any = None,
    **more: Any,
) -> SetEvaluation:
    """Estimate a fitted `SetSelect`'s value from a held-out log, given as for its `fit`.

    Args:
        size, at_most: as for `predict`.
        against: another fitted `SetSelect`, for the paired difference between the two.

    Raises:
        InputError: also when the log holds rows that either was fitted on.
    """

    def replay(given: Any, size: int | None) -> tuple[SetModel, Log, Ints]:
        if not isinstance(model := getattr(given, "fitted", given), SetModel):
            raise InputError(f"expected a fitted SetSelect; got {type(given).__name__}. See evaluate_picks")
        log = model.encode(
            make_log(X, rewards, shown, propensities, allowed, **more, schema=model.schema_for(at_most))
        )
        refuse_training_rows(model.training_rows, log)
        return model, (log := replayable(log)), model.picks(log, size, at_most)

    model, log, picks = replay(selector, size)
    if against is None:
        return _evaluation(pricer := model_pricer(model, log), pricer.price(picks), picks.shape[1])
    with within("the other model"):
        _, their_log, theirs = replay(against, picks.shape[1])
    log, theirs = _renumbered(theirs, their_log, log)
    pricer = model_pricer(model, log)
    gain = pricer.gain(values := pricer.price(picks), pricer.price(theirs))
    result = _evaluation(pricer, values, picks.shape[1])
    return replace(result, difference=gain.value, difference_interval=gain.interval)


def set_score(model: SetModel, log: Log) -> float:
    """The estimate alone, for model selection. Like any scikit-learn score, it accepts training rows."""
    pricer = model_pricer(model, log := replayable(model.encode(log)))
    if not (values := pricer.price(model.picks(log))).is_judged:
        raise InputError(
            f"this log cannot judge {values.unjudged_share:.0%} of the picks, so they have no score"
        )
    return pricer.mean(values.doubly_robust)


def evaluate_picks(
    picks: Any, log: Log, forecast: Baseline = 0.0, *, possible_rewards: tuple[float, ...] = ()
) -> SetEvaluation:
    """Evaluate any policy's picks (rows x slots of action numbers) on a log.

    `forecast` is as for `row_values`. `possible_rewards` widens the range that the log itself shows.
    """
    picks, pricer = checked_picks(picks, log), plain_pricer(log, forecast, possible_rewards)
    return _evaluation(pricer, pricer.price(picks), picks.shape[1])


def _renumbered(picks: Ints, theirs: Log, log: Log) -> tuple[Log, Ints]:
    """Another model's picks in this log's numbers, and the log with any actions that only it knows."""
    items, places = np.unique(picks, return_inverse=True)
    names = theirs.action_names(items[items >= 0].tolist())
    every = log.schema.actions.extended([*log.new_items, *names])
    numbers = np.array([-1] * int(items[0] < 0) + every.numbers(names))
    new_items = log.new_items.extended(every.known[log.n_items :])
    return replace(log, new_items=new_items), numbers[places].reshape(picks.shape)


def _evaluation(pricer: SetPricer, values: RowValues, size: int) -> SetEvaluation:
    feedback, weights = pricer.feedback, values.picks.sums(values.weights) * pricer.feedback.log.row_weights
    estimate, inverse = pricer.value(values), pricer.mean(values.inverse_propensity)
    curve, has_weight = feedback.attention, values.is_judged and weights.sum() > 0
    return SetEvaluation(
        value=estimate.value,
        interval=estimate.interval,
        inverse_propensity=inverse if values.is_judged else None,
        self_normalised=inverse * len(values.picks) / float(weights.sum()) if has_weight else None,
        logger_value=pricer.mean(values.logger),
        gain_interval=pricer.gain(values).interval,
        effective_sample_size=float(weights.sum() ** 2 / np.sum(weights**2)) if weights.sum() > 0 else 0.0,
        unjudged_share=float(values.unjudged_share),
        rows=len(weights),
        size=size,
        feedback=feedback.kind,
        propensities=feedback.source,
        attention=curve.estimate.tolist() if curve and curve.is_identified else None,
        position_confounded=bool(curve and not curve.is_identified),
    )
