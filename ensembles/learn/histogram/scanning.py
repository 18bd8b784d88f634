"""Find a node's best split within one tile, and say which bins it sends right."""

import numpy as np

from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.sampling import random_bits
from ensembles.learn.histogram.binning import NO_FEATURE
from ensembles.learn.histogram.gains import CUT_MASK, best_cuts, gain_of
from ensembles.learn.histogram.histograms import sums_at
from ensembles.learn.histogram.levels import order_levels, own_sums
from ensembles.learn.histogram.state import State, hessian_in
from ensembles.machine.compiling import Array, Record, subroutine
from ensembles.machine.lanes import WIDTH, Lanes, bits_of, full, load, store
from ensembles.model.bins import BINS

NO_CUT = -1.0
HALF = 0.5 + 1e-9  # so that rounding cannot break a tie between two sides


@subroutine
def beats(plan: Record, node: int, merit: float, feature: int, best: Record) -> bool:
    """Break ties between features in an order that is drawn afresh for each node."""
    if merit != best.merit:
        return merit > best.merit
    seed = random_bits(plan.seed, ~node)
    return merit > NO_CUT and random_bits(seed, feature) > random_bits(seed, best.feature)


@subroutine
def search_tile(
    state: State, thread: int, histogram: Array, tile: int, node: int, entry: int
) -> None:
    """Write the best split to `choices[entry, tile]`, and its bins' sides to `choice_sides`."""
    plan = state.plan[0]
    features = state.data.tile_features[tile]
    bin_count = state.data.tile_bins[tile]
    choice = state.choices[entry, tile]
    total = sums_at(histogram, bin_count - 1, 0)
    is_categorical = state.data.level_counts[features[0]] > 0
    cuts, discounts = histogram, full(0.0, WIDTH)
    if is_categorical:
        cuts, discounts = state.reordered[thread], order_levels(state, thread, histogram, tile)
    keys = best_cuts(state, cuts, tile, node, total)
    choice.merit = NO_CUT
    best_lane = 0
    for lane in range(WIDTH):
        if keys[lane] > 0 and features[lane] != NO_FEATURE and state.allowed[entry, features[lane]]:
            gain = gain_of(state, keys[lane], total)
            merit = gain - discounts[lane]
            if merit >= 0 and beats(plan, node, merit, features[lane], choice):
                choice.merit, choice.gain = merit, gain
                choice.feature = features[lane]
                best_lane = lane
    if choice.merit > NO_CUT:
        cut = CUT_MASK - (bits_of(keys[best_lane]) & CUT_MASK)
        _describe_cut(plan, choice, cuts, best_lane, cut, total)
        sides = state.choice_sides[entry, tile]
        if is_categorical:
            _categorical_sides(choice, state.places[thread, best_lane], bin_count, sides)
        else:
            _numeric_sides(choice, cuts, best_lane, bin_count, sides)


@subroutine
def open_tile(state: State, thread: int, histogram: Array, tile: int) -> None:
    """Do as `search_tile` does for the root, with its opening as the only candidate."""
    plan = state.plan[0]
    choice, sides, cuts = (
        state.choices[0, tile],
        state.choice_sides[0, tile],
        state.reordered[thread],
    )
    choice.merit, choice.feature = NO_CUT, plan.opening_feature
    slot = state.data.slots[choice.feature]
    if slot // WIDTH != tile or not state.allowed[0, choice.feature]:
        return
    lane, bin_count = slot % WIDTH, state.data.tile_bins[tile]
    store(sides, 0, load(state.sides[0], 0, BINS))
    left, total = full(0, 2), sums_at(histogram, bin_count - 1, lane)
    for level in range(bin_count):
        if not sides[level]:
            left += own_sums(histogram, level, lane)
    # As a histogram of two bins, the split goes through the same limits as any other.
    for at in range(bin_count * WIDTH):
        store(cuts, 2 * at, total if at >= 2 * WIDTH else left * (at // WIDTH))
    key = best_cuts(state, cuts, tile, 0, total)[lane]
    if key > 0:
        _describe_cut(plan, choice, cuts, lane, 1, total)
        choice.merit = choice.gain = gain_of(state, key, total)
        choice.bin = plan.opening_bin
        if sums_at(histogram, MISSING, lane)[1]:
            choice.missing_right = False
        sides[MISSING] = choice.missing_right


@subroutine
def _describe_cut(
    plan: Record, choice: Record, histogram: Array, lane: int, cut: int, total: Lanes
) -> None:
    choice.bin = cut % BINS
    choice.missing_right = cut >= BINS
    missing = sums_at(histogram, MISSING, lane)
    left = sums_at(histogram, choice.bin, lane) - missing * (cut // BINS)
    choice.gradient, choice.packed = left[0], left[1]
    if not missing[1]:
        choice.missing_right = hessian_in(plan, left[1]) <= hessian_in(plan, total[1]) * HALF


@subroutine
def _numeric_sides(
    choice: Record, histogram: Array, lane: int, bin_count: int, sides: Array
) -> None:
    # Cut midway through the bins that the node leaves empty, or past them all if only missing
    # values go right.
    last = choice.bin
    packed = sums_at(histogram, choice.bin, lane)[1]
    while last + 1 < bin_count and sums_at(histogram, last + 1, lane)[1] == packed:
        last += 1
    cut = choice.bin = BINS - 1 if last + 1 == bin_count else (choice.bin + last) // 2
    for level in range(BINS):
        sides[level] = np.uint8(level) > np.uint8(cut)
    sides[MISSING] = choice.missing_right


@subroutine
def _categorical_sides(choice: Record, places: Array, bin_count: int, sides: Array) -> None:
    if places[MISSING]:
        choice.missing_right = places[MISSING] > choice.bin
    for level in range(bin_count):
        sides[level] = places[level] > choice.bin if places[level] else choice.missing_right
