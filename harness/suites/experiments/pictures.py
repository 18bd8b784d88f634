"""Models fitted to one or two columns, so that what they learn can be drawn."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_moons

import ensembles
from harness.data import Dataset
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout

STEPS = (1, 2, 3, 5, 10, 30, 100, 300)
PIXELS = 36


def curve_case(x: NDArray, truth: Any, seed: int, threads: int) -> Holdout:
    """Eighty noisy rows between 0 and 1, with the truth at `x` for a test."""
    random = np.random.RandomState(seed)
    seen = random.uniform(size=80)
    train = Dataset(seen[:, None], random.normal(truth(seen), 0.3), ("x",))
    return Holdout(train, seed, threads, Dataset(x[:, None], truth(x), ("x",)), "curve")


def curves(case: Holdout, models: dict[str, Any]) -> Iterator[Row]:
    outputs = {name: case.predictions(case.fit(model)).round(3) for name, model in models.items()}
    for at, x in enumerate(case.test.X[:, 0]):
        yield {"x": round(x, 3), "truth": round(case.test.y[at], 3)} | {
            name: each[at] for name, each in outputs.items()
        }


@experiment(seconds=1)
def refits(threads: int) -> Iterator[Row]:
    """A column for each model, which keeps the table small."""
    for refit in range(15):
        case = curve_case(np.linspace(0, 1, 60), lambda x: np.sin(2 * np.pi * x), refit, threads)
        models = {
            "stump": case.ours("DecisionTree", max_depth=1),
            "boosted stumps": case.ours("GradientBoosting", max_depth=1),
        } | {name: case.contender(name) for name in ("linear", "full tree", "bagging")}
        yield from ({"refit": refit} | row for row in curves(case, models))


@experiment(seconds=1)
def extrapolation(threads: int) -> Iterator[Row]:
    """The training rows end at x = 1."""
    case = curve_case(np.linspace(0, 2, 81), lambda x: 3 * x, 0, threads)
    names = ("linear", "pruned tree", "random forest", "gradient boosting")
    return curves(case, {name: case.contender(name) for name in names})


def moons(noise: float) -> tuple[NDArray, NDArray, NDArray]:
    """Two interlocked arcs in the unit square, their labels, and which of those were flipped."""
    X, y = make_moons(120, noise=0.2, random_state=0)
    is_flipped = np.arange(len(y)) < noise * len(y)
    return 0.05 + 0.9 * (X - X.min(axis=0)) / np.ptp(X, axis=0), y ^ is_flipped, is_flipped


def moon_adaboost(rounds: int) -> Any:
    return ensembles.AdaBoostClassifier(
        ensembles.DecisionTreeClassifier(max_depth=2), n_estimators=rounds, random_state=0
    )


@experiment(seconds=2)
def surfaces(threads: int) -> Iterator[Row]:
    """`pixels` has a letter for each cell of the unit square, row by row from the bottom left.

    The letters run from a, for no chance of class 1, to z, for certainty. Spaces divide the rows.
    """
    centres = (np.arange(PIXELS) + 0.5) / PIXELS
    cells = np.dstack(np.meshgrid(centres, centres)).reshape(-1, 2)
    for noise in (0.0, 0.15):
        X, y, _ = moons(noise)
        for step in STEPS:
            models = {
                "random forest": ensembles.RandomForestClassifier(step, random_state=0),
                "AdaBoost": moon_adaboost(step),
            } | {
                f"gradient boosting, rate {rate:g}": ensembles.GradientBoostingClassifier(
                    n_estimators=step, learning_rate=rate, max_depth=2, random_state=0
                )
                for rate in (0.1, 1.0)
            }
            for name, model in models.items():
                shades = (model.fit(X, y).predict_proba(cells)[:, 1] * 25).round().astype(int)
                lines = np.array(list(ascii_lowercase))[shades].reshape(PIXELS, PIXELS)
                yield {
                    "noise": noise,
                    "model": name,
                    "trees": step,
                    "pixels": " ".join(map("".join, lines)),
                }


@experiment(seconds=1)
def surface_points(threads: int) -> Iterator[Row]:
    """The training rows of `surfaces`, with AdaBoost's weight on each in the rounds shown there."""
    for noise in (0.0, 0.15):
        X, y, is_flipped = moons(noise)
        weights = list(moon_adaboost(STEPS[-1]).fit(X, y).staged_sample_weights(X, y))
        for at, (first, second) in enumerate(X.round(3)):
            point = {
                "noise": noise,
                "x1": first,
                "x2": second,
                "label": y[at],
                "is_flipped": is_flipped[at],
            }
            yield point | {f"weight_{step}": weights[step - 1][at].round(5) for step in STEPS}
