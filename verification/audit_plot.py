"""The picture of an audit."""

from __future__ import annotations

from fractions import Fraction

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ssplib.graphs.plot import LONGEST_LABEL, ROUTE_COLOUR, STATIC_COLOUR

BOUND_COLOUR = "#9aa0a6"


def plot_audit(
    totals: dict[str, Fraction], worst: list[tuple[str, Fraction]], title: str, worst_title: str, verdict: str
) -> Figure:
    """Two bar charts on one scale: the regret and then its bounds, and the largest q."""
    heights = [len(totals), max(len(worst), 1)]
    figure = Figure(figsize=(8, 2 + 0.36 * sum(heights)), dpi=130, layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=heights)
    _bars(above, list(totals.items()), [STATIC_COLOUR] + [BOUND_COLOUR] * (len(totals) - 1), title)
    _bars(below, [(name[-2 * LONGEST_LABEL :], q) for name, q in worst], [ROUTE_COLOUR], worst_title)
    below.set_xlim(0, 1.15 * float(max([*totals.values(), *(q for _, q in worst)])) or 1)
    below.set_xlabel("expected loss")
    figure.supxlabel(verdict.replace(". ", ".\n"), fontsize=10)
    return figure


def _bars(axes: Axes, bars: list[tuple[str, Fraction]], colours: list[str], title: str) -> None:
    drawn = axes.barh(range(len(bars)), [float(value) for _, value in bars], height=0.7, color=colours)
    axes.bar_label(drawn, fmt="{:.4g}", padding=4)
    axes.set_yticks(range(len(bars)), [name for name, _ in bars], parse_math=False, usetex=False)
    axes.set_ylim(max(len(bars), 1) - 0.4, -0.6)
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
