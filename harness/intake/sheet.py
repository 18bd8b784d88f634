"""Cells under a header, whatever they came from, less the rows that are not data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import InputError
from harness.intake.labels import NO_VALUE, Cells, folded, sample_of, tidy
from harness.intake.numbers import NumberStyle, commonest_unit, evident_mark

MOST_COLUMNS = 20_000
MOST_CELLS = 200_000_000
CELLS_AT_A_TIME = 200_000
MOST_FOOTER_ROWS = 10
COLUMNS_CONSULTED = 30
FRACTIONS = ("floating", "mixed-integer-float", "decimal")
TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\b:?(?P<rest>.*)"
)

Line = tuple[int, list[str]]
RowTest = Callable[[list[str]], bool]


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"the table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep fewer."
        )
    if rows * columns > MOST_CELLS:
        raise InputError(f"the table has over {MOST_CELLS:,} cells. Keep a sample of its rows.")


def rows_at_a_time(width: int) -> int:
    return max(1 + CELLS_AT_A_TIME // width, 200)


def unique_names(headers: Iterable[str]) -> list[str]:
    """Blank and repeated headers are named as pandas names them."""
    names = [tidy(header) or f"Unnamed: {at}" for at, header in enumerate(headers)]
    taken = set(names)
    seen = Counter[str]()
    for at, name in enumerate(names):
        while seen[name] and names[at] in taken:
            names[at] = f"{name}.{seen[name]}"
            seen[name] += 1
        seen[name] = seen[name] or 1
        taken.add(names[at])
    return names


def plain_type(cells: Cells) -> Cells:
    """Numbers, timestamps, declared categories, or else trimmed text with no nulls."""
    kind = cells.type
    if pa.types.is_dictionary(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return cells.cast(pa.string()).cast(pa.float64())  # Text gives the nearest float.
    if pa.types.is_duration(kind):
        return pa.chunked_array([cells.to_pandas().dt.total_seconds()])
    if pa.types.is_nested(kind) or "binary" in str(kind) or "extension" in str(kind):
        cells = pa.chunked_array([[each and str(each) for each in cells.to_pylist()]], pa.string())
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def from_series(series: pd.Series) -> Cells:
    if pd.api.types.is_complex_dtype(series):
        raise InputError(f"column {series.name!r} holds complex numbers. Give each part a column.")
    if series.dtype == object and pd.api.types.infer_dtype(series) in FRACTIONS:
        series = pd.to_numeric(series)
    elif series.dtype == object or isinstance(series.dtype, pd.PeriodDtype | pd.SparseDtype):
        series = series.astype(object).map(str, na_action="ignore")
    elif isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype("string").astype("category")
    return pa.chunked_array(pa.array(series, from_pandas=True))


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: dict[str, Cells]
    headers: list[str]  # As written, so with any repeats.
    origin: str
    separator: str = ""
    warnings: tuple[str, ...] = ()
    with_points: frozenset[str] = frozenset()  # Columns where a workbook's fractions became text.

    @classmethod
    def of(cls, headers: Sequence[str], columns: Iterable[Cells], origin: str) -> Self:
        named = zip(unique_names(headers), map(plain_type, columns), strict=True)
        return cls(dict(named), [tidy(header) for header in headers], origin)

    @classmethod
    def from_frame(cls, frame: Any) -> Self:
        if not nw.dependencies.is_into_dataframe(frame):
            raise InputError(f"give a data frame or a file's path, not {type(frame).__name__}.")
        check_shape(*frame.shape)
        if isinstance(frame, pd.DataFrame):
            columns = (from_series(series) for _, series in frame.items())
            return cls.of([*map(str, frame.columns)], columns, "a data frame")
        table = nw.from_native(frame, eager_only=True).to_arrow()
        return cls.of(table.column_names, table.columns, "a data frame")

    @classmethod
    def from_rows(cls, header: list[str], rows: Iterator[list[str]], origin: str) -> Self:
        width = len(header)
        blocks = []
        while block := list(islice(rows, rows_at_a_time(width))):
            cells = pa.array(block, pa.list_(pa.string(), width)).flatten()
            by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
            blocks.append((cells.take(by_column), len(block)))
            check_shape(len(blocks) * len(block), width)
        columns = (
            pa.chunked_array([cells.slice(at * n, n) for cells, n in blocks], pa.string())
            for at in range(width)
        )
        return cls.of(header, columns, origin)

    @classmethod
    def from_lines(cls, header: list[str], lines: Iterator[Line], origin: str) -> Self:
        check_shape(0, len(header))
        rows = (row for row in data_rows(header, lines) if is_filled(row))
        sheet = cls.from_rows(header, rows, origin)
        named = zip(sheet.columns.items(), sheet.headers, strict=True)
        used = {name: cells for (name, cells), header in named if header or sample_of(cells, 5)}
        return replace(sheet, columns=used).without_units().without_footer()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def decimal_mark(self) -> str | None:
        """What the text columns together show it to be."""
        texts = [cells for cells in self.columns.values() if pa.types.is_string(cells.type)]
        size = 1 + 5_000 // (1 + len(texts))
        return evident_mark(text for cells in texts for text in sample_of(cells, size))

    def check_unrepeated(self, name: str) -> None:
        if self.headers.count(name) > 1:
            raise InputError(f"more than one column is named {name!r}. Rename or remove one.")

    def row(self, at: int) -> list[str]:
        return [cells[at].as_py() for cells in self.columns.values()]

    def take(self, rows: slice) -> Self:
        return replace(self, columns={name: cells[rows] for name, cells in self.columns.items()})

    def without(self, at: int, what: str) -> Self:
        """Less its first row (`at` is 0) or its last (-1)."""
        shown = ", ".join(filter(None, self.row(at)))[:40]
        rest = self.take(slice(-1) if at else slice(1, None))
        return replace(rest, warnings=(*self.warnings, f"Left out {what}: {shown!r}."))

    def without_units(self, is_data: RowTest = lambda row: False) -> Self:
        has_units = len(self) > 2 and not is_data(self.row(0)) and self.starts_with_units()
        return self.without(0, "a row of units or notes under the header") if has_units else self

    def without_footer(self, is_data: RowTest = lambda row: False) -> Self:
        sheet = self
        for _ in range(min(MOST_FOOTER_ROWS, len(sheet) - 3)):
            if not is_filled(sheet.row(-1)):
                sheet = sheet.take(slice(-1))
            elif is_data(sheet.row(-1)):
                break
            elif sheet.ends_with_note():
                sheet = sheet.without(-1, "a note under the table")
            elif sheet.ends_with_totals():
                sheet = sheet.without(-1, "a row of totals")
            else:
                break
        return sheet

    def numeric(self, rows: slice) -> Iterator[NDArray]:
        """The values of the first columns that hold numbers."""
        for cells in islice(self.columns.values(), COLUMNS_CONSULTED):
            sample = sample_of(cells[1:-1], 30)
            style = NumberStyle(evident_mark(sample) or ".", commonest_unit(sample))
            if style.count(sample) > 0.9 * len(sample):
                yield style.read(cells[rows])

    def starts_with_units(self) -> bool:
        """No number where numbers belong, and no text that a row of data has too."""
        firsts = [values[0] for values in self.numeric(slice(1))]
        texts = (
            cells for cells in self.columns.values() if folded(cells[0].as_py()) not in NO_VALUE
        )
        return bool(firsts and np.isnan(firsts).all()) and all(is_lone(cells, 0) for cells in texts)

    def ends_with_note(self) -> bool:
        """Text in just one cell, which no other row of that column has."""
        filled = [cells for cells in self.columns.values() if cells[-1].as_py()]
        return len(filled) == 1 and is_lone(filled[0], -1)

    def ends_with_totals(self) -> bool:
        for cells in islice(self.columns.values(), COLUMNS_CONSULTED):
            label = TOTAL.fullmatch(folded(cells[-1].as_py()))
            # "Total Recall" is a row of data, and has no gaps.
            if label and is_lone(cells, -1) and (not label["rest"] or "" in self.row(-1)):
                return True
        # Only a last row that tops its neighbours is worth reading whole columns for.
        tops = [tail[-1] > np.nansum(tail[:-1]) > 0 for tail in self.numeric(slice(-20, None))]
        return any(tops) and any(
            np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-5) and (values > 0).sum() > 10
            for values in self.numeric(slice(None))
        )


def is_lone(cells: Cells, at: int) -> bool:
    """Whether the cell holds more than a number, and no other row has the same."""
    text = cells[at].as_py()
    return bool(text.strip("0123456789.,-/: ")) and pc.sum(pc.equal(cells, text)).as_py() == 1


def is_filled(row: list[str]) -> bool:
    return any(map(str.strip, row))


def data_rows(header: list[str], lines: Iterator[Line]) -> Iterator[list[str]]:
    """Rows as wide as the header, less blank lines and repeats of the header."""
    width = len(header)
    for number, row in lines:
        if len(row) != width:
            if extra := "".join(row[width:]).strip():
                raise InputError(
                    f"line {number:,} has {len(row):,} cells and the header {width:,}, leaving "
                    f"{extra[:30]!r} over. Put quotes around any value that holds the separator."
                )
            if not is_filled(row):
                continue
            row = (row + [""] * width)[:width]  # noqa: PLW2901
        if row != header:
            yield row
