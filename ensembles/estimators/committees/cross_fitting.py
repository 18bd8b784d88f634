"""A stack's folds: which rows each one tests, and what a member predicts for them."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from ensembles.estimators.committees.meta_features import features_of
from ensembles.estimators.core.members import fit_to_rows, rows_of
from ensembles.machine.compiling import Array

Split = tuple[Array, Array]

# In shuffled rows, about 4% of a hundred targets' variance lies between five folds.
FEWEST_ROWS_PER_FOLD, MOST_BETWEEN_FOLDS = 20, 0.25


def splits_of(
    cv: Any, X: Any, y: Array, weights: Array, groups: Any, classifies: bool
) -> list[Split]:
    splitter = check_cv(cv, y, classifier=classifies)
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        grouped = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
        splitter = grouped(splitter.n_splits)
    rows = np.arange(len(y))
    names_rows = np.iterable(cv) or hasattr(cv, "test_fold")
    # Rows of no weight are left out first, so that they do not move the folds' borders.
    if not (weights.all() or names_rows):
        rows = np.flatnonzero(weights)
        X, y, groups = rows_of(X, rows), y[rows], rows_of(groups, rows)
    splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not splits or any(np.isin(test, train).any() for train, test in splits):
        raise ValueError(
            "cv must give at least one split, and no split may test a row that it trains on."
        )
    return splits


def check_row_order(
    y: Array, splits: list[Split], predict: Callable[[], tuple[Array, list[Array]]]
) -> None:
    """Refuse a regressor that missed how its folds differ, though a member had learned it.

    Folds of sorted rows make members extrapolate, and the final model then distrusts them. Only
    the user knows whether the order is an accident or is time. `predict` gives the stack's
    predictions, and each member's.
    """
    tests = [test for _, test in splits]

    def between_folds(errors: Array) -> float:
        return float(np.mean([errors[test].mean() ** 2 for test in tests]))

    tested = y[np.concatenate(tests)]
    limit = MOST_BETWEEN_FOLDS * tested.var()
    if len(tests[-1]) < FEWEST_ROWS_PER_FOLD or not 0 < limit < between_folds(y - tested.mean()):
        return
    predictions, members = predict()
    missed = between_folds(y - np.ravel(predictions))
    if missed > limit + min(between_folds(y - outputs.ravel()) for outputs in members):
        raise ValueError(
            "The rows are sorted by something that y depends on, so the default folds, which are "
            "runs of rows, misled the final model. Pass cv=KFold(shuffle=True) if the order means "
            "nothing, cv=TimeSeriesSplit() if it is time, or cv=5 to keep the runs."
        )


def fold_features(
    split: Split,
    classes: Any,
    method: str,
    template: Any,
    X: Any,
    y: Array,
    options: dict[str, Any],
) -> Array:
    """joblib sends `X` to a Dask worker only once if it is an argument in its own right."""
    train, test = split
    member = fit_to_rows(clone(template), X, y, options, train)
    return features_of(member, rows_of(X, test), classes, method)
