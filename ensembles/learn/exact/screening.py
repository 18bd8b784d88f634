"""Choose among a small node's features eight at a time, so that only the winner is searched.

Most nodes of a deep tree are small, and there a search is mostly the cost of starting its loops.
Here each lane is a feature, and every row in turn is the cut, or else one random cut is.
"""

import numpy as np

from ensembles.learn.common.ranking import MISSING
from ensembles.learn.exact.buckets import NO_RANK, random_cut
from ensembles.learn.exact.criteria import INVALID, TIE, allowed_gain, quadratic_gain
from ensembles.learn.exact.workspace import RANDOM, TOTAL, WEIGHT, Problem, Workspace
from ensembles.machine.borrowing import scratch
from ensembles.machine.compiling import Array, inlined, subroutine
from ensembles.machine.lanes import Lanes, full, load, maximum, minimum, pack, store, where

LANES = 8
MOST_ROWS, MOST_RANDOM_ROWS = 16, 128
FEWEST_FEATURES = 3
TILE_CELLS = LANES * MOST_RANDOM_ROWS


@inlined
def is_screened(problem: Problem, work: Workspace) -> bool:
    """Two rows need no choice, since any feature that parts them is the best."""
    focus = work.focus[0]
    wanted = problem.limits.features_per_split
    most = MOST_RANDOM_ROWS if problem.search == RANDOM else min(MOST_ROWS, 3 * wanted)
    return (
        problem.is_plain
        and not focus.channels
        and 2 < focus.rows <= most
        and wanted >= FEWEST_FEATURES
    )


@subroutine
def screen(problem: Problem, work: Workspace, count: int) -> int:
    """Mark which of the first `count` features need a search, and return how many were judged.

    They are the best of the plain ones, and all that have levels or missing values.
    """
    focus = work.focus[0]
    is_worthy = work.is_worthy
    tile = scratch(TILE_CELLS, np.int64)
    best, merit, judged = 0, INVALID, 0
    while judged < count and merit < focus.risk:
        some = load(work.features, judged, LANES)
        lanes = min(LANES, count - judged)
        some = where(pack((0, 1, 2, 3, 4, 5, 6, 7)) < lanes, some, some[0])
        lowest, highest = _gather(problem, work, some, tile)
        gains = _best_gains(problem, work, some, tile, lowest, highest)
        for lane in range(lanes):
            is_awkward = (lowest[lane] == MISSING) | (problem.data.level_counts[some[lane]] > 0)
            is_best = (gains[lane] > merit) & (not is_awkward)
            is_worthy[judged + lane] = is_awkward
            best = judged + lane if is_best else best
            merit = gains[lane] + TIE * focus.risk if is_best else merit
        judged += lanes
    is_worthy[best] |= merit > INVALID
    return judged


@inlined
def _gather(problem: Problem, work: Workspace, some: Lanes, tile: Array) -> tuple[Lanes, Lanes]:
    focus, rows, by_row = work.focus[0], work.rows, problem.data.ranks_by_row
    start = focus.start
    lowest, highest = full(NO_RANK, LANES), full(MISSING, LANES)
    for position in range(focus.rows):
        row = by_row[rows[start + position]]
        ranks = pack(
            (
                np.int64(row[some[0]]), np.int64(row[some[1]]), np.int64(row[some[2]]),
                np.int64(row[some[3]]), np.int64(row[some[4]]), np.int64(row[some[5]]),
                np.int64(row[some[6]]), np.int64(row[some[7]]),
            )
        )  # fmt: skip
        store(tile, LANES * position, ranks)
        lowest, highest = minimum(lowest, ranks), maximum(highest, ranks)
    return lowest, highest


@inlined
def _best_gains(
    problem: Problem, work: Workspace, some: Lanes, tile: Array, lowest: Lanes, highest: Lanes
) -> Lanes:
    focus = work.focus[0]
    row_sums = work.row_sums
    best = full(INVALID, LANES)
    cuts, count = tile, focus.rows
    if problem.search == RANDOM:
        cuts, count = scratch(LANES, np.int64), 1
        for lane in range(LANES):
            cuts[lane] = random_cut(focus.seed, some[lane], lowest[lane], highest[lane])
    for cut in range(count):
        rows = weight = total = full(0.0, LANES)
        highest_left = load(cuts, LANES * cut, LANES)
        for position in range(focus.rows):
            is_right = load(tile, LANES * position, LANES) > highest_left
            rows = rows + where(is_right, 0.0, 1.0)
            weight = weight + where(is_right, 0.0, row_sums[position, WEIGHT])
            total = total + where(is_right, 0.0, row_sums[position, TOTAL])
        gain = quadratic_gain(focus, total, weight)
        best = maximum(allowed_gain(focus, rows, weight, gain), best)
    return best
