"""A comparison as one HTML page, with no scripts and nothing to fetch."""

from __future__ import annotations

import io
import re
import warnings
from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from .. import __version__
from ..errors import brief
from . import figures
from .results import Results

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render(comparison: Results) -> str:
    """The page. Every name in it is escaped, and every chart is an image, so users' text stays text."""
    charts = comparison.draw()
    if comparison.row(comparison.leader)["gain"] is not None:
        charts["regret"] = figures.plot_regret(comparison)
        charts |= {"curves": figures.plot_curves(comparison), "times": figures.plot_times(comparison)}
    if comparison.table["bound"].is_not_null().any():
        charts["bounds"] = figures.plot_bounds(comparison)
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters["brief"] = brief
    return pages.get_template("report.html").render(
        comparison=comparison,
        rows=comparison.table.to_dicts(),
        charts={name: _image(chart) for name, chart in charts.items()},
        version=__version__,
    )


def _image(figure: Figure) -> str:
    text = io.StringIO()
    # The browser draws the text, in fonts that have more letters than Matplotlib's own.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    svg = NOT_XML.sub("\ufffd", text.getvalue()).encode(errors="replace")
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
