"""Estimators as a file's fields: our own by their schema, and others by their public attributes."""

import inspect
import re
from functools import cache
from typing import Any

import numpy as np
from sklearn import linear_model, model_selection, svm
from sklearn.preprocessing import LabelBinarizer

import ensembles
from ensembles.estimators.core.base import Estimator
from ensembles.io.archive import require
from ensembles.io.restoring import restore
from ensembles.io.schema import fields_of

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
    state = vars(estimator)
    fitted = {
        name: field.written(state[field.attribute])
        for name, field in fields_of(type(estimator)).items()
        if field.attribute in state
    }
    return {"parameters": _parameters(estimator), "fitted": fitted}


def own_from(kind: type, fields: dict[str, Any]) -> Estimator:
    """A parameter that is newer than the file takes its default."""
    estimator = kind(**fields["parameters"])
    fitted = fields["fitted"]
    schema = fields_of(kind)
    if not fitted:
        return estimator
    require(fitted.keys() <= schema.keys(), f"its {kind.__name__} has fields of a newer release")
    for name, field in schema.items():
        if name in fitted or not field.is_optional:
            is_sound = name in fitted and field.accepts(fitted[name])
            require(is_sound, f"the field {name!r} of its {kind.__name__} is missing or wrong")
            vars(estimator)[field.attribute] = fitted[name]
    restore(estimator)
    return estimator


def plain_fields(instance: Any) -> dict[str, Any]:
    fitted = {name: it for name, it in vars(instance).items() if PUBLIC_FITTED.fullmatch(name)}
    fields: dict[str, Any] = {"parameters": _parameters(instance), "fitted": fitted}
    if fitted and type(instance) in LINEAR and type(instance).__name__ in _BINARISING:
        fitted["classes_"] = instance.classes_  # a property in scikit-learn 1.7
        # Nothing public tells several labels from as many classes.
        fields["multilabel"] = instance._label_binarizer.y_type_.startswith("multilabel")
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
    # These predict through private state, which follows from the rest.
    if name in _GENERALISED:
        model._base_loss = model._get_loss()
    if name in _BINARISING:
        labels = vars(model)["classes_"]
        like_y = np.eye(2, len(labels), dtype=int) if is_multilabel else labels
        model._label_binarizer = LabelBinarizer(neg_label=-1).fit(like_y)
    classes = len(model.classes_) if hasattr(model, "classes_") else scores
    require(
        scores
        and (classes == scores or (classes, scores) == (2, 1))
        and columns == model.n_features_in_
        and np.shape(model.intercept_) in ((), (1,), (scores,)),
        f"the coefficients of its {name} have the wrong shape",
    )
