"""What a trip's context does to its time and range, on a grid whose every edge takes 60 s."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ssplib import PathGrid, read_observations
from ssplib.forecast import Stack

GRID = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).to_directed()
NOON, SHORT, LONG = {"time": "2024-02-26 12:00"}, [0, 1, 2], [0, 1, 2, 3, 7, 11, 15]


def trips(seed=0, n_trips=1000):
    """Eight weeks, by day."""
    rng = np.random.default_rng(seed)
    routes = [nx.shortest_path(GRID, *rng.choice(16, 2, replace=False).tolist()) for _ in range(n_trips)]
    hours = np.sort(24 * rng.integers(56, size=n_trips) + rng.uniform(7, 17, n_trips))
    seconds = np.array([60 * (len(route) - 1) for route in routes]) * rng.normal(1, 0.03, n_trips)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    return pd.DataFrame({"time": time, "route": routes, "seconds": seconds})


TRIPS = trips()


def test_loading_and_stops_are_not_spread_over_the_edges():
    stops = np.arange(len(TRIPS)) % 5
    router = PathGrid(GRID).fit(TRIPS.assign(stops=stops, seconds=TRIPS.seconds + 300 + 100 * stops))
    for count in 0, 4:
        row, expected = NOON | {"stops": count}, np.array([420, 660]) + 100 * count
        assert router.eta([row | {"route": SHORT}, row | {"route": LONG}]).eta == pytest.approx(
            expected, rel=0.03
        )
        assert router.decide(row, 0, [2, 15, 0]).eta == pytest.approx([*expected, 0], rel=0.03)
        assert router.matrix(row, [0], [2, 15, 0])[0] == pytest.approx([*expected, 0], rel=0.03)
        assert np.median(router.predict_costs(row)) == pytest.approx(60, rel=0.1)


def test_plain_trips_have_no_overhead_and_unseen_hours_a_wide_range():
    router = PathGrid(GRID).fit(TRIPS)
    assert not router.summary()["has_overhead"]
    answer = router.decide({"time": ["2024-02-26 12:00", "2024-02-26 02:00"]}, 0, 15)
    by_day, by_night = (answer.high - answer.low) / answer.eta
    assert by_day < 0.15 < 0.3 < by_night


def test_a_vehicle_that_joins_late_is_learned():
    is_bike = (TRIPS.index > 850) & (TRIPS.index % 2 == 0)
    table = TRIPS.assign(vehicle=np.where(is_bike, "bike", "van"), seconds=TRIPS.seconds * (1 + is_bike))
    answer = PathGrid(GRID).fit(table).decide(NOON | {"vehicle": ["van", "bike"]}, 0, 15)
    assert answer.eta == pytest.approx([360, 720], rel=0.07)


def test_a_lasting_change_in_the_whole_city_is_followed():
    router = PathGrid(GRID).fit(TRIPS.assign(seconds=TRIPS.seconds * np.where(TRIPS.index > 850, 1.4, 1)))
    assert router.decide(NOON, 0, 15).eta == pytest.approx([504], rel=0.08)


def test_a_holiday_that_ends_the_log_is_not_taken_to_last():
    log = trips(n_trips=4000)
    router = PathGrid(GRID).fit(log.assign(seconds=log.seconds * np.where(log.time > "2024-02-24", 0.7, 1)))
    assert router.decide({"time": "2024-02-28 12:00"}, 0, 15).eta == pytest.approx([360], rel=0.05)


@pytest.mark.parametrize("n_edges", [2, 15])
@pytest.mark.parametrize("share", [0.5, 0.85])
def test_roadworks_on_the_usual_route_are_not_put_down_to_the_city(share, n_edges):
    rng = np.random.default_rng(0)
    routes = [";".join(["h", *(f"{way}{n}" for n in range(n_edges - 1)), "w"]) for way in "br"]
    usual, late = rng.random(2000) < share, np.arange(2000) > 1900
    minutes = np.where(usual, np.where(late, 28, 15), 20) * rng.lognormal(0, 0.1, 2000)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2000), "h")
    router = PathGrid().fit({"time": time, "route": np.where(usual, *routes), "minutes": minutes})
    assert router.eta({"time": [time[-1]] * 2, "route": routes}).eta == pytest.approx([28, 20], rel=0.13)


def test_ranges_are_wider_in_the_rain():
    def rainy(table, seed):
        rain, noise = table.index % 4 == 0, np.random.default_rng(seed).normal(0, 0.35, len(table))
        return table.assign(rain=rain, seconds=table.seconds * np.exp(rain * noise))

    later = rainy(trips(1, 2000), 2)
    answer = PathGrid(GRID).fit(rainy(TRIPS, 3)).eta(later.drop(columns="seconds"))
    inside = later.seconds.between(answer.low, answer.high).groupby(later.rain).mean()
    assert inside.tolist() == pytest.approx([0.9, 0.9], abs=0.07)


def test_totals_show_which_road_is_erratic():
    rng = np.random.default_rng(0)
    routes, noise = ["h;b;w", "h;r;w"], rng.normal(size=1000) * np.tile([0.4, 0.03], 500)
    answer = (
        PathGrid()
        .fit({"route": routes * 500, "minutes": 20 * np.exp(noise)})
        .eta(pd.DataFrame({"route": routes}))
    )
    erratic, steady = answer.high - answer.low
    assert steady < 5 < 20 < erratic


def test_a_weeks_last_day_is_not_a_new_context():
    log = read_observations(TRIPS[TRIPS.time < "2024-01-08"], GRID).prepared()
    assert np.ptp([fold.stop - fold.start for fold in Stack([]).folds(log)]) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_slow_days_are_no_overhead(seed):
    log, rng = trips(seed, 4000), np.random.default_rng(seed)
    log = log[log.time < "2024-01-08"]
    pace = rng.lognormal(0, 0.2, 7)[log.time.dt.day_of_week] * rng.lognormal(0, 0.1, len(log))
    assert not PathGrid(GRID).fit(log.assign(seconds=log.seconds * pace)).summary()["has_overhead"]
