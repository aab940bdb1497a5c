"""What a row has in either job: its context, its time and its user."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..data import Columns, Labels, Log, Schema
from ..errors import InputError, listing
from ..names import Names
from .groups import Values
from .kinds import NAMELESS
from .reader import Reader
from .times import row_times

USERS = ("user_id", "customer_id", "visitor_id")
MIN_ROWS_OF_IDS = 200


def context_names(reader: Reader) -> list[str]:
    """The columns that may be context, with their kinds settled. Call it once the roles are claimed."""
    fitted = reader.fitted
    if fitted is None:
        return [name for name in reader.free() if reader.kind(name) != "ignored"]
    wanted = fitted.context
    if not fitted.by_name:
        given = [name for name in reader.free() if not NAMELESS.fullmatch(name.lower())]
        if len(given) != len(fitted.columns):
            raise InputError(
                f"{reader.source} has {len(given)} columns, and the model was fitted on {len(fitted.columns)}"
            )
        given = list(fitted.columns) if set(given) == set(fitted.columns) else given
        reader.known_as = {
            here: known for here, known in zip(given, fitted.columns, strict=True) if known in wanted
        }
        reader.schema.columns |= dict.fromkeys(given, "ignored")
    names = [here for here, known in reader.known_as.items() if known in wanted]
    if len(names) < len(wanted):
        missing = sorted(wanted.keys() - set(reader.known_as.values()))
        raise reader.lacks(f"lacks columns that the model was fitted on: {listing(missing)}")
    reader.schema.columns |= {name: wanted[reader.known_as[name]] for name in names}
    return names


def never_repeats(reader: Reader, name: str, values: Values) -> bool:
    """Ignore a category that is an id of the row, and say whether this is one."""
    if not isinstance(values, Labels) or name in reader.kinds or name in reader.known_as:
        return False
    head = values.codes[:10_000]
    if is_id := len(head) >= MIN_ROWS_OF_IDS and len(np.unique(head)) == len(head):
        reader.ignore(name, "never repeats")
    return is_id


def read_columns(reader: Reader) -> Columns:
    """The context of a table with a line a row."""
    names = context_names(reader)
    categories = [
        name for name in names if reader.fitted is None and reader.schema.columns[name] == "category"
    ]
    ids = {name for name in categories if never_repeats(reader, name, reader.values(name))}
    return reader.columns([name for name in names if name not in ids])


def single_rows(reader: Reader, time: str | None = None) -> dict[str, Any]:
    """The users, context and times of a table with a line a row."""
    return {"users": read_users(reader), "context": read_columns(reader), "times": row_times(reader, time)}


def read_users(reader: Reader) -> Labels | None:
    """Who each line is for. The column is context too if the user or the model says so."""
    names = reader.named([*reader.known.parts.get("user", ()), *USERS] if reader.known.by_name else [])
    names = [name for name in names if name not in reader.schema.columns]
    if not names or reader.kinds.get(names[0]) == "ignored":
        return None
    if names[0] not in reader.kinds and names[0] not in reader.known_as:
        reader.schema.columns[names[0]] = "user"
    return reader.without_twins(names[0], reader.levels(names[0]))


def read_weights(reader: Reader, given: str | None) -> Floats | None:
    """How much each line counts, if the user named such a column, now or in training."""
    if given is None and not reader.spelled(reader.known.parts.get("weight", ())):
        return None
    weights = reader.finite_numbers(name := reader.require("weight", given=given))
    reader.refuse(name, ~(weights >= 0), "is not a weight of 0 or more")
    reader.refuse(name, np.full(len(weights), not weights.any()), "is every row's weight, so none counts")
    return weights


def finished_schema(reader: Reader, **items: Any) -> Schema:
    """The schema of training, or else the one that this table has shown, with the names of its `items`."""
    if reader.fitted is not None:
        return reader.fitted
    schema, rename = reader.schema, reader.known_as.get
    parts = {rename(name, name): schema.columns.get(name, "ignored") for name in reader.header}
    attributes = {rename(name, name): kind for name, kind in schema.attributes.items()}
    dates = schema.date_styles.keys() - schema.named("ignored")
    styles = {rename(name, name): schema.date_styles[name] for name in sorted(dates)}
    return replace(schema, columns=parts, attributes=attributes, date_styles=styles, **items)


def finished_log(reader: Reader, fields: dict[str, Any], **items: Any) -> Log:
    """A `Log` of some fields, which knows the table that its lines come from."""
    origins = Labels(np.zeros(len(fields["context"]), np.int32), Names([f"{reader.source}, {reader.unit}"]))
    return Log(schema=finished_schema(reader, **items), origins=origins, **fields)
