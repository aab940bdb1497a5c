"""Every other feature, small and large, through Python and through the command."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl

import ssplib
from oracles import ExactLP
from ssplib.experiments.generators import city, recommendations
from ssplib.graphs.network import edge_name
from ssplib.oracle_names import oracle_named
from verification import audit

from .measure import Table, median_seconds, side_by_side, timed

LEARNED = ("guided", "regression", "filter-tree", "all-pairs")
Jobs = dict[str, Callable[[], object]]


def everything(_: Path | None) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), dict[str, dict[str, float]]()
        for size, scale in (("small", 1), ("large", 10)):
            for label, job in (_routes(folder, scale) | _sets(folder, scale) | _exact(scale)).items():
                first = timed(job)[1]
                seconds.setdefault(label, {})[size] = first if first > 2 else median_seconds(job, 3)
        seconds["`ssplib --help`"] = {"small": median_seconds(_command("--help"), 5)}
        seconds["`ssplib demo`"] = {"small": timed(_command("demo"))[1]}
        yield Table("Other features: seconds", [{"work": label, **row} for label, row in seconds.items()])
        yield _reading(folder)


def _routes(folder: Path, scale: int) -> Jobs:
    problem, model = city(2_000 * scale), folder / "route.ssp"
    past, later, ends = problem[: 1_000 * scale], problem[1_000 * scale :], (problem.source, problem.target)
    names = [edge_name(edge) for edge in problem.graph.edges]
    for name, part in (("january", past), ("february", later)):
        part.X.hstack(pl.from_numpy(part.costs.round(1), names)).write_csv(folder / f"{name}.csv")
    router = ssplib.PathGrid(problem.graph, *ends).fit(past.X, past.costs)
    fit = ("route", "fit", folder / "january.csv", "--source", ends[0], "--target", ends[1], "-o", model)
    return {
        **{
            f"routes: fit, {name}": partial(
                ssplib.PathGrid(problem.graph, *ends, oracle_named(name)).fit, past.X, past.costs
            )
            for name in LEARNED
        },
        "routes: predict": lambda: router.predict(later.X),
        "routes: decide, with times": lambda: router.decide(later.X),
        "routes: evaluate": lambda: ssplib.evaluate_routes(router, later.X, later.costs),
        "routes: save, then load": lambda: (router.save(model), ssplib.load(model)),
        "`route fit`": _command(*fit),
        "`route predict`": _command("route", "predict", model, folder / "february.csv"),
        "`route evaluate`": _command("route", "evaluate", model, folder / "february.csv"),
    }


def _sets(folder: Path, scale: int) -> Jobs:
    problem, model = recommendations(6_000 * scale), folder / "set.ssp"
    past, later = problem[: 3_000 * scale], problem[3_000 * scale :]
    for name, part in (("past", past), ("later", later)):
        _log_table(part.X, part.shown, part.rewards, part.propensities).write_csv(folder / f"{name}.csv")
    selector = ssplib.SetSelect(3).fit(**past.log)
    return {
        **{
            f"sets: fit, {name}": partial(ssplib.SetSelect(3, oracle=oracle_named(name)).fit, **past.log)
            for name in LEARNED
        },
        "sets: predict": lambda: selector.predict(later.X),
        "sets: evaluate": lambda: ssplib.evaluate_sets(selector, **later.log),
        "sets: save, then load": lambda: (selector.save(model), ssplib.load(model)),
        "`select fit`": _command("select", "fit", folder / "past.csv", "--size", 3, "-o", model),
        "`select predict`": _command("select", "predict", model, folder / "later.csv"),
        "`select evaluate`": _command("select", "evaluate", model, folder / "later.csv"),
    }


def _exact(scale: int) -> Jobs:
    rng, graph, small = (
        np.random.default_rng(0),
        nx.complete_graph(10 * scale, nx.DiGraph),
        nx.complete_graph(5, nx.DiGraph),
    )
    nx.set_edge_attributes(graph, {edge: round(rng.random(), 3) for edge in graph.edges}, "weight")
    contexts = [
        ssplib.Context([n], [ssplib.Scenario(rng.integers(9, size=20).tolist())]) for n in range(10 * scale)
    ]
    instance = ssplib.RouteInstance(small, 0, 4, contexts)
    router = ssplib.PathGrid(small, 0, 4, ExactLP(), forecaster=None)
    return {
        "`solve_path`": lambda: ssplib.solve_path(graph, 0, 9),
        "routes: fit, exact-lp": lambda: router.fit(*instance.training_rows()),
        "audit": lambda: audit(router, instance),
    }


def _reading(folder: Path) -> Table:
    rng, n_rows, table = np.random.default_rng(0), 333_334, Table("Reading a 1,000,000-row log: seconds")
    shown = (rng.integers(100, size=(n_rows, 1)) + np.arange(3)) % 100
    log = _log_table(
        rng.standard_normal((n_rows, 10)), shown, rng.random(shown.shape) < 0.05, np.full(shown.shape, 0.03)
    )
    for name, write, read in (
        ("log.csv", log.write_csv, partial(pl.read_csv, try_parse_dates=True)),
        (
            "log.csv.gz",
            partial(log.write_csv, compression="gzip"),
            partial(pl.read_csv, try_parse_dates=True),
        ),
        ("log.parquet", log.write_parquet, pl.read_parquet),
    ):
        write(folder / name)
        ours, theirs = side_by_side([partial(reader, folder / name) for reader in (ssplib.read_log, read)], 9)
        table.rows.append({"file": name, "ssplib": ours, "polars alone": theirs, "ratio": ours / theirs})
    return table


def _log_table(
    X: np.ndarray, shown: np.ndarray, rewards: np.ndarray, propensities: np.ndarray
) -> pl.DataFrame:
    rows = np.repeat(np.arange(len(X)), shown.shape[1])
    outcomes = {
        "action": shown.ravel(),
        "reward": rewards.ravel().astype(int),
        "propensity": propensities.ravel(),
    }
    return pl.DataFrame({"impression": rows, **outcomes}).hstack(pl.from_numpy(X[rows].round(4)))


def _command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "ssplib", *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)
