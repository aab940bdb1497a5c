"""The rules of proof. Everything else in this package is checked by them.

A `Fact` holds for all values of its variables. It comes from a theorem's hypothesis, from substitution,
from z3 on a formula without quantifiers, or from induction. Definitions are primitive recursive by
construction, so they cannot contradict each other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import z3

Term: TypeAlias = Any
INT, REAL, BOOL = z3.IntSort(), z3.RealSort(), z3.BoolSort()
TIMEOUT_SECONDS = 30


class ProofError(Exception):
    """A proof does not go through."""


def variables(names: str, sort: z3.SortRef = INT) -> list[Term]:
    return [z3.Const(f"?{name}", sort) for name in names.split()]


def name_of(term: Term) -> str:
    return term.decl().name()


def as_term(value: Any) -> Term:
    return (
        z3.BoolVal(value)
        if isinstance(value, bool)
        else z3.IntVal(value)
        if isinstance(value, int)
        else value
    )


def at(term: Term, **values: Any) -> Term:
    """A term with values in place of the named variables."""
    terms = {name: as_term(value) for name, value in values.items()}
    return z3.substitute(term, *((z3.Const(f"?{name}", new.sort()), new) for name, new in terms.items()))


def below(index: Term, count: Any) -> Term:
    return z3.And(index >= 0, index < count)


(x,) = variables("x")  # the context


@dataclass(frozen=True, eq=False)
class Fact:
    """`source` is the theory or the induction in which it holds. An induction fixes its variable."""

    formula: Term
    source: object
    fixed: str = ""

    def at(self, **values: Any) -> Fact:
        if any(f"?{name}" == self.fixed for name in values):
            raise ProofError(f"the induction hypothesis holds only at {self.fixed} itself")
        return Fact(at(self.formula, **values), self.source, self.fixed)


class Theory:
    """The symbols, definitions and hypotheses of a theorem, and an example that must satisfy them."""

    def __init__(self) -> None:
        self.definitions: dict[str, tuple[list[Term], Term]] = {}
        self.hypotheses: list[tuple[Term, dict[str, Term]]] = []
        self.example: dict[str, Callable[..., Any]] = {}
        self.expected: list[tuple[Term, Any]] = []
        self._source, self._always = object(), list[Fact]()
        self._seen: dict[int, tuple[Term, dict[int, Term]]] = {}

    def constant(self, name: str, example: int) -> Term:
        """Any whole number."""
        self.example[name] = lambda: example
        return z3.Int(name)

    def given(self, name: str, sort: z3.SortRef, example: Callable[..., Any]) -> Callable[..., Term]:
        """Any function of the context and of as many whole numbers as the example takes."""
        function = z3.Function(name, *[INT] * (1 + example.__code__.co_argcount), sort)
        self.example[name] = lambda context, *numbers: example(*numbers)
        return lambda *numbers: function(x, *numbers)

    def assume(self, formula: Term, **counts: Any) -> Fact:
        """A hypothesis of the theorem, in every context and for each named variable below its count."""
        ranges = {name: as_term(count) for name, count in counts.items()}
        self.hypotheses.append((formula, ranges))
        inside = [below(variables(name)[0], count) for name, count in ranges.items()]
        fact = Fact(z3.Implies(z3.And(inside), formula), self._source)
        if not counts:
            self._always.append(fact)
        return fact

    def expect(self, term: Term, value: Any) -> None:
        """What a term must come to in the example."""
        self.expected.append((term, value))

    def recursive(
        self, counter: Term, zero: Term, step: Callable[..., Term], others: Sequence[Term]
    ) -> Callable[..., Term]:
        """Define f(0) = zero and f(counter + 1) = step(before), where before(**values) is f(counter).

        f also depends on the variables `others`, to which it and `before` may give values by name.
        """
        parameters, zero = [counter, *others], as_term(zero)
        if {each.get_id() for each in self.free(*parameters)} != {each.get_id() for each in parameters}:
            raise ProofError(f"the parameters {parameters} must be variables")
        function = z3.FreshFunction(*(each.sort() for each in parameters), zero.sort())

        def defined(count: Any, **values: Any) -> Term:
            return function(count, *(at(other, **values) for other in others))

        later = step(lambda **values: defined(counter, **values))
        body = z3.If(counter <= 0, zero, z3.substitute(later, (counter, counter - 1)))
        if stray := [each for each in self.free(body) if not any(map(each.eq, parameters))]:
            raise ProofError(f"a definition depends on {stray}, which are not its parameters")
        if not all(
            use.arg(0).eq(counter) for use in self._symbols([later]).values() if use.decl().eq(function)
        ):
            raise ProofError("a definition may refer only to its own value just before")
        self.definitions[function.name()] = parameters, body
        return defined

    def prove(self, name: str, goal: Term, *by: Fact, depth: int = 1) -> Fact:
        """The goal, if it follows from the facts with each definition unfolded `depth` times."""
        self._entail(name, goal, by, depth)
        return Fact(goal, self._source)

    def induct(
        self,
        name: str,
        counter: Term,
        goal: Term,
        *by: Fact,
        using: Callable[[Fact], Iterable[Fact]] = lambda before: [before],
        depth: int = 1,
    ) -> Fact:
        """The induction principle: the goal for every counter >= 0. `using` instantiates its hypothesis."""
        if not (name_of(counter).startswith("?") and z3.is_int(counter)):
            raise ProofError(f"{name}: induction needs a whole-number variable")
        self._entail(f"{name}, base", z3.Implies(counter == 0, goal), by, depth)
        before = Fact(goal, object(), name_of(counter))
        step = z3.Implies(counter >= 0, z3.substitute(goal, (counter, counter + 1)))
        self._entail(f"{name}, step", step, [*by, *using(before)], depth, before.source)
        return Fact(z3.Implies(counter >= 0, goal), self._source)

    def proved(self, fact: Fact) -> bool:
        return fact.source is self._source

    def free(self, *terms: Term) -> list[Term]:
        return [each for each in self._symbols(terms).values() if name_of(each).startswith("?")]

    def _entail(self, name: str, goal: Term, by: Sequence[Fact], depth: int, source: object = None) -> None:
        if not all(self.proved(fact) or fact.source is source for fact in by):
            raise ProofError(f"{name}: it cites a fact of another theory or induction")
        formulas = [z3.Not(goal), *(fact.formula for fact in by)]
        unfolded: dict[int, Term] = {}
        for _ in range(depth):
            for key, term in self._symbols([*formulas, *unfolded.values()]).items():
                if key not in unfolded and (definition := self.definitions.get(name_of(term))):
                    arguments = zip(definition[0], term.children(), strict=True)
                    unfolded[key] = term == z3.substitute(definition[1], *arguments)
        answer = solve([*formulas, *unfolded.values(), *(fact.formula for fact in self._always)])
        if answer != z3.unsat:
            raise ProofError(f"{name}: the search for a counterexample gives {answer}")

    def _symbols(self, terms: Iterable[Term]) -> dict[int, Term]:
        """The variables in some terms, and the uses of given and defined functions."""
        found: dict[int, Term] = {}
        for term in terms:
            if (key := term.get_id()) not in self._seen:
                own = {key: term} if term.decl().kind() == z3.Z3_OP_UNINTERPRETED else {}
                self._seen[key] = term, own | self._symbols(term.children())
            found |= self._seen[key][1]
        return found


def solve(formulas: Sequence[Term]) -> z3.CheckSatResult:
    # A fresh context makes the search the same whatever was proved before.
    solver = z3.Solver(ctx=z3.Context())
    solver.set(timeout=1000 * TIMEOUT_SECONDS)
    solver.add(z3.And(formulas).translate(solver.ctx))
    return solver.check()
