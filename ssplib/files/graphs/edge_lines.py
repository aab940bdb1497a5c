"""Edge lists in a file: a table, bare lines of `tail head weight`, or what NetworkX writes."""

import ast
import re
import warnings

import networkx as nx

from ...errors import InputError
from ...limits import MAX_EDGES, MAX_NODES, check_limit
from ...names import label, loosely
from ...storage.atomic import FilePath
from ..contents import BINARY_EXTENSIONS, extension, read_lines
from ..tables.delimited import table_of_records
from ..tables.opening import read_table
from .assembly import assemble
from .edge_lists import HEADS, TAILS, graph_of_table

MAX_LINES = MAX_EDGES + 1_000  # with room for comments
NUMBER = re.compile(r"[+-]?(\.?[0-9][0-9.,]*([eE][+-]?[0-9]+)?|inf)")
NETWORKX_LINE = re.compile(r"([^{]*)(\{(?:['\"\d].*)?\})\s*(?:#.*)?")
Line = tuple[int, str]


def read_edge_list(path: FilePath, directed: bool) -> nx.Graph:
    """Lines that start with `#` or `%` are comments."""
    if extension(path) in BINARY_EXTENSIONS:
        return graph_of_table(read_table(path), directed)
    numbered = enumerate(read_lines(path, MAX_LINES), 1)
    if not (lines := [(number, line) for number, line in numbered if line and line[0] not in "#%"]):
        raise InputError(f"{path} is empty")
    if NETWORKX_LINE.fullmatch(lines[0][1]):
        return _read_networkx(path, lines, directed)
    lines = [(number, line.partition(" #")[0]) for number, line in lines]
    separator = _separator(lines[0][1], lines[-1][1])
    first = _fields(lines[0][1], separator)
    words = set(map(loosely, first))
    named = all(words & set(map(loosely, names)) for names in (TAILS, HEADS))
    is_bare = not named and len(first) in (2, 3) and NUMBER.fullmatch(first[-1])
    if is_bare and all(len(line.split(separator)) > 1 for _, line in lines):
        header = ["tail", "head", "weight"][: len(first)]
    elif extension(path) in (".csv", ".tsv") or (separator and (named or len(first) != 2)):
        return graph_of_table(read_table(path), directed)
    else:
        header, lines = (first, lines[1:]) if named else (["tail", "head"], lines)
    records = ((number, _fields(line, separator)) for number, line in lines)
    return graph_of_table(table_of_records(path, header, records, separator or ""), directed)


def _separator(*lines: str) -> str | None:
    """None stands for spaces, as in `str.split`."""
    return next((mark for mark in "\t;,|" if all(mark in line for line in lines)), None)


def _fields(line: str, separator: str | None) -> list[str]:
    return [field.strip().strip('"') for field in line.removesuffix(separator or "").split(separator)]


def _read_networkx(path: FilePath, lines: list[Line], directed: bool) -> nx.Graph:
    """Lines of `tail head {'weight': 3}`. NetworkX's reader merges parallel edges and skips short lines."""
    edges, attributes = [], []
    with warnings.catch_warnings(action="ignore"):  # Python's own, about odd escapes in text
        for number, line in lines:
            parts = NETWORKX_LINE.fullmatch(line)
            ends, text = parts.groups() if parts else (line, "{}")
            names = [name for name in ends.split(_separator(ends)) if name.strip()]
            if len(names) != 2 or not isinstance(data := _literal(text), dict):
                expected = "TAIL HEAD {'NAME': VALUE}"
                raise InputError(f"{path}, line {number}: expected {expected}; got {line[:60]!r}")
            edges.append(tuple(map(label, names)))
            attributes.append(data)
    check_limit(f"nodes in {path}", len({node for edge in edges for node in edge}), MAX_NODES)
    return assemble(edges, attributes, directed)


def _literal(text: str) -> object:
    """The value that Python printed as `text`, NumPy's scalars included, or None."""
    text = (
        re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text).replace("np.True_", "True").replace("np.False_", "False")
    )
    text = re.sub(r"(?<=': )(-?)inf\b", r"\g<1>1e999", re.sub(r"(?<=': )nan\b", "None", text))
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
