"""Tuning and calibration, on the training rows alone.

scikit-learn's searches fit every candidate on every fold, and reject a fold that lacks a class.
These stop early and accept such folds, which are common with 25 rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, ParameterGrid

from harness.data.splits import FOLDS, Blocks, Split
from harness.models.linear import softmax
from harness.models.scores import for_all_classes, squared_errors
from harness.models.wrapper import Wrapper

ENOUGH_HELD_OUT_ROWS = 500
PATIENCE = 2


def learnable(folds: Iterable[Split], y: NDArray, has_classes: bool, most: int) -> list[Split]:
    """The first few folds, less those that would train a classifier on one class."""
    varied = (fold for fold in folds if not has_classes or np.ptp(y[fold.train]) > 0)
    if usable := list(islice(varied, most)):
        return usable
    raise ValueError("the training rows hold only one class")


@dataclass(eq=False, repr=False)
class Tuned(Wrapper):
    """The candidate with the least cross-validated squared error, refitted on all rows.

    The last parameter of `grid` runs from simple to flexible, and the search along it ends after
    `PATIENCE` values that are worse than an earlier one. It uses at most `most_rows` rows.
    """

    grid: dict[str, Sequence]
    most_rows: int | None = None
    blocks: Blocks | None = None
    choice_: dict[str, Any] = field(init=False)

    def fit(self, X: NDArray, y: NDArray) -> Self:
        *others, walked = self.grid
        tried = [
            step
            for fixed in ParameterGrid({name: self.grid[name] for name in others})
            for step in self.walk([fixed | {walked: value} for value in self.grid[walked]], X, y)
        ]
        _, self.choice_, learned = min(tried, key=lambda step: step[0])
        for name, value in learned.items():
            setattr(self, name, value)
        self.fitted_ = clone(self.estimator).set_params(**self.choice_).fit(X, y)
        return self

    def walk(self, path: list[dict], X: NDArray, y: NDArray) -> Iterator[tuple[float, dict, dict]]:
        folds = self.folds(y)
        best, setbacks = math.inf, 0
        for choice in path:
            model = clone(self.estimator).set_params(**choice)
            held_out = [self.held_out(model.fit(X[fit], y[fit]), X[test], y) for fit, test in folds]
            targets = np.concatenate([y[test] for _, test in folds])
            loss, learned = self.judge(np.concatenate(held_out), targets)
            yield loss, choice, learned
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

    def judge(self, held_out: NDArray, y: NDArray) -> tuple[float, dict[str, float]]:
        """A candidate's loss, and any fitted attributes to keep if it wins."""
        return squared_errors(y, held_out).mean(), {}


@dataclass(eq=False, repr=False)
class Stopped(Wrapper):
    """Boosting that finds its number of rounds on a held-out block, and then takes all rows."""

    blocks: Blocks

    def fit(self, X: NDArray, y: NDArray) -> Self:
        ((fit, test),) = learnable(self.blocks.split(X), y, is_classifier(self), most=1)
        if is_classifier(self):
            test = test[np.isin(y[test], y[fit])]
        trial = clone(self.estimator).fit(X[fit], y[fit], X_val=X[test], y_val=y[test])
        rounds = int(np.argmin(trial.validation_score_)) + 1
        final = clone(self.estimator).set_params(n_estimators=rounds, n_iter_no_change=None)
        self.fitted_ = final.fit(X, y)
        return self


@dataclass(eq=False, repr=False)
class Blocked(Wrapper):
    """AutoBoost, told which rows its inner splits must keep together or in order."""

    blocks: Blocks

    def fit(self, X: NDArray, y: NDArray) -> Self:
        block = np.searchsorted(self.blocks.edges, np.arange(len(y)), side="right")
        given = {"times": np.arange(len(y))} if self.blocks.in_time_order else {"groups": block}
        self.fitted_ = clone(self.estimator).fit(X, y, **given)
        return self


def margins(model: Any, X: NDArray) -> NDArray:
    scores = model.decision_function(X)
    return scores[:, None] * (-0.5, 0.5) if scores.ndim == 1 else scores


@dataclass(eq=False, repr=False)
class Calibrated(Tuned):
    """Tunes a classifier whose scores are not probabilities, and scales them until they are."""

    sharpness_: float = field(init=False)

    def held_out(self, model: Any, X: NDArray, all_y: NDArray) -> NDArray:
        scores = np.full((len(X), all_y.max() + 1), -np.inf)
        scores[:, model.classes_] = margins(model, X)
        return scores

    def judge(self, held_out: NDArray, y: NDArray) -> tuple[float, dict[str, float]]:
        def loss(log_sharpness: float) -> float:
            return squared_errors(y, softmax(np.exp(log_sharpness) * held_out)).mean()

        # The loss is flat at both extremes, so a coarse scan finds the valley first.
        start = min(range(-3, 8), key=loss)
        best = minimize_scalar(loss, bounds=(start - 1, start + 1), options={"xatol": 0.05})
        return best.fun, {"sharpness_": math.exp(best.x)}

    def predict_proba(self, X: NDArray) -> NDArray:
        return softmax(self.sharpness_ * margins(self.fitted_, X))
