"""Linear models that scikit-learn fits and plain arrays evaluate.

A pipeline's input checks take far longer than a tree takes to predict, and would make the linear
model look like the slow one.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from threadpoolctl import ThreadpoolController

from harness.models.wrapper import Wrapper

MOST_LEVELS = 50
MOST_NEWTON_COLUMNS = 200

thread_pools = cache(ThreadpoolController)  # Finding them takes longer than a small fit.


def softmax(scores: NDArray) -> NDArray:
    """SciPy's takes twice as long on one row."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class Ridge(RidgeCV):
    def predict(self, X: NDArray) -> NDArray:
        return X @ self.coef_ + self.intercept_


@dataclass(eq=False, repr=False)
class Logistic(ClassifierMixin, BaseEstimator):
    penalty: float = 1.0

    def fit(self, X: NDArray, y: NDArray) -> Self:
        # Shrinking the columns equals raising the penalty, whose name differs between releases.
        shrink = self.penalty**-0.5
        # Under a weak penalty L-BFGS needs hundreds of steps, where Newton's method needs ten.
        is_narrow = X.shape[1] <= MOST_NEWTON_COLUMNS and len(np.unique(y)) == 2
        model = LogisticRegression(
            solver="newton-cholesky" if is_narrow else "lbfgs", max_iter=3000
        )
        # Threads change the order of sums, and with it the point at which a solver stops.
        with thread_pools().limit(limits=1, user_api="blas"):
            model.fit(X * shrink, y)
        self.classes_ = model.classes_
        to_columns = (
            np.array([[-0.5, 0.5]]) if len(self.classes_) == 2 else np.eye(len(model.coef_))
        )
        self.weights_ = shrink * model.coef_.T @ to_columns
        self.offsets_ = model.intercept_ @ to_columns
        return self

    def predict_proba(self, X: NDArray) -> NDArray:
        return softmax(X @ self.weights_ + self.offsets_)

    def predict(self, X: NDArray) -> NDArray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def common_levels(column: NDArray) -> NDArray:
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]


@dataclass(eq=False, repr=False)
class Encoded(Wrapper):
    """Standardises numbers, fills gaps with the mean and flags them, and one-hot encodes levels.

    With `knots`, each number also gets hinges at that many quantiles, which turns a linear model
    into an additive one of linear splines. Its penalty then falls on the changes of slope.
    """

    categorical: tuple[int, ...] = ()
    knots: int = 0

    def fit(self, X: NDArray, y: NDArray) -> Self:
        varies = np.fmax.reduce(X) > np.fmin.reduce(X)
        self.numeric_ = np.setdiff1d(np.flatnonzero(varies), self.categorical)
        self.mean_ = np.nanmean(X[:, self.numeric_], axis=0)
        self.scale_ = np.nanstd(X[:, self.numeric_], axis=0)
        self.gappy_ = np.flatnonzero(np.isnan(X).any(axis=0))
        levels = [common_levels(X[:, column]) for column in self.categorical]
        self.level_columns_ = np.repeat(self.categorical, [*map(len, levels)]).astype(np.intp)
        self.levels_ = np.concatenate([[], *levels])
        if self.knots:
            shares = np.linspace(0, 1, self.knots + 2)[1:-1]
            self.knots_ = np.quantile(self.standardised(X), shares, axis=0)
            # Hinges that open away from the median overlap least, which helps the solver.
            self.sides_ = np.where(shares < 0.5, -1.0, 1.0)[:, None]
        self.fitted_ = clone(self.estimator).fit(self.prepared(X), y)
        return self

    def standardised(self, X: NDArray) -> NDArray:
        numbers = (X.take(self.numeric_, axis=1) - self.mean_) / self.scale_
        numbers[np.isnan(numbers)] = 0
        return numbers

    def prepared(self, X: NDArray) -> NDArray:
        parts = [numbers := self.standardised(X)]
        if self.knots:
            hinges = np.maximum(self.sides_ * (numbers[:, None] - self.knots_), 0)
            parts.append(hinges.reshape(len(X), -1))
        if len(self.gappy_):
            parts.append(np.isnan(X.take(self.gappy_, axis=1)))
        if len(self.levels_):
            parts.append(X.take(self.level_columns_, axis=1) == self.levels_)
        return np.concatenate(parts, axis=1)
