"""Nearest neighbours in a learned metric, with their number and weighting chosen on the folds."""

from itertools import product

import numpy as np

from ensembles.learn.single.calibration import calibrated
from ensembles.learn.single.metric import Metric
from ensembles.learn.single.study import Study, Tuned
from ensembles.machine.compiling import Array
from ensembles.model.layers.chain import Chain
from ensembles.model.layers.distances import Nearest

COUNTS = (2, 4, 8, 16, 32, 64, 128)
POWERS = (0.0, 2.0, 6.0)
MOST_ROWS, TRIAL_JUDGES = 30_000, 1_000
DIFFERENCES_PER_SECOND = 1e9

type Search = tuple[Nearest, tuple[Array, Array]]  # a fold's points, and those near each judge


def tune_neighbours(study: Study) -> Tuned:
    metric = Metric.of(study)
    per_row = len(study.judges) * metric.rows.shape[1] / DIFFERENCES_PER_SECOND
    most_rows = int(np.clip(study.seconds_left / per_row, COUNTS[-1], MOST_ROWS))
    learned = [metric.order[~fold.is_held[metric.order]][:most_rows] for fold in study.folds]
    counts = sorted({min(count, *map(len, learned)) for count in COUNTS})

    def layer(points: Array, rows: Array, count: int, power: float) -> Nearest:
        by_dimension, goals = np.ascontiguousarray(points.T, float), metric.goals[rows]
        return Nearest(
            by_dimension, np.ascontiguousarray(goals, float), study.weights[rows], count, power
        )

    def search(at: int, judges: slice = slice(None)) -> Search:
        nearest = layer(metric.points(at, learned[at]), learned[at], counts[-1], 0.0)
        points = metric.points(at, study.folds[at].judges[judges])
        return nearest, nearest.search(points.astype(float))

    if study.rival is not None and len(study.folds[0].judges) > TRIAL_JUDGES:
        trial = _best_vote(study, metric, counts, [search(0, slice(TRIAL_JUDGES))])[1]
        if not study.shows_promise(scores := calibrated(study, trial)[1]):
            return Tuned(scores, None)
    best, outputs = _best_vote(study, metric, counts, study.each_fold(search))
    last, held_out, _ = calibrated(study, outputs)

    def finish() -> Chain:
        (first, points), rows = metric.pooled(), metric.order[:most_rows]
        return Chain([first, layer(points[rows], rows, *best), *last])

    return Tuned(held_out, finish)


def _best_vote(
    study: Study, metric: Metric, counts: list[int], searches: list[Search]
) -> tuple[tuple[int, float], Array]:
    """Return the count and the power with the least squared error, and their outputs."""

    def outputs(count: int, power: float) -> Array:
        each = ((it._replace(neighbours=count, power=power), found) for it, found in searches)
        return np.vstack([nearest.average(*found) for nearest, found in each])

    def squared_error(choice: tuple[int, float]) -> float:
        rows = study.judges[: len(votes := outputs(*choice))]
        return float((study.weights[rows] @ (votes - metric.goals[rows]) ** 2).sum())

    best = min(product(counts, POWERS), key=squared_error)
    return best, outputs(*best)
