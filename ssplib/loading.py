"""Opening a model file."""

from typing import Any

from .forecast import members  # noqa: F401  (each module registers the types that a file may hold)
from .routes.model import RouteModel
from .sets.model import SetModel  # noqa: F401
from .storage import archive
from .storage.atomic import FilePath
from .storage.foreign import Trusted


def load_model(path: FilePath, trusted: Trusted = ()) -> Any:
    """The `RouteModel` or `SetModel` in a file, without the estimator around it."""
    return archive.load(path, trusted)["model"]


def load(path: FilePath, trusted: Trusted = ()) -> Any:
    """Read a `PathGrid` or `SetSelect` that `save` wrote. No code from the file is run."""
    from .routes.estimator import PathGrid
    from .sets.estimator import SetSelect

    state = archive.load(path, trusted)
    estimator = (PathGrid if isinstance(state["model"], RouteModel) else SetSelect)(**state["parameters"])
    estimator.model_ = state["model"]
    return estimator
