"""Respelling a column of names, and merging those that differ only in letter case."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .columns import Labels

# Case tells codes such as `aB3x` apart. Among many words, few have a capital after a small letter.
INNER_CAPITAL = re.compile(r"[a-z][A-Z]")
FEWEST_CODES, CODE_SHARE = 20, 0.1


def renamed(labels: Labels, names: Sequence[Any]) -> Labels:
    """The same column with a new name, or None, for each of its own. Those that become equal merge."""
    merged = Labels.of([*names, None])
    return Labels(merged.codes[labels.codes], merged.names)


def one_spelling(labels: Labels) -> Labels:
    """A column with each name in its commonest letter case; the very same one if nothing changes."""
    names = labels.names.known
    keys = [name.casefold() if type(name) is str else name for name in names]
    if len(set(keys)) == len(names) or _are_codes(names):
        return labels
    counts, usual = np.bincount(labels.codes + 1, minlength=len(names) + 1)[1:].tolist(), dict[Any, Any]()
    for code in sorted(range(len(names)), key=lambda code: (counts[code], str(names[code]))):
        usual[keys[code]] = names[code]
    return renamed(labels, [usual[key] for key in keys])


def _are_codes(names: tuple[Any, ...]) -> bool:
    n_mixed = sum(bool(INNER_CAPITAL.search(str(name))) for name in names)
    return len(names) > FEWEST_CODES and n_mixed > CODE_SHARE * len(names)
