"""Raw frames for an estimator that needs plain numbers, such as a linear model."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ensembles.estimators.inputs.columns import learn_columns
from ensembles.estimators.wrappers.scaled import by_class, softmax
from ensembles.estimators.wrappers.wrapper import Wrapper
from ensembles.machine.compiling import Array
from ensembles.machine.cores import one_blas_thread


@dataclass(eq=False, repr=False)
class Encoded(Wrapper):
    """Any estimator, given standardised numbers and one-hot levels in place of raw columns.

    A gap is filled with its column's mean, and flagged. Each categorical column keeps its 50
    commonest levels. This is a classifier or a regressor, as `estimator` is.

    Args:
        estimator: What to fit to the encoded columns.
        categorical_features: Names, positions or a mask of numeric columns that hold categories.
        knots: Each number also gets hinges at this many quantiles, which turns a linear model into
            an additive one of linear splines.

    Attributes:
        estimator_: The fitted estimator. Of a grid search, it is the best one.
    """

    categorical_features: Any = None
    knots: int = 0

    MOST_LEVELS: ClassVar[int] = 50

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        """Learn the encoding, and fit the estimator with any `options` that its `fit` takes."""
        columns, table = learn_columns(X, self.categorical_features)
        table = _finite(table)
        self.columns_, self.n_features_in_ = columns, columns.count
        self._learn_encoding(table, [*columns.levels])
        # Threads change the order of sums, and with it the point at which this solver stops.
        is_iterative = isinstance(
            getattr(self.estimator, "estimator", self.estimator), LogisticRegression
        )
        with one_blas_thread() if is_iterative else nullcontext():
            self.estimator_ = self._fitted(self._encoded(table), y, **options)
        return self

    @property
    def feature_names_in_(self) -> Array:
        """The columns' names, if training had a frame whose labels are all text."""
        if not self.columns_.names:
            raise AttributeError("Training had no column names.")
        return np.array(self.columns_.names, object)

    def _learn_encoding(self, table: Array, categorical: list[int]) -> None:
        varies = np.fmax.reduce(table) > np.fmin.reduce(table)
        self.numeric_ = np.setdiff1d(np.flatnonzero(varies), categorical).astype(np.intp)
        self.mean_ = np.nanmean(table[:, self.numeric_], axis=0)
        self.scale_ = np.nanstd(table[:, self.numeric_], axis=0)
        self.gappy_ = np.flatnonzero(np.isnan(table).any(axis=0))
        levels = [_common_levels(table[:, column]) for column in categorical]
        self.level_columns_ = np.repeat(categorical, [*map(len, levels)]).astype(np.intp)
        self.levels_ = np.concatenate([[], *levels])
        if self.knots:
            shares = np.linspace(0, 1, self.knots + 2)[1:-1]
            self.knots_ = np.quantile(self._standardised(table), shares, axis=0)
            # Hinges that open away from the median overlap least, which helps the solver.
            self.sides_ = np.where(shares < 0.5, -1.0, 1.0)[:, None]

    def _standardised(self, table: Array) -> Array:
        numbers = (table.take(self.numeric_, axis=1) - self.mean_) / self.scale_
        numbers[~np.isfinite(numbers)] = 0
        return numbers

    def _encoded(self, table: Array) -> Array:
        parts = [numbers := self._standardised(table)]
        if self.knots:
            hinges = np.maximum(self.sides_ * (numbers[:, None] - self.knots_), 0)
            parts.append(hinges.reshape(len(table), self.knots_.size))
        if len(self.gappy_):
            parts.append(~np.isfinite(table.take(self.gappy_, axis=1)))
        if len(self.levels_):
            parts.append(table.take(self.level_columns_, axis=1) == self.levels_)
        encoded = np.concatenate(parts, axis=1)
        return encoded if encoded.shape[1] else np.zeros((len(table), 1))  # no column varied

    def encode(self, X: Any) -> Array:
        """Return the columns that the estimator sees."""
        if "estimator_" not in self.__dict__:
            check_is_fitted(self, "estimator_")
        return self._encoded(_dense(self.columns_.encode(X, "Encoded")))

    # scikit-learn's checks of its input take far longer than a linear model's sum, and than a tree.

    def predict(self, X: Any) -> Array:
        """Predict each row of `X`."""
        encoded, model = self.encode(X), self.estimator_
        if type(model) in (Ridge, RidgeCV):
            return encoded @ model.coef_.T + model.intercept_
        return model.predict(encoded)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Predict probabilities in the order of `classes_`."""
        encoded, model = self.encode(X), self.estimator_
        if type(model) is LogisticRegression:
            return softmax(by_class(encoded @ model.coef_.T + model.intercept_))
        return model.predict_proba(encoded)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, False
        tags.array_api_support = False
        return tags


def _dense(table: Any) -> Array:
    if not isinstance(table, np.ndarray):
        raise ValueError("Encoded needs a dense X, since it centres columns. This one is sparse.")
    return table


def _finite(table: Any) -> Array:
    """A linear model can do nothing with an infinity, so it counts as a gap."""
    table = np.ascontiguousarray(_dense(table), float)
    return np.where(np.isinf(table), np.nan, table) if np.isinf(table).any() else table


def _common_levels(column: Array) -> Array:
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[: Encoded.MOST_LEVELS]]
