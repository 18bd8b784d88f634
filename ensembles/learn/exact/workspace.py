"""What one thread needs to grow a tree depth-first.

Terms:
    position  a row's place within the node in hand; scratch arrays are indexed by it
    bucket    a set of the node's rows that a cut keeps together; bucket 0 holds the missing ones
    cut       sends the buckets up to its own number left
    column    a class or an output, for which a node keeps a total
    primary   the one column whose totals travel with the row counts and weights
    channel   a column's own totals by bucket; a node has none if the primary tells all
"""

from typing import NamedTuple

import numpy as np

from ensembles.learn.common.limits import Limits
from ensembles.learn.common.ordering import QUEUED, new_sort_space
from ensembles.learn.common.ranking import Ranked
from ensembles.learn.exact.criteria import Targets
from ensembles.machine.compiling import Array, aligned_zeros, record
from ensembles.model.trees import NODE, SUMMARY

COARSE, EXACT, RANDOM = 0, 1, 2  # how thresholds are tried
ROWS, WEIGHT, TOTAL, SQUARES, SUMS = range(5)  # the lanes of a row's or a bucket's sums; how many
RANK_LANES = 8
FEWEST_BUCKETS, MOST_BUCKETS = 16, 128  # in a coarse search
LEAST_CUTS = 256  # room for every way of bucketing a small node

# A node holds `rows[start:stop]`, with those before `middle` on the left of its split. `divide`
# parts its children's bounds, and its threshold lies between the ranks `below` and `above`.
EXTENT = record(
    start="i8",
    middle="i8",
    stop="i8",
    depth="i8",
    lower="f8",
    upper="f8",
    divide="f8",
    below="i8",
    above="i8",
)
# The node in hand. Its amounts have `origin` taken off, which keeps their precision in sums.
FOCUS = record(
    start="i8", rows="i8", weight="f8", total="f8", average="f8", origin="f8", risk="f8",
    lower="f8", upper="f8", channels="i8", scale="f8", seed="i8", trial="i8",
    fewest="f8", most="f8", lightest="f8",  # the rows and the weight that a side may have
)  # fmt: skip
SPLIT = record(
    merit="f8", gain="f8", discount="f8", feature="i8", cut="i8", missing_left="?",
    missing_rows="i8", left_weight="f8", left_total="f8",
)  # fmt: skip


class Problem(NamedTuple):
    data: Ranked
    targets: Targets
    limits: Limits
    search: int
    is_plain: bool  # the score is quadratic, and no feature is monotone


class Workspace(NamedTuple):
    weights: Array  # by row of the table
    features: Array  # those that the tree may use, in the order of the latest draw
    is_worthy: Array  # by place in `features`, whether screening passed it
    signals: Array
    rows: Array  # int32, sorted by node
    spill: Array
    focus: Array  # one FOCUS
    row_sums: Array  # [position, SUMS]
    # These three have one row for the feature on trial, `focus.trial`, and one for the best.
    ranks: Array  # int32 [2, position]
    buckets: Array  # int32 [2, position]
    splits: Array  # SPLIT [2]
    bucket_sums: Array  # [bucket, SUMS], zero between uses
    left_sums: Array  # [cut, SUMS], missing rows apart
    gains: Array  # by cut
    origins: Array  # by output
    totals: Array  # by column, then by channel
    channel_of: Array  # by column
    row_channels: Array  # int32 [output, position]
    row_amounts: Array  # [output, position]
    channels: Array  # [channel * stride + bucket]
    sort_space: Array
    extents: Array  # EXTENT by node
    queue: Array
    nodes: Array
    summaries: Array
    values: Array
    level_sets: Array  # the first element is the length in use


def new_workspace(problem: Problem) -> Workspace:
    outputs, rows = problem.targets.amounts.shape
    width = problem.targets.width
    levels = int(problem.data.level_counts.max())
    nodes = problem.limits.most_nodes(rows)
    positions = rows + RANK_LANES
    cuts = max(rows if problem.search == EXACT else levels, LEAST_CUTS) + 2 * RANK_LANES
    return Workspace(
        weights=np.empty(0),
        features=np.empty(0, np.int64),
        is_worthy=aligned_zeros(len(problem.data.ranks), bool),
        signals=np.empty(0, np.int64),
        rows=np.empty(positions, np.int32),
        spill=np.empty(rows, np.int32),
        focus=aligned_zeros(1, FOCUS),
        row_sums=aligned_zeros((rows + 1, SUMS), float),
        ranks=aligned_zeros((2, positions), np.int32),
        buckets=aligned_zeros((2, positions), np.int32),
        splits=aligned_zeros(2, SPLIT),
        bucket_sums=aligned_zeros((cuts, SUMS), float),
        left_sums=aligned_zeros((cuts, SUMS), float),
        gains=aligned_zeros(cuts, float),
        origins=aligned_zeros(outputs, float),
        totals=aligned_zeros(width + 1, float),
        channel_of=aligned_zeros(width, np.int32),
        row_channels=np.zeros((outputs, positions), np.int32),
        row_amounts=np.zeros((outputs, positions)),
        channels=aligned_zeros(width * cuts, float),
        sort_space=new_sort_space(rows),
        extents=np.empty(nodes, EXTENT),
        queue=np.empty(nodes, QUEUED),
        nodes=np.empty(nodes, NODE),
        summaries=np.empty(nodes, SUMMARY),
        values=np.empty((nodes, width)),
        level_sets=np.empty(4 * rows + 2, np.int64),
    )
