"""With a rare class, is it better to weigh rows, to resample them, or to move the threshold?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from harness.data import Dataset
from harness.results.layout import Row
from harness.suites.experiments.common.samples import real, samples

ROWS, REPEATS, NEIGHBOURS = 5_000, 3, 5
TABLES = ("covid_tests", "taxi_tips", "remote_work", "mortgage_denial")
# The usual way to make a rare class from many: one that is hard to find, against the rest.
CLASSES = {"letter": "H", "satimage": "damp grey soil", "rodent_species": "OL"}


def with_rare_class(name: str) -> Dataset:
    data = real(name)
    label = data.classes.index(CLASSES[name]) if name in CLASSES else np.bincount(data.y).argmin()
    return replace(data, y=(data.y == label).astype(int), classes=("common", "rare"))


def smote(train: Dataset, count: int, random: np.random.RandomState) -> NDArray:
    """New rare rows, each between one and a near neighbour (Chawla and others, 2002)."""
    rare = train.X[train.y == 1]
    numbers = np.delete(rare, train.categorical, axis=1)
    points = np.nan_to_num(numbers / (np.nanstd(numbers, axis=0) + 1e-12))
    nearest = cdist(points, points).argsort(axis=1)[:, 1 : 1 + NEIGHBOURS]
    starts = random.randint(len(rare), size=count)
    steps = rare[nearest[starts, random.randint(NEIGHBOURS, size=count)]] - rare[starts]
    steps[:, list(train.categorical)] = 0  # Nothing lies between two levels.
    return rare[starts] + random.uniform(size=(count, 1)) * np.nan_to_num(steps)


def remedies(train: Dataset, random: np.random.RandomState) -> dict[str, Dataset]:
    """Each makes the two classes count equally."""
    common, rare = np.flatnonzero(train.y == 0), np.flatnonzero(train.y)
    lacking = len(common) - len(rare)
    weights = 0.5 / np.where(train.y, train.y.mean(), 1 - train.y.mean())
    copied = train.take(np.r_[common, rare, random.choice(rare, lacking)])
    return {
        "class weights": replace(train, weights=weights),
        "undersampling": train.take(np.r_[random.choice(common, len(rare), replace=False), rare]),
        "oversampling": copied,
        "SMOTE": replace(copied, X=np.vstack([copied.X[:-lacking], smote(train, lacking, random)])),
    }


def judged(y: NDArray, chances: NDArray, threshold: float) -> Row:
    flags = chances > threshold
    return {
        "balanced_error": (1 - flags[y == 1].mean() + flags[y == 0].mean()) / 2,
        "average_precision": average_precision_score(y, chances),
        "brier": np.mean((chances - y) ** 2),
    }


def rare_classes(threads: int) -> Iterator[Row]:
    tables = {name: with_rare_class(name) for name in (*TABLES, *CLASSES)}
    for case in samples(tables, ROWS, REPEATS, threads):
        share = case.train.y.mean()
        for remedy, train in ({"nothing": case.train} | remedies(case.train, case.random)).items():
            for model in ("random forest", "gradient boosting"):
                fitted = case.contender(model).fit(train.X, train.y, train.weights)
                chances = case.predictions(fitted)[:, 1]
                row = case.row(repeat=case.seed, share=share, model=model)
                yield row | {"remedy": remedy} | judged(case.test.y, chances, 0.5)
                if remedy == "nothing":
                    yield row | {"remedy": "threshold"} | judged(case.test.y, chances, share)
