"""`ssplib route fit | predict | eta | matrix | evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError, listing
from . import options
from .printing import figure, print_json, print_schema, print_table, say
from .running import new_app, progress_bar

app = new_app("Learn which route to take, and how long it takes.")

PLOT_FORMATS = (".png", ".svg", ".pdf")
LOG_HELP = "A row a traversal or a trip, or a u->v column an edge."
Source = Annotated[str | None, Option(metavar="NODE", help="The start where a row has none, or LAT,LON.")]
Target = Annotated[str | None, Option(metavar="NODE", help="The end where a row has none, or LAT,LON.")]
Closed = Annotated[list[str] | None, Option(metavar="U->V", help="An edge that is closed. Repeatable.")]
Confidence = Annotated[float, Option(metavar="SHARE", help="The share of trips between low and high.")]
TableOutput = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write .csv or .json.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the routes: .png, .svg or .pdf.")]


@app.command()
def fit(
    logs: Annotated[list[Path], Argument(metavar="LOG", help=LOG_HELP)],
    output: options.ModelOutput,
    source: Annotated[str | None, Option(metavar="NODE", help="Where routes start by default.")] = None,
    target: Annotated[
        list[str] | None, Option(metavar="NODE", help="A target to learn corrections for. Repeatable.")
    ] = None,
    graph: options.GraphFile = None,
    undirected: options.Undirected = False,
    oracle: options.OracleName = "guided",
    forecaster: options.ForecasterName = "auto",
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    time: options.TimeColumn = None,
    tail: options.TailColumn = None,
    head: options.HeadColumn = None,
    cost: options.CostColumn = None,
    weight: options.WeightColumn = None,
    column: options.Kinds = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn routes and travel times, and save the model."""
    from ..files.graphs.opening import read_graph
    from ..files.observations import read_observations
    from ..oracle_names import forecaster_named, oracle_named
    from ..parallel import workers
    from ..storage.atomic import check_output

    check_output(output, [*logs, graph])
    if undirected and graph is None:
        raise InputError("--undirected describes the edge list that --graph names")
    learners = None if oracle == "guided" else oracle_named(oracle), forecaster_named(forecaster)
    how: dict[str, Any] = {"time": time, "tail": tail, "head": head, "cost": cost, "weight": weight}
    how |= {"kinds": options.column_kinds(column), "day_first": day_first, "timezone": timezone}
    with progress_bar("Reading"):
        roads = None if graph is None else read_graph(graph, directed=not undirected)
        log = read_observations(logs, roads, **how)
    if not as_json:
        size = f"{len(log.observed):,} costs in {len(log):,} rows"
        if log.totals is not None:
            size = f"{len(log):,} trips of {len(log.observed):,} edges in all"
        say(f"Read {size} from {', '.join(map(str, logs))}:")
        print_schema(log.schema)
    with progress_bar("Fitting"), workers(jobs, scheduler):
        from ..routes.estimator import PathGrid

        ends: Any = target[0] if target and len(target) == 1 else target or None
        router = PathGrid(log.graph, source, ends, *learners, seed).fit(log)
        router.save(output)
    summary = router.summary()
    if as_json:
        about = {"columns": log.schema.columns, "timezone": log.schema.timezone}
        return print_json({"model": output, **summary, **about})
    say(f"Learned routes on {summary['nodes']:,} nodes and {summary['edges']:,} edges.")
    if summary["has_overhead"]:
        say("Trips also take a time that does not depend on their route. Times and matrices include it.")
    if summary["priced_by_attributes"]:
        say(f"{summary['priced_by_attributes']:,} edges that nobody drove are priced by their attributes.")
    if summary["never_observed"]:
        say(f"Never observed, and so taken only as a last resort: {listing(summary['never_observed'])}.")
    return say(f"Saved {output}.")


@app.command()
def predict(
    model: options.ModelFile,
    requests: Annotated[
        Path, Argument(metavar="REQUESTS", help="The context, and perhaps source, target and closed.")
    ],
    source: Source = None,
    target: Target = None,
    closed: Closed = None,
    confidence: Confidence = 0.9,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write .csv, .json or .geojson.")
    ] = None,
    plot: Plot = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Give each request a route, and its travel time with a range."""
    from ..files.requests import read_requests
    from ..routes.arrays import with_closed
    from ..routes.decisions import ROUTE_FORMATS

    router = _load(model, trust, [requests], {output: ROUTE_FORMATS, plot: PLOT_FORMATS})
    with progress_bar("Predicting"):
        rows = with_closed(read_requests(requests, router.schema, day_first=day_first), closed)
        decisions = router.decide(rows, source, target, confidence)
        if plot:
            times = list(zip(decisions.eta, decisions.low, decisions.high, strict=True))
            _draw(plot, rows.graph, decisions.routes, eta=times)
    _report(decisions, output, as_json)


@app.command()
def eta(
    model: options.ModelFile,
    trips: Annotated[Path, Argument(metavar="TRIPS", help="A row a trip: its edges or route, and context.")],
    confidence: Confidence = 0.9,
    output: TableOutput = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Give the travel time of each of your own routes, with a range."""
    from ..files.outputs import TABLE_FORMATS

    router = _load(model, trust, [trips], {output: TABLE_FORMATS})
    with progress_bar("Predicting"):
        decisions = router.eta(trips, confidence, day_first=day_first)
    _report(decisions, output, as_json)


@app.command()
def matrix(
    model: options.ModelFile,
    context: Annotated[Path, Argument(metavar="CONTEXT", help="One row of context.")],
    nodes: Annotated[Path, Option(metavar="TABLE", help="The stops: a column node, or lat and lon.")],
    closed: Closed = None,
    output: TableOutput = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Give the mean cost between every two stops."""
    from ..files.outputs import TABLE_FORMATS
    from ..files.requests import read_requests, read_stops
    from ..routes.arrays import with_closed
    from ..routes.matrix import StopMatrix

    router = _load(model, trust, [context, nodes], {output: TABLE_FORMATS})
    with progress_bar("Predicting"):
        row = with_closed(read_requests(context, router.schema, day_first=day_first), closed)
        stops = [router.network.nodes[stop] for stop in read_stops(nodes, router.network)]
        result = StopMatrix(stops, router.matrix(router.encode(row), stops))
    if output:
        result.save(output)
    if as_json:
        print_json(result.to_json())
    elif output:
        say(f"Wrote the costs between {len(stops):,} stops to {output}.")
    else:
        print_table(result.rows())


@app.command()
def evaluate(
    model: options.ModelFile,
    logs: Annotated[list[Path], Argument(metavar="LOG", help=LOG_HELP)],
    source: Source = None,
    target: Target = None,
    confidence: Confidence = 0.9,
    plot: Plot = None,
    time: options.TimeColumn = None,
    tail: options.TailColumn = None,
    head: options.HeadColumn = None,
    cost: options.CostColumn = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Judge the routes and the travel times on a later log."""
    from ..files.observations import read_observations
    from ..routes.evaluation import evaluate_routes

    router = _load(model, trust, logs, {plot: PLOT_FORMATS})
    with progress_bar("Evaluating"):
        how: dict[str, Any] = {"time": time, "tail": tail, "head": head, "cost": cost, "day_first": day_first}
        log = read_observations(logs, **how, schema=router.schema)
        result = evaluate_routes(router, log, None, source, target, confidence=confidence)
        if plot:
            _draw(plot, log.graph, result.routes, result.static_routes)
    if as_json:
        print_json(result.to_json())
    else:
        print_evaluation(result)


def print_evaluation(result: Any) -> None:
    """Print what `evaluate_routes` found."""
    costs = {
        "policy": result.mean_cost,
        "static route": result.static_cost,
        "hindsight": result.hindsight_cost,
    }
    if known := [(f"  {name}", figure(cost)) for name, cost in costs.items() if cost is not None]:
        say(f"Mean cost over {result.rows:,} rows:")
        print_table(known)
    say(result.verdict)


def _load(model: Path, trust: list[str] | None, inputs: list[Path], outputs: dict[Path | None, Any]) -> Any:
    """The model, once each output's name has been checked against its formats and the inputs."""
    from ..files.outputs import output_format
    from .models import load_model

    for path, formats in outputs.items():
        if path:
            output_format(path, formats, [model, *inputs])
    return load_model(model, "route", trust)


def _report(decisions: Any, output: Path | None, as_json: bool) -> None:
    if output:
        decisions.save(output)
    if as_json:
        print_json(decisions.to_json())
    elif output:
        blocked = 0 if decisions.routes is None else decisions.names.count(None)
        say(
            f"Wrote {len(decisions):,} rows to {output}"
            + (f"; {blocked:,} have no open route." if blocked else ".")
        )
    else:
        table = decisions.table()
        if "route" in table:  # last, because it is long
            table["route"] = [text or "no open route" for text in table.pop("route")]
        print_table([list(table), *zip(*table.values(), strict=True)])


def _draw(path: Path, graph: Any, routes: Any, static_routes: Any = (), eta: Any = None) -> None:
    from ..graphs.plot import plot_routes
    from ..storage.atomic import atomic_write

    with atomic_write(path) as file:
        plot_routes(graph, routes, static_routes, eta=eta).savefig(file, format=path.suffix[1:].lower())
