"""Which rows belong together, and signs that they do when the user has not said so."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from ensembles import copy_groups
from ensembles.reading.dates import NO_DAY, DateStyle
from harness.intake.columns import Column
from harness.intake.names import name_words
from harness.intake.target import LEAST_ROWS, Target

LEAST_GROUPS, MANY_GROUPS = 20, 50
SMALL_GROUP, LARGE_GROUP = 20, 100
LEAST_LIKENESS = 0.25


def copies_among(features: Sequence[NDArray], y: NDArray) -> NDArray | None:
    """A number for each row, which only its copies share."""
    table = np.column_stack(features)
    copies = copy_groups(table, y)
    # Repeated measurements of one thing flatter a model too, though their targets differ.
    copies = copy_groups(table, np.zeros(len(y))) if copies is None else copies
    return None if copies is None or copies.max() < LEAST_ROWS else copies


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
    for column in columns:
        if names_subjects(column, target):
            yield (
                f"The rows look grouped by {column.name!r}. If the model will meet new groups, "
                "these losses are too low: give that column as --group."
            )


def names_subjects(column: Column, target: Target) -> bool:
    """Whether its levels are like patients, of whom new ones come, and not like regions."""
    count, rows = len(column.reading.levels), len(column.present)
    if count < LEAST_GROUPS or not 1.25 * count <= rows < LARGE_GROUP * count:
        return False
    if {"id", "uuid", "guid"} & set(name_words(column.name)):
        return True
    if all(level.isdigit() for level in column.reading.levels):  # Such as minutes, from 00 to 59.
        return False
    is_in_runs = np.count_nonzero(np.diff(column.present)) < 2 * count
    if not (is_in_runs or (count >= MANY_GROUPS and rows <= SMALL_GROUP * count)):
        return False
    shuffled = np.random.RandomState(0).permutation(len(target.y))
    order = shuffled[np.argsort(column.values[shuffled], kind="stable")]
    return likeness(target, order, np.diff(column.values[order]) == 0) > LEAST_LIKENESS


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
