"""Graph files."""

import json

import networkx as nx
import pandas as pd
import pytest

from ssplib import InputError, read_graph, solve_path
from ssplib.files.graphs.opening import find_node

EDGES = [(1, 2, 9), (1, 3, 25), (2, 3, 10)]
GRAPH = nx.DiGraph((tail, head, {"weight": weight}) for tail, head, weight in EDGES)
TNTP = """\
<NUMBER OF NODES> 4
<FIRST THRU NODE> 3
<NUMBER OF LINKS> 4
<END OF METADATA>

~ Init node\tTerm node\tCapacity\tLength\tFree Flow Time\t;
\t1\t2\t100\t1\t1\t;
\t2\t4\t100\t1\t1\t;
\t1\t3\t100\t1\t5\t;
\t3\t4\t100\t1\t5;
"""
FILES = {
    "header.csv": "Source,Target,weight\n1,2,9\n1,3.0,25\n2,3,10\n",
    "titled.csv": "Roads\n\nweight;from;to\n9,0;1;2\n25,0;1;3\n10,0;2;3\n",
    "bare.csv": "1,2,9\n1,3,25\n2,3,10\n",
    "bare.txt": "# roads\n1 2 9\n1  3\t25\n2 3 10\n",
    "header.txt": "u v weight\n1 2 9\n1 3 25\n2 3 10\n",
    "networkx.edgelist": "\n".join(nx.generate_edgelist(GRAPH)),
    "g.graphml": "\n".join(nx.generate_graphml(GRAPH)),
    "edges.json": json.dumps(nx.node_link_data(GRAPH, edges="edges")),
    "links.json": json.dumps(nx.node_link_data(GRAPH, edges="links")).replace('"id": 3', '"id": 3.0'),
    "g.gr": "c roads\np sp 3 3\na 1 2 9\na 1 3 25\na 2 3 10\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_graph(write, name):
    graph = read_graph(write(FILES[name], name))
    assert type(graph) is nx.DiGraph
    assert list(graph.edges(data="weight")) == EDGES
    assert {type(node) for node in graph} == {int}


def test_a_frame_with_float_ids_and_text_weights():
    frame = pd.DataFrame({"u": [1.0, 1.0, 3.0], "v": [3, 3, 4], "weight": ["10", "9", "1"]})
    solution = solve_path(read_graph(frame), 1, 4)
    assert (solution.cost, solution.edges) == (10, [(1, 3, 1), (3, 4, 0)])


def test_a_weight_that_is_a_word_names_its_edge(write):
    with pytest.raises(InputError, match=r"a->b.*'abc'"):
        solve_path(read_graph(write("tail,head,weight\na,b,abc\nb,c,1\n")), "a", "c")


def test_undirected_edge_lists(write):
    assert solve_path(read_graph(write(FILES["bare.csv"]), directed=False), 3, 1).cost == 19


def test_tntp_routes_do_not_pass_through_zones(write):
    write("Node\tX\tY\t;\n1\t-96.5\t43.5\t;\n", "city_node.tntp")
    graph = read_graph(write(TNTP, "city_net.tntp"))
    assert solve_path(graph, 1, 4, "free_flow_time").path == [1, 3, 4]
    assert solve_path(graph, 1, 2, "free_flow_time").cost == 1
    assert graph.nodes[1] == {"through": False, "x": -96.5, "y": 43.5}


def test_repeated_edges_in_json_are_parallel(write):
    document = nx.node_link_data(GRAPH, edges="edges")
    document["edges"].append({"source": 1, "target": 2, "weight": 50})
    assert solve_path(read_graph(write(json.dumps(document), "g.json")), 1, 2).cost == 9


def test_typed_nodes():
    graph = nx.empty_graph([7, "007", 3.0, "12", "1_5", (1, 2), "Depot", "x", "X"])
    found = [find_node(graph, text) for text in ("7.0", "007", "3", "12.0", "(1,2)", " depot", "X")]
    assert found == [7, "007", 3.0, "12", (1, 2), "Depot", "X"]
    for text in ("07", "15"):
        with pytest.raises(InputError, match="not in the graph"):
            find_node(graph, text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "a,b,weight\nx,y,1\n", "not an edge list.*'a', 'b', 'weight'"),
        ("g.csv", "u,v\nx,\nx,y\n", "line 2, column 'v'"),
        ("g.txt", "1 2 3\n1 3\n", "line 2"),
        ("g.tntp", TNTP.rpartition("\t3\t4")[0], "4 links, but has 3"),
        ("g.gr", "p sp 3 2\na 1 2 9\n", "2 arcs, but has 1"),
        ("g.gr", "p sp 3 1\na 1 4 9\n", "node 4"),
        ("g.graphml", FILES["g.graphml"][:-30], "not valid GraphML"),
        (
            "g.json",
            '{"nodes": [{"id": 1}], "edges": [{"source": 1, "target": "1"}]}',
            "'1', which is not among",
        ),
        ("g.json", "[1]", "not a node-link graph"),
    ],
)
def test_faults_are_named(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write(text, name))


def test_an_edge_list_may_place_its_nodes(write):
    graph = read_graph(write("u,v,weight,u_x,u_y,v_x,v_y\n1,2,9,0,1,2,3\n2,3,9,,,4,5\n"))
    assert dict(graph.nodes) == {1: {"x": 0, "y": 1}, 2: {"x": 2, "y": 3}, 3: {"x": 4, "y": 5}}
    assert graph.edges[1, 2] == {"weight": 9}
