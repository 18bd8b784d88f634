"""Fit one member after another to the same rows, under changing weights."""

from typing import Any, Protocol

import numpy as np

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.members import (
    fit_to_rows,
    member_outputs,
    read_for_members,
    rows_of,
    seeded,
    weighing,
)
from ensembles.estimators.inputs.targets import check_counts
from ensembles.estimators.trees.tree import own_tree
from ensembles.learn.exact.depth_first import TreeBuilder
from ensembles.learn.exact.forest import expected_cost
from ensembles.learn.exact.workspace import EXACT
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel, new_signals
from ensembles.model.tables import dense
from ensembles.model.trees import Trees


class Trainer(Protocol):
    targets: Array  # of the rows that have weight
    weights: Array

    def fit(
        self, seed: int, weights: Array, are_counts: bool = False, response: Array | None = None
    ) -> tuple[Any, Array]:
        """Return a new member and its outputs for every row. A `response` replaces the targets."""


class TreeTrainer:
    """For our own trees, which share one ranking of the columns and one workspace."""

    def __init__(self, owner: Estimator, template: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.tree, sample, self.factors = own_tree(owner, template, X, y, sample_weight)
        self.table, self.targets, self.weights = sample.table, sample.targets[:, 0], sample.weights
        if isinstance(self.table, np.ndarray):
            self.table = dense(self.table)  # once, for every round's prediction
        self.state = sample.state
        self.features = np.arange(self.table.shape[1])
        self.problem = self.tree._own_problem(sample, EXACT, len(self.features))
        self.grower = TreeBuilder(self.problem, new_signals())

    def fit(
        self, seed: int, weights: Array, are_counts: bool = False, response: Array | None = None
    ) -> tuple[Any, Array]:
        if response is not None:
            if self.tree.criterion == "poisson":
                check_counts(response, "criterion='poisson'")
            self.problem.targets.amounts[0] = response

        def grow(_: int) -> Trees:
            return self.grower.grow(weights * self.factors, self.features, seed)

        # Ctrl-C can stop a tree only through `in_parallel`.
        signals = self.grower.signals = new_signals()
        _, may_be_long = expected_cost(self.problem, 1)
        [tree] = in_parallel(grow, 1, 1, 0.0, signals if may_be_long else None)
        member = self.tree._showing(tree, self.state, seed)
        return member, member.state_.model.predict(self.table, member.n_jobs)


class AnyTrainer:
    def __init__(
        self, owner: Estimator, template: Any, X: Any, y: Any, sample_weight: Any, method: str
    ) -> None:
        X, targets, weights = read_for_members(owner, X, y, sample_weight)
        kept = np.flatnonzero(weights)
        self.X = X if weights.all() else rows_of(X, kept)
        self.labels = owner.state_.labels(targets)[kept]
        self.classes = owner.state_.classes
        self.targets, self.weights = targets[kept, 0], weights[kept]
        self.template, self.method = template, method

    def fit(
        self, seed: int, weights: Array, are_counts: bool = False, response: Array | None = None
    ) -> tuple[Any, Array]:
        repeats = weights.astype(np.intp) if are_counts else weights > 0
        y, classes = (self.labels, self.classes) if response is None else (response, None)
        member = seeded(self.template, seed)
        if response is None and not are_counts:
            # With weights that sum to one, a penalised member would take all its rows for one.
            weights = weights * np.maximum(self.weights[repeats].sum(), repeats.sum())
        options = weighing(member, None if are_counts else weights)
        fit_to_rows(member, self.X, y, options, np.repeat(np.arange(len(y)), repeats))
        return member, member_outputs(member, self.X, classes, self.method)
