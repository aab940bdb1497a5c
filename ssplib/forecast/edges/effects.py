"""What edges have in common: their attributes, their place in the graph, and the trips that link them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from oracles.arrays import Floats, Ints, Matrix

from ...data import Columns, Log
from ...data.matrices import dense, indicators
from ...graphs.network import Network

MAX_NUMBERS, KNOTS = 8, 8
DISTRICT_SIZES = 12, 150  # in vertices
CORRIDOR_SIZES = 4, 20  # in edges
LANDMARKS, DIRECTIONS = 8, 3


def edge_effects(log: Log, offset: Floats, rng: np.random.Generator) -> dict[str, Matrix]:
    """Blocks of edges x effects. The effects of one block are taken to be of a like size."""
    assert log.encoding is not None and log.schema.network is not None
    usual, network = log.encoding.usual, log.schema.network
    numbers = [*measures(usual), np.log(np.maximum(log.counts, 1))]
    blocks = {
        "constant": np.ones((log.n_items, 1)),
        "slopes": np.column_stack([np.nan_to_num(column - np.nanmean(column)) for column in numbers]),
        "curves": sparse.hstack([_hats(column) for column in numbers]),
        "edge": sparse.eye_array(log.n_items),
    }
    blocks |= {f"level of {name}": _indicators(labels.codes) for name, labels in usual.labels.items()}
    blocks |= dict(_places(network, np.exp(offset), log.counts, rng))
    blocks |= dict(_corridors(log, rng))
    return {name: sparse.csr_array(block) for name, block in blocks.items()}


def measures(attributes: Columns) -> list[Floats]:
    """The number attributes that differ between edges: on the log scale, unless they can be negative."""
    columns = []
    for column in dense(attributes.numbers[:, : 4 * MAX_NUMBERS]).T:
        if len(seen := column[~np.isnan(column)]) and np.ptp(seen) > 0:
            is_size = seen.min() >= 0
            # A zero length is a very short one.
            floor = min(seen[seen > 0].min(), np.median(seen[seen > 0]) / 20) if is_size else 0
            columns.append(np.log(np.maximum(column, floor)) if is_size else column / seen.std())
    return sorted(columns, key=lambda column: np.isnan(column).mean())[:MAX_NUMBERS]


def knots_of(values: Floats, count: int) -> Floats:
    """Up to `count` distinct quantiles of the values that are not missing."""
    seen = values[~np.isnan(values)]
    return (
        np.unique(np.quantile(seen, np.linspace(0.002, 0.998, count), method="nearest"))
        if len(seen)
        else seen
    )


def _places(
    network: Network, sizes: Floats, counts: Ints, rng: np.random.Generator
) -> Iterator[tuple[str, Matrix]]:
    """Junctions, districts of several sizes, and the direction of travel within a district."""
    tails, heads = network.edge_ends().T
    n_vertices = len(network.nodes)
    yield "head", _indicators(heads)
    yield "tail", _indicators(tails)
    roads = sparse.csr_array((sizes, (tails, heads)), (n_vertices, n_vertices))
    roads = roads.maximum(roads.T)
    # Direction needs no coordinates: it is how much nearer an edge leads to some busy places.
    landmarks = rng.choice(tails, LANDMARKS, p=counts / counts.sum())
    distances = np.nan_to_num(dijkstra(roads, indices=landmarks), posinf=0)
    towards = ((distances[:, tails] - distances[:, heads]) / sizes).clip(-1, 1).T
    directions = towards @ np.linalg.eigh(towards.T @ towards)[1][:, -DIRECTIONS:] / np.sqrt(LANDMARKS)
    yield "direction", towards / np.sqrt(LANDMARKS)
    for size in DISTRICT_SIZES:
        districts = _indicators(_cells(roads, np.arange(n_vertices), size, rng)[heads])
        yield f"district of {size}", districts
        yield f"direction in {size}", sparse.hstack([districts * column[:, None] for column in directions.T])


def _corridors(log: Log, rng: np.random.Generator) -> Iterator[tuple[str, Matrix]]:
    """Runs of edges that trips take one after another. Unlike districts, they keep to one carriageway."""
    linked = (log.rows[1:] == log.rows[:-1]) & (log.trips is not None and log.trips[log.rows[1:]])
    ends = log.items[:-1][linked], log.items[1:][linked]
    turns = sparse.csr_array((np.ones(len(ends[0])), ends), (log.n_items, log.n_items)).tocoo()
    turns.data = 0.2 + np.log((log.counts[turns.row] + 1) * (log.counts[turns.col] + 1) / turns.data**2)
    turns = turns.tocsr()
    turns, driven = turns.maximum(turns.T), np.flatnonzero(log.counts)
    for size in CORRIDOR_SIZES:
        yield (
            f"corridor of {size}",
            sparse.hstack([_indicators(_cells(turns, driven, size, rng)) for _ in range(2)]),
        )


def _cells(graph: Matrix, vertices: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Each vertex's nearest centre, or a negative number. One in `size` of `vertices` is a centre."""
    centres = rng.choice(vertices, max(len(vertices) // size, 1), replace=False)
    return dijkstra(graph, indices=centres, min_only=True, return_predecessors=True)[2]


def _indicators(codes: Ints) -> Matrix:
    """A column for each code that occurs."""
    levels = np.unique(codes[codes >= 0])
    return indicators(np.where(codes >= 0, levels.searchsorted(codes), -1), len(levels))


def _hats(column: Floats) -> Matrix:
    """A linear spline, and a last effect for a missing value."""
    knots = knots_of(column, KNOTS)
    place = np.where(np.isnan(column), len(knots), np.interp(column, knots, np.arange(len(knots))))
    return sparse.csr_array(np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots) + 1)), 0))
