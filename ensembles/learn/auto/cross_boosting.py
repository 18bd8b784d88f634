"""Boost one of AutoBoost's members on all its folds in step, until their pooled loss stops falling.

Pooling gives one stopping round from every held-out row, where each fold alone would be misled by
its own few.
"""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from ensembles.learn.auto.judging import Judge
from ensembles.learn.auto.lineup import HISTOGRAMS, Member
from ensembles.learn.boosting.histogram_grower import Booster, Examples, Recipe, bins_for, boosting
from ensembles.learn.boosting.vector_grower import VectorBooster
from ensembles.learn.common.limits import Limits
from ensembles.learn.common.ranking import rank_columns
from ensembles.learn.common.splits import Fold
from ensembles.learn.losses.loss import Loss
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel, new_signals, thread_count
from ensembles.model.trees import Trees, join

MOST_ROUNDS, SHORTEST_STEP, LONGEST_STEP = 2000, 6, 32
ROBUST_LEAF_ROWS = 5
PATIENCE = 1.0  # over the rate, the rounds that may pass with no gain worth having
# The least gain worth having in that time, as shares of the loss and of the constant's loss. The
# second ends the pursuit of a target that is all but known.
LEAST_GAIN, LEAST_OF_ALL = 2e-3, 4e-5


class Task(NamedTuple):
    examples: Examples  # with no rows marked for validation
    loss: Loss
    baseline: Array
    monotone: Array
    interactions: Array
    n_jobs: int | None


class Boosted(NamedTuple):
    trees: Trees  # their sum is the mean over the folds, less the baseline
    held_out: Array  # [score, judging row], less the baseline
    rounds: int
    starting_seconds: float  # up to the end of its first round


class _Standing(NamedTuple):
    loss: float
    scores: Array
    rounds: int
    part_count: int


def cross_boost(
    task: Task, member: Member, folds: list[Fold], judge: Judge, seed: int, deadline: float
) -> Boosted:
    """`judge` has the rows that judge each fold, in the order of `folds`."""
    start = time.perf_counter()
    constant_loss = judge.mean_loss(np.outer(task.baseline, np.ones_like(judge.targets)))
    negligible = LEAST_OF_ALL * abs(constant_loss)
    with _crew(task, member, [fold.is_held for fold in folds], seed) as crew:

        def standing() -> _Standing:
            pairs = zip(crew.boosters, folds, strict=True)
            scores = np.hstack([booster.scores[:, fold.judges] for booster, fold in pairs])
            return _Standing(judge.mean_loss(scores), scores, crew.rounds, len(parts))

        parts = crew.step(MOST_ROUNDS, deadline)
        best = last_gain = standing()
        starting_seconds = time.perf_counter() - start
        while grown := crew.step(MOST_ROUNDS, deadline):
            parts += grown
            now = standing()
            if now.loss < best.loss:
                best = now
            if last_gain.loss - now.loss >= LEAST_GAIN * abs(now.loss) + negligible > 0:
                last_gain = now
            elif now.rounds - last_gain.rounds >= PATIENCE / member.rate:
                break
    del parts[best.part_count :]
    trees = join(parts, task.n_jobs)
    trees.values[:] /= len(folds)
    return Boosted(trees, best.scores - task.baseline[:, None], best.rounds, starting_seconds)


def forecast(
    task: Task, member: Member, fold: Fold, rounds: int, seed: int, deadline: float
) -> Array:
    """Boost one more fold for given rounds, and return its judges' scores, less the baseline."""
    with _crew(task, member, [fold.is_held], seed) as crew:
        while crew.step(rounds, deadline):
            pass
        return crew.boosters[0].scores[:, fold.judges] - task.baseline[:, None]


class _Crew:
    """A member's boosters, one for each fold."""

    def __init__(self, task: Task, boosters: list[Booster | VectorBooster], seed: int) -> None:
        self.task = task
        self.boosters = boosters
        self.generator = np.random.default_rng(seed)
        self.rounds = 0
        self.seconds_per_round = 0.0

    def step(self, goal: int, deadline: float) -> list[Trees]:
        """Grow each fold by a few rounds, or by none at the goal or the deadline."""
        start = time.perf_counter()
        count = min(max(SHORTEST_STEP, self.rounds // 3), LONGEST_STEP, goal - self.rounds)
        if not self.rounds:
            count = 1  # however late it is; it tells how long a round takes
        elif deadline < math.inf:
            count = min(count, int((deadline - start) / self.seconds_per_round))
        if count < 1:
            return []
        seeds = self.generator.integers(2**31, size=(len(self.boosters), count))
        signals = new_signals()

        def grow(fold: int) -> Trees:
            return self.boosters[fold].trees_for(seeds[fold].tolist(), signals)

        trees = in_parallel(grow, len(self.boosters), self.task.n_jobs, 1.0, signals)
        self.rounds += count
        self.seconds_per_round = (time.perf_counter() - start) / count
        return trees


@contextmanager
def _crew(task: Task, member: Member, held: list[Array], seed: int) -> Iterator[_Crew]:
    table, is_categorical = task.examples.table, task.examples.is_categorical
    drawn = member.columns_per_split(table.shape[1])
    # A robust loss takes a leaf's median, which in a tiny leaf one wild value can set.
    fewest = max(member.leaf_rows, ROBUST_LEAF_ROWS * task.loss.refits_leaves)
    limits = Limits(member.depth, member.leaves, 2, fewest, 0.0, 0.0, 0.0, drawn, task.monotone)
    recipe = Recipe(
        task.loss, limits, task.interactions, member.rate, member.l2_penalty, member.subsample,
        member.cuts_tried,
    )  # fmt: skip
    each = [task.examples._replace(is_validation=mask) for mask in held]
    with ExitStack() as stack:
        if member.search == HISTOGRAMS:
            data = bins_for(task.examples, member.bins, task.n_jobs)
            threads = max(1, thread_count(task.n_jobs, 1.0) // len(held))
            boosters: list[Booster | VectorBooster] = [
                stack.enter_context(boosting(examples, data, task.baseline[None], recipe, threads))
                for examples in each
            ]
        else:
            ranks = rank_columns(table, is_categorical, member.is_spaced, task.n_jobs)
            boosters = [
                VectorBooster(examples, task.baseline, recipe, ranks, member.search)
                for examples in each
            ]
        yield _Crew(task, boosters, seed)
