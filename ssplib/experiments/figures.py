"""The charts of a comparison. They are narrow, so that a phone shows them at a readable size."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from oracles.arrays import Floats

from ..errors import brief
from ..evaluation.attention import Attention
from ..graphs.plot import INK, ROUTE_COLOUR, STATIC_COLOUR
from .results import Results
from .trials import UNHINTED

WIDTH, ROW_HEIGHT, LONGEST_LABEL, MOST_ACTIONS = 5.0, 0.24, 34, 20
MOST_CURVES = 5


def plot_regret(comparison: Results) -> Figure:
    """Each candidate's regret, with its interval."""
    rows, styles = [row for row in _finished(comparison) if row["regret"] is not None], _styles(comparison)
    figure, axes = _listing([row["candidate"] for row in rows], f"regret ({comparison.measure} a row)")
    for place, row in enumerate(rows):
        style = styles[row["candidate"]]
        axes.plot([row["regret_low"], row["regret_high"]], [place, place], color=style["color"])
        axes.plot(row["regret"], place, **style)
    axes.axvline(0, color=INK, linewidth=0.8)
    return figure


def plot_bounds(comparison: Results) -> Figure:
    """Each oracle's measured regret beside the theorem's bound."""
    rows = [row for row in _finished(comparison) if row["bound"] is not None]
    figure, axes = _listing([row["candidate"] for row in rows], f"{comparison.measure} a row")
    places = np.arange(len(rows))
    axes.barh(places, [row["bound"] for row in rows], 0.75, color="#c9d9e8", label="bound")
    axes.barh(places, [row["regret"] for row in rows], 0.4, color=ROUTE_COLOUR, label="measured regret")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def plot_curves(comparison: Results) -> Figure:
    """The gain of the leading candidates that have a curve, by the number of training rows."""
    figure, axes = _against_gain(comparison, "training rows")
    curves, drawn = comparison.curves.drop_nulls("gain"), dict[tuple[float, ...], str]()
    for row in _finished(comparison):
        if len(gains := tuple(curves.filter(candidate=row["candidate"])["gain"])) > 1:
            drawn.setdefault(gains, row["candidate"])  # one line would hide another that is the same
    names, styles = list(drawn.values())[:MOST_CURVES], _styles(comparison)
    for gains, name in zip(drawn, names, strict=False):
        line = "--" if name.endswith(UNHINTED) else "-"
        axes.plot(curves.filter(candidate=name)["train_rows"], gains, linestyle=line, **styles[name])
    axes.set_xticks(curves["train_rows"].unique().to_list())
    return _with_key(figure, axes, names)


def plot_times(comparison: Results) -> Figure:
    """Each candidate's gain against the time that it takes to fit."""
    figure, axes = _against_gain(comparison, "seconds to fit")
    styles = {name: style for name, style in _styles(comparison).items() if name != comparison.baseline}
    for name, style in styles.items():
        row = comparison.row(name)
        axes.plot(row["fit_seconds"], row["gain"], linestyle="none", **style)
    low, high = np.log10(axes.get_xlim())
    axes.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
    return _with_key(figure, axes, list(styles))


def plot_attention(curve: Attention) -> Figure:
    """Each slot's attention, with its interval."""
    figure, axes = _chart(2.8)
    slots = np.arange(len(curve.estimate)) + 1
    best = curve.estimate.argmax()
    variances = np.diag(curve.covariance)
    factors = np.exp(1.96 * np.sqrt(np.abs(variances + variances[best] - 2 * curve.covariance[best])))
    axes.bar(slots, curve.estimate, color=ROUTE_COLOUR)
    axes.vlines(slots, curve.estimate / factors, curve.estimate * factors, color=INK)
    axes.set(xlabel="slot", ylabel="attention")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_picks(actions: Any, shares: Floats, usual: Floats) -> Figure:
    """The share of the rows in which a policy, and the popular set, pick each of the commonest actions."""
    top = np.argsort(-np.maximum(shares, usual), kind="stable")[:MOST_ACTIONS]
    figure, axes = _listing([actions[action] for action in top.tolist()], "share of the rows")
    axes.barh(range(len(top)), shares[top], 0.7, color=ROUTE_COLOUR, label="this policy")
    popular = np.flatnonzero(usual[top])
    axes.plot(usual[top[popular]], popular, "D", color=STATIC_COLOUR, label="popular set")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _finished(comparison: Results) -> list[dict[str, Any]]:
    return comparison.table.filter(pl.col("role") != "reference", status="ok").drop_nulls("gain").to_dicts()


def _styles(comparison: Results) -> dict[str, dict[str, Any]]:
    """An oracle keeps one colour, and is hollow without the forecaster. Baselines are grey."""
    palette, shapes = cycle(colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9])), cycle("s^Dv")
    styles, colours = {}, {}
    for row in sorted(_finished(comparison), key=lambda row: (row["role"] != "oracle", row["candidate"])):
        name, family = row["candidate"], row["candidate"].removesuffix(UNHINTED)
        if row["role"] == "baseline":
            styles[name] = {"color": "#5b6168", "marker": next(shapes)}
            continue
        if family not in colours:
            colours[family] = next(palette)
        hollow = {} if name == family else {"markerfacecolor": "white"}
        styles[name] = {"color": colours[family], "marker": "o", **hollow}
    return styles


def _chart(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    axes = figure.add_subplot(axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e8eb")
    return figure, axes


def _listing(names: Sequence[Any], measure: str) -> tuple[Figure, Axes]:
    """A chart with a line for each name, the first on top."""
    figure, axes = _chart(1.1 + ROW_HEIGHT * len(names))
    axes.set_yticks(range(len(names)), map(_label, names), parse_math=False)
    axes.set(xlabel=measure, ylim=(len(names) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    return figure, axes


def _against_gain(comparison: Results, quantity: str) -> tuple[Figure, Axes]:
    figure, axes = _chart(4.4)
    axes.set(xscale="log", xlabel=quantity, ylabel=f"gain over the {comparison.baseline}")
    axes.xaxis.set_major_formatter(lambda value, _: brief(value))
    axes.xaxis.set_minor_locator(NullLocator())
    return figure, axes


def _with_key(figure: Figure, axes: Axes, names: list[str]) -> Figure:
    labels = [_label(name) for name in names]
    key = figure.legend(axes.lines, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=8.5)
    for text in key.get_texts():
        text.set_parse_math(False)
    # One disaster, or a zero that is far away, would hide the differences among the rest.
    low, high = axes.get_ylim()
    best = axes.dataLim.ymax
    axes.set_ylim(*(-best, 1.1 * best) if 0 < best < -low else (low, high))
    axes.axhline(0, color=INK, linewidth=0.8, zorder=1)
    return figure


def _label(name: Any) -> str:
    """A long name loses its middle, because names often differ only at one end."""
    text, half = " ".join(str(name).split()), LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
