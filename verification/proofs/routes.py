"""Path Grid for every n and all real costs. The rival is any walk, so in particular a best one."""

from z3 import And, If, Implies, Not, Or, ToReal

from .kernel import BOOL, INT, REAL, Fact, at, below, variables, x
from .sums import ZERO, Sums

i, k, v, w = variables("i k v w")


def complete_grid(theory: Sums) -> dict[str, Fact]:
    """The published grid, from vertex 0 to n - 1. Functions of k count the steps that are left.

    In the example, the classifiers go straight to the target for 9, and the rival goes by vertex 1 for 3.
    So both cells at vertex 0 that have a choice lose 6.
    """
    n = theory.constant("n", 4)
    cost = theory.given("cost", REAL, lambda v, w: 0 if v == w else {(0, 1): 1, (1, 3): 2}.get((v, w), 9))
    pick = theory.given("pick", INT, lambda k, v: 3)
    rival = theory.given("rival", INT, lambda k: [3, 3, 1, 0][k])
    theory.assume(And(n >= 3, rival(n - 1) == 0, rival(0) == n - 1))

    is_a_walk = theory.assume(below(rival(k), n), k=n)

    # These describe the cell at v with k + 1 steps left. The last step has no choice.
    onto = If(k == 0, n - 1, pick(k + 1, v))
    value = theory.recursive(k, ZERO, lambda before: cost(v, onto) + before(v=onto), [x, v])
    saving, best_offer = theory.maximum(w, value(k + 1) - cost(v, w) - value(k, v=w), ZERO)
    q = If(k == 0, ZERO, saving(n))
    rival_cost = theory.sum(k, cost(rival(k + 1), rival(k)))
    regret, own = value(k, v=rival(k)) - rival_cost(k), at(q, v=rival(k + 1))

    never_negative = theory.prove("q is never negative", q >= 0, best_offer.at(w=n), depth=0)
    after, agrees = at(regret, k=k + 1), at(onto, v=rival(k + 1)) == rival(k)
    same = theory.prove("the pick is the rival's", Implies(And(k >= 0, agrees), after == regret))
    lemma = theory.prove(
        "any pick",
        Implies(below(k, n), after <= own + regret),
        best_offer.at(w=n, v=rival(k + 1), t=rival(k)),
        is_a_walk,
    )
    along = theory.sum(k, own)
    path = theory.induct("along the rival", k, Implies(k < n, regret <= along(k)), lemma)
    whole, path = at(regret, k=n - 1), path.at(k=n - 1)
    *_, path_bound = theory.in_the_mean(whole, along(n - 1), path)

    stage, covers = theory.covering_sum(v, q, v >= 0, never_negative)
    later, first = theory.sum(k, stage(n, k=k + 1)), at(q, k=n - 2, v=0)
    stages = theory.induct(
        "a stage covers the rival's cell",
        k,
        Implies(k < n - 1, along(k + 1) <= later(k)),
        covers.at(v=n, k=k + 1, t=rival(k + 2), u=rival(k + 2)),
        is_a_walk.at(k=k + 2),
        depth=2,
    )
    r, total, bound = theory.in_the_mean(whole, first + later(n - 3), path, stages.at(k=n - 3))
    # The same, in the sampler's terms: it weights a later cell 1 / n as much as the first.
    size, (cells, a, b, c) = ToReal(n), variables("cells a b c", REAL)
    times_n = theory.scaled(first, ZERO + 1, size), never_negative.at(k=n - 2, v=0)
    r_again, heavier, looser = theory.in_the_mean(
        whole, size * first + later(n - 3), path, stages.at(k=n - 3), *times_n
    )
    cancel = theory.prove("a mean times its count", Implies(And(cells > 0, a <= b), a <= cells * (b / cells)))
    positive = theory.prove("there are cells", Implies(c >= 3, And(1 + c * (c - 3) > 0, c * (c - 2) > 0))).at(
        c=size
    )
    statements = {}
    for claim, count, left, right, fact in [
        ("grid-regret", 1 + size * (size - 3), r, total, bound),
        ("stage-sampler", size * (size - 2), r_again, heavier, looser),
    ]:
        by = fact, positive, cancel.at(cells=count, a=left, b=right)
        statements[claim] = theory.prove(claim, left <= count * (right / count), *by, depth=0)

    # Any other way to the target from the rival's vertex i, joined to the rival's start, is a walk too.
    other = theory.given("other", INT, lambda k: 3)
    joined = If(k <= i, other(k), rival(k))
    joined_cost, other_cost = (theory.sum(k, cost(at(walk, k=k + 1), walk)) for walk in (joined, other(k)))
    meet = And(i >= 0, other(i) == rival(i))
    parts = If(k <= i, other_cost(k), other_cost(i) + rival_cost(k) - rival_cost(i))
    join = theory.induct("joining two walks", k, Implies(meet, joined_cost(k) == parts))
    is_best = And(meet, i < n, rival_cost(n - 1) <= joined_cost(n - 1))
    rest = theory.prove(
        "the rest of a best walk is a best walk",
        Implies(is_best, rival_cost(i) <= other_cost(i)),
        join.at(k=n - 1),
    )

    for term, expected in (r, 6), (total, 12), (heavier, 30), (along(n - 1), 6):
        theory.expect(term, expected)
    return statements | {
        "next-step-agrees": theory.prove("agrees", And(same.formula, rest.formula), same, rest, depth=0),
        "next-step-differs": theory.prove("differs", And(lemma.formula, rest.formula), lemma, rest, depth=0),
        "path-bound": path_bound,
        "grid-consistency": theory.prove("consistency", Implies(total == 0, r <= 0), bound, depth=0),
    }


def skipping_grid(theory: Sums) -> dict[str, Fact]:
    """Any graph, with target 0. A move is on offer only in the stage after its head's route changed.

    In the example, vertex 2 keeps its edge of cost 9 although the way by vertex 1 costs 3.
    """
    n, edges = theory.constant("n", 3), {(1, 0): 2, (2, 0): 9, (2, 1): 1}
    cost = theory.given("cost", REAL, lambda v, w: edges.get((v, w), 0))
    is_open = theory.given("open", BOOL, lambda v, w: (v, w) in edges)
    moves = theory.given("moves", BOOL, lambda k, v: k == 1 and v > 0)
    pick = theory.given("pick", INT, lambda k, v: 0)
    rival, length = theory.given("rival", INT, lambda i: i), theory.given("length", INT, lambda: 2)()

    changed = If(k == 0, v == 0, moves(k, v))
    exists = theory.recursive(k, v == 0, lambda before: Or(before(), moves(k + 1, v)), [x, v])
    head = pick(k + 1, v)
    value = theory.recursive(
        k, ZERO, lambda before: If(moves(k + 1, v), cost(v, head) + before(v=head), before()), [x, v]
    )
    offered = And(is_open(v, w), at(changed, v=w))
    by_staying = If(And(exists(k), value(k + 1) > value(k)), value(k + 1) - value(k), ZERO)
    q, best_offer = theory.maximum(
        w, If(offered, value(k + 1) - cost(v, w) - value(k, v=w), ZERO), by_staying
    )
    theory.assume(And(below(length, n), rival(0) == 0))
    arrived = theory.assume(Not(moves(k + 1, 0)), k=n)
    chooses = theory.assume(Implies(offered, Or(exists(k), moves(k + 1, v))), k=n - 1, v=n, w=n)
    tail, next_one = rival(i + 1), rival(i)
    is_a_path = theory.assume(And(below(tail, n), below(next_one, n), is_open(tail, next_one)), i=length)

    q_sum, offers = theory.sum(k, q(n)), best_offer.at(w=n, t=w)
    grows = theory.induct(
        "q adds up", k, And(q_sum(k) >= 0, Implies(And(i >= 0, i <= k), q_sum(i) <= q_sum(k))), offers
    )
    target = theory.induct("the target", k, Implies(k < n, And(exists(k, v=0), value(k, v=0) == 0)), arrived)
    edge = theory.induct(
        "one edge",
        k,
        Implies(
            And(k < n - 1, below(v, n), below(w, n), is_open(v, w), exists(k, v=w)),
            And(exists(k + 1), value(k + 1) <= cost(v, w) + value(k, v=w) + q_sum(k + 1)),
        ),
        *(fact.at(k=stage) for fact in (offers, chooses, grows) for stage in (k, k + 1)),
    )
    rival_cost, along = theory.sum(i, cost(tail, next_one)), theory.sum(i, q_sum(n - 1, v=tail))
    stage = n - 1 - length + i
    within = And(exists(stage, v=rival(i)), value(stage, v=rival(i)) - rival_cost(i) <= along(i))
    path = theory.induct(
        "one more edge of the rival",
        i,
        Implies(i <= length, within),
        target.at(k=stage),
        edge.at(k=stage, v=tail, w=next_one),
        grows.at(k=n - 1, i=stage + 1, v=tail),
        is_a_path,
    )
    regret = value(n - 1, v=rival(length)) - rival_cost(length)
    r, total, bound = theory.in_the_mean(regret, along(length), path.at(i=length))
    theory.expect(r, 6)
    theory.expect(total, 6)
    return {"skipped-cells": bound}


def cycle_removal(theory: Sums) -> dict[str, Fact]:
    """Any walk whose closed stretches cost at least 0. Its path leaves each vertex where the walk last does.

    The example is the walk 0, 1, 2, 1, 3, whose steps cost 1 each.
    """
    length = theory.given("length", INT, lambda: 4)()
    walk, cost = (
        theory.given("walk", INT, lambda i: [0, 1, 2, 1, 3][i]),
        theory.given("cost", REAL, lambda v, w: 1),
    )
    step = cost(walk(i), walk(i + 1))
    paid = theory.sum(i, step)
    theory.assume(length >= 0)
    no_gain = theory.assume(Implies(walk(i) == walk(w), paid(i) <= paid(w)), w=length + 1, i=w + 1)

    last, finds = theory.search(w, walk(w) == walk(i))
    leaves = last(length + 1)
    place = theory.fold(
        k, at(leaves, i=0), lambda before: If(before < length, at(leaves, i=before + 1), before)
    )
    path_cost = theory.sum(k, If(place(k) < length, at(step, i=place(k)), ZERO))
    skip = theory.prove(
        "cutting one cycle",
        Implies(
            below(i, length + 1),
            And(
                i <= leaves,
                leaves <= length,
                paid(i) <= paid(leaves),
                Implies(And(leaves < v, v <= length), walk(v) != walk(leaves)),
            ),
        ),
        finds.at(w=length + 1, t=i),
        finds.at(w=length + 1, t=v),
        no_gain.at(w=leaves),
        depth=0,
    )
    never_again = Implies(And(place(k) < v, v <= length), walk(v) != walk(place(k)))
    ahead = And(place(k) >= 0, place(k) <= length, Or(place(k) >= k, place(k) == length))
    cheaper = And(ahead, never_again, path_cost(k) <= paid(place(k)))
    cut = theory.induct("cutting them all", k, cheaper, skip.at(i=0), skip.at(i=place(k) + 1))
    goal = And(place(length) == length, path_cost(length) <= paid(length), Implies(k >= 0, never_again))
    theory.expect(path_cost(length), 2)
    theory.expect(paid(length), 4)
    return {"cycle-removal": theory.prove("the path", goal, cut, cut.at(k=length), depth=0)}
