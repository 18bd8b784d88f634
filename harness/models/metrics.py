"""The losses by which `compare` can rank models. Lower is better for all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve

from harness.data import Dataset
from harness.models.scores import BLOCKS, LEAST_PROBABILITY, mean_auc, squared_errors

Loss = Callable[[Dataset, NDArray], float]

RECALLS = np.linspace(0.05, 1, 20)


@dataclass(frozen=True)
class Metric:
    name: str
    loss: Loss = field(repr=False)
    digest: str = ""  # Of a scorer that the user wrote.


def mean_square(test: Dataset, predictions: NDArray) -> float:
    return test.mean(squared_errors(test.y, predictions))


def log_loss(test: Dataset, probabilities: NDArray) -> float:
    return -test.mean(np.log(probabilities[np.arange(len(test)), test.y].clip(LEAST_PROBABILITY)))


def error_rate(test: Dataset, probabilities: NDArray) -> float:
    return test.mean(probabilities.argmax(axis=1) != test.y)


def auc_shortfall(test: Dataset, probabilities: NDArray) -> float:
    auc = mean_auc(test.y, probabilities, test.weights)
    return np.nan if auc is None else 1 - auc


def precision_shortfall(test: Dataset, probabilities: NDArray) -> float:
    """Class 1 is the one to find."""
    if not test.y.any():
        return np.nan
    return 1 - average_precision_score(test.y, probabilities[:, 1], sample_weight=test.weights)


FOR_NUMBERS: dict[str, Loss] = {
    "rmse": lambda test, predictions: mean_square(test, predictions) ** 0.5,
    "mae": lambda test, predictions: test.mean(np.abs(test.y - predictions)),
}
FOR_CLASSES: dict[str, Loss] = {
    "brier": mean_square,
    "log_loss": log_loss,
    "accuracy": error_rate,
    "auc": auc_shortfall,
}
BY_TASK = {
    "regression": FOR_NUMBERS,
    "multiclass": FOR_CLASSES,
    "binary": FOR_CLASSES | {"average_precision": precision_shortfall},
}


def loss_and_influence(loss: Loss, test: Dataset, predictions: NDArray) -> tuple[float, NDArray]:
    """Each block's pull on the loss is found by leaving it out, which suits any metric."""
    whole = loss(test, predictions)
    if np.isnan(whole):
        raise ValueError("a test fold holds only one class, which this metric cannot score")
    block = np.arange(len(test)) * BLOCKS // len(test)
    others = (np.flatnonzero(block != each) for each in range(BLOCKS))
    without = np.array([loss(test.take(rest), predictions[rest]) for rest in others])
    return whole, np.nan_to_num((BLOCKS - 1) * (whole - without) / (whole or 1))


def precision_at_recalls(test: Dataset, probabilities: NDArray) -> list[float]:
    """The best precision that any threshold gives with at least each of `RECALLS`."""
    precision, recall, _ = precision_recall_curve(
        test.y, probabilities[:, 1], sample_weight=test.weights
    )
    return [round(float(precision[recall >= level - 1e-9].max()), 4) for level in RECALLS]
