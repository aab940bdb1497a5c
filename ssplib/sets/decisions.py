"""Sets by name: as lists, as JSON, as a table, and as a log that lacks only its rewards."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Columns, Decisions, Pairs, Schema
from ..data.matrices import dense
from ..files.clocks import EPOCH
from ..files.outputs import as_rows, write_result
from ..limits import MAX_DENSE_CELLS, check_limit
from ..names import label
from ..storage.atomic import FilePath


@dataclass(frozen=True, eq=False, kw_only=True)
class SetDecisions(Decisions):
    """A set for each request, in slot order, and shorter where too few actions are allowed.

    Attributes:
        picks, rewards, chances: rows x size; the arrays behind `sets`, `scores` and `propensities`.
        is_log: whether they were served with `explore`, so that their table is a log.
    """

    picks: Ints
    rewards: Floats
    chances: Floats
    is_log: bool = False

    @cached_property
    def sets(self) -> list[list[Any]]:
        """Each request's actions. For Vowpal Wabbit's action lines, their places among the request's."""
        if self.requests.schema.by_line and (lines := self.requests.candidates) is not None:
            picked = Pairs.of_slots(self.picks)
            return self._listed(picked.slots(lines.ranks[lines.find(picked.rows, picked.items)]))
        return [self.requests.action_names(row) for row in self._listed(self.picks)]

    @property
    def names(self) -> list[Any]:
        return self.sets

    @property
    def scores(self) -> list[list[float]]:
        """Each action's expected reward, in the slot that gets the most attention."""
        return self._listed(self.rewards)

    @property
    def propensities(self) -> list[list[float]]:
        """The chance that each action would be in its request's set."""
        return self._listed(self.chances)

    def to_json(self, scores: bool = False) -> dict[str, Any]:
        """`sets`; `scores` if asked; `propensities` after exploring; `impressions` if they had ids."""
        document: dict[str, Any] = {"sets": self.sets}
        if scores:
            document["scores"] = self.scores
        if self.is_log:
            document["propensities"] = self.propensities
        if self.requests.ids is not None:
            document["impressions"] = self._ids
        return document

    def table(self, scores: bool = False) -> dict[str, list[Any]]:
        """A row a set and a column a slot; or after exploring, a log with a row an action."""
        if self.is_log:
            return self._log()
        table = {"row" if self.requests.ids is None else "impression": self._ids}
        for title, part in ({"action": self.sets} | ({"score": self.scores} if scores else {})).items():
            for slot in range(self.picks.shape[1]):
                table[f"{title}_{slot + 1}"] = [row[slot] if slot < len(row) else None for row in part]
        return table

    def save(self, path: FilePath, scores: bool = False) -> None:
        """Write `to_json` to a .json file, or `table` to a .csv file."""
        write_result(path, lambda: self.to_json(scores), lambda: as_rows(self.table(scores)))

    @property
    def _ids(self) -> list[Any]:
        ids = self.requests.ids
        return list(range(len(self))) if ids is None else [label(str(name)) for name in ids]

    def _listed(self, table: Ints | Floats) -> list[list[Any]]:
        sizes = (self.picks >= 0).sum(axis=1).tolist()
        return [row[:size] for row, size in zip(table.tolist(), sizes, strict=True)]

    def _log(self) -> dict[str, list[Any]]:
        requests, served = self.requests, Pairs.of_slots(self.picks)
        rows, items, listed = served.rows, served.items, requests.candidates
        # Another policy can be judged only if the candidates that were passed over keep their features too.
        keeps_candidates = listed is not None and requests.offers is not None and bool(requests.offers.names)
        if listed is not None and keeps_candidates:
            rest = (served.find(listed.rows, listed.items) < 0) & requests.allows(listed.rows, listed.items)
            rows, items = np.r_[rows, listed.rows[rest]], np.r_[items, listed.items[rest]]
        order, blanks = np.argsort(rows, kind="stable"), [None] * (len(rows) - len(served))
        rows, items = rows[order], items[order]
        table = {
            "impression": _at(self._ids, rows),
            "action": requests.action_names(items.tolist()),
            "position": _at((served.ranks + 1).tolist() + blanks, order),
            "propensity": _at(self.chances[self.picks >= 0].tolist() + blanks, order),
        }
        if keeps_candidates:
            table["shown"] = (order < len(served)).astype(int).tolist()
        else:
            table |= {name: _at(cells, rows) for name, cells in self._constraints().items()}
        if requests.users is not None:
            table["user_id"] = requests.users[rows].tolist()
        table |= _cells(requests.context[rows], requests.schema)
        if requests.offered is not None and requests.offers is not None:
            table |= _cells(
                requests.offers.rows_or_missing(requests.offered.find(rows, items)), requests.schema
            )
        return table

    def _constraints(self) -> dict[str, list[str]]:
        requests, columns = self.requests, {}
        if requests.candidates is not None:
            columns["allowed"] = self._lists(requests.candidates, [])
        if requests.excluded is not None or requests.banned is not None:
            excluded = requests.excluded or Pairs.of_slots(np.empty((len(self), 0), int))
            columns["forbidden"] = self._lists(
                excluded, [] if requests.banned is None else requests.banned.tolist()
            )
        return columns

    def _lists(self, pairs: Pairs, in_every_row: list[int]) -> list[str]:
        rows = (row.tolist() + in_every_row for row in np.split(pairs.items, pairs.starts[1:-1]))
        return [json.dumps(self.requests.action_names(row), default=str, ensure_ascii=False) for row in rows]


def _at(cells: list[Any], places: Ints) -> list[Any]:
    return [cells[place] for place in places.tolist()]


def _cells(columns: Columns, schema: Schema) -> dict[str, list[Any]]:
    check_limit("cells in a log", len(columns) * len(columns.names), MAX_DENSE_CELLS // 5)
    numbers = zip(columns.number_names, dense(columns.numbers).T, strict=True)
    table = {name: [cell if cell == cell else None for cell in values.tolist()] for name, values in numbers}
    table |= {name: labels.tolist() for name, labels in columns.labels.items()}
    for name in table.keys() & schema.parts.get("time of day", ()):
        table[name] = [stamp and stamp[11:] for stamp in _stamps(3_600 * np.array(table[name], float))]
    for name, seconds in columns.dates.items():
        is_zoned = schema.timezone or schema.is_utc(name)
        table[name] = _stamps(seconds, (schema.timezone or "UTC") if is_zoned else None)
    return table


def _stamps(seconds: Floats, zone: str | None = None) -> list[str | None]:
    clock = ZoneInfo(zone) if zone else None
    moments = (EPOCH + timedelta(seconds=round(each)) if each == each else None for each in seconds.tolist())
    return [moment.replace(tzinfo=clock).isoformat() if moment else None for moment in moments]
