"""Any file gives a result or an InputError, and a table that was written comes back."""

import csv
import io
import json
from contextlib import suppress
from datetime import datetime

import networkx as nx
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssplib import InputError, read_graph, read_log, read_observations
from ssplib.files.context import read_context
from ssplib.files.requests import read_plans, read_requests

pytestmark = pytest.mark.filterwarnings("ignore::ssplib.errors.Note")
GRAPH = nx.MultiDiGraph([(1, "b", {"weight": 1.5}), (1, "b", {"weight": 2.0})])
WIDE = "date,zone,at,x,lag@a->b,a->b,closed\n13/01/2024,007,8:30,1.5,2,3,a->b\n14/01/2024,n,9:00,,2,3.5,\n"
LONG = "time;u;v;key;cost;rain\n2024-01-01T08:00+01:00;a;b;0;1,5;no\n2024-01-01T08:00+01:00;a;b;1;2;no\n"
LOG = "impression,action,reward,prob,allowed,forbidden,x\n1,a,1,0.5,a;b,c,2.5\n1,b,0,0.5,a;b,c,2.5\n"
TRIPS = "trip,time,u,v,route,seconds\n1,2024-01-01T08:00Z,a,b,,5\n"
TRIPS += "1,2024-01-01T08:01Z,b,c,,6\n2,2024-01-02T08:00Z,,,a;b;c,9\n"
OFFERS = (
    "impression,user_id,action,shown,position,reward,price\n1,u,a,1,1,1,2.5\n1,u,b,0,,,3\n2,v,a,1,2,0,2\n"
)
CCB = "ccb shared |U a:1\nccb action |A x\nccb action |A y\nccb slot 1:-1:0.5,0:0.5 0,1 |S\n\n"
CB_ADF = "shared | s\n0:1:0.5 | a:2\n| b\n"


def later(read, text):
    """Read the damaged text with the schema of the whole one."""

    def read_later(path):
        schema = read(path.with_stem("trained")).schema
        for each in (read_requests, *[read_plans] * (text is TRIPS)):
            with suppress(InputError):
                each(path, schema)
        read([path, path.with_stem("trained")], schema=schema)

    return read_later, "t.txt", text


SAMPLES = {
    "wide": (read_observations, "t.csv", WIDE),
    "long": (read_observations, "t.csv", LONG),
    "log": (read_log, "t.csv", LOG),
    "ccb": (read_log, "t.vw", CCB),
    "cb_adf": (read_log, "t.vw", CB_ADF),
    "later wide": later(read_observations, WIDE),
    "later long": later(read_observations, LONG),
    "later log": later(read_log, LOG),
    "trips": (read_observations, "t.csv", TRIPS),
    "offers": (read_log, "t.csv", OFFERS),
    "later trips": later(read_observations, TRIPS),
    "later offers": later(read_log, OFFERS),
    "later ccb": later(read_log, CCB),
    "edge table": (read_graph, "g.csv", "u,v,key,weight\n1,2,0,1.5\n2,3,0,4\n"),
    "edge words": (read_graph, "g.txt", "# roads\n1 2 1.5\n2 3 4\n"),
    "tntp": (read_graph, "g.tntp", "<FIRST THRU NODE> 2\n<NUMBER OF LINKS> 2\n~ a\n1 2 3 4 ;\n2 3 4 5 ;\n"),
    "dimacs": (read_graph, "g.gr", "c x\np sp 3 2\na 1 2 3\na 2 3 4\n"),
    "graphml": (read_graph, "g.graphml", "\n".join(nx.generate_graphml(GRAPH))),
    "node-link": (read_graph, "g.json", json.dumps(nx.node_link_data(GRAPH, edges="edges"))),
}
PIECES = [
    *",;\t\n\r\"' |:#@-.0[]{}*%\x00\ufeff\xa0²٣",
    "->",
    "\n\n",
    "NA",
    "nan",
    "-inf",
    "1e999",
    "9" * 30,
    "null",
    "Z",
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.sampled_from([0, 0, 1, 1, 2, 4, 12, 999]),
        st.sampled_from(["", *PIECES]) | st.text(max_size=6),
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize("kind", SAMPLES)
@settings(max_examples=20)
@given(edits=EDITS)
def test_damaged_text(tmp_path, kind, edits):
    read, name, text = SAMPLES[kind]
    (tmp_path / name).with_stem("trained").write_bytes(text.encode())
    for place, length, piece in edits:
        start = place % (len(text) + 1)
        text = text[:start] + piece + text[start + length :]
    (tmp_path / name).write_bytes(text.encode())
    with suppress(InputError):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.parquet", "g.json", "g.graphml", "t.vw"])
@settings(max_examples=10)
@given(data=st.binary(max_size=40))
def test_any_bytes_are_refused(write, name, data):
    with pytest.raises(InputError):
        (read_graph if name[0] == "g" else read_log)(write(data, name))


@pytest.mark.parametrize("kind", ["excel", "parquet"])
@settings(max_examples=10)
@given(place=st.integers(0, 9999), byte=st.binary(max_size=2))
def test_damaged_containers(write, kind, place, byte):
    file = io.BytesIO()
    getattr(pl.DataFrame({"x": ["p", "q"], "a->b": [1.5, 2]}), f"write_{kind}")(file)
    data = bytearray(file.getvalue())
    data[place % len(data) : place % len(data) + 1] = byte
    with suppress(InputError):
        read_observations(write(bytes(data), "t.xlsx" if kind == "excel" else "t.parquet"))


STAMPS = st.from_regex(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ]\d\d:\d\d(:\d\d)?( PM|Z|[+-]\d\d:\d\d)?)?", fullmatch=True
)
CELLS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.binary(max_size=2)
CELLS |= (
    STAMPS | st.datetimes() | st.dates() | st.times() | st.timedeltas() | st.lists(st.integers(), max_size=2)
)
KINDS = st.sampled_from(["number", "category", "date", "time of day"])


@settings(max_examples=60)
@given(
    cells=st.lists(CELLS, min_size=1, max_size=3),
    kind=st.none() | KINDS,
    zone=st.sampled_from([None, "Asia/Tehran"]),
)
def test_any_cells(cells, kind, zone):
    with suppress(InputError):
        rows = read_context({"time": cells}, kinds=kind and {"time": kind}, timezone=zone)
        assert len(rows) == len(read_requests({"time": cells}, rows.schema)) == len(cells)


@settings(max_examples=30)
@given(
    moment=st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),
    spelling=st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]
    ),
)
def test_a_written_date_comes_back(write, moment, spelling):
    log = read_observations(write(f"at;a->b\n{moment:{spelling}};1\n"), day_first=True)
    assert log.X["at"][0] == moment.replace(microsecond=0)


@given(
    rows=st.lists(st.tuples(st.text('ab ,;|"\t\n', max_size=5), st.floats(0, 1e30)), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_written_table_comes_back(write, rows, separator, quoting):
    rows = [(f"<{word}>", cost, 0.5) for word, cost in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("word", "a->b", "b->c"), *rows])
    table = read_observations(write(text.getvalue()))
    assert list(zip(table.X["word"], *table.costs.T, strict=True)) == rows
