"""Features of a raw table, each a curve of one column, so that any sum of them is `Additive`.

A number gives a line, and perhaps waves: cosines of its rank, each smaller than the last, so that
a penalty prefers gentle curves. A level gives an indicator, and so does a missing value.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ensembles.machine.compiling import Array
from ensembles.model.layers.additive import Additive, interpolation

MOST_KNOTS, KNOTS_IN_ALL = 24, 20_000
SAMPLED_ROWS, SAMPLED_CELLS = 20_000, 10_000_000
LEAST_LEVEL_ROWS = 2
# In standard deviations. Between these two, a column's line gives way to its normal scores.
SHORT_TAIL, LONG_TAIL = 3.0, 8.0
MOST_TAMING, FARTHEST, TAMED_SLOPE = 0.9, 6.0, 0.3


class Style(NamedTuple):
    most_levels: int  # of one column
    room: int  # for the features of numbers, which limits their waves
    waves: int = 0
    wave_size: float = 1.0
    decay: float = 1.0  # the power of its order by which a wave shrinks
    is_straight: bool = False  # or long tails are drawn in


class Features(NamedTuple):
    starts: Array
    knots: Array
    shares: Array  # of the training rows, by slot
    curves: sparse.csr_array  # [slot, feature]

    def of(self, rows: Array) -> sparse.csr_array:
        return interpolation(self.starts, self.knots, rows) @ self.curves

    def layer(self, weights: Array, biases: Array | float = 0.0) -> Additive:
        """Restate `features @ weights + biases` as a layer, whose curves each average 0."""
        values = np.ascontiguousarray(self.curves @ weights, float)
        means = np.add.reduceat(self.shares[:, None] * values, self.starts[:-1])
        values -= means.repeat(np.diff(self.starts), axis=0)
        return Additive(self.starts, self.knots, values, means.sum(axis=0) + biases)


def learn_features(table: Array, is_categorical: Array, style: Style) -> Features:
    waves = style.room // max(1, int((~is_categorical).sum())) - 1
    style = style._replace(waves=np.clip(waves, 0, style.waves))
    most_knots = 2 if style.is_straight else np.clip(KNOTS_IN_ALL // table.shape[1], 3, MOST_KNOTS)
    runs, curves = [], []
    for column, has_levels in zip(table.T, is_categorical, strict=True):
        values = np.sort(column[~np.isnan(column)])
        if not len(values) or values[0] == values[-1]:
            own, heights = np.zeros(1), np.zeros((1, 1))
        else:
            own, heights = (
                _levels(values, style) if has_levels else _numbers(values, most_knots, style)
            )
        runs.append(np.append(0.0, own))
        # A missing value has no feature but its flag, so a missing number starts at the mean.
        curves += [np.ones((1, int(0 < len(values) < len(column)))), heights]
    starts, knots = np.cumsum([0, *map(len, runs)]), np.concatenate(runs)
    shares = interpolation(starts, knots, table).sum(axis=0) / len(table)
    return Features(starts, knots, shares, sparse.csr_array(sparse.block_diag(curves)))


def _levels(codes: Array, style: Style) -> tuple[Array, sparse.coo_array]:
    """Give each common level a feature. Knots on either side of it give the others none."""
    levels, counts = np.unique(codes, return_counts=True)
    order = np.argsort(-counts, kind="stable")[: style.most_levels]
    kept = levels[order[: max(1, np.count_nonzero(counts >= LEAST_LEVEL_ROWS))]]
    knots = np.unique([kept - 1, kept, kept + 1])
    cells = np.searchsorted(knots, kept), np.arange(len(kept))
    return knots, sparse.coo_array((np.ones(len(kept)), cells), (len(knots), len(kept)))


def _numbers(values: Array, most_knots: int, style: Style) -> tuple[Array, Array]:
    """Return knots and the features there, for sorted values that are not all equal."""
    is_huge = np.abs(values[[0, -1]]).max() > 1e300
    if is_huge:  # Nothing can be measured out to an infinity, so it lies just past the others.
        finite = values[np.isfinite(values)]
        ends = finite[[0, -1]] if len(finite) else np.zeros(2)
        margin = (ends[1] / 100 - ends[0] / 100) or abs(ends[0]) or 1.0
        with np.errstate(over="ignore"):
            values = values.clip(*np.nan_to_num(ends + np.array([-margin, margin])))
    knots = np.unique(values[np.rint(np.linspace(0, len(values) - 1, most_knots)).astype(np.intp)])
    ranks = (values.searchsorted(knots) + values.searchsorted(knots, "right")) / (2 * len(values))
    unit = np.abs(knots).max()  # The squares of the column's own numbers could overflow.
    line = _line(knots / unit, values[:: 1 + len(values) // SAMPLED_ROWS] / unit, ranks, style)
    orders = np.arange(1, 1 + min(style.waves, len(knots) - 2))
    waves = np.cos(np.pi * np.outer(ranks, orders)) * style.wave_size / orders**style.decay
    heights = np.column_stack([line, waves])
    if is_huge:
        return knots, heights
    # The line goes on for as far again as the values span, so that a wild one does bounded harm.
    ends, span = heights[[0, -1]], knots[-1] - knots[0]
    ends[:, 0] += np.array([-1, 1]) * np.ptp(line) * (1 if style.is_straight else TAMED_SLOPE)
    return np.r_[knots[0] - span, knots, knots[-1] + span], np.vstack([ends[0], heights, ends[1]])


def _line(knots: Array, values: Array, ranks: Array, style: Style) -> Array:
    def standardised(heights: Array) -> Array:
        at_rows = np.interp(values, knots, heights)
        return (heights - at_rows.mean()) / (at_rows.std() or 1)

    line = standardised(knots)
    if style.is_straight:
        return line
    # A column with short tails stays exact, since its differences from others may be the signal.
    if taming := np.interp(np.abs(line).max(), [SHORT_TAIL, LONG_TAIL], [0, MOST_TAMING]):
        line = standardised((1 - taming) * line + taming * standardised(ndtri(ranks)))
    return line / max(1, np.abs(line).max() / FARTHEST)


def embed(table: Array, is_categorical: Array, style: Style, seed: int) -> Additive:
    """Return a layer whose outputs are centred features, or their principal components if many."""
    features = learn_features(table, is_categorical, style)
    count, most = features.curves.shape[1], style.room * 5 // 4
    if count <= most:
        layer = features.layer(np.eye(count))
    else:
        sample = features.of(table[:: 1 + len(table) * count // SAMPLED_CELLS])
        layer = features.layer(_components(sample.astype(np.float32).toarray(), most, seed))
    return layer._replace(biases=np.zeros_like(layer.biases))


def _components(rows: Array, count: int, seed: int) -> Array:
    """Span the leading principal components, by subspace iteration from a random start."""
    rows -= rows.mean(axis=0)
    basis = np.random.default_rng(seed).standard_normal((rows.shape[1], count), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ np.linalg.qr(rows @ basis)[0])[0]
    return basis
