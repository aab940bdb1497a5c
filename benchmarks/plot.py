"""One picture of the headline results, from whichever suites have been run."""

from __future__ import annotations

import json
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .measure import half_width

OURS, PEERS = "#0b6e4f", ("#9aa5b1", "#d9a441", "#5b8db8", "#b56576")
PANELS = {
    "pyepo": ("Standard grid", "excess regret, points (lower is better)", ("ssplib", "SPO+", "PFYL")),
    "roads": (
        "Real roads",
        "% above hindsight (lower is better)",
        ("ssplib", "pooled LightGBM", "last reading", "static"),
    ),
    "ratings": (
        "Ratings",
        "mean rating of 3 picks (higher is better)",
        ("ssplib", "ALS", "EASE", "pooled LightGBM", "item means"),
    ),
    "sets": (
        "Multi-label logs",
        "true labels in 3 picks (higher is better)",
        ("ssplib", "logistic", "VW ccb", "VW csoaa"),
    ),
}


def draw(folder: Path) -> None:
    """Write benchmarks.png beside the suites' JSON files."""
    found = [name for name in PANELS if (folder / f"{name}.json").exists()]
    if not found:
        return
    shape = (len(found) + 1) // 2, min(len(found), 2)
    figure = Figure(figsize=(5.6 * shape[1], 3.4 * shape[0]), layout="constrained")
    for place, name in enumerate(found, 1):
        axes = figure.add_subplot(*shape, place)
        rows = json.loads((folder / f"{name}.json").read_text())[0]["rows"]
        _bars(axes, [row for row in rows if "ssplib" in row], *PANELS[name])
    figure.savefig(folder / "benchmarks.png", dpi=110)


def _bars(axes: Axes, rows: list[dict[str, Any]], title: str, measure: str, methods: tuple[str, ...]) -> None:
    width, places = 0.8 / len(methods), np.arange(len(rows))
    for number, (method, colour) in enumerate(zip(methods, (OURS, *PEERS), strict=False)):
        means = [np.mean(row[method]) for row in rows]
        errors = [half_width(row[method]) for row in rows] if isinstance(rows[0][method], list) else None
        axes.bar(
            places - 0.4 + (number + 0.5) * width,
            means,
            width,
            yerr=errors,
            color=colour,
            label=method,
            error_kw={"lw": 0.8},
        )
    axes.set_xticks(places, [fill(next(iter(row.values())), 10) for row in rows], fontsize=7)
    axes.set(title=title, ylabel=measure)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.2)
    axes.legend(frameon=False, fontsize=8, ncols=3, loc="upper center")
