"""Fill a tile's histogram, laid out [bin][feature][gradient or packed word].

A finished histogram holds running sums. They survive subtraction, and leave a scan with no
addition that waits on the last.
"""

import numpy as np

from ensembles.learn.common.rows import PREFETCH_ROWS
from ensembles.learn.histogram.binning import NO_FEATURE
from ensembles.learn.histogram.state import BIN_LANES, State
from ensembles.machine.compiling import Array, inlined, subroutine
from ensembles.machine.lanes import WIDTH, Lanes, count_of, full, load, prefetch, store

TURN_ROWS_PER_BIN = 4


@inlined
def sums_at(histogram: Array, cut: int, lane: int) -> Lanes:
    return load(histogram, cut * BIN_LANES + 2 * lane, 2)


@subroutine
def clear(histogram: Array, bin_count: int) -> None:
    for place in range(0, bin_count * BIN_LANES, BIN_LANES):
        store(histogram, place, full(0, BIN_LANES))


@subroutine
def add_rows(
    histogram: Array, state: State, thread: int, tile: int, start: int, stop: int, first_sums: int
) -> None:
    """Add the rows `order[start:stop]`, whose sums are lined up from `first_sums` on."""
    data = state.data
    spare = state.spares[thread]
    bin_count = state.data.tile_bins[tile]
    lanes = count_of(load(data.tile_features, WIDTH * tile, WIDTH) > NO_FEATURE)
    # An addition waits for the last one to its bin, so where bins repeat two histograms take turns.
    takes_turns = data.is_lopsided[tile] and stop - start > TURN_ROWS_PER_BIN * bin_count
    # With its arguments constant, the common loop is compiled without the rare one's code.
    if lanes == WIDTH and not takes_turns:
        _add(histogram, histogram, state, tile, start, stop, first_sums, WIDTH)
    else:
        _add(
            histogram,
            spare if takes_turns else histogram,
            state,
            tile,
            start,
            stop,
            first_sums,
            lanes,
        )
    if takes_turns:
        add_multiple(histogram, spare, bin_count, 1)
        clear(spare, bin_count)


@inlined
def _add(
    one: Array, other: Array, state: State, tile: int, start: int, stop: int, first: int, lanes: int
) -> None:
    words = state.data.words[tile]
    order = state.rows.order
    ordered_sums = state.rows.ordered_sums
    # Bins are read two rows early, for the reason that `ahead` gives.
    following, after_that = words[order[start]], words[order[start + 1]]
    for offset in range(stop - start):
        prefetch(words, order[start + offset + PREFETCH_ROWS])
        word, following, after_that = following, after_that, words[order[start + offset + 2]]
        sums = load(ordered_sums, 2 * (first + offset), 2)
        one, other = other, one
        for lane in range(WIDTH):
            if lane < lanes:
                at = BIN_LANES * (np.int64(word) >> 8 * lane & 0xFF) + 2 * lane
                store(one, at, load(one, at, 2) + sums)


@subroutine
def add_multiple(histogram: Array, other: Array, bin_count: int, sign: int) -> None:
    for place in range(0, bin_count * BIN_LANES, BIN_LANES):
        own, others = load(histogram, place, BIN_LANES), load(other, place, BIN_LANES)
        store(histogram, place, own + others if sign > 0 else own - others)


@subroutine
def accumulate(histogram: Array, bin_count: int) -> None:
    running = full(0, BIN_LANES)
    for place in range(0, bin_count * BIN_LANES, BIN_LANES):
        running += load(histogram, place, BIN_LANES)
        store(histogram, place, running)
