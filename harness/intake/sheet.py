"""Columns under a header, whatever they came from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ensembles.reading.cells import FEW_VALUES, Cells, has_no_value
from ensembles.reading.frames import has_huge
from ensembles.reading.numbers import NumberStyle, evident_mark
from ensembles.serving.encoding import NamedColumns
from harness.errors import InputError

MOST_COLUMNS = 20_000
MOST_CELLS = 200_000_000
CELLS_AT_A_TIME = 200_000


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"the table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep fewer."
        )
    if rows * columns > MOST_CELLS:
        raise InputError(f"the table has over {MOST_CELLS:,} cells. Keep a sample of its rows.")


def rows_at_a_time(width: int) -> int:
    return max(1 + CELLS_AT_A_TIME // width, 200)


def is_text(column: Any) -> bool:
    return isinstance(column, pa.ChunkedArray) and pa.types.is_string(column.type)


def texts_of(column: pa.ChunkedArray, size: int) -> list[str]:
    """A sample of those that hold a value, from all over the column."""
    places = np.linspace(0, len(column) - 1, min(size, len(column))).astype(int)
    return [text for text in column.take(places).to_pylist() if not has_no_value(text)]


def plain_numbers(column: pa.ChunkedArray, mark: str) -> NDArray | None:
    """A short cut for text that can only be numbers, which Arrow reads many times faster."""
    filled = pc.if_else(pc.equal(column, ""), None, column)
    with suppress(pa.ArrowInvalid):
        if evident_mark(sample := texts_of(column, 60)) == mark and len(set(sample)) > FEW_VALUES:
            if mark == "," and pc.any(pc.match_substring(column, ".")).as_py():
                return None
            pointed = filled if mark == "." else pc.replace_substring(filled, mark, ".")
            return pointed.cast(pa.float64()).to_numpy()
        whole = filled.cast(pa.int64())
        is_as_written = pc.all(pc.equal(whole.cast(pa.string()), filled)).as_py()
        return whole.to_numpy() if is_as_written and not has_huge(whole.to_numpy()) else None
    return None


@dataclass(frozen=True, eq=False)
class Sheet(NamedColumns):
    """A table and where it came from. The columns of a text file hold only text."""

    origin: str = "a data frame"
    mark: str | None = "."  # The decimal mark to assume where no value shows one.
    warnings: tuple[str, ...] = ()
    with_points: frozenset[str] = frozenset()  # Columns where a workbook's fractions became text.

    @classmethod
    def from_rows(cls, header: list[str], rows: Iterator[list[str]], origin: str) -> Self:
        width = len(header)
        check_shape(0, width)
        blocks = []
        while block := list(islice(rows, rows_at_a_time(width))):
            cells = pc.utf8_trim_whitespace(pa.array(block, pa.list_(pa.string(), width)).flatten())
            by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
            blocks.append((cells.take(by_column), len(block)))
            check_shape(len(blocks) * len(block), width)
        columns = (
            pa.chunked_array([cells.slice(at * n, n) for cells, n in blocks], pa.string())
            for at in range(width)
        )
        return replace(cls.of(header, columns), origin=origin)

    def cells(self, name: str, mark: str | None = None) -> Cells:
        column = self.columns[name]
        if mark and is_text(column) and (numbers := plain_numbers(column, mark)) is not None:
            return numbers
        return super().cells(name)

    def style_for(self, name: str, style: NumberStyle) -> NumberStyle:
        """A workbook's own numbers have a point, whatever the text of training had."""
        if name not in self.with_points or evident_mark(texts_of(self.columns[name], 300)) == ",":
            return style
        return replace(style, mark=".", span=style.span if style.unit == "%" else None)

    @property
    def usual_mark(self) -> str | None:
        """What the text columns together show the decimal mark to be."""
        columns = [*filter(is_text, self.columns.values())]
        size = 2 + 5_000 // (1 + len(columns))
        return evident_mark(text for it in columns for text in texts_of(it, size)) or self.mark

    def row(self, at: int) -> list[str]:
        return [column[at].as_py() for column in self.columns.values()]

    def take(self, rows: slice) -> Self:
        return replace(self, columns={name: column[rows] for name, column in self.columns.items()})
