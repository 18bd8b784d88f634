"""Exact path-dependent Shapley values of a sum of trees, in time linear in a tree's size and depth.

For one row and leaf, let `z` be the share of cover that follows the path's splits on a feature, and
`o` be 1 if the row follows them all and 0 if not. The Shapley weights are a Beta integral, so the
leaf gives feature i

    value * (o[i] - z[i]) * integral over t from 0 to 1 of the product, over j != i, of factor[j],

where `factor = z * (1 - t) + o * t`. That is a polynomial, which a few Gauss-Legendre points
integrate exactly. Products pass down the tree and sums of leaves pass back up, so each edge is
visited twice. An edge that repeats a feature replaces the term of the last such edge above it, as
in Linear TreeSHAP (Yu, Bifet, Read and Xu, 2022).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, aligned_zeros, inlined, kernel, record
from ensembles.machine.lanes import WIDTH, full, load, multiply_add, store
from ensembles.machine.threads import in_parallel, thread_count
from ensembles.model.routing import goes_right
from ensembles.model.tables import Table, blocks, dense
from ensembles.model.trees import FLAG_BITS, Trees

MOST_ROWS = 64
STACK_CELLS = 1 << 20
SECONDS_PER_POINT = 5e-10
SECONDS_PER_PART = 0.2
# How a row stands with an edge's feature: it strayed above the edge, strays here, or follows.
# Each is also its place among the lanes that a table has for one group of points.
STRAYED, STRAYS, FOLLOWS, STANDINGS = 0, WIDTH, 2 * WIDTH, 3

# The edge into a level's node. `earlier` is the last level above with its feature, or 0.
LEVEL = record(node="i8", children_seen="i8", feature="i8", earlier="i8", share="f8")


class _Stack(NamedTuple):
    points: Array
    weights: Array
    levels: Array  # LEVEL
    latest: Array  # by feature, its last level on the path
    standings: Array  # [level, row]
    # Points go in groups of WIDTH, which lie innermost.
    ratios: Array  # [level, point, standing], of the edge's factor to the earlier one
    terms: Array  # [level, point, standing], what multiplies the sum of the leaves below
    products: Array  # [level, point, row]
    sums: Array  # [level, value, point, row]
    credits: Array  # [feature, score, row, WIDTH], whose lanes are summed at the end


class Shapley:
    """What can be worked out once for any rows."""

    def __init__(self, trees: Trees, score_count: int) -> None:
        self.features = np.flatnonzero(np.bincount(trees.features))
        self.trees = trees.among(self.features)
        self.depth = int(trees.depths().max())
        self.points = WIDTH * max(1, -(-min(self.depth, len(self.features)) // (2 * WIDTH)))
        self.expected = _expected_sums(trees, score_count)

    def values(self, table: Table, n_jobs: int | None) -> Array:
        """Return each feature's part in the sum of the trees, as [row, feature, score]."""
        parts = np.zeros((*table.shape, len(self.expected)))
        stacks = 1 + self.trees.values.shape[1]
        seconds = len(parts) * len(self.trees.nodes) * self.points * stacks * SECONDS_PER_POINT
        cells = (self.depth + 1) * self.points * stacks
        cells += WIDTH * len(self.features) * len(self.expected)
        least = max(thread_count(n_jobs, seconds), int(seconds / SECONDS_PER_PART))
        cuts = blocks(table, least, max(1, min(MOST_ROWS, STACK_CELLS // cells)) * table.shape[1])

        def explain(index: int) -> None:
            rows = dense(table[cuts[index]][:, self.features])
            stack = self._new_stack(len(rows))
            _explain(self.trees, rows, stack)
            parts[cuts[index], self.features] = stack.credits.sum(axis=3).transpose(2, 0, 1)

        in_parallel(explain, len(cuts), n_jobs, seconds)
        return parts

    def _new_stack(self, rows: int) -> _Stack:
        levels, points, features = self.depth + 1, self.points, len(self.features)
        stack = _Stack(
            points=_quadrature(points)[0],
            weights=_quadrature(points)[1],
            levels=np.zeros(levels, LEVEL),
            latest=np.zeros(features, np.int64),
            standings=np.full((levels, rows), FOLLOWS),
            ratios=aligned_zeros((levels, points, STANDINGS), float),
            terms=aligned_zeros((levels, points, STANDINGS), float),
            products=aligned_zeros((levels, points, rows), float),
            sums=aligned_zeros((levels, self.trees.values.shape[1], points, rows), float),
            credits=aligned_zeros((features, len(self.expected), rows, WIDTH), float),
        )
        stack.levels["share"][0], stack.products[0] = 1, 1
        return stack


@cache
def _quadrature(count: int) -> tuple[Array, Array]:
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def _expected_sums(trees: Trees, score_count: int) -> Array:
    """Return the sum of the trees with no feature known: each one's mean leaf, by cover."""
    cover = trees.summaries["cover"]
    sizes = np.diff(trees.roots)
    shares = (trees.nodes["jump"] == 0) * cover / np.repeat(cover[trees.roots[:-1]], sizes)
    means = np.add.reduceat(trees.values * shares[:, None], trees.roots[:-1])
    scores = trees.outputs[:, None] + np.arange(means.shape[1])
    return np.bincount(scores.ravel(), means.ravel(), score_count)


@kernel
def _explain(owned_trees: Trees, rows: Array, owned_stack: _Stack) -> None:
    trees, stack = borrow(owned_trees), borrow(owned_stack)
    for tree in range(len(trees.outputs)):
        depth = 0
        stack.levels[0].node = trees.roots[tree]
        stack.levels[0].children_seen = 0
        while depth >= 0:
            level = stack.levels[depth]
            if trees.nodes[level.node].jump and level.children_seen < 2:
                depth += 1
                _descend(trees, stack, borrow(rows), depth)
            else:
                if depth:
                    _ascend(trees, stack, depth, trees.outputs[tree])
                depth -= 1


@inlined
def _descend(trees: Trees, stack: _Stack, rows: Array, depth: int) -> None:
    parent, level = stack.levels[depth - 1], stack.levels[depth]
    node = trees.nodes[parent.node]
    side = parent.children_seen
    level.node = parent.node + node.jump + side
    level.children_seen = 0
    parent.children_seen = side + 1
    feature = level.feature = node.rule >> FLAG_BITS
    level.earlier = stack.latest[feature]
    stack.latest[feature] = depth
    cover = trees.summaries[parent.node].cover
    _tabulate(stack, depth, trees.summaries[level.node].cover / cover if cover else 0.0)
    standings, earlier = stack.standings[depth], stack.standings[level.earlier]
    level_sets = trees.level_sets
    count = len(rows)
    width = rows.shape[1]
    for row in range(count):
        follows = goes_right(node, load(rows, row * width + feature, 1)[0], level_sets) == side
        standings[row] = (earlier[row] == FOLLOWS) * (STRAYS + WIDTH * follows)
    above = stack.products[depth - 1]
    products = stack.products[depth]
    ratios = stack.ratios[depth]
    for point in range(0, len(stack.points), WIDTH):
        for row in range(count):
            place = point * count + WIDTH * row
            ratio = STANDINGS * point + standings[row]
            store(products, place, load(above, place, WIDTH) * load(ratios, ratio, WIDTH))


@inlined
def _tabulate(stack: _Stack, depth: int, step: float) -> None:
    """Work out an edge's ratios and terms, given the share of its parent's cover that it takes."""
    before = stack.levels[stack.levels[depth].earlier].share
    ratios = stack.ratios[depth]
    terms = stack.terms[depth]
    share = stack.levels[depth].share = before * step
    for point in range(0, len(stack.points), WIDTH):
        known, weights = load(stack.points, point, WIDTH), load(stack.weights, point, WIDTH)
        unknown = 1.0 - known
        factor = unknown * share + known
        per_earlier = 1.0 / (unknown * before + known)
        replaced = per_earlier * (1 - before)
        store(ratios, STANDINGS * point + STRAYED, full(step, WIDTH))
        store(ratios, STANDINGS * point + STRAYS, unknown * share * per_earlier)
        store(ratios, STANDINGS * point + FOLLOWS, factor * per_earlier)
        store(terms, STANDINGS * point + STRAYS, (-1.0 / unknown - replaced) * weights)
        store(terms, STANDINGS * point + FOLLOWS, ((1 - share) / factor - replaced) * weights)


@inlined
def _ascend(trees: Trees, stack: _Stack, depth: int, output: int) -> None:
    """Credit an edge's feature, and add the sums below the edge to its parent's."""
    level = stack.levels[depth]
    standings = stack.standings[depth]
    terms = stack.terms[depth]
    is_leaf = trees.nodes[level.node].jump == 0
    is_first = stack.levels[depth - 1].children_seen == 1
    stack.latest[level.feature] = level.earlier
    count = len(standings)
    for value in range(trees.values.shape[1]):
        # A leaf's sums are its products times its value.
        below = stack.products[depth] if is_leaf else stack.sums[depth, value]
        scale = trees.values[level.node, value] if is_leaf else 1.0
        above = stack.sums[depth - 1, value]
        earned = stack.credits[level.feature, output + value]
        for point in range(0, len(stack.points), WIDTH):
            for row in range(count):
                place = point * count + WIDTH * row
                term = STANDINGS * point + standings[row]
                sums = load(below, place, WIDTH) * scale
                credit = load(earned, WIDTH * row, WIDTH)
                store(earned, WIDTH * row, multiply_add(sums, load(terms, term, WIDTH), credit))
                store(above, place, sums if is_first else sums + load(above, place, WIDTH))
