"""Guesses about a column that `--keep` overrides: placeholders, identifiers, constants, prose."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ensembles.reading.cells import FEW_VALUES, listed, recur
from ensembles.reading.dates import DAY, NO_DAY, DateStyle, date_parts
from harness.errors import InputError
from harness.intake.columns import Column, as_categories
from harness.intake.names import is_named_as_code, name_words
from harness.intake.sheet import Sheet

NINES = re.compile(r"-99+|999+")
HUNDREDS = re.compile(r"-(?!100$)[1-9]00+")  # A loss of 100% is real.
COUNTER_WORDS = {"no", "nr", "idx", "row", "#"}
MAY_COUNT = {"num", "number", "index"}  # Or measure, as a Reynolds number and a price index do.
PANDAS_INDEX = re.compile(r"Unnamed: 0|__index_level_\d+__")
NEARLY_ALL = 0.95
PROSE_WORDS = 5
FAR = 5  # In ranges of the other values. A ceiling is nearer, since they run up towards it.


def placeholder(column: Column) -> float | None:
    """A value such as -999 that lies far outside all of the column's others."""
    values = column.present
    if column.kind != "numeric" or not len(values):
        return None
    for extreme in (values.min(), values.max()):
        if not (NINES.fullmatch(text := f"{extreme:.15g}") or HUNDREDS.fullmatch(text)):
            continue
        rest = values[values != extreme]
        if len(pd.unique(rest)) <= 2:
            continue
        if extreme < 0 and (rest.min() >= 0 or rest.min() - extreme > np.ptp(rest)):
            return float(extreme)
        # Beside real gaps it means something else, such as "never", which they must not hide.
        # And a long tail can reach any ceiling.
        has_tail = rest.min() >= 0 and rest.max() > 10 * np.median(rest)
        is_far = extreme - rest.max() > FAR * np.ptp(rest) and not has_tail
        if is_far and len(values) == len(column.values):
            return float(extreme)
    return None


def without_placeholders(
    columns: Sequence[Column], target: str, kept: Collection[str]
) -> tuple[list[Column], list[str]]:
    """A loss of 200 or a price of 999 can be real, so some values must mark several columns."""
    found = {each.name: placeholder(each) for each in columns if each.name not in kept}
    uses = Counter(found.values())
    sentinels = {
        name: value
        for name, value in found.items()
        if value is not None
        and (uses[value] > 1 or (NINES.fullmatch(f"{value:.0f}") and (value < 0 or name != target)))
    }
    if sentinels.get(target, 0) > 0:
        raise InputError(
            f"in {target!r}, {sentinels[target]:.0f} could be a value, or mark the rows that have "
            f"none. For a value, give --keep {target!r}. Otherwise empty those cells."
        )
    warnings = [
        f"Read {value:.0f} as missing in "
        f"{listed(name for name in sentinels if sentinels[name] == value)}. --keep reads it as is."
        for value in dict.fromkeys(sentinels.values())
    ]
    return [with_sentinel(each, sentinels.get(each.name)) for each in columns], warnings


def with_sentinel(column: Column, value: float | None) -> Column:
    if value is None:
        return column
    reason = f"{column.reading.reason}; {value:.0f} means missing"
    return replace(
        column,
        reading=replace(column.reading, sentinel=value, reason=reason),
        values=np.where(column.values == value, np.nan, column.values),
    )


def useless_because(column: Column) -> str | None:
    present = column.present
    count = len(pd.unique(present))
    if count == 0:
        return "empty"
    if count == 1 and len(present) == len(column.values):
        return "constant"
    is_unique = count > max(NEARLY_ALL * len(present), FEW_VALUES)
    if column.kind == "categorical":
        words = np.mean([len(level.split()) for level in column.reading.levels[:1_000]])
        if words >= PROSE_WORDS and not recur(count, len(present)):
            return "free text"
        return "an identifier: nearly every row has its own value" if is_unique else None
    if column.kind != "numeric" or (present % 1).any():
        return None
    if PANDAS_INDEX.fullmatch(column.name) and count > FEW_VALUES:
        return "an identifier: the index of the frame that was saved"
    if is_unique:
        if is_named_as_code(column.name) or name_words(column.name)[-1] in COUNTER_WORDS:
            return "an identifier, by its name and its unique values"
        if count == len(column.values) and numbers_the_rows(column):
            return "an identifier: it numbers the rows"
    return None


def numbers_the_rows(column: Column) -> bool:
    """Whether its whole numbers leave few out, from the start or under a counter's name."""
    values = column.values
    is_counted = 0 <= values.min() <= 1 or name_words(column.name)[-1] in MAY_COUNT
    return is_counted and np.ptp(values) < 1.25 * len(values)


def screened(column: Column, sheet: Sheet, rows: np.ndarray) -> Column:
    """`column` holds only the given `rows` of the sheet."""
    if reason := useless_because(column):
        return column.dropped(reason)
    if (
        column.kind == "numeric"
        and is_named_as_code(column.name)
        and not (column.present % 1).any()
    ):
        cells = sheet.cells(column.name)
        return as_categories(column.name, cells, "an identifier whose values recur").take(rows)
    return column


def with_date_parts(column: Column, *, trend: bool) -> Column:
    """Use the parts that vary. Without `trend`, none tells a model how late a row is."""
    if column.kind != "datetime":
        return column
    if column.reading.style == DateStyle(NO_DAY):
        useful = {"hour"}
    elif trend:
        useful = {"year", "month", "day of month", "weekday", "hour"}
    else:  # A part that has not come round again is the timestamp in disguise.
        days = np.ptp(column.present) / DAY if len(column.present) else 0
        cycles = {"month": 365, "day of month": 31, "weekday": 7, "hour": 1}
        useful = {part for part, length in cycles.items() if days >= 1.9 * length}
    every = date_parts(column.values)
    parts = tuple(part for part in every if part in useful and len(pd.unique(every[part])) > 1)
    if not parts:
        return column.dropped("dates with no part that varies and recurs")
    reason = f"{column.reading.reason}; used as {', '.join(parts)}"
    return replace(column, reading=replace(column.reading, parts=parts, reason=reason))
