"""How a row's summed scores become its prediction."""

import math

import numpy as np

from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, inlined, kernel, subroutine

IDENTITY, EXPONENTIAL, SOFTMAX = 0, 1, 2
# These read one score, and write the probabilities of two classes.
COMPLEMENT, LOGISTIC, DOUBLE_LOGISTIC = 3, 4, 5

SMALLEST, SMALLEST_SHARE = 1e-300, float(np.finfo(float).eps)


def output_width(link: int, score_count: int) -> int:
    return 2 if link >= COMPLEMENT else score_count


def linked(scores: Array, link: int, divisor: float = 1.0) -> Array:
    """Return the predictions for scores laid out [row, score]."""
    predictions = np.zeros((len(scores), output_width(link, scores.shape[1])))
    predictions[:, : scores.shape[1]] = scores
    _finish_rows(predictions, divisor, link)
    return predictions


def unlinked(predictions: Array, link: int) -> Array:
    """Return the scores for predictions laid out [row, output], under a link of boosting's."""
    if link == IDENTITY:
        return predictions
    if link == EXPONENTIAL:
        return np.log(np.maximum(predictions, SMALLEST))
    logs = np.log(np.maximum(predictions, SMALLEST_SHARE))
    if link == SOFTMAX:
        return logs - logs.mean(axis=1, keepdims=True)
    return np.diff(logs, axis=1) / (2 if link == DOUBLE_LOGISTIC else 1)


@kernel
def _finish_rows(scores: Array, divisor: float, link: int) -> None:
    for row in range(len(scores)):
        finish_row(borrow(scores)[row], divisor, link)


@inlined
def finish_row(scores: Array, divisor: float, link: int) -> None:
    """Turn one row's sums into predictions, in place."""
    for score in range(0 if divisor == 1 else 1 if link >= COMPLEMENT else len(scores)):
        scores[score] /= divisor
    if link == EXPONENTIAL:
        scores[0] = math.exp(scores[0])
    elif link == SOFTMAX:
        softmax(scores)
    elif link == COMPLEMENT:
        scores[0], scores[1] = 1 - scores[0], scores[0]
    elif link != IDENTITY:
        logit = scores[0] * (2 if link == DOUBLE_LOGISTIC else 1)
        # The smaller probability is found directly, since 1 - p would round it to zero.
        odds = math.exp(-abs(logit))
        likelier, other = 1 / (1 + odds), odds / (1 + odds)
        scores[0], scores[1] = other if logit > 0 else likelier, likelier if logit > 0 else other


@subroutine
def softmax(scores: Array) -> None:
    largest = scores[0]
    total = 0.0
    for output in range(len(scores)):
        largest = max(largest, scores[output])
    for output in range(len(scores)):
        scores[output] = math.exp(scores[output] - largest)
        total += scores[output]
    for output in range(len(scores)):
        scores[output] /= total
