"""Quantiles around any regressor's predictions, from its errors on rows that it did not learn.

A small forest learns how far the truth tends to fall below and above a prediction. Errors, in units
of that forest's own out-of-bag estimates, form one ladder of quantiles. Stretching it by the two
distances for a new row gives that row's quantiles, which therefore cannot cross.
"""

import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ensembles.estimators.bags import GroupBags
from ensembles.estimators.base import Regressor, Sample
from ensembles.learn.criteria import number_targets
from ensembles.learn.forest import grow_forest
from ensembles.learn.limits import UNLIMITED, Limits
from ensembles.learn.ranking import rank_columns
from ensembles.learn.workspace import COARSE, Problem
from ensembles.machine.compiling import Array
from ensembles.model.predict import Model
from ensembles.model.tables import Table
from ensembles.model.trees import join

TREES, TREES_AT_ONCE, MOST_DRAWN, MOST_RUNGS = 64, 8, 40, 1000
CAUTION = 0.05  # how much of each distance is the mean over all rows, so that none is near zero
# Held-out errors come from part of the ensemble. More narrowing fails on skewed noise.
NARROWING = 0.97


class Spread(NamedTuple):
    distances: Model  # below and above; it reads the columns and then the prediction
    levels: Array  # rising
    rungs: Array  # the scaled error at each of the levels


@dataclass(kw_only=True, eq=False, repr=False)
class QuantileRegressor(Regressor):
    """A regressor that can also bound its predictions.

    Args:
        quantiles: Whether `fit` also prepares for `predict_quantiles`.
    """

    quantiles: bool = False

    def predict_quantiles(self, X: Any, levels: Any) -> Array:
        """Predict quantiles of `y` as [row, level]. Levels 0.05 and 0.95 bound 90% of new rows."""
        table, wanted = self._table(X), np.asarray(levels, float)
        if "_spread" not in vars(self):
            raise ValueError("predict_quantiles needs a model that was fitted with quantiles=True.")
        if wanted.ndim != 1 or not ((wanted > 0) & (wanted < 1)).all():
            raise ValueError(f"levels must be a list of numbers between 0 and 1. Got {levels!r}.")
        centres, spread = self._model.predict(table, self.n_jobs), self._spread
        distances = spread.distances.predict(_beside(table, centres), self.n_jobs)
        rungs = np.interp(wanted, spread.levels, spread.rungs)
        return np.maximum(centres + distances[:, (rungs > 0).astype(int)] * rungs, self._floor)

    @property
    def _floor(self) -> float:
        """The least that the loss allows `y` to be."""
        name = getattr(self, "criterion", None) or getattr(self, "loss", None)
        return 0.0 if name in ("poisson", "gamma") else -np.inf

    def _learn_spread(
        self,
        sample: Sample,
        centres: Array,
        groups: Array | None = None,
        deadline: float = math.inf,
    ) -> None:
        """`centres` are held-out predictions for the sample's rows, or NaN where there are none."""
        rows = np.flatnonzero(~np.isnan(centres[:, 0]))
        if sample.targets.shape[1] > 1 or len(rows) < 2:
            raise ValueError("quantiles=True needs a single output, and rows enough to hold out.")
        errors, weights = sample.targets[rows, 0] - centres[rows, 0], sample.weights[rows]
        table = _beside(sample.table[rows], centres[rows])
        is_categorical = np.append(self._columns.is_categorical, False)
        units = np.unique(rows if groups is None else groups[rows], return_inverse=True)[1]
        problem = _distance_problem(table, is_categorical, errors, weights, self.n_jobs)
        distances, held_out = _bag(
            problem, table, units, weights, self._seeds(TREES), self.n_jobs, deadline
        )
        own = held_out[np.arange(len(rows)), (errors > 0).astype(int)]
        scaled = np.divide(errors, own, out=np.zeros(len(rows)), where=own > 0)
        order = np.argsort(scaled, kind="stable")
        # A new row is as likely to fall in any gap between these errors as beyond either end.
        levels = weights[order].cumsum() / (weights.sum() + weights.mean())
        kept = np.linspace(0, len(rows) - 1, min(len(rows), MOST_RUNGS)).astype(np.intp)
        self._spread = Spread(distances, levels[kept], scaled[order[kept]] * NARROWING)


def _beside(table: Table, column: Array) -> Table:
    return (
        sparse.hstack([table, column], "csr")
        if sparse.issparse(table)
        else np.hstack([table, column])
    )


def _distance_problem(
    table: Table, is_categorical: Array, errors: Array, weights: Array, n_jobs: int | None
) -> Problem:
    rows, columns = table.shape
    sides = np.maximum(np.outer(errors, [-1, 1]), 0)
    means = np.average(sides, axis=0, weights=weights)
    targets = number_targets(sides * (1 - CAUTION) + means * CAUTION, "squared_error")
    leaf_rows, drawn = max(10, round(math.sqrt(rows) / 3)), min(math.ceil(columns / 2), MOST_DRAWN)
    limits = Limits(
        UNLIMITED, UNLIMITED, 2, leaf_rows, 0.0, 0.0, 0.0, drawn, np.zeros(columns, np.int64)
    )
    return Problem(
        rank_columns(table, is_categorical, False, n_jobs), targets, limits, COARSE, True
    )


def _bag(
    problem: Problem,
    table: Table,
    units: Array,
    weights: Array,
    seeds: Array,
    n_jobs: int | None,
    deadline: float,
) -> tuple[Model, Array]:
    """Grow trees on draws of whole `units`. Return their mean, and its out-of-bag predictions."""
    bags = GroupBags.of(units)

    def draw(seed: int) -> tuple[Array, Array]:
        return bags.counts(seed) * weights, np.arange(table.shape[1])

    parts = []
    for some in np.split(seeds, len(seeds) // TREES_AT_ONCE):
        parts.append(grow_forest(problem, some, draw, n_jobs, lambda: None))
        if time.perf_counter() > deadline:
            break
    trees = join(parts)

    def predict(tree: int, rows: Array) -> Array:
        return Model(trees.between(tree, tree + 1), np.zeros(2)).predict(table[rows], 1)

    held_out = bags.out_of_bag_means(seeds[: trees.tree_count].tolist(), predict, 2, n_jobs)
    # A row that every tree draws falls back on the mean of all.
    means = np.average(problem.targets.amounts, axis=1, weights=weights)
    held_out = np.where(np.isnan(held_out), means, held_out)
    return Model(trees, np.zeros(2), float(trees.tree_count)), held_out
