"""What route and set instances share: a few contexts, each with weighted scenarios, all in fractions."""

import json
import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from oracles.arrays import Floats, Mask

from ..errors import InputError, within
from ..limits import MAX_INSTANCE_COSTS, check_limit
from ..storage.atomic import FilePath, atomic_write
from .numbers import as_list, exact, json_number, rounded

# Three floats that each stand for a third do not add up to exactly 1.
PROBABILITY_SLACK = Fraction(1, 10**9)


@dataclass(frozen=True)
class Scenario:
    """One outcome in a context. Numbers may be text such as "1/3".

    Attributes:
        values: the cost of each edge or the reward of each action: a list in their order, or a mapping.
        weight: its chance, relative to the context's other scenarios.
    """

    values: Any
    weight: Any = 1


@dataclass(frozen=True)
class Context:
    """What a policy can see before it decides, and what may happen then.

    Attributes:
        features: a list of numbers, as long in every context.
        scenarios: the outcomes, which the policy does not see.
        probability: the chance of this context. If no context has one, all are equally likely.
        forbidden: the closed edges or the forbidden actions.
    """

    features: Sequence[Any]
    scenarios: Sequence[Scenario]
    probability: Any = None
    forbidden: Collection[Any] = ()


class Instance(ABC):
    """A distribution small enough to solve exactly. Its columns are edges or actions.

    Attributes:
        contexts: the contexts, with fractions for numbers, weights that add up to 1, and values and
            forbidden columns listed in the columns' order.
        probabilities: one fraction a context.
        means: contexts x columns, the exact mean of each cost or reward.
        X: contexts x features, as floats.
        allowed: contexts x columns, boolean.
    """

    JSON_KEYS: ClassVar[tuple[str, str]]  # what a file calls the values, and the forbidden columns

    def __init__(self, contexts: Sequence[Context], columns: Sequence[Any]) -> None:
        self._columns = columns
        given = _list_of(Context, contexts, "contexts")
        n_scenarios = sum(len(_list_of(Scenario, context.scenarios, "scenarios")) for context in given)
        check_limit("numbers in an instance", n_scenarios * len(columns), MAX_INSTANCE_COSTS)
        self.probabilities = _probabilities([context.probability for context in given])
        self.contexts: list[Context] = []
        self.allowed: Mask = np.ones((len(given), len(columns)), dtype=bool)
        for number, context in enumerate(given):
            with within(f"context {number}"):
                self.contexts.append(self._exact_context(context, self.probabilities[number]))
            self.allowed[number, [self._column(label) for label in self.contexts[-1].forbidden]] = False
        self.means = [_means(context.scenarios) for context in self.contexts]
        self.X = self._context_matrix()

    def decisions(self, policy: Any) -> list[Any]:
        """What a policy decides in each context.

        A policy is a fitted estimator, a function from a `Context` to a decision, or a list of decisions.
        """
        if hasattr(policy, "predict"):
            decisions = list(self._predict(policy))
        elif callable(policy):
            decisions = [policy(context) for context in self.contexts]
        else:
            decisions = as_list(policy, "a policy that is not an estimator or a function")
        if len(decisions) != len(self.contexts):
            raise InputError(f"the policy has {len(decisions)} decisions for {len(self.contexts)} contexts")
        return decisions

    def values(self, policy: Any) -> list[Fraction]:
        """A policy's exact mean cost or reward in each context. An infeasible decision is an error."""
        totals = []
        for number, decision in enumerate(self.decisions(policy)):
            with within(f"the policy's decision in context {number}"):
                columns = self.columns_used(decision, self.allowed[number])
            totals.append(self._total([self.means[number][column] for column in columns], decision))
        return totals

    def value(self, policy: Any) -> Fraction:
        """A policy's exact expected cost or reward."""
        return self.expectation(self.values(policy))

    def expectation(self, values: Sequence[Fraction]) -> Fraction:
        """The mean of one number a context, under the contexts' probabilities."""
        return sum(
            (chance * value for chance, value in zip(self.probabilities, values, strict=True)), Fraction(0)
        )

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The instance as plain data, from which `instance_from_json` gives it back exactly."""

    def save(self, path: FilePath) -> None:
        """Write the instance as a JSON file that `read_instance` and `ssplib solve` take."""
        document = self.to_json()
        contexts = ",\n".join(f"    {json.dumps(context)}" for context in document.pop("contexts"))
        fields = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items())
        with atomic_write(path) as file:
            file.write(f'{{\n{fields}  "contexts": [\n{contexts}\n  ]\n}}\n'.encode())

    def _json_contexts(self) -> list[dict[str, Any]]:
        values_key, forbidden_key = self.JSON_KEYS
        return [
            {
                "features": [json_number(value) for value in context.features],
                "probability": json_number(context.probability),
                forbidden_key: context.forbidden,
                "scenarios": [
                    {"weight": json_number(each.weight), values_key: list(map(json_number, each.values))}
                    for each in context.scenarios
                ],
            }
            for context in self.contexts
        ]

    def _total(self, means: list[Fraction], decision: Any) -> Fraction:
        return sum(means, Fraction(0))

    def _repeated_rows(self) -> tuple[Floats, Floats, Mask]:
        """Features, values and allowed columns, with scenarios repeated in proportion to their weights."""
        numbers, values, repeats = [], [], []
        for number, context in enumerate(self.contexts):
            n_rows = math.lcm(*(scenario.weight.denominator for scenario in context.scenarios))
            for scenario in context.scenarios:
                numbers.append(number)
                values.append([rounded(value) for value in scenario.values])
                repeats.append(int(scenario.weight * n_rows))
        what = "numbers in the training rows (simpler scenario weights need fewer)"
        check_limit(what, sum(repeats) * max(1, len(self._columns)), MAX_INSTANCE_COSTS)
        rows = np.repeat(numbers, repeats)
        return self.X[rows], np.repeat(values, repeats, axis=0), self.allowed[rows]

    def _exact_context(self, context: Context, probability: Fraction) -> Context:
        features = [exact(value, "each feature") for value in as_list(context.features, "features")]
        weights = _shares(
            [exact(scenario.weight, "each weight") for scenario in context.scenarios], "weights"
        )
        scenarios = []
        for number, scenario in enumerate(context.scenarios):
            with within(f"scenario {number}"):
                scenarios.append(Scenario(self._exact_values(scenario.values), weights[number]))
        labels = context.forbidden
        labels = labels if isinstance(labels, set | frozenset) else as_list(labels, "forbidden")
        forbidden = [self._columns[column] for column in sorted({self._column(label) for label in labels})]
        return Context(features, scenarios, probability, forbidden)

    def _exact_values(self, values: Any) -> list[Fraction]:
        if isinstance(values, Mapping):
            by_column = {self._column(label): value for label, value in values.items()}
            for column, label in enumerate(self._columns):
                if column not in by_column:
                    raise InputError(f"there is no value for {label!r}")
            if len(by_column) < len(values):
                raise InputError("an edge has two values, under different names")
            values = [by_column[column] for column in sorted(by_column)]
        values = as_list(values, "the values")
        if len(values) != len(self._columns):
            raise InputError(f"there are {len(values)} values where {len(self._columns)} are needed")
        return [
            exact(value, f"the value of {label!r}")
            for label, value in zip(self._columns, values, strict=True)
        ]

    def _context_matrix(self) -> Floats:
        rows = [tuple(rounded(value) for value in context.features) for context in self.contexts]
        first_seen: dict[tuple[float, ...], int] = {}
        for number, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise InputError(
                    f"context {number} has {len(row)} features, and context 0 has {len(rows[0])}"
                )
            if self.means[twin := first_seen.setdefault(row, number)] != self.means[number]:
                raise InputError(
                    f"contexts {twin} and {number} have the same features but different means, so no policy "
                    "could tell them apart: add a feature, or merge their scenarios"
                )
        return np.array(rows, dtype=float)

    @abstractmethod
    def _column(self, label: Any) -> int:
        """The number of an edge or action."""

    @abstractmethod
    def columns_used(self, decision: Any, allowed: Mask) -> list[int]:
        """The edges or actions of a feasible decision."""

    @abstractmethod
    def _predict(self, estimator: Any) -> Any:
        """A fitted estimator's decision in each context."""


def _list_of(kind: type, items: Any, what: str) -> Sequence[Any]:
    if not isinstance(items, Sequence) or not items or not all(isinstance(item, kind) for item in items):
        raise InputError(f"{what} must be a list of at least one {kind.__name__}")
    return items


def _probabilities(given: list[Any]) -> list[Fraction]:
    if all(value is None for value in given):
        return [Fraction(1, len(given))] * len(given)
    chances = [exact(value, f"the probability of context {number}") for number, value in enumerate(given)]
    if abs((total := sum(chances, Fraction(0))) - 1) > PROBABILITY_SLACK:
        raise InputError(f'the probabilities add up to {rounded(total)}, not 1; write a third as "1/3"')
    return _shares(chances, "probabilities")


def _shares(weights: list[Fraction], what: str) -> list[Fraction]:
    if min(weights) < 0 or not (total := sum(weights)):
        raise InputError(f"{what} must not be negative, nor all zero; got {rounded(min(weights))}")
    return [weight / total for weight in weights]


def _means(scenarios: Sequence[Scenario]) -> list[Fraction]:
    weighted = ([scenario.weight * value for value in scenario.values] for scenario in scenarios)
    return [sum(column, Fraction(0)) for column in zip(*weighted, strict=True)]


def json_label(value: Any) -> Hashable:
    """The node, edge or action that a JSON value names."""
    if isinstance(value, list):
        return tuple(map(json_label, value))
    if value is None or isinstance(value, dict):
        raise InputError(f"a name must be text, a number or a list of them; got {reprlib.repr(value)}")
    return float(value) if isinstance(value, Decimal) else value
