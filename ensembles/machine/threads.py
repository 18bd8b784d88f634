"""Our own threads, started for a call and joined before it returns.

No pool outlives a call, so concurrent calls and forked children have nothing to trip over.
"""

import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import joblib
import numpy as np
from numba import types

from ensembles.machine.compiling import IS_INTERPRETED, Array, aligned_zeros, primitive, subroutine
from ensembles.machine.cores import fair_share
from ensembles.machine.lanes import element_address

SECONDS_PER_THREAD = 5e-4  # the least work that repays starting a thread
UNINTERRUPTED_SECONDS = 0.05
SPINS_BEFORE_YIELDING = 2000
STOP, ARRIVALS = 0, 8  # places in a team's signals, a cache line apart

usable_cores = functools.cache(joblib.cpu_count)


def thread_count(n_jobs: int | None, seconds: float) -> int:
    """Choose how many threads to use for work that would take one thread about `seconds`."""
    useful = int(seconds / SECONDS_PER_THREAD)
    if useful < 2:
        return 1
    cores = usable_cores()
    if n_jobs is None:
        n_jobs = fair_share(cores)
    return max(1, min(useful, cores, n_jobs if n_jobs >= 0 else cores + 1 + n_jobs))


def new_signals() -> Array:
    return aligned_zeros(2 * ARRIVALS, np.int64)


def in_parallel[Result](
    work: Callable[[int], Result],
    count: int,
    n_jobs: int | None,
    seconds: float,
    signals: Array | None = None,
) -> list[Result]:
    """Return `work(index)` for each index.

    Give `signals` where one index may take long: an error or Ctrl-C sets their STOP.
    """
    threads = min(count, thread_count(n_jobs, seconds))
    is_brief = seconds < UNINTERRUPTED_SECONDS and signals is None
    if threads <= 1 and is_brief:
        return [work(index) for index in range(count)]
    stop = new_signals() if signals is None else signals
    results: list[Any] = [None] * count
    indices, taking = iter(range(count)), threading.Lock()

    def take() -> int | None:
        with taking:  # with no GIL, an iterator can give two threads the same index
            return next(indices, None)

    def drain() -> None:
        while not stop[STOP] and (index := take()) is not None:
            results[index] = work(index)

    # For long work the calling thread only waits, since Ctrl-C cannot reach it in a kernel.
    jobs = [drain] * (threads - is_brief)
    with _started(jobs, stop) as ended:
        if is_brief:
            drain()
        for _ in jobs:
            while not ended.acquire(timeout=UNINTERRUPTED_SECONDS):
                pass  # on Windows, Ctrl-C is seen only between waits
    return results


@contextmanager
def _started(jobs: Sequence[Callable[[], None]], signals: Array) -> Iterator[threading.Semaphore]:
    """Give each job a thread, and yield a count of those that have ended.

    A job's error sets STOP, as does leaving the context. That joins them all, and raises the error.
    `concurrent.futures` would refuse the work of any thread that outlives the main one.
    """
    ended = threading.Semaphore(0)
    errors: list[BaseException] = []
    threads = []

    def run(job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:  # noqa: BLE001
            errors.append(error)
            signals[STOP] = 1
        ended.release()

    try:
        for job in jobs:
            thread = threading.Thread(target=run, args=[job])
            thread.start()
            threads.append(thread)
        yield ended
    finally:
        signals[STOP] = 1
        for thread in threads:
            thread.join()
        if errors:
            raise errors[0]


class TeamThread(NamedTuple):
    """One of a team of threads, which work in step and meet at barriers."""

    number: int  # the leader is 0
    team_size: int
    signals: Array


@contextmanager
def team(size: int, serve: Callable[..., None], *arguments: Any) -> Iterator[TeamThread]:
    """Run `serve(thread, *arguments)` on helper threads, and yield their leader."""
    signals = new_signals()
    leader, *helpers = (TeamThread(number, size, signals) for number in range(size))
    with _started([functools.partial(serve, helper, *arguments) for helper in helpers], signals):
        yield leader


def _increment(array: Array, index: int, lock: Any = threading.Lock()) -> int:  # noqa: B008
    with lock:
        array[index] += 1
        return int(array[index]) - 1


@primitive(_increment)
def atomic_increment(typing_context: Any, array: types.Array, index: types.Integer) -> Any:
    """Add one to an element, and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "seq_cst")

    return types.int64(array, index), emit


@primitive(lambda array, index: array[index])
def atomic_load(typing_context: Any, array: types.Array, index: types.Integer) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", align=8)

    return types.int64(array, index), emit


_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
_yield_core = (
    functools.partial(time.sleep, 0)
    if IS_INTERPRETED
    else types.ExternalFunction(_YIELD, types.int32())
)


@subroutine
def barrier(thread: TeamThread) -> bool:
    """Wait for the whole team, and see all that it wrote. Return False if it was told to stop."""
    # The counter never resets, so a fast thread cannot lap a slow one.
    goal = (atomic_increment(thread.signals, ARRIVALS) // thread.team_size + 1) * thread.team_size
    spins = 0
    while atomic_load(thread.signals, ARRIVALS) < goal:
        spins += 1
        if spins > SPINS_BEFORE_YIELDING:
            if atomic_load(thread.signals, STOP):
                return False
            _yield_core()  # the thread that we wait for may need this core
    return True


@subroutine
def share_of(thread: TeamThread, count: int) -> tuple[int, int]:
    """Return the start and stop of this thread's part of `count` items."""
    size = thread.team_size
    return count * thread.number // size, count * (thread.number + 1) // size
