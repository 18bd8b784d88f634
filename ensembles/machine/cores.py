"""How many cores a call may take when its caller names no number, and how many BLAS may."""

import functools
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.dummy import DummyProcess

import psutil
from threadpoolctl import ThreadpoolController


def fair_share(cores: int) -> int:
    """Divide `cores` among the workers of any pool that we are in, and heed OpenMP's limit."""
    told = os.environ.get("OMP_NUM_THREADS", "")  # how loky and Dask tell a process its share
    share = int(told) if told.isdigit() else cores // _pool_processes(os.getpid())
    # `threadpool_limits` lowers every runtime. Another library may lower its own, for itself.
    limit = max((it.num_threads for it in _runtimes("openmp").lib_controllers), default=cores)
    return max(1, min(share // _pool_threads(), limit))


@functools.cache
def _runtimes(interface: str) -> ThreadpoolController:
    """Finding them takes milliseconds. scikit-learn has loaded them all before any fit."""
    return ThreadpoolController().select(user_api=interface)


class _OneBlasThread:
    """BLAS's own threads change the order of its sums, so fits share out the work themselves.

    The limit holds for the whole process, so it is lifted only when the last fit leaves.
    """

    def __init__(self) -> None:
        self.lock, self.limit, self.fits = threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.fits:
                self.limit.enter_context(_runtimes("blas").limit(limits=1))
            self.fits += 1
        try:
            yield
        finally:
            with self.lock:
                self.fits -= 1
                if not self.fits:
                    self.limit.close()


one_blas_thread = _OneBlasThread()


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
