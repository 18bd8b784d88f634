"""A kernel machine: ridge regression on each row's likeness to the others, in a learned metric."""

import numpy as np

from ensembles.learn.single.calibration import calibrated
from ensembles.learn.single.metric import PENALTIES, Metric
from ensembles.learn.single.ridge import BLOCK_ROWS, likeness, solve, solve_on_landmarks
from ensembles.learn.single.study import Study, Tuned
from ensembles.machine.compiling import Array
from ensembles.model.layers.chain import Chain
from ensembles.model.layers.distances import POINTS, Kernel

LANDMARKS, MOST_ROWS = 1_200, 30_000
# A small penalty means little noise, and then every row is worth a coefficient of its own.
EXACT_ROWS, EXACT_ROWS_IF_CLEAN, SMALL_PENALTY = 2_500, 6_000, 0.02
LARGE_PENALTY = 0.06  # A greater one smooths away the detail that more landmarks would add.
# What one slow core does in a second: rows cubed, or rows times landmarks squared.
EXACT_PACE, LANDMARK_PACE = 4e10, 1e10


def tune_kernel(study: Study) -> Tuned:
    metric = Metric.of(study)
    if not study.shows_promise(metric.held_out):
        return Tuned(metric.held_out, None)
    power, penalty = metric.settings.power, PENALTIES[metric.settings.penalty]
    most_rows, exact_rows, landmarks = _sizes(study, penalty)

    def fit(points: Array, rows: Array) -> tuple[Array, Array]:
        """Return the landmarks and their coefficients. The rows are in random order."""
        goals, weights = metric.goals[rows], study.weights[rows]
        if len(rows) <= exact_rows:
            return points, solve(likeness(points, points, power), penalty / weights, goals)
        chosen = points[:landmarks]
        return chosen, solve_on_landmarks(points, chosen, power, penalty, goals, weights)

    def judge(at: int) -> Array:
        fold = study.folds[at]
        rows = metric.order[~fold.is_held[metric.order]][:most_rows]
        chosen, coefficients = fit(metric.points(at, rows), rows)
        blocks = np.array_split(metric.points(at, fold.judges), 1 + len(fold.judges) // BLOCK_ROWS)
        return np.vstack([likeness(block, chosen, power) @ coefficients for block in blocks])

    last, held_out, _ = calibrated(study, np.vstack(study.each_fold(judge), dtype=float))

    def finish() -> Chain:
        (first, points), rows = metric.pooled(), metric.order[:most_rows]
        chosen, coefficients = map(_padded, fit(points[rows], rows))
        return Chain([first, Kernel(chosen, coefficients, power), *last])

    return Tuned(held_out, finish)


def _sizes(study: Study, penalty: float) -> tuple[int, int, int]:
    """Return the most rows to learn, the most to solve exactly, and the landmarks beyond that."""
    seconds = max(study.seconds_left, 1e-3) / (len(study.folds) + 1)
    is_clean, detail = penalty < SMALL_PENALTY, min(1, LARGE_PENALTY / penalty) ** 0.25
    exact = EXACT_ROWS_IF_CLEAN if is_clean else EXACT_ROWS * detail * study.effort**0.5
    exact = min(exact, (seconds * EXACT_PACE) ** (1 / 3))
    rows = min(MOST_ROWS * study.effort, len(study.table), exact + seconds * LANDMARK_PACE / 1e6)
    landmarks = LANDMARKS * detail * (study.effort * (3 if is_clean else 1)) ** 0.5
    return int(rows), int(exact), int(min(landmarks, (seconds * LANDMARK_PACE / rows) ** 0.5))


def _padded(by_landmark: Array) -> Array:
    padding = (0, 0), (0, -len(by_landmark) % POINTS)
    return np.ascontiguousarray(np.pad(by_landmark.T, padding), float)
