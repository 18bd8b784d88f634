"""A process that runs jobs until one of them crashes it or overruns, and is then replaced."""

import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import Future, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import loky
import psutil
from loky.backend import get_context
from numba.core import event
from tqdm import tqdm

from harness.errors import InputError
from harness.measure.costs import release_freed_memory
from harness.measure.job import Runnable, Skipped
from harness.results.layout import Row, Status

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
# By default OpenBLAS's idle threads spin for tens of milliseconds, well into the next case.
BRIEF_SPIN = {"OPENBLAS_THREAD_TIMEOUT": "20"}
SHARED_FOLDER = "ENSEMBLES_SHARED_FOLDER"
TICK_SECONDS = 0.1


class Outcome(NamedTuple):
    status: Status
    reason: str = ""
    rows: list[Row] | None = None
    worker: str = ""  # Its name, on a cluster.


def shared_file(folder: str, name: str) -> Path:
    """Where a job finds a file of the client's. On a cluster, that is its worker's own copy."""
    return Path(os.environ.get(SHARED_FOLDER, folder), name)


def exit_with(parent_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        # `parent.wait()` would go on until somebody had collected the parent's exit status.
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(1)


class HoldWhileCompiling(event.Listener):
    def __init__(self, lock: Any) -> None:
        self._lock = lock

    def on_start(self, _: event.Event) -> None:
        self._lock.acquire()

    def on_end(self, _: event.Event) -> None:
        self._lock.release()


def prepare_process(parent_id: int, compiling: Any) -> None:
    event.register("numba:compile", HoldWhileCompiling(compiling))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is for results only.
    warnings.simplefilter("ignore")  # Tiny training sets draw thousands of expected warnings.
    tqdm.set_lock(threading.RLock())  # Its default is a semaphore, which a killed worker leaks.
    threading.Thread(target=exit_with, args=(parent_id,), daemon=True).start()


def load(module: str) -> None:
    import_module(module)


def attempt(job: Runnable) -> Outcome:
    try:
        return Outcome("ok", rows=job.run())
    except Skipped as reason:
        return Outcome("skipped", str(reason))
    except InputError as error:
        return Outcome("error", str(error))
    except MemoryError as error:
        return Outcome("out_of_memory", str(error) or "an allocation failed")
    except Exception as error:  # noqa: BLE001 (any failure becomes a row)
        return Outcome("error", f"{type(error).__name__}: {error}")
    finally:
        release_freed_memory()  # Or loky would take it for a leak, and replace the worker.


def explain_death(error: Exception) -> Outcome:
    """loky names the worker's exit code, such as `{SIGSEGV(-11)}`, in its message only."""
    code = str(error).partition("{")[2].partition("}")[0] or "an unknown exit code"
    if "SIGKILL" in code:
        return Outcome("out_of_memory", "the worker was killed, most likely for lack of memory")
    return Outcome("crashed", f"the worker ended with {code}")


class Worker:
    def __init__(self, shared_folder: Path | None = None) -> None:
        self._variables = BRIEF_SPIN | (
            {SHARED_FOLDER: str(shared_folder)} if shared_folder else {}
        )
        self._executor: loky.ProcessPoolExecutor | None = None
        self._threads = 0

    def start(self, threads: int, module: str) -> None:
        self._started(threads).submit(load, module)

    def run(self, job: Runnable, timeout_seconds: float) -> Outcome:
        try:
            with warnings.catch_warnings():
                # loky replaces a worker whose memory has grown, and says so.
                warnings.filterwarnings("ignore", "A worker", UserWarning)
                future = self._started(job.threads).submit(attempt, job)
                return self._outcome(future, timeout_seconds)
        except TimeoutError:
            self.close()
            return Outcome("timeout", f"stopped after {timeout_seconds:g} s")
        except loky.BrokenProcessPool as error:
            self.close()
            return explain_death(error)

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)

    def _outcome(self, future: Future[Outcome], seconds: float) -> Outcome:
        """The clock stands still while Numba compiles, or a first run would lose its cases."""
        while seconds > 0 and not wait([future], TICK_SECONDS).done:
            if self._compiling.acquire(False):
                self._compiling.release()
                seconds -= TICK_SECONDS
        return future.result(0)

    def _started(self, threads: int) -> loky.ProcessPoolExecutor:
        if threads != self._threads:
            self.close()  # Libraries read their thread count once, as they load.
        if self._executor is None:
            self._threads = threads
            self._compiling = get_context().RLock()
            self._executor = loky.ProcessPoolExecutor(
                max_workers=1,
                initializer=prepare_process,
                initargs=(os.getpid(), self._compiling),
                env=dict.fromkeys(THREAD_VARIABLES, str(threads)) | self._variables,
            )
        return self._executor
