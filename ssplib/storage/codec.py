"""A model's state as a JSON tree and a run of array bytes, and back. No name in a file is ever imported.

JSON's own scalars stand for themselves, and any other value is a list that starts with its tag. Arrays
take their bytes in the order in which the tree mentions them.
"""

import datetime as dt
import math
import uuid
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, BinaryIO

import networkx as nx
import numpy as np
from scipy import sparse

from .saved import rebuild, state_of, stored_as

COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# For each small value: what stands for it, and how to get it back from that.
SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    int: (hex, lambda text: int(text, 16)),
    float: (repr, float),
    complex: (repr, complex),
    bytes: (bytes.hex, bytes.fromhex),
    Decimal: (str, Decimal),
    Fraction: (Fraction.as_integer_ratio, lambda ratio: Fraction(int(ratio[0]), int(ratio[1]))),
    uuid.UUID: (str, uuid.UUID),
    dt.date: (dt.date.isoformat, dt.date.fromisoformat),
    dt.time: (dt.time.isoformat, dt.time.fromisoformat),
    dt.datetime: (dt.datetime.isoformat, dt.datetime.fromisoformat),
    dt.timedelta: (lambda span: (span.days, span.seconds, span.microseconds), lambda at: dt.timedelta(*at)),
    slice: (lambda part: (part.start, part.stop, part.step), lambda bounds: slice(*bounds)),
}
SCALAR_READERS = {kind.__name__: read for kind, (_, read) in SCALARS.items()}
RAW_KINDS = "biufcmMSU"  # the NumPy types whose bytes hold no pointers
GRAPHS = [[nx.Graph, nx.DiGraph], [nx.MultiGraph, nx.MultiDiGraph]]
Build = Callable[[str, dict[str, Any]], Any]  # makes an object from its tag and its state


class Encoder:
    """Turns values into trees. It collects `array_bytes`, and the `foreign` objects it cannot write."""

    def __init__(self) -> None:
        self.array_bytes: list[bytes] = []
        self.foreign: list[Any] = []
        # Each object is kept beside its number, or a later one could be given its id.
        self._shared: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any) -> Any:
        """The tree of a value. An array or object that appears many times is written once."""
        kind = type(value)
        if value is None or kind in (str, bool):
            return value
        if (kind is int and abs(value) < 2**53) or (kind is float and math.isfinite(value)):
            return value
        if isinstance(value, dt.datetime):  # pandas has its own subclass
            kind = dt.datetime
        if kind in SCALARS:
            return [kind.__name__, self.encode(SCALARS[kind][0](value))]
        if kind in COLLECTIONS.values():
            return [kind.__name__, *map(self.encode, value)]
        if kind is dict:
            return ["dict", *(self.encode(part) for item in value.items() for part in item)]
        if isinstance(value, np.generic) and value.dtype.kind in RAW_KINDS:
            return ["numpy", self.encode(np.asarray(value))]
        if id(value) in self._shared:
            return ["same", self._shared[id(value)][0]]
        tree = self._encode_shared(value)
        self._shared[id(value)] = len(self._shared), value
        return tree

    def _encode_shared(self, value: Any) -> list[Any]:
        if type(value) is np.ndarray and value.dtype.kind in RAW_KINDS:
            order: Any = "F" if np.isfortran(value) else "C"
            self.array_bytes.append(value.tobytes(order))
            return ["array", value.dtype.str, value.shape, order]
        parts: tuple[Any, ...]
        if stored := stored_as(value):
            tag, parts = "object", (stored.tag, state_of(value, stored))
        elif type(value) is np.ndarray and value.dtype == object:
            tag, parts = "objects", (value.shape, value.ravel().tolist())
        elif sparse.issparse(value):
            tag, parts = "sparse", _sparse_parts(value)
        elif isinstance(value, nx.Graph):
            tag, parts = "graph", _graph_parts(value)
        else:
            self.foreign.append(value)
            tag, parts = "foreign", (len(self.foreign) - 1,)
        return [tag, *map(self.encode, parts)]


class Decoder:
    """Turns trees back into values, given what the encoder collected."""

    def __init__(self, array_bytes: BinaryIO, foreign: list[Any], build: Build = rebuild) -> None:
        self._array_bytes = array_bytes
        self._shared: list[Any] = []
        self._builders: dict[str, Callable[..., Any]] = {
            "object": build,
            "objects": lambda shape, items: np.fromiter(items, dtype=object).reshape(shape),
            "sparse": _sparse,
            "graph": _graph,
            "foreign": foreign.__getitem__,
        }

    def decode(self, tree: Any) -> Any:
        """The value of a tree."""
        if type(tree) is not list:
            return tree
        tag, *parts = tree
        if tag == "array":
            self._shared.append(self._array(*parts))
            return self._shared[-1]
        parts = [self.decode(part) if type(part) is list else part for part in parts]
        if tag in COLLECTIONS:
            return COLLECTIONS[tag](parts)
        if tag == "dict":
            return dict(zip(parts[::2], parts[1::2], strict=True))
        if tag in SCALAR_READERS:
            return SCALAR_READERS[tag](*parts)
        if tag == "numpy":
            return parts[0][()]
        if tag == "same":
            return self._shared[parts[0]]
        self._shared.append(self._builders[tag](*parts))
        return self._shared[-1]

    def _array(self, type_code: str, shape: list[int], order: Any) -> np.ndarray:
        dtype = np.dtype(type_code)
        if dtype.kind not in RAW_KINDS:
            raise ValueError(f"an array cannot have type {type_code!r}")
        data = self._array_bytes.read(dtype.itemsize * math.prod(map(int, shape)))
        return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)


def _sparse_parts(matrix: Any) -> tuple[Any, ...]:
    packed = matrix if matrix.format == "csc" else matrix.tocsr()
    return (
        matrix.format,
        sparse.isspmatrix(matrix),
        matrix.shape,
        (packed.data, packed.indices, packed.indptr),
    )


def _sparse(layout: str, is_matrix: bool, shape: tuple[int, ...], arrays: tuple[np.ndarray, ...]) -> Any:
    kinds = [[sparse.csr_array, sparse.csr_matrix], [sparse.csc_array, sparse.csc_matrix]]
    packed = kinds[layout == "csc"][is_matrix](arrays, shape=shape)
    packed.check_format(full_check=True)
    return packed.asformat(layout)


def _graph_parts(graph: nx.Graph) -> tuple[Any, ...]:
    nodes = [(node, _plain_items(attributes)) for node, attributes in graph.nodes.items()]
    edges = [(*edge, _plain_items(attributes)) for edge, attributes in graph.edges.items()]
    return graph.is_multigraph(), graph.is_directed(), _plain_items(graph.graph), nodes, edges


def _graph(multi: bool, directed: bool, attributes: dict[Any, Any], nodes: Any, edges: Any) -> nx.Graph:
    graph = GRAPHS[multi][directed]()
    graph.graph.update(attributes)
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph


def _plain_items(attributes: dict[Any, Any]) -> dict[Any, Any]:
    """No attribute should make a file need trust. A geometry or projection is kept as its text."""
    spelled = {
        name: str(attributes[name]) for name in ("geometry", "crs") if not _is_plain(attributes.get(name))
    }
    return {
        name: value for name, value in (attributes | spelled).items() if _is_plain(name) and _is_plain(value)
    }


def _is_plain(value: Any) -> bool:
    if value is None or type(value) in (str, int, float):
        return True
    trial = Encoder()
    try:
        trial.encode(value)
    except RecursionError:
        return False
    return not trial.foreign
