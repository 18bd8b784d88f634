"""What surrounds a table to learn from: empty columns, and rows of units, totals or notes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ensembles.reading.cells import has_no_value
from ensembles.reading.names import folded
from ensembles.reading.numbers import NumberStyle, commonest_unit, evident_mark
from harness.intake.sheet import Sheet, texts_of

MOST_FOOTER_ROWS = 10
COLUMNS_CONSULTED = 30
TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\b:?(?P<rest>.*)"
)


def is_filled(row: list[str]) -> bool:
    return any(map(str.strip, row))


def without_margins(sheet: Sheet) -> Sheet:
    named = zip(sheet.columns.items(), sheet.headers, strict=True)
    used = {
        name: it for (name, it), header in named if header or pc.any(pc.not_equal(it, "")).as_py()
    }
    sheet = replace(sheet, columns=used)
    if what := heading_kind(sheet):
        sheet = without(sheet, 0, what)
    for _ in range(MOST_FOOTER_ROWS):
        if not (what := footer_kind(sheet)):
            break
        sheet = without(sheet, -1, what)
    return sheet


def with_margins_named(sheet: Sheet, is_first: bool, is_last: bool) -> Sheet:
    """For rows to predict, none of which is ever left out."""
    ends = ((0, is_first and heading_kind(sheet)), (-1, is_last and footer_kind(sheet)))
    notes = (
        f"The {'last' if at else 'first'} row, {shown(sheet, at)}, looks like {what}. "
        "It has a prediction, as every row has."
        for at, what in ends
        if what
    )
    return replace(sheet, warnings=(*sheet.warnings, *notes))


def heading_kind(sheet: Sheet) -> str | None:
    has_units = len(sheet) > 2 and starts_with_units(sheet)
    return "a row of units or notes under the header" if has_units else None


def footer_kind(sheet: Sheet) -> str | None:
    if len(sheet) > 3 and ends_with_note(sheet):
        return "a note under the table"
    return "a row of totals" if len(sheet) > 3 and ends_with_totals(sheet) else None


def shown(sheet: Sheet, at: int) -> str:
    return repr(", ".join(filter(None, sheet.row(at)))[:40])


def without(sheet: Sheet, at: int, what: str) -> Sheet:
    """Less its first row (`at` is 0) or its last (-1)."""
    rest = sheet.take(slice(-1) if at else slice(1, None))
    return replace(rest, warnings=(*sheet.warnings, f"Left out {what}: {shown(sheet, at)}."))


def numeric(sheet: Sheet) -> Iterator[tuple[pa.ChunkedArray, NumberStyle]]:
    """The first columns that hold numbers."""
    for column in islice(sheet.columns.values(), COLUMNS_CONSULTED):
        sample = texts_of(column[1:-1], 30)
        style = NumberStyle(evident_mark(sample) or ".", commonest_unit(sample))
        if np.isfinite([*map(style.value, sample)]).sum() > 0.9 * len(sample):
            yield column, style


def numbers_in(column: pa.ChunkedArray, style: NumberStyle) -> NDArray:
    return np.array([*map(style.value, column.to_pylist())])


def starts_with_units(sheet: Sheet) -> bool:
    """Words and no number where numbers belong, and no text that a row of data has too."""
    firsts = [(column[0].as_py(), style) for column, style in numeric(sheet)]
    if any(np.isfinite(style.value(text)) for text, style in firsts):
        return False
    texts = (column for column in sheet.columns.values() if not has_no_value(column[0].as_py()))
    has_words = not all(has_no_value(text) for text, _ in firsts)
    return has_words and all(is_lone(column, 0) for column in texts)


def ends_with_note(sheet: Sheet) -> bool:
    """Text in just one cell, which no other row of that column has."""
    filled = [column for column in sheet.columns.values() if column[-1].as_py()]
    return len(filled) == 1 < len(sheet.columns) and is_lone(filled[0], -1)


def ends_with_totals(sheet: Sheet) -> bool:
    has_gaps = "" in sheet.row(-1)
    for column in islice(sheet.columns.values(), COLUMNS_CONSULTED):
        label = TOTAL.fullmatch(folded(column[-1].as_py()))
        # "Total Recall" is a row of data, and has no gaps.
        if label and is_lone(column, -1) and (not label["rest"] or has_gaps):
            return True
    sums = [is_sum(column, style) for column, style in numeric(sheet)]
    return sum(sums) >= (1 if has_gaps else min(2, len(sums) or 1))  # One can be chance.


def is_sum(column: pa.ChunkedArray, style: NumberStyle) -> bool:
    tail = numbers_in(column[-20:], style)
    # Only a last row that tops its neighbours is worth reading the whole column for.
    if not tail[-1] > np.nansum(tail[:-1]) > 0:
        return False
    values = numbers_in(column, style)
    is_sum = np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-5)
    return bool(is_sum and (values > 0).sum() > 10)


def is_lone(column: pa.ChunkedArray, at: int) -> bool:
    """Whether the cell holds more than a number, and no other row has the same."""
    text = column[at].as_py()
    return bool(text.strip("0123456789.,-/: ")) and pc.sum(pc.equal(column, text)).as_py() == 1
