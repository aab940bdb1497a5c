"""`ssplib route`, from files to results."""

import json
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

from ssplib import PathGrid, load

FIT = "route fit trips.csv --source 1 --target 3 -o model.ssp"
OWN_ORACLE = """
from oracles import cheapest

class FollowHints:
    def fit(self, problem):
        return self

    def predict(self, query):
        return cheapest(query.hints, query.allowed)
"""


@pytest.fixture(autouse=True)
def trips(ssplib):
    """The direct road is best unless it rains."""
    rain = np.random.default_rng(0).random(80) < 0.4
    frame = pl.DataFrame({"sky": np.where(rain, "rain", "sun"), "1->2": 5, "2->3": 5, "1->3": 7 + 9 * rain})
    frame.write_csv("trips.csv")
    frame.with_columns(pl.col("1->2") + 0.5, pl.col("2->3") - 0.5).write_csv("later.csv")
    Path("today.csv").write_text("Sky,closed\nsun,\nrain,\nsun,1->3\nfog,1->3;2->3\n")
    return frame


def test_fit_predict_evaluate(ssplib, trips):
    printed = ssplib(FIT).out
    assert "categories  'sky'" in printed and "'1->2', '2->3', '1->3'" in printed
    assert ssplib("route predict model.ssp today.csv --json").json == {
        "routes": [[1, 3], [1, 2, 3], [1, 2, 3], None],
        **{
            name: [*(pytest.approx(cost, rel=0.05) for cost in (7, 10, 10)), None]
            for name in ("eta", "low", "high")
        },
    }
    assert ssplib("route predict model.ssp today.csv --source 2.0 --json").json["routes"][0] == [2, 3]
    assert ssplib("route predict model.ssp today.csv --closed 1->2 --json").json["routes"][:3] == [
        [1, 3],
        [1, 3],
        None,
    ]
    assert "no open route" in ssplib("route predict model.ssp today.csv").out
    result = ssplib("route evaluate model.ssp later.csv --json --plot map.png").json
    assert result["mean_cost"] == result["hindsight_cost"] == pytest.approx(trips["1->3"].clip(0, 10).mean())
    assert result["static_cost"] > result["mean_cost"]
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert "The policy saves" in ssplib("route evaluate model.ssp later.csv").out


def test_several_targets_on_a_given_graph_and_every_output(ssplib):
    graph = nx.DiGraph([(1, 2), (2, 3), (1, 3), (3, 4)])
    nx.set_node_attributes(graph, {node: {"x": node, "y": 50} for node in graph})
    nx.write_graphml(graph, "city.graphml")
    assert ssplib(FIT, "--target", 2, "--graph", "city.graphml", "--json").json["never_observed"] == ["3->4"]
    assert "--target" in ssplib("route predict model.ssp today.csv", status=2).err
    for name in ("r.csv", "r.json", "r.geojson"):
        ssplib("route predict model.ssp today.csv --target 3 -o", name)
    table = pl.read_csv("r.csv")
    assert table.columns == ["row", "route", "eta", "low", "high"]
    assert table["route"].to_list() == ["1 -> 3", "1 -> 2 -> 3", "1 -> 2 -> 3", None]
    properties = json.loads(Path("r.geojson").read_text())["features"][0]["properties"]
    assert properties == table.row(0, named=True) | {"route": [1, 3]}
    assert json.loads(Path("r.json").read_text())["routes"][0] == [1, 3]
    assert json.loads(Path("r.geojson").read_text())["features"][0]["geometry"]["coordinates"] == [
        [1, 50],
        [3, 50],
    ]


@pytest.mark.parametrize("oracle", ["exact-lp", "Regression", "filter_tree", "all-pairs"])
def test_oracles_by_name_without_a_forecaster(ssplib, oracle):
    ssplib(FIT, "--oracle", oracle, "--forecaster", "none")
    result = ssplib("route evaluate model.ssp later.csv --json").json
    assert result["mean_cost"] == result["hindsight_cost"]


def test_an_own_oracle_loads_only_when_trusted(ssplib, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_oracle.py").write_text(OWN_ORACLE)
    ssplib(FIT, "--oracle", "own_oracle:FollowHints")
    assert "--trust 'own_oracle.FollowHints'" in ssplib("route predict model.ssp today.csv", status=2).err
    ssplib("route predict model.ssp today.csv --trust own_oracle:FollowHints")
    assert ssplib("route predict model.ssp today.csv --trust own_oracle.FollowHints --json").json["routes"][
        0
    ] == [1, 3]


def test_models_fitted_in_python(ssplib, trips):
    router = PathGrid(nx.DiGraph([(1, 2), (2, 3), (1, 3)]), 1, 3)
    router.fit(trips.select("sky"), trips.drop("sky")).save("model.ssp")
    assert ssplib("route predict model.ssp today.csv --json").json["routes"][:2] == [[1, 3], [1, 2, 3]]
    router.fit((trips.select("sky") == "rain").to_numpy(), trips.drop("sky")).save("model.ssp")
    Path("wet.csv").write_text("wet\n0\n1\n")
    assert ssplib("route predict model.ssp wet.csv --json").json["routes"] == [[1, 3], [1, 2, 3]]


def test_a_table_with_no_context_gives_the_static_route(ssplib):
    Path("trips.csv").write_text("1->2,2->3,1->3\n1,1,5\n1,2,6\n")
    ssplib(FIT)
    assert ssplib("route predict model.ssp trips.csv --json").json["routes"] == [[1, 2, 3]] * 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (FIT.replace("model.ssp", "./trips.csv"), "would overwrite the input"),
        (FIT.replace("--target 3", "--target 03"), "target '03' is not in the graph"),
        (FIT.replace("trips.csv", "absent.csv"), "cannot read absent.csv"),
        (FIT + " --oracle best", "no oracle 'best'"),
        (FIT + " --oracle absent:Thing", "No module named 'absent'"),
        (FIT + " --column sky=text", "the kinds are"),
        ("route predict trips.csv today.csv", "not an ssplib model"),
        ("route predict model.ssp today.csv -o today.csv", "would overwrite the input"),
        ("route predict model.ssp today.csv -o routes.xls", "must end in"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(ssplib, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in ssplib(words, "--json", status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_public_routing_data(ssplib, public_data):
    folder = public_data / "routing" / "metr_la"
    ssplib("route fit --source 767750 --target 765164 -o model.ssp", folder / "train.csv.gz")
    result = ssplib("route evaluate --json model.ssp", folder / "test.csv.gz").json
    assert result["hindsight_cost"] < result["mean_cost"] <= 468.1
    assert result["static_cost"] == pytest.approx(527.7, abs=0.05)


def test_a_long_table_gives_its_coordinates_and_labels_its_routes(ssplib):
    Path("feed.csv").write_text(
        "time,from,to,cost,from_lon,from_lat,to_lon,to_lat\n"
        "2024-01-02,a,b,5,13.5,52.5,14,53\n2024-01-01,a,b,6,13.5,52.5,14,53\n"
    )
    ssplib("route fit feed.csv --source a --target b -o feed.ssp")
    assert re.search("2024-01-01 .* a -> b", ssplib("route predict feed.ssp feed.csv").out)
    result = ssplib("route predict feed.ssp feed.csv -o map.geojson --json").json
    assert result["times"] == ["2024-01-02", "2024-01-01"]
    line = json.loads(Path("map.geojson").read_text())["features"][0]
    assert line["properties"]["time"] == "2024-01-02"
    assert line["geometry"]["coordinates"] == [[13.5, 52.5], [14, 53]]


def test_any_ends_own_routes_and_a_matrix_from_several_logs(ssplib, trips):
    trips[:30].write_csv("a.csv"), trips[30:].write_csv("b.csv")
    assert ssplib("route fit a.csv b.csv -o model.ssp --json").json["rows"] == len(trips)
    Path("asks.csv").write_text("sky,source,target\nrain,1,3\nrain,2,\nsun,3,1\n")
    assert "row 1 has no target" in ssplib("route predict model.ssp asks.csv", status=2).err
    result = ssplib("route predict model.ssp asks.csv --target 3 --plot map.svg --json").json
    assert result["routes"] == [[1, 2, 3], [2, 3], None]
    assert result == load("model.ssp").decide("asks.csv", target=3).to_json()

    Path("plans.csv").write_text("trip,sky,route\nA,rain,1 -> 3\nB,sun,1 -> 2\n")
    result = ssplib("route eta model.ssp plans.csv -o times.csv --json").json
    assert result["eta"] == pytest.approx([16, 5], rel=0.02) and result["trips"] == ["A", "B"]
    assert pl.read_csv("times.csv")["eta"].to_list() == result["eta"]

    Path("now.csv").write_text("sky\nsun\n")
    Path("stops.csv").write_text("node\n3\n1\n")
    result = ssplib("route matrix model.ssp now.csv --nodes stops.csv -o m.csv --json").json
    assert result == {"nodes": [3, 1], "costs": [[0, None], [pytest.approx(7, rel=0.02), 0]]}
    assert Path("m.csv").read_text().startswith("from,3,1\n3,0.0,\n")
    closed = ssplib("route matrix model.ssp now.csv --nodes stops.csv --closed 1->3").out
    assert closed.split() == ["from", "3", "1", "3", "0", "-", "1", "10", "0"]


def test_jobs_change_nothing(ssplib):
    answers = []
    for jobs in (1, 2):
        ssplib(FIT, "--target", 2, "--jobs", jobs)
        answers.append(ssplib("route predict model.ssp today.csv --target 3 --json").json)
    assert answers[0] == answers[1]


def test_predicting_loads_nothing_that_only_fitting_needs(ssplib):
    ssplib(FIT)
    words = [sys.executable, "-X", "importtime", "-m", "ssplib", "route", "predict", "model.ssp", "today.csv"]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy.stats", "lightgbm", "joblib", "matplotlib", "pandas"}
