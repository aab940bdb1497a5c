"""Set Select for every K and all real rewards. The rival is any allowed set in any order."""

from fractions import Fraction

import z3
from z3 import And, If, Implies, Not, Or

from .kernel import BOOL, INT, REAL, Fact, Term, at, below, variables
from .sums import ZERO, Defined, Sums, one_if

a, b, g, h, i, j, m = variables("a b g h i j m")
(kept,) = variables("kept", z3.ArraySort(INT, BOOL))  # some of the rival's slots


def set_regret(theory: Sums, claim: str) -> dict[str, Fact]:
    """v <= the sum of w_j q_j. `set-regret` has w = 1, and only `capped-regret` has groups.

    The example picks the actions worth 2 and 0, and its rival those worth 4 and 3. The first pick's
    group holds the action worth 4 too.
    """
    n_actions, size = theory.constant("K", 4), theory.given("size", INT, lambda: 2)()
    reward = theory.given("reward", REAL, lambda a: [4, 2, 3, 0][a])
    allowed = theory.given("allowed", BOOL, lambda a: True)
    pick, rival = (
        theory.given("pick", INT, lambda j: [1, 3][j]),
        theory.given("rival", INT, lambda j: [0, 2][j]),
    )
    attention = theory.given("attention", REAL, lambda j: [1, Fraction(1, 2)][j])
    weight = z3.RealVal(1) if claim == "set-regret" else attention(j)
    n_groups = theory.constant("groups", 1) if claim == "capped-regret" else z3.IntVal(0)
    in_group, most = theory.given("in", BOOL, lambda g, a: a < 2), theory.given("most", INT, lambda g: 1)

    # That no action is picked twice is one more cap for each, on a group of its own.
    member, cap = If(g < n_groups, in_group(g, a), a == g - n_groups), If(g < n_groups, most(g), 1)
    n_caps = n_groups + n_actions
    picked, rivals = (theory.count(i, at(member, a=chosen(i))) for chosen in (pick, rival))
    full = picked(j) >= cap
    blocked = theory.fold(g, False, lambda before: Or(before, And(full, member)))
    left = And(allowed(a), Not(blocked(n_caps)))
    saving, best_left = theory.maximum(a, If(left, reward(a) - reward(pick(j)), ZERO))
    q = saving(n_actions)

    theory.assume(And(n_actions >= 0, n_groups >= 0, size >= 0))
    falls = theory.assume(And(weight >= 0, Implies(j > 0, weight <= at(weight, j=j - 1))), j=size)
    # Larger groups come first, so an earlier group holds all of a later one or none of it.
    both = And(in_group(g, a), in_group(g, b))
    nested = theory.assume(
        Implies(both, in_group(h, a) == in_group(h, b)), g=n_groups, h=g, a=n_actions, b=n_actions
    )
    in_range = theory.assume(
        And(below(pick(i), n_actions), below(rival(i), n_actions), allowed(rival(i))), i=size
    )
    fits = theory.assume(rivals(size) <= cap, g=n_caps)

    # The blocked actions are a union of full groups, and each new group lies inside it or apart from it.
    alike = And(h <= g, below(a, n_actions), below(b, n_actions), member, at(member, a=b))
    whole = theory.induct(
        "a group is blocked whole",
        h,
        Implies(alike, blocked(h) == blocked(h, a=b)),
        nested,
    )
    witness, finds = theory.search(a, And(member, blocked(g)))
    apart = witness(n_actions) < 0
    either = theory.prove(
        "inside or apart",
        Implies(And(g >= 0, below(a, n_actions), member), blocked(g) != apart),
        finds.at(a=n_actions, t=a),
        whole.at(h=g, b=witness(n_actions)),
        depth=0,
    )

    def count_blocked(chosen: Defined, among: Term, in_this: Defined) -> tuple[Defined, Fact]:
        count = theory.count(i, And(among, blocked(g, a=chosen(i))))
        adds = count(i, g=g + 1) == count(i) + If(And(full, apart), in_this(i), 0)
        goal = Implies(And(i <= size, g >= 0), And(adds, count(i, g=0) == 0, count(i) <= i))
        return count, theory.induct("one more group", i, goal, either.at(a=chosen(i)), in_range, depth=2)

    kept_in = theory.count(i, And(kept[i], at(member, a=rival(i))))
    picks_blocked, more_picks = count_blocked(pick, z3.BoolVal(True), picked)
    kept_blocked, more_kept = count_blocked(rival, kept[i], kept_in)
    part = theory.induct(
        "a part of the rival fits", i, Implies(m >= 0, kept_in(If(m < i, m, i)) <= rivals(i))
    )
    slots = And(m >= 0, m <= size, j >= 0, j <= size)
    fewer = theory.induct(
        "the picks block no more of the rival than they number",
        g,
        Implies(And(slots, g <= n_caps), kept_blocked(m) <= picks_blocked(j)),
        more_picks.at(i=j),
        more_kept.at(i=m),
        part.at(i=size),
        fits,
        depth=0,
    )

    # So any j + 1 of the rival's actions include one that position j could pick. Take it out, and repeat.
    n_kept, earned = theory.count(i, kept[i]), theory.sum(i, If(kept[i], reward(rival(i)), ZERO))
    last_free, is_free = theory.search(i, And(kept[i], Not(blocked(n_caps, a=rival(i)))))
    none_free = theory.induct(
        "none free", i, Implies(last_free(i) < 0, n_kept(i) == kept_blocked(i, g=n_caps))
    )
    without, taken = z3.Store(kept, b, False), And(below(b, i), kept[b])
    removal = theory.induct(
        "taking one out",
        i,
        And(
            n_kept(i, kept=without) == n_kept(i) - one_if(taken),
            earned(i, kept=without) == earned(i) - If(taken, reward(rival(b)), ZERO),
        ),
    )
    empty = theory.induct("none kept", i, And(n_kept(i) >= 0, Implies(n_kept(i) == 0, earned(i) == 0)))
    free, tops = last_free(m), theory.sum(j, reward(pick(j)) + q)
    exchange = theory.induct(
        "any j of the rival's actions earn no more than the first j positions could",
        j,
        Implies(And(slots, n_kept(m) == j), earned(m) <= tops(j)),
        *(fact.at(i=m, b=free) for fact in (empty, removal, none_free, is_free)),
        fewer.at(g=n_caps),
        more_picks.at(i=j, g=n_caps),
        in_range.at(i=free),
        best_left.at(a=n_actions, t=rival(free)),
        using=lambda before: [before.at(kept=at(without, b=free))],
    )

    # Summation by parts carries that from each prefix to falling weights.
    every, loss = z3.K(INT, True), reward(rival(j)) - reward(pick(j))
    ahead = tops(j) - earned(j, kept=every)
    all_kept = theory.induct("all kept", j, n_kept(j, kept=every) == j)
    prefix = theory.prove(
        "each prefix",
        Implies(And(j >= 0, j <= size), ahead >= 0),
        exchange.at(m=j, kept=every),
        all_kept,
        depth=0,
    )
    regret, bound, previous = theory.sum(j, weight * loss), theory.sum(j, weight * q), at(weight, j=j - 1)
    parts = theory.induct(
        "summation by parts",
        j,
        Implies(j <= size, bound(j) - regret(j) >= previous * ahead),
        prefix,
        falls,
        theory.scaled(ahead, weight, previous),
    )
    last = [fact.at(j=size) for fact in (parts, prefix, theory.scaled(previous, ZERO, ahead))]
    v, total, statement = theory.in_the_mean(regret(size), bound(size), *last, falls.at(j=size - 1))
    expected = {"set-regret": (5, 6), "position-regret": (3.5, 4), "capped-regret": (3.5, 3.5)}[claim]
    theory.expect(v, expected[0])
    theory.expect(total, expected[1])
    return {claim: statement}


def feasibility(theory: Sums) -> dict[str, Fact]:
    """An oracle picks among the actions left, which are exactly the allowed ones not picked before."""
    allowed, pick = theory.given("allowed", BOOL, lambda a: a > 0), theory.given("pick", INT, lambda j: j + 1)
    left, times = (
        theory.fold(j, allowed(a), lambda before: And(before, a != pick(j))),
        theory.count(j, a == pick(j)),
    )
    for action in range(4):
        theory.expect(left(2, a=action), action == 3)
    goal = And(times(j) >= 0, left(j) == And(allowed(a), times(j) == 0))
    return {"set-feasibility": theory.induct("the actions left", j, goal)}


def minimax(theory: Sums) -> dict[str, Fact]:
    """Actions are numbered as they are ranked, and the adversary's first offer is action `first`."""
    n_actions, first = theory.constant("K", 4), theory.given("first", INT, lambda: 1)()
    reward = theory.given("reward", REAL, lambda a: [0, 1, 5, 2][a])
    offered = theory.given("offered", BOOL, lambda a: a % 2 == 1)
    theory.assume(And(below(first, n_actions), offered(first)))
    is_first = theory.assume(Implies(offered(a), a >= first), a=n_actions)
    gain = reward(a) - reward(first)
    (regret, _), (q, _) = (theory.maximum(a, If(among, gain, ZERO)) for among in (offered(a), a >= first))
    withheld, _ = theory.search(a, And(a >= first, Not(offered(a))))
    goal = And(regret(a) >= 0, regret(a) <= q(a), Implies(withheld(a) < 0, regret(a) == q(a)))
    attained = theory.induct(
        "at most q, and q when the rest are offered", a, Implies(a <= n_actions, goal), is_first
    )
    theory.expect(regret(n_actions), 1)
    theory.expect(q(n_actions), 4)
    return {"minimax": attained.at(a=n_actions)}
