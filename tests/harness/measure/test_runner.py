import os
from contextlib import closing

import pytest

from harness.errors import InputError
from harness.measure.experiment import Experiment, source_files
from harness.measure.provenance import HARNESS, Needs
from harness.measure.runner import run_jobs
from harness.measure.worker import Worker
from harness.measure.workers import LocalWorker
from harness.results.reading import Run
from harness.results.store import open_store
from harness.suites.experiments import all_experiments
from tests.harness.made_up import Task, broken, info, keys_of, squares


def run(folder, jobs, **changes):
    keys = keys_of(job.describe() for job in jobs if isinstance(job, Task))
    with open_store(folder, info(**changes), keys) as store, closing(LocalWorker()) as worker:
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
    by_label = {experiment.label: experiment for experiment in all_experiments(threads=1)}

    def files(name):
        paths = source_files(by_label[f"experiments/{name}"].function)
        return {path.relative_to(HARNESS).as_posix() for path in paths}

    assert {"suites/experiments/verdicts.py", "analyse/paired.py"} <= files("verdict_error_rates")
    assert "suites/experiments/forests.py" in files("leaf_size")
    assert "suites/experiments/verdicts.py" not in files("leaf_size")
