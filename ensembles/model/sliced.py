"""Batch prediction by sets of rows, one bit a row, so that an instruction serves hundreds of rows.

A block of rows is binned once against the model's thresholds, which gives the set of rows above
each. Then every branch of a tree is tried on the whole block. That is many more tests than a walk
makes, but none waits for another, and the leaves reached are exactly a walk's.

Number a tree's leaves from the left, and let `beyond[k]` be the rows that end in leaf k or a later
one. If a branch spans the leaves from `first` up to `end`, and its right side starts at `middle`,

    beyond[middle] = (beyond[first] & the rows that pass its test) | beyond[end].

Bit b of the Gray code of a row's leaf flips at each k that is an odd multiple of 2**b. So each set
is added to just one bit plane, and transposing the planes gives every row's leaf.
"""

from typing import NamedTuple

import numpy as np

from ensembles.machine.borrowing import borrow, scratch
from ensembles.machine.compiling import Array, aligned_zeros, inlined, kernel, subroutine
from ensembles.machine.lanes import WIDTH, full, load, pack, store
from ensembles.model.bins import BLOCK_ROWS, find_bins
from ensembles.model.links import finish_row
from ensembles.model.slicing import WORDS, Slicing
from ensembles.model.tables import Cells, read_column

SET_BYTES = 8 * WORDS  # row r of a block is bit r // SET_BYTES of byte r % SET_BYTES
LANES = 8
BYTE_PLANES = 8
SWAPS = ((4, 0x0F0F0F0F0F0F0F0F), (2, 0x3333333333333333), (1, 0x5555555555555555))


class _Block(NamedTuple):
    sets: Array  # by bin, then by union
    set_bytes: Array  # the same memory
    beyond: Array
    planes: Array
    leaves: Array  # the same memory as bytes: once transposed, the low and the high byte by row
    sums: Array  # [score, row]


def predict_sliced(
    slicing: Slicing, cells: Cells, start: Array, scores: Array, divisor: float, link: int
) -> None:
    sets = aligned_zeros((slicing.set_count, WORDS), np.int64)
    beyond = aligned_zeros((slicing.most_leaves + 1, WORDS), np.int64)
    planes = aligned_zeros((2 * BYTE_PLANES, WORDS), np.int64)
    sums = aligned_zeros((start.shape[1], BLOCK_ROWS), float)
    beyond[0] = -1
    block = _Block(sets, _bytes_of(sets), beyond, planes, _bytes_of(planes), sums)
    _predict_blocks(slicing, cells, block, start, scores, divisor, link)


def _bytes_of(words: Array) -> Array:
    return words.view(np.uint8).ravel()


@kernel
def _predict_blocks(
    owned_slicing: Slicing,
    cells: Cells,
    owned_block: _Block,
    start: Array,
    scores: Array,
    divisor: float,
    link: int,
) -> None:
    slicing, block = borrow(owned_slicing), borrow(owned_block)
    sums = block.sums
    starts = borrow(start)
    finished = borrow(scores)
    for first in range(0, len(scores), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(scores) - first)
        for column in range(len(slicing.features)):
            _sort_rows(slicing, borrow(cells), block, column, first, count)
        _unite(slicing, block.sets)
        for score in range(len(sums)):
            for row in range(count):
                sums[score, row] = starts[min(first + row, len(start) - 1), score]
        for tree in range(len(slicing.outputs)):
            _add_tree(slicing, block, tree, count)
        for row in range(count):
            for score in range(len(sums)):
                finished[first + row, score] = sums[score, row]
            finish_row(finished[first + row], divisor, link)


@subroutine
def _sort_rows(
    slicing: Slicing, cells: Cells, block: _Block, column: int, first: int, count: int
) -> None:
    """Make the set of rows in each bin, or for a numeric column in that bin and all above it."""
    start, stop = slicing.first_sets[column], slicing.first_sets[column + 1]
    sets = block.sets
    set_bytes = block.set_bytes
    rows = full(0, WORDS)
    values, bins = scratch(BLOCK_ROWS, np.float64), scratch(BLOCK_ROWS, np.int32)
    read_column(cells, slicing.features[column], first, count, values)
    find_bins(slicing.ruler, column, values, count, bins)
    for index in range(start, stop):
        store(sets, WORDS * index, rows)
    for row in range(count):
        bins[row] = (start + bins[row]) * SET_BYTES + row % SET_BYTES
    for row in range(count, -(-count // LANES) * LANES):
        bins[row] = start * SET_BYTES + row % SET_BYTES
    for row in range(0, count, LANES):
        places = load(bins, row, LANES)  # all at once, for the reason that `ahead` gives
        for lane in range(LANES):
            set_bytes[places[lane]] |= 1 << row // SET_BYTES
    for index in range(stop - 1, stop if slicing.is_categorical[column] else start, -1):
        rows |= load(sets, WORDS * index, WORDS)
        store(sets, WORDS * index, rows)


@subroutine
def _unite(slicing: Slicing, sets: Array) -> None:
    first = slicing.first_sets[len(slicing.features)]
    members = slicing.members
    for union in range(len(slicing.first_members) - 1):
        rows = full(0, WORDS)
        for member in range(slicing.first_members[union], slicing.first_members[union + 1]):
            rows |= load(sets, WORDS * members[member], WORDS)
        store(sets, WORDS * (first + union), rows)


@subroutine
def _add_tree(slicing: Slicing, block: _Block, tree: int, count: int) -> None:
    sets, beyond, planes, tests = block.sets, block.beyond, block.planes, slicing.tests
    start, stop = slicing.first_tests[tree], slicing.first_tests[tree + 1]
    is_large = stop - start >= 1 << BYTE_PLANES
    for plane in range(2 * BYTE_PLANES):
        store(planes, WORDS * plane, full(0, WORDS))
    for index in range(start, stop):
        test = tests[index]
        plane = test.plane
        passed = load(sets, test.passed, WORDS) | load(sets, test.missing, WORDS)
        rows = load(beyond, test.first, WORDS) & passed | load(beyond, test.end, WORDS)
        store(beyond, test.middle, rows)
        store(planes, plane, load(planes, plane, WORDS) ^ rows)
    for first in range(0, BYTE_PLANES << is_large, BYTE_PLANES):
        _transpose(planes, WORDS * first)
    for value in range(len(slicing.values)):
        sums = block.sums[slicing.outputs[tree] + value]
        values = slicing.values[value]
        # With the flag constant, the common loop is compiled without the rare one's code.
        if is_large:
            _add_leaves(block.leaves, values, slicing.first_values[tree], sums, count, True)
        else:
            _add_leaves(block.leaves, values, slicing.first_values[tree], sums, count, False)


@inlined
def _transpose(planes: Array, start: int) -> None:
    """Exchange bit i of plane j with bit j of plane i, in every byte of eight planes."""
    for distance, mask in SWAPS:
        for pair in range(BYTE_PLANES // 2):
            near = start + WORDS * (pair + (pair & -distance))
            low, high = load(planes, near, WORDS), load(planes, near + WORDS * distance, WORDS)
            changes = (low >> distance ^ high) & mask
            store(planes, near, low ^ changes << distance)
            store(planes, near + WORDS * distance, high ^ changes)


@inlined
def _add_leaves(
    leaves: Array, values: Array, first: int, sums: Array, count: int, is_large: bool
) -> None:
    for row in range(0, count, WIDTH):
        one = values[first + _code_of(leaves, row, is_large)]
        two = values[first + _code_of(leaves, row + 1, is_large)]
        three = values[first + _code_of(leaves, row + 2, is_large)]
        four = values[first + _code_of(leaves, row + 3, is_large)]
        store(sums, row, load(sums, row, WIDTH) + pack((one, two, three, four)))


@inlined
def _code_of(leaves: Array, row: int, is_large: bool) -> np.int64:
    return np.int64(leaves[row]) + (np.int64(leaves[BLOCK_ROWS + row]) * is_large << BYTE_PLANES)
