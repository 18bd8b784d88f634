"""The one form in which data reaches a model."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.splits import Blocks

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as plain arrays, so that no model's timing includes a data frame's overhead.

    A categorical column holds level numbers, a missing value is NaN, and classes count from 0.
    Rows with equal `units` are neighbours, and no split may part them.
    """

    X: NDArray[np.floating]
    y: NDArray
    columns: tuple[str, ...]
    categorical: tuple[int, ...] = ()
    classes: tuple[str, ...] = ()
    levels: tuple[tuple[str, ...], ...] = ()  # Of each categorical column.
    units: NDArray | None = None
    in_time_order: bool = False
    weights: NDArray | None = None  # Positive, and about 1 on average.

    @classmethod
    def from_frame(cls, features: pd.DataFrame, target: pd.Series) -> Self:
        """Encode numeric and categorical columns. A categorical target means classification."""
        levelled = features.select_dtypes("category")
        codes = {name: column.cat.codes.where(column.notna()) for name, column in levelled.items()}
        has_classes = isinstance(target.dtype, pd.CategoricalDtype)
        return cls(
            X=np.ascontiguousarray(features.assign(**codes), np.float64),
            y=np.array(target.cat.codes, np.int64) if has_classes else np.array(target, np.float64),
            columns=tuple(features.columns),
            categorical=tuple(features.columns.get_loc(name) for name in levelled),
            classes=tuple(target.cat.categories) if has_classes else (),
            levels=tuple(tuple(column.cat.categories) for _, column in levelled.items()),
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def blocks(self) -> Blocks | None:
        """How a model must split these rows, or None if it may do so at random."""
        if self.units is None or self.units[0] == self.units[-1]:
            return None
        return Blocks.of(self.units, self.in_time_order)

    def levels_at(self, place: int) -> tuple[str, ...]:
        """No levels, if the column holds numbers."""
        return self.levels[self.categorical.index(place)] if place in self.categorical else ()

    def labelled(self, X: NDArray) -> pd.DataFrame:
        """Rows like those of `self.X`, with the names of their columns and levels."""
        frame = pd.DataFrame(X, columns=list(self.columns))
        for at, levels in zip(self.categorical, self.levels, strict=True):
            codes = np.nan_to_num(X[:, at], nan=-1).astype(int)
            frame[self.columns[at]] = pd.Categorical.from_codes(codes, list(levels))
        return frame

    def take(self, rows: NDArray[np.integer] | slice) -> Self:
        units, weights = (None if it is None else it[rows] for it in (self.units, self.weights))
        return replace(self, X=self.X[rows], y=self.y[rows], units=units, weights=weights)

    def mean(self, values: NDArray) -> float:
        return float(np.average(values, weights=self.weights))

    def finding(self, positive: int) -> Self:
        """Of two classes, make the one at this place class 1."""
        return self if positive else replace(self, y=1 - self.y, classes=self.classes[::-1])


class Source(Protocol):
    """A small, picklable recipe for a dataset. Its `repr` changes whenever its data does."""

    @property
    def name(self) -> str: ...

    def load(self) -> Dataset: ...
