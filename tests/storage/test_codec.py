import io
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from scipy import sparse

from ssplib.graphs.network import Network
from ssplib.storage.codec import Decoder, Encoder


class Line:
    def __str__(self):
        return "LINESTRING (0 0, 1 1)"


def round_trip(value):
    encoder = Encoder()
    text = json.dumps(encoder.encode(value), allow_nan=False)
    return Decoder(io.BytesIO(b"".join(encoder.array_bytes)), []).decode(json.loads(text))


ATOMS = st.one_of(
    *map(st.from_type, [type(None), bool, int, float, complex, str, bytes]),
    *(st.fractions(), st.dates(), st.timedeltas(), st.uuids(), st.slices(5)),
    (st.datetimes() | st.times()).map(lambda moment: moment.replace(fold=0)),
    st.sampled_from([10**400, np.float32(0.1), np.float64("nan"), np.int8(3), np.str_(""), np.True_]),
)
KEYS = st.sampled_from([0, "0", "007", (1, 2), 1.5, None, frozenset([3]), "list", np.datetime64("2020")])
VALUES = st.recursive(ATOMS, lambda v: st.lists(v) | st.tuples(v, v) | st.dictionaries(KEYS, v), max_leaves=8)


@settings(max_examples=150)
@given(VALUES)
def test_plain_values_keep_their_types(value):
    assert repr(round_trip(value)) == repr(value)


@given(numpy_st.arrays(numpy_st.scalar_dtypes(), numpy_st.array_shapes(min_dims=0, min_side=0)))
def test_arrays_keep_their_bytes_and_layout(array):
    for view in (array, array.T):
        copy = round_trip(view)
        assert (copy.dtype, copy.shape, copy.tobytes()) == (view.dtype, view.shape, view.tobytes())
        assert copy.flags.writeable
        assert np.isfortran(copy) == np.isfortran(view)


def test_arrays_of_labels_and_pandas_times():
    labels = np.fromiter([(1, 2), (3, 4), "0", pd.Timestamp("2020-01-01", tz="UTC")], dtype=object)
    assert round_trip(labels).tolist() == labels.tolist()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array, sparse.coo_array, sparse.csr_matrix])
def test_sparse_arrays(kind):
    copy = round_trip(kind(np.eye(2, 3)))
    assert (type(copy), copy.toarray().tolist()) == (kind, np.eye(2, 3).tolist())


def test_what_is_shared_is_written_once():
    first, second = np.zeros(3), sparse.eye_array(2, format="csr")
    copy = round_trip([first, second, np.float32(1), first, second])
    assert copy[0] is copy[3]
    assert copy[1] is copy[4]


@given(
    st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]),
    st.permutations([0, "0", "007", (1, 2)]),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3))),
)
def test_graphs_keep_their_order_and_plain_attributes(kind, nodes, pairs):
    graph = kind(crs="epsg:4326")
    graph.add_nodes_from(nodes, through=False)
    graph.add_edges_from(
        [(nodes[u], nodes[v]) for u, v in pairs], ids=[1, 2], owner=object(), geometry=Line()
    )
    copy = round_trip(graph)
    assert (type(copy), copy.graph) == (kind, graph.graph)
    assert list(copy.nodes.items()) == list(graph.nodes.items())
    assert list(copy.edges.items()) == [
        (edge, {"ids": [1, 2], "geometry": "LINESTRING (0 0, 1 1)"}) for edge in graph.edges
    ]


def test_cached_properties_are_left_out():
    network = Network.from_graph(nx.path_graph(3))
    before = set(vars(network))
    network.vertex(0)
    assert set(vars(round_trip(network))) == before < set(vars(network))
