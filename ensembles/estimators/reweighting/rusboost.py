"""RUSBoost (Seiffert, Khoshgoftaar, Van Hulse and Napolitano, 2010)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ensembles.estimators.reweighting.reweighting import (
    CHANCE_MARGIN,
    SMALLEST_WEIGHT,
    ReweightingClassifier,
    Round,
    at_chance,
    normalised,
    overruling,
)
from ensembles.estimators.reweighting.trainers import Trainer
from ensembles.machine.compiling import Array
from ensembles.model.predict import Model


@dataclass(kw_only=True, eq=False, repr=False)
class RUSBoostClassifier(ReweightingClassifier):
    """AdaBoost.M2 for rare classes: each member sees a sample in which common classes are cut down.

    Members must have `predict_proba`; the default is a tree of depth 1. `estimator_errors_` holds
    their pseudo-losses. Probabilities are the members' mean, so they overstate rare classes.

    Args:
        learning_rate: Multiplies each member's weight, and so the change in the rows' weights.
        sampling_ratio: The least that the rarest class may be of any other, in each sample.
    """

    learning_rate: float = 1.0
    sampling_ratio: float = 1.0

    _method: ClassVar[str] = "predict_proba"

    def _rounds(self, trainer: Trainer, seeds: list[int]) -> Iterator[Round]:
        rows, alphas = np.arange(len(trainer.targets)), list[float]()
        groups = [rows[trainer.targets == own] for own in np.unique(trainer.targets)]
        # Each pair of a row and a wrong class has a weight.
        is_wrong = trainer.targets[:, None] != np.arange(max(self.n_classes_, 2))
        log_weights = np.log(trainer.weights)[:, None] + np.zeros(is_wrong.shape)
        for seed in seeds:
            weights = normalised(np.where(is_wrong, log_weights, -np.inf)) * is_wrong
            sampled = self._undersample(groups, weights.sum(axis=1), seed)
            member, outputs = trainer.fit(seed, sampled)
            losses = (1 - outputs[rows, trainer.targets][:, None] + outputs) / 2
            error = float(np.average(losses, weights=weights)) if self.n_classes_ > 1 else 0.0
            if error < SMALLEST_WEIGHT:
                yield Round(member, overruling(alphas), 0.0)
                return
            # An unlucky sample does not end the fit, since the next one will differ.
            if error < 0.5 - CHANCE_MARGIN:
                alphas.append(self.learning_rate * math.log((1 - error) / error))
                yield Round(member, alphas[-1], error)
                log_weights += alphas[-1] * losses
        if not alphas:
            yield at_chance(self, member, error)

    def _undersample(self, groups: list[Array], weights: Array, seed: int) -> Array:
        generator = np.random.default_rng(seed)
        size = int(min(map(len, groups)) / self.sampling_ratio)
        rows = np.concatenate(
            [generator.choice(group, min(size, len(group)), replace=False) for group in groups]
        )
        return np.bincount(rows, weights[rows] / weights[rows].sum(), len(weights))

    def _votes(self, outputs: Array, member: int) -> Array:
        return outputs

    def _probabilities(self, scores: Array, total: float) -> Array:
        return scores / scores.sum(axis=1, keepdims=True)

    def _linear(self, joint: Model) -> Model:
        return replace(joint, divisor=float(joint.trees.values[joint.trees.roots[:-1]].sum()))
