"""Opening a model file."""

from typing import Any

from .errors import ModelFileError
from .forecast import members  # noqa: F401  (each module registers the types that a file may hold)
from .migrations import format1
from .routes.model import RouteModel
from .sets.model import SetModel
from .storage import archive
from .storage.atomic import FilePath
from .storage.foreign import Trusted


def load(path: FilePath, trusted: Trusted = ()) -> Any:
    """Read a `PathGrid` or `SetSelect` that `save` wrote. No code from the file is run.

    Args:
        path: the model file.
        trusted: the types that are not ssplib's own, such as your oracle or learner, as classes or full
            names. A file with any other such type is refused, and the error lists them.

    Raises:
        ModelFileError: the file is missing, damaged, too large, too new, or holds an untrusted type.
    """
    from .routes.estimator import PathGrid
    from .sets.estimator import SetSelect

    model, parameters = _read(path, trusted)
    try:
        estimator = (PathGrid if isinstance(model, RouteModel) else SetSelect)(**parameters)
    except TypeError as error:
        raise ModelFileError(f"{path} is damaged: {error}") from None
    estimator.model_ = model
    return estimator


def load_model(path: FilePath, trusted: Trusted = ()) -> Any:
    """The `RouteModel` or `SetModel` in a file, without the estimator and its import of scikit-learn."""
    return _read(path, trusted)[0]


def _read(path: FilePath, trusted: Trusted) -> tuple[Any, Any]:
    match archive.load(path, trusted, {1: format1.rebuild}):
        case (RouteModel() | SetModel() as model, dict() as parameters):
            return model, parameters
    raise ModelFileError(f"{path} is damaged, or is not an ssplib model file")
