"""Instances as JSON files. The format is described in docs/exact.md."""

import json
import reprlib
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from ..errors import InputError, listing
from ..graphs.network import Edge
from ..limits import MAX_INSTANCE_COSTS, check_limit
from ..sets.set_select import Caps
from ..storage.atomic import FilePath, atomic_write
from ..storage.json_text import json_ready, parse_json
from .instance import Context, Instance, Scenario, within
from .numbers import as_list, exact, rounded
from .route_instance import RouteInstance
from .set_instance import SetInstance

BYTES_A_NUMBER = 100
ROUTE_KEYS = ("costs", "closed")
SET_KEYS = ("rewards", "forbidden")


def is_instance(document: Any) -> bool:
    """Whether a parsed JSON document is meant as an instance, and not as a graph."""
    return isinstance(document, dict) and "contexts" in document


def read_instance(path: FilePath) -> RouteInstance | SetInstance:
    """Read a route or set instance from a JSON file."""
    try:
        check_limit(f"bytes in {path}", Path(path).stat().st_size, MAX_INSTANCE_COSTS * BYTES_A_NUMBER)
        document = parse_json(Path(path).read_bytes(), path, parse_float=Decimal)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with within(path):
        return instance_from_json(document)


def write_instance(instance: Instance, path: FilePath) -> None:
    """Write an instance as a JSON file, with a line for each context."""
    document = instance_to_json(instance)
    contexts = ",\n".join(f"    {json.dumps(context)}" for context in document.pop("contexts"))
    fields = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items())
    with atomic_write(path) as file:
        file.write(f'{{\n{fields}  "contexts": [\n{contexts}\n  ]\n}}\n'.encode())


def instance_from_json(document: Any) -> RouteInstance | SetInstance:
    """The instance that a parsed JSON document describes: a set instance if it has a size."""
    if isinstance(document, dict) and "size" in document:
        optional = ["attention", "caps", "description"]
        _check_keys(document, "a set instance", ["size", "n_actions", "contexts"], optional)
        for grouping in (caps := as_list(document.get("caps", []), "caps")):
            _check_keys(grouping, "a cap", ["groups", "most"], [])
        return SetInstance(
            document["size"],
            document["n_actions"],
            _read_contexts(document, SET_KEYS),
            attention=document.get("attention"),
            caps=[Caps(**grouping) for grouping in caps],
        )
    optional = ["directed", "nodes", "no_through", "description"]
    _check_keys(document, "a route instance", ["source", "target", "edges", "contexts"], optional)
    graph, edges = _read_graph(document)
    contexts = _read_contexts(document, ROUTE_KEYS, edges)
    return RouteInstance(graph, _label(document["source"]), _label(document["target"]), contexts)


def instance_to_json(instance: Instance) -> dict[str, Any]:
    """An instance as plain data, from which `instance_from_json` gives it back exactly."""
    if isinstance(instance, SetInstance):
        fields: dict[str, Any] = {"size": instance.size, "n_actions": instance.n_actions}
        if set(instance.slots.attention) != {1}:
            fields["attention"] = [_number(weight) for weight in instance.slots.attention]
        if instance.slots.caps:
            fields["caps"] = [
                {"groups": caps.groups.tolist(), "most": np.asarray(caps.most).tolist()}
                for caps in instance.slots.caps
            ]
        return fields | {"contexts": _write_contexts(instance, SET_KEYS)}
    assert isinstance(instance, RouteInstance)
    network = instance.network
    for label in (*network.nodes, *network.edges):
        if _label(json_ready(label)) != label:
            raise InputError(
                f"JSON cannot hold {label!r}: use text, whole numbers or tuples of them as nodes"
            )
    document = {
        "source": instance.source,
        "target": instance.target,
        "directed": network.directed,
        "nodes": network.nodes,
        "no_through": [
            node for node, through in zip(network.nodes, network.through, strict=True) if not through
        ],
        "edges": network.edges,
        "contexts": _write_contexts(instance, ROUTE_KEYS),
    }
    return json_ready(document)


def _read_graph(document: dict[str, Any]) -> tuple[nx.Graph, list[Edge]]:
    """The graph, and its edges in the order of the file, which NetworkX does not keep."""
    edges = [tuple(map(_label, as_list(edge, "each edge"))) for edge in as_list(document["edges"], "edges")]
    keyed, directed = any(len(edge) == 3 for edge in edges), document.get("directed", True)
    if not isinstance(directed, bool):
        raise InputError(f"directed must be true or false; got {directed!r}")
    graph = [[nx.Graph, nx.DiGraph], [nx.MultiGraph, nx.MultiDiGraph]][keyed][directed]()
    graph.add_nodes_from((_label(node), {}) for node in as_list(document.get("nodes", []), "nodes"))
    for edge in edges:
        if len(edge) != 2 + keyed:
            raise InputError(f"edges must all be [tail, head], or all [tail, head, key]; got {list(edge)}")
        if graph.has_edge(*edge):
            raise InputError(f"edge {list(edge)} is listed twice; write parallel edges as [tail, head, key]")
        graph.add_edge(*edge)
    for node in map(_label, as_list(document.get("no_through", []), "no_through")):
        if node not in graph:
            raise InputError(f"no_through names {node!r}, which is not in the graph")
        graph.nodes[node]["through"] = False
    return graph, edges


def _read_contexts(
    document: dict[str, Any], keys: tuple[str, str], edges: list[Edge] | None = None
) -> list[Context]:
    values_key, forbidden_key = keys
    contexts = []
    for number, context in enumerate(as_list(document["contexts"], "contexts")):
        with within(f"context {number}"):
            _check_keys(context, "a context", ["features", "scenarios"], ["probability", forbidden_key])
            scenarios = []
            for scenario in as_list(context["scenarios"], "scenarios"):
                _check_keys(scenario, "a scenario", [values_key], ["weight"])
                values = scenario[values_key]
                if edges is not None and isinstance(values, list) and len(values) == len(edges):
                    values = dict(zip(edges, values, strict=True))
                scenarios.append(Scenario(values, scenario.get("weight", 1)))
            forbidden = [_label(label) for label in as_list(context.get(forbidden_key, []), forbidden_key)]
            contexts.append(Context(context["features"], scenarios, context.get("probability"), forbidden))
    return contexts


def _write_contexts(instance: Instance, keys: tuple[str, str]) -> list[dict[str, Any]]:
    values_key, forbidden_key = keys
    return [
        {
            "features": [_number(value) for value in context.features],
            "probability": _number(context.probability),
            forbidden_key: context.forbidden,
            "scenarios": [
                {
                    "weight": _number(scenario.weight),
                    values_key: [_number(value) for value in scenario.values],
                }
                for scenario in context.scenarios
            ],
        }
        for context in instance.contexts
    ]


def _check_keys(fields: Any, what: str, required: list[str], optional: list[str]) -> None:
    if not isinstance(fields, dict):
        raise InputError(f"{what} must be an object with {listing(required)}; got {reprlib.repr(fields)}")
    if unknown := [key for key in fields if key not in required + optional]:
        raise InputError(f"{what} cannot have {listing(unknown)}; it takes {listing(required + optional)}")
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"{what} needs {listing(missing)}")


def _label(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_label, value))
    if value is None or isinstance(value, dict):
        raise InputError(f"a name must be text, a number or a list of them; got {reprlib.repr(value)}")
    return float(value) if isinstance(value, Decimal) else value


def _number(value: Fraction) -> int | float | str:
    if value.denominator == 1:
        return value.numerator
    return rounded(value) if abs(value) < 2**53 and exact(rounded(value), "a number") == value else str(value)
