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
MOST_ROWS = 30_000
DIFFERENCES_PER_SECOND = 1e9


def tune_neighbours(study: Study) -> Tuned:
    metric = Metric.of(study)
    if not study.shows_promise(metric.held_out):  # the kernel machine's, which is much the same
        return Tuned(metric.held_out, None)
    per_row = len(study.judges) * metric.rows.shape[1] / DIFFERENCES_PER_SECOND
    most_rows = int(np.clip(study.seconds_left / per_row, COUNTS[-1], MOST_ROWS))
    learned = [metric.order[~fold.is_held[metric.order]][:most_rows] for fold in study.folds]
    counts = sorted({min(count, *map(len, learned)) for count in COUNTS})

    def layer(points: Array, rows: Array, count: int, power: float) -> Nearest:
        by_dimension, goals = np.ascontiguousarray(points.T, float), metric.goals[rows]
        return Nearest(
            by_dimension, np.ascontiguousarray(goals, float), study.weights[rows], count, power
        )

    def search(at: int) -> tuple[Nearest, tuple[Array, Array]]:
        nearest = layer(metric.points(at, learned[at]), learned[at], counts[-1], 0.0)
        return nearest, nearest.search(metric.points(at, study.folds[at].judges).astype(float))

    searches = study.each_fold(search)

    def outputs(count: int, power: float) -> Array:
        return np.vstack(
            [it._replace(neighbours=count, power=power).average(*found) for it, found in searches]
        )

    def squared_error(choice: tuple[int, float]) -> float:
        errors = outputs(*choice) - metric.goals[study.judges]
        return float((study.weights[study.judges] @ errors**2).sum())

    best = min(product(counts, POWERS), key=squared_error)
    last, held_out, _ = calibrated(study, outputs(*best))

    def finish() -> Chain:
        (first, points), rows = metric.pooled(), metric.order[:most_rows]
        return Chain([first, layer(points[rows], rows, *best), *last])

    return Tuned(held_out, finish)
