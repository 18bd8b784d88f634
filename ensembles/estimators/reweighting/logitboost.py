"""LogitBoost (Friedman, Hastie and Tibshirani, 2000, algorithms 3 and 6)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ensembles.estimators.reweighting.reweighting import (
    SMALLEST_WEIGHT,
    ReweightingClassifier,
    Round,
)
from ensembles.estimators.reweighting.trainers import Trainer
from ensembles.estimators.trees.tree import DecisionTreeRegressor
from ensembles.machine.compiling import Array


@dataclass(kw_only=True, eq=False, repr=False)
class LogitBoostClassifier(ReweightingClassifier):
    """Newton steps on log loss, each taken by a weighted regression.

    The members are regressors, by default trees of depth 1. With more than two classes each round
    has one for each class. `estimator_errors_` holds their weighted squared errors.

    Args:
        learning_rate: The share of each step that is taken.
        max_response: The cap on a row's working response, which limits the pull of a row that the
            model is sure of and has wrong. The paper suggests 2 to 4.
    """

    learning_rate: float = 1.0
    max_response: float = 4.0

    _has_class_members: ClassVar[bool] = False
    _normalises_weights: ClassVar[bool] = False

    def _default_member(self) -> Any:
        return DecisionTreeRegressor(max_depth=1)

    def _members_per_round(self) -> int:
        return self.n_classes_ if self.n_classes_ > 2 else 1

    def _rounds(self, trainer: Trainer, seeds: list[int]) -> Iterator[Round]:
        scores = np.zeros((len(trainer.targets), self.n_classes_))
        per_round = self._members_per_round()
        for at, seed in enumerate(seeds):
            if at % per_round == 0:
                probabilities = np.clip(
                    self._probabilities(scores, 1.0), SMALLEST_WEIGHT, 1 - SMALLEST_WEIGHT
                )
            own = self._class_of(at)
            chance = probabilities[:, own]
            response = np.where(trainer.targets == own, 1 / chance, 1 / (chance - 1))
            response = response.clip(-self.max_response, self.max_response)
            weights = trainer.weights * chance * (1 - chance)
            member, outputs = trainer.fit(seed, weights, response=response)
            error = float(np.average((outputs[:, 0] - response) ** 2, weights=weights))
            yield Round(member, self.learning_rate, error)
            scores += self._votes(outputs, at) * self.learning_rate

    def _class_of(self, member: int) -> int:
        return member % self.n_classes_ if self.n_classes_ > 2 else self.n_classes_ - 1

    def _votes(self, outputs: Array, member: int) -> Array:
        count = self.n_classes_
        centred = (np.arange(count) == self._class_of(member)) - 1 / count
        return outputs * (centred * (count - 1) / count if count > 2 else centred)
