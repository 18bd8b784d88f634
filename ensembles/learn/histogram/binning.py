"""Each column as one byte a row, for boosting.

Bin 0 holds missing values. Columns are grouped in tiles of four, laid out [tile][row][lane], so a
tile's histogram fits in the first-level cache. Columns with few bins share tiles, which keeps those
histograms short. A column with more levels than bins is crowded: `crowding` bins it for each tree.
"""

from typing import NamedTuple

import numpy as np

from ensembles.learn.common.ranking import MISSING
from ensembles.learn.histogram.edges import find_edges
from ensembles.machine.borrowing import borrow, scratch
from ensembles.machine.compiling import Array, kernel
from ensembles.machine.lanes import WIDTH
from ensembles.machine.threads import in_parallel, thread_count
from ensembles.model.bins import BINS, BLOCK_ROWS, Ruler, find_bins, ruler_of
from ensembles.model.tables import Cells, Table, blocks, cells_of, read_column

NO_FEATURE = -1
SAMPLED_ROWS = 256
MOST_REPEATS = 0.1
SECONDS_PER_CELL = 2e-9


class Binned(NamedTuple):
    bins: Array  # uint8 [tile, row, lane]
    words: Array  # the same bytes as uint32 [tile, row], with lane 0 lowest
    tile_features: Array  # [tile, lane]; NO_FEATURE pads a tile
    tile_bins: Array  # by tile, how many bins it uses
    is_lopsided: Array  # by tile, whether rows often share a bin of one of its features
    slots: Array  # by feature, tile * WIDTH + lane
    edges: Array  # [feature, bin - 1], the threshold above each bin of a numeric column
    level_counts: Array  # by feature, the levels among the training rows; 0 if numeric
    level_starts: Array  # by feature, and then the end
    level_bins: Array  # uint8, by `level_starts[feature] + code`


def bin_columns(
    table: Table,
    is_categorical: Array,
    training: Array,
    weights: Array,
    max_bins: int,
    n_jobs: int | None,
) -> Binned:
    """Choose bins from the `training` rows alone, and bin every row. `weights` may be padded."""
    edges = find_edges(table, is_categorical, training, weights, max_bins, n_jobs)
    levels = level_counts, _, _ = _number_levels(table, is_categorical, training)
    edge_counts = (edges < np.inf).sum(axis=1)
    used = np.where(level_counts, level_counts, edge_counts + 1)
    tile_features, tile_bins = _tiles(np.minimum(used + 1, BINS), level_counts > 0)
    slots = np.argsort(tile_features, axis=None)[-len(edges) :]
    bins = np.zeros((len(tile_features), len(weights), WIDTH), np.uint8)
    words = bins.view(np.uint32)[..., 0]
    is_lopsided = np.zeros(len(bins), bool)
    binned = Binned(bins, words, tile_features, tile_bins, is_lopsided, slots, edges, *levels)
    ruler = ruler_of(edges[edges < np.inf], edge_counts)
    seconds = bins.size * SECONDS_PER_CELL
    parts = blocks(table, thread_count(n_jobs, seconds))

    def bin_part(index: int) -> None:
        rows = parts[index]
        _bin_rows(binned, ruler, cells_of(table, rows), rows.start, rows.stop)

    in_parallel(bin_part, len(parts), n_jobs, seconds)
    some = bins[:, :: 1 + len(weights) // SAMPLED_ROWS]
    repeats = (some[:, 1:] == some[:, :-1]).mean(axis=1) * (tile_features != NO_FEATURE)
    is_lopsided[:] = repeats.max(axis=1) > MOST_REPEATS
    return binned


def _tiles(bin_counts: Array, is_categorical: Array) -> tuple[Array, Array]:
    """Return each tile's features and number of bins. No tile mixes numbers with categories."""
    order = np.argsort(-bin_counts, kind="stable")
    slots = []
    for features in (order[~is_categorical[order]], order[is_categorical[order]]):
        slots += [features, np.full(-len(features) % WIDTH, NO_FEATURE)]
    tile_features = np.concatenate(slots).reshape(-1, WIDTH)
    return tile_features, bin_counts[tile_features[:, 0]]


def _number_levels(
    table: Table, is_categorical: Array, training: Array
) -> tuple[Array, Array, Array]:
    counts, sizes = np.zeros((2, len(is_categorical)), np.int64)
    level_bins = [np.zeros(0, np.uint8)]
    for feature in np.flatnonzero(is_categorical):
        codes = table[training, feature]
        is_seen = np.bincount(codes[codes == codes].astype(np.intp)) > 0
        counts[feature] = is_seen.sum()
        sizes[feature] = len(is_seen)
        level_bins.append((np.cumsum(is_seen) * is_seen).astype(np.uint8))
    return counts, np.concatenate([[0], np.cumsum(sizes)]), np.concatenate(level_bins)


@kernel
def _bin_rows(owned: Binned, ruler: Ruler, cells: Cells, start: int, stop: int) -> None:
    binned = borrow(owned)
    values = scratch(BLOCK_ROWS, np.float64)
    found = scratch(BLOCK_ROWS, np.int32)
    level_bins = binned.level_bins
    for first in range(start, stop, BLOCK_ROWS):
        count = min(BLOCK_ROWS, stop - first)
        for feature in range(len(binned.slots)):
            read_column(borrow(cells), feature, first - start, count, values)
            codes = binned.level_starts[feature]
            code_count = binned.level_starts[feature + 1] - codes
            if code_count:
                for row in range(count):
                    code = values[row]
                    found[row] = level_bins[codes + int(code)] if code < code_count else MISSING
            else:
                find_bins(borrow(ruler), feature, values, count, found)
            bins, lane = binned.bins[binned.slots[feature] // WIDTH], binned.slots[feature] % WIDTH
            for row in range(count):
                bins[first + row, lane] = found[row]
