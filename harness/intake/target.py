"""The column to predict: its task, its classes, and whether there is enough of it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ensembles.reading.cells import (
    FEW_VALUES,
    GAP_WORDS,
    Categories,
    Cells,
    Factors,
    factors,
    listed,
    text_of,
)
from ensembles.reading.levels import (
    MOST_SLIP_SHARE,
    alike_but_for_case,
    is_symbol,
    is_word,
    spelling,
)
from ensembles.reading.numbers import EITHER_WAY, Mark, NumberStyle, decimal_mark
from ensembles.serving.predictor import class_name
from harness.errors import InputError
from harness.intake.columns import Column, with_levels

LEAST_ROWS = 30
LEAST_CLASS_ROWS = 5
MOST_CLASSES = 200
MAY_BE_CLASSES = {"NA", "na", "Null", "null"}
ANSWERS = {"yes", "no", "y", "n", "true", "false", "0", "1"}


@dataclass(frozen=True, eq=False)
class Target:
    y: NDArray
    classes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def as_target(column: Column, cells: Cells, mark: Mark, as_written: bool) -> Column:
    """A feature survives a wrong scale or a merged gap, but a target is what the user gets back."""
    if column.kind == "categorical":
        cells = factors(cells)
        as_written |= isinstance(cells, Categories)
        column = with_gap_words(column, cells, as_written)
        if not as_written:
            check_cases(column)
    elif isinstance(cells, Factors) and isinstance(style := column.reading.style, NumberStyle):
        texts = [value for value in cells.values if isinstance(value, str)]
        if decimal_mark(texts, style.unit, mark) is None:
            raise ValueError(
                f"{next(filter(EITHER_WAY.fullmatch, texts))!r} could have a decimal mark or a "
                "thousands separator. Give the decimal mark as --decimal"
            )
        nones = cells.counts()[[value in ("None", "none") for value in cells.values]].sum()
        if nones >= LEAST_CLASS_ROWS and len(np.unique(column.present)) <= FEW_VALUES:
            raise could_be_a_class("None", f"--categorical {column.name!r}")
        if bounds := [it for it in column.unread if any(map(str.isdigit, text_of(it)))]:
            raise ValueError(
                f"it holds numbers, and among them {listed(bounds)}. Leaving those rows out would "
                "bias the answer, so write each as a number, or empty the cell"
            )
    return column


def with_gap_words(column: Column, cells: Factors, as_written: bool) -> Column:
    """NA is a gap to R, and North America to others."""
    rows = Counter[str]()
    for value, count in zip(cells.values, cells.counts(), strict=True):
        rows[spelling(value)] += count
    classes = [level for level in column.reading.levels if level not in GAP_WORDS]
    words = kept = [word for word in rows if word in GAP_WORDS]
    if not as_written:
        are_answers = {label.lower() for label in classes} <= ANSWERS
        kept = [it for it in words if it in MAY_BE_CLASSES and rows[it] >= LEAST_CLASS_ROWS]
        kept = [] if are_answers else kept
        if unsure := [word for word in kept if word not in column.reading.levels]:
            raise could_be_a_class(unsure[0], f"--keep {column.name!r}")
        kept += ["None"] * ("None" in words)
    target = with_levels(column.name, cells, [*classes, *kept])
    if gaps := [word for word in words if word not in kept]:
        note = f"In {column.name!r}, read {listed(gaps)} as missing. --keep makes a class of it."
        return replace(target, warnings=(*target.warnings, note))
    return target


def could_be_a_class(word: str, flag: str) -> ValueError:
    return ValueError(
        f"{word!r} could be a class, or mark the rows that have none. For a class, give {flag}. "
        "Otherwise empty those cells"
    )


def check_cases(column: Column) -> None:
    """Classes that differ only in case stay apart, unless they may well be one."""
    levels = column.reading.levels
    counts = np.bincount(column.present.astype(int), minlength=len(levels))
    for group in alike_but_for_case(Counter(dict(zip(levels, counts, strict=True)))):
        usual, *others = group.values()
        is_lopsided = sum(others) <= MOST_SLIP_SHARE * (usual + sum(others))
        may_be_one = all(map(is_word, group)) or (is_lopsided and not any(map(is_symbol, group)))
        if may_be_one and usual >= LEAST_CLASS_ROWS:
            raise ValueError(
                f"{listed(group)} could be one class or several. To keep them apart, give "
                f"--keep {column.name!r}. Otherwise write them alike"
            )


def read_target(column: Column, task: str | None) -> Target:
    """`column` has no missing value."""
    name, values = column.name, column.values
    if len(values) < LEAST_ROWS:
        raise InputError(
            f"only {len(values)} rows have a value for {name!r}. A comparison needs {LEAST_ROWS}."
        )
    if column.kind == "datetime":
        raise InputError(f"{name!r} holds dates. Choose a target of numbers or of classes.")
    distinct, y = np.unique(values, return_inverse=True)
    is_numeric = column.kind == "numeric"
    labels = tuple(
        class_name(value) if is_numeric else column.reading.levels[int(value)]
        for value in distinct[: MOST_CLASSES + 1]
    )
    if len(labels) == 1:
        raise InputError(
            f"{name!r} has only one class or value, {labels[0]!r}, so there is nothing to predict."
        )
    if task == "regression" and not is_numeric:
        raise InputError(
            f"regression needs numbers, and {name!r} holds labels such as {listed(labels, 2)}."
        )
    if not is_numeric or task == "classification":
        return classified(name, y, labels)
    if task or len(labels) > FEW_VALUES:
        return Target(values)
    few = f"{name!r} has only {len(labels)} different numbers, so the task is taken to be"
    if len(labels) == 2 or not (distinct % 1).any():
        return classified(name, y, labels, f"{few} classification. --task regression changes that.")
    return Target(values, (), (f"{few} regression. --task classification changes that.",))


def classified(name: str, y: NDArray, labels: tuple[str, ...], *warnings: str) -> Target:
    counts = np.bincount(y)
    if len(counts) > min(MOST_CLASSES, len(y) / 2):
        raise InputError(
            f"{name!r} has {len(counts):,} different values in {len(y):,} rows, such as "
            f"{listed(labels[:2])}: too many to be classes (at most {MOST_CLASSES}, and one for "
            "every two rows). Merge some, or choose another target."
        )
    rare = [label for label, count in zip(labels, counts, strict=True) if count < LEAST_CLASS_ROWS]
    if len(labels) - len(rare) < 2:
        raise InputError(
            f"{name!r} needs two classes with at least {LEAST_CLASS_ROWS} rows each, and has "
            f"fewer rows of {listed(rare)}."
        )
    if rare:
        note = (
            f"{name!r} has rare classes, with under {LEAST_CLASS_ROWS} rows each: {listed(rare)}. "
            "Their rows are kept, but no model can learn them well."
        )
        warnings += (note,)
    return Target(y.astype(np.int64), labels, warnings)
