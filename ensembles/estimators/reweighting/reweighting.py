"""What AdaBoost and its relatives share: each round fits a member to reweighted rows.

Rows have weights and so do members. Where both occur, a member's is its `alpha`, as in the papers.
"""

import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from ensembles.estimators.core.base import (
    Classifier,
    Ensemble,
    Estimator,
    NotASumError,
    Seed,
    all_or_nothing,
)
from ensembles.estimators.core.checks import check_counts_match, check_model, check_readers, require
from ensembles.estimators.core.members import (
    check_member,
    check_weights,
    matched,
    member_outputs,
    narrow_tags,
)
from ensembles.estimators.core.state import Fitted, Floats, Learned, ModelState, State
from ensembles.estimators.reweighting.trainers import AnyTrainer, Trainer, TreeTrainer
from ensembles.estimators.trees.tree import (
    OWN_TREES,
    DecisionTree,
    DecisionTreeClassifier,
    is_own_tree,
)
from ensembles.machine.compiling import Array
from ensembles.model.links import LOGISTIC, SOFTMAX, linked
from ensembles.model.predict import Model
from ensembles.model.trees import join

SMALLEST_WEIGHT = float(np.finfo(float).eps)
CHANCE_MARGIN = 1e-10


class Round(NamedTuple):
    member: Any
    weight: float
    error: float


@dataclass(kw_only=True, eq=False, repr=False)
class ReweightingState(State):
    template: BaseEstimator
    members: list[Fitted]
    weights: Floats = field(metadata={"saved as": "says"})  # by round, whether or not it was run
    errors: Floats

    @property
    def alphas(self) -> Array:
        return np.asarray(self.weights[: len(self.members)])

    def check(self) -> None:
        super().check()
        check_counts_match(len(self.members), len(self.alphas))
        require(np.isfinite(self.weights).all(), "a member's weight is not finite")
        if isinstance(self.template, DecisionTree):
            check_readers(self.members, DecisionTree, self.columns)


def normalised(log_weights: Array) -> Array:
    """Make weights that sum to one. Kept as logarithms between rounds, they cannot overflow."""
    return np.maximum(softmax(log_weights), SMALLEST_WEIGHT)


def overruling(alphas: list[float]) -> float:
    """Return a perfect member's weight: the theory's is infinite, and this outvotes the rest."""
    return sum(alphas) + 1


def at_chance(owner: Estimator, member: Any, error: float) -> Round:
    """Keep a first member that is no better than chance, so that there is still a model."""
    warnings.warn(
        f"The first member of {type(owner).__name__} is no better than chance, "
        "so boosting stopped there. Use a stronger estimator.",
        stacklevel=5,
    )
    return Round(member, 1.0, error)


@dataclass(kw_only=True, eq=False, repr=False)
class Reweighting(Ensemble):
    """The parameters of AdaBoost and its relatives.

    Args:
        estimator: What each member is a copy of. `None` is a small decision tree.
        n_estimators: The most rounds.
        categorical_features: As for a tree, where the members are this library's trees.
        n_jobs: The most threads, where the members are this library's trees.
        random_state: Seeds the draws and the members.
        verbose: Whether to show a progress bar.

    Attributes:
        estimators_: The fitted members.
        estimator_weights_: Each member's weight; 0 for rounds that were not run.
        estimator_errors_: Each member's error under its round's weights; 1 for rounds not run.
    """

    estimator: Any = field(default=None, kw_only=False)
    n_estimators: int = 50
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0

    state_type: ClassVar[type[ReweightingState]] = ReweightingState
    estimator_ = Learned("template")
    estimators_ = Learned("members")
    estimator_weights_ = Learned("weights")
    estimator_errors_ = Learned("errors")

    _method: ClassVar[str] = "predict"  # what is asked of members
    _has_class_members: ClassVar[bool] = True
    _normalises_weights: ClassVar[bool] = True

    def _default_member(self) -> Any:
        return DecisionTreeClassifier(max_depth=1)

    def _rounds(self, trainer: Trainer, seeds: list[int]) -> Iterator[Round]:
        raise NotImplementedError

    def _members_per_round(self) -> int:
        return 1

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost, stopping early at a perfect member or at one that is no better than chance."""
        template = self._default_member() if self.estimator is None else self.estimator
        trainer = self._trainer(template, X, y, sample_weight)
        count = self.n_estimators * self._members_per_round()
        members, alphas, errors = list[Any](), np.zeros(count), np.ones(count)
        self.state_: ReweightingState = self.state_type(
            **self.state_.shared, template=template, members=members, weights=alphas, errors=errors
        )
        with self._progress(count) as advance:
            for at, done in enumerate(self._rounds(trainer, self._seeds(count).tolist())):
                members.append(done.member)
                alphas[at], errors[at] = done.weight, done.error
                advance()
        self._joint_model()
        return self

    def _trainer(self, template: BaseEstimator, X: Any, y: Any, sample_weight: Any) -> Trainer:
        check_member(self, template, self._method, classifies=self._has_class_members)
        if isinstance(self, Classifier):  # a regressor's members get a draw of the rows instead
            check_weights(self, template)
        if is_own_tree(self, template):
            return TreeTrainer(self, template, X, y, sample_weight)
        return AnyTrainer(self, template, X, y, sample_weight, self._method)

    def _joint_model(self) -> Model | None:
        """Return our own trees as one model, made again if the user has changed any member."""
        state = self.state_
        sources = list(state.members), state.alphas.tobytes()
        if state.cache is None or state.cache[0] != sources:
            state.cache = sources, self._joined() if type(state.template) in OWN_TREES else None
        return state.cache[1]

    @property
    def _parts(self) -> list[Any]:
        return [self._joint_model() or self.estimators_]

    def _check_state(self) -> None:
        super()._check_state()
        if model := self._joint_model():
            check_model(model, self.state_.columns)

    def _as_sum(self) -> ModelState:
        if (model := self._joint_model()) is None:
            raise NotASumError(f"its members are {type(self.estimator_).__name__}")
        return ModelState(**self.state_.shared, model=self._linear(model))

    def _linear(self, joint: Model) -> Model:
        """Restate the joint model, so that it gives the estimator's own predictions."""
        raise NotASumError("it takes a weighted median")

    def _joined(self) -> Model:
        """Make one model of members that are our own trees."""
        raise NotImplementedError

    def _member_outputs(self, X: Any) -> Iterator[Array]:
        if self._joint_model() is not None:
            table = self._table(X)
            return (member.state_.model.predict(table, self.n_jobs) for member in self.estimators_)
        X = matched(self, X)
        classes = self.classes_ if self._has_class_members else None
        return (member_outputs(member, X, classes, self._method) for member in self.estimators_)

    def _staged_outputs(self, X: Any) -> Iterator[Array]:
        raise NotImplementedError

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield what `predict` would give after each round."""
        yield from map(self._decide, self._staged_outputs(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield what `score` would give after each round."""
        metric = accuracy_score if isinstance(self, Classifier) else r2_score
        for predictions in self.staged_predict(X):
            yield metric(y, predictions, sample_weight=sample_weight)

    @property
    def feature_importances_(self) -> Array:
        """The members' `feature_importances_`, averaged by their weight."""
        shares = [member.feature_importances_ for member in self.estimators_]
        return np.average(shares, axis=0, weights=self.state_.alphas)

    def __sklearn_tags__(self) -> Tags:
        return narrow_tags(super().__sklearn_tags__(), [self.estimator])


@dataclass(kw_only=True, eq=False, repr=False)
class ReweightingClassifier(Reweighting, Classifier):
    """Each member adds its votes, times its weight, to a score for each class."""

    def _votes(self, outputs: Array, member: int) -> Array:
        """Turn a member's outputs, for rows or for its leaves, into a vote for each class."""
        raise NotImplementedError

    def _probabilities(self, scores: Array, total: float) -> Array:
        """Turn scores into probabilities, given the `total` weight of the members behind them."""
        return linked(scores, SOFTMAX)

    def _decision(self, scores: Array, total: float) -> Array:
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _joined(self) -> Model:
        trees = []
        for at, member in enumerate(self.estimators_):
            votes = self._votes(member.state_.model.at_nodes(), at) * self.estimator_weights_[at]
            trees.append(member.state_.model.trees._replace(values=votes))
        return Model(join(trees), np.zeros(self.n_classes_))

    def _linear(self, joint: Model) -> Model:
        """`decision_function` is linear in the votes, so it can be applied to each leaf."""
        trees, link = joint.trees, LOGISTIC if self.n_classes_ == 2 else SOFTMAX
        values = self._decision(trees.values, self.state_.alphas.sum()).reshape(
            len(trees.nodes), -1
        )
        return Model(trees._replace(values=values), np.zeros(values.shape[1]), 1.0, link)

    def _staged_scores(self, X: Any) -> Iterator[tuple[Array, float]]:
        step = self._members_per_round()
        alphas = self.state_.alphas
        if (model := self._joint_model()) is None:
            members = enumerate(self._member_outputs(X))
            sums = accumulate(self._votes(outputs, at) * alphas[at] for at, outputs in members)
            stages: Iterator[Array] = islice(sums, step - 1, None, step)
        else:
            stages = model.stages(self._table(X), step, self.n_jobs)
        return zip(stages, alphas.cumsum()[step - 1 :: step], strict=False)

    def _scores(self, X: Any) -> tuple[Array, float]:
        if (model := self._joint_model()) is None:
            return deque(self._staged_scores(X), maxlen=1)[0]
        total = self.state_.alphas.cumsum()[-1]  # summed in the order of the stages
        return model.predict(self._table(X), self.n_jobs), total

    def _outputs(self, X: Any) -> Array:
        return self._probabilities(*self._scores(X))

    def _staged_outputs(self, X: Any) -> Iterator[Array]:
        return (self._probabilities(*stage) for stage in self._staged_scores(X))

    def decision_function(self, X: Any) -> Array:
        """Return a score for each class; for two classes, the second's lead over the first."""
        return self._decision(*self._scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """Yield what `decision_function` would give after each round."""
        yield from (self._decision(*stage) for stage in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Yield what `predict_proba` would give after each round."""
        yield from self._staged_outputs(X)
