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
from .edge_lines import MAX_LINES
from .edge_lists import graph_of_table

POINT = ","  # the separator of a table whose decimal mark is a point
# The fields in the format's order, and the ways in which headers spell them.
LINK_FIELDS = {
    "tail": "(init|tail|from).*",
    "head": "(term|head|to)(_?node.*)?",
    "capacity": "(total_)?cap.*",
    "length": "len.*",
    "free_flow_time": "free_?flow_?(travel_?)?time|fftt?",
    "b": "b|alpha",
    "power": "power|beta",
    "speed": "(ff_)?speed(_?limit)?",
    "toll": "toll",
    "link_type": "(link_?)?type",
}
FLOW_FIELDS = ["tail", "head", "volume", "cost"]
FILE_KIND = re.compile(r"(?<![a-z])(net|flow|node)(?:work|s)?(?![a-z])(?!.*(net|flow|node))")


def read_tntp(path: FilePath) -> nx.Graph:
    """A TNTP network or flow file. The files beside it give the coordinates, and a flow file's zones."""
    lines = read_lines(path, MAX_LINES)
    metadata = _metadata(lines)
    check_limit(f"nodes in {path}", metadata.get("NUMBER OF NODES", 0), MAX_NODES)
    names, records = _tntp_table(lines, path)
    header = _link_fields(names, len(records[0][1]))
    _check_count(path, "links", metadata.get("NUMBER OF LINKS", len(records)), len(records))
    graph = graph_of_table(table_of_records(path, header, records, POINT))
    if "cost" in header and "free_flow_time" not in header and "FIRST THRU NODE" not in metadata:
        if (network := _file_beside(path, "net")) is None:
            raise InputError(
                f"{path} is a flow file, and only its network file says which nodes routes may pass through; "
                "put that beside it as NAME_net.tntp, or add a first line such as <FIRST THRU NODE> 1"
            )
        metadata = _metadata(read_lines(network, MAX_LINES))
    for node in graph:
        if isinstance(node, int) and 0 < node < metadata.get("FIRST THRU NODE", 1):
            graph.nodes[node]["through"] = False
    if places := _file_beside(path, "node"):
        _add_coordinates(graph, places)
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
    graph = graph_of_table(table_of_records(path, ["tail", "head", "weight"], arcs, POINT))
    for node in graph:
        if not (isinstance(node, int) and 1 <= node <= sizes[0]):
            raise InputError(f"{path} has an arc at node {node!r}, but its nodes are 1 to {sizes[0]}")
    graph.add_nodes_from(range(1, sizes[0] + 1))
    return graph


def _metadata(lines: list[str]) -> dict[str, int]:
    tags = (re.match(r"<([A-Za-z ]+)>\s*([0-9]{1,18})\b", line) for line in lines if line[:1] == "<")
    return {" ".join(tag[1].upper().split()): int(tag[2]) for tag in tags if tag}


def _tntp_table(lines: list[str], path: FilePath) -> tuple[list[str], list[Record]]:
    """The names in the header, which may be a comment, and the rows. No names if none fit the rows."""
    headers, rows = list[str](), list[tuple[int, str]]()
    for number, line in enumerate(lines, 1):
        line = line.removesuffix(";")
        if line.strip() and line[0] not in "<~" and (rows or line[0].isdigit()):
            rows.append((number, line))
        elif not rows and line[:1] != "<":
            headers.append(line.lstrip("~").replace(":", " ").strip())
    if not rows:
        raise InputError(f"{path} has no rows of data")
    records = [(number, line.replace(":", " ").split()) for number, line in rows]
    width = max(len(fields) for _, fields in records[:100])
    for (_, fields), (_, line) in zip(records, rows, strict=True):
        if len(fields) < width and len(cells := line.removesuffix("\t").split("\t")) == width:
            fields[:] = map(str.strip, cells)  # only tabs can show that a field is empty
    for header in reversed(headers):
        for gap in (r"\s*\t\s*", r"\s\s+", r"\s+"):
            spelled = re.split(gap, re.sub(r" *\(.*?\)", "", header.lower()))
            if len(spelled) == width and re.match("init|tail|from|node|id", spelled[0]):
                return ["_".join(name.split()) for name in spelled], records
    return [], records


def _link_fields(names: list[str], width: int) -> list[str]:
    """The header's names in our spelling, or else the format's own order."""
    if not names:
        return FLOW_FIELDS if width == len(FLOW_FIELDS) else [*LINK_FIELDS, *[""] * width][:width]
    fields = [next((f for f, usual in LINK_FIELDS.items() if re.fullmatch(usual, n)), n) for n in names]
    return [
        "tail",
        "head",
        *(f if fields.count(f) == 1 else n for f, n in zip(fields[2:], names[2:], strict=True)),
    ]


def _file_beside(path: FilePath, kind: str) -> Path | None:
    """The file of the same name but for its kind: `City_nodes_2016.tntp` for `City_network_2016.tntp`."""

    def plain(file: Path, word: str) -> str:
        return FILE_KIND.sub(word, file.name.lower().removesuffix(".gz"))

    own = Path(path)
    wanted, others = plain(own, kind), sorted(own.parent.glob("*"))
    return next(
        (file for file in others if wanted != plain(own, r"\1") and plain(file, r"\1") == wanted), None
    )


def _check_count(path: FilePath, what: str, stated: int, found: int) -> None:
    if stated != found:
        raise InputError(f"{path} says that it has {stated:,} {what}, but has {found:,}; is it cut short?")


def _add_coordinates(graph: nx.Graph, path: Path) -> None:
    names, records = _tntp_table(read_lines(path), path)
    axes = ["y", "x"] if names[1:] and re.match("y|lat", names[1]) else ["x", "y"]
    reader = ColumnReader(
        table_of_records(path, ["node", *axes], [(n, row[:3]) for n, row in records], POINT)
    )
    numbers, nodes = reader.labels("node", "node")
    places = zip(numbers, reader.numbers("x").tolist(), reader.numbers("y").tolist(), strict=True)
    nx.set_node_attributes(graph, {nodes[number]: {"x": x, "y": y} for number, x, y in places})
