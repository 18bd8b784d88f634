"""Losses whose true hessian can be zero. Formulas give 1, and leaves are then refitted."""

from typing import Any

import numpy as np

from ensembles.learn.common.rows import IN_BAG, Rows
from ensembles.learn.losses.loss import ROWS, Derivatives, Loss, Shrinkage
from ensembles.learn.losses.refitting import quantile, quantiles_by_group, settle
from ensembles.machine.compiling import Array, inlined
from ensembles.machine.lanes import Lanes, full, maximum, minimum, where
from ensembles.model.links import SMALLEST
from ensembles.model.trees import Trees


class Quantile(Loss):
    is_compiled = False
    fewest_leaf_rows = 5  # in a tiny leaf, one wild value can set the median

    def __init__(self, alpha: float, **_: Any) -> None:
        self.parameter = self.level = float(alpha)

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, level: float) -> Derivatives:
        errors = scores - targets
        # An exact hit pulls neither way, or a target's many zeros would look like its large values.
        slopes = where(errors > 0.0, 1 - level, where(errors < 0.0, -level, 0.0))
        return slopes * errors, slopes, full(1.0, ROWS)

    def best_constant(self, targets: Array, weights: Array) -> Array:
        return np.array([quantile(targets, weights, self.level)])

    def refit(self, tree: Trees, rows: Rows, parameter: float, shrinkage: Shrinkage) -> None:
        used = np.flatnonzero(rows.roles == IN_BAG)
        residuals = rows.targets[used] - rows.scores[0, used]
        steps = self._steps(
            residuals, rows.weights[used], rows.leaves[used], len(tree.nodes), parameter
        )
        settle(tree, shrinkage.monotone, steps)
        tree.values[:, 0] = steps * shrinkage.rate

    def _steps(
        self, residuals: Array, weights: Array, leaves: Array, count: int, parameter: float
    ) -> Array:
        return quantiles_by_group(residuals, weights, leaves, self.level, count)


class Absolute(Quantile):
    factor = 2.0

    def __init__(self, **_: Any) -> None:
        super().__init__(0.5)


class Huber(Quantile):
    """Its parameter is the threshold up to which errors are squared, found anew in each round."""

    def __init__(self, alpha: float, **_: Any) -> None:
        super().__init__(0.5)  # it starts at the median
        self.squared_share = float(alpha)

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, threshold: float) -> Derivatives:
        errors = scores - targets
        slopes = minimum(maximum(errors, -threshold), threshold)
        return slopes * (errors - slopes * 0.5), slopes, full(1.0, ROWS)

    def fixed_parameter(self, targets: Array, weights: Array) -> float:
        return self._threshold(np.abs(targets - self.best_constant(targets, weights)), weights)

    def prepare(self, rows: Rows) -> float:
        is_used = rows.roles == IN_BAG
        errors = np.abs(rows.targets - rows.scores[0])
        return self._threshold(errors[is_used], rows.weights[is_used])

    def _threshold(self, errors: Array, weights: Array) -> float:
        """If most errors are zero, go by the rest: a threshold of zero would flatten the loss."""
        threshold, is_missed = quantile(errors, weights, self.squared_share), errors > 0
        if threshold or not is_missed.any():
            return threshold
        return quantile(errors[is_missed], weights[is_missed], self.squared_share)

    def _steps(
        self, residuals: Array, weights: Array, leaves: Array, count: int, parameter: float
    ) -> Array:
        """Friedman's estimate of each leaf's best step."""
        medians = quantiles_by_group(residuals, weights, leaves, 0.5, count)
        clipped = np.clip(residuals - medians[leaves], -parameter, parameter)
        pulls = np.bincount(leaves, weights * clipped, count)
        return medians + pulls / np.maximum(np.bincount(leaves, weights, count), SMALLEST)
