"""Graphs from tables with a row an edge, pgRouting's and OSMnx's among them."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import polars as pl

from oracles.arrays import Ints

from ...errors import InputError, listing
from ...graphs.lines import wkt_points
from ...graphs.network import Edge
from ...limits import MAX_EDGES, MAX_NODES, check_limit
from ...names import label, loosely
from ..edge_names import HEADS, TAILS, node_places
from ..tables.columns import ColumnReader
from ..tables.numbers import as_text
from ..tables.table import Table
from .assembly import Attributes, assemble, repeats
from .geometry import as_wkt

GEOMETRY = ("geometry", "the_geom", "geom", "wkt")
NUMBERS = ({float}, {float, type(None)})
Labels = tuple[Ints, list[int | str]]
Places = dict[int | str, dict[str, float]]


def edge_ends(reader: ColumnReader, tail: str | None = None, head: str | None = None) -> list[Labels]:
    """The tail, the head and, if the table has one, the key of each row."""
    ends = [reader.require("tail", TAILS, tail), reader.require("head", HEADS, head)]
    key = reader.claim("key")
    return [reader.labels(name, "node") for name in ends] + ([reader.labels(key, "key")] if key else [])


def graph_of_table(table: Table, directed: bool = True) -> nx.Graph:
    """The graph of an edge list. Columns other than the ends and their places describe the edges."""
    check_limit(f"edges in {table.source}", len(table), MAX_EDGES)
    reader = ColumnReader(table)
    drawn = _osmnx_undirected_ends(reader)
    ends = edge_ends(reader, *_end_columns(reader))
    check_limit(f"nodes in {table.source}", len({*ends[0][1], *ends[1][1]}), MAX_NODES)
    edges, directed = _rows(ends), directed and not drawn
    if len(ends) > 2 and repeats(edges, directed):
        raise InputError(f"{table.source} gives the same key to two parallel edges")
    places = node_places(reader, ends, numbered=True)
    in_degrees = any("lat" in loosely(name) for name in reader.schema.named("coordinate"))
    columns = dict(_attribute(reader, name) for name in table.columns if name not in reader.schema.columns)
    if edges and not any(node in edge[:2] for edge in edges[1:] for node in edges[0][:2]):
        _refuse_units(reader, columns)
    if "geometry" in columns and not places:
        places = _line_ends(drawn or edges, columns["geometry"])
    attributes = [
        {name: value for name, value in zip(columns, cells, strict=True) if value is not None}
        for _, *cells in zip(edges, *columns.values(), strict=True)
    ]
    nodes: dict[Any, Attributes] = {node: places.get(node, {}) for edge in edges for node in edge[:2]}
    if {"cost", "reversecost"} <= set(map(loosely, columns)):
        ways = list(_pgrouting_ways(edges, attributes, list(columns)))
        edges, attributes = [way[0] for way in ways], [way[1] for way in ways]
    graph = assemble(edges, attributes, directed, nodes.items())
    if in_degrees:
        graph.graph["crs"] = "epsg:4326"
    return graph


def _refuse_units(reader: ColumnReader, columns: dict[str, list[Any]]) -> None:
    """A first row that joins no other, with a word in every column of numbers, is a second header."""
    numeric = {name: cells[0] for name, cells in columns.items() if {*map(type, cells[1:])} in NUMBERS}
    if numeric and all(isinstance(cell, str) for cell in numeric.values()):
        name, cell = next(iter(numeric.items()))
        raise InputError(
            f"{reader.place(0)}, column {name!r}: {cell!r} is not a number; remove any row of units or types"
        )


def _rows(columns: list[Labels]) -> list[Edge]:
    return list(zip(*([labels[n] for n in numbers.tolist()] for numbers, labels in columns), strict=True))


def _end_columns(reader: ColumnReader) -> tuple[str, str]:
    """Two names that go together outrank a lone one, such as OpenStreetMap's tag `source`."""
    pairs = [reader.spelled([tail]) + reader.spelled([head]) for tail, head in zip(TAILS, HEADS, strict=True)]
    tails, heads = reader.spelled(TAILS), reader.spelled(HEADS)
    if not (tails and heads):
        raise reader.lacks("is not an edge list: it needs tail and head (or source and target, from and to)")
    whole = [pair for pair in pairs if len(pair) == 2 and pair[0] in tails and pair[1] in heads]
    if len(whole) == 1 or pairs[0] in whole:
        return whole[0][0], whole[0][1]
    if len(tails + heads) > 2:
        raise InputError(
            f"{reader.table.source}: the edges' ends could be any of {listing(tails + heads)}; "
            "rename the right two to tail and head"
        )
    return tails[0], heads[0]


def _osmnx_undirected_ends(reader: ColumnReader) -> list[Edge] | None:
    """OSMnx's undirected edges have `u` and `v`, and the same two as `from` and `to` in the order drawn."""
    if not {"u", "v", "from", "to"} <= reader.table.columns.keys():
        return None
    rows = _rows([reader.labels(name, "node") for name in ("from", "to", "u", "v")])
    if any({*row[:2]} != {*row[2:]} for row in rows):
        return None
    reader.schema.columns.update({"from": "ignored", "to": "ignored"})
    return rows


def _pgrouting_ways(
    edges: list[Edge], attributes: list[Attributes], names: list[str]
) -> Iterator[tuple[Edge, Attributes]]:
    """Each row's two directions. `reverse_X` is `X` going back, and a negative cost means no way."""
    spelled = {loosely(name): name for name in names}
    reverse = {name: spelled[key] for name in names if (key := "reverse" + loosely(name)) in spelled}
    for (tail, head, *_), forward in zip(edges, attributes, strict=True):
        values = {name: forward.pop(other, None) for name, other in reverse.items()}
        backward = {name: value for name, value in (forward | values).items() if value is not None}
        for edge, data in (((tail, head), forward), ((head, tail), backward)):
            cost = data.get(spelled["cost"], -1)
            if not (isinstance(cost, int | float) and cost < 0):
                yield edge, data


def _line_ends(edges: list[Edge], lines: list[str | None]) -> Places:
    """Each node's place, from the first line that starts or ends there."""
    places: Places = {}
    for edge, line in zip(edges, lines, strict=True):
        if not (edge[0] in places and edge[1] in places) and (points := wkt_points(line)) is not None:
            for node, (x, y) in zip(edge, points[[0, -1]].tolist(), strict=False):
                places.setdefault(node, {"x": x, "y": y})
    return places


def _attribute(reader: ColumnReader, name: str) -> tuple[str, list[Any]]:
    """Numbers where the cells are numbers. A word stays, so that a solver can name the edge that has it."""
    column = reader.table.columns[name]
    if loosely(name) == "edge":
        ids = (label(text or "") for text in as_text(reader.table.written(name)).to_list())
        return "edge", [None if edge in ("", "NaN") else edge for edge in ids]
    if name in reader.spelled(GEOMETRY) and any(lines := [as_wkt(cell) for cell in column.to_list()]):
        return "geometry", lines
    if column.dtype.is_nested() or isinstance(column.dtype, pl.Binary | pl.BaseExtension):
        return name, column.to_list()
    values, strays = reader.number_reader.attempt(name)
    cells: list[Any] = values.to_list()
    if strays is not None:
        words = zip(cells, as_text(column).to_list(), strays.to_list(), strict=True)
        cells = [word if stray else cell for cell, word, stray in words]
    return name, cells
