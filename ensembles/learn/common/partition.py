"""Part a node's rows in two, keeping their order, eight at a time and with no branch."""

import numpy as np

from ensembles.machine.compiling import Array, subroutine
from ensembles.machine.lanes import count_of, flags_of, load, permute, store

LANES = 8
_GOES_RIGHT = np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1
# For each set of lanes that go right: the order that puts the others first, and above it the order
# that puts them first. LLVM makes each a single shuffle only if it is not a bare load.
_ORDERS = np.int32(_GOES_RIGHT.argsort(stable=True) | (1 - _GOES_RIGHT).argsort(stable=True) << 8)


@subroutine
def partition(rows: Array, keys: Array, cut: int, spill: Array, start: int, stop: int) -> int:
    """Move the rows whose keys are above `cut` last, and return where they begin.

    `keys` and `spill` count from `start`, and may be one array.
    """
    left, right = start, 0
    whole = (stop - start) // LANES * LANES
    # Write to both sides and advance one: a branch here would be a coin toss.
    for first in range(0, whole, LANES):
        some = load(rows, start + first, LANES)
        goes_right = load(keys, first, LANES) > cut
        orders = load(_ORDERS, LANES * flags_of(goes_right), LANES)
        count = count_of(goes_right)
        store(rows, left, permute(some, orders & 0xFF))
        store(spill, right, permute(some, orders >> 8))
        left, right = left + LANES - count, right + count
    for offset in range(whole, stop - start):
        is_right = keys[offset] > cut
        rows[left] = spill[right] = rows[start + offset]
        left, right = left + 1 - is_right, right + is_right
    for offset in range(right):
        rows[left + offset] = spill[offset]
    return left
