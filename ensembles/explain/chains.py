"""Shapley values for a chain of layers, whose first is a sum of one curve for each column.

Those curves average 0 over the training rows, so to leave a column out is to give it its average
effect. Columns are put back one at a time, and each is credited with the change that it makes. The
credits of any one order add up to the score, so their mean over a sample of orders does too.
"""

from typing import cast

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel
from ensembles.model.layers.additive import Additive
from ensembles.model.layers.chain import Chain
from ensembles.model.tables import Table, dense

MOST_PAIRS, MOST_STEPS = 8, 2_000  # of an order and its reverse; columns put back, for each row
SECONDS_PER_STEP = 2e-5


def split_chain(chain: Chain, table: Table, n_jobs: int | None) -> tuple[Array, Array]:
    """Return the parts, as [row, column, score], and what they add to."""
    first, rest = cast(Additive, chain.layers[0]), Chain(chain.layers[1:])
    (rows, columns), base = table.shape, rest.scores(first.biases[None])[0]
    # With its reverse, one order already shares every effect of two columns evenly.
    pairs = np.clip(MOST_STEPS // (2 * columns), 1, MOST_PAIRS)
    orders = np.random.RandomState(0).rand(pairs, columns).argsort(axis=1)
    orders = np.vstack([orders, orders[:, ::-1]]) if rest.layers else orders[:1]
    values = np.zeros((rows, columns, len(base)))

    def split_row(row: int) -> None:
        parts = first.parts(dense(table[row : row + 1])[0])
        for order in orders:
            scores = rest.scores(first.biases + parts[order].cumsum(axis=0))
            values[row, order] += np.diff(scores, axis=0, prepend=base[None]) / len(orders)

    in_parallel(split_row, rows, n_jobs, rows * orders.size * SECONDS_PER_STEP)
    return values, base
