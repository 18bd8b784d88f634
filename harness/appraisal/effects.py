"""Which columns move a model's predictions, and which way. It needs nothing but `predict`."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ensembles.serving.reasons import TYPICAL_VALUES, Typical, with_each
from harness.data import Dataset
from harness.measure.fold import Fold
from harness.models.scores import for_all_classes
from harness.models.trial import Setup
from harness.results.layout import Row

MOST_PROBED, SCREENING_CELLS = 100, 5_000_000
SHOWN_COLUMNS, CURVES, CURVE_POINTS = 15, 6, 10
FEWEST_ROWS, MOST_ROWS, SECONDS = 50, 500, 1.0


def probed_places(data: Dataset) -> NDArray:
    """Every column, or of a wide table those that a small forest uses most."""
    width = len(data.columns)
    if width <= MOST_PROBED:
        return np.arange(width)
    rows = data.take(slice(None, None, 1 + len(data) * width // SCREENING_CELLS))
    forest = Setup(rows, 0, -1).ours("RandomForest", max_features="sqrt", min_samples_leaf=3)
    return np.sort(np.argsort(-forest.fit(rows.X, rows.y).feature_importances_)[:MOST_PROBED])


@dataclass(frozen=True, kw_only=True)
class Inspection(Fold):
    """Fits a fold's model again, and probes it on that fold's test rows."""

    places: tuple[int, ...]

    def run(self) -> list[Row]:
        data = self.source.load()
        train, test = map(data.take, self.split(data))
        trial = self.model.trial(Setup(train, self.repeat, self.threads))
        predict = trial.predictor(trial.fit())

        def outputs(X: NDArray) -> NDArray:
            """As [row, output]. Of two classes, only the one that matters."""
            found = np.asarray(predict(trial.arrange(X)))
            if not data.classes:
                return found.reshape(-1, 1)
            found = for_all_classes(found, np.unique(train.y), len(data.classes))
            return found[:, [self.positive]] if data.task == "binary" else found

        X = self.affordable_rows(outputs, test.X)
        own = np.arange(len(X)), outputs(X).argmax(axis=1)
        typical = Typical.of(train.X, np.array(self.places))
        sizes = np.abs(typical.effects(lambda X: outputs(X)[own], X)).mean(axis=0)
        leading = [at for at in np.argsort(-sizes, kind="stable")[:SHOWN_COLUMNS] if sizes[at]]
        labels = (data.classes[self.positive],) if data.task == "binary" else data.classes
        return [
            {"column": data.columns[self.places[at]], "share": sizes[at] / sizes.sum()}
            | (curve(outputs, X, train, self.places[at], labels) if rank < CURVES else {})
            for rank, at in enumerate(leading)
        ]

    def affordable_rows(self, outputs: Callable[[NDArray], NDArray], X: NDArray) -> NDArray:
        X = X[np.random.RandomState(0).permutation(len(X))[:MOST_ROWS]]
        outputs(X)  # A first call may build a layout for the later ones.
        start, calls = (
            time.perf_counter(),
            len(self.places) * TYPICAL_VALUES + CURVES * CURVE_POINTS,
        )
        outputs(X)
        share = SECONDS / (calls * (time.perf_counter() - start) + 1e-9)
        return X[: max(FEWEST_ROWS, int(share * len(X)))]


def curve(
    outputs: Callable[[NDArray], NDArray],
    X: NDArray,
    train: Dataset,
    place: int,
    labels: tuple[str, ...],
) -> Row:
    """The mean prediction with one column set to each of some values: its partial dependence."""
    column, levels = train.X[:, place], train.levels_at(place)
    values, counts = np.unique(present := column[~np.isnan(column)], return_counts=True)
    if levels:
        values = values[np.argsort(-counts, kind="stable")[:CURVE_POINTS]]
    elif len(values) > CURVE_POINTS:
        shares = np.linspace(0.025, 0.975, CURVE_POINTS)
        is_mostly_one = counts.max() > len(present) / 2
        values = np.unique(
            np.quantile(values if is_mostly_one else present, shares, method="nearest")
        )
    if len(values) < 2:
        return {}
    means = with_each(outputs, X, place, values).mean(axis=1)
    moved = np.ptp(means, axis=0).argmax()  # Of many classes, the one that it moves most.
    return {
        "values": [levels[int(it)] for it in values] if levels else values.tolist(),
        "means": means[:, moved].tolist(),
        "label": labels[moved] if labels else None,
    }
