"""Given the same seconds, is it better to tune one boosted model, or to combine several?"""

import time
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone
from sklearn.model_selection import ParameterSampler, cross_val_predict

from harness.models.scores import squared_errors
from harness.results.layout import Row
from harness.suites.experiments.common.holdout import Holdout
from harness.suites.experiments.common.samples import real, samples

ROWS, FOLDS, AVERAGED, MOST_TRIALS = 2_000, 3, 5, 1_000
TABLES = (
    "magic", "spambase", "diamonds", "flights_delay", "concrete", "imdb_scores", "bird_strikes",
    "food_budget", "mortality_flc", "credit_status", "cell_images", "job_runtime",
)  # fmt: skip
SETTINGS = {
    "learning_rate": loguniform(0.02, 0.2),
    "max_depth": randint(2, 11),
    "min_samples_leaf": [1, 2, 5, 10, 20, 50],
    "l2_regularization": loguniform(0.01, 30),
    "subsample": uniform(0.5, 0.5),
    "max_features": uniform(0.2, 0.8),
}


class Attempt(NamedTuple):
    loss: float
    ended: float  # Seconds after the search began.
    model: Any


def random_search(case: Holdout, seconds: float) -> list[Attempt]:
    """It starts from the defaults, and finishes the attempt that passes the deadline."""
    start, (X, y), attempts = time.perf_counter(), (case.train.X, case.train.y), []
    method = "predict_proba" if case.train.classes else "predict"
    defaults: dict[str, Any] = {}
    for settings in chain(
        [defaults], ParameterSampler(SETTINGS, MOST_TRIALS, random_state=case.seed)
    ):
        model = case.contender("gradient boosting").set_params(**settings)
        loss = squared_errors(y, cross_val_predict(model, X, y, cv=FOLDS, method=method)).mean()
        attempts.append(Attempt(loss, time.perf_counter() - start, model))
        if attempts[-1].ended > seconds:
            break
    return attempts


def leaders(case: Holdout, attempts: list[Attempt]) -> list[NDArray]:
    """The predictions of the best few. Refitting them is not charged, which favours tuning."""
    best = sorted(attempts, key=lambda attempt: attempt.loss)[:AVERAGED]
    return [case.predictions(case.fit(clone(attempt.model))) for attempt in best]


def tuning_or_ensembling(threads: int) -> Iterator[Row]:
    for case in samples({name: real(name) for name in TABLES}, ROWS, 1, threads):
        costs = {
            name: case.loss_and_cost(case.contender(name))
            for name in ("gradient boosting", "AutoBoost", "AutoEnsemble")
        }
        for name, cost in costs.items():
            yield case.row(model=name, budget=name, trials=0, **cost)
        attempts = random_search(case, costs["AutoEnsemble"]["cpu_seconds"] / threads)
        for budget in ("AutoBoost", "AutoEnsemble"):
            seconds = costs[budget]["cpu_seconds"] / threads
            begun = attempts[: 1 + sum(attempt.ended <= seconds for attempt in attempts)]
            each = leaders(case, begun)
            row = case.row(budget=budget, trials=len(begun), cpu_seconds=begun[-1].ended * threads)
            yield row | {"model": "tuned boosting", "loss": case.loss_of(each[0])}
            yield row | {"model": "best five averaged", "loss": case.loss_of(np.mean(each, axis=0))}
