"""What a Dask cluster adds to each case, and what two workers save. Needs two idle cores."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.measure.runner import TIMEOUT_SECONDS
from harness.measure.workers import open_workers
from harness.suites.catalogue import quick
from tests.clusters import two_workers
from tests.harness.made_up import Task

EMPTY = [Task("empty", repeat) for repeat in range(100)]


def cases(threads):
    return [
        case for case in quick(threads).cases if (case.dataset, case.n_train) == ("magic", 1000)
    ]


def seconds(workers, jobs):
    """The second of two passes, when the workers have loaded their code."""
    for _ in range(2):
        start = time.perf_counter()
        assert {outcome.status for _, outcome in workers.run(jobs, TIMEOUT_SECONDS)} == {"ok"}
    return time.perf_counter() - start


def measure(scheduler):
    """Return a worker's milliseconds for an empty case, and the seconds for the real ones."""
    with closing(open_workers(scheduler)) as workers:
        overhead = seconds(workers, EMPTY) * workers.count / len(EMPTY)
        return 1e3 * overhead, seconds(workers, cases(threads=1))


def main():
    near_overhead, near = measure(None)
    with TemporaryDirectory() as folder, two_workers(Path(folder), threads=1) as client:
        far_overhead, far = measure(client.scheduler.address)
    print(f"Overhead per case: {near_overhead:.1f} ms locally, {far_overhead:.1f} ms on Dask")
    print(
        f"{len(cases(1))} cases, one thread each: {near:.1f} s locally, {far:.1f} s on two workers"
    )
    print(f"Speed-up: {near / far:.2f}")


if __name__ == "__main__":
    main()
