"""The combiner behind `final_estimator="non_negative"`: one weight for each member."""

from typing import Self

import numpy as np
from scipy.optimize import nnls
from sklearn.base import BaseEstimator

from ensembles.machine.compiling import Array


class NonNegativeCombiner(BaseEstimator):
    """Least squares with weights that are not negative and sum to one (Breiman, 1996).

    For classes that is the blend of probabilities with the lowest Brier score.

    Attributes:
        coef_: Each member's weight.
    """

    def __init__(self, classes: Array | None = None) -> None:
        self.classes = classes

    def _by_member(self, features: Array) -> Array:
        """Return the members' outputs as [row, member, output]."""
        width = 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)
        return features.reshape(len(features), features.shape[1] // width, width)

    def fit(self, features: Array, y: Array, sample_weight: Array | None = None) -> Self:
        each = self._by_member(features)
        truth = y[:, None] if self.classes is None else y[:, None] == self.classes[-each.shape[2] :]
        errors = each - truth[:, None]
        if sample_weight is not None:
            errors *= np.sqrt(sample_weight)[:, None, None]
        errors = errors.transpose(0, 2, 1).reshape(-1, each.shape[1])
        # A blend's error is the blend of the errors. Asking also for a sum near one only scales the
        # best weights, so dividing by their sum gives the exact constrained solution.
        system = np.vstack([errors / (np.linalg.norm(errors) or 1), np.ones(each.shape[1])])
        weights = nnls(system, np.append(np.zeros(len(errors)), 1))[0]
        self.coef_ = weights / weights.sum()
        return self

    def _blend(self, features: Array) -> Array:
        return (self._by_member(features) * self.coef_[:, None]).sum(axis=1)

    def predict_proba(self, features: Array) -> Array:
        blend = self._blend(features).clip(0, 1)
        is_binary = self.classes is not None and len(self.classes) == 2
        return np.hstack([1 - blend, blend]) if is_binary else blend

    def predict(self, features: Array) -> Array:
        if self.classes is None:
            return self._blend(features)[:, 0]
        return self.classes[self.predict_proba(features).argmax(axis=1)]
