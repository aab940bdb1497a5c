"""The tournaments and the feedback rules, for every K. The rival is any allowed class."""

from fractions import Fraction

from z3 import And, If, Implies, Not, Or, ToReal

from .kernel import BOOL, INT, REAL, Fact, Term, at, below, variables, x
from .sums import ZERO, Sums, larger, one_if

a, b, h, j, node = variables("a b h j node")


def tree(theory: Sums) -> dict[str, Fact]:
    """Node 1 is the root, and a node has the children 2 node and 2 node + 1. The leaves are the classes.

    Any tree is such a tree with some leaves forbidden, and a forfeit has no regret. In the example the
    left entrant always wins, at a cost of 5 against the rival's 1.
    """
    height, rival = theory.constant("height", 2), theory.given("rival", INT, lambda: 6)()
    cost = theory.given("cost", REAL, lambda leaf: {4: 5, 5: 3, 6: 1}.get(leaf, 0))
    allowed = theory.given("allowed", BOOL, lambda leaf: leaf < 7)
    left_wins = theory.given("left_wins", BOOL, lambda node: True)

    def sides(function: Term) -> tuple[Term, Term]:
        return at(function, node=2 * node), at(function, node=2 * node + 1)

    def match(left: Term, right: Term) -> Term:
        return If(And(allowed(left), Or(Not(allowed(right)), left_wins(node))), left, right)

    winner = theory.recursive(h, node, lambda before: match(*sides(before())), [x, node])
    left, right = sides(winner(h))
    loss = larger(cost(match(left, right)) - cost(left), cost(match(left, right)) - cost(right))
    q = If(And(allowed(left), allowed(right)), loss, ZERO)
    total = theory.recursive(h, ZERO, lambda before: sum(sides(before())) + q, [x, node])
    has_rival = theory.recursive(h, node == rival, lambda before: Or(sides(before())), [x, node])
    theory.assume(And(height >= 0, allowed(rival), has_rival(height, node=1)))

    regret = cost(winner(h)) - cost(rival)
    goal = And(total(h) >= 0, Implies(has_rival(h), And(allowed(winner(h)), regret <= total(h))))
    subtrees = theory.induct(
        "a subtree", h, goal, using=lambda before: [before.at(node=2 * node), before.at(node=2 * node + 1)]
    ).at(h=height, node=1)
    v, bound, fact = theory.in_the_mean(at(regret, h=height, node=1), total(height, node=1), subtrees)
    theory.expect(v, 4)
    theory.expect(bound, 6)
    statement = And(allowed(winner(height, node=1)), fact.formula)
    return {"tree-regret": theory.prove("the tree", statement, subtrees, fact, depth=0)}


def all_pairs(theory: Sums) -> dict[str, Fact]:
    """The class with most wins beats the rival, or beats a third that does. The example is such a cycle."""
    n_classes, cost = theory.constant("K", 3), theory.given("cost", REAL, lambda a: [5, 3, 1][a])
    winner, rival = theory.given("winner", INT, lambda: 0)(), theory.given("rival", INT, lambda: 2)()
    allowed = theory.given("allowed", BOOL, lambda a: True)
    first_wins = theory.given("first_wins", BOOL, lambda a, b: b == a + 1)

    def beats(a: Term, b: Term) -> Term:
        return And(allowed(a), allowed(b), a != b, If(a < b, first_wins(a, b), Not(first_wins(b, a))))

    wins = theory.count(b, beats(a, b))
    theory.assume(And([And(below(each, n_classes), allowed(each)) for each in (winner, rival)]))
    most = theory.assume(Implies(allowed(a), wins(n_classes) <= wins(n_classes, a=winner)), a=n_classes)
    row, in_row = theory.covering_sum(b, If(beats(a, b), larger(cost(a) - cost(b), ZERO), ZERO), b >= 0)
    total, in_total = theory.covering_sum(a, row(n_classes), a >= 0, in_row.at(b=n_classes))

    between, finds = theory.search(b, And(beats(winner, b), beats(b, rival)))
    behind = wins(b, a=winner) + one_if(winner < b) <= wins(b, a=rival)
    no_third = theory.induct("no third class", b, Implies(And(beats(rival, winner), between(b) < 0), behind))
    third = between(n_classes)
    v, bound, statement = theory.in_the_mean(
        cost(winner) - cost(rival),
        total(n_classes),
        most.at(a=rival),
        no_third.at(b=n_classes),
        finds.at(b=n_classes),
        in_total.at(a=n_classes, t=winner, u=third),
        *(
            in_row.at(b=n_classes, a=one, t=two)
            for one, two in [(winner, rival), (winner, third), (third, rival)]
        ),
    )
    theory.expect(v, 4)
    theory.expect(bound, 4)
    return {"all-pairs-regret": statement}


def feedback(theory: Sums) -> dict[str, Fact]:
    """Slot j credits an action with 1 if it came before, and with 1 / p if it comes now.

    `waiting(j)` is the chance that the action comes in none of the first j slots.
    """
    size, p = theory.constant("size", 2), theory.given("p", REAL, lambda j: Fraction(1, 3 - j))
    cost, baseline = theory.given("cost", REAL, lambda: 7)(), theory.given("baseline", REAL, lambda: 1)()
    theory.assume(And(size >= 1, p(0) > 0))
    positive = theory.assume(p(j) > 0, j=size)
    shown = p(0) * (baseline + (cost - baseline) / p(0)) + (1 - p(0)) * baseline

    waiting = theory.fold(j, ZERO + 1, lambda before: before * (1 - p(j)))
    credit = theory.sum(j, waiting(j) * p(j) * (1 / p(j) + ToReal(size - j - 1)))
    so_far = credit(j) == ToReal(size) - waiting(j) * ToReal(size - j)
    slots = theory.induct("each slot's credit has mean 1", j, Implies(j <= size, so_far), positive)
    theory.expect(shown, 7)
    theory.expect(credit(size), 2)
    return {
        "shown-unbiased": theory.prove("shown or not", shown == cost),
        "slots-unbiased": theory.prove(
            "the mean weight is 1", credit(size) == size, slots.at(j=size), depth=0
        ),
    }
