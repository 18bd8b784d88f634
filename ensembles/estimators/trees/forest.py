"""Random forests and extremely randomised trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ensembles.estimators.core.base import Classifier, Sample, all_or_nothing
from ensembles.estimators.core.checks import check_mean
from ensembles.estimators.core.parameters import RULES, Rule, one_of
from ensembles.estimators.core.state import ModelState, State
from ensembles.estimators.inputs.columns import Encoded
from ensembles.estimators.inputs.targets import balancing_weights
from ensembles.estimators.trees.averaging import Averaging, AveragingState
from ensembles.estimators.trees.quantiles import QuantileRegressor, QuantileState
from ensembles.estimators.trees.shaping import TreeModel, mean_of
from ensembles.estimators.trees.tree import (
    CLASS_CRITERIA,
    NUMBER_CRITERIA,
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    tree_like,
)
from ensembles.learn.common.copies import common_copies
from ensembles.learn.common.splits import Splitter
from ensembles.learn.exact.workspace import COARSE, RANDOM
from ensembles.machine.compiling import Array
from ensembles.model.predict import Model
from ensembles.model.trees import join

FOLDS = 5


@dataclass(kw_only=True, eq=False, repr=False)
class ForestState(ModelState, QuantileState, AveragingState):
    model: Model

    def check(self) -> None:
        super().check()
        check_mean(self.model, len(self.seeds))


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(Averaging, TreeModel):
    """What all forests share."""

    criterion: str = ""

    state_type: ClassVar[type[State]] = ForestState

    _multi_output: ClassVar[bool] = True
    _search: ClassVar[int] = COARSE

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest. `y` may have several columns."""
        if self.max_samples is not None and not self.bootstrap:
            raise ValueError(
                "max_samples needs bootstrap=True. Without it every tree gets every row."
            )
        self.state_: ForestState
        old = self.state_ if self.__sklearn_is_fitted__() else None
        sample = self._sample(X, y, sample_weight, self.categorical_features)
        bags, seeds, new = self._plan_bags(sample.weights, sample.is_kept, old)
        problem = self._problem(sample, self.criterion, self._search, self.n_features_in_)
        features = np.arange(self.n_features_in_)

        def draw(seed: int) -> tuple[Array, Array]:
            weights = bags.counts(seed) if self.bootstrap else sample.weights
            if getattr(self, "class_weight", None) == "balanced_subsample":
                weights = weights * balancing_weights(sample.targets, weights)
            return weights, features

        model = mean_of(self._grow(old, problem, new, draw), sample.state)
        self.state_ = ForestState(**sample.state.shared, model=model, bags=bags, seeds=seeds)
        self._score_trees_out_of_bag(X, sample, old)
        if isinstance(self, ForestRegressor) and self.quantiles:
            copies = common_copies(sample.table, sample.targets[:, 0])
            self._learn_spread(sample, self._held_out_predictions(X, sample, copies), copies)
        return self

    @property
    def estimator(self) -> DecisionTree:
        """An unfitted tree with the forest's parameters."""
        tree = DecisionTreeClassifier if isinstance(self, Classifier) else DecisionTreeRegressor
        return tree_like(self, tree, splitter="random" if self._search == RANDOM else "best")

    @property
    def estimator_(self) -> DecisionTree:
        """The same as `estimator`, once the forest is fitted."""
        check_is_fitted(self)
        return self.estimator

    @property
    def estimators_(self) -> tuple[DecisionTree, ...]:
        """The trees, as fitted `DecisionTree` views. Assign a list of them to change the forest."""
        state = self.state_
        if state.cache is None:
            template = self.estimator
            # A tuple, since predictions would not follow a change made in place.
            state.cache = tuple(
                template._showing(state.tree_model(at).trees, state, seed)
                for at, seed in enumerate(state.seeds)
            )
        return state.cache

    @estimators_.setter
    def estimators_(self, members: Sequence[DecisionTree]) -> None:
        if not len(members) or any(_knowledge(member) != _knowledge(self) for member in members):
            raise ValueError(
                "estimators_ must be trees with this forest's columns, levels and classes."
            )
        model = mean_of(join([member.state_.model.trees for member in members]), self.state_)
        seeds = [it.random_state if isinstance(it.random_state, int) else 0 for it in members]
        self.state_ = replace(self.state_, model=model, seeds=seeds, spread=None, support=None)

    def apply(self, X: Any) -> Array:
        """Return the node at which each row ends in each tree."""
        return self._leaves(X)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, Array]:
        """Return a [row, node] matrix of the nodes that rows pass, and each tree's first node."""
        return self._paths(X), self._trees.roots.copy()


def _knowledge(model: object) -> Any:
    """Return what trees must agree on, to be averaged."""
    if not isinstance(model, TreeModel):
        return None
    state = model.state_
    return state.columns, [some.tolist() for some in state.classes_by_output], state.outputs


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Forest, Classifier):
    """What forests of classifiers share.

    Args:
        criterion: `"gini"`, or `"entropy"`, which is also called `"log_loss"`.
        class_weight: A dict of weights by class, a list of them for several outputs, `"balanced"`,
            or `"balanced_subsample"`, which balances each tree's own draw.
    """

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: Any = None

    _rules: ClassVar[dict[str, Rule]] = CLASS_CRITERIA | {
        "class_weight": (*RULES["class_weight"], one_of("balanced_subsample"))
    }

    def _class_weight(self) -> Any:
        return None if self.class_weight == "balanced_subsample" else self.class_weight


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Forest, QuantileRegressor):
    """What forests of regressors share.

    Args:
        criterion: `"squared_error"`, or `"poisson"` for counts.
    """

    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0

    _rules: ClassVar[dict[str, Rule]] = NUMBER_CRITERIA

    def _held_out_predictions(self, X: Any, sample: Sample, copies: Array | None) -> Array:
        """Predict each row by trees that learned no copy of it: these, or those of five folds."""
        if self.bootstrap and copies is None:
            seeds, predict = self.state_.seeds, self._tree_predictor(X, sample)
            means = self.state_.bags.out_of_bag_means(seeds, predict, self.n_outputs_, self.n_jobs)
            return means[sample.is_kept]
        means = np.full(sample.targets.shape, np.nan)
        given = Encoded(sample.state.columns, sample.table)
        forest = clone(self).set_params(
            quantiles=False, oob_score=False, warm_start=False, verbose=0
        )
        splitter = Splitter(sample.targets[:, 0], False, copies)
        for is_held, _ in splitter.splits(FOLDS, FOLDS, self._seeds(1)[0]).folds:
            forest.fit(given, sample.targets, sample.weights * ~is_held)
            means[is_held] = forest.state_.model.predict(sample.table[is_held], self.n_jobs)
        return means


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(ForestClassifier):
    """The mean class shares of trees on bootstrap samples, split among a few random columns."""


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(ForestRegressor):
    """The mean of trees on bootstrap samples, each split among `max_features` random columns."""


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(ForestClassifier):
    """The mean class shares of trees that try one random threshold for each column drawn."""

    bootstrap: bool = False

    _search: ClassVar[int] = RANDOM


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(ForestRegressor):
    """The mean of trees that try one random threshold for each column that they draw."""

    bootstrap: bool = False

    _search: ClassVar[int] = RANDOM
