"""Cells that hold a list, such as the forbidden actions, the closed edges or the route of a row."""

import re
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from ..data import Labels, Pairs
from ..names import Names, label
from .reader import Reader, renamed

SEPARATORS = ";|,\n"
ARROW = re.compile(r"\s*->\s*")


def read_lists(reader: Reader, name: str, is_name: Callable[[Any], bool]) -> tuple[Pairs, Names]:
    """Each line's items, in order, and their names. A cell is `a;b`, `a|b`, `a,b`, `a b` or `["a", "b"]`.

    Text is split at one mark after another, but not once it is a known name.
    """
    cells = reader.levels(name)
    numbers: dict[Any, int] = {}
    items, sizes = array("i"), []
    for cell in cells.names:
        pieces = cell if isinstance(cell, tuple) else _split(cell, is_name) if type(cell) is str else [cell]
        items.extend([numbers.setdefault(piece, len(numbers)) for piece in pieces])
        sizes.append(len(pieces))
    names = [label(each.strip(" \t\r'\"")) if type(each) is str else each for each in numbers]
    tidy = renamed(Labels(np.array(items, np.int32), Names()), [None if n == "" else n for n in names])
    distinct = Pairs.of_sizes(np.array([*sizes, 0]), tidy.codes).where(tidy.codes >= 0)
    return distinct.take(cells.codes)[0], tidy.names


def _split(text: str, is_name: Callable[[Any], bool]) -> list[str]:
    if is_name(text):
        return [text]
    text = text[1:-1] if text[0] + text[-1] in ("[]", "{}") else text
    text = ARROW.sub("->", text) if "->" in text else text
    for mark in SEPARATORS + " ":
        if mark in text and not is_name(text.strip("'\"")):
            pieces = text.split(mark)
            if mark == " " or not any(other in text for other in SEPARATORS if other != mark):
                return pieces
            return [part for piece in pieces if piece.strip() for part in _split(piece.strip(), is_name)]
    return [text]
