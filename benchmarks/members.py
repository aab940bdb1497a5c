"""What each regression for an item adds: the default forecaster, and the default without that member."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl
from scipy.special import expit

from oracles import Guided
from ssplib import PathGrid, SetSelect
from ssplib.experiments.generators import congestion
from ssplib.forecast import Stack, default_members
from ssplib.graphs.shortest import shortest_routes

from .grids import excess_on_grid
from .labels import SIZE, Case
from .measure import Table

SEEDS, TRAIN, TEST = range(3), 10_000, 2_000


def ablation(data: Path) -> Iterator[Table]:
    table = Table("The default forecaster without one member")
    for name, problem, measure in (
        ("Stepwise", "rough grid: excess cost", partial(excess_on_grid, "rough")),
        ("Quadratic", "30 x 30 streets, 20 features: excess cost, %", _streets),
        ("KernelRidge", "yeast, uniform: true labels", partial(_labels, data, "yeast")),
        ("Screening", "bibtex, uniform: true labels", partial(_labels, data, "bibtex")),
        ("Screening", "20 actions, a word each: clicks", partial(_shop, "words")),
        ("ReducedRank", "300 actions, 4 tastes: clicks", partial(_shop, "tastes")),
        ("CategoryEffects", "20 actions, 150 towns: clicks", partial(_shop, "towns")),
    ):
        rest = [member for member in default_members() if type(member).__name__ != name]
        whole, without = (
            [measure(Stack(each), seed) for seed in SEEDS] for each in (default_members(), rest)
        )
        change = np.subtract(without, whole).tolist()
        table.rows.append(
            {"member": name, "problem": problem, "default": whole, "without it": without, "change": change}
        )
    yield table


def _streets(forecaster: Any, seed: int) -> float:
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30)).to_directed()
    problem = congestion(graph, 0, 899, 1300, weight=None, n_features=20, seed=seed)
    past, later = problem[:1000], problem[1000:]
    router = PathGrid(graph, 0, 899, forecaster=forecaster).fit(past.X, past.costs)
    best = shortest_routes(router.network_, later.means, 0, 899).costs(later.means).mean()
    return 100 * (router.routes(later.X).costs(later.means).mean() / best - 1)


def _labels(data: Path, name: str, stack: Stack, seed: int) -> float:
    case = Case.read(data, name, "uniform", seed)
    return case.reward(case.ssplib(forecaster=stack, oracle=Guided(evidence=np.inf)))


def _shop(cause: str, stack: Stack, seed: int) -> float:
    """The true clicks of a set, where actions answer to a few tastes, to a word, or to the visitor's town."""
    rng, n_actions = np.random.default_rng(seed), 300 if cause == "tastes" else 20
    numbers = rng.standard_normal((TRAIN + TEST, 30))
    X, odds = (
        pl.from_numpy(numbers),
        numbers @ rng.standard_normal((30, 4)) @ rng.standard_normal((4, n_actions)) / 10,
    )
    if cause == "words":
        X = 1.0 * (rng.random((TRAIN + TEST, 500)) < 0.05)
        odds = 3 * X[:, :n_actions]
    elif cause == "towns":
        town = rng.integers(150, size=len(X))
        X = X.with_columns(town=pl.Series([f"town {number}" for number in town]))
        odds = odds / 2 + rng.standard_normal((150, n_actions))[town]
    chances, shown = expit(odds - 2), rng.random((TRAIN, n_actions)).argsort(axis=1)[:, :SIZE]
    clicks = 1.0 * (rng.random(shown.shape) < np.take_along_axis(chances[:TRAIN], shown, axis=1))
    selector = SetSelect(SIZE, forecaster=stack, oracle=Guided(evidence=np.inf))
    selector.fit(X[:TRAIN], clicks, shown, np.full(shown.shape, SIZE / n_actions))
    return float(np.take_along_axis(chances[TRAIN:], selector.predict(X[TRAIN:]), axis=1).sum(axis=1).mean())
