"""Trip logs as joins and exports leave them. Every edge takes about 60 s, or 90 s in a truck."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ssplib import InputError, Note, PathGrid, evaluate_routes, read_observations
from ssplib.forecast.members import Additive

GRID = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).to_directed()
nx.set_node_attributes(GRID, {n: {"lat": 50 + n // 4 * 0.005, "lon": 7 + n % 4 * 0.005} for n in GRID})
NOW = {"time": "2024-02-01 12:00:00", "vehicle": "van"}


def driven(n_trips=200, seed=0):
    rng, legs = np.random.default_rng(seed), []
    for trip, start in enumerate(np.sort(rng.integers(10 * 86_400, size=n_trips))):
        nodes = nx.shortest_path(GRID, *rng.choice(16, 2, replace=False).tolist())
        vehicle, time = rng.choice(["van", "truck"]), pd.Timestamp("2024-01-01") + pd.Timedelta(seconds=start)
        for tail, head in nx.utils.pairwise(nodes):
            seconds = round((60 if vehicle == "van" else 90) * rng.normal(1, 0.05), 1)
            legs.append((trip, time, vehicle, tail, head, seconds, ";".join(map(str, nodes))))
            time += pd.Timedelta(seconds=int(seconds))
    return pd.DataFrame(legs, columns=["trip", "time", "vehicle", "tail", "head", "seconds", "route"])


JOINED = driven()
LEGS = JOINED.drop(columns="route")
TOTALS = LEGS.assign(seconds=LEGS.groupby("trip").seconds.transform("sum").round(1))
TRIPS = JOINED.assign(seconds=TOTALS.seconds).drop_duplicates("trip").drop(columns=["tail", "head"])
TIMES = TRIPS.seconds.to_numpy()


def trip_times(table, **options):
    log = read_observations(table, GRID, **options)
    return log.row_totals[log.observed.sizes > 0]


@pytest.fixture(scope="module")
def router():
    return PathGrid(GRID, 0, 15).fit(TRIPS)


@pytest.mark.filterwarnings("ignore::ssplib.Note")
@pytest.mark.parametrize(
    "table",
    [
        JOINED,
        pd.concat([LEGS, LEGS]),
        pd.concat([LEGS, LEGS[::7]]),
        pd.concat([TOTALS, TOTALS]).assign(time=lambda both: both.groupby("trip").time.transform("min")),
        [part for _, part in TOTALS.groupby(TOTALS.trip // 12)],
        LEGS.assign(trip=LEGS.groupby("vehicle").trip.rank("dense"), time=LEGS.time.dt.floor("30D")),
        LEGS.assign(
            trip=LEGS.groupby(["vehicle", LEGS.trip // 40]).trip.rank("dense"),
            time=LEGS.time.min() + pd.to_timedelta(LEGS.trip // 40, "D"),
        ),
        TRIPS.assign(origin="shop", destination=[f"c{trip % 9}" for trip in TRIPS.trip]).drop(columns="trip"),
        TRIPS.assign(closed=TRIPS.trip % 9 > 0),
        TRIPS.assign(route=TRIPS.route.str.replace(";", " > ")),
        TRIPS.assign(route=[str(tuple(route.split(";"))) for route in TRIPS.route]),
        TRIPS.drop(columns="seconds").assign(end_time=TRIPS.time + pd.to_timedelta(TIMES, "s"), weight=7.5),
    ],
    ids=[
        *("legs beside their route", "all twice", "some twice", "totals twice", "totals in small files"),
        *(
            "each vehicle counts its trips",
            "and anew each day",
            "customers as ends",
            "closed as a status",
            "arrows",
            "tuples",
            "the load's weight",
        ),
    ],
)
def test_the_trips_are_the_same_however_they_were_exported(table):
    assert np.sort(trip_times(table)) == pytest.approx(np.sort(TIMES), abs=0.01)


def test_a_round_may_drive_an_edge_twice():
    rounds = pd.DataFrame({"trip": 1, "tail": [0, 1, 0, 1], "head": [1, 0, 1, 2], "seconds": [5, 6, 5, 7]})
    assert trip_times(rounds).tolist() == [23]


def test_a_plan_may_have_two_laps(router):
    laps = NOW | {"trip": 1, "tail": [0, 1, 0, 1], "head": [1, 0, 1, 0]}
    assert router.eta(laps).eta == pytest.approx([240], rel=0.05)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LEGS.assign(seconds=LEGS.groupby("trip").seconds.cumsum()), "not a running total"),
        (
            TOTALS.assign(time=TOTALS.groupby("trip").time.transform("min")).rename(columns={"trip": "job"}),
            "call the trips' ids",
        ),
        (TRIPS.rename(columns={"seconds": "took"}).assign(weight=7.5), "name the cost with --cost"),
    ],
)
def test_costs_that_are_not_what_they_seem_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        trip_times(table)


def test_one_odd_cell_among_repeated_totals_is_named():
    table = TOTALS.copy()
    table.loc[row := table.trip.duplicated().idxmax(), "seconds"] += 1
    with pytest.raises(InputError, match=f"row {row}, column 'seconds'.* repeat their total"):
        trip_times(table)


@pytest.mark.parametrize("code", [0, -1, 99999])
@pytest.mark.parametrize("name", ["cost", "drive_s"])
def test_a_code_for_a_cancelled_trip_is_no_cost(name, code):
    table = TRIPS.drop(columns="seconds").assign(**{name: np.where(TRIPS.trip % 10, TIMES, code)})
    with pytest.warns(Note, match=f"Left out 20 costs of '{code}'"):
        assert trip_times(table, cost=name).tolist() == TIMES[TRIPS.trip % 10 > 0].tolist()


def test_a_sensors_code_is_no_cost_but_tolls_rebates_and_an_impassable_road_are():
    rng = np.random.default_rng(0)
    times, often = rng.uniform(50, 70, 200), np.arange(200) % 5 == 0
    with pytest.warns(Note, match="40 costs of '-1'"):
        assert read_observations({"a->b": np.where(often, -1, times)}).values.min() > 50
    for costs in np.where(often, -1, 4), np.full(200, -1), times - 55, np.where(often, 9999, times):
        with warnings.catch_warnings(action="error"):
            log = read_observations({"a->b": costs, "b->c": 4 if len(set(costs)) == 2 else times})
        assert log.costs[:, 0].tolist() == costs.tolist()


def test_a_few_clocks_that_ran_on_do_not_slow_the_city():
    table = LEGS.copy()
    parked = table.drop_duplicates("trip").drop_duplicates(["tail", "head"]).index[:7]
    table.loc[parked, "seconds"] = np.linspace(30_000, 50_000, 7)
    with pytest.warns(Note, match="far beyond|more such"):
        assert PathGrid(GRID).fit(table).matrix(NOW, [0, 15])[0, 1] == pytest.approx(360, rel=0.05)


def test_another_unit_is_refused_whatever_the_columns_are_called(router):
    later = driven(30, seed=1).drop(columns="route")
    minutes = read_observations(later.assign(cost=later.pop("seconds") / 60), GRID)
    with pytest.raises(InputError, match="times those in the first; use one unit"):
        read_observations([LEGS, minutes], GRID)
    with pytest.raises(InputError, match="times those in training; use one unit"):
        evaluate_routes(router, minutes)


@pytest.mark.parametrize("weight", [0, 0.001])
def test_trips_that_hardly_count_set_neither_the_range_nor_the_error(weight):
    def snowy(table):
        is_late = table.trip >= 120
        return table.assign(seconds=table.seconds * (1 + is_late), w=np.where(is_late, weight, 1))

    router = PathGrid(GRID).fit(read_observations(snowy(LEGS), GRID, weight="w"))
    answer = router.decide(NOW, 0, 15)
    assert 320 < answer.low[0] < answer.eta[0] < answer.high[0] < 400
    assert evaluate_routes(router, snowy(driven(seed=1).drop(columns="route"))).eta_error < 15


def test_a_day_counts_as_its_rows_do():
    is_late = LEGS.trip >= 120
    table = LEGS.assign(seconds=LEGS.seconds * (1 + is_late), w=np.where(is_late, 0.05, 1))
    router = PathGrid(GRID, forecaster=Additive()).fit(read_observations(table, GRID, weight="w"))
    assert np.median(router.predict_costs(NOW)) == pytest.approx(61, abs=3)


def test_a_stops_own_id_is_not_taken_for_a_node(router):
    stops = pd.DataFrame({"stop_id": [1, 2], "lat": [50, 50.015], "lon": [7, 7.015]})
    assert router.matrix(NOW, stops).tolist() == router.matrix(NOW, [0, 15]).tolist()


@pytest.mark.filterwarnings("ignore::ssplib.Note")
@pytest.mark.parametrize("ends", [("source", "target"), ("from_id", "to_id")])
def test_requests_between_neighbours_are_not_taken_for_edges(router, ends):
    requests = NOW | dict(zip(ends, [[0, 4], [1, 8]], strict=True)) | {"weight": [3, 4]}
    assert router.decide(requests).names == [[0, 1], [4, 8]]


def test_a_segment_of_customers_is_context():
    assert "segment" in read_observations(TRIPS.rename(columns={"vehicle": "segment"}), GRID).context.names


def test_a_closed_leg_does_not_shorten_a_plan(router):
    with pytest.raises(InputError, match="row 1, column 'closed'"):
        router.eta(pd.DataFrame(NOW | {"trip": 1, "tail": [0, 1], "head": [1, 2], "closed": [False, True]}))
