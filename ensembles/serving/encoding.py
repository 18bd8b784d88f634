"""New rows as features, by the readings that training settled on. Nothing is guessed again."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from ensembles.machine.compiling import Array
from ensembles.reading.cells import (
    FEW_ROWS,
    FEW_VALUES,
    Cells,
    Factors,
    factors,
    is_missing,
    listed,
    tidy,
)
from ensembles.reading.frames import has_huge, labels_of, open_column, series_of
from ensembles.reading.names import find_names, unique_names
from ensembles.reading.numbers import NumberStyle
from ensembles.serving.readings import Found, Reading, naming

Readings = Mapping[str, Reading]

UNSEEN = "as missing labels that training never saw: {}"
AS_IN_TRAINING = ". Write the column as it was written in training"


@dataclass(frozen=True, eq=False)
class NamedColumns:
    """A frame's series, or Arrow arrays, under names that are all different."""

    columns: dict[str, Any]
    headers: list[str]  # As written, so with any repeats.

    @classmethod
    def of(cls, headers: Sequence[str], columns: Iterable[Any]) -> Self:
        named = zip(unique_names(headers), columns, strict=True)
        return cls(dict(named), [tidy(header) for header in headers])

    @classmethod
    def from_frame(cls, frame: Any) -> Self:
        if not nw.dependencies.is_into_dataframe(frame):
            raise ValueError(f"give a data frame, not {type(frame).__name__}.")
        return cls.of([*map(str, labels_of(frame) or ())], series_of(frame))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def cells(self, name: str, mark: str | None = None) -> Cells:
        """Open a column. Given a decimal `mark`, text may come out as the numbers that it holds."""
        column = self.columns[name]
        cells = open_column(column)
        if has_huge(cells):
            cells = open_column(column, keeps_integers=True)
        if isinstance(cells, Factors):
            return cells.in_use()
        if cells.dtype.kind == "c":
            raise ValueError(f"{name!r} holds complex numbers. Give each part a column")
        if cells.dtype == object:  # Lists and the like.
            return open_column(np.array([None if is_missing(it) else str(it) for it in cells]))
        if cells.dtype.kind == "m":
            return cells / np.timedelta64(1, "s")
        is_exact = cells.dtype.kind == "b" or (cells.dtype.kind in "iu" and has_huge(cells))
        return factors(cells) if is_exact else cells

    def style_for(self, name: str, style: NumberStyle) -> NumberStyle:
        """How this table writes a column that training wrote in `style`."""
        return style

    def check_unrepeated(self, name: str) -> None:
        if self.headers.count(name) > 1:
            raise ValueError(f"more than one column is named {name!r}. Rename or remove one.")


def used(readings: Readings) -> dict[str, Reading]:
    return {name: reading for name, reading in readings.items() if reading.kind != "dropped"}


def encode_table(
    readings: Readings, table: NamedColumns
) -> tuple[Array, dict[str, tuple[str, ...]]]:
    """The features, and by column any notes on values that were not read as they were written."""
    wanted = used(readings)
    features: list[Array] = []
    notes = {}
    for name, header in zip(wanted, find_names([*wanted], [*table.columns]), strict=True):
        if f"{name}.1" not in readings:  # Or training had the same repeat.
            table.check_unrepeated(header)
        reading, mark = wanted[name], None
        if isinstance(reading.style, NumberStyle):
            style = table.style_for(header, reading.style)
            reading, mark = replace(reading, style=style), style.mark
        cells = table.cells(header, mark)
        with naming(name, AS_IN_TRAINING):
            found = reading.read(cells)
            check_mostly_read(reading, cells, found)
        features += reading.features(name, found.values).values()
        if said := found.notes(name) if reading.style else found.notes(name, UNSEEN):
            notes[name] = said
    return np.column_stack(features), notes


def check_mostly_read(reading: Reading, cells: Cells, found: Found) -> None:
    """A column that gives next to nothing is not the one that training had."""
    is_closed = reading.style or 0 < len(reading.levels) <= FEW_VALUES
    if not (found.unread and isinstance(cells, Factors) and is_closed):
        return
    strays = set(found.unread)
    unread = cells.counts()[[value in strays for value in cells.values]].sum()
    read = np.isfinite(found.values).sum()
    if reading.style:
        is_another = unread >= FEW_ROWS and (not read or (len(strays) > 3 and unread > read))
    else:  # One new label may be a new month or shop, but several are a new way to write them.
        is_another = unread >= FEW_ROWS and not read and len(strays) > 1
    if is_another:
        known = reading.style or f"labels such as {listed(reading.levels[:2])}"
        raise ValueError(
            f"the model reads it as {known}, which does not fit {listed(found.unread)}"
        )


def encode_frame(readings: Readings, frame: Any) -> Array:
    X, notes = encode_table(readings, NamedColumns.from_frame(frame))
    for note in (note for said in notes.values() for note in said):
        warnings.warn(note, stacklevel=3)
    return X


def encode_record(wanted: Readings, record: Mapping[Any, Any]) -> Array:
    """What `encode_frame` would give for one row, without the milliseconds that a frame costs."""
    try:
        cells = [record[name] for name in wanted]
    except KeyError:
        named = {str(key): cell for key, cell in record.items()}
        cells = [named[name] for name in find_names([*wanted], [*named])]
    features: list[float] = []
    for (name, reading), cell in zip(wanted.items(), cells, strict=True):
        value = reading.at_a_glance(cell)
        if value is None:
            value = value_of(name, reading, cell)
        if reading.kind == "datetime":
            features += (part[0] for part in reading.features(name, np.array([value])).values())
        else:
            features.append(value)
    return np.array([features], float)


def value_of(name: str, reading: Reading, cell: Any) -> float:
    if np.ndim(cell):
        raise ValueError(f"a record has one value for each column, and {name!r} has several.")
    if is_missing(cell):
        return np.nan
    with naming(name, AS_IN_TRAINING):
        found = reading.read_distinct([cell])
    if found.unread:  # Python keeps every different warning for ever, so the value is left out.
        warnings.warn(f"In {name!r}, read an unknown value as missing.", stacklevel=4)
    if found.merged:
        warnings.warn(found.notes(name)[0], stacklevel=4)
    return found.values[0]
