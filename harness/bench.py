"""`ensembles bench`: measure a suite, then write its report and summarise it."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness.errors import InputError
from harness.measure.case import Case
from harness.measure.job import Job
from harness.measure.provenance import describe_run
from harness.measure.runner import run_jobs
from harness.measure.workers import Workers, open_workers
from harness.report.views import view_of
from harness.results.layout import GRID_SUITES, REPORT, key_of
from harness.results.reading import Run
from harness.results.store import Store, open_store
from harness.suites.catalogue import GRIDS, SUITES, Suite, own_tables
from harness.suites.grid import needed


class Additions(NamedTuple):
    """The user's own tables and models."""

    data: Path | None = None
    against: Sequence[str] = ()


NO_ADDITIONS = Additions()


def select(jobs: Sequence[Job], patterns: Sequence[str]) -> list[Job]:
    """The jobs whose label contains any pattern, in which `*` and `?` are wildcards."""

    def matches(job: Job, pattern: str) -> bool:
        return fnmatchcase(f"/{job.label}/".casefold(), f"*{pattern}*".casefold())

    for pattern in patterns:
        if not any(matches(job, pattern) for job in jobs):
            names = dict.fromkeys(re.sub("/.*/.*", "", job.label) for job in jobs)
            hint = " The lessons' are in --suite lessons." * pattern.startswith("experiments")
            raise InputError(
                f"--only {pattern!r} matches nothing. A case is labelled like {jobs[0].label!r}, "
                f"and this suite has: {'; '.join(names)}.{hint}"
            )
    return [job for job in jobs if not patterns or any(matches(job, each) for each in patterns)]


def suite_for(
    name: str, threads: int, additions: Additions, scratch: Path, workers: Workers
) -> Suite:
    data, against = additions
    if data:
        return own_tables(threads, against, data, scratch, workers)
    if name in GRIDS:
        return GRIDS[name](threads, against)
    if against:
        raise InputError("--against joins the quick or the full suite, or a run with --data.")
    return SUITES[name](threads)


def keys_of(cases: Iterable[Case]) -> set[tuple]:
    return {key_of(case.describe()) for case in cases}


def measure(suite: Suite, jobs: list[Job], workers: Workers, store: Store) -> tuple[int, int]:
    """Run rounds until the results ask for no more. Return the jobs run, and those wanted."""
    is_whole = len(jobs) == len(suite.cases) + len(suite.experiments)
    cases = [job for job in jobs if isinstance(job, Case)]
    pending, tried, ran = [job for job in jobs if not isinstance(job, Case)], set[tuple](), 0

    def wanted(cases: list[Case]) -> list[Case]:
        return needed(cases, store.current) if store.info.suite in GRID_SUITES else cases

    experiments = len(pending)
    while True:
        chosen = wanted(cases)
        pending += (case for case in chosen if key_of(case.describe()) not in tried)
        if not pending:
            break
        if is_whole:
            store.expect(len(chosen))
        else:  # Other rows stay, so the run is whole once it has those and all that is wanted.
            stored = map(key_of, store.cases.to_dict("records"))
            store.expect(len({*stored, *keys_of(chosen), *keys_of(wanted(suite.cases))}))
        ran += run_jobs(pending, workers, store)
        pending, tried = [], tried | keys_of(chosen)
    if is_whole:
        store.keep_only(keys_of(chosen))
    return ran, len(tried) + experiments


def bench(
    name: str,
    patterns: Sequence[str],
    folder: Path,
    threads: int | None,
    scheduler: str | None,
    additions: Additions = NO_ADDITIONS,
) -> Run:
    # Small fits gain little from threads, so a grid gives each core a case of its own.
    each = (threads or 1) if name in GRID_SUITES else None
    with TemporaryDirectory() as scratch, closing(open_workers(scheduler, each)) as workers:
        threads = threads or workers.threads
        suite = suite_for(name, threads, additions, Path(scratch), workers)
        jobs = select([*suite.cases, *suite.experiments], patterns)
        workers.require(suite.peers)
        info = describe_run(name, workers.host, threads, 0, suite.descriptions, suite.peers)
        with open_store(folder, info, None) as store:
            ran, wanted = measure(suite, jobs, workers, store)
            store.tidy()
            view = view_of(Run.read(folder))
            store.write(REPORT, view.html)
    print(f"Ran {ran:,} of {wanted:,}; {wanted - ran:,} were up to date.", file=sys.stderr)
    print(view.as_text())
    print(f"\nReport: {(folder / REPORT).resolve()}")
    return view.run
