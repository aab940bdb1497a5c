"""The kernel refuses what it must, and the theorems break when their mathematics is changed."""

import inspect

import pytest
import z3

from verification.proofs import classes, kernel, regression, routes, sets, theorems
from verification.proofs.examples import check_example
from verification.proofs.kernel import ProofError, at, variables
from verification.proofs.sums import Sums
from verification.study import Ledger

i, j = variables("i j")


def test_induction_proves_what_z3_alone_does_not():
    theory = Sums()
    goal = 2 * theory.sum(i, i)(i) == i * (i - 1)
    assert theory.proved(theory.induct("the triangular numbers", i, goal))
    with pytest.raises(ProofError, match="gives sat"):
        theory.prove("without induction", z3.Implies(i >= 0, goal))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda theory: theory.induct("no base", i, i > 0), "base"),
        (lambda theory: theory.induct("no step", i, i < 5), "step"),
        (
            lambda theory: theory.induct("circular", i, i < 5, using=lambda fact: [fact.at(i=i + 1)]),
            "only at",
        ),
        (lambda theory: theory.induct("on a constant", z3.Int("n"), i == i), "variable"),
        (lambda theory: theory.prove("borrowed", i > 0, Sums().assume(i > 0)), "another theory"),
        (lambda theory: theory.recursive(i, 0, lambda before: j, []), "not its parameters"),
        (lambda theory: theory.recursive(i, 0, lambda before: j, [j + 1]), "must be variables"),
        (lambda theory: theory.recursive(i, 0, lambda before: at(before(), i=i + 1) + 1, []), "just before"),
    ],
)
def test_the_kernel_refuses(attempt, message):
    with pytest.raises(ProofError, match=message):
        attempt(Sums())


def test_an_induction_hypothesis_does_not_outlive_its_proof():
    theory, kept = Sums(), []
    theory.induct("harmless", i, i >= 0, using=lambda fact: kept.append(fact) or [])
    with pytest.raises(ProofError, match="another theory or induction"):
        theory.prove("every number is positive", i >= 0, *kept)


def test_unknown_proves_nothing(monkeypatch):
    monkeypatch.setattr(kernel, "solve", lambda formulas: z3.unknown)
    with pytest.raises(ProofError, match="unknown"):
        Sums().prove("true", i == i)


def test_an_example_must_meet_the_hypotheses_and_expect_something():
    theory = Sums()
    n = theory.constant("n", 3)
    with pytest.raises(ProofError, match="expects nothing"):
        check_example(theory)
    theory.expect(theory.sum(i, i)(n), 3)
    check_example(theory)
    theory.assume(i < 2, i=n)
    with pytest.raises(ProofError, match="breaks the hypothesis"):
        check_example(theory)


# The module, its right text, the wrong text, the proof, and how it must fail.
CHANGES = {
    "rising attention": (sets, "weight <= at(weight", "weight >= at(weight", "position-regret", "by parts"),
    "crossing groups": (sets, "in_group(h, a) == in_group(h, b)", "both", "capped-regret", "blocked whole"),
    "a rival above its caps": (
        sets,
        "rivals(size) <= cap",
        "rivals(size) <= cap + 1",
        "capped-regret",
        "no more",
    ),
    "contradictory hypotheses": (sets, "size >= 0))", "size >= 0, size < 0))", "set-regret", "breaks"),
    "a regret that is always 0": (
        sets,
        "theory.sum(j, weight * loss)",
        "theory.sum(j, ZERO)",
        "set-regret",
        ".",
    ),
    "a stage too few": (
        routes,
        "first + later(n - 3), path",
        "first + later(n - 4), path",
        "grid-regret",
        "one context",
    ),
    "a q that is too large": (
        routes,
        "ZERO, saving(n))",
        "ZERO, saving(n) + 1)",
        "grid-regret",
        "in the example",
    ),
    "negative cycles": (
        routes,
        "paid(i) <= paid(w))",
        "paid(i) <= paid(w) + 1)",
        "cycle-removal",
        "one cycle",
    ),
    "a subtree is left out": (
        classes,
        "sum(sides(before()))",
        "sides(before())[0]",
        "tree-regret",
        "subtree",
    ),
    "half the constant": (regression, "ZERO), 2 * size", "ZERO), size", "route-regression", "one context"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_theorem_is_not_proved(change, monkeypatch):
    module, right, wrong, claim, message = CHANGES[change]
    (study,) = [study for study in theorems.STUDIES if claim in study.claims]
    proof = study.shards[0][0]
    function, source = getattr(proof, "func", proof), inspect.getsource(getattr(proof, "func", proof))
    assert right in source
    mutant = {}
    exec(source.replace(right, wrong), vars(module).copy(), mutant)
    monkeypatch.setattr(function, "__code__", mutant[function.__name__].__code__)
    monkeypatch.setattr(kernel, "TIMEOUT_SECONDS", 2)
    with pytest.raises(ProofError, match=message):
        theorems.check(Ledger(), proof)
