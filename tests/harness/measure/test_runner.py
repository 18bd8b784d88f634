import os
import shutil
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest

from harness.errors import InputError
from harness.measure.experiment import Experiment, source_files
from harness.measure.provenance import HARNESS, MEASURING_CODE, files_in, installation
from harness.measure.runner import run_jobs
from harness.measure.worker import Worker
from harness.measure.workers import LocalWorkers
from harness.models.needs import Needs
from harness.results.reading import Run
from harness.results.store import open_store
from harness.suites.catalogue import full, speed
from harness.suites.experiments import all_experiments, forests, stacking
from tests.harness.made_up import Task, broken, info, keys_of, squares


def run(folder, jobs, **changes):
    keys = keys_of(job.describe() for job in jobs if isinstance(job, Task))
    with open_store(folder, info(**changes), keys) as store, closing(LocalWorkers()) as worker:
        return run_jobs(jobs, worker, store)


def test_failures_become_rows_and_only_a_crash_costs_the_worker(tmp_path):
    names = ["first", "raise", "exhaust", "skip", "second", "crash", "third"]
    run(tmp_path, [Task(name) for name in names])
    cases = Run.read(tmp_path).cases.set_index("dataset")
    statuses = ["ok", "error", "out_of_memory", "skipped", "ok", "crashed", "ok"]
    assert cases.status.tolist() == statuses
    assert cases.reason["raise"] == 'ValueError: two "lines"'
    process = cases.loss
    assert os.getpid() != process["first"] == process["second"] != process["third"]


def test_two_workers_share_the_jobs_and_a_crash_stops_neither():
    jobs = [Task(name) for name in ("first", "second", "crash", "third")]
    with closing(LocalWorkers(1, count=2)) as workers:
        outcomes = {job.label: outcome for job, outcome in workers.run(jobs, 120)}
    assert [outcomes[job.label].status for job in jobs] == ["ok", "ok", "crashed", "ok"]
    assert outcomes["first"].rows[0]["loss"] != outcomes["second"].rows[0]["loss"]


def test_a_job_that_overruns_is_killed_unless_it_is_compiling():
    with closing(Worker()) as worker:
        assert worker.run(Task("hang"), timeout_seconds=0.5).status == "timeout"
        assert worker.run(Task("next"), timeout_seconds=120).status == "ok"
        assert worker.run(Task("compile"), timeout_seconds=1).status == "ok"


def test_a_second_run_takes_only_what_is_missing_failed_or_outdated(tmp_path):
    settled = [Task("kept"), Task("skip")]
    assert run(tmp_path, [*settled, Task("raise"), Task("edited")]) == 4
    assert run(tmp_path, [*settled, Task("raise"), Task("edited", setting=1), Task("new")]) == 3
    assert run(tmp_path, settled) == 0
    assert run(tmp_path, settled, fingerprint="other") == 2


def test_an_experiment_has_a_table_of_its_own_and_resumes(tmp_path):
    jobs = [Experiment(function, 1, threads=1) for function in (squares, broken)]
    assert (run(tmp_path, jobs), run(tmp_path, jobs[:1])) == (2, 0)
    recorded = Run.read(tmp_path)
    assert recorded.experiment("squares").equals(squares(1))
    assert recorded.failures.dataset.tolist() == ["broken"]
    with pytest.raises(InputError, match=r"broken\.csv records a failure.*status"):
        recorded.experiment("broken")
    with pytest.raises(InputError, match=r"absent\.csv is missing"):
        recorded.experiment("absent")


def test_an_experiment_that_lacked_a_peer_runs_once_it_is_installed(tmp_path):
    absent, present = (
        Experiment(squares, 1, 1, Needs((("shap", version),))) for version in (None, "1.0")
    )
    run(tmp_path, [absent])
    assert Run.read(tmp_path).unmeasured.reason.tolist() == ["needs shap, from the peers extra"]
    assert run(tmp_path, [present]) == 1
    assert Run.read(tmp_path).experiment("squares").equals(squares(1))


def test_an_experiment_depends_on_the_modules_that_it_reaches_and_on_no_other_experiment():
    graph = grimp.build_graph("harness", cache_dir=None)
    functions = [
        each.function for each in (*all_experiments(1), *speed(1).experiments, *full(1).experiments)
    ]
    measuring = files_in(HARNESS / name for name in MEASURING_CODE)
    inert = {"harness.errors", "harness.suites.experiments"}  # An exception, and the register.
    for function in functions:
        reached = {function.__module__, *graph.find_upstream_modules(function.__module__)} - inert
        files = {Path(find_spec(name).origin) for name in reached}
        assert files <= source_files(function) | measuring, function
    assert Path(stacking.__file__) not in source_files(forests.leaf_size) | measuring


def test_a_clone_and_a_wheel_count_as_the_same_code(tmp_path, monkeypatch):
    in_clone = installation()
    wheel = shutil.copytree(HARNESS, tmp_path / "harness", ignore=shutil.ignore_patterns("site"))
    monkeypatch.setattr("harness.measure.provenance.HARNESS", wheel)
    assert installation() == in_clone
