"""Try unlike learners in turn on the same folds, and weigh them by their held-out scores."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ensembles.learn.auto.cross_boosting import Task, boost_lineup, weighed_trees
from ensembles.learn.auto.judging import Judge
from ensembles.learn.auto.lineup import Lineup
from ensembles.learn.common.splits import Fold, Splits
from ensembles.learn.single.study import Study, Tuned
from ensembles.machine.compiling import Array
from ensembles.model.blend import Blend
from ensembles.model.layers.chain import Chain
from ensembles.model.links import IDENTITY
from ensembles.model.predict import Model
from ensembles.model.tables import dense
from ensembles.model.trees import Trees, join

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 100_000, 2_000, 20_000_000  # that a single model learns from
# About what it takes a single model to make its features, which nothing can cut short.
SECONDS_PER_COLUMN, SECONDS_PER_CELL, SECONDS_TO_START = 6e-4, 1e-6, 0.01
LEAST_WEIGHT = 0.03  # as a share of all; less is not worth its time in every prediction
TUNING_SHARE = 0.85  # of a learner's time; the rest is for its final fit
EFFORTS, GROWTH = (2, 4, 8), 1.5  # and a pass is begun with this many times the last one's time


class Learner(NamedTuple):
    name: str
    tune: Callable[[Study], Tuned] | None  # None for boosted trees
    prior: float = 1.0  # its weight, relative to the others', where the rows cannot tell
    time_share: float = 1.0  # likewise
    can_grow: bool = False  # whether more effort makes it better


@dataclass
class Candidate:
    learner: Learner
    held_out: Array  # less the baseline
    forecast: Array | None  # likewise, for the latest rows
    finish: Callable[[], Chain | Trees] | None  # None if it was dropped
    seconds: float = 0.0
    weight: float = 0.0


class Blender:
    def __init__(
        self, task: Task, lineup: Lineup, splits: Splits, classes: int, seed: int, seconds: float
    ) -> None:
        self.task, self.lineup, self.splits = task, lineup, splits
        self.candidates: list[Candidate] = []
        table, is_categorical, targets, weights, _ = task.examples
        self.rows = _affordable_rows(splits, table.shape, seconds, seed)
        # A single model's scores times `unit`, less `shift`, are on the scale of the trees'.
        self.unit, self.shift, goals = 1.0, task.baseline, targets[self.rows]
        if not classes:
            self.unit = math.sqrt(np.average((targets - task.baseline) ** 2, weights=weights))
            self.shift, goals = np.zeros(1), (goals - task.baseline) / (self.unit or 1)
        folds, own = self._among_rows(splits.folds), weights[self.rows]
        self.study = Study(
            dense(table[self.rows]),
            is_categorical,
            goals,
            own / own.mean(),
            classes,
            folds,
            seed,
            task.n_jobs,
        )
        self.judges = self.rows[self.study.judges]
        self.judge = Judge(task.loss, task.examples, self.judges)
        self.latest = self._among_rows([splits.latest]) if splits.latest else []

    def _among_rows(self, folds: list[Fold]) -> list[Fold]:
        return [
            Fold(is_held[self.rows], np.flatnonzero(np.isin(self.rows, judges)))
            for is_held, judges in folds
        ]

    def run(self, learners: list[Learner], deadline: float, advance: Callable[[], object]) -> None:
        """Try each learner. Under a time limit, spend what is left on those that earned weight."""
        seconds = self._try_each(learners, 1, deadline, advance)
        for effort in EFFORTS if deadline < math.inf else ():
            earners = {it.learner for it in self.candidates if it.weight and it.learner.can_grow}
            if not earners or deadline - time.perf_counter() < GROWTH * seconds:
                break
            seconds = self._try_each([it for it in learners if it in earners], effort, deadline)

    def _try_each(
        self,
        learners: list[Learner],
        effort: int,
        deadline: float,
        advance: Callable[[], object] = lambda: None,
    ) -> float:
        began, (rows, columns) = time.perf_counter(), self.study.table.shape
        least = SECONDS_TO_START + columns * (SECONDS_PER_COLUMN + rows * SECONDS_PER_CELL)
        # Time is not set aside for one that could not even start in its share.
        unit = (deadline - began) / sum(it.time_share for it in learners)
        able = [it for it in learners if it.time_share * unit > least or not it.tune] or learners
        for _ in learners[len(able) :]:
            advance()
        for place, learner in enumerate(able):
            start = time.perf_counter()
            share = learner.time_share / sum(it.time_share for it in able[place:])
            seconds = share * (deadline - start)
            if not self.candidates or seconds > (least if learner.tune else 0):
                attempt = self._tune if learner.tune else self._boost
                self.candidates.append(candidate := attempt(learner, effort, seconds))
                self._weigh()
                if candidate.finish and candidate.weight and deadline < math.inf:
                    candidate.finish()  # now, while its time lasts
                candidate.seconds = time.perf_counter() - start
            advance()
        return time.perf_counter() - began

    def _boost(self, learner: Learner, effort: int, seconds: float) -> Candidate:
        task, splits, seed = self.task, self.splits, self.study.seed + 10 * (effort - 1)
        rows = np.concatenate([fold.judges for fold in splits.folds])
        judge = Judge(task.loss, task.examples, rows)
        lineup = [member._replace(rate=member.rate / effort) for member in self.lineup.members]
        deadline = time.perf_counter() + TUNING_SHARE * seconds
        members, forecasts = boost_lineup(task, lineup, splits, judge, seed, deadline)
        each = np.array([member.held_out for member in members])
        weights = judge.member_weights(task.baseline, each)
        trees, forecast = weighed_trees(members, weights, task.n_jobs), None
        if splits.latest:
            forecast = np.tensordot(weights, forecasts, 1)[
                :, np.isin(splits.latest.judges, self.rows)
            ]
        held_out = np.tensordot(weights, each, 1)[:, np.isin(rows, self.rows)]
        return Candidate(learner, held_out, forecast, (lambda: trees) if weights.any() else None)

    def _tune(self, learner: Learner, effort: int, seconds: float) -> Candidate:
        assert learner.tune
        start, seconds = time.perf_counter(), TUNING_SHARE * seconds
        study = replace(
            self.study, effort=effort, seed=self.study.seed + effort - 1, deadline=start + seconds
        )
        rival = (
            (self.held_out() + self.shift[:, None]) / (self.unit or 1) if self.candidates else None
        )
        own_seconds = seconds * (0.7 if self.latest else 1)
        held_out, finish = learner.tune(replace(study, rival=rival, deadline=start + own_seconds))
        forecast = None
        if self.latest and finish:
            later = learner.tune(replace(study, folds=self.latest, shared={})).held_out
            forecast = later * self.unit - self.shift[:, None]
        held_out = held_out * self.unit - self.shift[:, None]
        return Candidate(learner, held_out, forecast, finish and cache(finish))

    def _weigh(self) -> None:
        kept = [it for it in self.candidates if it.finish]
        for candidate in self.candidates:
            candidate.weight = 0.0
        while kept:
            each, prior = (
                np.array([it.held_out for it in kept]),
                np.array([it.learner.prior for it in kept]),
            )
            weights = self.judge.member_weights(self.task.baseline, each, prior)
            if weights.min() >= LEAST_WEIGHT * weights.sum():
                for candidate, weight in zip(kept, weights, strict=True):
                    candidate.weight = float(weight)
                return
            del kept[weights.argmin()]

    def held_out(self) -> Array:
        """The blend's scores for its judges, less the baseline."""
        nothing = np.zeros((len(self.task.baseline), len(self.judges)))
        return sum((it.weight * it.held_out for it in self.candidates if it.weight), nothing)

    def forecast(self) -> tuple[Array, Array]:
        """The latest rows, and the blend's scores for them, less the baseline."""
        rows = self.rows[self.latest[0].judges]
        each = (it.weight * it.forecast for it in self.candidates if it.forecast is not None)
        return rows, sum(each, np.zeros((len(self.task.baseline), len(rows))))

    def blend(self) -> Blend:
        blend, parts = Blend(self.task.baseline.copy(), self.task.loss.link, None, [], []), []
        for candidate in self.candidates:
            if candidate.finish and (weight := candidate.weight):
                start, model = time.perf_counter(), candidate.finish()
                if isinstance(model, Chain):
                    blend.chains.append(model)
                    blend.weights.append(weight * self.unit)
                    blend.baseline -= weight * self.shift
                else:
                    model.values[:] *= weight
                    parts.append(model)
                candidate.seconds += time.perf_counter() - start
        if parts:
            blend.trees = Model(join(parts, self.task.n_jobs), 0 * blend.baseline, 1.0, IDENTITY)
        return blend


def _affordable_rows(splits: Splits, shape: tuple[int, int], seconds: float, seed: int) -> Array:
    """Choose the rows for single models. A sample is random, but has judges of each fold."""
    rows, columns = shape
    cells = min(MOST_CELLS, seconds / SECONDS_PER_CELL / 30)
    count = int(np.clip(cells / columns, FEWEST_ROWS, MOST_ROWS))
    if rows <= count:
        return np.arange(rows)
    random = np.random.default_rng(seed)
    folds = [*splits.folds, *filter(None, [splits.latest])]
    judges = [random.permutation(fold.judges)[: count // 20] for fold in folds]
    learners = [np.flatnonzero(~fold.is_held)[:1] for fold in folds]
    return np.unique(np.concatenate([*judges, *learners, random.choice(rows, count, False)]))
