"""Single decision trees."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Bunch

from ensembles.estimators.core.base import Classifier, Estimator, Regressor, Sample, all_or_nothing
from ensembles.estimators.core.checks import check_mean
from ensembles.estimators.core.parameters import Rule, one_of
from ensembles.estimators.core.state import Learned, ModelState, State
from ensembles.estimators.inputs.targets import class_weights
from ensembles.estimators.trees.shaping import TreeModel, mean_of
from ensembles.estimators.trees.tree_view import TreeView
from ensembles.learn.common.pruning import pruning_path
from ensembles.learn.exact.forest import grow_forest
from ensembles.learn.exact.workspace import EXACT, RANDOM, Problem
from ensembles.machine.compiling import Array
from ensembles.model.trees import Trees

CLASS_CRITERIA: dict[str, Rule] = {"criterion": (one_of("gini", "entropy", "log_loss"),)}
NUMBER_CRITERIA: dict[str, Rule] = {"criterion": (one_of("squared_error", "poisson"),)}


@dataclass(kw_only=True, eq=False, repr=False)
class TreeState(ModelState):
    max_features: int

    def check(self) -> None:
        super().check()
        check_mean(self.model, 1)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(TreeModel):
    """What the two kinds of decision tree share.

    Args:
        criterion: The impurity that splits reduce.
        splitter: `"best"` tries every threshold, and `"random"` draws one for each column.
    """

    criterion: str = ""
    splitter: str = "best"

    state_type: ClassVar[type[State]] = TreeState
    max_features_ = Learned("max_features")

    _multi_output: ClassVar[bool] = True

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. `y` may have several columns."""
        sample = self._sample(X, y, sample_weight, self.categorical_features)
        problem = self._own_problem(sample, EXACT, self.n_features_in_)
        everything = sample.weights, np.arange(self.n_features_in_)
        tree = grow_forest(problem, self._seeds(1), lambda _: everything, 1, lambda: None)
        self.state_ = self._state_of(tree, sample.state)
        return self

    def _own_problem(self, sample: Sample, best_search: int, feature_count: int) -> Problem:
        search = best_search if self.splitter == "best" else RANDOM
        return self._problem(sample, self.criterion, search, feature_count)

    def _state_of(self, tree: Trees, state: State) -> TreeState:
        drawn = self._features_per_split(state.columns.count)
        return TreeState(**state.shared, model=mean_of(tree, state), max_features=drawn)

    def _within(self, ensemble: State) -> State:
        """Take over an ensemble's knowledge of the data, to grow or to show its trees."""
        classes = ensemble.classes if isinstance(self, Classifier) else None
        return State(columns=ensemble.columns, outputs=ensemble.outputs or 1, classes=classes)

    def _showing(self, tree: Trees, ensemble: State, seed: int | None = None) -> Self:
        """Return a fitted copy that is a view of one tree of an ensemble."""
        view, tree = copy.copy(self), tree._replace(outputs=np.zeros(1, np.int64))
        view.state_ = self._state_of(tree, self._within(ensemble))
        view.random_state = seed
        return view

    @property
    def tree_(self) -> TreeView:
        """The tree's nodes, as arrays."""
        self.state_.cache = self.state_.cache or TreeView(self.state_)
        return self.state_.cache

    def get_depth(self) -> int:
        """Return the most splits between the root and a leaf."""
        return int(self._trees.depths().max())

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return (len(self._trees.nodes) + 1) // 2

    def apply(self, X: Any) -> Array:
        """Return the node of `tree_` at which each row ends."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """Return a [row, node] matrix with a 1 at each node that the row passes."""
        return self._paths(X)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the `ccp_alphas` at which a tree on this data shrinks, and its `impurities`."""
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning_path(unpruned._trees)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A decision tree that predicts classes.

    Args:
        criterion: `"gini"`, or `"entropy"`, which is also called `"log_loss"`.
        class_weight: A dict of weights by class, a list of them for several outputs, or
            `"balanced"`, which gives every class the same total weight.
    """

    criterion: str = "gini"
    class_weight: Any = None

    _rules: ClassVar[dict[str, Rule]] = CLASS_CRITERIA


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A decision tree that predicts numbers.

    Args:
        criterion: `"squared_error"`, or `"poisson"` for counts.
    """

    criterion: str = "squared_error"

    _rules: ClassVar[dict[str, Rule]] = NUMBER_CRITERIA


OWN_TREES = (DecisionTreeClassifier, DecisionTreeRegressor)


def own_tree(
    owner: Estimator, template: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[DecisionTree, Sample, Array]:
    """Read the data for an ensemble of copies of `template`, and its class weights by row."""
    tree = clone(template).set_params(n_jobs=owner.n_jobs)
    tree._check_parameters()
    if owner.categorical_features is not None:
        tree.categorical_features = owner.categorical_features
    sample = owner._sample(X, y, sample_weight, tree.categorical_features)
    sample = sample._replace(state=tree._within(sample.state))
    factors = np.ones(len(sample.weights))
    if getattr(tree, "class_weight", None) is not None:
        classes = sample.state.classes_by_output
        factors = class_weights(tree.class_weight, classes, sample.targets, sample.weights)
    return tree, sample, factors


def is_own_tree(owner: Estimator, template: Any) -> bool:
    is_own = type(template) in OWN_TREES
    if not is_own and owner.categorical_features is not None:
        raise ValueError(
            "categorical_features applies to this library's trees. "
            f"Set it on {type(template).__name__} itself."
        )
    return is_own


def tree_like(owner: Estimator, tree: type[DecisionTree], **changes: Any) -> DecisionTree:
    """Make a tree with those of an ensemble's parameters that trees have."""
    names = tree().get_params().keys() - {"random_state", "class_weight"}
    return tree(**{name: getattr(owner, name) for name in names if hasattr(owner, name)} | changes)
