"""Objects that are not ssplib's own, such as a user's learner. They all share one skops payload."""

import io
from collections.abc import Iterable
from typing import Any, TypeAlias
from zipfile import ZipFile

from ..errors import InputError, ModelFileError, listing
from .json_text import parse_json
from .saved import ORACLES, full_name
from .zips import check_unpacked_size, read_member

Trusted: TypeAlias = str | type | Iterable[str | type]

ALWAYS_TRUSTED = {*(place for place, _ in ORACLES.values()), "collections.OrderedDict"}


def dump_foreign(objects: list[Any]) -> bytes:
    """The payload for some objects; empty for none."""
    if not objects:
        return b""
    import skops.io

    try:
        payload = skops.io.dumps(objects)
        # skops writes a lambda or a local class without complaint. Find that out while the model exists.
        skops.io.loads(payload, trusted=skops.io.get_untrusted_types(data=payload))
    except Exception as error:
        names = listing(sorted({full_name(type(item)) for item in objects}))
        raise InputError(
            f"cannot save the model's {names}: {error}. Classes and functions must be defined at the top "
            "level of a module, and hold only numbers, text, arrays, estimators and dicts with text keys"
        ) from error
    return payload


def load_foreign(payload: bytes, trusted: list[str]) -> list[Any]:
    """The objects in a payload, if the caller has named every type that needs trust."""
    if not payload:
        return []
    import skops.io

    with ZipFile(io.BytesIO(payload)) as archive:
        check_unpacked_size(archive)
        schema = parse_json(read_member(archive, "schema.json"), "its foreign part")
    # skops trusts scikit-learn's estimators unasked, and we do not.
    outermost = {f"{item['__module__']}.{item['__class__']}" for item in schema["content"]}
    needed = outermost.union(skops.io.get_untrusted_types(data=payload)) - ALWAYS_TRUSTED
    if not needed.issubset(trusted):
        raise ModelFileError(
            "it holds types that are not ssplib's own, and loading them can run their code. If you trust "
            f"the file and each of these types, name them: trusted={sorted(needed)}"
        )
    return skops.io.loads(payload, trusted=[*trusted, *ALWAYS_TRUSTED])


def trusted_names(trusted: Trusted) -> list[str]:
    """The full name of each trusted type."""
    items = list(trusted) if isinstance(trusted, Iterable) and not isinstance(trusted, str) else [trusted]
    if not all(isinstance(item, str | type) for item in items):
        raise InputError(f"trusted must be a list of types or their full names; got {trusted!r}")
    return [item if isinstance(item, str) else full_name(item) for item in items]
