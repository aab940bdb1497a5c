"""The studies that prove claims. Each claim is one statement, and counts as one case."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from threading import Lock

from ..study import Ledger, Study
from . import classes, regression, routes, sets
from .examples import check_example
from .kernel import Fact
from .sums import Sums

Proof = Callable[[Sums], dict[str, Fact]]

# z3 crashes if two threads use it at once, and a Dask worker runs its tasks in threads.
_ONE_THREAD = Lock()


def check(ledger: Ledger, proof: Proof) -> None:
    with _ONE_THREAD:
        proved = _run(proof)
    for claim, holds in proved.items():
        ledger.check(claim, holds, "its statement is not a fact of its theory")


def _run(proof: Proof) -> dict[str, bool]:
    statements = proof(theory := Sums())
    check_example(theory)
    return {claim: theory.proved(fact) for claim, fact in statements.items()}


def _study(scope: str, proof: Proof, *claims: str) -> Study:
    return Study("proof", scope, claims, check, [(proof,)])


STUDIES = [
    _study(
        "every n, against any walk",
        routes.complete_grid,
        *(
            "next-step-agrees",
            "next-step-differs",
            "grid-regret",
            "grid-consistency",
            "path-bound",
            "stage-sampler",
        ),
    ),
    _study(
        "every graph in the layout that skips cells, against any path", routes.skipping_grid, "skipped-cells"
    ),
    _study("every walk", routes.cycle_removal, "cycle-removal"),
    *(
        _study("every K and l, against any set in any order", partial(sets.set_regret, claim=claim), claim)
        for claim in ("set-regret", "position-regret", "capped-regret")
    ),
    _study("every K and l", sets.feasibility, "set-feasibility"),
    _study("every K", sets.minimax, "minimax"),
    *(
        _study("every size, against any rival", partial(regression.regression, claim=claim), claim)
        for claim in ("route-regression", "set-regression")
    ),
    _study("every tree", classes.tree, "tree-regret"),
    _study("every K", classes.all_pairs, "all-pairs-regret"),
    _study("every logger", classes.feedback, "shown-unbiased", "slots-unbiased"),
]
