"""Find rows that were copied. One that is held out while its copy is learned is no test.

Exact copies are found by hashing. Near ones may differ in a few columns, their tags, and a little
in all the rest. Neighbouring rows suggest which tags and how little, and each suggestion is tested.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ensembles.machine.compiling import Array
from ensembles.model.tables import Table, blocks, by_column, dense

LEAST_REPEATS = 0.03  # as a share of the rows; fewer hardly move a held-out loss
MOST_DISPUTED = 0.2  # how often the targets of copies may differ
TOLERANCES = (0.0, 0.01, 0.1)  # in mean absolute deviations
MOST_TAGS, MOST_COLUMNS, MOST_PAIRS, MOST_COPIES = 4, 64, 4_000, 20
SLAB_ROWS, SCREENED_COLUMNS = 50_000, 4
LEAST_PAIRS, LEAST_DISPUTES, FAR = 10, 5, 1e3


def copy_groups(table: Any, targets: Any) -> Array | None:
    """Number the rows from 0 so that copies share a number, or return None if there are none.

    Copies have the same target and the same values, but for tiny jitter or rounding and up to four
    columns such as an id, a batch or a timestamp. Rows that agree by nature are not copies, since
    new rows will do the same: their targets differ, or chance would make them about as common.

    Args:
        table: An array or sparse matrix of numbers, as [row, column], with NaN for missing values
            and a code for each level.
        targets: A number or a class code for each row.

    Returns:
        Numbers without gaps, so `len(groups) - groups.max() - 1` rows repeat another. Even one
        exact copy is reported. Near copies are known by their pattern, which takes a dozen or more.
    """
    table = sparse.csr_array(table) if sparse.issparse(table) else np.asarray(table)
    targets = np.asarray(targets)
    if table.ndim != 2 or targets.shape != table.shape[:1]:
        raise ValueError(
            "copy_groups needs a table as [row, column] and one target for each row. "
            f"Got shapes {table.shape} and {targets.shape}."
        )
    if table.dtype.kind not in "biuf" or targets.dtype.kind not in "biuf":
        raise ValueError("copy_groups needs numbers. Give a code for each level and each class.")
    if len(targets) < 2:
        return None
    found = [_exact_copies(table, targets), *_near_copies(table, targets)]
    return max((it for it in found if it is not None), key=_repeats, default=None)


def common_copies(table: Table, targets: Array) -> Array | None:
    """As `copy_groups`, but None if they are too few to matter to a fit."""
    return _if_common(copy_groups(table, targets))


def common_exact_copies(table: Table, targets: Array) -> Array | None:
    """For a fit that is over sooner than a search for near copies would be."""
    # Rows that differ in a few columns are no copies, which settles most tables at once.
    hashes = np.sort(_hashes(table[:, :: -(-table.shape[1] // SCREENED_COLUMNS)]))
    if np.count_nonzero(hashes[1:] == hashes[:-1]) < LEAST_REPEATS * len(hashes):
        return None
    return _if_common(_exact_copies(table, targets))


def _if_common(groups: Array | None) -> Array | None:
    return None if groups is None or _repeats(groups) < LEAST_REPEATS * len(groups) else groups


def _repeats(groups: Array) -> int:
    return len(groups) - groups.max() - 1


def _exact_copies(table: Table, targets: Array) -> Array | None:
    _, firsts, groups = np.unique(_hashes(table), return_index=True, return_inverse=True)
    repeats = _repeats(groups)
    disputed = np.count_nonzero(targets != targets[firsts[groups]])
    if not repeats or len(firsts) < 2 or disputed > MOST_DISPUTED * repeats:
        return None
    by_chance = len(groups) - len(np.unique(_hashes(table, shuffled=True)))
    return groups if by_chance < repeats / 2 else None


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


def _near_copies(table: Table, targets: Array) -> Iterator[Array]:
    """Yield each grouping that passes the tests, from the strictest to the loosest."""
    columns, targets = _telling_columns(table), _scaled(targets)
    if len(columns) < 2:
        return
    pairs = _sample_pairs(columns)
    gaps, target_gaps = _gaps(columns, pairs).T, _gaps(targets, pairs)
    strangers_gaps = np.abs(targets - np.random.default_rng(0).permutation(targets))
    is_new = np.ones(len(gaps), bool)  # a looser rule is judged by the pairs that it adds
    for tolerance in TOLERANCES:
        slack = max(tolerance, TOLERANCES[1])
        is_disputed, by_chance = target_gaps > slack, np.mean(strangers_gaps > slack)
        for tags in _likely_tags(gaps[is_new] > tolerance, is_disputed[is_new], by_chance):
            if not _stand_out(gaps[is_new][:, ~tags], is_disputed[is_new], tolerance):
                continue
            groups = _tested_groups(columns[~tags], targets, tolerance, slack)
            if groups is not None:
                is_new &= groups[pairs[0]] != groups[pairs[1]]
                yield groups


def _tested_groups(columns: Array, targets: Array, tolerance: float, slack: float) -> Array | None:
    """A long table is tested on a slab of rows that are close in one column, as copies are."""
    slab: Any = slice(None)
    if is_long := len(targets) > 2 * SLAB_ROWS:
        finest = max(columns, key=lambda values: len(np.unique(values[:SLAB_ROWS])))
        slab = np.argpartition(np.abs(finest - np.median(finest)), SLAB_ROWS)[:SLAB_ROWS]
    groups = _groups(columns[:, slab], tolerance)
    if _share_targets(groups, targets[slab], slack) and _are_rare(
        groups, columns[:, slab], tolerance
    ):
        return _groups(columns, tolerance) if is_long else groups
    return None


def _telling_columns(table: Table) -> Array:
    """Return the scaled columns that vary, as [column, row]; of many, those with most values."""
    columns = by_column(table)
    chosen = np.arange(table.shape[1])
    if len(chosen) > MOST_COLUMNS:
        sample = by_column(table[:: -(-table.shape[0] // 256)])
        steps = (np.diff(np.sort(dense(sample[block]))) > 0 for block in blocks(sample))
        counts = np.concatenate([some.sum(axis=1) for some in steps])
        chosen = np.argsort(-counts, kind="stable")[:MOST_COLUMNS]
    scaled = (_scaled(dense(columns[at : at + 1])[0]) for at in chosen)
    return np.array([values for values in scaled if np.ptp(values)])


def _scaled(values: Array) -> Array:
    """Put values in mean absolute deviations from their mean, and missing ones far away."""
    is_present = np.isfinite(values)
    present = values[is_present].astype(float)
    scaled = np.full(len(values), FAR, np.float32)
    if len(present):
        present /= np.abs(present).max() or 1  # so that sums cannot overflow
        present -= present.mean()
        scaled[is_present] = present / (np.abs(present).mean() or 1)
    return scaled


def _gaps(values: Array, pairs: Array) -> Array:
    return np.abs(values[..., pairs[0]] - values[..., pairs[1]])


def _neighbours(columns: Array, chosen: Array, generator: np.random.Generator) -> Array:
    """Pair rows that are adjacent on a randomly shifted Z-order curve through `chosen` columns."""
    rows = columns.shape[1]
    keys = np.zeros(rows, np.int64)
    for bit in range(min(2 * rows.bit_length() + 16, 12 * len(chosen), 63)):
        level, at = divmod(bit, len(chosen))
        cells = np.floor(columns[chosen[at]] * (0.4 * 2**level) + generator.random())
        keys <<= 1
        keys |= cells.astype(np.int64) & 1
    order = np.argsort(keys, kind="stable")
    return np.array([order[:-1], order[1:]])


def _sample_pairs(columns: Array) -> Array:
    """Draw pairs of rows that are close in a random half of the columns, which may hold no tag."""
    generator, (count, rows) = np.random.default_rng(0), columns.shape
    drawn = []
    for _ in range(int(np.clip(1e6 / rows, 4, 16))):
        pairs = _neighbours(columns, generator.permutation(count)[: -(-count // 2)], generator)
        drawn.append(pairs[:, generator.choice(rows - 1, min(rows - 1, MOST_PAIRS), replace=False)])
    first, second = np.sort(np.hstack(drawn), axis=0)
    return np.array(np.divmod(np.unique(first * rows + second), rows))


def _likely_tags(differs: Array, is_disputed: Array, by_chance: float) -> list[Array]:
    """Return masks of the columns in which pairs with one target often differ, and their unions."""
    most = min(MOST_TAGS, differs.shape[1] - 2)
    is_close = differs.sum(axis=1) <= most
    close = differs[is_close]
    # A mask as one number sorts many times faster than as a row.
    bits = np.uint64(1) << np.arange(close.shape[1], dtype=np.uint64)[::-1]
    _, firsts, kinds, counts = np.unique(
        close @ bits, return_index=True, return_inverse=True, return_counts=True
    )
    masks = close[firsts]
    disputes = np.bincount(kinds, is_disputed[is_close], len(counts))
    scores = counts * by_chance / 2 - disputes
    commonest = masks[[at for at in np.argsort(-scores, kind="stable")[:6] if scores[at] > 0]]
    masks = np.unique(np.vstack([commonest, np.logical_or.accumulate(commonest)]), axis=0)
    return sorted(masks[masks.sum(axis=1) <= most], key=np.sum)


def _stand_out(gaps: Array, is_disputed: Array, tolerance: float) -> bool:
    """Say whether pairs that match are a thing apart, and not just the closest in a dense cloud.

    They must outnumber those that miss by one column, or agree on targets far better than they do.
    """
    differs = gaps > tolerance
    matches, is_near = is_disputed[~differs.any(axis=1)], differs.sum(axis=1) == 1
    by_a_little = int(np.sum(gaps.max(axis=1) <= 3 * tolerance)) - len(matches)
    if len(matches) < max(LEAST_PAIRS, 2 * by_a_little):
        return False
    if len(matches) > is_near.sum():
        return True
    # A miss in a column that sets the target is bound to be disputed, so take a lesser column.
    rates = [is_disputed[is_near][it].mean() for it in differs[is_near].T if it.any()]
    expected = np.quantile(rates, 0.25) * len(matches)
    return bool(expected >= LEAST_PAIRS and matches.sum() <= MOST_DISPUTED * expected)


def _groups(columns: Array, tolerance: float) -> Array:
    """Join rows that are within the tolerance of each other in every column."""
    groups = np.unique(_hashes(columns.T), return_inverse=True)[1]
    if not tolerance:
        return groups
    generator, links = np.random.default_rng(0), []
    for _ in range(6):
        pairs = _neighbours(columns, generator.permutation(len(columns)), generator)
        for values in columns:
            pairs = pairs[:, _gaps(values, pairs) <= tolerance]
        links.append(groups[pairs])
    first, second = np.hstack(links)
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (groups.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][groups].astype(np.intp)


def _share_targets(groups: Array, targets: Array, slack: float) -> bool:
    """Say whether far fewer groups hold two targets than would if the targets were shuffled."""
    firsts = np.unique(groups, return_index=True)[1][groups]
    disputed, by_chance = (
        len(np.unique(groups[np.abs(values - values[firsts]) > slack]))
        for values in (targets, np.random.default_rng(0).permutation(targets))
    )
    return by_chance >= LEAST_DISPUTES and disputed <= MOST_DISPUTED * by_chance


def _are_rare(groups: Array, columns: Array, tolerance: float) -> bool:
    """Say whether groups are small and even, unlike kinds of row, and too many for chance."""
    sizes = np.bincount(groups)
    sizes = sizes[sizes > 1]
    if len(sizes) < LEAST_PAIRS:
        return False
    usual, large = np.quantile(sizes, [0.5, 0.9])
    if large > min(MOST_COPIES, 2 * usual):
        return False
    shuffled = _groups(np.random.default_rng(0).permuted(columns, axis=1), tolerance)
    return bool(np.count_nonzero(np.bincount(shuffled) > 1) < len(sizes) / 2)
