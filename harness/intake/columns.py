"""What a column holds, and the recipe that reads the same column from other rows."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ensembles.reading.cells import (
    Categories,
    Cells,
    Factors,
    factors,
    has_no_value,
    listed,
    text_of,
    tidy,
)
from ensembles.reading.dates import SERIAL, DateStyle, date_parts, seconds_of
from ensembles.reading.kinds import Style, are_truths, learn_style
from ensembles.reading.levels import Levels, learn_levels, merge_note
from ensembles.reading.numbers import Mark, NumberStyle
from harness.errors import InputError
from harness.intake.names import folded, name_words

Kind = Literal["numeric", "categorical", "datetime", "dropped"]

DATE_WORDS = {"date", "datetime", "timestamp", "dob", "datum", "fecha"}
LEAST_SERIAL, MOST_SERIAL = 10_000, 73_000  # From 1927 to 2099.


class Found(NamedTuple):
    """What some cells gave."""

    values: NDArray  # Numbers, level numbers or seconds, with NaN where there is none.
    unread: list[Any]  # Words among numbers or dates, or labels that training never saw.
    merged: dict[Any, Any]  # Labels in another case, each with its level.

    def notes(self, name: str, what: str = "{} as missing") -> tuple[str, ...]:
        unread = self.unread and f"In {name!r}, read {what.format(listed(self.unread))}."
        merged = self.merged and f"In {name!r}, {merge_note(self.merged)}."
        return tuple(note for note in (unread, merged) if note)


@dataclass(frozen=True)
class Reading:
    """All that is needed to turn a column's cells into features, with no further guess."""

    kind: Kind
    reason: str
    style: Style | None = None
    levels: tuple[str, ...] = ()
    sentinel: float | None = None
    parts: tuple[str, ...] = ()

    @cached_property
    def _levels(self) -> Levels:
        return Levels(self.levels)

    def read(self, cells: Cells) -> Found:
        if not isinstance(cells, Factors):
            if isinstance(self.style, NumberStyle) and cells.dtype.kind != "M":
                self.style.check_bare(cells)
                return Found(self._without_gaps(cells.astype(float)), [], {})
            if isinstance(self.style, DateStyle) and cells.dtype.kind == "M":
                return Found(seconds_of(cells), [], {})
        cells = factors(cells)
        found = self.read_distinct(cells.values)
        return found._replace(values=cells.spread(found.values))

    def read_distinct(self, cells: list[Any]) -> Found:
        values, merged = (self.style.read(cells), {}) if self.style else self._levels.read(cells)
        pairs = zip(cells, values, strict=True)
        unread = [cell for cell, value in pairs if value != value and not has_no_value(cell)]
        return Found(self._without_gaps(np.asarray(values, float)), unread, merged)

    def at_a_glance(self, cell: Any) -> float | None:
        """The value of a known label or a plain number, which is most of what a service gets."""
        if self.style is None:
            return self._levels.get(cell) if type(cell) is str else None
        if type(cell) not in (float, int) or self.kind != "numeric" or cell == self.sentinel:
            return None
        return cell if abs(cell) < math.inf and getattr(self.style, "unit", "") != "%" else None

    def _without_gaps(self, values: NDArray) -> NDArray:
        values[np.isinf(values) | (values == self.sentinel)] = np.nan
        return values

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


@contextmanager
def naming(name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"cannot read column {name!r}: {error}{remedy}.") from None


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
