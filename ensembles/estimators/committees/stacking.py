"""Stacking (Wolpert, 1992): a final model learns from the members' out-of-fold predictions."""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import check_is_fitted

from ensembles.estimators.committees.combiner import NonNegativeCombiner
from ensembles.estimators.committees.committee import Committee, CommitteeState, Job
from ensembles.estimators.committees.cross_fitting import (
    Split,
    check_row_order,
    fold_features,
    splits_of,
)
from ensembles.estimators.committees.meta_features import features_of, label_outputs, with_columns
from ensembles.estimators.core.base import Classifier, NotASumError, Regressor, all_or_nothing
from ensembles.estimators.core.checks import check_counts_match
from ensembles.estimators.core.members import (
    check_member,
    check_weights,
    fit_member,
    gives_numbers,
    member_classes,
    member_outputs,
    member_targets,
    read_for_members,
    rows_of,
    run_tasks,
    weighing,
)
from ensembles.estimators.core.metadata import is_requested, is_routing, mapping, routed
from ensembles.estimators.core.state import Classes, Fitted, Learned, State, flattened
from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.inputs.targets import places_among
from ensembles.machine.compiling import Array
from ensembles.model import links

METHODS = ("predict_proba", "decision_function", "predict")


@dataclass(kw_only=True, eq=False, repr=False)
class StackingState(CommitteeState):
    methods: list[Annotated[str, METHODS.__contains__]]  # by member, what gives its features
    widths: list[int]  # and how many they are
    final: Fitted
    final_classes: Classes | None

    def check(self) -> None:
        super().check()
        check_counts_match(*map(len, (self.members, self.methods, self.widths)))


def _each(state: CommitteeState, inputs: list[Any], methods: list[str]) -> list[Array]:
    asked = zip(state.members, inputs, state.member_classes, methods, strict=True)
    return [features_of(*question) for question in asked]


@dataclass(kw_only=True, eq=False, repr=False)
class Members:
    """Declared apart, so that these two come first, as positional arguments."""

    estimators: list[tuple[str, Any]] = field(kw_only=False)
    final_estimator: Any = field(default=None, kw_only=False)


@dataclass(kw_only=True, eq=False, repr=False)
class Stacking(Committee, Members):
    """What both kinds of stacking share.

    Args:
        final_estimator: The model that combines the members. `"non_negative"` gives each a weight
            that is not negative, with a sum of one. `None` is logistic or ridge regression.
        cv: A number of folds, a splitter or a list of splits; `None` is five folds. Rows that no
            split tests, as in `TimeSeriesSplit`, are left out of the final model's training.
            `"prefit"` takes members that are already fitted, on other rows than these.
        passthrough: Whether the final model also sees the columns of `X`.

    Attributes:
        final_estimator_: The fitted final model.
        stack_method_: By member, the method that gives its features.
    """

    cv: Any = None
    passthrough: bool = False

    state_type: ClassVar[type[State]] = StackingState
    final_estimator_ = Learned("final")
    stack_method_ = Learned("methods")

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members and the final model. `groups` go to the splitter."""
        self._check_names()
        methods = [self._method_of(member) for member in self._active().values()]
        X, targets, weights = read_for_members(self, X, y, sample_weight)
        given = None if sample_weight is None else weights
        final = self._new_final(methods, targets, given)
        if isinstance(self.cv, str):
            rows = np.arange(len(targets))
            self._adopt_prefit(groups, fit_params)
            each = _each(self.state_, [X] * len(methods), methods)
        else:
            if groups is not None and is_requested(self, "groups"):
                fit_params["groups"] = groups
            labels = self.state_.labels(targets)
            splits = splits_of(self.cv, X, labels, weights, groups, isinstance(self, Classifier))
            jobs, shared = self._jobs(X, targets, given, fit_params)
            rows, each = self._cross_predict(jobs, shared, methods, splits)
        widths, classes = [some.shape[1] for some in each], member_classes(self.state_, final)
        self.state_: StackingState = StackingState(
            **vars(self.state_), methods=methods, widths=widths, final=final, final_classes=classes
        )
        features = self._combine(each, rows_of(X, rows) if self.passthrough else None)
        labels = member_targets(self.state_, targets[rows], classes)
        fit_member(final, features, labels, weighing(final, rows_of(given, rows)))
        if self.cv is None and groups is None and isinstance(self, Regressor):
            check_row_order(targets[:, 0], splits, lambda: (self.predict(X), self._features(X)[1]))
        return self

    def _method_of(self, member: Any) -> str:
        """Return the method that gives a member's features, and check that it has it."""
        method = getattr(self, "stack_method", "predict")
        if method == "auto":
            method = next((name for name in METHODS if hasattr(member, name)), "predict")
        classifies = isinstance(self, Classifier) and not gives_numbers(member)
        check_member(self, member, method, classifies=classifies)
        return method

    def _new_final(self, methods: list[str], targets: Array, weights: Array | None) -> Any:
        classifies = isinstance(self, Classifier)
        if self.final_estimator is None:
            return _default_final(classifies, targets, weights)
        if not isinstance(self.final_estimator, str):
            check_member(self, self.final_estimator, classifies=classifies)
            if weights is not None:
                check_weights(self, self.final_estimator)
            return clone(self.final_estimator)
        lacks_probabilities = classifies and set(methods) != {"predict_proba"}
        if self.passthrough or lacks_probabilities or isinstance(self.state_.classes, list):
            raise ValueError(
                "final_estimator='non_negative' blends predictions alone: it needs one output, "
                "passthrough=False, and predict_proba from classifiers."
            )
        return NonNegativeCombiner(member_classes(self.state_, None))

    def _adopt_prefit(self, groups: Any, fit_params: dict[str, Any]) -> None:
        """Take the members as they are."""
        if groups is not None or fit_params:
            raise ValueError(
                "cv='prefit' fits no member, so fit takes only X, y and sample_weight."
            )
        members = list(self._active().values())
        for member in members:
            check_is_fitted(member)
        self._keep(members, None)
        self.state_.member_classes = [*map(self._prefit_classes, members)]

    def _prefit_classes(self, member: Any) -> Any:
        """A member may know the same classes by their places."""
        if gives_numbers(member):
            return None
        ours = self.state_.classes
        if not isinstance(ours, np.ndarray):
            return ours
        own = np.asarray(getattr(member, "classes_", ours))
        if own.tolist() == list(range(len(ours))):
            return own
        places_among(ours, own, f"The prefit {type(member).__name__}")  # refuses other labels
        return own if len(own) == len(ours) else ours

    def _cross_predict(
        self, jobs: list[Job], shared: Columns | None, methods: list[str], splits: list[Split]
    ) -> tuple[Array, list[Array]]:
        """Fit the members. Return the rows that folds tested, and each member's features there."""
        tasks = [
            delayed(fold_features)(split, self._classes_for(job.member), method, *job)
            for job, method in zip(jobs, methods, strict=True)
            for split in splits
        ]
        starts = range(0, len(tasks), len(splits))
        tasks += [delayed(fit_member)(*job) for job in jobs]
        results = run_tasks(self, tasks, len(tasks))
        self._keep(results[-len(jobs) :], shared)
        rows = np.concatenate([test for _, test in splits])
        order = np.argsort(rows, kind="stable")
        return rows[order], [np.vstack(results[at : at + len(splits)])[order] for at in starts]

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that `fit` calls the members and the splitter, and `predict` the final model."""
        router = super().get_metadata_routing()
        if hasattr(self.cv, "get_n_splits"):
            router.add(cv=self.cv, method_mapping=mapping(fit="split"))
        return router.add(final_estimator=self._final, method_mapping=mapping(predict="predict"))

    @property
    def _final(self) -> Any:
        return getattr(self, "final_estimator_", self.final_estimator)

    def _features(self, X: Any) -> tuple[Any, list[Array]]:
        """Return `X` in the order of training, and each member's features."""
        X, inputs = self._inputs(X)
        return X, _each(self.state_, inputs, self.state_.methods)

    def _combine(self, each: list[Array], X: Any) -> Any:
        if not self.passthrough:
            return np.hstack(each)
        return with_columns(np.hstack(each), self._output_names(self.state_.widths, None), X)

    def _final_input(self, X: Any) -> Any:
        X, each = self._features(X)
        return self._combine(each, X)

    def predict(self, X: Any, **params: Any) -> Any:
        """Return the final model's prediction for each row. `params` go to its `predict`."""
        if self._is_linear() and not params:
            return self._decide(self._outputs(X))
        if is_routing():
            params = routed(self, "predict", params, "final_estimator", "predict")
        predictions = self.final_estimator_.predict(self._final_input(X), **params)
        if isinstance(self.state_.final_classes, np.ndarray):
            return self.classes_[np.searchsorted(self.state_.final_classes, np.ravel(predictions))]
        return predictions

    def _outputs(self, X: Any) -> Array:
        features = self._final_input(X)
        final = self.state_.final
        if not self._is_linear():
            return self._ask_final(features, "predict_proba")
        # scikit-learn's checks of its input would take longer than all the members together.
        scores = np.einsum("rf,of->ro", features, np.atleast_2d(final.coef_)) + final.intercept_
        if not isinstance(self, Classifier):
            return scores
        return links.linked(scores, links.LOGISTIC if scores.shape[1] == 1 else links.SOFTMAX)

    def _ask_final(self, features: Any, method: str) -> Array:
        if isinstance(self.state_.classes, list):
            return label_outputs(self.final_estimator_, features, method)
        return member_outputs(self.final_estimator_, features, self.state_.final_classes, method)

    def _is_linear(self) -> bool:
        """Say whether the final model's answers follow from its coefficients by the usual link."""
        final = self.state_.final
        if self.passthrough:
            return False
        if type(final) is not LogisticRegression:
            return type(final) is RidgeCV
        return len(final.classes_) == self.state_.class_count

    def _blend_weights(self) -> tuple[Array, Array | float]:
        final, is_linear = self.state_.final, self._is_linear() and isinstance(self, Regressor)
        if not (is_linear or isinstance(final, NonNegativeCombiner)):
            raise NotASumError(f"its final estimator is {type(final).__name__}")
        return np.ravel(final.coef_), getattr(final, "intercept_", 0.0)

    def transform(self, X: Any) -> Any:
        """Return what the final model sees: the members' predictions, then any columns of `X`."""
        return self._final_input(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`."""
        passed = self._input_names(input_features)
        return np.array(
            self._output_names(self.state_.widths, input_features) + passed * self.passthrough,
            object,
        )


def _default_final(classifies: bool, targets: Array, weights: Array | None) -> Any:
    """scikit-learn's, with the penalty lessened where small weights or units would let it rule."""
    unit = 1.0 if weights is None else min(1.0, float(weights[weights > 0].mean()))
    if classifies:
        return LogisticRegression(alpha=unit)
    unit *= min(1.0, float(np.cov(targets[:, 0], aweights=weights, ddof=0)) or 1.0)
    return RidgeCV(tuple(float(alpha * unit) for alpha in RidgeCV().alphas))


def _final_has(method: str) -> Any:
    def check(stack: Stacking) -> bool:
        if isinstance(stack._final, str):
            return hasattr(NonNegativeCombiner, method)
        return hasattr(LogisticRegression if stack._final is None else stack._final, method)

    return available_if(check)


@dataclass(kw_only=True, eq=False, repr=False)
class StackingClassifier(Stacking, Classifier):
    """A classifier that learns from the out-of-fold predictions of others.

    `y` may be a matrix of zeros and ones, with a column for each label. A member may be a
    regressor, which learns each row's place in `classes_`.

    Args:
        stack_method: What is asked of members: `"predict_proba"`, `"decision_function"`,
            `"predict"`, or `"auto"` for the first of those that each has.
    """

    stack_method: str = "auto"

    def _takes_outputs(self, y: Any) -> bool:
        return is_multilabel(y)

    @_final_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Return the final model's probabilities."""
        return self._outputs(X)

    @_final_has("predict_proba")
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`."""
        return super().predict_log_proba(X)

    @_final_has("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Return the final model's `decision_function`."""
        return flattened(self._ask_final(self._final_input(X), "decision_function"))


@dataclass(kw_only=True, eq=False, repr=False)
class StackingRegressor(Stacking, Regressor):
    """A regressor that learns from the out-of-fold predictions of others."""
