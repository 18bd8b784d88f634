"""Neural networks in training, in single precision, with activations as [network, unit, row].

Hidden weights follow Muon (Jordan and others, 2024), which needs far fewer steps than Adam. As in
RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024), each input has a scale that learns quickly.
What predicts is a running mean of the weights, so the rate never has to fall.
"""

import math
from collections.abc import Iterator
from functools import partial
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
    """Views of one array, so that most of a step is a few operations on all of it."""

    flat: Array  # [network, weight]
    matrices: list[Array]  # [network, output, input]; all but the last are hidden
    biases: list[Array]
    log_scales: Array

    @classmethod
    def zeros(cls, networks: int, widths: list[int]) -> Weights:
        shapes = [(after, before) for before, after in pairwise(widths)]
        shapes += [(width, 1) for width in (*widths[1:], widths[0])]
        ends = np.cumsum([*map(math.prod, shapes)])
        flat = np.zeros((networks, ends[-1]), np.float32)
        parts = zip(np.split(flat, ends[:-1], axis=1), shapes, strict=True)
        *views, log_scales = (part.reshape(networks, *shape, copy=False) for part, shape in parts)
        return cls(flat, views[: len(widths) - 1], views[len(widths) - 1 :], log_scales)

    def forward(self, inputs: Array, networks: slice | int = slice(None)) -> list[Array]:
        activations = [inputs * np.exp(self.log_scales[networks])]
        for matrix, biases in zip(self.matrices, self.biases, strict=True):
            sums = matrix[networks] @ activations[-1]
            sums += biases[networks]
            activations.append(
                sums if matrix is self.matrices[-1] else np.maximum(sums, 0, out=sums)
            )
        return activations


class Perceptrons:
    """One network for each array of `rows`. Small ones share the cost of each call to NumPy."""

    def __init__(
        self,
        study: Study,
        inputs: Array,
        rows: list[Array],
        hidden: list[int],
        batch: int,
        seed: int,
    ) -> None:
        self.study, self.inputs, self.steps = study, inputs, 0
        self.random = np.random.default_rng([study.seed, seed])
        self.batches = [self._batches(own, min(batch, *map(len, rows))) for own in rows]
        self.zeros = partial(Weights.zeros, len(rows), [inputs.shape[1], *hidden, study.scores])
        self.now, self.average, self.gradient, self.momentum = (self.zeros() for _ in range(4))
        for matrix in self.now.matrices[:-1]:
            matrix[:] = self.random.normal(0, 0.7 / math.sqrt(matrix.shape[2]), matrix.shape)
        self.now.biases[0][:] = self.random.normal(0, 0.3, self.now.biases[0].shape)
        self.now.biases[-1][:] = study.constant
        self.by_adam = np.s_[:, sum(matrix[0].size for matrix in self.now.matrices[:-1]) :]
        self.squares = np.zeros_like(self.now.flat[self.by_adam])
        self.rates = np.full_like(self.squares, RATE)
        self.rates[:, -inputs.shape[1] :] = SCALE_RATE

    def _batches(self, rows: Array, size: int) -> Iterator[Array]:
        while True:
            yield from self.random.permutation(rows)[len(rows) % size :].reshape(-1, size)

    def train(self, steps: int) -> Weights:
        """Take more steps, and return a copy of the weights that predict."""
        for _ in range(steps):
            self._backpropagate(np.array([*map(next, self.batches)]))
            self._step()
        copy = self.zeros()
        copy.flat[:] = self.average.flat
        return copy

    def _backpropagate(self, rows: Array) -> None:
        study, gradient, matrices = self.study, self.gradient, self.now.matrices
        *activations, scores = self.now.forward(self.inputs[rows].mT)
        errors = study.predictions(scores.swapaxes(0, 1)) - study.goals[:, rows]
        errors = (errors * study.weights[rows]).swapaxes(0, 1).astype(np.float32, "C")
        for layer in reversed(range(len(activations))):
            np.matmul(errors, activations[layer].mT, out=gradient.matrices[layer])
            errors.sum(axis=2, keepdims=True, out=gradient.biases[layer])
            if layer:
                # NumPy's matrix product is slow over an axis of one.
                product = np.multiply if errors.shape[1] == 1 else np.matmul
                errors = product(matrices[layer].mT, errors)
                errors *= activations[layer] > 0
        gradient.log_scales[..., 0] = (gradient.matrices[0] * matrices[0]).sum(axis=1)

    def _step(self) -> None:
        self.steps += 1
        now, gradient, momentum = self.now.flat, self.gradient.flat, self.momentum.flat
        # The tiny terms keep a dead unit's numbers from going subnormal, which is very slow.
        momentum += (1 - MOMENTUM) * (gradient - momentum) + 1e-12
        self.squares += (1 - MEMORY) * (gradient[self.by_adam] ** 2 - self.squares) + 1e-14
        unbiased = math.sqrt(1 - MEMORY**self.steps) / (1 - MOMENTUM**self.steps)
        now[self.by_adam] -= unbiased * self.rates * momentum[self.by_adam] / np.sqrt(self.squares)
        for matrix, direction in zip(self.now.matrices[:-1], self.momentum.matrices, strict=False):
            matrix[:] -= MUON_RATE * math.sqrt(max(matrix.shape[1:])) * _orthogonalised(direction)
        self.average.flat[:] += (now - self.average.flat) / (1 + AVERAGED_SHARE * (self.steps - 1))


def _orthogonalised(matrices: Array) -> Array:
    """Bring every singular value near 1, so that a step moves as far in weak directions."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    first, third, fifth = NEWTON_SCHULZ
    norms = np.sqrt(np.einsum("nij,nij->n", matrices, matrices))
    matrices = matrices / (norms[:, None, None] + 1e-6)
    for _ in range(ITERATIONS):
        square = matrices @ matrices.mT.copy()  # or NumPy takes a symmetric path, slow when small
        factor = fifth * (square @ square) + third * square
        matrices = factor @ matrices + first * matrices
    return matrices
