"""`Model`: trees with what turns their sum into a prediction, by whichever route is quickest."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel, thread_count
from ensembles.model.bins import BLOCK_ROWS
from ensembles.model.links import IDENTITY, linked, output_width
from ensembles.model.shapley import Shapley
from ensembles.model.sliced import predict_sliced
from ensembles.model.slicing import Slicing, slicing_of
from ensembles.model.tables import Table, blocks, cells_of, dense, is_readable
from ensembles.model.trees import Trees
from ensembles.model.walk import WALKERS, walk_rows

SMALL_BATCH_ROWS = 64
SLICED_TREES = 8  # fewer do not repay binning the rows
WALKS_BEFORE_SLICING = 2048  # walking this many rows costs about as much as deriving a slicing
WALKED_CELLS = 1 << 16
SECONDS_PER_WALK = 2e-8
SECONDS_PER_SLICED_TREE = 1e-9
SECONDS_PER_CELL = 1e-9
SECONDS_PER_PART = 0.2  # Ctrl-C waits for a part


@dataclass(eq=False)
class Model:
    """A prediction is `link((baseline + the sum of the trees' leaf values) / divisor)`."""

    trees: Trees
    baseline: Array
    divisor: float = 1.0
    link: int = IDENTITY

    _walks_left = WALKS_BEFORE_SLICING

    def predict(
        self,
        table: Table,
        n_jobs: int | None = None,
        start: Array | None = None,
        link: int | None = None,
    ) -> Array:
        """Predict each row. `start`, as [row, score], replaces the baseline."""
        start = self._start if start is None else start
        link = self.link if link is None else link
        scores = np.empty((table.shape[0], output_width(link, len(self.baseline))))
        if len(scores) <= SMALL_BATCH_ROWS:
            # To copy a few rows is quicker than to check whether they need it.
            rows = table.astype(float, "C") if type(table) is np.ndarray else dense(table)
            walk_rows(*self._walked, rows, start, scores, self.divisor, link)
        else:
            self._predict_in_parts(table, start, scores, link, n_jobs)
        return scores

    def warm_up(self) -> None:
        """Derive the layouts and load their kernels. A batch's size alone then picks its route."""
        self._walks_left = 0
        nothing = np.empty((0, 1))
        scores = self.predict(nothing)
        if self._slicing:
            cells = cells_of(nothing, slice(0, 0))
            predict_sliced(self._slicing, cells, self._start, scores, self.divisor, self.link)

    @cached_property
    def _start(self) -> Array:
        return self.baseline[None].copy()

    @cached_property
    def _walked(self) -> tuple[Array, ...]:
        roots, nodes, _, values, outputs, level_sets = self.trees
        return roots, nodes, values, outputs, level_sets

    @cached_property
    def _slicing(self) -> Slicing | None:
        return slicing_of(self.trees) if self.trees.tree_count >= SLICED_TREES else None

    @cached_property
    def shapley(self) -> Shapley:
        return Shapley(self.trees, len(self.baseline))

    def _predict_in_parts(
        self, table: Table, start: Array, scores: Array, link: int, n_jobs: int | None
    ) -> None:
        self._walks_left -= len(scores)
        slicing = self._slicing if self._walks_left <= 0 else None
        slicing = slicing if slicing and slicing.repays(len(scores)) else None
        per_tree = SECONDS_PER_SLICED_TREE if slicing else SECONDS_PER_WALK
        per_row = self.trees.tree_count * per_tree + table.shape[1] * SECONDS_PER_CELL
        seconds = len(scores) * per_row
        least = max(thread_count(n_jobs, seconds), int(seconds / SECONDS_PER_PART))
        if slicing:
            rows = table.shape[0] if is_readable(table) else 4 * BLOCK_ROWS
            # With parts to spare, a thread that starts late does less.
            parts = blocks(table, 3 * least if least > 1 else 1, rows * table.shape[1], BLOCK_ROWS)
        else:
            parts = blocks(table, least, max(WALKED_CELLS, WALKERS * table.shape[1]))

        def predict_part(index: int) -> None:
            rows = parts[index]
            rest = start[rows] if len(start) > 1 else start, scores[rows], self.divisor, link
            if slicing:
                predict_sliced(slicing, cells_of(table, rows), *rest)
            else:
                walk_rows(*self._walked, dense(table[rows]), *rest)

        in_parallel(predict_part, len(parts), n_jobs, seconds)

    def stages(
        self,
        table: Table,
        step: int,
        n_jobs: int | None,
        start: Array | None = None,
        link: int | None = None,
    ) -> Iterator[Array]:
        """Yield the prediction of the first `step` trees, then of `2 * step`, and so on."""
        table = dense(table) if isinstance(table, np.ndarray) else table  # once, for every stage
        for first in range(0, self.trees.tree_count, step):
            stage = Model(self.trees.between(first, first + step), self.baseline)
            start = stage.predict(table, n_jobs, start)
            yield linked(start, self.link if link is None else link, self.divisor)

    def at_nodes(self) -> Array:
        """Return what a model of one tree would predict at each of its nodes."""
        return linked(self.baseline + self.trees.values, self.link, self.divisor)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out all that is derived."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def leaves_of(trees: Trees, table: Table, n_jobs: int | None = None) -> Array:
    """Return the leaf that each row reaches in each tree, counted from that tree's root."""
    numbers = np.arange(len(trees.nodes)) - np.repeat(trees.roots[:-1], np.diff(trees.roots))
    numbering = trees._replace(
        values=numbers[:, None].astype(float), outputs=np.arange(trees.tree_count)
    )
    return Model(numbering, np.zeros(trees.tree_count)).predict(table, n_jobs).astype(np.intp)
