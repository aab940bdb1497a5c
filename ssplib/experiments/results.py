"""The result of a comparison: its table and its verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from scipy.special import ndtri

from ..errors import brief
from ..storage.json_text import json_ready

_GAIN = dict.fromkeys(("gain", "gain_low", "gain_high"), pl.Float64)
CURVE_SCHEMA = {"candidate": pl.String, "train_rows": pl.Int64, **_GAIN}
TABLE_SCHEMA = {
    **dict.fromkeys(("candidate", "role", "status"), pl.String),
    "mean": pl.Float64,
    **_GAIN,
    **dict.fromkeys(("regret", "regret_low", "regret_high", "bound", "unjudged"), pl.Float64),
    **dict.fromkeys(("eta_error", "eta_coverage", "fit_seconds", "predict_seconds"), pl.Float64),
    "error": pl.String,
}


@dataclass(frozen=True, eq=False)
class Results:
    """How each candidate did on the same test rows.

    Attributes:
        table: a row a candidate, best first, then the references, then the failures. `gain` is how much
            better it is than the baseline, and `regret` how much worse than the ideal; each has a 95%
            interval, from `_low` to `_high`.
        curves: each candidate's gain by the number of training rows.
        measure: "cost" or "reward".
        baseline: the candidate that ignores the context.
        ideal: the best possible policy if it is known, or else hindsight, or else the best candidate.
        leader: the best candidate that learns.
        setting: the problem and its splits, in words.
        draw: makes the job's own figures, such as that of the leader's routes or picks.
    """

    table: pl.DataFrame
    curves: pl.DataFrame
    measure: str
    baseline: str
    ideal: str
    leader: str
    setting: str
    draw: Callable[[], dict[str, Any]] = field(repr=False)

    @property
    def verdict(self) -> str:
        """Whether learning pays, allowing for the luck in being the best of several."""
        n_failed = (self.table["status"] == "failed").sum()
        failures = f" {n_failed} of the candidates failed." if n_failed else ""
        return self._finding() + self._travel_times() + failures

    def row(self, candidate: str) -> dict[str, Any]:
        """One candidate's row of the table."""
        return self.table.row(by_predicate=pl.col("candidate") == candidate, named=True)

    def to_json(self) -> dict[str, Any]:
        """Everything but the figures as plain data, with null for an unbounded end of an interval."""
        words = {name: value for name, value in vars(self).items() if isinstance(value, str)}
        tables = {"table": self.table.to_dicts(), "curves": self.curves.to_dicts()}
        return json_ready({"verdict": self.verdict, **words, **tables})

    def _finding(self) -> str:
        if self.leader == self.baseline:
            return "No candidate that learns could be fitted."
        best, usual = self.row(self.leader), self.row(self.baseline)["mean"]
        if (gain := best["gain"]) is None:
            return f"These rows cannot judge what any candidate gains over the {self.baseline}."
        low = best["gain_low"]
        n_rivals = len(self.table.filter(pl.col("role") != "reference", status="ok")) - 1
        share = f"{gain / abs(usual):.1%}; " if usual and low > 0 else ""
        figures = f"{brief(gain)} a row ({share}95% interval {brief(low)} to {brief(best['gain_high'])})"
        finding = f"“{self.leader}” gains {figures} over the {self.baseline}"
        # Bonferroni's widening: one of many candidates often clears an ordinary interval by chance.
        if gain > (gain - low) * ndtri(0.025 / n_rivals) / ndtri(0.025):
            return f"Learning pays: {finding}."
        if low > 0:
            return f"Learning may pay: {finding}, but as the best of {n_rivals} that could be luck."
        return f"These rows do not show that learning pays: the best of {n_rivals}, {finding}."

    def _travel_times(self) -> str:
        if not len(timed := self.table.drop_nulls("eta_error")):
            return ""
        best, usual = timed.sort("eta_error").row(0, named=True), self.row(self.baseline)["eta_error"]
        return (
            f" The travel times of “{best['candidate']}” are the closest: off by {brief(best['eta_error'])} "
            f"on average ({brief(usual)} from mean costs), with {best['eta_coverage']:.0%} in the 90% range."
        )
