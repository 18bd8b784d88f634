"""Sort a categorical tile's levels by mean gradient. The best subset of levels is then a cut."""

from ensembles.learn.common.limits import MANY_LEVELS
from ensembles.learn.common.ordering import (
    FLOAT_KEY_BITS,
    INDEX_MASK,
    float_key,
    pair_of,
    sort_pairs,
)
from ensembles.learn.histogram.binning import NO_FEATURE
from ensembles.learn.histogram.histograms import sums_at
from ensembles.learn.histogram.state import BIN_LANES, State, hessian_in, rows_in
from ensembles.machine.compiling import Array, inlined, subroutine
from ensembles.machine.lanes import WIDTH, Lanes, full, pack, store, where
from ensembles.model.bins import BINS

PRIOR_ROWS = 10  # among many levels, each one's mean is drawn to the node's as if by this many rows


@subroutine
def order_levels(state: State, thread: int, histogram: Array, tile: int) -> Lanes:
    """Fill a thread's `reordered` and `places`. Return what to take off each feature's gain."""
    plan = state.plan[0]
    bin_count = state.data.tile_bins[tile]
    discounts = full(0.0, WIDTH)
    row_share = rows_in(plan, sums_at(histogram, bin_count - 1, 0)[1]) / plan.bag_rows
    for lane in range(WIDTH):
        feature = state.data.tile_features[tile, lane]
        levels = state.data.level_counts[feature] if feature != NO_FEATURE else 0
        freedom = _order_lane(state, thread, histogram, bin_count, lane, levels) - 1.0
        if levels >= BINS:
            # These bins were chosen by the gradients too, and the node has its share of that bias.
            freedom += levels * row_share
        if levels > MANY_LEVELS:
            discounts = where(pack((0, 1, 2, 3)) == lane, freedom * plan.noise, discounts)
    return discounts


@subroutine
def _order_lane(
    state: State, thread: int, histogram: Array, bin_count: int, lane: int, levels: int
) -> int:
    """Return how many bins hold rows."""
    plan = state.plan[0]
    space = state.sort_spaces[thread]
    places = state.places[thread, lane]
    total = sums_at(histogram, bin_count - 1, lane)
    count = 0
    hessian = hessian_in(plan, total[1]) + 1
    prior = 1 + (PRIOR_ROWS * hessian / rows_in(plan, total[1]) if levels > MANY_LEVELS else 0.0)
    for level in range(bin_count):
        own = own_sums(histogram, level, lane)
        places[level] = 0
        excess = own[0] - total[0] / hessian * hessian_in(plan, own[1])
        space[0, count] = pair_of(float_key(excess / (hessian_in(plan, own[1]) + prior)), level)
        count += own[1] > 0
    pairs = space[sort_pairs(space, count, (1 << FLOAT_KEY_BITS) - 1)]
    running = full(0, 2)
    # Missing values are ordered as any level is, so bin 0 stays empty.
    for cut in range(bin_count):
        store(state.reordered[thread], cut * BIN_LANES + 2 * lane, running)
        if cut < count:
            places[pairs[cut] & INDEX_MASK] = cut + 1
            running += own_sums(histogram, pairs[cut] & INDEX_MASK, lane)
    return count


@inlined
def own_sums(histogram: Array, level: int, lane: int) -> Lanes:
    running = sums_at(histogram, level, lane)
    return running - sums_at(histogram, level - 1, lane) if level else running
