"""Quantiles around any regressor's predictions, from its errors on rows that it did not learn.

A small forest learns how far the truth tends to fall below and above a prediction. Errors, in units
of that forest's own out-of-bag estimates, form one ladder of quantiles. Stretching it by the two
distances for a new row gives that row's quantiles, which therefore cannot cross.

No ladder can place a value that many rows share, such as a claim of zero. A second forest learns
the chance of each such point mass, and the ladder then describes only the other rows.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from ensembles.estimators.core.base import Regressor, Sample
from ensembles.estimators.core.checks import check_model, require
from ensembles.estimators.core.state import Floats, State
from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.trees.bags import GroupBags
from ensembles.learn.common.limits import UNLIMITED, Limits
from ensembles.learn.common.ranking import rank_columns
from ensembles.learn.exact.criteria import number_targets
from ensembles.learn.exact.forest import grow_forest
from ensembles.learn.exact.workspace import COARSE, Problem
from ensembles.machine.compiling import Array
from ensembles.model.blend import Blend
from ensembles.model.links import EXPONENTIAL
from ensembles.model.predict import Model
from ensembles.model.tables import Table
from ensembles.model.trees import join

TREES, TREES_AT_ONCE, MOST_DRAWN, MOST_RUNGS = 64, 8, 40, 1000
SPREAD_SHARE = 0.3  # of a time limit, for learning quantiles
CAUTION = 0.05  # how much of each distance is the mean over all rows, so that none is near zero
# Held-out errors come from part of the ensemble. More narrowing fails on skewed noise.
NARROWING = 0.97
MOST_WIDENING = 3.0  # one shock near the end of a series says little about the next rows
LEAST_MASS, TAIL_ROWS = 0.05, 10  # a point mass holds this share of the rows, and this many


class Spread(NamedTuple):
    distances: Model  # below and above; it reads the columns and then the prediction
    levels: Floats  # rising
    rungs: Floats  # the scaled error at each of the levels

    def check(self, columns: Columns) -> None:
        distances, levels, rungs = self
        check_model(distances, columns)
        is_rising = all((steps[1:] >= steps[:-1]).all() for steps in (levels, rungs))
        is_sound = len(distances.baseline) == 2 and distances.trees.values.min() >= 0
        require(is_sound and is_rising and len(levels) == len(rungs) > 0, "bad spread")


class Support(NamedTuple):
    bounds: Floats  # the least and the most
    masses: Floats  # rising
    chances: Model | None  # of each mass; it reads the columns and then the prediction

    def check(self, columns: Columns) -> None:
        bounds, masses, chances = self
        if chances is not None:
            check_model(chances, columns)
        is_sound = len(masses) == (0 if chances is None else len(chances.baseline))
        is_rising = np.isfinite(masses).all() and (np.diff(masses) > 0).all()
        has_bounds = len(bounds) == 2 and bounds[0] <= bounds[1]
        require(is_sound and is_rising and has_bounds, "bad support")


@dataclass(kw_only=True, eq=False, repr=False)
class QuantileState(State):
    model: Model | Blend
    spread: Spread | None = None
    support: Support | None = None  # older files have none

    def check(self) -> None:
        super().check()
        for part in (self.spread, self.support):
            if part is not None:
                require(self.classes is None, "a classifier has no quantiles")
                part.check(replace(self.columns, count=self.columns.count + 1, labels=None))


@dataclass(kw_only=True, eq=False, repr=False)
class QuantileRegressor(Regressor):
    """A regressor that can also bound its predictions.

    Args:
        quantiles: Whether `fit` also prepares for `predict_quantiles`.
    """

    quantiles: bool = False

    @property
    def _learned(self) -> QuantileState:
        return cast(QuantileState, self.state_)

    def predict_quantiles(self, X: Any, levels: Any) -> Array:
        """Predict quantiles of `y` as [row, level]. Levels 0.05 and 0.95 bound 90% of new rows."""
        table, wanted = self._table(X), np.asarray(levels, float)
        spread, support = self._learned.spread, self._learned.support
        if spread is None:
            raise ValueError("predict_quantiles needs a model that was fitted with quantiles=True.")
        if wanted.ndim != 1 or not ((wanted > 0) & (wanted < 1)).all():
            raise ValueError(f"levels must be a list of numbers between 0 and 1. Got {levels!r}.")
        centres = self._learned.model.predict(table, self.n_jobs)
        table = _beside(table, centres)
        distances = spread.distances.predict(table, self.n_jobs)

        def ladder(at: Array) -> Array:
            rungs = np.interp(at, spread.levels, spread.rungs)
            return centres + np.where(rungs > 0, distances[:, 1:], distances[:, :1]) * rungs

        if support is None:
            return np.maximum(ladder(wanted), self._floor)
        bounds, masses, chances = support
        if chances is None:
            return ladder(wanted).clip(*bounds)
        return _mixed(ladder, masses, chances.predict(table, self.n_jobs), wanted).clip(*bounds)

    @property
    def _floor(self) -> float:
        """The least that the loss allows `y` to be."""
        is_poisson = getattr(self, "criterion", None) == "poisson"
        return 0.0 if is_poisson or self._learned.model.link == EXPONENTIAL else -np.inf

    def _learn_spread(
        self,
        sample: Sample,
        centres: Array,
        groups: Array | None = None,
        deadline: float = math.inf,
        forecasts: Array | None = None,
    ) -> None:
        """`centres` are held-out predictions for the sample's rows, or NaN where there are none.

        `forecasts` are the same, but made from earlier rows alone.
        """
        rows = np.flatnonzero(~np.isnan(centres[:, 0]))
        if sample.targets.shape[1] > 1 or len(rows) < 2:
            raise ValueError("quantiles=True needs a single output, and rows enough to hold out.")

        def bag(rows: Array, amounts: Array) -> tuple[Model, Array]:
            table = _beside(sample.table[rows], centres[rows])
            is_categorical = np.append(sample.state.columns.is_categorical, False)
            units = np.unique(rows if groups is None else groups[rows], return_inverse=True)[1]
            problem = _problem(table, is_categorical, amounts, self.n_jobs)
            seeds = self._seeds(TREES)
            return _bag(problem, table, units, sample.weights[rows], seeds, self.n_jobs, deadline)

        targets, errors = sample.targets[:, 0], (sample.targets - centres)[:, 0]
        masses = _masses(targets[rows])
        is_mass = targets[rows, None] == masses
        chances = bag(rows, is_mass * 1.0)[0] if len(masses) else None
        self._learned.support = Support(_bounds(targets, forecasts is not None), masses, chances)
        others = rows[~is_mass.any(axis=1)]
        rows = others if len(others) > 1 else rows
        sides = _sides(errors[rows], sample.weights[rows])
        distances, held_out = bag(rows, sides)
        levels, rungs = _ladder(errors[rows], held_out, sample.weights[rows])
        if forecasts is not None:
            rungs *= _widening(errors, (sample.targets - forecasts)[:, 0])
        self._learned.spread = Spread(distances, levels, rungs)


def _masses(targets: Array) -> Array:
    values, counts = np.unique(targets, return_counts=True)
    return values[counts >= max(LEAST_MASS * len(targets), TAIL_ROWS)]


def _bounds(targets: Array, can_drift: bool) -> Array:
    """Reach as far past each extreme as the most extreme rows span, so not at all past a cap."""
    ordered, depth = np.sort(targets), min(TAIL_ROWS, len(targets)) - 1
    least, most = ordered[[0, -1]]
    spans = np.array([ordered[depth] - least, most - ordered[-1 - depth]])
    below, above = np.where(can_drift & (spans > 0), np.inf, spans)
    # Amounts keep their sign, and shares and percentages stay short of the whole.
    floor = 0 if least >= 0 else -np.inf
    ceiling = next(it for it in ((1, 100, np.inf) if least >= 0 else (0, np.inf)) if it >= most)
    return np.array(
        [max(least - below, (least + floor) / 2), min(most + above, (most + ceiling) / 2)]
    )


def _mixed(ladder: Callable[[Array], Array], masses: Array, chances: Array, levels: Array) -> Array:
    """Invert a mixture of point masses, with `chances` as [row, mass], and the ladder's law."""
    passed = np.column_stack([np.zeros(len(chances)), chances.cumsum(axis=1)])
    rest = np.maximum(1 - passed[:, -1:], 1e-12)
    quantiles = np.full((len(chances), len(levels)), np.inf)
    # Beyond each mass, find where the ladder makes up the rest of the level. The least is right.
    for mass, share in zip([-np.inf, *masses], passed.T, strict=True):
        at = (levels - share[:, None]) / rest
        values = np.select([at <= 0, at > 1], [-np.inf, np.inf], ladder(at))
        quantiles = np.minimum(quantiles, np.maximum(values, mass))
    return quantiles


def _sides(errors: Array, weights: Array) -> Array:
    sides = np.maximum(np.outer(errors, [-1, 1]), 0)
    return sides * (1 - CAUTION) + np.average(sides, axis=0, weights=weights) * CAUTION


def _ladder(errors: Array, distances: Array, weights: Array) -> tuple[Array, Array]:
    rows = len(errors)
    own = distances[np.arange(rows), (errors > 0).astype(int)]
    scaled = np.divide(errors, own, out=np.zeros(rows), where=own > 0)
    order = np.argsort(scaled, kind="stable")
    # A new row is as likely to fall in any gap between these errors as beyond either end.
    levels = weights[order].cumsum() / (weights.sum() + weights.mean())
    kept = np.linspace(0, rows - 1, min(rows, MOST_RUNGS)).astype(np.intp)
    return levels[kept], scaled[order[kept]] * NARROWING


def _widening(errors: Array, forecast_errors: Array) -> float:
    """Say how much harder it is to forecast than to fill a gap. The trend's sign is not kept."""
    usual, ahead = (np.nanmedian(np.abs(some)) for some in (errors, forecast_errors))
    return np.clip(ahead / usual, 1, MOST_WIDENING) if usual else 1.0


def _beside(table: Table, column: Array) -> Table:
    return (
        sparse.hstack([table, column], "csr")
        if sparse.issparse(table)
        else np.hstack([table, column])
    )


def _problem(table: Table, is_categorical: Array, amounts: Array, n_jobs: int | None) -> Problem:
    (rows, columns), targets = table.shape, number_targets(amounts, "squared_error")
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
    bags, width = GroupBags.of(units), len(problem.targets.amounts)

    def draw(seed: int) -> tuple[Array, Array]:
        return bags.counts(seed) * weights, np.arange(table.shape[1])

    parts = []
    for some in np.split(seeds, len(seeds) // TREES_AT_ONCE):
        parts.append(grow_forest(problem, some, draw, n_jobs, lambda: None))
        if time.perf_counter() > deadline:
            break
    trees = join(parts)

    def predict(tree: int, rows: Array) -> Array:
        return Model(trees.between(tree, tree + 1), np.zeros(width)).predict(table[rows], 1)

    held_out = bags.out_of_bag_means(seeds[: trees.tree_count].tolist(), predict, width, n_jobs)
    # A row that every tree draws falls back on the mean of all.
    means = np.average(problem.targets.amounts, axis=1, weights=weights)
    held_out = np.where(np.isnan(held_out), means, held_out)
    return Model(trees, np.zeros(width), float(trees.tree_count)), held_out
