from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from ssplib.data import Columns, Labels, Log, Pairs, Schema
from ssplib.errors import InputError
from ssplib.experiments.generators import tidal_trips
from ssplib.forecast.fitting import fit_forecast
from ssplib.forecast.members import Additive
from ssplib.forecast.protocol import forecast_pairs, forecast_rows
from ssplib.graphs.network import Network


def streets():
    graph, rng = nx.grid_2d_graph(8, 8).to_directed(), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.uniform(20, 200) for edge in graph.edges}, "length")
    return graph


def readings(edges, costs, n_edges, context=None, **catalogue):
    """A log with a row a traversal, on a path."""
    numbers = {name: column for name, column in catalogue.items() if not isinstance(column, Labels)}
    labels = {name: column for name, column in catalogue.items() if name not in numbers}
    return Log(
        schema=Schema(network=Network.from_graph(nx.path_graph(n_edges + 1, nx.DiGraph))),
        context=Columns.empty(len(edges)) if context is None else context,
        observed=Pairs.of_slots(edges[:, None]),
        values=np.asarray(costs, float),
        catalogue=Columns(np.reshape(list(numbers.values()), (-1, n_edges)).T, tuple(numbers), labels),
    ).prepared()


def first_row(log):
    return forecast_rows(Additive().fit(log), log[:1])[0]


@pytest.mark.parametrize(("totals", "most_error"), [(0, 0.1), (0.7, 0.13), (1, 0.18)])
def test_tidal_traffic_from_traversals_totals_or_both(totals, most_error):
    problem = tidal_trips(streets(), 3000, totals=totals)
    log = problem.log.prepared()
    forecast = Additive().fit(log)
    table, means = forecast_rows(forecast, log), problem.means(log.times[:, None])
    assert np.abs(np.log(table / means))[log.rows, log.items].mean() < most_error
    assert forecast_pairs(forecast, log, log.rows, log.items) == pytest.approx(table[log.rows, log.items])
    morning, evening = (np.abs(log.times % (7 * 86400) / 3600 - 4 * 24 - hour).argmin() for hour in (8, 17))
    tides = [np.log(each[morning] / each[evening]) for each in (table, means)]
    assert np.corrcoef(tides)[0, 1] > 0.6


def test_the_default_uses_it_on_totals():
    assert "Additive" in fit_forecast("auto", tidal_trips(streets(), 400).log.prepared()).whole.names


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_an_undriven_edge_is_priced_by_attributes_of_any_name_and_unit(unit):
    rng = np.random.default_rng(0)
    sizes, limits, is_track = rng.uniform(50, 500, 81), rng.choice([30.0, 50, 90], 81), np.arange(81) % 4 == 0
    sizes[80], edges = 3000, rng.integers(80, size=3000)
    means = sizes / limits * (1 + is_track)
    attributes = {"a": rng.random(81), "b": limits, "c": sizes * unit, "d": Labels.of(is_track.tolist())}
    log = readings(edges, means[edges] * rng.gamma(25, 1 / 25, 3000), 81, **attributes)
    assert first_row(log)[80] == pytest.approx(means[80], rel=0.15)


def test_an_undriven_edge_takes_after_its_neighbours():
    rng, means = np.random.default_rng(0), np.repeat([10.0, 30.0], 150)
    edges = rng.choice(np.setdiff1d(np.arange(300), [40, 260]), 2000)
    slow, quick = first_row(readings(edges, means[edges] * rng.gamma(25, 1 / 25, 2000), 300))[[260, 40]]
    assert slow > 2 * quick


def test_it_forecasts_the_mean_of_skewed_costs():
    rng = np.random.default_rng(0)
    edges = rng.integers(10, size=10_000)
    costs = np.where(edges % 2, 20, np.where(rng.random(10_000) < 0.25, 65, 5)) * rng.uniform(
        0.9, 1.1, 10_000
    )
    assert first_row(readings(edges, costs, 10)) == pytest.approx(20, rel=0.12)


@pytest.mark.parametrize("factor", [0.01, 5, 1000])
def test_an_edge_unlike_the_rest_stays_near_its_two_readings(factor):
    rng = np.random.default_rng(0)
    sizes, edges = rng.uniform(50, 500, 300), np.r_[rng.integers(1, 300, size=4000), 0, 0]
    costs = sizes[edges] * rng.uniform(0.9, 1.1, len(edges)) * np.where(edges == 0, factor, 1)
    assert first_row(readings(edges, costs, 300, length=sizes))[0] == pytest.approx(
        factor * sizes[0], rel=0.4
    )


def test_zero_lengths_and_zero_costs():
    rng = np.random.default_rng(0)
    sizes, edges = np.r_[0, 0, rng.uniform(50, 500, 18)], rng.integers(20, size=2000)
    means = np.r_[0, 30, 0, sizes[3:]]
    forecast = first_row(readings(edges, means[edges] * rng.uniform(0.9, 1.1, 2000), 20, length=sizes))
    assert forecast == pytest.approx(means, rel=0.1, abs=1) and (forecast > 0).all()
    assert first_row(readings(edges, 0 * edges, 20)) == pytest.approx(0)


def test_row_weights_decide_between_readings_that_disagree():
    edges, counts = np.arange(600) % 5, np.arange(600) % 2
    log = replace(readings(edges, np.where(counts, 10 + edges, 40), 5), weights=counts + 0.001)
    assert first_row(log) == pytest.approx(10 + np.arange(5), rel=0.05)


def test_rain_may_slow_some_roads_and_not_others():
    rng = np.random.default_rng(0)
    edges, rain = rng.integers(20, size=4000), np.r_[0, 1, rng.random(3998)]
    costs = 10 * (1 + rain * (edges < 8)) * rng.gamma(50, 1 / 50, 4000)
    log = readings(edges, costs, 20, Columns(rain[:, None], ("rain",)))
    dry, wet = forecast_rows(Additive().fit(log), log[:2])
    assert wet / dry == pytest.approx(1 + (np.arange(20) < 8), rel=0.15)


def test_one_slow_day_is_no_rule_for_its_weekday():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 14 * 86400, 4000))
    costs = 10 * rng.uniform(0.9, 1.1, 4000) * np.where(times // 86400 == 2, 1.5, 1)
    log = readings(
        rng.integers(20, size=4000), costs, 20, Columns(np.empty((4000, 0)), dates={"time": times})
    )
    assert forecast_rows(Additive().fit(log), log[times // 86400 == 9]).mean() < 11.3


def test_negative_costs_are_left_to_others():
    log = readings(np.arange(30) % 10, np.arange(30) - 1, 10)
    assert not Additive().suits(log)
    with pytest.raises(InputError, match="negative"):
        Additive().fit(log)


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_tiny_log(n_rows):
    assert first_row(readings(np.arange(n_rows) % 2, np.full(n_rows, 7), 3)) == pytest.approx(7, rel=0.5)
