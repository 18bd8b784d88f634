"""Tuning and calibration, on the training rows alone.

scikit-learn's searches fit every candidate on every fold, and reject a fold that lacks a class.
These stop early and accept such folds, which are common with 25 rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import KFold, ParameterGrid
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from ensembles import Scaled
from harness.data.splits import FOLDS, Blocks, Split
from harness.models.scores import for_all_classes, squared_errors
from harness.models.trial import weighing

ENOUGH_HELD_OUT_ROWS = 500
PATIENCE = 2

LossOf = Callable[[NDArray], float]


def learnable(folds: Iterable[Split], y: NDArray, has_classes: bool, most: int) -> list[Split]:
    """The first few folds, less those that would train a classifier on one class."""
    varied = (fold for fold in folds if not has_classes or np.ptp(y[fold.train]) > 0)
    if usable := list(islice(varied, most)):
        return usable
    raise ValueError("the training rows hold only one class")


@dataclass(eq=False, repr=False)
class Search(BaseEstimator):
    """A subclass's `fit` sets `best_estimator_`, which then predicts with next to no overhead."""

    estimator: Any
    best_estimator_: Any = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)

    @property
    def classes_(self) -> NDArray:
        return self.best_estimator_.classes_

    def predict(self, X: NDArray) -> NDArray:
        return self.best_estimator_.predict(X)

    @available_if(lambda self: is_classifier(self.estimator))
    def predict_proba(self, X: NDArray) -> NDArray:
        return self.best_estimator_.predict_proba(X)


@dataclass(eq=False, repr=False)
class Tuned(Search):
    """The candidate with the least cross-validated squared error, refitted on all rows.

    The last parameter of `grid` runs from simple to flexible, and the search along it ends after
    `PATIENCE` values that are worse than an earlier one. It uses at most `most_rows` rows.
    """

    grid: dict[str, Sequence]
    most_rows: int | None = None
    blocks: Blocks | None = None

    def fit(self, X: NDArray, y: NDArray, sample_weight: NDArray | None = None) -> Self:
        *others, walked = self.grid
        paths = (
            [fixed | {walked: value} for value in self.grid[walked]]
            for fixed in ParameterGrid({name: self.grid[name] for name in others})
        )
        tried = [step for path in paths for step in self.walk(path, X, y, sample_weight)]
        _, best = min(tried, key=lambda step: step[0])
        self.best_estimator_ = clone(best).fit(X, y, **weighing(sample_weight))
        return self

    def walk(
        self, path: list[dict], X: NDArray, y: NDArray, weights: NDArray | None
    ) -> Iterator[tuple[float, Any]]:
        folds = self.folds(y)
        judges = np.concatenate([fold.test for fold in folds])

        def loss_of(predictions: NDArray) -> float:
            errors = squared_errors(y[judges], predictions)
            return np.average(errors, weights=None if weights is None else weights[judges])

        best, setbacks = math.inf, 0
        for choice in path:
            model = clone(self.estimator).set_params(**choice)
            held_out = [
                self.held_out(model.fit(X[fit], y[fit], **weighing(weights, fit)), X[test], y)
                for fit, test in folds
            ]
            loss, candidate = self.judge(model, np.concatenate(held_out), loss_of)
            yield loss, candidate
            best, setbacks = (loss, 0) if loss <= best else (best, setbacks + 1)
            if setbacks == PATIENCE:
                return

    def folds(self, y: NDArray) -> list[Split]:
        """As many folds as it takes to hold out enough rows, so that large tables need just one."""
        rows = np.random.RandomState(0).permutation(len(y))[: self.most_rows]
        at_random = (Split(rows[fit], rows[test]) for fit, test in KFold(FOLDS).split(rows))
        folds = self.blocks.folds(rows) if self.blocks else at_random
        wanted = math.ceil(ENOUGH_HELD_OUT_ROWS * FOLDS / len(rows))
        return learnable(folds, y, is_classifier(self), wanted)

    def held_out(self, model: Any, X: NDArray, all_y: NDArray) -> NDArray:
        if not is_classifier(self):
            return model.predict(X)
        return for_all_classes(model.predict_proba(X), model.classes_, all_y.max() + 1)

    def judge(self, model: Any, held_out: NDArray, loss_of: LossOf) -> tuple[float, Any]:
        """A candidate's loss, and what to fit if it wins."""
        return loss_of(held_out), model


@dataclass(eq=False, repr=False)
class Calibrated(Tuned):
    """Tunes a classifier whose scores are not probabilities, and scales them until they are."""

    def held_out(self, model: Any, X: NDArray, all_y: NDArray) -> NDArray:
        scores = np.full((len(X), all_y.max() + 1), -np.inf)
        margins = model.decision_function(X)
        scores[:, model.classes_] = np.outer(margins, [-0.5, 0.5]) if margins.ndim == 1 else margins
        return scores

    def judge(self, model: Any, held_out: NDArray, loss_of: LossOf) -> tuple[float, Any]:
        def loss(log_scale: float) -> float:
            return loss_of(softmax(np.exp(log_scale) * held_out, axis=1))

        # The loss is flat at both extremes, so a coarse scan finds the valley first.
        start = min(range(-3, 8), key=loss)
        best = minimize_scalar(loss, bounds=(start - 1, start + 1), options={"xatol": 0.05})
        return best.fun, Scaled(model, math.exp(best.x))
