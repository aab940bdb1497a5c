"""What the runner needs from Dask. Import it late: Dask is an extra."""

from typing import Any

from distributed import WorkerPlugin, get_worker
from joblib._dask import DaskDistributedBackend


class ClusterBackend(DaskDistributedBackend):
    """Told that a cluster has one thread, joblib would do the work here instead of there."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(super().effective_n_jobs(n_jobs), 2)


class SharedData(WorkerPlugin):
    """Unlike scattered data, a plugin outlives the loss of any worker, and reaches those that join later."""

    def __init__(self, value: Any) -> None:
        self.value = value


def fetch_shared(name: str) -> Any:
    """On a worker, the data that was registered under a name."""
    plugin: Any = get_worker().plugins[name]
    return plugin.value
