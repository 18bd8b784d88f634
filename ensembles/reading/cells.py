"""A column's distinct values, and which of them stand for no value."""

import datetime as dt
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from ensembles.machine.compiling import Array

NUMBER_TYPES = (float, int, Real, Decimal, np.bool_)
FIRST_HUGE = 2**53  # From here up, a float cannot hold every integer.
FEW_VALUES = 10
FEW_ROWS = 5  # Fewer rows than this cannot be learned as a level of their own.

# As programs write them. Other cases are left out, since Na is sodium and Nan is a name.
GAP_WORDS = frozenset(
    {"NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT"}
    | {"NULL", "null", "Null", "None", "?", "\\N"}
)
# These can be real labels, but among numbers or dates they can only mean that there is none.
NO_VALUE = {word.lower() for word in GAP_WORDS} | {"", "none", "nil", "missing", *".-–—", "--"}
INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"))


class Factors(NamedTuple):
    """A column that is not plain numbers. Its rows are `values[codes]`, or missing at code -1."""

    codes: Array
    values: list[Any]

    def counts(self) -> Array:
        return np.bincount(self.codes + np.intp(1), minlength=len(self.values) + 1)[1:]

    def in_use(self) -> Self:
        """Drop the values that no row has, which a frame's categories may include."""
        is_used = self.counts() > 0
        if is_used.all():
            return self
        codes = np.append(np.cumsum(is_used) - 1, -1).take(self.codes)
        return type(self)(codes, list(compress(self.values, is_used)))

    def spread(self, numbers: Sequence[float] | Array) -> Array:
        """Give each row the number of its value."""
        return np.append(numbers, np.nan).take(self.codes)


class Categories(Factors):
    """A column whose type declares that it holds labels."""


Cells = Array | Factors


def factors(cells: Cells) -> Factors:
    if isinstance(cells, Factors):
        return cells
    is_present = cells == cells
    codes = np.full(len(cells), -1)
    distinct, codes[is_present] = np.unique(cells[is_present], return_inverse=True)
    is_moment = distinct.dtype.kind == "M"  # Nanoseconds would come out as integers.
    return Factors(codes, (distinct.astype("datetime64[us]") if is_moment else distinct).tolist())


def is_missing(value: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    return value is None or ((value == value) is not True and (value == value) is not np.True_)


def has_no_value(value: Any) -> bool:
    """Say whether a cell among numbers or dates is a gap."""
    return tidy(value).lower() in NO_VALUE if isinstance(value, str) else is_missing(value)


def recur(distinct: int, rows: int) -> bool:
    """Say whether values come round often enough to be learned one by one."""
    return distinct <= max(FEW_VALUES, rows / 2)


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(INVISIBLE)
    return " ".join(text.split())


def text_of(value: Any) -> str:
    """Write a value as a file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def sample_of(values: Sequence[Any], size: int = 300) -> list[Any]:
    return list(values[:: 1 + len(values) // size])


def listed(values: Iterable[object], most: int = 4) -> str:
    """Quote values for a message, which also disarms any control characters in them."""
    shown = [repr(text_of(value)[:60]) for value in values]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
