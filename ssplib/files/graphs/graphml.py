"""GraphML. NetworkX's reader drops nested graphs and merges parallel edges that share an id."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import networkx as nx

from ...errors import InputError
from ...limits import MAX_EDGES, MAX_NODES, check_limit
from ...names import label
from ...storage.atomic import FilePath
from ..contents import read_bytes
from .assembly import Attributes, assemble, repeats

TRUTHS = {"true": True, "1": True, "false": False, "0": False}
TYPES: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: TRUTHS[text.strip().lower()],
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
}
# OSMnx saves every attribute as text. These are the ones whose type matters here.
KNOWN_TYPES = {"through": TYPES["boolean"], "edge": label} | dict.fromkeys(["x", "y", "lon", "lat"], float)


def read_graphml(path: FilePath) -> nx.Graph:
    """Nested graphs are flattened. Where some edges are directed, an undirected one goes both ways."""
    data = read_bytes(path)
    check_limit(f"nodes in {path}", data.count(b"<node "), MAX_NODES)
    check_limit(f"edges in {path}", data.count(b"<edge "), MAX_EDGES)
    if b"<!ENTITY" in data:
        raise InputError(f"{path} defines XML entities, which GraphML has no use for")
    try:
        root = fromstring(data.lstrip())
    except (ParseError, LookupError, ValueError) as error:  # the last two are about the encoding
        raise InputError(f"{path} is not valid GraphML: {error}") from None
    namespace = root.tag.removesuffix("graphml")
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace)
    if len(graphs := root.findall("graph")) != 1:
        raise InputError(f"{path} must hold one GraphML graph, and holds {len(graphs)}")
    for feature in ("hyperedge", "locator"):
        if next(root.iter(feature), None) is not None:
            raise InputError(f"{path} has a {feature}, which cannot be read as a road")
    return _Document(path, root).graph(graphs[0])


class _Document:
    def __init__(self, path: FilePath, root: Element) -> None:
        self.path, self.keys = path, {key.get("id"): key for key in root.findall("key")}
        self.label = cache(label)
        self.defaults: dict[str, Attributes] = {"graph": {}, "node": {}, "edge": {}}
        for key in self.keys.values():
            for tag, defaults in self.defaults.items():
                if key.get("for", "all") in (tag, "all"):
                    defaults.update(self._value(key, key.findtext("default")))

    def graph(self, top: Element) -> nx.Graph:
        nodes: dict[int | str, Attributes] = {}
        for element in top.iter("node"):
            if (node := self._name(element, "id")) in nodes:
                raise InputError(f"{self.path} has two nodes named {node!r}")
            nodes[node] = self._attributes(element)
        links = [
            (edge, self._is_directed(edge, part))
            for part in top.iter("graph")
            for edge in part.findall("edge")
        ]
        directed = any(one_way for _, one_way in links) if links else top.get("edgedefault") == "directed"
        edges, keys, attributes = [], [], []
        for element, one_way in links:
            tail, head = self._name(element, "source"), self._name(element, "target")
            for end in (tail, head):
                if nodes and end not in nodes:
                    raise InputError(f"{self.path} has an edge at {end!r}, which is not among its nodes")
            for edge in [(tail, head)] + [(head, tail)] * (directed and not one_way and tail != head):
                edges.append(edge)
                attributes.append(self._attributes(element))
                keys.append(self.label(element.get("id") or str(attributes[-1].get("key", ""))))
        keyed = [(*edge, key) for edge, key in zip(edges, keys, strict=True)]
        has_keys = repeats(edges, directed) and "" not in keys and not repeats(keyed, directed)
        graph = assemble(keyed if has_keys else edges, attributes, directed, nodes.items())
        graph.graph.update(self._attributes(top))
        return graph

    def _is_directed(self, edge: Element, graph: Element) -> bool:
        text = edge.get("directed") or graph.get("edgedefault", "undirected")
        if (directed := {"directed": True, "undirected": False, **TRUTHS}.get(text.lower())) is None:
            raise InputError(f"{self.path} is not valid GraphML: {text!r} is not a direction")
        return directed

    def _name(self, element: Element, role: str) -> int | str:
        if (text := element.get(role)) is None:
            raise InputError(f"{self.path} is not valid GraphML: one {element.tag} has no {role}")
        return self.label(text)

    def _attributes(self, element: Element) -> Attributes:
        attributes = self.defaults[element.tag].copy()
        for data in element.findall("data"):
            if (key := self.keys.get(data.get("key"))) is None:
                raise InputError(f"{self.path} is not valid GraphML: no key has the id {data.get('key')!r}")
            attributes.update(self._value(key, data.text))
        return attributes

    def _value(self, key: Element, text: str | None) -> Attributes:
        """Nothing for an empty element, or for one that holds only markup, such as a drawing's."""
        if not text or text.isspace():
            return {}
        name, kind = key.get("attr.name") or key.get("id", ""), key.get("attr.type", "string")
        if name in KNOWN_TYPES:
            with suppress(KeyError, ValueError):
                return {name: KNOWN_TYPES[name](text)}
        try:
            return {name: TYPES.get(kind, str)(text)}
        except (KeyError, ValueError):
            raise InputError(f"{self.path}: {name!r} has the type {kind}, and one is {text[:60]!r}") from None
