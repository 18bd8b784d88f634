"""Boosting's rounds. They belong to Python, which hands its team a list of orders at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ensembles.learn.common.limits import Limits
from ensembles.learn.common.pruning import prune
from ensembles.learn.common.rows import BLOCK_ROWS, IN_BAG, ROLES, VALIDATION, new_rows
from ensembles.learn.histogram.binning import Binned, bin_columns
from ensembles.learn.histogram.crowding import crowded_columns
from ensembles.learn.histogram.level_wise import obey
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
from ensembles.learn.losses.derivatives import GIVEN, HUBER, POISSON
from ensembles.learn.losses.line_search import line_search
from ensembles.learn.losses.loss import Loss
from ensembles.learn.losses.refitting import settle
from ensembles.machine.compiling import Array
from ensembles.machine.threads import STOP, Member, team, thread_count
from ensembles.model.bins import BINS
from ensembles.model.tables import Table
from ensembles.model.trees import Trees, join

HESSIAN_FLOOR = 1e-3
# A team meets several times for each tree, so a member needs this many cells of work in one.
CELLS_PER_MEMBER = 100_000
# Ctrl-C, progress and early stopping wait for a list of orders.
CELLS_PER_LIST = 10**8
MOST_ROUNDS = 32
MOST_MISJUDGED = 4.0  # the factor by which a user's hessian may miss the curvature along a step
STEP_TOLERANCE = 0.05


class Examples(NamedTuple):
    table: Table
    is_categorical: Array
    targets: Array
    weights: Array  # positive, except in validation rows that are no fair test
    is_validation: Array


class Recipe(NamedTuple):
    loss: Loss
    limits: Limits
    interactions: Array
    learning_rate: float
    l2_penalty: float
    subsample: float
    cuts_tried: int = BINS


def bins_for(examples: Examples, max_bins: int, n_jobs: int | None) -> Binned:
    training = np.flatnonzero(~examples.is_validation)
    weights = np.pad(examples.weights, (0, -len(examples.weights) % BLOCK_ROWS))
    return bin_columns(examples.table, examples.is_categorical, training, weights, max_bins, n_jobs)


@contextmanager
def boosting(
    examples: Examples, data: Binned, scores: Array, recipe: Recipe, n_jobs: int | None
) -> Iterator["Booster"]:
    """Start a team, which lasts as long as the context. Teams may share their `data`.

    `scores` is where boosting starts, as [row, output], or as one row for all.
    """
    table, loss = examples.table, recipe.loss
    is_training = ~examples.is_validation
    training_count = int(is_training.sum())
    roles = examples.is_validation * np.uint8(VALIDATION)
    rows = new_rows(examples.targets, examples.weights, roles, loss.outputs)
    rows.scores[:, : table.shape[0]] = scores.T
    if (data.level_counts >= BINS).any():  # each team rebins these for itself
        bins = data.bins.copy()
        data = data._replace(
            bins=bins, words=bins.view(np.uint32)[..., 0], level_bins=data.level_bins.copy()
        )
    settings = _settings(recipe, _hessian_floor(examples, loss))
    size, rounds = _schedule(data, recipe, training_count, n_jobs)
    state = new_state(data, rows, settings, size, rounds * loss.outputs)
    state.plan["loss_parameter"] = loss.level
    state.plan["training_rows"] = training_count
    state.plan["bag_rows"] = max(1, int(recipe.subsample * training_count))
    with team(size, obey, state, np.zeros(0, ORDER)) as leader:
        yield Booster(leader, state, recipe, table, rounds)


def _hessian_floor(examples: Examples, loss: Loss) -> float:
    """The least hessian in a leaf. Small weights, or small units, must not forbid every split."""
    if loss.checks_steps:  # its hessians are of unknown scale
        return 0.0
    is_training, targets = ~examples.is_validation, examples.targets
    unit = min(1.0, float(examples.weights.mean(where=is_training)))
    if loss.formula == POISSON and (is_counted := is_training & (targets > 0)).any():
        unit *= min(1.0, float(targets.mean(where=is_counted)))
    return HESSIAN_FLOOR * unit


def _settings(recipe: Recipe, hessian_floor: float) -> Settings:
    return Settings(
        limits=recipe.limits,
        learning_rate=recipe.learning_rate,
        l2_penalty=recipe.l2_penalty,
        hessian_floor=hessian_floor,
        max_step=recipe.loss.max_step,
        cuts_tried=recipe.cuts_tried,
        loss=recipe.loss.formula,
        is_monotone=bool(recipe.limits.monotone.any()),
        interactions=recipe.interactions,
    )


def _schedule(data: Binned, recipe: Recipe, row_count: int, n_jobs: int | None) -> tuple[int, int]:
    """Choose the size of the team, and the most rounds in one list of orders."""
    nodes = recipe.limits.most_nodes(row_count)
    bin_count = int(data.tile_bins.sum())
    searched = min(nodes, 128) * bin_count * 2
    size = min(thread_count(n_jobs, 1.0), 1 + (data.bins.size + searched) // CELLS_PER_MEMBER)
    passes = min(recipe.limits.max_depth, recipe.limits.max_leaves, 16)
    cells = passes * data.bins.size + 4 * nodes * bin_count
    return size, max(1, min(MOST_ROUNDS, CELLS_PER_LIST // (cells * recipe.loss.outputs)))


class Rounds(NamedTuple):
    trees: Trees
    losses: Array  # [round, role], the mean loss after it; NaN for a role that no row has


class Booster:
    def __init__(
        self,
        leader: Member,
        state: State,
        recipe: Recipe,
        table: Table,
        most_rounds: int,
    ) -> None:
        self.leader = leader
        self.state = state
        self.recipe = recipe
        self.crowded = crowded_columns(table, state.data)
        self.screens = screens_for(table, state)
        rows, loss, row_count = state.rows, recipe.loss, table.shape[0]
        self.targets, self.weights = rows.targets[:row_count], rows.weights[:row_count]
        self.roles, self.scores = rows.roles[:row_count], rows.scores[:, :row_count]
        self.plan = state.plan[0]
        self.bag = BAG * (recipe.subsample < 1)
        self.is_plain = not (
            loss.refits_leaves or loss.formula == GIVEN or recipe.limits.ccp_alpha or self.crowded
        )
        self.most_rounds = most_rounds if self.is_plain else 1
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
        if self.screens:
            self.is_plain, self.most_rounds = False, 1

    def grow(self, seeds: list[int]) -> Rounds:
        """Run a round for each seed, or for as many of the first as `most_rounds` allows."""
        if not self.is_plain:
            return self._amended_round(seeds[0])
        seeds = seeds[: self.most_rounds]
        outputs = np.arange(self.recipe.loss.outputs)
        orders = np.zeros((len(seeds), len(outputs)), ORDER)
        orders["command"] = (
            GROW | ADVANCE | self.bag * (outputs == 0) | DERIVE * (outputs == outputs[-1])
        )
        orders["output"] = outputs
        orders["seed"] = np.add.outer(seeds, outputs)
        obey(self.leader, self.state, orders.ravel())
        losses = orders["losses"][:, -1] * self.recipe.loss.factor
        return Rounds(logged_trees(self.state.log, orders.ravel()), losses)

    def trees_for(self, seeds: list[int], signals: Array) -> Trees:
        """Run a round for each seed, unless told to stop."""
        if not self.has_begun:
            self.begin(seeds[0])
        starts = range(0, len(seeds), self.most_rounds)
        return join([self.grow(seeds[at:]).trees for at in starts if not (at and signals[STOP])])

    def _derive(self) -> Array:
        loss, rows = self.recipe.loss, self.state.rows
        if loss.formula == HUBER:
            used = self.roles == IN_BAG
            errors = np.abs(self.targets - self.scores[0])[used]
            self.plan["loss_parameter"] = loss.huber_threshold(errors, self.weights[used])
        if loss.formula == GIVEN:
            pairs = rows.derivatives[:, : len(self.targets)]
            gradient, hessian, losses = loss.evaluate(self.targets, self.scores)
            is_useful = loss.trusts(self.targets, gradient, hessian, self.roles != VALIDATION)
            pairs[..., 0], pairs[..., 1] = gradient, hessian if is_useful else 1.0
        means = self._command(DERIVE)["losses"][0]
        if loss.formula == GIVEN:
            totals = np.bincount(self.roles, losses * self.weights, ROLES)
            means = totals / np.where(rows.role_weights, rows.role_weights, np.nan)
        return means * loss.factor

    def _amended_round(self, seed: int) -> Rounds:
        """Run a round that Python has a hand in, before or after each tree."""
        trees = []
        if self.bag:
            self._command(BAG, seed=seed)
        for output in range(self.recipe.loss.outputs):
            trees.append(self._amended(self._tree(output, seed + output)))
            self.state.steps[: len(trees[-1].values)] = trees[-1].values[:, 0]
            self._command(ADVANCE, output)
        return Rounds(join(trees), self._derive()[None])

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
        if recipe.loss.refits_leaves:
            used = np.flatnonzero(self.roles == IN_BAG)
            residuals = self.targets[used] - self.scores[0, used]
            threshold = self.plan["loss_parameter"]
            steps = recipe.loss.leaf_steps(
                residuals, self.weights[used], leaves[used], len(tree.nodes), threshold
            )
            settle(tree, recipe.limits.monotone, steps)
            tree.values[:, 0] = steps * recipe.learning_rate
        if recipe.loss.checks_steps and recipe.learning_rate:
            self._check_steps(tree)
        return tree

    def _check_steps(self, tree: Trees) -> None:
        """Where a user's loss does not curve as its hessian says, search for the leaf's step."""
        recipe, rows, count = self.recipe, self.state.rows, len(self.targets)
        leaves, steps = rows.leaves[:count], tree.values[:, 0]
        used = np.flatnonzero(self.roles == IN_BAG)
        used_leaves, weights = leaves[used], self.weights[used]

        def slopes_at(steps: Array) -> Array:
            gradient = recipe.loss.gradient(self.targets, self.scores + steps[leaves])
            return np.bincount(used_leaves, gradient[used] * weights, len(steps))

        slopes = np.bincount(used_leaves, rows.derivatives[0, used, 0], len(steps))
        hessians = tree.summaries["cover"]
        with np.errstate(all="ignore"):
            ratios = (slopes_at(steps) - slopes) / (hessians * steps)
            is_right = np.abs(np.log(ratios)) < np.log(MOST_MISJUDGED)
        is_wrong = (tree.nodes["jump"] == 0) & (steps != 0) & ~is_right
        lengths = np.abs(steps) / recipe.learning_rate
        best = line_search(slopes_at, slopes * is_wrong, lengths, STEP_TOLERANCE, STEP_TOLERANCE)
        if (found := np.flatnonzero(is_wrong & np.isfinite(best))).size:
            shrinkage = hessians[found] / (hessians[found] + recipe.l2_penalty)
            steps[found] = best[found] * shrinkage * recipe.learning_rate
            settle(tree, recipe.limits.monotone, steps)

    def _command(self, command: int, output: int = 0, seed: int = 0) -> Array:
        orders = np.array([(command, output, seed, 0, 0, 0)], ORDER)
        obey(self.leader, self.state, orders)
        return orders
