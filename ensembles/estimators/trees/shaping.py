"""The parameters that shape a tree, and what every model made of `Trees` can tell."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ensembles.estimators.core.base import Classifier, Estimator, Sample, Seed
from ensembles.estimators.core.constraints import directions_of
from ensembles.estimators.core.parameters import count_of
from ensembles.estimators.core.state import ModelState, State
from ensembles.estimators.inputs.targets import check_counts
from ensembles.estimators.trees.tree_view import paths_to
from ensembles.learn.common.limits import UNLIMITED, Limits
from ensembles.learn.common.ranking import rank_columns
from ensembles.learn.exact.criteria import class_targets, number_targets
from ensembles.learn.exact.workspace import RANDOM, Problem
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.predict import Model, leaves_of
from ensembles.model.trees import Trees


@dataclass(kw_only=True, eq=False, repr=False)
class TreeModel(Estimator):
    """The parameters of every tree, alone or in an ensemble.

    Args:
        max_depth: The most splits between the root and a leaf. `None` sets no limit.
        min_samples_split: The fewest rows in a node that is split, or their share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or their share of all rows.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: How many columns each split draws from: a count, a share, `"sqrt"`,
            `"log2"`, or `None` for all.
        max_leaf_nodes: The most leaves. With a limit, the best leaf is always split first.
        min_impurity_decrease: The least that a split must gain, as a share of the total weight.
        ccp_alpha: The price of a leaf in cost-complexity pruning.
        monotonic_cst: 1, -1 or 0 for each column, or a dict of them by name: the prediction may
            only rise with that column, may only fall, or is free.
        categorical_features: Names, positions or a mask of numeric columns that hold categories.
            Text and categorical columns need no mention.
        random_state: Seeds every draw, and the order in which ties between columns break.
        n_jobs: The most threads. `None` uses the cores that the process may use.
    """

    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = None
    random_state: Seed = None
    n_jobs: int | None = None

    def _outputs(self, X: Any) -> Array:
        self.state_: ModelState
        state = self.state_  # with no `_table` between, since one row's time is mostly calls
        table = X if state.columns.is_ready(X) else self._table(X)
        return state.model.predict(table, self.n_jobs)

    def _limits(self, state: State, row_count: int, feature_count: int) -> Limits:
        def rows(size: float) -> int:
            count = int(size) if isinstance(size, Integral) else math.ceil(size * row_count)
            return min(count, row_count + 1)

        return Limits(
            max_depth=min(int(self.max_depth or UNLIMITED), UNLIMITED),
            max_leaves=min(int(self.max_leaf_nodes or UNLIMITED), UNLIMITED),
            min_rows_split=max(2, rows(self.min_samples_split)),
            min_rows_leaf=rows(self.min_samples_leaf),
            min_weight_fraction=float(self.min_weight_fraction_leaf),
            min_decrease=float(self.min_impurity_decrease),
            ccp_alpha=float(self.ccp_alpha),
            features_per_split=self._features_per_split(feature_count),
            monotone=directions_of(self.monotonic_cst, state),
        )

    def _features_per_split(self, count: int) -> int:
        wanted = self.max_features
        if wanted is None:
            return count
        if isinstance(wanted, str):
            return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[wanted](count)))
        return min(count, count_of(wanted, count))

    def _problem(self, sample: Sample, criterion: str, search: int, feature_count: int) -> Problem:
        """Prepare a sample, once, for any number of depth-first trees."""
        if criterion == "poisson":
            check_counts(sample.targets, "criterion='poisson'")
        if isinstance(self, Classifier):
            targets = class_targets(sample.targets, sample.state.class_counts, criterion)
        else:
            targets = number_targets(sample.targets, criterion)
        limits = self._limits(sample.state, len(sample.weights), feature_count)
        ranked = rank_columns(
            sample.table, sample.state.columns.is_categorical, search == RANDOM, self.n_jobs
        )
        is_plain = not (targets.is_logarithmic or limits.monotone.any())
        return Problem(ranked, targets, limits, search, is_plain)

    @property
    def _trees(self) -> Trees:
        return self.state_.model.trees

    def _leaves(self, X: Any) -> Array:
        return leaves_of(self._trees, self._table(X), self.n_jobs)

    def _paths(self, X: Any) -> sparse.csr_matrix:
        return paths_to(self._trees, self._leaves(X))

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the impurity that splits remove."""
        return importances(self._trees, self.n_features_in_, np.ones(self._trees.tree_count))


def mean_of(trees: Trees, state: State) -> Model:
    link = links.COMPLEMENT if state.class_count == 2 else links.IDENTITY
    return Model(trees, np.zeros(trees.values.shape[1]), float(trees.tree_count), link)


def importances(trees: Trees, feature_count: int, weights: Array | None) -> Array:
    """Share out gains by feature. A tree counts for its weight, or without one for its gain."""
    gains = trees.gains()
    if weights is not None:
        totals = np.add.reduceat(gains, trees.roots[:-1])
        gains *= np.repeat(weights / np.where(totals, totals, 1), np.diff(trees.roots))
    shares = np.bincount(trees.features, gains, feature_count)
    return shares / (shares.sum() or 1)
