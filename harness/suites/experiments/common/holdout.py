"""The splits that experiments try models on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numba.core.event import install_recorder
from numpy.typing import NDArray

from harness.data import SOURCES, Dataset, Generator, Table, nested_split
from harness.measure.costs import measure_fit
from harness.models.contenders import CONTENDERS
from harness.models.scores import for_all_classes, squared_errors
from harness.models.trial import Setup, public_predictor
from harness.results.layout import Row

MOST_TEST_ROWS = 2_000

# Both tasks, real and made up, with tables that suit a linear model and tables that do not.
PANEL = ("magic", "spambase", "german_credit_numeric", "concrete", "diamonds", "friedman1")


@dataclass(frozen=True)
class Holdout(Setup):
    """One split of one dataset. A loss is the Brier score or RMSE, as in the main grid."""

    test: Dataset
    dataset: str

    @property
    def random(self) -> np.random.RandomState:
        """A stream apart from the one that made the split. Each use starts it afresh."""
        return np.random.RandomState([self.seed, 1])

    def row(self, **values: Any) -> Row:
        return {"dataset": self.dataset, "n_train": len(self.train), **values}

    def with_columns(self, train: NDArray, test: NDArray) -> Self:
        return replace(self, train=replace(self.train, X=train), test=replace(self.test, X=test))

    def with_flipped_labels(self, share: float) -> tuple[Self, NDArray]:
        """With that share of its training labels wrong, and which they are."""
        is_flipped = self.random.permutation(len(self.train)) < share * len(self.train)
        return replace(self, train=replace(self.train, y=self.train.y ^ is_flipped)), is_flipped

    def contender(self, name: str) -> Any:
        return CONTENDERS[name].build(self)

    def fit(self, model: Any) -> Any:
        return model.fit(self.train.X, self.train.y)

    def predictions(self, fitted: Any) -> NDArray:
        outputs = public_predictor(fitted)(self.test.X)
        if not self.test.classes:
            return outputs
        return for_all_classes(outputs, fitted.classes_, len(self.test.classes))

    def loss_of(self, predictions: NDArray) -> float:
        return squared_errors(self.test.y, predictions).mean() ** (1 if self.test.classes else 0.5)

    def loss(self, fitted: Any) -> float:
        return self.loss_of(self.predictions(fitted))

    def loss_and_cost(self, model: Any) -> Row:
        """A fit that had to load or compile a kernel is timed again."""
        with install_recorder("numba:compiler_lock") as compiler:
            fitted, costs = measure_fit(lambda: self.fit(model))
        if compiler.buffer:
            fitted, costs = measure_fit(lambda: self.fit(model))
        return {"loss": self.loss(fitted), "cpu_seconds": costs.fit_cpu_seconds}

    def training_loss(self, fitted: Any) -> float:
        return replace(self, test=self.train).loss(fitted)

    def error(self, fitted: Any) -> float:
        return np.mean(fitted.predict(self.test.X) != self.test.y)


def split_of(source: Table | Generator, n_train: int, repeat: int) -> tuple[Dataset, Dataset]:
    """A generator gives fresh rows. A table too small for `n_train` gives all that it can spare."""
    if isinstance(source, Generator):
        return source.draw(n_train, 2 * repeat), source.draw(MOST_TEST_ROWS, 2 * repeat + 1)
    data = source.load()
    n_test = min(len(data) // 4, MOST_TEST_ROWS)
    split = nested_split(len(data), min(n_train, len(data) - n_test), n_test, repeat)
    return data.take(split.train), data.take(split.test)


def holdouts(
    sources: Iterable[str | Generator], sizes: Iterable[int], repeats: int, threads: int
) -> Iterator[Holdout]:
    for each in sources:
        source = SOURCES[each] if isinstance(each, str) else each
        for n_train in sizes:
            for repeat in range(repeats):
                train, test = split_of(source, n_train, repeat)
                yield Holdout(train, repeat, threads, test, source.name)


def steps_to(last: int) -> list[int]:
    """Whole numbers from 1 to `last`, evenly spaced on a logarithmic axis."""
    return np.unique(np.geomspace(1, last, 20).round().astype(int)).tolist()


def at_steps(stages: Iterable, last: int) -> Iterator[tuple[int, Any]]:
    wanted = set(steps_to(last))
    return ((step, stage) for step, stage in enumerate(stages, start=1) if step in wanted)
