"""Runs the jobs that have no current result, and stores each as it ends."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from tqdm import tqdm

from harness.measure.job import Job
from harness.measure.provenance import digest
from harness.measure.workers import Workers
from harness.results.layout import Row, machine_name
from harness.results.store import Store

TIMEOUT_SECONDS = 900
BAR = "{percentage:3.0f}%|{bar:20}| {elapsed} gone, {remaining} left{postfix}"


def identity_of(job: Job, store: Store) -> str:
    return f"{store.info.fingerprint}-{digest(repr(job))}"


def run_and_store(
    jobs: Iterable[Job], workers: Workers, store: Store, timeout_seconds: float
) -> Iterator[tuple[Job, list[Row]]]:
    for job, outcome in workers.run(jobs, timeout_seconds):
        bookkeeping = {
            "status": outcome.status,
            "reason": outcome.reason,
            "identity": identity_of(job, store),
            "machine": machine_name(store.info.machine),
            "worker": outcome.worker,
        }
        rows = [job.describe() | row | bookkeeping for row in outcome.rows or [{}]]
        store.add(job.table, rows)
        yield job, rows


def progress_bar(total: float, layout: str) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        total=total, bar_format=layout, mininterval=interval, miniters=0, smoothing=0, leave=False
    )


def announced(jobs: Sequence[Job], progress: tqdm) -> Iterator[Job]:
    for number, job in enumerate(jobs, start=1):
        progress.set_postfix_str(f"{number}/{len(jobs)} {job.label}", refresh=False)
        progress.update(0)
        yield job


def run_jobs(jobs: Sequence[Job], workers: Workers, store: Store) -> int:
    """Return how many jobs had to run. One that failed before is tried again."""
    finished = store.finished({job.table for job in jobs})
    pending = [job for job in jobs if identity_of(job, store) not in finished]
    if not pending:
        return 0
    with progress_bar(sum(job.expected_seconds for job in pending), BAR) as progress:
        for job, _ in run_and_store(announced(pending, progress), workers, store, TIMEOUT_SECONDS):
            progress.n = min(progress.n + job.expected_seconds, progress.total)
    return len(pending)
