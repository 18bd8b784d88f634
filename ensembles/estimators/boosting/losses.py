"""From a boosted estimator's parameters to its loss."""

import numpy as np

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.parameters import FUNCTION, one_of
from ensembles.learn.boosting.grower import Examples
from ensembles.learn.losses.custom import Custom, CustomForNumbers
from ensembles.learn.losses.loss import Loss
from ensembles.learn.losses.names import FOR_CLASSES, FOR_NUMBERS

CLASS_LOSSES = (one_of(*FOR_CLASSES), FUNCTION)
NUMBER_LOSSES = (one_of(*FOR_NUMBERS), FUNCTION)


def checked_loss(estimator: Estimator, examples: Examples) -> Loss:
    classes = sum(estimator.state_.class_counts)
    if classes and np.ptp(examples.targets[~examples.is_validation]) == 0:
        raise ValueError(
            "y contains 1 class among the rows that have weight, "
            "but boosting needs at least 2 classes."
        )
    named, custom = (FOR_CLASSES, Custom) if classes else (FOR_NUMBERS, CustomForNumbers)
    kind = custom if callable(estimator.loss) else named[estimator.loss]
    loss = kind(**vars(estimator) | {"classes": classes})
    loss.check(examples.targets)
    return loss
