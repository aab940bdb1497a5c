"""Small inputs that break routing libraries."""

import datetime as dt
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from oracles import AllPairs, ExactLP, FilterTree, Guided, Regression
from ssplib import InputError, PathGrid, load, read_observations

DIAMOND = nx.DiGraph([("s", "a"), ("s", "b"), ("a", "t"), ("b", "t")])
NAMES = ["s->a", "s->b", "a->t", "b->t"]
VIA_A, VIA_B = ["s", "a", "t"], ["s", "b", "t"]
ORACLES = [Guided(), ExactLP(), Regression(), FilterTree(), AllPairs()]
MODES = [{"oracle": oracle, "forecaster": forecaster} for oracle in ORACLES for forecaster in ("auto", None)]
every_mode = pytest.mark.parametrize("mode", MODES, ids=repr)
X = np.arange(40.0)[:, None] % 2
WET = np.arange(200) % 3 == 0


def steady(edges, source="s", target="t", kind=nx.DiGraph, **mode):
    graph = kind()
    graph.add_weighted_edges_from(edges)
    costs = np.tile([float(edge[-1]) for edge in graph.edges(data="weight")], (len(X), 1))
    return PathGrid(graph, source, target, **mode).fit(X, costs)


def weather_costs():
    """The way through a is quicker, but for wet rows."""
    return (
        np.column_stack([1 + 4 * WET, *np.full((3, 200), 2)]) + np.random.default_rng(0).random((200, 4)) / 4
    )


EXPECTED = [VIA_B if wet else VIA_A for wet in WET]


@every_mode
def test_negative_costs_without_a_cycle(mode):
    assert steady([("s", "a", -1), ("a", "t", -1), ("s", "b", -1), ("b", "t", -2)], **mode).predict(
        X[:1]
    ) == [VIA_B]


def test_a_negative_cycle_is_named():
    with pytest.raises(InputError, match=r"'a' -> 'b' -> 'a'|'b' -> 'a' -> 'b'"):
        steady([("s", "t", 1), ("s", "a", 5), ("a", "b", -1), ("b", "a", -1), ("b", "t", 5)])


def test_a_cycle_of_mean_zero_spoils_no_other_negative_edge():
    graph = nx.DiGraph([("s", "a"), ("s", "t"), ("a", "b"), ("a", "t"), ("b", "a")])
    swing = np.linspace(-1, 1, 100)
    costs = np.column_stack([5 + 0 * swing, 1 + 0 * swing, swing - 1, 0 * swing - 9, 1 + 0 * swing])
    assert PathGrid(graph, "s", "t").fit(swing[:, None], costs).predict([[-1], [1]]) == [VIA_A] * 2


@pytest.mark.parametrize("oracle", [None, Regression()])
def test_forecasts_far_out_of_range_still_give_simple_paths(oracle):
    rng, graph = np.random.default_rng(0), nx.complete_graph(6, nx.DiGraph)
    context = rng.standard_normal((200, 3))
    router = PathGrid(graph, 0, 5, oracle).fit(context, 1 + context @ rng.standard_normal((3, 30)))
    assert all(nx.is_simple_path(graph, path) and path[-1] == 5 for path in router.predict(50 * context))


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode["forecaster"]][:3] + MODES[1:2], ids=repr)
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e12), (0, 1e-12)])
def test_shift_and_scale_change_nothing(mode, shift, scale):
    router = PathGrid(DIAMOND, "s", "t", **mode).fit(WET[:, None], shift + scale * weather_costs())
    assert router.predict(WET[:, None]) == EXPECTED


@every_mode
def test_the_cheapest_parallel_edge_is_named(mode):
    router = steady([("s", "t", 5), ("s", "t", 3), ("s", "t", 1)], kind=nx.MultiDiGraph, **mode)
    assert router.predict_edges(X[:1]) == [[("s", "t", 2)]]


def test_lookalike_nodes_survive_a_model_file(tmp_path):
    steady([(0, "0", 1), ("0", "007", 1), ("007", (1, 2), 1)], 0, (1, 2)).save(tmp_path / "m.ssp")
    assert load(tmp_path / "m.ssp").predict(X[:1]) == [[0, "0", "007", (1, 2)]]


@every_mode
def test_degenerate_trips(mode):
    free = [("s", "a", 0), ("a", "s", 0), ("a", "t", 0), ("t", "z", 0)]
    assert steady(free, **mode).predict(X[:1]) == [VIA_A]
    assert steady(free, target="s", **mode).predict(X[:1]) == [["s"]]
    with pytest.raises(InputError, match="no route from 'z' to 't'"):
        steady(free, source="z", **mode)


@every_mode
def test_a_long_detour_is_found(mode):
    detour = ["s", 1, 2, 3, 4, "t"]
    edges = [
        ("s", "t", 1),
        *((u, v, 9) for u, v in nx.utils.pairwise(detour)),
        *((n, "s", 1) for n in range(1, 5)),
    ]
    closed = pl.DataFrame({"s->t": [False, True, True], "3->4": [False, False, True]})
    assert steady(edges, **mode).predict(X[:3], closed) == [["s", "t"], detour, None]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_go_by_column_name(frame):
    context = {"sky": np.where(WET, "rain", "sun"), "noise": np.where(np.arange(200) % 7, 1.0, np.nan)}
    costs = frame(dict(reversed(list(zip(NAMES, weather_costs().T, strict=True)))))
    router = PathGrid(DIAMOND, "s", "t").fit(frame(context), costs)
    assert router.predict(frame({"extra": WET, **dict(reversed(context.items()))})) == EXPECTED
    assert router.predict(frame({"sky": ["hail"], "noise": [np.nan]}))[0] in (VIA_A, VIA_B)
    with pytest.raises(InputError, match=r"lacks columns .*'sky'.*'cloud'"):
        router.predict(frame({"cloud": ["sun"], "noise": [1.0]}))


@pytest.mark.parametrize("spell", [lambda times: times, lambda times: times.astype(str)])
def test_dates_carry_the_time_of_day(spell):
    times = pd.date_range("2024-03-01", periods=200, freq="8h")
    router = PathGrid(DIAMOND, "s", "t").fit(pd.DataFrame({"when": spell(times)}), weather_costs())
    assert router.predict(pd.DataFrame({"when": spell(times + pd.Timedelta(days=400))})) == EXPECTED


@pytest.mark.parametrize("forecaster", ["auto", None, DecisionTreeRegressor(max_depth=1)])
def test_features_of_single_edges(forecaster):
    context = pl.DataFrame({"lag@s->a": 1.0 + WET, "lag@b->t": np.ones(200)})
    router = PathGrid(DIAMOND, "s", "t", forecaster=forecaster).fit(context, weather_costs())
    assert router.predict(context) == EXPECTED


def test_only_the_driven_edges_were_timed():
    costs, took_a = weather_costs(), np.random.default_rng(1).random(200) < 0.5
    costs[np.ix_(took_a, [1, 3])] = costs[np.ix_(~took_a, [0, 2])] = np.nan
    assert PathGrid(DIAMOND, "s", "t").fit(WET[:, None], costs).predict(WET[:, None]) == EXPECTED


@every_mode
def test_an_edge_never_observed_is_a_last_resort(mode):
    router = steady([("s", "t", np.nan), ("s", "a", 5), ("a", "t", 5)], **mode)
    assert router.predict(X[:2], [[0, 0, 0], [0, 1, 0]]) == [VIA_A, ["s", "t"]]
    assert router.summary()["never_observed"] == ["s->t"]


def test_closures_in_training_do_not_make_an_edge_dear():
    costs = np.tile([1.0, 2, 1, 2], (40, 1))
    costs[::4, 0] = np.inf
    assert PathGrid(DIAMOND, "s", "t").fit(X, costs).predict(X[:2]) == [VIA_A] * 2


def test_routes_do_not_pass_through_a_no_through_node():
    graph = DIAMOND.copy()
    graph.nodes["a"]["through"] = False
    router = PathGrid(graph, "s", "t").fit(WET[:, None], weather_costs())
    assert router.predict([[0]]) + router.predict([[0]], source="a") == [VIA_B, ["a", "t"]]


def test_several_targets():
    router = PathGrid(DIAMOND, "s", ["t", "b"], n_jobs=2).fit(WET[:, None], weather_costs())
    assert router.predict(WET[:, None], target="t") == EXPECTED
    assert router.predict([[1]], target="b") == [["s", "b"]]
    with pytest.raises(InputError, match="one of the fitted targets, 't', 'b'"):
        router.predict([[1]])


def test_scikit_learn_rules():
    context, costs = sparse.csr_array(WET[:, None] * 1.0), weather_costs()
    before = costs.copy()
    with pytest.raises(NotFittedError):
        PathGrid(DIAMOND, "s", "t").predict(context)
    router = clone(PathGrid(DIAMOND, "s", "t", Regression())).fit(context, costs)
    assert (
        Parallel(2)(delayed(pickle.loads(pickle.dumps(router)).predict)(context) for _ in "12")
        == [EXPECTED] * 2
    )
    pipeline = make_pipeline(StandardScaler(with_mean=False), PathGrid(DIAMOND, "s", "t"))
    search = GridSearchCV(pipeline, {"pathgrid__forecaster": [None, "auto"]}, cv=2).fit(context, costs)
    assert search.predict(context) == EXPECTED
    assert (costs == before).all()


@pytest.mark.parametrize("n_rows", [1, 2, 5])
@pytest.mark.parametrize("width", [0, 3])
def test_tiny_tables(n_rows, width):
    context = np.random.default_rng(0).random((n_rows, width))
    router = PathGrid(DIAMOND, "s", "t").fit(context, weather_costs()[1::3][:n_rows])
    assert router.predict(context) == [VIA_A] * n_rows


@pytest.mark.parametrize(
    ("context", "costs", "message"),
    [
        (X, np.ones((40, 3)), "40 rows x 4 edges"),
        (X, np.full((40, 4), np.nan), "no observed value"),
        (X, np.full((40, 4), -np.inf), "-inf in row 0, column s->a"),
        (X[:1], [[1, "abc", 1, 1]], "'abc' in row 0, column 1"),
        (X[:1], pd.DataFrame([[1, 1, 1, 1]], columns=[*NAMES[:3], "b->z"]), "the graph has no edge 'b->z'"),
        (X[:1], pd.DataFrame([[1, 1, 1]], columns=NAMES[:3]), "lacks the columns 'b->t'"),
        (X[:, 0], np.ones((40, 4)), "rows x features"),
        ([[1], [np.inf]], np.ones((2, 4)), "row 1, column 0: inf"),
        (
            pd.DataFrame({"heat": [*map(str, range(39)), "warm"]}),
            np.ones((40, 4)),
            "row 39, column 'heat': 'warm'",
        ),
    ],
)
def test_bad_input_names_its_cause(context, costs, message):
    with pytest.raises(InputError, match=message):
        PathGrid(DIAMOND, "s", "t").fit(context, costs)


def test_costs_written_as_text_are_numbers():
    assert PathGrid(DIAMOND, "s", "t").fit([[0]], [["10", "9", "1", "1"]]).predict([[0]]) == [VIA_B]


@pytest.mark.parametrize("forecaster", ["auto", None])
def test_costs_left_in_the_context_do_not_leak(forecaster):
    table = pd.DataFrame(weather_costs(), columns=NAMES).assign(shower=pd.to_timedelta(WET * 1, "min"))
    router = PathGrid(DIAMOND, "s", "t", forecaster=forecaster).fit(table, table)
    assert router.predict(table[["shower"]]) == EXPECTED


@pytest.mark.parametrize(
    "spell",
    [
        lambda spans: spans,
        lambda spans: np.ma.masked_less(spans.astype(int) / 1000, 0),
        lambda spans: spans.astype(dt.timedelta),
        lambda spans: pd.DataFrame(spans, columns=NAMES),
        lambda spans: pd.DataFrame(spans / np.timedelta64(1, "s"), columns=NAMES).astype("Int64"),
        lambda spans: pl.DataFrame(dict(zip(NAMES, spans.T, strict=True))),
    ],
)
def test_durations_are_seconds_and_a_missing_one_is_not_observed(spell):
    spans = np.tile([9000, 5000, 9000, 5000], (len(X), 1)).astype("m8[ms]")
    spans[0, 0] = np.timedelta64("NaT", "ms")
    assert PathGrid(DIAMOND, "s", "t").fit(X, spell(spans)).mean_costs_ == pytest.approx([9, 5, 9, 5])


def test_pipelines_route_metadata():
    costs, weights = np.tile([[1.0, 2, 1, 2], [9, 2, 1, 2]], (20, 1)), np.tile([1, 0], 20)
    with sklearn.config_context(enable_metadata_routing=True):
        assert (
            make_pipeline(StandardScaler(), PathGrid(DIAMOND, "s", "t")).fit(X, costs).score(X, costs) == -3
        )
        router = PathGrid(DIAMOND, "s", "t").set_score_request(sample_weight=True)
        assert make_pipeline(router).fit(X, costs).score(X, costs, sample_weight=weights) == -2


@pytest.mark.parametrize("forecaster", ["auto", None])
@pytest.mark.parametrize("weight", [0, 0.01])
def test_sample_weight(forecaster, weight):
    costs, router = (
        np.tile([[1.0, 2, 1, 2], [9, 2, 1, 2]], (20, 1)),
        PathGrid(DIAMOND, "s", "t", None, forecaster),
    )
    assert router.fit(0 * X, costs).predict([[0]]) == [VIA_B]
    assert router.fit(0 * X, costs, sample_weight=np.tile([1, weight], 20)).predict([[0]]) == [VIA_A]
    with pytest.raises(InputError, match="sample_weight has -"):
        router.fit(X, costs, sample_weight=-X[:, 0])


def test_a_log_a_table_and_several_are_the_same_as_arrays():
    table = pd.DataFrame(weather_costs(), columns=NAMES).assign(wet=WET * 1.0)
    expected = PathGrid(DIAMOND).fit(table[["wet"]], table[NAMES]).predict_costs(table[["wet"]])
    backwards = table[table.columns[::-1]]
    for source in (table, read_observations(backwards), [table[:90], backwards[90:]]):
        assert PathGrid(DIAMOND).fit(source).predict_costs(table[["wet"]]) == pytest.approx(expected)
    assert PathGrid(source="s", target="t").fit(table).decide({"wet": 1}).names == [VIA_B]


def test_thinning_a_long_log_keeps_the_rare_edges(monkeypatch):
    monkeypatch.setattr("ssplib.routes.fitting.ENOUGH_READINGS", 50)
    costs = weather_costs()
    costs[:, 3], costs[101, 3] = np.nan, 2
    router = PathGrid(DIAMOND, "s", "t").fit(WET[:, None], costs)
    assert router.predict(WET[:, None]) == EXPECTED and router.summary()["rows"] == 200
    assert router.mean_costs_[0] != pytest.approx(costs[:, 0].mean(), rel=1e-6)


def test_edges_in_another_letter_case_are_the_same_in_every_argument():
    costs = pd.DataFrame(weather_costs(), columns=[name.upper() for name in NAMES])
    router = PathGrid(DIAMOND, "s", "t").fit(WET[:, None], costs[costs.columns[::-1]])
    assert router.predict(WET[:, None]) == EXPECTED
    assert router.predict([[0]], closed={"S -> A": [True]}) == [VIA_B]


@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_the_unit_of_a_weight_column_does_not_matter(unit):
    rng = np.random.default_rng(0)
    rain, weights = rng.random((2, 200))
    table = {"rain": rain, "wind": rng.random(200), "s->t": 10 + 5 * rain + 2 * rng.random(200)}
    plain, scaled = (
        PathGrid()
        .fit(read_observations(table | {"w": each}, weight="w"))
        .predict_costs({"rain": 1, "wind": 0})
        for each in (weights, unit * weights)
    )
    assert scaled == pytest.approx(plain, rel=1e-4)
