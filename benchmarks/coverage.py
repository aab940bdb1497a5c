"""How often the 95% intervals of both jobs cover the truth, in simulation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

from oracles.arrays import Floats
from ssplib import PathGrid, SetSelect, evaluate_routes, evaluate_sets, make_log
from ssplib.data import Labels

from .measure import Table

RUNS = 200
GRAPH = nx.DiGraph([("s", "t"), ("s", "a"), ("a", "t")])
CURVES = {
    "1/j": 1 / np.arange(1, 4),
    "0.8 a slot": 0.8 ** np.arange(3),
    "middle first": np.array([0.6, 1, 0.4]),
    "flat": np.ones(3),
}
Random = np.random.Generator


def intervals(_: Path | None) -> Iterator[Table]:
    yield from routes(None)
    yield from sets(None)


def routes(_: Path | None) -> Iterator[Table]:
    rng = np.random.default_rng(0)
    router, rain = PathGrid(GRAPH, "s", "t").fit(*_days(rng.random(2000), rng)), np.linspace(0, 1, 10_001)
    routed, static = (router.routes(X[:, None]) for X in (rain, np.ones(len(rain))))
    assert static.nodes()[0] == ["s", "t"] and router.mean_costs_[0] < router.mean_costs_[1:].sum()
    truth = float((static.costs(_means(rain)) - routed.costs(_means(rain))).mean())
    bridged = float(np.mean(routed.lengths == 2))
    cases: dict[str, tuple[Callable[[Random], Any], float]] = {
        **{f"{share:.0%} of costs missing": (partial(_missing, share), truth) for share in (0, 0.5, 0.9)},
        "only the driven edges, by a coin": (partial(_driven, 0.5), truth),
        "only the driven edges, by the weather": (partial(_driven, 0.1), truth),
        "rare bursts": (_bursts, truth + bridged * 0.004 * 8 * 60),
        "100 drifting rows": (_drift, truth),
    }
    rows = []
    for name, (simulate, saving) in cases.items():
        results = (
            evaluate_routes(router, *simulate(np.random.default_rng(seed + 1))) for seed in range(RUNS)
        )
        rows.append(_row(name, [(result.saving, *result.interval) for result in results], saving))
    yield Table("Coverage of 95% intervals: the saving of routes", rows)


def sets(_: Path | None) -> Iterator[Table]:
    slopes, rows = np.random.default_rng(0).normal(size=(3, 12)), []
    visitors = np.random.default_rng(1).normal(size=(20_000, 3))
    cases = [
        (f"{logger}, attention {name}", epsilon, curve, 0)
        for logger, epsilon in (("uniform", 1.0), ("epsilon-greedy", 0.2))
        for name, curve in CURVES.items()
    ]
    for name, epsilon, curve, n_users in [*cases, ("uniform, 40 returning users", 1.0, np.ones(3), 40)]:
        simulate = partial(_shop, slopes, epsilon, curve, n_users)
        selector = SetSelect(3).fit(past := simulate(np.random.default_rng(2)))
        appeals = np.take_along_axis(_appeal(visitors, slopes), selector.predict(visitors), axis=1)
        results = (evaluate_sets(selector, simulate(np.random.default_rng(seed + 3))) for seed in range(RUNS))
        row = _row(name, [(result.value, *result.interval) for result in results], (appeals @ curve).mean())
        rows.append(row | {"LightGBM's truth": _lightgbm_worth(past, visitors, slopes, curve)})
    yield Table("Coverage of 95% intervals: the value of sets", rows)


def _lightgbm_worth(log: Any, visitors: Floats, slopes: Floats, curve: Floats) -> float:
    """Given the position, at its best setting by the truth, and laid out by the true curve."""
    from lightgbm import LGBMRegressor

    seen = np.column_stack([log.items, log.positions, log.context.numbers[log.rows]])
    actions = np.tile(np.arange(log.n_items), len(visitors))
    asked = np.column_stack([actions, np.full(len(actions), curve.argmax()), visitors.repeat(log.n_items, 0)])
    worth = []
    for leaves, n_trees in ((8, 100), (8, 300), (31, 60)):
        trees = LGBMRegressor(num_leaves=leaves, n_estimators=n_trees, learning_rate=0.05, verbose=-1)
        scores = (
            trees.fit(seen, log.values, categorical_feature=[0]).predict(asked).reshape(len(visitors), -1)
        )
        appeals = np.take_along_axis(_appeal(visitors, slopes), np.argsort(-scores)[:, : len(curve)], axis=1)
        worth.append((appeals @ np.sort(curve)[::-1]).mean())
    return max(worth)


def _row(name: str, results: list[tuple[Any, float, float]], truth: float) -> dict[str, Any]:
    """A run that gives no figure does not count as covering."""
    value, low, high = np.array(results, float).T
    return {
        "log": name,
        "covered, %": 100 * np.mean((low <= truth) & (truth <= high) & ~np.isnan(value)),
        "no figure, %": 100 * np.isnan(value).mean(),
        "truth": truth,
        "mean estimate": np.nanmean(value),
        "median width": np.median(high - low),
    }


def _means(rain: Floats) -> Floats:
    return np.array([20, 7.5, 5]) + rain[:, None] * [3, 25, 0]


def _days(rain: Floats, rng: Random) -> tuple[Floats, Floats]:
    return rain[:, None], _means(rain) * rng.lognormal(-0.005, 0.1, (len(rain), 3))


def _missing(share: float, rng: Random) -> tuple[Floats, Floats]:
    X, costs = _days(rng.random(1000), rng)
    return X, np.where(rng.random(costs.shape) < share, np.nan, costs)


def _driven(strays: float, rng: Random) -> tuple[Floats, Floats]:
    X, costs = _days(rng.random(1000), rng)
    bridge = (X < 0.35) ^ (rng.random(X.shape) < strays)
    return X, np.where(bridge == [False, True, True], costs, np.nan)


def _bursts(rng: Random) -> tuple[Floats, Floats]:
    """About four jams in 1,000 rows block the static route, for eight rows each."""
    X, costs = _days(rng.random(1000), rng)
    costs[:, 0] += lfilter(np.ones(8), [1], (rng.random(1008) < 0.004) * rng.exponential(60, 1008))[8:]
    return X, costs


def _drift(rng: Random) -> tuple[Floats, Floats]:
    """The weather and one road's level both drift, with a correlation of 0.95 from row to row."""
    weather, level = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=(2, 400)))[:, 300:]
    X, costs = _days(ndtr(weather), rng)
    return X, costs + np.outer(level, [2, 0, 0])


def _appeal(X: Floats, slopes: Floats) -> Floats:
    return 0.6 / (1 + np.exp(0.5 - X @ slopes))


def _shop(
    slopes: Floats, epsilon: float, curve: Floats, n_users: int, rng: Random, n_rows: int = 5000
) -> Any:
    """The logger has a poor guess of the appeal, and puts what it likes best first."""
    users = rng.integers(n_users, size=n_rows) if n_users else np.arange(n_rows)
    X = rng.normal(size=(n_users or n_rows, 3))[users]
    guess = X @ (slopes + np.random.default_rng(9).normal(size=slopes.shape))
    greedy = np.argsort(-guess)[:, :3]
    shown = np.where(rng.random((n_rows, 1)) < epsilon, rng.random(guess.shape).argsort()[:, :3], greedy)
    shown = np.take_along_axis(shown, np.argsort(-np.take_along_axis(guess, shown, 1)), 1)
    chances = epsilon * 3 / 12 + (1 - epsilon) * (shown[:, :, None] == greedy[:, None]).any(axis=2)
    eagerness = rng.uniform(0.4, 1.6, (n_users, 1))[users] if n_users else 1
    clicks = rng.random(shown.shape) < np.take_along_axis(_appeal(X, slopes), shown, 1) * curve * eagerness
    log = make_log(X, clicks, shown, chances, positions=[1, 2, 3])
    return replace(log, users=Labels.of((users + rng.integers(10**9)).tolist())) if n_users else log
