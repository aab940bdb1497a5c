"""How a command starts and ends: exit statuses, errors without tracebacks, and the progress bar."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from ..errors import InputError, Note
from ..progress import listening
from .printing import tell

FAILED, BAD_INPUT = 1, 2


def new_app(description: str) -> typer.Typer:
    """A group of commands with plain help, which starts faster than rich's."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer, name: str, arguments: list[str] | None = None) -> None:
    """Run a command and exit: 0 when done, 1 when something failed, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
    # Unwinding, unlike dying, ends the worker processes and removes their data.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", Note)
            warnings.showwarning = lambda message, *_, **__: tell(str(message))
            app(arguments, prog_name=name)
    except InputError as error:
        _stop(str(error), BAD_INPUT)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), BAD_INPUT)
    except MemoryError:
        _stop("the input needs more memory than there is", BAD_INPUT)
    except Exception as error:
        if os.environ.get("SSPLIB_TRACEBACK"):
            raise
        _stop(f"{type(error).__name__}: {error} (set SSPLIB_TRACEBACK=1 to see where)", FAILED)


@contextmanager
def progress_bar(work: str) -> Iterator[None]:
    """On a terminal, show `work` and the tasks that the library reports inside the block."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        bar.add_task(work, total=None)
        tasks: dict[str, Any] = {}

        def show(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bar.add_task(task)
            bar.update(tasks[task], completed=done, total=total)

        with listening(show):
            yield


def _stop(message: str, status: int) -> NoReturn:
    tell(f"error: {message}")
    sys.exit(status)
