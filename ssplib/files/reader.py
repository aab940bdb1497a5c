"""Read each column of a table as its kind: one rule for files, frames, dicts and arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Columns, Labels, Schema
from ..data.spellings import one_spelling, renamed
from ..errors import InputError, listing, note
from .clocks import Stamps, checked_zone
from .groups import Values
from .header import Header, Settings
from .kinds import MISSING, NOT_CONTEXT

FLAGS = dict.fromkeys(["0", "false", "f", "no", "n", "none", "-"], 0)
FLAGS |= dict.fromkeys(["1", "true", "t", "yes", "y"], 1)
RESPELLED = dict.fromkeys(map(str.lower, MISSING)) | {"true": "true", "false": "false"}


class Reader(Header, ABC):
    """Reads the columns of one table. A subclass gets at the cells.

    Attributes:
        lines, unit: what to call each line in a message.
        clocked: the local times and the instants of each date column that was read.
    """

    def __init__(
        self, source: str, header: Iterable[str], lines: Ints, unit: str, settings: Settings
    ) -> None:
        super().__init__(source, header, settings)
        self.lines, self.unit = lines, unit
        if settings.timezone is not None:
            checked_zone(settings.timezone)
            if self.fitted and self.fitted.timezone != settings.timezone:
                raise InputError(f"the model's clock is {self.fitted.clock}; fit it again to change that")
        self.clocked: dict[str, tuple[Floats, Floats]] = {}

    @abstractmethod
    def cell(self, name: str, line: int) -> Any:
        """A cell as it was written."""

    @abstractmethod
    def infer_kind(self, name: str) -> str:
        """One of `CONTEXT_KINDS` or `NOT_CONTEXT`."""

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

    def refuse_empty_rows(self) -> None:
        """Where each row gets an answer, to skip one would shift the later ones. Only files skip any."""

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, line: int) -> str:
        """A line as its author would find it."""
        return f"{self.source}, {self.unit} {self.lines[line]}"

    def refuse(self, name: str, bad: Mask | None, problem: str) -> None:
        """Raise an error for the first bad cell. `problem` follows its value in the sentence."""
        if bad is not None and bad.any():
            line = int(bad.argmax())
            raise cell_error(self.place(line), name, self.cell(name, line), problem)

    def kind(self, name: str) -> str:
        """Settle a column's kind: as in training, as the user says, or as its cells suggest."""
        if name in self.known_as:
            kind = self.known.kinds[self.known_as[name]]
        elif name not in self.kinds and self.known.reasons.get(name, "empty") != "empty":
            self.schema.reasons[name], kind = self.known.reasons[name], "ignored"
        elif (kind := self.kinds.get(name) or self.infer_kind(name)) in NOT_CONTEXT:
            self.schema.reasons[name], kind = kind, "ignored"
        if kind == "edge feature":
            raise InputError(f"column {name!r} can be an edge feature only in a long table of costs")
        self.schema.columns[name] = kind
        return kind

    def values(self, name: str) -> Values:
        """A column, read as the kind that was settled."""
        match self._kind(name):
            case "category":
                return self.without_twins(name, self.levels(name))
            case "date":
                return self.dates(name)
            case "time of day":
                return self.hours(name)
        return self.finite_numbers(name)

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
        labels = self.levels(name)
        flags = np.array([*(FLAGS.get(str(each).lower(), -1) for each in labels.names), 0])[labels.codes]
        self.refuse(name, flags < 0, "is neither true nor false")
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

    def without_twins(self, name: str, labels: Labels) -> Labels:
        """In training, a column with `Hat` and `HAT` as one name. A model knows its own spellings."""
        if self.fitted is not None or (merged := one_spelling(labels)) is labels:
            return labels
        kept = set(merged.names)
        others = listing(each for each in labels.names if each not in kept)
        note(f"{self.source}, column {name!r}: read {others} in the letter case that most rows have.")
        return merged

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
            of_its_kind = {"category": labels, "date": dates}.get(self._kind(name), numbers)
            of_its_kind[self.known_as.get(name, name)] = column
        matrix = np.array([*numbers.values()]).reshape(len(numbers), n_rows).T
        return Columns(matrix, tuple(numbers), labels, dates)

    def _kind(self, name: str) -> str:
        return self.schema.attributes.get(name) or self.schema.columns[name]


def cell_error(place: str, column: str, value: Any, problem: str) -> InputError:
    """An error about one cell. `problem` continues a sentence that starts with its value."""
    shown = "an empty cell" if value is None else repr(str(value)[:60])
    return InputError(f"{place}, column {column!r}: {shown} {problem}")
