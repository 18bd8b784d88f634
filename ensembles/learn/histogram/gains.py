"""The Newton gain of every cut of a tile's histogram, for its four features at once.

With the penalty added to each side's hessian, and G and H the totals of both sides, the sides score
G**2 / H + H * spread, where

    spread = (left gradient - G / H * left hessian)**2 / (left hessian * right hessian).

Only the spread varies with the cut, and it takes one division. A key is a spread whose low bits are
replaced by its cut, so one maximum finds both. Dropping those bits also ties spreads that differ
only by rounding. A key of zero means that no cut is allowed.
"""

from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.sampling import random_below, random_bits
from ensembles.learn.histogram.state import BIN_LANES, State, hessian_in, rows_in
from ensembles.machine.arithmetic import to_float
from ensembles.machine.compiling import Array, Record, inlined, subroutine
from ensembles.machine.lanes import (
    WIDTH,
    Lanes,
    bits_of,
    count_of,
    from_bits,
    full,
    load,
    maximum,
    minimum,
    pack,
    where,
)
from ensembles.model.bins import BINS

CUT_MASK = (1 << 20) - 1
FEW_ROWS = 256


@subroutine
def best_cuts(state: State, histogram: Array, tile: int, node: int, total: Lanes) -> Lanes:
    """Return each feature's best key. Cuts from BINS up send the missing rows right."""
    keys = full(0.0, WIDTH)
    for missing_right in range(1 + (count_of(_unpack(histogram, MISSING)[1] > 0) > 0)):
        # With the flag constant, each loop is compiled without the other's code.
        if state.settings.is_monotone:
            keys = maximum(keys, _scan(state, histogram, tile, node, total, missing_right, True))
        else:
            keys = maximum(keys, _scan(state, histogram, tile, node, total, missing_right, False))
    return pack((keys[0], keys[2], keys[1], keys[3]))


@subroutine
def gain_of(state: State, key: float, total: Lanes) -> float:
    spread = from_bits(bits_of(key) & ~CUT_MASK)
    penalty = state.plan[0].penalty
    if state.settings.is_monotone:
        return spread
    gradient, hessian = float(total[0]), hessian_in(state.plan[0], total[1]) + 2 * penalty
    # The parent's own score carries the penalty once, where G**2 / H carries it twice.
    return spread * hessian - gradient * gradient * penalty / (hessian * (hessian - penalty))


@inlined
def _unpack(histogram: Array, cut: int) -> tuple[Lanes, Lanes]:
    """Return gradients and packed words, for features 0, 2, 1, 3: the cheapest order to unpack."""
    sums = load(histogram, cut * BIN_LANES, BIN_LANES)
    return pack((sums[0], sums[4], sums[2], sums[6])), pack((sums[1], sums[5], sums[3], sums[7]))


@inlined
def _scan(
    state: State,
    histogram: Array,
    tile: int,
    node: int,
    total: Lanes,
    missing_right: int,
    is_monotone: bool,
) -> Lanes:
    plan = state.plan[0]
    limits = state.settings.limits
    best = full(0.0, WIDTH)
    penalty = plan.penalty
    hessian_mask = (1 << plan.hessian_bits) - 1
    gradient, hessian = float(total[0]), hessian_in(plan, total[1]) + 2 * penalty
    root_hessian = hessian_in(plan, state.nodes[0].packed if node else total[1])
    lightest = max(plan.floor, limits.min_weight_fraction * root_hessian) + penalty
    spare_rows = rows_in(plan, total[1]) - limits.min_rows_leaf
    if hessian < 2 * lightest or spare_rows < limits.min_rows_leaf:
        return best
    # Running sums begin with the missing rows. To send those right, shift the constants instead.
    moved_gradient, moved = _unpack(histogram, MISSING)
    moved_gradient, moved = moved_gradient * missing_right, moved * missing_right
    gradient_shift = 0.0 - to_float(moved_gradient, 0.0)
    hessian_shift = penalty - to_float(moved & hessian_mask, 0.0)
    too_few = moved + ((limits.min_rows_leaf << plan.hessian_bits) - 1)
    too_many = moved + ((spare_rows + 1) << plan.hessian_bits)
    start, stop = 1, state.data.tile_bins[tile]
    is_numeric = state.data.level_counts[state.data.tile_features[tile, 0]] == 0
    tried = state.settings.cuts_tried if is_numeric else BINS
    if spare_rows < FEW_ROWS or tried < BINS:
        start = _first_above(histogram, stop, too_few, 1)
        stop = _first_above(histogram, stop, too_many - 1, WIDTH)
    stride = max(1, (stop - start) // tried)
    start += random_below(random_bits(plan.seed, node), ~tile, stride) if stride > 1 else 0
    mean = gradient / hessian
    least_product = lightest * (hessian - lightest)
    labels = full(missing_right * BINS + start, WIDTH)
    for cut in range(start, stop, stride):
        gradients, packed = _unpack(histogram, cut)
        left = to_float(gradients, gradient_shift)
        left_hessian = to_float(packed & hessian_mask, hessian_shift)
        excess = left - left_hessian * mean
        product = left_hessian * (hessian - left_hessian)
        spread = excess * excess / product
        if is_monotone:
            spread = _bounded_gain(
                state, tile, state.nodes[node], left, left_hessian, gradient, hessian
            )
        key = from_bits(((bits_of(spread) + CUT_MASK // 2) | CUT_MASK) - labels)
        is_valid = (packed > too_few) & (packed < too_many) & (product >= least_product)
        best = maximum(where(is_valid, key, 0.0), best)
        labels += stride
    return best


@subroutine
def _first_above(histogram: Array, bin_count: int, bounds: Lanes, wanted: int) -> int:
    """Find the first cut at which `wanted` features are above their bounds, by bisection."""
    below, remaining = 0, bin_count
    while remaining > 1:
        half = remaining >> 1
        below += half * (count_of(_unpack(histogram, below + half)[1] > bounds) < wanted)
        remaining -= half
    return below + 1


@inlined
def _bounded_gain(
    state: State,
    tile: int,
    node: Record,
    left: Lanes,
    left_hessian: Lanes,
    gradient: float,
    hessian: float,
) -> Lanes:
    """Return the gain of steps held within the node's bounds, or -1 where they break its order."""
    monotone = state.settings.limits.monotone
    features = maximum(load(state.data.tile_features, WIDTH * tile, WIDTH), 0)
    directions = pack(
        (monotone[features[0]], monotone[features[2]], monotone[features[1]], monotone[features[3]])
    )
    left_step, left_score = _bounded_step(node, left, left_hessian)
    right_step, right_score = _bounded_step(node, gradient - left, hessian - left_hessian)
    _, score = _bounded_step(
        node, full(gradient, WIDTH), full(hessian - state.plan[0].penalty, WIDTH)
    )
    rise = right_step - left_step
    is_ordered = (rise * to_float(directions, 0.0) >= 0.0) & (rise * rise > 0.0)
    return where(is_ordered, left_score + right_score - score, -1.0)


@inlined
def _bounded_step(node: Record, gradient: Lanes, hessian: Lanes) -> tuple[Lanes, Lanes]:
    """Return the best step within the node's bounds, and twice the loss that it removes."""
    step = minimum(maximum((0.0 - gradient) / hessian, node.lower), node.upper)
    return step, 0.0 - step * (gradient * 2.0 + hessian * step)
