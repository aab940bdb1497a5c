"""Real travel times, between random pairs of places."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl

from oracles.arrays import Floats
from ssplib import PathGrid
from ssplib.graphs.network import Network
from ssplib.graphs.shortest import shortest_routes

from .measure import Table, timed
from .peers.regressors import ridge
from .peers.travel_times import lightgbm_on_readings

PAIRS, ROWS, PERIODS = 1_500, 300, 10
# How many rows old the last reading is, and how many rows make a day.
CLOCKS = {"metr_la": (3, 288), "la_uber": (1, 5)}


def random_pairs(data: Path) -> Iterator[Table]:
    """Each set as shipped, then with moving averages of the costs, as edge features and as a plain array."""
    table = Table(
        "Real roads: cost above hindsight, in percent, between random places; intervals are over periods"
    )
    for name, (_, day) in CLOCKS.items():
        rows, n, graph, edges = read(data, name)
        costs, shipped, clock = rows[edges], rows.drop(edges), np.arange(len(rows))[:, None] % day
        past, named = past_readings(name, costs, n)
        known, later = costs[:n].to_numpy(), costs[n:].to_numpy()
        price = pricer(Network.from_graph(graph), later)
        simple = {
            "static": price(np.tile(known.mean(axis=0), (len(later), 1))),
            "last reading": price(past["last"][n:]),
        }

        context, readings = _by_edge(shipped, graph)
        for label, X, peer_inputs in (
            ("as shipped", shipped, (context, readings)),
            ("moving averages", named, (clock, np.stack(list(past.values()), axis=2))),
            ("the same, unnamed", _numbers(named), None),
        ):
            if peer_inputs is not None:  # LightGBM is always told which columns belong to which edge
                pooled, peer_seconds = timed(lightgbm_on_readings, *peer_inputs, known)
                numbers = _numbers(X)
                peers = {
                    "ridge": price(ridge(numbers[:n], known)(numbers[n:])),
                    "pooled LightGBM": price(pooled),
                }
            router, seconds = timed(PathGrid(graph).fit, X[:n], known)
            ours = price(router.predict_costs(X[n:]))
            ratio = {"ratio to the best peer": sum(ours) / min(map(sum, (simple | peers).values()))}
            times = {"seconds to fit": seconds, "LightGBM's, with tuning": peer_seconds}
            table.rows.append(
                {"data": f"{name}, {label}", **simple, **peers, "ssplib": ours, **ratio, **times}
            )
    yield table


def read(data: Path, name: str) -> tuple[pl.DataFrame, int, nx.DiGraph, list[str]]:
    """A set's rows, how many of them are for training, its graph, and the columns of its edges."""
    train, test = (
        pl.read_csv(data / "routing" / name / f"{part}.csv.gz", infer_schema_length=None)
        for part in ("train", "test")
    )
    graph = nx.DiGraph(
        [column.split("->") for column in train.columns if "->" in column and "@" not in column]
    )
    edges = [f"{tail}->{head}" for tail, head in graph.edges]
    return pl.concat([train, test], how="vertical_relaxed"), len(train), graph, edges


def past_readings(name: str, costs: pl.DataFrame, n: int) -> tuple[dict[str, Floats], pl.DataFrame]:
    """Each kind of moving average as rows x edges, and all as edge features beside the time of day."""
    age, day = CLOCKS[name]
    past = {kind: each.shift(age).to_numpy() for kind, each in _averages(costs).items()}
    past = {kind: np.where(np.isnan(each), costs[:n].mean(), each) for kind, each in past.items()}
    named = {
        f"{kind}@{edge}": each[:, at] for kind, each in past.items() for at, edge in enumerate(costs.columns)
    }
    period = pl.Series(np.arange(len(costs)) % day).cast(pl.String if day < 10 else pl.Int64)
    return past, pl.DataFrame(named).with_columns(period=period)


def _averages(costs: pl.DataFrame) -> dict[str, pl.DataFrame]:
    means = {f"mean{rows}": costs.select(pl.all().ewm_mean(half_life=rows)) for rows in (2, 12, 72)}
    return {"last": costs, "median": costs.select(pl.all().rolling_median(12, min_samples=1)), **means}


def _numbers(X: pl.DataFrame) -> Floats:
    return X.drop("date", strict=False).to_dummies(pl.selectors.string()).to_numpy().astype(float)


def _by_edge(X: pl.DataFrame, graph: nx.DiGraph) -> tuple[Floats, Floats]:
    """The shared context, and rows x edges x readings: an edge's lags, or the speeds at its two ends."""
    kinds = sorted({column.split("@")[0] for column in X.columns if "@" in column})
    own = [[f"{kind}@{u}->{v}" for kind in kinds] or [f"speed15_{u}", f"speed15_{v}"] for u, v in graph.edges]
    shared = X.drop(pl.selectors.matches("@|^speed15_"))
    return _numbers(shared), np.stack([np.column_stack([X[name] for name in names]) for names in own], axis=1)


def pricer(network: Network, costs: Floats) -> Callable[[Floats], list[float]]:
    """A function from later rows' forecasts to the percent above hindsight of the routes that they choose."""
    vertices = np.argwhere(
        np.isfinite(nx.floyd_warshall_numpy(network.graph)) & ~np.eye(len(network.nodes), dtype=bool)
    )
    ends, rows = (
        np.random.default_rng(1).permutation(vertices)[:PAIRS].T,
        range(0, len(costs), len(costs) // ROWS + 1),
    )

    def paid(forecasts: Floats) -> Floats:
        routes = (shortest_routes(network, np.maximum(forecasts[[row]], 1e-6), *ends) for row in rows)
        by_row = [costs[row, each.arc_edges].sum() for row, each in zip(rows, routes, strict=True)]
        return np.array([period.sum() for period in np.array_split(by_row, PERIODS)])

    least = paid(costs)
    return lambda forecasts: (100 * (paid(forecasts) - least) / least.mean()).tolist()
