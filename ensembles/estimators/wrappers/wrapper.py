"""What the wrappers share. Each takes its task from the estimator inside it."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import Tags, get_tags

from ensembles.machine.compiling import Array


@dataclass(eq=False, repr=False)
class Wrapper(BaseEstimator):
    estimator: Any

    def _fitted(self, X: Any, y: Any, **options: Any) -> Any:
        fitted = clone(self.estimator).fit(X, y, **options)
        # A search has done its work, and would only slow each prediction.
        return getattr(fitted, "best_estimator_", fitted)

    @property
    def classes_(self) -> Array:
        """A classifier's sorted labels."""
        return self.estimator_.classes_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier, or the R² of a regressor."""
        task = ClassifierMixin if is_classifier(self) else RegressorMixin
        return task.score(self, X, y, sample_weight)

    def warm_up(self) -> Self:
        """Prepare the estimator inside for serving."""
        if hasattr(self.estimator_, "warm_up"):
            self.estimator_.warm_up()
        return self

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)
