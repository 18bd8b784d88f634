"""Bins for a column with more levels than a byte can number.

Before each tree, levels are sorted by their mean gradient and cut into bins of even weight. Levels
that the model gets wrong in the same way then share a bin, and no level is given up for good.
"""

import numpy as np

from ensembles.learn.binning import Binned
from ensembles.learn.levels import PRIOR_ROWS
from ensembles.learn.ranking import MISSING
from ensembles.learn.state import IN_BAG, Rows
from ensembles.machine.ahead import TURNS, ahead
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel
from ensembles.machine.lanes import WIDTH
from ensembles.model.bins import BINS
from ensembles.model.tables import Table

GRADIENT, HESSIAN, COUNT = 0, 1, 2


class CrowdedColumn:
    def __init__(self, table: Table, data: Binned, feature: int) -> None:
        self.level_bins = data.level_bins[slice(*data.level_starts[feature : feature + 2])]
        tile, self.lane = divmod(int(data.seats[feature]), WIDTH)
        self.bins = data.bins[tile]
        # Missing values and unseen levels take the code after the last.
        codes = np.fmin(table[:, feature], len(self.level_bins))
        self.codes = np.pad(codes.astype(np.int32), (0, TURNS))[:-TURNS]

    def rebin(self, rows: Rows, output: int) -> None:
        sums = np.zeros((len(self.level_bins) + 1, 3))
        _sum_levels(self.codes, rows.roles, rows.derivatives[output], sums)
        seen = np.flatnonzero(sums[:-1, COUNT])
        gradient, hessian, count = sums[seen].T
        bins = np.full(len(sums), MISSING, np.uint8)
        if hessian.any():
            excess = gradient - hessian * (gradient.sum() / hessian.sum())
            prior = PRIOR_ROWS * hessian.sum() / count.sum()
            order = np.argsort(excess / (hessian + prior), kind="stable")
            middles = np.cumsum(count[order]) - count[order] / 2
            bins[seen[order]] = 1 + middles * ((BINS - 1) / count.sum())
        self.level_bins[:] = bins[:-1]
        _write_bins(self.codes, bins, self.bins, self.lane)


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
