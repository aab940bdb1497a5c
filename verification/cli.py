"""The `ssplib-verify` command. It imports the library only when it runs, which keeps `--help` quick."""

from __future__ import annotations

import shutil
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ssplib.cli.options import AsJson, Trust
from ssplib.cli.printing import print_json, print_table, say, tell
from ssplib.cli.running import FAILED, new_app, progress_bar, run
from ssplib.errors import InputError, ModelFileError
from ssplib.progress import listening

from .claims import CLAIMS

if TYPE_CHECKING:
    from .report import Report

RESUME_FOLDER = Path(".ssplib_verify_cache")

app = new_app("Check ssplib's guarantees against the installed code.")


@app.callback(invoke_without_command=True, no_args_is_help=False)
def check(
    context: typer.Context,
    level: Annotated[str, Option(metavar="quick|full", help="Seconds, or minutes.")] = "quick",
    claim: Annotated[list[str] | None, Option(metavar="NAME", help="Only this claim. Repeatable.")] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only enumeration, proof, optimisation or hypothesis. Repeatable."),
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Local processes; -1 for one a core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster.")] = None,
    cache: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep finished shards here, and reuse them.")
    ] = None,
    counterexamples: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the counterexamples here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        if any([level != "quick", claim, method, jobs != 1, scheduler, cache, counterexamples, as_json]):
            raise InputError(f"put the options of `{context.invoked_subcommand}` after it")
        return
    if counterexamples:
        counterexamples.mkdir(parents=True, exist_ok=True)
    resumes = level == "full" and cache is None
    if resumes:
        tell(f"After an interrupt, the same command resumes from {RESUME_FOLDER}.")
    with listening(_log_progress if level == "full" else None), progress_bar(f"The {level} level"):
        from .counterexamples import counterexample_from_json
        from .report import verify

        report = verify(
            level,
            claims=claim or (),
            methods=method or (),
            jobs=jobs,
            scheduler=scheduler,
            cache=RESUME_FOLDER if resumes else cache,
        )
    if resumes:
        shutil.rmtree(RESUME_FOLDER)
    for finding in report.findings:
        if counterexamples and finding.tally.counterexample:
            case = counterexample_from_json(finding.tally.counterexample)
            case.save(counterexamples / f"{finding.name}.json")
    if as_json:
        print_json(report.to_json())
    else:
        _print_report(report)
    raise typer.Exit(FAILED if report.failures else 0)


@app.command()
def audit(
    policy: Annotated[
        Path, Argument(metavar="POLICY", help="A model file, or a .json list of a decision a context.")
    ],
    instance: Annotated[Path, Argument(metavar="INSTANCE", help="A stochastic instance in JSON.")],
    max_regret: Annotated[
        str | None, Option(metavar="NUMBER", help="Fail if the regret is above this.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the audit as .png, .svg or .pdf.")] = None,
    trust: Trust = None,
    as_json: AsJson = False,
) -> None:
    """Measure a policy's exact regret, its bounds, and where it loses."""
    from ssplib.exact.numbers import exact
    from ssplib.files.outputs import output_format
    from ssplib.storage.atomic import atomic_write

    limit = None if max_regret is None else exact(max_regret, "--max-regret")
    suffix = plot and output_format(plot, [".png", ".svg", ".pdf"], [policy, instance])
    with progress_bar("Auditing"):
        from . import auditing

        result = auditing.audit(*_read_policy_and_instance(policy, instance, trust))
    if plot and suffix:
        with atomic_write(plot) as file:
            result.plot().savefig(file, format=suffix[1:])
    too_high = limit is not None and result.regret > limit
    if as_json:
        print_json(result.to_json() | {"passed": result.holds and not too_high})
    else:
        print_table(
            [("regret", float(result.regret), f"exactly {result.regret}"), ("best", float(result.best), "")]
        )
        say()
        print_table(
            [
                ("bound", "value", "slack"),
                *((name, float(bound), float(result.slack[name])) for name, bound in result.bounds.items()),
            ]
        )
        if worst := result.worst():
            say()
            print_table([("loses most", "q"), *((auditing.part_name(part), float(q)) for part, q in worst)])
        say()
        say(result.verdict)
    if too_high or not result.holds:
        tell(f"failed: the regret is above {max_regret if too_high else 'a bound'}")
        raise typer.Exit(FAILED)


@app.command()
def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A counterexample.")], as_json: AsJson = False
) -> None:
    """Run a counterexample again, in fractions."""
    from .counterexamples import read_counterexample

    case = read_counterexample(file)
    result = case.replay()
    if as_json:
        print_json({"claim": case.claim, **vars(result)})
    else:
        say(f"{case.claim}: {CLAIMS[case.claim].words}  [{CLAIMS[case.claim].symbols}]")
        verdict = "Refuted" if result.refutes else "Not refuted"
        say(f"{verdict}: the regret is {result.regret}, and the bound is {result.bound}.")
    raise typer.Exit(0 if result.refutes else FAILED)


def _read_policy_and_instance(policy: Path, instance: Path, trust: list[str] | None) -> tuple[Any, Any]:
    from ssplib.cli.models import load_model
    from ssplib.exact.instance_files import read_instance
    from ssplib.exact.set_instance import SetInstance
    from ssplib.loading import load
    from ssplib.storage.json_text import parse_json

    problem = read_instance(instance)
    if policy.suffix.lower() == ".json":
        return parse_json(policy.read_bytes(), policy), problem
    command = "select" if isinstance(problem, SetInstance) else "route"
    try:
        load_model(policy, command, trust)  # refuses a file in the command's words
    except ModelFileError:
        raise
    except InputError:
        raise InputError(f"{policy} is not a model for the {type(problem).__name__} in {instance}") from None
    return load(policy, [name.replace(":", ".") for name in trust or ()]), problem


def _log_progress(task: str, done: int, total: int) -> None:
    """Lines for a log, where there is no terminal to draw a bar on."""
    if done % 10 == 0 or done == total:
        tell(f"{task}: {done} of {total}")


def _print_report(report: Report) -> None:
    for name, findings in groupby(report.findings, lambda finding: finding.name):
        say(f"{name}: {CLAIMS[name].words}")
        say(f"  {CLAIMS[name].symbols}")
        for finding in findings:
            tally, status = finding.tally, finding.status.replace("failed", "FAILED")
            say(f"  {status:8}{finding.method:13}{tally.cases:>19,}  {finding.scope}")
            notes = [
                f"{tally.evaluated:,} evaluated" if tally.evaluated != tally.cases else None,
                f"violated in {tally.violations:,}; {tally.witness}" if tally.violations else None,
                finding.error,
            ]
            for note in filter(None, notes):
                say(f"{'':44}{note}")
        say()
    names, failed = ({finding.name for finding in group} for group in (report.findings, report.failures))
    n_true = sum(CLAIMS[name].is_true for name in names - failed)
    n_false = len(names - failed) - n_true
    say(f"The {report.level} level: {n_true} hold, {n_false} refuted as expected, {len(failed)} failed.")


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and exit with its status."""
    run(app, "ssplib-verify", arguments)
