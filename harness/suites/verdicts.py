"""How often `compare` says that an ensemble helps, on tables where the truth is known."""

import io
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, redirect_stderr
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from harness.analyse.answer import Answer
from harness.comparing.asking import request_of
from harness.comparing.places import Session
from harness.comparing.plan import default_seconds
from harness.comparing.steps import planning
from harness.data import GENERATORS
from harness.data.generators import COLUMNS, Generator
from harness.intake.prepared import Prepared, prepare
from harness.measure.workers import LocalWorkers
from harness.results.layout import Row
from harness.results.study import Question

CONCLUSIONS = ("helps", "about_equal", "too_little_evidence", "hurts")
RUNS = 10

Random = np.random.RandomState


def unchanged(y: NDArray, truth: NDArray, random: Random) -> NDArray:
    return y


def drifting(y: NDArray, truth: NDArray, random: Random) -> NDArray:
    """The level wanders, by about twice the noise from the first row to the last."""
    return y + np.cumsum(random.normal(size=len(y))) * 2 / np.sqrt(len(y))


def rare(y: NDArray, truth: NDArray, random: Random) -> NDArray:
    """3 to 4.5% positives, whose log-odds follow the truth."""
    odds = (truth - truth.mean()) / (truth.std() or 1)
    return random.binomial(1, expit(odds - 3.5))


def boxes(X: NDArray) -> NDArray:
    """Steps where two columns both pass a threshold: too many for a tree, and not smooth."""
    random = Random(0)
    columns, thresholds = random.randint(COLUMNS, size=(12, 2)), random.uniform(0.2, 0.8, (12, 2))
    return (X[:, columns] > thresholds).all(axis=2) @ random.choice([-1.0, 1.0], 12)


class Scenario(NamedTuple):
    generator: Generator
    twist: Callable[[NDArray, NDArray, Random], NDArray]
    rows: int
    runs: int = RUNS


BOXES = Scenario(Generator("boxes", "", boxes, noise=0.3), unchanged, 2_000)


def without_a_gain(name: str) -> list[Scenario]:
    sizes = {unchanged: 300, drifting: 300, rare: 500}
    return [Scenario(GENERATORS[name], twist, rows) for twist, rows in sizes.items()]


def table_of(scenario: Scenario, seed: int) -> Prepared:
    drawn = scenario.generator.draw(scenario.rows, seed)
    y = scenario.twist(drawn.y, scenario.generator.truth(drawn.X), Random([seed, 1]))
    frame = drawn.labelled(drawn.X).assign(y=y, day=range(scenario.rows))
    return prepare(frame, "y", time="day" if scenario.twist is drifting else None)


def answer_on(data: Prepared, worker: LocalWorkers) -> Answer:
    """By `compare`'s own plan, contenders and default budget."""
    request = request_of(data, Question("", budget_seconds=(seconds := default_seconds(len(data)))))
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(Path(scratch, "run"), Path(scratch), worker, time.monotonic() + seconds)
        with planning("drawn", data, request, session) as plan:
            return plan.carry_out()


def share_of_runs(scenarios: list[Scenario], lanes: int, lane: int) -> Counter:
    """Small fits gain little from threads, so each core has a worker and runs of its own."""
    runs = [(at, run) for at, scenario in enumerate(scenarios) for run in range(scenario.runs)]
    counts = Counter[tuple[int, str]]()
    with closing(LocalWorkers(threads=1)) as worker:
        for at, run in runs[lane::lanes]:
            answer = answer_on(table_of(scenarios[at], 1_000 * at + run), worker)
            counts[at, answer.conclusion] += 1
            counts[at, "models"] += len(answer.models)
    return counts


def simulated(scenarios: list[Scenario], threads: int) -> Iterator[Row]:
    with redirect_stderr(io.StringIO()), ThreadPoolExecutor(threads) as pool:  # No progress bars.
        counts = sum(
            pool.map(partial(share_of_runs, scenarios, threads), range(threads)), Counter()
        )
    for at, (generator, twist, rows, runs) in enumerate(scenarios):
        yield (
            {"generator": generator.name, "twist": twist.__name__, "rows": rows, "runs": runs}
            | {conclusion: counts[at, conclusion] for conclusion in CONCLUSIONS}
            | {"models": counts[at, "models"] / runs}
        )


def verdicts_on_a_line(threads: int) -> Iterator[Row]:
    return simulated(without_a_gain("linear_truth"), threads)


def verdicts_on_noise(threads: int) -> Iterator[Row]:
    return simulated(without_a_gain("pure_noise"), threads)


def verdicts_on_a_gain(threads: int) -> Iterator[Row]:
    return simulated([BOXES], threads)
