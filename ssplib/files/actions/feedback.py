"""The outcomes in a log: what was shown in each slot, what it earned, and with what probability."""

from __future__ import annotations

import re
from itertools import chain
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ...errors import InputError
from ...names import loosely
from ..groups import Groups
from ..outcomes import OUTCOME
from ..reader import Reader

MEASURES = ("click", "clicked", "clicks", "is_click"), ("conversion", "converted", "purchased"), ("revenue",)
REWARDS = tuple(chain(*MEASURES))
TOTALS = ("total_reward", "set_reward", "slate_reward")
PROPENSITIES = ("propensity_score", "pscore", "probability", "prob", "action_prob", "action_probability")
POSITIONS = ("slot", "rank", "pos", "slot_id", "slot_index")
MAX_SLOTS = 10_000
# With this many sets that show it, a pattern such as one reward repeated in every row is no accident.
MIN_SETS = 20


def read_feedback(
    reader: Reader,
    groups: Groups,
    items: Ints,
    shown: Mask,
    reward: str | None,
    propensity: str | None,
    totals: bool | None,
) -> dict[str, Any]:
    """The fields of a `Log` that the `shown` lines fill, in slot order."""
    is_ignored = set(reader.holding("position", POSITIONS)) & set(reader.known.parts.get("ignored", ()))
    position = None if is_ignored - reader.known.reasons.keys() else reader.claim("position", POSITIONS)
    slots = _slots(reader, position, shown) if position else None
    lines = groups.in_order(slots)
    if not shown.all():
        lines = np.arange(len(reader))[lines][shown[lines]]
    fields = {"observed": groups.pairs(lines, items), "lines": reader.lines[lines]}
    fields["positions"] = None if slots is None else slots[lines]
    rewards, fields["totals"] = _rewards(reader, groups, shown, reward, totals)
    fields["values"] = rewards[lines]
    conditional = None if propensity else reader.claim("slot probability")
    if name := conditional or reader.claim("propensity", PROPENSITIES, propensity):
        if slots is not None and position and not reader.schema.named("impression"):
            _refuse_unnamed_sets(reader, position, slots)
        chances = reader.numbers(name)
        reader.refuse(
            name, shown & ~((chances > 0) & (chances <= 1)), "is not a probability above 0 and at most 1"
        )
        fields["slot_probabilities" if conditional else "propensities"] = chances[lines]
    for name in reader.spelled(["action", "reward", "propensity", *REWARDS, *TOTALS, *PROPENSITIES]):
        reader.ignore(name, OUTCOME)
    return fields


def refuse_whole_sets(reader: Reader, name: str, codes: Ints, actions: list[Any]) -> None:
    """`a;b` and `b;c` would pass for actions. Unlike those of `hat;red`, their parts change places."""
    sample = actions[:10_000]
    parts = [
        each if isinstance(each, tuple) else re.split(r"\s*[;|,]\s*", str(each).strip("[]"))
        for each in sample
    ]
    firsts = {each[0] for each in parts if each[1:]}
    lists = np.array([not firsts.isdisjoint(each[1:]) for each in parts])
    if 4 * lists.sum() > len(lists):
        problem = "is a list; give each shown action a row, and each set an impression"
        reader.refuse(name, np.isin(codes, np.flatnonzero(lists)), problem)


def _slots(reader: Reader, name: str, shown: Mask) -> Ints | None:
    """Positions from 0, whether the log counts from 0, from 1 or in tens."""
    problem = f"is not a slot's number; mend it, or pass --column {f'{name}=ignored'!r}"
    if reader.infer_kind(name) == "category":
        labels = reader.levels(name)
        is_word = np.array([*(not str(each).isdecimal() for each in labels.names), False])
        reader.refuse(name, shown & is_word[labels.codes], problem)
    places = reader.numbers(name)
    if np.isnan(places[shown]).all():
        return None
    slots = np.where(shown & (places >= 0) & (places < MAX_SLOTS), places, 0).astype(np.int32)
    reader.refuse(name, shown & (slots != places), problem)
    used = np.flatnonzero(np.bincount(slots[shown]))
    step = np.gcd.reduce(used) if len(used) > 1 and np.gcd.reduce(used) >= 5 else 1
    return slots // step - np.int32(used[0] > 0)


def _rewards(
    reader: Reader, groups: Groups, shown: Mask, given: str | None, totals: bool | None
) -> tuple[Floats, Floats | None]:
    """The reward of each line, or else the total of each impression."""
    name = None
    if not given and (
        reader.spelled(reader.known.parts.get("total", ())) or not reader.holding("reward", REWARDS)
    ):
        name = reader.claim("total", TOTALS)
    totals = True if name and totals is None else totals
    name = name or reader.require("reward", REWARDS, given)
    for before in reader.known.named("reward", "total") if not given else ():
        if (
            sum(any(loosely(each) in map(loosely, words) for each in (name, before)) for words in MEASURES)
            > 1
        ):
            raise InputError(
                f"{reader.source} has {name!r} where {before!r} was the reward; use one, or pass --reward"
            )
    values = reader.finite_numbers(name)
    values = values if shown.all() else np.where(shown, values, np.nan)
    missing = shown & np.isnan(values)
    if totals is not False:
        shared, differs = groups.shared(values)
        sizes = np.bincount(groups.of_line, shown)
        lacking = np.isnan(shared) & (sizes > 0)
        if totals is None and differs is None and not lacking.any():
            once = missing.any() and np.count_nonzero(~np.isnan(values)) == np.count_nonzero(sizes)
            totals = bool(once or np.count_nonzero(shared[sizes > 1]) >= MIN_SETS)
    if not totals:
        reader.refuse(name, missing, "is no reward; write 0 where an action earned nothing")
        return values, None
    reader.refuse(name, differs, "differs from the total given earlier for its impression")
    reader.refuse(name, lacking[groups.of_line], "leaves its impression without a total")
    reader.schema.columns[name] = "total"
    return np.full(len(values), np.nan), np.nan_to_num(shared)


def _refuse_unnamed_sets(reader: Reader, position: str, slots: Ints) -> None:
    """Chances of being in a set, taken for those of single rows, would bias every estimate."""
    follows, restarts = np.diff(slots) == 1, slots[1:] == slots[0]
    if follows.sum() >= MIN_SETS and (follows | restarts).mean() > 0.95 and follows.mean() > 0.4:
        raise reader.lacks(
            f"has no impression column, though {position!r} counts through sets; name it with --impression "
            f"or, if each row is a choice of its own, pass --column {f'{position}=ignored'!r}"
        )
