"""The types that a model file may hold, under names that never change."""

import dataclasses
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

Kind = TypeVar("Kind", bound=type)


class Stored(NamedTuple):
    """A type's tag in files, and the attribute behind each of its keys."""

    tag: str
    kind: type
    attributes: dict[str, str]


BY_TAG: dict[str, Stored] = {}
BY_TYPE: dict[type, Stored] = {}

# The `oracles` package lies below this one, and is imported only when needed, so its types are listed here.
# A dataclass has keys as for `saved`. An estimator's are its parameters and what it learned.
ORACLES = {
    "all pairs": ("oracles.all_pairs.AllPairs", "classifier duels_"),
    "constant": ("oracles.learners.Constant", "value"),
    "correction": ("oracles.guided.Correction", "sketch centre spread slopes"),
    "duel": ("oracles.duel.Duel", "model entrants hint_scale"),
    "exact lp": ("oracles.exact_lp.ExactLP", "means_ choices_"),
    "filter offset tree": ("oracles.filter_tree.FilterOffsetTree", "classifier offset duels_"),
    "filter tree": ("oracles.filter_tree.FilterTree", "classifier duels_"),
    "guided": ("oracles.guided.Guided", "evidence guide_ correction_ follows_hints_"),
    "linear learner": ("oracles.learners.Linear", "slopes intercept"),
    "regression": ("oracles.regression.Regression", "estimator models_"),
}
_ORACLE_TAGS = {place: tag for tag, (place, _) in ORACLES.items()}


def saved(tag: str, keys: str = "") -> Callable[[Kind], Kind]:
    """Let model files hold a dataclass, as `tag`, with its fields in order under `keys`.

    Files hold only the tag and the keys, so the class and its fields can be renamed or moved. A new field
    needs a default, which older files then get. Any other change needs a migration.
    """

    def register(kind: Any) -> Any:
        fields = [field.name for field in dataclasses.fields(kind)]
        assert tag not in ORACLES and full_name(BY_TAG.get(tag, (tag, kind))[1]) == full_name(kind), tag
        BY_TAG[tag] = BY_TYPE[kind] = Stored(tag, kind, dict(zip(keys.split(), fields, strict=True)))
        return kind

    return register


def full_name(kind: type) -> str:
    """A class's module and name."""
    return f"{kind.__module__}.{kind.__name__}"


def stored_as(value: object) -> Stored | None:
    """How an object is saved, or None if it is not one of ssplib's own."""
    kind = type(value)
    return BY_TYPE.get(kind) or (
        _oracle(_ORACLE_TAGS[full_name(kind)]) if full_name(kind) in _ORACLE_TAGS else None
    )


def state_of(value: Any, stored: Stored) -> dict[str, Any]:
    """An object's keys and values. An oracle that is not fitted lacks some."""
    return {key: getattr(value, name) for key, name in stored.attributes.items() if hasattr(value, name)}


def rebuild(tag: str, state: dict[str, Any]) -> Any:
    """The object with that tag and state."""
    if tag not in BY_TAG and tag not in ORACLES:
        raise ValueError(f"ssplib has no type {tag!r}")
    stored = BY_TAG.get(tag) or _oracle(tag)
    attributes = {stored.attributes[key]: value for key, value in state.items()}
    if dataclasses.is_dataclass(stored.kind):
        return stored.kind(**attributes)
    oracle: Any = object.__new__(stored.kind)
    vars(oracle).update(attributes)
    return oracle


@cache
def _oracle(tag: str) -> Stored:
    place, keys = ORACLES[tag]
    kind = pkgutil.resolve_name(place)
    names = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else keys.split()
    )
    return Stored(tag, kind, {key.rstrip("_"): name for key, name in zip(keys.split(), names, strict=True)})
