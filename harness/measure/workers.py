"""Where jobs run: on this machine, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Protocol

import loky

from harness.errors import InputError
from harness.measure.job import Job
from harness.measure.provenance import Host, this_host, usable_cores
from harness.measure.worker import TICK_SECONDS, Outcome, Worker

GIB_PER_WORKER = 3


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


class LocalWorkers:
    def __init__(self, threads: int | None = None, count: int = 1) -> None:
        self.threads, self.count = threads or usable_cores(), count
        self._workers = [Worker() for _ in range(count)]
        self._waiters = ThreadPoolExecutor(count)

    @classmethod
    def side_by_side(cls, threads: int) -> LocalWorkers:
        """As many as can each have whole cores and memory of their own."""
        by_cores = loky.cpu_count(only_physical_cores=True) // threads
        by_memory = this_host().machine["memory_gib"] // GIB_PER_WORKER
        return cls(threads, max(min(by_cores, by_memory), 1))

    @property
    def host(self) -> Host:
        return this_host()

    def require(self, packages: Iterable[str]) -> None:
        """They have the same installation."""

    def preload(self, module: str) -> None:
        for worker in self._workers:
            worker.start(self.threads, module)

    def share(self, file: Path) -> None:
        """They read it where it is."""

    def run(self, jobs: Iterable[Job], timeout_seconds: float) -> Iterator[tuple[Job, Outcome]]:
        waiting, idle = iter(jobs), [*self._workers]
        running: dict[Future[Outcome], tuple[Job, Worker]] = {}
        while True:
            for job in islice(waiting, len(idle)):
                worker = idle.pop()
                running[self._waiters.submit(worker.run, job, timeout_seconds)] = job, worker
            if not running:
                return
            # In short waits, since Windows cannot interrupt an endless one.
            for future in wait(running, TICK_SECONDS, FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                idle.append(worker)
                yield job, future.result()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._waiters.shutdown(wait=False)


def open_workers(scheduler: str | None, threads_each: int | None = None) -> Workers:
    """With `threads_each`, this machine runs several jobs at once."""
    if scheduler is None:
        return LocalWorkers.side_by_side(threads_each) if threads_each else LocalWorkers()
    if not find_spec("distributed"):
        raise InputError(
            "--scheduler needs Dask. Install this package with its dask extra, "
            'or run: pip install "dask[distributed]"'
        )
    from harness.measure.cluster import Cluster

    return Cluster(scheduler)
