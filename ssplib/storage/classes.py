"""The classes that a model file may name, and what is saved of each."""

import dataclasses
import pkgutil
from functools import cache, cached_property
from typing import Any

from .saved import BY_TAG, BY_TYPE

# Files hold the names on the left, which never change. A class may move, or gain a field with a default.
CLASSES = {
    "PathGrid": "ssplib.routes.estimator.PathGrid",
    "EdgeCosts": "ssplib.routes.edge_costs.EdgeCosts",
    "Grid": "ssplib.routes.grid.Grid",
    "CellClassifier": "ssplib.routes.policy.CellClassifier",
    "RoutePolicy": "ssplib.routes.policy.RoutePolicy",
    "Network": "ssplib.graphs.network.Network",
    "SetSelect": "ssplib.sets.estimator.SetSelect",
    "Fingerprint": "ssplib.sets.fingerprint.Fingerprint",
    "Sketch": "ssplib.sets.fingerprint.Sketch",
    "Calendar": "ssplib.context.columns.Calendar",
    "Category": "ssplib.context.columns.Category",
    "ContextEncoder": "ssplib.context.encoder.ContextEncoder",
    "LocalColumns": "ssplib.context.encoder.LocalColumns",
    "Standardiser": "ssplib.context.scaling.Standardiser",
    "Compressor": "ssplib.forecast.core.Compressor",
    "Topics": "ssplib.forecast.core.Topics",
    "Landmarks": "ssplib.forecast.bases.Landmarks",
    "Products": "ssplib.forecast.bases.Products",
    "Words": "ssplib.forecast.core.Words",
    "Keywords": "ssplib.forecast.keywords.Keywords",
    "LevelledCompressor": "ssplib.forecast.levels.LevelledCompressor",
    "Blend": "ssplib.forecast.blend.Blend",
    "Member": "ssplib.forecast.blend.Member",
    "Link": "ssplib.forecast.links.Link",
    "ColumnRegressors": "ssplib.forecast.regressors.ColumnRegressors",
    "Terms": "ssplib.forecast.terms.Terms",
    "AllPairs": "oracles.all_pairs.AllPairs",
    "Duel": "oracles.duel.Duel",
    "ExactLP": "oracles.exact_lp.ExactLP",
    "FilterOffsetTree": "oracles.filter_tree.FilterOffsetTree",
    "FilterTree": "oracles.filter_tree.FilterTree",
    "Correction": "oracles.guided.Correction",
    "Guided": "oracles.guided.Guided",
    "Constant": "oracles.learners.Constant",
    "Linear": "oracles.learners.Linear",
    "Regression": "oracles.regression.Regression",
}
_NAMES = {place: name for name, place in CLASSES.items()}


def full_name(kind: type) -> str:
    """A class's module and name."""
    return f"{kind.__module__}.{kind.__name__}"


def class_name(value: object) -> str | None:
    """The name of an object's class in model files, or None if it is not in the table."""
    if stored := BY_TYPE.get(type(value)):
        return stored.tag
    return _NAMES.get(full_name(type(value)))


def state_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields, or an estimator's parameters and what it learned."""
    if stored := BY_TYPE.get(type(value)):
        return {key: getattr(value, name) for key, name in stored.attributes.items()}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {name: item for name, item in vars(value).items() if not _is_transient(type(value), name)}


def rebuild(name: str, state: dict[str, Any]) -> Any:
    """The object with that class name and state."""
    if stored := BY_TAG.get(name):
        return stored.kind(**{stored.attributes[key]: item for key, item in state.items()})
    kind = _class(name)
    if dataclasses.is_dataclass(kind):
        return kind(**state)
    value: Any = object.__new__(kind)
    vars(value).update(state)
    return value


def _is_transient(kind: type, name: str) -> bool:
    # scikit-learn keeps the effect of `set_fit_request` in an object of its own.
    return name == "_metadata_request" or isinstance(getattr(kind, name, None), cached_property)


@cache
def _class(name: str) -> type:
    if name not in CLASSES:
        raise ValueError(f"ssplib has no class {name!r}")
    return pkgutil.resolve_name(CLASSES[name])
