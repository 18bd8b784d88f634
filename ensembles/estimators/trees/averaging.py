"""What forests and bagging share: members fitted to random draws of the rows, then averaged."""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, cast

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import Bunch

from ensembles.estimators.core.base import Classifier, Ensemble, Sample
from ensembles.estimators.core.checks import array
from ensembles.estimators.core.parameters import check_warm_size, count_of
from ensembles.estimators.core.state import Learned, State
from ensembles.estimators.trees.bags import SECONDS_PER_ROW, Bags, Predictor
from ensembles.estimators.trees.importance import rises_in_loss
from ensembles.learn.common.copies import common_copies
from ensembles.learn.exact.forest import grow_forest
from ensembles.learn.exact.workspace import Problem
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel
from ensembles.model.predict import Model
from ensembles.model.trees import Trees, join

MOST_IDLE = 0.1  # the share of trees that may have no row to tell importances by
MIXED = -1  # the checksum of trees that were grown on different targets


@dataclass(kw_only=True, eq=False, repr=False)
class AveragingState(State):
    bags: Bags
    seeds: list[int]  # by member
    model: Model | None  # None unless the members are our own trees
    targets_checksum: int | None = None  # older files have none
    oob_score: int | float | np.ndarray | None = None
    oob_probabilities: Annotated[Array, array("f", 2, 3)] | None = None
    oob_predictions: Annotated[Array, array("f", 1, 2)] | None = None

    def tree_model(self, member: int) -> Model:
        model = cast(Model, self.model)
        return replace(model, trees=model.trees.between(member, member + 1), divisor=1.0)

    def learned(self, targets: Array) -> bool:
        """Say whether every tree was grown on these targets, as far as is known."""
        return self.targets_checksum in (None, _checksum(targets))


@dataclass(kw_only=True, eq=False, repr=False)
class Averaging(Ensemble):
    """The parameters of forests and bagging.

    Args:
        n_estimators: The number of members.
        bootstrap: Whether rows are drawn with replacement, in proportion to their weights.
        max_samples: How many rows are drawn: a count, a share, or `None` for as many as there are.
            A share is of the total weight, or of the number of rows if that is more.
        oob_score: Whether to score each row by the members that did not draw it. A function
            `metric(y, predictions)` replaces accuracy or R².
        warm_start: Whether `fit` keeps the members that it has, and adds to them.
        verbose: Whether to show a progress bar.

    Attributes:
        oob_score_: With `oob_score`, the score of the out-of-bag predictions.
        oob_decision_function_: A classifier's out-of-bag probabilities; NaN for a row that every
            member drew.
        oob_prediction_: The same for a regressor's predictions.
    """

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool | Callable[..., float] = False
    warm_start: bool = False
    verbose: int = 0

    oob_score_ = Learned("oob_score")
    oob_decision_function_ = Learned("oob_probabilities")
    oob_prediction_ = Learned("oob_predictions")

    def _plan_bags(
        self, weights: Array, is_kept: Array, old: AveragingState | None
    ) -> tuple[Bags, list[int], Array]:
        """Return the draws, all members' seeds, and the seeds of those still to be fitted."""
        self.state_: AveragingState
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True, or no row is out of the bag.")
        if self.oob_score and len(set(self.state_.class_counts)) > 1:
            raise ValueError("oob_score needs the same number of classes in every output of y.")
        uneven = None if weights.min() == weights.max() else weights
        bags = Bags(is_kept, uneven, self._draw_count(weights), self.bootstrap)
        needs_bags = self.oob_score or getattr(self, "quantiles", False)
        if old and needs_bags and not bags.draws_like(old.bags):
            raise ValueError(
                "With oob_score or quantiles, a warm start needs the same rows, weights, "
                "bootstrap and max_samples, or the earlier members' out-of-bag rows are unknown."
            )
        held = old.seeds if old else []
        check_warm_size(self.n_estimators, len(held))
        if self.n_estimators == len(held):
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=4,
            )
        new = self._seeds(self.n_estimators)[len(held) :]
        return bags, held + new.tolist(), new

    def _draw_count(self, weights: Array) -> int:
        size = self.max_samples
        if size is None:
            return len(weights)
        # Weights that average less than 1 cannot be counts of rows, so their total means nothing.
        draws = count_of(size, max(weights.sum(), len(weights)))
        if draws > len(weights) and not self.bootstrap:
            raise ValueError(
                f"max_samples asks for {draws} of {len(weights)} rows, which needs bootstrap=True."
            )
        return draws

    def _grow(
        self, old: AveragingState | None, problem: Problem, seeds: Array, draw: Callable[[int], Any]
    ) -> Trees:
        """Add one of our own trees for each seed to those of a warm start."""
        parts = [old.model.trees] if old and old.model else []
        if len(seeds):
            with self._progress(len(seeds)) as advance:
                parts.append(grow_forest(problem, seeds, draw, self.n_jobs, advance))
        return join(parts)

    def _tree_predictor(self, X: Any, sample: Sample) -> Predictor:
        table = sample.table if sample.is_kept.all() else self._table(X)
        return lambda member, rows: self.state_.tree_model(member).predict(table[rows], 1)

    def oob_importances(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Given the training data again, find what each column is worth on out-of-bag rows.

        A column's importance to a tree is the rise in its squared error, or its Brier score, when
        that column is shuffled among the rows that the tree left out. The result has `importances`
        as [column, tree], and their `importances_mean` and `importances_std` over the trees.
        """
        table, state = self._table(X), self.state_
        bags, seeds = state.bags, state.seeds
        if state.model is None or not bags.replace:
            raise ValueError("oob_importances needs this library's trees, and bootstrap=True.")
        if table.shape[0] != len(bags.is_kept):
            raise ValueError(
                f"oob_importances needs the {len(bags.is_kept)} rows of training, in their "
                f"order. X has {table.shape[0]}."
            )
        truth, weights = self._targets(y, sample_weight, table.shape[0], is_known=True)
        kept = np.flatnonzero(bags.is_kept)
        if not state.learned(truth[kept]):
            raise ValueError(
                "oob_importances needs the rows that every tree was grown on, in their order, "
                "and y differs from theirs. For other rows, use permutation_importance."
            )
        copies = common_copies(table[kept], truth[kept, 0])
        units = np.arange(len(kept)) if copies is None else copies
        if isinstance(self, Classifier):
            pairs = zip(truth.T, state.classes_by_output, strict=True)
            truth = np.hstack([codes[:, None] == np.arange(len(known)) for codes, known in pairs])

        def unknown_rows(seed: int) -> Array:
            # A tree that drew a row's copy knows the row by heart, through any column.
            return kept[np.bincount(units, bags.counts(seed))[units] == 0]

        def rises(member: int) -> Array:
            rows, tree = unknown_rows(seeds[member]), self.state_.tree_model(member)
            return rises_in_loss(tree, table[rows], truth[rows], weights[rows], seeds[member])

        if copies is not None and np.mean([not len(unknown_rows(it)) for it in seeds]) > MOST_IDLE:
            raise ValueError(
                "The rows have so many copies that trees leave none of them wholly out of the bag. "
                "For oob_importances, drop the copies and fit again."
            )
        seconds = len(seeds) * np.prod(table.shape) * SECONDS_PER_ROW
        each = np.column_stack(in_parallel(rises, len(seeds), self.n_jobs, seconds))
        return Bunch(importances=each, importances_mean=each.mean(1), importances_std=each.std(1))

    def _score_trees_out_of_bag(self, X: Any, sample: Sample, old: AveragingState | None) -> None:
        is_same = old is None or old.learned(sample.targets)
        if not is_same and (self.oob_score or getattr(self, "quantiles", False)):
            raise ValueError(
                "With oob_score or quantiles, a warm start needs the same rows in the same order, "
                "and y differs from the earlier members'."
            )
        self.state_.targets_checksum = _checksum(sample.targets) if is_same else MIXED
        self._score_out_of_bag(sample.targets, self._tree_predictor(X, sample), self.n_jobs)

    def _score_out_of_bag(self, targets: Array, predict: Predictor, n_jobs: int | None) -> None:
        if not self.oob_score:
            return
        state = self.state_
        means = state.bags.out_of_bag_means(state.seeds, predict, state.width, n_jobs)
        if state.classes is None:
            state.oob_predictions = self._decide(means)
        elif isinstance(state.classes, list):
            state.oob_probabilities = np.stack(state.by_output(means), axis=2)
        else:
            state.oob_probabilities = means
        state.oob_score = self._score_of(means[state.bags.is_kept], targets)

    def _score_of(self, means: Array, targets: Array) -> float:
        is_scored = ~np.isnan(means[:, 0])
        if not is_scored.all():
            warnings.warn(
                "Some inputs do not have OOB scores: every member drew "
                f"{np.count_nonzero(~is_scored)} of the rows. Their estimates are NaN, "
                "and oob_score_ leaves them out. Raise n_estimators.",
                stacklevel=6,
            )
        if not is_scored.any():
            return np.nan
        default = _exact_matches if isinstance(self, Classifier) else r2_score
        metric = self.oob_score if callable(self.oob_score) else default
        return metric(self.state_.labels(targets[is_scored]), self._decide(means[is_scored]))

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each member, the positions of the rows that it drew, with repeats."""
        return [*map(self.state_.bags.rows, self.state_.seeds)]


def _checksum(targets: Array) -> int:
    return zlib.crc32(targets.astype("<f8").tobytes())


def _exact_matches(truth: Array, guesses: Array) -> float:
    return float((truth == guesses).reshape(len(truth), -1).all(axis=1).mean())
