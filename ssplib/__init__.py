"""Learn routes and sets from logged data, with machine-checked regret bounds."""

import lazy_loader

__version__ = "0.2.0"

try:
    import oracles.errors  # noqa: F401
except ModuleNotFoundError as error:
    import sys

    _found = getattr(sys.modules.get("oracles"), "__file__", None)
    if _found is None:
        raise
    raise ImportError(f"{_found} shadows the `oracles` package that ships with ssplib: rename it") from error

# Names load on first use, which keeps scikit-learn and cvxpy out of `ssplib --help`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
