"""Layers that compare a row with stored points: a kernel machine, and nearest neighbours."""

import math
from typing import NamedTuple

import numpy as np

from ensembles.machine.arithmetic import exp, log
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel, subroutine
from ensembles.machine.lanes import full, load, maximum, multiply_add, store, sum_of

POINTS = 8  # handled at once, so a kernel machine's are padded to a multiple of this
TINY = 1e-300
TOUCHING = 1e-3  # as a share of the farthest neighbour's distance


class Kernel(NamedTuple):
    """Each landmark adds its coefficients times `exp(-distance ** power)`."""

    points: Array  # [dimension, landmark]
    coefficients: Array  # [output, landmark]
    power: float

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.points), len(self.coefficients)

    def is_sound(self) -> bool:
        count = self.points.shape[1]
        return count == self.coefficients.shape[1] and count % POINTS == 0

    def apply(self, rows: Array) -> Array:
        sums = np.empty((len(rows), len(self.coefficients)))
        _add_landmarks(*self, rows, np.empty(self.points.shape[1]), sums)
        return sums


class Nearest(NamedTuple):
    """The mean target of the nearest points, each weighed by `distance ** -power`."""

    points: Array  # [dimension, point]
    targets: Array  # [point, output]
    weights: Array  # by point
    neighbours: int
    power: float

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.points), self.targets.shape[1]

    def is_sound(self) -> bool:
        count = self.points.shape[1]
        return 0 < self.neighbours <= count == len(self.targets) == len(self.weights)

    def apply(self, rows: Array) -> Array:
        return self.average(*self.search(rows))

    def search(self, rows: Array) -> tuple[Array, Array]:
        """Return the nearest points and their squared distances, as [row, rank]."""
        shape = len(rows), self.neighbours
        found, squares = np.zeros(shape, np.int64), np.full(shape, np.inf)
        _find_nearest(self.points, rows, np.empty(len(self.weights)), found, squares)
        return found, squares

    def average(self, found: Array, squares: Array) -> Array:
        means = np.zeros((len(found), self.targets.shape[1]))
        _average(*self[1:], found, squares, means)
        return means


@subroutine
def _measure(points: Array, row: Array, squares: Array) -> None:
    for point in range(len(squares)):
        squares[point] = 0.0
    for dimension in range(len(points)):
        own, value = points[dimension], row[dimension]
        for point in range(len(squares)):
            squares[point] += (own[point] - value) * (own[point] - value)


@kernel
def _add_landmarks(
    points: Array, coefficients: Array, power: float, rows: Array, likeness: Array, sums: Array
) -> None:
    for row in range(len(rows)):
        _measure(borrow(points), borrow(rows)[row], borrow(likeness))
        for at in range(0, len(likeness), POINTS):
            squares = maximum(load(likeness, at, POINTS), TINY)
            store(likeness, at, exp(0.0 - exp(log(squares) * (power / 2))))
        for output in range(len(coefficients)):
            total, own = full(0.0, POINTS), borrow(coefficients)[output]
            for at in range(0, len(likeness), POINTS):
                total = multiply_add(load(likeness, at, POINTS), load(own, at, POINTS), total)
            sums[row, output] = sum_of(total)


@kernel
def _find_nearest(points: Array, rows: Array, each: Array, found: Array, squares: Array) -> None:
    for row in range(len(rows)):
        _measure(borrow(points), borrow(rows)[row], borrow(each))
        nearest, least, last = borrow(found)[row], borrow(squares)[row], found.shape[1] - 1
        for point in range(len(each)):
            if each[point] < least[last]:
                rank = last
                while rank and least[rank - 1] > each[point]:
                    nearest[rank], least[rank] = nearest[rank - 1], least[rank - 1]
                    rank -= 1
                nearest[rank], least[rank] = point, each[point]


@kernel
def _average(
    targets: Array,
    weights: Array,
    count: int,
    power: float,
    found: Array,
    squares: Array,
    means: Array,
) -> None:
    for row in range(len(found)):
        total, farthest = 0.0, squares[row, count - 1] + TINY
        for rank in range(count):
            point, distance = found[row, rank], math.sqrt(squares[row, rank] / farthest)
            weight = weights[point] * (distance + TOUCHING) ** -power
            total += weight
            for output in range(means.shape[1]):
                means[row, output] += weight * targets[point, output]
        for output in range(means.shape[1]):
            means[row, output] /= total
