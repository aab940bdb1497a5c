"""Wide and long tables of edge costs, and logs of trips."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ssplib import InputError, read_observations
from ssplib.errors import Note
from ssplib.files.catalogue import edge_catalogue
from ssplib.graphs.network import Network

LONG = """\
Timestamp,From,To,travel_time,rain,speed
2024-01-02 08:00,1,2.0,30,1,50
2024-01-02 08:00,2,3,40,,45
2024-01-01 08:00,2.0,3,20,0,60
2024-01-01 08:00,1,2,10,0,70
2024-01-03 08:00,1,2,50,1,20
"""
ROADS = nx.DiGraph([("a", "b", {"edge": 7}), ("b", "c", {"edge": "007"}), ("c", "a", {"edge": 9})])
TRAVERSALS = """\
trip,time,edge,seconds
x,2024-01-01 08:00:09,007,20
y,2024-01-01 07:00:00,9,5
x,2024-01-01 08:00:00,7,9
"""


def routes(log):
    return [part.tolist() for part in np.split(log.items, log.observed.starts[1:-1])]


def test_a_long_table_gives_a_row_a_time(write):
    log = read_observations(path := write(LONG))
    assert list(log.graph.edges) == [(1, 2), (2, 3)]
    np.testing.assert_array_equal(log.in_time_order().costs, [[10, 20], [30, 40], [50, np.nan]])
    assert log.X["rain"].to_list() == [1, 0, 1]
    assert log.trips is None and log.place(2) == f"{path}, line 4"


def test_what_is_measured_with_the_cost_is_no_feature_unless_asked(write):
    assert read_observations(write(LONG)).schema.columns["speed"] == "ignored"
    trained = read_observations(write(LONG), kinds={"speed": "edge feature"})
    assert trained.X["speed@2->3"].to_list() == [45, 60, None]
    assert read_observations(write(LONG), schema=trained.schema).X.equals(trained.X)


@pytest.mark.parametrize(
    "text",
    [
        "date,hour,u,v,cost\n2024-01-01,9,a,b,2\n2024-01-01,8,a,b,1\n",
        "date,time,u,v,cost\n2024-01-02,08:00,a,b,2\n2024-01-01,09:00,a,b,1\n",
        "day,hour,u,v,cost\n2,1,a,b,2\n1,23,a,b,1\n",
        "time,u,v,cost\n2024-10-27T02:00+01:00,a,b,2\n2024-10-27T02:00+02:00,a,b,1\n",
        "done,entered,u,v,cost\n2024-01-01 08:10,2024-01-01 08:09,a,b,2\n"
        "2024-01-01 08:11,2024-01-01 08:00,a,b,1\n",
        "date,hour,a->b\n2024-01-01,9,2\n2024-01-01,8,1\n",
    ],
)
def test_a_time_may_span_columns_and_repeat_an_hour(write, text):
    assert read_observations(write(text)).in_time_order().costs.tolist() == [[1], [2]]


def test_two_vehicles_on_one_link_in_one_second_are_two_observations(write):
    log = read_observations(write(LONG + "2024-01-03 08:00,1,2,52,1,20\n"))
    assert log[2:].values.tolist() == [50, 52]
    text = "time,u,v,cost,vehicle\n1,a,b,5,van\n2,a,b,6,van\n2,a,b,9,bike\n3,a,b,8,bike\n"
    assert read_observations(write(text)).X["vehicle"].to_list() == ["van", "van", "bike", "bike"]


def test_a_note_above_rows_that_are_mostly_empty_is_not_the_header(write):
    assert read_observations(write("By,me\nx,a->b,b->c,c->d\n1,1,,\n2,2,,\n")).costs.shape == (2, 3)


def test_named_columns_are_remembered(write):
    path = write("when,x,y,s,closed,n\n1,a,b,5,no,3\n2,a,b,,yes,1\n")
    trained = read_observations(path, time="when", tail="x", head="y", cost="s", weight="n")
    assert trained.weights.tolist() == [3, 1] and trained.context.names == ["when"]
    assert read_observations(path, schema=trained.schema).costs.tolist() == [[5], [np.inf]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "2024-01-03 08:00,3,1,51,1,20\n", "line 7: the graph has no edge '3->1'"),
        (LONG + "2024-01-03 08:00,2,,51,1,20\n", "line 7, column 'To': an empty cell is no node"),
        (LONG + ",2,3,51,1,20\n", "line 7, column 'Timestamp': an empty cell is no time"),
        (LONG.replace("travel_time", "cots"), "no cost column.*'cots'"),
        ("u,v,cost\n1,2,3\n", "no time column"),
        ("time,edge,cost\n1,5,3\n", "line 2, column 'edge': 5 is not an edge.*`edge` column of ids"),
        ("route,cost\n1;2,4\n1;3,5\n", "line 3, column 'route': the graph has no edge '1->3'"),
        ("1->2,2->4\n1,1\n", "no edge '2->4'"),
        ("1->2,closed\n1,\n1,2-3\n", "line 3, column 'closed': '2-3' is not an edge"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_observations(write(text), nx.DiGraph([(1, 2), (2, 3)]))


def test_a_node_in_another_letter_case_is_no_new_node(write):
    path = write("time,u,v,cost\n1,home,work,5\n2,HOME,work,6\n")
    with pytest.raises(InputError, match="'HOME' and 'home', which differ only in letter case"):
        read_observations(path)
    with pytest.raises(InputError, match="letter case"):
        read_observations([{"home->work": [1], "x": [1]}, {"HOME->work": [1], "x": [1]}])
    assert read_observations(path, nx.DiGraph([("home", "work")])).costs.tolist() == [[5], [6]]


def test_columns_find_the_edges_of_a_given_graph(write):
    graph = nx.MultiGraph([("a", "007"), ("a", "007"), ("a", 7), ("a", "Gate #2")])
    log = read_observations(write("7.0->A,007->a#1,a->Gate #2,LAG@a->7\n1,2,3,4\n"), graph)
    np.testing.assert_array_equal(log.costs, [[np.nan, 2, 1, 3]])
    assert log.X.columns == ["LAG@a->7#0"]
    with pytest.raises(InputError, match="could be any of the edges"):
        read_observations(write("a->007\n1\n"), graph)
    assert read_observations({"a->0": [1]}, nx.DiGraph([(0, "a"), ("a", "0")])).items.tolist() == [1]


def test_closed_edges_as_a_list_as_flags_and_as_inf(write):
    text = 'a->b,b->c,closed,closed@b->c\n1,1,,\n1,1,"a -> b, b->c",0\n1,1,,TRUE\ninf,1,none,\n'
    log = read_observations(write(text))
    assert np.isinf(log.costs).tolist() == [[False, False], [True, True], [False, True], [True, False]]
    assert log.X.shape == (4, 0) and len(log.values) == 4


def test_a_trip_is_a_row_in_driving_order(write):
    log = read_observations(write(TRAVERSALS), ROADS)
    assert (log.ids.tolist(), routes(log), log.values.tolist()) == (["x", "y"], [[0, 1], [2]], [9, 20, 5])
    assert log.trips.all() and log.totals is None and log.times[0] - log.times[1] == 3600


@pytest.mark.parametrize(
    ("name", "cell"),
    [("edges", "7;007"), ("edges", "7 007"), ("edges", [7, "007"]), ("edges", "a->b|b->c")]
    + [("route", cell) for cell in ("a;b;c", "a -> b -> c", "['a', 'b', 'c']", ["A", "b", "c"])],
)
def test_a_trip_with_only_its_total(name, cell):
    log = read_observations(pd.DataFrame({name: [cell], "seconds": 29, "source": "a", "target": "c"}), ROADS)
    assert (routes(log), log.totals.tolist(), log.trips.tolist()) == ([[0, 1]], [29], [True])
    assert np.isnan(log.values).all()


def test_a_route_takes_the_shortest_of_parallel_edges_unless_it_names_one():
    graph = nx.MultiDiGraph([(1, 2, {"length": 9}), (1, 2, {"length": "3"}), (2, 3, {})])
    for route, edges in [("1;2;3", [1, 2]), ("1;2#0;3", [0, 2]), ("1 -> 2 -> 3", [0, 2])]:
        assert routes(read_observations({"route": [route], "cost": [1]}, graph)) == [edges]


@pytest.mark.parametrize("once", [False, True])
def test_a_total_that_a_trips_lines_share(once):
    seconds = np.repeat(np.arange(1.0, 31), 2)
    seconds[::2] = np.nan if once else seconds[::2]
    log = read_observations({"trip": np.arange(60) // 2, "edge": [7, "007"] * 30, "seconds": seconds}, ROADS)
    assert log.totals.tolist() == list(range(1, 31)) and np.isnan(log.values).all()


def test_traversals_and_totals_mix_in_one_file_or_several(write):
    totals = "Seconds,edges,trip,time\n40,9;7,x,2024-01-02 08:00:00\n"
    files = [write(TRAVERSALS, "one.csv"), write(totals, "two.csv")]
    frame = pd.concat([pd.read_csv(path, dtype=str).rename(columns=str.lower) for path in files])
    for source in (files, frame, [read_observations(path, ROADS) for path in files]):
        log = read_observations(source, ROADS)
        assert (routes(log), log.row_totals.tolist()) == ([[0, 1], [2], [2, 0]], [29, 5, 40])
        assert log.context.names == ["time"] and np.isnan(log.totals).tolist() == [True, True, False]
    assert read_observations(files, ROADS).place(3).endswith("two.csv, line 2")
    with pytest.raises(InputError, match="'minutes' where 'seconds' was read before"):
        read_observations([files[0], write(totals.replace("Seconds", "minutes"))], ROADS)


@pytest.mark.filterwarnings("ignore:.*have no times")
def test_tables_without_a_graph_join_by_name():
    first = {"Zone": ["n"], "note": [None], "b->c": [1], "a->b": [2]}
    log = read_observations(
        [first, {"time": [1], "u": ["c"], "v": ["d"], "cost": [3], "zone": ["N"], "note": [4]}]
    )
    assert dict(zip([log.schema.network.edges[edge] for edge in log.items], log.values, strict=True)) == {
        ("a", "b"): 2,
        ("b", "c"): 1,
        ("c", "d"): 3,
    }
    assert log.X["Zone"].to_list() == ["n", "n"] and log.X["note"].to_list() == [None, 4]


def test_later_edges_that_the_model_lacks_are_counted_and_left_out(write):
    schema = read_observations(write(TRAVERSALS), ROADS).schema
    with pytest.warns(Note, match="Left out 2 costs on edges that the model lacks"):
        log = read_observations(write(TRAVERSALS.replace("007", "8").replace(",9,", ",8,")), schema=schema)
    assert (routes(log), log.trips.tolist()) == ([[0]], [False])
    wide = {"time": ["2024-01-01"], "a->b": [1], "a->z": [2]}
    for source in (wide, read_observations(wide)):
        with pytest.warns(Note, match="Left out 1 costs"):
            assert read_observations(source, schema=schema).values.tolist() == [1]
    with pytest.raises(InputError, match="the graph has no edge 5"):
        read_observations({"time": ["2024-01-01"], "edge": [5], "seconds": [1]}, schema=schema)


def test_an_id_of_two_directions_needs_the_ends():
    graph = nx.DiGraph([(1, 2, {"edge": 5}), (2, 1, {"edge": 5})])
    line = {"time": [1], "edge": [5], "cost": [3]}
    assert read_observations(line | {"u": [2], "v": [1]}, graph).items.tolist() == [1]
    with pytest.raises(InputError, match="could be any of the edges"):
        read_observations(line, graph)


def test_durations_are_seconds(write):
    spans = pd.to_timedelta([90, None], "s")
    for costs in (
        spans,
        spans.to_numpy(),
        [spans[0].to_pytimedelta(), None],
        ["0:01:30", ""],
        ["0 days 00:01:30", None],
    ):
        assert read_observations(pd.DataFrame({"a->b": costs})).values.tolist() == [90]


def test_a_graphs_attributes_as_osmnx_saves_them():
    common = {"osmid": 1, "name": "High St", "geometry": "LINESTRING (0 0, 1 1)", "edge": 3}
    first = common | {
        "length": "12.5",
        "maxspeed": "30 mph",
        "lanes": "['2', '3']",
        "highway": "['trunk', 'primary']",
    }
    second = common | {"length": "7", "maxspeed": "50", "highway": "primary", "oneway": True}
    catalogue = edge_catalogue(Network.from_graph(nx.DiGraph([(1, 2, first), (2, 3, second)])))
    assert catalogue.names == ["length", "maxspeed", "lanes", "highway", "oneway"]
    np.testing.assert_allclose(catalogue.numbers, [[12.5, 48.28, 2.5], [7, 50, np.nan]], rtol=1e-3)
    assert catalogue.labels["highway"].tolist() == ["primary", "primary"]


def test_a_trip_id_that_comes_back_the_next_day_is_a_new_trip(write):
    next_day = "x,2024-01-02 08:00:00,7,11\nx,2024-01-02 08:00:11,007,25\n"
    with pytest.warns(Note, match="start new trips"):
        log = read_observations(write(TRAVERSALS + next_day), ROADS)
    assert (log.ids.tolist(), routes(log)) == (["x", "y", "x"], [[0, 1], [2], [0, 1]])
    voyage = {"trip": 1, "time": pd.date_range("2024", periods=3).to_numpy(), "edge": [7, "007", 9]}
    assert routes(read_observations(voyage | {"hours": 24}, ROADS, cost="hours")) == [[0, 1, 2]]


def test_a_start_and_an_end_make_a_cost(write):
    text = "edges,start_time,end_time\n7;007,2024-01-01 08:00:00,2024-01-01 08:01:30\n"
    log = read_observations(write(text), ROADS)
    assert (log.totals.tolist(), log.context.names) == ([90], ["start_time"])
    assert read_observations(write(text), schema=log.schema).totals.tolist() == [90]
    with pytest.raises(InputError, match="'minutes' where 'seconds' was read before"):
        read_observations({"edges": ["7"], "start_time": "2024-01-01", "minutes": 1}, schema=log.schema)
    with pytest.raises(InputError, match=r"line 2, column 'end_time'.*is before its 'start_time'"):
        read_observations(write(text.replace("08:01", "07:01")), ROADS)


def test_the_time_of_a_row_may_change_its_name_between_tables(write):
    files = [write(TRAVERSALS, "one.csv"), write(TRAVERSALS.replace("time", "start_time"), "two.csv")]
    log = read_observations(files, ROADS)
    assert log.context.names == ["time"] and not np.isnan(log.context.dates["time"]).any()
    assert read_observations(files[1], schema=log.schema).times.tolist() == log.times[:2].tolist()
    with pytest.raises(InputError, match="lacks columns"):
        read_observations(write(TRAVERSALS.replace("time", "hired_at")), schema=log.schema)


def test_the_length_of_a_trip_is_no_context():
    trips = {"edges": ["7;007", "9"], "seconds": [9, 4], "distance_m": [80, 30], "vehicle_length": [4, 9]}
    with pytest.warns(Note, match="Left out 'distance_m'"):
        assert read_observations(trips, ROADS).context.names == ["vehicle_length"]


@pytest.mark.parametrize("name", ["departure", "started", "startTime"])
def test_unix_time_under_the_name_of_an_event(name):
    log = read_observations({name: [1.7e9, 1.7e9 + 60], "a->b": [1, 2]})
    assert log.schema.context == {name: "date"}
    assert read_observations({name: [30_000, 30_060], "a->b": [1, 2]}).schema.context == {name: "number"}


@pytest.mark.parametrize("a_line_an_edge", [False, True])
def test_a_cancelled_trip_has_no_total(a_line_an_edge):
    trips = pd.DataFrame({"trip": range(30), "edges": "7;007", "duration": [-1, 0, None, *range(53, 80)]})
    if a_line_an_edge:
        trips = trips.assign(edge=[["7", "007"]] * 30).explode("edge").drop(columns="edges")
    with pytest.warns(Note, match="taken to mean not timed"):
        log = read_observations(trips, ROADS)
    np.testing.assert_array_equal(log.totals, [np.nan] * 3 + [*range(53, 80)])
    assert np.isnan(log.values).all()
