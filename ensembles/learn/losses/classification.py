"""Losses for classes, whose targets are their numbers."""

from typing import Any

from ensembles.learn.common.rows import Rows
from ensembles.learn.losses.loss import ROWS, Derivatives, Loss
from ensembles.machine.arithmetic import exp, log
from ensembles.machine.compiling import inlined
from ensembles.machine.lanes import Lanes, full, interleave, load, maximum, minimum, store, where
from ensembles.model import links


class Exponential(Loss):
    link = links.DOUBLE_LOGISTIC

    def __init__(self, classes: int, **_: Any) -> None:
        if classes > 2:
            raise ValueError(
                f"loss='exponential' needs two classes, but y has {classes}. Use loss='log_loss'."
            )

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, _: float) -> Derivatives:
        signs = 1.0 - targets * 2.0  # the direction in which a score is wrong
        growth = exp(scores * signs)
        return growth, signs * growth, growth


class LogLoss(Loss):
    """The formula is for two classes. More have a score each, and go through `softmax`."""

    link = links.LOGISTIC

    def __init__(self, classes: int, **_: Any) -> None:
        super().__init__(classes)
        self.factor = 1.0 if classes > 2 else 2.0

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, _: float) -> Derivatives:
        signs = 1.0 - targets * 2.0
        errors = signs * scores
        odds = exp(minimum(errors, 0.0 - errors))
        likelier = 1.0 / (odds + 1.0)
        missed = where(errors > 0.0, likelier, odds * likelier)
        return maximum(errors, 0.0) - log(likelier), signs * missed, odds * likelier * likelier


@inlined
def softmax(rows: Rows, row: int, targets: Lanes) -> Lanes:
    """Write every class's derivatives, and return the loss."""
    scores, derivatives, classes = rows.scores, rows.derivatives, len(rows.scores)
    largest, total, own = load(scores[0], row, ROWS), full(0.0, ROWS), full(0.0, ROWS)
    for output in range(1, classes):
        largest = maximum(largest, load(scores[output], row, ROWS))
    for output in range(classes):
        excess = load(scores[output], row, ROWS) - largest
        growth = exp(excess)
        store(derivatives[output], 2 * row, growth)
        total, own = total + growth, where(targets == float(output), excess, own)
    share = 1.0 / total
    for output in range(classes):
        probability = load(derivatives[output], 2 * row, ROWS) * share
        # Friedman's factor: all classes step at once, and the scores have one freedom too many.
        hessian = probability * (1.0 - probability) * (classes / (classes - 1))
        gradient = probability - where(targets == float(output), 1.0, 0.0)
        store(derivatives[output], 2 * row, interleave(gradient, hessian))
    return log(total) - own
