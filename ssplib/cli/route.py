"""`ssplib route fit | predict | evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError, listing
from . import options
from .printing import figure, print_json, print_layout, print_table, say
from .running import new_app, progress_bar

app = new_app("Learn which route to take from past edge costs.")

PLOT_FORMATS = (".png", ".svg", ".pdf")
Observations = Annotated[
    Path,
    Argument(metavar="OBSERVATIONS", help="Edge costs: a u->v column an edge, or a row a time and edge."),
]
OtherSource = Annotated[str | None, Option("--source", metavar="NODE", help="Start somewhere else.")]
OneTarget = Annotated[str | None, Option("--target", metavar="NODE", help="Which of several fitted targets.")]
Plot = Annotated[
    Path | None, Option(metavar="FILE", help="Draw the network and the routes: .png, .svg or .pdf.")
]


@app.command()
def fit(
    observations: Observations,
    source: Annotated[str, Option(metavar="NODE", help="Where routes start.")],
    target: Annotated[list[str], Option(metavar="NODE", help="Where they end. Repeatable.")],
    output: options.ModelOutput,
    graph: options.GraphFile = None,
    undirected: options.Undirected = False,
    oracle: options.OracleName = "guided",
    forecaster: options.ForecasterName = "auto",
    seed: options.Seed = 0,
    jobs: Annotated[int, Option(min=1, metavar="N", help="How many targets to train at once.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Train the targets on a Dask cluster.")
    ] = None,
    time: options.TimeColumn = None,
    tail: options.TailColumn = None,
    head: options.HeadColumn = None,
    cost: options.CostColumn = None,
    column: options.Kinds = None,
    day_first: options.DayFirst = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a routing policy, and save it."""
    from ..experiments.runner import cluster
    from ..files.graphs.opening import find_node, read_graph
    from ..files.observations import read_observations
    from ..oracle_names import forecaster_named, oracle_named
    from ..storage.atomic import check_output
    from .models import save_model

    check_output(output, [observations, graph])
    if undirected and graph is None:
        raise InputError("--undirected describes the edge list that --graph names")
    with progress_bar("Reading"):
        network = None if graph is None else read_graph(graph, directed=not undirected)
        names: dict[str, Any] = {"time": time, "tail": tail, "head": head, "cost": cost}
        table = read_observations(
            observations, network, **names, kinds=options.column_kinds(column), day_first=day_first
        )
    start, ends = (
        find_node(table.graph, source, "source"),
        [find_node(table.graph, end, "target") for end in target],
    )
    if not as_json:
        say(f"Read {len(table.costs):,} rows of costs from {observations}:")
        print_layout(table.layout)
    with progress_bar("Fitting"), cluster(scheduler):
        from ..routes.estimator import PathGrid

        learners = oracle_named(oracle), forecaster_named(forecaster)
        router = PathGrid(table.graph, start, ends if ends[1:] else ends[0], *learners, seed, jobs)
        save_model(router.fit(table.X, table.costs), table.layout, output)
    summary = router.summary()
    if as_json:
        return print_json({"model": output, **summary, "columns": table.layout.columns})
    say(f"Learned routes to {listing(ends)} on {summary['nodes']:,} nodes and {summary['edges']:,} edges.")
    if summary["never_observed"]:
        say(f"Never observed, and so taken only as a last resort: {listing(summary['never_observed'])}.")
    return say(f"Saved {output}.")


@app.command()
def predict(
    model: options.ModelFile,
    table: Annotated[
        Path, Argument(metavar="TABLE", help="The context, and perhaps a column of closed edges.")
    ],
    source: OtherSource = None,
    target: OneTarget = None,
    closed: Annotated[
        list[str] | None, Option(metavar="U->V", help="An edge that is closed in every row. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the routes: .csv, .json or .geojson."),
    ] = None,
    plot: Plot = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Choose a route for each row of a table."""
    from ..files.edge_names import EdgeFinder, split_edge
    from ..files.observations import read_observations
    from ..files.outputs import ROUTE_FORMATS, output_format, route_text, row_names, write_routes
    from .models import load_model

    for path, formats in ((output, ROUTE_FORMATS), (plot, PLOT_FORMATS)):
        if path:
            output_format(path, formats, [model, table])
    with progress_bar("Predicting"):
        router, layout = load_model(model, "route", trust)
        rows = read_observations(table, router.graph, day_first=day_first, layout=layout, outcomes=False)
        mask = rows.closed
        if closed:
            edges = EdgeFinder(router.graph)
            mask[:, [edges.number(split_edge(edge)) for edge in closed]] = True
        routes = router.routes(rows.X, mask if mask.any() else None, *_ends(router, source, target))
    nodes, steps = routes.nodes(), routes.edges()
    document = {"routes": nodes} | ({"edges": steps} if router.graph.is_multigraph() else {})
    document |= {"times": rows.times} if rows.times else {}
    if output:
        write_routes(output, router.graph, document, nodes, steps)
    if plot:
        _draw(plot, router.graph, routes)
    if as_json:
        print_json(document)
    elif output:
        say(f"Wrote {len(nodes):,} rows to {output}; {nodes.count(None):,} have no open route.")
    else:
        texts = (route_text(*route) or "no open route" for route in zip(nodes, steps, strict=True))
        heading, names = row_names(document, len(nodes))
        print_table([(heading, "route"), *zip(names, texts, strict=True)])


@app.command()
def evaluate(
    model: options.ModelFile,
    observations: Observations,
    source: OtherSource = None,
    target: OneTarget = None,
    plot: Plot = None,
    time: options.TimeColumn = None,
    tail: options.TailColumn = None,
    head: options.HeadColumn = None,
    cost: options.CostColumn = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Price the policy on later rows, beside the static route and hindsight."""
    from ..files.observations import read_observations
    from ..files.outputs import output_format
    from ..routes.evaluation import evaluate_routes
    from .models import load_model

    if plot:
        output_format(plot, PLOT_FORMATS, [model, observations])
    with progress_bar("Evaluating"):
        router, layout = load_model(model, "route", trust)
        names: dict[str, Any] = {"time": time, "tail": tail, "head": head, "cost": cost}
        rows = read_observations(observations, router.graph, **names, day_first=day_first, layout=layout)
        result = evaluate_routes(router, rows.X, rows.costs, *_ends(router, source, target))
        if plot:
            _draw(plot, router.graph, result.routes, result.static_routes)
    if as_json:
        print_json(result.to_json())
    else:
        print_evaluation(result)


def print_evaluation(result: Any) -> None:
    """Print what `evaluate_routes` found."""
    say(f"Mean cost over {result.rows:,} rows:")
    costs = {
        "policy": result.mean_cost,
        "static route": result.static_cost,
        "hindsight": result.hindsight_cost,
    }
    print_table((f"  {name}", figure(cost)) for name, cost in costs.items())
    say(result.verdict)


def _ends(router: Any, source: str | None, target: str | None) -> tuple[Any, Any]:
    from ..files.graphs.opening import find_node

    if target is None and len(router.policies_) > 1:
        raise InputError(
            f"the model has several targets, so choose one with --target: {listing(router.target)}"
        )
    start = None if source is None else find_node(router.graph, source, "source")
    return start, None if target is None else find_node(router.graph, target, "target")


def _draw(path: Path, graph: Any, *routes: Any) -> None:
    from ..graphs.plot import plot_routes
    from ..storage.atomic import atomic_write

    with atomic_write(path) as file:
        plot_routes(graph, *routes).savefig(file, format=path.suffix[1:].lower())
