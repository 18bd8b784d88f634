"""Whether a 95% interval holds the true gain 95% of the time."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyse.paired import Gain, Scores, paired_gain
from harness.data import GENERATORS, Dataset, nested_split
from harness.models.contenders import linear
from harness.models.scores import score
from harness.models.trial import Setup, public_predictor
from harness.results.layout import Row
from harness.suites.experiments import experiment

TABLES = 150
FRESH_DRAWS = 200
FRESH_TEST_ROWS = 4_000


class Design(NamedTuple):
    generator: str
    n_rows: int
    n_train: int
    n_test: int
    repeats: int
    baseline: str


# Shaped like the full suite's cells: small and large tables, of which little or most is used.
DESIGNS = (
    Design("friedman1", 200, 100, 50, 6, "linear"),
    Design("friedman1", 700, 500, 175, 4, "linear"),
    Design("friedman1", 8_000, 100, 2_000, 6, "linear"),
    Design("linear_truth", 8_000, 25, 2_000, 6, "linear"),
    Design("pure_noise", 200, 100, 50, 6, "linear"),
    Design("noisy_xor", 2_000, 1_500, 500, 3, "tree"),
)


def duel(design: Design, train: Dataset, test: Dataset, seed: int) -> list[Row]:
    """The scores of a small forest and of the baseline. Tables this small need only one thread."""
    setup = Setup(train, seed, threads=1)
    forest = setup.ours("RandomForest", n_estimators=20, max_features=0.5)
    tree = setup.ours("DecisionTree", min_samples_leaf=20)
    models = (forest, linear(setup) if design.baseline == "linear" else tree)
    return [score(test, public_predictor(model.fit(train.X, train.y))(test.X)) for model in models]


def measured_gain(design: Design, table: Dataset) -> Gain:
    duels = []
    for repeat in range(design.repeats):
        split = nested_split(len(table), design.n_train, design.n_test, repeat)
        duels.append(duel(design, table.take(split.train), table.take(split.test), repeat))
    forest, baseline = (
        Scores.of(pd.DataFrame(rows).assign(repeat=range(design.repeats), **design._asdict()))
        for rows in zip(*duels, strict=True)
    )
    return paired_gain(forest, baseline)


def true_gain(design: Design, seeds: Iterator[int]) -> float:
    """From fresh rows for every fit and every test, so that nothing is shared."""
    draw = GENERATORS[design.generator].draw
    log_ratios = []
    for seed in range(FRESH_DRAWS):
        train, test = draw(design.n_train, next(seeds)), draw(FRESH_TEST_ROWS, next(seeds))
        forest, baseline = duel(design, train, test, seed)
        log_ratios.append(np.log(forest["loss"] / baseline["loss"]))
    return -np.expm1(np.mean(log_ratios))


@experiment(seconds=60)
def interval_coverage(threads: int) -> Iterator[Row]:
    seeds = count()
    for design in DESIGNS:
        truth = true_gain(design, seeds)
        draw = GENERATORS[design.generator].draw
        gains = [measured_gain(design, draw(design.n_rows, next(seeds))) for _ in range(TABLES)]
        yield design._asdict() | {
            "tables": TABLES,
            "true_gain": truth,
            "coverage": np.mean([gain.low <= truth <= gain.high for gain in gains]),
            "median_width": np.median([gain.high - gain.low for gain in gains]),
            "said_helps": np.mean([gain.verdict == "helps" for gain in gains]),
        }
