"""Model files, as the commands load and save them."""

import re
from pathlib import Path
from typing import Any

from ..errors import InputError, ModelFileError
from ..loading import load_model as load_fitted
from ..oracle_names import find_modules_here
from ..routes.model import RouteModel


def load_model(path: Path, command: str, trust: list[str] | None) -> Any:
    """The fitted model in a file, for the `route` or `select` command."""
    if trust:
        find_modules_here()
    try:
        model = load_fitted(path, [name.replace(":", ".") for name in trust or ()])
    except ModelFileError as error:
        raise ModelFileError(re.sub(r"trusted=\[(.*)\]", _as_options, str(error))) from None
    if (its_command := "route" if isinstance(model, RouteModel) else "select") != command:
        raise InputError(f"{path} is not a model for `ssplib {command}`: use `ssplib {its_command}`")
    return model


def _as_options(found: re.Match[str]) -> str:
    return " ".join(f"--trust {name}" for name in found[1].split(", "))
