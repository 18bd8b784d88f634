"""Trees and their ensembles, with scikit-learn's interface and a Numba core."""

from ensembles.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensembles.estimators.autoboost import AutoBoostClassifier, AutoBoostRegressor
from ensembles.estimators.bagging import BaggingClassifier, BaggingRegressor
from ensembles.estimators.bias_variance import bias_variance
from ensembles.estimators.brownboost import BrownBoostClassifier
from ensembles.estimators.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensembles.estimators.gradient_boosting import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from ensembles.estimators.logitboost import LogitBoostClassifier
from ensembles.estimators.rusboost import RUSBoostClassifier
from ensembles.estimators.shap import shap_values
from ensembles.estimators.stacking import StackingClassifier, StackingRegressor
from ensembles.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ensembles.estimators.voting import VotingClassifier, VotingRegressor
from ensembles.explain.text import export_text
from ensembles.io.onnx import to_onnx
from ensembles.io.saving import load, save
from ensembles.learn.copies import copy_groups

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AutoBoostClassifier",
    "AutoBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "BrownBoostClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LogitBoostClassifier",
    "RUSBoostClassifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "bias_variance",
    "copy_groups",
    "export_text",
    "load",
    "save",
    "shap_values",
    "to_onnx",
]
