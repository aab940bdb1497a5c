"""A table of stops in, and the costs between them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..errors import InputError, listing
from ..files.outputs import TABLE_FORMATS, output_format, write_csv, write_json
from ..files.tables.numbers import NumberReader
from ..files.tables.opening import read_table
from ..graphs.network import Network
from ..names import Names
from ..storage.atomic import FilePath
from .endpoints import vertices

NODES, NORTH, EAST = ("node", "node id"), ("lat", "latitude"), ("lon", "lng", "longitude")


def read_stops(source: Any, network: Network) -> list[Any]:
    """The nodes that a table names, or those nearest to its latitudes and longitudes."""
    table = read_table(source, NODES)
    columns = Names(table.columns)
    node, north, east = (next(filter(None, map(columns.find, names)), None) for names in (NODES, NORTH, EAST))
    stops: list[Any]
    if node is None and north and east:
        numbers = NumberReader(table)
        stops = list(zip(*(numbers.read(name).to_numpy().tolist() for name in (north, east)), strict=True))
    elif node or len(columns) == 1:
        cells = table.written(node := node or columns[0])
        table.refuse(node, cells.is_null(), "is not a node")
        stops = cells.to_list()
    else:
        raise InputError(
            f"{table.source} needs a column 'node', or 'lat' and 'lon'; it has {listing(columns)}"
        )
    return [network.nodes[vertex] for vertex in vertices(network, stops, "stop")]


@dataclass(frozen=True)
class StopMatrix:
    """The cost from each stop to each other, and infinity where there is no route."""

    nodes: list[Any]
    costs: Floats

    def to_json(self) -> dict[str, Any]:
        """Plain data, with None where there is no route."""
        return {
            "nodes": self.nodes,
            "costs": np.where(np.isinf(self.costs), np.array(None), self.costs).tolist(),
        }

    def rows(self) -> list[list[Any]]:
        """A header, and then a row for each stop that a route starts from."""
        return [
            ["from", *self.nodes],
            *([node, *row] for node, row in zip(*self.to_json().values(), strict=True)),
        ]

    def save(self, path: FilePath) -> None:
        """Write a .csv or .json file, atomically."""
        if output_format(path, TABLE_FORMATS) == ".json":
            return write_json(path, self.to_json())
        header, *rows = self.rows()
        return write_csv(path, header, rows)
