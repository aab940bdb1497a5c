"""Regret against squared error, for any two decisions that are sets of items: edges or actions."""

from z3 import And, If, Implies, ToReal

from .kernel import BOOL, REAL, Fact, Term, at, variables, x
from .sums import ZERO, Sums, larger

(i,) = variables("i")


def regression(theory: Sums, claim: str) -> dict[str, Fact]:
    """The choice is no dearer than the rival under the forecast, which is clipped at 0 for routes.

    Routes have at most `size` edges, and sets have exactly `size` actions, whose costs are minus rewards.
    """
    n_items, size = theory.constant("items", 3), theory.constant("size", 1)
    cost = theory.given("cost", REAL, lambda i: [3, 1, 9][i])
    forecast = theory.given("forecast", REAL, lambda i: [2, 2, 8][i])
    chosen, rival = (
        theory.given("chosen", BOOL, lambda i: i == 0),
        theory.given("rival", BOOL, lambda i: i == 1),
    )
    n_chosen, n_rival = theory.count(i, chosen(i)), theory.count(i, rival(i))
    n_contexts, chance = theory.contexts
    mass = theory.sum(x, chance)
    theory.assume(And(n_items >= 0, size >= 0, mass(n_contexts) == 1))
    if claim == "route-regression":
        used, most = larger(forecast(i), ZERO), 2 * size
        signs = [theory.assume(cost(i) >= 0, i=n_items)]
        theory.assume(And(n_chosen(n_items) <= size, n_rival(n_items) <= size))
    else:
        used, most, signs = forecast(i), 2 * If(size < n_items - size, size, n_items - size), []
        theory.assume(And(n_chosen(n_items) == size, n_rival(n_items) == size, size <= n_items))

    def signed(value: Term) -> Term:
        return If(chosen(i), value, ZERO) - If(rival(i), value, ZERO)

    regret, believed, gap = (theory.sum(i, signed(value)) for value in (cost(i), used, cost(i) - used))
    theory.assume(believed(n_items) <= 0)
    square, differs = (forecast(i) - cost(i)) * (forecast(i) - cost(i)), chosen(i) != rival(i)
    one = If(differs, ZERO + 1, ZERO)
    squares, swapped = theory.sum(i, square), theory.sum(i, one)
    both = n_chosen(i) + n_rival(i)
    linear = theory.induct(
        "the regret is the gap in errors, over few items",
        i,
        And(regret(i) == believed(i) + gap(i), swapped(i) <= both, swapped(i) <= 2 * i - both),
    )

    a, b, c, d, e, f = variables("a b c d e f", REAL)

    def within(a: Term, b: Term, c: Term) -> Term:
        return And(a * a <= b * c, b >= 0, c >= 0)

    # Naming the sums lets each use of the lemma match its goal without any nonlinear reasoning.
    A, B, C = variables("A B C", REAL)
    parts = And(within(a, b, c), within(d, e, f), a + d == A, b + e == B, c + f == C)
    cauchy_schwarz = theory.prove("Cauchy-Schwarz", Implies(parts, within(A, B, C)))

    def adds(sums: list[Term], terms: list[Term], **after: Term) -> Fact:
        values = [*sums, *terms, *(at(total, **after) for total in sums)]
        return cauchy_schwarz.at(**dict(zip("abcdefABC", values, strict=True)))

    widens = theory.prove("more items", Implies(And(within(a, b, c), b <= e), within(a, e, c)))
    scales = theory.prove("a chance", Implies(And(within(a, b, c), d >= 0), within(d * a, d * b, d * c)))
    error = signed(cost(i) - used)
    item = theory.prove("one item", Implies(And(i >= 0, i < n_items), within(error, one, square)), *signs)
    items = theory.induct(
        "all items",
        i,
        Implies(i <= n_items, within(gap(i), swapped(i), squares(i))),
        item,
        adds([gap(i), swapped(i), squares(i)], [error, one, square], i=i + 1),
    )
    whole, limit, errors = gap(n_items), ToReal(most), squares(n_items)
    context = theory.prove(
        "one context",
        within(whole, limit, errors),
        items.at(i=n_items),
        linear.at(i=n_items),
        widens.at(a=whole, b=swapped(n_items), c=errors, e=limit),
        depth=0,
    )
    terms = [chance * term for term in (whole, limit, errors)]
    weighted = theory.prove(
        "weighted", within(*terms), context, scales.at(a=whole, b=limit, c=errors, d=chance), depth=0
    )
    gaps, limits, eps = (theory.sum(x, term) for term in terms)
    jensen = theory.induct(
        "all contexts",
        x,
        within(gaps(x), limits(x), eps(x)),
        weighted,
        adds([gaps(x), limits(x), eps(x)], terms, x=x + 1),
    )
    constant = theory.induct("the mean of a constant", x, limits(x) == limit * mass(x))
    regrets = theory.sum(x, chance * regret(n_items))
    smaller = theory.induct(
        "the mean regret",
        x,
        regrets(x) <= gaps(x),
        linear.at(i=n_items),
        theory.scaled(chance, regret(n_items), whole),
    )
    root = theory.prove(
        "roots", Implies(And(within(a, b, c), d <= a, b == e), Implies(d >= 0, d * d <= e * c))
    )
    r, bound = regrets(n_contexts), limit * eps(n_contexts)
    theory.expect(r, 2)
    theory.expect(bound, 6)
    by = [fact.at(x=n_contexts) for fact in (jensen, constant, smaller)]
    by.append(root.at(a=gaps(n_contexts), b=limits(n_contexts), c=eps(n_contexts), d=r, e=limit))
    return {claim: theory.prove("the bound", Implies(r >= 0, r * r <= bound), *by, depth=0)}
