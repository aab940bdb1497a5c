"""Vowpal Wabbit's examples as a log: the shared features are the context, and the action lines candidates."""

from __future__ import annotations

import gzip
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from ...data import Columns, Labels, Log, Pairs, Schema
from ...errors import InputError, note
from ...limits import MAX_ACTIONS, MAX_COLUMNS, check_limit
from ...names import Names
from ..contents import BINARY_EXTENSIONS, extension, is_path
from .vowpal_text import Example, Features, read_examples

# A table's header may have bars too, but has no label or space before the first, and no colon after it.
FIRST_LINE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(ccb\s|\||shared\s*\||(shared +|[^\s|]+:[^\s|]+:[^\s|]+ *|')[^\s|]* *\|"
    rb"|\S*\|[^\n]*:)"
)


def is_vowpal_wabbit(source: Any, fitted: Schema | None) -> bool:
    """Whether a source is a file that starts as such a log does. A model takes what it was fitted on."""
    found = False
    if is_path(source) and extension(source) not in (".csv", ".tsv", *BINARY_EXTENSIONS):
        # The table reader reports a file that cannot be opened.
        with (
            suppress(Exception),
            (gzip.open if str(source).lower().endswith(".gz") else open)(source, "rb") as file,
        ):
            found = extension(source) == ".vw" or bool(FIRST_LINE.match(file.read(4096)))
            found = found or bool(fitted and fitted.by_line)
    if fitted and found and not fitted.by_line:
        raise InputError(f"{source} is Vowpal Wabbit text, but the model was fitted on a table")
    if fitted and fitted.by_line and not found:
        raise InputError("the model was fitted on Vowpal Wabbit text, so it needs a file in that format")
    return found


def read_vowpal_wabbit(path: Any, fitted: Schema | None = None, outcomes: bool = True) -> Log:
    """A reward is minus the cost. Each row's `candidates` are in the order of its action lines."""
    every = read_examples(path)
    examples = [example for example in every if example.picks or not outcomes]
    if not examples:
        raise InputError(
            f"{path} has no example" + (" with a label; one needs a space before its bar" * outcomes)
        )
    if unlabelled := len(every) - len(examples):
        note(f"Left out {unlabelled:,} of {len(every):,} examples, which have no label.")
    shared = [each.shared or {} for each in examples]
    lines = [line for each in examples for line in each.actions]
    numbers = {name: number for number, name in enumerate(fitted.actions if fitted else ())}
    items = np.array([numbers.setdefault(name, len(numbers)) for each in examples for name in _names(each)])
    check_limit(f"actions in {path}", len(numbers), MAX_ACTIONS)
    schema = fitted or Schema(
        dict.fromkeys(sorted({name for each in shared for name in each}) or ["constant"], "feature"),
        dict.fromkeys(_telling_features(lines, items.tolist()), "number"),
        actions=Names(numbers),
    )
    offered = Pairs.of_sizes(np.array([len(each.actions) for each in examples]), items)
    is_barred = [
        bool(each.included and each.included[0] and line not in each.included[0])
        for each in examples
        for line in range(len(each.actions))
    ]
    picks = np.array([pick for each in examples for pick in each.picks]).reshape(-1, 4)
    slots = Pairs.of_sizes(np.array([len(each.picks) for each in examples]), picks[:, 0])
    # A later slot's probability is conditional on the earlier picks, so it is not a propensity.
    has_slots = slots.sizes.max() > 1
    return Log(
        schema=schema,
        context=_columns(shared, schema.named("feature")),
        candidates=offered,
        excluded=offered.where(np.array(is_barred)) if any(is_barred) else None,
        offered=offered if schema.attributes else None,
        offers=_columns(lines, list(schema.attributes)) if schema.attributes else None,
        new_items=Names([*numbers][len(schema.actions) :]),
        observed=Pairs(slots.starts, offered.items[offered.starts[slots.rows] + slots.items]),
        values=0 - picks[:, 1],
        positions=slots.ranks if has_slots else None,
        propensities=None if has_slots else picks[:, 2],
        slot_probabilities=picks[:, 2] if has_slots else None,
        origins=Labels(np.zeros(len(examples), np.int32), Names([f"{path}, line"])),
        lines=picks[:, 3].astype(int),
    )


def _names(example: Example) -> list[str]:
    """An action is known by the names of its features, and by their values if that is not enough."""
    names = [" ".join(sorted(features)) for features in example.actions]
    if len(set(names)) < len(names):
        names = [
            " ".join(f"{key}:{value!r}" for key, value in sorted(each.items())) for each in example.actions
        ]
    seen: Counter[str] = Counter()
    for place, name in enumerate(names if len(set(names)) < len(names) else ()):
        seen[name] += 1
        names[place] = name if seen[name] == 1 else f"{name} #{seen[name]}"
    return names


def _telling_features(lines: list[Features], items: list[int]) -> list[str]:
    """The features of action lines that say more than which action it is."""
    first: dict[str, tuple[int, float]] = {}
    distinct = {(id(features), item): (features, item) for features, item in zip(lines, items, strict=True)}
    uses = ((name, (item, value)) for features, item in distinct.values() for name, value in features.items())
    return sorted({name for name, use in uses if first.setdefault(name, use) != use})


def _columns(rows: list[Features], names: Sequence[str]) -> Columns:
    """Sparse rows x names. Other features are dropped."""
    check_limit("features", len(names), MAX_COLUMNS)
    places = {name: place for place, name in enumerate(names)}
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter(
        (places.get(name, len(names)) for row in rows for name in row), np.int32, starts[-1]
    )
    values = np.fromiter((value for row in rows for value in row.values()), float, starts[-1])
    matrix = sparse.csr_array((values, columns, starts.astype(np.int32)), (len(rows), len(names) + 1))
    return Columns(matrix[:, :-1].sorted_indices(), tuple(names))
