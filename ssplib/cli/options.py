"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from ..oracle_names import ORACLES

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The seed.")]
Jobs = Annotated[int, Option(min=1, metavar="N", help="How many processes fit at once.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")]

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file that fit wrote.")]
ModelOutput = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")]
OracleName = Annotated[
    str, Option("--oracle", metavar="NAME", help=f"{', '.join(ORACLES)}, or module:object.")
]
ForecasterName = Annotated[
    str,
    Option("--forecaster", metavar="NAME", help="auto, none (the published algorithm), or module:object."),
]
Trust = Annotated[
    list[str] | None,
    Option(
        metavar="TYPE", help="A type in the model that is not ssplib's own, and that you trust. Repeatable."
    ),
]

Kinds = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=KIND",
        help="Read a column as number, category, date, edge-feature or ignored. Repeatable.",
    ),
]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 03/04/2024, if the dates do not tell.")
]
Timezone = Annotated[
    str | None, Option("--timezone", metavar="ZONE", help="The local clock, such as America/New_York.")
]

GraphFile = Annotated[
    Path | None,
    Option("--graph", metavar="FILE", help="The network. Without it, the table's edges make one."),
]
Undirected = Annotated[bool, Option("--undirected", help="Each row of the edge list is a two-way edge.")]
TimeColumn = Annotated[str | None, Option("--time", metavar="COLUMN", help="A long table's time.")]
TailColumn = Annotated[str | None, Option("--tail", metavar="COLUMN", help="A long table's start node.")]
HeadColumn = Annotated[str | None, Option("--head", metavar="COLUMN", help="A long table's end node.")]
CostColumn = Annotated[str | None, Option("--cost", metavar="COLUMN", help="A long table's cost.")]
WeightColumn = Annotated[
    str | None, Option("--sample-weight", metavar="COLUMN", help="How much each row counts in fitting.")
]

ActionColumn = Annotated[str | None, Option("--action", metavar="COLUMN", help="The action shown.")]
RewardColumn = Annotated[str | None, Option("--reward", metavar="COLUMN", help="What it earned.")]
PropensityColumn = Annotated[
    str | None, Option("--propensity", metavar="COLUMN", help="The chance that it was in the shown set.")
]
ImpressionColumn = Annotated[
    str | None, Option("--impression", metavar="COLUMN", help="The id that the rows of one set share.")
]
Totals = Annotated[
    bool | None, Option("--totals/--no-totals", help="Whether the reward is the total of the whole set.")
]


def column_kinds(settings: list[str] | None) -> dict[str, str]:
    """The readers' `kinds` argument for some `--column` options."""
    kinds = {}
    for setting in settings or []:
        name, equals, kind = setting.rpartition("=")
        if not equals:
            raise InputError(f"--column takes NAME=KIND, such as zip=category; got {setting!r}")
        kinds[name] = kind.strip().lower().replace("-", " ")
    return kinds
