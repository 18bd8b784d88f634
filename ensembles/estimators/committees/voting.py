"""Voting: a weighted mean of unlike models."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import delayed

from ensembles.estimators.committees.committee import Committee
from ensembles.estimators.core.base import Classifier, NotASumError, Regressor, all_or_nothing
from ensembles.estimators.core.constraints import is_named
from ensembles.estimators.core.members import (
    check_member,
    fit_member,
    member_outputs,
    read_for_members,
    run_tasks,
)
from ensembles.estimators.core.metadata import is_routing
from ensembles.estimators.inputs.targets import read_weights
from ensembles.machine.compiling import Array


@dataclass(kw_only=True, eq=False, repr=False)
class Voting(Committee):
    """What both kinds of voting share.

    Args:
        weights: Each member's weight. `None` gives them all the same.
    """

    weights: Any = None

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit every member. `groups` and `times` go to those whose `fit` names them.

        Under metadata routing, members get just what they request, of these and of `fit_params`.
        """
        self._check_names()
        for member in self._active().values():
            check_member(self, member, self._method, classifies=isinstance(self, Classifier))
        if self.weights is not None:
            read_weights(self._weights(), len(self._active()), "weights")
        X, targets, weights = read_for_members(self, X, y, sample_weight)
        offers = {name: it for name, it in [("groups", groups), ("times", times)] if it is not None}
        if is_routing():
            fit_params, offers = fit_params | offers, {}
        given = None if sample_weight is None else weights
        jobs, shared = self._jobs(X, targets, given, fit_params, **offers)
        self._keep(run_tasks(self, (delayed(fit_member)(*job) for job in jobs), len(jobs)), shared)
        return self

    @property
    def _method(self) -> str:
        return "predict_proba" if getattr(self, "voting", None) == "soft" else "predict"

    def _weights(self) -> list[float]:
        if self.weights is None:
            return [1.0] * len(self.state_.members)
        if len(self.weights) != len(self.estimators):
            raise ValueError(
                "Number of `estimators` and weights must be equal; "
                f"got {len(self.weights)} weights, {len(self.estimators)} estimators."
            )
        if is_named(self.weights):
            if set(self.weights.keys()) != set(self.named_estimators):
                raise ValueError("weights has names, but they are not those of the estimators.")
            return [self.weights[name] for name in self._active()]
        return [
            weight
            for weight, (_, member) in zip(self.weights, self.estimators, strict=True)
            if not isinstance(member, str)
        ]

    def _each(self, X: Any) -> list[Array]:
        inputs, method, state = self._inputs(X)[1], self._method, self.state_
        asked = zip(state.members, inputs, state.member_classes, strict=True)
        return [member_outputs(*question, method) for question in asked]

    def _outputs(self, X: Any) -> Array:
        each, weights = self._each(X), self._weights()
        if self.weights is not None:
            each = [weight * outputs for weight, outputs in zip(weights, each, strict=True)]
        # Members are added one by one, so a row gets the same bits alone as in a batch.
        return sum(each[1:], each[0]) / sum(weights)

    def _blend_weights(self) -> tuple[Array, float]:
        if isinstance(self, Classifier) and self._method == "predict":
            raise NotASumError("it counts votes")
        weights = self._weights()
        return np.divide(weights, np.sum(weights)), 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class VotingClassifier(Voting, Classifier):
    """The class with most votes among classifiers, or with their highest mean probability.

    Args:
        voting: `"hard"` counts predicted classes, and `"soft"` averages probabilities.
        flatten_transform: Whether soft `transform` gives [row, member and class] rather than
            [member, row, class].
    """

    voting: str = "hard"
    flatten_transform: bool = True

    @available_if(lambda self: self.voting == "soft")
    def predict_proba(self, X: Any) -> Array:
        """Return the members' mean probabilities. Hard voting has none."""
        return self._outputs(X)

    @available_if(lambda self: self.voting == "soft")
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`."""
        return super().predict_log_proba(X)

    def transform(self, X: Any) -> Array:
        """Return each member's probabilities, or in hard voting its class's place in `classes_`."""
        each = self._each(X)
        if self.voting == "hard":
            return np.column_stack([votes.argmax(axis=1) for votes in each])
        return np.hstack(each) if self.flatten_transform else np.array(each)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`."""
        widths = [self.n_classes_ if self.voting == "soft" else 1] * len(self.estimators_)
        if self.voting == "soft" and not self.flatten_transform:
            raise ValueError(
                "get_feature_names_out is not supported when voting='soft' and "
                "flatten_transform=False."
            )
        return np.array(self._output_names(widths, input_features), object)

    @property
    def le_(self) -> LabelEncoder:
        """An encoder from classes to their places in `classes_`."""
        return LabelEncoder().fit(self.classes_)


@dataclass(kw_only=True, eq=False, repr=False)
class VotingRegressor(Voting, Regressor):
    """The mean prediction of several regressors."""

    def transform(self, X: Any) -> Array:
        """Return each member's prediction."""
        return np.hstack(self._each(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`."""
        return np.array(self._output_names([1] * len(self.estimators_), input_features), object)
