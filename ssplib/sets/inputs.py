"""The boundary: check a log's arrays against each other, once, and make a `Log` of them."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from oracles.arrays import Floats, Ints

from ..data import Log, Pairs, Requests, Schema
from ..errors import InputError, listing
from ..files.arguments import numbers, refuse, weighted
from ..files.catalogue import action_catalogue
from ..files.context import read_context
from ..files.frames import is_frame
from ..files.logs import read_log
from ..files.outcomes import without_outcomes
from ..files.requests import read_requests
from ..limits import MAX_ACTIONS, check_limit
from ..names import Names
from .arguments import action_numbers, allowed_mask, check_actions, constraints, forbidden_matrix

# Anything smaller is a zero that was rounded badly, and its weight would overflow when cubed.
LEAST_PROPENSITY = 1e-50


def make_log(
    X: Any,
    rewards: Any = None,
    shown: Any = None,
    propensities: Any = None,
    allowed: Any = None,
    *,
    forbidden: Any = None,
    slot_probabilities: Any = None,
    pair_propensities: Any = None,
    positions: Any = None,
    sample_weight: Any = None,
    action_features: Any = None,
    n_actions: int | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Log:
    """A `Log` from the arguments of `SetSelect.fit`. Without `rewards`, `X` is a log, a table, or several.

    With a model's `schema` the rows are read as in training, and further actions are new items. `reading`
    holds options for `read_log`.
    """
    by_slot = {"propensities": propensities, "slot_probabilities": slot_probabilities, "positions": positions}
    by_slot = {name: value for name, value in by_slot.items() if value is not None}
    pairs = None if pair_propensities is None else numbers("pair_propensities", pair_propensities)
    if rewards is None:
        arrays = {"shown": shown, "allowed": allowed, "forbidden": forbidden, **by_slot}
        if given := [name for name, value in arrays.items() if value is not None]:
            raise InputError(f"pass rewards beside {listing(given)}, or a log that holds them all")
        log = read_log(X, action_features=action_features, schema=schema, **reading)
        _refuse_clicks_alone(log)
        if pairs is not None:
            _checked_diagonal(pairs, log.observed.slots(), log.n_items, None)
            log = replace(log, pair_propensities=pairs)
        return weighted(log, sample_weight)

    if reading:
        raise InputError(f"unexpected beside arrays of rewards: {listing(reading)}")
    rows = read_context(X, schema)
    rewards = numbers("rewards", rewards, len(rows))
    mask, forbidden = allowed_mask(allowed), forbidden_matrix(forbidden, len(rows))
    least, n_actions = 1 if schema is None else schema.n_items, _stated_actions(n_actions, action_features)
    if shown is None:
        if by_slot or pairs is not None:
            raise InputError("propensities and positions describe the shown actions, so pass shown too")
        _check_full_shape(rewards, n_actions, least)
        n_actions = rewards.shape[1]
    else:
        shown = action_numbers("shown", shown, len(rows))
        widths = [array.shape[-1] for array in (mask, pairs) if array is not None]
        highest = max(shown.max(initial=0) + 1, 0 if forbidden is None else forbidden.shape[1])
        n_actions = n_actions or int(max(widths[0] if widths else highest, least))
    check_limit("actions", n_actions, MAX_ACTIONS)
    rows = replace(
        _with_actions(rows, n_actions, schema), **constraints(mask, forbidden, len(rows), n_actions)
    )
    seen = (
        _every_reward(rows, rewards)
        if shown is None
        else _shown_rewards(rows, rewards, shown, by_slot, pairs)
    )
    catalogue = None if action_features is None else action_catalogue(action_features, rows.schema)
    log = Log(**rows.parts(), **seen, catalogue=catalogue)
    return weighted(log if schema else without_outcomes(log), sample_weight)


def make_requests(X: Any, schema: Schema, allowed: Any = None, forbidden: Any = None) -> Requests:
    """`Requests` from the arguments of `SetSelect.predict`."""
    first = X[0] if isinstance(X, list) and X else X
    is_table = isinstance(first, Requests | Mapping) or isinstance(X, str | PathLike)
    is_table |= is_frame(X) and "action" in schema.parts
    rows = read_requests(X, schema) if is_table else read_context(X, schema)
    parts = constraints(
        allowed_mask(allowed), forbidden_matrix(forbidden, len(rows)), len(rows), rows.n_items
    )
    if any(getattr(rows, name) is not None for name in parts):
        raise InputError("these requests list their own allowed or forbidden actions, so pass no others")
    return replace(rows, **parts) if parts else rows


def _refuse_clicks_alone(log: Log) -> None:
    """An inner join with the clicks leaves only rows that earned, and gaps among the slots."""
    if log.positions is None or (log.propensities is None and log.slot_probabilities is None):
        return
    earned = log.values if log.totals is None else log.totals
    has_gaps = np.mean(log.positions >= log.observed.sizes[log.rows]) > 0.1
    if has_gaps and earned.min() == earned.max() != 0:
        raise InputError(
            f"every action in this log earned {earned[0]:g}, and some slots are missing. Keep the shown "
            "actions that earned nothing, with a reward of 0, as a left join does"
        )


def _stated_actions(n_actions: int | None, action_features: Any) -> int | None:
    if action_features is None:
        return n_actions
    if len(shape := np.shape(action_features)) != 2:
        raise InputError(f"action_features must be actions x features; got {shape}")
    if n_actions not in (None, shape[0]):
        raise InputError(f"action_features must have a row for each of {n_actions} actions; got {shape[0]}")
    return shape[0]


def _with_actions(rows: Requests, n_actions: int, trained: Schema | None) -> Requests:
    if trained is None:
        return replace(rows, schema=replace(rows.schema, actions=Names(range(n_actions))))
    return replace(rows, new_items=Names(range(trained.n_items, n_actions)))


def _check_full_shape(rewards: Floats, n_actions: int | None, least_actions: int) -> None:
    if rewards.ndim != 2 or rewards.shape[1] < least_actions or n_actions not in (None, rewards.shape[1]):
        raise InputError(
            f"without shown, rewards must be rows x actions ({n_actions or f'{least_actions} or more'}); got "
            f"shape {rewards.shape}. In a scikit-learn search, shown reaches score only after "
            "sklearn.set_config(enable_metadata_routing=True)"
        )


def _every_reward(rows: Requests, rewards: Floats) -> dict[str, Any]:
    if not (mask := rows.allowed()).any():
        raise InputError("no action is allowed in any row, so the log has no reward")
    refuse("rewards", rewards, mask & ~np.isfinite(rewards), "without shown, every allowed action needs one")
    return {"observed": Pairs.of_mask(mask), "values": rewards[mask]}


def _shown_rewards(
    rows: Requests, rewards: Floats, shown: Ints, by_slot: dict[str, Any], pairs: Floats | None
) -> dict[str, Any]:
    if not (filled := shown >= 0).any():
        raise InputError("shown holds no action, so the log has no reward")
    check_actions("shown", shown, rows.n_items, rows.allows)
    if {"propensities", "slot_probabilities"} <= by_slot.keys():
        raise InputError("pass propensities or slot_probabilities, not both")
    slots = {
        name: (_positions if name == "positions" else _probabilities)(name, values, shown)
        for name, values in by_slot.items()
    }
    if pairs is not None:
        own = _checked_diagonal(pairs, shown, rows.n_items, slots.get("propensities"))
        slots |= {} if "slot_probabilities" in slots else {"propensities": own}
    parts = {name: values[filled] for name, values in slots.items()}
    parts |= {"observed": Pairs.of_slots(shown), "pair_propensities": pairs}
    if rewards.ndim == 1 and shown.shape[1] > 1:
        used = filled.any(axis=1)
        refuse("rewards", rewards, used & ~np.isfinite(rewards), "a shown set needs a finite total")
        return parts | {"values": np.full(filled.sum(), np.nan), "totals": np.where(used, rewards, 0)}
    rewards = _like_shown("rewards", rewards, shown)
    refuse("rewards", rewards, filled & ~np.isfinite(rewards), "a shown action needs a finite reward")
    return parts | {"values": rewards[filled]}


def _positions(name: str, values: Any, shown: Ints) -> Any:
    """Rows x slots, counted from 0. One row of them may serve for all."""
    slots = numbers(name, values)
    slots = np.tile(slots, (len(shown), 1)) if slots.shape == shown.shape[1:] else slots
    slots = _like_shown(name, slots, shown)
    valid = (slots >= 0) & (slots < MAX_ACTIONS) & (slots == np.floor(slots))
    refuse(name, slots, (shown >= 0) & ~valid, "slots are whole numbers, counted from 0 or from 1")
    return np.where(shown >= 0, slots - min(slots[shown >= 0].min(), 1), 0).astype(np.int32)


def _like_shown(name: str, values: Floats, shown: Ints) -> Floats:
    values = values[:, None] if values.ndim == 1 else values
    if values.shape != shown.shape:
        raise InputError(f"{name} must match shown, {shown.shape}; got shape {values.shape}")
    return values


def _probabilities(name: str, values: Any, shown: Ints) -> Floats:
    """Rows x slots, with 1 in the empty slots."""
    chances = np.where(shown >= 0, _like_shown(name, numbers(name, values, len(shown)), shown), 1)
    valid = (chances > 0) & (chances <= 1 + 1e-6)
    refuse(name, chances, ~valid, "the probability of a shown action must be above 0 and at most 1")
    return chances.clip(LEAST_PROPENSITY, 1)


def _checked_diagonal(pairs: Floats, shown: Ints, n_actions: int, propensities: Floats | None) -> Floats:
    """Check pair propensities, and return the shown actions' own propensities from their diagonal."""
    name, shape = "pair_propensities", (len(shown), n_actions, n_actions)
    if pairs.shape not in (shape, shape[1:]):
        raise InputError(f"{name} must have shape {shape[1:]}, or {shape} for one a row; got {pairs.shape}")
    refuse(name, pairs, ~((pairs >= -1e-9) & (pairs <= 1 + 1e-6)), "expected a probability")
    refuse(name, pairs, np.abs(pairs - pairs.mT) > 1e-6, "the chance of a and b must equal that of b and a")
    diagonal = np.broadcast_to(pairs.diagonal(axis1=-2, axis2=-1), shape[:2])
    own = _probabilities(f"the diagonal of {name}", np.take_along_axis(diagonal, shown, axis=1), shown)
    if propensities is not None:
        differs = ~np.isclose(propensities, own, rtol=0.01, atol=1e-4)
        refuse("propensities", propensities, differs, f"the diagonal of {name} disagrees")
    return own
