"""Bagging over any estimator. Over our own trees it is a forest, and is grown as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ensembles.estimators.core.base import (
    Classifier,
    Regressor,
    Seed,
    all_or_nothing,
    flattened,
    logarithms,
)
from ensembles.estimators.core.members import (
    check_member,
    check_weights,
    columns_of,
    fit_to_rows,
    matched,
    member_outputs,
    narrow_tags,
    read_for_members,
    rows_of,
    run_tasks,
    seeded,
    taught_classes,
    taught_targets,
    weighing,
)
from ensembles.estimators.core.metadata import mapping, routed
from ensembles.estimators.core.parameters import Rule, count_of, fraction, whole
from ensembles.estimators.trees.averaging import Averaging
from ensembles.estimators.trees.tree import (
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    is_own_tree,
    own_tree,
)
from ensembles.learn.exact.workspace import COARSE
from ensembles.machine.compiling import Array
from ensembles.model.predict import Model
from ensembles.model.trees import Trees


def _fit_to_bag(
    member: Any, X: Any, y: Any, options: dict[str, Any], rows: Array, features: Array | None
) -> Any:
    """Every task takes the same `X`, so joblib sends it to a worker only once."""
    return fit_to_rows(member, columns_of(X, features), y, options, rows)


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

    _rules: ClassVar[dict[str, Rule]] = {"max_features": (whole(1), fraction("(0, 1]"))}

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit the members. Under metadata routing, they get the `fit_params` that they request."""
        template = self._template()
        is_warm = self.__sklearn_is_fitted__()
        check_member(self, template, "predict", classifies=isinstance(self, Classifier))
        if is_warm and type(template) is not type(self.estimator_):
            raise ValueError("A warm start cannot change the kind of estimator.")
        self.estimator_: Any = template
        if not is_warm:
            self._model: Model | None = None
            self._others: list[Any] = []
            self._features: list[Array | None] = []
        options = routed(self, "fit", fit_params, "estimator", "fit")
        if not is_own_tree(self, template):
            self._fit_others(X, y, sample_weight, options, is_warm)
        elif options:
            raise ValueError("Give the trees their weights as the sample_weight of bagging itself.")
        else:
            self._grow_trees(X, y, sample_weight, is_warm)
        return self

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier() if isinstance(self, Classifier) else DecisionTreeRegressor()

    def _draw_features(self, seed: int) -> Array | None:
        """Return a member's columns, or None if it has them all."""
        total = self._columns.count or 1  # a list of texts is one column
        count = count_of(self.max_features, total)
        if count > total:
            raise ValueError(f"max_features is {count}, but X has only {total} columns.")
        if count == total and not self.bootstrap_features:
            return None
        generator = np.random.default_rng(seed)
        return np.sort(generator.choice(total, count, replace=self.bootstrap_features))

    def _positions(self, features: Array | None) -> Array:
        return np.arange(self._columns.count) if features is None else features

    def _grow_trees(self, X: Any, y: Any, sample_weight: Any, is_warm: bool) -> None:
        tree, sample, factors = own_tree(self, self.estimator_, X, y, sample_weight)
        seeds = self._plan_bags(sample.weights, sample.is_kept, is_warm)
        drawn = {seed: self._draw_features(seed) for seed in seeds.tolist()}
        if self._bags.takes_all:  # weights have had no say in the draw, so they count here
            factors = factors * sample.weights

        def draw(seed: int) -> tuple[Array, Array]:
            return _weighed(self._bags.counts(seed), factors), self._positions(drawn[seed])

        problem = tree._own_problem(
            sample, COARSE, count_of(self.max_features, self._columns.count)
        )
        old = [] if self._model is None else [self._model.trees]
        self._model = tree._mean_of(self._grow(old, problem, seeds, draw))
        self._tree = tree
        self._features = self._features + [drawn[seed] for seed in seeds.tolist()]
        self._score_trees_out_of_bag(X, sample)

    def _fit_others(
        self, X: Any, y: Any, sample_weight: Any, options: dict[str, Any], is_warm: bool
    ) -> None:
        X, targets, weights = read_for_members(self, X, y, sample_weight)
        self._taught: Any = self._taught if is_warm else taught_classes(self, self.estimator_)
        is_kept = weights > 0
        labels = taught_targets(self, targets, self._taught)
        seeds = self._plan_bags(weights[is_kept], is_kept, is_warm).tolist()
        drawn = [self._draw_features(seed) for seed in seeds]

        def task(seed: int, features: Array | None) -> Any:
            member = seeded(self.estimator_, seed)
            rows, row_weights = self._bag_for(member, seed, weights)
            given = options | weighing(member, row_weights)
            return delayed(_fit_to_bag)(member, X, labels, given, rows, features)

        self._others = self._others + run_tasks(self, map(task, seeds, drawn), len(seeds))
        self._features = self._features + drawn
        self._score_out_of_bag(
            targets[is_kept], lambda at, rows: self._ask(at, rows_of(X, rows), self._method, {}), 1
        )

    def _bag_for(self, member: Any, seed: int, weights: Array) -> tuple[Array, Array | None]:
        """Return the rows to fit a member to, and any weights for all rows."""
        bags, kept = self._bags, np.flatnonzero(weights)
        if bags.takes_all and bags.weights is not None:
            check_weights(self, member)
            return kept, weights
        if not has_fit_parameter(member, "sample_weight"):
            return bags.rows(seed), None
        return kept, np.bincount(kept, bags.counts(seed), len(weights))

    @property
    def _method(self) -> str:
        """What is asked of members."""
        has_probabilities = isinstance(self, Classifier) and hasattr(
            self._template(), "predict_proba"
        )
        return "predict_proba" if has_probabilities else "predict"

    @property
    def _parts(self) -> list[Any]:
        return [self._model, *self._others]

    def _ask(self, at: int, X: Any, method: str, options: dict[str, Any]) -> Array:
        X = columns_of(X, self._features[at])
        return member_outputs(self._others[at], X, self._taught, method, **options)

    def _mean(self, X: Any, caller: str, params: dict[str, Any]) -> Array:
        """Average the members' answers to what the method `caller` asks of them."""
        self._require_fit()
        if self._model is not None and not params:
            return self._model.predict(self._table(X), self.n_jobs)
        method = caller if caller == "decision_function" else self._method
        options = routed(self, caller, params, "estimator", method)
        X = matched(self, X)
        tasks = (delayed(self._ask)(at, X, method, options) for at in range(len(self._others)))
        # Each task holds the whole ensemble, which must not be sent to another process.
        answers = Parallel(self.n_jobs, require="sharedmem", return_as="generator")(tasks)
        return sum(answers, np.zeros(1)) / len(self._others)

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
        self._require_fit()
        if self._model is None:
            return self._others
        if "_members" not in vars(self):
            trees = self._model.trees
            # A tuple, since predictions would not follow a change to it.
            self._members = tuple(self._view(trees, at) for at in range(trees.tree_count))
        return self._members

    def _view(self, trees: Trees, at: int) -> DecisionTree:
        tree = trees.between(at, at + 1)
        features = self._features[at]
        seed = self._member_seeds[at]
        if features is None:
            return self._tree._showing(tree, seed)
        view = self._tree._showing(tree.among(features), seed)
        return view._adopt(self, self._columns.take(features))

    @property
    def estimators_features_(self) -> list[Array]:
        """For each member, the positions of the columns that it drew."""
        self._require_fit()
        return [self._positions(features) for features in self._features]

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
