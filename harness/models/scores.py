"""Losses on held-out rows: the Brier score for classes and RMSE for numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.data import Dataset

BLOCKS = 10
LEAST_PROBABILITY = 1e-15


def for_all_classes(probabilities: NDArray, seen: NDArray, class_count: int) -> NDArray:
    """Give a column to every class, with zeros for those missing from `seen`."""
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    spread = np.zeros((len(probabilities), class_count))
    spread[:, seen] = probabilities
    return spread


def squared_errors(y: NDArray, predictions: NDArray) -> NDArray:
    """Each row's squared error, which for a table of probabilities is its Brier score."""
    if predictions.ndim == 1:
        return (predictions - y) ** 2
    class_count = predictions.shape[1]
    errors = ((predictions - np.eye(class_count)[y]) ** 2).sum(axis=1)
    return errors / 2 if class_count == 2 else errors  # By convention, two classes count once.


def mean_auc(y: NDArray, probabilities: NDArray, weights: NDArray | None = None) -> float | None:
    """Each class against the rest, averaged over the classes present. A tie counts as half."""

    def auc(label: int) -> float:
        ranks = np.unique_inverse(probabilities[:, label]).inverse_indices
        given = 1 if weights is None else weights
        own, rest = (np.bincount(ranks, given * rows) for rows in (y == label, y != label))
        return own @ (rest.cumsum() - rest / 2) / (own.sum() * rest.sum())

    present = np.unique(y)
    return float(np.mean([*map(auc, present)])) if len(present) > 1 else None


def block_influence(errors: NDArray, power: float) -> NDArray:
    """How far each block of test rows pulls the log of the loss, `mean(errors) ** power`.

    These few numbers stand in for the rows when the analysis needs a paired sampling error.
    """
    block = np.arange(len(errors)) * BLOCKS // len(errors)
    pulls = np.bincount(block, errors - errors.mean(), BLOCKS)
    return power * BLOCKS * pulls / (errors.sum() or 1)


def score(test: Dataset, predictions: NDArray) -> dict[str, Any]:
    if not np.isfinite(predictions).all():
        raise ValueError("the model predicted NaN or infinity")
    errors = squared_errors(test.y, predictions)
    if test.weights is not None:
        errors = errors * test.weights / test.weights.mean()
    metric, power = ("brier", 1.0) if test.classes else ("rmse", 0.5)
    scores: dict[str, Any] = {
        "metric": metric,
        "loss": errors.mean() ** power,
        "block_influence": " ".join(f"{pull:.3g}" for pull in block_influence(errors, power)),
    }
    if test.classes:
        of_true_class = predictions[np.arange(len(test)), test.y]
        scores["accuracy"] = test.mean(predictions.argmax(axis=1) == test.y)
        scores["auc"] = mean_auc(test.y, predictions, test.weights)
        scores["log_loss"] = -test.mean(np.log(of_true_class.clip(LEAST_PROBABILITY)))
    return scores
