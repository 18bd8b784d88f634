"""Where gradient boosting's scores start: at a constant, or at the predictions of `init`."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.members import (
    check_weights,
    fit_member,
    indexable,
    matched,
    member_outputs,
    rows_of,
    weighing,
)
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.tables import dense


class Start(NamedTuple):
    initial: BaseEstimator | None  # fitted; its scores replace the baseline
    baseline: Array
    link: int  # all that a fitted model needs of its loss, which may be a user's function

    def scores(self, owner: Estimator, X: Any, row_count: int) -> Array:
        outputs = member_outputs(self.initial, matched(owner, X), owner.state_.classes)
        scores = dense(links.unlinked(outputs, self.link))
        if scores.shape != (row_count, len(self.baseline)):
            raise ValueError(
                f"init gave predictions of shape {outputs.shape} for {row_count} rows."
            )
        return scores

    def check_scores(self, scores: Array, loss: object) -> None:
        if self.link == links.EXPONENTIAL and scores.min() <= np.log(links.SMALLEST):
            raise ValueError(
                f"loss={loss!r} works on logarithms, and init predicts zero or less for some "
                "rows. Use an init whose predictions are positive, such as PoissonRegressor."
            )

    def as_dummy(self, classes: Any) -> BaseEstimator:
        """Restate the baseline as the dummy estimator that scikit-learn would have fitted."""
        start = links.linked(self.baseline[None], self.link)[0]
        if classes is None:
            return DummyRegressor().fit([[0]], start)
        return DummyClassifier().fit(classes[:, None], classes, start)


def fitted_init(
    owner: Estimator, init: BaseEstimator, X: Any, y: Any, rows: Array, weights: Array
) -> BaseEstimator:
    """Fit a copy of `init` to these rows of the input, which have these weights."""
    is_weighted = weights.min() < weights.max()
    if is_weighted:
        check_weights(owner, init)
    options = weighing(init, weights if is_weighted else None)
    return fit_member(
        clone(init, safe=False), rows_of(indexable(X), rows), np.ravel(y)[rows], options
    )
