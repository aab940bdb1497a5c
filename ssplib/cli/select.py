"""`ssplib select fit | predict | evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError, listing
from . import options
from .printing import figure, print_json, print_schema, print_table, say
from .running import new_app, progress_bar

app = new_app("Learn which set of actions to show from a log.")

LOG_HELP = "A row a shown action, or Vowpal Wabbit text."
SmallerSize = Annotated[int | None, Option("--size", min=1, metavar="M", help="A size below the fitted one.")]
AtMost = Annotated[
    list[str] | None,
    Option(metavar="FEATURE=N", help="The most picks that may share a value, such as brand=1. Repeatable."),
]
FEEDBACK = {"full": "every reward", "shown": "the shown actions' rewards", "totals": "each set's total"}


@app.command()
def fit(
    logs: Annotated[list[Path], Argument(metavar="LOG", help=LOG_HELP)],
    size: Annotated[int, Option(min=1, metavar="M", help="How many actions to pick.")],
    output: options.ModelOutput,
    oracle: options.OracleName = "guided",
    forecaster: options.ForecasterName = "auto",
    seed: options.Seed = 0,
    action_features: Annotated[
        Path | None, Option(metavar="TABLE", help="A row an action: its name, then its features.")
    ] = None,
    attention: Annotated[
        str | None, Option(metavar="W1,W2,...", help="How much each slot is seen. Fitted by default.")
    ] = None,
    action: options.ActionColumn = None,
    reward: options.RewardColumn = None,
    propensity: options.PropensityColumn = None,
    impression: options.ImpressionColumn = None,
    weight: options.WeightColumn = None,
    totals: options.Totals = None,
    column: options.Kinds = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a policy that picks sets, and save it."""
    from ..files.logs import read_log
    from ..oracle_names import forecaster_named, oracle_named
    from ..parallel import workers
    from ..storage.atomic import check_output

    check_output(output, [*logs, action_features])
    roles = {"action": action, "reward": reward, "propensity": propensity, "impression": impression}
    how: dict[str, Any] = roles | {
        "totals": totals,
        "day_first": day_first,
        "timezone": timezone,
        "weight": weight,
    }
    curve = _curve(attention)
    with progress_bar("Reading"):
        log = read_log(logs, action_features=action_features, kinds=options.column_kinds(column), **how)
    if not as_json:
        say(f"Read {len(log):,} impressions of {log.n_items:,} actions from {', '.join(map(str, logs))}:")
        print_schema(log.schema)
    with progress_bar("Fitting"), workers(jobs, scheduler):
        from ..sets.estimator import SetSelect

        selector = SetSelect(size, None, oracle_named(oracle), forecaster_named(forecaster), seed, curve)
        selector.fit(log).save(output)
    summary = selector.summary()
    if as_json:
        return print_json({"model": output, **summary, "columns": log.schema.columns})
    _print_summary(summary)
    return say(f"Saved {output}.")


@app.command()
def predict(
    model: options.ModelFile,
    requests: Annotated[Path, Argument(metavar="REQUESTS", help="A row a request, or a row a candidate.")],
    size: SmallerSize = None,
    forbid: Annotated[
        list[str] | None, Option(metavar="ACTION", help="An action to leave out of every set. Repeatable.")
    ] = None,
    at_most: AtMost = None,
    explore: Annotated[
        float | None,
        Option(min=0, max=1, metavar="SHARE", help="Explore in this share of the requests, and give a log."),
    ] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Makes --explore repeatable.")] = None,
    scores: Annotated[bool, Option("--scores", help="Give each pick's expected reward too.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the sets: .csv or .json.")
    ] = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Pick a set for each request, in slot order."""
    from ..files.outputs import TABLE_FORMATS, output_format
    from .models import load_model

    if output:
        output_format(output, TABLE_FORMATS, [model, requests])
    policy, caps = load_model(model, "select", trust), _caps(at_most)
    with progress_bar("Predicting"):
        decisions = policy.decide(
            requests, size, at_most=caps, forbid=forbid or (), explore=explore, seed=seed, day_first=day_first
        )
    if output:
        decisions.save(output, scores)
    if as_json:
        print_json(decisions.to_json(scores))
    elif output:
        say(f"Wrote {len(decisions):,} sets to {output}.")
    else:
        table = decisions.table(scores)
        print_table([list(table), *zip(*table.values(), strict=True)])


@app.command()
def evaluate(
    model: options.ModelFile,
    logs: Annotated[list[Path], Argument(metavar="LOG", help=LOG_HELP)],
    size: SmallerSize = None,
    against: Annotated[Path | None, Option(metavar="MODEL", help="Another model, to compare with.")] = None,
    at_most: AtMost = None,
    action: options.ActionColumn = None,
    reward: options.RewardColumn = None,
    propensity: options.PropensityColumn = None,
    impression: options.ImpressionColumn = None,
    totals: options.Totals = None,
    day_first: options.DayFirst = None,
    trust: options.Trust = None,
    as_json: options.AsJson = False,
) -> None:
    """Estimate from a later log what the policy would earn."""
    from ..sets.evaluation import evaluate_sets
    from .models import load_model

    policy, rival = load_model(model, "select", trust), against and load_model(against, "select", trust)
    roles = {"action": action, "reward": reward, "propensity": propensity, "impression": impression}
    how: dict[str, Any] = roles | {"totals": totals, "day_first": day_first}
    caps = _caps(at_most)
    with progress_bar("Evaluating"):
        result = evaluate_sets(policy, logs, size=size, at_most=caps, against=rival, **how)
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


def _print_summary(summary: dict[str, Any]) -> None:
    say(f"Learned sets of {summary['size']} from {FEEDBACK[summary['feedback']]}.")
    if summary["attention"]:
        say(f"Attention by slot: {', '.join(f'{weight:.2f}' for weight in summary['attention'])}.")
    if summary["attention"] and not summary["attention_identified"]:
        say("The log cannot tell appeal from position. Give --attention, or serve with --explore.")
    if summary["propensities"] == "estimated":
        say("The propensities were estimated from the log.")
    if summary["keeps_to_the_log"]:
        say("The logger hardly explored, so the policy keeps to what it showed. Serve with --explore.")
    if summary["never_shown"]:
        say(f"Never shown: {listing(summary['never_shown'])}.")


def _curve(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(weight) for weight in text.split(",")]
    except ValueError:
        raise InputError(
            f"--attention takes a number for each slot, such as 1,0.5,0.3; got {text!r}"
        ) from None


def _caps(settings: list[str] | None) -> dict[str, int] | None:
    caps = {}
    for setting in settings or []:
        name, _, most = setting.rpartition("=")
        if not name or not most.strip().isdecimal():
            raise InputError(f"--at-most takes FEATURE=N, such as brand=1; got {setting!r}")
        caps[name] = int(most)
    return caps or None
