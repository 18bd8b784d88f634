"""What all estimators share: a fit that is all or nothing, and the two tasks."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from tqdm import tqdm

from ensembles.estimators.core.docstrings import with_inherited_sections
from ensembles.estimators.core.parameters import RULES, Rule, check_parameter
from ensembles.estimators.inputs.columns import Columns, learn_columns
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
from ensembles.model.links import IDENTITY, linked
from ensembles.model.predict import Model
from ensembles.model.tables import Table

Method = TypeVar("Method", bound=Callable[..., Any])
Seed = int | np.random.RandomState | None

LARGEST_SEED = 2**31 - 1


class Sample(NamedTuple):
    """Training rows, encoded. Those of no weight are gone, so they touch no draw or statistic."""

    table: Table
    targets: Array  # [row, output]: numbers, or places among the classes
    weights: Array
    is_kept: Array  # by row of the input


def flattened(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def logarithms(probabilities: Any) -> Any:
    if isinstance(probabilities, list):
        return [logarithms(some) for some in probabilities]
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def all_or_nothing(fit: Method) -> Method:
    """Check the parameters before a fit, and put the estimator back as it was if the fit fails."""

    @functools.wraps(fit)
    def guarded(self: "Estimator", *arguments: Any, **options: Any) -> Any:
        self._check_parameters()
        before = dict(vars(self))
        try:
            self._forget("_members", "_spread")
            if not getattr(self, "warm_start", False):
                self._forget("_columns", *(name for name in before if name.endswith("_")))
            return fit(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)


def _warm_up(part: Any) -> None:
    """Others' estimators, such as a pipeline or a search, may hold ours among their attributes."""
    if isinstance(part, Model) or (isinstance(part, Estimator) and part.__sklearn_is_fitted__()):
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

    _rules: ClassVar[dict[str, Rule]] = {}  # where a class differs from RULES
    _multi_output: ClassVar[bool] = False
    _normalises_weights: ClassVar[bool] = False
    _columns: Columns
    n_features_in_: int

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

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return "_columns" in vars(self)

    def warm_up(self) -> Self:
        """Prepare a fitted model for serving, so that no later prediction waits for a kernel."""
        self._require_fit()
        linked(np.zeros((1, 1)), IDENTITY)  # a blend of others' estimators needs this kernel too
        _warm_up(self._parts)
        return self

    @property
    def _parts(self) -> list[Any]:
        """The fitted members, and the `Model`s, that predictions come from."""
        return [self._model]

    def _table(self, X: Any) -> Table:
        if "_columns" not in self.__dict__:  # asked directly, since one row's time is mostly calls
            self._require_fit()
        columns = self._columns
        return X if columns.is_ready(X) else columns.encode(X, type(self).__name__)

    def _remember(self, columns: Columns) -> None:
        self._columns = columns
        if columns.count:
            self.n_features_in_ = columns.count
        if hasattr(self, "categorical_features"):
            self.is_categorical_ = columns.is_categorical if columns.levels else None
        if columns.names:
            self.feature_names_in_ = np.array(columns.names, object)

    def _sample(
        self, X: Any, y: Any, sample_weight: Any, categorical_features: Any, suffix: str = ""
    ) -> Sample:
        """Read rows to learn from. They must match any columns and classes already known."""
        is_known = self.__sklearn_is_fitted__()
        if is_known:
            columns, table = self._columns, self._table(X)
        else:
            columns, table = learn_columns(X, categorical_features)
        targets, weights = self._targets(y, sample_weight, table.shape[0], is_known, suffix)
        self._remember(columns)
        is_kept = weights > 0
        check_scale(targets[is_kept], f"y{suffix}")
        if not self._normalises_weights:
            check_scale(weights, f"sample_weight{suffix}")
        if is_kept.all():
            return Sample(table, targets, weights, is_kept)
        return Sample(table[is_kept], targets[is_kept], weights[is_kept], is_kept)

    def _takes_outputs(self, y: Any) -> bool:
        """Say whether this `y` may have several columns."""
        return self._multi_output

    def _targets(
        self, y: Any, sample_weight: Any, row_count: int, is_known: bool, suffix: str = ""
    ) -> tuple[Array, Array]:
        weights = read_weights(sample_weight, row_count, f"sample_weight{suffix}")
        columns = target_columns(y, row_count, self._takes_outputs(y), f"y{suffix}")
        if is_known and len(columns) != getattr(self, "n_outputs_", 1):
            raise ValueError(
                f"y{suffix} has {len(columns)} outputs, which is not what the model began with."
            )
        if self._multi_output:
            self.n_outputs_ = len(columns)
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

    def _labels(self, targets: Array) -> Array:
        """Turn encoded targets back into the user's own, which members may rely on."""
        return flattened(targets)

    @property
    def _member_classes(self) -> Any:
        """The classes on which members' outputs are aligned; None where those are numbers."""
        return getattr(self, "classes_", None)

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

    def __getstate__(self) -> dict[str, Any]:
        """Leave out `_members`, the views of a model's trees, which are made again on demand."""
        return {name: value for name, value in super().__getstate__().items() if name != "_members"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._multi_output
        return tags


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
        return self._decide(self._outputs(X))


class Classifier(ClassifierMixin, Estimator):
    """An estimator of classes.

    Attributes:
        classes_: The sorted labels; a list of them for several outputs.
    """

    classes_: Any  # a list of arrays where there are several outputs
    n_classes_: Any

    def predict(self, X: Any) -> Array:
        """Predict the most probable class of each row of `X`."""
        return self._decide(self._outputs(X))

    def predict_proba(self, X: Any) -> Any:
        """Predict probabilities in the order of `classes_`; a list of them for several outputs."""
        outputs = self._outputs(X)
        return self._by_output(outputs) if isinstance(self.classes_, list) else outputs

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
        if not isinstance(self.classes_, list):
            # NumPy's argmax is slow along a short axis.
            is_long_pair = outputs.shape[1] == 2 and len(outputs) > 100
            places = outputs[:, 1] > outputs[:, 0] if is_long_pair else outputs.argmax(axis=1)
            return self.classes_.take(places)
        pairs = zip(self.classes_, self._by_output(outputs), strict=True)
        return np.column_stack([classes[some.argmax(axis=1)] for classes, some in pairs])

    def _by_output(self, outputs: Array) -> list[Array]:
        return np.split(outputs, np.cumsum(self.n_classes_)[:-1], axis=1)

    @property
    def _classes(self) -> list[Array]:
        return self.classes_ if isinstance(self.classes_, list) else [self.classes_]

    def _labels(self, targets: Array) -> Array:
        pairs = zip(self._classes, targets.T, strict=True)
        return flattened(np.column_stack([classes[codes] for classes, codes in pairs]))

    def _encode_targets(
        self, columns: list[Any], weights: Array, is_known: bool, name: str
    ) -> tuple[Array, Array]:
        found, places = zip(*(read_labels(column, name) for column in columns), strict=True)
        if not is_known:
            self.classes_ = list(found) if len(found) > 1 else found[0]
            self.n_classes_ = [*map(len, found)] if len(found) > 1 else len(found[0])
        outputs = zip(self._classes, found, places, strict=True)
        codes = np.column_stack([places_among(known, own, name)[at] for known, own, at in outputs])
        if (class_weight := self._class_weight()) is not None:
            factors = class_weights(class_weight, self._classes, codes, weights)
            weights = read_weights(weights * factors, len(codes), "class_weight")
        return codes, weights

    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._multi_output
        return tags
