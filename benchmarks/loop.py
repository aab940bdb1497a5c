"""Ten weeks of serving and refitting, beside Vowpal Wabbit's exploration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from oracles.arrays import Floats, Ints
from ssplib import SetSelect

from .measure import Table

WEEKS, VISITS, N_ACTIONS, N_FEATURES, SIZE, SEEDS = 10, 2000, 20, 5, 3, range(2)
EXPLORE = 0.1
# Each shop's attention, and whether its first week shows random sets or one set to everyone.
SHOPS = {
    "random first week; attention 1, 0.6, 0.4": (np.array([1, 0.6, 0.4]), True),
    "one set all the first week; no position effect": (np.ones(SIZE), False),
}
RIVALS = {
    "VW epsilon-greedy": [
        f"--epsilon {epsilon} -l {rate} --cb_type {kind}"
        for epsilon, rate, kind in product((0.1, 0.25), (0.02, 0.05), ("mtr", "dr"))
    ],
    "VW SquareCB": [
        f"--squarecb --gamma_scale {scale} -l {rate}" for scale, rate in product((30, 100), (0.1, 0.3, 1))
    ],
}


@dataclass(frozen=True)
class Week:
    """A week's visitors, each action's true click rate, and the draws that every method meets."""

    X: Floats
    rates: Floats
    luck: Floats
    attention: Floats

    @classmethod
    def draw(cls, seed: int, attention: Floats) -> list[Week]:
        random = np.random.default_rng(seed)
        levels, tastes = random.normal(-2, 0.5, N_ACTIONS), random.normal(0, 0.35, (N_FEATURES, N_ACTIONS))
        contexts = random.normal(size=(WEEKS + 1, VISITS, N_FEATURES)).round(3)
        rates = 1 / (1 + np.exp(-levels - contexts @ tastes))
        return [
            cls(*week, attention) for week in zip(contexts, rates, random.random(rates.shape), strict=True)
        ]

    def clicks(self, sets: Ints) -> Floats:
        rates, luck = (np.take_along_axis(table, sets, axis=1) for table in (self.rates, self.luck))
        return 1.0 * (luck < rates * self.attention)

    def regret(self, sets: Ints) -> float:
        best = -np.sort(-self.rates, axis=1)[:, :SIZE]
        return float(((best - np.take_along_axis(self.rates, sets, axis=1)) @ self.attention).sum())

    def requests(self) -> pl.DataFrame:
        return pl.DataFrame(self.X, [f"x{column}" for column in range(N_FEATURES)], orient="row")

    def first_sets(self, at_random: bool) -> Ints:
        return (at_random * np.random.default_rng(0).random(self.rates.shape)).argsort(axis=1, stable=True)[
            :, :SIZE
        ]


def ten_weeks(data: object = None) -> Iterator[Table]:
    """Every method starts from the same first week. Each rival's setting is the best in hindsight."""
    table = Table(
        f"The loop: clicks lost in {WEEKS} weeks of {VISITS:,} visits, {SIZE} of {N_ACTIONS} actions"
    )
    for name, (attention, at_random) in SHOPS.items():
        shops, regrets = [Week.draw(seed, attention) for seed in SEEDS], dict[str, Any]()
        regrets["ssplib"] = [ssplib_regret(weeks, at_random, EXPLORE) for weeks in shops]
        for rival, settings in RIVALS.items():
            runs = {each: [wabbit_regret(weeks, at_random, each) for weeks in shops] for each in settings}
            best = min(runs, key=lambda each: sum(runs[each]))
            regrets[rival], regrets[f"{rival}, setting"] = runs[best], best
        table.rows.append({"shop": name, **regrets})
    yield table


def ssplib_regret(weeks: list[Week], at_random: bool, explore: float) -> float:
    sets = weeks[0].first_sets(at_random)
    rows = np.arange(VISITS).repeat(SIZE)
    first = {"impression": rows, "action": sets.ravel(), "position": np.tile(np.arange(SIZE) + 1, VISITS)}
    served = pl.DataFrame(first).with_columns(
        *weeks[0].requests()[rows], propensity=SIZE / N_ACTIONS if at_random else 1.0
    )
    served = served.with_columns(allowed=pl.lit(";".join(map(str, range(N_ACTIONS)))))
    logs, regret = [served.with_columns(reward=weeks[0].clicks(sets).ravel())], 0.0
    for number, week in enumerate(weeks[1:]):
        decisions = SetSelect(SIZE).fit(logs).decide(week.requests(), explore=explore, seed=number)
        sets = np.array(decisions.sets)
        logs.append(decisions.to_frame().with_columns(reward=week.clicks(sets).ravel()))
        regret += week.regret(sets)
    return regret


def wabbit_regret(weeks: list[Week], at_random: bool, settings: str) -> float:
    from vowpalwabbit import Workspace

    learner = Workspace(f"--ccb_explore_adf -q UA --quiet {settings}")
    actions, regret = [f"ccb action |Action a{action}" for action in range(N_ACTIONS)], 0.0
    for week in weeks:
        contexts = (" ".join(f"x{column}:{value}" for column, value in enumerate(row)) for row in week.X)
        events = [[f"ccb shared |User bias {context}", *actions] for context in contexts]
        if week is weeks[0]:
            sets = week.first_sets(at_random)
            chances = np.tile(1 / (N_ACTIONS - np.arange(SIZE)) if at_random else np.ones(SIZE), (VISITS, 1))
        else:
            drawn = np.array(
                [[slot[0] for slot in learner.predict(e + ["ccb slot |"] * SIZE)] for e in events]
            )
            sets, chances = drawn[..., 0].astype(int), drawn[..., 1]
            regret += week.regret(sets)
        for event, *outcomes in zip(events, sets, week.clicks(sets), chances, strict=True):
            learner.learn(event + [f"ccb slot {a}:{-r}:{p} |" for a, r, p in zip(*outcomes, strict=True)])
    return regret
