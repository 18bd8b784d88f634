"""Ensembles and single models, with scikit-learn's interface and a Numba core."""

from ensembles.estimators.boosting.autoboost import AutoBoostClassifier, AutoBoostRegressor
from ensembles.estimators.boosting.gradient_boosting import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from ensembles.estimators.committees.stacking import StackingClassifier, StackingRegressor
from ensembles.estimators.committees.voting import VotingClassifier, VotingRegressor
from ensembles.estimators.reweighting.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensembles.estimators.reweighting.brownboost import BrownBoostClassifier
from ensembles.estimators.reweighting.logitboost import LogitBoostClassifier
from ensembles.estimators.reweighting.rusboost import RUSBoostClassifier
from ensembles.estimators.trees.bagging import BaggingClassifier, BaggingRegressor
from ensembles.estimators.trees.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensembles.estimators.trees.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ensembles.estimators.tuned.autoensemble import AutoEnsembleClassifier, AutoEnsembleRegressor
from ensembles.estimators.tuned.single import (
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    NeighborsClassifier,
    NeighborsRegressor,
    NetworkClassifier,
    NetworkRegressor,
    SplineClassifier,
    SplineRegressor,
)
from ensembles.estimators.wrappers.encoded import Encoded
from ensembles.estimators.wrappers.scaled import Scaled
from ensembles.explain.bias_variance import bias_variance
from ensembles.explain.shap import shap_values
from ensembles.explain.text import export_text
from ensembles.io.onnx import to_onnx
from ensembles.io.saving import load, save
from ensembles.learn.common.copies import copy_groups
from ensembles.serving.predictor import Predictor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AutoBoostClassifier",
    "AutoBoostRegressor",
    "AutoEnsembleClassifier",
    "AutoEnsembleRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "BrownBoostClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Encoded",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "KernelClassifier",
    "KernelRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "LogitBoostClassifier",
    "NeighborsClassifier",
    "NeighborsRegressor",
    "NetworkClassifier",
    "NetworkRegressor",
    "Predictor",
    "RUSBoostClassifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Scaled",
    "SplineClassifier",
    "SplineRegressor",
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
