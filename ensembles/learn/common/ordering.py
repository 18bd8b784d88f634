"""Sorting and a priority queue, for kernels, which cannot allocate."""

from typing import Any

import numpy as np

from ensembles.machine.ahead import ahead
from ensembles.machine.compiling import Array, inlined, record, subroutine
from ensembles.machine.lanes import WIDTH, bits_of, full, load, store, where

INDEX_BITS = 31
INDEX_MASK = (1 << INDEX_BITS) - 1
FLOAT_KEY_BITS = 32
DIGIT_BITS = 8
FEW_PAIRS = 96

QUEUED = record(priority="f8", node="i8")


def new_sort_space(count: int) -> Array:
    """Allocate rows for pairs, for a second copy of them, and for digit counts."""
    return np.empty((3, max(count + WIDTH, 1 << DIGIT_BITS)), np.int64)


@inlined
def pair_of(key: int, index: int) -> Any:
    return np.int64(key) << INDEX_BITS | index


@inlined
def float_key(value: float) -> int:
    """Return the leading bits of a float, as a whole number that orders as the float does."""
    bits = bits_of(value)
    ordered = bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)
    return (ordered >> FLOAT_KEY_BITS) + (1 << FLOAT_KEY_BITS - 1)


@subroutine
def sort_pairs(space: Array, count: int, largest_key: int) -> int:
    """Sort `space[0, :count]`, whose indices rise, and return which row holds the result."""
    source, target, starts = space[0], space[1], space[2]
    if count <= FEW_PAIRS:
        # Counting the smaller pairs takes more comparisons than a sort, but has no branch.
        for first in range(0, count, WIDTH):
            pairs = load(source, first, WIDTH)
            smaller = full(0, WIDTH)
            for other in range(count):
                smaller += where(pairs > source[other], 1, 0)
            store(starts, first, smaller)
        for index in range(count):
            target[starts[index]] = source[index]
        return 1
    shift = INDEX_BITS
    current = 0
    while largest_key:
        _sort_by_digit(space[current], space[1 - current], starts, count, shift)
        shift += DIGIT_BITS
        largest_key >>= DIGIT_BITS
        current = 1 - current
    return current


@subroutine
def _sort_by_digit(source: Array, target: Array, starts: Array, count: int, shift: int) -> None:
    last_digit = (1 << DIGIT_BITS) - 1
    for digit in range(last_digit + 1):
        starts[digit] = 0
    for _, pair in ahead(source, 0, count):
        starts[pair >> shift & last_digit] += 1
    start = 0
    for digit in range(last_digit + 1):
        starts[digit], start = start, start + starts[digit]
    for _, pair in ahead(source, 0, count):
        target[starts[pair >> shift & last_digit]] = pair
        starts[pair >> shift & last_digit] += 1


@subroutine
def push(heap: Array, size: int, priority: float, node: int) -> None:
    """Add to a binary heap that holds `size` nodes."""
    place = size
    while place and heap[(place - 1) >> 1].priority < priority:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].priority, heap[place].node = priority, node


@subroutine
def pop(heap: Array, size: int) -> int:
    """Remove and return the node of highest priority, from a heap that holds `size`."""
    node = heap[0].node
    last = size - 1
    place = 0
    child = 1
    while child < last:
        child += child + 1 < last and heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= heap[last].priority:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[last]
    return node
