"""The rules of a set problem besides its rewards: each slot's attention, and caps on groups of actions."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError, listing
from ..sets.set_select import Caps, check_nested
from .numbers import as_list, exact, rounded


class Slots:
    """`size` slots, in which an action earns its reward times the slot's attention.

    Attributes:
        attention: a fraction a slot.
        caps: each with a group number an action, and a cap a group.
    """

    def __init__(self, size: int, n_actions: int, attention: Any = None, caps: Any = ()) -> None:
        if not _is_whole(size) or not 1 <= size <= n_actions:
            raise InputError(f"size must be a whole number from 1 to the {n_actions} actions; got {size!r}")
        self.size = int(size)
        weights = [1] * size if attention is None else as_list(attention, "attention")
        self.attention = [exact(weight, "each slot's attention") for weight in weights]
        if len(weights) != size or min(self.attention) < 0:
            raise InputError(f"attention must be {size} numbers, none negative; got {reprlib.repr(weights)}")
        groupings = [caps] if isinstance(caps, Caps) else as_list(caps, "caps")
        self.caps = [_numbered(grouping, n_actions) for grouping in groupings]

    def check_solvable(self) -> None:
        """Refuse the rules under which filling the slots in turn can miss the best set."""
        for slot, (first, second) in enumerate(pairwise(self.attention), 1):
            if second > first:
                raise InputError(
                    f"attention rises from {rounded(first)} in slot {slot} to {rounded(second)} in the next; "
                    "list the slots in order of falling attention"
                )
        check_nested({f"grouping {number}": grouping for number, grouping in enumerate(self.caps)})

    def fill(self, actions: Iterable[int]) -> list[int]:
        """The actions in turn, less those that a cap keeps out, until the slots are full."""
        room = [np.array(grouping.most).tolist() for grouping in self.caps]
        picks: list[int] = []
        for action in actions:
            groups = [(left, grouping.groups[action]) for left, grouping in zip(room, self.caps, strict=True)]
            if all(left[group] > 0 for left, group in groups if group >= 0):
                picks.append(action)
                if len(picks) == self.size:
                    break
                for left, group in groups:
                    if group >= 0:
                        left[group] -= 1
        return picks

    def total(self, rewards: Sequence[Fraction]) -> Fraction:
        """What actions with these rewards earn in the first slots."""
        return sum((w * reward for w, reward in zip(self.attention, rewards, strict=False)), Fraction(0))


def _numbered(grouping: Any, n_actions: int) -> Caps:
    """Caps as users write them, with any labels for groups, as the reduction takes them."""
    if not isinstance(grouping, Caps):
        raise InputError(f"caps must be Caps(groups, most), or a list of them; got {reprlib.repr(grouping)}")
    labels = as_list(grouping.groups, "the groups of a cap")
    if len(labels) != n_actions or not all(a is None or isinstance(a, str) or _is_whole(a) for a in labels):
        raise InputError(
            f"a cap's groups must be a name, a whole number or None for each of the {n_actions} actions; "
            f"got {reprlib.repr(labels)}"
        )
    numbers = {label: n for n, label in enumerate(dict.fromkeys(a for a in labels if a not in (None, -1)))}
    most: Any = grouping.most
    if isinstance(most, list | tuple | np.ndarray):
        most = dict(enumerate(as_list(most, "most")))
    caps = [most.get(label, most.get(str(label))) if isinstance(most, Mapping) else most for label in numbers]
    if wrong := [label for label, cap in zip(numbers, caps, strict=True) if not _is_whole(cap) or cap < 0]:
        raise InputError(
            f"most must give a whole number of at least 0 for the groups {listing(wrong)}; "
            f"got {reprlib.repr(grouping.most)}"
        )
    groups = np.array([numbers.get(label, -1) for label in labels])
    return Caps(groups, np.array([min(cap, n_actions) for cap in caps], int))


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
