"""`compare`: fit every candidate on the same splits, and judge them all on the same later rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from time import perf_counter
from typing import Any

from oracles.arrays import contiguous_folds

from ..data import Log
from ..errors import InputError, Note
from ..files.arguments import positive_integer
from ..files.logs import read_log
from ..files.observations import read_observations
from ..files.outputs import output_format, write_result
from ..graphs.network import Network
from ..names import Names
from ..oracle_names import ORACLES, oracle_named
from ..routes.arrays import route_log
from ..sets.inputs import make_log
from ..storage.atomic import FilePath, atomic_write
from .problems import RouteProblem, SetProblem
from .results import Results
from .route_job import RouteJob
from .runner import run_tasks
from .set_job import SetJob
from .tabulation import Split, tabulate
from .trials import UNHINTED, Candidate, Job

LEARNED_ORACLES = [name for name in ORACLES if name != "exact-lp"]
# Each extra point of a learning curve trains on this share of the first split's training rows.
CURVE_SHARES = 1 / 8, 1 / 2
WITH_CURVES = "guided", f"guided{UNHINTED}", "ridge, then solve", "forecaster, then solve"
FEWEST_ROWS = 20
REPORT_FORMATS = ".html", ".csv", ".json"


class Comparison(Results):
    """The results of `compare`, which can be saved."""

    def save(self, path: FilePath) -> None:
        """Write the report (`.html`), the table (`.csv`) or `to_json()` (`.json`), atomically."""
        if output_format(path, REPORT_FORMATS) != ".html":
            write_result(path, self.to_json, lambda: [self.table.columns, *self.table.rows()])
            return
        from .report import render

        with atomic_write(path) as file:
            file.write(render(self).encode(errors="backslashreplace"))


def compare(
    problem: Any,
    oracles: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    source: Any = None,
    target: Any = None,
    size: int | None = None,
    forecaster: Any = "auto",
    splits: int = 2,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    cache: FilePath | None = None,
) -> Comparison:
    """Compare oracles, each with and without the forecaster, with the baselines.

    Args:
        problem: a `RouteProblem` or a `SetProblem`, such as a generated one; a list of them, which are
            independent repeats; or a `Log`, file or frame, with `size` for sets, or with `source` and
            `target` for routes. A log of trips needs neither.
        oracles: oracles or their names, in a list or by label. By default, the built-in learned ones.
        forecaster: "auto" or a scikit-learn regressor, for the candidates that have one.
        splits: the later half of the rows is cut into this many blocks, each predicted from all before it.
        seed: split i fits every candidate with `random_state=seed + i`.
        jobs, scheduler, cache: as for `run_tasks`.
    """
    problems = _jobs(problem, source, target, size)
    if forecaster is None:
        raise InputError("forecaster cannot be None: every oracle is compared without one as well")
    left_out = problems[0].needless_oracles() if oracles is None else {}
    usual = [name for name in LEARNED_ORACLES if name not in left_out]
    candidates = _candidates(problems[0], usual if oracles is None else oracles, forecaster)
    n_rows = len(problems[0])
    plan = _plan(n_rows, positive_integer("splits", splits), seed)

    named = [name for name, each in candidates.items() if oracles is not None and "oracle" in each.settings]
    keys = [
        (name, repeat, split)
        for name, repeat, split in product(candidates, range(len(problems)), plan)
        if not split.for_curve or name in (*WITH_CURVES, *named)
    ]
    results = run_tasks(
        _run_trial,
        [Trial(candidates[name], repeat, split) for name, repeat, split in keys],
        shared=problems,
        jobs=jobs,
        scheduler=scheduler,
        cache=cache,
        keep_going=True,
        label="Comparing",
    )
    judges = [problem[n_rows // 2 :] for problem in problems]
    comparison = tabulate(judges, candidates, plan, dict(zip(keys, results, strict=True)))
    for reason in dict.fromkeys(left_out.values()):
        names = ", ".join(name for name in LEARNED_ORACLES if left_out.get(name) == reason)
        comparison = replace(comparison, setting=f"{comparison.setting} Left out: {names} ({reason}).")
    return Comparison(**vars(comparison))


@dataclass(frozen=True)
class Trial:
    """One candidate on one split of one of the problems."""

    candidate: Candidate
    repeat: int
    split: Split


def _run_trial(problems: list[Job], trial: Trial) -> dict[str, Any]:
    split, problem = trial.split, problems[trial.repeat]
    train, test = problem[split.first : split.cut], problem[split.cut : split.end]
    # What a slice of the rows lacks, such as a level, is no news.
    with warnings.catch_warnings(action="ignore", category=Note):
        started = perf_counter()
        model = train.fit(trial.candidate, split.seed)
        fitted = perf_counter()
        decisions = test.decide(model)
        times = {"fit_seconds": fitted - started, "predict_seconds": perf_counter() - fitted}
        return {"decisions": decisions, **times, **({} if split.for_curve else test.figures(model))}


def _plan(n_rows: int, n_splits: int, seed: int) -> list[Split]:
    if n_rows < max(FEWEST_ROWS, 2 * n_splits):
        raise InputError(f"a comparison needs at least {max(FEWEST_ROWS, 2 * n_splits)} rows; got {n_rows}")
    half = n_rows // 2
    blocks = enumerate(contiguous_folds(n_rows - half, n_splits))
    splits = [Split(0, half + block.start, half + block.stop, seed + number) for number, block in blocks]
    sizes = [size for share in CURVE_SHARES if (size := int(share * half)) >= FEWEST_ROWS // 2]
    return [*splits, *(Split(half - size, half, n_rows, seed) for size in sizes)]


def _jobs(given: Any, source: Any, target: Any, size: int | None) -> list[Job]:
    problems = list(given) if isinstance(given, list | tuple) else [given]
    if not problems:
        raise InputError("problem is an empty list")
    if all(isinstance(problem, RouteProblem | SetProblem) for problem in problems):
        if (source, target, size) != (None, None, None):
            raise InputError("source, target and size are for a file or a frame; a problem has its own")
        if len({(type(problem), len(problem)) for problem in problems}) > 1:
            raise InputError("repeats must be problems of one job, with the same number of rows")
        return [_job(problem) for problem in problems]
    if size is None:
        return [RouteJob.of(given if isinstance(given, Log) else read_observations(given), source, target)]
    if source is not None or target is not None:
        raise InputError("give a source and a target for a table of edge costs, or else a size for a log")
    return [SetJob.of(given if isinstance(given, Log) else read_log(given), size)]


def _job(problem: RouteProblem | SetProblem) -> Job:
    if isinstance(problem, RouteProblem):
        log = route_log(problem.X, problem.costs, network=Network.from_graph(problem.graph))
        return RouteJob.of(log, problem.source, problem.target, problem.means)
    log = make_log(**problem.log, action_features=problem.action_features, n_actions=problem.n_actions)
    if problem.actions is not None:
        log = replace(log, schema=replace(log.schema, actions=Names(problem.actions)))
    return SetJob.of(log, problem.size, problem.truth)


def _candidates(job: Job, oracles: Any, forecaster: Any) -> dict[str, Candidate]:
    if isinstance(oracles, Mapping):
        labelled = list(oracles.items())
    else:
        listed = [oracles] if isinstance(oracles, str) or not isinstance(oracles, Iterable) else oracles
        labelled = [(each if isinstance(each, str) else type(each).__name__, each) for each in listed]
    candidates = job.baselines(forecaster)
    for label, given in labelled:
        oracle = oracle_named(given) if isinstance(given, str) else given
        for name, hints in ((str(label), forecaster), (f"{label}{UNHINTED}", None)):
            if name in candidates:
                raise InputError(
                    f"two candidates are called {name!r}; pass a dict to give each its own label"
                )
            candidates[name] = Candidate(job.estimator, {"oracle": oracle, "forecaster": hints})
    return candidates
