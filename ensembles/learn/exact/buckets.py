"""Put a node's rows in buckets, so that every split worth trying is a cut between two buckets.

Numbers, categories and random thresholds differ only here. A large node of a forest divides its own
range of ranks evenly, so its resolution grows as nodes narrow; a small node is searched exactly.
"""

import numpy as np

from ensembles.learn.common.ordering import (
    FLOAT_KEY_BITS,
    INDEX_BITS,
    INDEX_MASK,
    float_key,
    pair_of,
    sort_pairs,
)
from ensembles.learn.common.ranking import MISSING, Ranked
from ensembles.learn.common.sampling import random_below, random_bits, uniform
from ensembles.learn.exact.workspace import (
    EXACT,
    FEWEST_BUCKETS,
    MOST_BUCKETS,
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
from ensembles.machine.compiling import Array, inlined, subroutine
from ensembles.machine.lanes import (
    Lanes,
    count_of,
    full,
    load,
    max_of,
    maximum,
    min_of,
    minimum,
    pack,
    store,
    where,
)

SMALL_NODE_ROWS = 32
COUNTED_ROWS = 160  # up to here, counting smaller ranks beats sorting
CACHED_ROWS = 256
NO_RANK = 2**31 - 1
FRACTION_BITS = 22
LEFT, RIGHT = 1, 2
_ZEROS_THEN_ONES = np.repeat([0.0, 1.0], SUMS)


@inlined
def fill_buckets(problem: Problem, work: Workspace, feature: int) -> int:
    """Bucket and sum the rows. Return the last bucket's number, or 0 if the feature is constant."""
    focus = work.focus[0]
    split, ranks = work.splits[focus.trial], work.ranks[focus.trial]
    buckets = work.buckets[focus.trial]
    count = focus.rows
    is_categorical = problem.data.level_counts[feature] > 0
    lowest, highest, missing = _gather(problem.data, feature, work.rows, focus.start, count, ranks)
    if lowest > highest or (lowest == highest and not missing):
        return 0
    split.missing_rows = missing
    extent = highest - lowest
    is_exact = problem.search == EXACT or is_categorical
    if problem.search == RANDOM:
        _two_buckets(ranks, count, random_cut(focus.seed, feature, lowest, highest), buckets)
        # Each level tosses a coin, but for two that make sure of a row on each side.
        for position in range(count if is_categorical else 0):
            if lowest < ranks[position] < highest:
                toss = uniform(random_bits(~focus.seed, feature), ranks[position])
                buckets[position] = LEFT + (toss < 0.5)
        _sum_sides(work, buckets, missing)
        return RIGHT
    is_coarse = not is_exact and count > SMALL_NODE_ROWS
    most = min(max(count >> 2, FEWEST_BUCKETS), MOST_BUCKETS) if is_coarse else extent + 1
    if is_coarse or extent < min(2 * count, len(work.gains) - RANK_LANES):
        last = _even_buckets(ranks, count, lowest, highest, min(most, extent + 1), buckets)
    elif count <= COUNTED_ROWS:
        last = _counted_buckets(ranks, count, missing, buckets)
    else:
        last = _sorted_buckets(ranks, count, lowest, highest, work.sort_space, buckets)
    bucket_sums, row_sums = work.bucket_sums, work.row_sums
    for position, bucket in ahead(buckets, 0, count):
        sums = load(bucket_sums, SUMS * bucket, SUMS) + load(row_sums, SUMS * position, SUMS)
        store(bucket_sums, SUMS * bucket, sums)
    return _order_levels(work, last) if is_categorical else last


@inlined
def _gather(
    data: Ranked, feature: int, rows: Array, start: int, count: int, ranks: Array
) -> tuple[int, int, int]:
    """Copy out the ranks. Return the range of those that are present, and how many are not."""
    column, by_row = data.ranks[feature], data.ranks_by_row
    if count > CACHED_ROWS:
        for position in range(count):
            ranks[position] = column[rows[start + position]]
    else:
        for position in range(count):
            ranks[position] = by_row[rows[start + position], feature]
    store(ranks, count, full(np.int32(-1), RANK_LANES))
    lowest = full(np.int32(NO_RANK), RANK_LANES)
    highest = full(np.int32(MISSING), RANK_LANES)
    missing = 0
    for first in range(0, count, RANK_LANES):
        some = load(ranks, first, RANK_LANES)
        lowest = minimum(lowest, where(some > MISSING, some, NO_RANK))
        highest = maximum(highest, some)
        missing += count_of(some == MISSING)
    return min_of(lowest), max_of(highest), missing


@inlined
def _even_buckets(
    ranks: Array, count: int, lowest: int, highest: int, last: int, buckets: Array
) -> int:
    """Divide the range of ranks into `last` buckets, in fixed point."""
    extent = highest - lowest
    shift = 0
    scale = 1
    fraction_bits = 0
    if last <= extent:
        shift = 0 if extent < 1 << 16 else 8 if extent < 1 << 24 else 16
        scale, fraction_bits = int((last << FRACTION_BITS) / ((extent >> shift) + 1)), FRACTION_BITS
    for first in range(0, count, RANK_LANES):
        some = load(ranks, first, RANK_LANES)
        bucket = ((some - lowest >> shift) * scale >> fraction_bits) + 1
        store(buckets, first, where(some == MISSING, MISSING, bucket))
    return last


@inlined
def _counted_buckets(ranks: Array, count: int, missing: int, buckets: Array) -> int:
    for first in range(0, count, RANK_LANES):
        some = load(ranks, first, RANK_LANES)
        bucket = full(np.int32(1 - missing), RANK_LANES)
        for other in range(count):
            bucket = where(some > ranks[other], bucket + 1, bucket)
        store(buckets, first, where(some == MISSING, MISSING, bucket))
    return count - missing


@subroutine
def _sorted_buckets(
    ranks: Array, count: int, lowest: int, highest: int, space: Array, buckets: Array
) -> int:
    for position in range(count):
        space[0, position] = pair_of(max(ranks[position] - lowest + 1, MISSING), position)
    pairs = space[sort_pairs(space, count, highest - lowest + 1)]
    bucket, previous = MISSING, MISSING
    for _, pair in ahead(pairs, 0, count):
        key = pair >> INDEX_BITS
        bucket += key != previous
        previous = key
        buckets[pair & INDEX_MASK] = bucket
    return bucket


@inlined
def random_cut(seed: int, feature: int, lowest: int, highest: int) -> int:
    return lowest + random_below(~seed, feature, highest - lowest)


@inlined
def _two_buckets(ranks: Array, count: int, cut: int, buckets: Array) -> None:
    for first in range(0, count, RANK_LANES):
        some = load(ranks, first, RANK_LANES)
        side = full(np.int32(LEFT), RANK_LANES)
        store(buckets, first, where(some == MISSING, MISSING, where(some > cut, RIGHT, side)))


@inlined
def _sum_sides(work: Workspace, buckets: Array, missing_rows: int) -> None:
    """Sum in registers: with so few buckets, each addition in memory would wait for the last."""
    focus = work.focus[0]
    row_sums = work.row_sums
    sums = work.bucket_sums
    right = other = missing = full(0.0, SUMS)
    store(row_sums, SUMS * focus.rows, missing)
    for position in range(0, focus.rows, 2):
        right = right + _if_right(row_sums, buckets, position)
        other = other + _if_right(row_sums, buckets, position + 1)
    right = right + other
    for position in range(focus.rows if missing_rows else 0):
        own = load(row_sums, SUMS * position, SUMS)
        missing = missing + own * int(buckets[position] == MISSING)
    store(sums, SUMS * MISSING, missing)
    whole = pack((float(focus.rows), focus.weight, focus.total, 0.0))
    store(sums, SUMS * LEFT, whole - right - missing)
    store(sums, SUMS * RIGHT, right)


@inlined
def _if_right(row_sums: Array, buckets: Array, position: int) -> Lanes:
    factors = load(_ZEROS_THEN_ONES, SUMS // RIGHT * (buckets[position] & RIGHT), SUMS)
    return load(row_sums, SUMS * position, SUMS) * factors


@subroutine
def _order_levels(work: Workspace, last: int) -> int:
    """Renumber buckets by their mean. For one column of totals, the best subset is then a cut."""
    focus = work.focus[0]
    sums = work.bucket_sums
    space = work.sort_space
    count = 0
    mean = focus.average
    buckets = work.buckets[focus.trial]
    moved = work.left_sums
    for bucket in range(1, last + 1):
        if sums[bucket, ROWS]:
            key = float_key(sums[bucket, TOTAL] / sums[bucket, WEIGHT] - mean)
            space[0, count] = pair_of(key, bucket)
            store(moved, SUMS * bucket, load(sums, SUMS * bucket, SUMS))
            store(sums, SUMS * bucket, full(0.0, SUMS))
            count += 1
    pairs = space[sort_pairs(space, count, (1 << FLOAT_KEY_BITS) - 1)]
    renumbered = work.gains
    renumbered[MISSING] = MISSING
    for place in range(count):
        bucket = pairs[place] & INDEX_MASK
        renumbered[bucket] = place + 1
        store(sums, SUMS * (place + 1), load(moved, SUMS * bucket, SUMS))
    for position in range(focus.rows):
        buckets[position] = int(renumbered[buckets[position]])
    return count
