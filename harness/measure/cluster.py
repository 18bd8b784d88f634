"""Runs jobs on a Dask cluster. Dask places them, and moves those of a worker that dies."""

import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, wait
from distributed.versions import VersionMismatchWarning

from harness.errors import InputError
from harness.measure import remote
from harness.measure.job import Job
from harness.measure.provenance import Host, installation, this_host
from harness.measure.worker import Outcome

CONNECT_SECONDS = 4
FIRST_WORKER_SECONDS, REPLACEMENT_SECONDS = 5, 120
POLL_SECONDS = 1.0


class ImpatientClient(Client):
    def start(self, **options: Any) -> None:
        """Dask's own time-out misses a server that takes the call and then says nothing."""
        super().start(callback_timeout=CONNECT_SECONDS + 2, **options)


def connect(address: str) -> Client:
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return ImpatientClient(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address!r} ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None


def check_installation(name: str, theirs: dict | Exception, peers: Iterable[str] = ()) -> None:
    if isinstance(theirs, Exception):
        faults = [str(theirs)]
    else:
        faults = [
            f"{part} {theirs.get(part)} there, {version} here"
            for part, version in installation(peers).items()
            if theirs.get(part) != version
        ]
    if faults:
        raise InputError(
            f"{name} does not have this version of ensembles-lab and its dependencies "
            f"({'; '.join(faults)}). Install the same versions there, and restart it."
        )


def outcome_of(future: Future) -> Outcome | None:
    """None if it has not ended, or its worker has just died with the outcome."""
    try:
        return future.result(POLL_SECONDS) if future.done() else None
    except TimeoutError:
        return None
    except KilledWorker:
        return Outcome("crashed", "each Dask worker that tried it died")


class Cluster:
    """The `Workers` of a Dask cluster: those on the kind of machine that has the most threads."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = connect(address)
        self._seen: set[str] = set()
        self._admitted: set[str] = set()
        self._files: list[Path] = []
        self._peers: list[str] = []
        with ExitStack() as on_failure, self._explaining():
            on_failure.callback(self.close)
            self._check_scheduler()
            self.host, self.threads = self._choose_machine()
            self._poll_workers()
            on_failure.pop_all()

    @property
    def count(self) -> int:
        return max(len(self._admitted), 1)

    def require(self, packages: Iterable[str]) -> None:
        self._peers += packages
        with self._explaining():
            self._inspect(self._admitted)

    def preload(self, module: str) -> None:
        with self._explaining():
            self._tell(self._admitted, remote.preload, self.threads, module)

    def share(self, file: Path) -> None:
        self._files.append(file)
        with self._explaining():
            self._send(file, self._admitted)

    def run(self, jobs: Iterable[Job], timeout_seconds: float) -> Iterator[tuple[Job, Outcome]]:
        waiting = iter(jobs)
        running: dict[Future, Job] = {}
        with self._explaining():
            while True:
                for job in islice(waiting, max(self.count - len(running), 0)):
                    running[self._submit(job, timeout_seconds)] = job
                if not running:
                    return
                with suppress(TimeoutError):
                    wait(list(running), POLL_SECONDS, return_when="FIRST_COMPLETED")
                for future in list(running):
                    if outcome := outcome_of(future):
                        yield running.pop(future), outcome
                if time.monotonic() > self._next_poll:
                    self._poll_workers()

    def close(self) -> None:
        with suppress(InputError), self._client, self._explaining():
            self._tell(self._admitted & self._client.nthreads().keys(), remote.close_run)

    def _submit(self, job: Job, timeout_seconds: float) -> Future:
        arguments = (self._client.id, remote.PickledJob.of(job), timeout_seconds)
        resources = {self._client.id: 1}
        return self._client.submit(remote.measure, *arguments, resources=resources, pure=False)

    def _check_scheduler(self) -> None:
        """It unpickles each task, and so imports our code too."""
        try:
            theirs = self._client.run_on_scheduler(installation)
        except (ImportError, AttributeError) as error:
            theirs = error
        check_installation(f"the Dask scheduler at {self._address}", theirs)

    def _choose_machine(self) -> tuple[Host, int]:
        """Return it, and the threads that each worker of that kind can give a job."""
        with suppress(TimeoutError):
            self._client.wait_for_workers(1, FIRST_WORKER_SECONDS)
        threads = self._client.nthreads()
        if not (hosts := self._inspect(threads)):
            raise self._no_worker()
        kinds = [
            (host, [threads[at] for at in hosts if hosts[at] == host]) for host in hosts.values()
        ]
        host, shares = max(kinds, key=lambda kind: (sum(kind[1]), repr(kind[0])))
        return host, min(*shares, host.machine["cores"])

    def _inspect(self, workers: Collection[str]) -> dict[str, Host]:
        for address, theirs in self._ask(workers, installation, self._peers).items():
            check_installation(f"the Dask worker at {address}", theirs, self._peers)
        return self._ask(workers, this_host)

    def _poll_workers(self) -> None:
        """Take in the workers that have joined or restarted, and wait if none is left."""
        deadline = time.monotonic() + REPLACEMENT_SECONDS
        while True:
            present = set(self._client.nthreads())
            self._admitted &= present
            self._admit(present - self._seen)
            self._seen = present
            if self._admitted:
                break
            if time.monotonic() > deadline:
                raise self._no_worker()
            time.sleep(POLL_SECONDS)
        self._next_poll = time.monotonic() + POLL_SECONDS

    def _admit(self, newcomers: set[str]) -> None:
        hosts = self._inspect(newcomers)
        alike = {address for address, host in hosts.items() if host == self.host}
        for address in hosts.keys() - alike:
            print(
                f"Not using the Dask worker at {address}: times from {hosts[address]} "
                f"cannot be compared with those from {self.host}.",
                file=sys.stderr,
            )
        if alike:
            connected = self._client.run_on_scheduler(remote.connected_clients)
            self._ask(alike, remote.close_abandoned, connected)
            self._admitted |= alike
            self._tell(alike, remote.open_run)
            for file in self._files:
                self._send(file, alike)
            self._tell(alike, remote.admit)

    def _send(self, file: Path, workers: Collection[str]) -> None:
        self._tell(workers, remote.receive, file.name, file.read_bytes())

    def _tell(self, workers: Collection[str], function: Callable, *arguments: Any) -> None:
        for address, answer in self._ask(workers, function, self._client.id, *arguments).items():
            if isinstance(answer, Exception):
                raise InputError(f"the Dask worker at {address} failed: {answer}. See its log.")

    def _ask(self, workers: Collection[str], function: Callable, *arguments: Any) -> dict[str, Any]:
        """Each worker's answer or exception. One that has left meanwhile gives neither."""
        if not workers:
            return {}
        answers = self._client.run(function, *arguments, workers=list(workers), on_error="return")
        present = self._client.nthreads()
        return {address: answer for address, answer in answers.items() if address in present}

    def _no_worker(self) -> InputError:
        return InputError(
            f"the Dask scheduler at {self._address} has no worker that this run can use. "
            f"Start one with `dask worker {self._address}`, and run the same command again."
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise InputError(
                f"lost the Dask scheduler at {self._address}. Finished cases are kept: "
                "start it again, and the same command resumes."
            ) from error
