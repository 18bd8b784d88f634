"""Seeded random draws.

The n-th number of a stream is a hash of its seed and n, so no thread's draws depend on another's.
"""

from typing import Any, NamedTuple

import numpy as np

from ensembles.machine.ahead import TURNS, ahead
from ensembles.machine.borrowing import borrow, scratch
from ensembles.machine.compiling import Array, inlined, kernel

DRAWS_AT_ONCE = 256
DRAWS_ROOM = DRAWS_AT_ONCE + TURNS

_GOLDEN_RATIO, _FIRST_MIXER, _SECOND_MIXER = (
    np.uint64(number) for number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


@inlined
def random_bits(seed: int, index: int) -> Any:
    """Return 53 bits by SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(np.int64(seed)) + np.uint64(index + 1) * _GOLDEN_RATIO
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST_MIXER
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND_MIXER
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))


@inlined
def uniform(seed: int, index: int) -> float:
    return random_bits(seed, index) * 2.0**-53


@inlined
def random_below(seed: int, index: int, count: int) -> int:
    """Return a whole number below a `count` of at most 2**31."""
    return (random_bits(seed, index) >> 21) * count >> 32


@inlined
def draw_next(items: Array, drawn: int, seed: int) -> int:
    """Take one step of a shuffle: move one of `items[drawn:]` to `items[drawn]`, and return it."""
    pick = drawn + random_below(seed, drawn, len(items) - drawn)
    items[drawn], items[pick] = items[pick], items[drawn]
    return items[drawn]


class Lottery(NamedTuple):
    """Draws rows in proportion to their weights, each in constant time."""

    ends: Array  # each row owns an interval up to its end; the last end is the number of rows
    guide: Array  # the row that owns each whole number; empty if weights are even

    @classmethod
    def of(cls, weights: Array) -> Lottery:
        if weights.min() == weights.max():
            return cls(np.arange(1.0, len(weights) + 1), np.empty(0, np.intp))
        ends = np.cumsum(weights)
        ends = ends * (len(ends) / ends[-1])
        ends[np.flatnonzero(weights)[-1] :] = len(ends)
        return cls(ends, np.searchsorted(ends, np.arange(len(ends)), side="right"))

    def counts(self, draws: int, seed: int, replace: bool = True) -> Array:
        """Return how many times each row is drawn, as floats."""
        counts = np.zeros(len(self.ends))
        # A tree has the same seed as its rows, and its own draws must not repeat these.
        seed = int(seed) << 32
        if replace:
            _draw_with_replacement(*self, draws, seed, counts)
        elif draws < len(counts):
            # The first arrivals of a race with exponential times (Efraimidis and Spirakis, 2006).
            times = np.random.default_rng(seed).exponential(size=len(counts))
            speeds = np.diff(self.ends, prepend=0) / times
            counts[np.argpartition(-speeds, draws)[:draws]] = 1
        else:
            counts[:] = 1
        return counts


@kernel
def _draw_with_replacement(ends: Array, guide: Array, draws: int, seed: int, counts: Array) -> None:
    rows = scratch(DRAWS_ROOM, np.int64)
    for first in range(0, draws, DRAWS_AT_ONCE):
        count = min(DRAWS_AT_ONCE, draws - first)
        for draw in range(count):
            ticket = uniform(seed, first + draw) * len(ends)
            row = borrow(guide)[int(ticket)] if len(guide) else int(ticket)
            while len(guide) and borrow(ends)[row] <= ticket:
                row += 1
            rows[draw] = row
        for _, row in ahead(rows, 0, count):
            borrow(counts)[row] += 1
