"""Columns that give the target away, alone or as a plain sum.

Only a column that leaves nothing to predict is a leak. One that leaves a little, as last year's
value does, may be the best predictor there is, so it is only pointed out.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
MOST_SLIPS = 0.005  # The share of rows that may break a rule which is otherwise exact.
TELLING_ROWS = 100  # Fewer can be in the target's order by chance.


class Leak(NamedTuple):
    names: list[str]
    formula: str
    is_exact: bool


def sample_rows(columns: Sequence[Column], target: Target) -> NDArray:
    """In random order, with no copies (which agree on anything) and no class crowded out."""
    table = pd.DataFrame(dict(enumerate([*(it.values for it in columns), target.y])), copy=False)
    is_repeat = pd.util.hash_pandas_object(table, index=False).duplicated()
    rows = np.random.RandomState(0).permutation(np.flatnonzero(~is_repeat))
    if not target.classes:
        return rows[:SAMPLE_ROWS]
    place_in_class = pd.Series(rows).groupby(target.y[rows]).cumcount()
    return rows[place_in_class < SAMPLE_ROWS / len(target.classes)]


def reveals_class(values: NDArray, y: NDArray, is_ordered: bool, disorder: float) -> bool:
    """Whether sorting by the column leaves next to no neighbours of different classes."""
    order = np.argsort(values, kind="stable")
    values, y = np.nan_to_num(values[order], nan=np.inf), y[order]
    changes = y[1:] != y[:-1]
    is_tie = values[1:] == values[:-1]
    shares = np.bincount(y) / len(y)
    allowed = disorder * (1 - shares @ shares)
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


def is_function(values: NDArray, y: NDArray, is_ordered: bool) -> bool:
    """Whether the target follows from the column in all but a few rows."""
    known = ~np.isnan(values)
    values, y = values[known], y[known]
    correlation = np.corrcoef(values, y)[0, 1]
    order = np.lexsort([y * np.sign(correlation), values])
    steps = np.diff(y[order]) * np.sign(correlation)
    if not is_ordered:
        return np.mean(steps[np.diff(values[order]) == 0] != 0) <= MOST_SLIPS
    is_telling = len(y) >= TELLING_ROWS or abs(correlation) > 1 - 1e-8
    return is_telling and np.mean(steps < 0) <= MOST_SLIPS


def leak_of(column: Column, rows: NDArray, target: Target) -> Leak | None:
    values, y, is_ordered = column.values[rows], target.y[rows], column.kind != "categorical"
    if target.classes and reveals_class(values, y, is_ordered, MOST_CLASS_DISORDER):
        is_exact = reveals_class(values, y, is_ordered, 1 / len(y))
    # A series that only rises follows its dates closely, and they are no leak.
    elif not target.classes and column.kind != "datetime" and reveals_number(values, y, is_ordered):
        is_exact = is_function(values, y, is_ordered)
    else:
        return None
    return Leak([column.name], repr(column.name), is_exact)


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
    # Beside one column that is close to the target, any small one would seem to complete a sum.
    least_term = np.nanstd(table[:, terms], axis=0).min()
    is_exact = abs(misses - np.median(misses)) <= SUM_TOLERANCE * min(y.std(), 5 * least_term)
    return signs if is_exact.mean() >= LEAST_SUM_SHARE else None


def find_leaks(columns: Sequence[Column], target: Target) -> Iterator[Leak]:
    rows = sample_rows(columns, target)
    y = target.y[rows]
    if len(rows) < LEAST_ROWS or np.ptp(y) == 0:
        return
    numbers, suspects = {}, {}
    for column in columns:
        leak = leak_of(column, rows, target)
        if leak and leak.is_exact:
            yield leak
            continue
        suspects[column.name] = leak
        if column.kind == "numeric" and not np.isnan(column.values[rows]).all():
            numbers[column.name] = column.values[rows]
    while not target.classes and len(numbers) > 1:
        signs = signs_of_sum(np.column_stack(list(numbers.values())), y)
        if signs is None:
            break
        terms = {name: sign for name, sign in zip(numbers, signs, strict=True) if sign}
        written = (f"{'+' if sign > 0 else '−'} {name!r}" for name, sign in terms.items())
        yield Leak(list(terms), " ".join(written).removeprefix("+ "), is_exact=True)
        suspects |= dict.fromkeys(terms)
        numbers = {name: values for name, values in numbers.items() if name not in terms}
    yield from filter(None, suspects.values())
