"""Boosting with depth-first trees, each of which steps every score at once.

A tree is split on squared error in the gradients, and its leaves then take Newton steps. Unlike a
histogram's, its thresholds are not tied to bins, so random ones give a smoother sum. With many
classes it is split on a few random mixtures of their gradients, as in SketchBoost (Iosipoi and
Vakhrushev, 2022).
"""

from typing import NamedTuple

import numpy as np

from ensembles.learn.boosting.grower import Batch, Examples, Recipe
from ensembles.learn.common.ranking import Ranked
from ensembles.learn.common.rows import ROLES, Rows
from ensembles.learn.common.sampling import uniform
from ensembles.learn.exact.criteria import number_targets
from ensembles.learn.exact.depth_first import OUT_OF_ROOM, grow_tree, roomier, set_to
from ensembles.learn.exact.workspace import Problem, Workspace, new_workspace
from ensembles.learn.histogram.state import Log
from ensembles.learn.losses.derivatives import derive_block, formula_number
from ensembles.learn.losses.loss import HESSIAN_FLOOR
from ensembles.machine.ahead import ahead
from ensembles.machine.borrowing import borrow
from ensembles.machine.compiling import Array, kernel, subroutine
from ensembles.machine.lanes import full, load
from ensembles.model.predict import Model
from ensembles.model.trees import NODE, SUMMARY

MIXTURES = 3


class _Stepping(NamedTuple):
    formula: int
    parameter: float
    rate: float
    penalty: float
    max_step: float


class VectorGrower:
    """It measures no loss. Once its `signals` say STOP, each tree ends at once."""

    def __init__(
        self,
        examples: Examples,
        data: Ranked,
        scores: Array,
        recipe: Recipe,
        search: int,
        signals: Array,
    ) -> None:
        loss, count = recipe.loss, len(examples.targets)
        self.padded = examples.rows(scores, loss.outputs)
        self.rows = self.padded.unpadded(count)
        self.held = np.flatnonzero(examples.is_validation)
        self.held_table = examples.table[self.held]
        self.weights = examples.weights * ~examples.is_validation
        self.signals = signals
        targets = number_targets(np.zeros((count, min(loss.outputs, MIXTURES))), "squared_error")
        self.problem = Problem(data, targets, recipe.limits, search, True)
        self.work = new_workspace(self.problem)
        penalty = max(recipe.l2_penalty, HESSIAN_FLOOR)
        self.stepping = _Stepping(
            formula_number(loss), loss.parameter, recipe.learning_rate, penalty, loss.max_step
        )

    def grow(self, seeds: Array) -> Batch:
        room = len(seeds) * len(self.work.nodes)
        width = len(self.rows.scores)
        nodes = np.empty(room, NODE)
        summaries = np.empty(room, SUMMARY)
        steps = np.empty((room, width))
        work = set_to(self.work, self.weights, np.arange(self.held_table.shape[1]), self.signals)
        log = Log(nodes, summaries, steps, work.level_sets)
        roots = np.zeros(len(seeds) + 1, np.int64)
        done = _grow_rounds(self.problem, work, self.padded, self.stepping, seeds, log, roots)
        trees = log.trees(roots[: done + 1], np.zeros(done, np.int64), slice(1, work.level_sets[0]))
        added = Model(trees, np.zeros(width)).predict(self.held_table, 1)
        self.rows.scores[:, self.held] += added.T
        if done < len(seeds):
            self.work = roomier(work)
        return Batch(trees, np.full((done, ROLES), np.nan))


@kernel
def _grow_rounds(
    owned_problem: Problem,
    owned_work: Workspace,
    owned_rows: Rows,
    stepping: _Stepping,
    seeds: Array,
    log: Log,
    roots: Array,
) -> int:
    """Return how many rounds there was room for."""
    problem, work, rows = borrow(owned_problem), borrow(owned_work), borrow(owned_rows)
    for done in range(len(seeds)):
        for block in range(len(rows.block_losses)):
            derive_block(rows, stepping.formula, stepping.parameter, block)
        _mix(rows, problem.targets.amounts, seeds[done])
        count = grow_tree(problem, work, seeds[done])
        if count == OUT_OF_ROOM:
            return done
        for node in range(count):
            at = roots[done] + node
            log.nodes[at], log.summaries[at] = work.nodes[node], work.summaries[node]
            _step(work, rows, stepping, node, borrow(log.steps)[at])
        roots[done + 1] = roots[done] + count
    return len(seeds)


@subroutine
def _mix(rows: Rows, mixtures: Array, seed: int) -> None:
    scores = len(rows.scores)
    weights = rows.weights
    for mixture in range(len(mixtures)):
        amounts = mixtures[mixture]
        for row in range(len(amounts)):
            amounts[row] = 0.0
        for score in range(scores):
            share = uniform(-seed, mixture * scores + score) - 0.5
            derivatives = rows.derivatives[score]
            share = share if scores > len(mixtures) else 1.0 * (score == mixture)
            for row in range(len(amounts) if share else 0):
                amounts[row] += share * load(derivatives, 2 * row, 1)[0]
        for row in range(len(amounts)):
            amounts[row] /= weights[row]


@subroutine
def _step(work: Workspace, rows: Rows, stepping: _Stepping, node: int, steps: Array) -> None:
    """Give a leaf its steps, and add them to the scores of its rows. A branch gets zeros."""
    order = work.rows
    start = work.extents[node].start
    stop = start if work.nodes[node].jump else work.extents[node].stop
    for output in range(len(steps)):
        derivatives = rows.derivatives[output]
        scores = rows.scores[output]
        sums = full(0.0, 2)
        for position in range(start, stop):
            sums += load(derivatives, 2 * order[position], 2)
        newton = (0.0 - sums[0]) / (sums[1] + stepping.penalty)
        step = steps[output] = (
            min(max(newton, -stepping.max_step), stepping.max_step) * stepping.rate
        )
        for _, row in ahead(order, start, stop):
            scores[row] += step
