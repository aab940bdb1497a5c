"""What describes the items themselves: a table of action features, or a graph's own attributes."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Rows

from ..data import Columns, Labels, Schema
from ..data.spellings import one_spelling
from ..errors import InputError, listing, note
from ..graphs.network import Network
from ..names import Names, label
from .contents import is_path
from .context import read_context
from .frames import is_frame
from .header import Settings
from .records import open_reader
from .rows import finished_schema, read_columns

ACTIONS = ("action_id", "item", "item_id", "arm", "product", "product_id", "sku", "article", "article_id")
NOT_A_FEATURE = re.compile(
    r"(?i)(.*[_ :])?(id|osmid|gid|fid|name|ref|label|geometry|geom|wkt|shape)"
    r"|edge|link|segment|key|u|v|from|to"
)
MEASURE = re.compile(r"([-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?) ?(mph|km/?h|kph|m|t)?")
KILOMETRES_A_MILE = 1.609344
MAX_LEVELS = 100


def action_catalogue(source: Any, schema: Schema) -> Columns:
    """A row of features for each of a schema's actions, whose `attributes` gain their kinds.

    `source` is a table with a column of actions, or an array or a frame with a row an action in order.
    """
    if not (is_path(source) or is_frame(source) or isinstance(source, dict)):
        array = source if sparse.issparse(source) or np.ndim(source) != 1 else np.asarray(source)[:, None]
        actions, features = None, read_context(array).context
    else:
        actions, features, kinds = read_action_features(source, schema)
        schema.attributes = kinds | schema.attributes
    return in_order(features, actions, schema.actions)


def read_action_features(source: Any, known: Schema) -> tuple[Names | None, Columns, dict[str, str]]:
    """The actions that a table names, if it does, their features, and the kinds of those."""
    reader = open_reader(
        source, Settings(earlier=Schema(attributes=known.attributes), timezone=known.timezone)
    )
    name = reader.claim("action", [*known.named("action"), *ACTIONS]) or reader.claim("action", ["id"])
    actions = None
    if name is not None:
        codes, names = reader.labels(name, "action")
        repeated = np.ones(len(codes), bool)
        repeated[np.unique(codes, return_index=True)[1]] = False
        reader.refuse(name, repeated, "is listed twice")
        actions = Names(names[code] for code in codes.tolist())
    elif is_path(source):
        raise reader.lacks("has no column of actions")
    features = read_columns(reader)
    if not features.names:
        raise InputError(f"{reader.source} has no features beside the actions' names")
    return actions, features, finished_schema(reader).context


def in_order(
    features: Columns, described: Names | None, actions: Names, shown: Rows = slice(None)
) -> Columns:
    """The features of some actions. A minority of those `shown` may have none, as new ones do."""
    if described is None:
        if len(features) != len(actions):
            raise InputError(
                f"action_features has {len(features):,} rows, and there are {len(actions):,} actions"
            )
        return features
    rows = np.array(described.numbers(actions), int)
    if missing := [actions[action] for action in np.flatnonzero(rows < 0).tolist()]:
        if np.mean(rows[shown] < 0) >= 0.5:
            raise InputError(f"the table of action features has no row for {listing(missing)}")
        note(f"The table of action features has no row for {listing(missing)}.")
    return features.rows_or_missing(rows)


def edge_catalogue(network: Network) -> Columns:
    """A row an edge of the graph's numbers and short lists of levels. Ids, names and shapes are left out."""
    rows = [data for *_, data in network.graph.edges(data=True)]
    numbers, labels = {}, {}
    for key in {key: None for data in rows for key in data}:
        if NOT_A_FEATURE.fullmatch(name := str(key)):
            continue
        cells = [data.get(key) for data in rows]
        if set(map(type, cells)) <= {int, float, np.float64, type(None)}:
            values = np.array(cells, float)
        else:
            column = Labels.of(
                [None if cell is None or cell != cell else str(cell) for cell in map(_plain, cells)]
            )
            # OpenStreetMap gives an edge that was merged from several a list of their values.
            parts = [
                [part.strip(" '\"") for part in re.split("[;,]", text.strip("[]"))] for text in column.names
            ]
            values = np.array([*map(_measure, parts), np.nan])[column.codes]
            if 2 * np.isfinite(values).sum() <= (column.codes >= 0).sum():
                levels = Labels.of([*(label(min(each)) for each in parts), None])
                if 1 <= len(levels.names) <= min(MAX_LEVELS, max(2, len(rows) // 2)):
                    labels[name] = one_spelling(Labels(levels.codes[column.codes], levels.names))
                continue
        if np.isfinite(values).any():
            numbers[name] = np.where(np.isinf(values), np.nan, values)
    return Columns(np.array([*numbers.values()]).reshape(len(numbers), len(rows)).T, tuple(numbers), labels)


def _plain(cell: Any) -> Any:
    """Text for a list, and nothing for a shape or another object."""
    if isinstance(cell, list | tuple):
        return ";".join(map(str, cell))
    return cell if isinstance(cell, str | int | float | np.generic) else None


def _measure(parts: list[str]) -> float:
    found = [match for match in map(MEASURE.fullmatch, parts) if match]
    values = [float(match[1]) * (KILOMETRES_A_MILE if match[2] == "mph" else 1) for match in found]
    return sum(values) / len(values) if values else np.nan
