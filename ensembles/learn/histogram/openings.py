"""Choose a tree's first split so that a column's many levels can act through another feature.

Where each level has its own slope on a number, neither column gains anything alone, and all levels
have the same mean gradient, so greedy growth over bins of levels finds nothing. Before each tree,
every other feature is therefore cut at random, and a sample of levels is tested for gradients that
differ between the two sides. A cut that passes is the tree's opening.
"""

from typing import NamedTuple

import numpy as np

from ensembles.learn.common.limits import MANY_LEVELS
from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.rows import IN_BAG, VALIDATION, Rows
from ensembles.learn.histogram.state import State
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel
from ensembles.machine.lanes import WIDTH
from ensembles.model.bins import BINS
from ensembles.model.tables import Table

# The sample's size is fixed, so that the test costs a long table nothing.
SAMPLED_LEVELS, ROWS_PER_LEVEL = 128, 32
SURVEYED_PER_LEVEL = 128  # rows from which the sample is taken
LEAST_EVIDENCE = 4.0  # in standard errors
LEAST_SIDE = 0.1  # of the rows, where a number is cut


class Opening(NamedTuple):
    evidence: float
    target: int  # the feature with many levels
    feature: int
    bin: int  # of a number, the last that goes left
    sides: Array  # uint8 by bin, 1 for right


class Screen:
    """Some rows of each of a column's commonest levels, and their bins in other features."""

    def __init__(self, table: Table, state: State, target: int) -> None:
        data, partners = state.data, _partners(state, target)
        training = np.flatnonzero(state.rows.roles != VALIDATION)
        training = training[
            :: 1 + len(training) // (SURVEYED_PER_LEVEL * data.level_counts[target])
        ]
        codes = np.nan_to_num(table[training, target] + 1).astype(np.intp)
        counts = np.bincount(codes)
        levels = np.argsort(-counts, kind="stable")[: min(SAMPLED_LEVELS, (counts > 1).sum())]
        sizes = np.minimum(counts[levels], ROWS_PER_LEVEL)
        self.ends = np.cumsum(sizes)
        # Each level's rows are taken at even steps, since the table may be sorted.
        each = np.repeat(levels, sizes)
        shares = (np.arange(len(each)) - np.repeat(self.ends - sizes, sizes)) / sizes.repeat(sizes)
        places = (np.cumsum(counts) - counts)[each] + (shares * counts[each]).astype(np.intp)
        order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
        self.rows = training[order[places]]
        self.target, self.partners = target, partners
        self.is_categorical = data.level_counts[partners] > 0
        tiles, lanes = np.divmod(data.slots[partners, None], WIDTH)
        self.bins = np.ascontiguousarray(data.bins[tiles, self.rows, lanes])
        self.sorted_bins = np.sort(self.bins, kind="stable")

    def opening(self, rows: Rows, output: int, seed: int) -> Opening | None:
        if not self.bins.size:
            return None
        cuts, sides = self._random_cuts(np.random.default_rng(seed))
        evidence = np.zeros(len(cuts))
        derivatives = rows.derivatives[output].take(self.rows, axis=0)
        derivatives[rows.roles[self.rows] != IN_BAG] = 0
        _test_cuts(self.bins, sides, self.ends, derivatives, evidence)
        best = int(evidence.argmax())
        if evidence[best] < LEAST_EVIDENCE:
            return None
        return Opening(evidence[best], self.target, self.partners[best], cuts[best], sides[best])

    def _random_cuts(self, generator: np.random.Generator) -> tuple[Array, Array]:
        place = int(generator.uniform(LEAST_SIDE, 1 - LEAST_SIDE) * len(self.rows))
        last = self.sorted_bins[:, -1].astype(int)
        cuts = np.maximum(np.minimum(self.sorted_bins[:, place], last - 1), 1)
        sides = (np.arange(BINS) > cuts[:, None]).view(np.uint8)
        sides[self.is_categorical] = generator.random(BINS) < 0.5
        sides[:, MISSING] = 0
        return cuts, sides


def _partners(state: State, target: int) -> Array:
    """Return the features that a branch may split on before this one."""
    limits, groups = state.settings.limits, state.settings.interactions
    may_meet = groups[groups[:, target]].any(axis=0) | (len(groups) == 0)
    has_room = limits.max_depth > 1 and limits.max_leaves > 2
    partners = np.flatnonzero(may_meet & has_room & (state.data.level_counts < BINS))
    return partners[partners != target]


def screens_for(table: Table, state: State) -> list[Screen]:
    targets = np.flatnonzero(state.data.level_counts > MANY_LEVELS)
    return [Screen(table, state, int(target)) for target in targets]


def best_opening(screens: list[Screen], rows: Rows, output: int, seed: int) -> Opening | None:
    openings = filter(None, (screen.opening(rows, output, seed) for screen in screens))
    return max(openings, key=lambda opening: opening.evidence, default=None)


@kernel
def _test_cuts(bins: Array, sides: Array, ends: Array, derivatives: Array, evidence: Array) -> None:
    """Say by how many standard errors the levels' contrasts between sides vary beyond noise.

    A contrast is the gradient on the right beyond that side's share of its level's. Noise alone
    would give it a variance in proportion to its weight.
    """
    pairs = borrow(derivatives)
    noise = total = 0.0
    for row in range(len(pairs)):
        noise += pairs[row, 0] ** 2
        total += pairs[row, 1]
    noise /= total
    for feature in range(len(bins)):
        own_bins, own_sides = borrow(bins)[feature], borrow(sides)[feature]
        contrasts = weights = squares = products = squared_weights = 0.0
        for level in range(len(ends)):
            gradient = hessian = right_gradient = right_hessian = 0.0
            for row in range(ends[level - 1] if level else 0, ends[level]):
                side = float(own_sides[own_bins[row]])
                gradient += pairs[row, 0]
                hessian += pairs[row, 1]
                right_gradient += side * pairs[row, 0]
                right_hessian += side * pairs[row, 1]
            share = right_hessian / hessian if hessian else 0.0
            contrast = (right_gradient - share * gradient) / np.sqrt(noise)
            weight = right_hessian * (1 - share)
            contrasts += contrast
            weights += weight
            squares += contrast**2
            products += contrast * weight
            squared_weights += weight**2
        shared = contrasts / weights  # what the feature does for all levels alike
        excess = squares - 2 * shared * products + shared**2 * squared_weights - weights
        evidence[feature] = excess / np.sqrt(2 * squared_weights) if excess > 0 else 0.0
