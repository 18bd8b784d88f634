"""Restate `Trees` as the tests on sets of rows that `sliced` runs. Derived, and never stored."""

from typing import NamedTuple

import numpy as np

from ensembles.machine.compiling import Array, kernel, record
from ensembles.model.bins import MOST_EDGES, Ruler, ruler_of
from ensembles.model.routing import members_of
from ensembles.model.trees import CATEGORICAL, MISSING_RIGHT, Trees

WORDS = 8  # in a set of rows: one cache line

# Past these a walk is quicker: the sets leave the cache, or most tests serve no row.
MOST_SETS = 1 << 18
MOST_LEAVES = 1024
MOST_MEMBERS_PER_TREE = 4096

# Each is an offset in words. A row passes if it is in the set `passed` or in the set `missing`.
TEST = record(passed="u4", missing="u4", first="u2", middle="u2", end="u2", plane="u2")


class Slicing(NamedTuple):
    features: Array  # those that the model uses; below they are columns
    is_categorical: Array
    ruler: Ruler
    first_sets: Array  # by column its bin 0, then the first union; set 0 is empty
    members: Array  # the sets in each union, which stands for a level set
    first_members: Array  # by union, and then the end
    tests: Array  # TEST, parents first
    first_tests: Array  # by tree, and then the end
    values: Array  # [value, first_values[tree] + the Gray code of a leaf]
    first_values: Array
    outputs: Array
    most_leaves: int  # no row is beyond this, so it stands for the end of every tree

    @property
    def set_count(self) -> int:
        return int(self.first_sets[-1]) + len(self.first_members) - 1

    def repays(self, rows: int) -> bool:
        """A block makes every set however few its rows, and two sets cost about one walk."""
        return 2 * rows * len(self.outputs) >= self.set_count


def slicing_of(trees: Trees) -> Slicing | None:
    """Return None where a walk would be quicker."""
    leaf_counts = (np.diff(trees.roots) + 1) // 2
    if leaf_counts.max() > MOST_LEAVES:
        return None
    branches = trees.branches
    nodes = trees.nodes.take(branches)
    has_levels = nodes["rule"] & CATEGORICAL > 0
    missing_right = nodes["rule"] & MISSING_RIGHT > 0
    features, columns = np.unique(trees.features[branches], return_inverse=True)
    # Nodes may share a level set, which is then one union for each column that uses it.
    keys = nodes["threshold"][has_levels].astype(np.intp) * len(features) + columns[has_levels]
    keys, unions = np.unique(keys, return_inverse=True)
    starts, union_columns = np.divmod(keys, max(len(features), 1))
    if trees.level_sets[starts].sum() > MOST_MEMBERS_PER_TREE * trees.tree_count:
        return None
    owners, codes = members_of(trees.level_sets, starts)
    # A level has the bin between two edges to itself.
    levels = union_columns[owners]
    ruler, first_sets, sets_below = _edges(
        np.concatenate([columns[~has_levels], levels, levels]),
        np.concatenate([nodes["threshold"][~has_levels], codes, codes - 1]),
    )
    if first_sets[-1] > MOST_SETS or len(codes) > MOST_MEMBERS_PER_TREE * trees.tree_count:
        return None
    if np.diff(first_sets).max(initial=0) > MOST_EDGES:
        return None
    numeric, members, _ = np.split(sets_below, np.cumsum([(~has_levels).sum(), len(codes)]))
    is_categorical = np.bincount(columns, has_levels, len(features)) > 0
    tests = np.zeros(len(branches), TEST)
    tests["passed"][~has_levels] = WORDS * (numeric + 1)
    tests["passed"][has_levels] = WORDS * (first_sets[-1] + unions)
    tests["missing"] = WORDS * first_sets[columns] * (missing_right & ~has_levels)
    first_members = np.searchsorted(owners, np.arange(len(starts) + 1))
    values, first_values = _number_leaves(trees, leaf_counts, tests)
    first_tests = np.append(0, np.cumsum(leaf_counts - 1))
    return Slicing(
        features, is_categorical, ruler, first_sets, members, first_members,
        tests, first_tests, values, first_values, trees.outputs, int(leaf_counts.max()),
    )  # fmt: skip


def _edges(columns: Array, edges: Array) -> tuple[Ruler, Array, Array]:
    """Merge equal edges. Also return each column's first set, and the set just below each edge."""
    order = np.argsort(edges)
    order = order[np.argsort(columns[order], kind="stable")]
    columns, edges = columns[order], edges[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (columns[1:] != columns[:-1]) | (edges[1:] != edges[:-1])
    counts = np.bincount(columns[is_new])
    sets_below = np.empty(len(order), np.intp)
    sets_below[order] = np.cumsum(is_new) + 2 * columns + 1
    return ruler_of(edges[is_new], counts), np.cumsum(np.append(1, counts + 2)), sets_below


def _number_leaves(trees: Trees, leaf_counts: Array, tests: Array) -> tuple[Array, Array]:
    """Fill in the leaves that each test spans, and return the values by Gray code."""
    room = 1 << np.frexp(leaf_counts - 1)[1].astype(np.int64)
    first_values = np.cumsum(room) - room
    firsts, sizes = np.zeros((2, len(trees.nodes)), np.int64)
    _span_leaves(trees.nodes, firsts, sizes)
    branches = trees.branches
    owners = np.repeat(np.arange(len(room)), np.diff(trees.roots))
    left = trees.left_of(branches)
    middles = np.maximum(firsts[left], firsts[left + 1])
    ends = (firsts + sizes)[branches]
    tests["first"], tests["middle"] = WORDS * firsts[branches], WORDS * middles
    tests["end"] = WORDS * np.where(ends == leaf_counts[owners[branches]], leaf_counts.max(), ends)
    tests["plane"] = WORDS * np.bitwise_count((middles & -middles) - 1)
    values = np.zeros((trees.values.shape[1], room.sum()))
    is_leaf = sizes == 1
    values[:, (first_values[owners] + (firsts ^ firsts >> 1))[is_leaf]] = trees.values[is_leaf].T
    return values, first_values


@kernel
def _span_leaves(nodes: Array, firsts: Array, sizes: Array) -> None:
    """Number leaves so that the rows which pass a test come last, even where they go left."""
    for node in range(len(nodes) - 1, -1, -1):
        left = node + nodes[node].jump
        sizes[node] = sizes[left] + sizes[left + 1] if left > node else 1
    for node in range(len(nodes)):
        if nodes[node].jump:
            is_swapped = (
                nodes[node].rule & CATEGORICAL != 0 and nodes[node].rule & MISSING_RIGHT != 0
            )
            failing = node + nodes[node].jump + is_swapped
            passing = failing + 1 - 2 * is_swapped
            firsts[failing], firsts[passing] = firsts[node], firsts[node] + sizes[failing]
