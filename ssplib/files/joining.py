"""Rows that were read under one schema, as under another; and several logs as one. All goes by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from typing import Any, TypeVar

import networkx as nx
import numpy as np
from scipy import sparse

from oracles.arrays import Ints

from ..data import Columns, Labels, Log, Pairs, Requests, Schema
from ..errors import InputError, listing, note
from ..graphs.network import Network
from ..limits import MAX_ACTIONS, MAX_DENSE_CELLS, check_limit
from ..names import Names
from .clocks import Stamps
from .edge_names import finder, graph_of
from .reader import Settings
from .records import RecordReader
from .rows import context_names

Rows = TypeVar("Rows", bound=Requests)
FILLERS = {"totals": np.nan, "trips": False, "weights": 1.0, "sources": -1, "targets": -1, "lines": 0}


def read_each(
    source: Any, settings: Settings, read: Callable[[Any, Settings], Log], network: Network | None = None
) -> Log:
    """One source, or a list of them joined. Each is read like those before it."""
    is_several = isinstance(source, list | tuple) and source and not _is_record(source[0])
    logs: list[Log] = []
    for each in source if is_several else [source]:
        if isinstance(each, Log):
            own = (
                each.schema
                if network in (None, each.schema.network)
                else replace(each.schema, network=network)
            )
            logs.append(conformed(each, settings.fitted or own))
        else:
            earlier = _merged([log.schema for log in logs]) if logs and settings.fitted is None else None
            logs.append(read(each, replace(settings, earlier=earlier)))
    return logs[0] if len(logs) == 1 else _joined(logs, settings.fitted)


def conformed(rows: Rows, schema: Schema, strict: bool = True) -> Rows:
    """The same rows with a schema's kinds and item numbers. `strict`: they must have all its context."""
    own = rows.schema
    if own is schema:
        return rows
    if (own.network is None) != (schema.network is None):
        raise InputError("these rows and the model are not of one job: one has routes, and the other sets")
    if own.by_line != schema.by_line and own.by_name and schema.by_name:
        raise InputError("Vowpal Wabbit text and tables cannot stand in for each other")
    context, offered, offers = rows.context, rows.offered, rows.offers
    if isinstance(rows, Log) and (moved := own.context.keys() & schema.attributes.keys()) and offers is None:
        offered, offers = rows.observed, _retyped(context, own, schema, moved)[rows.rows]
    elif offers is not None and not schema.by_line:
        offers = _retyped(offers, own, schema, schema.attributes)
    if (
        schema.network is not None
        and strict
        and (lost := set(schema.attributes) - set(offers.names if offers else ()))
    ):
        raise InputError(f"the rows lack edge features that the model was fitted on: {listing(sorted(lost))}")
    if not (schema.by_name and own.by_name) and len(context.number_names) == len(schema.plain_numbers or ()):
        context = replace(context, number_names=schema.plain_numbers or ())
    elif not schema.by_line:
        context = _retyped(context, own, schema, None if strict else schema.context)
    rows = replace(rows, context=context, offered=offered, offers=offers, encoding=None, features=None)

    if schema.network is None or own.network is None:
        listed = [*own.actions, *rows.new_items]
        numbers, new = action_numbers(listed, schema.actions)
        return _renumbered(replace(rows, schema=schema, new_items=new), numbers)
    if own.network is schema.network:
        return replace(rows, schema=schema)
    edges = finder(schema.network)
    for end in ("sources", "targets"):
        if (vertices := getattr(rows, end)) is not None:
            nodes = Labels(vertices, Names(own.network.nodes))
            if ((found := nodes.numbers_in(edges.nodes)) < 0)[vertices >= 0].any():
                raise InputError(f"some of the rows' {end} are not in the model's graph")
            rows = replace(rows, **{end: found})  # type: ignore[arg-type]
    same = own.network.edges == schema.network.edges
    numbers = np.arange(own.n_items) if same else np.array([*map(edges.number, own.network.edges)], int)
    return _renumbered(replace(rows, schema=schema), numbers)


def action_numbers(names: Sequence[Any], known: Names) -> tuple[Ints, Names]:
    """The number of each of some distinct actions, and those that are new, which follow the known ones."""
    numbers = np.array(known.numbers(names), np.int32)
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(known) + np.arange(len(new))
    check_limit("actions", len(known) + len(new), MAX_ACTIONS)
    return numbers, Names([names[place] for place in new.tolist()])


def sorted_actions(names: Iterable[Any]) -> Names:
    """Numbers before words, so that the order of a log's lines does not matter."""
    distinct = set(names)
    check_limit("actions", len(distinct), MAX_ACTIONS)
    numbers = sorted(name for name in distinct if type(name) is int)
    return Names(numbers + sorted(distinct.difference(numbers), key=str))


def every_item(n_rows: int, n_items: int) -> Pairs:
    """Rows that allow everything, beside others that do not."""
    check_limit("candidates", n_rows * n_items, MAX_DENSE_CELLS)
    return Pairs.of_sizes(np.full(n_rows, n_items), np.tile(np.arange(n_items, dtype=np.int32), n_rows))


def without_unknown_edges(log: Rows) -> Rows:
    """Leave out, and count, what was seen on edges that are numbered -1. Their trips are no longer whole."""
    if not isinstance(log, Log) or not (unknown := log.items < 0).any():
        return log
    broken = log.observed.sums(unknown) > 0
    lost = unknown | (broken[log.rows] & np.isnan(log.values))
    count = np.count_nonzero(unknown & ~np.isnan(log.values))
    totals = 0 if log.totals is None else np.count_nonzero(broken & ~np.isnan(log.totals))
    what = " and ".join(f"{n:,} {word}" for n, word in [(count, "costs"), (totals, "trips' totals")] if n)
    note(f"Left out {what or 'rows'}, which have edges that the model lacks.")
    kept = replace(_only(log, "observed", ~lost), trips=None if log.trips is None else log.trips & ~broken)
    return kept[np.flatnonzero(~broken | (kept.observed.sizes > 0))]  # type: ignore[return-value]


def _is_record(source: Any) -> bool:
    """Whether it is one row of a table. A dict of columns has a list for its outcome, and for its items."""
    return (
        isinstance(source, dict)
        and sum(isinstance(v, Sized) and type(v) is not str for v in source.values()) < 2
    )


def _retyped(columns: Columns, own: Schema, schema: Schema, optional: Iterable[str] | None) -> Columns:
    """The schema's context, or those of the `optional` columns that are there."""
    if sparse.issparse(columns.numbers):
        return columns
    cells = dict[str, Any](zip(columns.number_names, columns.numbers.T, strict=True)) | dict(columns.labels)
    for name, wall in columns.dates.items():
        clock = own.timezone, own.date_styles.get(name, {}).get("readings")
        is_zoned = own.timezone is not None or own.is_utc(name)
        offsets = np.zeros(len(wall)) if own.is_utc(name) else wall - Stamps(wall).on_clock(*clock)[1]
        cells[name] = Stamps(wall, offsets if is_zoned or (clock[1] and schema.timezone) else None)
    reader = RecordReader(cells, len(columns), Settings(schema), "the log")
    if optional is None:
        return reader.columns(context_names(reader))
    wanted = set(optional)
    return reader.columns(
        [name for name, known in reader.known_as.items() if known in wanted and reader.kind(name)]
    )


def _only(rows: Rows, field: str, kept: Any) -> Rows:
    followers = {
        name: value[kept] for name in rows.BY_PAIR[field] if (value := getattr(rows, name)) is not None
    }
    return replace(rows, **{field: getattr(rows, field).where(kept)}, **followers)


def _renumbered(rows: Rows, numbers: Ints) -> Rows:
    if len(numbers) == rows.n_items and (numbers == np.arange(len(numbers))).all():
        return rows
    if (
        rows.schema.network is None
        and rows.candidates is None
        and isinstance(rows, Log)
        and rows.pair_propensities is not None
    ):
        raise InputError("pair propensities go by action number, so the log must have the model's actions")
    for field in rows.BY_PAIR:
        if (pairs := getattr(rows, field)) is not None:
            rows = replace(rows, **{field: Pairs.of_sizes(pairs.sizes, numbers[pairs.items])})  # type: ignore[arg-type]
            if field != "observed" and ((items := getattr(rows, field).items) < 0).any():
                rows = _only(rows, field, items >= 0)
    if rows.banned is not None:
        rows = replace(rows, banned=numbers[rows.banned][numbers[rows.banned] >= 0])
    if isinstance(rows, Log) and rows.catalogue is not None:
        places = np.full(rows.n_items, -1)
        places[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
        rows = replace(rows, catalogue=rows.catalogue.rows_or_missing(places))
    return without_unknown_edges(rows)


def _merged(schemas: Sequence[Schema]) -> Schema:
    """Every column of some schemas, with the part that the first to use it gave it."""
    merged = replace(schemas[0])
    for schema in schemas[1:]:
        empty = {
            name for name, reason in merged.reasons.items() if reason == "empty" and name in schema.columns
        }
        known = Names(name for name in merged.columns if name not in empty)
        new = {name: part for name, part in schema.columns.items() if known.find(name) is None}
        reasons = {name: why for name, why in merged.reasons.items() if name not in empty}
        merged = replace(
            merged,
            columns=merged.columns | new,
            attributes=merged.attributes
            | {n: k for n, k in schema.attributes.items() if known.find(n) is None},
            reasons=reasons | {name: why for name, why in schema.reasons.items() if name in new},
            date_styles=schema.date_styles | merged.date_styles,
        )
    return merged


def _joined(logs: list[Log], fitted: Schema | None) -> Log:
    schema = fitted or _merged([log.schema for log in logs])
    networks = [log.schema.network for log in logs if log.schema.network]
    if fitted is None and networks and any(each.edges != networks[0].edges for each in networks):
        graphs = [each.graph for each in networks]
        graph = graph_of(edge for each in networks for edge in each.edges)
        graph = graph if any(not each.is_directed() for each in graphs) is False else graph.to_undirected()
        for each in graphs:
            nx.set_node_attributes(graph, dict(each.nodes(data=True)))
            nx.set_edge_attributes(
                graph, {e: each.edges[e] for e in each.edges} if type(each) is type(graph) else {}
            )
        schema.network = Network.from_graph(graph)
    actions = [name for log in logs for name in (*log.schema.actions, *log.new_items)]
    every = replace(schema, actions=fitted.actions.extended(actions) if fitted else sorted_actions(actions))
    logs = [conformed(log, every, strict=False) for log in logs]

    parts: dict[str, Any] = {"catalogue": _catalogue([log.catalogue for log in logs])}
    for field, followers in Log.BY_PAIR.items():
        if any(getattr(log, field) is not None for log in logs):
            width = every.n_items if field == "candidates" else 0
            pairs = [
                every_item(len(log), width) if getattr(log, field) is None else getattr(log, field)
                for log in logs
            ]
            parts[field] = Pairs.join(pairs)
            parts |= {name: _end_to_end(name, logs, [*map(len, pairs)]) for name in followers}
    parts |= {name: _end_to_end(name, logs, [*map(len, logs)]) for name in Log.BY_ROW}
    if fitted is None:
        return Log(schema=every, **parts)
    return Log(schema=fitted, new_items=Names(every.actions.known[len(fitted.actions) :]), **parts)


def _catalogue(catalogues: list[Columns | None]) -> Columns | None:
    merged = None
    for each in (each for each in catalogues if each is not None):
        merged = each if merged is None else merged.filled_from(Columns.join([each, merged[:0]]))
    return merged


def _end_to_end(name: str, logs: list[Log], sizes: list[int]) -> Any:
    values = [getattr(log, name) for log in logs]
    if (example := next((value for value in values if value is not None), None)) is None:
        return None
    if isinstance(example, Columns | Labels):
        blank = Columns.empty if isinstance(example, Columns) else lambda size: Columns.empty(size).label("")
        return example.join([blank(n) if v is None else v for v, n in zip(values, sizes, strict=True)])  # type: ignore[misc]
    if name not in FILLERS and any(value is None for value in values):
        if name == "positions" and all(
            v is not None or len(log.observed) <= len(log) for v, log in zip(values, logs, strict=True)
        ):
            return np.concatenate(
                [np.zeros(n, int) if v is None else v for v, n in zip(values, sizes, strict=True)]
            )
        if name == "positions":
            note("Some of the logs have no positions, so those of the others are not used.")
        if name in ("ids", "times", "positions"):
            return None
        raise InputError(
            f"some of the logs have {name.replace('_', ' ')} and some do not, so they cannot be joined"
        )
    values = [np.full(n, FILLERS[name]) if v is None else v for v, n in zip(values, sizes, strict=True)]
    return np.concatenate([v.astype(object) for v in values] if name == "ids" else values)
