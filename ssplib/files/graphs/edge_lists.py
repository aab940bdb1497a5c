"""Graphs from tables with a row an edge."""

import re
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Ints

from ...errors import InputError
from ...limits import MAX_EDGES, MAX_NODES, check_limit
from ...names import loosely
from ...storage.atomic import FilePath
from ..contents import extension, read_lines
from ..tables.columns import ColumnReader
from ..tables.delimited import table_of_records
from ..tables.numbers import as_text
from ..tables.opening import BINARY_EXTENSIONS, read_table
from ..tables.table import Table

TAILS = (
    "tail",
    "source",
    "from",
    "u",
    "src",
    "origin",
    "start",
    "init_node",
    "from_node",
    "start_node",
    "from_id",
    "node1",
)
HEADS = (
    "head",
    "target",
    "to",
    "v",
    "dst",
    "destination",
    "end",
    "term_node",
    "to_node",
    "end_node",
    "to_id",
    "node2",
)
AXES = {"x": ("x", "lon", "lng", "longitude"), "y": ("y", "lat", "latitude")}
MAX_LINES = MAX_EDGES + 1_000  # with room for comments
NUMBER = re.compile(r"[+-]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?")
Labels = tuple[Ints, list[int | str]]


def edge_ends(reader: ColumnReader, tail: str | None = None, head: str | None = None) -> list[Labels]:
    """The tail, the head and, if the table has one, the key of each row."""
    ends = [reader.require("tail", TAILS, tail), reader.require("head", HEADS, head)]
    key = reader.claim("key")
    return [reader.labels(name, "node") for name in ends] + ([reader.labels(key, "key")] if key else [])


def node_places(reader: ColumnReader, ends: list[Labels]) -> dict[int | str, dict[str, float]]:
    """The `x` and `y` of the nodes, from columns such as `from_lon` and `to_lat`."""
    places: dict[int | str, dict[str, float]] = {}
    for (numbers, labels), prefixes in zip(ends, (TAILS, HEADS), strict=False):
        for axis, words in AXES.items():
            for name in reader.spelled([f"{prefix}_{word}" for prefix in prefixes for word in words]):
                reader.layout.columns[name], values = "coordinate", reader.numbers(name)
                known = np.isfinite(values)
                for number, value in dict(zip(numbers[known], values[known].tolist(), strict=True)).items():
                    places.setdefault(labels[number], {})[axis] = value
    return places


def graph_of_table(table: Table, directed: bool = True) -> nx.Graph:
    """The graph of an edge list. Columns other than the ends and their places describe the edges."""
    check_limit(f"edges in {table.source}", len(table), MAX_EDGES)
    reader = ColumnReader(table)
    if not (reader.spelled(TAILS) and reader.spelled(HEADS)):
        raise reader.lacks("is not an edge list: it needs tail and head (or source and target, from and to)")
    ends = edge_ends(reader)
    check_limit(f"nodes in {table.source}", len({*ends[0][1], *ends[1][1]}), MAX_NODES)
    edges = list(
        zip(*([labels[number] for number in numbers.tolist()] for numbers, labels in ends), strict=True)
    )
    places = node_places(reader, ends)
    columns = {name: _attribute(reader, name) for name in table.columns if name not in reader.layout.columns}
    attributes = (
        {name: values[row] for name, values in columns.items() if values[row] is not None}
        for row in range(len(table))
    )
    distinct = set(edges) if directed else {(frozenset(edge[:2]), edge[2:]) for edge in edges}
    if len(ends) > 2 and len(distinct) < len(edges):
        raise InputError(f"{table.source} gives the same key to two parallel edges")
    if len(ends) > 2 or len(distinct) < len(edges):
        graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    else:
        graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_edges_from((*edge, data) for edge, data in zip(edges, attributes, strict=True))
    nx.set_node_attributes(graph, places)
    return graph


def read_edge_table(path: FilePath) -> Table:
    """An edge list with a header, or bare lines of `tail head` or `tail head weight`."""
    if extension(path) in BINARY_EXTENSIONS:
        return read_table(path)
    lines = [
        (number, line)
        for number, line in enumerate(read_lines(path, MAX_LINES), 1)
        if line and line[0] not in "#%"
    ]
    if not lines:
        raise InputError(f"{path} is empty")
    # NetworkX writes an edge's attributes as {'weight': 3}.
    lines = [(number, re.sub(r"\{(?:'weight': ([^,]*))?\}$", r"\1", line)) for number, line in lines]
    separator = next((mark for mark in "\t;,|" if mark in lines[0][1] and mark in lines[-1][1]), None)
    first = [word.strip() for word in lines[0][1].split(separator)]
    if (
        len(first) in (2, 3)
        and NUMBER.fullmatch(first[-1])
        and all(len(line.split(separator)) > 1 for _, line in lines)
    ):
        header = ["tail", "head", "weight"][: len(first)]
    elif separator is None and extension(path) not in (".csv", ".tsv"):
        named = {*map(loosely, first)} & {*map(loosely, TAILS)} and {*map(loosely, first)} & {
            *map(loosely, HEADS)
        }
        header, lines = (first, lines[1:]) if named else (["tail", "head"], lines)
    else:
        return read_table(path)
    return table_of_records(
        path, header, ((number, line.split(separator)) for number, line in lines), separator or ""
    )


def _attribute(reader: ColumnReader, name: str) -> list[Any]:
    """Numbers where the cells are numbers. A word stays, so that a solver can name the edge that has it."""
    values, strays = reader.number_reader.attempt(name)
    cells: list[Any] = values.to_list()
    if strays is not None:
        words = as_text(reader.table.columns[name]).to_list()
        cells = [
            word if stray else cell for cell, word, stray in zip(cells, words, strays.to_list(), strict=True)
        ]
    return cells
