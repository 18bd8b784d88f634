"""What a column holds, and the recipe that reads the same column from other rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ensembles.reading.cells import (
    Categories,
    Cells,
    Factors,
    factors,
    text_of,
    tidy,
)
from ensembles.reading.dates import SERIAL, DateStyle
from ensembles.reading.kinds import Style, are_truths, learn_style
from ensembles.reading.levels import learn_levels
from ensembles.reading.names import folded
from ensembles.reading.numbers import Mark, NumberStyle
from ensembles.serving.readings import Kind, Reading
from harness.intake.names import name_words

DATE_WORDS = {"date", "datetime", "timestamp", "dob", "datum", "fecha"}
LEAST_SERIAL, MOST_SERIAL = 10_000, 73_000  # From 1927 to 2099.


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are numbers, level numbers or seconds, with NaN where there is none."""

    name: str
    reading: Reading
    values: NDArray
    warnings: tuple[str, ...] = ()
    unread: tuple[Any, ...] = ()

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


def column_of(name: str, cells: Cells, reading: Reading) -> Column:
    found = reading.read(cells)
    return Column(name, reading, found.values, found.notes(name), tuple(found.unread))


def with_levels(name: str, cells: Cells, levels: list[Any], why: str = "") -> Column:
    texts = sorted({tidy(text_of(level)) for level in levels}, key=lambda it: (folded(it), it))
    reason = f"{len(texts):,} levels{why and f'; {why}'}"
    return column_of(name, cells, Reading("categorical", reason, levels=tuple(texts)))


def as_categories(name: str, cells: Cells, why: str = "", as_written: bool = False) -> Column:
    levels = learn_levels(factors(cells), as_written or isinstance(cells, Categories))
    return with_levels(name, cells, [*levels], why)


def styled(name: str, cells: Cells, style: Style) -> Column:
    kind: Kind = "numeric" if isinstance(style, NumberStyle) else "datetime"
    return column_of(name, cells, Reading(kind, str(style), style))


def read_column(name: str, cells: Cells, mark: Mark, as_written: bool) -> Column:
    if isinstance(cells, Factors):
        style = None if are_truths(cells) else learn_style(cells, mark)
    else:
        is_moment = cells.dtype.kind == "M"
        style = DateStyle() if is_moment else NumberStyle(mark.sign or ".").spanning(cells)
    if style is None:
        return as_categories(name, cells, as_written=as_written)
    column = styled(name, cells, style)
    return numbers_or_dates(column, cells) if column.kind == "numeric" else column


def numbers_or_dates(column: Column, cells: Cells) -> Column:
    """Numbers such as 20240131, or 45322 under a date's name, are dates if every one can be."""
    present = column.present
    if not len(present):
        return column
    least, most = present.min(), present.max()
    if least >= 19_000_101 and most <= 21_000_101:
        style = DateStyle("%Y%m%d")
    elif least >= LEAST_SERIAL and most <= MOST_SERIAL and is_named_as_date(column.name):
        style = DateStyle(SERIAL)
    else:
        return column
    written = factors(cells)
    are_dates = np.isfinite(written.spread(style.values(written.values))).sum() >= len(present)
    return styled(column.name, cells, style) if are_dates else column


def is_named_as_date(name: str) -> bool:
    words = name_words(name)
    return bool(DATE_WORDS & {words[0], words[-1]}) and words[-2:] != ["to", "date"]
