"""`ssplib compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError, listing
from . import options
from .printing import print_json, print_schema, print_table, say, tell
from .running import progress_bar

GENERATED = "grid", "rough-grid", "city", "congestion", "recommendations"


def compare(
    tables: Annotated[
        list[Path] | None, Argument(metavar="LOG", help="Edge costs, trips, or a log of shown actions.")
    ] = None,
    source: Annotated[str | None, Option(metavar="NODE", help="Where routes start.")] = None,
    target: Annotated[str | None, Option(metavar="NODE", help="Where they end.")] = None,
    size: Annotated[int | None, Option(min=1, metavar="M", help="How many actions to pick.")] = None,
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", metavar="FILE", help="A .html, .csv or .json. Repeatable."),
    ] = None,
    oracle: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A built-in or module:object. Repeatable. Default: the learned ones."),
    ] = None,
    forecaster: Annotated[
        str, Option(metavar="NAME", help="auto, or a regressor as module:object.")
    ] = "auto",
    generate: Annotated[
        str | None, Option(metavar="NAME", help=f"In place of a file: {', '.join(GENERATED)}.")
    ] = None,
    rows: Annotated[int | None, Option(min=1, metavar="N", help="How many rows to generate.")] = None,
    repeats: Annotated[int, Option(min=1, metavar="N", help="How many problems to generate.")] = 1,
    weight: Annotated[str | None, Option(metavar="NAME", help="For congestion: the free-flow times.")] = None,
    splits: Annotated[int, Option(min=1, metavar="N", help="How many blocks of test rows.")] = 2,
    seed: options.Seed = 0,
    jobs: Annotated[int, Option(min=1, metavar="N", help="How many processes to use.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    cache: Annotated[
        Path | None, Option(metavar="FOLDER", help="Finished runs. Default: the first output, plus .runs.")
    ] = None,
    graph: options.GraphFile = None,
    undirected: options.Undirected = False,
    time: options.TimeColumn = None,
    tail: options.TailColumn = None,
    head: options.HeadColumn = None,
    cost: options.CostColumn = None,
    action_features: Annotated[Path | None, Option(metavar="TABLE", help="A row an action.")] = None,
    action: options.ActionColumn = None,
    reward: options.RewardColumn = None,
    propensity: options.PropensityColumn = None,
    impression: options.ImpressionColumn = None,
    totals: options.Totals = None,
    column: options.Kinds = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
    as_json: options.AsJson = False,
) -> None:
    """Say whether learning pays, and with which oracle."""
    from ..experiments import comparison
    from ..files.graphs.opening import read_graph
    from ..files.logs import read_log
    from ..files.observations import read_observations
    from ..files.outputs import output_format
    from ..oracle_names import forecaster_named

    for path in (outputs := output or []):
        output_format(path, comparison.REPORT_FORMATS, [*(tables or []), graph, action_features])
    if (not tables) == (generate is None):
        raise InputError(f"give a file to compare on, or else --generate with one of {listing(GENERATED)}")
    if graph is None:
        _refuse("a --graph", undirected=undirected or None)
    problem: Any
    asked: dict[str, Any] = {}
    with progress_bar("Reading"):
        network = None if graph is None else read_graph(graph, directed=not undirected)
        for_routes = {"time": time, "tail": tail, "head": head, "cost": cost}
        for_sets = {"action": action, "reward": reward, "propensity": propensity, "impression": impression}
        if generate is not None:
            _refuse("a file", **for_routes, **for_sets, totals=totals, column=column)
            seeds = range(seed, seed + repeats)
            problem = [_generate(generate, network, source, target, weight, size, rows, s) for s in seeds]
        else:
            _refuse("--generate", rows=rows, weight=weight, repeats=repeats if repeats > 1 else None)
            routes = for_routes | {"graph": network}
            sets = for_sets | {"totals": totals, "action_features": action_features}
            how: dict[str, Any] = routes if size is None else sets
            _refuse(
                "--size" if size is None else "--source and --target", **(sets if size is None else routes)
            )
            how |= {"kinds": options.column_kinds(column), "day_first": day_first, "timezone": timezone}
            problem = read_observations(tables, **how) if size is None else read_log(tables, **how)
            asked = {"source": source, "target": target, "size": size}
    if tables and not as_json:
        say(f"Read {', '.join(map(str, tables))}:")
        print_schema(problem.schema)
    if cache is None and outputs:
        cache = outputs[0].with_name(f"{outputs[0].name}.runs")
    with progress_bar("Starting"):
        result = comparison.compare(
            problem,
            oracle and list(dict.fromkeys(oracle)),
            **asked,
            forecaster=forecaster_named(forecaster),
            splits=splits,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            cache=cache,
        )
        for path in outputs:
            result.save(path)
    if as_json:
        print_json(result.to_json())
    else:
        _print_comparison(result)
    for path in outputs:
        tell(f"Wrote {path}.")


def _refuse(needed: str, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name} goes with {needed}")


def _generate(
    name: str,
    graph: Any,
    source: Any,
    target: Any,
    weight: Any,
    size: int | None,
    rows: int | None,
    seed: int,
) -> Any:
    from ..experiments import generators
    from ..files.graphs.opening import find_weight

    if name not in GENERATED:
        raise InputError(f"--generate takes one of {listing(GENERATED)}; got {name!r}")
    settings: dict[str, Any] = {"seed": seed} | ({"n_rows": rows} if rows else {})
    if name != "congestion":
        _refuse("a file, or --generate congestion", graph=graph, source=source, target=target, weight=weight)
    if name == "recommendations":
        return generators.recommendations(**settings, size=size or 3)
    _refuse("a log, or --generate recommendations", size=size)
    if name != "congestion":
        makers: Any = {"grid": generators.standard_grid, "rough-grid": generators.rough_grid}
        return makers.get(name, generators.city)(**settings)
    if graph is None or source is None or target is None:
        raise InputError("--generate congestion needs --graph, --source and --target")
    return generators.congestion(
        graph, source, target, weight=weight and find_weight(graph, weight), **settings
    )


def _print_comparison(result: Any) -> None:
    from ..errors import brief

    lines = [["candidate", f"mean {result.measure}", "gain", "95% interval", "fit, s", "predict, s"]]
    for row in result.table.filter(status="ok").to_dicts():
        gain = [brief(row["gain"]), f"{brief(row['gain_low'])} to {brief(row['gain_high'])}"]
        gain = ["-", "cannot be judged"] if row["gain"] is None else gain
        times = [brief(row[name], 2) for name in ("fit_seconds", "predict_seconds")]
        lines.append([row["candidate"], brief(row["mean"], 5), *gain, *times])
    say(result.setting)
    print_table(lines)
    for row in result.table.filter(status="failed").to_dicts():
        say(f"{row['candidate']} failed: {row['error']}")
    say(result.verdict)
