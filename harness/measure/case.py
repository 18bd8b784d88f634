"""One model, fitted on one split of one dataset: its loss and its costs."""

import gc
import pickle
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np
from numba.core.event import install_timer

from harness.data import Dataset, Source, Split, nested_split
from harness.data.folds import rotating_split
from harness.data.splits import Repeats
from harness.measure.costs import measure_fit, time_calls
from harness.measure.job import Skipped
from harness.models.scores import for_all_classes, score
from harness.models.trial import Competitor, Predict, Setup
from harness.results.layout import CASES, SHAPE, Row

WARM_UP_ROWS = 200
LEAST_SINGLE_ROWS, MOST_SINGLE_ROWS = 50, 1_000
MOST_BATCHES = 10

_warm: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class Timing:
    """How much care goes into a case's times."""

    predictions: bool = True
    seconds_per_timing: float = 0.01
    least_batches: int = 1
    settle_seconds: float = 0.0


@dataclass(frozen=True)
class Case:
    dataset: str
    source: Source
    model: Competitor
    n_train: int
    n_test: int
    repeat: int
    threads: int
    timing: Timing = Timing()
    table = CASES
    timed_again_after = "numba:compiler_lock"  # Which compiling and loading a kernel both take.
    tolerated_share = 0.0  # Of the fit's time, that those may take.

    @property
    def label(self) -> str:
        return f"{self.dataset}/{self.model.name}/{self.n_train}"

    @property
    def expected_seconds(self) -> float:
        return 0.1 + self.timing.settle_seconds + self.n_train**0.6 / 100

    def describe(self) -> Row:
        return {
            "dataset": self.dataset,
            "model": self.model.name,
            "family": self.model.family,
            "is_ensemble": self.model.is_ensemble,
            "n_train": self.n_train,
            "n_test": self.n_test,
            "repeat": self.repeat,
            "threads": self.threads,
        }

    def run(self) -> list[Row]:
        if reason := self.model.obstacle(self.n_train):
            raise Skipped(reason)
        data = self.source.load()
        split = self.split(data)
        train, test = data.take(split.train), data.take(split.test)
        if train.classes and np.ptp(train.y) == 0:
            raise Skipped("the training rows hold only one class")
        start = time.perf_counter()
        self.warm_up(train, test)
        # A larger table can reach a kernel that the warm-up did not, and then it was one too.
        for _ in range(2):
            warm_up_seconds = round(time.perf_counter() - start, 3)
            time.sleep(self.timing.settle_seconds)
            waits: list[float] = []
            with install_timer(self.timed_again_after, waits.append):
                row = self.measure(train, test)
            if sum(waits) <= self.tolerated_share * row.get("fit_seconds", 0):
                break
        shape = len(data), len(data.columns), len(data.categorical), len(data.classes)
        facts = dict(zip(("n_rows", *SHAPE), shape, strict=True))
        return [row | facts | {"task": data.task, "warm_up_seconds": warm_up_seconds}]

    def split(self, data: Dataset) -> Split:
        return nested_split(len(data), self.n_train, self.n_test, self.repeat)

    def warm_up(self, train: Dataset, test: Dataset) -> None:
        """Import and compile what the model needs, once for each worker and task."""
        if (key := (repr(self.model), train.task)) not in _warm:
            few = slice(WARM_UP_ROWS)
            with suppress(ValueError):  # So few rows may hold only one class.
                replace(self, timing=Timing()).measure(train.take(few), test.take(few))
            gc.freeze()  # Or the collector would walk every imported object inside a timer.
            _warm.add(key)

    def measure(self, train: Dataset, test: Dataset) -> Row:
        trial = self.model.trial(Setup(train, self.repeat, self.threads))
        model, fit_costs = measure_fit(trial.fit)
        row: Row = {"model_bytes": len(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))}
        if trial.times_fit:
            row |= fit_costs._asdict()
        predict = trial.predictor(model)
        batch = trial.arrange(test.X)
        if self.timing.predictions:
            predictions, prediction_costs = self.time_predictions(predict, batch)
            row |= prediction_costs
        else:
            predictions = predict(batch)
        if test.classes:
            predictions = for_all_classes(predictions, np.unique(train.y), len(test.classes))
        return row | self.judge(model, train, test, predictions)

    def judge(self, model: Any, train: Dataset, test: Dataset, predictions: np.ndarray) -> Row:
        return score(test, predictions)

    def time_predictions(self, predict: Predict, batch: np.ndarray) -> tuple[np.ndarray, Row]:
        seconds = self.timing.seconds_per_timing
        predict(batch[:1].copy())  # A first call may build a layout for the later ones.
        rows = (batch[at : at + 1].copy() for at in np.arange(MOST_SINGLE_ROWS) % len(batch))
        _, latencies = time_calls(predict, rows, LEAST_SINGLE_ROWS, seconds)
        predictions, batch_seconds = time_calls(
            predict, repeat(batch, MOST_BATCHES), self.timing.least_batches, seconds
        )
        median, tail = np.percentile(latencies, [50, 99]) * 1e6
        return predictions, {
            "latency_p50_us": median,
            "latency_p99_us": tail,
            "batch_us_per_row": min(batch_seconds) / len(batch) * 1e6,
        }


@dataclass(frozen=True, kw_only=True)
class Draw(Case):
    """A case whose split heeds groups and time, which make `n_train` and `n_test` upper bounds."""

    parts: int
    repeats: Repeats = field(default=Repeats(), repr=False)
    tolerated_share = 0.02

    def split(self, data: Dataset) -> Split:
        return rotating_split(data, self.n_train, self.n_test, self.parts, self.repeat)
