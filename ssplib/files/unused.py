"""Columns that a model does not use. One that names its items, as `sold_out` does, was meant to count."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..data import Schema
from ..errors import listing, note
from ..graphs.finder import finder
from .header import loose, words_of
from .kinds import NAMELESS, ROW_NUMBER
from .lists import read_lists
from .reader import Reader

# A column that had one of these parts in training is expected to go unused in a request.
OF_A_LOG = (
    *("ignored", "cost", "reward", "total", "propensity", "slot probability", "position", "weight"),
    *("trip", "impression", "user", "edges", "route", "key", "end time"),
)
# One small number cannot tell whether it is an id, but its column may be named as a count or another thing.
OTHER_NUMBER = re.compile(
    r"(n|num|number of|is|has) .*|(.* )?(quantity|qty|count|amount|size|age|price|total|score|rating|priority"
    r"|weight|load|capacity|kg|km|passengers|parcels|year|month|week|\w*day|hour|minute|(day|hour|minute)s"
    r"|vehicle|truck|van|bus|car|driver|courier|shift|order|job|batch|row|seq|sequence|version"
    r"|user|customer|session|visits?|store|shop|page)( (id|no|nr|num|number))?"
)
LEAST_TELLING_NODE = 100_000  # a smaller number is too often a node's by chance


def note_unused(reader: Reader) -> None:
    """Tell of the columns that a model does not use."""
    if unused := _unused(reader):
        note(f"The model does not use these columns of {reader.source}: {listing(unused)}.")


def check_unused(reader: Reader) -> None:
    """`note_unused` for a request, in which none of them may name edges, nodes or actions."""
    for name in _unused(reader):
        if not ROW_NUMBER.fullmatch(name.lower()) and name not in reader.known_as:
            _refuse_items(reader, name, reader.known)
    note_unused(reader)


def _unused(reader: Reader) -> list[str]:
    if (fitted := reader.fitted) is None or not (free := reader.free()):
        return []
    expected = {loose(name) for name, part in fitted.columns.items() if part in OF_A_LOG and "->" not in name}
    expected -= {loose(name) for name, reason in fitted.reasons.items() if reason == "empty"}
    return [name for name in free if loose(name) not in expected and not NAMELESS.fullmatch(name.lower())]


def _refuse_items(reader: Reader, name: str, fitted: Schema) -> None:
    edges = finder(fitted.network) if fitted.network else None
    ids = edges.ids[0] if edges else fitted.actions

    def is_name(item: Any) -> bool:
        return edges.is_name(item) if edges else ids.number(item) >= 0

    def is_item(item: Any) -> bool:
        if edges and type(item) is int and item < LEAST_TELLING_NODE:
            return ids.number(item) >= 0
        return is_name(item) or bool(edges and (isinstance(item, tuple) or "->" in str(item)))

    lists, items = read_lists(reader.levels(name), is_name)
    named = np.array([is_item(item) for item in items], bool)
    if not named.any():
        return
    # A number may be an id by chance, so numbers count only where nothing speaks for another meaning.
    numbers, is_plain = [item for item in items if type(item) is int], (lists.sizes == 1).all()
    is_other = OTHER_NUMBER.fullmatch(words_of(name)) and lists.sizes.max() == 1
    if is_other or named[lists.items].mean() < 0.8 or (is_plain and _are_counts(numbers, len(ids))):
        named &= np.array([type(item) is not int for item in items])
    what = "an edge or a node" if edges else "an action"
    roles = "`closed`, `source` or `target`" if edges else "`forbidden`, `allowed` or `action`"
    problem = f"names {what}, but the model does not use this column; remove it, or call it {roles}"
    reader.refuse(name, lists.sums(named[lists.items]) > 0, problem)


def _are_counts(numbers: list[int], n_ids: int) -> bool:
    """Whether some distinct numbers crowd at the low end, as ids that were drawn from so many would not."""
    return len(numbers) >= 5 and min(abs(max(numbers)) / max(n_ids, 1), 1) ** len(numbers) < 1e-5
