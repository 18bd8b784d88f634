"""One model's predictions for rows that it did not learn, gathered from the folds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harness.data import Dataset, Split


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Of two classes, the one that matters is class 1."""

    rows: Dataset
    predictions: NDArray  # A number, the chance of class 1, or the likeliest of many classes.
    guesses: NDArray  # With no model: the training rows' mean, or their commonest of many classes.
    folds: NDArray  # Each row's. In time, fold 0 is the latest.

    @classmethod
    def of(cls, data: Dataset, splits: list[Split], predictions: list[NDArray]) -> Self:
        def guess(rows: NDArray) -> float:
            weights = None if data.weights is None else data.weights[rows]
            if data.task == "multiclass":
                return float(np.bincount(data.y[rows], weights).argmax())
            return float(np.average(data.y[rows], weights=weights))

        sizes = [len(split.test) for split in splits]
        return cls(
            data.take(np.concatenate([split.test for split in splits])),
            np.concatenate(predictions),
            np.repeat([guess(split.train) for split in splits], sizes),
            np.repeat(range(len(splits)), sizes),
        )

    @property
    def weights(self) -> NDArray:
        return np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights

    def rehearsals(self) -> list[tuple[NDArray, NDArray]]:
        """For each fold, masks of the rows on which a rule may be tuned, and of its own."""
        is_known = np.greater if self.rows.in_time_order else np.not_equal
        pairs = ((is_known(self.folds, it), self.folds == it) for it in np.unique(self.folds))
        return [(known, own) for known, own in pairs if known.any()]
