"""Give each column of a table its role, by its name: as the user says, as in training, or as is usual."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..data import Schema
from ..errors import InputError, listing
from ..names import Names, loosely
from .kinds import KINDS

START = re.compile(
    r"(start|started|depart|departure|departed|pickup|entry|entered|event|request|requested)?"
    r"(time|timestamp|datetime|ts|at)"
)
loose = lru_cache(maxsize=2**16)(loosely)


def words_of(name: str) -> str:
    """A column's name as words in lower case: `order value` for `orderValue` and `ORDER_VALUE`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


@dataclass(frozen=True)
class Settings:
    """What is known of a table before it is read.

    Attributes:
        fitted: the schema of training, whose columns the table must have.
        earlier: that of the tables which it will be joined to, whose columns it may have.
        kinds: the user's word on some columns: one of `KINDS`.
        day_first, timezone: the user's word on dates such as `03/04/2024`, and on the local clock.
    """

    fitted: Schema | None = None
    earlier: Schema | None = None
    kinds: Mapping[str, str] | None = None
    day_first: bool | None = None
    timezone: str | None = None


class Header:
    """The names of one table's columns. `schema` records the part that each is given.

    Attributes:
        source: what to call the table in a message.
        known: the schema that the table is read like, if any.
        known_as: the name there of each context or attribute column that is here.
        kinds: those that the user gave, under the table's own spelling.
    """

    def __init__(self, source: str, header: Iterable[str], settings: Settings) -> None:
        self.source, self.header = source, tuple(header)
        self.settings, self.fitted = settings, settings.fitted
        self.known = known = settings.fitted or settings.earlier or Schema()
        self.names, self._alike = _index(self.header)
        self.schema = Schema(timezone=settings.timezone or known.timezone)
        self.known_as = dict(_known_columns(known, self.names)) if known.kinds and known.by_name else {}
        self.kinds = {}
        for name, kind in (settings.kinds or {}).items():
            if kind not in KINDS:
                raise InputError(
                    f"column {name!r} cannot be read as {kind!r}; the kinds are {listing(KINDS)}"
                )
            if settings.earlier is None or self.names.find(name) is not None:
                self.kinds[self.column(name, "column")] = kind

    def lacks(self, problem: str) -> InputError:
        """The error for something that the table does not have, with the columns that it does."""
        return InputError(f"{self.source} {problem}. Its columns are {listing(self.header, 20)}")

    def column(self, name: str, role: str) -> str:
        """The table's spelling of a column that must be there."""
        if (found := self.names.find(name)) is None:
            raise self.lacks(f"has no {role} {name!r}")
        return found

    def named(self, spellings: Iterable[str]) -> list[str]:
        """The columns that have one of these names."""
        return [name for key in _loose_names(*spellings) if key in self._alike for name in self._alike[key]]

    def spelled(self, spellings: Iterable[str]) -> list[str]:
        """Those of them that have no part yet."""
        if not (found := self.named(spellings)):
            return found
        taken = self.schema.columns, self.kinds, self.known_as
        found = [name for name in found if not any(name in each for each in taken)]
        return sorted(found, key=self.names.number)

    def holding(self, role: str, spellings: Sequence[str] = ()) -> list[str]:
        """The columns that could have a role: as in training, by the role's name, or by another spelling."""
        trained = self.known.parts.get(role, ())
        return self.spelled(trained[:8]) or self.spelled([role]) or self.spelled(spellings)

    def claim(self, role: str, spellings: Sequence[str] = (), given: str | None = None) -> str | None:
        """Give a role to the column that the user named, or else to the one `holding` it."""
        found = self.holding(role, spellings) if given is None else [self.column(given, f"{role} column")]
        if len(found) > 1:
            raise InputError(f"{self.source}: the {role} could be any of {listing(found)}; keep or name one")
        if found and (other := self.schema.columns.setdefault(found[0], role)) != role:
            raise InputError(f"column {found[0]!r} cannot be both the {other} and the {role}")
        return found[0] if found else None

    def require(self, role: str, spellings: Sequence[str] = (), given: str | None = None) -> str:
        """`claim`, for a column that must be there."""
        if (name := self.claim(role, spellings, given)) is None:
            raise self.lacks(f"has no {role} column; name it with --{role}")
        return name

    def ignore(self, name: str, reason: str) -> None:
        """Leave a column out of the context."""
        self.schema.columns[name], self.schema.reasons[name] = "ignored", reason

    def free(self) -> list[str]:
        """The columns that have no part yet."""
        return [name for name in self.header if name not in self.schema.columns]


@lru_cache(maxsize=1024)
def _loose_names(*names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(loosely, names)))


@lru_cache(maxsize=32)
def _index(header: tuple[str, ...]) -> tuple[Names, dict[str, list[str]]]:
    alike: dict[str, list[str]] = {}
    for name in header:
        if "->" not in name:
            alike.setdefault(loosely(name), []).append(name)
    return Names(header), alike


@lru_cache(maxsize=32)
def _known_columns(schema: Schema, names: Names) -> dict[str, str]:
    kinds = schema.kinds
    found = {known: names.find(known) for known in kinds}
    # The row's time is a role, which one export calls `timestamp` and the next `start_time`.
    for time in schema.times if len(schema.times) == 1 else ():
        if kinds.get(time) == "date" and found[time] is None and not loose(time).endswith("date"):
            trained = {*map(loose, schema.columns)}
            others = [name for name in names if START.fullmatch(loose(name)) and loose(name) not in trained]
            found[time] = others[0] if len(others) == 1 else None
    return {here: known for known, here in found.items() if here and (here == known or here not in kinds)}
