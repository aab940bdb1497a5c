"""The trees and all pairs: every outcome of every match, under every mask, against every table of costs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import product
from math import comb

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from oracles import AllPairs, ExactLP, FilterOffsetTree, FilterTree, Problem, Regression
from oracles.all_pairs import Pair, round_robin
from oracles.arrays import Array, Ints, Mask
from oracles.duel import advantage
from oracles.filter_tree import tournament
from oracles.protocol import CROSS_FIT_FOLDS, learn

from ..study import Ledger
from .brute import assignments, subsets


class Referee:
    """Decides the matches in every possible way, a way a row, and adds up their weighted regret."""

    def __init__(self, n_matches: int, costs: Array) -> None:
        n_classes, n_tables = costs.shape
        self.verdicts = assignments((0, 1), n_matches).view(bool)
        self.total = np.zeros((2**n_matches, n_tables), costs.dtype)
        self.entrants: set[int] = set()
        self._numbers: dict[Hashable, int] = {}
        self._advantages = np.zeros((n_classes, n_classes, n_tables), costs.dtype)
        for left, right in product(range(n_classes), repeat=2):
            self._advantages[left, right] = advantage(
                costs.T, np.full(n_tables, left), np.full(n_tables, right)
            )

    def of_nodes(self, match: Hashable, rows: Ints, left: Ints | int, right: Ints | int) -> Mask:
        left_wins = self.verdicts[self._numbers.setdefault(match, len(self._numbers)), rows]
        self.entrants |= {*np.broadcast_to(left, rows.shape), *np.broadcast_to(right, rows.shape)}
        gaps = self._advantages[left, right]
        self.total[rows] += np.where(left_wins[:, None] == (gaps > 0), 0, abs(gaps))
        return left_wins

    def of_pairs(self, pair: Pair, rows: Ints) -> Mask:
        return self.of_nodes(pair, rows, *pair)


def check_tree(ledger: Ledger, n_classes: int, values: Sequence[int]) -> None:
    _check(ledger, "tree-regret", n_classes - 1, assignments(values, n_classes))


def check_all_pairs(ledger: Ledger, n_classes: int, values: Sequence[int]) -> None:
    _check(ledger, "all-pairs-regret", comb(n_classes, 2), assignments(values, n_classes))


def _check(ledger: Ledger, claim: str, n_matches: int, costs: Array) -> None:
    for classes in filter(None, subsets(len(costs))):
        referee = Referee(n_matches, costs)
        allowed = np.tile(np.isin(range(len(costs)), classes), (2**n_matches, 1))
        winners = (
            tournament(allowed, referee.of_nodes)
            if claim == "tree-regret"
            else round_robin(allowed, referee.of_pairs)
        )
        is_fair = np.isin(winners, classes)[:, None] & (referee.entrants <= set(classes))
        regret = costs[winners] - costs[list(classes)].min(axis=0)
        ledger.check(
            claim,
            is_fair & (regret <= referee.total),
            lambda way, table, among=classes: f"costs {costs[:, table]}, allowed {among}, verdicts {way:b}",
        )


def check_perfect_learners(ledger: Ledger, n_classes: int, values: Sequence[int]) -> None:
    """Train the real oracles around a learner that can memorise. The context holds the mean costs."""
    masks = assignments((0, 1), n_classes)[:, 1:].T.astype(bool)
    tables = assignments(values, n_classes).T
    means, allowed = tables.repeat(len(masks), axis=0), np.tile(masks, (len(tables), 1))
    # The noise has mean 0 and often makes class 0 cheapest, so that counting wins would go wrong.
    noise = np.tile([-4, -4, 8], CROSS_FIT_FOLDS).repeat(len(means))[:, None] * (np.arange(n_classes) == 0)
    rows = np.arange(len(noise)) % len(means)
    problem = Problem(
        context=means[rows].astype(float),
        allowed=allowed[rows],
        costs=means[rows] + noise,
        weights=np.ones(len(rows)),
    )
    classifier, regressor = DecisionTreeClassifier(random_state=0), DecisionTreeRegressor(random_state=0)
    best = means.min(axis=1, where=allowed, initial=max(values))
    for oracle in (
        FilterTree(classifier),
        FilterOffsetTree(classifier),
        AllPairs(classifier),
        Regression(regressor),
        ExactLP(),
    ):
        picks = learn(oracle, problem, held_out=False)[1][: len(means)]
        ledger.check(
            "oracle-consistency",
            means[np.arange(len(means)), picks] == best,
            lambda row, which=oracle: f"{which}, mean costs {means[row]}, allowed {allowed[row]}",
        )
