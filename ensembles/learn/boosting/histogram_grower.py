"""A grower whose team of threads runs whole rounds in one kernel, from a list of orders.

Python steps in around each tree only where it must: for a loss that is not compiled, for pruning,
and for columns of many levels.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ensembles.learn.boosting.grower import MOST_ROUNDS, Batch, Examples, Recipe
from ensembles.learn.common.pruning import prune
from ensembles.learn.common.rows import BLOCK_ROWS
from ensembles.learn.histogram.binning import Binned, bin_columns
from ensembles.learn.histogram.crowding import crowded_columns
from ensembles.learn.histogram.level_wise import run_orders
from ensembles.learn.histogram.openings import best_opening, screens_for
from ensembles.learn.histogram.recording import logged_trees
from ensembles.learn.histogram.state import (
    ADVANCE,
    BAG,
    DERIVE,
    GROW,
    ORDER,
    Settings,
    State,
    new_state,
)
from ensembles.learn.losses.derivatives import formula_number
from ensembles.learn.losses.loss import HESSIAN_FLOOR, Shrinkage
from ensembles.machine.compiling import Array
from ensembles.machine.threads import TeamThread, team, thread_count
from ensembles.model.bins import BINS
from ensembles.model.tables import Table
from ensembles.model.trees import Trees, join

# A team meets several times for each tree, so a thread needs this many cells of work in one.
CELLS_PER_THREAD = 100_000
# Ctrl-C, progress and early stopping wait for a list of orders.
CELLS_PER_LIST = 10**8


def bins_for(examples: Examples, max_bins: int, n_jobs: int | None) -> Binned:
    training = np.flatnonzero(~examples.is_validation)
    weights = np.pad(examples.weights, (0, -len(examples.weights) % BLOCK_ROWS))
    return bin_columns(examples.table, examples.is_categorical, training, weights, max_bins, n_jobs)


@contextmanager
def histogram_grower(
    examples: Examples, data: Binned, scores: Array, recipe: Recipe, n_jobs: int | None
) -> Iterator[HistogramGrower]:
    """Start a team, which lasts as long as the context. Teams may share their `data`."""
    training_count = int(np.count_nonzero(~examples.is_validation))
    rows = examples.rows(scores, recipe.loss.outputs)
    if (data.level_counts >= BINS).any():  # each team rebins these for itself
        bins = data.bins.copy()
        data = data._replace(
            bins=bins, words=bins.view(np.uint32)[..., 0], level_bins=data.level_bins.copy()
        )
    settings = _settings(examples, recipe)
    size, rounds = _schedule(data, recipe, training_count, n_jobs)
    state = new_state(data, rows, settings, size, rounds * recipe.loss.outputs)
    state.plan["training_rows"] = training_count
    state.plan["bag_rows"] = max(1, int(recipe.subsample * training_count))
    with team(size, run_orders, state, np.zeros(0, ORDER)) as leader:
        yield HistogramGrower(leader, state, recipe, examples.table, rounds)


def _settings(examples: Examples, recipe: Recipe) -> Settings:
    # Small weights, or small units, must not put every leaf below the least hessian.
    is_training = ~examples.is_validation
    unit = min(1.0, float(examples.weights.mean(where=is_training)))
    unit *= recipe.loss.hessian_unit(examples.targets[is_training])
    return Settings(
        limits=recipe.limits,
        learning_rate=recipe.learning_rate,
        l2_penalty=recipe.l2_penalty,
        hessian_floor=HESSIAN_FLOOR * unit,
        max_step=recipe.loss.max_step,
        cuts_tried=recipe.cuts_tried,
        formula=formula_number(recipe.loss),
        is_monotone=bool(recipe.limits.monotone.any()),
        interactions=recipe.interactions,
    )


def _schedule(data: Binned, recipe: Recipe, row_count: int, n_jobs: int | None) -> tuple[int, int]:
    """Choose the size of the team, and the most rounds in one list of orders."""
    nodes = recipe.limits.most_nodes(row_count)
    bin_count = int(data.tile_bins.sum())
    searched = min(nodes, 128) * bin_count * 2
    size = min(thread_count(n_jobs, 1.0), 1 + (data.bins.size + searched) // CELLS_PER_THREAD)
    passes = min(recipe.limits.max_depth, recipe.limits.max_leaves, 16)
    cells = passes * data.bins.size + 4 * nodes * bin_count
    return size, max(1, min(MOST_ROUNDS, CELLS_PER_LIST // (cells * recipe.loss.outputs)))


class HistogramGrower:
    def __init__(
        self, leader: TeamThread, state: State, recipe: Recipe, table: Table, most_rounds: int
    ) -> None:
        self.leader = leader
        self.state = state
        self.recipe = recipe
        self.crowded = crowded_columns(table, state.data)
        self.screens = screens_for(table, state)
        self.rows = state.rows.unpadded(table.shape[0])
        self.plan = state.plan[0]
        self.bag = BAG * (recipe.subsample < 1)
        self.most_rounds = most_rounds
        self.has_begun = False

    def begin(self, seed: int) -> Array:
        """Draw the first round's rows, and return the mean loss in each role."""
        self.has_begun = True
        self._command(self.bag, seed=seed)
        losses = self._derive()
        self._choose_screens(seed)
        return losses

    def _choose_screens(self, seed: int) -> None:
        """Openings bring each round back to Python, so a column must show now that it needs them.

        A crowded column comes back anyway.
        """
        crowded, outputs = [column.feature for column in self.crowded], self.recipe.loss.outputs
        self.screens = [
            screen
            for screen in self.screens
            if screen.target in crowded
            or any(screen.opening(self.state.rows, at % outputs, seed + at) for at in range(4))
        ]

    def grow(self, seeds: Array) -> Batch:
        if not self.has_begun:
            self.begin(int(seeds[0]))
        needs_python = self.crowded or self.screens or self.recipe.limits.ccp_alpha
        if needs_python or not self.recipe.loss.is_compiled:
            return self._amended_round(int(seeds[0]))
        seeds = seeds[: self.most_rounds]
        outputs = np.arange(self.recipe.loss.outputs)
        orders = np.zeros((len(seeds), len(outputs)), ORDER)
        orders["command"] = (
            GROW | ADVANCE | self.bag * (outputs == 0) | DERIVE * (outputs == outputs[-1])
        )
        orders["output"] = outputs
        orders["seed"] = np.add.outer(seeds, outputs)
        run_orders(self.leader, self.state, orders.ravel())
        losses = orders["losses"][:, -1] * self.recipe.loss.factor
        return Batch(logged_trees(self.state.log, orders.ravel()), losses)

    def _derive(self) -> Array:
        self.plan["loss_parameter"] = self.recipe.loss.prepare(self.rows)
        return self._command(DERIVE)["losses"][0] * self.recipe.loss.factor

    def _amended_round(self, seed: int) -> Batch:
        """Run a round that Python has a hand in, before or after each tree."""
        trees = []
        if self.bag:
            self._command(BAG, seed=seed)
        for output in range(self.recipe.loss.outputs):
            trees.append(self._amended(self._tree(output, seed + output)))
            self.state.steps[: len(trees[-1].values)] = trees[-1].values[:, 0]
            self._command(ADVANCE, output)
        return Batch(join(trees), self._derive()[None])

    def _tree(self, output: int, seed: int) -> Trees:
        opening = best_opening(self.screens, self.state.rows, output, seed)
        for column in self.crowded:
            column.rebin(self.state.rows, output, opening)
        if opening:
            self.plan["opening_feature"], self.plan["opening_bin"] = opening.feature, opening.bin
            self.state.sides[0] = opening.sides
            tree = logged_trees(self.state.log, self._command(GROW, output, seed))
            self.plan["opening_bin"] = 0
            if len(tree.nodes) > 1:  # or else a limit forbade the opening
                return tree
        return logged_trees(self.state.log, self._command(GROW, output, seed))

    def _amended(self, tree: Trees) -> Trees:
        leaves, recipe = self.state.rows.leaves, self.recipe
        if recipe.limits.ccp_alpha:
            tree, heirs = prune(tree, recipe.limits.ccp_alpha)
            leaves[:] = heirs[leaves]
        shrinkage = Shrinkage(recipe.learning_rate, recipe.l2_penalty, recipe.limits.monotone)
        recipe.loss.refit(tree, self.rows, self.plan["loss_parameter"], shrinkage)
        return tree

    def _command(self, command: int, output: int = 0, seed: int = 0) -> Array:
        orders = np.array([(command, output, seed, 0, 0, 0)], ORDER)
        run_orders(self.leader, self.state, orders)
        return orders
