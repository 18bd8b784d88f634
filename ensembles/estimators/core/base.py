"""What all estimators share: a fit that is all or nothing, and the two tasks."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from tqdm import tqdm

from ensembles.estimators.core.checks import require
from ensembles.estimators.core.docstrings import with_inherited_sections
from ensembles.estimators.core.parameters import RULES, Rule, check_parameter
from ensembles.estimators.core.state import Learned, ModelState, State, flattened
from ensembles.estimators.inputs.columns import learn_columns
from ensembles.estimators.inputs.targets import (
    check_scale,
    class_weights,
    places_among,
    read_labels,
    read_numbers,
    read_weights,
    target_columns,
)
from ensembles.machine.compiling import Array
from ensembles.model.blend import Blend
from ensembles.model.links import IDENTITY, linked
from ensembles.model.predict import Model
from ensembles.model.tables import Table

Seed = int | np.random.RandomState | None

LARGEST_SEED = 2**31 - 1


class Sample(NamedTuple):
    """Training rows, encoded. Those of no weight are gone, so they touch no draw or statistic."""

    table: Table
    targets: Array  # [row, output]: numbers, or places among the classes
    weights: Array
    is_kept: Array  # by row of the input
    state: State  # the columns and classes by which they are encoded


class NotASumError(Exception):
    """Why an estimator is not a sum of trees."""


def logarithms(probabilities: Any) -> Any:
    if isinstance(probabilities, list):
        return [logarithms(some) for some in probabilities]
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def all_or_nothing[Method: Callable[..., Any]](fit: Method) -> Method:
    """Check the parameters before a fit, and put the estimator back as it was if the fit fails."""

    @functools.wraps(fit)
    def guarded(self: Estimator, *arguments: Any, **options: Any) -> Any:
        self._check_parameters()
        before = dict(vars(self))
        try:
            if not getattr(self, "warm_start", False):
                self.__dict__ = {name: it for name, it in before.items() if not name.endswith("_")}
            return fit(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)


def _warm_up(part: Any) -> None:
    """Others' estimators, such as a pipeline or a search, may hold ours among their attributes."""
    if isinstance(part, Model | Blend) or (isinstance(part, Estimator) and hasattr(part, "state_")):
        part.warm_up()
    elif isinstance(part, list | tuple):
        for inner in part:
            _warm_up(inner)
    elif hasattr(part, "predict") or hasattr(part, "predict_proba"):
        _warm_up([*getattr(part, "__dict__", {}).values()])


class Estimator(BaseEstimator):
    """The base of every public class. Each is a dataclass, whose fields are its parameters.

    Attributes:
        n_features_in_: The number of columns in training.
        feature_names_in_: Their names, if training had a frame whose labels are all text.
    """

    state_type: ClassVar[type[State]] = State
    n_features_in_ = Learned("feature_count")
    feature_names_in_ = Learned("feature_names")
    n_outputs_ = Learned("outputs")

    _rules: ClassVar[dict[str, Rule]] = {}  # where a class differs from RULES
    _multi_output: ClassVar[bool] = False
    _normalises_weights: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("ensembles."):
            cls.__doc__ = with_inherited_sections(cls)

    def _check_parameters(self) -> None:
        rules = RULES.copy()
        for ancestor in reversed(type(self).__mro__):
            rules |= vars(ancestor).get("_rules", {})
        for field in fields(cast(Any, self)):
            if rule := rules.get(field.name):  # a user's subclass may have fields of its own
                check_parameter(type(self).__name__, field.name, getattr(self, field.name), rule)

    @functools.cached_property
    def state_(self) -> State:
        # A fit puts its state over this, so until then whatever needs one raises.
        raise NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    @property
    def is_categorical_(self) -> Array | None:
        if not hasattr(self, "categorical_features"):
            raise AttributeError(f"{type(self).__name__} leaves categories to its members.")
        return self.state_.columns.is_categorical if self.state_.columns.levels else None

    def warm_up(self) -> Self:
        """Prepare a fitted model for serving, so that no later prediction waits for a kernel."""
        _warm_up(self._parts)
        linked(np.zeros((1, 1)), IDENTITY)  # a blend of others' estimators needs this kernel too
        return self

    @property
    def _parts(self) -> list[Any]:
        """The fitted members and the `Model`s that predictions come from, among anything else."""
        return [getattr(self.state_, field.name) for field in fields(self.state_)]

    def _check_state(self) -> None:
        self.state_.check()
        has_classes = self.state_.classes is not None
        require(has_classes == isinstance(self, Classifier), "only a classifier has classes")

    def _as_sum(self) -> ModelState:
        """Restate the estimator as one sum of trees, or raise `NotASumError`."""
        if not isinstance(self.state_, ModelState):
            raise NotASumError("it is not made of trees alone")
        return self.state_

    def _table(self, X: Any) -> Table:
        columns = self.state_.columns
        return X if columns.is_ready(X) else columns.encode(X, type(self).__name__)

    def _sample(
        self, X: Any, y: Any, sample_weight: Any, categorical_features: Any, suffix: str = ""
    ) -> Sample:
        """Read rows to learn from. They must match any columns and classes already known."""
        if is_known := self.__sklearn_is_fitted__():
            table = self._table(X)
        else:
            columns, table = learn_columns(X, categorical_features)
            self.state_ = State(columns=columns)
        targets, weights = self._targets(y, sample_weight, table.shape[0], is_known, suffix)
        is_kept = weights > 0
        check_scale(targets[is_kept], f"y{suffix}")
        if not self._normalises_weights:
            check_scale(weights, f"sample_weight{suffix}")
        if not is_kept.all():
            table, targets, weights = table[is_kept], targets[is_kept], weights[is_kept]
        return Sample(table, targets, weights, is_kept, self.state_)

    def _takes_outputs(self, y: Any) -> bool:
        """Say whether this `y` may have several columns."""
        return self._multi_output

    def _targets(
        self, y: Any, sample_weight: Any, row_count: int, is_known: bool, suffix: str = ""
    ) -> tuple[Array, Array]:
        weights = read_weights(sample_weight, row_count, f"sample_weight{suffix}")
        columns = target_columns(y, row_count, self._takes_outputs(y), f"y{suffix}")
        if is_known and len(columns) != (self.state_.outputs or 1):
            raise ValueError(
                f"y{suffix} has {len(columns)} outputs, which is not what the model began with."
            )
        if self._multi_output:
            self.state_.outputs = len(columns)
        return self._encode_targets(columns, weights, is_known, f"y{suffix}")

    def _encode_targets(
        self, columns: list[Any], weights: Array, is_known: bool, name: str
    ) -> tuple[Array, Array]:
        return np.column_stack([read_numbers(column, name) for column in columns]), weights

    def _outputs(self, X: Any) -> Array:
        """Predict a column for each number, or for the probability of each class of each output."""
        raise NotImplementedError

    def _decide(self, outputs: Array) -> Array:
        return flattened(outputs)

    def _seeds(self, count: int) -> Array:
        """More seeds begin with the same ones, so a warm start ends where a cold one does."""
        generator = check_random_state(getattr(self, "random_state", None))
        return generator.randint(LARGEST_SEED, size=count).astype(np.int64)

    @contextmanager
    def _progress(self, total: int) -> Iterator[Callable[[], object]]:
        """Yield a function to call after each step."""
        # Even a disabled bar starts a thread and takes a lock, which a fork would inherit.
        if getattr(self, "verbose", 0):
            with tqdm(total=total, desc=type(self).__name__) as bar:
                yield bar.update
        else:
            yield lambda: None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._multi_output
        return tags


def restored(estimator: Estimator, state: State) -> Estimator:
    """Give an estimator a state that it did not fit, such as a file's, once both prove sound."""
    estimator._check_parameters()
    estimator.state_ = state
    estimator._check_state()
    return estimator


class Ensemble(Estimator):
    """An estimator that, once fitted, is also the sequence of its members."""

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """An ensemble has a length only once fitted, but is never empty."""
        return True


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> Array:
        """Predict a number for each row of `X`, or one for each output."""
        return flattened(self._outputs(X))


class Classifier(ClassifierMixin, Estimator):
    """An estimator of classes.

    Attributes:
        classes_: The sorted labels; a list of them for several outputs.
    """

    classes_ = Learned("classes")
    n_classes_ = Learned("class_count")

    def predict(self, X: Any) -> Array:
        """Predict the most probable class of each row of `X`."""
        return self._decide(self._outputs(X))

    def predict_proba(self, X: Any) -> Any:
        """Predict probabilities in the order of `classes_`; a list of them for several outputs."""
        outputs, state = self._outputs(X), self.state_
        return state.by_output(outputs) if isinstance(state.classes, list) else outputs

    def predict_log_proba(self, X: Any) -> Any:
        """Predict the logarithms of `predict_proba`."""
        return logarithms(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose class is predicted rightly."""
        # scikit-learn's metrics refuse numbers that are held as objects, which `fit` takes.
        labels = np.asarray(y)
        y = labels.tolist() if labels.dtype == object else y
        return super().score(X, y, sample_weight)

    def _decide(self, outputs: Array) -> Array:
        classes: Any = self.state_.classes
        if not isinstance(classes, list):
            # NumPy's argmax is slow along a short axis.
            is_long_pair = outputs.shape[1] == 2 and len(outputs) > 100
            places = outputs[:, 1] > outputs[:, 0] if is_long_pair else outputs.argmax(axis=1)
            return classes.take(places)
        pairs = zip(classes, self.state_.by_output(outputs), strict=True)
        return np.column_stack([own[some.argmax(axis=1)] for own, some in pairs])

    def _encode_targets(
        self, columns: list[Any], weights: Array, is_known: bool, name: str
    ) -> tuple[Array, Array]:
        found, places = zip(*(read_labels(column, name) for column in columns), strict=True)
        if not is_known:
            self.state_.classes = list(found) if len(found) > 1 else found[0]
        classes = self.state_.classes_by_output
        outputs = zip(classes, found, places, strict=True)
        codes = np.column_stack([places_among(known, own, name)[at] for known, own, at in outputs])
        if (class_weight := self._class_weight()) is not None:
            factors = class_weights(class_weight, classes, codes, weights)
            weights = read_weights(weights * factors, len(codes), "class_weight")
        return codes, weights

    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._multi_output
        return tags
