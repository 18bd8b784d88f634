"""One real cluster serves these tests in turn, since starting it costs more than any of them."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import ExtraTreeRegressor

import ensembles
import harness
from harness import InputError
from harness.bench import bench
from harness.measure import cluster, workers
from harness.measure.provenance import usable_cores
from harness.measure.runner import run_and_store
from harness.measure.worker import shared_file
from harness.measure.workers import open_workers
from harness.results.layout import CASES, KEY, machine_name
from harness.results.store import open_store
from tests import clusters
from tests.clusters import PATIENCE_SECONDS, eventually
from tests.harness.made_up import Task, info
from tests.harness.tables import numbers

BOTH = {"first", "second"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def client(folder):
    with clusters.two_workers(folder) as client:
        yield client


@pytest.fixture
def address(client):
    client.wait_for_workers(2, PATIENCE_SECONDS)
    return client.scheduler.address


def test_a_killed_bench_resumes_and_gives_the_local_losses(address, folder, tmp_path):
    only, table = ["tecator/linear", "tecator/*tree", "tecator/*forest"], tmp_path / "far" / CASES
    command = [sys.executable, "-m", "harness", "bench", "--scheduler", address, "--threads", "1"]
    command += ["--out", table.parent, *(f"--only={pattern}" for pattern in only)]
    with subprocess.Popen(command, cwd=clusters.ROOT) as process:
        eventually(lambda: process.poll() or (table.exists() and table.read_text().count("\n") > 1))
        process.kill()
    kept = table.read_text().splitlines()
    assert list(folder.rglob("ensembles-*"))

    far = bench("quick", only, table.parent, 1, address)
    near = bench("quick", only, tmp_path / "near", 1, None)
    lines = table.read_text().splitlines()
    assert 1 < len(kept) < len(lines) == 1 + len(near.measured)
    assert lines[: len(kept)] == kept
    losses = [run.cases.set_index(KEY).loss.sort_index() for run in (far, near)]
    pd.testing.assert_series_equal(*losses, check_exact=True)
    assert set(far.cases.worker) == BOTH
    assert set(far.cases.machine) == set(near.cases.machine) == {machine_name(near.info.machine)}
    assert not list(folder.rglob("ensembles-*"))


def test_compare_gives_the_local_losses(address):
    far, near = (
        harness.compare(numbers(), "y", budget="2s", scheduler=scheduler).run.measured
        for scheduler in (address, None)
    )
    both = far.merge(near, on=KEY)
    assert len(both) >= 8
    assert both.loss_x.tolist() == both.loss_y.tolist()
    assert set(far.worker) == BOTH


def test_a_case_that_overruns_or_crashes_costs_no_dask_worker(client, address):
    before = client.run(os.getpid)
    with closing(open_workers(address)) as pool:
        ((_, late),) = pool.run([Task("hang")], 0.5)
        outcomes = dict(pool.run([Task("crash"), Task("next")], PATIENCE_SECONDS))
    statuses = [late.status, outcomes[Task("crash")].status, outcomes[Task("next")].status]
    assert statuses == ["timeout", "crashed", "ok"]
    assert client.run(os.getpid) == before


def spy_class():
    """A class that travels by value, since a worker cannot import a test's module."""

    @dataclass(frozen=True)
    class Spy(Task):
        """Reads the shared file. The first to get here with the label "kill" kills its worker."""

        folder: Path = Path()

        def run(self):
            start = time.time()
            if self.label == "kill":
                with suppress(FileExistsError):
                    (self.folder / "killed").touch(exist_ok=False)
                    psutil.Process().parent().kill()
                    time.sleep(PATIENCE_SECONDS)
            time.sleep(0.05)
            copy = shared_file("nowhere", "table")
            seen = {"copy": copy, "written": copy.stat().st_mtime_ns, "text": copy.read_text()}
            return [super().run()[0] | seen | {"start": start, "end": time.time()}]

    return Spy


def test_every_case_appears_once_though_a_worker_is_killed(address, tmp_path):
    (tmp_path / "table").write_text("rows")
    rows, drawn, spy = [], [], spy_class()

    def jobs():
        """They go on until the worker that replaces the killed one has had its share."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len({row["copy"] for row in rows}) < 3 and time.monotonic() < deadline:
            is_time = {row["worker"] for row in rows} == BOTH
            drawn.append(spy("kill" if is_time else "spare", len(drawn), folder=tmp_path))
            yield drawn[-1]

    with closing(open_workers(address)) as pool, open_store(tmp_path, info(), None) as store:
        pool.share(tmp_path / "table")
        for _, (row,) in run_and_store(jobs(), pool, store, PATIENCE_SECONDS):
            rows.append(row)
        assert sorted(pd.read_csv(tmp_path / CASES)["repeat"]) == list(range(len(drawn)))
    rows = pd.DataFrame(rows).sort_values("start")
    assert (set(rows.status), set(rows.text)) == ({"ok"}, {"rows"})
    assert rows.groupby("copy").written.nunique().tolist() == [1, 1, 1]
    assert not (rows.start < rows.groupby("worker").end.shift()).any()


@pytest.mark.skipif(usable_cores() < 2, reason="the odd machine is one with fewer cores")
def test_a_worker_on_an_unlike_machine_is_left_out(client, address, folder, capsys):
    with clusters.worker(client, folder, "small", threads=1, LOKY_MAX_CPU_COUNT="1"):
        client.wait_for_workers(3, PATIENCE_SECONDS)
        with closing(open_workers(address)) as pool:
            outcomes = pool.run([Task("any", repeat) for repeat in range(6)], PATIENCE_SECONDS)
            assert {outcome.worker for _, outcome in outcomes} == BOTH
    assert "1-core" in capsys.readouterr().err
    eventually(lambda: len(client.nthreads()) == 2)


def test_a_worker_with_other_code_is_refused(client, address, folder, tmp_path):
    for package in ("ensembles", "harness"):
        compiled = shutil.ignore_patterns("__pycache__")
        shutil.copytree(clusters.ROOT / package, tmp_path / package, ignore=compiled)
    (tmp_path / "ensembles" / "newer.py").write_text("VERSION = 2\n")
    with clusters.worker(client, folder, "newer", code=tmp_path):
        client.wait_for_workers(3, PATIENCE_SECONDS)
        with pytest.raises(InputError, match=r"worker at tcp:.* version .*\(code \w+ there"):
            open_workers(address)
    eventually(lambda: len(client.nthreads()) == 2)


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_or_silent_scheduler_is_explained(listens, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            open_workers(f"tcp://127.0.0.1:{port.getsockname()[1]}")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(workers, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="dask extra"):
        open_workers("anywhere")


def witness_class(folder):
    class Witness(ExtraTreeRegressor):
        def fit(self, X, y, sample_weight=None):
            (folder / str(os.getpid())).touch()
            time.sleep(0.05)  # Or Dask would think it not worth moving to an idle worker.
            return super().fit(X, y, sample_weight)

    return Witness


@pytest.mark.usefixtures("address")
@pytest.mark.parametrize("family", ["Bagging", "Voting", "Stacking"])
def test_foreign_members_are_fitted_on_the_cluster_as_they_are_here(client, family, tmp_path):
    frame, witness = numbers(), witness_class(tmp_path)
    X, y = frame.drop(columns="y"), frame.y
    members = [(f"tree{seed}", witness(random_state=seed)) for seed in range(8)]
    model = {
        "Bagging": ensembles.BaggingRegressor(witness(), 16, max_features=3, random_state=0),
        "Voting": ensembles.VotingRegressor(members),
        "Stacking": ensembles.StackingRegressor(members, Ridge(), cv=2),
    }[family]
    with joblib.parallel_config(backend="dask", client=client):
        far = model.fit(X, y).predict(X + 0.1)
    assert {int(file.name) for file in tmp_path.iterdir()} == {*client.run(os.getpid).values()}
    np.testing.assert_array_equal(far, model.fit(X, y).predict(X + 0.1))
