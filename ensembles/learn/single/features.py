"""Features of a raw table, each a curve of one column, so that any sum of them is `Additive`.

A number gives a line, and perhaps waves: cosines of its rank, each smaller than the last, so that
a penalty prefers gentle curves. A level gives an indicator, and so does a missing value.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ensembles.machine.compiling import Array
from ensembles.model.layers.additive import Additive, interpolation

MOST_KNOTS, KNOTS_IN_ALL = 24, 20_000
SAMPLED_ROWS, SAMPLED_CELLS = 20_000, 10_000_000
LEAST_LEVEL_ROWS, MOST_LEVELS, CODE_LENGTH = 2, 5_000, 24
# In standard deviations. Between these two, a column's line gives way to its normal scores.
SHORT_TAIL, LONG_TAIL = 3.0, 8.0
MOST_TAMING, FARTHEST, TAMED_SLOPE = 0.9, 6.0, 0.3


class Style(NamedTuple):
    indicators: int  # the most for one column
    room: int  # for the features of numbers, which limits their waves
    waves: int = 0
    wave_size: float = 1.0
    decay: float = 1.0  # the power of its order by which a wave shrinks
    is_straight: bool = False  # or long tails are drawn in
    reach: float = 1.0  # how far a line goes on past the training values, in units of their span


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
    runs, curves = [], [sparse.coo_array((0, 0))]  # which makes the whole a sparse array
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
        # A new level counts as missing too, and new ones will be about as common as lone ones are.
        lone = np.count_nonzero(np.unique_counts(values).counts == 1) if has_levels else 0
        has_flag = len(values) > 0 and len(column) - len(values) > lone
        curves += [np.ones((1, int(has_flag))), heights]
    starts, knots = np.cumsum([0, *map(len, runs)]), np.concatenate(runs)
    shares = interpolation(starts, knots, table).sum(axis=0) / len(table)
    return Features(starts, knots, shares, sparse.block_diag(curves, "csr"))


def _levels(codes: Array, style: Style) -> tuple[Array, sparse.coo_array]:
    """Give each of the commonest levels an indicator, and rarer ones a short random code.

    Knots on either side of each level give no feature to those that are rarer still.
    """
    levels, counts = np.unique(codes, return_counts=True)
    count = int(np.clip(np.count_nonzero(counts >= LEAST_LEVEL_ROWS), 1, MOST_LEVELS))
    kept, own = levels[np.argsort(-counts, kind="stable")[:count]], min(count, style.indicators)
    length = min(CODE_LENGTH, count - own)
    shared = np.random.RandomState(0).normal(size=(count - own, length)) / math.sqrt(length or 1)
    heights = sparse.block_diag([sparse.eye_array(own), shared], "coo")
    knots = np.unique([kept - 1, kept, kept + 1])
    cells = knots.searchsorted(kept)[heights.row], heights.col
    return knots, sparse.coo_array((heights.data, cells), (len(knots), own + length))


def _numbers(values: Array, most_knots: int, style: Style) -> tuple[Array, Array]:
    """Return knots and the features there, for sorted values that are not all equal."""
    # Ranks among distinct values count too, or a column that is mostly zero would get few knots.
    distinct = values[np.append(True, values[1:] > values[:-1])]
    ranks = (_ranks(values, distinct) + _ranks(distinct, distinct)) / 2
    finite = np.flatnonzero(np.isfinite(distinct))
    places = ranks[:-1].searchsorted(np.linspace(0, 1, most_knots))
    places = np.unique([*places, *finite[:1], *finite[-1:]])
    knots, ranks = distinct[places], ranks[places]
    line = _line(knots, values[:: 1 + len(values) // SAMPLED_ROWS], ranks, style)
    orders = np.arange(1, 1 + min(style.waves, len(knots) - 2))
    waves = np.cos(np.pi * np.outer(ranks, orders)) * style.wave_size / orders**style.decay
    heights = np.column_stack([line, waves])
    if np.abs(knots).max() > 1e300:
        return knots, heights
    # Beyond its reach a line is level, so that a wild value does bounded harm.
    ends, span = heights[[0, -1]], style.reach * (knots[-1] - knots[0])
    ends[:, 0] += (
        np.array([-1, 1]) * np.ptp(line) * style.reach * (1 if style.is_straight else TAMED_SLOPE)
    )
    return np.r_[knots[0] - span, knots, knots[-1] + span], np.vstack([ends[0], heights, ends[1]])


def _ranks(values: Array, among: Array) -> Array:
    return (values.searchsorted(among) + values.searchsorted(among, "right")) / (2 * len(values))


def _line(knots: Array, values: Array, ranks: Array, style: Style) -> Array:
    """Return the heights at the knots of a feature that rises with the column."""
    finite = knots[np.isfinite(knots)] if np.isfinite(knots).any() else np.zeros(1)
    unit = np.abs(finite).max() or 1  # The squares of the column's own numbers could overflow.
    # Nothing can be measured out to an infinity, so it lies just past the others.
    least, most = finite[[0, -1]] / unit
    margin = (most - least) / 10 or 1
    knots, values = (np.clip(it / unit, least - margin, most + margin) for it in (knots, values))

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
