"""Find a value's bin among sorted edges, with no branch to mispredict.

Bin 0 holds missing values, and any other value's bin is one more than the edges below it. A grid
of even cells says where to start, and for most columns one or two comparisons then end the search.
A value's cell never falls as it rises, so rounding cannot change the answer.
"""

from typing import NamedTuple

import numpy as np

from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, inlined, kernel, record, subroutine

BINS = 256  # as many as a byte can number
MOST_EDGES = 2**16 - 1  # in a column, since the grid counts them in two bytes
CELLS_PER_EDGE = 6
BLOCK_ROWS = 512  # the most that are binned at once

# A column's part of the edges and of the grid. `stride` is where bisection of a cell begins.
SCALE = record(low="f8", zoom="f8", last_cell="f8", edge="i8", cell="i8", stride="i8")


class Ruler(NamedTuple):
    scales: Array  # SCALE by column
    edges: Array  # each column's, then enough infinities that no search leaves the column
    grid: Array  # uint16 by cell, the column's edges in earlier cells


def ruler_of(edges: Array, counts: Array) -> Ruler:
    """Take the columns' sorted edges, laid end to end, and how many each column has."""
    room = 2 * counts + 1
    cells = CELLS_PER_EDGE * counts + 1
    scales = np.zeros(len(counts), SCALE)
    scales["edge"], scales["cell"] = np.cumsum(room) - room, np.cumsum(cells) - cells
    scales["last_cell"], scales["stride"] = cells - 1, 1
    ruler = Ruler(scales, np.full(room.sum(), np.inf), np.zeros(cells.sum() + 1, np.uint16))
    shifts = np.repeat(scales["edge"] - (np.cumsum(counts) - counts), counts)
    ruler.edges[np.arange(len(edges)) + shifts] = edges
    _draw_grids(*ruler, counts)
    return ruler


@kernel
def _draw_grids(scales: Array, edges: Array, grid: Array, counts: Array) -> None:
    for column in range(len(scales)):
        scale = scales[column]
        count = counts[column]
        scale.low = edges[scale.edge]
        scale.zoom = scale.last_cell / (edges[scale.edge + max(count - 1, 0)] - scale.low)
        for place in range(count):
            own = _cell_of(edges[scale.edge + place], scale.low, scale.zoom, scale.last_cell)
            borrow(grid)[scale.cell + own] += 1
        before = fullest = 0
        for cell in range(scale.cell, scale.cell + int(scale.last_cell) + 1):
            fullest = max(fullest, grid[cell])
            before, grid[cell] = before + grid[cell], before
        while 2 * scale.stride <= fullest:
            scale.stride *= 2


@inlined
def _cell_of(value: float, low: float, zoom: float, last_cell: float) -> np.int32:
    """Infinite edges, or just one, can make the position NaN. It then counts as the lowest."""
    position = (value - low) * zoom
    position = position if position > 0 else 0.0
    return np.int32(min(last_cell, position))


@subroutine
def find_bins(ruler: Ruler, column: int, values: Array, count: int, bins: Array) -> None:
    """Each step is a loop of its own, so that no row waits for the one before."""
    scale, edges, grid = ruler.scales[column], ruler.edges, ruler.grid
    low, zoom, last_cell = scale.low, scale.zoom, scale.last_cell
    first_edge, first_cell, stride = scale.edge, scale.cell, scale.stride
    for row in range(count):
        bins[row] = _cell_of(values[row], low, zoom, last_cell)
    for row in range(count):
        bins[row] = grid[first_cell + bins[row]]
    while stride > 1:
        for row in range(count):
            bins[row] += stride * (edges[first_edge + bins[row] + stride - 1] < values[row])
        stride >>= 1
    for row in range(count):
        value = values[row]
        bins[row] += np.int32(edges[first_edge + bins[row]] < value) + np.int32(value == value)
