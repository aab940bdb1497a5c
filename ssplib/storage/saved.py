"""The types that a model file may hold, under names that never change."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Kind = TypeVar("Kind", bound=type)


class Stored(NamedTuple):
    """A type's tag in files, and the attribute behind each of its keys."""

    tag: str
    kind: type
    attributes: dict[str, str]


BY_TAG: dict[str, Stored] = {}
BY_TYPE: dict[type, Stored] = {}


def saved(tag: str, keys: str = "") -> Callable[[Kind], Kind]:
    """Let model files hold a dataclass, as `tag`, with its fields in order under `keys`.

    Files hold only the tag and the keys, so the class and its fields can be renamed or moved. A new field
    needs a default, which older files then get. Any other change needs a migration.
    """

    def register(kind: Any) -> Any:
        fields = [field.name for field in dataclasses.fields(kind)]
        BY_TAG[tag] = BY_TYPE[kind] = Stored(tag, kind, dict(zip(keys.split(), fields, strict=True)))
        return kind

    return register
