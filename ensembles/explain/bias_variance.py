"""Split a model's expected loss into the part that varies with its training rows and the rest."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from ensembles.estimators.core.base import LARGEST_SEED, Seed
from ensembles.estimators.core.members import (
    fit_to_rows,
    indexable,
    member_outputs,
    row_count_of,
    rows_of,
    seeded,
)
from ensembles.estimators.core.parameters import NONE, check_parameter, fraction, whole
from ensembles.estimators.inputs.targets import read_labels, read_numbers, target_columns
from ensembles.machine.compiling import Array


class Decomposition(NamedTuple):
    """Squared error for numbers; for classes the Brier score, summed over classes.

    Attributes:
        loss: The mean held-out loss of one fit. It is `variance + bias_and_noise`.
        variance: How far fits to different samples stray from their mean.
        bias_and_noise: The loss that the mean of all possible fits would have.
        bias: Squared bias, if the truth was given. Sampling error can take it just below zero.
        noise: The loss of the truth itself, if it was given.
    """

    loss: float
    variance: float
    bias_and_noise: float
    bias: float | None
    noise: float | None


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    truth: Callable[[Any], Any] | None = None,
    train_size: int | None = None,
    test_size: float = 0.25,
    n_rounds: int = 20,
    random_state: Seed = None,
) -> Decomposition:
    """Refit an estimator to many samples, and decompose its loss on held-out rows.

    Each round draws two samples that share no row. Bootstrap samples overlap, so
    their fits agree more than independent ones would, and understate the variance.

    Args:
        estimator: Any regressor or classifier. It is cloned, and seeded afresh for each fit.
        X: The columns.
        y: The targets.
        truth: The true mean of `y`, or the true probabilities, as a function of rows of `X`. Bias
            can be told from noise only with it.
        train_size: The rows in each sample. The default and the most is half the training rows.
        test_size: The share of rows held out.
        n_rounds: How many pairs of samples are fitted.
        random_state: Seeds the samples and the fits.
    """
    check_parameter("bias_variance", "train_size", train_size, (NONE, whole(1)))
    check_parameter("bias_variance", "test_size", test_size, (fraction("(0, 1)"),))
    check_parameter("bias_variance", "n_rounds", n_rounds, (whole(1),))
    X = indexable(X)
    generator = check_random_state(random_state)
    labels, classes, targets = _read(estimator, y, row_count_of(X))
    test_count = max(1, round(test_size * len(labels)))
    test, pool = np.split(generator.permutation(len(labels)), [test_count])
    size = train_size or len(pool) // 2
    X_test = rows_of(X, test)
    if not 0 < 2 * size <= len(pool):
        raise ValueError(
            f"Two samples of train_size={size} do not fit in the {len(pool)} training rows."
        )
    true = None if truth is None else _true_outputs(truth(X_test), targets[test].shape)

    def outputs_after(rows: Array) -> Array:
        model = seeded(estimator, generator.randint(LARGEST_SEED))
        return member_outputs(fit_to_rows(model, X, labels, {}, rows), X_test, classes)

    samples = (generator.permutation(pool)[: 2 * size].reshape(2, size) for _ in range(n_rounds))
    pairs = ((outputs_after(first), outputs_after(second)) for first, second in samples)
    return _decompose(pairs, targets[test], true)


def _decompose(
    pairs: Iterable[tuple[Array, Array]], targets: Array, true: Array | None
) -> Decomposition:
    losses, variances, misses = [], [], []
    for pair in pairs:
        variances.append(_distance(*pair) / 2)
        losses += [_distance(outputs, targets) for outputs in pair]
        misses += [_distance(outputs, true) for outputs in pair if true is not None]
    loss = float(np.mean(losses))
    variance = float(np.mean(variances))
    if true is None:
        return Decomposition(loss, variance, loss - variance, None, None)
    bias = float(np.mean(misses)) - variance
    return Decomposition(loss, variance, loss - variance, bias, loss - variance - bias)


def _read(estimator: Any, y: Any, row_count: int) -> tuple[Array, Array | None, Array]:
    """Return the targets as given, any classes, and the outputs of a perfect model."""
    [column] = target_columns(y, row_count, multi_output=False)
    if not is_classifier(estimator):
        numbers = read_numbers(column)
        return numbers, None, numbers[:, None]
    classes, places = read_labels(column)
    return classes[places], classes, np.eye(len(classes))[places]


def _true_outputs(given: Any, shape: tuple[int, ...]) -> Array:
    outputs = np.asarray(given, float).reshape(len(given), -1)
    if shape[1] == 2 and outputs.shape[1] == 1:
        outputs = np.hstack([1 - outputs, outputs])
    if outputs.shape != shape:
        raise ValueError(
            f"truth must return an array of shape {shape}, but returned {outputs.shape}."
        )
    return outputs


def _distance(first: Array, second: Array) -> float:
    return float(((first - second) ** 2).sum(axis=1).mean())
