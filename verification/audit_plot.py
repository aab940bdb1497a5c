"""The picture of an audit."""

from __future__ import annotations

from fractions import Fraction

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ssplib.graphs.plot import LONGEST_LABEL, ROUTE_COLOUR, STATIC_COLOUR

from .auditing import Audit, part_name

BOUND_COLOUR = "#9aa0a6"


def plot_audit(audit: Audit) -> Figure:
    """Two bar charts on one scale: the regret with its bounds, and the largest q."""
    totals = {"regret": audit.regret} | {f"{name} bound": bound for name, bound in audit.bounds.items()}
    worst = audit.worst()
    heights = [len(totals), max(len(worst), 1)]
    figure = Figure(figsize=(8, 2 + 0.36 * sum(heights)), dpi=130, layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=heights)
    colours = [STATIC_COLOUR] + [BOUND_COLOUR] * len(audit.bounds)
    _bars(
        above,
        list(totals.items()),
        colours,
        f"Regret against the best policy, which gets {float(audit.best):.6g}",
    )
    parts, losing = "cells" if "path" in audit.bounds else "positions", sum(q > 0 for q in audit.q.values())
    title = f"The largest q; it is above 0 in {losing} of {len(audit.q)} {parts}"
    _bars(below, [(part_name(part)[-2 * LONGEST_LABEL :], q) for part, q in worst], [ROUTE_COLOUR], title)
    below.set_xlim(0, 1.15 * float(max(*totals.values(), *audit.q.values())) or 1)
    below.set_xlabel("expected loss")
    figure.supxlabel(audit.verdict.replace(". ", ".\n"), fontsize=10)
    return figure


def _bars(axes: Axes, bars: list[tuple[str, Fraction]], colours: list[str], title: str) -> None:
    drawn = axes.barh(range(len(bars)), [float(value) for _, value in bars], height=0.7, color=colours)
    axes.bar_label(drawn, fmt="{:.4g}", padding=4)
    axes.set_yticks(range(len(bars)), [name for name, _ in bars], parse_math=False, usetex=False)
    axes.set_ylim(max(len(bars), 1) - 0.4, -0.6)
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
