"""Running many tasks on shared data: in this process, on local cores, or on a Dask cluster."""

from __future__ import annotations

import json
import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, parallel_config, wrap_non_picklable_objects
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..parallel import cluster
from ..progress import listening, report
from ..storage.atomic import FilePath, atomic_write
from ..storage.json_text import parse_json
from .cache_key import cache_key


@dataclass(frozen=True)
class Failure:
    """Stands for the result of a task that raised an error, or crashed its process."""

    message: str


Outcome = tuple[int, str | Failure]  # a task's number, and its result as JSON
Calls = Mapping[int, Callable[[], Outcome]]  # by task number


def run_tasks(
    function: Callable[[Any, Any], Any],
    tasks: Iterable[Any],
    *,
    shared: Any = None,
    jobs: int = 1,
    scheduler: str | None = None,
    cache: FilePath | None = None,
    keep_going: bool = False,
    label: str = "Running",
) -> list[Any]:
    """`[function(shared, task) for task in tasks]`, each on one thread, and each result through JSON.

    Args:
        function: returns plain data. Tuples and arrays come back as lists.
        tasks: small descriptions of the work.
        shared: what all tasks need. Each worker receives it once.
        jobs: the number of local processes; -1 for one a core.
        scheduler: the address of a Dask scheduler, whose workers then do the work.
        cache: a folder for finished results. One is reused only for equal data, task, code and libraries.
        keep_going: give a `Failure`, which is not stored, for a task that raises or crashes a local worker.
        label: the name of the work in progress reports.
    """
    if not isinstance(jobs, int) or jobs == 0:
        raise InputError(f"jobs must be a number of processes, or -1 for one a core; got {jobs!r}")
    tasks = list(tasks)
    files = [] if cache is None else _result_files(Path(cache), cache_key((function, shared)), tasks)
    results = dict(_stored(files))
    waiting = [number for number in range(len(tasks)) if number not in results]
    report(label, len(results), len(tasks))
    if waiting:
        with _workers(shared, jobs, scheduler) as fetch:
            # Bound in a partial, no argument is scattered to a single Dask worker, and lost with it.
            calls = {n: partial(_run, function, fetch, n, tasks[n], keep_going) for n in waiting}
            for number, text in (_surviving_crashes if keep_going else _as_finished)(calls, jobs):
                results[number] = text if isinstance(text, Failure) else json.loads(text)
                if files and not isinstance(text, Failure):
                    with atomic_write(files[number]) as file:
                        file.write(text.encode())
                report(label, len(results), len(tasks))
    return [results[number] for number in range(len(tasks))]


def _as_finished(calls: Calls, jobs: int) -> Iterator[Outcome]:
    parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1)
    return parallel([delayed(call)() for call in calls.values()])


def _surviving_crashes(calls: Calls, jobs: int) -> Iterator[Outcome]:
    """A crash breaks the whole pool and names no task, so the tasks that were running are tried alone."""
    unfinished = dict(calls)
    while unfinished:
        with suppress(TerminatedWorkerError):
            for number, text in _as_finished(unfinished, jobs):
                del unfinished[number]
                yield number, text
        for number in list(unfinished)[: effective_n_jobs(jobs)]:
            try:
                yield from _as_finished({number: unfinished.pop(number)}, jobs)
            except TerminatedWorkerError:
                yield number, Failure("its process crashed, or was ended for using too much memory")


def _run(
    function: Callable[[Any, Any], Any], fetch: Callable[[], Any], number: int, task: Any, keep_going: bool
) -> Outcome:
    shared = fetch()
    # One thread makes times comparable, and results the same wherever a task runs.
    with threadpool_limits(1), parallel_config(backend="sequential"), listening(None):
        try:
            return number, json.dumps(function(shared, task), default=lambda array: array.tolist())
        except (Exception, SystemExit) as error:
            if not keep_going:
                raise
            return number, Failure(f"{type(error).__name__}: {error}")


@contextmanager
def _workers(shared: Any, jobs: int, scheduler: str | None) -> Iterator[Callable[[], Any]]:
    """Hand the shared data to the workers, and give the small function with which a task fetches it."""
    if scheduler is not None:
        with cluster(scheduler) as client:
            from ..dask_parts import SharedData, fetch_shared

            name = f"ssplib-{secrets.token_hex(8)}"
            client.register_plugin(SharedData(shared), name=name)
            try:
                yield partial(fetch_shared, name)
            finally:
                client.unregister_worker_plugin(name)
    elif jobs == 1:
        yield lambda: shared
    else:
        with TemporaryDirectory(prefix="ssplib-") as private_folder:
            path = Path(private_folder, "shared.pickle")
            path.write_bytes(pickle.dumps(wrap_non_picklable_objects(shared, keep_wrapper=False)))
            yield partial(_load_once, path)


@lru_cache(maxsize=1)
def _load_once(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _result_files(folder: Path, common_key: str, tasks: list[Any]) -> list[Path]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"the cache must be a folder, and {folder} is a file")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return [folder / f"{cache_key((common_key, task))}.json" for task in tasks]


def _stored(files: list[Path]) -> Iterator[tuple[int, Any]]:
    """The results that can be read. They are JSON, so whoever can write the folder cannot run code."""
    for number, file in enumerate(files):
        with suppress(FileNotFoundError, InputError):
            yield number, parse_json(file.read_bytes(), file)
