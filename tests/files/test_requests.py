"""Rows that ask a model something, from files, frames, dicts and arrays."""

import multiprocessing
import subprocess
import sys
import warnings
from datetime import date

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from ssplib import InputError, read_log, read_observations
from ssplib.errors import Note
from ssplib.files.context import read_context
from ssplib.files.requests import read_plans, read_requests, read_stops

ROADS = nx.DiGraph([("a", "b", {"edge": 71}), ("b", "c", {"edge": 72})])
nx.set_node_attributes(ROADS, {node: {"x": 10 + at / 100, "y": 50} for at, node in enumerate("abc")})
ROUTES = read_observations(
    {"time": [1, 2], "source": ["a", "b"], "target": ["b", "c"], "cost": 1}, ROADS
).schema
SHOP = {"impression": [1, 1, 2], "action": ["hat", "cap", "tie"], "reward": 0, "price": [1, 2, 3]}
SETS = read_log(SHOP | {"device": ["ios", "ios", "web"]}).schema
FRAME = pd.DataFrame(
    {
        "store_id": [3, 4],
        "rain": ["1,5", "2"],
        "zone": ["n", None],
        "day": [date(2024, 1, 2), date(2024, 1, 3)],
        "wet": [True, False],
        "user_id": [7, 8],
    }
)


def test_a_frame_a_dict_and_records_mean_what_their_file_means(write):
    log = read_observations(write(FRAME.assign(**{"a->b": 1}).to_csv(index=False)))
    kinds = {"store_id": "category", "rain": "number", "zone": "category", "day": "date", "wet": "number"}
    assert log.schema.context == kinds
    columns = FRAME.astype(object).where(FRAME.notna(), None).to_dict("list")
    for X in (FRAME, pl.DataFrame(columns), columns, FRAME.to_dict("records")):
        for rows in (read_context(X), read_context(X, log.schema), read_requests(X, log.schema)):
            assert rows.schema.context == kinds and rows.X.equals(log.X)
            assert (rows.users.tolist(), rows.times.tolist()) == ([7, 8], log.times.tolist())


def test_arrays_go_by_position(write):
    assert read_requests(write("wet\n0\n1\n"), read_context([[1]]).schema).X.tolist() == [[0], [1]]
    schema = read_context([[1, 2]]).schema
    for X in ([[3, None]], np.ma.masked_equal([[3, 9]], 9), pd.DataFrame({"p": [3], "q": [np.nan]})):
        np.testing.assert_array_equal(read_context(X, schema).X, [[3, np.nan]])
    assert sparse.issparse(read_context(sparse.eye(2), schema).X)
    assert read_context([[4, 2, "n", "2024-01-02", 1]], read_context(FRAME).schema).X["zone"][0] == "n"
    assert read_context(np.array([[90, "NaT"]], "m8[s]")).context.numbers.tolist() == [[90]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2], "rows x features"),
        ([[1, 2, 3]], "3 columns, and the model was fitted on 2"),
        ([[1, np.inf]], "row 0, column 1: inf"),
        ([[1, "x"]], "row 0, column '1': 'x' is not a number"),
    ],
)
def test_what_is_wrong_with_an_array_is_named(X, message):
    with pytest.raises(InputError, match=message):
        read_context(X, read_context([[1, 2]]).schema)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_list_is_refused_and_a_shape_ignored(frame, tmp_path):
    with pytest.raises(InputError, match=r"column 'tags'.*is a list"):
        read_context(frame({"tags": [[1, 2], [3]]}))
    table = {"x": [1, 2], "geometry": [b"\x01\xff", b"\x01\xfe"]}
    assert read_context(frame(table)).context.names == ["x"]
    pl.DataFrame(table | {"a->b": [1, 2]}).write_parquet(tmp_path / "t.parquet")
    assert read_observations(tmp_path / "t.parquet").context.names == ["x"]


def test_ends_are_nodes_or_places_even_after_a_long_table(write):
    text = "time,source,target,target_lat,target_lon\n1,A,c,,\n1,,,50,10.011\n"
    requests = read_requests(write(text), ROUTES)
    assert (requests.sources.tolist(), requests.targets.tolist()) == ([0, -1], [2, 1])
    with pytest.raises(InputError, match=r"line 2, column 'target': 'z' is not in the graph"):
        read_requests(write(text.replace(",c,", ",z,")), ROUTES)
    with pytest.raises(InputError, match="too far"):
        read_requests(write(text.replace(",50,", ",51,")), ROUTES)
    assert read_stops(write("Stops, Monday\n\nnode\nc\na\n"), ROUTES.network).tolist() == [2, 0]
    assert read_stops({"lat": [50], "lon": [10.02]}, ROUTES.network).tolist() == [2]


def test_the_ends_of_a_trip_are_no_context():
    trip = {"trip": 1, "tail": ["a", "b"], "head": ["b", "c"], "cost": [1, 2], "origin": "a", "start": "cold"}
    schema = read_observations(trip | {"dropoff_lat": 50, "dropoff_lon": 10.02}, ROADS).schema
    requests = read_requests(
        {"origin": "b", "start": "cold", "dropoff_lat": 50, "dropoff_lon": 10.02}, schema
    )
    assert (requests.context.names, requests.sources.tolist(), requests.targets.tolist()) == (
        ["start"],
        [1],
        [2],
    )


@pytest.mark.parametrize("closed", ["b->c", 72, ["b->c"], [("b", "c")], ["b->c", "72"]])
def test_closed_edges_in_one_request(closed):
    assert read_requests({"time": 1, "closed": closed}, ROUTES).allowed().tolist() == [[True, False]]


def test_a_long_table_asks_once_a_time(write):
    requests = read_requests(write("time,u,v,closed\n5,a,b,no\n5,b,c,yes\n6,a,b,\n"), ROUTES)
    assert (requests.ids.tolist(), requests.allowed().tolist()) == (["5", "6"], [[True, False], [True, True]])


def test_plans_are_trips_without_costs():
    for plan in ({"route": list("abc")}, {"edges": [71, 72]}, {"trip": "x", "edge": [71, 72]}):
        log = read_plans(plan | {"time": 1}, ROUTES)
        assert (log.items.tolist(), log.trips.tolist()) == ([0, 1], [True]) and np.isnan(log.values).all()
    with pytest.raises(InputError, match="no edge 73"):
        read_plans({"time": 1, "edges": "71;73"}, ROUTES)


@pytest.mark.parametrize(
    ("schema", "request_", "cell"),
    [(ROUTES, {"time": 1}, cell) for cell in ("a->b", "a -> b;x", 72, "B")]
    + [(SETS, {"device": "ios"}, cell) for cell in ("HAT", "sock, cap", ("cap",))],
)
def test_an_unused_column_is_reported_or_refused_by_its_content(schema, request_, cell):
    for read in (read_requests, read_context):
        with pytest.raises(InputError, match=r"column 'gone'.*the model does not use this column"):
            read([request_ | {"gone": cell}], schema)
        with pytest.warns(Note, match=r"does not use these columns.*'gone'"):
            read([request_ | {"gone": "soon"}], schema)


def test_candidates_as_rows_with_features_of_their_own():
    offers = [{"action": "TIE", "price": 5}, {"action": "belt", "price": 6.5}]
    as_columns = {"device": "ios", "action": ["TIE", "belt"], "price": [5, 6.5]}
    for source in (
        [each | {"device": "ios"} for each in offers],
        as_columns,
        {"device": "ios", "candidates": offers},
    ):
        requests = read_requests(source, SETS)
        assert len(requests) == 1 and requests.action_names(requests.candidates.items) == ["tie", "belt"]
        assert (requests.new_items.known, requests.offers.numbers.tolist()) == (("belt",), [[5], [6.5]])
    with pytest.raises(InputError, match="'Tie' is twice in one impression"):
        read_requests({"device": "ios", "action": ["tie", "Tie"]}, SETS)
    with pytest.raises(InputError, match="give each request an `impression`"):
        read_requests({"device": ["ios", "web"], "action": ["tie", "hat"]}, SETS)


def test_what_a_log_showed_is_not_its_candidates():
    with warnings.catch_warnings(action="ignore", category=Note):
        assert read_requests(SHOP | {"device": "ios"}, SETS).allowed().all()


def test_typed_values_need_no_polars():
    program = (
        "import sys, datetime; from ssplib import read_log; from ssplib.files.requests import read_requests\n"
        "log = read_log({'action': [1, 2], 'reward': [1, 0], 'x': [1, None], 'at': datetime.date.today()})\n"
        "read_requests([{'x': 2, 'at': '2024-01-01 08:00', 'forbidden': '1;2'}], log.schema)\n"
        "assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def in_a_fork(log, X, answers):
    answers.put([len(read_context(rows, log.schema)) for rows in (log, X)])
    try:
        read_context(FRAME, log.schema)
    except InputError as error:
        answers.put(str(error))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_answers_or_names_the_start_method():
    log = read_observations(FRAME.assign(**{"a->b": 1}).sample(20_000, replace=True, random_state=0))
    context = multiprocessing.get_context("fork")
    worker = context.Process(target=in_a_fork, args=(log, log.X, answers := context.Queue()), daemon=True)
    worker.start()
    try:
        assert answers.get(timeout=30) == [20_000] * 2
        assert "start method 'spawn'" in answers.get(timeout=30)
    finally:
        worker.kill()


NUMBERED = read_log({"action": range(500), "reward": 0, "x": 1}).schema
CHAIN = nx.DiGraph((node, node + 1, {"edge": node - 7_000_000}) for node in range(7_000_000, 7_000_500))
LINKS = read_observations({"route": ["7000000;7000001"], "cost": [1], "x": 1}, CHAIN).schema


@pytest.mark.parametrize("schema", [NUMBERED, LINKS])
def test_whole_numbers_are_ids_unless_their_name_or_their_spread_says_otherwise(schema):
    for column in ({"sold_out": [3]}, {"gone_id": [0, 1, 2]}, {"n_a": ["3;4"]}, {"z": [9, 80, 200, 31, 499]}):
        with pytest.raises(InputError, match="the model does not use this column"):
            read_requests(column | {"x": 1}, schema)
    for column in ({"quantity": [3]}, {"VehicleNo": [12]}, {"n_items": [2]}, {"z": [1, 2, 2, 3, 5, 8]}):
        with pytest.warns(Note, match="does not use these columns"):
            read_requests(column | {"x": 1}, schema)


def test_a_large_number_that_is_a_node_is_no_accident():
    with pytest.raises(InputError, match="names an edge or a node"):
        read_requests({"x": 1, "going_to": 7_000_003}, LINKS)


@pytest.mark.parametrize("ends", [("from", "to"), ("from_node", "to_node"), ("src", "dest")])
def test_two_nodes_are_the_ends_of_a_route_unless_closed_is_true_or_false_of_an_edge(ends):
    def read(head, **more):
        return read_requests(dict(zip(ends, ("b", head), strict=True)) | {"time": 1} | more, ROUTES)

    assert read("c").sources.tolist() == read("c", closed=71).sources.tolist() == [1]
    if "dest" not in ends:
        assert read("c", closed=1).allowed().tolist() == [[True, False]]


@pytest.mark.parametrize("place", [(50.0, 10.011), "50,10.011", "(50.0, 10.011)"])
def test_an_end_as_a_place_in_one_cell(place):
    requests = read_requests({"time": 1, "source": "a", "target": place, "order_id": "k9"}, ROUTES)
    assert (requests.targets.tolist(), requests.ids.tolist()) == ([1], ["k9"])


def test_candidates_are_not_dropped_for_a_column_that_could_be_a_reward():
    with pytest.raises(InputError, match="could hold candidates or, with 'total', be a log"):
        read_requests({"device": "ios", "total": 30, "action": ["tie", "hat"]}, SETS)


@pytest.mark.parametrize(
    ("name", "gone", "there"), [("in_stock", 0, 1), ("Sold out", "yes", "no"), ("out_of_stock", 1, 0)]
)
def test_true_and_false_rule_candidates_out(name, gone, there):
    lines = [(1, 5, gone), (2, 5, there), (1, 6, there), (2, 7, gone)]
    records = [{"impression": at, "action": action, name: flag, "x": 1} for at, action, flag in lines]
    assert np.argwhere(read_requests(records, NUMBERED).allowed()).tolist() == [[0, 6], [1, 5]]


def test_one_number_for_all_candidates_is_a_list():
    requests = read_requests({"action": [0, 1, 2], "forbidden": 1, "x": 1}, NUMBERED)
    assert np.flatnonzero(requests.allowed()).tolist() == [0, 2]
