"""What forests and bagging share: members fitted to random draws of the rows, then averaged."""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import Bunch

from ensembles.estimators.core.base import Classifier, Ensemble, Sample
from ensembles.estimators.core.parameters import check_warm_size, count_of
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

    def _plan_bags(self, weights: Array, is_kept: Array, is_warm: bool) -> Array:
        """Set up the draws, and return the seeds of the members that are still to be fitted."""
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True, or no row is out of the bag.")
        if self.oob_score and np.ptp(getattr(self, "n_classes_", 0)):
            raise ValueError("oob_score needs the same number of classes in every output of y.")
        uneven = None if weights.min() == weights.max() else weights
        bags = Bags(is_kept, uneven, self._draw_count(weights), self.bootstrap)
        needs_bags = self.oob_score or getattr(self, "quantiles", False)
        if is_warm and needs_bags and not bags.draws_like(self._bags):
            raise ValueError(
                "With oob_score or quantiles, a warm start needs the same rows, weights, "
                "bootstrap and max_samples, or the earlier members' out-of-bag rows are unknown."
            )
        self._bags: Bags = bags
        if not is_warm:
            self._forget("_targets_checksum")
        old = self._member_seeds if is_warm else []
        check_warm_size(self.n_estimators, len(old))
        if self.n_estimators == len(old):
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=4,
            )
        new = self._seeds(self.n_estimators)[len(old) :]
        self._member_seeds: list[int] = old + new.tolist()
        return new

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
        self, old: list[Trees], problem: Problem, seeds: Array, draw: Callable[[int], Any]
    ) -> Trees:
        """Add one of our own trees for each seed to the `old` ones."""
        parts = old.copy()
        if len(seeds):
            with self._progress(len(seeds)) as advance:
                parts.append(grow_forest(problem, seeds, draw, self.n_jobs, advance))
        return join(parts)

    def _tree_model(self, member: int) -> Model:
        return replace(
            self._model, trees=self._model.trees.between(member, member + 1), divisor=1.0
        )

    def _tree_predictor(self, X: Any, sample: Sample) -> Predictor:
        table = sample.table if sample.is_kept.all() else self._table(X)
        return lambda member, rows: self._tree_model(member).predict(table[rows], 1)

    def oob_importances(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Given the training data again, find what each column is worth on out-of-bag rows.

        A column's importance to a tree is the rise in its squared error, or its Brier score, when
        that column is shuffled among the rows that the tree left out. The result has `importances`
        as [column, tree], and their `importances_mean` and `importances_std` over the trees.
        """
        table, seeds = self._table(X), self._member_seeds
        if self._model is None or not self._bags.replace:
            raise ValueError("oob_importances needs this library's trees, and bootstrap=True.")
        if table.shape[0] != len(self._bags.is_kept):
            raise ValueError(
                f"oob_importances needs the {len(self._bags.is_kept)} rows of training, in their "
                f"order. X has {table.shape[0]}."
            )
        truth, weights = self._targets(y, sample_weight, table.shape[0], is_known=True)
        kept = np.flatnonzero(self._bags.is_kept)
        if not self._learned(truth[kept]):
            raise ValueError(
                "oob_importances needs the rows that every tree was grown on, in their order, "
                "and y differs from theirs. For other rows, use permutation_importance."
            )
        copies = common_copies(table[kept], truth[kept, 0])
        units = np.arange(len(kept)) if copies is None else copies
        if isinstance(self, Classifier):
            pairs = zip(truth.T, self._classes, strict=True)
            truth = np.hstack([codes[:, None] == np.arange(len(known)) for codes, known in pairs])

        def unknown_rows(seed: int) -> Array:
            # A tree that drew a row's copy knows the row by heart, through any column.
            return kept[np.bincount(units, self._bags.counts(seed))[units] == 0]

        def rises(member: int) -> Array:
            rows, tree = unknown_rows(seeds[member]), self._tree_model(member)
            return rises_in_loss(tree, table[rows], truth[rows], weights[rows], seeds[member])

        if copies is not None and np.mean([not len(unknown_rows(it)) for it in seeds]) > MOST_IDLE:
            raise ValueError(
                "The rows have so many copies that trees leave none of them wholly out of the bag. "
                "For oob_importances, drop the copies and fit again."
            )
        seconds = len(seeds) * np.prod(table.shape) * SECONDS_PER_ROW
        each = np.column_stack(in_parallel(rises, len(seeds), self.n_jobs, seconds))
        return Bunch(importances=each, importances_mean=each.mean(1), importances_std=each.std(1))

    def _learned(self, targets: Array) -> bool:
        """Say whether every tree was grown on these targets. Older files cannot tell."""
        checksum = _checksum(targets)
        return bool(vars(self).get("_targets_checksum", checksum) == checksum)

    def _score_trees_out_of_bag(self, X: Any, sample: Sample) -> None:
        is_same = self._learned(sample.targets)
        if not is_same and (self.oob_score or getattr(self, "quantiles", False)):
            raise ValueError(
                "With oob_score or quantiles, a warm start needs the same rows in the same order, "
                "and y differs from the earlier members'."
            )
        self._targets_checksum = _checksum(sample.targets) if is_same else MIXED
        self._score_out_of_bag(sample.targets, self._tree_predictor(X, sample), self.n_jobs)

    def _score_out_of_bag(self, targets: Array, predict: Predictor, n_jobs: int | None) -> None:
        self._forget("oob_score_", "oob_decision_function_", "oob_prediction_")
        if not self.oob_score:
            return
        width = sum(map(len, self._classes)) if isinstance(self, Classifier) else targets.shape[1]
        means = self._bags.out_of_bag_means(self._member_seeds, predict, width, n_jobs)
        if not isinstance(self, Classifier):
            self.oob_prediction_ = self._decide(means)
        elif isinstance(self.classes_, list):
            self.oob_decision_function_ = np.stack(self._by_output(means), axis=2)
        else:
            self.oob_decision_function_ = means
        self.oob_score_ = self._score_of(means[self._bags.is_kept], targets)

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
        return metric(self._labels(targets[is_scored]), self._decide(means[is_scored]))

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each member, the positions of the rows that it drew, with repeats."""
        self._require_fit()
        return [self._bags.rows(seed) for seed in self._member_seeds]


def _checksum(targets: Array) -> int:
    return zlib.crc32(targets.astype("<f8").tobytes())


def _exact_matches(truth: Array, guesses: Array) -> float:
    return float((truth == guesses).reshape(len(truth), -1).all(axis=1).mean())
