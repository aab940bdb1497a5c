"""The two text formats of road-network benchmarks: TNTP and DIMACS."""

import re
from pathlib import Path

import networkx as nx

from ...errors import InputError
from ...limits import MAX_EDGES, MAX_NODES, check_limit
from ...storage.atomic import FilePath
from ..contents import read_lines
from ..tables.columns import ColumnReader
from ..tables.delimited import Record, table_of_records
from .edge_lists import MAX_LINES, graph_of_table

# The format fixes the order of a link's fields, and files spell their names in many ways.
TNTP_FIELDS = "tail head capacity length free_flow_time b power speed toll link_type".split()  # noqa: SIM905


def read_tntp(path: FilePath) -> nx.Graph:
    """A TNTP network or flow file. Coordinates come from the `_node.tntp` file beside it, if there is one."""
    lines = read_lines(path, MAX_LINES)
    tags = (re.fullmatch(r"<([A-Za-z ]+)>\s*([0-9]{1,18})", line) for line in lines)
    metadata = {tag[1].upper(): int(tag[2]) for tag in tags if tag}
    check_limit(f"nodes in {path}", metadata.get("NUMBER OF NODES", 0), MAX_NODES)
    records = _tntp_records(lines, path)
    fields = records[0][1]
    if fields[0].isdigit():
        header = TNTP_FIELDS[: len(fields)] + [""] * (len(fields) - len(TNTP_FIELDS))
    else:
        header = [name.lower() for name in records.pop(0)[1]]
    _check_count(path, "links", metadata.get("NUMBER OF LINKS", len(records)), len(records))
    graph = graph_of_table(table_of_records(path, header, records))
    for node in graph:
        if isinstance(node, int) and 0 < node < metadata.get("FIRST THRU NODE", 1):
            graph.nodes[node]["through"] = False
    places = Path(path).with_name(re.sub(r"(?i)_(net|flow)\.", "_node.", Path(path).name))
    if places != Path(path) and places.is_file():
        _add_coordinates(graph, places, _tntp_records(read_lines(places), places))
    return graph


def read_dimacs(path: FilePath) -> nx.Graph:
    """A DIMACS shortest-path file. Its lengths are the attribute `weight`."""
    sizes, arcs = None, []
    for number, line in enumerate(read_lines(path, MAX_LINES), 1):
        if line[:1] in ("", "c"):
            continue
        if line[0] == "a" and sizes:
            arcs.append((number, line.split()[1:]))
        elif not sizes and (problem := re.fullmatch(r"p\s+sp\s+([0-9]{1,18})\s+([0-9]{1,18})", line)):
            sizes = int(problem[1]), int(problem[2])
            check_limit(f"nodes in {path}", sizes[0], MAX_NODES)
            check_limit(f"edges in {path}", sizes[1], MAX_EDGES)
        else:
            expected = "a TAIL HEAD LENGTH" if sizes else "p sp NODES ARCS"
            raise InputError(f"{path}, line {number}: expected {expected!r}; got {line[:60]!r}")
    if not sizes:
        raise InputError(f"{path} has no line 'p sp NODES ARCS'")
    _check_count(path, "arcs", sizes[1], len(arcs))
    graph = graph_of_table(table_of_records(path, ["tail", "head", "weight"], arcs))
    for node in graph:
        if not (isinstance(node, int) and 1 <= node <= sizes[0]):
            raise InputError(f"{path} has an arc at node {node!r}, but its nodes are 1 to {sizes[0]}")
    graph.add_nodes_from(range(1, sizes[0] + 1))
    return graph


def _tntp_records(lines: list[str], path: FilePath) -> list[Record]:
    """The rows that are neither metadata nor comments."""
    records = [
        (number, line.rstrip(";").split()) for number, line in enumerate(lines, 1) if line[:1] not in "<~"
    ]
    if not (records := [record for record in records if record[1]]):
        raise InputError(f"{path} has no rows of data")
    return records


def _check_count(path: FilePath, what: str, stated: int, found: int) -> None:
    if stated != found:
        raise InputError(f"{path} says that it has {stated:,} {what}, but has {found:,}; is it cut short?")


def _add_coordinates(graph: nx.Graph, path: Path, records: list[Record]) -> None:
    rows = [(line, fields[:3]) for line, fields in records if fields[0].isdigit()]
    reader = ColumnReader(table_of_records(path, ["node", "x", "y"], rows, ","))
    numbers, nodes = reader.labels("node", "node")
    places = zip(numbers, reader.numbers("x").tolist(), reader.numbers("y").tolist(), strict=True)
    nx.set_node_attributes(graph, {nodes[number]: {"x": x, "y": y} for number, x, y in places})
