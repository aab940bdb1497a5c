"""Fitting and judging set policies in a comparison."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Log
from ..data.pairs import row_chunks
from ..errors import InputError
from ..evaluation.feedback import Feedback
from ..evaluation.intervals import Estimate, linearised, mean_interval
from ..evaluation.set_pricer import SetPricer
from ..files.arguments import positive_integer
from ..sets.estimator import SetSelect
from ..sets.off_policy import replayable
from ..sets.regret import pick_regret
from ..sets.set_select import top_actions
from .baselines import PopularSet, PredictThenPick, RidgeByItem
from .problems import TrueRewards
from .trials import BEST_POSSIBLE, HINDSIGHT, Candidate, Judgement

LOGGER = "logging policy"
# With more classifiers than this in all positions together, an oracle takes minutes to compare.
MOST_CLASSIFIERS = 700


@dataclass(frozen=True, eq=False)
class SetJob:
    """A `Job` whose decisions are the picks, row after row. They earn the `truth`, or else an estimate."""

    measure: ClassVar[str] = "reward"
    baseline: ClassVar[str] = "popular set"
    estimator: ClassVar[type] = SetSelect

    log: Log
    size: int
    truth: TrueRewards | None = None

    @classmethod
    def of(cls, log: Log, size: int, truth: TrueRewards | None = None) -> SetJob:
        if positive_integer("size", size) > log.n_items:
            raise InputError(f"size is {size}, but there are only {log.n_items} actions")
        job = cls(log, size, truth)[log.time_order()]
        if truth is None and job.feedback.kind == "full" and job.feedback.attention is None:
            return replace(job, truth=TrueRewards(np.nan_to_num(job.log.matrix())))
        return job

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, rows: Any) -> SetJob:
        return replace(self, log=self.log[rows], truth=self.truth and self.truth[rows])

    @cached_property
    def feedback(self) -> Feedback:
        return Feedback.of(self.log.self_encoded())

    def baselines(self, forecaster: Any) -> dict[str, Candidate]:
        return {
            self.baseline: Candidate(PopularSet),
            "ridge, then solve": Candidate(PredictThenPick, {"forecaster": RidgeByItem()}),
            "forecaster, then solve": Candidate(PredictThenPick, {"forecaster": forecaster}),
        }

    def needless_oracles(self) -> dict[str, str]:
        n_actions, each = self.log.n_items, self.size * self.log.n_items
        classifiers = dict.fromkeys(("regression", "filter-tree", "filter-offset-tree"), each)
        classifiers["all-pairs"] = each * (n_actions - 1) // 2
        slow = [name for name, count in classifiers.items() if count > MOST_CLASSIFIERS]
        return dict.fromkeys(slow, f"too slow for {n_actions:,} actions")

    def fit(self, candidate: Candidate, seed: int) -> SetSelect:
        return candidate.estimator(self.size, **candidate.settings, random_state=seed).fit(self.log)

    def decide(self, model: SetSelect) -> Ints:
        return model.fitted.picks(replayable(model.fitted.encode(self.log))).ravel()

    def figures(self, model: SetSelect) -> dict[str, float | None]:
        if self.truth is None or type(model) is not SetSelect:
            return {}
        picks = self.decide(model).reshape(-1, self.size)
        parts = (len(table) * pick_regret(picks[rows], table, ok).bound for rows, table, ok in self._truths())
        return {"bound": float(sum(parts) / len(picks))}

    def judge(self, decisions: Mapping[Hashable, Sequence[Any]]) -> Judgement:
        picks = {name: np.reshape(each, (-1, self.size)) for name, each in decisions.items()}
        text = f"Sets of {self.size} from {self.log.n_items:,} actions."
        return self._by_estimate(picks, text) if self.truth is None else self._by_truth(picks, text)

    def draw(self, decisions: Sequence[Any], baseline: Sequence[Any]) -> dict[str, Any]:
        from .figures import plot_attention, plot_picks

        shares, usual = (
            np.bincount(np.add(picks, 1), minlength=self.log.n_items + 1)[1:] / len(self)
            for picks in (decisions, baseline)
        )
        figures = {"decisions": plot_picks(self.log.schema.actions, shares, usual)}
        curve = self.feedback.attention
        return figures | ({"attention": plot_attention(curve)} if curve and curve.is_identified else {})

    def _by_estimate(self, picks: dict[Hashable, Ints], text: str) -> Judgement:
        feedback = self.feedback
        pricer = SetPricer(feedback, lambda rows, _: np.full(len(rows), feedback.mean_reward))
        values = {name: pricer.price(each) for name, each in picks.items()}
        logger = pricer.mean(values[self.baseline].logger)

        def gain(first: Hashable, second: Hashable) -> Estimate:
            if first == LOGGER:
                return -gain(second, first)
            return pricer.gain(values[first], values.get(second))

        text += " Their rewards are estimated from the log, in the same way for every candidate."
        if feedback.source == "estimated":
            text += " The propensities were estimated, assuming that the logger knew only the context."
        if feedback.attention and not feedback.attention.is_identified:
            text += " No action changes slot, so the log cannot tell appeal from position."
        means = {name: pricer.value(each) for name, each in values.items()}
        return Judgement(means | {LOGGER: Estimate(logger, (logger, logger))}, gain, text)

    def _by_truth(self, picks: dict[Hashable, Ints], text: str) -> Judgement:
        assert self.truth is not None
        best = np.vstack([top_actions(table, ok, self.size) for _, table, ok in self._truths()])
        picks = picks | {HINDSIGHT if self.truth.loadings is None else BEST_POSSIBLE: best}
        parts = [[_earned(each[rows], table) for each in picks.values()] for rows, table, _ in self._truths()]
        earned = dict(zip(picks, np.hstack(parts), strict=True))

        def mean(values: Floats) -> Estimate:
            values = linearised(values, self.log.row_weights)
            return Estimate(float(values.mean()), mean_interval(values))

        return Judgement(
            {name: mean(values) for name, values in earned.items()},
            lambda first, second: mean(earned[first] - earned[second]),
            f"{text} They earn the true rewards.",
        )

    def _truths(self) -> Iterator[tuple[slice, Floats, Mask]]:
        """Blocks of rows, with their true rewards and allowed actions."""
        assert self.truth is not None
        for rows in row_chunks(len(self), self.log.n_items):
            yield rows, self.truth[rows].table(), self.log[rows].allowed()


def _earned(picks: Ints, rewards: Floats) -> Floats:
    return np.take_along_axis(rewards, picks, axis=1).sum(axis=1, where=picks >= 0)
