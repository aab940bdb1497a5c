"""Results go to standard output and messages to standard error. Users' text is only ever text."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import listing
from ..storage.json_text import json_ready

if TYPE_CHECKING:
    from ..data import Schema

# Control characters, and the marks that reverse the direction of text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
HEADINGS = {
    "cost": "costs",
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "time of day": "times of day",
    "edge feature": "edge features",
    "closed edge": "closed edges",
    "feature": "features",
    "coordinate": "coordinates",
    "attribute": "item features",
}


def plain(value: object) -> str:
    """Text that cannot steer a terminal: a control character is spelled out."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def say(text: str = "") -> None:
    """Print a line of the result."""
    print(plain(text))


def tell(message: str) -> None:
    """Print a line that is not part of the result."""
    print(plain(message), file=sys.stderr)


def print_json(document: Any) -> None:
    """Print a result as strict JSON."""
    print(json.dumps(json_ready(document)))


def figure(value: float | None) -> str:
    """A number for a table, to six digits."""
    return "-" if value is None else f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns. A header is just the first row."""
    cells = [
        [figure(cell) if isinstance(cell, float | None) else plain(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def print_schema(schema: Schema) -> None:
    """Print how a table's columns were read."""
    parts: dict[str, list[str]] = {}
    for name, part in schema.columns.items():
        heading = f"ignored ({schema.reasons[name]})" if name in schema.reasons else HEADINGS.get(part, part)
        parts.setdefault(heading, []).append(name)
    ignored_last = sorted(parts, key=lambda heading: heading.startswith("ignored"))
    rows = [(f"  {each}", listing(parts[each], 3 if "->" in parts[each][0] else 8)) for each in ignored_last]
    if "date" in schema.kinds.values():
        advice = "; --timezone sets the local one, which rush hours follow" * (
            schema.clock == "UTC" and not schema.timezone
        )
        rows.append(("  clock", schema.clock + advice))
    print_table(rows)
