"""One neural network in training, in single precision, with its activations as [unit, row].

Hidden weights follow Muon (Jordan and others, 2024), which needs far fewer steps than Adam. As in
RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024), each input has a scale that learns quickly.
What predicts is a running mean of the weights, so the rate never has to fall.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensembles.learn.single.study import Study
from ensembles.machine.compiling import Array

RATE, MUON_RATE, SCALE_RATE = 0.01, 0.004, 0.04
MOMENTUM, MEMORY = 0.9, 0.98  # of the gradient, and of its square
AVERAGED_SHARE = 0.2  # about this much of the run so far is in the mean
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 3


class Weights(NamedTuple):
    """Views of one flat array, so that most of a step is a few operations on all of it."""

    flat: Array
    matrices: list[Array]  # [output, input]; all but the last are hidden
    biases: list[Array]
    log_scales: Array

    @classmethod
    def zeros(cls, widths: list[int]) -> Weights:
        shapes = [(after, before) for before, after in pairwise(widths)]
        shapes += [(width, 1) for width in (*widths[1:], widths[0])]
        ends = np.cumsum([*map(math.prod, shapes)])
        flat = np.zeros(ends[-1], np.float32)
        *views, log_scales = map(np.reshape, np.split(flat, ends[:-1]), shapes, strict=True)
        return cls(flat, views[: len(widths) - 1], views[len(widths) - 1 :], log_scales)

    def forward(self, inputs: Array) -> list[Array]:
        activations = [inputs * np.exp(self.log_scales)]
        for matrix, biases in zip(self.matrices, self.biases, strict=True):
            sums = matrix @ activations[-1]
            sums += biases
            activations.append(
                sums if matrix is self.matrices[-1] else np.maximum(sums, 0, out=sums)
            )
        return activations


class Perceptron:
    def __init__(
        self, study: Study, inputs: Array, rows: Array, hidden: list[int], batch: int, seed: int
    ) -> None:
        self.study, self.inputs, self.rows, self.batch = study, inputs, rows, min(batch, len(rows))
        self.random, self.queue, self.steps = np.random.default_rng([study.seed, seed]), rows[:0], 0
        self.widths = [inputs.shape[1], *hidden, study.scores]
        self.now, self.average, self.gradient, self.momentum = (
            Weights.zeros(self.widths) for _ in range(4)
        )
        for matrix in self.now.matrices[:-1]:
            matrix[:] = self.random.normal(0, 0.7 / math.sqrt(matrix.shape[1]), matrix.shape)
        self.now.biases[0][:] = self.random.normal(0, 0.3, (hidden[0], 1))
        self.now.biases[-1][:] = study.constant
        self.by_adam = slice(sum(matrix.size for matrix in self.now.matrices[:-1]), None)
        self.squares = np.zeros_like(self.now.flat[self.by_adam])
        self.rates = np.full_like(self.squares, RATE)
        self.rates[-inputs.shape[1] :] = SCALE_RATE

    def train(self, steps: int) -> Weights:
        """Take more steps, and return a copy of the weights that predict."""
        for _ in range(steps):
            if len(self.queue) < self.batch:
                self.queue = self.random.permutation(self.rows)
            rows, self.queue = self.queue[: self.batch], self.queue[self.batch :]
            self._backpropagate(rows)
            self._step()
        copy = Weights.zeros(self.widths)
        copy.flat[:] = self.average.flat
        return copy

    def _backpropagate(self, rows: Array) -> None:
        study, gradient = self.study, self.gradient
        *activations, scores = self.now.forward(self.inputs[rows].T)
        errors = (study.predictions(scores) - study.goals[:, rows]) * study.weights[rows]
        errors = errors.astype(np.float32)
        for layer in reversed(range(len(activations))):
            np.matmul(errors, activations[layer].T, out=gradient.matrices[layer])
            errors.sum(axis=1, keepdims=True, out=gradient.biases[layer])
            if layer:
                errors = np.dot(self.now.matrices[layer].T, errors)
                errors *= activations[layer] > 0
        gradient.log_scales[:, 0] = np.einsum(
            "oi,oi->i", gradient.matrices[0], self.now.matrices[0]
        )

    def _step(self) -> None:
        self.steps += 1
        now, gradient, momentum = self.now.flat, self.gradient.flat, self.momentum.flat
        # The tiny term keeps a dead unit's momentum from going subnormal, which is very slow.
        momentum += (1 - MOMENTUM) * (gradient - momentum) + 1e-12
        self.squares += (1 - MEMORY) * (gradient[self.by_adam] ** 2 - self.squares) + 1e-14
        unbiased = math.sqrt(1 - MEMORY**self.steps) / (1 - MOMENTUM**self.steps)
        now[self.by_adam] -= unbiased * self.rates * momentum[self.by_adam] / np.sqrt(self.squares)
        for matrix, direction in zip(self.now.matrices[:-1], self.momentum.matrices, strict=False):
            matrix[:] -= MUON_RATE * math.sqrt(max(matrix.shape)) * _orthogonalised(direction)
        self.average.flat[:] += (now - self.average.flat) / (1 + AVERAGED_SHARE * (self.steps - 1))


def _orthogonalised(matrix: Array) -> Array:
    """Bring every singular value near 1, so that a step moves as far in weak directions."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    first, third, fifth = NEWTON_SCHULZ
    matrix = matrix / (math.sqrt(np.vdot(matrix, matrix)) + 1e-6)
    for _ in range(ITERATIONS):
        square = matrix @ matrix.T
        factor = fifth * (square @ square) + third * square
        factor.flat[:: len(factor) + 1] += first
        matrix = factor @ matrix
    return matrix
