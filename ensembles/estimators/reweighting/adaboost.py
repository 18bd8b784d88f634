"""AdaBoost: SAMME (Zhu, Zou, Rosset and Hastie, 2009) and AdaBoost.R2 (Drucker, 1997)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ensembles.estimators.core.base import Regressor
from ensembles.estimators.core.parameters import Rule, one_of
from ensembles.estimators.inputs.targets import read_weights
from ensembles.estimators.reweighting.reweighting import (
    CHANCE_MARGIN,
    Reweighting,
    ReweightingClassifier,
    Round,
    at_chance,
    normalised,
    overruling,
)
from ensembles.estimators.reweighting.trainers import Trainer
from ensembles.estimators.trees.tree import DecisionTreeRegressor
from ensembles.learn.common.sampling import Lottery
from ensembles.machine.compiling import Array
from ensembles.model.predict import Model
from ensembles.model.tables import blocks
from ensembles.model.trees import join

LOSSES: dict[str, Callable[[Array], Array]] = {
    "linear": lambda shares: shares,
    "square": np.square,
    "exponential": lambda shares: -np.expm1(-shares),
}


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(ReweightingClassifier):
    """A weighted vote of classifiers, each fitted with more weight on the last one's mistakes.

    The default member is a tree of depth 1. Probabilities are squeezed toward even odds, as
    scikit-learn's are, so calibrate them before you rely on them.

    Args:
        learning_rate: Multiplies each member's weight, and so the change in the rows' weights.
    """

    learning_rate: float = 1.0

    def _rounds(self, trainer: Trainer, seeds: list[int]) -> Iterator[Round]:
        log_weights, alphas = np.log(trainer.weights), list[float]()
        rivals = len(np.unique(trainer.targets)) - 1
        for seed in seeds:
            weights = normalised(log_weights)
            member, outputs = trainer.fit(seed, weights)
            is_missed = outputs.argmax(axis=1) != trainer.targets
            error = float(np.average(is_missed, weights=weights))
            chance = rivals / (rivals + 1)
            if not is_missed.any():
                yield Round(member, overruling(alphas), 0.0)
                return
            if error > chance + CHANCE_MARGIN and not alphas:
                raise ValueError(
                    "The first member of AdaBoostClassifier is worse than random, "
                    "so it cannot be boosted."
                )
            if error > chance - CHANCE_MARGIN:
                if not alphas:
                    yield at_chance(self, member, error)
                return
            alphas.append(self.learning_rate * math.log(rivals * (1 - error) / error))
            yield Round(member, alphas[-1], error)
            log_weights = np.log(weights) + alphas[-1] * is_missed

    def _votes(self, outputs: Array, member: int) -> Array:
        is_chosen = outputs.argmax(axis=1)[:, None] == np.arange(self.n_classes_)
        return np.where(is_chosen, 1.0, -1 / max(self.n_classes_ - 1, 1))

    def _decision(self, scores: Array, total: float) -> Array:
        return super()._decision(scores / total, total)

    def _probabilities(self, scores: Array, total: float) -> Array:
        return super()._probabilities(scores / (total * max(scores.shape[1] - 1, 1)), total)

    def _linear(self, joint: Model) -> Model:
        return replace(super()._linear(joint), divisor=float(max(self.n_classes_ - 1, 1)))

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Array]:
        """Given the training data again, yield the weights that each member was fitted with."""
        outputs, labels = self._member_outputs(X), np.ravel(y)
        weights = read_weights(sample_weight, len(labels))
        is_kept = weights > 0
        log_weights = np.log(weights[is_kept])
        for some, alpha in zip(outputs, self.estimator_weights_, strict=False):
            weights[is_kept] = normalised(log_weights)
            yield weights.copy()
            log_weights = np.log(weights[is_kept]) + alpha * (self._decide(some) != labels)[is_kept]


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(Reweighting, Regressor):
    """The weighted median of regressors, each fitted to a draw that favours the last one's misses.

    The default member is a tree of depth 3.

    Args:
        learning_rate: Multiplies each member's weight, and so the change in the rows' weights.
        loss: How an error, as a share of the largest, counts: `"linear"`, `"square"` or
            `"exponential"`.
    """

    learning_rate: float = 1.0
    loss: str = "linear"

    _rules: ClassVar[dict[str, Rule]] = {"loss": (one_of(*LOSSES),)}
    _has_class_members: ClassVar[bool] = False

    def _default_member(self) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _rounds(self, trainer: Trainer, seeds: list[int]) -> Iterator[Round]:
        log_weights, alphas = np.log(trainer.weights), list[float]()
        for seed in seeds:
            weights = normalised(log_weights)
            counts = Lottery.of(weights).counts(len(weights), seed)
            member, outputs = trainer.fit(seed, counts, are_counts=True)
            misses = np.abs(outputs[:, 0] - trainer.targets)
            if not misses.any():
                yield Round(member, overruling(alphas), 0.0)
                return
            losses = LOSSES[self.loss](misses / misses.max())
            error = float(np.average(losses, weights=weights))
            if error >= 0.5:
                if not alphas:
                    yield at_chance(self, member, error)
                return
            alphas.append(self.learning_rate * math.log((1 - error) / error))
            yield Round(member, alphas[-1], error)
            log_weights = np.log(weights) + alphas[-1] * losses

    def _joined(self) -> Model:
        trees = join([member.state_.model.trees for member in self.estimators_])
        return Model(
            trees._replace(outputs=np.arange(trees.tree_count)), np.zeros(trees.tree_count)
        )

    def _each(self, X: Any) -> Array:
        if (model := self._joint_model()) is None:
            return np.hstack([*self._member_outputs(X)])
        return model.predict(self._table(X), self.n_jobs)

    def _median(self, each: Array) -> Array:
        medians = np.empty((len(each), 1))
        for part in blocks(each):
            order = each[part].argsort(axis=1)
            running = self.state_.alphas[order].cumsum(axis=1)
            rows = np.arange(len(order))
            middle = (running >= running[:, -1:] / 2).argmax(axis=1)
            medians[part, 0] = each[part][rows, order[rows, middle]]
        return medians

    def _outputs(self, X: Any) -> Array:
        return self._median(self._each(X))

    def _staged_outputs(self, X: Any) -> Iterator[Array]:
        each = self._each(X)
        return (self._median(each[:, : count + 1]) for count in range(each.shape[1]))
