"""Boost one of AutoBoost's members on all its folds in step, until their pooled loss stops falling.

Pooling gives one stopping round from every held-out row, where each fold alone would be misled by
its own few.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from ensembles.learn.auto.judging import Judge
from ensembles.learn.auto.lineup import HISTOGRAMS, Member
from ensembles.learn.boosting.driver import History, boost
from ensembles.learn.boosting.grower import Batch, Examples, Recipe
from ensembles.learn.boosting.histogram_grower import HistogramGrower, bins_for, histogram_grower
from ensembles.learn.boosting.stopping import EachBatch
from ensembles.learn.boosting.vector_grower import VectorGrower
from ensembles.learn.common.limits import Limits
from ensembles.learn.common.ranking import rank_columns
from ensembles.learn.common.rows import ROLES, VALIDATION
from ensembles.learn.common.splits import Fold, Splits
from ensembles.learn.losses.loss import Loss
from ensembles.machine.compiling import Array
from ensembles.machine.threads import STOP, in_parallel, new_signals, thread_count
from ensembles.model.links import linked
from ensembles.model.trees import Trees, join

MOST_ROUNDS, SHORTEST_BATCH = 2000, 6
PATIENCE = 1.0  # over the rate, the rounds that may pass with no gain worth having
# No gain below this share of the constant's loss is worth having: the target is all but known.
NEGLIGIBLE = 4e-5
LEAST_STARTS = 3  # a member needs several times as long as it takes to start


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


def boost_lineup(
    task: Task,
    lineup: list[Member],
    splits: Splits,
    judge: Judge,
    seed: int,
    deadline: float,
    advance: Callable[[], object] = lambda: None,
) -> tuple[list[Boosted], list[Array]]:
    """Boost the members in turn. With times, also return each one's forecast of the end."""
    members: list[Boosted] = []
    forecasts, (folds, _, latest) = [], splits
    for place, member in enumerate(lineup):
        start = time.perf_counter()
        if members and deadline - start < LEAST_STARTS * members[-1].starting_seconds:
            break
        # One finished member is worth more than several that were cut short.
        end = start + (deadline - start) * len(folds) / (len(folds) + bool(latest))
        members.append(cross_boost(task, member, folds, judge, seed + place, end))
        if latest:
            rounds = members[-1].rounds
            forecasts.append(forecast(task, member, latest, rounds, seed + place, deadline))
        advance()
    return members, forecasts


def weighed_trees(members: list[Boosted], weights: Array, n_jobs: int | None) -> Trees:
    """Join the members that have weight. This uses them up, since they may fill the memory."""
    parts = []
    for weight, member in zip(weights, members, strict=True):
        member.trees.values[:] *= weight
        parts += [member.trees] * bool(weight)
    parts = parts or [members[0].trees]
    members.clear()
    return join(parts, n_jobs)


def validate(task: Task, rows: Array, steps: Array) -> tuple[float, Array]:
    """Return the loss on `rows` of scores less the baseline, and each row's prediction or NaN."""
    scores, judge = task.baseline[:, None] + steps, Judge(task.loss, task.examples, rows)
    centres = np.full((len(task.examples.targets), 1), np.nan)
    centres[rows] = linked(scores.T, task.loss.link)[:, :1]
    return float(judge.mean_loss(scores) + judge.floor) * task.loss.factor, centres


def cross_boost(
    task: Task, member: Member, folds: list[Fold], judge: Judge, seed: int, deadline: float
) -> Boosted:
    """`judge` has the rows that judge each fold, in the order of `folds`."""
    start = time.perf_counter()
    constant_loss = judge.mean_loss(np.outer(task.baseline, np.ones_like(judge.targets)))
    stopping = EachBatch(PATIENCE / member.rate, NEGLIGIBLE * abs(constant_loss))
    best, starting_seconds = np.empty(0), 0.0

    def watch(_: History) -> bool:
        nonlocal best, starting_seconds
        best = grower.held_out if stopping.best == stopping.done else best
        starting_seconds = starting_seconds or time.perf_counter() - start
        return False

    with _folds_in_step(task, member, folds, judge) as grower:
        parts = boost(grower, _seeds(seed, MOST_ROUNDS, folds), stopping, deadline, watch).trees
    trees = join(parts, task.n_jobs)
    trees.values[:] /= len(folds)
    return Boosted(trees, best - task.baseline[:, None], stopping.best, starting_seconds)


def forecast(
    task: Task, member: Member, fold: Fold, rounds: int, seed: int, deadline: float
) -> Array:
    """Boost one more fold for given rounds, and return its judges' scores, less the baseline."""
    judge = Judge(task.loss, task.examples, fold.judges)
    with _folds_in_step(task, member, [fold], judge) as grower:
        boost(grower, _seeds(seed, rounds, [fold]), deadline=deadline)
        return grower.held_out - task.baseline[:, None]


def _seeds(seed: int, rounds: int, folds: list[Fold]) -> Array:
    return np.random.default_rng(seed).integers(2**31, size=(rounds, len(folds)))


class FoldsInStep:
    """A grower made of one for each fold. It measures their pooled loss at the end of a batch."""

    def __init__(self, folds: list[Fold], judge: Judge, n_jobs: int | None) -> None:
        self.folds, self.judge, self.n_jobs = folds, judge, n_jobs
        self.growers: list[HistogramGrower | VectorGrower] = []
        self.signals = new_signals()
        self.rounds = 0

    def grow(self, seeds: Array) -> Batch:
        # A lone first round tells how long one takes. Later, the loss changes ever more slowly.
        seeds = seeds[: max(SHORTEST_BATCH, self.rounds // 3) if self.rounds else 1]
        self.rounds += len(seeds)
        self.signals[STOP] = 0  # the last batch's threads set it as they ended

        def grow_fold(fold: int) -> list[Trees]:
            own = seeds.reshape(len(self.folds), -1)[fold]
            return boost(self.growers[fold], own, watch=lambda _: self.signals[STOP]).trees

        grown = in_parallel(grow_fold, len(self.folds), self.n_jobs, 1.0, self.signals)
        pairs = zip(self.growers, self.folds, strict=True)
        self.held_out = np.hstack([grower.rows.scores[:, fold.judges] for grower, fold in pairs])
        losses = np.full((len(seeds), ROLES), np.nan)
        losses[-1, VALIDATION] = self.judge.mean_loss(self.held_out)
        return Batch(join([trees for parts in grown for trees in parts]), losses)


@contextmanager
def _folds_in_step(
    task: Task, member: Member, folds: list[Fold], judge: Judge
) -> Iterator[FoldsInStep]:
    table, is_categorical = task.examples.table, task.examples.is_categorical
    drawn = member.columns_per_split(table.shape[1])
    fewest = max(member.leaf_rows, task.loss.fewest_leaf_rows)
    limits = Limits(member.depth, member.leaves, 2, fewest, 0.0, 0.0, 0.0, drawn, task.monotone)
    recipe = Recipe(
        task.loss, limits, task.interactions, member.rate, member.l2_penalty, member.subsample,
        member.cuts_tried,
    )  # fmt: skip
    each = [task.examples._replace(is_validation=fold.is_held) for fold in folds]
    whole, scores = FoldsInStep(folds, judge, task.n_jobs), task.baseline[None]
    with ExitStack() as stack:
        if member.search == HISTOGRAMS:
            data = bins_for(task.examples, member.bins, task.n_jobs)
            threads = max(1, thread_count(task.n_jobs, 1.0) // len(folds))
            teams = (histogram_grower(it, data, scores, recipe, threads) for it in each)
            whole.growers += map(stack.enter_context, teams)
        else:
            ranks = rank_columns(table, is_categorical, member.is_spaced, task.n_jobs)
            whole.growers += (
                VectorGrower(it, ranks, scores, recipe, member.search, whole.signals) for it in each
            )
        yield whole
