"""What a column holds, and the recipe that reads the same column from other rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from harness.errors import InputError
from harness.intake.dates import SERIAL, DateStyle, date_parts, learn_dates
from harness.intake.labels import (
    Cells,
    distinct,
    label_key,
    learn_labels,
    listed,
    name_words,
    sample_of,
    strays_of,
)
from harness.intake.numbers import OTHER_MARK, NumberStyle, commonest_unit, evident_mark

Kind = Literal["numeric", "categorical", "datetime", "dropped"]

FEW_VALUES = 10
MOST_STRAY_WORDS = 3
LEAST_NUMBER_SHARE = 0.8
TELLING_COUNT = 20
DATE_WORDS = {"date", "datetime", "timestamp", "dob", "datum", "fecha"}
LEAST_SERIAL, MOST_SERIAL = 10_000, 73_000  # From 1927 to 2099.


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
    def key(self) -> Callable[[str], str]:
        return label_key(self.levels)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {self.key(level): code for code, level in enumerate(self.levels)}

    def code(self, label: str) -> float:
        """A label that training never saw is missing."""
        return self.codes.get(self.key(label), np.nan)

    def values(self, cells: Cells) -> NDArray:
        if self.style is None:
            texts, places = distinct(cells)
            return np.array([*map(self.code, texts)], float)[places]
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
    return numbers_or_dates(styled(name, cells, NumberStyle()), cells)


def numbers_or_dates(column: Column, cells: Cells) -> Column:
    """Numbers such as 20240131, or 45322 under a date's name, are dates if every one can be."""
    present = column.present
    if not len(present):
        return column
    least, most = present.min(), present.max()
    if least >= 19_000_101 and most <= 21_000_101:
        pattern = "%Y%m%d"
    elif least >= LEAST_SERIAL and most <= MOST_SERIAL and is_named_as_date(column.name):
        pattern = SERIAL
    else:
        return column
    dates = styled(column.name, cells, DateStyle(pattern))
    return dates if len(dates.present) >= len(present) else column


def is_named_as_date(name: str) -> bool:
    words = name_words(name)
    return bool(DATE_WORDS & {words[0], words[-1]}) and words[-2:] != ["to", "date"]


def holds_numbers(sample: list[str], words: list[str]) -> bool:
    """Whether the `words`, which are the texts that are no numbers, can stand for gaps."""
    if len(words) == len(sample):
        return False
    if len(words) <= (1 - LEAST_NUMBER_SHARE) * len(sample):
        return True
    # Reading several words as one gap would lose what tells most of the rows apart.
    return len(set(words)) <= (MOST_STRAY_WORDS if len(words) <= len(sample) / 2 else 1)


def read_text(name: str, cells: Cells, mark: str | None, separator: str) -> Column:
    sample = sample_of(cells)
    own_mark = evident_mark(sample)
    style = NumberStyle(own_mark or mark or ".", commonest_unit(sample))
    words = [text for text in sample if np.isnan(style.value(text))]
    if len(words) > len(sample) / 2 and (dates := learn_dates(name, cells, sample)):
        return styled(name, cells, dates)
    if not holds_numbers(sample, words):
        check_one_convention(name, sample, words, style)
        return as_categories(name, cells)
    column = styled(name, cells, style)
    if own_mark is None and (column.warnings or mark is None):
        column = settle_mark(column, cells, style, separator)
    # Levels such as 0, 1, 2 and 3+, unless the word is too rare to be one of them.
    if len(words) > max(1, len(sample) / 50) and len(np.unique(column.present)) <= FEW_VALUES:
        return as_categories(name, cells)
    return numbers_or_dates(column, cells)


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
