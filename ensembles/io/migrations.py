"""The kinds that release 0.1.0 wrote for `compare --save`, as what stands for them today.

Its files name classes of the harness. Those that only tuned a model give way to that model.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.wrappers.encoded import Encoded
from ensembles.estimators.wrappers.scaled import Scaled
from ensembles.io.estimators import plain_from

Fields = dict[str, Any]

RENAMED = {
    "harness.DateStyle": "DateStyle",
    "harness.NumberStyle": "NumberStyle",
    "harness.Predictor": "Predictor",
    "harness.Reading": "Reading",
    "harness.Ridge": "sklearn.RidgeCV",
}


def _inner(fields: Fields) -> Any:
    return fields["fitted"].get("fitted_", fields["parameters"]["estimator"])


def _calibrated(fields: Fields) -> Scaled:
    scaled = Scaled(clone(_inner(fields)), fields["fitted"].get("sharpness_", 1.0))
    scaled.estimator_ = _inner(fields)
    return scaled


def _encoded(fields: Fields) -> Encoded:
    parameters, fitted = fields["parameters"], dict(fields["fitted"])
    parameters["categorical_features"] = parameters.pop("categorical")
    if fitted:  # It compared the rows' own level numbers, and never counted their columns.
        fitted |= {"estimator_": fitted.pop("fitted_"), "columns_": Columns(0, None)}
    return plain_from(Encoded, {"parameters": parameters, "fitted": fitted})


def _logistic(fields: Fields) -> LogisticRegression:
    fitted = fields["fitted"]
    if fitted:
        weights, offsets = fitted["weights_"].T, fitted["offsets_"]
        if len(offsets) == 2:  # Each class had half of the one score.
            weights, offsets = np.diff(weights, axis=0), np.diff(offsets)
        fitted = {"classes_": fitted["classes_"], "n_features_in_": weights.shape[1]}
        fitted |= {"coef_": weights, "intercept_": offsets}
    parameters = {"alpha": fields["parameters"]["penalty"]}
    return plain_from(LogisticRegression, {"parameters": parameters, "fitted": fitted})


REBUILT: dict[str, Callable[[Fields], Any]] = {
    "harness.Blocked": _inner,
    "harness.Calibrated": _calibrated,
    "harness.Encoded": _encoded,
    "harness.Labelled": _inner,
    "harness.Logistic": _logistic,
    "harness.Stopped": _inner,
    "harness.Tuned": _inner,
}
