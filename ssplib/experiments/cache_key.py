"""A digest of data, settings and source files, under which a result can be stored and safely reused."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import pickle
import secrets
import site
import sys
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import networkx as nx

OWN_FOLDERS = [Path(__file__).parents[2] / package for package in ("ssplib", "oracles", "verification")]


def cache_key(value: Any) -> str:
    """A digest that changes with the value, with the files that define its code, and with any library.

    A value whose code has no file of its own, such as a lambda, gets a random digest, and is never reused.
    """
    digest = hashlib.sha256(_installation().encode())
    try:
        _Describer(digest).dump(value)
    except (pickle.PicklingError, TypeError, ValueError, AttributeError, RecursionError, OSError):
        return secrets.token_hex(32)
    return digest.hexdigest()


class _Describer(pickle.Pickler):
    """Pickles into a hash, leaving out what objects merely cache."""

    def __init__(self, digest: Any) -> None:
        super().__init__(SimpleNamespace(write=digest.update), protocol=5)
        self.fast = True  # equal values give equal bytes, whether or not they are one object

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            if "<" in value.__qualname__:
                raise TypeError("a lambda or a local definition may depend on anything around it")
            sources = [_sources(code) for code in getattr(value, "__mro__", [value])]
            return f"{value.__module__}.{value.__qualname__} {sources}"
        if dataclasses.is_dataclass(value):
            return type(value), [getattr(value, field.name) for field in dataclasses.fields(value)]
        if isinstance(value, nx.Graph):
            return type(value), value.graph, list(value.nodes(data=True)), list(value.edges(data=True))
        return sorted(value, key=repr) if isinstance(value, set | frozenset) else None


def _sources(code: Any) -> str:
    """For the user's own code, a digest of the Python files in its package, or beside its module."""
    if code.__module__.partition(".")[0] in sys.stdlib_module_names:
        return ""
    path = Path(inspect.getfile(code)).resolve()
    installed: list[Any] = [*OWN_FOLDERS, *site.getsitepackages(), site.getusersitepackages()]
    if any(path.is_relative_to(each) for each in installed):
        return ""
    packages = [folder for folder in path.parents if (folder / "__init__.py").exists()]
    files = packages[-1].rglob("*.py") if packages else path.parent.glob("*.py")
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted({path, *files}))).hexdigest()


@cache
def _installation() -> str:
    own = [(file, file.stat().st_mtime_ns) for folder in OWN_FOLDERS for file in sorted(folder.rglob("*.py"))]
    return repr([sys.version, own, sorted(f"{each.name} {each.version}" for each in distributions())])
