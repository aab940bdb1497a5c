"""Give each column of a table its part, and read it as that: one rule for files, frames, dicts and arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Columns, Labels, Schema
from ..errors import InputError, listing
from ..names import Names, loosely
from .clocks import Stamps, checked_zone
from .groups import Values, renamed
from .kinds import KINDS, MISSING, USELESS

RESPELLED = dict.fromkeys(map(str.lower, MISSING)) | {"true": "true", "false": "false"}
loose = lru_cache(maxsize=2**16)(loosely)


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


class Reader(ABC):
    """Reads the columns of one table, and records in `schema` how. A subclass gets at the cells.

    Attributes:
        source, lines, unit: what to call the table and each of its lines in a message.
        known: the schema that the table is read like, if any.
        known_as: the name there of each context or attribute column that is here.
        clocked: the local times and the instants of each date column that was read.
    """

    def __init__(
        self, source: str, header: Iterable[str], lines: Ints, unit: str, settings: Settings
    ) -> None:
        self.source, self.header, self.lines, self.unit = source, tuple(header), lines, unit
        self.settings, self.fitted = settings, settings.fitted
        self.known = known = settings.fitted or settings.earlier or Schema()
        self.names, self._alike = _index(self.header)
        self.schema = Schema(timezone=settings.timezone or known.timezone)
        if settings.timezone is not None:
            checked_zone(settings.timezone)
            if self.fitted and self.fitted.timezone != settings.timezone:
                raise InputError(f"the model's clock is {self.fitted.clock}; fit it again to change that")
        self.clocked: dict[str, tuple[Floats, Floats]] = {}
        self.known_as = dict(_known_columns(known, self.names)) if known.kinds and known.by_name else {}
        self.kinds = {}
        for name, kind in (settings.kinds or {}).items():
            if kind not in KINDS:
                raise InputError(
                    f"column {name!r} cannot be read as {kind!r}; the kinds are {listing(KINDS)}"
                )
            if settings.earlier is None or self.names.find(name) is not None:
                self.kinds[self.column(name, "column")] = kind

    @abstractmethod
    def cell(self, name: str, line: int) -> Any:
        """A cell as it was written."""

    @abstractmethod
    def judge(self, name: str) -> str:
        """One of `CONTEXT_KINDS` or `USELESS`."""

    @abstractmethod
    def numbers(self, name: str) -> Floats:
        """A column of floats, NaN where a cell is missing. Any other word is an error."""

    @abstractmethod
    def spellings(self, name: str) -> Labels:
        """A column of nodes, actions or ids. `3.0` is 3, and a list is a tuple."""

    @abstractmethod
    def stamps(self, name: str, day_first: bool | None) -> tuple[Stamps, bool | None]:
        """A column of dates, and whether the day came first."""

    @abstractmethod
    def hours(self, name: str) -> Floats:
        """A column of times of day."""

    def refuse_empty_rows(self) -> None:  # noqa: B027
        """Where each row gets an answer, to skip one would shift the later ones. Only files skip any."""

    def __len__(self) -> int:
        return len(self.lines)

    def lacks(self, problem: str) -> InputError:
        """The error for something that the table does not have, with the columns that it does."""
        return InputError(f"{self.source} {problem}. Its columns are {listing(self.header, 20)}")

    def place(self, line: int) -> str:
        """A line as its author would find it."""
        return f"{self.source}, {self.unit} {self.lines[line]}"

    def refuse(self, name: str, bad: Mask | None, problem: str) -> None:
        """Raise an error for the first bad cell. `problem` follows its value in the sentence."""
        if bad is not None and bad.any():
            value = self.cell(name, line := int(bad.argmax()))
            shown = "an empty cell" if value is None else repr(str(value)[:60])
            raise InputError(f"{self.place(line)}, column {name!r}: {shown} {problem}")

    def column(self, name: str, role: str) -> str:
        """The table's spelling of a column that must be there."""
        if (found := self.names.find(name)) is None:
            raise self.lacks(f"has no {role} {name!r}")
        return found

    def named(self, spellings: Iterable[str]) -> list[str]:
        """The columns that have one of these names."""
        return [*dict.fromkeys(name for each in spellings for name in self._alike.get(loose(each), ()))]

    def spelled(self, spellings: Iterable[str]) -> list[str]:
        """Those of them that have no part yet."""
        taken = self.schema.columns, self.kinds, self.known_as
        found = [name for name in self.named(spellings) if not any(name in each for each in taken)]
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

    def kind(self, name: str) -> str:
        """Settle a column's kind: as in training, as the user says, or as its cells suggest."""
        if name in self.known_as:
            kind = self.known.kinds[self.known_as[name]]
        elif name not in self.kinds and self.known.reasons.get(name, "empty") != "empty":
            self.schema.reasons[name], kind = self.known.reasons[name], "ignored"
        elif (kind := self.kinds.get(name) or self.judge(name)) in USELESS:
            self.schema.reasons[name], kind = kind, "ignored"
        if kind == "edge feature":
            raise InputError(f"column {name!r} can be an edge feature only in a long table of costs")
        self.schema.columns[name] = kind
        return kind

    def values(self, name: str) -> Values:
        """A column, read as the kind that was settled."""
        kind = self._kind(name)
        readers: dict[str, Callable[[str], Values]] = {"category": self.levels, "date": self.dates}
        return self.hours(name) if kind == "time of day" else readers.get(kind, self.finite_numbers)(name)

    def matrix(self, names: Sequence[str]) -> Floats:
        """Lines x some columns of numbers."""
        matrix = np.empty((len(self), len(names)), order="F")
        for place, name in enumerate(names):
            matrix[:, place] = self.numbers(name)
        return matrix

    def finite(self, names: Sequence[str], matrix: Floats) -> Floats:
        """The `matrix` of some columns, in which nothing may be infinite."""
        if (infinite := np.isinf(matrix)).any():
            place = int(infinite.any(axis=0).argmax())
            self.refuse(names[place], infinite[:, place], "is not a finite number")
        return matrix

    def finite_numbers(self, name: str) -> Floats:
        """A column of floats, none infinite."""
        return self.finite([name], self.numbers(name)[:, None])[:, 0]

    def flags(self, name: str) -> Mask:
        """A column of true and false, in which an empty cell is false."""
        flags = np.nan_to_num(self.numbers(name))
        self.refuse(name, (flags != 0) & (flags != 1), "is neither true nor false")
        return flags == 1

    def labels(self, name: str, what: str) -> tuple[Ints, list[Any]]:
        """A column of nodes or actions, none missing: each line's number, and the label of each number."""
        labels = self.spellings(name)
        self.refuse(name, labels.codes < 0, f"is no {what}")
        return labels.codes, list(labels.names)

    def levels(self, name: str) -> Labels:
        """A category, without the words for a missing value."""
        labels = self.spellings(name)
        if str in map(type, labels.names) and not RESPELLED.keys().isdisjoint(
            map(str.lower, map(str, labels.names))
        ):
            return renamed(labels, [RESPELLED.get(str(each).lower(), each) for each in labels.names])
        return labels

    def dates(self, name: str) -> Floats:
        """A column of dates on the local clock: the named one, or else that of its training stamps."""
        style = self.known.date_styles.get(self.known_as.get(name, name), {})
        day_first = style.get("day_first") if self.settings.day_first is None else self.settings.day_first
        stamps, day_first = self.stamps(name, day_first)
        if self.fitted is None and self.schema.timezone is None and stamps.zone != "UTC":
            self.schema.timezone = stamps.zone
        zone = self.schema.timezone
        readings = None if zone else style["readings"] if "readings" in style else stamps.readings()
        self.schema.date_styles[name] = {"day_first": day_first, "readings": readings}
        clocked = stamps.near(style["offset"]) if "offset" in style else stamps.on_clock(zone, readings)
        if (lost := np.isnan(clocked[0]) & ~np.isnan(stamps.wall)).any():
            clock = Schema(date_styles={name: {"readings": readings}}).clock
            self.refuse(
                name, lost, f"cannot be put on the training clock ({clock}); fit with --timezone ZONE"
            )
        self.clocked[name] = clocked
        return clocked[0]

    def columns(self, names: Sequence[str]) -> Columns:
        """Some columns whose kinds are settled, by line."""
        numbers = [name for name in names if self._kind(name) == "number"]
        others = self.assembled(
            {name: self.values(name) for name in names if self._kind(name) != "number"}, len(self)
        )
        matrix = self.finite(numbers, self.matrix(numbers))
        matrix = np.hstack([matrix, others.numbers]) if others.number_names else matrix
        numbers = [*map(self.known_as.get, numbers, numbers), *others.number_names]
        return Columns(matrix, tuple(numbers), others.labels, others.dates)

    def assembled(self, values: Mapping[str, Any], n_rows: int) -> Columns:
        """Columns from their values, under the names that they had in training."""
        numbers, labels, dates = dict[str, Any](), dict[str, Any](), dict[str, Any]()
        for name, column in values.items():
            {"category": labels, "date": dates}.get(self._kind(name), numbers)[
                self.known_as.get(name, name)
            ] = column
        return Columns(
            np.array([*numbers.values()]).reshape(len(numbers), n_rows).T, tuple(numbers), labels, dates
        )

    def _kind(self, name: str) -> str:
        return self.schema.attributes.get(name) or self.schema.columns[name]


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
    found = ((names.find(known), known) for known in kinds)
    return {here: known for here, known in found if here is not None and (here == known or here not in kinds)}
