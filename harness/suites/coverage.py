"""Whether the grid's 95% interval holds the true gain 95% of the time, under its own repeats."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from harness.analyse.cell import Cell, repeats_needed
from harness.analyse.paired import Gain
from harness.data import GENERATORS, Dataset
from harness.data.folds import rotating_split
from harness.data.splits import Repeats
from harness.models.scores import score
from harness.models.trial import Setup, public_predictor
from harness.results.layout import Row

TABLES = 200
FRESH_DRAWS = 200
FRESH_TEST_ROWS = 4_000
FOREST = "forest"


class Design(NamedTuple):
    generator: str
    baseline: str
    n_rows: int
    n_train: int
    n_test: int
    parts: int
    least: int  # Repeats, like the next.
    most: int


# Shaped like the grid's cells: small tables used whole, few rows of large ones, and many of them.
DESIGNS = (
    Design("friedman1", "linear", 200, 160, 40, 5, 2, 5),
    Design("friedman1", "linear", 700, 560, 140, 5, 2, 5),
    Design("pure_noise", "linear", 200, 160, 40, 5, 2, 5),
    Design("friedman1", "linear", 8_000, 100, 3_000, 2, 2, 3),
    Design("linear_truth", "linear", 8_000, 100, 3_000, 2, 2, 3),
    Design("friedman1", "linear", 4_000, 2_000, 2_000, 2, 1, 3),
    Design("noisy_xor", "tree", 3_000, 2_000, 1_000, 3, 1, 3),
)


def duel(design: Design, train: Dataset, test: Dataset, seed: int) -> Iterator[Row]:
    """The scores of a small forest and of the baseline. Tables this small need only one thread."""
    setup = Setup(train, seed, threads=1)
    models: dict[str, Any] = {
        FOREST: setup.ours("RandomForest", n_estimators=20, max_features=0.5),
        "linear": RidgeCV(np.geomspace(0.01, 1_000, 11)),
        "tree": setup.ours("DecisionTree", min_samples_leaf=20),
    }
    for name in (FOREST, design.baseline):
        predictions = public_predictor(models[name].fit(train.X, train.y))(test.X)
        facts = {"model": name, "family": name, "is_ensemble": name == FOREST, "status": "ok"}
        yield score(test, predictions) | facts | design._asdict() | {"repeat": seed}


def measured_gain(design: Design, table: Dataset) -> tuple[Gain, int]:
    """Also return the repeats that it took."""
    cases: list[Row] = []
    repeat, limits = 0, Repeats(1, design.least, design.most)
    while repeat < repeats_needed((FOREST, design.baseline), cases, limits)[FOREST]:
        split = rotating_split(table, design.n_train, design.n_test, design.parts, repeat)
        cases += duel(design, table.take(split.train), table.take(split.test), repeat)
        repeat += 1
    return Cell.of(cases).gain(FOREST), repeat


def true_gain(design: Design, seeds: Iterator[int]) -> float:
    """From fresh rows for every fit and every test, so that nothing is shared."""
    draw = GENERATORS[design.generator].draw
    log_ratios = []
    for seed in range(FRESH_DRAWS):
        train, test = draw(design.n_train, next(seeds)), draw(FRESH_TEST_ROWS, next(seeds))
        forest, baseline = duel(design, train, test, seed)
        log_ratios.append(np.log(forest["loss"] / baseline["loss"]))
    return -np.expm1(np.mean(log_ratios))


def interval_coverage(threads: int) -> Iterator[Row]:
    seeds = count()
    for design in DESIGNS:
        truth = true_gain(design, seeds)
        draw = GENERATORS[design.generator].draw
        runs = [measured_gain(design, draw(design.n_rows, next(seeds))) for _ in range(TABLES)]
        yield design._asdict() | {
            "tables": TABLES,
            "true_gain": truth,
            "repeats": np.mean([repeats for _, repeats in runs]),
            "coverage": np.mean([gain.low <= truth <= gain.high for gain, _ in runs]),
            "median_width": np.median([gain.high - gain.low for gain, _ in runs]),
        }
