"""New rows as features, by the readings that training settled on. Nothing is guessed again."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensembles.reading.cells import FEW_ROWS, FEW_VALUES, Cells, Factors, is_missing, listed
from ensembles.reading.numbers import NumberStyle, evident_mark
from harness.errors import InputError
from harness.intake.columns import Found, Reading, naming
from harness.intake.names import find_names
from harness.intake.sheet import Sheet, texts_of

Readings = Mapping[str, Reading]

UNSEEN = "as missing labels that training never saw: {}"
AS_IN_TRAINING = ". Write the column as it was written in training"


def used(readings: Readings) -> dict[str, Reading]:
    return {name: reading for name, reading in readings.items() if reading.kind != "dropped"}


def encode_sheet(readings: Readings, sheet: Sheet) -> tuple[NDArray, dict[str, tuple[str, ...]]]:
    """The features, and by column any notes on values that were not read as they were written."""
    wanted = used(readings)
    features: list[NDArray] = []
    notes = {}
    for name, header in zip(wanted, find_names([*wanted], [*sheet.columns]), strict=True):
        if f"{name}.1" not in readings:  # Or training had the same repeat.
            sheet.check_unrepeated(header)
        reading, mark = wanted[name], None
        if isinstance(style := reading.style, NumberStyle):
            # A workbook's own numbers have a point, whatever the text of training had.
            if (
                header in sheet.with_points
                and evident_mark(texts_of(sheet.columns[header], 300)) != ","
            ):
                style = replace(style, mark=".", span=style.span if style.unit == "%" else None)
            reading, mark = replace(reading, style=style), style.mark
        cells = sheet.cells(header, mark)
        with naming(name, AS_IN_TRAINING):
            found = reading.read(cells)
            check_mostly_read(reading, cells, found)
        features += reading.features(name, found.values).values()
        if said := found.notes(name) if reading.style else found.notes(name, UNSEEN):
            notes[name] = said
    return np.column_stack(features), notes


def check_mostly_read(reading: Reading, cells: Cells, found: Found) -> None:
    """A column that gives next to nothing is not the one that training had."""
    if not (found.unread and isinstance(cells, Factors)) or len(reading.levels) > FEW_VALUES:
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


def encode_frame(readings: Readings, frame: Any) -> NDArray:
    X, notes = encode_sheet(readings, Sheet.from_frame(frame))
    for note in (note for said in notes.values() for note in said):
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
        raise InputError(f"a record has one value for each column, and {name!r} has several.")
    if is_missing(cell):
        return np.nan
    with naming(name, AS_IN_TRAINING):
        found = reading.read_distinct([cell])
    if found.unread:  # Python keeps every different warning for ever, so the value is left out.
        warnings.warn(f"In {name!r}, read an unknown value as missing.", stacklevel=4)
    if found.merged:
        warnings.warn(found.notes(name)[0], stacklevel=4)
    return found.values[0]
