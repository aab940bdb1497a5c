"""Vowpal Wabbit's ccb and cb_adf text: examples of several lines, parted by blank lines."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

from ...errors import InputError
from ...storage.atomic import FilePath
from ..contents import read_lines

Features = dict[str, float]


@dataclass
class Example:
    """One decision. A pick is the action's place in it, the cost, the probability and the file's line."""

    shared: Features | None = None
    actions: list[Features] = field(default_factory=list)
    picks: list[tuple[int, float, float, int]] = field(default_factory=list)
    included: list[frozenset[int] | None] = field(default_factory=list)


def read_examples(path: FilePath) -> list[Example]:
    """Every example of a file."""
    examples, features = [], lru_cache(maxsize=2**16)(_features)  # most action lines come again and again
    for filled, lines in groupby(
        enumerate(read_lines(path, strip=False), 1), key=lambda line: bool(line[1].strip())
    ):
        if filled:
            examples.append(Example())
            try:
                for number, line in lines:
                    head, bar, text = line.partition("|")
                    _add_line(examples[-1], _labels(head, bar), features(text), number)
                if not examples[-1].actions:
                    raise ValueError("the example has no action lines")
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return examples


def _labels(head: str, bar: str) -> list[str]:
    """The words before the bar, without the tag: a last word that touches the bar, or starts with a quote."""
    words = head.rstrip().split("\t", 1)[-1].split()
    if bar and head.lstrip() == "shared":
        raise ValueError("a word that touches the bar is a tag, so write 'shared |' with a space")
    if not bar and words[:1] != ["ccb"]:
        raise ValueError("expected '|' before the features")
    return words[:-1] if words and ((bar and not head[-1].isspace()) or words[-1][0] == "'") else words


def _add_line(example: Example, words: list[str], features: Features, number: int) -> None:
    kind, labels = ("".join(words[1:2]) or "?", words[2:]) if words[:1] == ["ccb"] else ("", words)
    if kind == "shared" or labels[:1] == ["shared"]:
        if example.actions or example.shared is not None:
            raise ValueError("a shared line starts an example, so it needs a blank line before it")
        example.shared = features
    elif kind == "slot":
        _add_slot(example, labels, number)
    elif kind not in ("action", "") or example.included:
        raise ValueError("expected a ccb shared line, then action lines, then slot lines")
    else:
        # In cb_adf a bare word only names the action.
        for word in (word for word in labels if not kind and ":" in word):
            if example.picks:
                raise ValueError(
                    "a second label in one example; cb_adf examples need a blank line between them"
                )
            example.picks.append((len(example.actions), *_label(word)[1:], number))
        example.actions.append(features)


def _add_slot(example: Example, words: list[str], number: int) -> None:
    """`ccb slot [action:cost:probability[,action:probability...]] [action,...]`, in either order."""
    outcomes, lists = [word for word in words if ":" in word], [word for word in words if ":" not in word]
    listed = [action for word in lists for action in word.split(",") if action]
    if outcomes[1:] or not all(action.isdecimal() for action in listed):
        raise ValueError(
            "expected one action:cost:probability, a list of actions, or both; a tag starts with '"
        )
    included = frozenset(map(int, listed)) or None
    if example.included and included != example.included[0]:
        raise ValueError("the slots of one example must allow the same actions")
    if included and max(included) >= len(example.actions):
        raise ValueError(
            f"the slot allows action {max(included)}, but the example has {len(example.actions)} actions"
        )
    if outcomes:
        action, cost, probability = _label(outcomes[0].split(",")[0])
        if len(example.picks) < len(example.included):
            raise ValueError("a labelled slot follows one with no label, whose action is then unknown")
        is_offered = action.isdecimal() and int(action) in (included or range(len(example.actions)))
        if not is_offered or any(int(action) == pick[0] for pick in example.picks):
            raise ValueError(f"action {action} is not on offer in this slot, or was picked before")
        example.picks.append((int(action), cost, probability, number))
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
    """`Namespace:scale name:value name :value ...`, for each part between bars."""
    features: Features = {}
    for part in text.split("|"):
        words, unnamed = part.split(), 0
        space, _, scale = ("" if not words or part[0].isspace() else words.pop(0)).partition(":")
        factor = _number(scale) if scale else 1.0
        for word in words:
            name, colon, written = word.partition(":")
            try:
                value = float(written) if colon else 1.0
            except ValueError:
                name, value = word, 1.0  # city:paris
            if not name:  # these go by their place
                name, unnamed = f":{unnamed}", unnamed + 1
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
