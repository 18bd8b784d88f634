"""Cross-validation of one table, by cutting its rows into consecutive blocks."""

from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.data.dataset import Dataset
from harness.data.splits import FOLDS, Blocks, Split

# The fewest with which a fold's training rows can be split again by the same rule.
LEAST_GROUPS, LEAST_TIMES = 3, 4


def shuffled_order(strata: NDArray, units: NDArray | None, seed: int) -> NDArray:
    """A random order in which each unit is one run, and any stretch has its share of each class."""
    random = np.random.RandomState(seed)
    unit = np.arange(len(strata)) if units is None else pd.factorize(units)[0]
    rarity = np.bincount(strata).argsort(kind="stable").argsort()[strata]
    rarest = pd.Series(rarity).groupby(unit).min().sample(frac=1, random_state=random)
    peers = rarest.groupby(rarest)
    places = (peers.cumcount() + random.uniform(size=len(rarest))) / peers.transform("size")
    return np.lexsort([unit, places.sort_index().to_numpy()[unit]])


def outer_folds(data: Dataset) -> list[Split]:
    """In time, the first half of the rows is only ever trained on."""
    rows = np.arange(len(data))
    parts = 2 if data.in_time_order else 1
    blocks = Blocks.of(
        rows if data.units is None else data.units, data.in_time_order, parts * FOLDS
    )
    return list(islice(blocks.folds(rows), len(blocks.edges) // parts))


def outer_split(data: Dataset, n_train: int, n_test: int, fold: int) -> Split:
    """A smaller training set lies within a larger one. In time, it is the latest rows."""
    train, test = outer_folds(data)[fold]
    evenly = np.linspace(0, len(test) - 1, min(n_test, len(test))).round().astype(int)
    return Split(train[-n_train:] if data.in_time_order else train[:n_train], test[evenly])


def rotating_split(data: Dataset, n_train: int, n_test: int, parts: int, repeat: int) -> Split:
    """Hold out each of `parts` in turn, and then shuffle again. In time, hold out each period.

    Both sides are sampled, so that a few rows still come from many groups or times. Within a
    repeat, a smaller sample lies within a larger one.
    """
    if data.in_time_order:
        train, test = outer_folds(data)[repeat]
    else:
        unit = np.arange(len(data)) if data.units is None else pd.factorize(data.units)[0]
        part = np.random.RandomState(repeat // parts).permutation(unit.max() + 1)[unit] % parts
        train, test = np.flatnonzero(part != repeat % parts), np.flatnonzero(part == repeat % parts)
    random = np.random.RandomState(repeat)
    drawn = random.permutation(train)[:n_train], random.permutation(test)[:n_test]
    return Split(*(drawn if data.units is None else map(np.sort, drawn)))  # A unit stays one run.
