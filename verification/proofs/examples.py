"""The guard against empty theorems: the hypotheses hold in an example, where the terms have known values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import z3

from .kernel import ProofError, Term, Theory, name_of

OPERATIONS: dict[int, Callable[..., Any]] = {
    z3.Z3_OP_TRUE: lambda: True,
    z3.Z3_OP_FALSE: lambda: False,
    z3.Z3_OP_NOT: operator.not_,
    z3.Z3_OP_AND: lambda *values: all(values),
    z3.Z3_OP_OR: lambda *values: any(values),
    z3.Z3_OP_IMPLIES: operator.le,
    z3.Z3_OP_EQ: operator.eq,
    z3.Z3_OP_DISTINCT: operator.ne,
    z3.Z3_OP_LE: operator.le,
    z3.Z3_OP_LT: operator.lt,
    z3.Z3_OP_GE: operator.ge,
    z3.Z3_OP_GT: operator.gt,
    z3.Z3_OP_ADD: lambda *values: sum(values),
    z3.Z3_OP_SUB: operator.sub,
    z3.Z3_OP_UMINUS: operator.neg,
    z3.Z3_OP_MUL: lambda *values: math.prod(values),
    z3.Z3_OP_DIV: Fraction,
    z3.Z3_OP_TO_REAL: lambda value: value,
}
Tree = tuple[int, Any, list["Tree"]]  # the operation, a symbol's name or a number, and the arguments


def check_example(theory: Theory) -> None:
    """Refuse a theory whose example breaks a hypothesis, or gives a term a value that was not expected."""
    example = Example(theory)
    if not theory.expected:
        raise ProofError("the example expects nothing of the definitions")
    for formula, ranges in theory.hypotheses:
        tree, counts = _parse(formula), [(f"?{name}", _parse(count)) for name, count in ranges.items()]
        for values in example.cases(counts, {"?x": 0}):
            if not example.value(tree, values):
                raise ProofError(f"the example breaks the hypothesis {formula} at {values}")
    for term, expected in theory.expected:
        if (value := example.value(_parse(term), {"?x": 0})) != expected:
            raise ProofError(f"in the example, {term} is {value} and not {expected}")


class Example:
    """Evaluates terms in fractions, without z3's solver. Every context of an example is the same."""

    def __init__(self, theory: Theory) -> None:
        self.given, self.known = theory.example, dict[tuple[Any, ...], Any]()
        self.defined = {
            name: (list(map(name_of, parameters)), body)
            for name, (parameters, body) in theory.definitions.items()
        }
        self.bodies: dict[str, Tree] = {}

    def cases(self, counts: list[tuple[str, Tree]], values: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if not counts:
            yield values
            return
        for number in range(int(self.value(counts[0][1], values))):
            yield from self.cases(counts[1:], values | {counts[0][0]: number})

    def value(self, tree: Tree, values: dict[str, Any]) -> Any:
        kind, name, children = tree
        if kind == z3.Z3_OP_ANUM:
            return name
        if kind == z3.Z3_OP_ITE:
            return self.value(children[1 if self.value(children[0], values) else 2], values)
        arguments = [self.value(child, values) for child in children]
        if kind != z3.Z3_OP_UNINTERPRETED:
            return OPERATIONS[kind](*arguments)
        if name not in self.defined:
            return self.given[name](*arguments) if name in self.given else values[name]
        if (key := (name, *arguments)) not in self.known:
            parameters, body = self.defined[name]
            if name not in self.bodies:
                self.bodies[name] = _parse(body)
            self.known[key] = self.value(self.bodies[name], dict(zip(parameters, arguments, strict=True)))
        return self.known[key]


def _parse(term: Term) -> Tree:
    if (kind := term.decl().kind()) == z3.Z3_OP_ANUM:
        return kind, term.as_long() if z3.is_int(term) else term.as_fraction(), []
    return kind, name_of(term), [_parse(child) for child in term.children()]
