"""The outcomes in a log: what was shown in each slot, what it earned, and with what probability."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from oracles.arrays import Floats, Ints

from ..limits import MAX_DENSE_CELLS, check_limit
from .leaks import OUTCOME, ignore_click_outcomes
from .set_table import SetTable
from .tables.columns import ColumnReader
from .tables.groups import Groups

REWARDS = ("click", "clicked", "clicks", "is_click", "conversion", "converted", "purchased", "revenue")
TOTALS = ("total_reward", "set_reward", "slate_reward")
PROPENSITIES = ("propensity_score", "pscore", "probability", "prob", "action_prob", "action_probability")
POSITIONS = ("slot", "rank", "pos", "slot_id", "slot_index")
# With this many sets that show it, a pattern such as one reward repeated in every row is no accident.
SETS_TO_TELL = 20


def with_feedback(
    log: SetTable,
    reader: ColumnReader,
    groups: Groups,
    actions: Ints,
    reward: str | None,
    propensity: str | None,
    totals: bool | None,
) -> SetTable:
    """Turn the rows of each impression into slots."""
    position = reader.claim("position", POSITIONS)
    conditional = None if propensity else reader.claim("slot probability")
    # Only probabilities that are conditional on the earlier slots depend on the order.
    slots = groups.ranks(reader.number_reader.read(position) if position and conditional else None)
    shape = len(groups), int(slots.max()) + 1
    check_limit(f"slots ({shape[0]:,} impressions x {shape[1]:,})", shape[0] * shape[1], MAX_DENSE_CELLS)

    in_order = groups.together and not conditional and shape[0] * shape[1] == len(slots)

    def in_slots(values: np.ndarray, empty: float) -> np.ndarray:
        if in_order:
            return values.reshape(shape)
        matrix = np.full(shape, empty, values.dtype)
        matrix[groups.of_row, slots] = values
        return matrix

    shown = in_slots(actions, -1)
    _check_shown(log, reader, groups, actions, shown)
    rewards, are_totals = _rewards(reader, groups, reward, totals)
    rewards = rewards if are_totals else in_slots(rewards, np.nan)
    log = replace(log, shown=shown, rewards=rewards)
    if name := conditional or reader.claim("propensity", PROPENSITIES, propensity):
        if position and log.impressions is None:
            _refuse_unnamed_sets(reader, position)
        chances = reader.numbers(name)
        reader.table.refuse(
            name, ~((chances > 0) & (chances <= 1)), "is not a probability above 0 and at most 1"
        )
        matrix = in_slots(chances, np.nan)
        log = replace(log, slot_probabilities=matrix) if conditional else replace(log, propensities=matrix)
    if not reader.fitted:
        for name in reader.spelled(["action", "reward", "propensity", *REWARDS, *TOTALS, *PROPENSITIES]):
            reader.ignore(name, OUTCOME)
        ignore_click_outcomes(reader, groups, actions, rewards)
    return log


def _check_shown(log: SetTable, reader: ColumnReader, groups: Groups, actions: Ints, shown: Ints) -> None:
    table, [name] = reader.table, reader.layout.named("action")
    ordered = np.sort(shown, axis=1)
    if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any():
        repeats = ~pl.Series(groups.of_row * len(log.layout.actions) + actions).is_first_distinct()
        table.refuse(name, repeats, "is shown twice in one impression")
    if log.allowed is not None:
        table.refuse(
            name, ~log.allowed[groups.of_row, actions], "is shown, but is not among the allowed actions"
        )
    if log.forbidden is not None:
        table.refuse(name, log.forbidden[groups.of_row, actions], "is shown, but is forbidden")


def _rewards(
    reader: ColumnReader, groups: Groups, given: str | None, totals: bool | None
) -> tuple[Floats, bool]:
    """The reward of each row, or the total of each impression, and whether it is the latter."""
    trained = reader.fitted.named("reward") if reader.fitted else []
    name = None
    if not given and not reader.spelled([*trained, "reward", *REWARDS]):
        name = reader.claim("total", TOTALS)
    elif not given and reader.fitted and reader.spelled(reader.fitted.named("total")):
        name = reader.claim("total")
    totals = True if name and totals is None else totals
    name = name or reader.require("reward", REWARDS, given)
    values = reader.finite_numbers(name)
    if totals is False or (totals is None and (len(groups) == len(values) or groups.vary_early(values))):
        shared, differs = values, None
    else:
        shared, differs = groups.shared(values)
        if totals is None and differs is None and not shared.has_nulls():
            several = np.bincount(groups.of_row) > 1
            once = values.has_nulls() and values.count() == len(groups)
            totals = once or int(np.count_nonzero(shared.to_numpy()[several])) >= SETS_TO_TELL
    if not totals:
        reader.table.refuse(name, values.is_null(), "is no reward; write 0 where an action earned nothing")
        return values.to_numpy(), False
    if differs is not None:
        reader.table.refuse(name, differs, "differs from the total given earlier for its impression")
    reader.table.refuse(name, shared.is_null().gather(groups.of_row), "leaves its impression without a total")
    reader.layout.columns[name] = "total"
    return shared.to_numpy(), True


def _refuse_unnamed_sets(reader: ColumnReader, position: str) -> None:
    """Chances of being in a set, taken for those of single rows, would bias every estimate."""
    if reader.fitted and not reader.fitted.named("position", "impression"):
        return
    places = reader.number_reader.attempt(position)[0].to_numpy()
    follows, restarts = np.diff(places) == 1, places[1:] == places[0]
    if follows.sum() >= SETS_TO_TELL and (follows | restarts).mean() > 0.95 and follows.mean() > 0.4:
        raise reader.lacks(
            f"has no impression column, though {position!r} counts through sets; name it with --impression "
            f"or, if each row is a choice of its own, pass --column {f'{position}=ignored'!r}"
        )
