"""Logs simulated over multi-label data sets, where every action's true reward is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

from oracles import FilterOffsetTree, Guided
from oracles.arrays import Floats, Ints, Mask
from ssplib import SetSelect
from ssplib.sets.set_select import top_actions

from .measure import Table, median_seconds, timed
from .peers.regressors import logistic_by_action

NAMES, LOGGERS, SEEDS, SIZE = ("yeast", "enron", "bibtex"), ("uniform", "softmax"), range(3), 3
STRENGTHS = (0.03, 0.1, 0.3, 1, 3, 10)
Pick = Callable[[Any, Mask], Ints]


@dataclass(frozen=True)
class Case:
    X: Floats
    log: dict[str, Any]
    X_test: Floats
    allowed_test: Mask
    labels_test: Floats
    labels: Floats

    @classmethod
    def read(cls, data: Path, name: str, logger: str, seed: int, n_rows: int | None = None) -> Case:
        table, log = (
            np.load(data / "sets" / name / "data.npz"),
            dict(np.load(data / "sets" / name / f"log_{logger}_{seed}.npz")),
        )
        test, allowed_test = log.pop("test_rows"), log.pop("allowed_test")
        log = {key: value[:n_rows] for key, value in log.items()}
        X, Y, train = table["X"], table["Y"], log["train_rows"]
        return cls(X[train], log, X[test], allowed_test, Y[test], Y[train])

    def reward(self, pick: Pick) -> float:
        picks = pick(self.X_test, self.allowed_test)
        return float(np.take_along_axis(self.labels_test, picks, axis=1).sum(axis=1).mean())

    def ssplib(self, **options: Any) -> Pick:
        arguments = (self.log[key] for key in ("rewards", "shown", "propensities", "allowed"))
        return SetSelect(SIZE, **options).fit(self.X, *arguments).predict

    def logistic(self, strength: float) -> Pick:
        scores = logistic_by_action(
            _compact(self.X), self.log["shown"], self.log["rewards"], self.labels_test.shape[1], strength
        )
        return lambda X, allowed: top_actions(scores(X), allowed, SIZE)

    def given_every_label(self) -> dict[tuple[str, float, float], float]:
        """What some learners earn with full information, at each setting."""
        earned, (X, later) = {}, (normalize(rows.astype(np.float32)) for rows in (self.X, self.X_test))
        means, every = (
            self.labels.mean(axis=0),
            np.broadcast_to(np.arange(self.labels.shape[1]), self.labels.shape),
        )

        def reward(scores: Floats) -> float:
            return self.reward(lambda _, allowed: top_actions(scores, allowed, SIZE))

        for gamma, alpha in product((0.5, 2), (0.3, 1)):
            model = KernelRidge(alpha=alpha, kernel="rbf", gamma=gamma).fit(X, self.labels - means)
            earned["kernel ridge", gamma, alpha] = reward(model.predict(later) + means)
        for strength in (3, 30):
            scores = logistic_by_action(_compact(X), every, self.labels, len(means), strength)
            earned["logistic", strength, 0] = reward(scores(later))
        return earned


def against_peers(data: Path) -> Iterator[Table]:
    from .peers import wabbit

    table = Table("Sets: true labels among 3 picks")
    full_information = {name: _best_given_every_label(data, name) for name in NAMES}
    for name, logger in product(NAMES, LOGGERS):
        rewards = defaultdict(lambda: defaultdict(list))
        for case in (Case.read(data, name, logger, seed) for seed in SEEDS):
            rewards["ssplib"][None].append(case.reward(case.ssplib()))
            for strength in STRENGTHS:
                rewards["logistic"][strength].append(case.reward(case.logistic(strength)))
            for setting in wabbit.CSOAA_SETTINGS:
                rewards["VW csoaa"][setting].append(case.reward(wabbit.csoaa(case.X, case.log, setting)))
            for setting in wabbit.CCB_SETTINGS:
                rewards["VW ccb"][setting].append(case.reward(wabbit.ccb(case.X, case.log, setting)))
        tuned = {label: max(by_setting.values(), key=sum) for label, by_setting in rewards.items()}
        full = full_information[name]
        best = max(np.mean(values) for label, values in tuned.items() if label != "ssplib")
        closed = 100 * (np.mean(tuned["ssplib"]) - best) / (full - best)
        table.rows.append({"log": f"{name}, {logger}", **tuned, "every label": full, "gap closed, %": closed})
    table.rows.append({"log": "mean", "gap closed, %": np.mean([row["gap closed, %"] for row in table.rows])})
    yield table


def speed(data: Path) -> Iterator[Table]:
    from .peers import wabbit

    table = Table("Sets: speed")
    Case.read(data, NAMES[0], "uniform", 0, 200).ssplib()  # the imports
    for name in NAMES:
        case = Case.read(data, name, "uniform", 0)
        ours, fitting = timed(case.ssplib)
        theirs, one_pass = timed(wabbit.ccb, case.X, case.log, wabbit.CCB_SETTINGS[0])
        rates = _rates(case, ours, timed(case.reward, theirs)[1])
        table.rows.append({"log": name, "ssplib fit, s": fitting, "ccb, one setting, s": one_pass, **rates})
    yield table


def small_logs(data: Path) -> Iterator[Table]:
    table = Table("Small logs: true labels among 3 picks, both loggers")
    for name, n_rows in product(NAMES, (100, 400)):
        cases = [Case.read(data, name, logger, seed, n_rows) for logger, seed in product(LOGGERS, SEEDS)]
        tuned = max(
            ([case.reward(case.logistic(strength)) for case in cases] for strength in STRENGTHS), key=sum
        )
        ours = [case.reward(case.ssplib()) for case in cases]
        table.rows.append({"log": f"{name}, {n_rows} rows", "ssplib": ours, "logistic": tuned})
    yield table


def ablation(data: Path) -> Iterator[Table]:
    variants: dict[str, dict[str, Any]] = {
        "published, filter-offset tree": {"oracle": FilterOffsetTree(), "forecaster": None},
        "forecaster alone": {"oracle": Guided(evidence=np.inf)},
        "both (default)": {},
    }
    table = Table("Ablation on sets: true labels among 3 picks, uniform logger")
    for name in NAMES:
        cases = [Case.read(data, name, "uniform", seed) for seed in SEEDS]
        rewards = {
            label: [case.reward(case.ssplib(**options)) for case in cases]
            for label, options in variants.items()
        }
        table.rows.append({"log": name, **rewards})
    yield table


def _best_given_every_label(data: Path, name: str) -> float:
    by_seed = [Case.read(data, name, "uniform", seed).given_every_label() for seed in SEEDS]
    return max(float(np.mean([earned[setting] for earned in by_seed])) for setting in by_seed[0])


def _compact(X: Floats) -> Any:
    return sparse.csr_array(X) if (X == 0).mean() > 0.5 else X


def _rates(case: Case, ours: Pick, their_seconds: float) -> dict[str, float]:
    rows = len(case.X_test)
    return {
        "ssplib, rows a second": rows / median_seconds(lambda: ours(case.X_test, case.allowed_test), 5),
        "ccb, rows a second": rows / their_seconds,
        "ssplib, one row, ms": 1e3
        * median_seconds(lambda: ours(case.X_test[:1], case.allowed_test[:1]), 100),
    }
