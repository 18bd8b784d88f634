"""Columns under a header, whatever they came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ensembles.reading.cells import Cells, Factors, factors, has_no_value, is_missing, tidy
from ensembles.reading.frames import has_huge, labels_of, open_column, series_of
from ensembles.reading.numbers import evident_mark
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
        if evident_mark(texts_of(column, 30)) == mark:
            if mark == "," and pc.any(pc.match_substring(column, ".")).as_py():
                return None
            pointed = filled if mark == "." else pc.replace_substring(filled, mark, ".")
            return pointed.cast(pa.float64()).to_numpy()
        whole = filled.cast(pa.int64())
        is_as_written = pc.all(pc.equal(whole.cast(pa.string()), filled)).as_py()
        return whole.to_numpy() if is_as_written and not has_huge(whole.to_numpy()) else None
    return None


@dataclass(frozen=True, eq=False)
class Sheet:
    """`columns` are a frame's series or Arrow arrays. Those of a text file hold only text."""

    columns: dict[str, Any]
    headers: list[str]  # As written, so with any repeats.
    origin: str
    mark: str | None = "."  # The decimal mark to assume where no value shows one.
    warnings: tuple[str, ...] = ()
    with_points: frozenset[str] = frozenset()  # Columns where a workbook's fractions became text.

    @classmethod
    def of(cls, headers: Sequence[str], columns: Iterable[Any], origin: str) -> Self:
        named = zip(unique_names(headers), columns, strict=True)
        return cls(dict(named), [tidy(header) for header in headers], origin)

    @classmethod
    def from_frame(cls, frame: Any) -> Self:
        if not nw.dependencies.is_into_dataframe(frame):
            raise InputError(f"give a data frame or a file's path, not {type(frame).__name__}.")
        check_shape(*frame.shape)
        return cls.of([*map(str, labels_of(frame) or ())], series_of(frame), "a data frame")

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
        return cls.of(header, columns, origin)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def cells(self, name: str, mark: str | None = None) -> Cells:
        """Open a column. Given a decimal `mark`, text may come out as the numbers that it holds."""
        column = self.columns[name]
        if mark and is_text(column) and (numbers := plain_numbers(column, mark)) is not None:
            return numbers
        cells = open_column(column)
        if has_huge(cells):
            cells = open_column(column, keeps_integers=True)
        if isinstance(cells, Factors):
            return cells.in_use()
        if cells.dtype.kind == "c":
            raise InputError(f"column {name!r} holds complex numbers. Give each part a column.")
        if cells.dtype == object:  # Lists and the like.
            return open_column(np.array([None if is_missing(it) else str(it) for it in cells]))
        if cells.dtype.kind == "m":
            return cells / np.timedelta64(1, "s")
        is_exact = cells.dtype.kind == "b" or (cells.dtype.kind in "iu" and has_huge(cells))
        return factors(cells) if is_exact else cells

    @property
    def usual_mark(self) -> str | None:
        """What the text columns together show the decimal mark to be."""
        columns = [*filter(is_text, self.columns.values())]
        size = 2 + 5_000 // (1 + len(columns))
        return evident_mark(text for it in columns for text in texts_of(it, size)) or self.mark

    def check_unrepeated(self, name: str) -> None:
        if self.headers.count(name) > 1:
            raise InputError(f"more than one column is named {name!r}. Rename or remove one.")

    def row(self, at: int) -> list[str]:
        return [column[at].as_py() for column in self.columns.values()]

    def take(self, rows: slice) -> Self:
        return replace(self, columns={name: column[rows] for name, column in self.columns.items()})
