"""What AdaBoost and its relatives share: each round fits a member to reweighted rows."""

import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from ensembles.estimators.core.base import Classifier, Ensemble, Estimator, Seed, all_or_nothing
from ensembles.estimators.core.members import (
    check_member,
    check_weights,
    matched,
    member_outputs,
    narrow_tags,
)
from ensembles.estimators.reweighting.trainers import AnyTrainer, Trainer, TreeTrainer
from ensembles.estimators.trees.tree import OWN_TREES, DecisionTreeClassifier, is_own_tree
from ensembles.machine.compiling import Array
from ensembles.model.links import SOFTMAX, linked
from ensembles.model.predict import Model
from ensembles.model.trees import join

SMALLEST_WEIGHT = float(np.finfo(float).eps)
CHANCE_MARGIN = 1e-10


class Round(NamedTuple):
    member: Any
    say: float
    error: float


class Joint(NamedTuple):
    members: list[Any]
    says: bytes
    model: Model | None


def normalised(log_weights: Array) -> Array:
    """Make weights that sum to one. Kept as logarithms between rounds, they cannot overflow."""
    return np.maximum(softmax(log_weights), SMALLEST_WEIGHT)


def overruling(says: list[float]) -> float:
    """Return the say of a perfect member: the theory's is infinite, and this outvotes the rest."""
    return sum(says) + 1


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
        estimator_weights_: Each member's say; 0 for rounds that were not run.
        estimator_errors_: Each member's error under its round's weights; 1 for rounds not run.
    """

    estimator: Any = field(default=None, kw_only=False)
    n_estimators: int = 50
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0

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
        trainer = self._trainer(X, y, sample_weight)
        count = self.n_estimators * self._members_per_round()
        rounds = self._rounds(trainer, self._seeds(count).tolist())
        self.estimators_: list[Any] = []
        self.estimator_weights_ = np.zeros(count)
        self.estimator_errors_ = np.ones(count)
        with self._progress(count) as advance:
            for at, (member, say, error) in enumerate(rounds):
                self.estimators_.append(member)
                self.estimator_weights_[at], self.estimator_errors_[at] = say, error
                advance()
        self._join_members()
        return self

    def _trainer(self, X: Any, y: Any, sample_weight: Any) -> Trainer:
        template = self._default_member() if self.estimator is None else self.estimator
        check_member(self, template, self._method, classifies=self._has_class_members)
        if isinstance(self, Classifier):  # a regressor's members get a draw of the rows instead
            check_weights(self, template)
        self.estimator_ = template
        if is_own_tree(self, template):
            return TreeTrainer(self, template, X, y, sample_weight)
        return AnyTrainer(self, template, X, y, sample_weight, self._method)

    def _join_members(self) -> None:
        model = self._joined() if type(self.estimator_) in OWN_TREES else None
        self._joint = Joint(list(self.estimators_), self._says.tobytes(), model)

    @property
    def _says(self) -> Array:
        return np.asarray(self.estimator_weights_[: len(self.estimators_)])

    @property
    def _model(self) -> Model | None:
        """Our own trees as one model, made again if the user has changed the members or says."""
        members, says, _ = self._joint
        if members != list(self.estimators_) or says != self._says.tobytes():
            self._join_members()
        return self._joint.model

    @property
    def _parts(self) -> list[Any]:
        return self.estimators_ if self._model is None else [self._model]

    def _joined(self) -> Model:
        """Make one model of members that are our own trees."""
        raise NotImplementedError

    def _member_outputs(self, X: Any) -> Iterator[Array]:
        self._require_fit()
        if self._model is not None:
            table = self._table(X)
            return (member._model.predict(table, self.n_jobs) for member in self.estimators_)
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
        """The members' `feature_importances_`, averaged by their say."""
        self._require_fit()
        shares = [member.feature_importances_ for member in self.estimators_]
        return np.average(shares, axis=0, weights=self._says)

    def __sklearn_tags__(self) -> Tags:
        return narrow_tags(super().__sklearn_tags__(), [self.estimator])


@dataclass(kw_only=True, eq=False, repr=False)
class ReweightingClassifier(Reweighting, Classifier):
    """Each member adds its votes, times its say, to a score for each class."""

    def _votes(self, outputs: Array, member: int) -> Array:
        """Turn a member's outputs, for rows or for its leaves, into a vote for each class."""
        raise NotImplementedError

    def _probabilities(self, scores: Array, say: float) -> Array:
        """Turn scores into probabilities, given the total `say` of the members behind them."""
        return linked(scores, SOFTMAX)

    def _decision(self, scores: Array, say: float) -> Array:
        return scores[:, 1] - scores[:, 0] if self.n_classes_ == 2 else scores

    def _joined(self) -> Model:
        trees = []
        for at, member in enumerate(self.estimators_):
            votes = self._votes(member._model.at_nodes(), at) * self.estimator_weights_[at]
            trees.append(member._trees._replace(values=votes))
        return Model(join(trees), np.zeros(self.n_classes_))

    def _staged_scores(self, X: Any) -> Iterator[tuple[Array, float]]:
        self._require_fit()
        step = self._members_per_round()
        says = self._says
        if self._model is None:
            members = enumerate(self._member_outputs(X))
            sums = accumulate(self._votes(outputs, at) * says[at] for at, outputs in members)
            stages: Iterator[Array] = islice(sums, step - 1, None, step)
        else:
            stages = self._model.stages(self._table(X), step, self.n_jobs)
        return zip(stages, says.cumsum()[step - 1 :: step], strict=False)

    def _scores(self, X: Any) -> tuple[Array, float]:
        self._require_fit()
        if (model := self._model) is None:
            return deque(self._staged_scores(X), maxlen=1)[0]
        total_say = self._says.cumsum()[-1]  # summed in the order of the stages
        return model.predict(self._table(X), self.n_jobs), total_say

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
