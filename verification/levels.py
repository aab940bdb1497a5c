"""Which studies each level runs, and at what sizes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import inf
from typing import Any

from ssplib.oracle_names import ORACLES

from . import optimisation, properties, refutations
from .enumeration import (
    audits,
    complete,
    default_routes,
    default_sets,
    feedback,
    hierarchy,
    large,
    merged,
    recorded,
    route_values,
    set_values,
    sets,
    slots,
    solvers,
    sparse,
    tournaments,
    training,
)
from .proofs import theorems
from .study import Study

BINARY, SIGNED, THREE = (0, 1), (-1, 2), (-1, 0, 2)
# Floats add these exactly, and a search that prunes with any slack, relative or absolute, gets one wrong.
FINE = 2.0**-20, 2.0**20, 2.0**20 + 2.0**-19
enumeration = partial(Study, "enumeration")


def studies(full: bool) -> list[Study]:
    """The quick level's studies. The full level has them all, and takes many further."""
    enumerated = [*_path_grid(full), *_set_select(7 if full else 5), *_slots(full), *_oracles(full)]
    enumerated += [*_default_policy(full), *_values(full), *_solvers(), *_audits(), *_refutations()]
    return [*enumerated, *theorems.STUDIES, *_optimisation(full), *_properties(full)]


def _parts(n_parts: int, *arguments: Any) -> list[tuple[Any, ...]]:
    return [(*arguments, part, n_parts) for part in range(n_parts)]


def _up_to(most: int, *arguments: Any) -> list[tuple[Any, ...]]:
    return [(size, *arguments) for size in range(2, most + 1)]


def _path_grid(full: bool) -> Iterator[Study]:
    for n, n_parts in (3, 1), (4, 3):
        scope = f"n = {n}, costs in {THREE}, every classifier"
        yield enumeration(scope, complete.CLAIMS, complete.check_fixed_costs, _parts(n_parts, n, THREE))
    scope = f"n = 3, two contexts of two scenarios, costs in {THREE}, every classifier"
    yield enumeration(scope, complete.CLAIMS, complete.check_noisy_triangle, [(THREE,)])
    scope = f"n = 4, two contexts of two scenarios that rotate costs in {SIGNED}, every classifier in each"
    yield enumeration(scope, complete.CLAIMS, complete.check_noisy_rotations, [(4, SIGNED)])
    scope = f"n = 4, costs in {BINARY}, against plain enumeration"
    yield enumeration(scope, ["merging", "symmetry"], merged.check_savings, [(4, BINARY)])
    if full:
        scope = f"n = 5, costs in {BINARY}, every classifier, by merging and symmetry"
        yield enumeration(scope, merged.CLAIMS, merged.check_merged, _parts(128, 5, BINARY))

    graphs = [(4, THREE, 9, False), (4, SIGNED, 9, True)] + [(5, SIGNED, 6, False)] * full
    for n, values, most, as_closures in graphs:
        which = (
            "every set of closed edges"
            if as_closures
            else "every graph" + f" of up to {most} edges" * (n > 4)
        )
        shards = [(n, values, n_edges, as_closures) for n_edges in range(1, most + 1)]
        scope = f"n = {n}, {which}, costs in {values}, every classifier"
        yield enumeration(scope, ["route-found", "skipped-cells"], sparse.check_graphs, shards)
    layouts = [
        (4, (*THREE, inf), "published"),
        (4, (*THREE, inf), "skipping"),
        (5, (*SIGNED, inf), "acyclic"),
    ]
    scope = f"n = 4 with cycles, costs in {THREE} or closed; n = 5 acyclic, costs in {SIGNED} or closed"
    yield enumeration(scope, ["search-shortcut"], sparse.check_search, layouts)
    scope = "n = 4 with cycles, costs 2^-20, 2^20 and 2^20 + 2^-19 or closed"
    yield enumeration(scope, ["search-shortcut"], sparse.check_search, [(4, (*FINE, inf), "skipping")])
    scope = "n = 6, seeded multigraphs with loops and a no-through vertex, costs with negative cycles too"
    seeds = [(seed,) for seed in range(60 if full else 4)]
    yield enumeration(scope, ["route-found", "search-shortcut"], sparse.check_any_costs, seeds)
    scope = "n = 4, each layout, every set of closed edges: the problems that training hands to an oracle"
    layouts_trained = [("published",), ("skipping",), ("acyclic",)]
    yield enumeration(scope, ["grid-reduction"], training.check_route_training, layouts_trained)
    closed = (*BINARY, inf)
    roads = [(3, closed, 3, 0), (3, closed, 3, 1), (3, FINE, 3, 0), (4, BINARY, 4, 0), (4, (1, 2), 3, 1)]
    roads += [(3, (1, 3), 3, 2)]
    roads += [(4, closed, 3, 1), (4, closed, 4, 0), (4, (1, 3), 6, 0), (5, (1, 3), 5, 0)] * full
    scope = f"n <= {4 + full}, graphs of a few two-way roads, every contraction order and pair of ends"
    yield enumeration(scope, ["hierarchy-shortcut"], hierarchy.check_hierarchy, roads)
    scope = "n <= 4, mean costs in (0, 2), predictions in (-1, 0, 1)"
    yield enumeration(scope, ["route-regression"], sparse.check_regression, _up_to(4, (0, 2), (-1, 0, 1)))


def _set_select(most: int) -> Iterator[Study]:
    n_parts = {n_actions: 3 ** max(0, 2 * n_actions - 11) for n_actions in range(2, most + 1)}
    scope = f"K <= {most}, rewards in {THREE}, every forbidden set"
    shards = [shard for n_actions, n in n_parts.items() for shard in _parts(n, n_actions, THREE, 1)]
    yield enumeration(f"{scope}, policy and l", sets.CLAIMS, sets.check_policies, shards)
    scope_kept = "K = 4, every mask, with picks passed on in and out of fold"
    yield enumeration(scope_kept, ["select-reduction"], training.check_set_training, [(4,)])
    noisy = f"K <= 4, two scenarios of rewards in {THREE}, every forbidden set, policy and l"
    yield enumeration(noisy, sets.CLAIMS, sets.check_policies, _up_to(4, THREE, 2))
    shards = [shard for n_actions, n in n_parts.items() for shard in _parts(n, n_actions, THREE)]
    yield enumeration(f"{scope} and ranking", ["minimax"], sets.check_minimax, shards)
    yield enumeration(f"{scope} and m", ["top-k-shortcut"], sets.check_top_actions, _up_to(most, THREE))
    yield enumeration(
        f"{scope}, prediction and m", ["set-regression"], sets.check_regression, _up_to(most, THREE)
    )


def _slots(full: bool) -> Iterator[Study]:
    cases = f"rewards in {THREE}, falling attention in {slots.ATTENTION}, every forbidden set, policy and l"
    yield enumeration(
        f"K <= {4 + full}, {cases}", ["position-regret"], slots.check_slots, _up_to(4 + full, THREE, 0)
    )
    for most, depth, caps in (4 + full, 1, "every grouping"), (3 + full, 2, "every two nested groupings"):
        scope = f"K <= {most}, {caps} and caps, {cases}"
        yield enumeration(scope, ["capped-regret"], slots.check_slots, _up_to(most, THREE, depth))
    scope = f"K = {4 + full}, every two groupings: those that cross are refused"
    yield enumeration(scope, ["capped-regret"], slots.check_nesting, [(4 + full,)])


def _default_policy(full: bool) -> Iterator[Study]:
    study = partial(enumeration, claims=["default-policy"])
    yield study(
        "n = 5 with and without cycles, kept corrections, every pair of ends and two closures, in batches",
        check=default_routes.check_corrected,
        shards=[(layout,) for layout in default_routes.LAYOUTS],
    )
    yield study(
        "a city large enough for the hierarchy and for shared forecasts; floats",
        check=large.check_city,
    )
    yield study(
        "a long road, and a graph too dense to contract",
        check=large.check_shape,
        shards=[("road",), ("web",)],
    )
    yield study(
        "n <= 12, seeded graphs, corrections and costs in whole numbers, which tie and close cycles",
        check=default_routes.check_scripted,
        shards=list(product((5, 7, 12), ("acyclic", "cyclic", "published"), range(10 if full else 1))),
    )
    yield study(
        "K = 6, corrected, debiased and pessimistic models, every forbidden set, caps, candidates, batches",
        check=default_sets.check_selector,
        shards=[(kind,) for kind in default_sets.KINDS],
    )


def _values(full: bool) -> Iterator[Study]:
    routes, sets = (partial(enumeration, claims=[f"{job}-value-unbiased"]) for job in ("route", "set"))
    yield routes(
        "n = 4, two contexts, every logger of trips with chances in quarters, edges' costs or totals",
        check=route_values.check_pricer,
        shards=[(False, 3), (True, 1)],
    )
    yield routes(
        "the same loggers, blind to the context, in evaluate_routes", check=route_values.check_report
    )
    yield sets(
        f"K = 3, l = 2, every logger with chances in {'quarters' if full else 'thirds'}, any feedback;"
        " floats",
        check=set_values.check_report,
        shards=[(kind, 3 + full) for kind in set_values.KINDS],
    )
    yield sets(
        f"K = {4 + full}, odds in (0, 1, 7), nested caps, every l and every draw of the exploration; floats",
        check=set_values.check_exploration,
        shards=[(4 + full, (0, 1, 7))],
    )
    yield sets("K = 4, sets of unequal sizes, and an action never shown; floats", check=recorded.check_priced)
    yield sets("K = 6, a fitted model's own exploring log, every draw; floats", check=set_values.check_served)


def _solvers() -> Iterator[Study]:
    scope = "n = 4 with a cycle, costs in (-1, 2) or closed, and costs too close for floats"
    shards = [((-1, 2, None),), (solvers.CLOSE,)]
    yield enumeration(scope, ["exact-optimal"], solvers.check_paths, shards)
    scope = "K = 4, rewards in (-1, 2) or forbidden, or too close for floats; attention, nested caps, every l"
    yield enumeration(scope, ["exact-optimal"], solvers.check_sets, shards)


def _audits() -> Iterator[Study]:
    scope = "n = 4, two unequal contexts with closures and noisy costs, every pair of routes"
    yield enumeration(scope, ["audit-agrees"], audits.check_routes, [(turn,) for turn in range(4)])
    scope = "K = 4, two unequal contexts, with and without attention and caps, every pair of ordered sets"
    yield enumeration(scope, ["audit-agrees"], audits.check_sets, [(2,), (3,)])
    scope = "fitted default models with kept corrections: n = 5 with closures, and K = 4 with caps"
    yield enumeration(scope, ["audit-agrees"], audits.check_fitted)


def _oracles(full: bool) -> Iterator[Study]:
    for claim, check, most in [
        ("tree-regret", tournaments.check_tree, 7 if full else 5),
        ("all-pairs-regret", tournaments.check_all_pairs, 6 if full else 5),
    ]:
        scope = f"K <= {most}, costs in {THREE}, every mask and every outcome of the matches"
        yield enumeration(scope, [claim], check, _up_to(most, THREE))
    scope = f"K <= 4, noisy costs with means in {BINARY}, every mask, five oracles"
    yield enumeration(scope, ["oracle-consistency"], tournaments.check_perfect_learners, _up_to(4, BINARY))
    scope = "K <= 3, every ranking and mask, with hints, weights, and masks and classes that are new"
    yield enumeration(scope, ["oracle-consistency"], training.check_hints_and_weights, _up_to(3))

    scope = "K = 4, from a log's own columns, for each kind of feedback; floats"
    yield enumeration(scope, ["shown-unbiased", "slots-unbiased", "totals-unbiased"], recorded.check_logs)
    yield enumeration("K = 4, every mask at once; floats", ["propensities"], recorded.check_rows, [(4,)])
    most = 4 if full else 3
    scope = f"K <= {most}, every logger with chances in quarters"
    yield enumeration(scope, ["shown-unbiased"], feedback.check_shown, _up_to(most, 4))
    scope = f"K <= {most}, every m, weights in (1, 2, 5) that rotate with the earlier slots"
    yield enumeration(scope, ["slots-unbiased"], feedback.check_slots, _up_to(most, (1, 2, 5)))
    scope = "every logger with chances in quarters: K = 3 with any sets, K = 4 with pairs"
    yield enumeration(scope, ["totals-unbiased"], feedback.check_totals, [(3, (1, 2, 3), 4), (4, (2,), 4)])
    scope = f"K <= {most + 2}, uniform loggers in closed form, every forbidden set and m"
    yield enumeration(scope, ["totals-unbiased"], feedback.check_uniform_totals, _up_to(most + 2))
    scope = f"K <= {most + 1}, every mask and m, softmax weights in (0, 1, 7); floats, to {feedback.ROUNDING}"
    yield enumeration(scope, ["propensities"], feedback.check_propensities, _up_to(most + 1, (0, 1, 7)))


def _refutations() -> Iterator[Study]:
    for claim, sizes, values in [
        ("published-sampler", (3, 4), BINARY),
        ("smaller-grid-constant", (4,), BINARY),
        ("negative-cycle-removal", (3, 4), (-1, 0)),
    ]:
        scope = f"n = {' and '.join(map(str, sizes))}, costs in {values}, every classifier"
        yield enumeration(scope, [claim], refutations.search_grid, [(claim, n, values) for n in sizes])
    scope = f"l = 2, K <= 3, rewards in {BINARY}, every policy"
    yield enumeration(scope, ["smaller-set-constant"], refutations.search_sets, _up_to(3, 2))
    for claim, scope in (
        ("rising-attention", "K = 2, attention (1, 2)"),
        ("crossing-caps", "a 2 x 2 table, l = 2"),
    ):
        yield enumeration(
            f"{scope}, rewards in {BINARY}, every full set", [claim], refutations.search_slots, [(claim,)]
        )
    yield enumeration(
        "a noisy fork against a direct edge, with ExactLP", ["searn-consistency"], refutations.try_fork
    )


def _optimisation(full: bool) -> Iterator[Study]:
    claims = ["grid-regret", "stage-sampler", "smaller-grid-constant"]
    yield Study(
        "optimisation",
        "n = 3, all real costs, every classifier",
        claims,
        optimisation.check_grid,
        [(3, True)],
    )
    scope = "n = 4, all real costs, every classifier" + ("" if full else " that has one pick a stage")
    yield Study("optimisation", scope, [*claims, "published-sampler"], optimisation.check_grid, [(4, full)])
    for n_actions, size in [(4, 2), (4, 3)] + [(5, 4), (6, 3)] * full:
        scope = f"K = {n_actions}, l = {size}, all real rewards, every policy"
        claims = ["set-regret", "smaller-set-constant"]
        yield Study("optimisation", scope, claims, optimisation.check_sets, [(n_actions, size)])


def _properties(full: bool) -> Iterator[Study]:
    n_examples, sizes = (150, (5, 14)) if full else (6, (5, 9))
    learned = [(oracle, n_examples, sizes) for oracle in ORACLES if oracle != "exact-lp"]
    for items, check, bound, consistency in [
        ("nodes", properties.check_routes, "skipped-cells", "grid-consistency"),
        ("actions", properties.check_sets, "set-regret", "oracle-consistency"),
    ]:
        scope = f"{sizes[0]} to {sizes[1]} {items}, with and without a forecaster"
        yield Study("hypothesis", f"{scope}, each learned oracle", [bound], check, learned)
        yield Study(
            "hypothesis", f"{scope}, ExactLP", [bound, consistency], check, [("exact-lp", n_examples, sizes)]
        )
