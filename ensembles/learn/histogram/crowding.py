"""Bins for a column with more levels than a byte can number.

Before each tree, levels are sorted by their mean gradient and cut into bins of even weight. Levels
that the model gets wrong in the same way then share a bin, and no level is given up for good. Where
the tree has an opening (see `openings`), the bins are a grid, with one axis for each side of it.
"""

import numpy as np

from ensembles.learn.common.ranking import MISSING
from ensembles.learn.common.rows import IN_BAG, Rows
from ensembles.learn.histogram.binning import Binned
from ensembles.learn.histogram.levels import PRIOR_ROWS
from ensembles.learn.histogram.openings import Opening
from ensembles.machine.ahead import TURNS, ahead
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel
from ensembles.machine.lanes import WIDTH
from ensembles.model.bins import BINS
from ensembles.model.tables import Table

GRADIENT, HESSIAN, COUNT = 0, 1, 2
GRID = 15, 17  # their product is the number of bins besides that for missing values


class CrowdedColumn:
    def __init__(self, table: Table, data: Binned, feature: int) -> None:
        self.data, self.feature = data, feature
        self.level_bins = data.level_bins[slice(*data.level_starts[feature : feature + 2])]
        tile, self.lane = divmod(int(data.slots[feature]), WIDTH)
        self.bins = data.bins[tile]
        # Missing values and unseen levels take the code after the last.
        codes = np.fmin(table[:, feature], len(self.level_bins))
        self.codes = np.pad(codes.astype(np.int32), (0, TURNS))[:-TURNS]

    def rebin(self, rows: Rows, output: int, opening: Opening | None) -> None:
        opening = opening if opening and opening.target == self.feature else None
        shape = (BINS - 1,) if opening is None else GRID
        sums = np.zeros((len(self.level_bins) + 1, len(shape), 3))
        cells = self.codes if opening is None else self._cells(opening)
        _sum_levels(cells, rows.roles, rows.derivatives[output], sums.reshape(-1, 3))
        seen = np.flatnonzero(sums[:-1, :, COUNT].any(axis=1))
        bins = np.full(len(sums), MISSING, np.uint8)
        if sums[seen, :, HESSIAN].any(axis=0).all():
            places = [_even_bins(sums[seen, side], size) for side, size in enumerate(shape)]
            bins[seen] = 1 + np.ravel_multi_index(places, shape)
        self.level_bins[:] = bins[:-1]
        _write_bins(self.codes, bins, self.bins, self.lane)

    def _cells(self, opening: Opening) -> Array:
        """Number each row's pair of a level and a side."""
        tile, lane = divmod(int(self.data.slots[opening.feature]), WIDTH)
        sides = opening.sides.take(self.data.bins[tile, : len(self.codes), lane])
        return np.pad(2 * self.codes + sides, (0, TURNS))[:-TURNS]


def _even_bins(sums: Array, size: int) -> Array:
    gradient, hessian, count = sums.T
    excess = gradient - hessian * (gradient.sum() / hessian.sum())
    prior = PRIOR_ROWS * hessian.sum() / count.sum()
    order = np.argsort(excess / (hessian + prior), kind="stable")
    middles = np.cumsum(count[order]) - count[order] / 2
    bins = np.empty(len(order), np.intp)
    bins[order] = np.minimum(middles * (size / count.sum()), size - 1)
    return bins


def crowded_columns(table: Table, data: Binned) -> list[CrowdedColumn]:
    return [
        CrowdedColumn(table, data, int(feature))
        for feature in np.flatnonzero(data.level_counts >= BINS)
    ]


@kernel
def _sum_levels(codes: Array, roles: Array, derivatives: Array, sums: Array) -> None:
    for row, code in ahead(codes, 0, len(codes)):
        level = borrow(sums)[code]
        counts = roles[row] == IN_BAG
        level[GRADIENT] += derivatives[row, GRADIENT] * counts
        level[HESSIAN] += derivatives[row, HESSIAN] * counts
        level[COUNT] += counts


@kernel
def _write_bins(codes: Array, level_bins: Array, bins: Array, lane: int) -> None:
    for row in range(len(codes)):
        borrow(bins)[row, lane] = borrow(level_bins)[codes[row]]
