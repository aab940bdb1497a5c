"""Sums, maxima, searches and means over the contexts, with the lemmas that the theorems share."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import z3
from z3 import And, If, Implies

from .kernel import REAL, Fact, Term, Theory, as_term, below, variables, x

ZERO = z3.RealVal(0)
Defined = Callable[..., Term]
t, u = variables("t u")  # the terms that a lemma speaks of


def one_if(condition: Term) -> Term:
    return If(condition, 1, 0)


def larger(first: Term, second: Term) -> Term:
    return If(first >= second, first, second)


class Sums(Theory):
    """A theory with derived rules. Each function that they define takes the number of terms first."""

    def fold(self, index: Term, zero: Any, step: Callable[[Term], Term]) -> Defined:
        """A recursion on `index` that leaves the other variables as they are."""
        zero = as_term(zero)
        others = [each for each in self.free(zero, step(zero)) if not each.eq(index)]
        return self.recursive(index, zero, lambda before: step(before()), others)

    def sum(self, index: Term, term: Term) -> Defined:
        return self.fold(index, ZERO if z3.is_real(term) else 0, lambda total: total + term)

    def count(self, index: Term, condition: Term) -> Defined:
        return self.sum(index, one_if(condition))

    def covering_sum(self, index: Term, term: Term, where: Term, *by: Fact) -> tuple[Defined, Fact]:
        """A sum of terms that are not negative, which is at least its terms t and u together.

        `where` is a condition on the number of terms and the other variables.
        """
        total = self.sum(index, term)
        first, second = (If(below(each, index), z3.substitute(term, (index, each)), ZERO) for each in (t, u))
        covers = And(first >= 0, second >= 0, first + If(t == u, ZERO, second) <= total(index))
        return total, self.induct("a sum covers its terms", index, Implies(where, covers), *by)

    def maximum(self, index: Term, term: Term, start: Term = ZERO) -> tuple[Defined, Fact]:
        """The largest of `start` and the terms, which is at least `start` and term t."""
        most = self.fold(index, start, lambda before: larger(before, term))
        covers = Implies(below(t, index), z3.substitute(term, (index, t)) <= most(index))
        return most, self.induct("a maximum covers its terms", index, And(most(index) >= start, covers))

    def search(self, index: Term, condition: Term) -> tuple[Defined, Fact]:
        """The last index that meets a condition, or -1. It does meet it, and is at least any t that does."""
        last = self.fold(index, -1, lambda before: If(condition, index, before))
        meets = [z3.substitute(condition, (index, each)) for each in (last(index), t)]
        found = And(
            last(index) < index,
            Implies(last(index) >= 0, meets[0]),
            Implies(And(below(t, index), meets[1]), last(index) >= t),
        )
        return last, self.induct("a search finds", index, found)

    @cached_property
    def contexts(self) -> tuple[Term, Term]:
        """How many contexts there are, and the chance of context x."""
        count, chance = self.constant("contexts", 2), self.given("chance", REAL, lambda: Fraction(1, 2))()
        self.assume(And(count >= 0, chance >= 0))
        return count, chance

    def mean(self, term: Term) -> Term:
        count, chance = self.contexts
        return self.sum(x, chance * term)(count)

    def in_the_mean(self, small: Term, large: Term, *by: Fact) -> tuple[Term, Term, Fact]:
        """From small <= large in each context: the two means, and the same between them."""
        count, chance = self.contexts
        each = self.prove("the bound in one context", small <= large, *by)
        less, more = self.sum(x, chance * small), self.sum(x, chance * large)
        scaled = self.scaled(chance, small, large)
        means = self.induct("the mean over the contexts", x, less(x) <= more(x), each, scaled)
        return (
            less(count),
            more(count),
            self.prove("the bound", less(count) <= more(count), means.at(x=count), depth=0),
        )

    def scaled(self, factor: Term, small: Term, large: Term) -> Fact:
        a, b, c = variables("a b c", REAL)
        return self.prove("scaling", Implies(And(a >= 0, b <= c), a * b <= a * c)).at(
            a=factor, b=small, c=large
        )
