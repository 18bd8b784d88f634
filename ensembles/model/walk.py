"""Prediction by walking trees.

One walk waits on one load after another, so many walkers go down in step and the processor overlaps
them. A walker is a row in a tree: a batch takes many rows through one tree, and a single row goes
through many trees. Leaves are always added in tree order, so a row gets the same bits either way.
"""

import math
from typing import NamedTuple

import numpy as np

from ensembles.machine.borrowing import borrow, scratch
from ensembles.machine.compiling import Array, inlined, kernel, subroutine
from ensembles.machine.lanes import load, prefetch
from ensembles.model.links import finish_row
from ensembles.model.routing import goes_right
from ensembles.model.trees import FLAG_BITS

WALKERS = 128
STEPS_PER_CHECK = 4
NODES_PER_LINE, NODES_PER_ROW = 4, 16


class _Walk(NamedTuple):
    roots: Array
    nodes: Array
    values: Array
    outputs: Array
    level_sets: Array
    rows: Array
    scores: Array
    is_plain: bool  # no categories and no missing values, so a step is one comparison


@kernel
def walk_rows(
    roots: Array,
    nodes: Array,
    values: Array,
    outputs: Array,
    level_sets: Array,
    rows: Array,
    start: Array,
    scores: Array,
    divisor: float,
    link: int,
) -> None:
    """Predict into `scores`. One row of `start` serves all. Flat arguments pass the quickest."""
    # Looking for missing values pays only where a row has few columns for each of its steps.
    is_plain = len(level_sets) == 0 and 32 * len(outputs) > rows.shape[1] and _is_complete(rows)
    walk = borrow(_Walk(roots, nodes, values, outputs, level_sets, rows, scores, is_plain))
    for row in range(len(rows)):
        for score in range(start.shape[1]):
            walk.scores[row, score] = borrow(start)[min(row, len(start) - 1), score]
    row_step = min(max(len(rows), 1), WALKERS)
    tree_step = WALKERS // row_step
    # Trees are the outer loop: rows stream through the cache well, and nodes do not.
    for tree in range(0, len(outputs), tree_step):
        # Where there are rows enough to reach much of a tree, it is quicker fetched in order.
        if roots[tree + 1] - roots[tree] < NODES_PER_ROW * len(rows) and len(rows) >= WALKERS:
            for node in range(roots[tree], roots[tree + 1], NODES_PER_LINE):
                prefetch(nodes, node)
                prefetch(values, node * values.shape[1])
        for row in range(0, len(rows), row_step):
            _add_leaves(
                walk, tree, min(tree_step, len(outputs) - tree), row, min(row_step, len(rows) - row)
            )
    for row in range(len(rows)):
        finish_row(walk.scores[row], divisor, link)


@inlined
def _is_complete(rows: Array) -> bool:
    missing = 0
    for cell in range(rows.size):
        value = load(rows, cell, 1)[0]
        missing += value != value
    return missing == 0


@subroutine
def _add_leaves(
    walk: _Walk, first_tree: int, tree_count: int, first_row: int, row_count: int
) -> None:
    # By walker, its node and where its row starts; then the walkers that have not finished.
    places, row_of = scratch(WALKERS, np.int64), scratch(WALKERS, np.int64)
    moving = scratch(WALKERS, np.int64)
    count = 0
    roots = walk.roots
    width = walk.rows.shape[1]
    for row in range(first_row, first_row + row_count):
        for tree in range(first_tree, first_tree + tree_count):
            places[count] = roots[tree]
            moving[count] = count
            row_of[count] = row * width
            count += 1
    # Few walks end before the depth of a balanced tree of the same size.
    steps = max(math.frexp(roots[first_tree + 1] - roots[first_tree] + 0.0)[1] - 1, 1)
    while count:
        count = _advance(walk, places, row_of, moving, count, steps)
        steps = STEPS_PER_CHECK
    scores, values, outputs = walk.scores, walk.values, walk.outputs
    for walker in range(row_count * tree_count):
        prefetch(values, places[walker] * values.shape[1])
    for tree in range(tree_count):
        output = outputs[first_tree + tree]
        for row in range(row_count):
            leaf = values[places[row * tree_count + tree]]
            own = scores[first_row + row]
            own[output] += leaf[0]
            for value in range(1, len(leaf)):
                own[output + value] += leaf[value]


@inlined
def _advance(
    walk: _Walk, places: Array, row_of: Array, moving: Array, count: int, steps: int
) -> int:
    """Take some steps, and keep the walkers that still move, with no branch to mispredict."""
    nodes = walk.nodes
    rows = walk.rows
    level_sets = walk.level_sets
    is_plain = walk.is_plain
    here, row_at = scratch(WALKERS, np.int64), scratch(WALKERS, np.int64)
    for at in range(count):
        here[at], row_at[at] = places[moving[at]], row_of[moving[at]]
    for _ in range(steps):
        for at in range(count):
            node = nodes[here[at]]
            value = load(rows, row_at[at] + (node.rule >> FLAG_BITS), 1)[0]
            right = value > node.threshold if is_plain else goes_right(node, value, level_sets)
            here[at] += node.jump + right
            prefetch(nodes, here[at])
    for at in range(count):
        row_at[at] = nodes[here[at]].jump != 0
    kept = 0
    for at in range(count):
        walker, place, is_moving = moving[at], here[at], row_at[at]
        places[walker] = place
        moving[kept] = walker
        kept += is_moving
    return kept
