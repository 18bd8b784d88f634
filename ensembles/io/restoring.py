"""Once an estimator has its fields: check that they agree, and derive what the file leaves out."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ensembles.estimators.boosting.gradient_boosting import GradientBoosting
from ensembles.estimators.committees.committee import Committee
from ensembles.estimators.committees.stacking import Stacking
from ensembles.estimators.core.base import Classifier, Estimator
from ensembles.estimators.reweighting.reweighting import Reweighting
from ensembles.estimators.trees.bagging import Bagging
from ensembles.estimators.trees.forest import Forest
from ensembles.estimators.trees.quantiles import QuantileRegressor, Spread, Support
from ensembles.estimators.trees.shaping import TreeModel
from ensembles.estimators.trees.tree import DecisionTree
from ensembles.io.archive import require
from ensembles.io.trees import check_model
from ensembles.model.links import output_width
from ensembles.model.predict import Model


def restore(estimator: Estimator) -> None:
    estimator._check_parameters()
    estimator._remember(estimator._columns)
    if isinstance(estimator, Classifier):
        counts = [*map(len, estimator._classes)]
        estimator.n_classes_ = counts if len(counts) > 1 else counts[0]
    if model := vars(estimator).get("_model"):  # one from the file, not one that a step derives
        width = output_width(model.link, len(model.baseline))
        require(width == _width(estimator), "the trees do not give the estimator's outputs")
    for ancestor in reversed(type(estimator).__mro__):
        if step := STEPS.get(ancestor):
            step(estimator)
    if model := getattr(estimator, "_model", None):
        check_model(model, estimator._columns)


def _spread(regressor: Any) -> None:
    columns = replace(regressor._columns, count=regressor._columns.count + 1, labels=None)
    if "_spread" in vars(regressor):
        distances, levels, rungs = regressor._spread = Spread(*regressor._spread)
        check_model(distances, columns)
        is_rising = all((steps[1:] >= steps[:-1]).all() for steps in (levels, rungs))
        is_sound = len(distances.baseline) == 2 and distances.trees.values.min() >= 0
        require(is_sound and is_rising and len(levels) == len(rungs) > 0, "bad spread")
    if "_support" in vars(regressor):
        bounds, masses, chances = regressor._support = Support(*regressor._support)
        if chances is not None:
            check_model(chances, columns)
        is_sound = len(masses) == (0 if chances is None else len(chances.baseline))
        is_rising = bool(np.isfinite(masses).all() and (np.diff(masses) > 0).all())
        require(
            is_sound and is_rising and len(bounds) == 2 and bounds[0] <= bounds[1], "bad support"
        )


def _width(estimator: Any) -> int:
    """Count the probabilities or numbers that an estimator, ours or a linear one, gives a row."""
    if hasattr(estimator, "classes_"):
        return sum(map(len, getattr(estimator, "_classes", [estimator.classes_])))
    if hasattr(estimator, "coef_"):
        return len(np.atleast_2d(estimator.coef_))
    return getattr(estimator, "n_outputs_", 1)


def _check_counts(*counts: int) -> None:
    require(counts[0] and len(set(counts)) == 1, "the members and their descriptions do not match")


def _check_mean(model: Model, count: int) -> None:
    """Views of single trees are made from a mean, and each must fill all of its scores."""
    _check_counts(count, model.trees.tree_count)
    require(model.trees.values.shape[1] == len(model.baseline), "a tree lacks some scores")


def _check_readers(members: list[Any], kind: type[TreeModel], columns: Any) -> None:
    """These members are handed rows that were encoded for them, and check nothing themselves."""
    require(
        all(isinstance(member, kind) and member._columns == columns for member in members),
        "a member does not have its ensemble's columns",
    )


def _bagging(bagging: Any) -> None:
    _check_counts(len(bagging._member_seeds), len(bagging._features))
    for features in (some for some in bagging._features if some is not None):
        is_sound = features[0] >= 0 and (features[1:] >= features[:-1]).all()
        require(is_sound and features[-1] < max(bagging._columns.count, 1), "bad member_columns")
    if bagging._model is None:
        _check_counts(len(bagging._features), len(bagging._others))
        require(hasattr(bagging, "_taught"), "member_classes is missing")
        return
    _check_mean(bagging._model, len(bagging._features))
    bagging._tree._adopt(bagging, bagging._columns)
    for at, features in enumerate(bagging._features):
        if features is not None:
            tree = bagging._model.trees.between(at, at + 1)
            require(np.isin(tree.features[tree.branches], features).all(), "bad member_columns")


def _boosting(booster: Any) -> None:
    model, rounds = booster._model, len(booster._losses)
    _check_counts(rounds, sum(count for count, _, _ in booster._styles))
    _check_counts(rounds * len(model.baseline), model.trees.tree_count)
    if booster._init is not None:  # its outputs replace the baseline
        is_alike = hasattr(booster._init, "classes_") == isinstance(booster, Classifier)
        require(is_alike and _width(booster._init) <= _width(booster), "bad initial estimator")
    booster._styles = [(tree, rate) for count, tree, rate in booster._styles for _ in range(count)]
    booster._losses = list(booster._losses)
    booster.n_estimators_ = rounds
    booster._baseline = model.baseline
    booster._link = model.link
    booster.n_trees_per_iteration_ = len(model.baseline)


def _reweighting(booster: Any) -> None:
    members, says = booster.estimators_, booster.estimator_weights_
    _check_counts(len(members), len(says[: len(members)]))
    require(np.isfinite(says).all(), "a member's say is not finite")
    if isinstance(booster.estimator_, DecisionTree):
        _check_readers(members, DecisionTree, booster._columns)
    booster._join_members()


def _committee(committee: Any) -> None:
    members, shares = committee.estimators_, committee._shares
    _check_counts(*map(len, (members, shares, committee._names, committee._classes_by_member)))
    sharing = [member for member, does in zip(members, shares, strict=True) if does]
    _check_readers(sharing, TreeModel, committee._shared_columns)
    named = dict(zip(committee._names, members, strict=True))
    committee.named_estimators_ = Bunch(
        **{name: named.get(name, "drop") for name, _ in committee._pairs()}
    )


STEPS: dict[type, Callable[[Any], None]] = {
    DecisionTree: lambda tree: _check_mean(tree._model, 1),
    Forest: lambda forest: _check_mean(forest._model, len(forest._member_seeds)),
    QuantileRegressor: _spread,
    Bagging: _bagging,
    GradientBoosting: _boosting,
    Reweighting: _reweighting,
    Committee: _committee,
    Stacking: lambda stack: _check_counts(
        *map(len, (stack.estimators_, stack.stack_method_, stack._widths))
    ),
}
