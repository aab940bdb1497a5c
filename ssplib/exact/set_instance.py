"""A small stochastic set problem, its optimal policy, and the exact regret of any other."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np

from oracles.arrays import Floats, Mask
from oracles.problem import NO_CLASS

from ..errors import InputError
from ..limits import MAX_ACTIONS, check_limit
from ..storage.json_text import json_ready
from .instance import Context, Instance
from .numbers import as_list, json_number, rounded
from .set import SetSolution, solve_sets
from .slots import Slots


@dataclass(frozen=True)
class OptimalSets:
    """The optimal policy of a set instance.

    Attributes:
        contexts: the best set under each context's mean rewards, with its certificate.
        reward, exact_reward: the expected reward as the nearest float, and as a fraction.
    """

    contexts: list[SetSolution]
    reward: float
    exact_reward: Fraction

    @property
    def policy(self) -> list[list[int]]:
        """The actions of each context's set, best first."""
        return [solution.actions for solution in self.contexts]

    def to_json(self) -> dict[str, Any]:
        """The policy as plain data, with exact numbers as text such as "3/10"."""
        contexts = [solution.to_json() for solution in self.contexts]
        return json_ready(vars(self) | {"contexts": contexts, "policy": self.policy})


class SetInstance(Instance):
    """Picking `size` of `n_actions` actions, where a context is seen first and the rewards are drawn after.

    Actions are numbered from 0. A decision is `size` allowed actions in slot order, or fewer where no more
    fit; -1 is an empty slot. `attention` and `caps` are as for `solve_set`, and are kept in `slots`.
    """

    JSON_KEYS = ("rewards", "forbidden")

    def __init__(
        self, size: int, n_actions: int, contexts: Sequence[Context], *, attention: Any = None, caps: Any = ()
    ) -> None:
        if not isinstance(n_actions, int | np.integer):
            raise InputError(f"n_actions must be a whole number; got {n_actions!r}")
        check_limit("actions", n_actions, MAX_ACTIONS)
        self.slots = Slots(size, n_actions, attention, caps)
        self.size, self.n_actions = int(size), int(n_actions)
        super().__init__(contexts, range(n_actions))

    def solve(self) -> OptimalSets:
        """The optimal policy. Attention that rises, or caps that cross, are an error."""
        rows = [
            {action: mean for action, mean in enumerate(means) if allowed[action]}
            for means, allowed in zip(self.means, self.allowed, strict=True)
        ]
        solutions = solve_sets(rows, self.slots)
        reward = self.expectation([solution.exact_reward for solution in solutions])
        return OptimalSets(solutions, rounded(reward), reward)

    def regret(self, policy: Any) -> Fraction:
        """A policy's exact expected reward below the optimum. See `decisions` for what a policy is."""
        return self._most_reward - self.value(policy)

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"size": self.size, "n_actions": self.n_actions}
        if set(self.slots.attention) != {1}:
            fields["attention"] = [json_number(weight) for weight in self.slots.attention]
        if self.slots.caps:
            fields["caps"] = [
                {"groups": caps.groups.tolist(), "most": np.asarray(caps.most).tolist()}
                for caps in self.slots.caps
            ]
        return fields | {"contexts": self._json_contexts()}

    def training_rows(self) -> tuple[Floats, Floats, Mask]:
        """`X`, `rewards` and `allowed` for `SetSelect.fit`, whose mean in each context is the instance's."""
        return self._repeated_rows()

    @cached_property
    def _most_reward(self) -> Fraction:
        return self.solve().exact_reward

    def _predict(self, estimator: Any) -> Any:
        return self.picks_of(estimator)

    def picks_of(self, estimator: Any, X: Any = None) -> Any:
        """A fitted estimator's picks within the caps, when it sees `X` or else the contexts' features."""
        caps = {f"grouping {number}": grouping for number, grouping in enumerate(self.slots.caps)}
        limits = {"at_most": caps} if caps else {}
        return estimator.predict(self.X if X is None else X, allowed=self.allowed, size=self.size, **limits)

    def _total(self, means: list[Fraction], decision: Any) -> Fraction:
        if isinstance(decision, Set) and len(set(self.slots.attention)) > 1:
            raise InputError(f"the slots differ in attention, so give a list in slot order; got {decision}")
        return self.slots.total(means)

    def _column(self, label: Any) -> int:
        if isinstance(label, bool) or not isinstance(label, Integral) or not 0 <= int(label) < self.n_actions:
            raise InputError(f"an action must be a number from 0 to {self.n_actions - 1}; got {label!r}")
        return int(label)

    def columns_used(self, decision: Any, allowed: Mask) -> list[int]:
        picks = decision if isinstance(decision, set | frozenset) else as_list(decision, "a set")
        filled = [not (isinstance(pick, Integral) and pick == NO_CLASS) for pick in picks]
        actions = [self._column(pick) for pick in compress(picks, filled)]
        if not all(filled[: len(actions)]) and len(set(self.slots.attention)) > 1:
            raise InputError(f"empty slots must come last; got {list(map(int, picks))}")
        if forbidden := [action for action in actions if not allowed[action]]:
            raise InputError(f"action {forbidden[0]} is forbidden")
        # Offering the other allowed actions afterwards shows whether one more would have fitted.
        fitted = self.slots.fill(dict.fromkeys([*actions, *np.flatnonzero(allowed).tolist()]))
        if len(set(actions)) == len(actions) <= self.size and (over := set(actions) - set(fitted)):
            raise InputError(f"action {min(over)} is one more than the cap on its group allows")
        if fitted != actions:
            raise InputError(f"{len(fitted)} different actions are needed; got {actions}")
        return actions
