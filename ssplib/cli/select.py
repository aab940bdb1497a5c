"""`ssplib select fit | predict | evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError, listing
from . import options
from .printing import figure, print_json, print_layout, print_table, say, tell
from .running import new_app, progress_bar

app = new_app("Learn which set of actions to show from a log.")

LogFile = Annotated[Path, Argument(metavar="LOG", help="A row a shown action, or Vowpal Wabbit text.")]
SmallerSize = Annotated[int | None, Option("--size", min=1, metavar="M", help="A size below the fitted one.")]
FEEDBACK = {"full": "every reward", "shown": "the shown actions' rewards", "totals": "each set's total"}


@app.command()
def fit(
    log: LogFile,
    size: Annotated[int, Option(min=1, metavar="M", help="How many actions to pick.")],
    output: options.ModelOutput,
    oracle: options.OracleName = "guided",
    forecaster: options.ForecasterName = "auto",
    seed: options.Seed = 0,
    action_features: Annotated[
        Path | None, Option(metavar="TABLE", help="A row an action: its name, then its features.")
    ] = None,
    action: options.ActionColumn = None,
    reward: options.RewardColumn = None,
    propensity: options.PropensityColumn = None,
    impression: options.ImpressionColumn = None,
    totals: options.Totals = None,
    column: options.Kinds = None,
    day_first: options.DayFirst = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a policy that picks sets, and save it."""
    from ..oracle_names import forecaster_named, oracle_named
    from ..storage.atomic import check_output
    from .models import save_model

    check_output(output, [log, action_features])
    names = {"action": action, "reward": reward, "propensity": propensity, "impression": impression}
    kinds = options.column_kinds(column)
    table = _read(
        log, **names, totals=totals, action_features=action_features, kinds=kinds, day_first=day_first
    )
    actions = table.layout.actions
    if size > len(actions):
        raise InputError(f"--size is {size}, but {log} has only {len(actions)} actions: {listing(actions)}")
    if not as_json:
        say(f"Read {len(table.shown):,} impressions of {len(actions):,} actions from {log}:")
        print_layout(table.layout)
    with progress_bar("Fitting"):
        from ..sets.estimator import SetSelect

        selector = SetSelect(size, len(actions), oracle_named(oracle), forecaster_named(forecaster), seed)
        # The features in Vowpal Wabbit text come unasked, and only a forecaster can use them.
        features = table.action_features if action_features or selector.forecaster is not None else None
        save_model(selector.fit(table.X, **table.feedback(), action_features=features), table.layout, output)
    summary = selector.summary()
    summary["never_shown"] = [actions[number] for number in summary["never_shown"]]
    if as_json:
        return print_json({"model": output, **summary, "columns": table.layout.columns})
    say(f"Learned sets of {size} from {FEEDBACK[summary['feedback']]}.")
    if summary["propensities"] == "estimated":
        say("The propensities were estimated from the log.")
    if summary["never_shown"]:
        say(f"Never shown: {listing(summary['never_shown'])}.")
    return say(f"Saved {output}.")


@app.command()
def predict(
    model: options.ModelFile,
    table: Annotated[
        Path, Argument(metavar="TABLE", help="The context, and perhaps allowed or forbidden actions.")
    ],
    size: SmallerSize = None,
    forbid: Annotated[
        list[str] | None, Option(metavar="ACTION", help="An action to leave out of every set. Repeatable.")
    ] = None,
    scores: Annotated[bool, Option("--scores", help="Give each pick's expected reward too.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the sets: .csv or .json.")
    ] = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Pick a set for each row of a table, best action first."""
    from ..files.outputs import TABLE_FORMATS, output_format, write_csv, write_json
    from ..names import label
    from .models import load_model

    suffix = output and output_format(output, TABLE_FORMATS, [model, table])
    selector, layout = load_model(model, "select", trust)
    rows = _read(table, day_first=day_first, layout=layout, outcomes=False).forbidding(forbid or [])
    with progress_bar("Predicting"):
        query = {"X": rows.X, "allowed": rows.allowed, "size": size, "forbidden": rows.forbidden}
        picks = selector.predict(**query)
        document = {"sets": rows.named(picks)}
        if scores:
            rewards = selector.predict_scores(**query).tolist()
            document["scores"] = [
                row[: len(names)] for row, names in zip(rewards, document["sets"], strict=True)
            ]
    if rows.impressions is not None:
        document["impressions"] = [label(str(name)) for name in rows.impressions]
    if output and suffix == ".json":
        write_json(output, document)
    elif output:
        write_csv(output, *_as_table(document, picks.shape[1]))
    if as_json:
        print_json(document)
    elif output:
        say(f"Wrote {len(picks):,} sets to {output}.")
    else:
        header, lines = _as_table(document, picks.shape[1])
        print_table([header, *lines])


@app.command()
def evaluate(
    model: options.ModelFile,
    log: LogFile,
    size: SmallerSize = None,
    action: options.ActionColumn = None,
    reward: options.RewardColumn = None,
    propensity: options.PropensityColumn = None,
    impression: options.ImpressionColumn = None,
    totals: options.Totals = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Estimate what the policy would earn, from a log that it was not fitted on."""
    from ..sets.evaluation import evaluate_sets
    from .models import load_model

    selector, layout = load_model(model, "select", trust)
    names = {"action": action, "reward": reward, "propensity": propensity, "impression": impression}
    table = _read(log, **names, totals=totals, day_first=day_first, layout=layout)
    with progress_bar("Evaluating"):
        result = evaluate_sets(selector, table.X, **table.feedback(), size=size)
    if as_json:
        print_json(result.to_json())
    else:
        print_evaluation(result)


def print_evaluation(result: Any) -> None:
    """Print what `evaluate_sets` found."""
    estimator = {"full": "mean", "shown": "doubly robust", "totals": "pseudoinverse"}[result.feedback]
    figures = {
        f"policy ({estimator})": figure(result.value),
        "95% interval": " to ".join(map(figure, result.interval)),
        "inverse propensity": figure(result.inverse_propensity),
        "self-normalised": figure(result.self_normalised),
        "logging policy": figure(result.logger_value),
        "effective sample size": f"{result.effective_sample_size:,.0f}",
        "picks it cannot judge": f"{result.unjudged_share:.1%}",
    }
    say(f"Reward of a set of {result.size}, from a log of {result.rows:,} impressions:")
    print_table((f"  {name}", value) for name, value in figures.items())
    say(result.verdict)


def _read(path: Path, **how: Any) -> Any:
    from ..files.logs import read_log

    with progress_bar("Reading"):
        table = read_log(path, **how)
    for note in table.notes:
        tell(note)
    return table


def _as_table(document: dict[str, Any], size: int) -> tuple[list[str], list[list[Any]]]:
    """A row a set, with a column a position."""
    parts = {
        title: document[key] for title, key in (("action", "sets"), ("score", "scores")) if key in document
    }
    header = ["impression" if "impressions" in document else "row"]
    header += [f"{title}_{position + 1}" for title in parts for position in range(size)]
    lines = [[name] for name in document.get("impressions", range(len(document["sets"])))]
    for part in parts.values():
        for line, cells in zip(lines, part, strict=True):
            line += cells + [""] * (size - len(cells))
    return header, lines
