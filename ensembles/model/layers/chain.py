"""`Chain`: layers, each of which reads the one before, from a table's rows to their scores."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel
from ensembles.model.layers.additive import Additive
from ensembles.model.layers.dense import Dense
from ensembles.model.layers.distances import Kernel, Nearest
from ensembles.model.tables import Table, dense

type Layer = Additive | Dense | Kernel | Nearest

BLOCK_ROWS = 256
SECONDS_PER_NUMBER = 2e-10  # of those that a layer stores


class Chain(NamedTuple):
    layers: list[Layer]

    def is_sound(self, columns: int, scores: int) -> bool:
        """Say whether kernels may trust it with a table of so many columns."""
        shapes = [(0, columns), *(layer.shape for layer in self.layers), (scores, 0)]
        is_joined = all(before[1] == after[0] > 0 for before, after in pairwise(shapes))
        is_read = bool(self.layers) and isinstance(self.layers[0], Additive)
        return is_read and is_joined and all(layer.is_sound() for layer in self.layers)

    def scores(self, table: Table, n_jobs: int | None = 1) -> Array:
        if (count := table.shape[0]) <= BLOCK_ROWS:
            rows = dense(table)
            for layer in self.layers:
                rows = layer.apply(rows)
            return rows

        def score_block(block: int) -> Array:
            return self.scores(table[block * BLOCK_ROWS : (block + 1) * BLOCK_ROWS])

        numbers = sum(np.size(part) for layer in self.layers for part in layer)
        seconds = count * numbers * SECONDS_PER_NUMBER
        return np.vstack(in_parallel(score_block, -(-count // BLOCK_ROWS), n_jobs, seconds))
