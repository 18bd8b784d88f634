"""The losses that boosted estimators take, and the targets that each allows."""

from typing import Any

import numpy as np

from ensembles.estimators.core.base import Classifier
from ensembles.estimators.core.parameters import FUNCTION, one_of
from ensembles.estimators.inputs.targets import check_counts
from ensembles.learn.boosting.histogram_grower import Examples
from ensembles.learn.losses.loss import Loss, classification_loss, regression_loss

CLASS_LOSSES = (one_of("log_loss", "exponential"), FUNCTION)
NUMBER_LOSSES = (
    one_of("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma"),
    FUNCTION,
)


def checked_loss(estimator: Any, examples: Examples) -> Loss:
    name, targets = estimator.loss, examples.targets
    if isinstance(estimator, Classifier):
        if np.ptp(targets[~examples.is_validation]) == 0:
            raise ValueError(
                "y contains 1 class among the rows that have weight, "
                "but boosting needs at least 2 classes."
            )
        return classification_loss(name, estimator.n_classes_)
    if name == "poisson":
        check_counts(targets, "loss='poisson'")
    if name == "gamma" and targets.min() <= 0:
        raise ValueError("loss='gamma' needs a target y whose every value is positive.")
    return regression_loss(name, float(estimator.alpha))
