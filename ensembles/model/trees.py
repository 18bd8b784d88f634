"""`Trees`, the one representation of every model that is a sum of trees.

All trees lie end to end in the same arrays, and a single tree is an ensemble of one. A node's
children come after it, side by side. They are found by a distance, not by an index, so any run of
whole trees is itself a valid `Trees`.
"""

from typing import NamedTuple

import numpy as np

from ensembles.machine.compiling import Array, record
from ensembles.machine.threads import in_parallel

# All that a walk reads, in 16 bytes. `jump` leads to the left child, and is 0 at a leaf.
# `rule` is the feature, shifted above the flags. A categorical node has no threshold, and keeps the
# position of its level set there instead.
NODE = record(threshold="f8", jump="u4", rule="u4")
MISSING_RIGHT, CATEGORICAL, FLAG_BITS = 1, 2, 2

# What training saw at a node. `cover` sums the rows' weights, or their hessians in boosting.
# `discount` is the share of a split's gain that is put down to its column's many levels.
SUMMARY = record(cover="f8", impurity="f8", rows="i4", discount="f4")

SECONDS_PER_BYTE = 2e-10


class Trees(NamedTuple):
    roots: Array  # int64; where each tree starts, and then where the last one ends
    nodes: Array  # NODE
    summaries: Array  # SUMMARY by node
    values: Array  # float64 [node, value], what a row that ends here adds to its scores
    outputs: Array  # int64 by tree, the first of the scores that its values add to
    level_sets: Array  # int64; see `routing`

    @property
    def tree_count(self) -> int:
        return len(self.outputs)

    @property
    def features(self) -> Array:
        return (self.nodes["rule"] >> FLAG_BITS).astype(np.intp)

    @property
    def branches(self) -> Array:
        """The nodes that are not leaves."""
        return np.flatnonzero(self.nodes["jump"])

    def left_of(self, branches: Array) -> Array:
        return branches + self.nodes["jump"][branches]

    def between(self, start: int, stop: int) -> Trees:
        """Return a view of consecutive trees."""
        first, last = self.roots[start], self.roots[stop]
        by_node = self.nodes[first:last], self.summaries[first:last], self.values[first:last]
        return Trees(
            self.roots[start : stop + 1] - first,
            *by_node,
            self.outputs[start:stop],
            self.level_sets,
        )

    def among(self, features: Array) -> Trees:
        """Renumber the features by their places in a sorted selection that holds them all."""
        nodes = self.nodes.copy()
        flags = self.nodes["rule"] & (1 << FLAG_BITS) - 1
        nodes["rule"] = np.searchsorted(features, self.features) << FLAG_BITS | flags
        return self._replace(nodes=nodes)

    def gains(self) -> Array:
        """Return the weighted impurity that each node's split removes; 0 at a leaf."""
        risks = self.summaries["cover"] * self.summaries["impurity"]
        branches = self.branches
        gains = np.zeros(len(risks))
        left = self.left_of(branches)
        gains[branches] = np.maximum(risks[branches] - risks[left] - risks[left + 1], 0)
        return gains

    def merits(self) -> Array:
        """Return the gains, less their discounts."""
        return self.gains() * (1 - self.summaries["discount"].astype(float))

    def parents(self) -> Array:
        """Return each node's parent; -1 at a root."""
        branches = self.branches
        parents = np.full(len(self.nodes), -1)
        left = self.left_of(branches)
        parents[left] = parents[left + 1] = branches
        return parents

    def depths(self) -> Array:
        depths = np.zeros(len(self.nodes), np.intp)
        level = self.roots[:-1]
        depth = 0
        while len(level):
            depths[level] = depth
            left = self.left_of(level[self.nodes["jump"][level] > 0])
            level = np.concatenate([left, left + 1])
            depth += 1
        return depths


def single_tree(
    nodes: Array, summaries: Array, values: Array, level_sets: Array, output: int = 0
) -> Trees:
    return Trees(
        np.array([0, len(nodes)]), nodes, summaries, values, np.array([output]), level_sets
    )


def raw(records: Array) -> Array:
    """View records as words, which NumPy copies in bulk rather than field by field."""
    return records.view(np.int64)


def join(parts: list[Trees], n_jobs: int | None = 1) -> Trees:
    """Lay trees end to end. This empties `parts` as it goes, so that memory never holds both."""
    if len(parts) == 1:
        return parts.pop()
    sizes = np.concatenate([part.roots[1:] - part.roots[:-1] for part in parts])
    roots = np.concatenate([[0], np.cumsum(sizes)])
    nodes = np.empty(roots[-1], NODE)
    summaries = np.empty(roots[-1], SUMMARY)
    values = np.empty((roots[-1], parts[0].values.shape[1]))
    outputs = np.concatenate([part.outputs for part in parts])
    level_sets = np.concatenate([part.level_sets for part in parts])
    starts = np.cumsum(
        [(0, 0), *((len(part.nodes), len(part.level_sets)) for part in parts)], axis=0
    )
    waiting = dict(enumerate(parts))
    parts.clear()

    def copy(index: int) -> None:
        part = waiting.pop(index)
        start, sets_before = starts[index].tolist()
        here = slice(start, start + len(part.nodes))
        raw(nodes[here])[:] = raw(part.nodes)
        raw(summaries[here])[:] = raw(part.summaries)
        values[here] = part.values
        if len(part.level_sets):
            nodes["threshold"][here][part.nodes["rule"] & CATEGORICAL > 0] += sets_before

    in_parallel(copy, len(waiting), n_jobs, (values.nbytes + 40 * len(nodes)) * SECONDS_PER_BYTE)
    return Trees(roots, nodes, summaries, values, outputs, level_sets)
