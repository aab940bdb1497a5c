"""Graph files."""

import json
import struct
from contextlib import suppress

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssplib import InputError, read_graph, solve_path
from ssplib.graphs.network import Network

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
FLOW = "From \tTo \tVolume \tCost \n1 \t2 \t7 \t1\n2 \t4 \t7 \t1\n1 \t3 \t7 \t5\n3 \t4 \t7 \t5\n"
WAYS = """\
edge,source,target,cost,reverse_cost,cost_s,reverse_cost_s,x1,y1,x2,y2
1,1,2,4,5,40,50,7.1,50,7.2,50
2,2,3,-1,4,-1,40,7.2,50,7.3,50
3,3,4,-1,-1,-1,-1,7.3,50,7.4,50
"""
OSMNX = """\
u,v,key,oneway,length,geometry,from,to
1,2,0,False,9,"LINESTRING (7.2 50, 7.15 50.1, 7.1 50)",2,1
2,3,0,False,4,"LINESTRING (7.2 50, 7.3 50)",2,3
"""


def graphml(body, default="directed"):
    return (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        '<key id="w" for="all" attr.name="weight" attr.type="double"><default>7</default></key>'
        f'<graph edgedefault="{default}"><node id="a"/><node id="b"/>{body}</graph></graphml>'
    )


def edge(tail, head, weight, more=""):
    return f'<edge source="{tail}" target="{head}" {more}><data key="w">{weight}</data></edge>'


NESTED = graphml(
    '<node id="c"><graph edgedefault="undirected"><node id="d"/><node id="e"/>'
    + edge("d", "e", 2)
    + "</graph></node>"
    + edge("a", "b", 1, 'directed="false"')
    + edge("b", "d", "")
)
FILES = {
    "header.csv": "Source,Target,weight\n1,2,9\n1,3.0,25\n2,3,10\n",
    "titled.csv": "Roads\n\nweight;from;to\n9,0;1;2\n25,0;1;3\n10,0;2;3\n",
    "bare.csv": "1,2,9\n1,3,25\n2,3,10\n",
    "quoted.csv": '"1","2","9",\n"1","3","25",\n"2","3","10",\n',
    "bare.txt": "# roads\n1 2 9\n1  3\t25\n2 3 10\n",
    "header.txt": "u v weight\n1 2 9\n1 3 25\n2 3 10\n",
    "networkx.edgelist": "\n".join(nx.generate_edgelist(GRAPH)),
    "commas.edgelist": "\n".join(nx.generate_edgelist(GRAPH, ",")),
    "remarks.edgelist": "1 2 9 # a bridge\n1 3 25\n2 3 10\n",
    "tagged.csv": "u,v,source,weight\n1,2,survey,9\n1,3,survey,25\n2,3,,10\n",
    "g.graphml": "\n".join(nx.generate_graphml(GRAPH)),
    "edges.json": json.dumps(nx.node_link_data(GRAPH, edges="edges")),
    "links.json": json.dumps(nx.node_link_data(GRAPH, edges="links")).replace('"id": 3', '"id": 3.0'),
    "null.json": json.dumps(nx.node_link_data(GRAPH, edges="edges") | {"graph": None}),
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
    network = Network.from_graph(nx.empty_graph([7, "007", 3.0, "12", "1_5", (1, 2), "Depot", "x", "X"]))
    found = [
        network.nodes[network.vertex(text)] for text in ("7.0", "007", "3", "12.0", "(1,2)", " depot", "X")
    ]
    assert found == [7, "007", 3.0, "12", (1, 2), "Depot", "X"]
    for text in ("07", "15"):
        with pytest.raises(InputError, match="not in the graph"):
            network.vertex(text)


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
        ("g.csv", "u,v,source,target\n1,2,3,4\n", "rename the right two to tail and head"),
        ("g.edgelist", "1 2 {}\n1 {'weight': 3}\n", "line 2"),
        ("g.edgelist", "1 2 {'weight': open('x')}\n", "line 1"),
        ("g_flow.tntp", FLOW, "only its network file says"),
        ("g.graphml", graphml('<hyperedge><endpoint node="a"/></hyperedge>'), "has a hyperedge"),
        ("g.graphml", graphml("</graph><graph>"), "holds 2"),
        ("g.graphml", graphml(edge("a", "z", 1)), "'z', which is not among"),
        ("g.graphml", graphml(edge("a", "b", "far")), "'weight' has the type double.*'far'"),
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


@pytest.mark.parametrize(
    "flow",
    [
        FLOW,
        FLOW.replace("Cost", "Capacity \tCost"),
        FLOW.partition("\n")[2],
        "~ " + FLOW.replace("\t7", ": 7"),
    ],
)
def test_a_flow_file_takes_its_zones_from_the_network_file(write, flow):
    write(TNTP, "Netcity_Network_2016.tntp")
    write("node lat lon\n1 43.5 -96.5\n", "netcity_nodes_2016.tntp")
    graph = read_graph(write(flow, "Netcity_flow_2016.tntp"))
    assert solve_path(graph, 1, 4, "cost").path == [1, 3, 4]
    assert graph.nodes[1] == {"through": False, "x": -96.5, "y": 43.5}


def test_tntp_fields_follow_the_header_and_may_be_empty(write):
    header = "~ a remark\n~\tfrom\tto\tLength (km)\ttotal capacity\tfftt (min)\tcritical speed\t;\n"
    graph = read_graph(write(header + "\t1\t2\t1.250\t900\t\t40\t;\n\t2\t3\t1\t2\t3\t4\t;\n", "g.tntp"))
    assert graph.edges[1, 2] == {"length": 1.25, "capacity": 900, "critical_speed": 40}
    assert graph.edges[2, 3]["free_flow_time"] == 3


def test_the_public_tntp_files(public_data):
    anaheim = read_graph(public_data / "graphs/Anaheim_flow.tntp")
    assert [node for node, through in sorted(anaheim.nodes(data="through")) if through is False] == [
        *range(1, 39)
    ]
    assert read_graph(public_data / "graphs/munich_net.tntp").number_of_edges() == 1872


def test_nested_graphml_with_mixed_directions(write):
    graph = read_graph(write(NESTED, "g.graphml"))
    assert type(graph) is nx.DiGraph and list(graph) == [*"abcde"]
    expected = [("a", "b", 1), ("b", "a", 1), ("b", "d", 7), ("d", "e", 2), ("e", "d", 2)]
    assert sorted(graph.edges(data="weight")) == expected


@pytest.mark.parametrize(("ids", "keys"), [("00", [0, 1]), ("52", [5, 2]), ("xy", ["x", "y"])])
def test_graphml_parallel_edges_keep_their_ids_if_those_differ(write, ids, keys):
    body = edge("a", "b", 1, f'id="{ids[0]}"') + edge("b", "a", 5, f'id="{ids[1]}"')
    graph = read_graph(write(graphml(body, "undirected"), "g.graphml"))
    assert [(key, weight) for *_, key, weight in graph.edges(keys=True, data="weight")] == [
        (keys[0], 1),
        (keys[1], 5),
    ]


def test_all_that_networkx_writes_of_an_edge_is_read(write):
    graph = nx.MultiDiGraph()
    graph.add_edge("a", 1, weight=np.float64(1.234), name="Main St, #2 {east}", lit=np.True_, lanes=[1, 2])
    graph.add_edge("a", 1, weight=float("inf"))
    graph.add_edge(1, "007")
    assert nx.utils.graphs_equal(
        read_graph(write("\n".join(nx.generate_edgelist(graph)), "g.edgelist")), graph
    )


def test_pgrouting_ways_go_where_their_cost_is_not_negative(write):
    graph = read_graph(write(WAYS))
    assert list(graph.edges(data=True)) == [
        (1, 2, {"edge": 1, "cost": 4, "cost_s": 40}),
        (2, 1, {"edge": 1, "cost": 5, "cost_s": 50}),
        (3, 2, {"edge": 2, "cost": 4, "cost_s": 40}),
    ]
    assert graph.nodes[4] == {"x": 7.4, "y": 50}


def test_osmnx_undirected_edges(write):
    graph = read_graph(write(OSMNX))
    assert solve_path(graph, 3, 1, "length").cost == 13
    assert dict(graph.nodes(data="x")) == {1: 7.1, 2: 7.2, 3: 7.3}


POINTS = struct.pack("<4d", 7.1, 50, 7.2, 50.5)
WKB = struct.pack("<BII", 1, 2, 2) + POINTS


@pytest.mark.parametrize(
    "line",
    [
        WKB,
        struct.pack("<BII", 1, 5, 1) + WKB,
        struct.pack(">BII6d", 0, 1002, 2, 7.1, 50, 0, 7.2, 50.5, 0),
        (struct.pack("<BIII", 1, 0x20000002, 4326, 2) + POINTS).hex(),
        [{"x": 7.1, "y": 50.0}, {"x": 7.2, "y": 50.5}],
    ],
)
def test_a_parquet_geometry_column(line, tmp_path):
    pl.DataFrame({"u": 1, "v": [2, 3], "geom": [line, None], "tags": [[{"a": 1}], None]}).write_parquet(
        tmp_path / "g.parquet"
    )
    graph = read_graph(tmp_path / "g.parquet")
    assert graph.edges[1, 2]["geometry"] == "LINESTRING (7.1 50.0, 7.2 50.5)"
    assert graph.nodes[2] == {"x": 7.2, "y": 50.5}


def test_edge_ids_are_labels(write):
    graph = read_graph(write("Edge,tail,head\n7,a,b\n007,b,c\n8.0,c,d\n1.10,d,e\n9007199254740993,e,f\n"))
    assert [repr(name) for *_, name in graph.edges(data="edge")] == [
        "7",
        "'007'",
        "8",
        "'1.10'",
        "9007199254740993",
    ]
    frame = pd.DataFrame({"edge": [7.0, None], "u": [1, 2], "v": [2, 3]})
    assert [repr(name) for *_, name in read_graph(frame).edges(data="edge")] == ["7", "None"]


SEEDS = FILES | {"g.tntp": TNTP, "f.tntp": "<FIRST THRU NODE> 2\n" + FLOW, "n.graphml": NESTED}
SEEDS |= {"ways.csv": WAYS, "osmnx.csv": OSMNX}
PIECES = st.sampled_from(
    [*" \t\n\r,;:~#<>{}[]()\"'-.019e\0\\", "", "nan", "null", "1e999", "9" * 30, "key", "é", "²"]
)
EDITS = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 12), PIECES), min_size=1, max_size=4)


@pytest.mark.parametrize("name", SEEDS)
@settings(max_examples=60)
@given(edits=EDITS)
def test_a_damaged_file_gives_a_graph_or_an_input_error(write, name, edits):
    text = SEEDS[name]
    for place, length, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    with suppress(InputError):
        assert isinstance(read_graph(write(text, name)), nx.Graph)


def test_a_row_of_units_under_an_edge_lists_header_is_no_edge(tmp_path):
    (path := tmp_path / "edges.csv").write_text("tail,head,length\nid,id,m\na,b,3\nb,c,4\n")
    with pytest.raises(InputError, match="line 2, column 'length': 'm' is not a number"):
        read_graph(path)
