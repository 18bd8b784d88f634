"""Intervals around any model's numbers, from the errors that it made on rows it had not learned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ensembles.estimators.core.checks import require
from ensembles.machine.compiling import Array

LEVELS = np.linspace(0, 1, 201)
BAND_ROWS, MOST_BANDS = 200, 10


@dataclass(eq=False)
class ErrorBands:
    """Errors often grow with the prediction, so each band of predictions has its own."""

    centres: Array  # rising
    errors: Array  # the truth less the prediction, as [band, level]
    floor: float

    def __post_init__(self) -> None:
        has_shape = self.centres.ndim == 1 and self.errors.shape == (len(self.centres), len(LEVELS))
        require(has_shape and self.errors.size and np.isfinite(self.errors).all(), "bad bands")

    @classmethod
    def of(cls, predictions: Array, truth: Array, *, can_drift: bool) -> Self:
        """If the target `can_drift`, past errors give the size of later ones but not their sign."""
        count = np.clip(len(truth) // BAND_ROWS, 1, MOST_BANDS)
        edges = np.quantile(predictions, np.arange(1, count) / count)
        band = edges.searchsorted(predictions)
        members = [band == each for each in np.unique(band)]
        errors = [(truth - predictions)[rows] for rows in members]
        errors = [np.r_[it, -it] for it in errors] if can_drift else errors
        return cls(
            np.array([predictions[rows].mean() for rows in members]),
            # Weibull's ranks allow for a new row falling beyond either end.
            np.array([np.quantile(it, LEVELS, method="weibull") for it in errors]),
            0.0 if truth.min() >= 0 else -np.inf,
        )

    def quantiles(self, predictions: Array, levels: list[float]) -> Array:
        """As [row, level]."""
        errors = np.array([np.interp(levels, LEVELS, band) for band in self.errors])
        offsets = np.column_stack([np.interp(predictions, self.centres, it) for it in errors.T])
        return np.maximum(predictions[:, None] + offsets, self.floor)
