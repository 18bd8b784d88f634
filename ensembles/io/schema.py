"""What a file holds of each fitted estimator. A class has the fields of all its ancestors.

The names on the left are a promise to every file that exists: add to them, and never change one.
The attributes on the right are free to change. A field that older files lack must be optional.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from ensembles.estimators.boosting.autoboost import AutoBoost
from ensembles.estimators.boosting.gradient_boosting import GradientBoosting
from ensembles.estimators.committees.committee import Committee
from ensembles.estimators.committees.stacking import METHODS, Stacking
from ensembles.estimators.core.base import Classifier, Estimator
from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.reweighting.brownboost import BrownBoostClassifier
from ensembles.estimators.reweighting.reweighting import Reweighting
from ensembles.estimators.trees.averaging import Averaging
from ensembles.estimators.trees.bagging import Bagging
from ensembles.estimators.trees.bags import Bags
from ensembles.estimators.trees.quantiles import QuantileRegressor
from ensembles.estimators.trees.shaping import TreeModel
from ensembles.estimators.trees.tree import DecisionTree
from ensembles.model.predict import Model

Test = Callable[[Any], bool]


class Field(NamedTuple):
    attribute: str
    accepts: Test
    is_optional: bool = False
    written: Callable[[Any], Any] = lambda value: value  # `restoring` undoes this


def a(*types: type) -> Test:
    return lambda value: isinstance(value, types)


def array(kinds: str, *ranks: int) -> Test:
    return lambda value: a(np.ndarray)(value) and value.dtype.kind in kinds and value.ndim in ranks


def list_of(test: Test) -> Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


def or_none(test: Test) -> Test:
    return lambda value: value is None or test(value)


def is_labels(value: Any) -> bool:
    return array("biufUSO", 1)(value) and len(value) > 0


def is_classes(value: Any) -> bool:
    return is_labels(value) or (list_of(is_labels)(value) and len(value) > 1)


def is_fitted(value: Any) -> bool:
    return a(BaseEstimator)(value) and any(name.endswith("_") for name in vars(value))


def is_run(value: Any) -> bool:
    count, tree, rate = value
    return a(int)(count) and count > 0 and a(DecisionTree)(tree) and a(int, float)(rate)


def is_spread(value: Any) -> bool:
    distances, *ladder = value
    return a(Model)(distances) and len(ladder) == 2 and list_of(array("f", 1))(ladder)


def is_support(value: Any) -> bool:
    *numbers, chances = value
    return len(numbers) == 2 and list_of(array("f", 1))(numbers) and or_none(a(Model))(chances)


def runs(styles: list[tuple[DecisionTree, float]]) -> list[list[Any]]:
    return [[len([*rounds]), *style] for style, rounds in groupby(styles)]


FIELDS: dict[type, dict[str, Field]] = {
    Estimator: {
        "columns": Field("_columns", a(Columns)),
        "outputs": Field("n_outputs_", a(int), is_optional=True),
    },
    Classifier: {"classes": Field("classes_", is_classes)},
    TreeModel: {"model": Field("_model", a(Model))},
    DecisionTree: {"max_features": Field("max_features_", a(int))},
    Averaging: {
        "bags": Field("_bags", a(Bags)),
        "seeds": Field("_member_seeds", list_of(a(int))),
        "targets_checksum": Field("_targets_checksum", a(int), is_optional=True),
        "oob_score": Field("oob_score_", a(int, float, np.ndarray), is_optional=True),
        "oob_probabilities": Field("oob_decision_function_", array("f", 2, 3), is_optional=True),
        "oob_predictions": Field("oob_prediction_", array("f", 1, 2), is_optional=True),
    },
    Bagging: {
        "template": Field("estimator_", a(BaseEstimator)),
        "model": Field("_model", or_none(a(Model))),
        "tree": Field("_tree", a(DecisionTree), is_optional=True, written=clone),
        "members": Field("_others", list_of(is_fitted)),
        "member_columns": Field("_features", list_of(or_none(array("i", 1)))),
        "member_classes": Field("_taught", or_none(is_classes), is_optional=True),
    },
    QuantileRegressor: {
        "spread": Field("_spread", is_spread, is_optional=True, written=list),
        "support": Field("_support", is_support, is_optional=True, written=list),
    },
    AutoBoost: {
        "model": Field("_model", a(Model)),
        "validation_score": Field("validation_score_", a(float)),
        "says": Field("member_weights_", array("f", 1)),
        "member_rounds": Field("member_rounds_", array("i", 1)),
        "importances": Field("feature_importances_", array("f", 1)),
    },
    GradientBoosting: {
        "initial": Field("_init", or_none(is_fitted)),
        "max_features": Field("max_features_", a(int)),
        "split_seed": Field("_split_seed", a(int)),
        "rounds": Field("_styles", list_of(is_run), written=runs),
        "first_losses": Field("_first_losses", array("f", 1)),
        "losses": Field("_losses", array("f", 2), written=np.array),
        "train_scores": Field("train_score_", array("f", 1)),
        "validation_scores": Field("validation_score_", array("f", 1), is_optional=True),
        "oob_scores": Field("oob_scores_", array("f", 1), is_optional=True),
        "oob_score": Field("oob_score_", a(float), is_optional=True),
        "oob_improvements": Field("oob_improvement_", array("f", 1), is_optional=True),
    },
    Reweighting: {
        "template": Field("estimator_", a(BaseEstimator)),
        "members": Field("estimators_", list_of(is_fitted)),
        "says": Field("estimator_weights_", array("f", 1)),
        "errors": Field("estimator_errors_", array("f", 1)),
    },
    BrownBoostClassifier: {"time_left": Field("time_left_", a(float))},
    Committee: {
        "members": Field("estimators_", list_of(is_fitted)),
        "names": Field("_names", list_of(a(str))),
        "member_classes": Field("_classes_by_member", list_of(or_none(is_classes))),
        "shared_columns": Field("_shared_columns", or_none(a(Columns))),
        "shares": Field("_shares", list_of(a(bool))),
    },
    Stacking: {
        "methods": Field("stack_method_", list_of(METHODS.__contains__)),
        "widths": Field("_widths", list_of(a(int))),
        "final": Field("final_estimator_", is_fitted),
        "final_classes": Field("_final_classes", or_none(is_classes)),
    },
}


def fields_of(kind: type) -> dict[str, Field]:
    tables = (FIELDS.get(ancestor, {}) for ancestor in reversed(kind.__mro__))
    return {name: field for table in tables for name, field in table.items()}
