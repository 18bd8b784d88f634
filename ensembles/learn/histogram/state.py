"""What a team shares while it grows boosted trees.

Terms:
    tile     four features whose bins lie side by side. A feature's slot is its tile and its lane
    order    a command that Python gives the team: to draw a bag, grow, add to the scores, or derive
    sums     a gradient and a packed word, as two int64. The word holds the row count above the
             hessian. Integers add to the same bits in any order, so the model does not depend on
             the team's size, and a parent less one child is exactly the other child.
    shard    the rows that one thread owns and keeps sorted by node
    job      a node whose histograms are to be filled, with any sibling found by subtraction
    entry    where a searched node's choices go: twice its job, and one more for the sibling
    idle     rows that follow the splits but add to no histogram: out of the bag, or for validation
    opening  a split that the root is given, unless its bin is 0. Its sides are in `sides[0]`
"""

from typing import NamedTuple

import numpy as np

from ensembles.learn.common.limits import Limits
from ensembles.learn.common.ordering import QUEUED, new_sort_space
from ensembles.learn.common.rows import BLOCK_ROWS, ROLES, Rows
from ensembles.learn.histogram.binning import Binned
from ensembles.machine.compiling import Array, Record, aligned_zeros, inlined, record
from ensembles.machine.lanes import WIDTH
from ensembles.model.bins import BINS
from ensembles.model.routing import LEVEL_BITS
from ensembles.model.trees import NODE, SUMMARY, Trees, raw

BAG, GROW, ADVANCE, DERIVE = 1, 2, 4, 8  # the steps of a command, in the order in which they run

BIN_LANES = 2 * WIDTH  # one bin of a tile: the sums of four features
BATCH = 32  # nodes split between two meetings of the team
SHARED_ROWS = 2048  # a node with this many for each thread is filled by shard, then merged
POOL_BYTES = 1 << 27
NONE = -1

# Gradients and hessians are multiplied by their scales and rounded. All but `step_unit` and
# `gain_unit`, which lead back, is in those units.
PLAN = record(
    command="i8", output="i8", seed="i8", loss_parameter="f8", training_rows="i8", bag_rows="i8",
    gradient_scale="f8", hessian_scale="f8", hessian_bits="i8", step_unit="f8", gain_unit="f8",
    penalty="f8", floor="f8", noise="f8", opening_feature="i8", opening_bin="i8",
    nodes="i8", queued="i8", jobs="i8", shares="i8", free="i8",
)  # fmt: skip
CHOICE = record(
    merit="f8", gain="f8", feature="i8", bin="i8", missing_right="?", gradient="i8", packed="i8"
)  # fmt: skip
GROWING = record(
    choice=CHOICE, parent="i8", left="i8", depth="i8", gradient="i8", packed="i8", lower="f8",
    upper="f8", histogram="i8", holds_rows="?",
)  # fmt: skip
JOB = record(node="i8", sibling="i8", partitions="i8", share="i8")
SPAN = record(start="i8", stop="i8")
# A command, and then what it left: how much of the log is in use, and the mean loss in each role.
ORDER = record(
    command="i8", output="i8", seed="i8", nodes="i8", level_sets="i8", losses=("f8", ROLES)
)


class Settings(NamedTuple):
    limits: Limits
    learning_rate: float
    l2_penalty: float
    hessian_floor: float
    max_step: float
    cuts_tried: int  # for each numeric feature of a node, evenly spaced from a random start
    formula: int
    is_monotone: bool
    interactions: Array  # bool [group, feature]; no groups means no constraint


class Log(NamedTuple):
    """Room for the trees of several rounds, as `Trees` has them."""

    nodes: Array
    summaries: Array
    steps: Array
    level_sets: Array

    def trees(self, roots: Array, outputs: Array, sets: slice) -> Trees:
        """Copy out the part that is in use."""
        used = slice(roots[-1])
        nodes, summaries, steps = self.nodes[used], self.summaries[used], self.steps[used]
        records = raw(nodes).copy().view(NODE), raw(summaries).copy().view(SUMMARY)
        return Trees(roots, *records, steps.copy(), outputs, self.level_sets[sets].copy())


class State(NamedTuple):
    data: Binned
    rows: Rows
    settings: Settings
    log: Log
    plan: Array  # one PLAN
    nodes: Array  # GROWING
    steps: Array  # by node, what it adds to the scores
    sides: Array  # uint8 [node, bin], 1 for right
    spans: Array  # SPAN [thread, node, active or idle]
    spill: Array  # int32 [thread, position in its node]
    queue: Array
    jobs: Array
    choices: Array  # CHOICE [entry, tile]
    choice_sides: Array  # uint8 [entry, tile, bin]
    allowed: Array  # bool [entry, feature]
    candidates: Array
    histograms: Array  # [tile, histogram, bin, BIN_LANES]: the pool, then one for each thread
    free: Array  # the pool's unused histograms
    parts: Array  # [thread, shared job, tile, bin, BIN_LANES]
    spares: Array  # [thread, bin, BIN_LANES], zero between uses
    reordered: Array  # [thread, bin, BIN_LANES], a categorical histogram with its levels sorted
    places: Array  # [thread, lane, bin], where each level went
    sort_spaces: Array


def new_state(data: Binned, rows: Rows, settings: Settings, team_size: int, trees: int) -> State:
    """`trees` is the most that one list of orders will grow."""
    nodes = settings.limits.most_nodes(len(rows.targets)) + 2
    tiles = len(data.bins)
    features = len(data.slots)
    bins = int(data.tile_bins.max())
    jobs = min(2 * BATCH, nodes)
    shard_rows = -(-len(rows.block_losses) // team_size) * BLOCK_ROWS
    room = POOL_BYTES // (tiles * bins * BIN_LANES * 8)
    pool = min(nodes // 4 + 1, room)
    shares = min(
        jobs // 4 + 1, len(rows.targets) // (SHARED_ROWS * team_size), room // (4 * team_size)
    )
    logged = trees * nodes
    words = 1 + (len(data.level_bins) >> LEVEL_BITS)
    log = Log(
        np.empty(logged, NODE),
        np.empty(logged, SUMMARY),
        np.empty((logged, 1)),
        np.empty(logged * words, np.int64),
    )
    return State(
        data, rows, settings, log,
        plan=aligned_zeros(1, PLAN),
        nodes=aligned_zeros(nodes, GROWING),
        steps=np.zeros(nodes),
        sides=aligned_zeros((nodes, BINS), np.uint8),
        spans=aligned_zeros((team_size, nodes, 2), SPAN),
        spill=aligned_zeros((team_size, shard_rows), np.int32),
        queue=np.empty(nodes, QUEUED),
        jobs=aligned_zeros(jobs, JOB),
        choices=aligned_zeros((2 * jobs, tiles), CHOICE),
        choice_sides=aligned_zeros((2 * jobs, tiles, BINS), np.uint8),
        allowed=np.ones((2 * jobs, features), bool),
        candidates=np.arange(features),
        histograms=aligned_zeros((tiles, pool + team_size, bins, BIN_LANES), np.int64),
        free=np.empty(pool, np.int64),
        parts=aligned_zeros((team_size, shares, tiles, bins, BIN_LANES), np.int64),
        spares=aligned_zeros((team_size, bins, BIN_LANES), np.int64),
        reordered=aligned_zeros((team_size, BINS, BIN_LANES), np.int64),
        places=aligned_zeros((team_size, WIDTH, BINS), np.int64),
        sort_spaces=np.stack([new_sort_space(BINS)] * team_size),
    )  # fmt: skip


@inlined
def rows_in(plan: Record, packed: int) -> int:
    return packed >> plan.hessian_bits


@inlined
def hessian_in(plan: Record, packed: int) -> float:
    return float(packed & (1 << plan.hessian_bits) - 1)
