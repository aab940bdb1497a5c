"""Timing, peak memory, and the table that every suite fills in."""

from __future__ import annotations

import multiprocessing
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import stats

T = TypeVar("T")


@dataclass
class Table:
    """Rows of figures under a title. A cell is text, a number, or a list of one number a seed."""

    title: str
    rows: list[dict[str, Any]] = field(default_factory=list)

    def markdown(self) -> str:
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        lines = [
            names,
            ["---"] * len(names),
            *([_cell(row.get(name)) for name in names] for row in self.rows),
        ]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def timed(work: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[T, float]:
    """A call's result and its wall-clock seconds."""
    start = time.perf_counter()
    result = work(*arguments, **keywords)
    return result, time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median time of a call, after one call to warm up."""
    return side_by_side([work], repeats)[0]


def side_by_side(jobs: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """Each job's median time, with the jobs taking turns so that a slow spell hits them all."""
    rounds = [[timed(job)[1] for job in jobs] for _ in range(repeats + 1)]
    return np.median(rounds[1:], axis=0).tolist()


def in_new_process(work: Callable[..., T], *arguments: Any) -> T:
    """Run a call where no earlier work has raised the peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_gigabytes() -> float:
    """This process's peak resident memory, data included. Linux only."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**20


def half_width(values: Sequence[float]) -> float:
    """Half the width of a 95% interval for the mean."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return _number(np.mean(value)) + (
            f" ± {_number(float(f'{half_width(value):.2g}'))}" if len(value) > 1 else ""
        )
    return "" if value is None else value if isinstance(value, str) else _number(value)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" if abs(value) >= 1 else f"{value:.3g}"
