"""One thread grows one whole tree: single trees, and the members of forests and of AdaBoost."""

import numpy as np

from ensembles.learn.common.limits import child_bounds, may_split, priority_of
from ensembles.learn.common.ordering import INDEX_BITS, pair_of, pop, push, sort_pairs
from ensembles.learn.common.partition import partition
from ensembles.learn.common.pruning import prune
from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.sampling import random_bits, uniform
from ensembles.learn.exact.buckets import NO_RANK
from ensembles.learn.exact.criteria import TIE
from ensembles.learn.exact.cuts import find_split
from ensembles.learn.exact.screening import LANES
from ensembles.learn.exact.totals import sum_targets
from ensembles.learn.exact.workspace import RANDOM, RANK_LANES, Problem, Workspace, new_workspace
from ensembles.machine.ahead import ahead
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, Record, inlined, kernel, subroutine
from ensembles.machine.lanes import full, load, max_of, maximum, min_of, minimum, where
from ensembles.model.routing import add_level, make_leaf, rule_for, threshold_between
from ensembles.model.trees import FLAG_BITS, NODE, SUMMARY, Trees, raw, single_tree

OUT_OF_ROOM = -1
PADDING = np.zeros(LANES, np.int64)


class TreeBuilder:
    """Grows trees one after another in the same memory. Each thread needs its own."""

    def __init__(self, problem: Problem, signals: Array) -> None:
        self.problem = problem
        self.signals = signals
        self.work = new_workspace(problem)

    def grow(self, weights: Array, features: Array, seed: int) -> Trees:
        """Grow a tree on the rows that have weight, splitting only on `features`."""
        while True:
            work = set_to(self.work, weights, features, self.signals)
            if (count := _grow(self.problem, work, seed)) != OUT_OF_ROOM:
                break
            self.work = roomier(work)
        tree = single_tree(
            nodes=raw(work.nodes[:count]).copy().view(NODE),
            summaries=raw(work.summaries[:count]).copy().view(SUMMARY),
            values=work.values[:count, self.problem.targets.first_stored :].copy(),
            level_sets=work.level_sets[1 : work.level_sets[0]].copy(),
        )
        return prune(tree, alpha)[0] if (alpha := self.problem.limits.ccp_alpha) else tree


def set_to(work: Workspace, weights: Array, features: Array, signals: Array) -> Workspace:
    """Give a workspace its next job, and empty its level sets."""
    work.level_sets[0] = 1
    padded = np.concatenate([features, PADDING])[:-LANES]  # screening reads whole lanes
    return work._replace(weights=weights, features=padded, signals=signals)


def roomier(work: Workspace) -> Workspace:
    return work._replace(level_sets=np.empty(4 * len(work.level_sets), np.int64))


@kernel
def _grow(problem: Problem, work: Workspace, seed: int) -> int:
    return grow_tree(borrow(problem), borrow(work), seed)


@subroutine
def grow_tree(problem: Problem, work: Workspace, seed: int) -> int:
    """Return the number of nodes. A node's split is found when it is made, and used when popped."""
    focus = work.focus[0]
    root_weight = _plant(work)
    min_weight = problem.limits.min_weight_fraction * root_weight
    min_gain = problem.limits.min_decrease * root_weight / problem.targets.unit
    examined = 0
    made = 1
    queued = 0
    while True:
        for node in range(examined, made):
            if len(work.level_sets) - work.level_sets[0] <= len(work.weights):
                return OUT_OF_ROOM
            focus.seed = random_bits(seed, node)
            if _examine(problem, work, node, min_weight) and find_split(problem, work):
                gain = work.splits[1 - focus.trial].gain - work.splits[1 - focus.trial].discount
                if gain + TIE * focus.risk >= min_gain:
                    _record_split(problem, work, node)
                    push(work.queue, queued, priority_of(problem.limits, node, gain), node)
                    queued += 1
        if not queued or (made + 1) // 2 >= problem.limits.max_leaves:
            break
        _make_children(problem, work, pop(work.queue, queued), made)
        examined = made
        made += 2
        queued -= 1
    for place in range(queued):
        make_leaf(work.nodes[work.queue[place].node])
    _place_thresholds(problem, work, made, seed)
    return made


@subroutine
def _plant(work: Workspace) -> float:
    rows = work.rows
    spill = work.spill
    weights = work.weights
    root = work.extents[0]
    weight = 0.0
    for row in range(len(weights)):
        rows[row], spill[row], weight = row, weights[row] <= 0, weight + weights[row]
    root.start, root.stop = 0, partition(rows, spill, 0, spill, 0, len(weights))
    root.depth = 0
    root.lower, root.upper = -np.inf, np.inf
    return weight


@inlined
def _examine(problem: Problem, work: Workspace, node: int, min_weight: float) -> bool:
    """Bring a node into focus and write it down as a leaf. Return whether to look for a split."""
    focus, extent = work.focus[0], work.extents[node]
    summary, values = work.summaries[node], work.values[node]
    focus.start, focus.rows = extent.start, extent.stop - extent.start
    focus.lower, focus.upper = extent.lower, extent.upper
    varies = sum_targets(problem.targets, work, values)
    values[len(values) - 1] = min(max(values[len(values) - 1], extent.lower), extent.upper)
    summary.cover, summary.rows = focus.weight, focus.rows
    summary.discount = 0.0
    summary.impurity = problem.targets.unit * focus.risk / focus.weight
    make_leaf(work.nodes[node])
    fewest = problem.limits.min_rows_leaf
    focus.fewest, focus.most = fewest, focus.rows - fewest
    # A side's weight is found by subtraction, so one that is within rounding of zero is refused.
    focus.lightest = max(min_weight, focus.weight * 1e-14)
    return varies and may_split(problem.limits, extent.depth, focus.rows)


@inlined
def _record_split(problem: Problem, work: Workspace, index: int) -> None:
    focus, node, extent = work.focus[0], work.nodes[index], work.extents[index]
    split = work.splits[1 - focus.trial]
    right_weight = focus.weight - split.left_weight
    if not split.missing_rows:
        split.missing_left = split.left_weight > right_weight * (1 + TIE)
    last_left, first_right = _ranks_beside(work, split.cut)
    right_mean = (focus.total - split.left_total) / right_weight
    extent.divide = focus.origin + (split.left_total / split.left_weight + right_mean) / 2
    is_categorical = problem.data.level_counts[split.feature] > 0
    node.rule = rule_for(split.feature, is_categorical, not split.missing_left)
    if is_categorical:
        node.threshold = _record_levels(problem, work, split)
        work.summaries[index].discount = split.discount / split.gain if split.discount else 0.0
    elif first_right < NO_RANK:  # else only missing values go right, as at infinity
        node.threshold = np.nan
        extent.below = last_left
        extent.above = first_right
    buckets = work.buckets[1 - focus.trial]
    cut = split.cut
    for position in range(focus.rows if split.missing_rows and not split.missing_left else 0):
        buckets[position] += (cut + 1) * (buckets[position] == MISSING)
    extent.middle = partition(work.rows, buckets, cut, work.spill, extent.start, extent.stop)


@inlined
def _ranks_beside(work: Workspace, cut: int) -> tuple[int, int]:
    """Return the ranks on either side of the best split's cut."""
    focus = work.focus[0]
    ranks, buckets = work.ranks[1 - focus.trial], work.buckets[1 - focus.trial]
    below, above = full(np.int32(MISSING), RANK_LANES), full(np.int32(NO_RANK), RANK_LANES)
    for first in range(0, focus.rows, RANK_LANES):
        some = load(ranks, first, RANK_LANES)
        is_right = load(buckets, first, RANK_LANES) > cut
        below = maximum(below, where(is_right, MISSING, some))
        above = minimum(above, where(is_right & (some > MISSING), some, NO_RANK))
    return max_of(below), min_of(above)


@subroutine
def _record_levels(problem: Problem, work: Workspace, split: Record) -> int:
    """Write the set of levels that part from the missing values, and return its position."""
    focus = work.focus[0]
    level_sets = work.level_sets
    space = work.sort_space
    count = 0
    ranks, buckets = work.ranks[1 - focus.trial], work.buckets[1 - focus.trial]
    for position in range(focus.rows):
        space[0, count] = pair_of(ranks[position], count)
        is_right = buckets[position] > split.cut
        count += (buckets[position] != MISSING) & (is_right == split.missing_left)
    pairs = space[sort_pairs(space, count, problem.data.level_counts[split.feature])]
    start = level_sets[0]
    first_value = problem.data.starts[split.feature]
    level_sets[start] = 0
    for place in range(count):
        code = problem.data.values[first_value + (pairs[place] >> INDEX_BITS)]
        add_level(level_sets, start, int(code))
    level_sets[0] += level_sets[start] + 1
    return start - 1


@inlined
def _make_children(problem: Problem, work: Workspace, parent: int, left: int) -> None:
    node, extent = work.nodes[parent], work.extents[parent]
    direction = problem.limits.monotone[node.rule >> FLAG_BITS]
    node.jump = left - parent
    for side in range(2):
        child = work.extents[left + side]
        child.start = extent.middle if side else extent.start
        child.stop = extent.stop if side else extent.middle
        child.lower, child.upper = child_bounds(
            extent.lower, extent.upper, extent.divide, direction, side == 1
        )
        child.depth = extent.depth + 1


@subroutine
def _place_thresholds(problem: Problem, work: Workspace, count: int, seed: int) -> None:
    """Turn ranks into thresholds. Done for all nodes together, the lookups overlap."""
    data = problem.data
    pending = work.sort_space[0]
    found = 0
    for index in range(count):
        pending[found] = index
        found += work.nodes[index].threshold != work.nodes[index].threshold
    for _, index in ahead(pending, 0, found):
        node, extent = work.nodes[index], work.extents[index]
        start = data.starts[node.rule >> FLAG_BITS]
        mask = data.rank_masks[node.rule >> FLAG_BITS]
        below = data.values[start + (extent.below & mask)]
        above = data.values[start + (extent.above & mask)]
        share = uniform(~seed, index) if problem.search == RANDOM else 0.5
        node.threshold = threshold_between(below, above, share)
