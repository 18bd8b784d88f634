"""A layer of a neural network, or the same layer of several networks side by side."""

from typing import NamedTuple

import numpy as np

from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel


class Dense(NamedTuple):
    weights: Array  # [network, input, output]; each network has its own run of inputs and outputs
    biases: Array  # by output
    floor: float  # a lesser output is raised to this: 0 for a hidden layer, and otherwise -inf

    @property
    def shape(self) -> tuple[int, int]:
        networks, inputs, outputs = self.weights.shape
        return networks * inputs, networks * outputs

    def is_sound(self) -> bool:
        return len(self.biases) == self.shape[1]

    def apply(self, rows: Array) -> Array:
        sums = np.empty((len(rows), len(self.biases)))
        _weigh(*self, rows, sums)
        return sums


@kernel
def _weigh(weights: Array, biases: Array, floor: float, rows: Array, sums: Array) -> None:
    networks, inputs, outputs = weights.shape
    for network in range(networks):  # outermost, so that its weights stay in the cache
        first = network * outputs
        for row in range(len(rows)):
            total = borrow(sums)[row][first : first + outputs]
            for output in range(outputs):
                total[output] = biases[first + output]
            for place in range(inputs):
                value, own = rows[row, network * inputs + place], borrow(weights)[network][place]
                for output in range(outputs if value else 0):
                    total[output] += value * own[output]
            for output in range(outputs):
                total[output] = max(total[output], floor)
