"""Each worker takes its share of the cores, and each task is done once."""

import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import ensembles
from ensembles.machine import threads

# Python also lists loky's own methods, under which a pool cannot find a script's functions.
START_METHODS = [name for name in multiprocessing.get_all_start_methods() if "loky" not in name]
WORKERS = """
import sys
from multiprocessing import get_context
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

def share():
    from ensembles.machine import threads
    threads.usable_cores = lambda: 12
    with threadpool_limits(12, "openmp"):
        return threads.thread_count(None, 1.0)

if __name__ == "__main__":
    name = sys.argv[1]
    backend = name if name == "threading" else get_context(name)
    for workers in (3, 1):
        print(*set(Parallel(workers, backend=backend)(delayed(share)() for _ in range(3))))
"""


@pytest.mark.parametrize("backend", ["threading", *START_METHODS])
def test_the_workers_of_a_pool_divide_the_cores(backend, tmp_path):
    (script := tmp_path / "workers.py").write_text(WORKERS)
    variables = {"PYTHONPATH": str(Path(ensembles.__file__).parents[1])} | os.environ
    variables.pop("OMP_NUM_THREADS", None)
    printed = subprocess.check_output([sys.executable, script, backend], env=variables, text=True)
    assert printed.split() == ["4", "12"]


def test_a_limit_on_openmp_holds_unless_n_jobs_is_given(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for limit in (1, 3):
        with threadpool_limits(limit):
            assert [threads.thread_count(jobs, 1.0) for jobs in (None, 5, -1)] == [limit, 5, 8]
    with threadpool_limits({"openmp": 8, "blas": 1}):
        assert threads.thread_count(None, 1.0) == 8
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
        assert threads.thread_count(None, 1.0) == 2


class Unguarded:
    """A range's iterator as it is with no GIL: it reads its place, and later moves it."""

    def __init__(self, indices):
        self.indices, self.place = indices, 0

    def __next__(self):
        if (place := self.place) >= len(self.indices):
            raise StopIteration
        time.sleep(0.001)
        self.place = place + 1
        return self.indices[place]


def test_each_task_is_done_once_with_no_help_from_the_gil(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    monkeypatch.setattr(threads, "iter", Unguarded, raising=False)
    done = []
    threads.in_parallel(done.append, 30, 4, 1.0)
    assert sorted(done) == list(range(30))
