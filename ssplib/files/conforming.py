"""Rows that were read under one schema, as under another. Columns and items go by name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from oracles.arrays import Ints

from ..data import Columns, Labels, Log, Pairs, Requests, Schema
from ..errors import InputError, listing, note
from ..graphs.finder import finder
from ..graphs.network import Network
from ..limits import MAX_ACTIONS, check_limit
from ..names import Names
from .clocks import Stamps
from .header import Settings
from .records import RecordReader
from .rows import read_columns

Asked = TypeVar("Asked", bound=Requests)


def conformed(rows: Asked, schema: Schema, strict: bool = True) -> Asked:
    """The same rows with a schema's kinds and item numbers. `strict`: they must have all its columns."""
    own = rows.schema
    if own is schema:
        return rows
    if (own.network is None) != (schema.network is None):
        raise InputError("these rows and the model are not of one job: one has routes, and the other sets")
    if own.by_line != schema.by_line and own.by_name and schema.by_name:
        raise InputError("Vowpal Wabbit text and tables cannot stand in for each other")
    parts = _columns(rows, schema, strict)
    if schema.network is None or own.network is None:
        numbers, parts["new_items"] = action_numbers([*own.actions, *rows.new_items], schema.actions)
    elif (own.network.edges, own.network.nodes) == (schema.network.edges, schema.network.nodes):
        numbers = np.arange(own.n_items)
    else:
        numbers = np.array([*map(finder(schema.network).number, own.network.edges)], int)
        parts |= {
            end: _vertices(getattr(rows, end), own.network, schema.network) for end in ("sources", "targets")
        }
    return _renumbered(replace(rows, schema=schema, encoding=None, features=None, **parts), numbers)


def action_numbers(names: Sequence[Any], known: Names) -> tuple[Ints, Names]:
    """The number of each of some distinct actions, and those that are new, which follow the known ones."""
    numbers = np.array(known.numbers(names), np.int32)
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(known) + np.arange(len(new))
    check_limit("actions", len(known) + len(new), MAX_ACTIONS)
    return numbers, Names([names[place] for place in new.tolist()])


def sorted_actions(names: Iterable[Any]) -> Names:
    """Distinct actions, numbers before words, so that the order of a log's lines does not matter."""
    listed = list(names)
    check_limit("actions", len(listed), MAX_ACTIONS)
    numbers = sorted([name for name in listed if type(name) is int])
    return Names(numbers + sorted([name for name in listed if type(name) is not int], key=str))


def without_unknown_edges(log: Log) -> Log:
    """Leave out, and count, what was seen on edges that are numbered -1. Their trips are no longer whole."""
    if not (unknown := log.items < 0).any():
        return log
    broken, is_timed = log.observed.sums(unknown) > 0, ~np.isnan(log.values)
    totals = 0 if log.totals is None else np.count_nonzero(broken & ~np.isnan(log.totals))
    counts = (np.count_nonzero(unknown & is_timed), "costs"), (totals, "trips' totals")
    what = " and ".join(f"{count:,} {word}" for count, word in counts if count)
    note(f"Left out {what or 'some routes'} on edges that the model lacks.")
    kept = log.keeping("observed", ~unknown & (is_timed | ~broken[log.rows]))
    kept = replace(kept, trips=None if log.trips is None else log.trips & ~broken)
    return kept[np.flatnonzero(~broken | (kept.observed.sizes > 0))]


def _columns(rows: Requests, schema: Schema, strict: bool) -> dict[str, Any]:
    own, context, offered, offers = rows.schema, rows.context, rows.offered, rows.offers
    # A small log may have taken for context what training knew to describe the action.
    if isinstance(rows, Log) and offers is None and own.context.keys() & schema.attributes.keys():
        offered, offers = rows.observed, _retyped(context, own, schema, schema.attributes)[rows.rows]
    elif offers is not None:
        offers = _retyped(offers, own, schema, schema.attributes)
    lost = schema.attributes.keys() - (offers.names if offers else ())
    if lost and strict and schema.network is not None:
        raise InputError(f"the rows lack edge features that the model was fitted on: {listing(sorted(lost))}")
    is_alike = len(context.names) == len(context.number_names) == len(schema.plain_numbers or ())
    if is_alike and not (schema.by_name and own.by_name):
        context = replace(context, number_names=schema.plain_numbers or ())
    else:
        context = _retyped(context, own, schema, None if strict else schema.context)
    if offers is None or not offers.names:
        offered = offers = None
    return {"context": context, "offered": offered, "offers": offers}


def _retyped(columns: Columns, own: Schema, schema: Schema, optional: Iterable[str] | None) -> Columns:
    """The schema's context, or those of the `optional` columns that are there."""
    if sparse.issparse(columns.numbers):
        return columns
    cells = dict[str, Any](zip(columns.number_names, columns.numbers.T, strict=True)) | dict(columns.labels)
    for name, wall in columns.dates.items():
        readings = own.date_styles.get(name, {}).get("readings")
        offsets = (
            np.zeros(len(wall))
            if own.is_utc(name)
            else wall - Stamps(wall).on_clock(own.timezone, readings)[1]
        )
        is_zoned = own.timezone or own.is_utc(name) or (readings and (schema.timezone or schema.is_utc(name)))
        cells[name] = Stamps(wall, offsets if is_zoned else None)
    reader = RecordReader(cells, len(columns), Settings(schema), "the log")
    if optional is None:
        return read_columns(reader)
    wanted = set(optional)
    return reader.columns(
        [name for name, there in reader.known_as.items() if there in wanted and reader.kind(name)]
    )


def _vertices(vertices: Ints | None, own: Network, network: Network) -> Ints | None:
    if vertices is None:
        return None
    nodes = Labels(vertices, Names(own.nodes))
    if (unknown := ((found := nodes.numbers_in(network.node_names)) < 0) & (vertices >= 0)).any():
        raise InputError(f"the model's graph lacks the nodes {listing(set(nodes[unknown].tolist()))}")
    return found


def _renumbered(rows: Any, numbers: Ints) -> Any:
    if len(numbers) == rows.n_items and (numbers == np.arange(len(numbers))).all():
        return rows
    for field in rows.BY_PAIR:
        if (pairs := getattr(rows, field)) is not None:
            items = numbers[pairs.items]
            rows = replace(rows, **{field: Pairs.of_sizes(pairs.sizes, items)})
            if field != "observed" and (items < 0).any():
                rows = rows.keeping(field, items >= 0)
    if rows.banned is not None:
        rows = replace(rows, banned=np.setdiff1d(numbers[rows.banned], [-1]))
    if not isinstance(rows, Log):
        return rows
    if rows.pair_propensities is not None:
        raise InputError("pair propensities go by action number, so the log must have the model's actions")
    if rows.catalogue is not None:
        places = np.full(rows.n_items, -1)
        places[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
        rows = replace(rows, catalogue=rows.catalogue.rows_or_missing(places))
    return without_unknown_edges(rows)
