"""What a single model is given to learn from, and what it gives back.

Terms:
    score     a number, log odds or a class's logit. Arrays of them have the score's axis first
    goal      what a perfect model would predict: the number, or 1 for a row's own class
    held out  the scores that each fold gives its judges, in the order of the folds
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensembles.learn.common.splits import Fold
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel
from ensembles.model.layers.chain import Chain
from ensembles.model.links import IDENTITY, LOGISTIC, SOFTMAX, unlinked

TRIAL_WEIGHT, SLACK = 0.1, 1.002
THREADED_ROWS = 250  # With fewer, threads would mostly wait for the GIL.


class Tuned(NamedTuple):
    held_out: Array
    finish: Callable[[], Chain] | None  # refits on all rows; None if it showed no promise


@dataclass(frozen=True)
class Study:
    table: Array
    is_categorical: Array
    targets: Array  # places among the classes, or numbers of mean 0 and variance 1
    weights: Array  # of mean 1
    classes: int  # 0 for numbers
    folds: list[Fold]
    seed: int
    n_jobs: int | None
    deadline: float = math.inf
    effort: int = 1  # time to spare raises it
    rival: Array | None = None  # the held-out scores of the blend that this model would join
    shared: dict[Any, Any] = field(default_factory=dict)  # work that two models both need

    @property
    def scores(self) -> int:
        return self.classes if self.classes > 2 else 1

    @cached_property
    def goals(self) -> Array:
        if self.classes > 2:
            return (self.targets == np.arange(self.classes)[:, None]).astype(float)
        return self.targets[None].astype(float)

    @cached_property
    def means(self) -> Array:
        return np.average(self.goals, axis=1, weights=self.weights, keepdims=True)

    @cached_property
    def constant(self) -> Array:
        """The best scores that read no column."""
        if self.classes == 2:
            return unlinked(np.hstack([1 - self.means, self.means]), LOGISTIC)
        return unlinked(self.means.T, SOFTMAX if self.classes else IDENTITY).T

    @cached_property
    def judges(self) -> Array:
        return np.concatenate([fold.judges for fold in self.folds])

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()

    @property
    def seconds_per_pass(self) -> float:
        """A guess that only has to tell whether threads will pay."""
        return 0.01 * (len(self.table) > THREADED_ROWS)

    def each_fold[Result](self, work: Callable[[int], Result]) -> list[Result]:
        return in_parallel(work, len(self.folds), self.n_jobs, self.seconds_per_pass)

    def predictions(self, scores: Array) -> Array:
        """Turn scores into predictions of the goals, in the scores' own precision."""
        if not self.classes:
            return scores
        if self.classes == 2:
            return 0.5 + 0.5 * np.tanh(scores / 2)
        growth = np.exp(scores - scores.max(axis=0))
        return growth / growth.sum(axis=0)

    def derive(self, scores: Array, goals: Array) -> tuple[Array, Array]:
        """Return each row's log loss or half its squared error, and the gradients."""
        predictions = self.predictions(scores)
        errors = predictions - goals
        if not self.classes:
            return errors[0] ** 2 / 2, errors
        if self.classes == 2:
            totals = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
        else:
            totals = scores.max(axis=0) - np.log(predictions.max(axis=0))
        return totals - (scores * goals).sum(axis=0), errors

    def loss(self, held_out: Array) -> float:
        """The mean loss of the first judges, as many as there are scores for."""
        rows = self.judges[: held_out.shape[1]]
        losses, _ = self.derive(held_out, self.goals[:, rows])
        return float(np.average(losses, weights=self.weights[rows]))

    def shows_promise(self, held_out: Array) -> bool:
        """Say whether a little of a half-finished model would at least not harm the blend."""
        if self.rival is None:
            return True
        rival = self.rival[:, : held_out.shape[1]]
        return self.loss(rival + TRIAL_WEIGHT * (held_out - rival)) <= SLACK * self.loss(rival)
