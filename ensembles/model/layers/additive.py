"""A sum of one curve for each column, which is also how every other layer gets its input.

Each column has a run of slots: one for a missing value, then one for each knot. A curve is straight
between knots and level beyond the last. A category's levels are numbers too, and lie on knots.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, inlined, kernel


class Additive(NamedTuple):
    starts: Array  # each column's first slot, and the end of the last
    knots: Array  # by slot
    values: Array  # [slot, output]
    biases: Array  # by output

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.values.shape[1]

    def is_sound(self) -> bool:
        starts, knots, values, biases = self
        has_runs = len(starts) > 1 and starts[0] == 0 and (np.diff(starts) > 1).all()
        return bool(
            has_runs and values.shape == (starts[-1], len(biases)) == (len(knots), len(biases))
        )

    def apply(self, rows: Array) -> Array:
        sums = np.empty((len(rows), len(self.biases)))
        _add_curves(*self, rows, sums)
        return sums

    def parts(self, row: Array) -> Array:
        """Return each column's curve at one row, as [column, output]."""
        weights = interpolation(self.starts, self.knots, row[None])
        each = weights.data[:, None] * self.values[weights.indices]
        return each[::2] + each[1::2]


def interpolation(starts: Array, knots: Array, rows: Array) -> sparse.csr_array:
    """Return the matrix, as [row, slot], whose product with `values` sums the curves."""
    slots, shares = np.empty((*rows.shape, 2), np.int64), np.empty((*rows.shape, 2))
    _locate_cells(starts, knots, rows, slots, shares)
    ends = np.arange(len(rows) + 1) * 2 * rows.shape[1]
    return sparse.csr_array((shares.ravel(), slots.ravel(), ends), (len(rows), len(knots)))


@inlined
def _locate(starts: Array, knots: Array, column: int, value: float) -> tuple[int, int, float]:
    """Return the slots on either side of a value, and the share that the second has."""
    low, high = starts[column] + 1, starts[column + 1] - 1
    if math.isnan(value):
        return low - 1, low - 1, 0.0
    if value >= knots[high]:
        return high, high, 0.0
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if value >= knots[middle] else (low, middle)
    if value <= knots[low]:
        return low, low, 0.0
    if knots[low] == -math.inf:
        return high, high, 0.0
    # Halves keep the difference of two huge numbers finite.
    return low, high, (value / 2 - knots[low] / 2) / (knots[high] / 2 - knots[low] / 2)


@kernel
def _locate_cells(starts: Array, knots: Array, rows: Array, slots: Array, shares: Array) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            low, high, share = _locate(starts, knots, column, rows[row, column])
            slots[row, column, 0], shares[row, column, 0] = low, 1 - share
            slots[row, column, 1], shares[row, column, 1] = high, share


@kernel
def _add_curves(
    starts: Array, knots: Array, values: Array, biases: Array, rows: Array, sums: Array
) -> None:
    for row in range(len(rows)):
        total = borrow(sums)[row]
        for output in range(len(total)):
            total[output] = biases[output]
        for column in range(rows.shape[1]):
            low, high, share = _locate(borrow(starts), borrow(knots), column, rows[row, column])
            first, second = borrow(values)[low], borrow(values)[high]
            for output in range(len(total)):
                total[output] += first[output] * (1 - share) + second[output] * share
