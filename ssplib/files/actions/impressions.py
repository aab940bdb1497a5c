"""Tables of a set job: a line an impression, a shown action or a candidate."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ...data import Labels
from ...data.indexing import pair_keys
from ...data.spellings import one_spelling
from ...names import Names
from ..catalogue import ACTIONS
from ..conforming import action_numbers, sorted_actions
from ..dependence import are_typos, depends_on_item, is_independent_of_action
from ..groups import Groups, Values
from ..reader import FLAGS, Reader
from ..rows import USERS, context_names, never_repeats, read_users, read_weights, single_rows
from ..times import row_times
from .constraints import AVAILABLE, LISTS, numbered, read_listed, read_unavailable, refuse_names
from .feedback import POSITIONS, PROPENSITIES, REWARDS, TOTALS, read_feedback, refuse_whole_sets

IMPRESSIONS = ("impression_id", "request_id", "slate_id", "decision_id")
SHOWN = ("is_shown", "was_shown", "displayed")
OF_A_LOG = ("total", *REWARDS, *TOTALS, *PROPENSITIES)
DISCOUNT = 0.35  # how far a feature of an action may move, as a share of its spread over all actions


@dataclass(frozen=True)
class Roles:
    """What the user said of a log's columns."""

    action: str | None = None
    reward: str | None = None
    propensity: str | None = None
    impression: str | None = None
    weight: str | None = None
    totals: bool | None = None


def read_set_requests(reader: Reader) -> dict[str, Any]:
    """The fields of `Requests`. Lines with an action are candidates: of one request, unless ids part them."""
    impression, action = reader.claim("impression", IMPRESSIONS), reader.claim("action", ACTIONS)
    reader.schema.columns |= dict.fromkeys(reader.holding("position", POSITIONS), "position")
    if action and not reader.claim("shown", SHOWN) and _is_log(reader):
        action = None  # what a log showed is not all that it could have
    groups, ids = _groups(reader, impression)
    if impression is None:
        reader.refuse_empty_rows()
        groups = Groups.by(np.zeros(len(reader))) if action else groups
    barred = read_unavailable(reader, groups) if action else None
    fields, items = _actions(reader, action, groups, ())
    if action is None:
        return fields | ids | (single_rows(reader) if groups.are_single else _context(reader, groups))
    _offer(fields, groups, items, are_all=True)
    if barred is not None:
        candidates, gone = fields["candidates"], fields["offered"].where(barred[groups.in_order()])
        fields["candidates"] = candidates.where(gone.find(candidates.rows, candidates.items) < 0)
    return fields | ids | _context(reader, groups, items, fields["offered"])


def read_set_log(reader: Reader, roles: Roles, described: Iterable[Any]) -> dict[str, Any]:
    """The fields of a `Log`. In training also its `actions`, with those that are only `described`."""
    weights = read_weights(reader, roles.weight)
    groups, ids = _groups(reader, reader.claim("impression", IMPRESSIONS, roles.impression))
    if weights is not None:
        weights, differs = groups.shared(weights)
        problem = "differs from the rest of its impression; keep or drop whole impressions, and weigh those"
        reader.refuse(reader.schema.named("weight")[0], differs, problem)
    action, flag = reader.require("action", ACTIONS, roles.action), reader.claim("shown", SHOWN)
    shown = reader.flags(flag) if flag else np.ones(len(reader), bool)
    for name in reader.spelled(AVAILABLE[:-1]) if reader.fitted is None else ():
        if {FLAGS.get(str(cell).lower()) for cell in reader.levels(name).names} == {1}:
            reader.ignore(name, "always true")  # as context, it could not rule a candidate out
    fields, items = _actions(reader, action, groups, described)
    allowed, forbidden = fields["candidates"], fields["excluded"]
    if allowed is not None:
        problem = "is shown, but is not among the allowed actions"
        reader.refuse(action, shown & (allowed.find(groups.of_line, items) < 0), problem)
    if forbidden is not None:
        reader.refuse(
            action, shown & (forbidden.find(groups.of_line, items) >= 0), "is shown, but is forbidden"
        )
    _offer(fields, groups, items, are_all=not shown.all())
    fields |= read_feedback(reader, groups, items, shown, roles.reward, roles.propensity, roles.totals)
    # Weights undo a logger's preferences only where it could have shown anything.
    is_free = groups.are_single and fields["candidates"] is None and forbidden is None
    rows = _context(reader, groups, items, fields["offered"], fields.get("propensities") if is_free else None)
    return fields | ids | rows | {"weights": weights}


def _is_log(reader: Reader) -> bool:
    """Whether a table has a log's outcomes. A candidate's `revenue` or a basket's `total` only look so."""
    trained = reader.known.named("reward", "total", "propensity", "slot probability")
    if reader.spelled(["reward", "propensity", *trained]):
        return True
    if (doubtful := reader.spelled(OF_A_LOG)) and trained:
        raise reader.lacks(
            f"could hold candidates or, with {doubtful[0]!r}, be a log; remove that, or call it `reward`"
        )
    return bool(doubtful)


def _groups(reader: Reader, name: str | None) -> tuple[Groups, dict[str, Any]]:
    if name is None:
        return Groups.singletons(len(reader)), {}
    ids = reader.levels(name)
    reader.refuse(name, ids.codes < 0, "is no impression")
    groups = Groups.by(ids.codes)
    return groups, {"ids": np.fromiter(ids.names, object, len(ids.names))[ids.codes[groups.first]]}


def _actions(
    reader: Reader, name: str | None, groups: Groups, described: Iterable[Any]
) -> tuple[dict[str, Any], Ints]:
    """The fields that name and limit the actions, and each line's action."""
    codes, names = reader.labels(name, "action") if name else (np.empty(0, np.int32), [])
    if name and reader.fitted is None:
        codes, names = _without_twins(reader, name, Labels(codes, Names(names)), groups, described)
    known, here, fields = reader.known.actions, Names(names), dict[str, Any]()

    def is_name(text: Any) -> bool:
        return known.number(text) >= 0 or here.number(text) >= 0

    lists = {role: read_listed(reader, role, groups, is_name) for role in LISTS}
    actions = known
    if reader.fitted is None:
        allowed = (each for each in lists["allowed"][1] if each != "*") if lists["allowed"] else ()
        actions = fields["actions"] = sorted_actions(here.extended(chain(allowed, described)))
        refuse_whole_sets(reader, name or "", codes, names)
    numbers, fields["new_items"] = (
        (np.arange(len(names)), Names()) if actions == here else action_numbers(names, actions)
    )
    refuse_names(reader, fields["new_items"])
    if name and tuple in map(type, fields["new_items"]):
        is_list = np.array([type(each) is tuple for each in names])
        reader.refuse(
            name, is_list[codes], "is a list; give each candidate a row, or call the list `allowed`"
        )
    for field, role in (("candidates", "allowed"), ("excluded", "forbidden")):
        fields[field] = (listed := lists[role]) and numbered(role, *listed, actions, fields["new_items"])
    items = numbers[codes]
    if name and not groups.are_single:
        keys = pair_keys(groups.of_line, items)
        if not np.diff(np.sort(keys)).all():
            same = Groups.by(keys)
            reader.refuse(
                name, same.first[same.of_line] != np.arange(len(keys)), "is twice in one impression"
            )
    return fields, items


def _without_twins(
    reader: Reader, name: str, actions: Labels, groups: Groups, described: Iterable[Any]
) -> tuple[Ints, list[Any]]:
    """`hat` and `HAT` are two actions only if one impression, or the table of features, has such a pair."""
    if (merged := one_spelling(actions)) is not actions:
        listed = Labels.of(list(described))
        n_pairs = [len(Groups.by(groups.of_line, each.codes)) for each in (actions, merged)]
        if n_pairs[0] == n_pairs[1] and one_spelling(listed) is listed:
            actions = reader.without_twins(name, actions)
    return actions.codes, list(actions.names)


def _offer(fields: dict[str, Any], groups: Groups, items: Ints, are_all: bool) -> None:
    """Add the lines as pairs, and as the only candidates if they `are_all` that was on offer."""
    offered = fields["offered"] = groups.pairs(groups.in_order(), items)
    if are_all:
        allowed = fields["candidates"]
        fields["candidates"] = (
            offered if allowed is None else offered.where(allowed.find(offered.rows, offered.items) >= 0)
        )


def _context(
    reader: Reader,
    groups: Groups,
    items: Ints | None = None,
    offered: Any = None,
    chances: Floats | None = None,
) -> dict[str, Any]:
    """Part the columns that describe an impression from those that describe its actions."""
    users, context, attributes = read_users(reader), {}, []
    for name, there in reader.known_as.items() if items is not None else ():
        if there in reader.known.attributes:
            attributes.append(name)
            reader.schema.attributes[name] = reader.known.attributes[there]
            reader.schema.columns[name] = "attribute"
    for name in context_names(reader):
        values, kind = reader.values(name), reader.schema.columns[name]
        shared, differs = groups.shared(values)
        if differs is not None and reader.schema.named("reward", "total") and are_typos(values, differs):
            differs = None
        # The lines of one impression may be stamped a moment apart.
        if differs is not None and kind in ("date", "time of day"):
            is_close = (
                name in reader.known_as or np.median(abs(values - shared[groups.of_line])[differs]) < 86_400
            )
            differs = None if is_close else differs
        if name in reader.known_as:
            advice = "" if reader.schema.named("impression") else "; give each request an `impression`"
            reader.refuse(name, differs, f"differs from the rest of its impression{advice}")
        is_open = groups.are_single and name not in reader.kinds and name not in reader.known_as
        is_attribute = differs is not None or (is_open and _describes(values, kind, items, chances))
        if never_repeats(reader, name, values if is_attribute else shared):
            continue
        if is_attribute:
            attributes.append(name)
            reader.schema.attributes[name], reader.schema.columns[name] = kind, "attribute"
        else:
            context[name] = shared
    if users is not None:
        column, (users, differs) = users, groups.shared(users)
        if differs is not None and not are_typos(column, differs):
            problem = "differs from the rest of its impression; give each request its own `impression`"
            reader.refuse(reader.named([*reader.known.parts.get("user", ()), *USERS])[0], differs, problem)
    times = row_times(reader)
    return {
        "context": reader.assembled(context, len(groups)),
        "times": None if times is None else times[groups.first],
        "users": users,
        "offered": offered if attributes else None,
        "offers": reader.columns(attributes)[groups.in_order()] if attributes else None,
    }


def _describes(values: Values, kind: str, items: Any, chances: Floats | None) -> bool:
    """With one action a line: whether a column describes it, and is not just context that the logger used."""
    if kind in ("date", "time of day"):
        return depends_on_item(values, items)
    independent = None if chances is None else is_independent_of_action(values, items, chances)
    return depends_on_item(values, items, DISCOUNT) if independent is None else not independent
