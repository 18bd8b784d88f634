"""Where jobs run: on this machine, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from harness.errors import InputError
from harness.measure.job import Job
from harness.measure.provenance import Host, this_host, usable_cores
from harness.measure.worker import Outcome, Worker


class Workers(Protocol):
    """They are all alike, so that their times can be compared, and each runs one job at a time."""

    @property
    def host(self) -> Host: ...

    @property
    def count(self) -> int: ...

    @property
    def threads(self) -> int:
        """What a job may use, unless the user says otherwise."""

    def require(self, packages: Iterable[str]) -> None:
        """Refuse to go on unless they have the same versions of these as this process."""

    def preload(self, module: str) -> None:
        """Have them import what their jobs will need, while the caller does something else."""

    def share(self, file: Path) -> None:
        """Let their jobs read this file, which they find with `shared_file`."""

    def run(self, jobs: Iterable[Job], timeout_seconds: float) -> Iterator[tuple[Job, Outcome]]:
        """Yield each job once, as it ends. A job is drawn only when a worker is free."""

    def close(self) -> None: ...


class LocalWorker:
    count = 1

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self._worker = Worker()

    @property
    def host(self) -> Host:
        return this_host()

    def require(self, packages: Iterable[str]) -> None:
        """The worker has the same installation."""

    def preload(self, module: str) -> None:
        self._worker.start(self.threads, module)

    def share(self, file: Path) -> None:
        """The worker reads it where it is."""

    def run(self, jobs: Iterable[Job], timeout_seconds: float) -> Iterator[tuple[Job, Outcome]]:
        return ((job, self._worker.run(job, timeout_seconds)) for job in jobs)

    def close(self) -> None:
        self._worker.close()


def open_workers(scheduler: str | None) -> Workers:
    if scheduler is None:
        return LocalWorker()
    if not find_spec("distributed"):
        raise InputError(
            "--scheduler needs Dask. Install this package with its dask extra, "
            'or run: pip install "dask[distributed]"'
        )
    from harness.measure.cluster import Cluster

    return Cluster(scheduler)
