"""Logs of shown actions: a table with a line an action, or Vowpal Wabbit text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..data import Log, Schema
from ..errors import InputError
from ..names import Names
from .actions.constraints import LIST_COLUMNS
from .actions.impressions import Roles, read_set_log
from .actions.vowpal_wabbit import is_vowpal_wabbit, read_vowpal_wabbit
from .catalogue import in_order, read_action_features
from .conforming import conformed
from .header import Settings
from .joining import read_each
from .records import open_reader
from .rows import finished_log
from .unused import note_unused


def read_log(
    source: Any,
    *,
    action: str | None = None,
    reward: str | None = None,
    propensity: str | None = None,
    impression: str | None = None,
    weight: str | None = None,
    totals: bool | None = None,
    action_features: Any = None,
    kinds: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    schema: Schema | None = None,
) -> Log:
    """Read what was shown, what it earned, and the context.

    Args:
        source: a CSV, TSV, Parquet, xlsx or Vowpal Wabbit file, a frame, a dict of columns, a `Log`, or a
            list of those.
        action, reward, propensity, impression: the columns, where their names are not common ones.
        weight: a column that says how much each impression counts in fitting.
        totals: whether the reward is that of the whole set. None: tell from the log.
        action_features: a table or frame with a row an action.
        kinds: how to read some columns: "number", "category", "date" or "ignored".
        day_first: how to read `03/04/2024`, where the dates themselves do not tell.
        timezone: the local clock, such as "America/New_York".
        schema: a model's, to read the log as in training. Actions that it lacks become `new_items`.
    """
    if schema is not None and schema.network is not None:
        raise InputError("a log of shown actions needs the schema of a set model")
    roles = Roles(action, reward, propensity, impression, weight, totals)
    described, features, feature_kinds = None, None, dict[str, str]()
    if action_features is not None:
        like = schema or Schema({action: "action"} if action else {}, timezone=timezone)
        described, features, feature_kinds = read_action_features(action_features, like)

    def read(table: Any, settings: Settings) -> Log:
        if isinstance(table, Log):
            return conformed(table, schema or table.schema)
        if is_vowpal_wabbit(table, schema):
            if roles != Roles() or kinds or features is not None:
                raise InputError(f"{table} is Vowpal Wabbit text, which has no columns to name")
            return read_vowpal_wabbit(table, schema)
        reader = open_reader(table, settings, LIST_COLUMNS)
        fields = read_set_log(reader, roles, described or ())
        note_unused(reader)
        return finished_log(reader, fields, actions=fields.pop("actions", None))

    log = read_each(source, Settings(schema, None, kinds, day_first, timezone), read, LIST_COLUMNS)
    if features is not None:
        actions = Names([*log.schema.actions, *log.new_items])
        if described is None and actions != Names(range(len(actions))):
            raise InputError("action_features has no column of actions; call it `action`")
        log = replace(log, catalogue=in_order(features, described, actions, np.unique(log.items)))
    if feature_kinds and schema is None:
        return replace(log, schema=replace(log.schema, attributes=feature_kinds | log.schema.attributes))
    return log
