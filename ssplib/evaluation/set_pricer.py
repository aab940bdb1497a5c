"""What any policy's sets would have earned on a log: the one pricer of `evaluate`, `score` and `compare`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Pairs
from ..data.pairs import row_chunks
from .attention import Attention, PairForecast
from .feedback import Feedback
from .intervals import Estimate, upper_bound
from .visitors import visitors

SHORTFALL_TAIL = 0.001
# Past this share of picks that the log says nothing about, an estimate would be mostly the forecast's word.
MOST_UNJUDGED = 0.1


@dataclass(frozen=True, kw_only=True)
class RowValues:
    """Estimates of the total reward of each row's picks. Their means are the policy's value.

    Attributes:
        picks: each row's actions.
        doubly_robust: the forecast, corrected by what the log saw. For totals, the pseudoinverse rule.
        inverse_propensity: the same with a forecast of 0.
        direct: the forecast alone.
        logger: the logger's own reward for as many actions.
        weights: by pick, the weight that the log puts on it: 1 on average, if it can judge.
        matched: by pick, whether the logger showed it too.
        unjudged: the mean number of picks a row that the log cannot judge.
        gradient, logger_gradient: how the two means move with the logarithm of each slot's attention.
    """

    picks: Pairs
    doubly_robust: Floats
    inverse_propensity: Floats
    direct: Floats
    logger: Floats
    weights: Floats
    matched: Mask
    unjudged: float
    gradient: Floats
    logger_gradient: Floats

    @property
    def unjudged_share(self) -> float:
        return self.unjudged / self.picks.sizes.mean() if len(self.picks) else 0.0

    @property
    def is_judged(self) -> bool:
        """Whether the log supports a figure."""
        return self.unjudged_share <= MOST_UNJUDGED


@dataclass(frozen=True, eq=False)
class SetPricer:
    """Values picks with the rules that training uses, and no cap on weights.

    Attributes:
        feedback: the log.
        forecast: the appeal of (rows, items), not fitted on this log. It is the same for every policy, so
            rows in which two agree add no noise to their difference.
        possible_rewards: widens the range that the log itself shows.
    """

    feedback: Feedback
    forecast: PairForecast
    possible_rewards: tuple[float, ...] = ()

    def price(self, picks: Ints) -> RowValues:
        """Value picks (rows x slots, -1 for none) as they would be laid out."""
        log, chosen, curve = self.feedback.log, Pairs.of_slots(picks), self._attention
        slots, places = curve.slots(np.nonzero(picks >= 0)[1]), log.observed.find(chosen.rows, chosen.items)
        shown_slots = curve.slots(log.observed.ranks if log.positions is None else log.positions)
        attention, shown_attention = curve.estimate[slots], curve.estimate[shown_slots]
        matched, expected = places >= 0, self.forecast(chosen.rows, chosen.items)
        unjudged = (log.counts[chosen.items] == 0) | (np.nonzero(picks >= 0)[1] >= self._n_known_slots)
        if self.feedback.kind == "totals":
            weights, tangled = self._total_weights(chosen)
            guessed = log.observed.sums(self.forecast(log.rows, log.items))
            earned, baseline, unjudged = log.row_totals[chosen.rows], guessed[chosen.rows], unjudged | tangled
            weights = weights * log.observed.sizes[chosen.rows]
            earned, baseline = (
                part / np.maximum(log.observed.sizes[chosen.rows], 1) for part in (earned, baseline)
            )
        else:
            weights = np.where(matched, self.feedback.weights[places], 0)
            earned, baseline = (log.values / shown_attention)[places], expected
        if not curve.is_identified:  # such a log knows an action only in the slot that it always had
            usual = np.full(log.n_items, -1)
            usual[log.items] = shown_slots
            unjudged = unjudged | (usual[chosen.items] != slots)
        robust, seen = attention * (expected + weights * (earned - baseline)), attention * weights * earned

        def by_slot(rows: Ints, slots: Ints, values: Floats) -> Floats:
            return np.bincount(slots, values * log.row_weights[rows], len(curve.estimate)) / len(log)

        exposure = log.observed.sums(shown_attention)
        rate = np.divide(
            log.row_totals, exposure, out=np.full(len(log), self.feedback.mean_reward), where=exposure > 0
        )
        logger = rate * chosen.sums(attention)
        return RowValues(
            picks=chosen,
            doubly_robust=chosen.sums(robust),
            inverse_propensity=chosen.sums(seen),
            direct=chosen.sums(attention * expected),
            logger=logger,
            weights=weights,
            matched=matched,
            unjudged=self._unjudged(chosen, weights, unjudged),
            gradient=by_slot(chosen.rows, slots, robust) - by_slot(chosen.rows, shown_slots[places], seen),
            logger_gradient=by_slot(chosen.rows, slots, attention * rate[chosen.rows])
            - by_slot(log.rows, shown_slots, shown_attention * logger[log.rows] / exposure[log.rows]),
        )

    def mean(self, by_row: Floats) -> float:
        """The mean over the rows, by their weights."""
        return float(np.average(by_row, weights=self.feedback.log.weights))

    def value(self, values: RowValues) -> Estimate:
        """The mean reward of a policy's sets, kept within what sets can earn."""
        figures = np.r_[
            self.mean(values.doubly_robust), self._interval(values.doubly_robust, values, values.gradient)
        ]
        if self.feedback.kind != "totals":  # totals do not show the range of a single action's reward
            figures = figures.clip(*values.picks.sizes.mean() * np.array(self.reward_range))
        mean, low, high = figures.tolist()
        return Estimate(mean if values.is_judged else None, (low, high), values.unjudged_share)

    def gain(self, first: RowValues, second: RowValues | None = None) -> Estimate:
        """How much more one policy earns than another, or than the logger."""
        if second is None:
            gains = first.doubly_robust - first.logger
            low, high = self._interval(gains, first, first.gradient - first.logger_gradient)
        elif np.array_equal(first.picks.slots(), second.picks.slots()):
            return Estimate(0.0, (0.0, 0.0))
        else:
            # The log may have missed a rare reward for either policy, so each gets its allowance.
            gains, gradient = first.doubly_robust - second.doubly_robust, first.gradient - second.gradient
            ends = np.r_[
                self._interval(gains, first, gradient), np.negative(self._interval(-gains, second, gradient))
            ]
            widest = max(first.picks.sizes.max(), second.picks.sizes.max()) * np.ptp(self.reward_range)
            ends = ends if self.feedback.kind == "totals" else ends.clip(-widest, widest)
            low, high = float(ends.min()), float(ends.max())
        unjudged = max(first.unjudged_share, (second or first).unjudged_share)
        return Estimate(self.mean(gains) if unjudged <= MOST_UNJUDGED else None, (low, high), unjudged)

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """A log whose rewards are all equal is taken for one with no clicks, or nothing but clicks."""
        rewards = (*self.feedback.reward_range, *self.possible_rewards)
        low, high = min(rewards), max(rewards)
        return (low, high) if low < high else (min(low, 0), max(high, 0) if high else 1)

    @cached_property
    def _attention(self) -> Attention:
        curve = self.feedback.attention
        usable = self.feedback.log.positions is not None and self.feedback.kind != "totals"
        return curve if curve and usable else Attention.given([1])

    @cached_property
    def _n_known_slots(self) -> float:
        """Attention in a later slot than the log has is unknown, unless it was given or proved flat."""
        log, curve = self.feedback.log, self.feedback.attention
        if log.positions is None or self.feedback.kind == "totals":
            return np.inf
        if curve and curve.is_identified and (curve.weights.min() == 1 or not curve.covariance.any()):
            return np.inf
        return max(int(log.positions.max()) + 1, len(self._attention.weights))

    def _total_weights(self, chosen: Pairs) -> tuple[Floats, Mask]:
        """By pick, the weight on its row's total, and whether totals cannot tell it from its companions."""
        log, weights, tangled = self.feedback.log, [], []
        for rows in row_chunks(len(log), log.n_items):
            part = chosen.take(rows)[0]
            weights.append(self.feedback.totals(rows).weights[part.rows, part.items])
            tangled.append(self.feedback.tangled(rows, part.mask(log.n_items))[part.rows, part.items])
        return np.concatenate(weights), np.concatenate(tangled)

    def _unjudged(self, chosen: Pairs, weights: Floats, certain: Mask) -> float:
        """Beyond the certain cases, weights that clearly average less than 1 a pick reveal a logger that
        does not show those actions in those contexts."""
        excess = chosen.sums(weights - 1) * self.feedback.log.row_weights
        unseen = max(np.abs(weights).max(initial=0), self.feedback.uniform_weight)
        shortfall = -excess.mean() if upper_bound(excess, unseen, SHORTFALL_TAIL) < 0 else 0
        return float(min(max(certain.sum() / chosen.n_rows, shortfall), chosen.sizes.mean()))

    def _interval(self, estimates: Floats, values: RowValues, gradient: Floats) -> tuple[float, float]:
        """A normal interval fails on rare events with large weights: a log that saw few looks both poor and
        certain. So each end allows for one that the log missed, and for the picks that it cannot judge."""
        typical, centre = float(values.direct.sum()) / max(len(values.picks), 1), self.mean(estimates)
        fall, rise = max(typical - self.reward_range[0], 0), max(self.reward_range[1] - typical, 0)
        # The weight on a total may be negative, and then a high reward lowers the estimate.
        heaviest = self._heaviest_weight(values)
        negative = -float(values.picks.sums(values.weights).min(initial=0))
        deviations = self._by_user(self.feedback.log.row_weights * (estimates - centre))
        scale = len(deviations) / len(estimates)
        below = upper_bound(-scale * deviations, scale * max(heaviest * fall, negative * rise))
        above = upper_bound(scale * deviations, scale * max(heaviest * rise, negative * fall))
        curve = 1.96 * np.sqrt(np.abs(gradient @ self._attention.covariance @ gradient))
        return (
            float(centre - np.hypot(below, curve) - values.unjudged * fall),
            float(centre + np.hypot(above, curve) + values.unjudged * rise),
        )

    def _by_user(self, deviations: Floats) -> Floats:
        """One user's rows go together, so the log is worth only as much as its users."""
        if self._visitors is None:
            return deviations
        sums = np.bincount(np.unique(self._visitors, return_inverse=True)[1], deviations)
        return sums * (1 + 1 / len(sums)) if len(sums) > 1 else deviations

    @cached_property
    def _visitors(self) -> Ints | None:
        return visitors(self.feedback.log)

    def _heaviest_weight(self, values: RowValues) -> float:
        log, items = self.feedback.log, values.picks.items
        seen = values.picks.sums(values.weights) if self.feedback.kind == "totals" else values.weights
        # An action that is often picked and seldom matched has large weights, whether or not one was drawn.
        picked, matched = (
            np.bincount(items[kept], minlength=log.n_items)
            for kept in (log.counts[items] > 0, values.matched)
        )
        return float(max(seen.max(initial=0), (picked / (matched + 2)).max()))
