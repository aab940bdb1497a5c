"""Names of columns, nodes and actions: the same name matches however it was typed or saved."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .storage.saved import saved

WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")


def tidy(text: str) -> str:
    """Text without the spaces around it, and with accents and spaces in one form."""
    return unicodedata.normalize("NFC", text.strip()).replace("\N{NO-BREAK SPACE}", " ")


def label(text: str) -> int | str:
    """The node or action that a cell names: `3` and `3.0` are the number 3, and `007` is text."""
    text = tidy(text)
    return int(whole[1]) if (whole := WHOLE_NUMBER.fullmatch(text)) else text


def loosely(name: object) -> str:
    """What is left of a name without its case, its spaces and the joints between its words."""
    return re.sub(r"(?<![\d\s_])[\s_]+|[\s_]+(?![\d\s_])|(?<=[^\W\d])-(?=\w)", "", tidy(str(name)).casefold())


@saved("names", "known")
@dataclass(frozen=True, init=False)
class Names:
    """Names with their numbers. A name is found as it is if possible, and otherwise loosely if one fits."""

    known: tuple[Any, ...]

    def __init__(self, known: Iterable[Hashable] = ()) -> None:
        object.__setattr__(self, "known", tuple(known))

    def __len__(self) -> int:
        return len(self.known)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.known)

    def __getitem__(self, number: int) -> Any:
        return self.known[number]

    def number(self, name: Hashable) -> int:
        """The number of the known name that `name` stands for, or -1."""
        if (number := self._numbers.get(name)) is not None:
            return number
        if type(name) is int:  # the usual new item, which has few other spellings
            return self._numbers.get(str(name), self._alike.get(str(name), -1))
        respelled = label(str(name))
        for exact in (respelled, str(respelled)):
            if exact in self._numbers:
                return self._numbers[exact]
        return self._alike.get(loosely(respelled), -1)

    def numbers(self, names: Iterable[Hashable]) -> list[int]:
        """`number` of each name."""
        exact = self._numbers
        return [exact[name] if name in exact else self.number(name) for name in names]

    def find(self, name: Hashable) -> Any:
        """The known name that `name` stands for, or None."""
        return None if (number := self.number(name)) < 0 else self.known[number]

    def extended(self, names: Iterable[Hashable]) -> Names:
        """These names, followed by those of `names` that are new."""
        new = [name for name in dict.fromkeys(names) if self.number(name) < 0]
        return Names((*self.known, *new)) if new else self

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return dict(zip(self.known, range(len(self.known)), strict=True))

    @cached_property
    def _alike(self) -> dict[str, int]:
        alike: dict[str, int] = {}
        for number, name in enumerate(self.known):
            key = str(name) if type(name) is int else loosely(label(str(name)))
            alike[key] = -1 if key in alike else number
        return alike
