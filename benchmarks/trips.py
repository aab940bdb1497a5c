"""Learning from logs of trips: real travel times, routes in a generated city, and a large fleet."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import numpy as np
import polars as pl

import ssplib
from oracles.arrays import Floats
from ssplib import PathGrid
from ssplib.data import Columns, Requests
from ssplib.experiments.generators import tidal_trips
from ssplib.experiments.generators.trips import TripProblem
from ssplib.graphs.shortest import shortest_routes

from .measure import Table, in_new_process, median_seconds, peak_gigabytes, timed
from .peers.travel_times import pooled_lightgbm, ridge_on_totals

HOURS, ROUTES_AN_HOUR = (6, 7, 8, 9, 11, 13, 15, 16, 17, 18, 20, 23), 300
SIDE, EDGES_A_TRIP = 159, 108  # of a grid of 100,000 streets


def quebec(data: Path) -> Iterator[Table]:
    table, folder = (
        Table("Quebec: later trips' times from their start times alone"),
        data / "trips" / "quebec",
    )
    totals = pl.read_csv(folder / "test_totals.csv.gz")
    for name, file in (("traversals", "train.csv.gz"), ("totals", "train_totals.csv.gz")):
        with TemporaryDirectory() as scratch:
            costs = in_new_process(_fit_file, folder / file, folder / "links.csv", Path(scratch, "m.ssp"))
            router = ssplib.load(Path(scratch, "m.ssp"))
        seconds, times = totals["seconds"].to_numpy(), router.eta(totals.drop("seconds")).to_json()
        table.rows.append(
            {
                "method": f"ssplib, from {name}",
                "mean absolute error, s": np.abs(times["eta"] - seconds).mean(),
                "% inside the 90% range": 100
                * np.mean((times["low"] <= seconds) & (seconds <= times["high"])),
                **costs,
                "ms for one route, dict to JSON": 1000 * _latency(router),
            }
        )
    train = ssplib.read_observations(folder / "train.csv.gz", ssplib.read_graph(folder / "links.csv"))
    train, test = train.in_time_order(), ssplib.read_observations(folder / "test.csv.gz", schema=train.schema)
    for name, fit in {
        "pooled LightGBM, from traversals": pooled_lightgbm,
        "ridge, from totals": ridge_on_totals,
    }.items():
        predict, seconds = timed(fit, train)
        errors = test.observed.sums(predict(test.times[test.rows], test.items)) - test.row_totals
        table.rows.append(
            {"method": name, "mean absolute error, s": np.abs(errors).mean(), "seconds to fit": seconds}
        )
    yield table


def city(data: Path) -> Iterator[Table]:
    table = Table(
        "20,000 generated trips' totals, tidal traffic: percent above the routes under the true means"
    )
    for name, file in (("Chicago Sketch", "ChicagoSketch_net"), ("Gold Coast", "Goldcoast_network_2016_01")):
        problem = tidal_trips(ssplib.read_graph(data / "graphs" / f"{file}.tntp"), weight="free_flow_time")
        log, edges = problem.log, np.arange(problem.log.n_items)
        times = (log.times[-1] // (7 * 86_400) * 7 + 12) * 86_400 + 3_600.0 * np.array(HOURS)  # a Tuesday
        ridge, (router, seconds) = ridge_on_totals(log), timed(PathGrid().fit, log)
        asked = Requests(schema=log.schema, context=Columns(np.empty((len(times), 0)), dates={"time": times}))
        forecasts = {
            "free-flow times": np.tile(log.catalogue.numbers.T, (len(times), 1)),
            "ridge on totals": np.array([ridge(np.full(len(edges), time), edges) for time in times]),
            "ssplib": router.predict_costs(asked),
        }
        excess = {label: _excess(problem, times, costs) for label, costs in forecasts.items()}
        ratio = excess["ssplib"] / excess["ridge on totals"]
        table.rows.append({"graph": name, **excess, "ratio to ridge": ratio, "seconds to fit": seconds})
    yield table


def fleet(_: Path | None, sizes: tuple[int, ...] = (2_000_000, 20_000_000)) -> Iterator[Table]:
    rows = [in_new_process(_fit_fleet, size) for size in sizes]
    yield Table("Generated traversals of 100,000 edges; the peak includes generating them", rows)


def _fit_file(log: Path, graph: Path, output: Path) -> dict[str, float]:
    """What `route fit` does, from the files to the saved model."""
    _, seconds = timed(
        lambda: PathGrid().fit(ssplib.read_observations(log, ssplib.read_graph(graph))).save(output)
    )
    return {"seconds to fit": seconds, "peak GB": peak_gigabytes()}


def _latency(router: Any) -> float:
    nodes, calls = list(max(nx.strongly_connected_components(router.network_.graph), key=len)), count()
    ends = np.random.default_rng(0).integers(len(nodes), size=(60, 2))

    def answer() -> str:
        call = next(calls)
        request = {
            "time": f"2014-05-13 08:{call:02}:00",
            "source": nodes[ends[call, 0]],
            "target": nodes[ends[call, 1]],
        }
        return json.dumps(router.decide(request).to_json())

    return median_seconds(answer, len(ends) - 1)


def _excess(problem: TripProblem, times: Floats, forecasts: Floats) -> float:
    network, rng, paid = problem.log.schema.network, np.random.default_rng(1), np.zeros(2)
    for forecast, means in zip(forecasts, problem.means(times[:, None]), strict=True):
        ends = rng.integers(len(network.nodes), size=(2, ROUTES_AN_HOUR))
        paid += [
            means[shortest_routes(network, row[None], *ends).arc_edges].sum() for row in (forecast, means)
        ]
    return 100 * (paid[0] / paid[1] - 1)


def _fit_fleet(size: int) -> dict[str, float]:
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(SIDE, SIDE)).to_directed()
    lengths = np.random.default_rng(0).uniform(50, 200, graph.number_of_edges()).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, lengths, strict=True)), "length")
    problem = tidal_trips(graph, size // EDGES_A_TRIP, totals=0)
    router, seconds = timed(PathGrid().fit, log := problem.log)
    sample, peak = log[:: len(log) // 20], peak_gigabytes()
    errors = np.log(router.predict_costs(sample) / problem.means(sample.times[:, None]))
    accuracy = {"an edge's mean error, %": 100 * np.abs(errors).mean()}
    return {"traversals": len(log.items), "seconds to fit": seconds, "peak GB": peak, **accuracy}
