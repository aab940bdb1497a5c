"""What each member adds: the default forecaster, and the default without that member."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl
from scipy.special import expit

from oracles import Guided
from oracles.arrays import Floats, Ints
from ssplib import PathGrid, SetSelect, read_graph
from ssplib.experiments.generators import congestion
from ssplib.forecast import Stack, default_members
from ssplib.graphs.shortest import shortest_routes

from . import rating_sets, ratings, roads, shops
from .grids import excess_on_grid
from .labels import SIZE, Case
from .measure import Table
from .rating_sets import RatingSet

SEEDS, TRAIN, TEST = range(3), 10_000, 2_000


# Each of these starts by fitting `Ridge`, so it can only be taken out with them.
ON_RIDGE = "KernelRidge", "Quadratic", "Screening", "ReducedRank", "Stepwise"


def ablation(data: Path) -> Iterator[Table]:
    table, quebec = Table("The default forecaster without one member"), data / "trips" / "quebec"
    songs = partial(rating_sets.songs, 5000, 500)
    for name, problem, measure in (
        ("Ridge", "degree 4 grid: excess cost", partial(excess_on_grid, "degree 4")),
        ("Stepwise", "rough grid: excess cost", partial(excess_on_grid, "rough")),
        ("Quadratic", "30 x 30 streets, 20 features: excess cost, %", _streets),
        ("Additive", "Quebec from totals: error, s", partial(_trips, quebec)),
        (
            "BoostedTrees",
            "metr_la, last readings: cost above hindsight, %",
            partial(_roads, data, "metr_la", "^last@.*$"),
        ),
        ("BoostedTrees", "metr_la, moving averages: the same", partial(_roads, data, "metr_la", "*")),
        ("BoostedTrees", "la_uber, moving averages: the same", partial(_roads, data, "la_uber", "*")),
        ("KernelRidge", "yeast, uniform: true labels", partial(_labels, data, "yeast")),
        ("Screening", "bibtex, uniform: true labels", partial(_labels, data, "bibtex")),
        ("Screening", "20 actions, a word each: clicks", partial(_shop, "words")),
        ("ReducedRank", "300 actions, 4 tastes: clicks", partial(_shop, "tastes")),
        ("CategoryEffects", "20 actions, 150 towns: clicks", partial(_shop, "towns")),
        ("PooledLinear", "3,000 items with features: clicks", partial(_catalogue, False)),
        ("ColdStart", "items that no log showed: clicks", partial(_catalogue, True)),
        ("Factors", "Jester: mean rating", partial(_ratings, lambda seed: rating_sets.jester(data))),
        ("History", "songs: mean rating", partial(_ratings, songs)),
        ("Discriminant", "a ranker's log of 1,500 actions: clicks", _after_a_ranker),
        ("SelfSelection", "songs, from likes alone: mean rating", partial(_ratings, _likes)),
    ):
        left_out = {name, *(ON_RIDGE if name == "Ridge" else ())}
        rest = [member for member in default_members() if type(member).__name__ not in left_out]
        whole, without = (
            [measure(Stack(each, seed), seed) for seed in SEEDS] for each in (default_members(), rest)
        )
        change = np.subtract(without, whole).tolist()
        table.rows.append(
            {"member": name, "problem": problem, "default": whole, "without it": without, "change": change}
        )
    yield table


def _trips(folder: Path, stack: Stack, _seed: int) -> float:
    router = PathGrid(read_graph(folder / "links.csv"), forecaster=stack).fit(folder / "train_totals.csv.gz")
    later = pl.read_csv(folder / "test_totals.csv.gz")
    return float(np.abs(router.eta(later.drop("seconds")).eta - later["seconds"].to_numpy()).mean())


def _roads(data: Path, name: str, columns: str, stack: Stack, _seed: int) -> float:
    rows, n, graph, edges = roads.read(data, name)
    costs, X = rows[edges].to_numpy(), roads.past_readings(name, rows[edges], n)[1].select(pl.col(columns))
    router = PathGrid(graph, forecaster=stack).fit(X[:n], costs[:n])
    return float(np.mean(roads.pricer(router.network_, costs[n:])(router.predict_costs(X[n:]))))


def _likes(seed: int) -> RatingSet:
    songs = rating_sets.songs(5000, 500, seed)
    liked = songs.train.take(songs.train.values >= 3)
    return replace(songs, train=liked._replace(values=np.ones(len(liked.values))))


def _ratings(make: Callable[..., RatingSet], stack: Stack, seed: int) -> float:
    given = make(seed=seed)
    test = given.test.take(np.bincount(given.test.users)[given.test.users] > SIZE)
    picked = ratings.picked(ratings.fit(given, stack), ratings.candidates_of(given, test))
    return float(np.average(test.values, weights=picked))


def _catalogue(are_new: bool, stack: Stack, seed: int) -> float:
    """The true clicks of a set among 30 candidates, of which the log showed others, or these too."""
    rng, n_items = np.random.default_rng(seed), 3000
    features, X = rng.standard_normal((2 * n_items, 8)), rng.standard_normal((TRAIN + TEST, 8))
    appeal = 0.5 * features[:, 0] * features[:, 1] + rng.normal(-2, 0.3, len(features))

    def rates(rows: slice, items: Ints) -> Floats:
        return expit(appeal[items] + np.einsum("rk,rik->ri", X[rows], features[items]) / 3)

    shown = (rng.integers(n_items, size=(TRAIN, 1)) + np.arange(SIZE)) % n_items
    clicks = rng.random(shown.shape) < rates(slice(TRAIN), shown)
    selector = SetSelect(SIZE, forecaster=stack, oracle=Guided(evidence=np.inf))
    selector.fit(X[:TRAIN], clicks, shown, np.full(shown.shape, SIZE / n_items), action_features=features)
    allowed = np.zeros((TEST, len(features)), bool)
    np.put_along_axis(allowed, rng.integers(n_items, size=(TEST, 30)) + are_new * n_items, True, axis=1)
    return float(rates(slice(TRAIN, None), selector.predict(X[TRAIN:], allowed)).sum(axis=1).mean())


def _after_a_ranker(stack: Stack, seed: int) -> float:
    shop = shops.Shop.draw(1_500, 0.1, seed)
    return shop.worth(shop.fitted(stack).predict(shop.X[shops.TRAIN :]))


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
