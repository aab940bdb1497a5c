"""Cells that hold a list, such as the forbidden actions, the closed edges or the route of a row."""

import json
import re
from array import array
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..data import Labels, Pairs
from ..data.spellings import renamed
from ..names import Names, label

SEPARATORS = ";|,\n"
SPACED_MARK = re.compile(r"\s+[^\w\s*]+\s+")  # as in `a > b`
ARROW = re.compile(r"\s*->\s*")


def read_lists(cells: Labels, is_name: Callable[[str], bool], arrows: bool = False) -> tuple[Pairs, Names]:
    """Each row's items, in order, and their names. A cell is `a;b`, `a|b`, `a,b`, `a b` or `["a", "b"]`.

    Text is split at one mark after another, until it is a known name. With `arrows`, `a -> b` is a list.
    """
    numbers: dict[Any, int] = {}
    items, sizes = array("i"), []
    for cell in cells.names:
        pieces = cell if isinstance(cell, tuple) else [cell]
        if type(cell) is str:
            pieces = cell.split("->") if arrows and "->" in cell else _split(cell, is_name)
        items.extend([numbers.setdefault(piece, len(numbers)) for piece in pieces])
        sizes.append(len(pieces))
    names = [label(each.strip(" \t\r'\"")) if type(each) is str else each for each in numbers]
    tidy = renamed(Labels(np.array(items, np.int32), Names()), [None if n == "" else n for n in names])
    distinct = Pairs.of_sizes(np.array([*sizes, 0]), tidy.codes).where(tidy.codes >= 0)
    return distinct.take(cells.codes)[0], tidy.names


def _split(text: str, is_name: Callable[[str], bool]) -> list[str]:
    if len(text) < 200 and is_name(text.strip("'\"")):
        return [text]
    if text.startswith('["'):
        with suppress(ValueError, RecursionError):
            return [*map(str, json.loads(text))]
    text = text[1:-1] if text[0] + text[-1] in ("[]", "{}") or text.startswith("('") else text
    text = ARROW.sub("->", text) if "->" in text else text
    marks = [mark for mark in SEPARATORS if mark in text]
    if marks[1:]:
        return [
            part for piece in text.split(marks[0]) if piece.strip() for part in _split(piece.strip(), is_name)
        ]
    if marks or is_name(text.strip("'\"")):
        return text.split(marks[0]) if marks else [text]
    return pieces if (pieces := SPACED_MARK.split(text))[1:] else text.split()
