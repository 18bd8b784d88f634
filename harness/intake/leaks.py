"""Columns that give the target away, alone or as a plain sum.

The bars are set where almost nothing is left to predict, so that a merely strong column passes.
"""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.linear_model import orthogonal_mp

from harness.intake.columns import Column
from harness.intake.target import Target

SAMPLE_ROWS = 10_000
LEAST_ROWS = 20
MOST_CLASS_DISORDER = 0.02
LEAST_CORRELATION = 0.999
MOST_TERMS, CANDIDATE_TERMS = 5, 10
SUM_TOLERANCE = 0.01
LEAST_SUM_SHARE = 0.95


def sample_rows(target: Target, copies: NDArray) -> NDArray:
    """In random order, with no copies (which agree on anything) and no class crowded out."""
    rows = np.random.RandomState(0).permutation(np.flatnonzero(~pd.Series(copies).duplicated()))
    if not target.classes:
        return rows[:SAMPLE_ROWS]
    place_in_class = pd.Series(rows).groupby(target.y[rows]).cumcount()
    return rows[place_in_class < SAMPLE_ROWS / len(target.classes)]


def reveals_class(values: NDArray, y: NDArray, is_ordered: bool) -> bool:
    """Whether sorting by the column leaves next to no neighbours of different classes."""
    order = np.argsort(values, kind="stable")
    values, y = np.nan_to_num(values[order], nan=np.inf), y[order]
    changes = y[1:] != y[:-1]
    is_tie = values[1:] == values[:-1]
    shares = np.bincount(y) / len(y)
    allowed = MOST_CLASS_DISORDER * (1 - shares @ shares)
    if not is_ordered:
        return is_tie.mean() > 0.5 and changes[is_tie].mean() < allowed
    # A trait of a few large groups also sorts the classes, but into a run for every other value.
    borders = np.count_nonzero(shares) - 1
    steps = (~is_tie).sum()
    is_simple = changes[~is_tie].sum() <= 2 * borders + 1 + MOST_CLASS_DISORDER * steps
    return is_simple and changes.sum() - borders < allowed * len(y)


def reveals_number(values: NDArray, y: NDArray, is_ordered: bool) -> bool:
    known = ~np.isnan(values)
    values, y = values[known], y[known]
    if known.mean() < 0.5 or np.ptp(values) == 0 or np.ptp(y) == 0:
        return False
    ranks = rankdata(y)
    if is_ordered:
        return abs(np.corrcoef(rankdata(values), ranks)[0, 1]) >= LEAST_CORRELATION
    order = np.argsort(values, kind="stable")
    is_tie = np.diff(values[order]) == 0
    gaps = np.diff(ranks[order])[is_tie]
    return is_tie.mean() > 0.5 and np.mean(gaps**2) / 2 < (1 - LEAST_CORRELATION**2) * ranks.var()


def signs_of_sum(table: NDArray, y: NDArray) -> NDArray | None:
    """For each column 1, -1 or 0, such that their sum is the target."""
    filled = np.nan_to_num(table - np.nanmean(table, axis=0))
    lengths = np.linalg.norm(filled, axis=0)
    with warnings.catch_warnings(action="ignore"):  # It warns when it finds an exact fit early.
        weights = orthogonal_mp(
            filled / np.where(lengths, lengths, 1),
            (y - y.mean()) / y.std(),
            n_nonzero_coefs=min(CANDIDATE_TERMS, table.shape[1], len(y) // 4),
        )
    terms = np.flatnonzero(weights)
    signs = np.zeros(table.shape[1])
    # Columns with gaps cost rows, so those that only the gaps made useful leave in a second pass.
    for _ in range(2):
        complete = ~np.isnan(table[:, terms]).any(axis=1)
        parts = table[complete][:, terms] if complete.sum() >= LEAST_ROWS else filled[:, terms]
        total = y[complete] if complete.sum() >= LEAST_ROWS else y
        signs[terms] = np.linalg.lstsq(parts - parts.mean(axis=0), total - total.mean())[0].round()
        terms = np.flatnonzero(signs)
        if not 1 < len(terms) <= CANDIDATE_TERMS:
            return None
    misses = table[:, terms] @ signs[terms] - y
    misses = misses[~np.isnan(misses)]
    if len(terms) > MOST_TERMS or abs(signs).max() > 1 or len(misses) < LEAST_ROWS:
        return None
    is_exact = abs(misses - np.median(misses)) <= SUM_TOLERANCE * y.std()
    return signs if is_exact.mean() >= LEAST_SUM_SHARE else None


def find_leaks(
    columns: Sequence[Column], target: Target, copies: NDArray
) -> Iterator[tuple[list[str], str]]:
    """Each leak's columns, and the leak written out."""
    rows = sample_rows(target, copies)
    y = target.y[rows]
    reveals = reveals_class if target.classes else reveals_number
    if len(rows) < LEAST_ROWS or np.ptp(y) == 0:
        return
    numbers = {}
    for column in columns:
        values = column.values[rows]
        # A series that only rises follows its dates closely, and they are no leak.
        can_leak = column.kind != "datetime" or target.classes
        if can_leak and reveals(values, y, column.kind != "categorical"):
            yield [column.name], repr(column.name)
        elif column.kind == "numeric" and not np.isnan(values).all():
            numbers[column.name] = values
    while not target.classes and len(numbers) > 1:
        signs = signs_of_sum(np.column_stack(list(numbers.values())), y)
        if signs is None:
            return
        terms = {name: sign for name, sign in zip(numbers, signs, strict=True) if sign}
        written = (f"{'+' if sign > 0 else '−'} {name!r}" for name, sign in terms.items())
        yield list(terms), " ".join(written).removeprefix("+ ")
        numbers = {name: values for name, values in numbers.items() if name not in terms}
