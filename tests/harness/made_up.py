"""Runs whose findings are known, and jobs that fail on demand."""

import os
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numba import njit
from numba.core.event import trigger_event

from harness.measure.job import Skipped
from harness.results.layout import CASES, KEY, OURS, RunInfo, experiment_table
from harness.results.store import open_store

FINGERPRINT = "code"
DONE = {"status": "ok", "reason": "", "identity": f"{FINGERPRINT}-0"}
FAMILIES = {"linear": "linear", "pruned tree": "tree", "forest": "forest", "boosting": "boosting"}
# On "curved" the ensembles overtake at 1,000 rows. On "straight" they never do.
LOSSES = {
    ("curved", 100): (1.0, 1.5, 1.0, 1.2),
    ("curved", 1_000): (1.0, 1.2, 0.8, 1.0),
    ("curved", 10_000): (1.0, 1.1, 0.7, 0.5),
    ("straight", 100): (1.0, 2.5, 2.0, 3.0),
}


def info(suite="quick", planned=0, **changes):
    machine = {"cpu": "Test CPU", "cores": 2, "memory_gib": 8, "system": "Test"}
    descriptions = dict.fromkeys([*FAMILIES, "won", "lost", "sloppy"], "made up")
    fields = {"date": "2027-01-01T00:00:00+00:00", "commit": None, "fingerprint": FINGERPRINT}
    return RunInfo(
        suite=suite,
        threads=2,
        packages={"numpy": "2"},
        planned=planned,
        descriptions=descriptions,
        **fields | {"machine": machine} | changes,
    )


def case(dataset="curved", model="linear", n_train=100, repeat=0, **changes):
    pulls = np.random.default_rng([repeat, len(model)]).normal(0, 0.02, 10)
    family = FAMILIES.get(model, "boosting")
    return {
        **dict(zip(KEY, (dataset, model, n_train, repeat), strict=True)),
        **DONE,
        "family": family,
        "is_ensemble": family in ("forest", "boosting"),
        "metric": "rmse",
        "loss": 1.0,
        "accuracy": float("nan"),
        "fit_seconds": 1.0,
        "fit_cpu_seconds": 1.0,
        "latency_p50_us": 10.0,
        "latency_p99_us": 20.0,
        "batch_us_per_row": 1.0,
        "model_bytes": 1_000,
        "peak_memory_bytes": 0,
        "warm_up_seconds": 0.0,
        "n_rows": 100_000,
        "n_test": 4_000,
        "threads": 2,
        "block_influence": " ".join(f"{pull:.3g}" for pull in pulls),
    } | changes


def grid_cases():
    random = np.random.default_rng(0)
    return [
        case(
            dataset,
            model,
            n_train,
            repeat,
            loss=loss * random.lognormal(0, 0.005),
            latency_p50_us=latency,
        )
        for (dataset, n_train), losses in LOSSES.items()
        for model, loss, latency in zip(FAMILIES, losses, (2.0, 3.0, 40.0, 20.0), strict=True)
        for repeat in range(5)
    ]


def race_cases():
    entries = {
        "won": {OURS: (1.0, 1.0), "near": (3.0, 1.0), "far": (9.0, 1.0)},
        "lost": {OURS: (2.0, 1.0), "near": (1.0, 1.0)},
        "sloppy": {OURS: (1.0, 1.05), "near": (50.0, 1.0)},
    }
    return [
        case(race, name, repeat=repeat, fit_seconds=seconds * luck, loss=loss)
        for race, entrants in entries.items()
        for name, (seconds, loss) in entrants.items()
        for repeat, luck in enumerate((0.9, 1.0, 1.5))
    ]


def keys_of(cases):
    return [tuple(row[name] for name in KEY) for row in cases]


def write_run(folder, suite, cases, **experiments):
    with open_store(folder, info(suite, len(cases)), keys_of(cases)) as store:
        store.add(CASES, cases)
        for name, rows in experiments.items():
            store.add(experiment_table(name), [row | DONE for row in rows])
    return folder


@dataclass(frozen=True)
class Task:
    """A job that does what its name says, and records its process's id as its loss."""

    label: str
    repeat: int = 0
    setting: int = 0
    table = CASES
    threads = 1
    expected_seconds = 1.0

    def describe(self):
        known = [*KEY, "family", "is_ensemble", "n_test", "threads"]
        return {name: case(self.label, repeat=self.repeat)[name] for name in known}

    def run(self):
        if self.label == "crash":
            os._exit(3)
        if self.label == "hang":
            time.sleep(600)
        if self.label == "compile":
            with trigger_event("numba:compile", {"dispatcher": njit(lambda: None)}):
                time.sleep(2)
        if self.label == "raise":
            raise ValueError('two\n"lines"')
        if self.label == "exhaust":
            raise MemoryError
        if self.label == "skip":
            raise Skipped("not today")
        return [case(self.label, repeat=self.repeat, loss=os.getpid())]


def squares(threads):
    return pd.DataFrame({"root": [1, 2], "square": [1.0, 4.5], "threads": threads})


def broken(threads):
    yield {"status": "mine"}
