"""`ssplib solve`: the exact shortest path in a graph, or the optimal policy of an instance."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from .options import AsJson, Undirected
from .printing import print_json, print_table, say
from .running import progress_bar


def solve(
    file: Annotated[Path, Argument(metavar="FILE", help="A graph, or a stochastic instance in JSON.")],
    source: Annotated[str | None, Option(metavar="NODE", help="Where the path starts.")] = None,
    target: Annotated[str | None, Option(metavar="NODE", help="Where it ends.")] = None,
    weight: Annotated[str, Option(metavar="NAME", help="The edge attribute that holds the cost.")] = "weight",
    undirected: Undirected = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Also write .csv, .json or .geojson.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Solve a graph or a small instance exactly, with a proof."""
    if _is_instance(file):
        if source or target or undirected or weight != "weight":
            raise InputError(f"{file} is an instance, which names its own source, target and costs")
        return _solve_instance(file, output, as_json)

    from ..files.graphs.opening import find_weight, read_graph
    from ..files.outputs import output_format
    from ..routes.decisions import ROUTE_FORMATS, route_text, write_path

    if output:
        output_format(output, ROUTE_FORMATS, [file])
    with progress_bar("Solving"):
        graph = read_graph(file, directed=not undirected)
        if source is None or target is None:
            raise InputError(f"{file} is a graph, so name the ends of the path with --source and --target")

        from ..exact.path import solve_path

        solution = solve_path(graph, source, target, find_weight(graph, weight))
    if output:
        write_path(output, graph, solution.path, solution.edges, solution.to_json())
    if as_json:
        return print_json(solution.to_json())
    print_table([("path", route_text(solution.path, solution.edges)), ("cost", f"{solution.cost:.15g}")])
    return None


def _is_instance(file: Path) -> bool:
    from ..exact.instance_files import is_instance
    from ..files.contents import extension, read_bytes
    from ..storage.json_text import parse_json

    return extension(file) == ".json" and is_instance(parse_json(read_bytes(file), file))


def _solve_instance(file: Path, output: Path | None, as_json: bool) -> None:
    from ..exact.instance_files import read_instance
    from ..exact.route_instance import RouteInstance
    from ..files.outputs import output_format, write_json
    from ..routes.decisions import route_text

    if output:
        output_format(output, [".json"], [file])
    with progress_bar("Solving"):
        instance = read_instance(file)
        document = instance.solve().to_json()
    if output:
        write_json(output, document)
    if as_json:
        return print_json(document)
    if isinstance(instance, RouteInstance):
        decision, measure = "path", "cost"
        decisions = [route_text(best["path"], [*map(tuple, best["edges"])]) for best in document["contexts"]]
    else:
        decision, measure = "actions", "reward"
        decisions = [", ".join(map(str, best["actions"])) for best in document["contexts"]]
    rows = [(row, best[measure], decisions[row]) for row, best in enumerate(document["contexts"])]
    print_table([("context", measure, decision), *rows])
    return say(f"Expected {measure}: {document[measure]:.15g} (exactly {document[f'exact_{measure}']})")
