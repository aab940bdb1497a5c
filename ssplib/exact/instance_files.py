"""Reading instances from JSON files. The format is described in docs/exact.md."""

import reprlib
from decimal import Decimal
from pathlib import Path
from typing import Any

import networkx as nx

from ..errors import InputError, listing, within
from ..graphs.network import Edge
from ..limits import MAX_INSTANCE_COSTS, check_limit
from ..sets.set_select import Caps
from ..storage.atomic import FilePath
from ..storage.json_text import parse_json
from .instance import Context, Scenario, json_label
from .numbers import as_list
from .route_instance import RouteInstance
from .set_instance import SetInstance

BYTES_A_NUMBER = 100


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
            _read_contexts(document, SetInstance.JSON_KEYS),
            attention=document.get("attention"),
            caps=[Caps(**grouping) for grouping in caps],
        )
    optional = ["directed", "nodes", "no_through", "description"]
    _check_keys(document, "a route instance", ["source", "target", "edges", "contexts"], optional)
    graph, edges = _read_graph(document)
    contexts = _read_contexts(document, RouteInstance.JSON_KEYS, edges)
    return RouteInstance(graph, json_label(document["source"]), json_label(document["target"]), contexts)


def _read_graph(document: dict[str, Any]) -> tuple[nx.Graph, list[Edge]]:
    """The graph, and its edges in the order of the file, which NetworkX does not keep."""
    edges = [
        tuple(map(json_label, as_list(edge, "each edge"))) for edge in as_list(document["edges"], "edges")
    ]
    keyed, directed = any(len(edge) == 3 for edge in edges), document.get("directed", True)
    if not isinstance(directed, bool):
        raise InputError(f"directed must be true or false; got {directed!r}")
    graph = [[nx.Graph, nx.DiGraph], [nx.MultiGraph, nx.MultiDiGraph]][keyed][directed]()
    graph.add_nodes_from((json_label(node), {}) for node in as_list(document.get("nodes", []), "nodes"))
    for edge in edges:
        if len(edge) != 2 + keyed:
            raise InputError(f"edges must all be [tail, head], or all [tail, head, key]; got {list(edge)}")
        if graph.has_edge(*edge):
            raise InputError(f"edge {list(edge)} is listed twice; write parallel edges as [tail, head, key]")
        graph.add_edge(*edge)
    for node in map(json_label, as_list(document.get("no_through", []), "no_through")):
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
            forbidden = [
                json_label(label) for label in as_list(context.get(forbidden_key, []), forbidden_key)
            ]
            contexts.append(Context(context["features"], scenarios, context.get("probability"), forbidden))
    return contexts


def _check_keys(fields: Any, what: str, required: list[str], optional: list[str]) -> None:
    if not isinstance(fields, dict):
        raise InputError(f"{what} must be an object with {listing(required)}; got {reprlib.repr(fields)}")
    if unknown := [key for key in fields if key not in required + optional]:
        raise InputError(f"{what} cannot have {listing(unknown)}; it takes {listing(required + optional)}")
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"{what} needs {listing(missing)}")
