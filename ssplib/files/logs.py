"""Logs of shown actions: a table with a row a shown action, or Vowpal Wabbit text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from oracles.arrays import Floats, Ints

from ..errors import InputError, listing
from ..limits import MAX_DENSE_CELLS, check_limit
from ..names import label
from .catalogue import ACTIONS, Catalogue, read_action_features
from .feedback import with_feedback
from .layout import CONTEXT_KINDS, Layout
from .set_table import SetTable
from .tables.columns import ColumnReader, context_frame
from .tables.groups import Groups
from .tables.kinds import UNTIDY, categories
from .tables.lists import read_lists, renumbered
from .tables.numbers import MISSING, as_text, filled_text
from .tables.opening import is_path, read_table
from .vowpal_wabbit import is_vowpal_wabbit, read_vowpal_wabbit

IMPRESSIONS = ("impression_id", "request_id", "slate_id", "decision_id")
LISTS = {
    "allowed": ("allowed_actions", "allowed_items", "available_actions", "eligible_actions", "candidates"),
    "forbidden": ("forbidden_actions", "forbidden_items", "excluded_actions", "out_of_stock"),
}


def read_log(
    source: Any,
    *,
    action: str | None = None,
    reward: str | None = None,
    propensity: str | None = None,
    impression: str | None = None,
    totals: bool | None = None,
    action_features: Any = None,
    kinds: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    layout: Layout | dict[str, Any] | None = None,
    outcomes: bool = True,
) -> SetTable:
    """Read what was shown, what it earned, and the context.

    Args:
        source: a CSV, TSV, Parquet, xlsx or Vowpal Wabbit file, or a pandas or polars frame.
        action, reward, propensity, impression: the columns, where their names are not common ones.
        totals: whether the reward is that of the whole set. None: tell from the log.
        action_features: a table or frame with a row an action.
        kinds: how to read some columns: "number", "category", "date" or "ignored".
        day_first: how to read `03/04/2024`, where the dates themselves do not tell.
        layout: that of the training log, to read this one the same way. New actions get the next numbers.
        outcomes: False for a table to predict on, which needs only the context.
    """
    layout = Layout(**layout) if isinstance(layout, dict) else layout
    if is_path(source) and is_vowpal_wabbit(source):
        if action or reward or propensity or impression or totals or kinds or action_features is not None:
            raise InputError(f"{source} is Vowpal Wabbit text, which has no columns to name")
        return read_vowpal_wabbit(source, layout, outcomes)
    if layout and layout.named("feature"):
        raise InputError("the model was fitted on Vowpal Wabbit text, so it needs that format")
    expected = [*LISTS, *chain(*LISTS.values()), *layout.named(*CONTEXT_KINDS)] if layout else []
    reader = ColumnReader(read_table(source, expected), layout, kinds, day_first)
    groups, ids = _impressions(reader, reader.claim("impression", IMPRESSIONS, impression))
    if not outcomes and ids is None:
        reader.table.refuse_empty_rows()

    known = layout.actions if layout else []
    action = reader.require("action", ACTIONS, action) if outcomes else None
    shown_numbers, shown_names = reader.labels(action, "action") if action else (np.empty(0, int), [])
    if action:
        _refuse_whole_sets(reader, action, shown_numbers, shown_names)
    lists = {role: _listed(reader, role, groups, [*known, *shown_names]) for role in LISTS}
    allowed_names = [label(name) for name in lists["allowed"][1] if name != "*"] if lists["allowed"] else []
    described: list[int | str] = []
    features = None
    if action and action_features is not None:
        described, features = read_action_features(action_features, action)
    catalogue = Catalogue(known, [*shown_names, *([] if layout else [*allowed_names, *described])])
    reader.layout.actions = catalogue.actions
    if known and layout and not layout.named("action"):
        listed = (label(item) for each in lists.values() if each for item in each[1])
        _refuse_names(reader, [*shown_names, *listed])

    log = SetTable(None, reader.layout, impressions=ids)
    log = _with_constraints(log, lists, catalogue)
    if features is not None:
        log = replace(log, action_features=_features_in_order(catalogue, described, features))
    if action:
        actions = np.array(catalogue.numbers(shown_names))[shown_numbers]
        log = with_feedback(log, reader, groups, actions, reward, propensity, totals)
    return replace(log, X=context_frame(reader.context(groups, "impression"), len(groups)))


def _impressions(reader: ColumnReader, name: str | None) -> tuple[Groups, pl.Series | None]:
    """The rows of each impression, and its id."""
    if name is None:
        return Groups.singletons(len(reader.table)), None
    cells = reader.table.written(name)
    cells = cells if cells.dtype == pl.String or cells.dtype.is_integer() else as_text(cells)
    groups = Groups.by(cells)
    ids = cells.gather(groups.first)
    if ids.has_nulls() or (ids.dtype == pl.String and _untidy(ids)):
        cells = categories(cells)
        reader.table.refuse(name, cells.is_null(), "is no impression")
        groups = Groups.by(cells)
        ids = cells.gather(groups.first)
    return groups, ids


def _untidy(ids: pl.Series) -> bool:
    """Whether two spellings could be one id. Plain digits, the usual case, are quick to tell."""
    return ids.cast(pl.UInt64, strict=False).has_nulls() and ids.str.contains(UNTIDY).any()


def _refuse_whole_sets(reader: ColumnReader, name: str, numbers: Ints, actions: list[int | str]) -> None:
    """`a;b` and `b;c` would pass for actions. Unlike those of `hat;red`, their parts change places."""
    parts = [re.split(r"\s*[;|,]\s*", str(action).strip("[]")) for action in actions]
    firsts = {each[0] for each in parts if each[1:]}
    lists = np.array([not firsts.isdisjoint(each[1:]) for each in parts])
    if 4 * lists.sum() > len(lists):
        reader.table.refuse(
            name, lists[numbers], "is a list; give each shown action a row, and each set an impression"
        )


def _refuse_names(reader: ColumnReader, actions: list[int | str]) -> None:
    """A model that was fitted on arrays could not tell which actions a table forbids by name."""
    if names := [action for action in actions if isinstance(action, str) and action != "*"]:
        raise InputError(
            f"{reader.table.source} names actions, such as {names[0]!r}, but the model knows only their "
            "numbers; before saving it, set `model.table_layout_ = log.layout.to_json()`"
        )


def _listed(
    reader: ColumnReader, role: str, groups: Groups, names: list[int | str]
) -> tuple[Any, list[str]] | None:
    """The sparse impressions x items mask of an allowed or forbidden column, and its items."""
    if (name := reader.claim(role, LISTS[role])) is None:
        return None
    cells, differs = groups.shared(filled_text(reader.table.written(name), MISSING))
    if differs is not None:
        reader.table.refuse(name, differs, "differs from the rest of its impression")
    mask, items = read_lists(cells, names)
    if items and {item.lower() for item in items} <= {"true", "false", "yes", "no"} - set(names):
        raise reader.table.error(
            groups.first[mask.nonzero()[0][0]], name, "is not a list of actions, such as a;b"
        )
    return mask, items


def _with_constraints(log: SetTable, lists: Mapping[str, Any], catalogue: Catalogue) -> SetTable:
    for role, (mask, items) in ((role, listed) for role, listed in lists.items() if listed):
        numbers = catalogue.numbers(items)
        if unknown := [
            item for item, number in zip(items, numbers, strict=True) if number < 0 and item != "*"
        ]:
            log.notes.append(
                f"The {role} column names actions that the model does not have: {listing(unknown)}."
            )
        listed = renumbered(mask, numbers, len(catalogue))
        if role == "forbidden":
            log = replace(log, forbidden=listed)
            continue
        check_limit("cells in the mask of allowed actions", mask.shape[0] * len(catalogue), MAX_DENSE_CELLS)
        everything = mask[:, [items.index("*")]].toarray() if "*" in items else False
        log = replace(log, allowed=listed.toarray() | everything)
    return log


def _features_in_order(catalogue: Catalogue, described: list[int | str], features: Floats) -> Floats:
    rows = dict(zip(catalogue.numbers(described), features, strict=True))
    if missing := [action for number, action in enumerate(catalogue.actions) if number not in rows]:
        raise InputError(f"the table of action features has no row for {listing(missing)}")
    return np.array([rows[number] for number in range(len(catalogue))])
