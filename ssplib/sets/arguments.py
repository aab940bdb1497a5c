"""The arguments that name actions by number: those shown, allowed or forbidden."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from oracles.arrays import Ints, Mask, Matrix

from ..data import Pairs
from ..errors import InputError
from ..files.arguments import numbers, refuse
from ..limits import MAX_ACTIONS


def action_numbers(name: str, values: Any, n_rows: int | None = None) -> Ints:
    """Rows x slots of actions, with -1 for an empty slot. One dimension means one action a row."""
    if getattr(values, "dtype", None) == np.bool_:
        raise InputError(f"{name} must hold action numbers, not a boolean mask")
    array = numbers(name, values, n_rows, padding=-1)
    if array.ndim > 2:
        raise InputError(f"{name} must be rows x slots; got shape {array.shape}")
    array = array[:, None] if array.ndim == 1 else array
    valid = (array == np.floor(array)) & (array >= -1) & (array < MAX_ACTIONS)
    refuse(name, array, ~valid, f"actions are numbered from 0 to at most {MAX_ACTIONS - 1:,}, and -1 is none")
    return array.astype(np.intp)


def check_actions(name: str, actions: Ints, n_actions: int, allows: Callable[[Ints, Ints], Mask]) -> None:
    """Refuse an action (rows x slots) that is out of range, repeated in its row, or not allowed there."""
    ordered = np.sort(actions, axis=1)
    rows, items = np.nonzero(ordered >= 0)[0], ordered[ordered >= 0]
    faults = {
        f"but the actions are 0 to {n_actions - 1}": items >= n_actions,
        "where it is not allowed": ~allows(rows, items % n_actions),
        "more than once": (np.diff(ordered, axis=1, prepend=-1) == 0)[ordered >= 0],
    }
    for fault, found in faults.items():
        for pair in np.flatnonzero(found)[:1]:
            raise InputError(f"{name} has action {items[pair]} in row {rows[pair]}, {fault}")


def allowed_mask(allowed: Any) -> Mask | None:
    """Booleans: one an action, or rows x actions."""
    if allowed is None or (isinstance(allowed, np.ndarray) and allowed.dtype == bool and allowed.ndim):
        return allowed
    values = numbers("allowed", allowed)
    refuse("allowed", values, (values != 0) & (values != 1), "expected a mask of True and False")
    return values.astype(bool)


def forbidden_matrix(forbidden: Any, n_rows: int) -> Matrix | None:
    """A sparse mask, as wide as it needs to be. A flat list of actions gives one row that serves for all."""
    if forbidden is None:
        return None
    matrix = sparse.csr_array(forbidden != 0) if sparse.issparse(forbidden) else _listed(forbidden, n_rows)
    if matrix.ndim != 2 or matrix.shape[0] != n_rows:
        raise InputError(
            f"forbidden must have a row for each of the {n_rows} rows of X; got {matrix.shape[0]}"
        )
    return matrix


def constraints(mask: Mask | None, forbidden: Matrix | None, n_rows: int, n_actions: int) -> dict[str, Any]:
    """The results of `allowed_mask` and `forbidden_matrix` as fields of `Requests`, in the smallest form."""
    shape, parts = (n_rows, n_actions), dict[str, Any]()
    if mask is not None and mask.shape not in (shape, shape[1:]):
        raise InputError(f"allowed must be rows x actions, {shape}, or one row for all; got {mask.shape}")
    if forbidden is not None:
        parts["excluded"] = pairs = Pairs.of_mask(forbidden)
        for pair in np.flatnonzero(pairs.items >= n_actions)[:1]:
            raise InputError(
                f"forbidden has action {pairs.items[pair]} in row {pairs.rows[pair]}, "
                f"but the actions are 0 to {n_actions - 1}"
            )
    if mask is None or mask.all():
        return parts
    if mask.ndim == 1:
        return parts | {"banned": np.flatnonzero(~mask)}
    if forbidden is None and 2 * np.count_nonzero(mask) > mask.size:
        return {"excluded": Pairs.of_mask(~mask)}
    return parts | {"candidates": Pairs.of_mask(mask)}


def _listed(forbidden: Any, n_rows: int) -> Matrix:
    if not np.iterable(forbidden) or isinstance(forbidden, Mapping):
        raise InputError(f"forbidden must be a list of actions, or one such list a row; got {forbidden!r}")
    lists = list(forbidden.to_numpy() if hasattr(forbidden, "to_numpy") else forbidden)
    if name := next((entry for entry in lists if isinstance(entry, str)), None):
        raise InputError(f"forbidden has {name!r}: expected action numbers. `decide` takes names")
    flat = not any(entry is None or np.iterable(entry) for entry in lists)
    if flat:
        lists = [lists]
    lists = [list(entry) if np.iterable(entry) else [-1 if entry is None else entry] for entry in lists]
    rows = np.repeat(np.arange(len(lists)), [len(entry) for entry in lists])
    entries = [action for entry in lists for action in entry]
    for row, action in zip(rows, entries, strict=True):
        is_number = isinstance(action, int | float | np.number) and not isinstance(action, bool)
        if not (is_number and -1 <= action < MAX_ACTIONS and action % 1 == 0):
            raise InputError(f"forbidden has {action!r} in row {row}: expected an action's number")
    actions = np.array(entries, np.intp)
    places, shape = (rows[actions >= 0], actions[actions >= 0]), (len(lists), actions.max(initial=0) + 1)
    matrix = sparse.csr_array((np.ones(len(places[0]), bool), places), shape=shape)
    return matrix[np.zeros(n_rows, np.intp)] if flat else matrix
