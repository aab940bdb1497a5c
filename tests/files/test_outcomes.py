"""What was not known before the choice stays out of the context, in every layout."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ssplib import PathGrid, read_log, read_observations
from ssplib.errors import Note

pytestmark = pytest.mark.filterwarnings("ignore::ssplib.errors.Note")
EDGES = ["s->a", "s->t", "a->t"]


def days(n=400):
    rng = np.random.default_rng(0)
    rain = rng.random(n)
    costs = np.c_[50 + 250 * rain, 200 + 30 * rain, 50 + 0 * rain] * rng.lognormal(0, 0.02, (n, 3))
    return pd.DataFrame(costs, columns=EDGES).assign(rain=rain)


def long(wide):
    lines = wide.rename_axis("time").reset_index()
    return lines.melt(lines.columns.drop(EDGES), EDGES, "edge", "cost")


LEAKS = {
    "shifted": lambda table: table["s->t"] - 10,
    "inverse": lambda table: 3600 / table["s->t"],
    "rounded": lambda table: table["s->t"].round(),
    "clipped": lambda table: (table["s->t"] - 210).clip(0),
    "total": lambda table: table[EDGES].sum(axis=1),
}


@pytest.mark.parametrize("layout", [lambda table: table, long], ids=["wide", "long"])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_restates_a_cost_goes_and_a_strong_predictor_stays(layout, leak):
    table = layout(days().assign(x=LEAKS[leak]))
    with pytest.warns(Note, match="'x': an outcome"):
        assert set(read_observations(table).context.names) - {"time"} == {"rain"}
    kept = read_observations(table, kinds={"x": "number"})
    assert "x" in read_observations(kept).context.names


def test_so_it_does_in_the_frame_of_fit():
    table = days().assign(x=LEAKS["shifted"])
    graph = nx.DiGraph([("s", "a"), ("s", "t"), ("a", "t")])
    router = PathGrid(graph, "s", "t").fit(table[["rain", "x"]], table[EDGES])
    assert router.predict(pd.DataFrame({"rain": [0.1, 0.9]})) == [["s", "a", "t"], ["s", "t"]]


def test_a_feature_of_an_edge_that_restates_its_cost():
    table = days()
    table = table.assign(**{"x@s->t": table["s->t"] / 60, "y@s->t": table["s->t"].shift()})
    assert read_observations(table).offers.names == ["y"]


def test_costs_without_noise_keep_their_causes():
    rain, hour = np.random.default_rng(0).random(480), np.arange(480) % 24
    exact = {"rain": rain, "s->a": 5 + 9 * rain, "s->t": 9 + np.sin(9 * rain), "a->t": 5}
    assert read_observations(exact).context.names == ["rain"]
    assert read_observations({"h": hour, "s->a": hour + rain / 10, "s->t": rain}).context.names == ["h"]


def test_an_earlier_reading_stays_whatever_its_name():
    walk = 100 + np.random.default_rng(0).normal(size=(1000, 2)).cumsum(axis=0)
    table = pd.DataFrame(walk, columns=EDGES[:2])
    table = table.assign(speed=1000 / table["s->a"].shift(), delay=table["s->a"] + walk[::-1, 1] / 20)
    assert read_observations(table).context.names == ["speed"]


@pytest.mark.parametrize("layout", [lambda table: table, long], ids=["wide", "long"])
@pytest.mark.parametrize(
    ("name", "kept"),
    [("Speed (km/h)", False), ("avgDelay", False), ("wind_speed", True), ("last_speed", True)],
)
def test_outcomes_are_also_known_by_name(layout, name, kept):
    table = layout(days().assign(**{name: np.arange(400) % 7}))
    assert (name in read_observations(table).context.names) == kept
    assert name in read_observations(table, kinds={name: "number"}).context.names


def traversals(edges_a_time):
    rng = np.random.default_rng(0)
    time, edge = np.arange(240) // edges_a_time, np.arange(240) % 3
    rain = rng.random(240)[time]
    minutes = 5 + edge + 4 * rain + rng.random(240)
    columns = {"time": time, "from": edge, "to": edge + 1, "Travel time (min)": minutes, "rain": rain}
    return pd.DataFrame(columns), minutes, edge


def test_a_log_of_single_traversals_keeps_only_its_context():
    frame, minutes, edge = traversals(1)
    extra = {"Tempo": ((1 + edge) * 600 / minutes).round(), "Sekunden": 60 * minutes, "km": 1.5 + edge}
    log = read_observations(frame.assign(**extra))
    assert log.context.names == ["time", "rain"]
    assert log.schema.reasons["km"] == "describes the edge"


def test_a_speed_that_one_edge_reports_is_no_context():
    frame, minutes, edge = traversals(3)
    assert read_observations(frame.assign(v85=np.where(edge, np.nan, 600 / minutes))).context.names == [
        "time",
        "rain",
    ]


def test_a_trip_has_the_context_of_its_start():
    frame, minutes, edge = traversals(3)
    frame = frame.assign(
        trip=frame.time, time=range(240), rain=frame.rain + edge / 50, step=edge + frame.time % 2
    )
    log = read_observations(frame.assign(sum=pd.Series(minutes).groupby(frame.trip).transform("sum"))[::-1])
    assert log.context.names == ["time", "rain"]
    assert log.X["rain"].to_list() == frame.rain[::3].tolist()[::-1]


def clicks(size):
    rng = np.random.default_rng(0)
    impression = np.arange(1200) // size
    columns = {"impression": impression, "action": np.arange(1200) % 5, "reward": rng.random(1200) < 0.2}
    return pd.DataFrame(columns).assign(member=rng.integers(2, size=1200)[impression], noise=rng.random(1200))


@pytest.mark.parametrize("size", [1, 2])
def test_what_follows_a_click_describes_neither_visitor_nor_item(size):
    frame = clicks(size).rename(columns={"noise": "dwell_time"})
    earned = frame.groupby("impression").reward.transform("any")
    frame = frame.assign(basket=frame.reward * frame.dwell_time, paid=np.where(earned, "card", None))
    log = read_log(frame)
    assert (log.context.names, log.offers) == (["member"], None)
    assert "basket" in read_log(frame, kinds={"basket": "number"}).schema.kinds


@pytest.mark.parametrize("size", [1, 2])
def test_a_price_is_no_outcome_of_the_revenue(size):
    frame = clicks(size)
    price = 10 + 10 * frame.action - frame.pop("noise")
    assert read_log(frame.assign(price=price, reward=frame.reward * price)).offers.names == ["price"]
