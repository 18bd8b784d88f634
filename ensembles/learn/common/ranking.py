"""Each column as the ranks of its distinct values, found once for any number of trees."""

from typing import NamedTuple

import numpy as np

from ensembles.machine.ahead import TURNS, ahead
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel
from ensembles.machine.threads import in_parallel, thread_count
from ensembles.model.tables import Table, blocks, by_column, dense

MISSING = 0  # the rank, bucket or bin of a missing value
SECONDS_PER_CELL = 3e-8
RANK_BITS = 30


class Ranked(NamedTuple):
    ranks: Array  # int32 [feature, row], from 1
    ranks_by_row: Array  # the same as [row, feature], for nodes whose rows then stay in cache
    values: Array  # by `starts[feature] + rank`; NaN for MISSING
    starts: Array
    level_counts: Array  # by feature; 0 unless it is categorical
    rank_masks: Array  # by feature, the bits that hold the rank; any above them space it out


def rank_columns(
    table: Table, is_categorical: Array, is_spaced: bool, n_jobs: int | None
) -> Ranked:
    """With `is_spaced`, ranks are as far apart as values, so a random rank is a random value."""
    columns = by_column(table)
    ranks = np.empty(columns.shape, np.int32)
    counts = np.empty(columns.shape[0], np.int64)
    seconds = ranks.size * SECONDS_PER_CELL
    parts = blocks(columns, thread_count(n_jobs, seconds))

    def rank_part(index: int) -> Array:
        part = parts[index]
        block = dense(columns[part])
        # A NaN would take NumPy off its vectorised sort, so they are sorted as infinities.
        order = np.append(np.argsort(np.fmin(block, np.inf), axis=1), [0] * TURNS)
        values = np.empty(block.size + len(block))
        _rank(block, order, ranks[part], values, counts[part])
        return values[: counts[part].sum()].copy()

    values = np.concatenate(in_parallel(rank_part, len(parts), n_jobs, seconds))
    starts = np.append(0, np.cumsum(counts))
    bits = np.frexp(counts)[1].astype(np.int64)
    for feature in np.flatnonzero(~is_categorical & is_spaced):
        present = values[starts[feature] + 1 : starts[feature + 1]]
        places = _places(present, RANK_BITS - bits[feature]) << bits[feature]
        ranks[feature] |= np.append(0, places).astype(np.int32).take(ranks[feature])
    level_counts = (counts - 1) * is_categorical
    return Ranked(ranks, ranks.T.copy(), values, starts, level_counts, (1 << bits) - 1)


def _places(values: Array, bits: int) -> Array:
    """Return each value's share of the range, in fixed point."""
    finite = values[np.isfinite(values)] / 2
    if len(finite) < 2 or finite[0] == finite[-1]:
        return np.zeros(len(values), np.int64)
    shares = (np.clip(values / 2, finite[0], finite[-1]) - finite[0]) / (finite[-1] - finite[0])
    return (shares * 2.0**bits).astype(np.int64)


@kernel
def _rank(block: Array, order: Array, ranks: Array, values: Array, counts: Array) -> None:
    start = 0
    for column in range(len(block)):
        rank = MISSING
        values[start] = np.nan
        last = np.nan
        cells = borrow(block)[column]
        own = borrow(ranks)[column]
        for _, row in ahead(order, column * len(cells), (column + 1) * len(cells)):
            value = cells[row]
            if value == value:
                rank += value != last
                last = borrow(values)[start + rank] = value
            own[row] = rank if value == value else MISSING
        counts[column] = rank + 1
        start += rank + 1
