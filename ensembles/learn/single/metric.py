"""Learn what makes two rows alike, for the kernel machine and for nearest neighbours.

This is the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin (2024). Fit a
kernel machine, stretch the directions in which its prediction changes most, and fit again. Each
fold learns a metric of its own, so that its judges stay a fair test.
"""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensembles.learn.single.calibration import calibrated
from ensembles.learn.single.features import Style, embed
from ensembles.learn.single.ridge import gradient_moments, likeness, solve
from ensembles.learn.single.study import Study
from ensembles.machine.compiling import Array
from ensembles.model.layers.additive import Additive

STYLE = Style(indicators=48, room=160, waves=3, wave_size=0.5)
FEWEST_ROWS, MOST_ROWS, ENOUGH_JUDGES = 700, 1_200, 600
PENALTIES, FIRST_PENALTY = 4.0 ** np.arange(-9, 4), 7
POWERS = (1.0, 1.5, 2.0)  # from Laplace's kernel to Gauss's
WIDTH = 0.33  # a typical distance, raised to the power
MOST_STRETCHES, LEAST_GAIN = 5, 0.005
SEARCH_SHARE = 0.4  # of the time
KEPT_VARIANCE = 0.9999


class Settings(NamedTuple):
    stretches: int = 0
    power: float = POWERS[0]
    penalty: int = FIRST_PENALTY  # a place among PENALTIES


class Metric:
    """Its search runs on the first few folds, and the others follow the same steps when asked."""

    @staticmethod
    def of(study: Study) -> Metric:
        key = Metric, study.effort
        if key not in study.shared:
            study.shared[key] = Metric(study)
        return study.shared[key]

    def __init__(self, study: Study) -> None:
        self.layer = embed(study.table, study.is_categorical, STYLE, study.seed)
        self.rows = self.layer.apply(study.table).astype(np.float32)
        self.order = np.random.default_rng(study.seed).permutation(len(self.rows))
        self.goals = (study.goals - study.means).T.astype(np.float32)
        count = np.clip(len(self.rows) // 4, FEWEST_ROWS, MOST_ROWS) * study.effort**0.5
        # A search solves a dozen systems, each in about a second for every 3,000 rows cubed.
        count = int(min(count, 100 + 700 * max(study.seconds_left, 0) ** 0.5))
        self.learned = [self.order[~it.is_held[self.order]][:count] for it in study.folds]
        judged = np.cumsum([len(fold.judges) for fold in study.folds])
        needed = max(2, int(judged.searchsorted(ENOUGH_JUDGES)) + 1)
        self.study = replace(study, folds=study.folds[:needed])
        self.deadline = time.perf_counter() + SEARCH_SHARE * study.seconds_left
        self.projections: dict[tuple[int, int], Array] = {}  # by fold and stretches
        self.grams: dict[tuple[int, int, float], list[Array]] = {}  # by those and the power
        self.attempts: dict[Settings, tuple[Array, float]] = {}
        self.penalty = FIRST_PENALTY  # while stretching
        self.settings = self._search()
        self.held_out = self._attempt(self.settings)[0]
        self.grams.clear()

    def points(self, fold: int, rows: Array, settings: Settings | None = None) -> Array:
        stretches, power, _ = settings or self.settings
        return self.rows[rows] @ self._projection(fold, stretches) * WIDTH ** (1 / power)

    def pooled(self) -> tuple[Additive, Array]:
        """Return a layer that places raw rows by the folds' mean metric, and the table's points."""
        each = [self._projection(at, self.settings.stretches) for at in range(len(self.learned))]
        root = _root(np.mean([it @ it.T for it in each], axis=0)) * WIDTH ** (
            1 / self.settings.power
        )
        # Directions in which the points hardly differ would only slow each prediction.
        sizes, axes = np.linalg.eigh((points := self.rows @ root).T @ points)
        projection = root @ axes[:, sizes.cumsum() >= (1 - KEPT_VARIANCE) * sizes.sum()]
        layer = self.layer._replace(
            values=self.layer.values @ projection, biases=np.zeros(projection.shape[1])
        )
        return layer, (self.rows @ projection).astype(np.float32)

    def _projection(self, fold: int, stretches: int) -> Array:
        if (fold, stretches) not in self.projections:
            stretched = (
                self._stretched(fold, stretches - 1) if stretches else np.eye(self.rows.shape[1])
            )
            distance = np.sqrt(2 * (self.rows[self.learned[fold]] @ stretched).var(axis=0).sum())
            self.projections[fold, stretches] = (stretched / (distance or 1)).astype(np.float32)
        return self.projections[fold, stretches]

    def _stretched(self, fold: int, stretches: int) -> Array:
        settings, rows = Settings(stretches, penalty=self.penalty), self.learned[fold]
        points, last = self.points(fold, rows, settings), self._projection(fold, stretches)
        coefficients = self._solve(likeness(points, points, settings.power), rows, settings)
        moments = last @ gradient_moments(points, coefficients, settings.power) @ last.T
        # Half of it stretches single features alone, since mixtures of them are easily overfitted.
        return _root(moments + np.diag(np.diag(moments))) if np.trace(moments) > 1e-30 else last

    def _solve(self, gram: Array, rows: Array, settings: Settings) -> Array:
        return solve(gram, PENALTIES[settings.penalty] / self.study.weights[rows], self.goals[rows])

    def _search(self) -> Settings:
        best = self._with_best_penalty(Settings())
        self.penalty = best.penalty
        for stretches in range(1, MOST_STRETCHES + 1):
            if (gain := self._gain(new := best._replace(stretches=stretches), best)) > 0:
                best = new
            if gain < LEAST_GAIN:
                break
        best = self._with_best_penalty(best)
        for power in POWERS[1:]:
            if self._gain(new := self._with_best_penalty(best._replace(power=power)), best) <= 0:
                break
            best = new
        return best

    def _with_best_penalty(self, best: Settings) -> Settings:
        for step in (1, -1):
            while (
                self._gain(new := best._replace(penalty=best.penalty + step), best) > LEAST_GAIN / 5
            ):
                best = new
        return best

    def _gain(self, new: Settings, old: Settings) -> float:
        if time.perf_counter() > self.deadline or not 0 <= new.penalty < len(PENALTIES):
            return 0.0
        before, after = self._attempt(old)[1], self._attempt(new)[1]
        return 1 - after / before if before else 0.0

    def _attempt(self, settings: Settings) -> tuple[Array, float]:
        """Return the held-out scores and their loss."""

        def judge(fold: int) -> Array:
            rows, judges = self.learned[fold], self.study.folds[fold].judges
            if (key := (fold, settings.stretches, settings.power)) not in self.grams:
                own, others = (self.points(fold, it, settings) for it in (rows, judges))
                self.grams[key] = [likeness(it, own, settings.power) for it in (own, others)]
            gram, cross = self.grams[key]
            return cross @ self._solve(gram, rows, settings)

        if settings not in self.attempts:
            outputs = np.vstack(self.study.each_fold(judge), dtype=float)
            self.attempts[settings] = calibrated(self.study, outputs)[1:]
        return self.attempts[settings]


def _root(matrix: Array) -> Array:
    sizes, axes = np.linalg.eigh(matrix)
    return (axes * np.sqrt(np.maximum(sizes, 0))) @ axes.T
