"""Bagging over any estimator. Over our own trees it is a forest, and is grown as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import EllipsisType
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ensembles.estimators.core.base import (
    Classifier,
    NotASumError,
    Regressor,
    Seed,
    all_or_nothing,
    logarithms,
)
from ensembles.estimators.core.checks import check_counts_match, check_mean, require
from ensembles.estimators.core.members import (
    check_member,
    check_weights,
    columns_of,
    fit_to_rows,
    matched,
    member_classes,
    member_outputs,
    member_targets,
    narrow_tags,
    read_for_members,
    rows_of,
    run_tasks,
    seeded,
    weighing,
)
from ensembles.estimators.core.metadata import mapping, routed
from ensembles.estimators.core.parameters import Rule, count_of, fraction, whole
from ensembles.estimators.core.state import (
    Classes,
    Fitted,
    Integers,
    Learned,
    ModelState,
    State,
    flattened,
)
from ensembles.estimators.trees.averaging import Averaging, AveragingState
from ensembles.estimators.trees.bags import Bags
from ensembles.estimators.trees.shaping import mean_of
from ensembles.estimators.trees.tree import (
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    is_own_tree,
    own_tree,
)
from ensembles.learn.exact.workspace import COARSE
from ensembles.machine.compiling import Array


def _fit_to_bag(
    member: Any, X: Any, y: Any, options: dict[str, Any], rows: Array, features: Array | None
) -> Any:
    """Every task takes the same `X`, so joblib sends it to a worker only once."""
    return fit_to_rows(member, columns_of(X, features), y, options, rows)


@dataclass(kw_only=True, eq=False, repr=False)
class BaggingState(AveragingState):
    """Our own trees are in `model`, and any other estimators in `members`."""

    template: BaseEstimator
    tree: DecisionTree | None = None  # the template as it grew the model
    members: list[Fitted]
    member_columns: list[Integers | None]  # None for all
    member_classes: Classes | EllipsisType | None = ...  # the labels that the members learned

    def check(self) -> None:
        super().check()
        check_counts_match(len(self.seeds), len(self.member_columns))
        drawn = {at: some for at, some in enumerate(self.member_columns) if some is not None}
        for features in drawn.values():
            is_sound = features[0] >= 0 and (features[1:] >= features[:-1]).all()
            require(is_sound and features[-1] < max(self.columns.count, 1), "bad member_columns")
        if self.model is None:
            check_counts_match(len(self.seeds), len(self.members))
            require(self.member_classes is not ..., "member_classes is missing")
            return
        self.check_predictor(self.model)
        check_mean(self.model, len(self.seeds))
        require(self.tree, "tree is missing")
        for at, features in drawn.items():
            tree = self.tree_model(at).trees
            require(np.isin(tree.features[tree.branches], features).all(), "bad member_columns")

    def view(self, at: int) -> DecisionTree:
        """Show one of our own trees, as if it had been fitted to its own columns alone."""
        tree, known = self.tree_model(at).trees, self
        if (features := self.member_columns[at]) is not None:
            tree, known = tree.among(features), replace(self, columns=self.columns.take(features))
        return cast(DecisionTree, self.tree)._showing(tree, known, self.seeds[at])

    def ask(self, at: int, X: Any, method: str, options: dict[str, Any]) -> Array:
        X, classes = columns_of(X, self.member_columns[at]), cast(Classes, self.member_classes)
        return member_outputs(self.members[at], X, classes, method, **options)


@dataclass(kw_only=True, eq=False, repr=False)
class Member:
    """Declared apart, so that `estimator` is the first positional argument."""

    estimator: Any = field(default=None, kw_only=False)


@dataclass(kw_only=True, eq=False, repr=False)
class Bagging(Averaging, Member):
    """What both kinds of bagging share.

    Args:
        estimator: What each member is a copy of. `None` is a fully grown decision tree.
        max_features: How many columns each member draws: a count or a share.
        bootstrap_features: Whether columns are drawn with replacement.
        categorical_features: As for a tree, where the members are this library's trees.
        n_jobs: Threads for this library's trees. For other members it has joblib's meaning.
        random_state: Seeds the draws and the members.
    """

    n_estimators: int = field(default=10, kw_only=False)
    max_features: int | float = 1.0
    bootstrap_features: bool = False
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Seed = None

    state_type: ClassVar[type[State]] = BaggingState
    estimator_ = Learned("template")

    _rules: ClassVar[dict[str, Rule]] = {"max_features": (whole(1), fraction("(0, 1]"))}

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit the members. Under metadata routing, they get the `fit_params` that they request."""
        template = self._template()
        self.state_: BaggingState
        old = self.state_ if self.__sklearn_is_fitted__() else None
        check_member(self, template, "predict", classifies=isinstance(self, Classifier))
        if old and type(template) is not type(old.template):
            raise ValueError("A warm start cannot change the kind of estimator.")
        options = routed(self, "fit", fit_params, "estimator", "fit")
        if not is_own_tree(self, template):
            self._fit_others(template, X, y, sample_weight, options, old)
        elif options:
            raise ValueError("Give the trees their weights as the sample_weight of bagging itself.")
        else:
            self._grow_trees(template, X, y, sample_weight, old)
        return self

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier() if isinstance(self, Classifier) else DecisionTreeRegressor()

    def _draw_features(self, seed: int) -> Array | None:
        """Return a member's columns, or None if it has them all."""
        total = self.state_.columns.count or 1  # a list of texts is one column
        count = count_of(self.max_features, total)
        if count > total:
            raise ValueError(f"max_features is {count}, but X has only {total} columns.")
        if count == total and not self.bootstrap_features:
            return None
        generator = np.random.default_rng(seed)
        return np.sort(generator.choice(total, count, replace=self.bootstrap_features))

    def _positions(self, features: Array | None) -> Array:
        return np.arange(self.state_.columns.count) if features is None else features

    def _grow_trees(
        self, template: DecisionTree, X: Any, y: Any, sample_weight: Any, old: BaggingState | None
    ) -> None:
        tree, sample, factors = own_tree(self, template, X, y, sample_weight)
        bags, seeds, new = self._plan_bags(sample.weights, sample.is_kept, old)
        drawn = {seed: self._draw_features(seed) for seed in new.tolist()}
        if bags.takes_all:  # weights have had no part in the draw, so they count here
            factors = factors * sample.weights

        def draw(seed: int) -> tuple[Array, Array]:
            return _weighed(bags.counts(seed), factors), self._positions(drawn[seed])

        width = count_of(self.max_features, self.n_features_in_)
        problem = tree._own_problem(sample, COARSE, width)
        model = mean_of(self._grow(old, problem, new, draw), sample.state)
        columns = (old.member_columns if old else []) + [drawn[seed] for seed in new.tolist()]
        self.state_ = BaggingState(
            **self.state_.shared, bags=bags, seeds=seeds, model=model,
            template=template, tree=tree, members=[], member_columns=columns,
        )  # fmt: skip
        self._score_trees_out_of_bag(X, sample, old)

    def _fit_others(
        self,
        template: BaseEstimator,
        X: Any,
        y: Any,
        sample_weight: Any,
        options: dict[str, Any],
        old: BaggingState | None,
    ) -> None:
        X, targets, weights = read_for_members(self, X, y, sample_weight)
        classes = old.member_classes if old else member_classes(self.state_, template)
        is_kept, labels = weights > 0, member_targets(self.state_, targets, classes)
        bags, seeds, new = self._plan_bags(weights[is_kept], is_kept, old)
        drawn = [self._draw_features(seed) for seed in new.tolist()]

        def task(seed: int, features: Array | None) -> Any:
            member = seeded(template, seed)
            rows, row_weights = self._bag_for(member, bags, seed, weights)
            given = options | weighing(member, row_weights)
            return delayed(_fit_to_bag)(member, X, labels, given, rows, features)

        members = run_tasks(self, map(task, new.tolist(), drawn, strict=True), len(new))
        if old:
            members, drawn = old.members + members, old.member_columns + drawn
        state = self.state_ = BaggingState(
            **self.state_.shared, bags=bags, seeds=seeds, model=None,
            template=template, members=members, member_columns=drawn, member_classes=classes,
        )  # fmt: skip
        self._score_out_of_bag(
            targets[is_kept], lambda at, rows: state.ask(at, rows_of(X, rows), self._method, {}), 1
        )

    def _bag_for(
        self, member: Any, bags: Bags, seed: int, weights: Array
    ) -> tuple[Array, Array | None]:
        """Return the rows to fit a member to, and any weights for all rows."""
        kept = np.flatnonzero(weights)
        if bags.takes_all and bags.weights is not None:
            check_weights(self, member)
            return kept, weights
        if not has_fit_parameter(member, "sample_weight"):
            return bags.rows(seed), None
        return kept, np.bincount(kept, bags.counts(seed), len(weights))

    @property
    def _method(self) -> str:
        """What is asked of members."""
        has_shares = isinstance(self, Classifier) and hasattr(self._template(), "predict_proba")
        return "predict_proba" if has_shares else "predict"

    def _mean(self, X: Any, caller: str, params: dict[str, Any]) -> Array:
        """Average the members' answers to what the method `caller` asks of them."""
        state = self.state_
        if state.model is not None and not params:
            return state.model.predict(self._table(X), self.n_jobs)
        method = caller if caller == "decision_function" else self._method
        options = routed(self, caller, params, "estimator", method)
        X = matched(self, X)
        tasks = (delayed(state.ask)(at, X, method, options) for at in range(len(state.members)))
        # Each task holds the whole ensemble, which must not be sent to another process.
        answers = Parallel(self.n_jobs, require="sharedmem", return_as="generator")(tasks)
        return sum(answers, np.zeros(1)) / len(state.members)

    def predict(self, X: Any, **params: Any) -> Array:
        """Predict each row of `X`. Under metadata routing, `params` go to the members."""
        return self._decide(self._mean(X, "predict", params))

    def get_metadata_routing(self) -> MetadataRouter:
        """Say which of the members' methods each of these calls. Bagging itself takes weights."""
        asked = dict.fromkeys(("predict", "predict_proba", "predict_log_proba"), self._method)
        methods = mapping(fit="fit", decision_function="decision_function", **asked)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._template(), method_mapping=methods)

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted members. Each takes only its own columns, those in `estimators_features_`."""
        state = self.state_
        if state.model is None:
            return state.members
        # A tuple, since predictions would not follow a change to it.
        state.cache = state.cache or tuple(map(state.view, range(len(state.seeds))))
        return state.cache

    @property
    def estimators_features_(self) -> list[Array]:
        """For each member, the positions of the columns that it drew."""
        return [*map(self._positions, self.state_.member_columns)]

    def _as_sum(self) -> ModelState:
        if self.state_.model is None:
            raise NotASumError(f"its members are {type(self.estimator_).__name__}")
        return ModelState(**self.state_.shared, model=self.state_.model)

    def __sklearn_tags__(self) -> Tags:
        return narrow_tags(super().__sklearn_tags__(), [self._template()])


def _weighed(counts: Array, factors: Array) -> Array:
    """Apply class weights, unless they leave a small draw with no weight at all."""
    weights = counts * factors
    return weights if weights.any() else counts


@dataclass(kw_only=True, eq=False, repr=False)
class BaggingClassifier(Bagging, Classifier):
    """The mean probabilities, or else the vote, of classifiers on draws of rows and columns."""

    def predict_proba(self, X: Any, **params: Any) -> Array:
        """Return the members' mean probabilities, or each class's share of their votes."""
        return self._mean(X, "predict_proba", params)

    def predict_log_proba(self, X: Any, **params: Any) -> Array:
        """Return the logarithms of `predict_proba`."""
        return logarithms(self._mean(X, "predict_log_proba", params))

    @available_if(lambda self: hasattr(self._template(), "decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Array:
        """Return the mean of the members' `decision_function`."""
        return flattened(self._mean(X, "decision_function", params))


@dataclass(kw_only=True, eq=False, repr=False)
class BaggingRegressor(Bagging, Regressor):
    """The mean of regressors on random draws of rows and columns."""

    _multi_output: ClassVar[bool] = True
