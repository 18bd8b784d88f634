"""Choose the edges between a numeric column's bins."""

import numpy as np

from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel, subroutine
from ensembles.machine.threads import in_parallel, thread_count
from ensembles.model.bins import BINS
from ensembles.model.routing import threshold_between
from ensembles.model.tables import Table, blocks, by_column, dense

SAMPLE_ROWS = 50_000
SECONDS_PER_CELL = 1.5e-8


def find_edges(
    table: Table,
    is_categorical: Array,
    training: Array,
    weights: Array,
    max_bins: int,
    n_jobs: int | None,
) -> Array:
    """Return each column's edges, padded with infinities. A long table is cut by a sample of it."""
    edges = np.full((table.shape[1], BINS), np.inf)
    counts = np.empty(table.shape[1], np.int64)

    def cut(columns: Table, rows: Array, parts: list[slice]) -> None:
        shares = weights[rows]
        is_whole = columns.shape[1] == len(rows)

        def cut_part(index: int) -> None:
            part = parts[index]
            block = dense(columns[part])
            ordered = _in_order(block if is_whole else block.take(rows, axis=1), shares)
            _place_edges(*ordered, max_bins, edges[part], counts[part])

        cells = sum(part.stop - part.start for part in parts) * len(rows)
        in_parallel(cut_part, len(parts), n_jobs, cells * SECONDS_PER_CELL)

    rows = training
    if len(training) > SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(training, SAMPLE_ROWS, replace=False))
    sample = by_column(table if len(rows) == table.shape[0] else table[rows])
    threads = thread_count(n_jobs, len(rows) * len(edges) * SECONDS_PER_CELL)
    cut(sample, rows, blocks(sample, threads))
    # The sample may have missed a rare value of a column that has room for them all.
    is_unsure = (counts <= max_bins) & ~is_categorical
    if len(rows) < len(training) and len(unsure := np.flatnonzero(is_unsure)):
        cut(by_column(table), training, [slice(column, column + 1) for column in unsure])
    return edges


def _in_order(columns: Array, weights: Array) -> tuple[Array, Array]:
    """Return sorted copies of the columns, and the weight of each value."""
    if weights.min() == weights.max():
        return np.sort(columns, axis=1), np.ones_like(columns)
    order = np.argsort(np.fmin(columns, np.inf), axis=1)
    return np.take_along_axis(columns, order, axis=1), weights[order]


@kernel
def _place_edges(columns: Array, shares: Array, max_bins: int, edges: Array, counts: Array) -> None:
    """Cut sorted columns into bins of even weight. A heavy value uses up just one."""
    for column in range(len(columns)):
        values, weights = borrow(columns)[column], borrow(shares)[column]
        count = counts[column] = _merge_equals(values, weights)
        cap = _bin_weight(weights, count, max_bins) if count > max_bins else 0.0
        remaining = cap * max_bins
        held = 0.0
        made = 0
        for place in range(count - 1):
            held += min(weights[place], cap)
            is_heavy = max(weights[place], weights[place + 1]) >= cap
            is_full = (held + weights[place + 1] / 2) * (max_bins - made) > remaining
            if made < max_bins - 1 and (is_heavy or is_full):
                edges[column, made] = threshold_between(values[place], values[place + 1], 0.5)
                remaining -= held
                held = 0.0
                made += 1


@subroutine
def _merge_equals(values: Array, weights: Array) -> int:
    count = 0
    for place in range(len(values)):
        if count and values[place] == values[count - 1]:
            weights[count - 1] += weights[place]
        elif values[place] == values[place]:
            values[count], weights[count] = values[place], weights[place]
            count += 1
    return count


@subroutine
def _bin_weight(weights: Array, count: int, max_bins: int) -> float:
    """Return the weight at which the values that are lighter fill the bins that the rest leave."""
    cap = np.inf
    known_heavy = -1
    while True:
        light = 0.0
        heavy = 0
        for place in range(count):
            light += weights[place] * (weights[place] < cap)
            heavy += weights[place] >= cap
        if heavy <= known_heavy or heavy >= max_bins:
            return cap
        cap = light / (max_bins - heavy)
        known_heavy = heavy
