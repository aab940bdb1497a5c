"""From the trials' decisions to a table of paired differences."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, product
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from ..errors import InputError
from ..evaluation.intervals import Estimate
from .results import CURVE_SCHEMA, TABLE_SCHEMA, Results
from .runner import Failure
from .trials import BEST_POSSIBLE, HINDSIGHT, Candidate, Job


class Split(NamedTuple):
    """Train on the rows from `first` to `cut`, and predict those from `cut` to `end`."""

    first: int
    cut: int
    end: int
    seed: int

    @property
    def for_curve(self) -> bool:
        """Whether it leaves out early rows, to give a point of the learning curve."""
        return self.first > 0


Runs = Mapping[tuple[str, int, Split], Any]  # by candidate, repeat and split


def tabulate(
    judges: Sequence[Job], candidates: Mapping[str, Candidate], plan: Sequence[Split], results: Runs
) -> Results:
    """Judge every trial. There is one judge for each repeat."""
    job, splits = judges[0], [split for split in plan if not split.for_curve]

    def runs(name: str, among: Sequence[Split]) -> list[Any]:
        return [results.get((name, repeat, split)) for repeat in range(len(judges)) for split in among]

    def decisions(name: str, among: Sequence[Split], repeat: int = 0) -> list[Any]:
        return list(chain.from_iterable(results[name, repeat, split]["decisions"] for split in among))

    errors = {name: error for name in candidates if (error := _first_error(runs(name, splits)))}
    if job.baseline in errors:
        raise InputError(
            f"even the {job.baseline} cannot be fitted to the earlier rows: {errors[job.baseline]}"
        )
    finished = [name for name in candidates if name not in errors]
    policies: dict[Hashable, tuple[str, list[Split]]] = {name: (name, splits) for name in finished}
    for name, split in product(finished, plan):
        if split.for_curve and all(isinstance(run, dict) for run in runs(name, [split])):
            policies[name, split] = name, [split]
    judgements = [
        judge.judge({key: decisions(*policy, repeat) for key, policy in policies.items()})
        for repeat, judge in enumerate(judges)
    ]
    references = [str(name) for name in judgements[0].means if name not in policies]

    def advantage(title: str, first: Hashable, second: Hashable) -> dict[str, float | None]:
        gain = _pooled([each.gain(first, second) for each in judgements])
        return {title: gain.value, f"{title}_low": gain.interval[0], f"{title}_high": gain.interval[1]}

    gains = {name: advantage("gain", name, job.baseline) for name in [*finished, *references]}
    figures = {name: _figures(runs(name, splits), splits) for name in finished}
    # On a tie the default goes first, since that is what users get.
    finished.sort(
        key=lambda name: (
            np.inf if (gain := gains[name]["gain"]) is None else -gain,
            figures[name].get("eta_error", 0),
            name != "guided",
        )
    )
    ideal = next(name for name in (BEST_POSSIBLE, HINDSIGHT, finished[0]) if name in gains)
    rows: list[dict[str, Any]] = []
    for name in [*finished, *references]:
        mean = _pooled([each.means[name] for each in judgements])
        rows.append({"candidate": name, "mean": mean.value, "unjudged": mean.unjudged_share})
        rows[-1] |= gains[name] | advantage("regret", ideal, name) | figures.get(name, {})
    rows += [{"candidate": name, "error": error} for name, error in errors.items()]
    for row in rows:
        candidate = candidates.get(row["candidate"])
        row["role"] = (
            "reference" if not candidate else "oracle" if "oracle" in candidate.settings else "baseline"
        )
        row["status"] = "failed" if "error" in row else "ok"

    curves = [
        {
            "candidate": name,
            "train_rows": round(np.mean([split.cut - split.first for split in policies[key][1]])),
        }
        | advantage("gain", key, job.baseline)
        for name in finished
        for key in [*((name, split) for split in plan), name]
        if key in policies
    ]
    leader = next((name for name in finished if name != job.baseline), job.baseline)
    return Results(
        table=pl.DataFrame(rows, TABLE_SCHEMA),
        curves=pl.DataFrame(curves, CURVE_SCHEMA),
        measure=job.measure,
        baseline=job.baseline,
        ideal=ideal,
        leader=leader,
        setting=f"{judgements[0].description} {_describe(splits, len(judges))}",
        draw=lambda: job.draw(decisions(leader, splits), decisions(job.baseline, splits)),
    )


def _first_error(runs: Sequence[Any]) -> str | None:
    return next((run.message for run in runs if isinstance(run, Failure)), None)


def _pooled(estimates: Sequence[Estimate]) -> Estimate:
    """One problem's estimate, or the mean of several with a t interval over them."""
    if len(estimates) == 1:
        return estimates[0]
    unjudged = float(np.mean([each.unjudged_share for each in estimates]))
    if np.isnan(means := np.array([each.value for each in estimates], float)).any():
        return Estimate(None, (-np.inf, np.inf), unjudged)
    margin = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return Estimate(means.mean(), (means.mean() - margin, means.mean() + margin), unjudged)


def _figures(runs: Sequence[Any], splits: Sequence[Split]) -> dict[str, Any]:
    """The median times, which one slow start cannot move, and the means of the job's own figures."""
    figures = {key: median_low([run[key] for run in runs]) for key in ("fit_seconds", "predict_seconds")}
    sizes = np.resize([split.end - split.cut for split in splits], len(runs))
    for key in ("bound", "eta_error", "eta_coverage"):
        if None not in (values := [run.get(key) for run in runs]):
            figures[key] = np.average(values, weights=sizes)
    return figures


def _describe(splits: Sequence[Split], n_repeats: int) -> str:
    n_rows, tested = splits[-1].end, splits[-1].end - splits[0].cut
    blocks = "one block" if len(splits) == 1 else f"{len(splits)} blocks"
    text = f"The last {tested:,} of {n_rows:,} rows were predicted from earlier ones, in {blocks}."
    return text if n_repeats == 1 else f"{text} The intervals are over {n_repeats} repeats of the problem."
