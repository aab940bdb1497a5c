"""Compiling the few loops that NumPy cannot run quickly enough."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the result on disk if any folder can be written to."""
    dispatcher: Any = njit(nogil=True)(function)
    with suppress(RuntimeError, OSError):
        dispatcher._cache = _OptionalCache(function)  # what cache=True does, with our class
    return dispatcher


class _OptionalCache(FunctionCache):
    """numba's cache, except that a damaged file or a full disk costs a compilation and not the answer."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
