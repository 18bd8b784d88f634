"""What runs inside a Dask worker. It hands each job to the same `Worker` that a local run uses."""

import multiprocessing
import os
import shutil
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from harness.measure.job import Job
from harness.measure.worker import Outcome, Worker
from harness.results.layout import Row


class PickledJob(NamedTuple):
    """A job that only the process which runs it unpickles, so that a failure to do so is a row."""

    threads: int
    pickled: bytes

    @classmethod
    def of(cls, job: Job) -> PickledJob:
        return cls(job.threads, cloudpickle.dumps(job))

    def run(self) -> list[Row]:
        return cloudpickle.loads(self.pickled).run()


class RunState(NamedTuple):
    """What a Dask worker keeps for one run."""

    name: str
    folder: Path
    worker: Worker


_runs: dict[str, RunState] = {}  # By the id of the run's client.
_timing = threading.Lock()  # Runs that share a cluster take turns.


def open_run(client: str, dask_worker: Any) -> None:
    # A daemonic process may have no children, lest they outlive it. Ours watch their parent.
    multiprocessing.current_process().daemon = False
    # Dask's setting has done its work in this process, and in ours it would slow every allocation.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    folder = Path(dask_worker.local_directory, f"ensembles-{client}")
    folder.mkdir(mode=0o700)
    _runs[client] = RunState(str(dask_worker.name), folder, Worker(folder))


async def admit(client: str, dask_worker: Any) -> None:
    """Each of the run's jobs needs this resource, so Dask starts them here one at a time."""
    await dask_worker.set_resources(**{client: 1})


def receive(client: str, name: str, content: bytes) -> None:
    (_runs[client].folder / name).write_bytes(content)


def preload(client: str, threads: int, module: str) -> None:
    _runs[client].worker.start(threads, module)


def measure(client: str, job: PickledJob, timeout_seconds: float) -> Outcome:
    with _timing:
        state = _runs[client]
        return state.worker.run(job, timeout_seconds)._replace(worker=state.name)


def close_run(client: str) -> None:
    if state := _runs.pop(client, None):
        state.worker.close()
        shutil.rmtree(state.folder)


def close_abandoned(connected: Collection[str]) -> None:
    """A client that was killed leaves its data, and perhaps a long job."""
    for client in _runs.keys() - connected:
        close_run(client)


def connected_clients(dask_scheduler: Any) -> list[str]:
    return list(dask_scheduler.clients)
