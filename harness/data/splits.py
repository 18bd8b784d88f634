"""Which rows a case trains on, and which it is scored on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


class Split(NamedTuple):
    train: NDArray[np.integer]
    test: NDArray[np.integer]


class Repeats(NamedTuple):
    first: int = 1  # For every model, and the next two for those that lead.
    least: int = 1
    most: int = 1


def nested_split(rows: int, n_train: int, n_test: int, repeat: int) -> Split:
    """Within a repeat, every size has the same test rows and contains the smaller training sets."""
    if n_train + n_test > rows:
        raise ValueError(f"cannot take {n_train:,} training and {n_test:,} test rows from {rows:,}")
    # The legacy generator's stream is frozen, so the splits are the same under any NumPy.
    order = np.random.RandomState(repeat).permutation(rows)
    return Split(order[:n_train], order[rows - n_test :])


@dataclass(frozen=True)
class Blocks:
    """Runs of rows that no split may part. Also a splitter that scikit-learn accepts.

    Rows are kept in an order that makes each unit (a group, a set of copies, a moment) one run. So
    a few edges say all that a model needs to split its own training rows, and add nothing to its
    size.
    """

    edges: tuple[int, ...]
    in_time_order: bool

    @classmethod
    def of(cls, units: NDArray, in_time_order: bool, count: int = FOLDS) -> Self:
        """As even as the units allow, and fewer than `count` only if the units are."""
        starts = np.flatnonzero(np.r_[True, units[1:] != units[:-1]])
        count = min(count, len(starts))
        chosen = [0]
        for left in range(count - 1, 0, -1):
            done = starts[chosen[-1]]
            nearest = abs(starts - done - (len(units) - done) / (left + 1)).argmin()
            chosen.append(int(np.clip(nearest, chosen[-1] + 1, len(starts) - left)))
        return cls(tuple(starts[chosen].tolist()), in_time_order)

    def folds(self, rows: NDArray) -> Iterator[Split]:
        """Hold out each block, the last first. In time, only earlier rows are trained on."""
        block = np.searchsorted(self.edges, rows, side="right") - 1
        for held in reversed(range(len(self.edges))):
            # Starting after the held block gives each fold other rows in a short training set.
            later = rows[:0] if self.in_time_order else rows[block > held]
            fold = Split(np.concatenate([later, rows[block < held]]), rows[block == held])
            if len(fold.train) and len(fold.test):
                yield fold

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        return self.folds(np.arange(len(X)))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.edges) - self.in_time_order
