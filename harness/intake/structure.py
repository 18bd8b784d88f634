"""Which rows belong together, and signs that they do when the user has not said so."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from harness.intake.columns import Column
from harness.intake.dates import NO_DAY, DateStyle
from harness.intake.screening import is_named_as_code
from harness.intake.target import LEAST_ROWS, Target

LEAST_GROUPS, LARGE_GROUP = 20, 100
LEAST_LIKENESS = 0.25


def copy_numbers(columns: Sequence[NDArray]) -> NDArray:
    """A number for each row, which only its copies share."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        hashes = pd.util.hash_array(hashes) + pd.util.hash_array(values + 0.0)  # -0.0 is 0.0.
    return pd.factorize(hashes)[0]


def count_repeats(copies: NDArray) -> int:
    return int(len(copies) - copies.max() - 1)


def are_natural(copies: NDArray, columns: Sequence[NDArray]) -> bool:
    """Whether the columns have so few values that rows would often agree by chance alone."""
    random = np.random.RandomState(0)
    by_chance = count_repeats(copy_numbers([random.permutation(values) for values in columns]))
    return copies.max() < LEAST_ROWS or by_chance >= count_repeats(copies) / 2


def joined(first: NDArray, second: NDArray) -> NDArray:
    """Units in which rows stay together if either numbering puts them together."""
    size = 2 * len(first)
    links = coo_array((np.ones(len(first)), (first, len(first) + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def group_numbers(column: Column) -> NDArray:
    """A row with no group is a group of its own."""
    alone = -1.0 - np.arange(len(column.values))
    return pd.factorize(np.where(np.isnan(column.values), alone, column.values))[0]


def likeness(target: Target, order: NDArray, pairs: NDArray | slice = slice(None)) -> float:
    """How alike the targets of neighbours in this order are, from 0 (by chance) to 1."""
    if target.classes:
        shares = np.bincount(target.y) / len(order)
        gaps = (np.diff(target.y[order]) != 0)[pairs]
        by_chance = 1 - shares @ shares
    else:
        ranks = rankdata(target.y)[order]
        gaps = np.diff(ranks)[pairs] ** 2
        by_chance = 2 * ranks.var()
    return 1 - gaps.mean() / by_chance - 2 / np.sqrt(len(gaps))  # Less what noise could give.


def group_hints(columns: Sequence[Column], target: Target) -> Iterator[str]:
    shuffled = np.random.RandomState(0).permutation(len(target.y))
    for column in columns:
        count = len(column.reading.levels)
        rows = len(column.present)
        if count < LEAST_GROUPS or count > 0.8 * rows:
            continue
        order = shuffled[np.argsort(column.values[shuffled], kind="stable")]
        same = np.diff(column.values[order]) == 0
        if is_named_as_code(column.name) or (
            rows < LARGE_GROUP * count and likeness(target, order, same) > LEAST_LIKENESS
        ):
            yield (
                f"The rows look grouped by {column.name!r}. If the model will meet new groups, "
                "these losses are too low: give that column as --group."
            )


def time_hint(columns: Sequence[Column], target: Target) -> str | None:
    advice = "If the model will predict later rows, these losses are too low: give"
    for column in columns:
        if column.kind == "datetime" and column.reading.style != DateStyle(NO_DAY):
            steps = np.diff(column.present)
            is_sorted = len(steps) and max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.95
            if is_sorted or likeness(target, np.argsort(column.values)) > LEAST_LIKENESS:
                return f"The rows look ordered in time by {column.name!r}. {advice} it as --time."
    steps = np.diff(target.y)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    is_sorted |= np.count_nonzero(steps) < len(target.classes)
    if not is_sorted and likeness(target, np.arange(len(target.y))) > 2 * LEAST_LIKENESS:
        return f"Neighbouring rows have similar targets. {advice} a column as --time or --group."
    return None
