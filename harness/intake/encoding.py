"""New rows as features, by the readings that training settled on. Nothing is guessed again."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import InputError
from harness.intake.columns import LEAST_NUMBER_SHARE, MOST_STRAY_WORDS, Reading
from harness.intake.dates import SWAPPED, DateStyle, date_parts
from harness.intake.labels import (
    NO_VALUE,
    Cells,
    cell_text,
    find_names,
    folded,
    listed,
    sample_of,
    strays_of,
)
from harness.intake.numbers import NumberStyle, evident_mark
from harness.intake.sheet import Sheet, plain_type

Readings = Mapping[str, Reading]


def used(readings: Readings) -> dict[str, Reading]:
    return {name: reading for name, reading in readings.items() if reading.kind != "dropped"}


def encode_sheet(readings: Readings, sheet: Sheet) -> tuple[NDArray, dict[str, str]]:
    """The features, and by column a note on any values that had to be read as missing."""
    wanted = used(readings)
    features: list[NDArray] = []
    notes = {}
    for name, found in zip(wanted, find_names([*wanted], [*sheet.columns]), strict=True):
        if f"{name}.1" not in readings:  # Or training had the same repeat.
            sheet.check_unrepeated(found)
        reading = wanted[name]
        cells = readable(sheet.columns[found], reading)
        if found in sheet.with_points:
            reading = with_point(reading, cells)
        values = reading.values(cells)
        features += reading.features(name, values).values()
        if strays := checked_strays(name, reading, cells, values):
            what = "labels that training never saw: " if reading.style is None else ""
            notes[name] = f"In {name!r}, read as missing {what}{listed(strays)}."
    return np.column_stack(features), notes


def readable(cells: Cells, reading: Reading) -> Cells:
    """A frame may give a column another type than it had in training."""
    is_moment = pa.types.is_timestamp(cells.type) and reading.kind != "datetime"
    is_odd = is_moment or pa.types.is_dictionary(cells.type)
    return plain_type(cells.cast(pa.string())) if is_odd else cells


def with_point(reading: Reading, cells: Cells) -> Reading:
    """A workbook's own numbers have no decimal comma, whatever the text of training had."""
    if isinstance(reading.style, NumberStyle) and evident_mark(sample_of(cells)) != ",":
        return replace(reading, style=replace(reading.style, mark="."))
    return reading


def checked_strays(name: str, reading: Reading, cells: Cells, values: NDArray) -> list[str]:
    """The texts that gave no value, unless they show the column to be written in another way."""
    if not np.isnan(values).any():
        return []
    if (style := reading.style) is None:
        return strays_of(cells, values)
    if reading.sentinel is not None:  # That is missing too, but is no stray.
        values = style.read(cells)
    strays = strays_of(cells, values)
    texts = cells.cast(pa.string())
    if strays and (are_many(strays, texts, values) or show_a_twin(strays, texts, style)):
        raise InputError(
            f"the model reads column {name!r} as {style}, which does not fit {listed(strays, 3)}. "
            "Write the column as it was written in training."
        )
    return strays


def are_many(strays: list[str], texts: Cells, values: NDArray) -> bool:
    """More than training would have let pass."""
    count = pc.sum(pc.is_in(texts, pa.array(strays))).as_py()
    read = np.isfinite(values).sum()
    return len(strays) > MOST_STRAY_WORDS and read < LEAST_NUMBER_SHARE * (read + count)


def show_a_twin(strays: list[str], texts: Cells, style: NumberStyle | DateStyle) -> bool:
    """With the other decimal mark or order of day and month, the cells that were read are wrong."""
    if isinstance(style, NumberStyle):
        return evident_mark(sample_of(texts)) not in (None, style.mark)
    twins = [pair[pair[0] == style.pattern] for pair in SWAPPED.items() if style.pattern in pair]
    return any(np.isfinite(DateStyle(twin).value(text)) for twin in twins for text in strays)


def encode_frame(readings: Readings, frame: Any) -> NDArray:
    X, notes = encode_sheet(readings, Sheet.from_frame(frame))
    for note in notes.values():
        warnings.warn(note, stacklevel=3)
    return X


def encode_record(wanted: Readings, record: Mapping[Any, Any]) -> NDArray:
    """What `encode_frame` would give for one row, without the milliseconds that a frame costs."""
    try:
        cells = [record[name] for name in wanted]
    except KeyError:
        named = {str(key): cell for key, cell in record.items()}
        cells = [named[name] for name in find_names([*wanted], [*named])]
    features: list[float] = []
    for (name, reading), cell in zip(wanted.items(), cells, strict=True):
        value = value_of(cell, reading)
        if value != value and folded(str(cell)) not in NO_VALUE:
            # Python keeps every different warning for ever, so this one leaves the value out.
            warnings.warn(f"In {name!r}, read an unknown value as missing.", stacklevel=3)
        if reading.kind == "datetime":
            features += map(date_parts(value).__getitem__, reading.parts)
        else:
            features.append(math.nan if value == reading.sentinel else value)
    return np.array([features], float)


def value_of(cell: Any, reading: Reading) -> float:
    if cell is None:
        return math.nan
    if reading.style is None:
        return reading.code(cell_text(cell))
    is_number = reading.kind == "numeric" and isinstance(cell, (float, int, Real, Decimal))
    value = float(cell) if is_number else reading.style.value(cell_text(cell))
    return value if math.isfinite(value) else math.nan
