"""Tables of a set job: a line an impression, a shown action or a candidate."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Pairs
from ..errors import InputError, listing, note
from ..names import Names
from .catalogue import ACTIONS
from .feedback import PROPENSITIES, REWARDS, TOTALS, read_feedback, refuse_whole_sets
from .groups import Groups, Values
from .joining import action_numbers, every_item, sorted_actions
from .lists import read_lists
from .outcomes import depends_on_item, is_independent_of_action
from .reader import Reader
from .rows import context_names, never_repeats, read_users, read_weights, row_times, single_rows
from .wide_costs import distinct_pairs

IMPRESSIONS = ("impression_id", "request_id", "slate_id", "decision_id")
SHOWN = ("is_shown", "was_shown", "displayed")
LISTS = {
    "allowed": ("allowed_actions", "allowed_items", "available_actions", "eligible_actions", "candidates"),
    "forbidden": ("forbidden_actions", "forbidden_items", "excluded_actions", "out_of_stock"),
}
LIST_COLUMNS = (*LISTS, *chain(*LISTS.values()))
OF_A_LOG = ("reward", "total", "propensity", *REWARDS, *TOTALS, *PROPENSITIES)


@dataclass(frozen=True)
class Roles:
    """What the user said of a log's columns."""

    action: str | None = None
    reward: str | None = None
    propensity: str | None = None
    impression: str | None = None
    weight: str | None = None
    totals: bool | None = None


def read_impressions(reader: Reader, log: Roles | None = None, described: Names = Names()) -> dict[str, Any]:  # noqa: B008
    """The fields of a `log`, or else of requests. In training, `actions` too, with those that are `described`."""
    roles = log or Roles()
    impression = reader.claim("impression", IMPRESSIONS, roles.impression)
    action = (reader.require if log else reader.claim)("action", ACTIONS, roles.action)
    flag = reader.claim("shown", SHOWN) if action else None
    if action and not (log or flag) and reader.spelled([*OF_A_LOG, *reader.known.parts.get("reward", ())]):
        action = None  # what a log showed is not all that it could have
    groups, fields = _groups(reader, impression, is_one_request=bool(action and not log))
    codes, names = reader.labels(action, "action") if action else (np.empty(0, np.int32), [])

    known, listed = reader.known.actions, Names(names)
    lists = {role: each for role in LISTS if (each := _listed(reader, role, groups, [known, listed]))}
    if reader.fitted is None:
        allowed = lists["allowed"][2] if "allowed" in lists else ()
        others = listed.extended(chain((name for name in allowed if name != "*"), described))
        known = fields["actions"] = sorted_actions(others)
    numbers, fields["new_items"] = action_numbers(names, known)
    _refuse_names(reader, fields["new_items"])
    items = numbers[codes]
    limits = {role: _constraint(role, *each[1:], known, fields["new_items"]) for role, each in lists.items()}
    fields |= {"candidates": limits.get("allowed"), "excluded": limits.get("forbidden")}
    if action is None:
        return fields | (single_rows(reader) if groups.are_single else _context(reader, groups))

    shown = reader.flags(flag) if flag and log else np.full(len(reader), log is not None)
    lines = groups.in_order()
    offered = groups.pairs(lines, items)
    if (
        len(names) < len(codes)
        and not groups.are_single
        and len(pairs := Groups.by(items, groups.of_line)) < len(items)
    ):
        problem = f"is {'shown' if shown.all() else 'listed'} twice in one impression"
        reader.refuse(action, pairs.first[pairs.of_line] != np.arange(len(items)), problem)
    if (allowed := fields["candidates"]) is not None:
        is_allowed = allowed.find(groups.of_line, items) >= 0
        reader.refuse(action, shown & ~is_allowed, "is shown, but is not among the allowed actions")
    if not shown.all():
        fields["candidates"] = offered if allowed is None else offered.where(is_allowed[lines])
    chances = None
    if log:
        refuse_whole_sets(reader, action, codes, names)
        if fields["excluded"] is not None:
            is_forbidden = fields["excluded"].find(groups.of_line, items) >= 0
            reader.refuse(action, shown & is_forbidden, "is shown, but is forbidden")
        weights = read_weights(reader, log.weight)
        fields["weights"] = (
            None if weights is None else np.bincount(groups.of_line, weights) / np.bincount(groups.of_line)
        )
        fields |= read_feedback(reader, groups, items, shown, log.reward, log.propensity, log.totals)
        chances = fields.get("propensities") if groups.are_single and shown.all() and not lists else None
    fields |= _context(reader, groups, items, chances)
    if "offers" in fields:
        fields |= {"offered": offered, "offers": fields["offers"][lines]}
    return fields


def _groups(reader: Reader, name: str | None, is_one_request: bool) -> tuple[Groups, dict[str, Any]]:
    if name is None:
        reader.refuse_empty_rows() if not reader.schema.named("action") else None
        return Groups.by(np.zeros(len(reader))) if is_one_request else Groups.singletons(len(reader)), {}
    ids = reader.levels(name)
    reader.refuse(name, ids.codes < 0, "is no impression")
    groups = Groups.by(ids.codes)
    return groups, {"ids": np.fromiter(ids.names, object, len(ids.names))[ids.codes[groups.first]]}


def _context(
    reader: Reader, groups: Groups, items: Ints | None = None, chances: Floats | None = None
) -> dict[str, Any]:
    """Part the columns that describe an impression from those that describe its actions."""
    users, context, offers = read_users(reader), {}, dict[str, Values]()
    known = [
        name
        for name, there in reader.known_as.items()
        if there in reader.known.attributes and items is not None
    ]
    for name in known:
        reader.schema.attributes[name], reader.schema.columns[name] = reader.kind(name), "attribute"
    for name in context_names(reader):
        values, kind = reader.values(name), reader.schema.columns[name]
        shared, differs = groups.shared(values)
        # The lines of one impression may be stamped a moment apart.
        if differs is not None and kind in ("date", "time of day"):
            gaps = np.abs(values - shared[groups.of_line])[differs]
            differs = (
                None if kind != "date" or name in reader.known_as or np.median(gaps) < 86_400 else differs
            )
        if name in reader.known_as:
            advice = "" if reader.schema.named("impression") else "; give each request an `impression`"
            reader.refuse(name, differs, f"differs from the rest of its impression{advice}")
        elif differs is not None or (
            groups.are_single and name not in reader.kinds and _describes(values, kind, items, chances)
        ):
            if not never_repeats(reader, name, values):
                offers[name], reader.schema.attributes[name], reader.schema.columns[name] = (
                    values,
                    kind,
                    "attribute",
                )
            continue
        if not never_repeats(reader, name, shared):
            context[name] = shared
    columns = reader.columns(list(context), context, len(groups))
    fields = {
        "context": columns,
        "times": row_times(reader, columns, groups),
        "users": users and users[groups.first],
    }
    if offers:
        fields["offers"] = reader.columns(
            [*known, *offers], {name: reader.values(name) for name in known} | offers
        )
    elif known:
        fields["offers"] = reader.columns(known)
    return fields


def _describes(values: Values, kind: str, items: Any, chances: Floats | None) -> bool:
    """With one action a line: whether a column describes it, and is not just context that the logger used."""
    if kind in ("date", "time of day"):
        return depends_on_item(values, items, 0)
    independent = None if chances is None else is_independent_of_action(values, items, chances)
    return depends_on_item(values, items, 0.35) if independent is None else not independent


def _listed(reader: Reader, role: str, groups: Groups, known: list[Names]) -> tuple[str, Pairs, Names] | None:
    """The lists of an allowed or forbidden column, one an impression, and the names in them."""
    if (name := reader.claim(role, LISTS[role])) is None:
        return None
    cells, differs = groups.shared(reader.levels(name))
    reader.refuse(name, differs, "differs from the rest of its impression")

    def is_name(text: Any) -> bool:
        return any(each.number(text) >= 0 for each in known)

    lists, names = read_lists(cells, is_name)
    if names and all(
        str(each).lower() in ("true", "false", "yes", "no") and not is_name(each) for each in names
    ):
        reader.refuse(name, (lists.sizes > 0)[groups.of_line], "is not a list of actions, such as a;b")
    _refuse_names(reader, [each for each in names if not is_name(each)])
    return name, lists, names


def _constraint(role: str, lists: Pairs, names: Names, known: Names, new: Names) -> Pairs | None:
    numbers = np.array(known.numbers(names), int)
    for place in np.flatnonzero(numbers < 0).tolist():
        numbers[place] = -1 if (number := new.number(names[place])) < 0 else len(known) + number
    if unknown := [name for name, number in zip(names, numbers, strict=True) if number < 0 and name != "*"]:
        note(f"The {role} column names actions that the model does not have: {listing(unknown)}.")
    items, everything = numbers[lists.items], lists.sums(lists.items == names.number("*")) > 0
    if everything.all() and role == "allowed":
        return None
    whole = every_item(int(everything.sum()), len(known) + len(new) if everything.any() else 0)
    rows = np.r_[lists.rows[items >= 0], np.flatnonzero(everything)[whole.rows]]
    return distinct_pairs(rows, np.r_[items[items >= 0], whole.items], lists.n_rows) or every_item(
        lists.n_rows, 0
    )


def _refuse_names(reader: Reader, unknown: Any) -> None:
    """A model that was fitted on arrays could not tell which actions a table means by name."""
    fitted = reader.fitted
    if (
        fitted
        and not fitted.parts.get("action")
        and all(type(name) is int for name in fitted.actions.known[:1])
    ):
        if names := [name for name in unknown if isinstance(name, str) and name != "*"]:
            raise InputError(
                f"{reader.source} names actions, such as {names[0]!r}, but the model knows only their numbers; "
                "fit it on the log itself, as in `fit(read_log(...))`"
            )
