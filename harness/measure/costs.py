"""Clocks and gauges for what a model costs."""

import ctypes
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import psutil

SAMPLING_SECONDS = 0.01


class FitCosts(NamedTuple):
    fit_seconds: float
    fit_cpu_seconds: float
    peak_memory_bytes: int


def release_freed_memory() -> None:
    """glibc keeps what an earlier case freed, and reusing that would hide this case's need."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def measure_fit(fit: Callable[[], Any]) -> tuple[Any, FitCosts]:
    release_freed_memory()
    process = psutil.Process()
    finished = threading.Event()
    resident = [process.memory_info().rss]

    def sample() -> None:
        while not finished.wait(SAMPLING_SECONDS):
            resident.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        cpu_start = time.process_time()
        start = time.perf_counter()
        model = fit()
        seconds = time.perf_counter() - start
        # Windows' CPU clock ticks every 15.6 ms, and can miss a short fit altogether.
        cpu_seconds = time.process_time() - cpu_start or seconds
    finally:
        finished.set()
        sampler.join()
    peak = max(*resident, process.memory_info().rss)
    return model, FitCosts(seconds, cpu_seconds, peak - resident[0])


def best_seconds(function: Callable[[], Any], repeats: int) -> float:
    return min(timeit.repeat(function, number=1, repeat=repeats))


def time_calls(
    function: Callable[[Any], Any], inputs: Iterable, least_calls: int, seconds: float
) -> tuple[Any, list[float]]:
    """The last result and each call's seconds, until both minima are met or the inputs run out."""
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    for argument in inputs:
        start = time.perf_counter()
        result = function(argument)
        end = time.perf_counter()
        durations.append(end - start)
        if end > deadline and len(durations) >= least_calls:
            break
    return result, durations
