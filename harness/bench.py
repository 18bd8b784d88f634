"""`ensembles bench`: measure a suite, then write its report and summarise it."""

import re
import sys
from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

from harness.errors import InputError
from harness.measure.job import Job
from harness.measure.provenance import describe_run
from harness.measure.runner import run_jobs
from harness.measure.workers import open_workers
from harness.report.views import view_of
from harness.results.layout import REPORT, key_of
from harness.results.reading import Run
from harness.results.store import open_store
from harness.suites.catalogue import SUITES


def select(jobs: Sequence[Job], patterns: Sequence[str]) -> list[Job]:
    """The jobs whose label contains any pattern, in which `*` and `?` are wildcards."""

    def matches(job: Job, pattern: str) -> bool:
        return fnmatchcase(f"/{job.label}/".casefold(), f"*{pattern}*".casefold())

    for pattern in patterns:
        if not any(matches(job, pattern) for job in jobs):
            names = dict.fromkeys(re.sub("/.*/.*", "", job.label) for job in jobs)
            raise InputError(
                f"--only {pattern!r} matches nothing. A case is labelled like {jobs[0].label!r}, "
                f"and this suite has: {'; '.join(names)}."
            )
    return [job for job in jobs if not patterns or any(matches(job, each) for each in patterns)]


def bench(
    name: str, patterns: Sequence[str], folder: Path, threads: int | None, scheduler: str | None
) -> Run:
    with closing(open_workers(scheduler)) as workers:
        threads = threads or workers.threads
        suite = SUITES[name](threads)
        jobs = select([*suite.cases, *suite.experiments], patterns)
        keys = [key_of(case.describe()) for case in suite.cases]
        workers.require(suite.peers)
        info = describe_run(name, workers.host, threads, len(keys), suite.descriptions, suite.peers)
        with open_store(folder, info, keys) as store:
            ran = run_jobs(jobs, workers, store)
            store.tidy()
            view = view_of(Run.read(folder))
            store.write(REPORT, view.html)
    print(f"Ran {ran:,} of {len(jobs):,}; {len(jobs) - ran:,} were up to date.", file=sys.stderr)
    print(view.as_text())
    print(f"\nReport: {(folder / REPORT).resolve()}")
    return view.run
