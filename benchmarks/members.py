"""What each regression for an item adds: the default forecaster, and the default without that member."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from oracles import Guided
from ssplib import SetSelect
from ssplib.forecast import Stack, default_members

from .grids import excess_on_grid
from .labels import SIZE, Case
from .measure import Table

SEEDS = range(3)


def ablation(data: Path) -> Iterator[Table]:
    table = Table("The default forecaster without one member")
    work = {
        "Stepwise": ("rough grid: excess cost", lambda stack, seed: excess_on_grid("rough", stack, seed)),
        "KernelRidge": (
            "yeast, uniform: true labels",
            lambda stack, seed: _labels(data, "yeast", stack, seed),
        ),
        "Screening": (
            "bibtex, uniform: true labels",
            lambda stack, seed: _labels(data, "bibtex", stack, seed),
        ),
        "ReducedRank": ("300 actions, 4 tastes: clicks", lambda stack, seed: _shop(stack, seed, towns=0)),
        "CategoryEffects": (
            "20 actions, 150 towns: clicks",
            lambda stack, seed: _shop(stack, seed, towns=150),
        ),
    }
    for name, (label, measure) in work.items():
        rest = [member for member in default_members() if type(member).__name__ != name]
        whole, without = (
            [measure(Stack(members), seed) for seed in SEEDS] for members in (default_members(), rest)
        )
        change = np.subtract(without, whole).tolist()
        table.rows.append(
            {"member": name, "problem": label, "default": whole, "without it": without, "change": change}
        )
    yield table


def _labels(data: Path, name: str, stack: Stack, seed: int) -> float:
    case = Case.read(data, name, "uniform", seed)
    return case.reward(case.ssplib(forecaster=stack, oracle=Guided(evidence=np.inf)))


def _shop(stack: Stack, seed: int, towns: int) -> float:
    """The true clicks of a set, where actions answer to a few tastes, or to the visitor's town."""
    rng, n_rows, n_later, n_actions = np.random.default_rng(seed), 10_000, 2_000, 20 if towns else 300
    numbers = rng.standard_normal((n_rows + n_later, 30))
    X, odds = (
        pl.from_numpy(numbers),
        numbers @ rng.standard_normal((30, 4)) @ rng.standard_normal((4, n_actions)) / 10,
    )
    if towns:
        town = rng.integers(towns, size=len(X))
        X, odds = (
            X.with_columns(town=pl.Series([f"town {n}" for n in town])),
            odds / 2 + rng.standard_normal((towns, n_actions))[town],
        )
    chances, shown = expit(odds - 2), rng.random((n_rows, n_actions)).argsort(axis=1)[:, :SIZE]
    clicks = 1.0 * (rng.random(shown.shape) < np.take_along_axis(chances[:n_rows], shown, axis=1))
    selector = SetSelect(SIZE, forecaster=stack, oracle=Guided(evidence=np.inf))
    selector.fit(X[:n_rows], clicks, shown, np.full(shown.shape, SIZE / n_actions))
    return float(
        np.take_along_axis(chances[n_rows:], selector.predict(X[n_rows:]), axis=1).sum(axis=1).mean()
    )
