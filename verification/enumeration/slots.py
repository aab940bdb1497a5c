"""Set Select with attention and caps: every policy and grouping, against every ordered set."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product

import numpy as np

from oracles.arrays import Array
from ssplib.errors import InputError
from ssplib.sets.regret import pick_regret
from ssplib.sets.set_select import Caps, check_nested, top_actions

from ..study import Ledger
from .brute import assignments, fits, ordered_sets
from .sets import every_script, run_policies

ATTENTION = 3, 1, 0


def partitions(n_items: int) -> Iterator[list[int]]:
    """Each item's group, in every way to group the items."""
    if n_items == 0:
        yield []
        return
    for groups in partitions(n_items - 1):
        yield from ([*groups, group] for group in range(max(groups, default=-1) + 2))


def every_cap(groups: Sequence[int]) -> Iterator[Caps]:
    """Every cap of at least 1 on each group. One that cannot bind is given as no group."""
    sizes = np.bincount(groups)
    for most in product(*(range(1, size + 1) for size in sizes)):
        yield Caps(np.where((most < sizes)[list(groups)], groups, -1), np.array(most))


def nested_caps(n_actions: int, depth: int) -> Iterator[list[Caps]]:
    """Every list of up to two groupings, the second of which joins groups of the first."""
    if depth == 0:
        yield []
        return
    for groups in partitions(n_actions):
        joined = [[outer[group] for group in groups] for outer in partitions(max(groups) + 1)]
        outers = [[outer] for each in joined for outer in every_cap(each)] if depth == 2 else [[]]
        yield from ([inner, *outer] for inner in every_cap(groups) for outer in outers)


def check_slots(ledger: Ledger, n_actions: int, values: Sequence[int], depth: int) -> None:
    """Every table and grouping is tried, so by renaming the forbidden actions may be the last ones."""
    rewards = assignments(values, n_actions)
    for caps in nested_caps(n_actions, depth):
        check_nested({str(number): grouping for number, grouping in enumerate(caps)})
        for n_allowed in range(1, n_actions + 1):
            _check(ledger, "capped-regret" if caps else "position-regret", rewards, range(n_allowed), caps)


def check_nesting(ledger: Ledger, n_actions: int) -> None:
    """Two groupings are accepted exactly when they nest. They are given for all rows, then by row."""
    groupings = [np.array(groups[1:]) - 1 for groups in partitions(n_actions + 1)]
    for one, other in product(groupings, repeat=2):
        groups = [{*np.flatnonzero(each == group)} for each in (one, other) for group in range(n_actions)]
        nest = all(a <= b or b <= a or not a & b for a, b in product(groups, repeat=2))
        for first, second in (one, other), (np.array([other, one]), np.array([other, other])):
            try:
                check_nested({"one": Caps(first, 1), "other": Caps(second, 1)})
            except InputError:
                ledger.check("capped-regret", not nest, f"{one} and {other} nest, and were refused")
            else:
                ledger.check("capped-regret", nest, f"{one} and {other} cross, and were accepted")


def _check(ledger: Ledger, claim: str, rewards: Array, actions: range, caps: list[Caps]) -> None:
    (n_actions, n_tables), allowed = rewards.shape, np.arange(len(rewards)) < len(actions)
    picks, problems, q = run_policies(every_script(len(actions), n_actions), allowed, rewards[:, None], caps)
    tables = np.resize(rewards.T.astype(int), picks.shape)
    earned = np.where(picks >= 0, np.take_along_axis(tables, picks, axis=1), 0)
    greedy = top_actions(rewards.T, np.tile(allowed, (n_tables, 1)), n_actions, caps)
    greedy_earned = np.where(greedy >= 0, np.take_along_axis(rewards.T, greedy, axis=1), 0)

    # A script picks the same under every table. Each position must be offered just what still fits.
    sound = np.ones((len(picks) // n_tables, n_tables), bool)
    for script, order in enumerate(picks[::n_tables].tolist()):
        rows = slice(script * n_tables, (script + 1) * n_tables)
        for position, problem in enumerate(problems):
            before = [pick for pick in order[:position] if pick >= 0]
            left = [a in actions and a not in before and fits([*before, a], caps) for a in range(n_actions)]
            feasible = left[order[position]] if order[position] >= 0 else not any(left)
            sound[script] &= feasible & (problem.allowed[rows] == left).all(axis=1)

    # Attention of 0 in the last slots stands for a smaller size.
    weights = np.array(list(combinations_with_replacement(ATTENTION, n_actions)))
    sets = np.array(ordered_sets(actions, len(actions), caps))
    best = (weights[:, : sets.shape[1]] @ rewards[sets]).max(axis=0)
    regret, bound = np.tile(best, len(sound)) - weights @ earned.T, weights @ q
    is_best = np.tile(weights @ greedy_earned.T == best, len(sound))
    ledger.check(
        claim,
        (regret <= bound) & sound.ravel() & is_best,
        lambda w, row: (
            f"rewards {tables[row]}, attention {weights[w]}, {caps}, {actions}, picks {picks[row]}"
        ),
    )
    # The product's own measure must agree, summed over the rows with unequal weights.
    shares, w = np.arange(len(picks)) % 7 + 1, len(weights) // 3
    measured = pick_regret(
        picks, tables, np.broadcast_to(allowed, picks.shape), shares, weights[w].tolist(), caps
    )
    agrees = (measured.regret, measured.bound) == (regret[w] @ shares, bound[w] @ shares)
    plain = pick_regret(picks, tables, np.broadcast_to(allowed, picks.shape), caps=caps)
    agrees &= np.allclose([plain.regret, plain.bound], np.mean([regret[0], bound[0]], axis=1) / ATTENTION[0])
    ledger.check(claim, agrees, f"pick_regret differs under attention {weights[w]}, {caps}, {actions}")
