"""The one `fit` of AutoEnsemble and the single models, which differ only in their learners."""

import math
import time
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ensembles.estimators.core.base import (
    Classifier,
    Estimator,
    Sample,
    Seed,
    all_or_nothing,
)
from ensembles.estimators.core.checks import check_model, require
from ensembles.estimators.core.constraints import directions_of, interactions_of
from ensembles.estimators.core.splitting import splitter_for
from ensembles.estimators.core.state import Learned, State, flattened
from ensembles.estimators.trees.quantiles import SPREAD_SHARE, QuantileRegressor, QuantileState
from ensembles.learn.auto.blending import Blender, Learner
from ensembles.learn.auto.cross_boosting import Task, validate
from ensembles.learn.auto.lineup import lineup_for
from ensembles.learn.boosting.grower import Examples
from ensembles.learn.common.copies import common_copies
from ensembles.learn.losses.classification import LogLoss
from ensembles.learn.losses.regression import Squared
from ensembles.machine.compiling import Array
from ensembles.machine.cores import one_blas_thread
from ensembles.model import links
from ensembles.model.blend import Blend

LEARNING_SHARE = 0.95  # of the time limit; the rest is for joining the members


class MemberReport(NamedTuple):
    member: str
    loss: float
    weight: float
    seconds: float


@dataclass(kw_only=True, eq=False, repr=False)
class BlendState(QuantileState):
    model: Blend
    validation_score: float
    members: list[MemberReport]

    def check(self) -> None:
        super().check()
        blend, scores = self.model, len(self.model.baseline)
        has_width = links.output_width(blend.link, scores) == self.width
        is_linked = scores == 1 or blend.link == links.SOFTMAX
        require(has_width and is_linked, "the blend does not give the estimator's outputs")
        are_sound = (chain.is_sound(self.columns.count, scores) for chain in blend.chains)
        require(all(are_sound), "a model's layers do not fit together")
        if blend.trees:
            require(len(blend.trees.baseline) == scores, "the trees lack some scores")
            check_model(blend.trees, self.columns)


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTuning(Estimator):
    """What AutoEnsemble and the single models share.

    Args:
        time_limit: The most seconds for `fit`. This is the one
            setting under which the clock can change the model.
        categorical_features: Names, positions or a mask of numeric columns that hold categories.
            Text and categorical columns need no mention.
        random_state: Seeds the folds and every draw.
        n_jobs: The most threads. `None` uses the cores that the process may use.
        verbose: Whether to show a progress bar.

    Attributes:
        validation_score_: The loss on held-out rows, as AutoBoost reports it. The same rows tuned
            the model, so it is a little hopeful. With `times`, it is the loss on the last fifth of
            a model that is fitted again without it.
    """

    time_limit: float | None = None
    categorical_features: Any = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: int = 0

    state_type: ClassVar[type[State]] = BlendState
    validation_score_ = Learned("validation_score")

    _learners: ClassVar[tuple[Learner, ...]] = ()

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None
    ) -> Self:
        """Fit. Inner splits keep each of `groups` whole, and with `times` each spell of time."""
        start, seconds = time.perf_counter(), LEARNING_SHARE * (self.time_limit or math.inf)
        share = 1 - SPREAD_SHARE * getattr(self, "quantiles", False)
        sample = self._sample(X, y, sample_weight, self.categorical_features)
        task, (fold_seed, seed) = self._task(sample), self._seeds(2).tolist()
        rows, columns = sample.table.shape
        lineup = lineup_for(rows, columns, task.loss.outputs, needs_histograms=False)
        copies = common_copies(sample.table, sample.targets[:, 0])
        splitter = splitter_for(self, sample, copies, groups, times)
        splits = splitter.splits(lineup.parts, lineup.folds, fold_seed)
        blender = Blender(task, lineup, splits, sum(self.state_.class_counts), seed, seconds)
        with one_blas_thread(), self._progress(len(self._learners)) as advance:
            blender.run([*self._learners], start + share * seconds, advance)
            blend = blender.blend()
        score, centres = validate(task, blender.judges, blender.held_out())
        score, later = validate(task, *blender.forecast()) if splits.latest else (score, None)
        self.state_: BlendState = BlendState(
            **self.state_.shared, model=blend, validation_score=score, members=_reports(blender)
        )
        if isinstance(self, QuantileRegressor) and self.quantiles:
            self._learn_spread(sample, centres, splits.units, start + seconds, later)
        return self

    def _task(self, sample: Sample) -> Task:
        targets, weights = sample.targets[:, 0], sample.weights / sample.weights.mean()
        classes, columns = sum(sample.state.class_counts), sample.state.columns
        if classes and not np.ptp(targets):
            raise ValueError(
                "y contains 1 class among the rows that have weight, "
                f"but {type(self).__name__} needs at least 2 classes."
            )
        loss, none = LogLoss(classes) if classes else Squared(), np.zeros(len(targets), bool)
        examples = Examples(sample.table, columns.is_categorical, targets, weights, none)
        free = directions_of(None, sample.state), interactions_of(None, columns)
        return Task(examples, loss, loss.best_constant(targets, weights), *free, self.n_jobs)

    def _outputs(self, X: Any, link: int | None = None) -> Array:
        return self.state_.model.predict(self._table(X), self.n_jobs, link)


def _reports(blender: Blender) -> list[MemberReport]:
    reports = []
    for it in blender.candidates:
        loss, _ = validate(blender.task, blender.judges[: it.held_out.shape[1]], it.held_out)
        reports.append(MemberReport(it.learner.name, loss, it.weight, it.seconds))
    return reports


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTuningClassifier(SelfTuning, Classifier):
    """What they share for classes.

    Args:
        class_weight: A dict of weights by class, or `"balanced"`.
    """

    class_weight: Any = None

    def decision_function(self, X: Any) -> Array:
        """Return the raw scores: one for two classes, and otherwise one for each class."""
        return flattened(self._outputs(X, links.IDENTITY))


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTuningRegressor(SelfTuning, QuantileRegressor):
    """What they share for numbers."""
