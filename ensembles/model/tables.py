"""How kernels read a table of numbers, which is never converted whole."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ensembles.machine.compiling import Array, subroutine

Table = Any  # a 2-D array of any layout and numeric type, or a SciPy CSR matrix

BLOCK_CELLS = 1 << 18


def dense(block: Table) -> Array:
    """Return a block as the one kind of array that kernels are compiled for. It may be a view."""
    array = np.ascontiguousarray(block if isinstance(block, np.ndarray) else block.toarray(), float)
    return array if array.flags.behaved else array.copy()


class Cells(NamedTuple):
    """Rows of a table where they lie, in either order and precision, for one compiled kernel."""

    singles: Array  # flat; empty unless the table is float32
    doubles: Array
    row_step: int
    column_step: int


def is_readable(table: Table) -> bool:
    """Say whether `cells_of` needs no copy."""
    is_floats = isinstance(table, np.ndarray) and table.dtype in (np.float32, np.float64)
    return is_floats and table.flags.forc and table.flags.aligned


def cells_of(table: Table, rows: slice) -> Cells:
    table, first = (table, rows.start) if is_readable(table) else (dense(table[rows]), 0)
    steps = (table.shape[1], 1) if table.flags.c_contiguous else (1, len(table))
    flat = table.ravel("K")[first * steps[0] :]
    singles, doubles = (flat if flat.dtype == kind else np.empty(0, kind) for kind in "fd")
    singles.flags.writeable = doubles.flags.writeable = False  # as a user's array may be
    return Cells(singles, doubles, *steps)


@subroutine
def read_column(cells: Cells, column: int, first: int, count: int, values: Array) -> None:
    singles, doubles, step = cells.singles, cells.doubles, cells.row_step
    start = first * step + column * cells.column_step
    for row in range(count if len(singles) else 0):
        values[row] = singles[start + row * step]
    for row in range(count if len(doubles) else 0):
        values[row] = doubles[start + row * step]


def by_column(table: Table) -> Table:
    """Transpose a table, in a form whose rows are quick to slice."""
    return table.T if isinstance(table, np.ndarray) else table.T.tocsr()


def blocks(table: Table, at_least: int = 1, cells: int = BLOCK_CELLS, unit: int = 1) -> list[slice]:
    """Cut a table's rows into `at_least` even blocks of whole units, or more if they'd be large."""
    rows, columns = table.shape
    units = -(-rows // unit)
    count = min(units, at_least * -(-rows * columns // (cells * at_least)))
    ends = [min(rows, units * index // count * unit) for index in range(1, count + 1)]
    return [*map(slice, [0, *ends], ends, strict=False)]


def stacked(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([*map(sparse.csr_array, tables)], "csr")
    return np.vstack(tables)
