"""The lists that allow or forbid actions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from oracles.arrays import Mask

from ...data import Pairs
from ...errors import InputError, listing, note
from ...names import Names, loosely
from ..groups import Groups, distinct_pairs, every_item
from ..lists import read_lists
from ..reader import FLAGS, Reader

LISTS = {
    "allowed": ("allowed_actions", "allowed_items", "available_actions", "eligible_actions", "candidates"),
    "forbidden": ("forbidden_actions", "forbidden_items", "excluded_actions", "out_of_stock"),
}
LIST_COLUMNS = (*LISTS, *chain(*LISTS.values()))
AVAILABLE = ("in_stock", "is_in_stock", "available", "is_available", "eligible", "is_eligible", "allowed")
UNAVAILABLE = ("out_of_stock", "is_out_of_stock", "sold_out", "is_sold_out", "unavailable", "forbidden")


def read_unavailable(reader: Reader, groups: Groups) -> Mask | None:
    """The candidates' lines that a flag or a count, such as `in_stock`, rules out."""
    barred = []
    features = [name for name, there in reader.known_as.items() if there in reader.known.attributes]
    for name in reader.named(AVAILABLE + UNAVAILABLE):
        if name not in features and not reader.spelled([name]):
            continue
        cells = reader.levels(name)
        are_flags = {str(cell).lower() for cell in cells.names} <= FLAGS.keys()
        # The same 0 or 1 throughout a request may be a list of that one action.
        is_list = name in reader.named(LIST_COLUMNS) and not are_flags
        is_list |= (
            name not in reader.named(AVAILABLE[:-1])
            and groups.shared(cells)[1] is None
            and min(reader.known.actions.numbers(cells.names), default=0) >= 0
        )
        if cells.names and not is_list:
            reader.schema.columns[name] = "available"
            is_count = (
                not are_flags and name in reader.named(AVAILABLE) and reader.infer_kind(name) == "number"
            )
            flags = ~(reader.numbers(name) <= 0) if is_count else reader.flags(name)
            barred.append(flags != (name in reader.named(AVAILABLE)))
    return np.any(barred, axis=0) if barred else None


def read_listed(
    reader: Reader, role: str, groups: Groups, is_name: Callable[[Any], bool]
) -> tuple[Pairs, Names] | None:
    """The lists of an allowed or forbidden column, one an impression, and the names in them."""
    if (name := reader.claim(role, LISTS[role])) is None:
        return None
    cells, differs = groups.shared(reader.levels(name))
    reader.refuse(name, differs, "differs from the rest of its impression")
    lists, names = read_lists(cells, is_name)
    unknown = [each for each in names if not is_name(each)]
    if unknown and sum(
        each in ("true", "false", "yes", "no") for each in map(str.lower, map(str, unknown))
    ) == len(names):
        reader.refuse(name, (lists.sizes > 0)[groups.of_line], "is not a list of actions, such as a;b")
    refuse_names(reader, unknown)
    return lists, names


def allowing_all(records: list[Any]) -> list[Any]:
    """A request without the `allowed` list that others have may get any action, as it would alone."""
    with suppress(TypeError):
        if len(set(map(len, records))) > 1:
            keys = {key for record in records for key in record}
            everything = {
                key: "*" for key in keys if loosely(key) in map(loosely, ("allowed", *LISTS["allowed"]))
            }
            return [everything | record for record in records]
    return records


def numbered(role: str, lists: Pairs, names: Names, known: Names, new: Names) -> Pairs | None:
    """Lists as action numbers. `*` is every action, and None allows all."""
    numbers = np.array(known.numbers(names), int)
    for place in np.flatnonzero(numbers < 0).tolist():
        numbers[place] = -1 if (number := new.number(names[place])) < 0 else len(known) + number
    if unknown := [name for name, number in zip(names, numbers, strict=True) if number < 0 and name != "*"]:
        note(f"The {role} column names actions that the model does not have: {listing(unknown)}.")
    items, has_all = numbers[lists.items], lists.sums(lists.items == names.number("*")) > 0
    if has_all.all() and role == "allowed":
        return None
    whole = every_item(int(has_all.sum()), (len(known) + len(new)) * bool(has_all.any()))
    rows = np.concatenate([lists.rows[items >= 0], np.flatnonzero(has_all)[whole.rows]])
    pairs = distinct_pairs(rows, np.concatenate([items[items >= 0], whole.items]), lists.n_rows)
    return pairs or every_item(lists.n_rows, 0)


def refuse_names(reader: Reader, unknown: Iterable[Any]) -> None:
    """A model that was fitted on arrays could not tell which actions a table means by name."""
    if reader.fitted is None or "action" in reader.fitted.parts or reader.fitted.actions.known[:1] != (0,):
        return
    if names := [name for name in unknown if isinstance(name, str) and name != "*"]:
        raise InputError(
            f"{reader.source} names actions, such as {names[0]!r}, but the model knows only their numbers; "
            "fit it on the log itself, as in `fit(read_log(...))`"
        )
