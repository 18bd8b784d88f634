"""How one column of a table becomes features, as training settled it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.reading.cells import Cells, Factors, factors, has_no_value, listed
from ensembles.reading.dates import DateStyle, date_parts, seconds_of
from ensembles.reading.kinds import Style
from ensembles.reading.levels import Levels, merge_note
from ensembles.reading.numbers import NumberStyle

Kind = Literal["numeric", "categorical", "datetime", "dropped"]


class Found(NamedTuple):
    """What some cells gave."""

    values: Array  # Numbers, level numbers or seconds, with NaN where there is none.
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
    keeps_infinity: bool = False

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
        if type(cell) not in (float, int) or cell == self.sentinel:
            return None
        is_sure = isinstance(self.style, NumberStyle) and not (
            self.style.unit == "%" or self.style.is_scaled
        )
        return cell if is_sure and abs(cell) < math.inf else None

    def _without_gaps(self, values: Array) -> Array:
        values[(np.isinf(values) & (not self.keeps_infinity)) | (values == self.sentinel)] = np.nan
        return values

    def features(self, name: str, values: Array) -> dict[str, Array]:
        columns = map(date_parts(values).__getitem__, self.parts) if self.parts else [values]
        return dict(zip(self.names(name), columns, strict=False))

    def names(self, name: str) -> list[str]:
        """The features that a column of this name gives."""
        return [] if self.kind == "dropped" else [f"{name} ({it})" for it in self.parts] or [name]


@contextmanager
def naming(name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot read column {name!r}: {error}{remedy}.") from None
