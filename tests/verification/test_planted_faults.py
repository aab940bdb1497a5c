"""Each fault is written into the product's own code, and the quick level must fail."""

import inspect
import sys
import textwrap
from dataclasses import replace

import pytest
from numba import njit

from oracles import all_pairs, duel, feedback, filter_tree, guided
from ssplib.evaluation import route_pricer, set_pricer
from ssplib.exact import flow, slots
from ssplib.graphs import hierarchy, search, shortest
from ssplib.routes import batches, grid, path_grid
from ssplib.routes import model as route_model
from ssplib.routes import regret as route_regret
from ssplib.sets import exploration, inputs, propensities, regret, set_select
from ssplib.sets import model as set_model
from verification import auditing, levels, report, verify
from verification.enumeration import merged

# Fault: the function, its right text, the wrong text, and a claim that must then fail.
FAULTS = {
    "a stage too few": (path_grid.sweep, "grid.n_stages + 1", "grid.n_stages", "skipped-cells"),
    "a stage sees its own continuations": (
        path_grid.sweep,
        "updates[cell.vertex] =",
        "updates[cell.vertex] = onward[cell.vertex] =",
        "grid-reduction",
    ),
    "optimal instead of learned continuations": (
        path_grid.sweep,
        "follow(cell, offers, choice)",
        "follow(cell, offers, np.where(allowed, offers[0], 99).argmin(axis=1))",
        "grid-regret",
    ),
    "the continuation is left out": (
        path_grid.induce,
        "measures[edge], rest.totals",
        "measures[edge], 0",
        "grid-regret",
    ),
    "negative costs are clipped": (
        path_grid.induce,
        "add(measures[edge]",
        "add(measures[edge].clip(0)",
        "path-bound",
    ),
    "all rows follow the first row's choice": (
        path_grid.follow,
        "choice == label",
        "choice[0] == label",
        "grid-reduction",
    ),
    "closed edges stay allowed": (path_grid.induce, "is_open is not None", "False", "route-found"),
    "a changed route is not passed on": (path_grid.follow, "choice > 0", "choice > 1", "skipped-cells"),
    "cells are skipped unless every row changed": (
        path_grid.sweep,
        "changed.any()",
        "changed.all()",
        "skipped-cells",
    ),
    "stages are decoded in training order": (
        path_grid.decode,
        "reversed(stages)",
        "stages",
        "grid-reduction",
    ),
    "a walk takes two steps in one stage": (
        path_grid.decode,
        "position.copy()",
        "position",
        "grid-reduction",
    ),
    "cycles are only half cut out": (
        path_grid.remove_cycles,
        "arrived_by.popitem()",
        "break",
        "cycle-removal",
    ),
    "acyclic cells come a level late": (
        grid.Grid.cells,
        "self.levels[stage] if",
        "self.levels[stage - 1] if",
        "route-found",
    ),
    "the search ignores signs": (
        shortest._search,
        "*incoming, costs,",
        "*incoming, abs(costs),",
        "search-shortcut",
    ),
    "the search prunes too early": (
        search.search,
        "onward >= distance[source]",
        "1.2 * onward >= distance[source]",
        "search-shortcut",
    ),
    "the hierarchy swaps up and down": (
        hierarchy.Hierarchy.of,
        "(tails > heads)",
        "(tails < heads)",
        "hierarchy-shortcut",
    ),
    "a cap lets one more in": (
        set_select.Caps.filled,
        ">= self._cap(last)",
        "> self._cap(last)",
        "capped-regret",
    ),
    "training forgets the caps": (
        set_select.train,
        "picks[:, :position], caps)",
        "picks[:, :position], ())",
        "capped-regret",
    ),
    "the shortcut forgets a second grouping": (
        set_select.top_actions,
        "in caps:",
        "in caps[:1]:",
        "capped-regret",
    ),
    "the optimum ignores attention": (
        regret.pick_regret,
        "weight * reward(best_pick)",
        "reward(best_pick)",
        "position-regret",
    ),
    "a set audit ignores the contexts' probabilities": (
        auditing.picks_regret,
        "allowed, chances,",
        "allowed, None,",
        "audit-agrees",
    ),
    "a route audit ignores the contexts' probabilities": (
        route_regret.choice_regret,
        "if probabilities is None",
        "if True",
        "audit-agrees",
    ),
    "the exact solver ignores the caps": (slots.Slots.fill, "left[group] -= 1", "pass", "audit-agrees"),
    "an earlier pick is left allowed": (
        set_select.decode,
        "query = forbid(query, picks[:, position])",
        "pass",
        "set-feasibility",
    ),
    "training forgets the earlier picks": (
        set_select.train,
        "problem = forbid(problem, picks[:, position])",
        "pass",
        "select-reduction",
    ),
    "a pick lifts the other constraints": (set_select.forbid, "stage.allowed & (", "(", "set-feasibility"),
    "renormalised propensities": (
        set_select.forbid,
        "replace(stage, ",
        "replace(stage, **{'costs': stage.costs * (stage.allowed.shape[1] - 1) / stage.allowed.shape[1]} "
        "if getattr(stage, 'feedback', None) else {}, ",
        "shown-unbiased",
    ),
    "the shortcut repeats an action": (
        set_select.top_actions,
        "remaining[rows, best] = -np.inf",
        "pass",
        "top-k-shortcut",
    ),
    "minimax takes a forbidden action": (
        set_select.first_allowed,
        "usable.argmax",
        "usable.argmin",
        "minimax",
    ),
    "a wrong winner is passed up the tree": (
        filter_tree.tournament,
        "left_wins, left, right)",
        "left_wins, left, np.maximum(left, right - 1))",
        "tree-regret",
    ),
    "a forfeit goes to the forbidden class": (
        filter_tree.tournament,
        "right == NO_CLASS",
        "left == NO_CLASS",
        "tree-regret",
    ),
    "a node cannot see who meets there": (duel._features, "len(entrants) > 2", "False", "oracle-consistency"),
    "matches are not weighted": (duel.Duel.fit, "np.abs(gaps) *", "(gaps != 0) *", "oracle-consistency"),
    "labels are flipped": (
        duel.advantage,
        "return costs[rows, right] - costs[rows, left]",
        "return costs[rows, left] - costs[rows, right]",
        "tree-regret",
    ),
    "the second of a pair never scores": (
        all_pairs.round_robin,
        "+= ~first_wins",
        "+= 0",
        "all-pairs-regret",
    ),
    "the baseline is not taken off": (
        feedback.ShownCosts.estimate,
        " - estimates[seen])",
        ")",
        "shown-unbiased",
    ),
    "slot chances stand for propensities": (
        feedback.slot_weights,
        " + later_slots) / np.maximum(size, 1)",
        ")",
        "slots-unbiased",
    ),
    "the total is credited to each member": (
        feedback.TotalCosts.estimate,
        "self.weights *",
        "self.members * self.weights *",
        "totals-unbiased",
    ),
    "the closed form is off by one": (
        feedback.uniform_weights,
        "(n_allowed - 1) *",
        "n_allowed *",
        "totals-unbiased",
    ),
    "softmax is taken for size times weight": (
        propensities.softmax_propensities,
        "_race(rates, np.zeros((len(rates), 1)), size)",
        "np.minimum(size * rates, 1)",
        "propensities",
    ),
    "the log clips its propensities": (inputs._probabilities, "LEAST_PROPENSITY", "0.1", "propensities"),
    "a corrected oracle ignores the mask": (
        guided.Guided.predict,
        "query.allowed)",
        "query.allowed | (self.correction_ is not None))",
        "default-policy",
    ),
    "set hints have the wrong sign at prediction": (
        set_model.SetModel._decode,
        "hints=-rewards",
        "hints=rewards",
        "default-policy",
    ),
    "the first batch's closures serve every batch": (
        route_model.RouteModel._answers,
        "self.for_search(part, costs)",
        "self.for_search(requests[: len(part)], costs)",
        "default-policy",
    ),
    "rows that differ in their closures share a search": (
        batches._first_equal_rows,
        "closed is not None",
        "False",
        "default-policy",
    ),
    "picks are laid out by the inverse order": (
        set_model._in_slot_order,
        ").argsort()",
        ")",
        "default-policy",
    ),
    "a route's value is the forecast alone": (
        route_pricer.RoutePricer.of,
        "doubly_robust(costs, timed, forecast, chances)",
        "forecast",
        "route-value-unbiased",
    ),
    "a set's value is the forecast alone": (
        set_pricer.SetPricer.price,
        "doubly_robust=chosen.sums(robust)",
        "doubly_robust=chosen.sums(attention * expected)",
        "set-value-unbiased",
    ),
    "a reward is not divided by its slot's attention": (
        set_pricer.SetPricer.price,
        "log.values / shown_attention",
        "log.values",
        "set-value-unbiased",
    ),
    "exploration forgets the requests that do not explore": (
        exploration.explored,
        "(1 - share) * membership",
        "0 * membership",
        "set-value-unbiased",
    ),
    "the solver's route is taken on trust": (
        flow.shortest_exactly,
        " or not _proves(flow, route, potentials)",
        "",
        "exact-optimal",
    ),
    "merging keeps the wrong bound": (
        merged.Groups.merge,
        "np.minimum.reduceat",
        "np.maximum.reduceat",
        "merging",
    ),
    "symmetry moves the source": (
        merged.representatives,
        "(SOURCE, *inner, n - 1) for inner in permutations(range(1,",
        "(*inner, n - 1) for inner in permutations(range(0,",
        "symmetry",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_quick_level_catches(fault, monkeypatch):
    function, right, wrong, claim = FAULTS[fault]
    compiled = hasattr(function, "py_func")
    function = function.py_func if compiled else getattr(function, "__func__", function)
    source = textwrap.dedent(inspect.getsource(function))
    source = source[source.index("def ") :]
    assert source.count(right) == 1, "the product's code has changed: plant this fault again"
    mutant = {}
    exec(
        "from __future__ import annotations\n" + source.replace(right, wrong),
        dict(function.__globals__),
        mutant,
    )
    if compiled:
        monkeypatch.setattr(
            sys.modules[function.__module__], function.__name__, njit(mutant[function.__name__])
        )
    else:
        monkeypatch.setattr(function, "__code__", mutant[function.__name__].__code__)

    def fails(study, shard):
        monkeypatch.setattr(report, "_studies", lambda level: [replace(study, shards=[shard])])
        return any(finding.error != "no case was checked" for finding in verify(claims=[claim]).failures)

    # One failing shard fails the level, so this stops at the first, and tries the largest studies last.
    studies = [
        study
        for study in levels.studies(full=False)
        if claim in study.claims and study.method == "enumeration"
    ]
    assert any(
        fails(study, shard)
        for study in sorted(studies, key=lambda study: len(study.shards))
        for shard in study.shards
    )
