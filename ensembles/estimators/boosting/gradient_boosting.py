"""Gradient boosting on histograms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ensembles.estimators.boosting.initial import Start, fitted_init
from ensembles.estimators.boosting.losses import CLASS_LOSSES, NUMBER_LOSSES, checked_loss
from ensembles.estimators.boosting.states import BoostingState, Run
from ensembles.estimators.core.base import (
    Classifier,
    Ensemble,
    NotASumError,
    Regressor,
    Sample,
    all_or_nothing,
)
from ensembles.estimators.core.constraints import interactions_of
from ensembles.estimators.core.parameters import (
    NONE,
    NOT_NEGATIVE,
    Rule,
    check_warm_size,
    has_methods,
    one_of,
)
from ensembles.estimators.core.splitting import splitter_for
from ensembles.estimators.core.state import Learned, ModelState, State, flattened
from ensembles.estimators.trees.shaping import TreeModel, importances
from ensembles.estimators.trees.tree import DecisionTreeRegressor, tree_like
from ensembles.learn.boosting.driver import History, boost
from ensembles.learn.boosting.grower import MOST_ROUNDS, Examples, Recipe
from ensembles.learn.boosting.histogram_grower import HistogramGrower, bins_for, histogram_grower
from ensembles.learn.boosting.stopping import EachRound
from ensembles.learn.common.copies import common_exact_copies
from ensembles.learn.common.rows import IN_BAG, OUT_OF_BAG, VALIDATION
from ensembles.learn.losses.loss import Loss
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.predict import Model
from ensembles.model.tables import stacked
from ensembles.model.trees import Trees, join


def _joined(parts: list[Array]) -> Array:
    """Copy only if there are several: a long table's vectors are much of a fit's memory."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(TreeModel, Ensemble):
    """What both kinds of gradient boosting share.

    Args:
        loss: A loss's name, or a function `loss(y, scores)` that returns each row's gradient and
            hessian, and if it is to be tracked, its loss.
        learning_rate: The share of each tree's step that is taken.
        n_estimators: The most rounds.
        subsample: The share of rows that each round draws, without replacement.
        init: What to start from: `None` for the best constant, `"zero"`, or an estimator.
        validation_fraction: The share of rows held out for early stopping, unless `X_val` is given.
            Exact copies of a row stay with it.
        n_iter_no_change: Stop when this many rounds in a row bring no better validation loss.
            However the fit ends, the rounds after the best are dropped. `None` keeps them all.
        tol: How much lower a loss must be to count as better. While the loss has fallen by less
            than 0.1 in all, it shrinks in proportion, so small units do not stop a fit at once.
        max_bins: The most bins for a numeric column.
        l2_regularization: Added to each leaf's hessian, which shrinks small leaves most.
        interaction_cst: Groups of columns, by name or position, that one branch may combine;
            or `"pairwise"`, or `"no_interactions"`. Columns in no group form one of their own.
        warm_start: Whether `fit` keeps the rounds that it has, and adds to them.
        verbose: Whether to show a progress bar.

    Attributes:
        train_score_: The weighted mean loss after each round, on the rows that it drew. Each
            class's `loss` gives the formula. For two classes it is twice the log loss.
        validation_score_: The same on the validation rows, if there are any.
        oob_scores_: With `subsample`, the same on the rows that each round left out.
        n_estimators_: The number of rounds that were kept.
    """

    loss: str | Callable[..., Any] = ""
    learning_rate: float = 0.1
    n_estimators: int = 100
    subsample: float = 1.0
    max_depth: int | None = 3
    init: Any = None
    validation_fraction: float = 0.1
    n_iter_no_change: int | None = None
    tol: float = 1e-4
    max_bins: int = 255
    l2_regularization: float = 0.0
    interaction_cst: Any = None
    warm_start: bool = False
    verbose: int = 0

    state_type: ClassVar[type[State]] = BoostingState
    max_features_ = Learned("max_features")
    n_estimators_ = Learned("round_count")
    n_trees_per_iteration_ = Learned("trees_per_round")
    train_score_ = Learned("train_scores")
    validation_score_ = Learned("validation_scores")
    oob_scores_ = Learned("oob_scores")
    oob_score_ = Learned("oob_score")
    oob_improvement_ = Learned("oob_improvements")

    _rules: ClassVar[dict[str, Rule]] = {"learning_rate": (NOT_NEGATIVE,)}
    # Under metadata routing, groups that are meant for an outer splitter must not be an error.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False, "times": False}

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Callable[..., bool] | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        """Boost. `monitor(round, self, locals)` follows each round, and True ends the fit.

        Only early stopping uses `groups` and `times`. It then holds out whole groups, or the latest
        rows, to choose the number of rounds, and grows that many again on all rows.
        `validation_score_` and `monitor` follow the first of those two runs.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError(
                "X_val and y_val must be given together, and sample_weight_val only with them."
            )
        self.state_: BoostingState
        old = self.state_ if self.__sklearn_is_fitted__() else None
        done = old.round_count if old else 0
        check_warm_size(self.n_estimators, done)
        regrows = bool(self.n_iter_no_change) and not (groups is None and times is None)
        if regrows and (old or X_val is not None):
            raise ValueError(
                "groups and times choose the rows that early stopping holds out, so they cannot "
                "go with X_val, or with a warm start, whose trees have learned those rows."
            )
        [split_seed], seeds = np.split(self._seeds(self.n_estimators + 1), [1])
        split_seed = old.split_seed if old else int(split_seed)
        samples = [self._sample(X, y, sample_weight, self.categorical_features)]
        if X_val is not None:
            samples.append(self._sample(X_val, y_val, sample_weight_val, None, "_val"))

        def run(examples: Examples, seeds: Array, monitor: Any) -> None:
            recipe = self._recipe(examples)
            rows = np.flatnonzero(samples[0].is_kept)
            start = old.start if old else self._start(recipe.loss, examples, X, y, rows)
            scores = self._first_scores(start, samples, [X, X_val])
            if old:
                scores = self._resumed(recipe.loss, examples, scores)
            data = bins_for(examples, int(self.max_bins), self.n_jobs)
            with histogram_grower(examples, data, scores, recipe, self.n_jobs) as grower:
                self._boost(grower, start, split_seed, old, seeds[done:], monitor)

        examples = self._examples(samples)
        if self.n_iter_no_change and X_val is None:
            run(self._held_out(examples, samples[0], groups, times, split_seed), seeds, monitor)
        else:
            run(examples, seeds, monitor)
        if regrows:
            trial = self.state_.losses[:, VALIDATION]
            run(examples, seeds[: len(trial)], None)
            self.state_.validation_scores = self.state_.losses[:, VALIDATION] = trial
        return self

    def _first_scores(self, start: Start, samples: list[Sample], inputs: list[Any]) -> Array:
        if start.initial is None:
            return start.baseline[None]
        pairs = zip(inputs, samples, strict=False)
        scores = np.concatenate(
            [start.scores(self, X, len(sample.is_kept))[sample.is_kept] for X, sample in pairs]
        )
        start.check_scores(scores, self.loss)
        return scores

    def _resumed(self, loss: Loss, examples: Examples, first_scores: Array) -> Array:
        """Add the trees of earlier fits to the first scores."""
        if loss.link != self.state_.model.link:
            raise ValueError(
                f"A warm start cannot change to loss={self.loss!r}, "
                "whose scores are on another scale."
            )
        return self.state_.model.predict(examples.table, self.n_jobs, first_scores, links.IDENTITY)

    def _examples(self, samples: list[Sample]) -> Examples:
        targets = _joined([sample.targets[:, 0] for sample in samples])
        is_validation = np.arange(len(targets)) >= len(samples[0].targets)
        table = stacked([sample.table for sample in samples])
        weights = _joined([sample.weights for sample in samples])
        return Examples(table, self.state_.columns.is_categorical, targets, weights, is_validation)

    def _held_out(
        self, examples: Examples, sample: Sample, groups: Any, times: Any, seed: int
    ) -> Examples:
        copies = common_exact_copies(examples.table, examples.targets)
        splitter = splitter_for(self, sample, copies, groups, times)
        is_held, judges = splitter.holdout(self.validation_fraction, seed)
        weights = examples.weights * ~is_held
        weights[judges] = examples.weights[judges]
        return examples._replace(weights=weights, is_validation=is_held)

    def _recipe(self, examples: Examples) -> Recipe:
        is_training = ~examples.is_validation
        loss = checked_loss(self, examples)
        limits = self._limits(self.state_, int(is_training.sum()), self.n_features_in_)
        weights = examples.weights[is_training]
        if limits.min_weight_fraction and weights.min() == weights.max():
            # Histograms hold hessians and not weights, but rows of equal weight can be counted.
            rows = int(np.ceil(limits.min_weight_fraction * int(self.subsample * len(weights))))
            limits = limits._replace(
                min_rows_leaf=max(limits.min_rows_leaf, rows), min_weight_fraction=0.0
            )
        rate = float(self.learning_rate)
        penalty = float(self.l2_regularization)
        interactions = interactions_of(self.interaction_cst, self.state_.columns)
        return Recipe(loss, limits, interactions, rate, penalty, float(self.subsample))

    def _start(self, loss: Loss, examples: Examples, X: Any, y: Any, input_rows: Array) -> Start:
        training = np.flatnonzero(~examples.is_validation)
        weights = examples.weights[training]
        if self.init is None:
            return Start(None, loss.best_constant(examples.targets[training], weights), loss.link)
        rows, is_zero = input_rows[training], isinstance(self.init, str)
        initial = None if is_zero else fitted_init(self, self.init, X, y, rows, weights)
        return Start(initial, np.zeros(loss.outputs), loss.link)

    def _boost(
        self,
        grower: HistogramGrower,
        start: Start,
        split_seed: int,
        old: BoostingState | None,
        seeds: Array,
        monitor: Callable[..., bool] | None,
    ) -> None:
        template = tree_like(self, DecisionTreeRegressor)
        first = grower.begin(int(seeds[0]) if len(seeds) else 0)
        stopping = None
        if self.n_iter_no_change and VALIDATION in grower.rows.roles:
            stopping = EachRound(self.n_iter_no_change, self.tol, first[VALIDATION], bool(old))

        def publish(trees: list[Trees], losses: list[Array]) -> None:
            runs = [Run(len(losses), template, self.learning_rate)] if losses else []
            if old:
                runs, losses = old.rounds + runs, [*old.losses, *losses]
                trees.insert(0, old.model.trees)
            by_round = np.array(losses)
            self.state_ = BoostingState(
                **self.state_.shared,
                model=Model(join(trees), start.baseline, 1.0, start.link),
                initial=start.initial,
                max_features=self._features_per_split(self.n_features_in_),
                split_seed=split_seed,
                rounds=runs,
                first_losses=old.first_losses if old else first,
                losses=by_round,
                train_scores=by_round[:, IN_BAG],
            )
            self._review(self.state_)

        def watch(history: History) -> bool:
            if monitor is None:
                return False
            publish(history.trees.copy(), history.losses)
            return bool(monitor(self.n_estimators_ - 1, self, locals()))

        with self._progress(len(seeds)) as advance:
            at_once = 1 if monitor else MOST_ROUNDS
            publish(*boost(grower, seeds, stopping, watch=watch, at_once=at_once, advance=advance))

    def _review(self, state: BoostingState) -> None:
        """Refuse rounds that diverged, and note the losses of any rows that they left out."""
        losses = state.losses
        # Steps twice too long make a number's error grow each round, long before it overflows.
        overshoots = self.learning_rate >= 2 and isinstance(self, Regressor)
        is_worse = overshoots and losses[-1, IN_BAG] > state.first_losses[IN_BAG]
        if is_worse or not np.isfinite(state.model.trees.values).all():
            raise ValueError(
                f"Boosting diverged with learning_rate={self.learning_rate}. Lower it, "
                "or rescale y."
            )
        if not np.isnan(losses[-1, VALIDATION]):
            state.validation_scores = losses[:, VALIDATION]
        if self.subsample < 1:
            oob = state.oob_scores = losses[:, OUT_OF_BAG]
            state.oob_score = oob[-1]
            state.oob_improvements = -np.diff(oob, prepend=state.first_losses[OUT_OF_BAG])

    def _outputs(self, X: Any, link: int | None = None) -> Array:
        state = self.state_
        table = X if state.columns.is_ready(X) else self._table(X)
        start = None if state.initial is None else state.start.scores(self, X, table.shape[0])
        return state.model.predict(table, self.n_jobs, start, link)

    def _staged_outputs(self, X: Any, link: int | None = None) -> Iterator[Array]:
        table, state = self._table(X), self.state_
        start = None if state.initial is None else state.start.scores(self, X, table.shape[0])
        return state.model.stages(table, state.trees_per_round, self.n_jobs, start, link)

    def _as_sum(self) -> ModelState:
        if self.state_.initial is not None:
            raise NotASumError(f"it starts from {type(self.state_.initial).__name__}")
        return self.state_

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield what `predict` would give after each round."""
        yield from map(self._decide, self._staged_outputs(X))

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the gain of all splits."""
        return importances(self._trees, self.n_features_in_, None)

    @property
    def estimators_(self) -> Array:
        """The trees as [round, class], as views whose values are not yet shrunk by the rate."""
        if self.state_.cache is None:
            self.state_.cache = self.state_.views()
        return self.state_.cache

    @property
    def init_(self) -> Any:
        """The fitted estimator that gives the starting scores, or `"zero"`."""
        start = self.state_.start
        if start.initial is not None:
            return start.initial
        return self.init if isinstance(self.init, str) else start.as_dummy(self.state_.classes)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(GradientBoosting, Classifier):
    """Gradient boosting for classes.

    Args:
        loss: `"log_loss"`, `"exponential"` for two classes, or a function. A function gets places
            among `classes_`, and scores that the logistic function or softmax makes probabilities.
            For `"log_loss"`, `train_score_` and its relatives hold `-log(p)` of the true class
            with three classes or more, and **twice** that, the deviance, with two. For
            `"exponential"` they hold `exp(-score)` of the true class, whose score is half its
            log odds. For a function they hold its third array, or NaN.
        class_weight: A dict of weights by class, or `"balanced"`.
    """

    loss: str | Callable[..., Any] = "log_loss"
    class_weight: Any = None

    _rules: ClassVar[dict[str, Rule]] = {
        "loss": CLASS_LOSSES,
        "init": (NONE, one_of("zero"), has_methods("fit", "predict_proba")),
    }

    def decision_function(self, X: Any) -> Array:
        """Return the raw scores: one for two classes, and otherwise one for each class."""
        return flattened(self._outputs(X, links.IDENTITY))

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """Yield the raw scores after each round, as [row, score]."""
        yield from self._staged_outputs(X, links.IDENTITY)

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Yield the probabilities after each round."""
        yield from self._staged_outputs(X)

    def apply(self, X: Any) -> Array:
        """Return the node at which each row ends, as [row, round, class]."""
        return self._leaves(X).reshape(-1, self.n_estimators_, self.n_trees_per_iteration_)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """Gradient boosting for numbers.

    Args:
        loss: `"squared_error"`, `"absolute_error"`, `"huber"`, `"quantile"`, `"poisson"`,
            `"gamma"`, or a function. With an error `e = y - p`, `train_score_` and its relatives
            hold, in that order: `e**2`; `abs(e)`; `e**2 / 2` up to that round's threshold `t` and
            `t * (abs(e) - t / 2)` beyond; `e * (alpha - (e < 0))`; `p - y * log(p)`;
            `log(p) + y / p`; and the function's third array, or NaN. With a function, `predict`
            gives the scores themselves, so undo any logarithm yourself.
        alpha: The quantile to predict; for Huber's loss, the share of errors that are squared.
    """

    loss: str | Callable[..., Any] = "squared_error"
    alpha: float = 0.9

    _rules: ClassVar[dict[str, Rule]] = {
        "loss": NUMBER_LOSSES,
        "init": (NONE, one_of("zero"), has_methods("fit", "predict")),
    }

    def apply(self, X: Any) -> Array:
        """Return the node at which each row ends, as [row, round]."""
        return self._leaves(X)
