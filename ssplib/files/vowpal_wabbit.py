"""Vowpal Wabbit's ccb and cb_adf text: examples of several lines, parted by blank lines."""

from __future__ import annotations

import gzip
import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from scipy import sparse

from oracles.arrays import Matrix

from ..errors import InputError
from ..limits import MAX_ACTIONS, MAX_COLUMNS, MAX_DENSE_CELLS, check_limit
from ..storage.atomic import FilePath
from .contents import extension, read_lines
from .layout import Layout
from .set_table import SetTable
from .tables.opening import BINARY_EXTENSIONS

Features = dict[str, float]
MOST_ACTION_FEATURES = 200
FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*(ccb\s|shared\s*\||([^\s|]+:[^\s|]+:[^\s|]+\s*)?\|)")


@dataclass
class Example:
    """One decision. `picks` holds (action line, cost, probability) for each labelled slot."""

    shared: Features = field(default_factory=dict)
    actions: list[Features] = field(default_factory=list)
    picks: list[tuple[int, float, float]] = field(default_factory=list)
    included: list[frozenset[int] | None] = field(default_factory=list)

    def action_names(self) -> list[str]:
        """An action is known by the names of its features, and by their values if that is not enough."""
        names = [" ".join(sorted(features)) for features in self.actions]
        if len(set(names)) < len(names):
            names = [
                " ".join(f"{key}:{value!r}" for key, value in sorted(each.items())) for each in self.actions
            ]
        seen: Counter[str] = Counter()
        for place, name in enumerate(names):
            seen[name] += 1
            names[place] = name if seen[name] == 1 else f"{name} #{seen[name]}"
        return names


def is_vowpal_wabbit(path: FilePath) -> bool:
    """Whether a file without a table's extension starts as such a log does."""
    if extension(path) not in (".csv", ".tsv", *BINARY_EXTENSIONS):
        # The table reader reports a file that cannot be opened.
        with (
            suppress(Exception),
            (gzip.open if str(path).lower().endswith(".gz") else open)(path, "rb") as file,
        ):
            return extension(path) == ".vw" or bool(FIRST_LINE.match(file.read(4096)))
    return False


def read_vowpal_wabbit(path: FilePath, fitted: Layout | None = None, outcomes: bool = True) -> SetTable:
    """The shared features are the context, and a reward is minus the cost."""
    if fitted and not fitted.named("feature"):
        raise InputError(f"{path} is Vowpal Wabbit text, but the model was fitted on a table")
    every = _examples(path)
    examples = [example for example in every if example.picks or not outcomes]
    if not examples:
        raise InputError(f"{path} has no example" + (" with a label" if outcomes else ""))
    names = fitted.named("feature") if fitted else sorted({name for each in examples for name in each.shared})
    numbers = {name: number for number, name in enumerate(fitted.actions if fitted else [])}
    number_of = (
        (lambda name: numbers.setdefault(name, len(numbers)))
        if outcomes
        else lambda name: numbers.get(name, -1)
    )
    offered = [[number_of(name) for name in example.action_names()] for example in examples]
    check_limit(f"actions in {path}", len(numbers), MAX_ACTIONS)

    layout = Layout(dict.fromkeys(names or ["constant"], "feature"), actions=list(numbers))
    X = _matrix([example.shared for example in examples], list(layout.columns))
    log = SetTable(X, layout, allowed=_allowed(examples, offered, len(numbers)), offered=offered)
    if unlabelled := len(every) - len(examples):
        log.notes.append(f"Left out {unlabelled:,} of {len(every):,} examples, which have no label.")
    if unknown := sum(actions.count(-1) for actions in offered):
        log.notes.append(f"{unknown:,} action lines are new to the model, which cannot pick them.")
    if not outcomes:
        return log

    shape = len(examples), max(len(example.picks) for example in examples)
    check_limit(f"slots in {path}", shape[0] * shape[1], MAX_DENSE_CELLS)
    shown, rewards, chances = np.full(shape, -1), np.full(shape, np.nan), np.full(shape, np.nan)
    for row, example in enumerate(examples):
        for slot, (line, cost, probability) in enumerate(example.picks):
            shown[row, slot], rewards[row, slot], chances[row, slot] = (
                offered[row][line],
                0 - cost,
                probability,
            )
    log = replace(log, shown=shown, rewards=rewards, action_features=_action_features(examples, offered))
    # A later slot's probability is conditional on the earlier picks, so it is not a propensity.
    return replace(log, propensities=chances) if shape[1] == 1 else replace(log, slot_probabilities=chances)


def _examples(path: FilePath) -> list[Example]:
    examples = []
    for filled, lines in groupby(enumerate(read_lines(path), 1), key=lambda line: bool(line[1])):
        if filled:
            examples.append(Example())
            try:
                for number, line in lines:  # noqa: B007
                    _add_line(examples[-1], line)
                if not examples[-1].actions:
                    raise ValueError("the example has no action lines")
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return examples


def _add_line(example: Example, line: str) -> None:
    head, bar, features = line.partition("|")
    words = head.split()
    if not bar and words[:1] != ["ccb"]:
        raise ValueError("expected '|' before the features")
    kind, labels = (words[1], words[2:]) if words[:1] == ["ccb"] and words[1:] else ("", words)
    if kind == "shared" or labels[:1] == ["shared"]:
        if example.actions or example.shared:
            raise ValueError("a shared line starts an example, so it needs a blank line before it")
        example.shared = _features(features)
    elif kind == "slot":
        _add_slot(example, labels)
    elif kind not in ("action", "") or example.included:
        raise ValueError("expected a ccb shared line, then action lines, then slot lines")
    else:
        if not kind and labels and ":" in labels[0]:
            if example.picks:
                raise ValueError(
                    "a second label in one example; cb_adf examples need a blank line between them"
                )
            example.picks.append((len(example.actions), *_label(labels[0])[1:]))
        example.actions.append(_features(features))


def _add_slot(example: Example, words: list[str]) -> None:
    """`ccb slot [action:cost:probability[,action:probability...]] [action,...]`"""
    lists = [word for word in words if re.fullmatch(r"[0-9,]+", word)]
    included = frozenset(int(action) for action in lists[0].split(",") if action) if lists else None
    if example.included and included != example.included[0]:
        raise ValueError("the slots of one example must allow the same actions")
    offered = set(range(len(example.actions)))
    if included is not None and not included <= offered:
        raise ValueError(
            f"the slot allows action {max(included)}, but the example has {len(offered)} actions"
        )
    if words and ":" in words[0]:
        action, cost, probability = _label(words[0].split(",")[0])
        if len(example.picks) < len(example.included):
            raise ValueError("a labelled slot follows one with no label, whose action is then unknown")
        if not action.isdecimal() or int(action) not in (included or offered) - {
            pick[0] for pick in example.picks
        }:
            raise ValueError(f"action {action} is not on offer in this slot, or was picked before")
        example.picks.append((int(action), cost, probability))
    example.included.append(included)


def _label(text: str) -> tuple[str, float, float]:
    parts = text.split(":")
    if len(parts) != 3:
        raise ValueError(f"expected action:cost:probability; got {text[:60]!r}")
    cost, probability = _number(parts[1]), _number(parts[2])
    if not 0 < probability <= 1:
        raise ValueError(f"the probability {parts[2]} is not above 0 and at most 1")
    return parts[0], cost, probability


def _features(text: str) -> Features:
    """`Namespace:scale name:value name ...`, for each part between bars."""
    features: Features = {}
    for part in text.split("|"):
        words = part.split()
        space, _, scale = ("" if not words or part[0].isspace() else words.pop(0)).partition(":")
        factor = _number(scale) if scale else 1.0
        for word in words:
            name, colon, written = word.partition(":")
            try:
                value = float(written) if colon else 1.0
            except ValueError:
                name, value = word, 1.0  # city:paris
            key = f"{space}^{name}" if space else name
            features[key] = features.get(key, 0.0) + factor * value
            if not math.isfinite(features[key]):
                raise ValueError(f"the feature {word[:60]!r} is not a finite number")
    return features


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise ValueError(f"{text[:60]!r} is not a finite number")


def _matrix(rows: list[Features], names: list[str]) -> Matrix:
    """Sparse rows x names. Other features are dropped."""
    check_limit("features", len(names), MAX_COLUMNS)
    columns = {name: column for column, name in enumerate(names)}
    entries = [
        (row, columns[name], value)
        for row, each in enumerate(rows)
        for name, value in each.items()
        if name in columns
    ]
    row, column, values = np.array(entries).reshape(-1, 3).T
    return sparse.csr_array(
        (values, (row.astype(np.int32), column.astype(np.int32))), shape=(len(rows), len(names))
    )


def _allowed(examples: list[Example], offered: list[list[int]], n_actions: int) -> np.ndarray | None:
    """Rows x actions, or None if every example offers every action."""
    choices = [
        [actions[line] for line in each.included[0]] if each.included and each.included[0] else actions
        for each, actions in zip(examples, offered, strict=True)
    ]
    if all(len(actions) == n_actions and -1 not in actions for actions in choices):
        return None
    check_limit("cells in the mask of allowed actions", len(choices) * n_actions, MAX_DENSE_CELLS)
    allowed = np.zeros((len(choices), n_actions), bool)
    for row, actions in enumerate(choices):
        allowed[row, [action for action in actions if action >= 0]] = True
    return allowed


def _action_features(examples: list[Example], offered: list[list[int]]) -> np.ndarray | None:
    """Actions x the features that several actions have, as each action last had them."""
    latest = {
        action: features
        for each, actions in zip(examples, offered, strict=True)
        for action, features in zip(actions, each.actions, strict=True)
    }
    counts = Counter(name for features in latest.values() for name in features)
    common = [name for name, count in counts.most_common(MOST_ACTION_FEATURES) if count > 1]
    rows = [latest.get(action, {}) for action in range(max(latest) + 1)]
    return _matrix(rows, common).toarray() if common else None
