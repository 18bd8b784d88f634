"""A real `dask scheduler` and `dask worker` processes, on loopback."""

import os
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from distributed import Client

ROOT = Path(__file__).parents[1]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE_SECONDS = 180


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def dask(*arguments, code=ROOT, **variables):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    quiet = {"DASK_LOGGING__DISTRIBUTED": "error"}
    with psutil.Popen(command, cwd=code, env=os.environ | quiet | variables) as process:
        try:
            yield process
        finally:
            children = process.children(recursive=True) if process.poll() is None else []
            for each in (process, *children):
                with suppress(psutil.NoSuchProcess):
                    each.kill()


@contextmanager
def scheduler(folder):
    """Yield a client of a scheduler with no workers."""
    file = folder / "scheduler.json"
    with (
        dask("scheduler", "--port", 0, "--scheduler-file", file),
        Client(scheduler_file=file, timeout=PATIENCE_SECONDS, set_as_default=False) as client,
    ):
        yield client


def worker(client, folder, name, threads=2, **options):
    """As by default, it has a nanny, and so its process is daemonic."""
    settings = ["--name", name, "--nthreads", threads, "--local-directory", folder / name]
    return dask("worker", client.scheduler.address, *settings, **options)


@contextmanager
def two_workers(folder, threads=2):
    with (
        scheduler(folder) as client,
        worker(client, folder, "first", threads),
        worker(client, folder, "second", threads),
    ):
        client.wait_for_workers(2, PATIENCE_SECONDS)
        yield client
