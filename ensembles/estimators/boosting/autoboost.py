"""AutoBoost: unlike boosted members, each averaged over folds, weighed by held-out loss."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ensembles.estimators.boosting.losses import CLASS_LOSSES, NUMBER_LOSSES, checked_loss
from ensembles.estimators.boosting.states import AutoBoostState
from ensembles.estimators.core.base import Classifier, Estimator, Sample, Seed, all_or_nothing
from ensembles.estimators.core.constraints import directions_of, interactions_of
from ensembles.estimators.core.parameters import Rule
from ensembles.estimators.core.splitting import splitter_for
from ensembles.estimators.core.state import Learned, State, flattened
from ensembles.estimators.trees.quantiles import SPREAD_SHARE, QuantileRegressor
from ensembles.estimators.trees.shaping import importances
from ensembles.learn.auto.cross_boosting import Boosted, Task, boost_lineup, validate, weighed_trees
from ensembles.learn.auto.judging import Judge
from ensembles.learn.auto.lineup import lineup_for
from ensembles.learn.boosting.grower import Examples
from ensembles.learn.common.copies import common_copies
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.predict import Model

BOOSTING_SHARE = 0.9  # of the time limit; the rest is for weighing the members and joining them


@dataclass(kw_only=True, eq=False, repr=False)
class AutoBoost(Estimator):
    """What both kinds of AutoBoost share.

    Args:
        loss: As for gradient boosting.
        time_limit: The most seconds for `fit`, which then returns the best model so far. This is
            the one setting under which the clock can change the model.
        monotonic_cst: 1, -1 or 0 for each column, or a dict of them by name: the prediction may
            only rise with that column, may only fall, or is free.
        interaction_cst: Groups of columns, by name or position, that one branch may combine;
            or `"pairwise"`, or `"no_interactions"`.
        categorical_features: Names, positions or a mask of numeric columns that hold categories.
            Text and categorical columns need no mention.
        random_state: Seeds the folds and every draw.
        n_jobs: The most threads. `None` uses the cores that the process may use.
        verbose: Whether to show a progress bar.

    Attributes:
        validation_score_: The model's loss on held-out rows, as gradient boosting reports it. The
            same rows chose the rounds and the weights, so it is a little hopeful. With `times`, it
            is the loss on the last fifth of members that are grown again without it.
        member_weights_: Each member's weight in the sum.
        member_rounds_: The rounds that each member kept.
        feature_importances_: Each column's share of the gain of all splits.
    """

    loss: str | Callable[..., Any] = ""
    time_limit: float | None = None
    monotonic_cst: Any = None
    interaction_cst: Any = None
    categorical_features: Any = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: int = 0

    state_type: ClassVar[type[State]] = AutoBoostState
    validation_score_ = Learned("validation_score")
    member_weights_ = Learned("member_weights")
    member_rounds_ = Learned("member_rounds")
    feature_importances_ = Learned("importances")

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None
    ) -> Self:
        """Fit. Inner splits keep each of `groups` whole, and with `times` each spell of time."""
        start, seconds = time.perf_counter(), self.time_limit or math.inf
        share = BOOSTING_SHARE * (1 - SPREAD_SHARE * getattr(self, "quantiles", False))
        sample = self._sample(X, y, sample_weight, self.categorical_features)
        task, (fold_seed, seed) = self._task(sample), self._seeds(2).tolist()
        is_free = not (task.monotone.any() or len(task.interactions))
        needs_histograms = not (is_free and task.loss.is_compiled)
        row_count, column_count = sample.table.shape
        lineup = lineup_for(row_count, column_count, task.loss.outputs, needs_histograms)
        copies = common_copies(sample.table, sample.targets[:, 0])
        splitter = splitter_for(self, sample, copies, groups, times)
        splits = splitter.splits(lineup.parts, lineup.folds, fold_seed)
        rows = np.concatenate([fold.judges for fold in splits.folds])
        judge = Judge(task.loss, task.examples, rows)
        deadline = start + share * seconds
        with self._progress(len(lineup.members)) as advance:
            members, forecasts = boost_lineup(
                task, lineup.members, splits, judge, seed, deadline, advance
            )
        held_out = [member.held_out for member in members]
        self._blend(task, members, judge)
        centres = self._validate(task, held_out, rows)
        later = self._validate(task, forecasts, splits.latest.judges) if splits.latest else None
        if isinstance(self, QuantileRegressor) and self.quantiles:
            deadline = start + BOOSTING_SHARE * seconds
            self._learn_spread(sample, centres, splits.units, deadline, later)
        return self

    def _task(self, sample: Sample) -> Task:
        targets, weights = sample.targets[:, 0], sample.weights / sample.weights.mean()
        is_categorical, none = sample.state.columns.is_categorical, np.zeros(len(targets), bool)
        examples = Examples(sample.table, is_categorical, targets, weights, none)
        loss = checked_loss(self, examples)
        interactions = interactions_of(self.interaction_cst, sample.state.columns)
        baseline, weights[:] = loss.standardised(targets, weights)
        monotone = directions_of(self.monotonic_cst, sample.state)
        return Task(examples, loss, baseline, monotone, interactions, self.n_jobs)

    def _validate(self, task: Task, each: list[Array], rows: Array) -> Array:
        """Score the members' blend on `rows`, and return its predictions, with NaN elsewhere."""
        steps = np.einsum("m,msr->sr", self.member_weights_, each)
        self.validation_score_, centres = validate(task, rows, steps)
        return centres

    def _blend(self, task: Task, members: list[Boosted], judge: Judge) -> None:
        each = np.array([member.held_out for member in members])
        weights = judge.member_weights(task.baseline, each)
        rounds = np.array([member.rounds for member in members])
        shares = weights @ [importances(it.trees, self.n_features_in_, None) for it in members]
        trees = weighed_trees(members, weights, self.n_jobs)
        self.state_: AutoBoostState = AutoBoostState(
            **self.state_.shared,
            model=Model(trees, task.baseline, 1.0, task.loss.link),
            validation_score=math.nan,  # until `_validate`
            member_weights=weights,
            member_rounds=rounds,
            importances=shares / (shares.sum() or 1),
        )

    def _outputs(self, X: Any, link: int | None = None) -> Array:
        return self.state_.model.predict(self._table(X), self.n_jobs, None, link)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoBoostClassifier(AutoBoost, Classifier):
    """Boosted trees for classes that need no tuning, with calibrated probabilities.

    Args:
        loss: `"log_loss"`, `"exponential"` for two classes, or a function, as for gradient
            boosting. A function must also return the loss itself.
        class_weight: A dict of weights by class, or `"balanced"`.
    """

    loss: str | Callable[..., Any] = "log_loss"
    class_weight: Any = None

    _rules: ClassVar[dict[str, Rule]] = {"loss": CLASS_LOSSES}

    def decision_function(self, X: Any) -> Array:
        """Return the raw scores: one for two classes, and otherwise one for each class."""
        return flattened(self._outputs(X, links.IDENTITY))


@dataclass(kw_only=True, eq=False, repr=False)
class AutoBoostRegressor(AutoBoost, QuantileRegressor):
    """Boosted trees for numbers that need no tuning.

    Args:
        loss: `"squared_error"`, `"absolute_error"`, `"huber"`, `"quantile"`, `"poisson"`,
            `"gamma"`, or a function that also returns the loss itself.
        alpha: The quantile to predict; for Huber's loss, the share of errors that are squared.
    """

    loss: str | Callable[..., Any] = "squared_error"
    alpha: float = 0.9

    _rules: ClassVar[dict[str, Rule]] = {"loss": NUMBER_LOSSES}
