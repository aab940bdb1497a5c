"""Names of columns, nodes and actions: the same name matches however it was typed or saved."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Generic, TypeVar

Name = TypeVar("Name", bound=Hashable)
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


class Names(Generic[Name]):
    """Finds a known name from its text: as it is if possible, and otherwise loosely if only one fits."""

    def __init__(self, known: Iterable[Name]) -> None:
        self._known: dict[Hashable, Name] = {name: name for name in known}

    def find(self, text: str) -> Name | None:
        """The known name that `text` stands for, or None."""
        for exact in (label(text), text):
            if exact in self._known:
                return self._known[exact]
        alike = self._alike.get(loosely(label(text)), [])
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _alike(self) -> dict[str, list[Name]]:
        alike: dict[str, list[Name]] = {}
        for name in self._known.values():
            alike.setdefault(loosely(label(str(name))), []).append(name)
        return alike
