"""Routes and travel times by name, and as CSV, JSON and GeoJSON."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..data import Decisions, Requests
from ..files.outputs import TABLE_FORMATS, as_rows, output_format, write_json, write_result
from ..graphs.network import Edge, Network
from ..graphs.routes import Routes
from ..storage.atomic import FilePath
from ..storage.json_text import json_ready

Table = dict[str, list[Any]]
ROUTE_FORMATS = (*TABLE_FORMATS, ".geojson")


@dataclass(frozen=True, eq=False, kw_only=True)
class RouteDecisions(Decisions):
    """A route and its travel time for each request.

    Attributes:
        routes: as arcs; None if the routes were given, and only priced.
        eta, low, high: each trip's median cost and its range; NaN where no route is open.
    """

    routes: Routes | None = field(repr=False)
    eta: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, requests: Requests, routes: Routes | None, times: Sequence[Floats]) -> RouteDecisions:
        eta, low, high = np.where(True if routes is None else routes.found, times, np.nan)
        return cls(requests=requests, routes=routes, eta=eta, low=low, high=high)

    @cached_property
    def names(self) -> list[Any]:
        """Each route as a list of nodes, or None where none is open."""
        return [None] * len(self) if self.routes is None else self.routes.nodes()

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {}
        if self.routes is not None:
            document["routes"] = [_plain(nodes) for nodes in self.names]
            if any(len(edge) > 2 for edge in self.routes.network.edges[:1]):
                document["edges"] = json_ready(self.routes.edges())
        heading, ids = self._ids()
        return document | self._times() | ({} if heading == "row" else {f"{heading}s": json_ready(ids)})

    def table(self) -> dict[str, list[Any]]:
        heading, ids = self._ids()
        if self.routes is None:
            return {heading: ids, **self._times()}
        return {
            heading: ids,
            "route": list(map(route_text, self.names, self.routes.edges())),
            **self._times(),
        }

    def save(self, path: FilePath) -> None:
        """Write a .csv, .json or .geojson file, atomically."""
        write_routes(path, self.routes, self.to_json, self.table)

    def _times(self) -> dict[str, list[Any]]:
        times = {"eta": self.eta, "low": self.low, "high": self.high}
        return {name: np.where(np.isnan(each), np.array(None), each).tolist() for name, each in times.items()}

    def _ids(self) -> tuple[str, list[Any]]:
        """What tells the rows apart: a trip's id, a long table's time, or else the row's number."""
        if (ids := self.requests.ids) is None:
            return "row", list(range(len(self)))
        return "time" if ids.dtype.kind == "U" else "trip", ids.tolist()


def write_routes(
    path: FilePath, routes: Routes | None, document: Callable[[], Any], table: Callable[[], Table]
) -> None:
    """`write_result`, or GeoJSON, where the table's `route` is the list of nodes."""
    if routes is None or output_format(path, ROUTE_FORMATS) != ".geojson":
        return write_result(path, document, lambda: as_rows(table()))
    from ..files.geojson import feature_collection

    header, *rows = as_rows(table() | {"route": routes.nodes()})
    return write_json(path, feature_collection(routes, [dict(zip(header, row, strict=True)) for row in rows]))


def write_path(path: FilePath, graph: Any, nodes: list[Any], edges: list[Edge], document: Any) -> None:
    """Write one route through a NetworkX graph: `document` as JSON, or a row of CSV or GeoJSON."""
    network = Network.from_graph(graph)
    routes = Routes.from_edges(network, network.vertex(nodes[0]), [edges])
    write_routes(path, routes, lambda: document, lambda: {"row": [0], "route": [route_text(nodes, edges)]})


def route_text(nodes: Sequence[Any] | None, edges: Sequence[Edge] | None) -> str | None:
    """`a -> b -> c`, with `#key` after a node that a parallel edge other than key 0 leads to."""
    if nodes is None or edges is None:
        return None
    steps = (f"{edge[1]}#{edge[2]}" if edge[2:] not in ((), (0,)) else str(edge[1]) for edge in edges)
    return " -> ".join([str(nodes[0]), *steps])


def _plain(nodes: list[Any] | None) -> Any:
    """`json_ready`, without a call for each node where all are plain already."""
    return nodes if nodes is None or set(map(type, nodes)) <= {int, str} else json_ready(nodes)
