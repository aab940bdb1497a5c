"""Open a graph in any format, by its extension."""

from typing import Any

import networkx as nx

from ...errors import InputError, listing
from ...limits import MAX_EDGES, MAX_NODES, check_limit
from ...names import Names, label
from ...storage.atomic import FilePath
from ...storage.json_text import parse_json
from ..contents import extension, is_path, read_bytes
from ..tables.opening import read_table
from .edge_lines import read_edge_list
from .edge_lists import graph_of_table
from .graphml import read_graphml
from .road_networks import read_dimacs, read_tntp

# NetworkX's reader passes on whatever a malformed document makes Python raise.
MALFORMED = (nx.NetworkXError, LookupError, TypeError, ValueError, AttributeError, RecursionError)


def read_graph(source: Any, *, directed: bool = True) -> nx.Graph:
    """Read an edge list (a table or a frame), GraphML, node-link JSON, TNTP or DIMACS.

    Ids that are whole numbers become integers, and parallel edges make a multigraph.
    `directed=False` makes each row of an edge list a two-way edge; the other formats say what they are.
    """
    if not is_path(source):
        return graph_of_table(read_table(source), directed)
    readers = {
        ".graphml": read_graphml,
        ".xml": read_graphml,
        ".json": _read_node_link,
        ".tntp": read_tntp,
        ".gr": read_dimacs,
        ".dimacs": read_dimacs,
    }
    if extension(source) not in readers:
        return read_edge_list(source, directed)
    graph = readers[extension(source)](source)
    if not directed and graph.is_directed():
        raise InputError(
            f"{source} says that its graph is directed; only an edge list can be read as undirected"
        )
    return graph


def find_weight(graph: nx.Graph, text: str) -> str:
    """The edge attribute that a user typed, in whatever case the file has it."""
    attributes = dict.fromkeys(name for *_, data in graph.edges(data=True) for name in data)
    if (name := Names(attributes).find(text)) is None and graph.number_of_edges():
        raise InputError(
            f"the edges have no {text!r}; name the cost with --weight. They have {listing(attributes, 20)}"
        )
    return name or text


def _read_node_link(path: FilePath) -> nx.Graph:
    document = parse_json(read_bytes(path), path, parse_float=_whole_or_float)
    edges = "links" if isinstance(document, dict) and "links" in document else "edges"
    if not isinstance(document, dict) or not all(
        isinstance(document.get(key), list) for key in ("nodes", edges)
    ):
        raise InputError(
            f'{path} is not a node-link graph: it needs the lists "nodes" and "edges" (or "links")'
        )
    check_limit(f"nodes in {path}", len(document["nodes"]), MAX_NODES)
    check_limit(f"edges in {path}", len(document[edges]), MAX_EDGES)
    if not all(isinstance(document.get(key, False), bool) for key in ("directed", "multigraph")):
        raise InputError(f'{path}: "directed" and "multigraph" must be true or false')
    try:
        # Read as a multigraph first, in which a repeated edge cannot replace an earlier one.
        graph = nx.node_link_graph(document | {"multigraph": True}, edges=edges)
        graph.graph = dict(document.get("graph") or {})
    except MALFORMED as error:
        problem = f"an edge has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a valid node-link graph: {problem}") from None
    if document["nodes"] and len(graph) > len(document["nodes"]):
        raise InputError(f"{path} has an edge at {list(graph)[-1]!r}, which is not among its nodes")
    if document.get("multigraph") or len(set(graph.edges())) < graph.number_of_edges():
        return graph
    return nx.DiGraph(graph) if graph.is_directed() else nx.Graph(graph)


def _whole_or_float(text: str) -> int | float:
    return whole if isinstance(whole := label(text), int) else float(text)
