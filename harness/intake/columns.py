"""What a column holds, and the recipe that reads the same column from other rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from harness.errors import InputError
from harness.intake.dates import DateStyle, date_parts, learn_dates
from harness.intake.labels import (
    Cells,
    folded,
    learn_labels,
    listed,
    read_labels,
    sample_of,
    strays_of,
)
from harness.intake.numbers import OTHER_MARK, NumberStyle, commonest_unit, evident_mark

Kind = Literal["numeric", "categorical", "datetime", "dropped"]

FEW_VALUES = 10
MOST_STRAY_WORDS = 3
LEAST_NUMBER_SHARE = 0.8
TELLING_COUNT = 20


@dataclass(frozen=True)
class Reading:
    """All that is needed to turn a column's cells into features, with no further guess."""

    kind: Kind
    reason: str
    style: NumberStyle | DateStyle | None = None
    levels: tuple[str, ...] = ()
    sentinel: float | None = None
    parts: tuple[str, ...] = ()

    @cached_property
    def codes(self) -> dict[str, int]:
        return {folded(level): code for code, level in enumerate(self.levels)}

    def values(self, cells: Cells) -> NDArray:
        if self.style is None:
            return read_labels(cells, self.codes)
        values = self.style.read(cells)
        return np.where(values == self.sentinel, np.nan, values)

    def features(self, name: str, values: NDArray) -> dict[str, NDArray]:
        if self.kind != "datetime":
            return {} if self.kind == "dropped" else {name: values}
        parts = date_parts(values)
        return {f"{name} ({part})": parts[part] for part in self.parts}


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are numbers, level numbers or seconds, with NaN where there is none."""

    name: str
    reading: Reading
    values: NDArray
    warnings: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        return self.reading.kind

    @property
    def present(self) -> NDArray:
        return self.values[~np.isnan(self.values)]

    @property
    def features(self) -> dict[str, NDArray]:
        return self.reading.features(self.name, self.values)

    def take(self, rows: NDArray) -> Self:
        return replace(self, values=self.values[rows])

    def dropped(self, reason: str) -> Self:
        return replace(self, reading=Reading("dropped", reason), warnings=())


def as_categories(name: str, cells: Cells, why: str = "") -> Column:
    levels, values = learn_labels(cells)
    reason = f"{len(levels):,} levels{why and f'; {why}'}"
    return Column(name, Reading("categorical", reason, levels=levels), values)


def styled(name: str, cells: Cells, style: NumberStyle | DateStyle) -> Column:
    kind: Kind = "numeric" if isinstance(style, NumberStyle) else "datetime"
    values = style.read(cells)
    column = Column(name, Reading(kind, str(style), style), values)
    if pa.types.is_string(cells.type) and (strays := strays_of(cells, values)):
        return replace(column, warnings=(f"In {name!r}, read {listed(strays)} as missing.",))
    return column


def read_column(name: str, cells: Cells, mark: str | None, separator: str) -> Column:
    """`mark` is the decimal mark of the whole file, if its values show one."""
    if pa.types.is_dictionary(cells.type):
        return as_categories(name, cells)
    if pa.types.is_timestamp(cells.type):
        return styled(name, cells, DateStyle())
    if pa.types.is_string(cells.type):
        return read_text(name, cells, mark, separator)
    column = styled(name, cells, NumberStyle())
    return compact_dates(column, cells) or column


def compact_dates(column: Column, cells: Cells) -> Column | None:
    """Whole numbers such as 20240131, if every one of them is a date."""
    present = column.present
    if not len(present) or present.min() < 19_000_101 or present.max() > 21_000_101:
        return None
    dates = styled(column.name, cells, DateStyle("%Y%m%d"))
    return dates if len(dates.present) == len(present) else None


def read_text(name: str, cells: Cells, mark: str | None, separator: str) -> Column:
    sample = sample_of(cells)
    own_mark = evident_mark(sample)
    style = NumberStyle(own_mark or mark or ".", commonest_unit(sample))
    words = [text for text in sample if np.isnan(style.value(text))]
    if len(words) > len(sample) / 2 and (dates := learn_dates(name, cells, sample)):
        return styled(name, cells, dates)
    has_few_words = len(set(words)) <= MOST_STRAY_WORDS and len(words) < len(sample)
    if not sample or not (has_few_words or len(words) <= (1 - LEAST_NUMBER_SHARE) * len(sample)):
        check_one_convention(name, sample, words, style)
        return as_categories(name, cells)
    column = styled(name, cells, style)
    if own_mark is None and (column.warnings or mark is None):
        column = settle_mark(column, cells, style, separator)
    # Levels such as 0, 1, 2 and 3+, unless the word is too rare to be one of them.
    if len(words) > max(1, len(sample) / 50) and len(np.unique(column.present)) <= FEW_VALUES:
        return as_categories(name, cells)
    return compact_dates(column, cells) or column


def check_one_convention(
    name: str, sample: list[str], words: list[str], style: NumberStyle
) -> None:
    """Numbers in two conventions would otherwise pass for labels, and be dropped as unique."""
    other = NumberStyle(evident_mark(words) or style.mark, commonest_unit(words))
    if len(set(sample)) > max(len(sample) / 2, FEW_VALUES) and other.count(words) == len(words):
        usual = next(text for text in sample if text not in words)
        raise InputError(
            f"column {name!r} writes its numbers in two ways, such as {usual!r} and {words[0]!r}. "
            "Write them in one, or use --drop or --categorical."
        )


def settle_mark(column: Column, cells: Cells, style: NumberStyle, separator: str) -> Column:
    """Decide between 1,234 as a thousand and as a fraction, where a sample left that open."""
    other = styled(column.name, cells, replace(style, mark=OTHER_MARK[style.mark]))
    if len(other.present) != len(column.present):
        return max(column, other, key=lambda each: len(each.present))
    differs = abs(column.values - other.values) > 0
    if not differs.any():
        return column
    example = cells[differs.argmax()].as_py()
    if "," not in example and separator != ";":
        return column
    only_scale_differs = differs.sum() == np.count_nonzero(column.present)
    if not only_scale_differs and differs.sum() >= TELLING_COUNT:
        # Fractions would not all have three digits, beside others that have none.
        return max(column, other, key=lambda each: abs(each.values[differs.argmax()]))
    if only_scale_differs or separator == ",":
        doubt = f"In {column.name!r}, read {example!r} as {column.values[differs.argmax()]:g}."
        return replace(column, warnings=(*column.warnings, doubt))
    raise InputError(
        f"in column {column.name!r}, {example!r} could have a decimal mark or a thousands "
        "separator. Save the numbers without thousands separators, or use --drop."
    )
