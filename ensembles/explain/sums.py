"""Any estimator whose raw prediction is a sum of trees, restated as one `Model`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensembles.estimators.committees.combiner import NonNegativeCombiner
from ensembles.estimators.committees.stacking import Stacking
from ensembles.estimators.committees.voting import Voting
from ensembles.estimators.core.base import Classifier, Estimator
from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.reweighting.adaboost import AdaBoostClassifier
from ensembles.estimators.reweighting.reweighting import Reweighting, ReweightingClassifier
from ensembles.estimators.reweighting.rusboost import RUSBoostClassifier
from ensembles.model import links
from ensembles.model.predict import Model
from ensembles.model.trees import join

ARE_LINEAR = (links.IDENTITY, links.COMPLEMENT)


class _ObstacleError(Exception):
    """Why an estimator is not a sum of trees."""


def sum_of_trees(estimator: Any, caller: str) -> Model:
    """Return a model that predicts as the estimator does, up to rounding."""
    try:
        return _restated(estimator)
    except _ObstacleError as obstacle:
        name = type(estimator).__name__
        raise ValueError(f"{caller} needs a sum of trees, and {name} is not: {obstacle}.") from None


def columns_of(estimator: Any) -> Columns:
    """Return how the trees of a sum read their input."""
    is_blend = isinstance(estimator, Voting | Stacking)
    return columns_of(estimator.estimators_[0]) if is_blend else estimator._columns


def _restated(estimator: Any) -> Model:
    if not isinstance(estimator, Estimator):
        raise _ObstacleError(f"{type(estimator).__name__} is not from this library")
    estimator._require_fit()
    if isinstance(estimator, Voting | Stacking):
        return _blend(estimator)
    if estimator._model is None:
        raise _ObstacleError(f"its members are {type(estimator.estimator_).__name__}")
    if getattr(estimator, "_init", None) is not None:
        raise _ObstacleError(f"it starts from {type(estimator._init).__name__}")
    if isinstance(estimator, ReweightingClassifier):
        return _votes(estimator)
    if isinstance(estimator, Reweighting):
        raise _ObstacleError("it takes a weighted median")
    return estimator._model


def _votes(estimator: Any) -> Model:
    """`decision_function` is linear in the votes, so it can be applied to each leaf."""
    trees = estimator._model.trees
    count = estimator.n_classes_
    if isinstance(estimator, RUSBoostClassifier):
        return Model(trees, np.zeros(count), float(trees.values[trees.roots[:-1]].sum()))
    values = estimator._decision(trees.values, estimator._says.sum()).reshape(len(trees.values), -1)
    divisor = max(count - 1, 1) if isinstance(estimator, AdaBoostClassifier) else 1
    link = links.LOGISTIC if count == 2 else links.SOFTMAX
    return Model(trees._replace(values=values), np.zeros(values.shape[1]), float(divisor), link)


def _blend(committee: Any) -> Model:
    says, intercept = _says(committee)
    members = [*map(_restated, committee.estimators_)]
    if any(columns_of(member) != columns_of(committee) for member in committee.estimators_):
        raise _ObstacleError("its members read the columns in different ways")
    if any(member.link not in ARE_LINEAR for member in members):
        raise _ObstacleError(
            "it blends its members after a logistic, softmax or exponential function"
        )
    if len({(member.link, len(member.baseline)) for member in members}) > 1:
        raise _ObstacleError("its members predict different classes")
    scales = [say / member.divisor for say, member in zip(says, members, strict=True)]
    pairs = list(zip(members, scales, strict=True))
    trees = join(
        [member.trees._replace(values=member.trees.values * scale) for member, scale in pairs]
    )
    baseline = intercept + sum(member.baseline * scale for member, scale in pairs)
    return replace(members[0], trees=trees, baseline=baseline, divisor=1.0)


def _says(committee: Any) -> tuple[Any, Any]:
    """Return each member's weight in a linear blend, and what is added to it."""
    if isinstance(committee, Voting):
        if isinstance(committee, Classifier) and committee.voting == "hard":
            raise _ObstacleError("it counts votes")
        says = (
            np.ones(len(committee.estimators_)) if committee.weights is None else committee._says()
        )
        return np.divide(says, np.sum(says)), 0.0
    final = committee.final_estimator_
    is_linear = committee._is_linear() and not isinstance(committee, Classifier)
    if not (is_linear or isinstance(final, NonNegativeCombiner)):
        raise _ObstacleError(f"its final estimator is {type(final).__name__}")
    return np.ravel(final.coef_), getattr(final, "intercept_", 0.0)
