"""How many cores a call may take when its caller names no number."""

import functools
import multiprocessing
import os
import threading
from contextlib import suppress
from multiprocessing.dummy import DummyProcess

import psutil
from threadpoolctl import LibController, ThreadpoolController


def fair_share(cores: int) -> int:
    """Divide `cores` among the workers of any pool that we are in, and heed OpenMP's limit."""
    told = os.environ.get("OMP_NUM_THREADS", "")  # how loky and Dask tell a process its share
    share = int(told) if told.isdigit() else cores // _pool_processes(os.getpid())
    # `threadpool_limits` lowers every runtime. Another library may lower its own, for itself.
    limit = max((runtime.num_threads for runtime in _openmp_runtimes()), default=cores)
    return max(1, min(share // _pool_threads(), limit))


@functools.cache
def _openmp_runtimes() -> list[LibController]:
    """Finding them takes milliseconds. scikit-learn has loaded one before any fit."""
    return ThreadpoolController().select(user_api="openmp").lib_controllers


def _pool_threads() -> int:
    """Count the workers of joblib's `threading` back end, if this thread is one."""
    if not isinstance(threading.current_thread(), DummyProcess):
        return 1
    return sum(isinstance(thread, DummyProcess) for thread in threading.enumerate())


@functools.cache
def _pool_processes(process_id: int) -> int:
    """Count the workers of joblib's `multiprocessing` back end, if this process is one."""
    count = 0
    if "PoolWorker" in multiprocessing.current_process().name:
        # However they were started, workers' commands end alike, and unlike a resource tracker's.
        with suppress(psutil.Error):
            ending = psutil.Process(process_id).cmdline()[-1:]
            for sibling in psutil.Process(os.getppid()).children():
                with suppress(psutil.Error):
                    count += sibling.cmdline()[-1:] == ending
    return max(1, count)
