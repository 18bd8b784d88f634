"""Choose a tree's first split so that a crowded column's levels can act through another feature.

Where each level has its own slope on a number, neither column gains anything alone, and all levels
have the same mean gradient, so greedy growth over bins of levels finds nothing. Before each tree,
every other feature is therefore cut at random, and a sample of levels is tested for gradients that
differ between the two sides. A cut that passes is the tree's opening.
"""

from typing import NamedTuple

import numpy as np

from ensembles.learn.binning import Binned
from ensembles.learn.ranking import MISSING
from ensembles.learn.state import IN_BAG, Rows
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel
from ensembles.machine.lanes import WIDTH
from ensembles.model.bins import BINS

# The sample's size is fixed, so that the test costs a long table nothing.
SAMPLED_LEVELS, ROWS_PER_LEVEL = 128, 32
LEAST_EVIDENCE = 4.0  # in standard errors
LEAST_SIDE = 0.1  # of the rows, where a number is cut


class Opening(NamedTuple):
    evidence: float
    feature: int
    bin: int  # of a number, the last that goes left
    sides: Array  # uint8 by bin, 1 for right


class Screen:
    """Some rows of each of a column's commonest levels, and their bins in the `partners`."""

    def __init__(self, codes: Array, training: Array, data: Binned, partners: Array) -> None:
        counts = np.bincount(codes[training])
        levels = np.argsort(-counts, kind="stable")[: min(SAMPLED_LEVELS, (counts > 1).sum())]
        members = training[np.isin(codes[training], levels)]
        members = members[np.argsort(codes[members], kind="stable")]
        each = np.split(members, np.flatnonzero(np.diff(codes[members])) + 1)
        each = [rows[:: 1 + (len(rows) - 1) // ROWS_PER_LEVEL or 1] for rows in each]
        self.rows = np.concatenate(each)
        self.ends = np.cumsum([len(rows) for rows in each])
        self.partners = partners
        self.is_categorical = data.level_counts[partners] > 0
        tiles, lanes = np.divmod(data.seats[partners, None], WIDTH)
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
        return Opening(evidence[best], self.partners[best], cuts[best], sides[best])

    def _random_cuts(self, generator: np.random.Generator) -> tuple[Array, Array]:
        place = int(generator.uniform(LEAST_SIDE, 1 - LEAST_SIDE) * len(self.rows))
        last = self.sorted_bins[:, -1].astype(int)
        cuts = np.maximum(np.minimum(self.sorted_bins[:, place], last - 1), 1)
        sides = (np.arange(BINS) > cuts[:, None]).view(np.uint8)
        sides[self.is_categorical] = generator.random(BINS) < 0.5
        sides[:, MISSING] = 0
        return cuts, sides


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
