"""The errors that users can catch, and the wording that messages share."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from oracles.errors import InputError, LimitError

__all__ = [
    "InputError",
    "LimitError",
    "ModelFileError",
    "NegativeCycleError",
    "NoRouteError",
    "Note",
    "brief",
    "listing",
    "note",
    "within",
]


class NoRouteError(InputError):
    """The target cannot be reached from the source."""


class NegativeCycleError(InputError):
    """A cycle has negative cost, so no route is shortest."""


class ModelFileError(InputError):
    """A model file is damaged, too new, or holds a type that the caller has not trusted."""


class Note(UserWarning):
    """Something that the user should know about how their input was read. The command prints each."""


def note(message: str) -> None:
    """Tell the user something, without stopping."""
    warnings.warn(message, Note, stacklevel=2)


def listing(items: Iterable[object], most: int = 8) -> str:
    """A short list of values for a message."""
    values = list(items)
    text = ", ".join(repr(value) for value in values[:most]) or "none"
    return text if len(values) <= most else f"{text} and {len(values) - most} more"


def brief(value: float | None, digits: int = 3) -> str:
    """A figure to a few significant digits, or to the unit if it has more than that."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


@contextmanager
def within(place: object) -> Iterator[None]:
    """Say where any bad input inside the block was found."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
