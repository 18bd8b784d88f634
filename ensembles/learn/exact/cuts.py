"""Find the best split of the node in hand, scoring four cuts at a time."""

import numpy as np

from ensembles.learn.common.limits import MANY_LEVELS
from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.sampling import draw_next
from ensembles.learn.exact.buckets import LEFT, RIGHT, fill_buckets
from ensembles.learn.exact.criteria import (
    INVALID,
    TIE,
    allowed_gain,
    logarithmic_term,
    quadratic_gain,
    quadratic_term,
)
from ensembles.learn.exact.screening import is_screened, screen
from ensembles.learn.exact.workspace import (
    RANDOM,
    RANK_LANES,
    ROWS,
    SUMS,
    TOTAL,
    WEIGHT,
    Problem,
    Workspace,
)
from ensembles.machine.ahead import ahead
from ensembles.machine.compiling import Array, Record, inlined, subroutine
from ensembles.machine.lanes import (
    WIDTH,
    Lanes,
    every,
    full,
    load,
    max_of,
    maximum,
    minimum,
    store,
    sum_of,
    where,
)
from ensembles.machine.threads import STOP

CUT_LANES = SUMS * WIDTH


@subroutine
def find_split(problem: Problem, work: Workspace) -> bool:
    """Try features in random order. Leave the best split in the row that is not on trial."""
    focus = work.focus[0]
    splits = work.splits
    features = work.features
    merit = -np.inf
    wanted = min(problem.limits.features_per_split, len(features))
    for drawn in range(wanted):
        draw_next(features, drawn, focus.seed)
    screened = screen(problem, work, wanted) if is_screened(problem, work) else 0
    for drawn in range(len(features)):
        if drawn < screened and not work.is_worthy[drawn]:
            continue
        if (drawn >= wanted and merit >= 0) or merit >= focus.risk or work.signals[STOP]:
            break
        split = splits[focus.trial]
        split.feature = (
            features[drawn] if drawn < wanted else draw_next(features, drawn, focus.seed)
        )
        last = fill_buckets(problem, work, split.feature)
        split.merit = merit
        if last and _improves(problem, work, last):
            merit = split.merit
            focus.trial = 1 - focus.trial
    return merit > -np.inf


@inlined
def _improves(problem: Problem, work: Workspace, last: int) -> bool:
    """Find the best cut of the filled buckets, and record it if it beats the trial's merit."""
    focus = work.focus[0]
    split = work.splits[focus.trial]
    missing = _accumulate(work, last)
    if focus.channels:
        _fill_channels(problem, work, last)
    levels = problem.data.level_counts[split.feature] if problem.search != RANDOM else 0
    discount = (last - 1) * focus.risk / (focus.rows - 1) if levels > MANY_LEVELS else 0.0
    is_plain = problem.is_plain and not focus.channels
    improved = False
    for side in range(1 + (split.missing_rows > 0)):
        extra = missing * float(side)
        # With the flag constant, the common loop is compiled without the rare one's code.
        if is_plain:
            gain = _score_cuts(problem, work, last, extra, side, True)
        else:
            gain = _score_cuts(problem, work, last, extra, side, False)
        if gain > INVALID and gain - discount > split.merit:
            cut = 1
            while work.gains[cut] < max(gain - TIE * focus.risk, 0.0):
                cut += 1
            left = load(work.left_sums, SUMS * cut, SUMS) + extra
            split.merit = gain - discount + TIE * focus.risk
            split.gain = gain
            split.discount = min(discount, gain)
            split.cut = cut
            split.missing_left = side == 1
            split.left_weight, split.left_total = left[WEIGHT], left[TOTAL]
            improved = True
    return improved


@inlined
def _accumulate(work: Workspace, last: int) -> Lanes:
    """Empty the buckets into running sums, and return the sums of the missing rows."""
    bucket_sums = work.bucket_sums
    left_sums = work.left_sums
    running = full(0.0, SUMS)
    missing = load(bucket_sums, MISSING, SUMS)
    store(bucket_sums, MISSING, running)
    for first in range(1, last + 1, WIDTH):
        for offset in range(WIDTH):
            place = SUMS * (first + offset)
            running += load(bucket_sums, place, SUMS)
            store(left_sums, place, running)
            store(bucket_sums, place, full(0.0, SUMS))
    return missing


@subroutine
def _fill_channels(problem: Problem, work: Workspace, last: int) -> None:
    """Do for the channels what `fill_buckets` and `_accumulate` did for the primary."""
    focus = work.focus[0]
    channels = work.channels
    stride = last + WIDTH
    buckets = work.buckets[focus.trial]
    size = focus.channels * stride
    places = work.sort_space[0]
    for place in range(0, size, WIDTH):
        store(channels, place, full(0.0, WIDTH))
    for output in range(len(work.row_channels)):
        row_channels, row_amounts = work.row_channels[output], work.row_amounts[output]
        if problem.search == RANDOM and not problem.targets.are_classes:
            _sum_channel(work, row_amounts, row_channels[0] * stride)
            continue
        for position in range(focus.rows):
            places[position] = row_channels[position] * stride + buckets[position]
        for position, place in ahead(places, 0, focus.rows):
            channels[place] += row_amounts[position]
    for start in range(0, size, stride):
        running = 0.0
        for place in range(start + 1, start + stride):
            running = channels[place] = running + channels[place]


@inlined
def _sum_channel(work: Workspace, amounts: Array, start: int) -> None:
    """Fill the few buckets of a random cut, in registers, for an output that has one channel."""
    focus = work.focus[0]
    buckets = work.buckets[focus.trial]
    ranks = work.ranks[focus.trial]
    count = focus.rows
    missing = left = right = full(0.0, RANK_LANES)
    for first in range(0, count, RANK_LANES):
        is_row = load(ranks, first, RANK_LANES) >= MISSING
        some = where(is_row, load(buckets, first, RANK_LANES), -1)
        shares = load(amounts, first, RANK_LANES)
        missing = missing + where(some == MISSING, shares, 0.0)
        left = left + where(some == LEFT, shares, 0.0)
        right = right + where(some == RIGHT, shares, 0.0)
    work.channels[start + MISSING] += sum_of(missing)
    work.channels[start + LEFT] += sum_of(left)
    work.channels[start + RIGHT] += sum_of(right)


@inlined
def _score_cuts(
    problem: Problem, work: Workspace, last: int, extra: Lanes, missing_left: int, is_plain: bool
) -> float:
    """Write each cut's gain, with `extra` sums on its left, and return the largest."""
    focus = work.focus[0]
    gains = work.gains
    left_sums = work.left_sums
    best = full(INVALID, WIDTH)
    direction = problem.limits.monotone[work.splits[focus.trial].feature]
    is_simple = is_plain or not (focus.channels or problem.targets.is_logarithmic)
    for cut in range(1, last + 1, WIDTH):
        sums = load(left_sums, SUMS * cut, CUT_LANES)
        rows = every(sums, ROWS, SUMS) + extra[ROWS]
        left_weight = every(sums, WEIGHT, SUMS) + extra[WEIGHT]
        left = every(sums, TOTAL, SUMS) + extra[TOTAL]
        if is_simple:
            gain = quadratic_gain(focus, left, left_weight)
        elif problem.targets.is_logarithmic:
            gain = _logarithmic_gain(problem, work, last, cut, missing_left, left, left_weight)
        else:
            gain = _gain_of_channels(work, last, cut, missing_left, left_weight)
        if direction and not is_plain:
            gain = where(_keeps_order(focus, direction, left, left_weight), gain, INVALID)
        gain = allowed_gain(focus, rows, left_weight, gain)
        store(gains, cut, gain)
        best = maximum(gain, best)
    return max_of(best)


@inlined
def _left_totals(channels: Array, start: int, cut: int, missing_left: int) -> Lanes:
    return load(channels, start + cut, WIDTH) + channels[start + MISSING] * missing_left


@inlined
def _gain_of_channels(
    work: Workspace, last: int, cut: int, missing_left: int, left_weight: Lanes
) -> Lanes:
    focus = work.focus[0]
    channels = work.channels
    totals = work.totals
    gain = full(0.0, WIDTH)
    per_weight = 1 / focus.weight
    for channel in range(focus.channels):
        left = _left_totals(channels, channel * (last + WIDTH), cut, missing_left)
        gain += quadratic_term(left, left_weight, totals[channel] * per_weight)
    return gain * focus.weight / (left_weight * (focus.weight - left_weight))


@inlined
def _logarithmic_gain(
    problem: Problem,
    work: Workspace,
    last: int,
    cut: int,
    missing_left: int,
    left: Lanes,
    left_weight: Lanes,
) -> Lanes:
    focus = work.focus[0]
    gain = full(0.0, WIDTH)
    least_share = full(1.0, WIDTH)
    for channel in range(max(focus.channels, 1)):
        if focus.channels:
            left = _left_totals(work.channels, channel * (last + WIDTH), cut, missing_left)
        total = work.totals[channel]
        mean = work.totals[channel] / focus.weight
        gain += logarithmic_term(left, left_weight, mean)
        gain += logarithmic_term(total - left, focus.weight - left_weight, mean)
        least_share = minimum(least_share, minimum(left, total - left) / total)
    # A Poisson leaf must not predict zero.
    too_small = -np.inf if problem.targets.are_classes else TIE
    return where(least_share > too_small, maximum(gain, 0.0), INVALID)


@inlined
def _keeps_order(focus: Record, direction: int, left: Lanes, left_weight: Lanes) -> Lanes:
    left_mean = focus.origin + left / left_weight
    right_mean = focus.origin + (focus.total - left) / (focus.weight - left_weight)
    low, high = minimum(left_mean, right_mean), maximum(left_mean, right_mean)
    is_within = (low >= focus.lower) & (high <= focus.upper)
    return is_within & ((right_mean - left_mean) * float(direction) >= 0.0)
