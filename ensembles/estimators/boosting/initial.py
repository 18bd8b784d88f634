"""Gradient boosting's `init`: an estimator whose predictions are the first scores."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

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


def fitted_init(booster: Any, X: Any, y: Any, rows: Array, weights: Array) -> Any:
    """Fit a copy of `init` to these rows of the input, which have these weights."""
    is_weighted = weights.min() < weights.max()
    if is_weighted:
        check_weights(booster, booster.init)
    options = weighing(booster.init, weights if is_weighted else None)
    init = clone(booster.init, safe=False)
    return fit_member(init, rows_of(indexable(X), rows), np.ravel(y)[rows], options)


def check_first_scores(booster: Any, scores: Array) -> None:
    if booster._link == links.EXPONENTIAL and scores.min() <= np.log(links.SMALLEST):
        raise ValueError(
            f"loss={booster.loss!r} works on logarithms, and init predicts zero or less for some "
            "rows. Use an init whose predictions are positive, such as PoissonRegressor."
        )


def init_scores(booster: Any, X: Any, row_count: int) -> Array:
    outputs = member_outputs(booster._init, matched(booster, X), booster._member_classes)
    scores = dense(links.unlinked(outputs, booster._link))
    if scores.shape != (row_count, len(booster._baseline)):
        raise ValueError(f"init gave predictions of shape {outputs.shape} for {row_count} rows.")
    return scores


def constant_init(booster: Any) -> Any:
    """Restate the baseline as the dummy estimator that scikit-learn would have fitted."""
    start = links.linked(booster._baseline[None], booster._link)[0]
    if is_classifier(booster):
        return DummyClassifier().fit(booster.classes_[:, None], booster.classes_, start)
    return DummyRegressor().fit([[0]], start)
