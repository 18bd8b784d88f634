"""Find rows that were copied. One that is held out while its copy is learned is no test."""

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.model.tables import Table, blocks, by_column, dense

LEAST_REPEATS = 0.03  # as a share of the rows; fewer hardly move a held-out loss
MOST_DISPUTED = 0.2  # the share of repeated rows whose targets differ from their first's


def copy_groups(table: Table, targets: Array) -> Array | None:
    """Number the rows from 0 so that copies share a number, or return None if there are few.

    Rows also repeat where columns have few values. New rows will do the same, so those are fair
    tests. Their targets differ, or else they are no commoner than chance would make them.
    """
    _, firsts, groups = np.unique(_hashes(table), return_index=True, return_inverse=True)
    repeats = len(groups) - len(firsts)
    if repeats < LEAST_REPEATS * len(groups) or len(firsts) < 2:
        return None
    disputed = np.count_nonzero(targets != targets[firsts[groups]])
    by_chance = len(groups) - len(np.unique(_hashes(table, shuffled=True)))
    if disputed > MOST_DISPUTED * repeats or by_chance >= repeats / 2:
        return None
    return groups


def _hashes(table: Table, shuffled: bool = False) -> Array:
    """Hash each row, after shuffling each column apart from the others if `shuffled`."""
    generator, columns = np.random.default_rng(0), by_column(table)
    hashes = np.zeros(table.shape[0], np.uint64)
    factors = generator.integers(2**64, size=(table.shape[1], 1), dtype=np.uint64) | 1
    for block in blocks(columns):
        values = dense(columns[block]) + 0.0  # -0.0 is 0.0
        bits = (generator.permuted(values, axis=1) if shuffled else values).view(np.uint64)
        # Round numbers differ only in their top bits, which a product alone would lose.
        hashes += ((bits ^ bits >> 37) * factors[block]).sum(axis=0)
    return hashes
