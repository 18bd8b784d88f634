"""Estimators as a file's fields: our own by their state, and others by their public attributes."""

import copy
import inspect
import re
from functools import cache
from typing import Any

import numpy as np
from sklearn import linear_model, model_selection, svm

import ensembles
from ensembles.estimators.core.base import Estimator, restored
from ensembles.estimators.core.checks import require
from ensembles.io.schema import state_fields, state_from
from ensembles.machine.compiling import Array

PUBLIC_FITTED = re.compile(r"[A-Za-z]\w*_")

_GENERALISED = ("GammaRegressor", "PoissonRegressor", "TweedieRegressor")
_BINARISING = ("RidgeClassifier", "RidgeClassifierCV")
_LINEAR = (
    "ARDRegression", "BayesianRidge", "ElasticNet", "ElasticNetCV", "HuberRegressor", "Lars",
    "LarsCV", "Lasso", "LassoCV", "LassoLars", "LassoLarsCV", "LassoLarsIC", "LinearRegression",
    "LogisticRegression", "LogisticRegressionCV", "OrthogonalMatchingPursuit", "Perceptron",
    "QuantileRegressor", "Ridge", "RidgeCV", "SGDClassifier", "SGDRegressor", "TheilSenRegressor",
    *_GENERALISED, *_BINARISING,
)  # fmt: skip
_SPLITTERS = (
    "GroupKFold", "KFold", "LeaveOneGroupOut", "LeaveOneOut", "PredefinedSplit", "ShuffleSplit",
    "StratifiedGroupKFold", "StratifiedKFold", "StratifiedShuffleSplit", "TimeSeriesSplit",
)  # fmt: skip

LINEAR: list[type] = [
    svm.LinearSVC,
    svm.LinearSVR,
    *(getattr(linear_model, name) for name in _LINEAR),
]
SPLITTERS: list[type] = [getattr(model_selection, name) for name in _SPLITTERS]


def own_classes() -> list[type]:
    public = (getattr(ensembles, name) for name in ensembles.__all__)
    return [kind for kind in public if isinstance(kind, type) and issubclass(kind, Estimator)]


@cache
def _parameter_names(kind: Any) -> list[str]:
    return list(inspect.signature(kind).parameters)


def _parameters(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in _parameter_names(instance.__class__)}


def own_fields(estimator: Estimator) -> dict[str, Any]:
    fitted = state_fields(estimator.state_) if hasattr(estimator, "state_") else {}
    return {"parameters": _parameters(estimator), "fitted": fitted}


def own_from(kind: type[Estimator], fields: dict[str, Any]) -> Estimator:
    """A parameter that is newer than the file takes its default."""
    estimator = kind(**fields["parameters"])
    if not fields["fitted"]:
        return estimator
    return restored(estimator, state_from(kind.state_type, fields["fitted"], kind.__name__))


def plain_fields(instance: Any) -> dict[str, Any]:
    fitted = {name: it for name, it in vars(instance).items() if PUBLIC_FITTED.fullmatch(name)}
    fields: dict[str, Any] = {"parameters": _parameters(instance), "fitted": fitted}
    if fitted and type(instance) in LINEAR and type(instance).__name__ in _BINARISING:
        # Only a prediction's shape tells several labels from as many classes.
        nameless = copy.copy(instance)
        vars(nameless).pop("feature_names_in_", None)
        fields["multilabel"] = nameless.predict(np.zeros((1, instance.n_features_in_))).ndim == 2
    return fields


def plain_from(kind: type, fields: dict[str, Any]) -> Any:
    """A parameter that the class has since lost is dropped: scikit-learn retires some each year."""
    known, fitted = _parameter_names(kind), fields["fitted"]
    instance = kind(**{name: it for name, it in fields["parameters"].items() if name in known})
    require(all(map(PUBLIC_FITTED.fullmatch, fitted)), f"its {kind.__name__} has a private field")
    vars(instance).update(fitted)
    if fitted and kind in LINEAR:
        _restore_linear(instance, fields.get("multilabel", False))
    return instance


def _restore_linear(model: Any, is_multilabel: bool) -> None:
    name = type(model).__name__
    scores, columns = np.atleast_2d(model.coef_).shape
    if name in _GENERALISED + _BINARISING:
        twin = vars(_fitted_twin(model, is_multilabel))
        vars(model).update({key: it for key, it in twin.items() if key.startswith("_")})
    classes = len(model.classes_) if hasattr(model, "classes_") else scores
    require(
        scores
        and (classes == scores or (classes, scores) == (2, 1))
        and columns == model.n_features_in_
        and np.shape(model.intercept_) in ((), (1,), (scores,)),
        f"the coefficients of its {name} have the wrong shape",
    )


def _fitted_twin(model: Any, is_multilabel: bool) -> Any:
    """Some predict through private state, which any fit with their link or labels gives."""
    kind = type(model)
    twin = kind(**{key: it for key, it in _parameters(model).items() if key in ("link", "power")})
    y: Array = np.ones(2)
    if kind.__name__ in _BINARISING:
        labels = model.classes_
        y = np.eye(2, len(labels), dtype=int) if is_multilabel else np.repeat(labels[:2], 2)
    return twin.fit(np.arange(len(y))[:, None], y)
