"""Temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ensembles.estimators.wrappers.wrapper import Wrapper
from ensembles.machine.compiling import Array


def by_class(scores: Array) -> Array:
    """Give each of two classes its half of their one score."""
    return scores.reshape(-1, 1) * (-0.5, 0.5) if scores.size == len(scores) else scores


def softmax(scores: Array) -> Array:
    """SciPy's takes twice as long on one row."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(eq=False, repr=False)
class Scaled(Wrapper):
    """A classifier whose probabilities are the softmax of another's scores, times a number.

    AdaBoost's own probabilities lie close to even odds. `compare` finds the scale that calibrates
    them on held-out rows.

    Args:
        estimator: A classifier that has `decision_function`.
        scale: What its scores are multiplied by. A larger one gives surer probabilities.

    Attributes:
        estimator_: The fitted classifier.
    """

    scale: float = 1.0

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        """Fit the classifier, with any `options` that its own `fit` takes."""
        if not self.scale > 0:
            raise ValueError(f"The 'scale' parameter must be positive. Got {self.scale!r}.")
        self.estimator_ = self._fitted(X, y, **options)
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if training had them."""
        return self.estimator_.feature_names_in_

    def predict_proba(self, X: Any) -> Array:
        """Predict probabilities in the order of `classes_`."""
        if "estimator_" not in self.__dict__:
            check_is_fitted(self)
        scores = by_class(self.estimator_.decision_function(X))
        return softmax(self.scale * scores[:, : len(self.classes_)])

    def predict(self, X: Any) -> Array:
        """Predict the most probable class of each row of `X`."""
        places = self.predict_proba(X).argmax(axis=1)
        return self.classes_[places]
