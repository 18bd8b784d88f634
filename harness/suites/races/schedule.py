"""Who races whom, at what."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from harness.data import TABLES, Clusters, Dataset, Source
from harness.measure.case import Case, Timing
from harness.models.needs import Needs
from harness.results.layout import OURS
from harness.suites.races import boosting, overhead, trees
from harness.suites.races.entrant import Builder, Entrant, Work

MOST_TEST_ROWS = 20_000
# The pause lets the last entrant's idle threads stop spinning.
TIMING = Timing(seconds_per_timing=0.15, least_batches=2, settle_seconds=0.15)


class Library(NamedTuple):
    name: str
    build: Builder
    needs: tuple[str, ...] = ()
    only_predicts: bool = False


def against_scikit_learn(stem: str) -> list[Library]:
    return [
        Library(OURS, partial(trees.ours, stem)),
        Library("scikit-learn", partial(trees.scikit_learn, stem)),
    ]


ONEDAL, ONNX = "scikit-learn-intelex", "onnxruntime"
LINEUPS = {
    "boosting": [
        Library(OURS, boosting.ours),
        Library("LightGBM", boosting.lightgbm, ("lightgbm",)),
        Library("LightGBM quantized", partial(boosting.lightgbm, quantized=True), ("lightgbm",)),
        Library("XGBoost", boosting.xgboost, ("xgboost",)),
        Library("CatBoost", boosting.catboost, ("catboost",)),
        Library("scikit-learn", boosting.scikit_learn),
        Library("oneDAL", boosting.onedal, (ONEDAL, "lightgbm"), True),
        Library("ONNX Runtime", boosting.onnx_runtime, (ONNX, "onnxmltools", "lightgbm"), True),
    ],
    "forest": [
        *against_scikit_learn("RandomForest"),
        Library("oneDAL", trees.onedal_forest, (ONEDAL,)),
        Library("oneDAL, daal4py", trees.daal4py_forest, (ONEDAL,), True),
        Library("ONNX Runtime", trees.onnx_runtime_forest, (ONNX, "onnx"), True),
    ],
    "single tree": against_scikit_learn("DecisionTree"),
    "extra trees": against_scikit_learn("ExtraTrees"),
    "bagging": against_scikit_learn("Bagging"),
    "AdaBoost": against_scikit_learn("AdaBoost"),
    "voting": [Library(OURS, overhead.voting), Library("members alone", overhead.bare_voting)],
    "stacking": [
        Library(OURS, overhead.stacking),
        Library("members alone", overhead.bare_stacking),
    ],
    "linear model": [
        Library(OURS, overhead.lean_linear),
        Library("scikit-learn", overhead.pipeline_linear),
    ],
}
PEERS = sorted(
    {need for lineup in LINEUPS.values() for library in lineup for need in library.needs}
)


@dataclass(frozen=True)
class Adapted:
    """A table cut down to what every entrant accepts."""

    name: str
    without: str | None = None
    levels_as_numbers: bool = False

    @cache  # noqa: B019 (there are two, and they live as long as the process)
    def load(self) -> Dataset:
        data = TABLES[self.name].load()
        kept = [at for at, name in enumerate(data.columns) if name != self.without]
        levelled = () if self.levels_as_numbers else zip(data.categorical, data.levels, strict=True)
        levels = {kept.index(at): names for at, names in levelled if at in kept}
        return replace(
            data,
            X=np.ascontiguousarray(data.X[:, kept]),
            columns=tuple(data.columns[at] for at in kept),
            categorical=tuple(levels),
            levels=tuple(levels.values()),
        )


@dataclass(frozen=True)
class Race:
    family: str
    variant: str
    rows: int = 20_000
    source: Source | None = None  # Generated clusters, if none.
    columns: int = 28
    work: Work = field(default_factory=Work)
    predictions: bool = False
    threads: int | None = None
    repeats: int = 3
    test_rows: int = MOST_TEST_ROWS
    once: tuple[str, ...] = ()  # Entrants too slow to repeat.

    def cases(self, threads: int) -> Iterator[Case]:
        """The entrants take turns, so that a slow spell of the machine falls on all of them."""
        source = self.source or Clusters(self.rows + self.test_rows, self.columns)
        spare_rows = len(source.load()) - self.rows if self.source else self.test_rows
        for repeat in range(self.repeats):
            for entrant in self.entrants():
                if repeat == 0 or entrant.name not in self.once:
                    yield Case(
                        dataset=self.name,
                        source=source,
                        model=entrant,
                        n_train=self.rows,
                        n_test=min(spare_rows, MOST_TEST_ROWS),
                        repeat=repeat,
                        threads=self.threads or threads,
                        timing=replace(TIMING, predictions=self.predictions),
                    )

    def entrants(self) -> Iterator[Entrant]:
        for library in LINEUPS[self.family]:
            # The engines take only arrays of numbers in two classes, as the generated data are.
            if not library.only_predicts or (self.predictions and self.source is None):
                needs = Needs.of(*library.needs)
                yield Entrant(library.name, self.family, library.build, self.work, needs)

    @property
    def name(self) -> str:
        return f"{self.family}, {self.variant}"

    @property
    def description(self) -> str:
        data = self.source.name if self.source else f"{self.columns} generated columns"
        parts = [
            f"{self.rows:,} rows of {data}",
            self.work.trees > 1 and f"{self.work.trees} trees",
            self.work.depth and f"depth {self.work.depth}",
            self.work.leaves and f"{self.work.leaves} leaves",
            self.work.weighted and "weighted rows",
        ]
        return ", ".join(part for part in parts if part)


Boost = partial(Race, "boosting", work=Work(depth=6))
Forest = partial(Race, "forest")
SLOW = ("scikit-learn",)
FLIGHTS = Adapted("flights_delay", without="tailnum")  # scikit-learn takes at most 255 levels.

RACES = (
    Boost("1,000 rows", 1_000, repeats=5),
    Boost("20,000 rows", predictions=True, repeats=5),
    Boost("500,000 rows", 500_000, repeats=2),
    Boost("1,000,000 rows", 1_000_000, repeats=1),
    Boost("200 columns", columns=200, once=("XGBoost", "CatBoost")),
    Boost(
        "2,000 columns",
        500,
        columns=2_000,
        work=Work(30, 6),
        test_rows=2_000,
        once=("XGBoost", "CatBoost"),
    ),
    Boost("depth 3", columns=8, work=Work(depth=3), predictions=True),
    Boost("depth 10", work=Work(depth=10), predictions=True),
    Boost("31 leaves", work=Work(leaves=31)),
    Boost("weights", 14_000, TABLES["magic"], work=Work(depth=6, weighted=True)),
    Boost("regression", 40_000, TABLES["diamonds"]),
    Boost("six classes", 4_500, TABLES["satimage"]),
    Boost("categories and gaps", 100_000, FLIGHTS, predictions=True),
    Forest("1,000 rows", 1_000, repeats=5),
    Forest("20,000 rows", predictions=True, once=SLOW),
    Forest("100,000 rows", 100_000, once=SLOW),
    Forest("8 columns", columns=8, predictions=True, once=SLOW),
    Forest("200 columns", columns=200, work=Work(trees=40), once=SLOW),
    Forest("2,000 columns", 500, columns=2_000, test_rows=2_000),
    # scikit-learn is the only peer, and on one split chance parts the losses by more than 1%.
    Forest("weights", 14_000, TABLES["magic"], work=Work(weighted=True), repeats=5),
    Forest("regression", source=Adapted("diamonds", levels_as_numbers=True), once=SLOW),
    Forest("26 classes", 14_000, TABLES["letter"]),
    Race("single tree", "1,000 rows", 1_000, work=Work(trees=1), repeats=9),
    Race("single tree", "20,000 rows", work=Work(trees=1), predictions=True),
    Race("extra trees", "1,000 rows", 1_000),
    Race("extra trees", "20,000 rows"),
    Race("bagging", "20,000 rows", work=Work(trees=20), predictions=True, once=SLOW),
    Race("AdaBoost", "20,000 rows", work=Work(trees=50), predictions=True, once=SLOW),
    # An overhead is smaller than the swings between runs, so it takes more of them to see.
    Race("voting", "20,000 rows", predictions=True, repeats=11),
    Race("stacking", "20,000 rows", predictions=True, repeats=11),
    Race("linear model", "20,000 rows", work=Work(trees=0), predictions=True, repeats=11),
    Boost("one thread", predictions=True, threads=1),
    Forest("one thread", work=Work(trees=40), threads=1, once=SLOW),
)
