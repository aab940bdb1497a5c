"""Several tables or logs as one. Columns and items go by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from ..data import Columns, Labels, Log, Pairs, Schema
from ..errors import InputError, note
from ..graphs.network import Network
from ..names import Names
from .conforming import conformed, sorted_actions
from .costs.units import edge_means, refuse_other_unit
from .edge_names import refuse_case_twins
from .groups import every_item
from .header import Settings, loose
from .outcomes import without_outcomes

FILLERS = {"totals": np.nan, "trips": False, "weights": 1.0, "sources": -1, "targets": -1, "lines": 0}


def read_each(
    source: Any, settings: Settings, read: Callable[[Any, Settings], Log], lists: Sequence[str]
) -> Log:
    """One source, or a list of them joined. Each table is read like those before it.

    `lists` names the columns whose cells are lists.
    """
    are_several = isinstance(source, list | tuple) and source and not _is_record(source[0], lists)
    sources = source if are_several else [source]
    fitted, logs = settings.fitted, list[Log]()
    for each in sources:
        earlier = _merged([log.schema for log in logs]) if logs and fitted is None else None
        logs.append(read(each, replace(settings, earlier=earlier)))
    log = logs[0] if len(logs) == 1 else _joined(logs, fitted)
    # A log has been screened already, perhaps with the user's word on some columns.
    spared = [name for each in sources if isinstance(each, Log) for name in each.schema.kinds]
    return log if fitted else without_outcomes(log, [*spared, *(settings.kinds or ())])


def _is_record(source: Any, lists: Sequence[str]) -> bool:
    """Whether it is one row of a table. A dict of columns has a list for its outcome, and for its items."""
    if not isinstance(source, dict):
        return False
    keys = [key for key, value in source.items() if isinstance(value, Sized) and not isinstance(value, str)]
    return len(keys) < 2 or {*map(loose, keys)} <= {*map(loose, lists)}


def _merged(schemas: Sequence[Schema]) -> Schema:
    """Every column of some schemas, with the part that the first to use it gave it."""
    merged = replace(schemas[0])
    for schema in schemas[1:]:
        settled = Names(name for name in merged.columns if merged.reasons.get(name) != "empty")
        new = {name: part for name, part in schema.columns.items() if settled.find(name) is None}
        merged.columns = merged.columns | new
        merged.attributes = merged.attributes | {
            n: k for n, k in schema.attributes.items() if settled.find(n) is None
        }
        merged.reasons = {name: why for name, why in merged.reasons.items() if name not in new}
        merged.reasons |= {name: why for name, why in schema.reasons.items() if name in new}
        merged.date_styles = schema.date_styles | merged.date_styles
    return merged


def _joined(logs: list[Log], fitted: Schema | None) -> Log:
    schema, actions = fitted or _merged([log.schema for log in logs]), Names(fitted.actions if fitted else ())
    for log in logs:
        actions = actions.extended([*log.schema.actions, *log.new_items])
    every = replace(schema, actions=actions if fitted else sorted_actions(actions))
    networks = [log.schema.network for log in logs if log.schema.network]
    if any(each.edges != networks[0].edges for each in networks):
        graphs = [each.graph for each in networks]
        if len({graph.is_directed() for graph in graphs}) > 1:
            raise InputError(
                "some of the logs have a directed graph and some do not, so they cannot be joined"
            )
        if any(graph.is_multigraph() for graph in graphs):
            graphs = [(nx.MultiDiGraph if graph.is_directed() else nx.MultiGraph)(graph) for graph in graphs]
        every.network = Network.from_graph(nx.compose_all(graphs))
        refuse_case_twins(every.network.graph, "the joined log")
    logs = [conformed(log, every, strict=False) for log in logs]

    for number, log in enumerate(logs[1:] if networks else (), 2):
        refuse_other_unit(log, edge_means(logs[0]), f"log {number}", "the first")
    parts = {name: _end_to_end(name, logs, [*map(len, logs)]) for name in Log.BY_ROW}
    for field, followers in Log.BY_PAIR.items():
        if any(getattr(log, field) is not None for log in logs):
            width = every.n_items if field == "candidates" else 0
            given = [(log, getattr(log, field)) for log in logs]
            pairs = [every_item(len(log), width) if each is None else each for log, each in given]
            parts[field] = Pairs.join(pairs)
            parts |= {name: _end_to_end(name, logs, [*map(len, pairs)]) for name in followers}
    catalogue = None
    for each in (log.catalogue for log in logs if log.catalogue is not None):
        catalogue = each if catalogue is None else catalogue.filled_from(Columns.join([each, catalogue[:0]]))
    new_items = Names(actions.known[len(fitted.actions) :] if fitted else ())
    return Log(schema=fitted or every, new_items=new_items, catalogue=catalogue, **parts)


def _end_to_end(name: str, logs: list[Log], sizes: list[int]) -> Any:
    """One field of several logs, with something neutral for those that lack it."""
    values = [getattr(log, name) for log in logs]
    if (example := next((value for value in values if value is not None), None)) is None:
        return None
    for place in (place for place, value in enumerate(values) if value is None):
        if isinstance(example, Columns | Labels):
            blank = Columns.empty(sizes[place])
            values[place] = blank if isinstance(example, Columns) else blank.label(name)
        elif name in FILLERS or (name == "positions" and logs[place].observed.sizes.max() == 1):
            values[place] = np.full(sizes[place], FILLERS.get(name, 0))
        elif name in ("ids", "times", "positions"):
            if name != "ids":
                note(f"Some of the logs have no {name}, so those of the others are not used.")
            return None
        else:
            advice = "; where the logger never explored, add a `propensity` of 1" * (name == "propensities")
            raise InputError(
                f"only some of the logs have {name.replace('_', ' ')}, so they cannot be joined{advice}"
            )
    return example.join(values) if isinstance(example, Columns | Labels) else np.concatenate(values)
