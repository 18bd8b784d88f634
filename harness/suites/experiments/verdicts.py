"""How often `compare` says that an ensemble helps, on tables where the truth is known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import loky
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from harness.analyse.answer import Answer
from harness.data import GENERATORS, Dataset
from harness.data.folds import outer_folds
from harness.intake.prepared import prepare
from harness.measure.case import Timing
from harness.measure.fold import Fold
from harness.measure.worker import THREAD_VARIABLES
from harness.models.contenders import CONTENDERS
from harness.models.metrics import metric_for
from harness.results.layout import COLUMNS, Row
from harness.results.study import PlanOutcome, Question
from harness.suites.experiments import experiment

# Fewer than `compare` tries, which leaves the time for many runs.
MODELS = ("constant", "linear", "random forest", "gradient boosting")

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


class Scenario(NamedTuple):
    generator: str
    twist: Callable[[NDArray, NDArray, Random], NDArray]
    rows: int
    runs: int
    should_help: bool = False


SCENARIOS = (
    Scenario("linear_truth", unchanged, 300, 40),
    Scenario("linear_truth", drifting, 300, 40),
    Scenario("linear_truth", rare, 500, 20),
    Scenario("pure_noise", unchanged, 300, 40),
    Scenario("pure_noise", drifting, 300, 40),
    Scenario("pure_noise", rare, 500, 20),
    Scenario("friedman1", unchanged, 2_000, 20, should_help=True),
)


@dataclass(frozen=True)
class Drawn:
    data: Dataset
    name: str = "drawn"

    def load(self) -> Dataset:
        return self.data


def table_of(scenario: Scenario, seed: int) -> Dataset:
    generator = GENERATORS[scenario.generator]
    drawn = generator.draw(scenario.rows, seed)
    y = scenario.twist(drawn.y, generator.truth(drawn.X), Random([seed, 1]))
    frame = drawn.labelled(drawn.X).assign(y=y, day=range(scenario.rows))
    return prepare(frame, "y", time="day" if scenario.twist is drifting else None)


def verdict_on(scenario: Scenario, seed: int) -> str:
    data = table_of(scenario, seed)
    splits = outer_folds(data)
    metric = metric_for(data.task, None)
    n_train, n_test = np.max([[*map(len, split)] for split in splits], axis=0).tolist()
    source = Drawn(data)
    untimed = Timing(predictions=False)
    cases = [
        Fold("drawn", source, CONTENDERS[model], n_train, n_test, fold, 1, untimed, metric=metric)
        for model in MODELS
        for fold in range(len(splits))
    ]
    results = [case.describe() | case.run()[0] for case in cases]
    table = pd.DataFrame(results, columns=list(COLUMNS)).assign(status="ok")
    return Answer(table, Question(metric), PlanOutcome(n_train, len(splits))).verdict


@experiment(seconds=120)
def verdict_error_rates(threads: int) -> Iterator[Row]:
    with loky.ProcessPoolExecutor(threads, env=dict.fromkeys(THREAD_VARIABLES, "1")) as pool:
        for number, scenario in enumerate(SCENARIOS):
            seeds = range(1_000 * number, 1_000 * number + scenario.runs)
            verdicts = list(pool.map(verdict_on, [scenario] * scenario.runs, seeds))
            yield scenario._asdict() | {
                "twist": scenario.twist.__name__,
                **{each: verdicts.count(each) for each in ("helps", "no_clear_gain", "hurts")},
            }
