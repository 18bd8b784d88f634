"""The metric that the user asks for: one of ours, or any scikit-learn scorer made into a loss."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ensembles.serving.predictor import labels_of
from harness.data import Dataset
from harness.errors import InputError
from harness.models.metrics import BY_TASK, Metric

TRIAL_ROWS = 2_000


@dataclass(eq=False)
class KnownNumbers(RegressorMixin, BaseEstimator):
    """A scorer asks a model for its predictions, and those have been made already."""

    predictions: NDArray

    def predict(self, X: Any) -> NDArray:
        return self.predictions


@dataclass(eq=False)
class KnownClasses(ClassifierMixin, BaseEstimator):
    probabilities: NDArray
    classes_: NDArray

    def predict_proba(self, X: Any) -> NDArray:
        return self.probabilities

    def predict(self, X: Any) -> NDArray:
        return self.classes_[self.probabilities.argmax(axis=1)]


@dataclass(frozen=True)
class Shortfall:
    """How far a score falls below that of perfect predictions."""

    scorer: Any
    takes_labels: bool = False  # Or else the classes' numbers.

    def __call__(self, test: Dataset, predictions: NDArray) -> float:
        shortfall = self.score(test, perfect(test)) - self.score(test, predictions)
        if shortfall < -1e-9:
            raise ValueError("the scorer ranks a model above the truth, so greater is not better")
        return max(shortfall, 0)

    def score(self, test: Dataset, predictions: NDArray) -> float:
        options = {} if test.weights is None else {"sample_weight": test.weights}
        X = test.labelled(test.X)
        if not test.classes:
            return float(self.scorer(KnownNumbers(predictions), X, test.y, **options))
        labels = np.array(
            labels_of(test.classes) if self.takes_labels else range(len(test.classes))
        )
        order = labels.argsort()  # scikit-learn takes classes to be sorted.
        model = KnownClasses(predictions[:, order], labels[order])
        return float(self.scorer(model, X, labels[test.y], **options))


def perfect(test: Dataset) -> NDArray:
    return np.eye(len(test.classes))[test.y] if test.classes else test.y


def metric_for(data: Dataset, wanted: Any) -> Metric:
    losses = BY_TASK[data.task]
    if callable(wanted):
        return scored_by(wanted, data)
    name = str(wanted or next(iter(losses))).lower().replace("-", "_")
    if name in losses:
        return Metric(name, losses[name])
    if name in get_scorer_names():
        return checked(Metric(name, Shortfall(get_scorer(name))), data)
    raise InputError(
        f"the metrics for a {data.task} task are {', '.join(losses)} and the names of "
        f"scikit-learn's scorers, not {wanted!r}."
    )


def scored_by(scorer: Any, data: Dataset) -> Metric:
    """It gets the target's own labels, unless it can only score numbers, as plain F1 can."""
    made = re.match(r"make_scorer\((\w+)", repr(scorer))
    name = made[1] if made else getattr(scorer, "__name__", "").strip("<>") or "your scorer"
    metric = Metric(name, Shortfall(scorer), hashlib.sha256(cloudpickle.dumps(scorer)).hexdigest())
    with suppress(InputError):
        return checked(replace(metric, loss=Shortfall(scorer, takes_labels=True)), data)
    return checked(metric, data)


def checked(metric: Metric, data: Dataset) -> Metric:
    """Try it before the budget is spent, on rows that hold every class."""
    firsts = np.unique(data.y, return_index=True)[1] if data.classes else np.zeros(1)
    trial = data.take(np.union1d(firsts, np.arange(len(data))[:TRIAL_ROWS]).astype(int))
    try:
        metric.loss(trial, np.roll(perfect(trial), 1, axis=0))
    except Exception as error:  # noqa: BLE001 (the user's scorer may raise anything)
        raise InputError(f"cannot score this {data.task} task by {metric.name}: {error}") from None
    return metric
