"""The columns that hold edges' ends and their places, and the graph that they make."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Ints

from ..errors import InputError
from ..graphs.network import Edge
from .reader import Reader

END_NAMES = (
    "tail/head source/target from/to u/v src/dst origin/destination start/end init_node/term_node "
    "from_node/to_node start_node/end_node from_id/to_id node1/node2"
)
TAILS, HEADS = zip(*(pair.split("/") for pair in END_NAMES.split()), strict=True)
AXES = {"x": ("x", "lon", "lng", "longitude"), "y": ("y", "lat", "latitude")}


def graph_of(edges: Iterable[Edge]) -> nx.DiGraph:
    """The directed graph of some edges, in an order that does not depend on theirs."""
    ordered = sorted(set(edges), key=lambda edge: [*map(str, edge)])
    graph = nx.MultiDiGraph() if any(len(edge) > 2 for edge in ordered) else nx.DiGraph()
    graph.add_edges_from(sorted(ordered, key=len, reverse=True))
    return graph


def refuse_case_twins(graph: nx.Graph, source: str) -> None:
    """In a graph that a log's lines made, `HOME` beside `home` may be a typo or another node."""
    spellings: dict[str, Any] = {}
    for node in graph:
        if (other := spellings.setdefault(str(node).casefold(), node)) != node:
            raise InputError(
                f"{source} has the nodes {other!r} and {node!r}, which differ only in letter case; "
                "spell them alike or, if they are two nodes, pass --graph"
            )


def node_places(
    reader: Reader, ends: list[tuple[Ints, list[Any]]], numbered: bool = False
) -> dict[Any, dict[str, float]]:
    """The `x` and `y` of the nodes, from columns such as `from_lon` and `to_lat`, or `x1` if `numbered`."""
    places: dict[Any, dict[str, float]] = {}
    for (numbers, labels), prefixes, digit in zip(ends, (TAILS, HEADS), "12", strict=False):
        for axis, words in AXES.items():
            spellings = [f"{prefix}_{word}" for prefix in prefixes for word in words]
            for name in reader.spelled(spellings + [axis + digit] * numbered):
                reader.schema.columns[name], values = "coordinate", reader.numbers(name)
                known = np.isfinite(values)
                for number, value in dict(zip(numbers[known], values[known].tolist(), strict=True)).items():
                    places.setdefault(labels[number], {})[axis] = value
    return places
