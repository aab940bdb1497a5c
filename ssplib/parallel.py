"""Where joblib's work goes: to local processes, or to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from .errors import InputError

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 60


@contextmanager
def workers(jobs: int | None, scheduler: str | None = None) -> Iterator[None]:
    """Spread the joblib work inside the block over `jobs` processes, or over a cluster."""
    with (
        cluster(scheduler),
        parallel_config(**({"n_jobs": -1} if scheduler else {"n_jobs": jobs} if jobs else {})),
    ):
        yield


@contextmanager
def cluster(scheduler: str | None) -> Iterator[Any]:
    """Send the joblib work inside the block, such as a `PathGrid`'s targets, to a Dask cluster.

    It gives the Dask client. With no address it does nothing.
    """
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client

        from .dask_parts import ClusterBackend
    except ImportError:
        raise InputError('a scheduler needs Dask: run pip install ".[dask]" in a clone of ssplib') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {scheduler!r} has no workers") from None
        with parallel_config(backend=ClusterBackend(client=client)):
            yield client


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Fitting is thousands of small solves, on which NumPy's and SciPy's thread pools only fight.

    One thread also makes the result the same on any number of cores.
    """
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
